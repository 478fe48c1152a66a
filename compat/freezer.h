/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Freezable sleeps before 6.1. There the freezer knows no task state: a sleeper
 * asks to be passed over, and freezes itself when it wakes.
 */
#ifndef IBA_COMPAT_FREEZER_H
#define IBA_COMPAT_FREEZER_H

#include <linux/completion.h>
#include <linux/freezer.h>
#include <linux/wait.h>

/* No kernel uses this bit of a state, and it never reaches the scheduler. */
#define TASK_FREEZABLE_UNSAFE	0x40000000

/* Returns the state to sleep in. */
static inline unsigned int iba_compat_sleep_begin(unsigned int state)
{
	if (state & TASK_FREEZABLE_UNSAFE)
		freezer_do_not_count();
	return state & ~TASK_FREEZABLE_UNSAFE;
}

static inline void iba_compat_sleep_end(void)
{
#ifdef CONFIG_FREEZER
	if (current->flags & PF_FREEZER_SKIP)
		freezer_count_unsafe();
#endif
}

/* For TASK_KILLABLE and TASK_UNINTERRUPTIBLE. */
static inline int iba_compat_wait_for_completion(struct completion *done, unsigned int state)
{
	int err = 0;

	if (iba_compat_sleep_begin(state) == TASK_KILLABLE)
		err = wait_for_completion_killable(done);
	else
		wait_for_completion(done);
	iba_compat_sleep_end();
	return err;
}

static inline void iba_compat_finish_wait(wait_queue_head_t *queue, wait_queue_entry_t *entry)
{
	finish_wait(queue, entry);
	iba_compat_sleep_end();
}

#define wait_for_completion_state iba_compat_wait_for_completion
#define prepare_to_wait(queue, entry, state) \
	prepare_to_wait(queue, entry, iba_compat_sleep_begin(state))
#define finish_wait iba_compat_finish_wait

#endif /* IBA_COMPAT_FREEZER_H */
