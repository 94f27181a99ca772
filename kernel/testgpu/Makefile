# SPDX-License-Identifier: GPL-2.0

ifneq ($(KBUILD_EXTMOD),)
CONFIG_TESTGPU := m
endif

obj-$(CONFIG_TESTGPU) += testgpu.o
testgpu-y := access.o core.o device.o dmabuf.o file.o import.o migrate.o \
	     mirror.o pagemap.o vram.o

# HMM_PFN_ALIAS is an enumerator, which the preprocessor cannot test for.
ifneq ($(shell grep -sw HMM_PFN_ALIAS $(srctree)/include/linux/hmm.h),)
ccflags-y += -DTESTGPU_HAVE_ALIAS
endif
