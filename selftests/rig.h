/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each test starts with: three GPUs, and a buffer of two PMDs that nothing
 * has touched. Every test is a process of its own, so there is one rig.
 *
 * Ranges are a first page and a count of pages in the buffer. Its data is always
 * the pattern for SEED, in which no two pages match. A check that fails says why
 * and returns false. Checks believe neither HMM nor the driver: they take a
 * page's place from /proc/self/pagemap, and its bytes from the BAR or the CPU.
 */
#ifndef HMM_P2P_RIG_H
#define HMM_P2P_RIG_H

#include <sys/types.h>

#include "gpu.h"

#define NR_PAGES	(2 * HUGE_PAGES)
#define BUFFER_SIZE	(NR_PAGES * PAGE)
#define SEED		1
#define OTHER_SEED	2

/* A page that is inside a huge folio, and has neighbours on both sides */
#define INNER		37UL
#define AFTER_INNER	(NR_PAGES - INNER - 1)

#define SNAPSHOT	0
#define READ_FAULT	TESTGPU_IMPORT_FAULT
#define WRITE_FAULT	(TESTGPU_IMPORT_FAULT | TESTGPU_IMPORT_WRITE)
#define SPECULATIVE	(WRITE_FAULT | TESTGPU_IMPORT_ALIAS_RO)

enum place {
	NOWHERE,
	IN_RAM,
	IN_VRAM,
	IN_SWAP,
};

struct rig {
	struct gpu full;	/* all of its VRAM is in the window */
	struct gpu partial;	/* a part of it is */
	struct gpu importer;	/* none is */
	bool huge;
	__u32 folio_flags;
	char *buffer;
	struct testgpu_import_page pages[NR_PAGES];	/* as last imported */
};

/* A forked process that shares a range until it is asked what it sees there. */
struct child {
	pid_t pid;
	int gate;
};

extern struct rig rig;

static inline char *page_at(size_t page)
{
	return rig.buffer + page * PAGE;
}

bool in_lab(void);
const char *rig_open(bool huge);
bool find_route(struct gpu *exporter);
char *map_buffer(size_t size);
void renew_buffer(void);

void write_pattern(void *data, size_t length, __u64 seed);
bool has_pattern(const void *data, size_t first, size_t count, __u64 seed);
__u64 pagemap_entry(const void *addr);
enum place place_of(const void *addr);
bool wait_for_place(const void *addr, enum place place);
bool child_succeeded(pid_t child);
bool child_start(struct child *child, size_t first, size_t count);
bool child_sees_data(struct child *child);

bool fill_on(struct gpu *gpu, __u32 flags);
bool move_to(struct gpu *gpu, size_t first, size_t count, __u32 flags);
bool make_read_only(size_t first, size_t count);
int import_by(const struct gpu *gpu, size_t first, size_t count, __u32 flags);
int import(size_t first, size_t count, __u32 flags);
int query(size_t first, size_t count);

bool is_placed(size_t first, size_t count, enum place place);
bool cpu_sees_data(size_t first, size_t count);
bool has_kind(size_t first, size_t count, enum testgpu_import_kind kind);
bool has_order(size_t first, size_t count, unsigned int order);
bool is_writable(size_t first, size_t count, bool writable);
bool has_entries(size_t first, size_t count, bool writable);
bool bar_has_data(struct gpu *gpu, size_t first, size_t count);
bool is_aliased(struct gpu *gpu, size_t first, size_t count);
bool is_ram(size_t first, size_t count);
bool is_left_alone(size_t first, size_t count);
bool is_faulted(struct gpu *gpu, size_t first, size_t count);
bool is_snapshot(struct gpu *gpu, size_t first, size_t count);

#endif
