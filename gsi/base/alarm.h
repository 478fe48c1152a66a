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
#include <linux/list.h>
#include <linux/rbtree.h>

#define IBA_NEVER	U64_MAX

struct iba_alarm;

/* May free the alarm, or set it again. */
typedef void iba_alarm_fn(struct iba_alarm *alarm, u64 now);

/**
 * struct iba_alarms - those that are set
 * @list: those that were set in order, as requests with one timeout are
 * @tree: the others
 */
struct iba_alarms {
	struct list_head list;
	struct rb_root_cached tree;
};

/**
 * struct iba_alarm - one deadline
 * @node: among @alarms, while it is set and @in_list
 * @rb: likewise, while it is not
 * @at: in microseconds, or IBA_NEVER
 * @alarms: where it belongs
 * @fn: its callback
 * @in_list: see above
 */
struct iba_alarm {
	union {
		struct list_head node;
		struct rb_node rb;
	};
	u64 at;
	struct iba_alarms *alarms;
	iba_alarm_fn *fn;
	bool in_list;
};

void iba_alarm_by(struct iba_alarm *alarm, u64 deadline);
void iba_alarm_stop(struct iba_alarm *alarm);
bool iba_alarms_ring(struct iba_alarms *alarms, u64 now);

static inline void iba_alarms_init(struct iba_alarms *alarms)
{
	INIT_LIST_HEAD(&alarms->list);
	alarms->tree = RB_ROOT_CACHED;
}

static inline void iba_alarm_init(struct iba_alarm *alarm, struct iba_alarms *alarms,
				  iba_alarm_fn *fn)
{
	alarm->at = IBA_NEVER;
	alarm->alarms = alarms;
	alarm->fn = fn;
}

static inline struct iba_alarm *iba_alarms_first(struct iba_alarms *alarms)
{
	struct iba_alarm *a = list_first_entry_or_null(&alarms->list, struct iba_alarm, node);
	struct iba_alarm *b = rb_entry_safe(rb_first_cached(&alarms->tree), struct iba_alarm, rb);

	return !a || (b && b->at < a->at) ? b : a;
}

/* The earliest deadline, or IBA_NEVER. */
static inline u64 iba_alarms_next(struct iba_alarms *alarms)
{
	const struct iba_alarm *first = iba_alarms_first(alarms);

	return first ? first->at : IBA_NEVER;
}

#endif /* _GSI_BASE_ALARM_H */
