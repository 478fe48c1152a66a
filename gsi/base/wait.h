/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Waiting for as long as a peer or a consumer takes, without making suspend fail.
 *
 * The waiter is frozen where it sleeps. As with a call to an NFS server, it may hold
 * locks of its own there: refusing to freeze would not release them either.
 */
#ifndef _GSI_BASE_WAIT_H
#define _GSI_BASE_WAIT_H

#include <linux/completion.h>
#include <linux/sched.h>
#include <linux/wait.h>

#define IBA_TASK_WAITING	(TASK_KILLABLE | TASK_FREEZABLE_UNSAFE)

static inline void iba_wait(struct completion *done)
{
	wait_for_completion_state(done, TASK_UNINTERRUPTIBLE | TASK_FREEZABLE_UNSAFE);
}

/* Returns 0, or -ERESTARTSYS for a fatal signal. */
static inline int iba_wait_killable(struct completion *done)
{
	return wait_for_completion_state(done, IBA_TASK_WAITING);
}

#endif /* _GSI_BASE_WAIT_H */
