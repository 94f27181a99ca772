// SPDX-License-Identifier: GPL-2.0
/* An alias is revoked when its page moves or goes, and pins nothing. */
#include <sched.h>
#include <signal.h>

#include "fixture.h"

/* Fill the buffer on the GPU, and import all of it. */
static bool start_imported(void)
{
	return fill_on(&rig.full, 0) && !import(0, NR_PAGES, WRITE_FAULT) &&
	       is_faulted(&rig.full, 0, NR_PAGES);
}

static bool is_revoked(size_t first, size_t count)
{
	return !query(0, NR_PAGES) && has_kind(first, count, TESTGPU_PAGE_ABSENT);
}

/* Each test changes the first PMD at most. */
static bool second_pmd_is_kept(void)
{
	return is_faulted(&rig.full, HUGE_PAGES, HUGE_PAGES);
}

TEST_F(p2p, cpu_fault)
{
	ASSERT_TRUE(start_imported());
	ASSERT_TRUE(move_to(&rig.full, 0, HUGE_PAGES, 0));
	ASSERT_TRUE(cpu_sees_data(INNER, 1));
	EXPECT_TRUE(is_revoked(INNER, 1));
	EXPECT_TRUE(second_pmd_is_kept());
}

/* The exporter's own migration concerns the importer like any other. */
TEST_F(p2p, migration_to_ram_by_exporter)
{
	ASSERT_TRUE(start_imported());
	ASSERT_TRUE(move_to(&rig.full, 0, HUGE_PAGES, 0));
	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_EVICT, rig.buffer, HUGE_SIZE, 0, 0));
	EXPECT_TRUE(is_revoked(0, HUGE_PAGES));
	EXPECT_TRUE(second_pmd_is_kept());

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_ram(0, HUGE_PAGES));
}

TEST_F(p2p, migration_to_vram_by_exporter)
{
	write_pattern(rig.buffer, BUFFER_SIZE, SEED);
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	ASSERT_TRUE(move_to(&rig.full, 0, HUGE_PAGES, 0));
	EXPECT_TRUE(is_revoked(0, HUGE_PAGES));
	EXPECT_TRUE(is_ram(HUGE_PAGES, HUGE_PAGES));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, HUGE_PAGES));
}

TEST_F(p2p, migration_to_another_exporter)
{
	ASSERT_TRUE(start_imported());
	ASSERT_TRUE(move_to(&rig.partial, 0, HUGE_PAGES, 0));
	EXPECT_TRUE(is_revoked(0, HUGE_PAGES));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.partial, 0, HUGE_PAGES));
	EXPECT_TRUE(second_pmd_is_kept());
}

/* This eviction goes by the reverse map, not by address. */
TEST_F(p2p, eviction_under_pressure)
{
	ASSERT_TRUE(fill_on(&rig.partial, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	ASSERT_TRUE(is_snapshot(&rig.partial, 0, NR_PAGES));

	ASSERT_LE(0, gpu_alloc_dmabuf(&rig.partial, rig.partial.info.window_size));
	EXPECT_TRUE(is_revoked(0, NR_PAGES));
	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_ram(0, NR_PAGES));
}

TEST_F(p2p, folio_split)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_EVICT, page_at(INNER), PAGE, 0, 0));
	EXPECT_TRUE(is_revoked(INNER, 1));

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, INNER));
	EXPECT_TRUE(is_ram(INNER, 1));
	EXPECT_TRUE(is_snapshot(&rig.full, INNER + 1, AFTER_INNER));
	EXPECT_EQ(0, rig.pages[INNER + 1].order);
}

TEST_F(p2p, fork)
{
	pid_t child;

	ASSERT_TRUE(start_imported());
	child = fork();
	if (!child)
		_exit(0);
	EXPECT_TRUE(is_revoked(0, NR_PAGES));
	EXPECT_TRUE(child_succeeded(child));
}

TEST_F(p2p, mprotect)
{
	ASSERT_TRUE(start_imported());
	ASSERT_EQ(0, mprotect(rig.buffer, HUGE_SIZE, PROT_READ));
	EXPECT_TRUE(is_revoked(0, HUGE_PAGES));
	EXPECT_TRUE(second_pmd_is_kept());
}

TEST_F(p2p, dontneed)
{
	ASSERT_TRUE(start_imported());
	ASSERT_EQ(0, madvise(rig.buffer, HUGE_SIZE, MADV_DONTNEED));
	EXPECT_TRUE(is_revoked(0, HUGE_PAGES));
	EXPECT_TRUE(second_pmd_is_kept());

	ASSERT_EQ(0, import(INNER, 1, READ_FAULT));
	EXPECT_TRUE(has_kind(INNER, 1, TESTGPU_PAGE_RAM));
	EXPECT_EQ(0, *(__u64 *)page_at(INNER));
}

TEST_F(p2p, munmap_part)
{
	ASSERT_TRUE(start_imported());
	ASSERT_EQ(0, munmap(page_at(INNER), PAGE));
	EXPECT_TRUE(is_revoked(INNER, 1));
	EXPECT_TRUE(second_pmd_is_kept());

	ASSERT_EQ(0, import(INNER + 1, AFTER_INNER, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, INNER + 1, AFTER_INNER));
}

TEST_F(p2p, munmap_frees_vram)
{
	ASSERT_TRUE(start_imported());
	ASSERT_EQ(0, munmap(rig.buffer, BUFFER_SIZE));
	EXPECT_TRUE(is_revoked(0, NR_PAGES));
	EXPECT_EQ(rig.full.info.free_pages, gpu_free_pages(&rig.full));
}

static void expect_aliases_follow(struct __test_metadata *_metadata, char *target)
{
	ASSERT_TRUE(start_imported());
	ASSERT_EQ(target, mremap(rig.buffer, BUFFER_SIZE, BUFFER_SIZE,
				 MREMAP_MAYMOVE | MREMAP_FIXED, target));
	EXPECT_TRUE(is_revoked(0, NR_PAGES));

	rig.buffer = target;
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
}

TEST_F(p2p, mremap_aligned)
{
	expect_aliases_follow(_metadata, map_buffer(BUFFER_SIZE));
}

/* A huge folio ends up across two page tables. */
TEST_F(p2p, mremap_unaligned)
{
	expect_aliases_follow(_metadata, map_buffer(2 * BUFFER_SIZE) + INNER * PAGE);
}

/* Runs with its own address space and its parent's files. */
static int import_and_exit(void *importer_fd)
{
	int number = rig.importer.number;

	if (gpu_open(&rig.full, rig.full.number) || !find_route(&rig.full) ||
	    gpu_open(&rig.importer, number) || !start_imported())
		return 1;
	return dup2(rig.importer.fd, *(int *)importer_fd) < 0;
}

TEST_F(p2p, exit)
{
	char *stack = map_buffer(HUGE_SIZE);
	int importer_fd = rig.importer.fd;

	ASSERT_TRUE(child_succeeded(clone(import_and_exit, stack + HUGE_SIZE,
					  CLONE_FILES | SIGCHLD, &importer_fd)));
	EXPECT_TRUE(is_revoked(0, NR_PAGES));
	EXPECT_EQ(rig.full.info.free_pages, gpu_free_pages(&rig.full));
	EXPECT_EQ(-ESRCH, import(0, NR_PAGES, READ_FAULT));
}

TEST_HARNESS_MAIN
