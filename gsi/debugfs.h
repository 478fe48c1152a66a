/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The files under iba_gsi in debugfs.
 */
#ifndef _GSI_DEBUGFS_H
#define _GSI_DEBUGFS_H

void iba_debugfs_init(void);
void iba_debugfs_exit(void);

#endif /* _GSI_DEBUGFS_H */
