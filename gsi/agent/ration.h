/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How much of a CPU callbacks may take.
 */
#ifndef _GSI_AGENT_RATION_H
#define _GSI_AGENT_RATION_H

#include <linux/jiffies.h>
#include <linux/types.h>

/**
 * struct iba_ration - one registration's use of CPUs, known to its worker alone
 * @tick: jiffies when the worker last looked
 * @looked_at: the time then, in nanoseconds like the rest
 * @runtime: what the scheduler had counted for the worker's thread by then
 * @switches: how often that had left its CPU
 * @used: CPU time since the last slice was booked
 * @paid_at: when ordinary tasks will have had as much as that slice
 */
struct iba_ration {
	unsigned long tick;
	u64 looked_at;
	u64 runtime;
	unsigned long switches;
	u64 used;
	u64 paid_at;
};

void iba_ration_begin(struct iba_ration *ration);
void iba_ration_pay(struct iba_ration *ration, const bool *hurry);

/*
 * After each callback. One that posts wakes a worker of the RDMA core, and giving way
 * to that every time would cost two task switches a message. So this acts once a tick.
 */
static inline void iba_ration_step(struct iba_ration *ration, const bool *hurry)
{
	if (!time_after(jiffies, ration->tick))
		return;
	iba_ration_pay(ration, hurry);
	iba_ration_begin(ration);
}

#endif /* _GSI_AGENT_RATION_H */
