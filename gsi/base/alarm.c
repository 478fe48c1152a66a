// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Alarms.
 */
#include "gsi/base/alarm.h"

static bool alarm_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct iba_alarm, rb)->at < rb_entry(b, struct iba_alarm, rb)->at;
}

void iba_alarm_stop(struct iba_alarm *alarm)
{
	if (alarm->at == IBA_NEVER)
		return;
	if (alarm->in_list)
		list_del(&alarm->node);
	else
		rb_erase_cached(&alarm->rb, &alarm->alarms->tree);
	alarm->at = IBA_NEVER;
}

/* Has the callback run at @deadline, or before. */
void iba_alarm_by(struct iba_alarm *alarm, u64 deadline)
{
	struct iba_alarms *alarms = alarm->alarms;

	if (deadline >= alarm->at)
		return;
	iba_alarm_stop(alarm);
	alarm->at = deadline;
	alarm->in_list = list_empty(&alarms->list) ||
			 list_last_entry(&alarms->list, struct iba_alarm, node)->at <= deadline;
	if (alarm->in_list)
		list_add_tail(&alarm->node, &alarms->list);
	else
		rb_add_cached(&alarm->rb, &alarms->tree, alarm_less);
}

/* Runs the earliest alarm. Returns false if none is due. */
bool iba_alarms_ring(struct iba_alarms *alarms, u64 now)
{
	struct iba_alarm *alarm = iba_alarms_first(alarms);

	if (!alarm || alarm->at > now)
		return false;
	iba_alarm_stop(alarm);
	alarm->fn(alarm, now);
	return true;
}
