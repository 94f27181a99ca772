// SPDX-License-Identifier: GPL-2.0
/*
 * Fail each allocation of an operation in turn. The operation may fail, but must
 * lose no data, leak no VRAM, and work when it is tried again.
 */
#include <fcntl.h>

#include "fixture.h"

#define DEBUGFS		"/sys/kernel/debug/"
#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define MAX_ALLOCATIONS	2000

/* Each small folio is an allocation of its own, so use few. */
static size_t nr_pages(void)
{
	return rig.huge ? HUGE_PAGES : 4;
}

static int op_on_range(struct gpu *gpu, unsigned long cmd, __u64 arg)
{
	return gpu_op(gpu, cmd, rig.buffer, nr_pages() * PAGE, arg, rig.folio_flags);
}

struct scenario {
	bool (*prepare)(void);
	int (*run)(void);
	bool (*check)(void);	/* after a run that succeeded */
};

static bool allow_failures(struct undo_log *undo)
{
	static const char *const settings[][2] = {
		{ DEBUGFS "failslab/ignore-gfp-wait", "N" },
		{ DEBUGFS "failslab/verbose", "0" },
		{ DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N" },
		{ DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "N" },
		{ DEBUGFS "fail_page_alloc/min-order", "0" },
		{ DEBUGFS "fail_page_alloc/verbose", "0" },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(settings); i++)
		if (!setting_change(undo, settings[i][0], settings[i][1]))
			return false;
	return true;
}

/* Returns whether the run made as many as @nth allocations. */
static bool run_failing(const struct scenario *scenario, int nth, int *ret)
{
	int fd = open(FAIL_NTH, O_RDWR);
	char text[16] = "";

	if (dprintf(fd, "%d", nth) < 0)
		abort();
	*ret = scenario->run();
	if (pread(fd, text, sizeof(text) - 1, 0) <= 0 || pwrite(fd, "0", 1, 0) != 1)
		abort();
	close(fd);
	return atoi(text) == 0;
}

/* New contexts, so that each run also allocates their mirrors. */
static bool reopen(struct gpu *gpu)
{
	bool reachable = gpu->reachable;

	gpu_close(gpu);
	if (gpu_open(gpu, gpu->number))
		return false;
	gpu->reachable = reachable;
	return true;
}

static void fail_each(struct __test_metadata *_metadata, struct undo_log *undo,
		      const struct scenario *scenario)
{
	bool failed = true;
	int nth, ret;

	if (!allow_failures(undo))
		SKIP(return, "needs CONFIG_FAILSLAB and CONFIG_FAIL_PAGE_ALLOC in debugfs");

	for (nth = 1; failed; nth++) {
		ASSERT_GT(MAX_ALLOCATIONS, nth);
		renew_buffer();
		ASSERT_TRUE(scenario->prepare());
		ASSERT_TRUE(reopen(&rig.full) && reopen(&rig.importer));

		failed = run_failing(scenario, nth, &ret);
		if (ret) {
			ASSERT_TRUE(failed);
			ASSERT_EQ(-ENOMEM, ret)
				TH_LOG("at allocation %d", nth);
			ASSERT_EQ(0, scenario->run());
		}
		ASSERT_TRUE(scenario->check() && cpu_sees_data(0, nr_pages()))
			TH_LOG("at allocation %d", nth);
	}
	EXPECT_LT(2, nth);
	TH_LOG("failed %d allocations", nth - 2);
}

static bool start_nowhere(void)
{
	return true;
}

static bool start_in_ram(void)
{
	write_pattern(rig.buffer, nr_pages() * PAGE, SEED);
	return true;
}

static bool start_in_vram(void)
{
	return !op_on_range(&rig.full, TESTGPU_FILL, SEED) &&
	       is_placed(0, nr_pages(), IN_VRAM);
}

static bool start_read_only(void)
{
	return start_in_vram() && make_read_only(0, nr_pages());
}

static bool start_outside_window(void)
{
	return !gpu_op(&rig.partial, TESTGPU_FILL, rig.buffer, nr_pages() * PAGE, SEED,
		       rig.folio_flags | TESTGPU_FROM_TOP);
}

static bool start_on_other_gpu(void)
{
	return !op_on_range(&rig.partial, TESTGPU_FILL, SEED);
}

static int run_import(void)
{
	return import(0, nr_pages(), WRITE_FAULT);
}

static int run_fill(void)
{
	return op_on_range(&rig.full, TESTGPU_FILL, SEED);
}

static int run_touch(void)
{
	return op_on_range(&rig.full, TESTGPU_TOUCH, 0);
}

static int run_evict(void)
{
	return op_on_range(&rig.full, TESTGPU_EVICT, 0);
}

static int run_cpu_fault(void)
{
	return cpu_sees_data(0, nr_pages()) ? 0 : -EPROTO;
}

static int run_dmabuf(void)
{
	int fd = gpu_alloc_dmabuf(&rig.partial, rig.partial.info.window_size);

	return fd < 0 ? fd : close(fd);
}

static bool ends_faulted(void)
{
	return is_faulted(&rig.full, 0, nr_pages()) && is_writable(0, nr_pages(), true);
}

static bool ends_imported_from_ram(void)
{
	return is_ram(0, nr_pages()) && is_writable(0, nr_pages(), true);
}

static bool ends_in_ram(void)
{
	return is_placed(0, nr_pages(), IN_RAM);
}

static bool ends_in_vram(void)
{
	return is_placed(0, nr_pages(), IN_VRAM);
}

TEST_F(p2p, failing_import_of_aliases)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_in_vram, run_import, ends_faulted });
}

TEST_F(p2p, failing_import_that_upgrades)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_read_only, run_import, ends_faulted });
}

TEST_F(p2p, failing_import_that_migrates)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_outside_window, run_import, ends_imported_from_ram });
}

TEST_F(p2p, failing_gpu_fault_on_holes)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_nowhere, run_fill, ends_in_vram });
}

TEST_F(p2p, failing_gpu_fault_on_ram)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_in_ram, run_touch, ends_in_vram });
}

TEST_F(p2p, failing_gpu_fault_on_other_gpu)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_on_other_gpu, run_touch, ends_in_vram });
}

TEST_F(p2p, failing_cpu_fault)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_in_vram, run_cpu_fault, ends_in_ram });
}

TEST_F(p2p, failing_eviction_by_address)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_in_vram, run_evict, ends_in_ram });
}

TEST_F(p2p, failing_eviction_for_dmabuf)
{
	fail_each(_metadata, &self->undo,
		  &(struct scenario){ start_on_other_gpu, run_dmabuf, ends_in_ram });
}

TEST_HARNESS_MAIN
