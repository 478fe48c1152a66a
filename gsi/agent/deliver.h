/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Getting received messages to consumers.
 */
#ifndef _GSI_AGENT_DELIVER_H
#define _GSI_AGENT_DELIVER_H

#include "gsi/agent/registration.h"
#include "gsi/link/arrival.h"

/* deliver.c */
void iba_deliver_upcall(struct iba_registration *reg, struct iba_upcall *upcall,
			iba_upcall_fn run);
void iba_deliver_response(struct iba_owner *owner, struct iba_dgrm *response);
bool iba_deliver_reassembled(struct iba_owner *owner, struct iba_dgrm *message,
			     struct iba_port *port);
void iba_deliver_unsolicited(struct iba_group *group, struct iba_dgrm *message);
void iba_deliver_work(struct work_struct *work);
bool iba_deliver_in_callback(void);

/* sort.c */
void iba_sort_arrival(const struct iba_arrival *arrival);

#endif /* _GSI_AGENT_DELIVER_H */
