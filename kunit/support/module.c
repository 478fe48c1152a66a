// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/module.h>

MODULE_DESCRIPTION("Code shared by the iba_gsi test suites");
MODULE_LICENSE("Dual BSD/GPL");
