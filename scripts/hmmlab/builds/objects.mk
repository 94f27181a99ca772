# SPDX-License-Identifier: GPL-2.0
# Lists the objects that the configuration in /build enables in the directory $(obj) of /src and
# below it. Asked for one object by name, kbuild would compile it whether it is enabled or not.

srctree := /src
src := $(srctree)/$(obj)

list:

include /build/include/config/auto.conf
include $(firstword $(wildcard $(src)/Kbuild $(src)/Makefile))

enabled := $(obj-y) $(obj-m) $(lib-y)
members := $(foreach object,$(filter %.o,$(enabled)),\
	$(or $(strip $(foreach suffix,-objs -y -m,$($(object:.o=$(suffix))))),$(object)))
directories := $(patsubst %/,$(obj)/%,$(filter %/,$(enabled)))

list:
	@printf '%s\n' $(addprefix $(obj)/,$(members))
	@$(foreach below,$(directories),$(MAKE) -s -f $(firstword $(MAKEFILE_LIST)) obj=$(below) &&) :
