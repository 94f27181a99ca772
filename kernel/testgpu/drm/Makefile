# SPDX-License-Identifier: GPL-2.0
# What TESTGPU_FLAVOUR=drm changes in ../Makefile.

ifeq ($(CONFIG_DRM),)
$(error The drm flavour of testgpu needs CONFIG_DRM)
endif

testgpu-y := $(filter-out migrate.o mirror.o pagemap.o,$(testgpu-y)) \
	     $(addprefix drm/,allocation.o device.o engine.o fault.o mirror.o pagemap.o)

# DRM_GPUSVM has no prompt, and only xe selects it. Without xe, build the module
# here, from the kernel's sources.
ifeq ($(CONFIG_DRM_GPUSVM),)
obj-m += drm_gpusvm_helper.o
drm_gpusvm_helper-y := drm_gpusvm.o drm_pagemap.o drm_pagemap_util.o

$(addprefix $(obj)/,$(drm_gpusvm_helper-y)): $(obj)/%.o: $(srctree)/drivers/gpu/drm/%.c FORCE
	$(call if_changed_rule,cc_o_c)
endif
