/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the SA's helpers share. They ask on a registration of the module's own,
 * because their questions serve several consumers, and outlive each.
 */
#ifndef _GSI_CLIENT_SA_H
#define _GSI_CLIENT_SA_H

#include <iba/gsi_sa.h>

#include "gsi/api/calls.h"

FSTATUS iba_sa_own_open(void);
void iba_sa_own_close(void);
FSTATUS iba_sa_own_start(u8 version, u64 port_guid, const struct iba_sa_request *request,
			 u32 record_size, iba_sa_query_fn *done, void *context, u32 *id);
void iba_sa_own_cancel(u32 id);
FSTATUS iba_sa_own_wait(u64 port_guid, const struct iba_sa_request *request, u32 record_size,
			struct iba_gsi_answer *answer, struct iba_sa_table *table);

#endif /* _GSI_CLIENT_SA_H */
