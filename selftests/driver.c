// SPDX-License-Identifier: GPL-2.0
/* The test GPU itself, on which the other tests and the benchmarks rely. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define NEEDS_ALIASES false
#include "fixture.h"

#define POISON_PARAMETER	"/sys/module/testgpu/parameters/poison"
#define RUDE_PARAMETER		"/sys/module/testgpu/parameters/rude"
#define POISON_BYTE		0x6b
#define RACE_ROUNDS		20
#define NOBODY			65534

static int op(unsigned long cmd, const void *addr, size_t length, __u64 arg)
{
	return gpu_op(&rig.full, cmd, addr, length, arg, rig.folio_flags);
}

static __u64 checksum(const char *data, size_t length)
{
	__u64 sum = 0;
	size_t i;

	for (i = 0; i < length; i++)
		sum += (i + 1) * ((__u8)data[i] + 1);
	return sum;
}

static bool is_all(const char *data, size_t length, char byte)
{
	return data[0] == byte && !memcmp(data, data + 1, length - 1);
}

TEST_F(p2p, info)
{
	EXPECT_EQ(rig.full.bar_start, rig.full.info.vram_phys);
	EXPECT_FALSE(rig.importer.info.flags & TESTGPU_INFO_ALIAS);
	ASSERT_TRUE(fill_on(&rig.full, 0));
	EXPECT_EQ(rig.full.info.free_pages - NR_PAGES, gpu_free_pages(&rig.full));
	EXPECT_TRUE(bar_has_data(&rig.full, 0, NR_PAGES));
}

TEST_F(p2p, round_trip_is_counted)
{
	write_pattern(rig.buffer, BUFFER_SIZE, SEED);
	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	ASSERT_EQ(0, op(TESTGPU_EVICT, rig.buffer, HUGE_SIZE, 0));
	EXPECT_TRUE(is_placed(0, HUGE_PAGES, IN_RAM));
	EXPECT_TRUE(is_placed(HUGE_PAGES, HUGE_PAGES, IN_VRAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));

	EXPECT_EQ(NR_PAGES, gpu_counters(&rig.full).to_vram);
	EXPECT_EQ(HUGE_PAGES, gpu_counters(&rig.full).evicted);
	EXPECT_EQ(HUGE_PAGES, gpu_counters(&rig.full).to_ram);
	EXPECT_EQ(rig.full.info.free_pages, gpu_free_pages(&rig.full));
}

TEST_F(p2p, migration_of_part_of_a_folio)
{
	write_pattern(rig.buffer, BUFFER_SIZE, SEED);
	ASSERT_EQ(0, op(TESTGPU_MIGRATE, page_at(INNER + 1) - 1, 2, 0));
	EXPECT_EQ(2, rig.full.result);
	EXPECT_TRUE(is_placed(0, INNER, IN_RAM));
	EXPECT_TRUE(is_placed(INNER, 2, IN_VRAM));
	EXPECT_TRUE(is_placed(INNER + 2, AFTER_INNER - 1, IN_RAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, new_pages_are_zero)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	renew_buffer();
	/* The first PMD maps the zero page, and the second nothing. */
	ASSERT_EQ(0, madvise(rig.buffer, HUGE_SIZE, MADV_POPULATE_READ));
	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	EXPECT_TRUE(is_all(rig.buffer, BUFFER_SIZE, 0));
}

TEST_F(p2p, unaligned_fill_and_checksum)
{
	const size_t length = 3 * PAGE + 5;
	char *start = page_at(HUGE_PAGES - 1) - 3;
	size_t i;

	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	ASSERT_EQ(0, op(TESTGPU_FILL, start, length, SEED));
	ASSERT_EQ(0, op(TESTGPU_CHECKSUM, start + 1, length, 0));

	EXPECT_EQ(checksum(start + 1, length), rig.full.result);
	for (i = 0; i < length; i++)
		ASSERT_EQ(testgpu_pattern(SEED, i), (__u8)start[i]);
	EXPECT_EQ(0, start[-1]);
	EXPECT_EQ(0, start[length]);
}

TEST_F(p2p, unaligned_write_copy_and_read)
{
	const size_t length = HUGE_SIZE + 11;
	char *sent = map_buffer(BUFFER_SIZE), *received = map_buffer(BUFFER_SIZE);
	char *copy = map_buffer(BUFFER_SIZE);

	write_pattern(sent, BUFFER_SIZE, SEED);
	ASSERT_EQ(0, op(TESTGPU_WRITE, rig.buffer + 1, length, (uintptr_t)sent));
	ASSERT_EQ(0, op(TESTGPU_COPY, copy + PAGE - 2, length, (uintptr_t)rig.buffer + 1));
	ASSERT_EQ(0, op(TESTGPU_READ, copy + PAGE - 2, length, (uintptr_t)received));

	EXPECT_EQ(0, memcmp(sent, received, length));
	EXPECT_EQ(0, received[length]);
	EXPECT_TRUE(is_placed(0, HUGE_PAGES + 1, IN_VRAM));
	EXPECT_EQ(IN_VRAM, place_of(copy));
	EXPECT_EQ(IN_RAM, place_of(sent));
}

TEST_F(p2p, cpu_buffer_of_a_transfer_is_partly_in_vram)
{
	char *other = map_buffer(BUFFER_SIZE);

	write_pattern(other, BUFFER_SIZE, SEED);
	ASSERT_EQ(0, op(TESTGPU_MIGRATE, other + INNER * PAGE, PAGE, 0));
	ASSERT_EQ(0, op(TESTGPU_WRITE, rig.buffer, BUFFER_SIZE, (uintptr_t)other));

	memset(other, 0, BUFFER_SIZE);
	ASSERT_EQ(0, op(TESTGPU_MIGRATE, other + INNER * PAGE, PAGE, 0));
	ASSERT_EQ(0, op(TESTGPU_READ, rig.buffer, BUFFER_SIZE, (uintptr_t)other));
	EXPECT_TRUE(has_pattern(other, 0, NR_PAGES, SEED));
}

/* fill_on() leaves an import on the GPU, which any invalidation would cut. */
static bool was_not_invalidated(size_t first, size_t count)
{
	return !gpu_import(&rig.full, TESTGPU_IMPORT_QUERY, rig.buffer, NR_PAGES,
			   rig.pages, 0) && has_kind(first, count, TESTGPU_PAGE_OWN);
}

TEST_F(p2p, touch_of_resident_pages_is_silent)
{
	struct gpu other;
	__u64 faults;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	faults = gpu_counters(&rig.full).gpu_faults;
	ASSERT_EQ(0, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
	EXPECT_EQ(faults, gpu_counters(&rig.full).gpu_faults);

	/* A new context has an empty mirror. */
	ASSERT_EQ(0, gpu_open(&other, rig.full.number));
	ASSERT_EQ(0, gpu_op(&other, TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0, 0));
	EXPECT_TRUE(was_not_invalidated(0, NR_PAGES));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, touch_migrates_only_missing_pages)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, op(TESTGPU_EVICT, page_at(INNER), PAGE, 0));
	ASSERT_EQ(0, import_by(&rig.full, 0, NR_PAGES, TESTGPU_IMPORT_AS_OWNER));

	ASSERT_EQ(0, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_VRAM));
	EXPECT_EQ(NR_PAGES + 1, gpu_counters(&rig.full).to_vram);
	EXPECT_TRUE(was_not_invalidated(0, INNER));
	EXPECT_TRUE(was_not_invalidated(INNER + 1, AFTER_INNER));
}

TEST_F(p2p, rude_prefetch_invalidates_resident_pages)
{
	ASSERT_TRUE(setting_change(&self->undo, RUDE_PARAMETER, "N"));
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	EXPECT_TRUE(was_not_invalidated(0, NR_PAGES));

	ASSERT_TRUE(file_write(RUDE_PARAMETER, "Y"));
	ASSERT_TRUE(move_to(&rig.full, 0, HUGE_PAGES, 0));
	EXPECT_TRUE(was_not_invalidated(HUGE_PAGES, HUGE_PAGES));
	EXPECT_TRUE(has_kind(0, HUGE_PAGES, TESTGPU_PAGE_ABSENT));
	EXPECT_TRUE(has_entries(0, NR_PAGES, true));
	EXPECT_TRUE(has_order(0, NR_PAGES, rig.huge ? HUGE_ORDER : 0));
	EXPECT_EQ(NR_PAGES, gpu_counters(&rig.full).to_vram);
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, rude_cpu_fault_takes_the_block)
{
	ASSERT_TRUE(setting_change(&self->undo, RUDE_PARAMETER, "Y"));
	ASSERT_TRUE(fill_on(&rig.full, 0));
	/* This ends the VMA, and leaves a huge folio mapped by small entries. */
	ASSERT_EQ(0, mprotect(page_at(NR_PAGES - 1), PAGE, PROT_READ));

	EXPECT_TRUE(cpu_sees_data(HUGE_PAGES + INNER, 1));
	EXPECT_TRUE(is_placed(0, HUGE_PAGES, IN_VRAM));
	EXPECT_TRUE(is_placed(HUGE_PAGES, HUGE_PAGES - 1, IN_RAM));
	EXPECT_TRUE(is_placed(NR_PAGES - 1, 1, IN_VRAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, access_starts_inside_folio)
{
	char *seen = map_buffer(HUGE_SIZE);
	struct gpu other;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, gpu_open(&other, rig.full.number));
	ASSERT_EQ(0, gpu_op(&other, TESTGPU_READ, page_at(INNER), HUGE_SIZE,
			    (uintptr_t)seen, 0));
	EXPECT_TRUE(has_pattern(seen, INNER, HUGE_PAGES, SEED));
}

TEST_F(p2p, access_in_place)
{
	ASSERT_TRUE(move_to(&rig.full, 0, HUGE_PAGES, 0));
	ASSERT_EQ(0, gpu_op(&rig.full, TESTGPU_FILL, rig.buffer, BUFFER_SIZE, SEED,
			    TESTGPU_IN_PLACE));
	EXPECT_TRUE(is_placed(0, HUGE_PAGES, IN_VRAM));
	EXPECT_TRUE(is_placed(HUGE_PAGES, HUGE_PAGES, IN_RAM));

	ASSERT_EQ(0, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_VRAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, shared_memory_stays_in_ram)
{
	ASSERT_EQ(rig.buffer, mmap(rig.buffer, HUGE_SIZE, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	ASSERT_EQ(0, op(TESTGPU_FILL, rig.buffer, BUFFER_SIZE, SEED));
	ASSERT_EQ(0, op(TESTGPU_MIGRATE, rig.buffer, BUFFER_SIZE, 0));
	EXPECT_EQ(HUGE_PAGES, rig.full.result);
	EXPECT_TRUE(is_placed(0, HUGE_PAGES, IN_RAM));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, secret_memory_is_refused)
{
	int fd = syscall(__NR_memfd_secret, 0);

	if (fd < 0)
		SKIP(return, "needs memfd_secret()");
	ASSERT_EQ(0, ftruncate(fd, PAGE));
	ASSERT_EQ(rig.buffer, mmap(rig.buffer, PAGE, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_FIXED, fd, 0));
	write_pattern(rig.buffer, PAGE, SEED);
	EXPECT_EQ(-EFAULT, op(TESTGPU_FILL, rig.buffer, PAGE, OTHER_SEED));
	EXPECT_TRUE(cpu_sees_data(0, 1));
}

TEST_F(p2p, mirror_follows_the_page_table)
{
	char *seen = map_buffer(BUFFER_SIZE);

	ASSERT_TRUE(fill_on(&rig.full, 0));
	write_pattern(rig.buffer, HUGE_SIZE, OTHER_SEED);
	ASSERT_EQ(0, madvise(page_at(HUGE_PAGES), HUGE_SIZE, MADV_DONTNEED));
	ASSERT_EQ(0, op(TESTGPU_READ, rig.buffer, BUFFER_SIZE, (uintptr_t)seen));
	EXPECT_TRUE(has_pattern(seen, 0, HUGE_PAGES, OTHER_SEED));
	EXPECT_TRUE(is_all(seen + HUGE_SIZE, HUGE_SIZE, 0));

	ASSERT_EQ(0, munmap(page_at(INNER), PAGE));
	EXPECT_EQ(-EFAULT, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
}

TEST_F(p2p, protection_is_honoured)
{
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_READ));
	EXPECT_EQ(0, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
	EXPECT_EQ(-EPERM, op(TESTGPU_FILL, rig.buffer, BUFFER_SIZE, OTHER_SEED));

	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_NONE));
	EXPECT_EQ(-EPERM, op(TESTGPU_CHECKSUM, rig.buffer, BUFFER_SIZE, 0));

	ASSERT_EQ(0, mprotect(rig.buffer, BUFFER_SIZE, PROT_READ | PROT_WRITE));
	ASSERT_EQ(0, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
	ASSERT_EQ(0, import_by(&rig.full, 0, NR_PAGES, TESTGPU_IMPORT_AS_OWNER));
	EXPECT_TRUE(is_writable(0, NR_PAGES, true));
	EXPECT_TRUE(bar_has_data(&rig.full, 0, NR_PAGES));
}

TEST_F(p2p, gpu_write_after_fork_copies)
{
	struct child child;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_TRUE(child_start(&child, 0, NR_PAGES));
	ASSERT_EQ(0, op(TESTGPU_FILL, rig.buffer, BUFFER_SIZE, OTHER_SEED));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_VRAM));
	EXPECT_TRUE(child_sees_data(&child));
	EXPECT_TRUE(has_pattern(rig.buffer, 0, NR_PAGES, OTHER_SEED));
}

TEST_F(p2p, gpu_write_cancels_madv_free)
{
	write_pattern(rig.buffer, BUFFER_SIZE, OTHER_SEED);
	ASSERT_EQ(0, madvise(rig.buffer, BUFFER_SIZE, MADV_FREE));
	ASSERT_EQ(0, op(TESTGPU_FILL, rig.buffer, BUFFER_SIZE, SEED));
	ASSERT_EQ(0, op(TESTGPU_EVICT, rig.buffer, BUFFER_SIZE, 0));
	ASSERT_EQ(0, madvise(rig.buffer, BUFFER_SIZE, MADV_PAGEOUT));
	EXPECT_TRUE(cpu_sees_data(0, NR_PAGES));
}

TEST_F(p2p, full_vram_evicts)
{
	struct gpu *gpu = &rig.importer;
	size_t size = gpu->info.vram_size + BUFFER_SIZE;
	char *data = map_buffer(size);

	ASSERT_EQ(0, gpu_op(gpu, TESTGPU_FILL, data, size, SEED, rig.folio_flags));
	EXPECT_EQ(size / PAGE, gpu_counters(gpu).to_vram);
	EXPECT_EQ(NR_PAGES, gpu_counters(gpu).evicted);
	EXPECT_EQ(IN_VRAM, place_of(data + size - PAGE));
	EXPECT_TRUE(has_pattern(data, 0, size / PAGE, SEED));
}

/* A small folio made of a freed huge one must still be evictable, and back. */
TEST_F(p2p, vram_changes_folio_size)
{
	struct gpu *gpu = &rig.partial;
	int round;

	for (round = 0; round < 4; round++) {
		int dmabuf;

		rig.huge = !rig.huge;
		rig.folio_flags ^= TESTGPU_SMALL_FOLIOS;
		renew_buffer();
		ASSERT_TRUE(fill_on(gpu, 0));
		ASSERT_EQ(0, madvise(rig.buffer, INNER * PAGE, MADV_DONTNEED));

		dmabuf = gpu_alloc_dmabuf(gpu, gpu->info.window_size);
		ASSERT_LE(0, dmabuf);
		ASSERT_TRUE(is_placed(INNER, NR_PAGES - INNER, IN_RAM));
		ASSERT_TRUE(cpu_sees_data(INNER, NR_PAGES - INNER));
		close(dmabuf);
	}
}

TEST_F(p2p, freed_vram_is_poisoned_on_request)
{
	ASSERT_TRUE(setting_change(&self->undo, POISON_PARAMETER, "N"));
	ASSERT_TRUE(fill_on(&rig.full, 0));
	ASSERT_EQ(0, munmap(rig.buffer, HUGE_SIZE));
	EXPECT_TRUE(bar_has_data(&rig.full, INNER, 1));

	ASSERT_TRUE(file_write(POISON_PARAMETER, "Y"));
	ASSERT_EQ(0, munmap(page_at(HUGE_PAGES), HUGE_SIZE));
	EXPECT_TRUE(is_all(gpu_bar_page(&rig.full, rig.pages[NR_PAGES - 1].phys),
			   PAGE, POISON_BYTE));
}

/* The CPU counts in the last word of each page. */
#define RACE_STRIDE	64
#define COUNTER(page)	(((__u64 *)page_at((page) + 1))[-1])

static void *count_on_cpu(void *unused)
{
	size_t round, page;

	for (round = 0; round < RACE_ROUNDS; round++) {
		for (page = 0; page < NR_PAGES; page += RACE_STRIDE)
			__atomic_add_fetch(&COUNTER(page), 1, __ATOMIC_RELAXED);
		usleep(2000);
	}
	return NULL;
}

TEST_F(p2p, cpu_and_gpu_race_for_pages)
{
	__u64 seed = 0;
	pthread_t thread;
	size_t page;

	ASSERT_EQ(0, pthread_create(&thread, NULL, count_on_cpu, NULL));
	do {
		seed++;
		ASSERT_EQ(0, op(TESTGPU_TOUCH, rig.buffer, BUFFER_SIZE, 0));
		for (page = 0; page < NR_PAGES; page += RACE_STRIDE)
			ASSERT_EQ(0, op(TESTGPU_FILL, page_at(page), PAGE / 2, seed));
	} while (pthread_tryjoin_np(thread, NULL));

	for (page = 0; page < NR_PAGES; page += RACE_STRIDE) {
		EXPECT_EQ(RACE_ROUNDS, COUNTER(page));
		EXPECT_EQ(testgpu_pattern(seed, 0), *(__u8 *)page_at(page));
	}
}

TEST_F(p2p, dmabuf)
{
	char *data;
	int fd;

	ASSERT_TRUE(fill_on(&rig.full, 0));
	renew_buffer();
	fd = gpu_alloc_dmabuf(&rig.full, HUGE_SIZE);
	data = mmap(NULL, HUGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, data);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
	EXPECT_EQ(rig.full.info.free_pages - HUGE_PAGES, gpu_free_pages(&rig.full));
	EXPECT_TRUE(is_all(data, HUGE_SIZE, 0));

	/* The mapping keeps the buffer alive. */
	close(fd);
	ASSERT_EQ(0, op(TESTGPU_FILL, data, HUGE_SIZE, SEED));
	EXPECT_TRUE(has_pattern(data, 0, HUGE_PAGES, SEED));
	ASSERT_EQ(0, op(TESTGPU_EVICT, data, HUGE_SIZE, 0));
	ASSERT_EQ(0, op(TESTGPU_COPY, rig.buffer, HUGE_SIZE, (uintptr_t)data));
	EXPECT_TRUE(cpu_sees_data(0, HUGE_PAGES));
	EXPECT_EQ(-EFAULT, gpu_op(&rig.partial, TESTGPU_TOUCH, data, PAGE, 0, 0));

	ASSERT_EQ(0, mprotect(data, HUGE_SIZE, PROT_READ));
	EXPECT_EQ(-EPERM, op(TESTGPU_FILL, data, HUGE_SIZE, OTHER_SEED));
	ASSERT_EQ(0, munmap(data, HUGE_SIZE));
	EXPECT_EQ(-EFAULT, op(TESTGPU_TOUCH, data, PAGE, 0));
	EXPECT_EQ(rig.full.info.free_pages, gpu_free_pages(&rig.full));
}

TEST_F(p2p, dmabuf_must_fit_the_window)
{
	size_t window = rig.partial.info.window_size;

	EXPECT_EQ(-EINVAL, gpu_alloc_dmabuf(&rig.partial, 0));
	EXPECT_EQ(-EINVAL, gpu_alloc_dmabuf(&rig.partial, PAGE + 1));
	EXPECT_EQ(-ENOSPC, gpu_alloc_dmabuf(&rig.partial, window + PAGE));
	EXPECT_EQ(-ENOSPC, gpu_alloc_dmabuf(&rig.importer, PAGE));
	ASSERT_LE(0, gpu_alloc_dmabuf(&rig.partial, PAGE));
	EXPECT_EQ(-ENOSPC, gpu_alloc_dmabuf(&rig.partial, window));
}

/* A change of user makes /proc/self/pagemap root's, unless it is dumpable. */
static bool become_nobody(void)
{
	return !setresuid(NOBODY, NOBODY, NOBODY) && !prctl(PR_SET_DUMPABLE, 1);
}

TEST_F(p2p, ordinary_use_needs_no_privilege)
{
	char *data;

	ASSERT_TRUE(become_nobody());
	data = mmap(NULL, HUGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		    gpu_alloc_dmabuf(&rig.full, HUGE_SIZE), 0);
	ASSERT_NE(MAP_FAILED, data);
	ASSERT_EQ(0, op(TESTGPU_FILL, data, HUGE_SIZE, SEED));

	ASSERT_TRUE(move_to(&rig.full, 0, NR_PAGES, 0));
	ASSERT_EQ(0, op(TESTGPU_COPY, rig.buffer, HUGE_SIZE, (uintptr_t)data));
	ASSERT_EQ(0, op(TESTGPU_EVICT, rig.buffer, BUFFER_SIZE, 0));
	EXPECT_TRUE(is_placed(0, NR_PAGES, IN_RAM));
	EXPECT_TRUE(cpu_sees_data(0, HUGE_PAGES));
	EXPECT_EQ(NR_PAGES, gpu_counters(&rig.full).evicted);
}

TEST_F(p2p, imports_and_late_fills_need_privilege)
{
	ASSERT_EQ(0, import(0, 1, SNAPSHOT));
	ASSERT_TRUE(become_nobody());
	EXPECT_EQ(-EPERM, query(0, 1));
	EXPECT_EQ(-EPERM, import(0, 1, WRITE_FAULT));
	EXPECT_EQ(-EPERM, gpu_op(&rig.full, TESTGPU_MIGRATE, page_at(1), PAGE, 0,
				 TESTGPU_FILL_LATE));
	EXPECT_TRUE(is_placed(0, NR_PAGES, NOWHERE));
}

TEST_F(p2p, bad_arguments)
{
	struct testgpu_op reserved = { .reserved = 1 };
	struct testgpu_route route = { .exporter_fd = STDOUT_FILENO };
	struct gpu *gpu = &rig.full;
	char *buffer = rig.buffer;

	EXPECT_EQ(-ENOTTY, gpu_ioctl(gpu, _IO(TESTGPU_IOCTL_TYPE, 0xff), NULL));
	EXPECT_EQ(-EFAULT, gpu_ioctl(gpu, TESTGPU_INFO, NULL));
	EXPECT_EQ(-EFAULT, gpu_ioctl(gpu, TESTGPU_TOUCH, NULL));
	EXPECT_EQ(-EINVAL, gpu_ioctl(gpu, TESTGPU_TOUCH, &reserved));
	EXPECT_EQ(-EBADF, gpu_ioctl(gpu, TESTGPU_ROUTE, &route));

	EXPECT_EQ(0, op(TESTGPU_TOUCH, buffer, 0, 0));
	EXPECT_EQ(-EINVAL, op(TESTGPU_TOUCH, buffer, SIZE_MAX, 0));
	EXPECT_EQ(-EFAULT, op(TESTGPU_TOUCH, NULL, PAGE, 0));
	EXPECT_EQ(-EFAULT, op(TESTGPU_TOUCH, (void *)(-2 * PAGE), PAGE, 0));
	EXPECT_EQ(-EINVAL, op(TESTGPU_COPY, buffer, PAGE, (uintptr_t)buffer + PAGE - 1));
	EXPECT_EQ(-EINVAL, gpu_op(gpu, TESTGPU_TOUCH, buffer, PAGE, 0, 1U << 31));
	EXPECT_EQ(-EINVAL, gpu_op(gpu, TESTGPU_TOUCH, buffer, PAGE, 0, TESTGPU_FILL_LATE));
	EXPECT_EQ(-EINVAL, gpu_op(gpu, TESTGPU_MIGRATE, buffer, PAGE,
				  TESTGPU_MAX_FILL_DELAY_MS + 1, TESTGPU_FILL_LATE));

	EXPECT_EQ(-EINVAL, import(0, 0, SNAPSHOT));
	EXPECT_EQ(-EINVAL, import(0, 1, 1U << 31));
	EXPECT_EQ(-EINVAL, gpu_import(gpu, TESTGPU_IMPORT, buffer + 1, 1, rig.pages, 0));
	EXPECT_EQ(-EFAULT, gpu_import(gpu, TESTGPU_IMPORT, buffer, 1, NULL, 0));
	EXPECT_EQ(-E2BIG, import(0, 1UL << 30, SNAPSHOT));
	EXPECT_EQ(-ENOENT, query(0, 1));

	EXPECT_TRUE(is_placed(0, NR_PAGES, NOWHERE));

	EXPECT_EQ(-EFAULT, op(TESTGPU_WRITE, buffer, PAGE, 0));
	EXPECT_EQ(-EFAULT, op(TESTGPU_READ, buffer, PAGE, 0));
}

TEST_HARNESS_MAIN
