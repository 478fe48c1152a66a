// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Leaving half of a CPU to ordinary tasks.
 *
 * Callbacks run at the priority of the receive handlers, which would otherwise starve
 * them. At that priority a flood would starve everything else. So each slice of CPU
 * time that a registration uses books twice its length on that CPU, behind the bookings
 * of other registrations. The slice after the next begins only once that time is past,
 * so a registration that uses little never waits. Nor does any while the CPU has nothing
 * else to run.
 */
#include <linux/delay.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/timekeeping.h>

#include "gsi/agent/ration.h"

/* Long against the cost of a rest, and short against a request's timeout. */
#define SLICE_NS	(4 * NSEC_PER_MSEC)
/* Shorter times are not worth a call of the scheduler. */
#define BRIEF_NS	(100 * NSEC_PER_USEC)

/* A worker that moves or is preempted may lose one update, which costs one slice. */
static DEFINE_PER_CPU(u64, booked_until);

static u64 runtime(void)
{
	/* A tick may add to it meanwhile, and either value will do. */
	return data_race(current->se.sum_exec_runtime);
}

static unsigned long switches(void)
{
	/* Likewise for a preemption. */
	return data_race(current->nvcsw + current->nivcsw);
}

void iba_ration_begin(struct iba_ration *ration)
{
	ration->tick = jiffies;
	ration->looked_at = ktime_get_ns();
	ration->runtime = runtime();
	ration->switches = switches();
}

static void rest_until(u64 until, const bool *hurry)
{
	u64 nap = BRIEF_NS, now;

	while ((now = ktime_get_ns()) < until && !READ_ONCE(*hurry)) {
		if (single_task_running()) {
			this_cpu_write(booked_until, now);
			return;
		}
		usleep_range_state(div_u64(min(nap, until - now), NSEC_PER_USEC),
				   div_u64(nap, NSEC_PER_USEC), TASK_IDLE);
		nap = min_t(u64, 4 * nap, SLICE_NS);
	}
}

/* Counts the time since iba_ration_begin(), and rests if that is due. @hurry ends a rest. */
void iba_ration_pay(struct iba_ration *ration, const bool *hurry)
{
	u64 spent = ktime_get_ns() - ration->looked_at;

	if (spent > BRIEF_NS && ration->switches != switches()) {
		/* Only the scheduler knows how much of that was ours. This updates its count. */
		schedule();
		spent = min(spent, runtime() - ration->runtime);
	} else if (spent > BRIEF_NS) {
		cond_resched();
	}

	ration->used += spent;
	if (ration->used >= SLICE_NS) {
		rest_until(ration->paid_at, hurry);
		ration->paid_at = max(this_cpu_read(booked_until), ktime_get_ns()) +
				  2 * ration->used;
		this_cpu_write(booked_until, ration->paid_at);
		ration->used = 0;
	}
}
