/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A GPU with shared virtual memory, played by the CPU on an ivshmem BAR.
 *
 * VRAM     BAR2. Page N of it backs device-private page N of the pagemap.
 * window   the part of VRAM, from 0, that is declared reachable by peers
 * slot     an aligned PMD-size piece of VRAM: one huge folio, or one eviction
 * context  an open file: one address space, its mirror and its import
 * mirror   the GPU's page table, made of blocks
 * block    the part of a mirror for one aligned PMD-size range of addresses
 *
 * The GPU reaches memory only through a mirror entry and under the lock of its
 * block, which accesses share. The block's MMU notifier takes it for writing, so
 * no access outlasts the translation that it uses.
 *
 * Layers. A file refers only to files on the lines below its own:
 *   device.c             binding and unbinding
 *   file.c, pagemap.c    the ways in, from user space and from mm
 *   access.c, import.c   the GPU's operations; the importer
 *   mirror.c             the GPU's page table and faults
 *   dmabuf.c             pinned VRAM
 *   migrate.c            moves between RAM and VRAM
 *   bar.c, core.c        the BAR and its alias; what the ioctls share
 *   vram.c               the allocator
 *
 * Lock order:
 *   testgpu.ioctl_lock
 *     testgpu_context.import_lock
 *       mmap_lock
 *         dma-buf reservation, folio lock
 *           testgpu.contexts_lock
 *             the lock of a block or an import (taken by MMU notifiers)
 *               testgpu_vram.lock
 */
#ifndef TESTGPU_H
#define TESTGPU_H

#include <linux/kref.h>
#include <linux/memremap.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/pci.h>
#include <linux/xarray.h>

#include "testgpu_uapi.h"

#define TESTGPU_VRAM_BAR	2

/**
 * struct testgpu_vram - VRAM and its allocator. Positions are page indices.
 * @pagemap: the device-private pages
 * @provider: BAR2 as a target of peer-to-peer DMA
 * @cpu_addr: the kernel's mapping of BAR2
 * @phys: physical address of BAR2
 * @nr_pages: size of VRAM
 * @window_pages: size of the window
 * @lock: protects all that follows
 * @allocated: pages that back a folio, or are about to
 * @pinned: pages that belong to a dma-buf, or will once they are evicted
 * @busy: @allocated | @pinned
 * @nr_free: number of clear bits in @busy
 * @free_start: no page below this one is free
 * @free_end: no page from this one on is free
 * @next_victim: start of the slot to evict next
 */
struct testgpu_vram {
	struct dev_pagemap *pagemap;
	struct p2pdma_provider *provider;
	void *cpu_addr;
	phys_addr_t phys;
	unsigned long nr_pages;
	unsigned long window_pages;

	spinlock_t lock; /* see above */
	unsigned long *allocated;
	unsigned long *pinned;
	unsigned long *busy;
	unsigned long nr_free;
	unsigned long free_start;
	unsigned long free_end;
	unsigned long next_victim;
};

enum testgpu_counter {
	TESTGPU_COUNT_TO_VRAM,
	TESTGPU_COUNT_TO_RAM,
	TESTGPU_COUNT_EVICTED,
	TESTGPU_COUNT_GPU_FAULTS,
	TESTGPU_NR_COUNTERS,
};

/* Outlives the binding for as long as a context or a dma-buf refers to it. */
struct testgpu {
	struct kref kref;
	struct pci_dev *pdev;
	struct miscdevice misc;
	char name[24];
	int instance;
	struct testgpu_vram vram;
	void *pagemap_data;

	bool unbound;
	struct rw_semaphore ioctl_lock;	/* read-held by each ioctl */

	struct mutex contexts_lock;	/* @contexts and all counters */
	struct list_head contexts;
	u64 counters[TESTGPU_NR_COUNTERS];

	struct mutex dmabufs_lock;	/* @dmabufs */
	struct list_head dmabufs;
};

struct testgpu_context {
	struct testgpu *gpu;
	struct mm_struct *mm;
	struct list_head link;
	u64 counters[TESTGPU_NR_COUNTERS];
	struct testgpu_mirror *mirror;

	struct mutex import_lock;	/* @import, among ioctls */
	struct testgpu_imported_range *import;
};

/* How to migrate: the flags of struct testgpu_op, and their argument. */
struct testgpu_policy {
	u32 flags;
	unsigned int fill_delay_ms;
};

enum testgpu_intent {
	TESTGPU_INTENT_READ,
	TESTGPU_INTENT_WRITE,
	TESTGPU_INTENT_WRITE_IF_ALLOWED,
};

struct testgpu_access;

typedef void testgpu_visit_t(struct testgpu_access *access, void *data,
			     u64 offset, size_t length);

/**
 * struct testgpu_access - one pass of the GPU over a range of addresses
 * @start: start of the range
 * @end: end of the range
 * @intent: the permission to fault for
 * @policy: how to migrate what is missing
 * @prefetch: the pass is there only to migrate
 * @visit: called for each part of a page, in order, where it must neither
 *         fault nor allocate. @offset counts from @start.
 * @seed: input of @visit
 * @buffer: a kernel buffer that @visit consumes or fills, and advances
 * @user: a user buffer as long as the range, which @visit consumes or fills
 * @user_absent: @visit found a page of @user that needs a fault
 * @result: output of @visit
 * @vram_pages: number of visits that went to VRAM
 */
struct testgpu_access {
	unsigned long start;
	unsigned long end;
	enum testgpu_intent intent;
	struct testgpu_policy policy;
	bool prefetch;
	testgpu_visit_t *visit;
	u64 seed;
	void *buffer;
	void __user *user;
	bool user_absent;
	u64 result;
	u64 vram_pages;
};

static inline struct testgpu *testgpu_of_folio(const struct folio *folio)
{
	return folio->pgmap->owner;
}

static inline unsigned long testgpu_vram_pfn(struct testgpu_vram *vram,
					     unsigned long index)
{
	return PHYS_PFN(vram->pagemap->range.start) + index;
}

/* Not below @vram->nr_pages if @pfn is not one of its private pages. */
static inline unsigned long testgpu_vram_index(struct testgpu_vram *vram,
					       unsigned long pfn)
{
	return pfn - PHYS_PFN(vram->pagemap->range.start);
}

static inline void *testgpu_vram_data(struct testgpu_vram *vram,
				      unsigned long index)
{
	return vram->cpu_addr + index * PAGE_SIZE;
}

/* access.c */
int testgpu_access_ioctl(struct testgpu_context *ctx, unsigned int cmd,
			 struct testgpu_op *op);

/* bar.c */
int testgpu_bar_init(struct testgpu *gpu, unsigned int window_percent);
void testgpu_bar_attach(struct testgpu *gpu, struct dev_pagemap *pagemap);

/* core.c */
void testgpu_put(struct testgpu *gpu);
int testgpu_yield(struct testgpu *gpu);
void testgpu_count(struct testgpu *gpu, const struct mm_struct *mm,
		   enum testgpu_counter counter, unsigned long amount);
int testgpu_check_range(u64 addr, u64 length);
int testgpu_check_vma(const struct vm_area_struct *vma, enum testgpu_intent intent);
void testgpu_visit(struct testgpu_vram *vram, struct testgpu_access *access,
		   unsigned long pfn, bool pinned, unsigned long addr, size_t length);

/* dmabuf.c */
int testgpu_dmabuf_ioctl(struct testgpu *gpu, struct testgpu_dmabuf __user *arg);
long testgpu_dmabuf_lookup(struct testgpu *gpu, struct vm_area_struct *vma,
			   unsigned long addr);
void testgpu_dmabuf_revoke_all(struct testgpu *gpu);

/* file.c */
extern const struct file_operations testgpu_fops;

/* import.c */
int testgpu_import_ioctl(struct testgpu_context *ctx, unsigned int cmd,
			 const struct testgpu_import *args);
void testgpu_import_release(struct testgpu_context *ctx);

/* migrate.c */
int testgpu_migrate_to_vram(struct testgpu *gpu, struct vm_area_struct *vma,
			    unsigned long start, unsigned long end,
			    const struct testgpu_policy *policy);
int testgpu_migrate_begin_prefetch(struct testgpu_context *ctx,
				   unsigned long start, unsigned long end);
long testgpu_migrate_to_ram(struct testgpu *gpu, struct vm_area_struct *vma,
			    unsigned long start, unsigned long end);
vm_fault_t testgpu_migrate_cpu_fault(struct vm_fault *vmf);
int testgpu_migrate_evict(struct testgpu *gpu, unsigned long first,
			  unsigned long count);

/* mirror.c */
int testgpu_mirror_init(struct testgpu_context *ctx);
int testgpu_mirror_access(struct testgpu_context *ctx,
			  struct testgpu_access *access, unsigned long start,
			  unsigned long end);
int testgpu_mirror_evict(struct testgpu_context *ctx, unsigned long start,
			 unsigned long end);
void testgpu_mirror_release(struct testgpu_context *ctx);

/* pagemap.c */
int testgpu_pagemap_init(struct testgpu *gpu);
void testgpu_pagemap_unplug(struct testgpu *gpu);

/* vram.c */
int testgpu_vram_init(struct testgpu_vram *vram);
void testgpu_vram_destroy(struct testgpu_vram *vram);
long testgpu_vram_alloc(struct testgpu_vram *vram, unsigned int order,
			bool from_top);
void testgpu_vram_free(struct testgpu_vram *vram, unsigned long first,
		       unsigned long count);
void testgpu_vram_discard(struct testgpu_vram *vram, unsigned long first,
			  unsigned long count);
struct folio *testgpu_vram_make_folio(struct testgpu_vram *vram,
				      unsigned long index, unsigned int order,
				      struct mm_struct *mm);
long testgpu_vram_pin(struct testgpu_vram *vram, unsigned long count);
void testgpu_vram_unpin(struct testgpu_vram *vram, unsigned long first,
			unsigned long count);
bool testgpu_vram_has_folios(struct testgpu_vram *vram, unsigned long first,
			     unsigned long count);
unsigned long testgpu_vram_next_victim(struct testgpu_vram *vram);

#endif /* TESTGPU_H */
