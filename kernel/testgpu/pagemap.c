// SPDX-License-Identifier: GPL-2.0
/* BAR2 as mm sees it: device-private pages, their callbacks and their alias. */
#include <linux/io.h>
#include <linux/moduleparam.h>
#include <linux/pci-p2pdma.h>
#include <linux/poison.h>

#include "compat.h"
#include "testgpu.h"

static bool poison;
module_param(poison, bool, 0644);
MODULE_PARM_DESC(poison, "Overwrite VRAM with 0x6b as it is freed (default: N)");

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

/* The pagemap comes last, so that devres removes it before what it refers to. */
int testgpu_pagemap_init(struct testgpu *gpu, unsigned int window_percent)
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

	ret = testgpu_vram_init(vram);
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
	pci_p2pdma_set_alias(pdev, TESTGPU_VRAM_BAR, 0,
			     PFN_PHYS(vram->window_pages), &vram->pagemap);

	return PTR_ERR_OR_ZERO(devm_memremap_pages(dev, &vram->pagemap));
}
