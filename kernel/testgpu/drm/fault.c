// SPDX-License-Identifier: GPL-2.0
/*
 * The GPU's accesses, and the faults that bind ranges for them.
 *
 * A fault collects garbage, finds or makes the range, migrates all of it, and
 * gets its pages. What xe takes from the GPU's VMA comes from the ioctl here:
 * the bounds of a new range, and whether the binding is read-only.
 */
#include <linux/moduleparam.h>

#include "flavour.h"

/* A read-only page takes two: mm makes it writable only by way of RAM. */
#define MIGRATING_PASSES	2
/* A page that cannot be had looks like one that was unmapped a moment ago. */
#define FAILING_PASSES		8
#define MOST_PASSES		1000

static unsigned int timeslice_ms;
module_param(timeslice_ms, uint, 0644);
MODULE_PARM_DESC(timeslice_ms,
		 "Time for which a CPU fault cannot take migrated pages back (default: 0)");

/* Write-held by a migration that has lost a race once, so that it is alone. */
static DECLARE_RWSEM(migration_lock);

struct fault {
	struct testgpu_context *ctx;
	unsigned long addr;
	unsigned long start;	/* the bounds of a new range */
	unsigned long end;
	enum testgpu_intent intent;
	u32 flags;

	/* From the last look at the VMA */
	unsigned long vma_start;
	unsigned long vma_end;
	bool write;
};

/* Returns a VRAM index if the address is in a dma-buf, and else -ENOENT. */
static long look_at_vma(struct fault *fault)
{
	struct vm_area_struct *vma = vma_lookup(fault->ctx->mm, fault->addr);
	int ret = vma ? testgpu_check_vma(vma, fault->intent) : -EFAULT;

	if (ret)
		return ret;

	fault->vma_start = vma->vm_start;
	fault->vma_end = vma->vm_end;
	fault->write = fault->intent != TESTGPU_INTENT_READ && (vma->vm_flags & VM_WRITE);
	return testgpu_dmabuf_lookup(fault->ctx->gpu, vma, fault->addr & PAGE_MASK);
}

static struct drm_gpusvm_ctx fault_to_svm(const struct fault *fault)
{
	return (struct drm_gpusvm_ctx){
		.device_private_page_owner = fault->ctx->mirror->peer.base.owner,
		.check_pages_threshold = SZ_64K,
		.timeslice_ms = READ_ONCE(timeslice_ms),
		.read_only = !fault->write,
		.devmem_possible = true,
		.allow_mixed = !!(fault->flags & TESTGPU_IN_PLACE),
	};
}

/* Returns NULL if the mappings have changed since the last look at them. */
static struct testgpu_range *find_or_make_range(struct fault *fault)
{
	struct testgpu_mirror *mirror = fault->ctx->mirror;
	const struct drm_gpusvm_ctx how = fault_to_svm(fault);
	unsigned long start = fault->start, end = fault->end;
	struct drm_gpusvm_range *range;

	if (fault->flags & TESTGPU_SMALL_FOLIOS) {
		start = max(start, ALIGN_DOWN(fault->addr, SZ_64K));
		end = min(end, ALIGN(fault->addr + 1, SZ_64K));
	}

	testgpu_mirror_collect(mirror);
	range = drm_gpusvm_range_find_or_insert(&mirror->svm, fault->addr, start, end, &how);
	if (range == ERR_PTR(-ENOENT) || range == ERR_PTR(-EIO))
		return ERR_PTR(-EFAULT);
	if (IS_ERR(range))
		return ERR_CAST(range);

	/* A range outlasts a split of its VMA, and may then never be bound. */
	if (drm_gpusvm_range_start(range) < fault->vma_start ||
	    drm_gpusvm_range_end(range) > fault->vma_end) {
		testgpu_range_remove(to_testgpu_range(range));
		return NULL;
	}
	return to_testgpu_range(range);
}

static enum drm_gpusvm_scan_result range_scan(struct testgpu_mirror *mirror,
					      struct testgpu_range *range)
{
	return drm_gpusvm_scan_mm(&range->base, mirror->peer.base.owner,
				  mirror->pagemap->pagemap);
}

static int range_populate(struct testgpu_mirror *mirror, struct testgpu_range *range,
			  const struct drm_gpusvm_ctx *how)
{
	return drm_pagemap_populate_mm(mirror->pagemap, drm_gpusvm_range_start(&range->base),
				       drm_gpusvm_range_end(&range->base), mirror->svm.mm,
				       how->timeslice_ms);
}

/* All of the range or nothing. If a part is in the way, all goes to RAM first. */
static int range_migrate(struct testgpu_mirror *mirror, struct testgpu_range *range,
			 const struct drm_gpusvm_ctx *how)
{
	int ret;

	if (range_scan(mirror, range) == DRM_GPUSVM_SCAN_EQUAL)
		return 0;

	scoped_guard(rwsem_read, &migration_lock)
		ret = range_populate(mirror, range, how);
	if (ret != -EBUSY)
		return ret;

	guard(rwsem_write)(&migration_lock);
	drm_gpusvm_range_evict(&mirror->svm, &range->base);
	return range_populate(mirror, range, how);
}

static int range_bind(struct testgpu_mirror *mirror, struct testgpu_range *range,
		      const struct drm_gpusvm_ctx *how)
{
	int ret;

	testgpu_range_unbind(range);
	ret = drm_gpusvm_get_pages(&mirror->svm, &range->pages, mirror->svm.mm,
				   &range->base.notifier->notifier,
				   drm_gpusvm_range_start(&range->base),
				   drm_gpusvm_range_end(&range->base), how);
	/* The range is in several places. */
	if (ret == -EOPNOTSUPP)
		drm_gpusvm_range_evict(&mirror->svm, &range->base);
	if (ret)
		return ret;

	range->writable = !how->read_only;
	range->in_vram = !how->allow_mixed && READ_ONCE(range->pages.dpagemap);
	return 0;
}

/* Returns NULL to be called again. The caller write-holds the mirror's lock. */
static struct testgpu_range *handle_fault(struct fault *fault, unsigned int pass)
{
	struct testgpu_errand errand = { .from_top = fault->flags & TESTGPU_FROM_TOP };
	struct testgpu_mirror *mirror = fault->ctx->mirror;
	struct testgpu_range *range = find_or_make_range(fault);
	struct drm_gpusvm_ctx how = fault_to_svm(fault);
	bool migrated = false;
	int ret;

	if (IS_ERR_OR_NULL(range))
		return range;

	if (pass < MIGRATING_PASSES && range->base.flags.migrate_devmem &&
	    !(fault->flags & TESTGPU_IN_PLACE)) {
		how.timeslice_ms <<= pass;
		testgpu_errand_begin(mirror->peer.device, &errand);
		migrated = !range_migrate(mirror, range, &how);
		testgpu_errand_end(mirror->peer.device, &errand);
	}

	ret = range_bind(mirror, range, &how);
	if (ret == -EFAULT || ret == -EPERM)
		return pass < FAILING_PASSES ? NULL : ERR_PTR(ret);
	if (ret == -EOPNOTSUPP || ret == -EBUSY)
		return NULL;
	if (ret)
		return ERR_PTR(ret);
	return migrated && !range->in_vram ? NULL : range;
}

/* Visit from @fault->addr on, and advance it. False if @range is not bound. */
static bool visit_range(struct fault *fault, struct testgpu_range *range,
			struct testgpu_access *access, unsigned long end)
{
	unsigned long entry_start = drm_gpusvm_range_start(&range->base);
	struct drm_gpusvm *svm = range->base.gpusvm;
	struct testgpu *gpu = fault->ctx->gpu;
	const struct drm_pagemap_addr *entry;

	guard(rwsem_read)(&svm->notifier_lock);

	if (!drm_gpusvm_pages_valid(svm, &range->pages))
		return false;

	entry = range->pages.dma_addr;
	end = min(end, drm_gpusvm_range_end(&range->base));
	while (fault->addr < end) {
		unsigned long addr = fault->addr;

		for (; addr - entry_start >= PAGE_SIZE << entry->order; entry++)
			entry_start += PAGE_SIZE << entry->order;

		fault->addr = min(PAGE_ALIGN(addr + 1), end);
		testgpu_visit(&gpu->vram, access,
			      testgpu_engine_pfn(gpu, entry, PHYS_PFN(addr - entry_start)),
			      false, addr, fault->addr - addr);
	}
	/* Drain write combining before the pages can move or a peer is told. */
	wmb();
	return true;
}

static bool visit_without_fault(struct fault *fault, struct testgpu_access *access,
				unsigned long end)
{
	struct testgpu_mirror *mirror = fault->ctx->mirror;
	struct drm_gpusvm_notifier *notifier;
	struct drm_gpusvm_range *found;
	struct testgpu_range *range;

	guard(rwsem_read)(&mirror->lock);

	notifier = drm_gpusvm_notifier_find(&mirror->svm, fault->addr, fault->addr + 1);
	found = notifier ? drm_gpusvm_range_find(notifier, fault->addr, fault->addr + 1) : NULL;
	if (!found)
		return false;

	range = to_testgpu_range(found);
	return (range->writable || fault->intent == TESTGPU_INTENT_READ) &&
	       (range->in_vram || (fault->flags & TESTGPU_IN_PLACE)) &&
	       visit_range(fault, range, access, end);
}

/* A dma-buf needs no range: the mmap lock keeps it mapped. -ENOENT if it is none. */
static int visit_dmabuf(struct fault *fault, struct testgpu_access *access,
			unsigned long end)
{
	struct testgpu_vram *vram = &fault->ctx->gpu->vram;
	long index;

	guard(mmap_read_lock)(fault->ctx->mm);

	index = look_at_vma(fault);
	if (index < 0)
		return index;

	end = min3(end, fault->vma_end, ALIGN(fault->addr + 1, HPAGE_PMD_SIZE));
	while (fault->addr < end) {
		unsigned long addr = fault->addr;

		fault->addr = min(PAGE_ALIGN(addr + 1), end);
		testgpu_visit(vram, access, testgpu_vram_pfn(vram, index++), true, addr,
			      fault->addr - addr);
	}
	/* Drain write combining before a peer is told. */
	wmb();
	return 0;
}

static int visit_with_fault(struct fault *fault, struct testgpu_access *access,
			    unsigned long end)
{
	struct testgpu_context *ctx = fault->ctx;
	unsigned int pass;

	for (pass = 0; pass < MOST_PASSES; pass++) {
		int ret = testgpu_yield(ctx->gpu) ?: visit_dmabuf(fault, access, end);
		struct testgpu_range *range;

		if (ret != -ENOENT)
			return ret;
		if (!pass)
			testgpu_count(ctx->gpu, ctx->mm, TESTGPU_COUNT_GPU_FAULTS, 1);

		guard(rwsem_write)(&ctx->mirror->lock);
		range = handle_fault(fault, pass);
		if (IS_ERR(range))
			return PTR_ERR(range);
		if (range && visit_range(fault, range, access, end))
			return 0;
	}
	return -EBUSY;
}

int testgpu_mirror_access(struct testgpu_context *ctx,
			  struct testgpu_access *access, unsigned long start,
			  unsigned long end)
{
	struct fault fault = {
		.ctx = ctx,
		.addr = start,
		.start = access->start & PAGE_MASK,
		.end = PAGE_ALIGN(access->end),
		.intent = access->intent,
		.flags = access->policy.flags,
	};
	int ret = 0;

	/* drm_pagemap decides when a page is filled. */
	if (fault.flags & TESTGPU_FILL_LATE)
		return -EOPNOTSUPP;

	while (!ret && fault.addr < end)
		ret = visit_without_fault(&fault, access, end) ?
		      testgpu_yield(ctx->gpu) : visit_with_fault(&fault, access, end);
	return ret;
}

/* Evict the range at @fault->addr, as xe's prefetch to RAM does, and advance. */
static int evict_range(struct fault *fault)
{
	struct testgpu_mirror *mirror = fault->ctx->mirror;
	struct testgpu_range *range;
	long index;
	int ret = 0;

	scoped_guard(mmap_read_lock, fault->ctx->mm)
		index = look_at_vma(fault);
	if (index >= 0) {
		fault->addr = fault->vma_end;
		return 0;
	}
	if (index != -ENOENT)
		return index;

	guard(rwsem_write)(&mirror->lock);

	range = find_or_make_range(fault);
	if (IS_ERR_OR_NULL(range))
		return PTR_ERR_OR_ZERO(range);

	if (range_scan(mirror, range) != DRM_GPUSVM_SCAN_SYSTEM)
		ret = drm_gpusvm_range_evict(&mirror->svm, &range->base);
	if (!ret)
		fault->addr = drm_gpusvm_range_end(&range->base);
	return ret == -ETIME ? 0 : ret;
}

int testgpu_mirror_evict(struct testgpu_context *ctx, unsigned long start,
			 unsigned long end)
{
	struct fault fault = { .ctx = ctx, .addr = start, .start = start, .end = end };
	struct testgpu_errand errand = { .evicting = true };
	struct testgpu_drm *device = ctx->mirror->peer.device;
	int ret = 0;

	testgpu_errand_begin(device, &errand);
	while (!ret && fault.addr < end)
		ret = testgpu_yield(ctx->gpu) ?: evict_range(&fault);
	testgpu_errand_end(device, &errand);
	return ret;
}
