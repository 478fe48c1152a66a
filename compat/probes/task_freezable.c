// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/completion.h>
#include <linux/sched.h>

static inline int probe(struct completion *done)
{
	return wait_for_completion_state(done, TASK_KILLABLE | TASK_FREEZABLE_UNSAFE);
}
