// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keyed events: timers that the module allocates and finds by a 64-bit key.
 *
 * On Linux 6.1 a change to an rhashtable turns softirqs back on, which needs
 * interrupts on. A lookup does not. So there are two locks: ->table_lock to add
 * and remove events, and ->lock, which any context may take, for all else. With
 * interrupts off an event is unregistered by marking it dead, and its own timer
 * then removes it.
 *
 * Lock order: the owner's lock, ->table_lock, ->lock, the wheel's lock. An event
 * is freed under both of ours, so either keeps the result of a lookup alive.
 */
#include <linux/export.h>
#include <linux/jhash.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "wheel.h"

#define IBA_KEYED_DUMP_MAX	32

struct iba_keyed {
	spinlock_t table_lock;		/* guards changes to ->table */
	spinlock_t lock;		/* guards the events and ->registered */
	unsigned long registered;	/* events that are not dead */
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
	u32 count;			/* 0: dead */
	bool overridden;
};

/* The defaults are calls of a hash and a memcmp() for keys of any length. */
static u32 iba_keyed_hash(const void *key, u32 length, u32 seed)
{
	u64 value = *(const u64 *)key;

	return jhash_2words(lower_32_bits(value), upper_32_bits(value), seed);
}

static int iba_keyed_differs(struct rhashtable_compare_arg *arg, const void *event)
{
	return ((const struct iba_keyed_event *)event)->key != *(const u64 *)arg->key;
}

static const struct rhashtable_params iba_keyed_params = {
	.head_offset = offsetof(struct iba_keyed_event, hash),
	.key_offset = offsetof(struct iba_keyed_event, key),
	.key_len = sizeof(u64),
	.hashfn = iba_keyed_hash,
	.obj_cmpfn = iba_keyed_differs,
	.automatic_shrinking = true,
};

/* It may be dead. */
static __always_inline struct iba_keyed_event *iba_keyed_find(struct iba_keyed *keyed, u64 key)
{
	return rhashtable_lookup_fast(&keyed->table, &key, iba_keyed_params);
}

/*
 * Returns true if the timer was pending. The wheel is found through @keyed, so that
 * working out the slot does not wait for an event that is not in the cache.
 */
static __always_inline bool iba_keyed_renew(struct iba_keyed *keyed, struct iba_keyed_event *event,
					    u64 deadline_us)
{
	struct iba_wheel *wheel = keyed->wheel;
	bool pending;

	lockdep_assert_held(&keyed->lock);

	if (!event->count)
		keyed->registered++;
	if (event->count < U32_MAX)
		event->count++;
	spin_lock(&wheel->lock);
	pending = iba_wheel_add(wheel, &event->timer, deadline_us);
	spin_unlock(&wheel->lock);
	return pending;
}

static void iba_keyed_kill(struct iba_keyed_event *event)
{
	lockdep_assert_held(&event->keyed->lock);

	event->keyed->registered--;
	event->count = 0;
}

/* Frees a dead event whose timer is idle. ->table_lock keeps it from being revived. */
static void iba_keyed_remove(struct iba_keyed_event *event)
{
	struct iba_keyed *keyed = event->keyed;

	lockdep_assert_held(&keyed->table_lock);

	rhashtable_remove_fast(&keyed->table, &event->hash, iba_keyed_params);
	spin_lock_irq(&keyed->lock);
	kfree(event);
	spin_unlock_irq(&keyed->lock);
}

static void iba_keyed_call(struct iba_keyed_event *event)
	__must_hold(&event->keyed->table_lock) __must_hold(&event->keyed->lock)
{
	struct iba_keyed *keyed = event->keyed;
	iba_keyed_fn fn = event->fn;
	void *context = event->context;
	u32 count = event->count;
	u64 start, deadline;

	spin_unlock_irq(&keyed->lock);
	spin_unlock(&keyed->table_lock);
	start = iba_wheel_now();
	deadline = fn ? fn(event->key, count, context) : 0;
	spin_lock(&keyed->table_lock);
	spin_lock_irq(&keyed->lock);

	if (event->overridden)
		return;
	if (deadline < start)
		iba_keyed_kill(event);
	else
		iba_keyed_renew(keyed, event, deadline);
}

static void iba_keyed_settle(struct iba_keyed_event *event)
{
	struct iba_keyed *keyed = event->keyed;
	bool dead;

	spin_lock(&keyed->table_lock);
	spin_lock_irq(&keyed->lock);
	if (event->count && !event->overridden)
		iba_keyed_call(event);
	event->overridden = false;
	dead = !event->count;
	spin_unlock_irq(&keyed->lock);
	if (dead)
		iba_keyed_remove(event);
	spin_unlock(&keyed->table_lock);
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
 *	callback runs. The owner takes it with softirqs or interrupts off, but never
 *	in a hard IRQ, and may hold it for every call but iba_keyed_destroy(). A key
 *	that the owner changes under this lock gets no callback for its old deadline.
 *
 * Context: Process context. Sleeps.
 * Return: the set, or NULL without memory.
 */
struct iba_keyed *iba_keyed_create(const char *name, spinlock_t *owner_lock)
{
	struct iba_keyed *keyed = kzalloc(sizeof(*keyed), GFP_KERNEL);

	if (!keyed)
		return NULL;
	spin_lock_init(&keyed->table_lock);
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

/* Registers a key again. A dead event counts only if @revive, which needs ->table_lock. */
static __always_inline bool iba_keyed_replace(struct iba_keyed *keyed, u64 key, u64 deadline_us,
					      iba_keyed_fn fn, void *context, bool revive)
{
	struct iba_keyed_event *event;
	unsigned long flags;
	bool found;

	spin_lock_irqsave(&keyed->lock, flags);
	event = iba_keyed_find(keyed, key);
	found = event && (event->count || revive);
	if (found) {
		event->fn = fn;
		event->context = context;
		if (!iba_keyed_renew(keyed, event, deadline_us))
			event->overridden = true;
	}
	spin_unlock_irqrestore(&keyed->lock, flags);
	return found;
}

static int iba_keyed_add(struct iba_keyed *keyed, u64 key, u64 deadline_us,
			 iba_keyed_fn fn, void *context)
{
	struct iba_keyed_event *event = kmalloc(sizeof(*event), GFP_ATOMIC | __GFP_NOWARN);

	lockdep_assert_held(&keyed->table_lock);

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
	spin_lock_irq(&keyed->lock);
	iba_keyed_renew(keyed, event, deadline_us);
	spin_unlock_irq(&keyed->lock);
	return 0;
}

/* Registers a key that was absent or dead a moment ago. */
static noinline int iba_keyed_register_new(struct iba_keyed *keyed, u64 key, u64 deadline_us,
					   iba_keyed_fn fn, void *context)
{
	int err = 0;

	if (irqs_disabled()) {
		pr_err_ratelimited("keyed events \"%s\": refused a new key with interrupts off\n",
				   keyed->wheel->name);
		return -EPERM;
	}

	spin_lock_bh(&keyed->table_lock);
	if (!iba_keyed_replace(keyed, key, deadline_us, fn, context, true))
		err = iba_keyed_add(keyed, key, deadline_us, fn, context);
	spin_unlock_bh(&keyed->table_lock);
	return err;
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
 * Context: Any context, but a new key needs interrupts on.
 * Return: 0, or for a new key alone: -ENOMEM, or -EPERM with interrupts off.
 */
int iba_keyed_register(struct iba_keyed *keyed, u64 key, u64 deadline_us,
		       iba_keyed_fn fn, void *context)
{
	if (likely(iba_keyed_replace(keyed, key, deadline_us, fn, context, false)))
		return 0;
	return iba_keyed_register_new(keyed, key, deadline_us, fn, context);
}
EXPORT_SYMBOL(iba_keyed_register);

/*
 * Kills the event of @key, if it is registered. Its removal is left to
 * iba_keyed_expire(), unless that is not on its way and the caller takes it in @idle.
 */
static bool iba_keyed_cancel(struct iba_keyed *keyed, u64 key, struct iba_keyed_event **idle)
{
	struct iba_keyed_event *event;
	unsigned long flags;
	bool found;

	spin_lock_irqsave(&keyed->lock, flags);
	event = iba_keyed_find(keyed, key);
	found = event && event->count;
	if (found) {
		iba_keyed_kill(event);
		if (!iba_timer_cancel(&event->timer) || event->overridden)
			event->overridden = true;
		else if (idle)
			*idle = event;
		else
			iba_timer_arm(&event->timer, 0);
	}
	spin_unlock_irqrestore(&keyed->lock, flags);
	return found;
}

/**
 * iba_keyed_unregister() - remove an event without calling it back
 * @keyed: the set
 * @key: its key, which need not be registered
 *
 * Does not wait for a callback that has begun. Holding the owner's lock rules one
 * out; without it, free the context only after an RCU grace period.
 *
 * Context: Any context.
 * Return: true if an event was removed.
 */
bool iba_keyed_unregister(struct iba_keyed *keyed, u64 key)
{
	struct iba_keyed_event *idle = NULL;
	bool found;

	if (irqs_disabled())
		return iba_keyed_cancel(keyed, key, NULL);

	spin_lock_bh(&keyed->table_lock);
	found = iba_keyed_cancel(keyed, key, &idle);
	if (idle)
		iba_keyed_remove(idle);
	spin_unlock_bh(&keyed->table_lock);
	return found;
}
EXPORT_SYMBOL(iba_keyed_unregister);

/**
 * iba_keyed_count() - tell how often a key has been registered or renewed
 * @keyed: the set
 * @key: the key
 *
 * Context: Any context.
 * Return: its count, from 1, or 0 for an absent key.
 */
u32 iba_keyed_count(struct iba_keyed *keyed, u64 key)
{
	struct iba_keyed_event *event;
	unsigned long flags;
	u32 count;

	spin_lock_irqsave(&keyed->lock, flags);
	event = iba_keyed_find(keyed, key);
	count = event ? event->count : 0;
	spin_unlock_irqrestore(&keyed->lock, flags);
	return count;
}
EXPORT_SYMBOL(iba_keyed_count);

/**
 * iba_keyed_dump() - log the number of events, and up to 32 of the earliest
 * @keyed: the set
 *
 * Context: Any context.
 */
void iba_keyed_dump(struct iba_keyed *keyed)
{
	struct iba_timer *timers[IBA_KEYED_DUMP_MAX];
	struct iba_keyed_event *event;
	unsigned long flags;
	unsigned int i, n;

	spin_lock_irqsave(&keyed->lock, flags);
	pr_info("keyed events \"%s\": %lu at time %llu\n", keyed->wheel->name,
		keyed->registered, iba_wheel_now());
	n = iba_wheel_sample(keyed->wheel, timers, ARRAY_SIZE(timers));
	for (i = 0; i < n; i++) {
		event = container_of(timers[i], struct iba_keyed_event, timer);
		if (event->count)
			pr_info("  key %#llx count %u deadline %llu callback %ps\n",
				event->key, event->count, event->timer.deadline, event->fn);
	}
	spin_unlock_irqrestore(&keyed->lock, flags);
}
EXPORT_SYMBOL(iba_keyed_dump);
