// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keyed events: timers that the module allocates and finds by a 64-bit key.
 *
 * Lock order: the owner's lock, ->lock, the wheel's lock. Every lookup holds
 * ->lock, so an event can be freed as soon as it has left the table.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "wheel.h"

#define IBA_KEYED_DUMP_MAX	32

struct iba_keyed {
	spinlock_t lock;		/* guards the table and its events */
	spinlock_t *owner_lock;
	struct iba_wheel *wheel;
	struct rhashtable table;
};

/*
 * An event's timer is pending unless iba_keyed_expire() is on its way or
 * running. Whoever changes the event in that time leaves word in ->overridden,
 * and leaves the freeing to iba_keyed_expire().
 */
struct iba_keyed_event {
	struct rhash_head hash;
	u64 key;
	struct iba_timer timer;
	iba_keyed_fn fn;
	void *context;
	struct iba_keyed *keyed;
	u32 count;			/* 0: unregistered */
	bool overridden;
};

static const struct rhashtable_params iba_keyed_params = {
	.head_offset = offsetof(struct iba_keyed_event, hash),
	.key_offset = offsetof(struct iba_keyed_event, key),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

/* On Linux 6.1, rhashtable turns softirqs back on, which needs interrupts on. */
static bool iba_keyed_usable(const struct iba_keyed *keyed)
{
	if (likely(!irqs_disabled()))
		return true;
	pr_err_ratelimited("keyed events \"%s\": refused a call with interrupts off\n",
			   keyed->wheel->name);
	return false;
}

static struct iba_keyed_event *iba_keyed_find(struct iba_keyed *keyed, u64 key)
{
	lockdep_assert_held(&keyed->lock);

	return rhashtable_lookup_fast(&keyed->table, &key, iba_keyed_params);
}

static void iba_keyed_unlink(struct iba_keyed_event *event)
{
	rhashtable_remove_fast(&event->keyed->table, &event->hash, iba_keyed_params);
	event->count = 0;
}

/* Returns true if the timer was pending. */
static bool iba_keyed_renew(struct iba_keyed_event *event, u64 deadline_us)
{
	if (event->count < U32_MAX)
		event->count++;
	return iba_timer_arm(&event->timer, deadline_us);
}

static void iba_keyed_call(struct iba_keyed_event *event)
	__must_hold(&event->keyed->lock)
{
	iba_keyed_fn fn = event->fn;
	void *context = event->context;
	u32 count = event->count;
	u64 start, deadline;

	spin_unlock(&event->keyed->lock);
	start = iba_wheel_now();
	deadline = fn ? fn(event->key, count, context) : 0;
	spin_lock(&event->keyed->lock);

	if (event->overridden)
		return;
	if (deadline < start)
		iba_keyed_unlink(event);
	else
		iba_keyed_renew(event, deadline);
}

static void iba_keyed_settle(struct iba_keyed_event *event)
{
	struct iba_keyed *keyed = event->keyed;

	spin_lock(&keyed->lock);
	if (!event->overridden)
		iba_keyed_call(event);
	event->overridden = false;
	if (!event->count)
		kfree(event);
	spin_unlock(&keyed->lock);
}

static void iba_keyed_expire(struct iba_timer *timer)
{
	struct iba_keyed_event *event = container_of(timer, struct iba_keyed_event, timer);
	spinlock_t *owner_lock = event->keyed->owner_lock;

	if (owner_lock) {
		spin_lock(owner_lock);
		iba_keyed_settle(event);
		spin_unlock(owner_lock);
	} else {
		iba_keyed_settle(event);
	}
}

/**
 * iba_keyed_create() - make an empty set of keyed events, on a wheel of its own
 * @name: shown in debugfs and by iba_keyed_dump(); the first 31 bytes are copied
 * @owner_lock: NULL, or a lock to hold while an event is chosen and its
 *	callback runs. The owner takes it with spin_lock_bh(), and may hold it for
 *	every call but iba_keyed_destroy(). A key that the owner changes under
 *	this lock gets no callback for its old deadline.
 *
 * Context: Process context. Sleeps.
 * Return: the set, or NULL without memory.
 */
struct iba_keyed *iba_keyed_create(const char *name, spinlock_t *owner_lock)
{
	struct iba_keyed *keyed = kzalloc(sizeof(*keyed), GFP_KERNEL);

	if (!keyed)
		return NULL;
	spin_lock_init(&keyed->lock);
	keyed->owner_lock = owner_lock;
	keyed->wheel = iba_wheel_create(name);
	if (!keyed->wheel)
		goto free_keyed;
	if (rhashtable_init(&keyed->table, &iba_keyed_params))
		goto destroy_wheel;
	return keyed;

destroy_wheel:
	iba_wheel_destroy(keyed->wheel);
free_keyed:
	kfree(keyed);
	return NULL;
}
EXPORT_SYMBOL(iba_keyed_create);

static void iba_keyed_free_event(void *event, void *unused)
{
	kfree(event);
}

/**
 * iba_keyed_destroy() - free a set and its events, without calling them back
 * @keyed: the set, or NULL
 *
 * On return no callback runs or will run.
 *
 * Context: Process context. Sleeps, so the owner's lock must not be held.
 */
void iba_keyed_destroy(struct iba_keyed *keyed)
{
	if (!keyed)
		return;
	iba_wheel_destroy(keyed->wheel);
	rhashtable_free_and_destroy(&keyed->table, iba_keyed_free_event, NULL);
	kfree(keyed);
}
EXPORT_SYMBOL(iba_keyed_destroy);

static noinline int iba_keyed_add(struct iba_keyed *keyed, u64 key, u64 deadline_us,
				  iba_keyed_fn fn, void *context)
{
	struct iba_keyed_event *event = kmalloc(sizeof(*event), GFP_ATOMIC | __GFP_NOWARN);

	if (!event)
		return -ENOMEM;
	*event = (struct iba_keyed_event){
		.key = key, .fn = fn, .context = context, .keyed = keyed,
	};
	iba_timer_init(&event->timer, keyed->wheel, iba_keyed_expire);
	/* Its -EBUSY and -E2BIG mean as much as -ENOMEM: the table could not grow. */
	if (rhashtable_insert_fast(&keyed->table, &event->hash, iba_keyed_params)) {
		kfree(event);
		return -ENOMEM;
	}
	iba_keyed_renew(event, deadline_us);
	return 0;
}

/**
 * iba_keyed_register() - add an event, or renew the one that has this key
 * @keyed: the set
 * @key: any value
 * @deadline_us: an absolute time, earlier or later than the present one
 * @fn: its callback, or NULL to let it expire silently
 * @context: passed to @fn
 *
 * Adds one to the key's count, which stops at U32_MAX.
 *
 * Context: Process or softirq context, with interrupts on. Does not sleep.
 * Return: 0, -ENOMEM (only for a new key), or -EPERM with interrupts off.
 */
int iba_keyed_register(struct iba_keyed *keyed, u64 key, u64 deadline_us,
		       iba_keyed_fn fn, void *context)
{
	struct iba_keyed_event *event;
	int err = 0;

	if (!iba_keyed_usable(keyed))
		return -EPERM;

	spin_lock_bh(&keyed->lock);
	event = iba_keyed_find(keyed, key);
	if (event) {
		event->fn = fn;
		event->context = context;
		if (!iba_keyed_renew(event, deadline_us))
			event->overridden = true;
	} else {
		err = iba_keyed_add(keyed, key, deadline_us, fn, context);
	}
	spin_unlock_bh(&keyed->lock);
	return err;
}
EXPORT_SYMBOL(iba_keyed_register);

/**
 * iba_keyed_unregister() - remove an event without calling it back
 * @keyed: the set
 * @key: its key, which need not be registered
 *
 * Does not wait for a callback that has begun; holding the owner's lock rules
 * one out.
 *
 * Context: Process or softirq context, with interrupts on. Does not sleep.
 * Return: true if an event was removed.
 */
bool iba_keyed_unregister(struct iba_keyed *keyed, u64 key)
{
	struct iba_keyed_event *event;
	bool found;

	if (!iba_keyed_usable(keyed))
		return false;

	spin_lock_bh(&keyed->lock);
	event = iba_keyed_find(keyed, key);
	found = event;
	if (found) {
		iba_keyed_unlink(event);
		if (iba_timer_cancel(&event->timer) && !event->overridden)
			kfree(event);
		else
			event->overridden = true;
	}
	spin_unlock_bh(&keyed->lock);
	return found;
}
EXPORT_SYMBOL(iba_keyed_unregister);

/**
 * iba_keyed_count() - tell how often a key has been registered or renewed
 * @keyed: the set
 * @key: the key
 *
 * Context: Process or softirq context. Does not sleep.
 * Return: its count, from 1, or 0 for an absent key or with interrupts off.
 */
u32 iba_keyed_count(struct iba_keyed *keyed, u64 key)
{
	struct iba_keyed_event *event;
	u32 count;

	if (!iba_keyed_usable(keyed))
		return 0;

	spin_lock_bh(&keyed->lock);
	event = iba_keyed_find(keyed, key);
	count = event ? event->count : 0;
	spin_unlock_bh(&keyed->lock);
	return count;
}
EXPORT_SYMBOL(iba_keyed_count);

/**
 * iba_keyed_dump() - log the number of events, and up to 32 of the earliest
 * @keyed: the set
 *
 * Context: Process or softirq context, with interrupts on. Does not sleep.
 */
void iba_keyed_dump(struct iba_keyed *keyed)
{
	struct iba_timer *timers[IBA_KEYED_DUMP_MAX];
	struct iba_keyed_event *event;
	unsigned int i, n;

	if (!iba_keyed_usable(keyed))
		return;

	spin_lock_bh(&keyed->lock);
	pr_info("keyed events \"%s\": %d at time %llu\n", keyed->wheel->name,
		atomic_read(&keyed->table.nelems), iba_wheel_now());
	n = iba_wheel_sample(keyed->wheel, timers, ARRAY_SIZE(timers));
	for (i = 0; i < n; i++) {
		event = container_of(timers[i], struct iba_keyed_event, timer);
		pr_info("  key %#llx count %u deadline %llu callback %ps\n",
			event->key, event->count, event->timer.deadline, event->fn);
	}
	spin_unlock_bh(&keyed->lock);
}
EXPORT_SYMBOL(iba_keyed_dump);
