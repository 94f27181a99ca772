// SPDX-License-Identifier: GPL-2.0
/*
 * A write fault makes a read-only private entry writable in place if the process
 * alone owns the page. protect.c has the cases in which it must not.
 */
#include "fixture.h"
#include "tracking.h"

static bool fork_and_reap(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return child_succeeded(child);
}

/* Change the protection of one page of each PMD, which splits the PMD but no folio. */
static bool map_by_ptes(void)
{
	return make_read_only(INNER, 1) && make_read_only(HUGE_PAGES + INNER, 1) &&
	       has_entries(0, INNER, true) && has_order(0, INNER, 0);
}

/* Import the whole buffer, of which every entry is read-only. */
static void expect_upgrade(struct __test_metadata *_metadata, __u32 flags)
{
	__u64 before[NR_PAGES];
	size_t i;

	ASSERT_TRUE(has_entries(0, NR_PAGES, false));
	for (i = 0; i < NR_PAGES; i++)
		before[i] = rig.pages[i].phys;

	ASSERT_EQ(0, import(0, NR_PAGES, flags));
	ASSERT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));
	ASSERT_TRUE(is_writable(0, NR_PAGES, true));
	if (!rig.full.reachable)
		return;

	EXPECT_EQ(0, gpu_counters(&rig.full).to_ram);
	for (i = 0; i < NR_PAGES; i++)
		ASSERT_EQ(before[i], rig.pages[i].phys);

	/* What the importer writes there must reach the CPU. */
	write_pattern(gpu_bar_page(&rig.full, before[INNER]), PAGE, OTHER_SEED);
	ASSERT_TRUE(has_entries(0, NR_PAGES, true));
	EXPECT_TRUE(has_pattern(page_at(INNER), 0, 1, OTHER_SEED));
	EXPECT_TRUE(cpu_sees_data(INNER + 1, AFTER_INNER));
}

TEST_F(p2p, after_mprotect)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	expect_upgrade(_metadata, WRITE_FAULT);
}

TEST_F(p2p, after_child_has_exited)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(fork_and_reap());
	expect_upgrade(_metadata, WRITE_FAULT);
}

TEST_F(p2p, pte_mapped_after_mprotect)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(map_by_ptes());
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	expect_upgrade(_metadata, WRITE_FAULT);
}

TEST_F(p2p, pte_mapped_after_child_has_exited)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(map_by_ptes());
	ASSERT_TRUE(fork_and_reap());
	expect_upgrade(_metadata, WRITE_FAULT);
}

TEST_F(p2p, speculative_write_after_mprotect)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	expect_upgrade(_metadata, SPECULATIVE);
}

TEST_F(p2p, speculative_write_after_child_has_exited)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(fork_and_reap());
	expect_upgrade(_metadata, SPECULATIVE);
}

TEST_F(p2p, pages_that_were_read_only_in_ram)
{
	write_pattern(rig.buffer, BUFFER_SIZE, SEED);
	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_READ));
	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_READ | PROT_WRITE));
	expect_upgrade(_metadata, WRITE_FAULT);
}

TEST_F(p2p, after_userfaultfd_has_lifted_its_protection)
{
	int uffd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	uffd = tracking_start(&write_tracking);
	if (uffd < 0)
		SKIP(return, "needs userfaultfd write protection");
	ASSERT_EQ(0, tracking_protect(uffd, &write_tracking, false));
	expect_upgrade(_metadata, WRITE_FAULT);
}

TEST_F(p2p, only_the_entry_that_is_written)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(fork_and_reap());
	ASSERT_EQ(0, import(INNER, 1, WRITE_FAULT));
	ASSERT_TRUE(is_faulted(&rig.full, INNER, 1));
	EXPECT_TRUE(is_writable(INNER, 1, true));
	EXPECT_TRUE(has_entries(HUGE_PAGES, HUGE_PAGES, false));
	if (!rig.full.reachable)
		return;

	/* A PMD is upgraded whole, and not split. */
	EXPECT_TRUE(has_entries(0, INNER, rig.huge));
	EXPECT_TRUE(has_order(0, INNER, rig.huge ? HUGE_ORDER : 0));
}

TEST_F(p2p, not_for_a_caller_that_did_not_opt_in)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT | TESTGPU_IMPORT_NO_ALIAS));
	EXPECT_TRUE(is_ram(0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, true));
}

TEST_F(p2p, not_outside_the_window)
{
	ASSERT_TRUE(fill_on(&rig.partial, TESTGPU_FROM_TOP));
	ASSERT_TRUE(make_read_only(0, NR_PAGES));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_ram(0, NR_PAGES));
	EXPECT_TRUE(is_writable(0, NR_PAGES, true));
}

TEST_HARNESS_MAIN
