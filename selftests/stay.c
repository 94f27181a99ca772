// SPDX-License-Identifier: GPL-2.0
/* Pages stay in VRAM unless somebody needs them in RAM. */
#include <pthread.h>
#include <sched.h>

#include "fixture.h"

#define KHUGEPAGED	"/sys/kernel/mm/transparent_hugepage/khugepaged/"
#define WAIT_MS		100000
#define NO_MIGRATE	TESTGPU_IMPORT_NO_MIGRATE

/* As many entries that are not present as khugepaged accepts by default */
#define NR_PRIVATE	64

#define PUD_SIZE	(HUGE_PAGES * HUGE_SIZE)
#define HOLE_SIZE	(8 * BUFFER_SIZE)
#define HOLE_PAGES	(HOLE_SIZE / PAGE)
#define MAX_RACES	20

TEST_F(p2p, no_migrate_leaves_pages_outside_window)
{
	const size_t last = NR_PAGES - 1;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(move_to(&rig.partial, 0, HUGE_PAGES, TESTGPU_FROM_TOP));
	ASSERT_EQ(0, madvise(page_at(last), PAGE, MADV_DONTNEED));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT | NO_MIGRATE));
	EXPECT_TRUE(is_left_alone(0, HUGE_PAGES));
	EXPECT_TRUE(is_snapshot(&rig.full, HUGE_PAGES, HUGE_PAGES - 1));
	EXPECT_TRUE(has_kind(last, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(is_writable(last, 1, true));
}

TEST_F(p2p, no_migrate_fills_a_hole_among_pages_without_alias)
{
	ASSERT_TRUE(fill_on(&rig.importer, 0));
	ASSERT_EQ(0, madvise(page_at(INNER), PAGE, MADV_DONTNEED));

	ASSERT_EQ(0, import_by(&rig.full, 0, NR_PAGES, READ_FAULT | NO_MIGRATE));
	EXPECT_TRUE(is_left_alone(0, INNER));
	EXPECT_TRUE(has_kind(INNER, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(is_left_alone(INNER + 1, AFTER_INNER));
}

TEST_F(p2p, no_migrate_leaves_shared_pages)
{
	struct child child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(child_start(&child, 0, NR_PAGES));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT | NO_MIGRATE));
	EXPECT_TRUE(is_left_alone(0, NR_PAGES));

	ASSERT_EQ(0, import(0, NR_PAGES, SPECULATIVE | NO_MIGRATE));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, false));
	EXPECT_TRUE(child_sees_data(&child));
}

TEST_F(p2p, no_migrate_still_upgrades)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT | NO_MIGRATE));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, rig.full.reachable));
}

/* A range that has a PUD entry to itself, so that a walk takes it for one hole. */
static char *map_hole(void)
{
	char *area = mmap(NULL, 2 * PUD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *hole = area + PUD_SIZE - (uintptr_t)area % PUD_SIZE;

	if (area == MAP_FAILED || mprotect(hole, HOLE_SIZE, PROT_READ | PROT_WRITE) ||
	    madvise(hole, HOLE_SIZE, rig.huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE))
		return NULL;
	return hole;
}

static struct testgpu_import_page hole_pages[HOLE_PAGES];

static void *import_hole(void *hole)
{
	return (void *)(long)gpu_import(&rig.importer, TESTGPU_IMPORT, hole, HOLE_PAGES,
					hole_pages, WRITE_FAULT);
}

/* Stay on one CPU, and run ahead of the threads that are created from now on. */
static bool outrank_new_threads(void)
{
	struct sched_param param = { .sched_priority = 1 };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	return !sched_setaffinity(0, sizeof(cpus), &cpus) &&
	       !sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &param);
}

/*
 * The importer runs only while this thread sleeps. Once it has filled the first
 * page of the hole, it stands still while the GPU takes the last ones.
 */
TEST_F(p2p, fault_on_hole_spares_what_the_gpu_takes_meanwhile)
{
	bool overlapped = false;
	int race;

	if (!outrank_new_threads())
		SKIP(return, "needs SCHED_FIFO");

	for (race = 0; !overlapped; race++) {
		char *hole = map_hole();
		pthread_t thread;
		void *ret;

		ASSERT_GT(MAX_RACES, race)
			TH_LOG("the importer was never stopped inside the hole");
		ASSERT_NE(NULL, hole);
		rig.buffer = hole + HOLE_SIZE - BUFFER_SIZE;

		ASSERT_EQ(0, pthread_create(&thread, NULL, import_hole, hole));
		ASSERT_TRUE(wait_for_place(hole, IN_RAM));
		ASSERT_TRUE(fill_on(&rig.full, 0));
		overlapped = place_of(rig.buffer - PAGE) == NOWHERE;

		ASSERT_EQ(0, pthread_join(thread, &ret));
		ASSERT_EQ(NULL, ret);
		if (overlapped) {
			memcpy(rig.pages, &hole_pages[HOLE_PAGES - NR_PAGES], sizeof(rig.pages));
			EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
			EXPECT_EQ(IN_RAM, place_of(rig.buffer - PAGE));
		}
		munmap(hole, HOLE_SIZE);
	}
}

/*
 * Leave a few private entries among pages that the CPU has just used, and a
 * second page table with none. Both become eligible for a collapse only then.
 */
static bool start_mostly_in_ram(void)
{
	if (!fill_on(&rig.full, 0) || madvise(rig.buffer, BUFFER_SIZE, MADV_NOHUGEPAGE) ||
	    gpu_op(&rig.full, TESTGPU_EVICT, page_at(NR_PRIVATE), PAGE, 0, 0) ||
	    gpu_op(&rig.full, TESTGPU_EVICT, page_at(NR_PAGES - 1), PAGE, 0, 0))
		return false;

	return cpu_sees_data(NR_PRIVATE, NR_PAGES - NR_PRIVATE) &&
	       is_placed(0, NR_PRIVATE, IN_VRAM) && !import(0, NR_PAGES, SNAPSHOT) &&
	       has_order(0, NR_PAGES, 0) && !madvise(rig.buffer, BUFFER_SIZE, MADV_HUGEPAGE);
}

static bool wait_for_collapse(size_t page)
{
	int ms;

	for (ms = 0; ms < WAIT_MS && !import(page, 1, SNAPSHOT); ms += 10) {
		if (rig.pages[page].order == HUGE_ORDER)
			return true;
		usleep(10000);
	}
	return false;
}

static long full_scans(void)
{
	char text[32];

	return file_read(KHUGEPAGED "full_scans", text, sizeof(text)) ? atol(text) : -1;
}

static bool wait_for_scans(long count)
{
	long goal = full_scans() + count;
	int ms;

	for (ms = 0; ms < WAIT_MS && full_scans() < goal; ms += 10)
		usleep(10000);
	return full_scans() >= goal;
}

TEST_F(p2p, khugepaged_leaves_private_entries)
{
	ASSERT_TRUE(start_mostly_in_ram());
	ASSERT_TRUE(setting_change(&self->undo, KHUGEPAGED "max_ptes_swap", "64"));
	ASSERT_TRUE(setting_change(&self->undo, KHUGEPAGED "alloc_sleep_millisecs", "10"));
	ASSERT_TRUE(setting_change(&self->undo, KHUGEPAGED "scan_sleep_millisecs", "10"));

	/* The second page table shows that khugepaged has been here. */
	ASSERT_TRUE(wait_for_collapse(HUGE_PAGES));
	ASSERT_TRUE(wait_for_scans(2));

	EXPECT_TRUE(is_placed(0, NR_PRIVATE, IN_VRAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, madv_collapse_migrates)
{
	ASSERT_TRUE(start_mostly_in_ram());
	/* Other users of the pages make it fail for a moment. */
	while (madvise(rig.buffer, HUGE_SIZE, MADV_COLLAPSE))
		ASSERT_EQ(EAGAIN, errno);

	ASSERT_EQ(0, import(0, HUGE_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_ram(0, HUGE_PAGES));
	EXPECT_TRUE(has_order(0, HUGE_PAGES, HUGE_ORDER));
}

TEST_HARNESS_MAIN
