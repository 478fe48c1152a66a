/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Following the RDMA devices of the host.
 */
#ifndef _GSI_DEVICE_H
#define _GSI_DEVICE_H

int iba_devices_init(void);
void iba_devices_exit(void);

#endif /* _GSI_DEVICE_H */
