// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/delay.h>

static inline void probe(unsigned int state)
{
	usleep_range_state(1, 2, state);
}
