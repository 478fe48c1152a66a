/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Getting received messages to consumers.
 */
#ifndef _GSI_AGENT_DELIVER_H
#define _GSI_AGENT_DELIVER_H

#include "gsi/agent/claim.h"
#include "gsi/link/arrival.h"

/* deliver.c */
struct iba_label iba_label_of_segment(const struct iba_arrival *arrival);
bool iba_deliver_reassembled(struct iba_owner *owner, struct iba_dgrm *message,
			     struct iba_port *port);
void iba_deliver_repeated(struct iba_owner *owner, const struct iba_arrival *arrival);
void iba_deliver_unsolicited(struct iba_group *group, struct iba_dgrm *message);
void iba_deliver_onward(struct iba_registration *reg, struct iba_dgrm *message);
void iba_deliver_busy(struct iba_registration *reg, struct iba_dgrm *request, int err);

/* worker.c */
void iba_worker_respond(struct iba_owner *owner, struct iba_dgrm *response);
void iba_worker_run(struct work_struct *work);
bool iba_worker_is_current(void);

/* sort.c */
void iba_sort_arrival(const struct iba_arrival *arrival);

#endif /* _GSI_AGENT_DELIVER_H */
