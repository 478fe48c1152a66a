/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the SA's helpers share. They ask on registrations of the module's own,
 * because their questions serve several consumers, and outlive each.
 */
#ifndef _GSI_CLIENT_SA_H
#define _GSI_CLIENT_SA_H

#include <iba/gsi_sa.h>

#include "gsi/api/calls.h"

/* Each has a registration, so that no burst of questions can hold up the renewal of a lease. */
enum iba_sa_purpose { IBA_SA_ASKING, IBA_SA_KEEPING, IBA_SA_PURPOSES };

FSTATUS iba_sa_own_open(void);
void iba_sa_own_close(void);
FSTATUS iba_sa_own_start(enum iba_sa_purpose purpose, u8 version, u64 port_guid,
			 const struct iba_sa_request *request, u32 record_size,
			 iba_sa_query_fn *done, void *context, u32 *id);
void iba_sa_own_cancel(enum iba_sa_purpose purpose, u32 id);
FSTATUS iba_sa_own_wait(u64 port_guid, const struct iba_sa_request *request, u32 record_size,
			struct iba_gsi_answer *answer, struct iba_sa_table *table);

#endif /* _GSI_CLIENT_SA_H */
