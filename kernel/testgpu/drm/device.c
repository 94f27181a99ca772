// SPDX-License-Identifier: GPL-2.0
/* The DRM device, which the libraries hold on to. Its node does nothing. */
#include <linux/module.h>
#include <linux/slab.h>

#include <drm/drm_drv.h>
#include <drm/drm_managed.h>

#include "flavour.h"

/* A pagemap holds the owner of these. */
static const struct file_operations node_fops = {
	.owner = THIS_MODULE,
};

static const struct drm_driver driver = {
	.name = KBUILD_MODNAME,
	.desc = "Test GPU on drm_gpusvm and drm_pagemap",
	.fops = &node_fops,
};

static void device_release(struct drm_device *drm, void *unused)
{
	struct testgpu_drm *device = to_testgpu_drm(drm);

	if (device->destroy_queue)
		destroy_workqueue(device->destroy_queue);
	testgpu_pagemap_free_dead(device);
	kvfree(device->allocations);
}

int testgpu_pagemap_init(struct testgpu *gpu)
{
	struct drm_pagemap_shrinker *shrinker;
	struct testgpu_drm *device;
	int ret;

	device = devm_drm_dev_alloc(&gpu->pdev->dev, &driver, struct testgpu_drm, drm);
	if (IS_ERR(device))
		return PTR_ERR(device);

	device->gpu = gpu;
	mutex_init(&device->mirrors_lock);
	INIT_LIST_HEAD(&device->mirrors);
	spin_lock_init(&device->lock);
	INIT_LIST_HEAD(&device->errands);
	ret = drmm_add_action_or_reset(&device->drm, device_release, NULL);
	if (ret)
		return ret;

	device->allocations = kvzalloc_objs(*device->allocations, gpu->vram.nr_pages);
	device->destroy_queue = alloc_workqueue("testgpu-destroy", WQ_UNBOUND, 0);
	if (!device->allocations || !device->destroy_queue)
		return -ENOMEM;

	shrinker = drm_pagemap_shrinker_create_devm(&device->drm);
	if (IS_ERR(shrinker))
		return PTR_ERR(shrinker);

	device->cache = drm_pagemap_cache_create_devm(shrinker);
	if (IS_ERR(device->cache))
		return PTR_ERR(device->cache);

	gpu->pagemap_data = device;
	return drm_dev_register(&device->drm, 0);
}

/* In xe's order: this, then the caller's eviction, then devres. */
void testgpu_pagemap_unplug(struct testgpu *gpu)
{
	struct testgpu_drm *device = gpu->pagemap_data;
	struct testgpu_mirror *mirror;

	drm_dev_unplug(&device->drm);

	guard(mutex)(&device->mirrors_lock);
	list_for_each_entry(mirror, &device->mirrors, link)
		testgpu_mirror_close(mirror);
}
