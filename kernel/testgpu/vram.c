// SPDX-License-Identifier: GPL-2.0
/*
 * VRAM: its pagemap, its alias and its allocator.
 *
 * The allocator always takes the lowest or the highest free place, so that a
 * test knows on which side of the window's end its pages are.
 */
#include <linux/bitmap.h>
#include <linux/io.h>
#include <linux/moduleparam.h>
#include <linux/pci-p2pdma.h>
#include <linux/poison.h>

#include "testgpu.h"

static bool poison;
module_param(poison, bool, 0644);
MODULE_PARM_DESC(poison, "Overwrite VRAM with 0x6b as it is freed (default: N)");

static void vram_mark_busy(struct testgpu_vram *vram, unsigned long *reason,
			   unsigned long first, unsigned long count)
{
	unsigned long i;

	lockdep_assert_held(&vram->lock);

	bitmap_set(reason, first, count);
	for (i = first; i < first + count; i++)
		if (!__test_and_set_bit(i, vram->busy))
			vram->nr_free--;
}

static void vram_release(struct testgpu_vram *vram, unsigned long *reason,
			 unsigned long first, unsigned long count)
{
	unsigned long i;

	guard(spinlock_irqsave)(&vram->lock);

	bitmap_clear(reason, first, count);
	for (i = first; i < first + count; i++) {
		if (test_bit(i, vram->allocated) || test_bit(i, vram->pinned))
			continue;
		__clear_bit(i, vram->busy);
		vram->nr_free++;
	}
	vram->free_start = min(vram->free_start, first);
	vram->free_end = max(vram->free_end, first + count);
}

static long vram_find_page(struct testgpu_vram *vram, bool from_top)
{
	if (!vram->nr_free)
		return -ENOSPC;

	if (from_top) {
		while (test_bit(vram->free_end - 1, vram->busy))
			vram->free_end--;
		return vram->free_end - 1;
	}

	vram->free_start = find_next_zero_bit(vram->busy, vram->nr_pages,
					      vram->free_start);
	return vram->free_start;
}

static long vram_find_slot(struct testgpu_vram *vram, bool from_top)
{
	unsigned long i;

	for (i = 0; i < vram->nr_pages; i += HPAGE_PMD_NR) {
		unsigned long first = from_top ? vram->nr_pages - HPAGE_PMD_NR - i : i;
		unsigned long end = first + HPAGE_PMD_NR;

		if (find_next_bit(vram->busy, end, first) == end)
			return first;
	}
	return -ENOSPC;
}

/* Take a page, or a slot if @order is not 0. Returns its index or -ENOSPC. */
long testgpu_vram_alloc(struct testgpu_vram *vram, unsigned int order,
			bool from_top)
{
	long index;

	guard(spinlock_irqsave)(&vram->lock);

	index = order ? vram_find_slot(vram, from_top) :
			vram_find_page(vram, from_top);
	if (index >= 0)
		vram_mark_busy(vram, vram->allocated, index, 1UL << order);
	return index;
}

void testgpu_vram_free(struct testgpu_vram *vram, unsigned long first,
		       unsigned long count)
{
	vram_release(vram, vram->allocated, first, count);
}

/*
 * Turn an allocation into a locked folio, whose last reference frees it. @mm
 * says whom to count an eviction for, and is never dereferenced.
 */
struct folio *testgpu_vram_make_folio(struct testgpu_vram *vram,
				      unsigned long index, unsigned int order,
				      struct mm_struct *mm)
{
	struct page *page = pfn_to_page(testgpu_vram_pfn(vram, index));
	struct folio *folio;

	/* Until now @page may look like a tail of the folio it was last in. */
	zone_device_page_init(page, &vram->pagemap, order);
	folio = page_folio(page);
	if (order)
		folio_set_large_rmappable(folio);
	folio_set_zone_device_data(folio, mm);
	return folio;
}

/*
 * Set contiguous pages of the window aside. If no free run is long enough they
 * still hold folios, which the caller must evict.
 */
long testgpu_vram_pin(struct testgpu_vram *vram, unsigned long count)
{
	unsigned long size = vram->window_pages;
	unsigned long first;

	guard(spinlock_irqsave)(&vram->lock);

	first = bitmap_find_next_zero_area(vram->busy, size, 0, count, 0);
	if (first >= size)
		first = bitmap_find_next_zero_area(vram->pinned, size, 0, count, 0);
	if (first >= size)
		return -ENOSPC;

	vram_mark_busy(vram, vram->pinned, first, count);
	return first;
}

void testgpu_vram_unpin(struct testgpu_vram *vram, unsigned long first,
			unsigned long count)
{
	vram_release(vram, vram->pinned, first, count);
}

bool testgpu_vram_has_folios(struct testgpu_vram *vram, unsigned long first,
			     unsigned long count)
{
	guard(spinlock_irqsave)(&vram->lock);

	return find_next_bit(vram->allocated, first + count, first) < first + count;
}

/* Slots take turns, which evicts in about the order of allocation. */
unsigned long testgpu_vram_next_victim(struct testgpu_vram *vram)
{
	unsigned long first;

	guard(spinlock_irqsave)(&vram->lock);

	first = vram->next_victim;
	vram->next_victim = (first + HPAGE_PMD_NR) % vram->nr_pages;
	return first;
}

static void vram_folio_free(struct folio *folio)
{
	struct testgpu_vram *vram = &testgpu_of_folio(folio)->vram;
	unsigned long first = testgpu_vram_index(vram, folio_pfn(folio));
	unsigned long count = folio_nr_pages(folio);

	if (READ_ONCE(poison))
		memset(testgpu_vram_data(vram, first), POISON_FREE,
		       count * PAGE_SIZE);
	testgpu_vram_free(vram, first, count);
}

static void vram_folio_split(struct folio *head, struct folio *tail)
{
	if (!tail)
		return;

	tail->pgmap = head->pgmap;
	tail->mapping = head->mapping;
	folio_set_zone_device_data(tail, folio_zone_device_data(head));
}

static const struct dev_pagemap_ops vram_pagemap_ops = {
	.folio_free = vram_folio_free,
	.folio_split = vram_folio_split,
	.migrate_to_ram = testgpu_migrate_cpu_fault,
};

static int vram_init_allocator(struct testgpu_vram *vram)
{
	spin_lock_init(&vram->lock);
	vram->nr_free = vram->nr_pages;
	vram->free_end = vram->nr_pages;
	vram->allocated = bitmap_zalloc(vram->nr_pages, GFP_KERNEL);
	vram->pinned = bitmap_zalloc(vram->nr_pages, GFP_KERNEL);
	vram->busy = bitmap_zalloc(vram->nr_pages, GFP_KERNEL);
	return vram->allocated && vram->pinned && vram->busy ? 0 : -ENOMEM;
}

/* The pagemap comes last, so that devres removes it before what it refers to. */
int testgpu_vram_init(struct testgpu *gpu, unsigned int window_percent)
{
	struct testgpu_vram *vram = &gpu->vram;
	struct pci_dev *pdev = gpu->pdev;
	resource_size_t size = pci_resource_len(pdev, TESTGPU_VRAM_BAR);
	struct device *dev = &pdev->dev;
	struct resource *region;
	int ret;

	if (!size || !IS_ALIGNED(size, HPAGE_PMD_SIZE))
		return dev_err_probe(dev, -EINVAL,
				     "BAR2 is not a multiple of %lu KiB\n",
				     HPAGE_PMD_SIZE / SZ_1K);

	vram->phys = pci_resource_start(pdev, TESTGPU_VRAM_BAR);
	vram->nr_pages = PHYS_PFN(size);
	vram->window_pages = vram->nr_pages * window_percent / 100;

	ret = vram_init_allocator(vram);
	if (ret)
		return ret;

	ret = pcim_request_region(pdev, TESTGPU_VRAM_BAR, KBUILD_MODNAME);
	if (ret)
		return ret;

	vram->cpu_addr = devm_memremap(dev, vram->phys, size, MEMREMAP_WC);
	if (IS_ERR(vram->cpu_addr))
		return PTR_ERR(vram->cpu_addr);

	ret = pcim_p2pdma_init(pdev);
	if (ret)
		return ret;

	vram->provider = pcim_p2pdma_provider(pdev, TESTGPU_VRAM_BAR);
	if (!vram->provider)
		return -EINVAL;

	region = devm_request_free_mem_region(dev, &iomem_resource, size);
	if (IS_ERR(region))
		return dev_err_probe(dev, PTR_ERR(region),
				     "no address range for the private pages\n");

	vram->pagemap.type = MEMORY_DEVICE_PRIVATE;
	vram->pagemap.range = DEFINE_RANGE(region->start, region->start + size - 1);
	vram->pagemap.nr_range = 1;
	vram->pagemap.ops = &vram_pagemap_ops;
	vram->pagemap.owner = gpu;
#ifdef TESTGPU_HAVE_ALIAS
	pci_p2pdma_set_alias(pdev, TESTGPU_VRAM_BAR, 0,
			     PFN_PHYS(vram->window_pages), &vram->pagemap);
#endif

	return PTR_ERR_OR_ZERO(devm_memremap_pages(dev, &vram->pagemap));
}

void testgpu_vram_destroy(struct testgpu_vram *vram)
{
	WARN(vram->nr_free != vram->nr_pages, "testgpu: %lu VRAM pages leaked\n",
	     vram->nr_pages - vram->nr_free);
	bitmap_free(vram->allocated);
	bitmap_free(vram->pinned);
	bitmap_free(vram->busy);
}
