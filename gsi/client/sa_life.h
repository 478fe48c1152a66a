/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the rest of the module tells the SA's helpers.
 */
#ifndef _GSI_CLIENT_SA_LIFE_H
#define _GSI_CLIENT_SA_LIFE_H

#include <iba/gsi_class.h>

void iba_sa_init(void);
void iba_sa_exit(void);
void iba_sa_port_changed(u64 port_guid, enum iba_gsi_event event);

#endif /* _GSI_CLIENT_SA_LIFE_H */
