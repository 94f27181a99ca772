/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stand-ins for each part of the alias interface that the kernel lacks, so that
 * the driver can bisect the commits that add it. The Makefile finds the parts.
 */
#ifndef TESTGPU_COMPAT_H
#define TESTGPU_COMPAT_H

#include <linux/hmm.h>
#include <linux/memremap.h>
#include <linux/pci-p2pdma.h>

#ifndef TESTGPU_HAVE_SET_ALIAS
static inline void pci_p2pdma_set_alias(struct pci_dev *pdev, int bar, u64 offset,
					u64 size, struct dev_pagemap *pgmap)
{
}
#endif

#ifndef TESTGPU_HAVE_CLEAR_ALIAS
static inline int pci_p2pdma_clear_alias(struct dev_pagemap *pgmap)
{
	return -EOPNOTSUPP;
}
#endif

#ifndef TESTGPU_HAVE_PFN_ALIAS
#define HMM_PFN_ALIAS		0
#endif

#ifndef TESTGPU_HAVE_REQ_ALIAS_RO
#define HMM_PFN_REQ_ALIAS_RO	0
#endif

#ifndef TESTGPU_HAVE_REQ_NO_MIGRATE
#define HMM_PFN_REQ_NO_MIGRATE	0
#endif

/* The physical address of a valid entry; for an alias, the one in the BAR. */
static inline phys_addr_t testgpu_entry_phys(unsigned long hmm_pfn)
{
	phys_addr_t phys = hmm_pfn_to_phys(hmm_pfn);

#if defined(TESTGPU_HAVE_PFN_ALIAS) && !defined(TESTGPU_HAVE_ALIAS_TO_PHYS)
	if (hmm_pfn & HMM_PFN_ALIAS) {
		struct dev_pagemap *pagemap = page_pgmap(hmm_pfn_to_page(hmm_pfn));

		phys += pagemap->alias.base - pagemap->range.start;
	}
#endif
	return phys;
}

static inline void testgpu_accept_aliases(struct hmm_range *range, struct device *dev)
{
#ifdef TESTGPU_HAVE_DMA_DEV
	range->dma_dev = dev;
#endif
}

/* Whether @pagemap has an alias that hmm_range_fault() can report. */
static inline bool testgpu_has_alias(const struct dev_pagemap *pagemap)
{
#if defined(TESTGPU_HAVE_SET_ALIAS) && defined(TESTGPU_HAVE_DMA_DEV)
	return pagemap->alias.provider;
#else
	return false;
#endif
}

#endif /* TESTGPU_COMPAT_H */
