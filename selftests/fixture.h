/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fixture of every test: it runs once for each folio size, and fails if any
 * VRAM is still in use once its process has gone.
 *
 * A program that can do without aliases defines NEEDS_ALIASES as false.
 */
#ifndef HMM_P2P_FIXTURE_H
#define HMM_P2P_FIXTURE_H

/* Keep diagnostics in order with the results, wherever the streams go. */
#define TH_LOG_STREAM stdout

#include "kselftest_harness.h"
#include "rig.h"
#include "settings.h"

#ifndef NEEDS_ALIASES
#define NEEDS_ALIASES true
#endif

/* The tests run under emulation, on kernels with KASAN. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 240

#define NR_GPUS		3
#define LEAK_WAIT_MS	10000
#define NUMA_BALANCING	"/proc/sys/kernel/numa_balancing"

FIXTURE(p2p) {
	struct undo_log undo;
	struct {
		int number;
		long free_pages;
	} gpus[NR_GPUS];
};

FIXTURE_VARIANT(p2p) {
	bool huge;
};

FIXTURE_VARIANT_ADD(p2p, small) {
	.huge = false,
};

FIXTURE_VARIANT_ADD(p2p, huge) {
	.huge = true,
};

FIXTURE_SETUP(p2p)
{
	struct gpu *gpus[NR_GPUS] = { &rig.full, &rig.partial, &rig.importer };
	const char *lacking = rig_open(variant->huge);
	int i;

	if (lacking)
		SKIP(return, "%s", lacking);
	/* The lab runs the tests on such a kernel to see them fail. */
	if (NEEDS_ALIASES && !(rig.full.info.flags & TESTGPU_INFO_ALIAS) && !in_lab())
		SKIP(return, "the kernel has no aliases of device-private pages");

	ASSERT_TRUE(find_route(&rig.full));
	ASSERT_TRUE(find_route(&rig.partial));
	for (i = 0; i < NR_GPUS; i++) {
		self->gpus[i].number = gpus[i]->number;
		self->gpus[i].free_pages = gpus[i]->info.free_pages;
	}
	/* Its scan would revoke imports that a test expects to last. */
	setting_change(&self->undo, NUMA_BALANCING, "0");
	rig.buffer = map_buffer(BUFFER_SIZE);
}

FIXTURE_TEARDOWN_PARENT(p2p)
{
	int i, ms;

	undo_log_replay(&self->undo);

	for (i = 0; i < NR_GPUS; i++) {
		long expected = self->gpus[i].free_pages;
		struct gpu gpu;

		ASSERT_EQ(0, gpu_open(&gpu, self->gpus[i].number));
		for (ms = 0; ms < LEAK_WAIT_MS && gpu_free_pages(&gpu) < expected; ms++)
			usleep(1000);
		EXPECT_LE(expected, gpu_free_pages(&gpu));
		gpu_close(&gpu);
	}
}

#endif
