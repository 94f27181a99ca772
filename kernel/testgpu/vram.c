// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator of VRAM.
 *
 * It always takes the lowest or the highest free place, so that a test knows on
 * which side of the window's end its pages are.
 */
#include <linux/bitmap.h>
#include <linux/moduleparam.h>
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

static long vram_find_run(struct testgpu_vram *vram, unsigned long count,
			  bool from_top)
{
	unsigned long i;

	for (i = 0; i < vram->nr_pages; i += count) {
		unsigned long first = from_top ? vram->nr_pages - count - i : i;
		unsigned long end = first + count;

		if (find_next_bit(vram->busy, end, first) == end)
			return first;
	}
	return -ENOSPC;
}

/* Take an aligned run of at most a slot. Returns its index or -ENOSPC. */
long testgpu_vram_alloc(struct testgpu_vram *vram, unsigned int order,
			bool from_top)
{
	long index;

	guard(spinlock_irqsave)(&vram->lock);

	index = order ? vram_find_run(vram, 1UL << order, from_top) :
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

/* Free pages that have been in use. */
void testgpu_vram_discard(struct testgpu_vram *vram, unsigned long first,
			  unsigned long count)
{
	if (READ_ONCE(poison))
		memset(testgpu_vram_data(vram, first), POISON_FREE,
		       count * PAGE_SIZE);
	testgpu_vram_free(vram, first, count);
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
	zone_device_page_init(page, vram->pagemap, order);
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

int testgpu_vram_init(struct testgpu_vram *vram)
{
	spin_lock_init(&vram->lock);
	vram->nr_free = vram->nr_pages;
	vram->free_end = vram->nr_pages;
	vram->allocated = bitmap_zalloc(vram->nr_pages, GFP_KERNEL);
	vram->pinned = bitmap_zalloc(vram->nr_pages, GFP_KERNEL);
	vram->busy = bitmap_zalloc(vram->nr_pages, GFP_KERNEL);
	return vram->allocated && vram->pinned && vram->busy ? 0 : -ENOMEM;
}

void testgpu_vram_destroy(struct testgpu_vram *vram)
{
	WARN(vram->nr_free != vram->nr_pages, "testgpu: %lu VRAM pages leaked\n",
	     vram->nr_pages - vram->nr_free);
	bitmap_free(vram->allocated);
	bitmap_free(vram->pinned);
	bitmap_free(vram->busy);
}
