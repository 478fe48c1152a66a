# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# One line for a kernel that cannot work, in place of a page of errors.
# probes/fit.c does the same for a kernel that is too old.

ifdef CONFIG_MODULES
ifndef CONFIG_64BIT
$(error iba_gsi needs a 64-bit kernel, which $(KERNELRELEASE) is not)
endif
ifeq ($(iba-ofa)$(CONFIG_INFINIBAND),none)
$(error iba_gsi needs CONFIG_INFINIBAND, which $(KERNELRELEASE) lacks)
endif
endif

# Says which RDMA stack was chosen, and records it for consumer.mk.
iba-stack := $(if $(filter none,$(iba-ofa)),the kernel's own,OFED in $(iba-ofa))
filechk_iba_stack = echo $(iba-ofa)
targets += compat/ofa_dir

# The filechk of older kernels reads the first prerequisite, so that must be a file.
$(obj)/compat/ofa_dir: $(src)/compat/ofed.mk FORCE
	@$(kecho) "  RDMA    $(iba-stack)"
	$(call filechk,iba_stack)
