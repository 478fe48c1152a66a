/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The cache of resolved addresses.
 */
#ifndef _GSI_CLIENT_SA_PATH_H
#define _GSI_CLIENT_SA_PATH_H

#include "gsi/client/sa.h"

void iba_paths_cancel(struct iba_registration *reg);
void iba_paths_port_changed(u64 port_guid);
void iba_paths_exit(void);

#endif /* _GSI_CLIENT_SA_PATH_H */
