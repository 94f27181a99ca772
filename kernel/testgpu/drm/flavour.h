/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flavour of testgpu whose memory is managed by drm_gpusvm and drm_pagemap,
 * which it calls as xe does. It takes the place of migrate.c, mirror.c and
 * pagemap.c, and defines those of their functions that other files call.
 *
 * range       2 MiB, 64 KiB or 4 KiB of addresses that fault and migrate as one
 * binding     a range's DMA addresses, through which alone the GPU reaches it
 * allocation  the VRAM of one migration of one range. It is freed with the last
 *             of its pages.
 * errand      what a task wants of the libraries' callbacks, which have no
 *             argument for it
 *
 * The pagemap is made when a context needs it. Contexts and pages hold it, and
 * once none does it waits in a cache for the next context or for the shrinker.
 *
 * Layers:
 *   device.c      the DRM device, and the order of removal
 *   fault.c       accesses, and the faults that make bindings
 *   mirror.c      ranges, their invalidation and their collection
 *   pagemap.c     the pagemap's life
 *   allocation.c  allocations, and their eviction
 *   engine.c      what stands in for the GPU's DMA
 *
 * Lock order:
 *   testgpu_drm.mirrors_lock
 *     testgpu_mirror.lock
 *       migration_lock
 *         mmap_lock
 *           an allocation's lock
 *             folio lock
 *               drm_gpusvm.notifier_lock, testgpu.contexts_lock
 *                 testgpu_drm.lock, testgpu_mirror.garbage_lock
 */
#ifndef TESTGPU_DRM_FLAVOUR_H
#define TESTGPU_DRM_FLAVOUR_H

#include <drm/drm_device.h>
#include <drm/drm_gpusvm.h>
#include <drm/drm_pagemap.h>
#include <drm/drm_pagemap_util.h>

#include "../testgpu.h"

/* Such an address is an offset in VRAM. */
#define TESTGPU_INTERCONNECT_VRAM	DRM_INTERCONNECT_DRIVER

/**
 * struct testgpu_drm - the DRM device. It lasts while its pagemap is held.
 * @drm: the base
 * @gpu: the GPU, which lasts while it is bound or has a context
 * @cache: holds the pagemap
 * @destroy_queue: destroys pagemaps for callers that cannot sleep
 * @dead_pagemaps: destroyed after the unplug, and freed with the device
 * @mirrors_lock: protects @mirrors
 * @mirrors: those of all contexts
 * @lock: protects all that follows
 * @allocations: for each page of VRAM, the allocation that has it, or NULL
 * @errands: at most one for each task
 */
struct testgpu_drm {
	struct drm_device drm;
	struct testgpu *gpu;
	struct drm_pagemap_cache *cache;
	struct workqueue_struct *destroy_queue;
	struct llist_head dead_pagemaps;

	struct mutex mirrors_lock; /* see above */
	struct list_head mirrors;

	spinlock_t lock; /* see above */
	struct testgpu_allocation **allocations;
	struct list_head errands;
};

/* A member of the group of pagemaps and mirrors that share a page owner. */
struct testgpu_peer {
	struct drm_pagemap_peer base;
	struct testgpu_drm *device;
};

/**
 * struct testgpu_mirror - the GPU's view of one address space
 * @svm: the base
 * @peer: has the device, and the owner of its pages
 * @pagemap: a reference
 * @link: in &testgpu_drm.mirrors
 * @lock: read-held by accesses; write-held to make or remove ranges and bindings
 * @collector: removes the ranges in @garbage
 * @garbage_lock: protects all that follows
 * @garbage: ranges that have been unmapped, in whole or in part
 * @closed: @garbage takes no more
 */
struct testgpu_mirror {
	struct drm_gpusvm svm;
	struct testgpu_peer peer;
	struct drm_pagemap *pagemap;
	struct list_head link;
	struct rw_semaphore lock;
	struct work_struct collector;

	spinlock_t garbage_lock; /* see above */
	struct list_head garbage;
	bool closed;
};

struct testgpu_range {
	struct drm_gpusvm_range base;
	struct list_head garbage_link;

	/* The binding, which is valid until an invalidation unmaps @pages. */
	struct drm_gpusvm_pages pages;
	bool writable;
	bool in_vram;
};

struct testgpu_errand {
	bool from_top;
	bool evicting;

	struct task_struct *task;
	struct list_head link;
};

static inline struct testgpu_drm *to_testgpu_drm(struct drm_device *drm)
{
	return container_of(drm, struct testgpu_drm, drm);
}

static inline struct testgpu_range *to_testgpu_range(struct drm_gpusvm_range *range)
{
	return container_of(range, struct testgpu_range, base);
}

/* allocation.c */
void testgpu_errand_begin(struct testgpu_drm *device, struct testgpu_errand *errand);
void testgpu_errand_end(struct testgpu_drm *device, struct testgpu_errand *errand);
int testgpu_allocation_populate(struct drm_pagemap *pagemap, unsigned long start,
				unsigned long end, struct mm_struct *mm,
				unsigned long timeslice_ms);

/* engine.c */
unsigned long testgpu_engine_pfn(struct testgpu *gpu,
				 const struct drm_pagemap_addr *addr,
				 unsigned long page);
void testgpu_engine_copy(struct testgpu *gpu, struct page *vram_page,
			 const struct drm_pagemap_addr *ram, bool to_vram);

/* mirror.c */
void testgpu_range_unbind(struct testgpu_range *range);
void testgpu_range_remove(struct testgpu_range *range);
void testgpu_mirror_collect(struct testgpu_mirror *mirror);
void testgpu_mirror_close(struct testgpu_mirror *mirror);

/* pagemap.c */
int testgpu_peer_join(struct testgpu_peer *peer, struct testgpu_drm *device);
struct drm_pagemap *testgpu_pagemap_get(struct testgpu_drm *device);
void testgpu_pagemap_free_dead(struct testgpu_drm *device);

#endif /* TESTGPU_DRM_FLAVOUR_H */
