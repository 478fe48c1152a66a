// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Alarms.
 */
#include "alarm.h"
#include "main.h"
#include "port.h"

/* A softirq is an RCU reader, which keeps both the alarm and its port in memory. */
static void alarm_fire(struct iba_timer *timer)
{
	struct iba_alarm *alarm = container_of(timer, struct iba_alarm, timer);
	struct iba_port *port = alarm->port;

	iba_port_lock(port);
	/* If it is pending, it was set again while this call waited for the lock. */
	if (alarm->at && !iba_timer_pending(timer)) {
		alarm->at = U64_MAX;
		alarm->fn(alarm, iba_port_now(port));
	}
	iba_port_unlock(port);
}

void iba_alarm_init(struct iba_alarm *alarm, struct iba_port *port, iba_alarm_fn *fn)
{
	iba_timer_init(&alarm->timer, iba_gsi_wheel, alarm_fire);
	alarm->at = U64_MAX;
	alarm->port = port;
	alarm->fn = fn;
}

/*
 * Stops an alarm for good. Returns true if it may be freed at once. Otherwise
 * its timer may be waiting for the lock, and it must outlast a grace period.
 */
bool iba_alarm_stop(struct iba_alarm *alarm)
{
	bool set = alarm->at != U64_MAX;

	lockdep_assert_held(&alarm->port->lock);
	if (set)
		iba_timer_cancel(&alarm->timer);
	alarm->at = 0;
	return !set;
}
