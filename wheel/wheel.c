// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Timers: the slots, driven by one hrtimer under one lock. */
#include <linux/export.h>
#include <linux/mutex.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "internal.h"
#include "wheel.h"

/*
 * A run ends after its slice even if more is due, and the next one starts only
 * after a rest, so tasks get the CPU however many timers expire.
 */
#define IBA_WHEEL_SLICE_US	250
#define IBA_WHEEL_REST_US	50

static LIST_HEAD(iba_wheels);
static DEFINE_MUTEX(iba_wheels_mutex);

/**
 * iba_wheel_now() - read the clock that deadlines refer to
 *
 * Context: Any context.
 * Return: CLOCK_MONOTONIC in microseconds.
 */
u64 iba_wheel_now(void)
{
	return div_u64(ktime_get_ns(), NSEC_PER_USEC);
}
EXPORT_SYMBOL(iba_wheel_now);

static void iba_wheel_program(struct iba_wheel *wheel, u64 wakeup, u64 not_before)
{
	lockdep_assert_held(&wheel->lock);

	wheel->wakeup = wakeup;
	if (wakeup > KTIME_MAX / NSEC_PER_USEC)
		return;
	wheel->programmed++;
	hrtimer_start(&wheel->hrtimer, ns_to_ktime(max(wakeup, not_before) * NSEC_PER_USEC),
		      HRTIMER_MODE_ABS_SOFT);
}

static bool iba_wheel_remove(struct iba_wheel *wheel, struct iba_timer *timer)
{
	lockdep_assert_held(&wheel->lock);

	return iba_slots_remove(&wheel->slots, timer);
}

static void iba_wheel_callback_returned(struct iba_wheel *wheel)
{
	lockdep_assert_held(&wheel->lock);

	wheel->fired++;
	if (wheel->cancel_running) {
		/* The waiter keeps the timer alive. Undo a re-arm before it can fire. */
		iba_wheel_remove(wheel, wheel->running);
		wheel->cancel_running = false;
		wake_up_all(&wheel->callback_done);
	}
	wheel->running = NULL;
}

/* An hrtimer's callback never runs twice at once, so neither do a wheel's. */
static enum hrtimer_restart iba_wheel_run(struct hrtimer *hrtimer)
{
	struct iba_wheel *wheel = container_of(hrtimer, struct iba_wheel, hrtimer);
	struct iba_timer *timer;
	u64 now, next, end;

	spin_lock_irq(&wheel->lock);
	wheel->wakeup = 0;
	now = iba_wheel_now();
	end = now + IBA_WHEEL_SLICE_US;
	do {
		timer = iba_slots_step(&wheel->slots, now);
		wheel->running = timer;
		spin_unlock_irq(&wheel->lock);

		if (timer)
			timer->fn(timer);
		now = iba_wheel_now();

		spin_lock_irq(&wheel->lock);
		if (timer)
			iba_wheel_callback_returned(wheel);
		next = iba_slots_next(&wheel->slots);
	} while (next <= now && now < end);

	/* Not HRTIMER_RESTART: another CPU may have started it just as it fired. */
	iba_wheel_program(wheel, next, now + IBA_WHEEL_REST_US);
	spin_unlock_irq(&wheel->lock);
	return HRTIMER_NORESTART;
}

/**
 * iba_wheel_create() - make a wheel for timers
 * @name: shown in debugfs; the first 31 bytes are copied
 *
 * Context: Process context. Sleeps.
 * Return: the wheel, or NULL without memory.
 */
struct iba_wheel *iba_wheel_create(const char *name)
{
	struct iba_wheel *wheel = kzalloc(sizeof(*wheel), GFP_KERNEL);

	if (!wheel)
		return NULL;
	spin_lock_init(&wheel->lock);
	wheel->wakeup = U64_MAX;
	hrtimer_setup(&wheel->hrtimer, iba_wheel_run, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	init_waitqueue_head(&wheel->callback_done);
	strscpy(wheel->name, name ?: "unnamed", sizeof(wheel->name));

	mutex_lock(&iba_wheels_mutex);
	list_add_tail(&wheel->node, &iba_wheels);
	mutex_unlock(&iba_wheels_mutex);
	return wheel;
}
EXPORT_SYMBOL(iba_wheel_create);

/**
 * iba_wheel_destroy() - stop a wheel and free it
 * @wheel: the wheel, or NULL
 *
 * On return no callback runs or will run. Timers that were still pending are
 * forgotten: they may be freed, or set up again with iba_timer_init().
 *
 * Context: Process context. Sleeps. Hold no lock that a callback takes.
 */
void iba_wheel_destroy(struct iba_wheel *wheel)
{
	if (!wheel)
		return;
	mutex_lock(&iba_wheels_mutex);
	list_del(&wheel->node);
	mutex_unlock(&iba_wheels_mutex);

	hrtimer_cancel(&wheel->hrtimer);
	kfree(wheel);
}
EXPORT_SYMBOL(iba_wheel_destroy);

/**
 * iba_timer_init() - set up a timer that is not pending
 * @timer: the timer
 * @wheel: the wheel that it will run on
 * @fn: its callback, which runs in softirq context
 *
 * Context: Any context.
 */
void iba_timer_init(struct iba_timer *timer, struct iba_wheel *wheel,
		    void (*fn)(struct iba_timer *timer))
{
	*timer = (struct iba_timer){ .wheel = wheel, .fn = fn };
}
EXPORT_SYMBOL(iba_timer_init);

/* The only case of arming that reads the clock or touches the hrtimer. */
noinline bool iba_timer_arm_earliest(struct iba_timer *timer, u64 deadline_us)
{
	struct iba_wheel *wheel = timer->wheel;
	bool pending;

	iba_slots_catch_up(&wheel->slots, iba_wheel_now());
	pending = iba_slots_add(&wheel->slots, timer, deadline_us);
	if (timer->deadline < wheel->wakeup)
		iba_wheel_program(wheel, timer->deadline, 0);
	return pending;
}

/**
 * iba_timer_arm() - set a timer's deadline, replacing any that it has
 * @timer: the timer
 * @deadline_us: an absolute time; one in the past fires at the next chance
 *
 * Context: Any context.
 * Return: true if it was pending; the callback then runs only for the new deadline.
 */
bool iba_timer_arm(struct iba_timer *timer, u64 deadline_us)
{
	struct iba_wheel *wheel = timer->wheel;
	unsigned long flags;
	bool pending;

	spin_lock_irqsave(&wheel->lock, flags);
	pending = iba_wheel_add(wheel, timer, deadline_us);
	spin_unlock_irqrestore(&wheel->lock, flags);
	return pending;
}
EXPORT_SYMBOL(iba_timer_arm);

/**
 * iba_timer_cancel() - disarm a timer without waiting
 * @timer: the timer
 *
 * Context: Any context.
 * Return: true if it was pending; the callback then does not run for that
 * arming. After false, the callback may be running or about to.
 */
bool iba_timer_cancel(struct iba_timer *timer)
{
	struct iba_wheel *wheel = timer->wheel;
	unsigned long flags;
	bool pending;

	/* The hrtimer stays: one needless run is cheaper than moving it each time. */
	spin_lock_irqsave(&wheel->lock, flags);
	pending = iba_wheel_remove(wheel, timer);
	spin_unlock_irqrestore(&wheel->lock, flags);
	return pending;
}
EXPORT_SYMBOL(iba_timer_cancel);

/**
 * iba_timer_cancel_sync() - disarm a timer and wait for its callback
 * @timer: the timer, which its callback must not free meanwhile
 *
 * On return the timer is idle, even if the callback armed it again, provided
 * that nobody else arms it.
 *
 * Context: Process context. Sleeps.
 * Return: true if it was pending when called.
 */
bool iba_timer_cancel_sync(struct iba_timer *timer)
{
	struct iba_wheel *wheel = timer->wheel;
	unsigned long fired;
	bool pending;

	might_sleep();

	spin_lock_irq(&wheel->lock);
	pending = iba_wheel_remove(wheel, timer);
	if (wheel->running == timer) {
		wheel->cancel_running = true;
		fired = wheel->fired;
		wait_event_lock_irq(wheel->callback_done, wheel->fired != fired, wheel->lock);
	}
	spin_unlock_irq(&wheel->lock);
	return pending;
}
EXPORT_SYMBOL(iba_timer_cancel_sync);

/* Pick up to @max pending timers, from the earliest slots. The caller keeps them alive. */
unsigned int iba_wheel_sample(struct iba_wheel *wheel, struct iba_timer **timers, unsigned int max)
{
	struct iba_timer *timer;
	unsigned int i, n = 0;
	unsigned long flags;

	spin_lock_irqsave(&wheel->lock, flags);
	for_each_set_bit(i, wheel->slots.used, IBA_SLOTS) {
		hlist_for_each_entry(timer, &wheel->slots.slot[i].timers, node) {
			if (n == max)
				break;
			timers[n++] = timer;
		}
	}
	spin_unlock_irqrestore(&wheel->lock, flags);
	return n;
}

static void iba_wheel_show(struct seq_file *m, struct iba_wheel *wheel)
{
	unsigned long pending, fired, programmed;

	spin_lock_irq(&wheel->lock);
	pending = wheel->slots.count;
	fired = wheel->fired;
	programmed = wheel->programmed;
	spin_unlock_irq(&wheel->lock);

	seq_printf(m, "%*pE: pending %lu fired %lu hrtimer_starts %lu\n",
		   (int)strlen(wheel->name), wheel->name, pending, fired, programmed);
}

int iba_wheels_show(struct seq_file *m, void *unused)
{
	struct iba_wheel *wheel;

	mutex_lock(&iba_wheels_mutex);
	list_for_each_entry(wheel, &iba_wheels, node)
		iba_wheel_show(m, wheel);
	mutex_unlock(&iba_wheels_mutex);
	return 0;
}
