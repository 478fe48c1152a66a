/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Alarms: all the deadlines of one port, in order. They have no clock and no
 * lock of their own, so an alarm that has been stopped can be freed at once.
 *
 * An alarm only ever moves earlier, so a deadline that keeps receding costs one
 * comparison. Its callback may therefore be early: it works out what is due from
 * its owner's state, and sets the alarm again for the rest.
 */
#ifndef _GSI_BASE_ALARM_H
#define _GSI_BASE_ALARM_H

#include <linux/limits.h>
#include <linux/rbtree.h>

#define IBA_NEVER	U64_MAX

struct iba_alarm;

/* May free the alarm, or set it again. */
typedef void iba_alarm_fn(struct iba_alarm *alarm, u64 now);

/* Empty when zeroed. */
struct iba_alarms {
	struct rb_root_cached tree;
};

/**
 * struct iba_alarm - one deadline
 * @rb: among @alarms, while it is set
 * @at: in microseconds, or IBA_NEVER
 * @alarms: where it belongs
 * @fn: its callback
 */
struct iba_alarm {
	struct rb_node rb;
	u64 at;
	struct iba_alarms *alarms;
	iba_alarm_fn *fn;
};

void iba_alarm_by(struct iba_alarm *alarm, u64 deadline);
void iba_alarm_stop(struct iba_alarm *alarm);
bool iba_alarms_ring(struct iba_alarms *alarms, u64 now);

static inline void iba_alarm_init(struct iba_alarm *alarm, struct iba_alarms *alarms,
				  iba_alarm_fn *fn)
{
	alarm->at = IBA_NEVER;
	alarm->alarms = alarms;
	alarm->fn = fn;
}

/* The earliest deadline, or IBA_NEVER. */
static inline u64 iba_alarms_next(const struct iba_alarms *alarms)
{
	const struct rb_node *first = rb_first_cached(&alarms->tree);

	return first ? rb_entry(first, struct iba_alarm, rb)->at : IBA_NEVER;
}

#endif /* _GSI_BASE_ALARM_H */
