// SPDX-License-Identifier: GPL-2.0
/*
 * The device as an importer: it looks a range up and maps it for DMA as a NIC's
 * driver does, and reports the result instead of using it.
 */
#include <linux/capability.h>
#include <linux/dma-mapping.h>
#include <linux/hmm-dma.h>
#include <linux/hmm.h>
#include <linux/mmu_notifier.h>
#include <linux/pci-p2pdma.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "testgpu.h"

#define IMPORT_FLAGS	(TESTGPU_IMPORT_FAULT | TESTGPU_IMPORT_WRITE | \
			 TESTGPU_IMPORT_NO_ALIAS | TESTGPU_IMPORT_AS_OWNER | \
			 TESTGPU_IMPORT_MAP_OWN | TESTGPU_IMPORT_ALIAS_RO | \
			 TESTGPU_IMPORT_NO_MIGRATE)
#define IMPORT_MAX_LENGTH	SZ_4G
#define IMPORT_TIMEOUT		(60 * HZ)

struct testgpu_imported_range {
	struct mmu_interval_notifier notifier;
	struct testgpu *gpu;
	unsigned long start;
	unsigned long npages;

	struct mutex lock;	/* @map and @pages */
	struct hmm_dma_map map;
	struct testgpu_import_page *pages;
};

static void import_unmap(struct testgpu_imported_range *import,
			 unsigned long first, unsigned long end)
{
	unsigned long i;

	for (i = first; i < end; i++) {
		unsigned long hmm_pfn = import->map.pfn_list[i];

		if (hmm_dma_unmap_pfn(&import->gpu->pdev->dev, &import->map, i) &&
		    (hmm_pfn & HMM_PFN_WRITE))
			set_page_dirty(hmm_pfn_to_page(hmm_pfn));
		import->map.pfn_list[i] = 0;
		import->pages[i] = (struct testgpu_import_page){};
	}
}

/* Every event counts, MMU_NOTIFY_MIGRATE too, whoever owns the migration. */
static bool import_invalidate(struct mmu_interval_notifier *notifier,
			      const struct mmu_notifier_range *range,
			      unsigned long seq)
{
	struct testgpu_imported_range *import =
		container_of(notifier, struct testgpu_imported_range, notifier);
	unsigned long start = max(range->start, import->start);
	unsigned long end = min(range->end, notifier->interval_tree.last + 1);

	if (mmu_notifier_range_blockable(range))
		mutex_lock(&import->lock);
	else if (!mutex_trylock(&import->lock))
		return false;

	mmu_interval_set_seq(notifier, seq);
	import_unmap(import, PFN_DOWN(start - import->start),
		     PFN_UP(end - import->start));
	mutex_unlock(&import->lock);
	return true;
}

static const struct mmu_interval_notifier_ops import_notifier_ops = {
	.invalidate = import_invalidate,
};

static int import_create(struct testgpu_context *ctx, unsigned long start,
			 unsigned long npages)
{
	struct testgpu_imported_range *import = kzalloc_obj(*import);
	struct device *dev = &ctx->gpu->pdev->dev;
	int ret = -ENOMEM;

	if (!import)
		return -ENOMEM;

	import->gpu = ctx->gpu;
	import->start = start;
	import->npages = npages;
	mutex_init(&import->lock);
	import->pages = kvzalloc_objs(*import->pages, npages, GFP_KERNEL_ACCOUNT);
	if (!import->pages)
		goto err_free;

	ret = hmm_dma_map_alloc(dev, &import->map, npages, PAGE_SIZE);
	if (ret)
		goto err_free;

	ret = mmu_interval_notifier_insert(&import->notifier, ctx->mm, start,
					   npages * PAGE_SIZE, &import_notifier_ops);
	if (ret)
		goto err_free_map;

	ctx->import = import;
	return 0;

err_free_map:
	hmm_dma_map_free(dev, &import->map);
err_free:
	kvfree(import->pages);
	kfree(import);
	return ret;
}

/* The caller holds @ctx->import_lock, or no ioctl can run. */
void testgpu_import_release(struct testgpu_context *ctx)
{
	struct testgpu_imported_range *import = ctx->import;

	if (!import)
		return;

	/* Unmap while the notifier still keeps the pages from moving. */
	scoped_guard(mutex, &import->lock)
		import_unmap(import, 0, import->npages);
	mmu_interval_notifier_remove(&import->notifier);
	hmm_dma_map_free(&ctx->gpu->pdev->dev, &import->map);
	kvfree(import->pages);
	kfree(import);
	ctx->import = NULL;
}

static void import_map_page(struct testgpu_imported_range *import,
			    unsigned long i, unsigned long hmm_pfn, u32 flags,
			    struct pci_p2pdma_map_state *p2pdma_state)
{
	struct testgpu_import_page *page = &import->pages[i];
	struct testgpu_vram *vram = &import->gpu->vram;
	unsigned long index = testgpu_vram_index(vram, hmm_pfn & ~HMM_PFN_FLAGS);
	dma_addr_t dma;

	if (!(hmm_pfn & HMM_PFN_VALID)) {
		page->kind = hmm_pfn & HMM_PFN_ERROR ? TESTGPU_PAGE_ERROR :
						       TESTGPU_PAGE_ABSENT;
		return;
	}

	page->writable = !!(hmm_pfn & HMM_PFN_WRITE);
	page->order = hmm_pfn_to_map_order(hmm_pfn);
	page->phys = testgpu_entry_phys(hmm_pfn);

	if (hmm_pfn & HMM_PFN_ALIAS) {
		page->kind = TESTGPU_PAGE_ALIAS;
	} else if (index < vram->nr_pages) {
		page->kind = TESTGPU_PAGE_OWN;
		page->phys = vram->phys + PFN_PHYS(index);
		if (!(flags & TESTGPU_IMPORT_MAP_OWN))
			return;
	} else {
		page->kind = TESTGPU_PAGE_RAM;
	}

	import->map.pfn_list[i] = hmm_pfn;
	dma = hmm_dma_map_pfn(&import->gpu->pdev->dev, &import->map, i, p2pdma_state);
	if (dma == DMA_MAPPING_ERROR) {
		page->kind = TESTGPU_PAGE_ERROR;
		return;
	}
	page->dma = dma;
	page->bus_address = !!(import->map.pfn_list[i] & HMM_PFN_P2PDMA_BUS);
}

/* Returns -EBUSY if the walk's result is already stale. */
static int import_map(struct testgpu_imported_range *import,
		      const struct hmm_range *range, u32 flags,
		      struct testgpu_import_page *report)
{
	struct pci_p2pdma_map_state p2pdma_state = {};
	unsigned long i;

	guard(mutex)(&import->lock);

	if (mmu_interval_read_retry(&import->notifier, range->notifier_seq))
		return -EBUSY;

	for (i = 0; i < import->npages; i++)
		import_map_page(import, i, range->hmm_pfns[i], flags, &p2pdma_state);
	memcpy(report, import->pages, import->npages * sizeof(*report));
	return 0;
}

static int import_populate(struct testgpu_imported_range *import, u32 flags,
			   struct testgpu_import_page *report)
{
	/* The walk runs unlocked, so it must not write into the live map. */
	unsigned long *pfns __free(kvfree) =
		kvcalloc(import->npages, sizeof(*pfns), GFP_KERNEL_ACCOUNT);
	unsigned long deadline = jiffies + IMPORT_TIMEOUT;
	struct hmm_range range = {
		.notifier = &import->notifier,
		.start = import->start,
		.end = import->start + import->npages * PAGE_SIZE,
		.hmm_pfns = pfns,
	};
	int ret;

	if (!pfns)
		return -ENOMEM;

	if (flags & TESTGPU_IMPORT_FAULT)
		range.default_flags |= HMM_PFN_REQ_FAULT;
	if (flags & TESTGPU_IMPORT_WRITE)
		range.default_flags |= HMM_PFN_REQ_WRITE;
	if (flags & TESTGPU_IMPORT_AS_OWNER)
		range.dev_private_owner = import->gpu->vram.pagemap->owner;
	if (!(flags & TESTGPU_IMPORT_NO_ALIAS)) {
		testgpu_accept_aliases(&range, &import->gpu->pdev->dev);
		if (flags & TESTGPU_IMPORT_ALIAS_RO)
			range.default_flags |= HMM_PFN_REQ_ALIAS_RO;
		if (flags & TESTGPU_IMPORT_NO_MIGRATE)
			range.default_flags |= HMM_PFN_REQ_NO_MIGRATE;
	}

	do {
		ret = testgpu_yield(import->gpu) ?:
		      hmm_range_fault_unlocked_timeout(&range, HZ) ?:
		      import_map(import, &range, flags, report);
	} while (ret == -EBUSY && time_before(jiffies, deadline));

	return ret;
}

static int import_replace(struct testgpu_context *ctx,
			  const struct testgpu_import *args,
			  struct testgpu_import_page *report)
{
	int ret;

	testgpu_import_release(ctx);
	ret = import_create(ctx, args->addr, PHYS_PFN(args->length)) ?:
	      import_populate(ctx->import, args->flags, report);
	if (ret)
		testgpu_import_release(ctx);
	return ret;
}

static int import_query(struct testgpu_imported_range *import,
			const struct testgpu_import *args,
			struct testgpu_import_page *report)
{
	if (!import || import->start != args->addr ||
	    import->npages != PHYS_PFN(args->length))
		return -ENOENT;

	guard(mutex)(&import->lock);
	memcpy(report, import->pages, import->npages * sizeof(*report));
	return 0;
}

int testgpu_import_ioctl(struct testgpu_context *ctx, unsigned int cmd,
			 const struct testgpu_import *args)
{
	u32 allowed = cmd == TESTGPU_IMPORT ? IMPORT_FLAGS : 0;
	struct testgpu_import_page *report __free(kvfree) = NULL;
	unsigned long npages = PHYS_PFN(args->length);
	int ret;

	/* The report has physical addresses, which pagemap hides likewise. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (args->reserved || (args->flags & ~allowed) || !args->length ||
	    !PAGE_ALIGNED(args->addr | args->length))
		return -EINVAL;
	if (args->length > IMPORT_MAX_LENGTH)
		return -E2BIG;

	ret = testgpu_check_range(args->addr, args->length);
	if (ret)
		return ret;

	report = kvmalloc_objs(*report, npages, GFP_KERNEL_ACCOUNT);
	if (!report)
		return -ENOMEM;

	ret = mutex_lock_killable(&ctx->import_lock);
	if (ret)
		return ret;
	if (cmd == TESTGPU_IMPORT)
		ret = import_replace(ctx, args, report);
	else
		ret = import_query(ctx->import, args, report);
	mutex_unlock(&ctx->import_lock);
	if (ret)
		return ret;

	if (copy_to_user(u64_to_user_ptr(args->pages), report,
			 npages * sizeof(*report)))
		return -EFAULT;
	return 0;
}
