// SPDX-License-Identifier: GPL-2.0
/* The life of a pagemap: made on demand, cached, shrunk or unplugged. */
#include <linux/slab.h>

#include <drm/drm_drv.h>

#include "flavour.h"

struct testgpu_pagemap {
	struct drm_pagemap base;
	struct dev_pagemap pages;
	struct testgpu_peer peer;
	struct resource *region;
	bool remapped;
	struct work_struct destroyer;
	struct llist_node dead_link;
};

static DRM_PAGEMAP_OWNER_LIST_DEFINE(owners);

/* Unlike xe's, this GPU's engines reach no other GPU's VRAM. */
static bool are_connected(struct drm_pagemap_peer *a, struct drm_pagemap_peer *b)
{
	return container_of(a, struct testgpu_peer, base)->device ==
	       container_of(b, struct testgpu_peer, base)->device;
}

int testgpu_peer_join(struct testgpu_peer *peer, struct testgpu_drm *device)
{
	peer->device = device;
	return drm_pagemap_acquire_owner(&peer->base, &owners, are_connected);
}

static struct drm_pagemap_addr pagemap_map(struct drm_pagemap *pagemap,
					   struct device *dev, struct page *page,
					   unsigned int order,
					   enum dma_data_direction dir)
{
	dma_addr_t offset = page_to_phys(page) - pagemap->pagemap->range.start;

	if (WARN_ON_ONCE(dev != pagemap->drm->dev))
		offset = DMA_MAPPING_ERROR;
	return drm_pagemap_addr_encode(offset, TESTGPU_INTERCONNECT_VRAM, order, dir);
}

static void pagemap_unmap(struct drm_pagemap *pagemap, struct device *dev,
			  const struct drm_pagemap_addr *addr)
{
}

static void pagemap_destroy_now(struct work_struct *work)
{
	struct testgpu_pagemap *pagemap = container_of(work, struct testgpu_pagemap, destroyer);
	struct drm_device *drm = pagemap->base.drm;
	int cookie;

	drm_pagemap_release_owner(&pagemap->peer.base);

	/*
	 * After the unplug, devres removes the pages. It may not have run yet,
	 * and both it and the cache still point here.
	 */
	if (!drm_dev_enter(drm, &cookie)) {
		llist_add(&pagemap->dead_link, &to_testgpu_drm(drm)->dead_pagemaps);
		return;
	}

	if (pagemap->remapped)
		devm_memunmap_pages(drm->dev, &pagemap->pages);
	if (pagemap->region)
		devm_release_mem_region(drm->dev, pagemap->region->start,
					resource_size(pagemap->region));
	drm_dev_exit(cookie);
	kfree(pagemap);
}

static void pagemap_destroy(struct drm_pagemap *base, bool cannot_sleep)
{
	struct testgpu_pagemap *pagemap = container_of(base, struct testgpu_pagemap, base);

	if (cannot_sleep)
		queue_work(to_testgpu_drm(base->drm)->destroy_queue, &pagemap->destroyer);
	else
		pagemap_destroy_now(&pagemap->destroyer);
}

void testgpu_pagemap_free_dead(struct testgpu_drm *device)
{
	struct testgpu_pagemap *pagemap, *next;

	llist_for_each_entry_safe(pagemap, next, llist_del_all(&device->dead_pagemaps),
				  dead_link)
		kfree(pagemap);
}

static const struct drm_pagemap_ops pagemap_ops = {
	.device_map = pagemap_map,
	.device_unmap = pagemap_unmap,
	.populate_mm = testgpu_allocation_populate,
	.destroy = pagemap_destroy,
};

static int pagemap_add_pages(struct testgpu_pagemap *pagemap, struct testgpu *gpu)
{
	resource_size_t size = PFN_PHYS(gpu->vram.nr_pages);
	struct dev_pagemap *pages = &pagemap->pages;
	struct device *dev = &gpu->pdev->dev;
	struct resource *region;
	int ret;

	region = devm_request_free_mem_region(dev, &iomem_resource, size);
	if (IS_ERR(region))
		return PTR_ERR(region);
	pagemap->region = region;

	pages->type = MEMORY_DEVICE_PRIVATE;
	pages->range = DEFINE_RANGE(region->start, region->start + size - 1);
	pages->nr_range = 1;
	pages->ops = drm_pagemap_pagemap_ops_get();
	pages->owner = pagemap->peer.base.owner;
	testgpu_bar_attach(gpu, pages);

	ret = PTR_ERR_OR_ZERO(devm_memremap_pages(dev, pages));
	pagemap->remapped = !ret;
	return ret;
}

static struct drm_pagemap *pagemap_create(struct testgpu_drm *device)
{
	struct testgpu_pagemap *pagemap = kzalloc_obj(*pagemap);
	int ret;

	if (!pagemap)
		return ERR_PTR(-ENOMEM);

	INIT_WORK(&pagemap->destroyer, pagemap_destroy_now);
	ret = drm_pagemap_init(&pagemap->base, &pagemap->pages, &device->drm, &pagemap_ops);
	if (ret) {
		kfree(pagemap);
		return ERR_PTR(ret);
	}

	ret = testgpu_peer_join(&pagemap->peer, device) ?:
	      pagemap_add_pages(pagemap, device->gpu);
	if (ret) {
		drm_pagemap_put(&pagemap->base);
		return ERR_PTR(ret);
	}

	drm_pagemap_cache_set_pagemap(device->cache, &pagemap->base);
	return &pagemap->base;
}

/* Returns a reference. While there is one, &testgpu_vram.pagemap is valid. */
struct drm_pagemap *testgpu_pagemap_get(struct testgpu_drm *device)
{
	struct drm_pagemap *pagemap;
	int ret;

	ret = drm_pagemap_cache_lock_lookup(device->cache);
	if (ret)
		return ERR_PTR(ret);

	pagemap = drm_pagemap_get_from_cache(device->cache) ?: pagemap_create(device);
	drm_pagemap_cache_unlock_lookup(device->cache);
	return pagemap;
}
