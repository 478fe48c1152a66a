/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Waiting for a condition, however slow the machine or the kernel.
 */
#ifndef IBA_KUNIT_WAIT_H
#define IBA_KUNIT_WAIT_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/jiffies.h>

/* Long enough for a loaded machine: a test that passes never waits this long. */
#define IBA_TEST_TIMEOUT_MS	20000

/* Sleep until @condition holds. Gives false if it never does. */
#define iba_test_wait(condition) ({						\
	unsigned long __end = jiffies + msecs_to_jiffies(IBA_TEST_TIMEOUT_MS);	\
	bool __met;								\
										\
	while (!(__met = (condition)) && time_before(jiffies, __end))		\
		usleep_range(200, 1000);					\
	__met;									\
})

/* On multi-CPU UML every spinlock costs system calls. */
#define IBA_SLOW_KERNEL		(IS_ENABLED(CONFIG_UML) && IS_ENABLED(CONFIG_SMP))

/* Also serves as the init function of a suite. */
static inline int iba_skip_if_slow(struct kunit *test)
{
	if (IBA_SLOW_KERNEL)
		kunit_skip(test, "left out on multi-CPU UML, for time");
	return 0;
}

#endif /* IBA_KUNIT_WAIT_H */
