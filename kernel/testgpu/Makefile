# SPDX-License-Identifier: GPL-2.0

ifneq ($(KBUILD_EXTMOD),)
CONFIG_TESTGPU := m
endif

obj-$(CONFIG_TESTGPU) += testgpu.o
testgpu-y := access.o bar.o core.o device.o dmabuf.o file.o import.o migrate.o \
	     mirror.o pagemap.o vram.o

# For compat.h. The preprocessor cannot test for a function, an enumerator or a
# member, so look for its declaration: $(call testgpu-have,NAME,header,pattern)
testgpu-have = $(shell grep -qs '$(3)' $(srctree)/include/linux/$(2) && echo -DTESTGPU_HAVE_$(1))

ccflags-y := $(call testgpu-have,SET_ALIAS,pci-p2pdma.h,^[a-z].* pci_p2pdma_set_alias\>) \
	     $(call testgpu-have,CLEAR_ALIAS,pci-p2pdma.h,^[a-z].* pci_p2pdma_clear_alias\>) \
	     $(call testgpu-have,PFN_ALIAS,hmm.h,\<HMM_PFN_ALIAS =) \
	     $(call testgpu-have,DMA_DEV,hmm.h,\*dma_dev;) \
	     $(call testgpu-have,REQ_ALIAS_RO,hmm.h,\<HMM_PFN_REQ_ALIAS_RO =) \
	     $(call testgpu-have,REQ_NO_MIGRATE,hmm.h,\<HMM_PFN_REQ_NO_MIGRATE =) \
	     $(call testgpu-have,ALIAS_TO_PHYS,hmm.h,\<hmm_pgmap_offset\>)

ifeq ($(TESTGPU_FLAVOUR),drm)
include $(src)/drm/Makefile
else ifneq ($(TESTGPU_FLAVOUR),)
$(error TESTGPU_FLAVOUR must be drm or empty)
endif
