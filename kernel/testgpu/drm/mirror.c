// SPDX-License-Identifier: GPL-2.0
/* A context's drm_gpusvm: its ranges, their invalidation and their collection. */
#include <linux/slab.h>

#include "flavour.h"

#define NOTIFIER_SIZE	SZ_512M

static const unsigned long range_sizes[] = { SZ_2M, SZ_64K, SZ_4K };

static struct testgpu_mirror *to_mirror(struct drm_gpusvm *svm)
{
	return container_of(svm, struct testgpu_mirror, svm);
}

static unsigned long range_pages(struct drm_gpusvm_range *range)
{
	return PHYS_PFN(drm_gpusvm_range_size(range));
}

static struct drm_gpusvm_range *range_alloc(struct drm_gpusvm *svm)
{
	struct testgpu_range *range = kzalloc_obj(*range, GFP_KERNEL_ACCOUNT);

	if (!range)
		return NULL;

	INIT_LIST_HEAD(&range->garbage_link);
	drm_gpusvm_init_pages(&range->pages, &to_mirror(svm)->peer.device->drm);
	return &range->base;
}

static void range_free(struct drm_gpusvm_range *base)
{
	struct testgpu_mirror *mirror = to_mirror(base->gpusvm);
	struct testgpu_range *range = to_testgpu_range(base);

	drm_gpusvm_free_pages(base->gpusvm, &range->pages, range_pages(base));
	scoped_guard(spinlock, &mirror->garbage_lock)
		list_del(&range->garbage_link);
	kfree(range);
}

static void range_invalidate(struct testgpu_range *range,
			     const struct mmu_notifier_range *event)
{
	struct testgpu_mirror *mirror = to_mirror(range->base.gpusvm);
	const struct drm_gpusvm_ctx how = { .in_notifier = true };

	drm_gpusvm_unmap_pages(&mirror->svm, &range->pages, range_pages(&range->base), &how);
	if (event->event != MMU_NOTIFY_UNMAP)
		return;

	drm_gpusvm_range_set_unmapped(&range->base, &range->pages, 1, event);

	guard(spinlock)(&mirror->garbage_lock);
	if (!mirror->closed && list_empty(&range->garbage_link)) {
		list_add_tail(&range->garbage_link, &mirror->garbage);
		queue_work(system_dfl_wq, &mirror->collector);
	}
}

/* Accesses read-hold the notifier lock, so none is in progress. */
static void mirror_invalidate(struct drm_gpusvm *svm,
			      struct drm_gpusvm_notifier *notifier,
			      const struct mmu_notifier_range *event)
{
	unsigned long start = max(event->start, drm_gpusvm_notifier_start(notifier));
	unsigned long end = min(event->end, drm_gpusvm_notifier_end(notifier));
	struct drm_gpusvm_range *range = NULL;

	drm_gpusvm_for_each_range(range, notifier, start, end)
		range_invalidate(to_testgpu_range(range), event);
}

static const struct drm_gpusvm_ops mirror_ops = {
	.range_alloc = range_alloc,
	.range_free = range_free,
	.invalidate = mirror_invalidate,
};

/* For this and the next two, the caller write-holds the mirror's lock. */
void testgpu_range_unbind(struct testgpu_range *range)
{
	const struct drm_gpusvm_ctx how = {};

	drm_gpusvm_unmap_pages(range->base.gpusvm, &range->pages,
			       range_pages(&range->base), &how);
}

void testgpu_range_remove(struct testgpu_range *range)
{
	testgpu_range_unbind(range);
	drm_gpusvm_range_remove(range->base.gpusvm, &range->base);
}

void testgpu_mirror_collect(struct testgpu_mirror *mirror)
{
	for (;;) {
		struct testgpu_range *range;

		spin_lock(&mirror->garbage_lock);
		range = list_first_entry_or_null(&mirror->garbage, struct testgpu_range,
						 garbage_link);
		spin_unlock(&mirror->garbage_lock);
		if (!range)
			return;

		testgpu_range_remove(range);
		cond_resched();
	}
}

static void collect_in_background(struct work_struct *work)
{
	struct testgpu_mirror *mirror = container_of(work, struct testgpu_mirror, collector);

	guard(rwsem_write)(&mirror->lock);
	testgpu_mirror_collect(mirror);
}

/* Drop every binding, for good. No ioctl can run. */
void testgpu_mirror_close(struct testgpu_mirror *mirror)
{
	struct drm_gpusvm_notifier *notifier;

	scoped_guard(spinlock, &mirror->garbage_lock)
		mirror->closed = true;
	cancel_work_sync(&mirror->collector);

	guard(rwsem_write)(&mirror->lock);
	drm_gpusvm_for_each_notifier(notifier, &mirror->svm, 0, TASK_SIZE_MAX) {
		struct drm_gpusvm_range *range = NULL;

		drm_gpusvm_for_each_range(range, notifier, 0, TASK_SIZE_MAX)
			testgpu_range_unbind(to_testgpu_range(range));
	}
}

int testgpu_mirror_init(struct testgpu_context *ctx)
{
	struct testgpu_mirror *mirror = kzalloc_obj(*mirror, GFP_KERNEL_ACCOUNT);
	struct testgpu_drm *device = ctx->gpu->pagemap_data;
	int ret;

	if (!mirror)
		return -ENOMEM;

	init_rwsem(&mirror->lock);
	INIT_WORK(&mirror->collector, collect_in_background);
	spin_lock_init(&mirror->garbage_lock);
	INIT_LIST_HEAD(&mirror->garbage);

	ret = testgpu_peer_join(&mirror->peer, device);
	if (ret)
		goto err_free;

	mirror->pagemap = testgpu_pagemap_get(device);
	ret = PTR_ERR_OR_ZERO(mirror->pagemap);
	if (ret)
		goto err_leave;

	ret = drm_gpusvm_init(&mirror->svm, KBUILD_MODNAME, ctx->mm, 0, TASK_SIZE_MAX,
			      NOTIFIER_SIZE, &mirror_ops, range_sizes,
			      ARRAY_SIZE(range_sizes));
	if (ret)
		goto err_put;
	drm_gpusvm_driver_set_lock(&mirror->svm, &mirror->lock);

	scoped_guard(mutex, &device->mirrors_lock)
		list_add(&mirror->link, &device->mirrors);
	ctx->mirror = mirror;
	return 0;

err_put:
	drm_pagemap_put(mirror->pagemap);
err_leave:
	drm_pagemap_release_owner(&mirror->peer.base);
err_free:
	kfree(mirror);
	return ret;
}

void testgpu_mirror_release(struct testgpu_context *ctx)
{
	struct testgpu_mirror *mirror = ctx->mirror;

	scoped_guard(mutex, &mirror->peer.device->mirrors_lock) {
		testgpu_mirror_close(mirror);
		list_del(&mirror->link);
	}
	scoped_guard(rwsem_write, &mirror->lock)
		drm_gpusvm_fini(&mirror->svm);
	drm_pagemap_release_owner(&mirror->peer.base);
	drm_pagemap_put(mirror->pagemap);
	kfree(mirror);
}
