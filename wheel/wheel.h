/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The wheel itself, private to wheel/. */
#ifndef IBA_WHEEL_WHEEL_H
#define IBA_WHEEL_WHEEL_H

#include <linux/hrtimer.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "slots.h"

struct iba_wheel {
	spinlock_t lock;		/* guards the members down to ->slots, and the timers */
	u64 wakeup;			/* earlier deadlines need the hrtimer moved */
	struct iba_timer *running;	/* may be freed by its callback: only compare it */
	bool cancel_running;		/* iba_timer_cancel_sync() waits for ->running */
	unsigned long fired;		/* callbacks that have returned */
	unsigned long programmed;	/* times that the hrtimer was started */
	struct iba_slots slots;

	struct hrtimer hrtimer;
	wait_queue_head_t callback_done;
	struct list_head node;
	char name[32];
};

bool iba_timer_arm_earliest(struct iba_timer *timer, u64 deadline_us);
unsigned int iba_wheel_sample(struct iba_wheel *wheel, struct iba_timer **timers, unsigned int max);

/* iba_timer_arm(), for a caller that holds the wheel's lock. */
static __always_inline bool iba_wheel_add(struct iba_wheel *wheel, struct iba_timer *timer,
					  u64 deadline_us)
{
	lockdep_assert_held(&wheel->lock);

	if (likely(deadline_us >= wheel->wakeup))
		return iba_slots_add(&wheel->slots, timer, deadline_us);
	return iba_timer_arm_earliest(timer, deadline_us);
}

#endif /* IBA_WHEEL_WHEEL_H */
