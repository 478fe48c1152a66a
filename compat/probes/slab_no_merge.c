// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/slab.h>

static inline slab_flags_t probe(void)
{
	return SLAB_NO_MERGE;
}
