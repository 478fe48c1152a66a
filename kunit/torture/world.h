/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the actors of a torture run share.
 */
#ifndef IBA_KUNIT_TORTURE_WORLD_H
#define IBA_KUNIT_TORTURE_WORLD_H

#include <linux/prandom.h>
#include <linux/sizes.h>

#include <iba/eq.h>

#include "kunit/support/rig.h"

/* Two InfiniBand nodes, then two of Omni-Path. A node's LID is its index plus 1. */
#define NODES		4
#define CLIENTS		6
#define POOLS		3
#define OLD_POOLS	24
#define QUERIES		16
#define HELD		32
/* The first entries of each port's P_Key table. They trade places, but none is ever empty. */
#define PKEYS		4
#define MAX_DATA	SZ_16K
#define OWN_EVENT	0x100

enum tally {
	POSTS,
	LISTS,
	IRQ_POSTS,
	REFUSED,
	MESSAGES,
	SEGMENTED,
	RESPONSES,
	KEPT,
	ASKED,
	ANSWERED,
	CANCELLED,
	EVENTS,
	REGISTRATIONS,
	POOLS_ENDED,
	FLAPS,
	UNPLUGS,
	BREAKS,
	PKEY_MOVES,
	TOGGLES,
	RECOVERIES,
	FALLBACKS,
	NR_TALLIES
};

struct client;

struct query_slot {
	struct client *client;
	atomic_t busy;
	u32 seed;
	u32 id;
};

/**
 * struct client - a registration, and its books
 * @world: the owner
 * @service: stays in use after it has ended, as by a consumer that lost a race
 * @class: what it sends
 * @id: the top half of its TIDs
 * @eq: NULL for some
 * @rnd: for its callbacks
 * @users: actors that are in a call for it, plus 1 while it is in its slot
 * @owed: callbacks still to come
 * @running: callbacks under way
 * @cancels: calls that said they had cancelled a query
 * @cancelled: queries that ended with FCANCELED
 * @cancelled_early: those that did so before @leaving
 * @unread: events that the actors wrote and have not read
 * @puts_itself: it has a send callback
 * @leaving: deregistering has begun
 * @gone: it has returned
 * @queries: the asynchronous ones
 * @rcu: for freeing
 */
struct client {
	struct world *world;
	IB_HANDLE service;
	struct iba_rig_class class;
	u32 id;
	struct iba_eq *eq;
	struct rnd_state rnd;
	atomic_t users;
	atomic_t owed;
	atomic_t running;
	atomic_t cancels;
	atomic_t cancelled;
	atomic_t cancelled_early;
	atomic_t unread;
	bool puts_itself;
	bool leaving;
	bool gone;
	struct query_slot queries[QUERIES];
	struct rcu_head rcu;
};

struct world {
	struct kunit *test;
	struct iba_rig *rig;
	bool calls_fail;
	struct client __rcu *clients[CLIENTS];
	IB_HANDLE pools[POOLS];
	IB_HANDLE old_pools[OLD_POOLS];
	IBT_DGRM_ELEMENT *held[HELD];
	atomic_t last_id;
	atomic_long_t tallies[NR_TALLIES];
	atomic_t violations;
	const char *first_violation;
};

/* In a datagram's context: what its send callback must find. */
struct ticket {
	atomic_t posted;
	u32 position;
	u32 elements;
	u32 length;
	u32 sum;
};

/* KUnit cannot take a failure from a hard IRQ, so it is noted for later. */
#define require(world, condition) world_require(world, condition, #condition)

static inline bool world_require(struct world *world, bool holds, const char *text)
{
	if (!holds && atomic_inc_return(&world->violations) <= 10) {
		pr_err("torture: %s does not hold\n", text);
		cmpxchg(&world->first_violation, NULL, text);
	}
	return holds;
}

static inline void tally(struct world *world, enum tally tally)
{
	atomic_long_inc(&world->tallies[tally]);
}

static inline u32 below(struct rnd_state *rnd, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(rnd), limit);
}

static inline bool one_in(struct rnd_state *rnd, u32 n)
{
	return !below(rnd, n);
}

/* message.c. Any context. */
IBT_DGRM_ELEMENT *message_new(struct client *client, struct rnd_state *rnd, bool request);
IBT_DGRM_ELEMENT *message_reply(struct client *client, const IBT_DGRM_ELEMENT *request);
u32 message_sum(const IBT_DGRM_ELEMENT *dgrm);
void message_check(struct world *world, const MAD *mad, u32 length);
void message_check_list(struct world *world, IBT_DGRM_ELEMENT *list, u32 mem_flags);
void message_put(struct world *world, IBT_DGRM_ELEMENT *list);
void message_hold(struct world *world, unsigned int slot, IBT_DGRM_ELEMENT *list);

/* client.c */
struct client *client_get(struct world *world, unsigned int slot);
void client_put(struct client *client);
void client_create(struct world *world, unsigned int slot, struct rnd_state *rnd);
void client_destroy(struct world *world, unsigned int slot);
void client_sent(void *context, IBT_DGRM_ELEMENT *list);
FSTATUS client_answered(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response);
void client_check_response(struct client *client, const MAD *mad);

/* traffic.c */
void traffic_post(struct client *client, IBT_DGRM_ELEMENT *list);
void traffic_query_wait(struct client *client, struct rnd_state *rnd);
bool traffic_read_event(struct client *client, unsigned int timeout_ms);
void traffic_step(struct world *world, struct rnd_state *rnd);

/* upheaval.c. These sleep. */
void upheaval_prepare(struct world *world);
void upheaval_devices(struct world *world, struct rnd_state *rnd);
void upheaval_links(struct world *world, struct rnd_state *rnd);
void upheaval_queue_pairs(struct world *world, struct rnd_state *rnd);
void upheaval_clients(struct world *world, struct rnd_state *rnd);
void upheaval_pools(struct world *world, struct rnd_state *rnd);
void upheaval_calm(struct world *world);

#endif /* IBA_KUNIT_TORTURE_WORLD_H */
