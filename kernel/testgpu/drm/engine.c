// SPDX-License-Identifier: GPL-2.0
/*
 * The libraries give a driver DMA addresses. The CPU, which plays the GPU's
 * engines, has to translate them as the IOMMU would.
 */
#include <linux/dma-direct.h>
#include <linux/highmem.h>
#include <linux/iommu.h>

#include "flavour.h"

/* The PFN that lies @page pages after @addr; in VRAM, the private one. */
unsigned long testgpu_engine_pfn(struct testgpu *gpu,
				 const struct drm_pagemap_addr *addr,
				 unsigned long page)
{
	dma_addr_t dma = addr->addr + PFN_PHYS(page);
	struct device *dev = &gpu->pdev->dev;
	struct iommu_domain *domain;

	if (addr->proto == TESTGPU_INTERCONNECT_VRAM)
		return testgpu_vram_pfn(&gpu->vram, PHYS_PFN(dma));

	domain = iommu_get_domain_for_dev(dev);
	if (domain && iommu_is_dma_domain(domain))
		return PHYS_PFN(iommu_iova_to_phys(domain, dma));
	return PHYS_PFN(dma_to_phys(dev, dma));
}

/* Copy between @ram and as much of VRAM, from @vram_page on. */
void testgpu_engine_copy(struct testgpu *gpu, struct page *vram_page,
			 const struct drm_pagemap_addr *ram, bool to_vram)
{
	unsigned long first = testgpu_vram_index(&gpu->vram, page_to_pfn(vram_page));
	unsigned long i;

	for (i = 0; i < NR_PAGES(ram->order); i++) {
		void *in_ram = kmap_local_pfn(testgpu_engine_pfn(gpu, ram, i));
		void *in_vram = testgpu_vram_data(&gpu->vram, first + i);

		if (to_vram)
			copy_page(in_vram, in_ram);
		else
			copy_page(in_ram, in_vram);
		kunmap_local(in_ram);
	}
}
