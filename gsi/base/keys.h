/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The secrets that a MAD can carry.
 */
#ifndef _GSI_BASE_KEYS_H
#define _GSI_BASE_KEYS_H

#include <linux/types.h>

void iba_keys_blank(void *mad, u32 length);

#endif /* _GSI_BASE_KEYS_H */
