/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Getting received messages to consumers.
 */
#ifndef _GSI_DELIVER_H
#define _GSI_DELIVER_H

#include "service.h"

/* Every processor gets a notice. Anything else goes to one responder after another. */
static inline bool iba_method_is_notice(u8 method)
{
	return method == MMTHD_TRAP || method == MMTHD_REPORT;
}

void iba_deliver_response(struct iba_service *service, IBT_DGRM_ELEMENT *response);
void iba_deliver_work(struct work_struct *work);
bool iba_deliver_in_callback(void);

/* Under RCU. */
void iba_deliver_unsolicited(struct iba_group *group, struct iba_dgrm *message);
bool iba_deliver_offer(struct iba_service *service, struct iba_dgrm *message);
bool iba_deliver_copies(struct iba_service *first, struct iba_dgrm *message);

#endif /* _GSI_DELIVER_H */
