# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# MLNX_OFED and DOCA replace ib_core. A module for their ib_core needs their
# headers and their symbol versions, together, and of this very kernel: their
# "default" link may be another kernel's. OFA_DIR names the tree, or is "none".

iba-ofa-roots := /usr/src/ofa_kernel /usr/src/ofa_kernel-dkms
iba-ofa-candidates := $(foreach root,$(iba-ofa-roots),\
	$(root)/$(shell uname -m)/$(KERNELRELEASE) $(root)/$(KERNELRELEASE))
iba-ofa := $(or $(OFA_DIR),$(firstword $(wildcard $(iba-ofa-candidates))),none)

# Kbuild reads this file for "clean" too, and then without the configuration.
ifdef CONFIG_MODULES
ifneq ($(iba-ofa),none)

ifeq ($(filter /%,$(iba-ofa)),)
$(error iba_gsi: OFA_DIR must be an absolute path or "none", not "$(iba-ofa)")
endif
$(foreach file,Module.symvers include/rdma/ib_mad.h,$(if $(wildcard $(iba-ofa)/$(file)),,\
	$(error iba_gsi: the OFED tree $(iba-ofa) has no $(file); set OFA_DIR to another, or to "none")))

LINUXINCLUDE := -I$(iba-ofa)/include -I$(iba-ofa)/include/uapi $(LINUXINCLUDE) \
	$(addprefix -include ,$(wildcard $(iba-ofa)/include/linux/compat-2.6.h))
subdir-ccflags-y += -DIBA_COMPAT_OFED=1
override KBUILD_EXTRA_SYMBOLS += $(iba-ofa)/Module.symvers

endif
endif
