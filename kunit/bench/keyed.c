// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * "keyed": ops times, register one of items keys again, at random. The peer
 * finds an event in an rhashtable under a lock, and restarts its hrtimer.
 */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/jhash.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>
#include <iba/wheel.h>

#include "bench.h"

struct peer_event {
	struct rhash_head hash;
	u64 key;
	u32 count;
	struct hrtimer timer;
};

struct keyed_state {
	struct iba_keyed *keyed;
	spinlock_t lock;		/* guards ->table and its events */
	struct rhashtable table;
	bool has_table;
	u64 random;
};

/* The same hash and comparison as ours. */
static u32 peer_hash(const void *key, u32 length, u32 seed)
{
	u64 value = *(const u64 *)key;

	return jhash_2words(lower_32_bits(value), upper_32_bits(value), seed);
}

static int peer_differs(struct rhashtable_compare_arg *arg, const void *event)
{
	return ((const struct peer_event *)event)->key != *(const u64 *)arg->key;
}

static const struct rhashtable_params peer_params = {
	.head_offset = offsetof(struct peer_event, hash),
	.key_offset = offsetof(struct peer_event, key),
	.key_len = sizeof(u64),
	.hashfn = peer_hash,
	.obj_cmpfn = peer_differs,
	.automatic_shrinking = true,
};

static enum hrtimer_restart peer_expire(struct hrtimer *timer)
{
	return HRTIMER_NORESTART;
}

static struct peer_event *peer_add(struct keyed_state *s, u64 key)
{
	struct peer_event *event = kzalloc(sizeof(*event), GFP_ATOMIC | __GFP_NOWARN);

	if (!event)
		return NULL;
	event->key = key;
	hrtimer_setup(&event->timer, peer_expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	if (!rhashtable_insert_fast(&s->table, &event->hash, peer_params))
		return event;
	kfree(event);
	return NULL;
}

static int peer_register(struct keyed_state *s, u64 key, u64 deadline_us)
{
	struct peer_event *event;

	spin_lock_bh(&s->lock);
	event = rhashtable_lookup_fast(&s->table, &key, peer_params) ?: peer_add(s, key);
	if (event) {
		event->count++;
		hrtimer_start(&event->timer, deadline_us * NSEC_PER_USEC, HRTIMER_MODE_ABS_SOFT);
	}
	spin_unlock_bh(&s->lock);
	return event ? 0 : -ENOMEM;
}

static void peer_free(void *object, void *unused)
{
	struct peer_event *event = object;

	hrtimer_cancel(&event->timer);
	kfree(event);
}

static int register_key(struct keyed_state *s, u32 index, u64 now)
{
	u64 key = index * GOLDEN_RATIO_64, deadline = bench_distant_deadline(&s->random, now);

	if (s->keyed)
		return iba_keyed_register(s->keyed, key, deadline, NULL, NULL);
	return peer_register(s, key, deadline);
}

static int keyed_setup(void *state, const struct bench_args *args)
{
	struct keyed_state *s = state;
	u64 now = iba_wheel_now();
	int err = 0;
	u32 i;

	spin_lock_init(&s->lock);
	if (args->peer)
		s->has_table = !rhashtable_init(&s->table, &peer_params);
	else
		s->keyed = iba_keyed_create("bench", NULL);
	if (!s->keyed && !s->has_table)
		return -ENOMEM;

	for (i = 0; i < args->items && !err; i++) {
		err = register_key(s, i, now);
		cond_resched();
	}
	return err;
}

static int keyed_round(void *state, const struct bench_args *args, unsigned int round)
{
	u64 now = iba_wheel_now(), start = ktime_get_ns();
	struct keyed_state *s = state;
	int err = 0;
	u32 i;

	for (i = 0; i < args->ops && !err; i++)
		err = register_key(s, bench_random(&s->random, args->items), now);
	bench_report_time(start, args->ops);
	return err;
}

static void keyed_teardown(void *state, const struct bench_args *args)
{
	struct keyed_state *s = state;

	iba_keyed_destroy(s->keyed);
	if (s->has_table)
		rhashtable_free_and_destroy(&s->table, peer_free, NULL);
}

const struct bench_subject bench_keyed = {
	"keyed", sizeof(struct keyed_state), keyed_setup, keyed_round, keyed_teardown,
};
