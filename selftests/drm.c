// SPDX-License-Identifier: GPL-2.0
/*
 * Where drm_gpusvm and drm_pagemap differ from the test GPU's own memory
 * management. A PMD of the buffer is one allocation here, in either folio size.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "fixture.h"

#define TIMESLICE	"/sys/module/testgpu/parameters/timeslice_ms"
#define TIMESLICE_MS	"3000"
#define COPY_DELAY	"/sys/module/testgpu/parameters/copy_delay_ms"
#define JIFFY_MS	10
#define FAIL_PAGE_ALLOC	"/sys/kernel/debug/fail_page_alloc/"
#define SHRINK_ATTEMPTS	100
#define WATCH_MS	5000

static bool migrate_whole_pmds(struct gpu *gpu)
{
	return !gpu_op(gpu, TESTGPU_MIGRATE, rig.buffer, BUFFER_SIZE, 0, 0) &&
	       is_placed(0, NR_PAGES, IN_VRAM);
}

static bool allocate_on(struct gpu *gpu)
{
	write_pattern(rig.buffer, BUFFER_SIZE, SEED);
	return migrate_whole_pmds(gpu);
}

/* A dma-buf that fills the window takes the place of every page. */
static bool evicts_everything(struct gpu *gpu)
{
	int fd = gpu_alloc_dmabuf(gpu, gpu->info.window_size);

	return fd >= 0 && !close(fd);
}

/* Put the buffer in VRAM, and leave it to a child that checks it after @gate. */
static int leave_pages_to_child(const int gate[2])
{
	struct gpu own;
	char byte;

	close(gate[1]);
	if (gpu_open(&own, rig.partial.number) || !allocate_on(&own))
		return 1;
	gpu_close(&own);

	if (fork())
		return 0;
	return read(gate[0], &byte, 1) || !is_placed(0, NR_PAGES, IN_RAM) ||
	       !cpu_sees_data(0, NR_PAGES);
}

TEST_F(p2p, pages_of_an_exited_parent_are_evicted)
{
	int gate[2], status;
	pid_t parent;

	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	ASSERT_EQ(0, pipe(gate));
	parent = fork();
	if (!parent)
		_exit(leave_pages_to_child(gate));
	ASSERT_TRUE(child_succeeded(parent));

	EXPECT_TRUE(evicts_everything(&rig.partial));
	close(gate[1]);
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

/* Exit as soon as an eviction has unmapped the pages. */
static int exit_inside_eviction(int ready)
{
	struct gpu own;
	__u64 entry;

	renew_buffer();
	if (gpu_open(&own, rig.partial.number) || !allocate_on(&own))
		return 1;
	entry = pagemap_entry(rig.buffer);
	close(ready);
	while (pagemap_entry(rig.buffer) == entry)
		usleep(1000);
	return place_of(rig.buffer) == IN_RAM;
}

/* It takes KASAN and CONFIG_SLUB_RCU_DEBUG to see a use of the freed anon_vma. */
TEST_F(p2p, exit_inside_an_eviction)
{
	int ready[2];
	pid_t owner;
	char byte;

	ASSERT_TRUE(setting_change(&self->undo, COPY_DELAY, "2000"));
	ASSERT_EQ(0, pipe(ready));
	owner = fork();
	if (!owner)
		_exit(exit_inside_eviction(ready[1]));
	close(ready[1]);
	ASSERT_EQ(0, read(ready[0], &byte, 1));

	EXPECT_TRUE(evicts_everything(&rig.partial));
	EXPECT_TRUE(child_succeeded(owner));
}

/* The unbind's eviction drops the last reference, before devres has run. */
TEST_F(p2p, unbind_when_only_pages_hold_the_pagemap)
{
	ASSERT_TRUE(allocate_on(&rig.partial));
	gpu_close(&rig.partial);

	ASSERT_TRUE(gpu_unbind(&rig.partial, &self->undo));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_RAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, refused_page_takes_its_allocation_along)
{
	struct child child;

	ASSERT_TRUE(allocate_on(&rig.full));
	ASSERT_TRUE(child_start(&child, 0, NR_PAGES));

	ASSERT_EQ(0, import(INNER, 1, WRITE_FAULT));
	EXPECT_TRUE(is_placed(0, HUGE_PAGES, IN_RAM));
	EXPECT_TRUE(is_placed(HUGE_PAGES, HUGE_PAGES, IN_VRAM));
	EXPECT_EQ(HUGE_PAGES, gpu_counters(&rig.full).to_ram);
	EXPECT_TRUE(is_ram(INNER, 1));
	EXPECT_TRUE(child_sees_data(&child));
}

static bool fail_huge_allocations(struct undo_log *undo)
{
	return setting_change(undo, FAIL_PAGE_ALLOC "min-order", "9") &&
	       setting_change(undo, FAIL_PAGE_ALLOC "ignore-gfp-wait", "N") &&
	       setting_change(undo, FAIL_PAGE_ALLOC "ignore-gfp-highmem", "N") &&
	       setting_change(undo, FAIL_PAGE_ALLOC "verbose", "0") &&
	       setting_change(undo, FAIL_PAGE_ALLOC "times", "-1") &&
	       setting_change(undo, FAIL_PAGE_ALLOC "probability", "100");
}

TEST_F(p2p, failing_huge_allocations_do_not_stop_eviction)
{
	if (access(FAIL_PAGE_ALLOC, F_OK))
		SKIP(return, "needs CONFIG_FAIL_PAGE_ALLOC and debugfs");

	ASSERT_TRUE(allocate_on(&rig.partial));
	ASSERT_TRUE(fail_huge_allocations(&self->undo));
	EXPECT_TRUE(evicts_everything(&rig.partial));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_RAM));

	undo_log_replay(&self->undo);
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct hole_watch {
	atomic_bool stop;
	atomic_int holes;
	int error;
};

/* Like the walk of munmap(), that of mincore() passes an empty PMD without its lock. */
static void *watch_for_holes(void *data)
{
	struct hole_watch *watch = data;
	unsigned char resident;

	while (!watch->stop && !watch->error) {
		if (mincore(rig.buffer, PAGE, &resident))
			watch->error = errno;
		else if (!(resident & 1))
			watch->holes++;
	}
	return NULL;
}

static bool evict_and_return(struct gpu *gpu)
{
	return !gpu_op(gpu, TESTGPU_EVICT, rig.buffer, BUFFER_SIZE, 0, 0) &&
	       place_of(rig.buffer) == IN_RAM && migrate_whole_pmds(gpu);
}

/* A race, which needs two CPUs. */
TEST_F(p2p, eviction_never_shows_a_hole)
{
	struct hole_watch watch = {};
	pthread_t thread;
	int rounds = 0;
	long start;
	bool moved;

	ASSERT_TRUE(allocate_on(&rig.full));
	ASSERT_EQ(0, pthread_create(&thread, NULL, watch_for_holes, &watch));
	start = now_ms();
	do {
		moved = evict_and_return(&rig.full);
		rounds++;
	} while (moved && !watch.holes && now_ms() - start < WATCH_MS);
	watch.stop = true;
	ASSERT_EQ(0, pthread_join(thread, NULL));

	TH_LOG("%d evictions", rounds);
	EXPECT_TRUE(moved);
	EXPECT_EQ(0, watch.error);
	EXPECT_EQ(0, (int)watch.holes);
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

/* Until the timeslice ends, migrate_to_ram() succeeds and moves nothing. */
TEST_F(p2p, refused_page_waits_for_the_timeslice)
{
	long start = now_ms();

	ASSERT_TRUE(setting_change(&self->undo, TIMESLICE, TIMESLICE_MS));
	ASSERT_TRUE(allocate_on(&rig.full));

	ASSERT_EQ(0, import(NR_PAGES - 1, 1, WRITE_FAULT | TESTGPU_IMPORT_NO_ALIAS));
	EXPECT_LE(atol(TIMESLICE_MS) - JIFFY_MS, now_ms() - start);
	EXPECT_TRUE(is_ram(NR_PAGES - 1, 1));
}

TEST_F(p2p, partly_resident_range_goes_through_ram)
{
	ASSERT_TRUE(allocate_on(&rig.full));
	ASSERT_EQ(0, madvise(rig.buffer, PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, import(1, NR_PAGES - 1, SNAPSHOT));
	ASSERT_TRUE(is_snapshot(&rig.full, 1, NR_PAGES - 1));

	ASSERT_TRUE(migrate_whole_pmds(&rig.full));
	EXPECT_EQ(HUGE_PAGES - 1, gpu_counters(&rig.full).to_ram);
	ASSERT_EQ(0, query(1, NR_PAGES - 1));
	EXPECT_TRUE(has_kind(1, HUGE_PAGES - 1, TESTGPU_PAGE_ABSENT));
	EXPECT_TRUE(is_snapshot(&rig.full, HUGE_PAGES, HUGE_PAGES));

	ASSERT_EQ(0, import(1, NR_PAGES - 1, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 1, NR_PAGES - 1));
}

/* The private pages' addresses are an entry of the top level, named for the GPU. */
static bool has_pagemap(const struct gpu *gpu)
{
	bool found = false;
	char line[256];
	FILE *iomem = fopen("/proc/iomem", "r");

	while (fgets(line, sizeof(line), iomem))
		found |= line[0] != ' ' && strstr(line, gpu->info.pci_name);
	fclose(iomem);
	return found;
}

static bool run_shrinkers(void)
{
	return file_write("/proc/sys/vm/drop_caches", "2") && !usleep(100000);
}

TEST_F(p2p, pagemap_is_shrunk_once_idle_and_made_anew)
{
	struct gpu *gpu = &rig.partial;
	int attempt;

	ASSERT_TRUE(allocate_on(gpu));
	gpu_close(gpu);
	ASSERT_TRUE(run_shrinkers());
	ASSERT_TRUE(has_pagemap(gpu));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	ASSERT_TRUE(is_faulted(gpu, 0, NR_PAGES));

	ASSERT_TRUE(cpu_sees_data(0, NR_PAGES));
	for (attempt = 0; attempt < SHRINK_ATTEMPTS && has_pagemap(gpu); attempt++)
		ASSERT_TRUE(run_shrinkers());
	ASSERT_FALSE(has_pagemap(gpu));

	gpu_close(gpu);
	ASSERT_EQ(0, gpu_open(gpu, gpu->number));
	ASSERT_TRUE(find_route(gpu));
	ASSERT_TRUE(migrate_whole_pmds(gpu));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(gpu, 0, NR_PAGES));
}

TEST_F(p2p, untouched_pmd_migrates_once)
{
	ASSERT_TRUE(migrate_whole_pmds(&rig.full));
	EXPECT_EQ(NR_PAGES, gpu_counters(&rig.full).to_vram);
	EXPECT_EQ(0, gpu_counters(&rig.full).to_ram);
}

/* mprotect() leaves a huge folio mapped by small entries, which the fault splits. */
TEST_F(p2p, cpu_fault_inside_a_folio_that_must_be_split)
{
	ASSERT_TRUE(allocate_on(&rig.full));
	ASSERT_TRUE(make_read_only(NR_PAGES - 1, 1));

	EXPECT_TRUE(cpu_sees_data(HUGE_PAGES + INNER, 1));
	EXPECT_TRUE(is_placed(HUGE_PAGES, HUGE_PAGES, IN_RAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

int main(int argc, char **argv)
{
	if (access(TIMESLICE, F_OK))
		ksft_exit_skip("needs the drm flavour of testgpu\n");
	return test_harness_run(argc, argv);
}
