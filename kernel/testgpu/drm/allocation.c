// SPDX-License-Identifier: GPL-2.0
/* Allocations, which are what buffer objects are to xe, and their eviction. */
#include <linux/delay.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include <drm/drm_drv.h>

#include "flavour.h"

static unsigned int copy_delay_ms;
module_param(copy_delay_ms, uint, 0644);
MODULE_PARM_DESC(copy_delay_ms, "Time that each copy to RAM takes at least (default: 0)");

/* Its pages hold one reference between them. */
struct testgpu_allocation {
	struct drm_pagemap_devmem devmem;
	struct kref kref;
	struct mutex lock;	/* held to fill it or to evict it */
	struct testgpu_drm *device;
	const struct mm_struct *mm;	/* whom to count for; never dereferenced */
	unsigned long first;
	unsigned long count;
	unsigned long first_pfn;
	bool filled;
};

void testgpu_errand_begin(struct testgpu_drm *device, struct testgpu_errand *errand)
{
	guard(spinlock_irqsave)(&device->lock);

	errand->task = current;
	list_add(&errand->link, &device->errands);
}

void testgpu_errand_end(struct testgpu_drm *device, struct testgpu_errand *errand)
{
	guard(spinlock_irqsave)(&device->lock);

	list_del(&errand->link);
}

/* The latest of this task's errands. A CPU fault has none. */
static struct testgpu_errand current_errand(struct testgpu_drm *device)
{
	struct testgpu_errand *errand;

	guard(spinlock_irqsave)(&device->lock);

	list_for_each_entry(errand, &device->errands, link)
		if (errand->task == current)
			return *errand;
	return (struct testgpu_errand){};
}

static void allocation_list(struct testgpu_allocation *allocation,
			    struct testgpu_allocation *as)
{
	unsigned long i;

	guard(spinlock_irqsave)(&allocation->device->lock);

	for (i = 0; i < allocation->count; i++)
		allocation->device->allocations[allocation->first + i] = as;
}

static void allocation_free(struct kref *kref)
{
	struct testgpu_allocation *allocation =
		container_of(kref, struct testgpu_allocation, kref);

	allocation_list(allocation, NULL);
	testgpu_vram_discard(&allocation->device->gpu->vram, allocation->first,
			     allocation->count);
	kfree(allocation);
}

static void allocation_put(struct testgpu_allocation *allocation)
{
	kref_put(&allocation->kref, allocation_free);
}

static struct testgpu_allocation *allocation_get(struct testgpu_drm *device,
						 unsigned long index)
{
	struct testgpu_allocation *allocation;

	guard(spinlock_irqsave)(&device->lock);

	allocation = device->allocations[index];
	return allocation && kref_get_unless_zero(&allocation->kref) ? allocation : NULL;
}

static struct testgpu_allocation *allocation_of_page(struct page *page)
{
	struct testgpu_drm *device = to_testgpu_drm(drm_pagemap_page_to_dpagemap(page)->drm);

	return device->allocations[testgpu_vram_index(&device->gpu->vram,
						      page_to_pfn(page))];
}

static struct testgpu_allocation *to_allocation(struct drm_pagemap_devmem *devmem)
{
	return container_of(devmem, struct testgpu_allocation, devmem);
}

static void devmem_release(struct drm_pagemap_devmem *devmem)
{
	allocation_put(to_allocation(devmem));
}

static int devmem_populate_pfns(struct drm_pagemap_devmem *devmem,
				unsigned long npages, unsigned long *pfns)
{
	unsigned long i;

	for (i = 0; i < npages; i++)
		pfns[i] = to_allocation(devmem)->first_pfn + i;
	return 0;
}

/* A page with no address stands for a hole. */
static int devmem_copy_in(struct page **pages, struct drm_pagemap_addr *addrs,
			  unsigned long npages, struct dma_fence *fence)
{
	unsigned long i;

	for (i = 0; i < npages; i++) {
		struct testgpu_allocation *allocation;
		struct testgpu_vram *vram;

		if (!pages[i])
			continue;

		allocation = allocation_of_page(pages[i]);
		allocation->filled = true;
		vram = &allocation->device->gpu->vram;
		if (addrs[i].addr)
			testgpu_engine_copy(allocation->device->gpu, pages[i], &addrs[i], true);
		else
			memset(testgpu_vram_data(vram, allocation->first + i), 0,
			       page_size(pages[i]));
	}
	/* Drain write combining before a peer can learn of the pages. */
	wmb();
	return 0;
}

/* A page with no address stays. The others are all of one allocation. */
static int devmem_copy_out(struct page **pages, struct drm_pagemap_addr *addrs,
			   unsigned long npages, struct dma_fence *fence)
{
	struct testgpu_allocation *allocation = NULL;
	unsigned long i, copied = 0;

	for (i = 0; i < npages; i++) {
		if (!pages[i] || !addrs[i].addr)
			continue;

		allocation = allocation_of_page(pages[i]);
		testgpu_engine_copy(allocation->device->gpu, pages[i], &addrs[i], false);
		copied += NR_PAGES(addrs[i].order);
	}

	if (READ_ONCE(copy_delay_ms))
		msleep(READ_ONCE(copy_delay_ms));

	if (allocation)
		testgpu_count(allocation->device->gpu, allocation->mm,
			      current_errand(allocation->device).evicting ?
			      TESTGPU_COUNT_EVICTED : TESTGPU_COUNT_TO_RAM, copied);
	return 0;
}

static const struct drm_pagemap_devmem_ops devmem_ops = {
	.devmem_release = devmem_release,
	.populate_devmem_pfn = devmem_populate_pfns,
	.copy_to_devmem = devmem_copy_in,
	.copy_to_ram = devmem_copy_out,
};

/*
 * Try once to evict each allocation that overlaps a range of VRAM. Returns
 * -EBUSY if one is left.
 */
int testgpu_migrate_evict(struct testgpu *gpu, unsigned long first,
			  unsigned long count)
{
	struct testgpu_errand errand = { .evicting = true };
	struct testgpu_drm *device = gpu->pagemap_data;
	unsigned long index, end = first + count;

	testgpu_errand_begin(device, &errand);
	for (index = first; index < end; index++) {
		struct testgpu_allocation *allocation;

		index = find_next_bit(gpu->vram.allocated, end, index);
		allocation = index < end ? allocation_get(device, index) : NULL;
		if (!allocation)
			continue;

		if (mutex_trylock(&allocation->lock)) {
			drm_pagemap_evict_to_ram(&allocation->devmem);
			mutex_unlock(&allocation->lock);
		}
		index = allocation->first + allocation->count - 1;
		allocation_put(allocation);
		cond_resched();
	}
	testgpu_errand_end(device, &errand);

	return testgpu_vram_has_folios(&gpu->vram, first, count) ? -EBUSY : 0;
}

static long take_vram(struct testgpu_drm *device, unsigned int order)
{
	bool from_top = current_errand(device).from_top;
	struct testgpu_vram *vram = &device->gpu->vram;
	unsigned long slots = vram->nr_pages / HPAGE_PMD_NR;

	for (;;) {
		long first = testgpu_vram_alloc(vram, order, from_top);

		if (first >= 0 || !slots--)
			return first;
		testgpu_migrate_evict(device->gpu, testgpu_vram_next_victim(vram),
				      HPAGE_PMD_NR);
	}
}

static int allocate_and_migrate(struct drm_pagemap *pagemap, unsigned long start,
				unsigned long end, struct mm_struct *mm,
				unsigned long timeslice_ms)
{
	struct drm_pagemap_migrate_details details = { .timeslice_ms = timeslice_ms };
	struct testgpu_drm *device = to_testgpu_drm(pagemap->drm);
	struct testgpu_allocation *allocation;
	long first;
	int ret;

	allocation = kzalloc_obj(*allocation);
	if (!allocation)
		return -ENOMEM;

	first = take_vram(device, get_order(end - start));
	if (first < 0) {
		kfree(allocation);
		return first;
	}

	kref_init(&allocation->kref);
	mutex_init(&allocation->lock);
	allocation->device = device;
	allocation->mm = mm;
	allocation->first = first;
	allocation->count = PHYS_PFN(end - start);
	allocation->first_pfn = testgpu_vram_pfn(&device->gpu->vram, first);
	drm_pagemap_devmem_init(&allocation->devmem, pagemap->drm->dev, mm,
				&devmem_ops, pagemap, end - start, NULL);

	mutex_lock(&allocation->lock);
	allocation_list(allocation, allocation);
	/* The migration consumes a reference, even if it fails. */
	kref_get(&allocation->kref);
	ret = drm_pagemap_migrate_to_devmem(&allocation->devmem, mm, start, end, &details);
	if (allocation->filled)
		testgpu_count(device->gpu, mm, TESTGPU_COUNT_TO_VRAM, allocation->count);
	mutex_unlock(&allocation->lock);
	allocation_put(allocation);
	return ret;
}

int testgpu_allocation_populate(struct drm_pagemap *pagemap, unsigned long start,
				unsigned long end, struct mm_struct *mm,
				unsigned long timeslice_ms)
{
	int cookie, ret;

	if (!drm_dev_enter(pagemap->drm, &cookie))
		return -ENODEV;

	ret = allocate_and_migrate(pagemap, start, end, mm, timeslice_ms);
	drm_dev_exit(cookie);
	return ret;
}
