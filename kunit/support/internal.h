/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the files of the rig share.
 */
#ifndef IBA_KUNIT_INTERNAL_H
#define IBA_KUNIT_INTERNAL_H

#include "rig.h"

void iba_rig_observe(struct iba_rig *rig);
u8 iba_rig_response_method(u8 method);
struct iba_rig_message *iba_rig_message_alloc(u32 length);
void iba_rig_message_check(struct iba_rig_message *message, const struct iba_rig_class *class);
void iba_rig_log_add(struct iba_rig_log *log, struct iba_rig_message *message);
void iba_rig_log_free(struct iba_rig_log *log);
struct iba_rig_mad iba_rig_reply_to(const struct iba_rig_message *request, bool rmpp, u32 length);

#endif /* IBA_KUNIT_INTERNAL_H */
