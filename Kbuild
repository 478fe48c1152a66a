# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

obj-m += iba_gsi.o
include $(sort $(wildcard $(src)/*/objects.mk))

# Any of softhca, samples and kunit. They are built only on request.
obj-m += $(addsuffix /,$(IBA_EXTRAS))

subdir-ccflags-y += -I$(src)/include -I$(src) -I$(obj) -include $(src)/compat/compat.h

# Kernels before 5.18 are C89, which has no declarations in a for.
ifneq ($(filter -std=gnu89,$(KBUILD_CFLAGS)),)
subdir-ccflags-y += -std=gnu11
endif

# Checks too slow for production, where the kernel has such checks itself.
ifneq ($(CONFIG_KASAN)$(CONFIG_KCSAN),)
subdir-ccflags-y += -DIBA_DEBUG
endif

# Keeps the samples from finding an installed iba_gsi through consumer.mk.
export IBA_GSI_IN_TREE := y

include $(src)/compat/ofed.mk
include $(src)/compat/require.mk
include $(src)/compat/probes.mk

$(addprefix $(obj)/,$(iba_gsi-y) $(IBA_EXTRAS)): $(obj)/compat/probes.h
