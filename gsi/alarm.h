/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Alarms: wheel timers whose callbacks run under a port's lock.
 *
 * An alarm only ever moves earlier, so a deadline that keeps receding costs one
 * comparison. Its callback may therefore be early: it works out what is due from
 * its owner's state, and sets the alarm again for the rest.
 */
#ifndef _GSI_ALARM_H
#define _GSI_ALARM_H

#include <linux/limits.h>

#include <iba/wheel.h>

struct iba_alarm;
struct iba_port;

typedef void iba_alarm_fn(struct iba_alarm *alarm, u64 now);

/**
 * struct iba_alarm - guarded by its port's lock
 * @timer: on the module's wheel
 * @at: when it fires; U64_MAX if it is not set, and 0 once it is stopped
 * @port: whose lock to take
 * @fn: may free the alarm
 */
struct iba_alarm {
	struct iba_timer timer;
	u64 at;
	struct iba_port *port;
	iba_alarm_fn *fn;
};

void iba_alarm_init(struct iba_alarm *alarm, struct iba_port *port, iba_alarm_fn *fn);
bool iba_alarm_stop(struct iba_alarm *alarm);

/* Has the callback run at @deadline, or before. */
static inline void iba_alarm_by(struct iba_alarm *alarm, u64 deadline)
{
	if (deadline < alarm->at) {
		alarm->at = deadline;
		iba_timer_arm(&alarm->timer, deadline);
	}
}

#endif /* _GSI_ALARM_H */
