# SPDX-License-Identifier: GPL-2.0
# Outside a kernel tree: make KDIR=<kernel source> [OUTPUT=<directory>]

ifeq ($(wildcard ../lib.mk),)
ifeq ($(KDIR),)
$(error Set KDIR to the kernel's source tree)
endif
SELFTESTS_DIR := $(KDIR)/tools/testing/selftests
TESTGPU_DIR := ../kernel/testgpu
OUTPUT ?= $(CURDIR)
# For the drm flavour of testgpu alone
TEST_GEN_PROGS_EXTENDED := drm
else
SELFTESTS_DIR := ..
TESTGPU_DIR := ../../../../lib/testgpu
endif

TEST_GEN_PROGS := alias protect upgrade stay revoke trace coredump unbind fail_nth driver
LOCAL_HDRS := $(wildcard *.h) $(TESTGPU_DIR)/testgpu_uapi.h
EXTRA_CLEAN = $(HELPERS)

include $(SELFTESTS_DIR)/lib.mk

CFLAGS += -D__SANE_USERSPACE_TYPES__ -Wall -O1 -g -pthread -I$(TESTGPU_DIR) $(KHDR_INCLUDES) $(TOOLS_INCLUDES)

HELPERS := $(addprefix $(OUTPUT)/,gpu.o rig.o settings.o tracking.o)

$(TEST_GEN_PROGS) $(TEST_GEN_PROGS_EXTENDED): $(HELPERS)

$(HELPERS): $(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE.c) $< -o $@
