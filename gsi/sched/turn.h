/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Credits and turns: who may use a queue pair next.
 *
 * A channel is a queue pair as the scheduler sees it, a client is one
 * registration's share of a channel, and a source has something to send to one
 * peer. There is no I/O, clock, lock or allocation here, and no loop.
 */
#ifndef _GSI_SCHED_TURN_H
#define _GSI_SCHED_TURN_H

#include <linux/limits.h>
#include <linux/list.h>

/* Each has lines of its own, so that nothing waits behind a request. */
enum iba_traffic {
	IBA_TRAFFIC_DATA,	/* responses, Sends and RMPP segments */
	IBA_TRAFFIC_REQUESTS,
	IBA_TRAFFICS,
};

enum iba_resource {
	IBA_CREDITS,	/* one for each timely request, and for each invited segment */
	IBA_PLACES,	/* one for each request whose answer is still wanted */
	IBA_RESOURCES,
};

#define IBA_UNLIMITED	U32_MAX
/* A client's rank is the number of bits in what it holds. This covers the largest queue pair. */
#define IBA_RANKS	14

/**
 * struct iba_channel - a queue pair's turns
 * @limit: of each resource
 * @used: by its clients, and by those of channels that borrow from it
 * @lender: if set, its limits apply instead, and it is charged too
 * @max_preparing: the sources in one line that may be getting ready at once
 * @data: clients with data, in turn
 * @ranks: clients with requests, by rank and then in turn
 * @ranked: a bit for each of @ranks that is not empty
 */
struct iba_channel {
	u32 limit[IBA_RESOURCES];
	u32 used[IBA_RESOURCES];
	struct iba_channel *lender;
	u32 max_preparing;
	struct list_head data;
	struct list_head ranks[IBA_RANKS];
	unsigned long ranked;
};

/**
 * struct iba_line - a client's sources of one kind of traffic
 * @node: in a list of the channel, while a source can have a turn
 * @rank: of that list, for requests
 * @ready: sources, in turn
 * @deferred: sources that have yet to begin getting ready, oldest first
 * @preparing: sources that have begun, and have had no turn since
 */
struct iba_line {
	struct list_head node;
	u8 rank;
	struct list_head ready;
	struct list_head deferred;
	u32 preparing;
};

struct iba_client {
	struct iba_channel *channel;
	u32 held[IBA_RESOURCES];
	struct iba_line lines[IBA_TRAFFICS];
};

/**
 * struct iba_source - something that takes turns
 * @node: in its line, or parked on somebody's list; alone while it has its turn or no work
 * @client: whose it is
 * @serve: for the caller of iba_channel_next(); the scheduler does not use it
 * @traffic: an &enum iba_traffic
 * @preparing: its line counts it so
 */
struct iba_source {
	struct list_head node;
	struct iba_client *client;
	void (*serve)(struct iba_source *source);
	u8 traffic;
	bool preparing;
};

void iba_channel_init(struct iba_channel *channel, u32 max_preparing);
void iba_channel_borrow(struct iba_channel *channel, struct iba_channel *lender);
struct iba_source *iba_channel_next(struct iba_channel *channel, enum iba_traffic traffic);
bool iba_channel_has_turn(const struct iba_channel *channel, enum iba_traffic traffic);

void iba_client_init(struct iba_client *client, struct iba_channel *channel);
void iba_client_charge(struct iba_client *client, enum iba_resource resource, int amount);
u32 iba_client_spare(const struct iba_client *client, enum iba_resource resource, u32 returned);
u32 iba_client_share(const struct iba_client *client, u32 parts);
bool iba_client_may_ask(const struct iba_client *client);
void iba_client_resume(struct iba_client *client, struct list_head *parked);

void iba_source_init(struct iba_source *source, struct iba_client *client,
		     enum iba_traffic traffic, void (*serve)(struct iba_source *source));
void iba_source_start(struct iba_source *source);
void iba_source_stop(struct iba_source *source);
void iba_source_resume(struct iba_source *source);
bool iba_source_prepare(struct iba_source *source);

/* @places is IBA_UNLIMITED if it costs nothing to go on listening for an answer. */
static inline void iba_channel_set_buffers(struct iba_channel *channel, u32 buffers, u32 places)
{
	channel->limit[IBA_CREDITS] = buffers / 2;
	channel->limit[IBA_PLACES] = places;
}

/* Whether no source is in line, with credit or without. */
static inline bool iba_channel_is_idle(const struct iba_channel *channel)
{
	return !channel->ranked && list_empty(&channel->data);
}

/* From its own turn: it waits on @list until it is resumed or stopped. */
static inline void iba_source_park(struct iba_source *source, struct list_head *list)
{
	list_add_tail(&source->node, list);
}

static inline struct iba_source *iba_source_first(struct list_head *list)
{
	return list_first_entry_or_null(list, struct iba_source, node);
}

#endif /* _GSI_SCHED_TURN_H */
