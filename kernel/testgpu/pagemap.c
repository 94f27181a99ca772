// SPDX-License-Identifier: GPL-2.0
/* BAR2 as mm sees it: device-private pages and their callbacks. */
#include <linux/module.h>
#include <linux/pci-p2pdma.h>
#include <linux/slab.h>

#include "compat.h"
#include "testgpu.h"

static bool keep_pagemap;
module_param(keep_pagemap, bool, 0644);
MODULE_PARM_DESC(keep_pagemap,
		 "Keep an unbound GPU's pagemap for the next GPU that it fits (default: N)");

/* A pagemap with no GPU and no alias. It holds the module. */
static struct dev_pagemap *spare;
static DEFINE_MUTEX(spare_lock);

static void vram_folio_free(struct folio *folio)
{
	struct testgpu_vram *vram = &testgpu_of_folio(folio)->vram;

	testgpu_vram_discard(vram, testgpu_vram_index(vram, folio_pfn(folio)),
			     folio_nr_pages(folio));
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

static struct dev_pagemap *pagemap_create(struct testgpu *gpu)
{
	struct dev_pagemap *pagemap __free(kfree) = kzalloc_obj(*pagemap);
	resource_size_t size = PFN_PHYS(gpu->vram.nr_pages);
	struct resource *region;
	void *ret;

	if (!pagemap)
		return ERR_PTR(-ENOMEM);

	region = request_free_mem_region(&iomem_resource, size, KBUILD_MODNAME);
	if (IS_ERR(region))
		return ERR_CAST(region);

	pagemap->type = MEMORY_DEVICE_PRIVATE;
	pagemap->range = DEFINE_RANGE(region->start, region->end);
	pagemap->nr_range = 1;
	pagemap->ops = &vram_pagemap_ops;
	pagemap->owner = gpu;
	testgpu_bar_attach(gpu, pagemap);
	ret = memremap_pages(pagemap, dev_to_node(&gpu->pdev->dev));
	if (IS_ERR(ret)) {
		release_mem_region(region->start, resource_size(region));
		return ret;
	}
	return_ptr(pagemap);
}

static void pagemap_destroy(struct dev_pagemap *pagemap)
{
	memunmap_pages(pagemap);
	release_mem_region(pagemap->range.start, range_len(&pagemap->range));
	kfree(pagemap);
}

static void pagemap_release(void *pagemap)
{
	int ret = -EOPNOTSUPP;

	/* The last page is in use until shortly after it has been freed. */
	if (READ_ONCE(keep_pagemap))
		while ((ret = pci_p2pdma_clear_alias(pagemap)) == -EBUSY)
			cond_resched();

	guard(mutex)(&spare_lock);
	if (ret || spare) {
		pagemap_destroy(pagemap);
		return;
	}
	__module_get(THIS_MODULE);
	spare = pagemap;
}

static struct dev_pagemap *take_spare(struct testgpu *gpu)
{
	guard(mutex)(&spare_lock);

	if (!spare || PHYS_PFN(range_len(&spare->range)) < gpu->vram.nr_pages)
		return NULL;

	spare->owner = gpu;
	testgpu_bar_attach(gpu, spare);
	module_put(THIS_MODULE);
	return no_free_ptr(spare);
}

/* The pagemap comes last, so that devres removes it before what it refers to. */
int testgpu_pagemap_init(struct testgpu *gpu)
{
	struct dev_pagemap *pagemap = take_spare(gpu) ?: pagemap_create(gpu);
	struct device *dev = &gpu->pdev->dev;

	if (IS_ERR(pagemap))
		return dev_err_probe(dev, PTR_ERR(pagemap), "no private pages\n");

	return devm_add_action_or_reset(dev, pagemap_release, pagemap);
}

/* The pages are yet to be evicted. If there is one, the alias must stand. */
void testgpu_pagemap_unplug(struct testgpu *gpu)
{
	struct testgpu_vram *vram = &gpu->vram;

	if (READ_ONCE(keep_pagemap) && testgpu_has_alias(vram->pagemap) &&
	    !pci_p2pdma_clear_alias(vram->pagemap))
		WARN(testgpu_vram_has_folios(vram, 0, vram->nr_pages),
		     "testgpu: the alias of pages in use was cleared\n");
}
