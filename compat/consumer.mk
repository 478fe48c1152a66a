# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Installed for each kernel, beside the headers and the symbol versions of the
# iba_gsi that was built for it. A dependent module's Kbuild or Makefile says:
#
#	-include $(MODLIB)/iba_gsi/consumer.mk

ifndef IBA_GSI_IN_TREE
iba-gsi-dir := $(dir $(lastword $(MAKEFILE_LIST)))

subdir-ccflags-y += -I$(iba-gsi-dir)include
override KBUILD_EXTRA_SYMBOLS += $(iba-gsi-dir)Module.symvers

# Kernels before 5.18 are C89, which has no declarations in a for.
ifneq ($(filter -std=gnu89,$(KBUILD_CFLAGS)),)
subdir-ccflags-y += -std=gnu11
endif

# The same RDMA stack as iba_gsi's.
OFA_DIR := $(shell cat $(iba-gsi-dir)ofa_dir)
include $(iba-gsi-dir)ofed.mk
endif
