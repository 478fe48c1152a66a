/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Module parameters that are a number of bytes: "65536", "64K", "32MiB", "1g".
 */
#ifndef _IBA_POOL_SIZE_PARAM_H
#define _IBA_POOL_SIZE_PARAM_H

#include <linux/moduleparam.h>

/**
 * struct iba_size_param - the argument of iba_size_param_ops
 * @value: the setting; it can change at any time, so use READ_ONCE()
 * @min: the least that is accepted
 * @max: the most that is accepted
 */
struct iba_size_param {
	unsigned long value;
	unsigned long min;
	unsigned long max;
};

extern const struct kernel_param_ops iba_size_param_ops;

#endif /* _IBA_POOL_SIZE_PARAM_H */
