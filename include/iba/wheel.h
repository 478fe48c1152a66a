/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The event wheel: any number of timers, or of events found by a key, on one
 * hrtimer.
 *
 * A deadline is an absolute time on the clock of iba_wheel_now(). Nothing fires
 * before its deadline, and the arming call never runs a callback itself. One
 * wheel's callbacks run one at a time, in softirq context, without its lock.
 */
#ifndef IBA_WHEEL_H
#define IBA_WHEEL_H

#include <linux/list.h>
#include <linux/spinlock_types.h>
#include <linux/types.h>

struct iba_keyed;
struct iba_wheel;

/**
 * struct iba_timer - a timer, to be embedded in its owner
 *
 * Set it up with iba_timer_init(). Its callback may arm it again or free it.
 */
struct iba_timer {
	/* private: */
	struct hlist_node node;
	u64 deadline;
	struct iba_wheel *wheel;
	void (*fn)(struct iba_timer *timer);
};

u64 iba_wheel_now(void);
struct iba_wheel *iba_wheel_create(const char *name);
void iba_wheel_destroy(struct iba_wheel *wheel);

void iba_timer_init(struct iba_timer *timer, struct iba_wheel *wheel,
		    void (*fn)(struct iba_timer *timer));
bool iba_timer_arm(struct iba_timer *timer, u64 deadline_us);
bool iba_timer_cancel(struct iba_timer *timer);
bool iba_timer_cancel_sync(struct iba_timer *timer);	/* sleeps */

/**
 * iba_timer_pending() - tell whether a timer is armed
 * @timer: the timer
 *
 * A timer stops being pending just before its callback starts.
 *
 * Context: Any context.
 * Return: true if it is armed and has not fired.
 */
static inline bool iba_timer_pending(const struct iba_timer *timer)
{
	return !hlist_unhashed_lockless(&timer->node);
}

/**
 * typedef iba_keyed_fn - called when a keyed event reaches its deadline
 * @key: the event's key
 * @count: how often it has been registered or renewed
 * @context: as last registered
 *
 * It may register and unregister any key. If its own key is registered or
 * unregistered while it runs, by anyone, its result is ignored.
 *
 * Context: Softirq, with the owner's lock held if there is one.
 * Return: a new deadline, which renews the event and adds one to its count, or
 * a time before the callback started, such as 0, which removes the event.
 */
typedef u64 (*iba_keyed_fn)(u64 key, u32 count, void *context);

struct iba_keyed *iba_keyed_create(const char *name, spinlock_t *owner_lock);
void iba_keyed_destroy(struct iba_keyed *keyed);
int iba_keyed_register(struct iba_keyed *keyed, u64 key, u64 deadline_us,
		       iba_keyed_fn fn, void *context);
bool iba_keyed_unregister(struct iba_keyed *keyed, u64 key);
u32 iba_keyed_count(struct iba_keyed *keyed, u64 key);
void iba_keyed_dump(struct iba_keyed *keyed);

#endif /* IBA_WHEEL_H */
