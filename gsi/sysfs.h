/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Each port's directory in /sys/class/iba_gsi.
 */
#ifndef _GSI_SYSFS_H
#define _GSI_SYSFS_H

struct iba_port;

int iba_sysfs_init(void);
void iba_sysfs_exit(void);
void iba_sysfs_add_port(struct iba_port *port);
void iba_sysfs_remove_port(struct iba_port *port);

#endif /* _GSI_SYSFS_H */
