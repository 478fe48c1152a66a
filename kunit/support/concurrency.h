/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Running a test's code in a hard IRQ or in a thread.
 *
 * A failed KUNIT_ASSERT ends the test's thread, stack and all. So between
 * starting and stopping an IRQ source or a thread, use only KUNIT_EXPECT.
 */
#ifndef IBA_KUNIT_CONCURRENCY_H
#define IBA_KUNIT_CONCURRENCY_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/sched/task.h>

/* Keep the CPU busy, as a slow callback would. Any context. */
static inline void iba_test_busy(unsigned int us)
{
	udelay(us);
}

/* Calls a function over and over from a real timer interrupt. */
struct iba_test_irq {
	struct hrtimer timer;
	void (*fn)(void *arg);
	void *arg;
	unsigned int period_us;
	atomic_t calls;
	atomic_t calls_outside_hardirq;
};

static inline enum hrtimer_restart iba_test_irq_fire(struct hrtimer *timer)
{
	struct iba_test_irq *irq = container_of(timer, struct iba_test_irq, timer);

	if (!in_hardirq())
		atomic_inc(&irq->calls_outside_hardirq);
	irq->fn(irq->arg);
	atomic_inc(&irq->calls);
	/* From now, so that a slow kernel still gets the whole period for its tasks. */
	hrtimer_set_expires(timer, ktime_add_us(ktime_get(), irq->period_us));
	return HRTIMER_RESTART;
}

/* @irq must not be on the stack. */
static inline void iba_test_irq_start(struct iba_test_irq *irq, unsigned int period_us,
				      void (*fn)(void *arg), void *arg)
{
	*irq = (struct iba_test_irq){ .fn = fn, .arg = arg, .period_us = period_us };
	/* Not _HARD, under which lockdep would forbid spinlock_t for PREEMPT_RT's sake. */
	hrtimer_setup(&irq->timer, iba_test_irq_fire, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&irq->timer, ns_to_ktime(period_us * NSEC_PER_USEC), HRTIMER_MODE_REL);
}

static inline unsigned int iba_test_irq_calls(const struct iba_test_irq *irq)
{
	return atomic_read(&irq->calls);
}

/* Stop it, and check that it ran, and only ever in hard-IRQ context. */
static inline void iba_test_irq_stop(struct kunit *test, struct iba_test_irq *irq)
{
	hrtimer_cancel(&irq->timer);
	KUNIT_EXPECT_GT(test, iba_test_irq_calls(irq), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&irq->calls_outside_hardirq), 0);
}

/*
 * Run @fn in a thread bound to CPU @index, modulo the number of CPUs. It may
 * return at any time. NULL, after failing the test, if there is no thread.
 */
static inline struct task_struct *iba_test_thread(struct kunit *test, unsigned int index,
						  int (*fn)(void *arg), void *arg)
{
	struct task_struct *task = kthread_create(fn, arg, "iba_test/%u", index);

	if (IS_ERR(task)) {
		KUNIT_FAIL(test, "no thread: %pe", task);
		return NULL;
	}
	get_task_struct(task);
	kthread_bind(task, cpumask_local_spread(index, NUMA_NO_NODE));
	wake_up_process(task);
	return task;
}

/* Make kthread_should_stop() true, and wait. Gives the result, or -EINTR if it never ran. */
static inline int iba_test_thread_stop(struct task_struct *task)
{
	int ret;

	if (!task)
		return -ESRCH;
	ret = kthread_stop(task);
	put_task_struct(task);
	return ret;
}

#endif /* IBA_KUNIT_CONCURRENCY_H */
