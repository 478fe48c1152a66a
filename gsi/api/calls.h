/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the calls that take a registration share.
 */
#ifndef _GSI_API_CALLS_H
#define _GSI_API_CALLS_H

#include "gsi/agent/registration.h"
#include "gsi/api/handle.h"

/* check.c */
struct iba_port *iba_send_check(struct iba_send *send, const struct iba_registration *reg,
				const IBT_DGRM_ELEMENT *element);

/* register.c */
void iba_registrations_exit(void);

/* Under RCU or the registry's mutex. */
static inline struct iba_registration *iba_registration_lookup(IB_HANDLE handle)
{
	return iba_handle_lookup(handle, IBA_HANDLE_REGISTRATION);
}

#endif /* _GSI_API_CALLS_H */
