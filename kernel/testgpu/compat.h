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

#ifndef TESTGPU_HAVE_PFN_ALIAS
#define HMM_PFN_ALIAS		0
#endif

#ifndef TESTGPU_HAVE_REQ_ALIAS_RO
#define HMM_PFN_REQ_ALIAS_RO	0
#endif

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
