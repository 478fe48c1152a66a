# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# MLNX_OFED and DOCA replace ib_core. A module for their ib_core needs their
# headers and their symbol versions, together. OFA_DIR names the tree that has
# them, or is "none". Without it, the ib_core that the kernel will load decides.
# Tests put the host's files under iba-root.

# Kbuild reads this file for "clean" too, and then without the configuration.
ifdef CONFIG_MODULES

iba-ofa-roots := $(addprefix $(iba-root)/usr/src/,ofa_kernel ofa_kernel-dkms)

# $(call iba-ofa-tree,RELEASE). OFED's "default" link may be another kernel's.
iba-ofa-tree = $(firstword $(wildcard \
	$(foreach root,$(iba-ofa-roots),$(root)/$(shell uname -m)/$(1) $(root)/$(1))))

# $(call iba-ib-core,FIELD): the first word of that field.
iba-ib-core = $(firstword $(shell PATH=$$PATH:/usr/sbin:/sbin \
	modinfo -b $(iba-root)/ -k $(KERNELRELEASE) -F $(1) ib_core 2>/dev/null))

ifneq ($(OFA_DIR),)
iba-ofa := $(OFA_DIR)
else ifeq ($(call iba-ib-core,vermagic),)
# A build host may have a kernel's headers without its modules. A built-in ib_core has no OFED.
iba-ofa := $(if $(filter y,$(CONFIG_INFINIBAND)),none,$(or $(call iba-ofa-tree,$(KERNELRELEASE)),none))
else ifeq ($(call iba-ib-core,intree),Y)
iba-ofa := none
else
# Through weak-updates a kernel loads the OFED of an earlier one, which alone has a tree.
iba-ofa-release := $(call iba-ib-core,vermagic)
iba-ofa := $(or $(call iba-ofa-tree,$(iba-ofa-release)),\
	$(error iba_gsi: $(KERNELRELEASE) loads $(call iba-ib-core,filename), which is not its own, and \
	$(firstword $(iba-ofa-roots)) has no tree for $(iba-ofa-release), which that was built for; \
	install OFED's development package (mlnx-ofa_kernel-devel), or set OFA_DIR))
endif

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
