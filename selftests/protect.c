// SPDX-License-Identifier: GPL-2.0
/* An alias grants no more than the page table does, and loses nothing to NUMA. */
#include <time.h>

#include "fixture.h"
#include "tracking.h"

#define NUMA_TUNABLES	"/sys/kernel/debug/sched/numa_balancing/"
#define WAIT_SECONDS	100

TEST_F(p2p, read_fault_on_read_only_entry)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	ASSERT_EQ(0, import(0, NR_PAGES, READ_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, false));
}

TEST_F(p2p, shared_page_spares_its_neighbours)
{
	struct child child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(child_start(&child, INNER, 1));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, INNER));
	ASSERT_TRUE(is_ram(INNER, 1));
	EXPECT_TRUE(is_faulted(&rig.full, INNER + 1, AFTER_INNER));
	EXPECT_TRUE(is_writable(0, NR_PAGES, true));

	write_pattern(page_at(INNER), PAGE, OTHER_SEED);
	EXPECT_TRUE(child_sees_data(&child));
}

TEST_F(p2p, speculative_write_accepts_read_only_alias)
{
	const size_t last = NR_PAGES - 1;
	struct child child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(child_start(&child, 0, HUGE_PAGES));
	ASSERT_EQ(0, madvise(page_at(last), PAGE, MADV_DONTNEED));

	ASSERT_EQ(0, import(0, NR_PAGES, SPECULATIVE));
	EXPECT_TRUE(is_faulted(&rig.full, 0, last));
	EXPECT_TRUE(is_writable(0, HUGE_PAGES, !rig.full.reachable));
	EXPECT_TRUE(is_writable(HUGE_PAGES, HUGE_PAGES, true));
	EXPECT_TRUE(has_kind(last, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(child_sees_data(&child));
}

TEST_F(p2p, read_only_mapping)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_READ));
	EXPECT_EQ(-EPERM, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(has_entries(0, NR_PAGES, false));
	ASSERT_EQ(0, import(0, NR_PAGES, READ_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, false));
}

TEST_F(p2p, speculative_write_to_read_only_mapping)
{
	int ret;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_READ));

	/* It may be refused, or served for reading. */
	ret = import(0, NR_PAGES, SPECULATIVE);
	EXPECT_TRUE(ret == -EPERM || (!ret && is_writable(0, NR_PAGES, false)));
	EXPECT_TRUE(has_entries(0, NR_PAGES, false));
}

TEST_F(p2p, inaccessible_mapping)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_NONE));
	EXPECT_EQ(-EFAULT, import(0, NR_PAGES, READ_FAULT));
	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(has_kind(0, NR_PAGES, TESTGPU_PAGE_ERROR));
}

/* Write to the pages as the importer would, wherever it was told that they are. */
static void overwrite_imported(void)
{
	size_t i;

	for (i = 0; i < NR_PAGES; i++) {
		bool in_vram = rig.pages[i].kind == TESTGPU_PAGE_ALIAS;

		write_pattern(in_vram ? gpu_bar_page(&rig.full, rig.pages[i].phys) : page_at(i),
			      PAGE, OTHER_SEED);
	}
}

static void expect_write_fault_copies(struct __test_metadata *_metadata)
{
	struct child child;

	ASSERT_TRUE(child_start(&child, 0, NR_PAGES));

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, false));

	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_ram(0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, true));
	overwrite_imported();
	EXPECT_TRUE(child_sees_data(&child));
}

TEST_F(p2p, write_fault_after_fork_copies)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	expect_write_fault_copies(_metadata);
}

TEST_F(p2p, write_fault_after_fork_copies_pte_mapped_folio)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(INNER, 1));
	expect_write_fault_copies(_metadata);
}

TEST_F(p2p, write_fault_after_fork_copies_upgraded_pages)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	ASSERT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	expect_write_fault_copies(_metadata);
}

TEST_F(p2p, write_fault_in_child_copies)
{
	pid_t child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	child = fork();
	if (!child) {
		bool copied;

		if (gpu_open(&rig.importer, rig.importer.number) ||
		    import(0, NR_PAGES, WRITE_FAULT))
			_exit(1);
		copied = is_ram(0, NR_PAGES);
		overwrite_imported();
		_exit(!copied);
	}
	EXPECT_TRUE(child_succeeded(child));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, child_reads_shared_pages_in_place)
{
	pid_t child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	child = fork();
	if (!child)
		_exit(gpu_open(&rig.importer, rig.importer.number) ||
		      import(0, NR_PAGES, READ_FAULT) ||
		      !is_faulted(&rig.full, 0, NR_PAGES) ||
		      !is_writable(0, NR_PAGES, false));
	EXPECT_TRUE(child_succeeded(child));
}

/* The scan runs only in a task that uses the CPU. It notifies as it goes. */
static bool run_until_scanned(const struct gpu *witness, size_t page)
{
	time_t deadline = time(NULL) + WAIT_SECONDS;

	if (import_by(witness, page, 1, WRITE_FAULT))
		return false;
	while (rig.pages[page].kind != TESTGPU_PAGE_ABSENT)
		if (time(NULL) > deadline ||
		    gpu_import(witness, TESTGPU_IMPORT_QUERY, page_at(page), 1,
			       &rig.pages[page], 0))
			return false;
	return true;
}

TEST_F(p2p, numa_balancing_leaves_entries_writable)
{
	const size_t last = NR_PAGES - 1;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_EVICT, page_at(last), PAGE, 0, 0));

	/* These only shorten the wait. */
	setting_change(&self->undo, NUMA_TUNABLES "scan_delay_ms", "10");
	setting_change(&self->undo, NUMA_TUNABLES "scan_period_min_ms", "10");
	if (!setting_change(&self->undo, NUMA_BALANCING, "1"))
		SKIP(return, "needs CONFIG_NUMA_BALANCING");
	ASSERT_TRUE(run_until_scanned(&rig.partial, last));

	ASSERT_TRUE(file_write(NUMA_BALANCING, "0"));
	ASSERT_EQ(0, import_by(&rig.full, 0, last, TESTGPU_IMPORT_AS_OWNER));
	EXPECT_TRUE(is_writable(0, last, true));
	ASSERT_EQ(0, import(0, last, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(&rig.full, 0, last));
}

/* An import of the page INNER must wait until userfaultfd lets it go on. */
static void expect_import_is_tracked(struct __test_metadata *_metadata, int uffd,
				     const struct tracking *tracking)
{
	struct tracker tracker;

	ASSERT_EQ(0, tracker_start(&tracker, uffd, tracking));
	ASSERT_EQ(0, import(INNER, 1, tracking->tracked_import));
	ASSERT_TRUE(tracker_stop(&tracker));

	EXPECT_TRUE(tracker.fault.arg.pagefault.flags & tracking->fault_flag);
	EXPECT_EQ((uintptr_t)page_at(INNER), tracker.fault.arg.pagefault.address);
	EXPECT_TRUE(has_kind(INNER, 1, TESTGPU_PAGE_RAM));
	EXPECT_TRUE(cpu_sees_data(INNER, 1));
}

TEST_F(p2p, userfaultfd_sees_writes)
{
	int uffd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	uffd = tracking_start(&write_tracking);
	if (uffd < 0)
		SKIP(return, "needs userfaultfd write protection");

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_snapshot(&rig.full, 0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, false));
	expect_import_is_tracked(_metadata, uffd, &write_tracking);
}

TEST_F(p2p, speculative_write_keeps_userfaultfd_protection)
{
	struct tracker tracker;
	int uffd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	uffd = tracking_start(&write_tracking);
	if (uffd < 0)
		SKIP(return, "needs userfaultfd write protection");

	/* Without a route the pages migrate, and the write is then a real one. */
	ASSERT_EQ(0, tracker_start(&tracker, uffd, &write_tracking));
	ASSERT_EQ(0, import(0, NR_PAGES, SPECULATIVE));
	EXPECT_EQ(!rig.full.reachable, tracker_stop(&tracker));
	EXPECT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	if (!rig.full.reachable)
		return;

	EXPECT_TRUE(is_writable(0, NR_PAGES, false));
	EXPECT_TRUE(has_entries(0, NR_PAGES, false));
	expect_import_is_tracked(_metadata, uffd, &write_tracking);
}

TEST_F(p2p, userfaultfd_sees_reads)
{
	int uffd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	uffd = tracking_start(&access_tracking);
	if (uffd < 0)
		SKIP(return, "needs userfaultfd read-write protection");

	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	EXPECT_TRUE(is_left_alone(0, NR_PAGES));
	expect_import_is_tracked(_metadata, uffd, &access_tracking);
}

TEST_HARNESS_MAIN
