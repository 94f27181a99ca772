// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/const.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kselftest.h"
#include "rig.h"

#define MAX_GPUS	16
#define PAGE_WORDS	(PAGE / sizeof(__u64))
#define WAIT_US		60000000
#define POLL_US		100

#define PAGEMAP_PRESENT	_BITULL(63)
#define PAGEMAP_SWAP	_BITULL(62)
#define PAGEMAP_PFN	(_BITULL(55) - 1)
#define PAGEMAP_TYPE	(_BITULL(5) - 1)
/* The least MAX_SWAPFILES of any configuration. Private entries come above it. */
#define SWAP_FILE_TYPES	24

struct rig rig;

static bool __printf(1, 2) complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	printf("# ");
	vprintf(format, args);
	printf("\n");
	va_end(args);
	return false;
}

static bool env_is(const char *name, const char *value)
{
	const char *actual = getenv(name);

	return actual && !strcmp(actual, value);
}

/* The lab says in the environment what machine it has built. */
bool in_lab(void)
{
	return env_is("HMM_P2P_LAB", "1");
}

static struct gpu *role_of(const struct testgpu_info *info)
{
	if (info->vram_size < 4 * BUFFER_SIZE)
		return NULL;
	if (!info->window_size)
		return &rig.importer;
	if (info->window_size == info->vram_size)
		return &rig.full;
	if (info->window_size % HUGE_SIZE || info->window_size < 2 * BUFFER_SIZE ||
	    info->vram_size - info->window_size < BUFFER_SIZE)
		return NULL;
	return &rig.partial;
}

/* Returns NULL, or what this machine lacks. */
const char *rig_open(bool huge)
{
	int number;

	rig.huge = huge;
	rig.folio_flags = huge ? 0 : TESTGPU_SMALL_FOLIOS;
	rig.full.fd = -1;
	rig.partial.fd = -1;
	rig.importer.fd = -1;

	if (access("/sys/class/misc/testgpu0", F_OK))
		return "no device is bound to the testgpu driver";
	if (geteuid())
		return "needs root, to read the BAR and physical addresses";
	if (sysconf(_SC_PAGESIZE) != PAGE)
		return "needs 4 KiB pages";

	for (number = 0; number < MAX_GPUS; number++) {
		struct gpu gpu, *role;

		if (gpu_open(&gpu, number))
			continue;
		role = role_of(&gpu.info);
		if (role && role->fd < 0)
			*role = gpu;
		else
			gpu_close(&gpu);
	}
	if (rig.full.fd < 0 || rig.partial.fd < 0 || rig.importer.fd < 0)
		return "needs three test GPUs of 16 MiB or more, with window_percent=100,50,0";
	return NULL;
}

bool find_route(struct gpu *exporter)
{
	struct testgpu_route route = { .exporter_fd = exporter->fd };

	if (gpu_ioctl(&rig.importer, TESTGPU_ROUTE, &route))
		return complain("TESTGPU_ROUTE: %m");

	exporter->reachable = route.reachable;
	if (in_lab() && exporter->reachable == env_is("HMM_P2P_TOPOLOGY", "no-route"))
		return complain("the route to %s contradicts the lab's topology",
				exporter->info.pci_name);
	return true;
}

/* PMD-aligned, between guards, and with the rig's folio size. */
char *map_buffer(size_t size)
{
	char *area = mmap(NULL, size + 2 * HUGE_SIZE, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *buffer = area + HUGE_SIZE - (uintptr_t)area % HUGE_SIZE;

	if (area == MAP_FAILED || mprotect(buffer, size, PROT_READ | PROT_WRITE) ||
	    madvise(buffer, size, rig.huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE)) {
		complain("cannot map a buffer: %m");
		abort();
	}
	return buffer;
}

/* Unmap the buffer, page tables included, and map an untouched one. */
void renew_buffer(void)
{
	munmap(rig.buffer, BUFFER_SIZE);
	rig.buffer = map_buffer(BUFFER_SIZE);
}

void write_pattern(void *data, size_t length, __u64 seed)
{
	__u64 *words = data;
	size_t i;

	for (i = 0; i < length / sizeof(*words); i++)
		words[i] = htole64(testgpu_pattern_word(seed, i));
}

/* Does @data hold those pages of the pattern for @seed? */
bool has_pattern(const void *data, size_t first, size_t count, __u64 seed)
{
	const __u64 *words = data;
	size_t i;

	for (i = 0; i < count * PAGE_WORDS; i++) {
		__u64 expected = testgpu_pattern_word(seed, first * PAGE_WORDS + i);

		if (le64toh(words[i]) != expected)
			return complain("page %zu, word %zu: %#018llx, expected %#018llx",
					first + i / PAGE_WORDS, i % PAGE_WORDS,
					(__u64)le64toh(words[i]), expected);
	}
	return true;
}

/* Opens the file anew, as the caller may have forked. */
static void read_pagemap(const void *addr, size_t count, __u64 *entries)
{
	ssize_t size = count * sizeof(*entries);
	int fd = open("/proc/self/pagemap", O_RDONLY);

	if (pread(fd, entries, size, (uintptr_t)addr / PAGE * sizeof(*entries)) != size) {
		complain("cannot read /proc/self/pagemap: %m");
		abort();
	}
	close(fd);
}

/* A private entry shows as a swap entry, of a type that no swap file has. */
static enum place place_in(__u64 entry)
{
	if (entry & PAGEMAP_PRESENT)
		return IN_RAM;
	if (!(entry & PAGEMAP_SWAP))
		return NOWHERE;
	/* Without privilege, the type and the offset both read as 0. */
	if ((entry & PAGEMAP_PFN) && (entry & PAGEMAP_TYPE) < SWAP_FILE_TYPES)
		return IN_SWAP;
	return IN_VRAM;
}

__u64 pagemap_entry(const void *addr)
{
	__u64 entry;

	read_pagemap(addr, 1, &entry);
	return entry;
}

enum place place_of(const void *addr)
{
	return place_in(pagemap_entry(addr));
}

bool wait_for_place(const void *addr, enum place place)
{
	int us;

	for (us = 0; us < WAIT_US; us += POLL_US) {
		if (place_of(addr) == place)
			return true;
		usleep(POLL_US);
	}
	return complain("the page at %p did not move", addr);
}

bool child_succeeded(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) != child)
		return complain("no child: %m");
	return !status || complain("the child's wait status is %#x", status);
}

/* The child gets no other part of the buffer. */
bool child_start(struct child *child, size_t first, size_t count)
{
	size_t end = first + count;
	int gate[2];
	char byte;

	if (pipe(gate))
		return complain("pipe: %m");
	if (madvise(rig.buffer, first * PAGE, MADV_DONTFORK) ||
	    madvise(page_at(end), (NR_PAGES - end) * PAGE, MADV_DONTFORK))
		return complain("MADV_DONTFORK: %m");

	child->pid = fork();
	child->gate = gate[1];
	if (!child->pid) {
		close(gate[1]);
		_exit(read(gate[0], &byte, 1) || !cpu_sees_data(first, count));
	}
	close(gate[0]);
	if (child->pid < 0)
		return complain("fork: %m");
	return !madvise(rig.buffer, BUFFER_SIZE, MADV_DOFORK) || complain("MADV_DOFORK: %m");
}

bool child_sees_data(struct child *child)
{
	close(child->gate);
	return child_succeeded(child->pid);
}

bool has_order(size_t first, size_t count, unsigned int order)
{
	size_t i;

	for (i = first; i < first + count; i++)
		if (rig.pages[i].order != order)
			return complain("page %zu has order %u, expected %u", i,
					rig.pages[i].order, order);
	return true;
}

/* Let @gpu write the whole buffer, and see that it has the rig's folio size. */
bool fill_on(struct gpu *gpu, __u32 flags)
{
	if (gpu_op(gpu, TESTGPU_FILL, rig.buffer, BUFFER_SIZE, SEED,
		   rig.folio_flags | flags))
		return complain("TESTGPU_FILL: %m");
	if (import_by(gpu, 0, NR_PAGES, TESTGPU_IMPORT_AS_OWNER))
		return complain("TESTGPU_IMPORT: %m");

	return is_placed(0, NR_PAGES, IN_VRAM) &&
	       has_order(0, NR_PAGES, rig.huge ? HUGE_ORDER : 0);
}

bool move_to(struct gpu *gpu, size_t first, size_t count, __u32 flags)
{
	if (gpu_op(gpu, TESTGPU_MIGRATE, page_at(first), count * PAGE, 0,
		   rig.folio_flags | flags))
		return complain("TESTGPU_MIGRATE: %m");
	if (gpu->result != count)
		return complain("%zu of %zu pages moved", (size_t)gpu->result, count);
	return is_placed(first, count, IN_VRAM);
}

/* Leave read-only private entries in a writable VMA. */
bool make_read_only(size_t first, size_t count)
{
	if (mprotect(page_at(first), count * PAGE, PROT_READ) ||
	    mprotect(page_at(first), count * PAGE, PROT_READ | PROT_WRITE))
		return complain("mprotect: %m");
	return true;
}

int import_by(const struct gpu *gpu, size_t first, size_t count, __u32 flags)
{
	return gpu_import(gpu, TESTGPU_IMPORT, page_at(first), count,
			  &rig.pages[first], flags);
}

int import(size_t first, size_t count, __u32 flags)
{
	return import_by(&rig.importer, first, count, flags);
}

int query(size_t first, size_t count)
{
	return gpu_import(&rig.importer, TESTGPU_IMPORT_QUERY, page_at(first),
			  count, &rig.pages[first], 0);
}

bool is_placed(size_t first, size_t count, enum place place)
{
	static const char *const names[] = { "nowhere", "in RAM", "in VRAM", "in swap" };
	__u64 entries[NR_PAGES];
	size_t i;

	read_pagemap(page_at(first), count, entries);
	for (i = 0; i < count; i++)
		if (place_in(entries[i]) != place)
			return complain("page %zu is %s, expected %s", first + i,
					names[place_in(entries[i])], names[place]);
	return true;
}

bool cpu_sees_data(size_t first, size_t count)
{
	return has_pattern(page_at(first), first, count, SEED);
}

bool has_kind(size_t first, size_t count, enum testgpu_import_kind kind)
{
	static const char *const names[] = {
		"absent", "an error", "RAM", "an alias", "the importer's own",
	};
	size_t i;

	for (i = first; i < first + count; i++)
		if (rig.pages[i].kind != kind)
			return complain("page %zu is reported as %s, expected %s", i,
					names[rig.pages[i].kind], names[kind]);
	return true;
}

bool is_writable(size_t first, size_t count, bool writable)
{
	size_t i;

	for (i = first; i < first + count; i++)
		if (rig.pages[i].writable != writable)
			return complain("page %zu is reported as %s", i,
					writable ? "read-only" : "writable");
	return true;
}

/* Are the pages on rig.full, with such entries? This replaces their import's report. */
bool has_entries(size_t first, size_t count, bool writable)
{
	if (import_by(&rig.full, first, count, TESTGPU_IMPORT_AS_OWNER))
		return complain("TESTGPU_IMPORT: %m");
	return has_kind(first, count, TESTGPU_PAGE_OWN) && is_writable(first, count, writable);
}

/* Is each page's data in the BAR of @gpu, at the reported address? */
bool bar_has_data(struct gpu *gpu, size_t first, size_t count)
{
	size_t i;

	for (i = first; i < first + count; i++) {
		void *data = gpu_bar_page(gpu, rig.pages[i].phys);

		if (!data || !has_pattern(data, i, 1, SEED))
			return complain("page %zu is not at %#llx, in the BAR at %#llx",
					i, rig.pages[i].phys, gpu->bar_start);
	}
	return true;
}

/* Only the lab tells which kind of DMA address to expect. */
static bool has_dma_addresses(size_t first, size_t count, bool peer)
{
	bool bus = peer && env_is("HMM_P2P_TOPOLOGY", "switch");
	bool translated = !bus && env_is("HMM_P2P_IOMMU", "1");
	size_t i;

	if (!in_lab())
		return true;

	for (i = first; i < first + count; i++) {
		const struct testgpu_import_page *page = &rig.pages[i];
		bool differs = page->dma != page->phys;

		if (page->bus_address != bus || differs != translated)
			return complain("page %zu at %#llx has the %s address %#llx", i,
					page->phys, page->bus_address ? "bus" : "DMA",
					page->dma);
	}
	return true;
}

bool is_aliased(struct gpu *gpu, size_t first, size_t count)
{
	size_t i;

	if (!has_kind(first, count, TESTGPU_PAGE_ALIAS))
		return false;

	for (i = first; i < first + count; i++)
		if (rig.pages[i].phys - gpu->bar_start >= gpu->info.window_size)
			return complain("page %zu is outside the window", i);

	return is_placed(first, count, IN_VRAM) && bar_has_data(gpu, first, count) &&
	       has_dma_addresses(first, count, true);
}

bool is_ram(size_t first, size_t count)
{
	__u64 entries[NR_PAGES];
	size_t i;

	if (!has_kind(first, count, TESTGPU_PAGE_RAM) || !is_placed(first, count, IN_RAM))
		return false;

	read_pagemap(page_at(first), count, entries);
	for (i = 0; i < count; i++)
		if (rig.pages[first + i].phys != (entries[i] & PAGEMAP_PFN) * PAGE)
			return complain("page %zu is not the one the CPU maps", first + i);

	return cpu_sees_data(first, count) && has_dma_addresses(first, count, false);
}

bool is_left_alone(size_t first, size_t count)
{
	return has_kind(first, count, TESTGPU_PAGE_ABSENT) &&
	       is_placed(first, count, IN_VRAM);
}

/* What a fault must give for pages in the window of @gpu. */
bool is_faulted(struct gpu *gpu, size_t first, size_t count)
{
	return gpu->reachable ? is_aliased(gpu, first, count) : is_ram(first, count);
}

/* What a snapshot must give for them. */
bool is_snapshot(struct gpu *gpu, size_t first, size_t count)
{
	return gpu->reachable ? is_aliased(gpu, first, count) :
				is_left_alone(first, count);
}
