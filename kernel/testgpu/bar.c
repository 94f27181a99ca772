// SPDX-License-Identifier: GPL-2.0
/* BAR2 as the CPU and PCI peers see it. */
#include <linux/io.h>
#include <linux/pci-p2pdma.h>

#include "compat.h"
#include "testgpu.h"

int testgpu_bar_init(struct testgpu *gpu, unsigned int window_percent)
{
	struct testgpu_vram *vram = &gpu->vram;
	struct pci_dev *pdev = gpu->pdev;
	resource_size_t size = pci_resource_len(pdev, TESTGPU_VRAM_BAR);
	struct device *dev = &pdev->dev;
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
	return vram->provider ? 0 : -EINVAL;
}

/* Make the first pages of @pagemap, none of which is in use, those of BAR2. */
void testgpu_bar_attach(struct testgpu *gpu, struct dev_pagemap *pagemap)
{
	pci_p2pdma_set_alias(gpu->pdev, TESTGPU_VRAM_BAR, 0,
			     PFN_PHYS(gpu->vram.window_pages), pagemap);
	gpu->vram.pagemap = pagemap;
}
