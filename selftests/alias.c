// SPDX-License-Identifier: GPL-2.0
/* Which pages hmm_range_fault() reports as aliases, and at which address. */
#include <pthread.h>

#include "fixture.h"

#define MIN_FILL_DELAY_MS 300

TEST_F(p2p, read_fault)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, READ_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	EXPECT_EQ(rig.full.reachable ? 0 : NR_PAGES, gpu_counters(&rig.full).to_ram);
}

TEST_F(p2p, write_fault)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	ASSERT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, true));
	if (rig.full.reachable)
		EXPECT_EQ(rig.huge ? HUGE_PAGES : 1, 1UL << rig.pages[INNER].order);
}

TEST_F(p2p, snapshot)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, NR_PAGES));
}

TEST_F(p2p, pages_that_came_from_ram)
{
	write_pattern(rig.buffer, BUFFER_SIZE, SEED);
	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
}

TEST_F(p2p, pages_in_descending_order)
{
	ASSERT_TRUE(fill_on(&rig.full, TESTGPU_FROM_TOP));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
}

TEST_F(p2p, store_reaches_gpu_and_cpu)
{
	__u64 seen[PAGE / sizeof(__u64)];
	void *target = page_at(INNER);

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(INNER, 1, WRITE_FAULT));
	ASSERT_TRUE(is_faulted(&rig.full, INNER, 1));
	if (rig.full.reachable)
		target = gpu_bar_page(&rig.full, rig.pages[INNER].phys);
	write_pattern(target, PAGE, OTHER_SEED);

	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_READ, page_at(INNER), PAGE,
			    (uintptr_t)seen, 0));
	EXPECT_TRUE(has_pattern(seen, 0, 1, OTHER_SEED));
	EXPECT_TRUE(has_pattern(page_at(INNER), 0, 1, OTHER_SEED));
	EXPECT_TRUE(cpu_sees_data(INNER - 1, 1));
	EXPECT_TRUE(cpu_sees_data(INNER + 1, 1));
}

TEST_F(p2p, no_opt_in_migrates)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, TESTGPU_IMPORT_NO_ALIAS));
	EXPECT_TRUE(has_kind(0, NR_PAGES,
			     rig.huge ? TESTGPU_PAGE_ERROR : TESTGPU_PAGE_ABSENT));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_VRAM));

	ASSERT_EQ(0, import(0, NR_PAGES, READ_FAULT | TESTGPU_IMPORT_NO_ALIAS));
	EXPECT_TRUE(is_ram(0, NR_PAGES));
}

TEST_F(p2p, range_starts_inside_folio)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(INNER, HUGE_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, INNER, HUGE_PAGES));
}

TEST_F(p2p, owner_range_starts_inside_folio)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import_by(&rig.full, INNER, HUGE_PAGES,
			       READ_FAULT | TESTGPU_IMPORT_AS_OWNER));
	ASSERT_TRUE(has_kind(INNER, HUGE_PAGES, TESTGPU_PAGE_OWN));
	EXPECT_TRUE(bar_has_data(&rig.full, INNER, HUGE_PAGES));
}

TEST_F(p2p, private_page_without_alias_is_not_mapped)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import_by(&rig.full, 0, NR_PAGES,
			       TESTGPU_IMPORT_AS_OWNER | TESTGPU_IMPORT_MAP_OWN));
	EXPECT_TRUE(has_kind(0, NR_PAGES, TESTGPU_PAGE_ERROR));
}

TEST_F(p2p, holes_spare_their_neighbours)
{
	const size_t second = INNER + 100;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, madvise(page_at(INNER), PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, madvise(page_at(second), PAGE, MADV_DONTNEED));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(has_kind(INNER, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(has_kind(second, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(is_faulted(&rig.full, 0, INNER));
	EXPECT_TRUE(is_faulted(&rig.full, INNER + 1, second - INNER - 1));
	EXPECT_TRUE(is_faulted(&rig.full, second + 1, NR_PAGES - second - 1));
}

TEST_F(p2p, ram_hole_and_vram_in_one_range)
{
	const size_t hole = INNER + 1, rest = hole + 1;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_EVICT, page_at(INNER), PAGE, 0, 0));
	ASSERT_EQ(0, madvise(page_at(hole), PAGE, MADV_DONTNEED));

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, INNER));
	EXPECT_TRUE(is_ram(INNER, 1));
	EXPECT_TRUE(has_kind(hole, 1, TESTGPU_PAGE_ABSENT));
	EXPECT_TRUE(is_placed(hole, 1, NOWHERE));
	EXPECT_TRUE(is_snapshot(&rig.full, rest, NR_PAGES - rest));

	ASSERT_EQ(0, import(0, NR_PAGES, READ_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, INNER));
	EXPECT_TRUE(is_ram(INNER, 1));
	EXPECT_TRUE(has_kind(hole, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(is_faulted(&rig.full, rest, NR_PAGES - rest));
}

TEST_F(p2p, range_with_unmapped_page)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, munmap(page_at(INNER), PAGE));

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, INNER));
	EXPECT_TRUE(has_kind(INNER, 1, TESTGPU_PAGE_ERROR));
	EXPECT_TRUE(is_snapshot(&rig.full, INNER + 1, AFTER_INNER));
	EXPECT_EQ(-EFAULT, import(0, NR_PAGES, READ_FAULT));
}

TEST_F(p2p, buffer_across_end_of_window)
{
	/* Leave room in the window for the first half of the buffer. */
	ASSERT_LE(0, gpu_alloc_dmabuf(&rig.partial,
				      rig.partial.info.window_size - HUGE_SIZE));
	ASSERT_TRUE(fill_on(&rig.partial, 0));

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.partial, 0, HUGE_PAGES));
	EXPECT_TRUE(is_left_alone(HUGE_PAGES, HUGE_PAGES));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.partial, 0, HUGE_PAGES));
	EXPECT_TRUE(is_ram(HUGE_PAGES, HUGE_PAGES));
}

TEST_F(p2p, page_outside_window_spares_its_neighbours)
{
	ASSERT_TRUE(fill_on(&rig.partial, 0));
	ASSERT_EQ(0, gpu_op(&rig.partial, TESTGPU_EVICT, page_at(INNER), PAGE, 0, 0));
	ASSERT_TRUE(move_to(&rig.partial, INNER, 1, TESTGPU_FROM_TOP));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.partial, 0, INNER));
	EXPECT_TRUE(is_ram(INNER, 1));
	EXPECT_TRUE(is_faulted(&rig.partial, INNER + 1, AFTER_INNER));
}

TEST_F(p2p, exporter_without_window)
{
	ASSERT_TRUE(fill_on(&rig.importer, 0));
	ASSERT_EQ(0, import_by(&rig.full, 0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_left_alone(0, NR_PAGES));
	ASSERT_EQ(0, import_by(&rig.full, 0, NR_PAGES, READ_FAULT));
	EXPECT_TRUE(is_ram(0, NR_PAGES));
}

TEST_F(p2p, two_exporters)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(move_to(&rig.partial, HUGE_PAGES, HUGE_PAGES, 0));
	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_EVICT, page_at(INNER), PAGE, 0, 0));
	ASSERT_TRUE(move_to(&rig.partial, INNER, 1, 0));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, INNER));
	EXPECT_TRUE(is_faulted(&rig.partial, INNER, 1));
	EXPECT_TRUE(is_faulted(&rig.full, INNER + 1, HUGE_PAGES - INNER - 1));
	EXPECT_TRUE(is_faulted(&rig.partial, HUGE_PAGES, HUGE_PAGES));
}

static void *migrate_filling_late(void *delay_ms)
{
	struct gpu gpu = rig.full;

	return (void *)(long)gpu_op(&gpu, TESTGPU_MIGRATE, rig.buffer, HUGE_SIZE,
				    (long)delay_ms, rig.folio_flags | TESTGPU_FILL_LATE);
}

/* What the importer would read from the page INNER, right now. */
static __u64 first_word_imported(void)
{
	const struct testgpu_import_page *page = &rig.pages[INNER];

	if (page->kind == TESTGPU_PAGE_ALIAS)
		return *(__u64 *)gpu_bar_page(&rig.full, page->phys);
	return page->kind == TESTGPU_PAGE_RAM ? *(__u64 *)page_at(INNER) : 0;
}

TEST_F(p2p, page_is_not_aliased_before_it_is_cleared)
{
	bool in_time = false;
	long delay_ms;

	/* On a slow machine the page may be cleared before the test gets to it. */
	for (delay_ms = MIN_FILL_DELAY_MS; !in_time; delay_ms *= 2) {
		pthread_t thread;
		__u64 *old_word;
		void *ret;

		ASSERT_GE(TESTGPU_MAX_FILL_DELAY_MS, delay_ms);

		/* Leave old data in the VRAM that is allocated next. */
		ASSERT_TRUE(fill_on(&rig.full, 0));
		old_word = gpu_bar_page(&rig.full, rig.pages[INNER].phys);
		renew_buffer();

		ASSERT_EQ(0, pthread_create(&thread, NULL, migrate_filling_late,
					    (void *)delay_ms));
		ASSERT_TRUE(wait_for_place(page_at(HUGE_PAGES - 1), IN_VRAM));

		ASSERT_EQ(0, import(INNER, 1, SNAPSHOT));
		EXPECT_EQ(0, first_word_imported());
		in_time = *old_word;
		ASSERT_EQ(0, import(INNER, 1, WRITE_FAULT));
		EXPECT_EQ(0, first_word_imported());
		EXPECT_TRUE(has_kind(INNER, 1, rig.full.reachable ? TESTGPU_PAGE_ALIAS :
								    TESTGPU_PAGE_RAM));

		ASSERT_EQ(0, pthread_join(thread, &ret));
		ASSERT_EQ(NULL, ret);
		EXPECT_EQ(0, *old_word);
		renew_buffer();
	}
}

TEST_HARNESS_MAIN
