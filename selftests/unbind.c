// SPDX-License-Identifier: GPL-2.0
/* A GPU can be unbound at any time, and takes no data with it. */
#include <pthread.h>
#include <stdatomic.h>

#include "fixture.h"

#define WINDOW_PERCENT	"/sys/module/testgpu/parameters/window_percent"
#define RACE_ROUNDS	3

static bool bind_exporter(struct gpu *gpu)
{
	gpu_close(gpu);
	return file_write(DRIVER "/bind", gpu->info.pci_name) &&
	       !gpu_open(gpu, gpu->number) && find_route(gpu);
}

TEST_F(p2p, exporter_with_imported_pages)
{
	ASSERT_TRUE(fill_on(&rig.partial, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
	ASSERT_TRUE(is_snapshot(&rig.partial, 0, NR_PAGES));

	ASSERT_TRUE(gpu_unbind(&rig.partial, &self->undo));
	ASSERT_EQ(0, query(0, NR_PAGES));
	EXPECT_TRUE(has_kind(0, NR_PAGES, TESTGPU_PAGE_ABSENT));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_RAM));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_ram(0, NR_PAGES));

	EXPECT_EQ(-ENODEV, gpu_free_pages(&rig.partial));
	EXPECT_EQ(-ENODEV, gpu_op(&rig.partial, TESTGPU_TOUCH, rig.buffer, PAGE, 0, 0));
}

TEST_F(p2p, exporter_with_shared_and_partly_unmapped_pages)
{
	struct child child;

	ASSERT_TRUE(fill_on(&rig.partial, 0));
	ASSERT_TRUE(child_start(&child, 0, NR_PAGES));
	ASSERT_EQ(0, munmap(rig.buffer, INNER * PAGE));

	ASSERT_TRUE(gpu_unbind(&rig.partial, &self->undo));
	EXPECT_TRUE(child_sees_data(&child));
	EXPECT_TRUE(cpu_sees_data(INNER, NR_PAGES - INNER));
}

TEST_F(p2p, importer_with_mappings)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	ASSERT_TRUE(is_faulted(&rig.full, 0, NR_PAGES));

	ASSERT_TRUE(gpu_unbind(&rig.importer, &self->undo));
	EXPECT_EQ(-ENODEV, query(0, NR_PAGES));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, dmabuf_is_revoked)
{
	int fd = gpu_alloc_dmabuf(&rig.partial, PAGE);
	char *data = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	int sink[2];

	ASSERT_NE(MAP_FAILED, data);
	ASSERT_EQ(0, pipe(sink));
	ASSERT_EQ(1, write(sink[1], data, 1));

	ASSERT_TRUE(gpu_unbind(&rig.partial, &self->undo));
	ASSERT_EQ(-1, write(sink[1], data, 1));
	EXPECT_EQ(EFAULT, errno);

	ASSERT_TRUE(bind_exporter(&rig.partial));
	EXPECT_EQ(rig.partial.info.vram_size / PAGE, gpu_free_pages(&rig.partial));
}

/* A thread that repeats a step until it fails or is told to stop. */
struct racer {
	pthread_t thread;
	int (*step)(struct racer *racer);
	struct gpu gpu;
	atomic_bool stop;
	atomic_ulong steps;
	atomic_int error;
	struct testgpu_import_page pages[NR_PAGES];
};

static int step_snapshot(struct racer *racer)
{
	return gpu_import(&racer->gpu, TESTGPU_IMPORT, rig.buffer, NR_PAGES,
			  racer->pages, SNAPSHOT);
}

static int step_fault(struct racer *racer)
{
	int ret = gpu_import(&racer->gpu, TESTGPU_IMPORT, rig.buffer, NR_PAGES,
			     racer->pages, WRITE_FAULT);
	size_t i;

	for (i = 0; !ret && i < NR_PAGES; i++)
		if (racer->pages[i].kind != TESTGPU_PAGE_RAM &&
		    racer->pages[i].kind != TESTGPU_PAGE_ALIAS)
			ret = -EPROTO;
	return ret;
}

static int step_touch(struct racer *racer)
{
	/* Leave the importer time to find the pages in one place. */
	usleep(20000);
	return gpu_op(&racer->gpu, TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0,
		      rig.folio_flags);
}

static void *race(void *arg)
{
	struct racer *racer = arg;

	while (!racer->stop && !racer->error) {
		racer->error = racer->step(racer);
		racer->steps++;
	}
	return NULL;
}

static bool racer_start(struct racer *racer, int (*step)(struct racer *), int number)
{
	*racer = (struct racer){ .step = step };
	if (gpu_open(&racer->gpu, number) ||
	    pthread_create(&racer->thread, NULL, race, racer))
		return false;
	while (!racer->steps)
		usleep(1000);
	return true;
}

static int racer_stop(struct racer *racer)
{
	racer->stop = true;
	pthread_join(racer->thread, NULL);
	gpu_close(&racer->gpu);
	return racer->error;
}

TEST_F(p2p, exporter_under_imports_and_touches)
{
	static struct racer snapshots, faults, touches;
	int round, error;

	for (round = 0; round < RACE_ROUNDS; round++) {
		renew_buffer();
		ASSERT_TRUE(fill_on(&rig.partial, 0));
		ASSERT_TRUE(racer_start(&snapshots, step_snapshot, rig.importer.number));
		ASSERT_TRUE(racer_start(&faults, step_fault, rig.importer.number));
		ASSERT_TRUE(racer_start(&touches, step_touch, rig.partial.number));

		ASSERT_TRUE(gpu_unbind(&rig.partial, &self->undo));
		error = racer_stop(&touches);
		EXPECT_TRUE(!error || error == -ENODEV);
		EXPECT_EQ(0, racer_stop(&faults));
		EXPECT_EQ(0, racer_stop(&snapshots));

		ASSERT_EQ(0, import(0, NR_PAGES, SNAPSHOT));
		ASSERT_TRUE(is_ram(0, NR_PAGES));
		ASSERT_TRUE(bind_exporter(&rig.partial));
	}
}

/* Change one element of the array parameter. */
static bool set_window_percent(struct undo_log *undo, int number, int percent)
{
	char old[128], new[256], *value = old;
	int i, length = 0;

	if (!file_read(WINDOW_PERCENT, old, sizeof(old)))
		return false;
	for (i = 0; *value && *value != '\n'; i++) {
		long current = strtol(value + (i > 0), &value, 10);

		length += sprintf(new + length, "%s%ld", i ? "," : "",
				  i == number ? percent : current);
	}
	return setting_change(undo, WINDOW_PERCENT, new);
}

TEST_F(p2p, window_ends_inside_folio)
{
	struct gpu *gpu = &rig.partial;
	size_t inside;

	ASSERT_TRUE(gpu_unbind(gpu, &self->undo));
	ASSERT_TRUE(set_window_percent(&self->undo, gpu->number, 51));
	undo_log_add(&self->undo, DRIVER "/unbind", gpu->info.pci_name);
	ASSERT_TRUE(bind_exporter(gpu));

	inside = gpu->info.window_size % HUGE_SIZE / PAGE;
	ASSERT_NE(0, inside);
	ASSERT_LE(0, gpu_alloc_dmabuf(gpu, gpu->info.window_size - inside * PAGE));
	ASSERT_TRUE(fill_on(gpu, 0));

	/* A huge folio has an alias as a whole or not at all. */
	if (rig.huge)
		inside = 0;
	ASSERT_EQ(0, import(0, NR_PAGES, WRITE_FAULT));
	EXPECT_TRUE(is_faulted(gpu, 0, inside));
	EXPECT_TRUE(is_ram(inside, NR_PAGES - inside));
}

TEST_F(p2p, window_above_100_percent_is_refused)
{
	ASSERT_TRUE(gpu_unbind(&rig.partial, &self->undo));
	ASSERT_TRUE(set_window_percent(&self->undo, rig.partial.number, 101));
	EXPECT_FALSE(file_write(DRIVER "/bind", rig.partial.info.pci_name));
}

TEST_HARNESS_MAIN
