// SPDX-License-Identifier: GPL-2.0
/*
 * Moving pages between RAM and VRAM, at most one block or slot at a time.
 *
 * A huge destination is obtained before migrate_vma_setup(), and only then is
 * a huge source asked for. Otherwise mm splits the source while it is mapped.
 * Its other way, a split inside migrate_vma_pages(), covers only the caller's
 * mapping and so is not safe for a folio that fork() has shared.
 */
#include <linux/delay.h>
#include <linux/highmem.h>
#include <linux/migrate.h>
#include <linux/moduleparam.h>
#include <linux/pagemap.h>
#include <linux/slab.h>

#include "testgpu.h"

#define GFP_SMALL_RAM	(GFP_HIGHUSER_MOVABLE | __GFP_NOWARN)
/* For a folio that cannot be split instead. */
#define GFP_HUGE_RAM	(GFP_SMALL_RAM | __GFP_RETRY_MAYFAIL)

static bool rude;
module_param(rude, bool, 0644);
MODULE_PARM_DESC(rude,
		 "A prefetch invalidates resident pages, and a CPU fault moves 2 MiB (default: N)");

/* One allocation for a source array and a destination array. */
static unsigned long *alloc_pfn_arrays(unsigned long npages)
{
	return kcalloc(2 * npages, sizeof(unsigned long), GFP_KERNEL);
}

static unsigned long folio_to_entry(struct folio *folio)
{
	return migrate_pfn(folio_pfn(folio)) |
	       (folio_test_large(folio) ? MIGRATE_PFN_COMPOUND : 0);
}

static unsigned long entry_pages(unsigned long entry)
{
	return entry & MIGRATE_PFN_COMPOUND ? HPAGE_PMD_NR : 1;
}

static void *page_data(struct testgpu *gpu, struct page *page)
{
	struct testgpu_vram *vram = &gpu->vram;

	return testgpu_vram_data(vram, testgpu_vram_index(vram, page_to_pfn(page)));
}

static unsigned long pages_moved(const struct migrate_vma *args)
{
	unsigned long i, moved = 0;

	for (i = 0; i < args->npages; i++)
		if ((args->src[i] & MIGRATE_PFN_MIGRATE) && args->dst[i])
			moved += entry_pages(args->dst[i]);
	return moved;
}

/* Copy from @vram_page on into @ram, and return @ram as a destination entry. */
static unsigned long fill_ram(struct testgpu *gpu, struct folio *ram,
			      struct page *vram_page)
{
	void *data = page_data(gpu, vram_page);
	unsigned long i;

	folio_lock(ram);
	for (i = 0; i < folio_nr_pages(ram); i++) {
		void *to = kmap_local_folio(ram, i * PAGE_SIZE);

		copy_page(to, data + i * PAGE_SIZE);
		kunmap_local(to);
	}
	flush_dcache_folio(ram);
	return folio_to_entry(ram);
}

static void fill_vram(struct testgpu *gpu, const struct migrate_vma *args)
{
	unsigned long i, j;

	for (i = 0; i < args->npages; i++) {
		struct page *ram = migrate_pfn_to_page(args->src[i]);
		void *to;

		if (!args->dst[i])
			continue;

		to = page_data(gpu, migrate_pfn_to_page(args->dst[i]));
		for (j = 0; j < entry_pages(args->dst[i]); j++, to += PAGE_SIZE) {
			void *from;

			if (!ram) {
				clear_page(to);
				continue;
			}
			from = kmap_local_page(ram + j);
			copy_page(to, from);
			kunmap_local(from);
		}
	}
	/* Drain write combining before a peer can learn of the pages. */
	wmb();
}

/* Evict the folios that start in a part of one slot. */
static void evict_folios(struct testgpu *gpu, unsigned long first,
			 unsigned long count, unsigned long *src,
			 unsigned long *dst)
{
	unsigned long i;

	memset(dst, 0, count * sizeof(*dst));
	for (i = 0; i < count; i++)
		src[i] = testgpu_vram_pfn(&gpu->vram, first + i);
	migrate_device_pfns(src, count);

	for (i = 0; i < count; i++) {
		struct page *page = migrate_pfn_to_page(src[i]);
		struct folio *folio, *ram;

		if (!page || !(src[i] & MIGRATE_PFN_MIGRATE))
			continue;

		/* It may have been freed and allocated anew a moment ago. */
		folio = page_folio(page);
		if (!folio_test_anon(folio) ||
		    folio_nr_pages(folio) != entry_pages(src[i]))
			continue;

		ram = folio_alloc(folio_test_large(folio) ? GFP_HUGE_RAM : GFP_SMALL_RAM,
				  folio_order(folio));
		if (ram)
			dst[i] = fill_ram(gpu, ram, page);
	}

	migrate_device_pages(src, dst, count);
	for (i = 0; i < count; i++) {
		struct page *page = migrate_pfn_to_page(src[i]);

		if ((src[i] & MIGRATE_PFN_MIGRATE) && dst[i])
			testgpu_count(gpu, folio_zone_device_data(page_folio(page)),
				      TESTGPU_COUNT_EVICTED, entry_pages(dst[i]));
	}
	migrate_device_finalize(src, dst, count);
}

static void evict_slot(struct testgpu *gpu, unsigned long first,
		       unsigned long *pfns)
{
	struct testgpu_vram *vram = &gpu->vram;
	unsigned long end = first + HPAGE_PMD_NR;
	unsigned long run_end;

	/*
	 * Pass only allocated pages. A freed huge folio keeps its shape, and
	 * migrate_device_pfns() would step over the small folios made of it.
	 */
	for (;; first = run_end) {
		first = find_next_bit(vram->allocated, end, first);
		if (first == end)
			return;
		run_end = find_next_zero_bit(vram->allocated, end, first + 1);
		evict_folios(gpu, first, run_end - first, pfns, pfns + HPAGE_PMD_NR);
	}
}

/*
 * Try once to empty the slots that overlap a range of VRAM, whoever maps them.
 * Returns -EBUSY if the range still holds a folio.
 */
int testgpu_migrate_evict(struct testgpu *gpu, unsigned long first,
			  unsigned long count)
{
	unsigned long *pfns __free(kfree) = NULL;
	unsigned long slot;

	if (!testgpu_vram_has_folios(&gpu->vram, first, count))
		return 0;

	pfns = alloc_pfn_arrays(HPAGE_PMD_NR);
	if (!pfns)
		return -ENOMEM;

	for (slot = ALIGN_DOWN(first, HPAGE_PMD_NR); slot < first + count;
	     slot += HPAGE_PMD_NR) {
		evict_slot(gpu, slot, pfns);
		cond_resched();
	}
	return testgpu_vram_has_folios(&gpu->vram, first, count) ? -EBUSY : 0;
}

static void make_room(struct testgpu *gpu, unsigned long npages)
{
	struct testgpu_vram *vram = &gpu->vram;
	unsigned long slots = vram->nr_pages / HPAGE_PMD_NR;

	while (slots-- && READ_ONCE(vram->nr_free) < npages)
		testgpu_migrate_evict(gpu, testgpu_vram_next_victim(vram),
				      HPAGE_PMD_NR);
}

/* Give each source a destination. @slot is used or freed, if not negative. */
static void alloc_vram(struct testgpu_vram *vram, struct migrate_vma *args,
		       long slot, bool from_top)
{
	struct mm_struct *mm = args->vma->vm_mm;
	unsigned long i;

	if (slot >= 0) {
		if ((args->src[0] & MIGRATE_PFN_MIGRATE) &&
		    (args->src[0] & MIGRATE_PFN_COMPOUND)) {
			struct folio *folio;

			folio = testgpu_vram_make_folio(vram, slot, HPAGE_PMD_ORDER, mm);
			args->dst[0] = folio_to_entry(folio);
			return;
		}
		testgpu_vram_free(vram, slot, HPAGE_PMD_NR);
	}

	for (i = 0; i < args->npages; i++) {
		long index;

		if (!(args->src[i] & MIGRATE_PFN_MIGRATE))
			continue;

		index = testgpu_vram_alloc(vram, 0, from_top);
		if (index < 0)
			return;
		args->dst[i] = folio_to_entry(testgpu_vram_make_folio(vram, index, 0, mm));
	}
}

/*
 * Move what will move of a range within one block. The caller holds the mmap
 * lock. Every mapping of the range by a device is invalidated.
 */
int testgpu_migrate_to_vram(struct testgpu *gpu, struct vm_area_struct *vma,
			    unsigned long start, unsigned long end,
			    const struct testgpu_policy *policy)
{
	unsigned long *pfns __free(kfree) = NULL;
	unsigned long npages = PHYS_PFN(end - start);
	bool from_top = policy->flags & TESTGPU_FROM_TOP;
	bool fill_late = policy->flags & TESTGPU_FILL_LATE;
	struct migrate_vma args = {
		.vma = vma,
		.start = start,
		.end = end,
		.pgmap_owner = gpu,
		.flags = MIGRATE_VMA_SELECT_SYSTEM,
	};
	long slot = -ENOSPC;
	int ret;

	pfns = alloc_pfn_arrays(npages);
	if (!pfns)
		return -ENOMEM;
	args.src = pfns;
	args.dst = pfns + npages;

	make_room(gpu, npages);
	if (!READ_ONCE(gpu->vram.nr_free))
		return 0;

	if (npages == HPAGE_PMD_NR && !(policy->flags & TESTGPU_SMALL_FOLIOS) &&
	    !(vma->vm_flags & VM_NOHUGEPAGE))
		slot = testgpu_vram_alloc(&gpu->vram, HPAGE_PMD_ORDER, from_top);
	if (slot >= 0)
		args.flags |= MIGRATE_VMA_SELECT_COMPOUND;

	ret = migrate_vma_setup(&args);
	if (ret) {
		if (slot >= 0)
			testgpu_vram_free(&gpu->vram, slot, HPAGE_PMD_NR);
		return ret;
	}

	alloc_vram(&gpu->vram, &args, slot, from_top);

	/* Where there was no page, migrate_vma_pages() publishes the new one. */
	if (!fill_late)
		fill_vram(gpu, &args);
	migrate_vma_pages(&args);
	if (fill_late) {
		msleep(policy->fill_delay_ms);
		fill_vram(gpu, &args);
	}

	testgpu_count(gpu, vma->vm_mm, TESTGPU_COUNT_TO_VRAM, pages_moved(&args));
	migrate_vma_finalize(&args);
	return 0;
}

/* Collect the GPU's own pages for a migration, and then put them back. */
static int remap_resident(struct testgpu *gpu, struct vm_area_struct *vma,
			  unsigned long start, unsigned long end)
{
	unsigned long *pfns __free(kfree) = alloc_pfn_arrays(PHYS_PFN(end - start));
	unsigned long npages = PHYS_PFN(end - start);
	struct migrate_vma args = {
		.vma = vma,
		.start = start,
		.end = end,
		.pgmap_owner = gpu,
		.flags = MIGRATE_VMA_SELECT_DEVICE_PRIVATE | MIGRATE_VMA_SELECT_COMPOUND,
	};
	int ret;

	if (!pfns)
		return -ENOMEM;
	args.src = pfns;
	args.dst = pfns + npages;

	ret = migrate_vma_setup(&args);
	if (ret)
		return ret;
	migrate_vma_pages(&args);
	migrate_vma_finalize(&args);
	return 0;
}

/* What a rude GPU does to a range within one block, before it prefetches it. */
int testgpu_migrate_begin_prefetch(struct testgpu_context *ctx,
				   unsigned long start, unsigned long end)
{
	VMA_ITERATOR(vmi, ctx->mm, start);
	struct vm_area_struct *vma;
	int ret;

	if (!READ_ONCE(rude))
		return 0;

	ret = mmap_read_lock_killable(ctx->mm);
	if (ret)
		return ret;
	for_each_vma_range(vmi, vma, end)
		if (!ret && vma_is_anonymous(vma))
			ret = remap_resident(ctx->gpu, vma, max(start, vma->vm_start),
					     min(end, vma->vm_end));
	mmap_read_unlock(ctx->mm);
	return ret;
}

/* Give each small source, or each page of a huge one, a small destination. */
static int alloc_small_ram(struct testgpu *gpu, struct migrate_vma *args)
{
	bool split = args->src[0] & MIGRATE_PFN_COMPOUND;
	unsigned long i;

	for (i = 0; i < args->npages; i++) {
		unsigned long entry = args->src[split ? 0 : i];
		struct page *page = migrate_pfn_to_page(entry);
		struct folio *ram;

		if (!page || !(entry & MIGRATE_PFN_MIGRATE))
			continue;

		ram = vma_alloc_folio(GFP_SMALL_RAM, 0, args->vma,
				      args->start + i * PAGE_SIZE);
		if (!ram)
			return -ENOMEM;
		args->dst[i] = fill_ram(gpu, ram, split ? page + i : page);
	}
	return 0;
}

/*
 * migrate_vma_pages() cannot split the folio of a fault: it does not allow for
 * the fault's reference. Lend that out; migrate_vma_setup() holds another.
 */
static void migrate_pages_splitting_fault(struct migrate_vma *args)
{
	struct page *head = args->fault_page;

	args->fault_page = NULL;
	put_page(head);
	migrate_vma_pages(args);
	get_page(head);
	args->fault_page = head;
}

/* Consumes @huge, which may be NULL. Returns the number of pages moved. */
static long move_to_ram(struct testgpu *gpu, struct migrate_vma *args,
			struct folio *huge, enum testgpu_counter counter)
{
	unsigned long npages = PHYS_PFN(args->end - args->start);
	unsigned long *pfns = alloc_pfn_arrays(npages);
	unsigned long moved = 0;
	struct page *first;
	bool is_huge;
	int ret = -ENOMEM;

	if (!pfns)
		goto out;
	args->src = pfns;
	args->dst = pfns + npages;
	args->pgmap_owner = gpu;
	args->flags |= MIGRATE_VMA_SELECT_DEVICE_PRIVATE;

	ret = migrate_vma_setup(args);
	if (ret)
		goto out;

	first = migrate_pfn_to_page(args->src[0]);
	is_huge = first && (args->src[0] & MIGRATE_PFN_COMPOUND);
	if (is_huge && huge) {
		args->dst[0] = fill_ram(gpu, huge, first);
		huge = NULL;
	} else {
		ret = alloc_small_ram(gpu, args);
	}

	if (is_huge && !(args->dst[0] & MIGRATE_PFN_COMPOUND) &&
	    first == args->fault_page)
		migrate_pages_splitting_fault(args);
	else
		migrate_vma_pages(args);

	moved = pages_moved(args);
	testgpu_count(gpu, args->vma->vm_mm, counter, moved);
	migrate_vma_finalize(args);
out:
	if (huge)
		folio_put(huge);
	kfree(pfns);
	return ret ?: moved;
}

/*
 * Move a range within one block to RAM, and return the number of pages moved.
 * The caller holds the mmap lock.
 */
long testgpu_migrate_to_ram(struct testgpu *gpu, struct vm_area_struct *vma,
			    unsigned long start, unsigned long end)
{
	struct migrate_vma args = { .vma = vma, .start = start, .end = end };
	struct folio *huge = NULL;

	if (end - start == HPAGE_PMD_SIZE)
		huge = vma_alloc_folio(GFP_TRANSHUGE, HPAGE_PMD_ORDER, vma, start);
	if (huge)
		args.flags = MIGRATE_VMA_SELECT_COMPOUND;

	return move_to_ram(gpu, &args, huge, TESTGPU_COUNT_EVICTED);
}

/*
 * Bring back what the faulting entry maps: one page, or one huge folio. A rude
 * GPU brings back all that the VMA has in the block.
 */
vm_fault_t testgpu_migrate_cpu_fault(struct vm_fault *vmf)
{
	struct folio *folio = page_folio(vmf->page);
	unsigned long size = vmf->pte && !READ_ONCE(rude) ? PAGE_SIZE : HPAGE_PMD_SIZE;
	unsigned long start = ALIGN_DOWN(vmf->address, size);
	struct migrate_vma args = {
		.vma = vmf->vma,
		.start = max(start, vmf->vma->vm_start),
		.end = min(start + size, vmf->vma->vm_end),
		.fault_page = vmf->page,
	};
	struct folio *huge = NULL;
	long ret;

	if (!vmf->pte) {
		/* The fault's reference defeats a split by migrate_vma_setup(). */
		bool can_split = folio_mapcount(folio) == 1;

		args.flags = MIGRATE_VMA_SELECT_COMPOUND;
		huge = vma_alloc_folio(can_split ? GFP_TRANSHUGE : GFP_HUGE_RAM,
				       HPAGE_PMD_ORDER, vmf->vma, args.start);
		if (!huge && !can_split)
			return VM_FAULT_OOM;
	}

	ret = move_to_ram(testgpu_of_folio(folio), &args, huge, TESTGPU_COUNT_TO_RAM);
	return ret < 0 ? vmf_error(ret) : 0;
}
