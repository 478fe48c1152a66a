// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Credits and turns.
 *
 * A credit stands for a receive buffer. A queue pair has half as many credits as
 * buffers, and the other half takes the answers that come late.
 *
 * Among clients with requests, the one that holds least goes first. Equal turns
 * would not be fair: a dead peer keeps a credit ten thousand times as long as a
 * live one, so a sweep of dead peers would soon hold them all.
 */
#include <linux/bitops.h>
#include <linux/minmax.h>

#include "gsi/sched/turn.h"

/*
 * One part in this many is kept for clients that hold nothing, so that none has to
 * wait. A client also leaves free that part of what it holds. Otherwise a sweep would
 * take each credit that a lighter client gave back, before its next request came.
 */
#define RESERVE	8

void iba_channel_init(struct iba_channel *channel, u32 max_preparing)
{
	unsigned int rank;

	*channel = (struct iba_channel){ .max_preparing = max_preparing };
	INIT_LIST_HEAD(&channel->data);
	for (rank = 0; rank < IBA_RANKS; rank++)
		INIT_LIST_HEAD(&channel->ranks[rank]);
}

/* Has @channel share the limits of @lender from now on, or keep to its own if that is NULL. */
void iba_channel_borrow(struct iba_channel *channel, struct iba_channel *lender)
{
	enum iba_resource resource;

	for (resource = 0; resource < IBA_RESOURCES; resource++) {
		if (channel->lender)
			channel->lender->used[resource] -= channel->used[resource];
		if (lender)
			lender->used[resource] += channel->used[resource];
	}
	channel->lender = lender;
}

static const struct iba_channel *client_supply(const struct iba_client *client)
{
	return client->channel->lender ?: client->channel;
}

/* What the client holds of all that is limited. */
static u32 client_weight(const struct iba_client *client)
{
	bool limited = client_supply(client)->limit[IBA_PLACES] != IBA_UNLIMITED;

	return client->held[IBA_CREDITS] + (limited ? client->held[IBA_PLACES] : 0);
}

/* How much the client could take, if it first gave back @returned of what it holds. */
inline u32 iba_client_spare(const struct iba_client *client, enum iba_resource resource,
			    u32 returned)
{
	const struct iba_channel *supply = client_supply(client);
	u32 limit = supply->limit[resource], weight = client_weight(client) - returned;

	if (weight)
		limit -= min(limit, limit / RESERVE + weight / RESERVE);
	return limit - min(limit, supply->used[resource] - returned);
}

/* One of so many equal parts of the credits. */
u32 iba_client_share(const struct iba_client *client, u32 parts)
{
	return client_supply(client)->limit[IBA_CREDITS] / parts;
}

bool iba_client_may_ask(const struct iba_client *client)
{
	return iba_client_spare(client, IBA_CREDITS, 0) && iba_client_spare(client, IBA_PLACES, 0);
}

static bool line_may_prepare(const struct iba_client *client, const struct iba_line *line)
{
	return line->preparing < client->channel->max_preparing;
}

/* The list that the line's next turn comes from. The deferred ones have waited longest. */
static struct list_head *line_front(const struct iba_client *client, struct iba_line *line)
{
	if (!list_empty(&line->deferred) && line_may_prepare(client, line))
		return &line->deferred;
	return &line->ready;
}

/* Puts a line on the channel's list that it belongs on. It keeps any place that it has there. */
static void line_update(struct iba_client *client, enum iba_traffic traffic)
{
	struct iba_line *line = &client->lines[traffic];
	struct iba_channel *channel = client->channel;
	bool waits = !list_empty(line_front(client, line));
	u8 rank;

	if (traffic == IBA_TRAFFIC_DATA) {
		if (!waits)
			list_del_init(&line->node);
		else if (list_empty(&line->node))
			list_add_tail(&line->node, &channel->data);
		return;
	}

	rank = min(fls(client_weight(client)), IBA_RANKS - 1);
	if (!list_empty(&line->node)) {
		if (waits && rank == line->rank)
			return;
		list_del_init(&line->node);
		if (list_empty(&channel->ranks[line->rank]))
			__clear_bit(line->rank, &channel->ranked);
	}
	if (waits) {
		line->rank = rank;
		list_add_tail(&line->node, &channel->ranks[rank]);
		__set_bit(rank, &channel->ranked);
	}
}

/* The client whose turn it is. If it may not ask, none of a higher rank may. */
static struct iba_client *channel_front(const struct iba_channel *channel, enum iba_traffic traffic)
{
	struct iba_client *client;

	if (traffic == IBA_TRAFFIC_DATA)
		return list_empty(&channel->data) ? NULL :
		       list_first_entry(&channel->data, struct iba_client,
					lines[IBA_TRAFFIC_DATA].node);
	if (!channel->ranked)
		return NULL;
	client = list_first_entry(&channel->ranks[__ffs(channel->ranked)], struct iba_client,
				  lines[IBA_TRAFFIC_REQUESTS].node);
	return iba_client_may_ask(client) ? client : NULL;
}

bool iba_channel_has_turn(const struct iba_channel *channel, enum iba_traffic traffic)
{
	return channel_front(channel, traffic);
}

/*
 * Gives a source its turn, or returns NULL. The source is then on no list, so if
 * it has more to send it must be started again, or parked.
 */
struct iba_source *iba_channel_next(struct iba_channel *channel, enum iba_traffic traffic)
{
	struct iba_client *client = channel_front(channel, traffic);
	struct iba_source *source;
	struct iba_line *line;

	if (!client)
		return NULL;
	line = &client->lines[traffic];
	list_move_tail(&line->node,
		       traffic == IBA_TRAFFIC_DATA ? &channel->data : &channel->ranks[line->rank]);
	source = iba_source_first(line_front(client, line));
	iba_source_stop(source);
	return source;
}

void iba_client_init(struct iba_client *client, struct iba_channel *channel)
{
	struct iba_line *line;

	*client = (struct iba_client){ .channel = channel };
	for (line = client->lines; line < client->lines + IBA_TRAFFICS; line++) {
		INIT_LIST_HEAD(&line->node);
		INIT_LIST_HEAD(&line->ready);
		INIT_LIST_HEAD(&line->deferred);
	}
}

/* Takes @amount, whatever the limit, or gives it back if it is negative. */
void iba_client_charge(struct iba_client *client, enum iba_resource resource, int amount)
{
	struct iba_channel *channel = client->channel;

	if (!amount)
		return;
	client->held[resource] += amount;
	channel->used[resource] += amount;
	if (channel->lender)
		channel->lender->used[resource] += amount;
	if (!list_empty(&client->lines[IBA_TRAFFIC_REQUESTS].node))
		line_update(client, IBA_TRAFFIC_REQUESTS);
}

/* Resumes a whole list of the client's own sources of requests. */
void iba_client_resume(struct iba_client *client, struct list_head *parked)
{
	list_splice_init(parked, &client->lines[IBA_TRAFFIC_REQUESTS].ready);
	line_update(client, IBA_TRAFFIC_REQUESTS);
}

static struct iba_line *source_line(const struct iba_source *source)
{
	return &source->client->lines[source->traffic];
}

void iba_source_init(struct iba_source *source, struct iba_client *client,
		     enum iba_traffic traffic, void (*serve)(struct iba_source *source))
{
	*source = (struct iba_source){ .client = client, .serve = serve, .traffic = traffic };
	INIT_LIST_HEAD(&source->node);
}

/* It has something to send. If it is waiting already, in line or parked, nothing changes. */
void iba_source_start(struct iba_source *source)
{
	if (!list_empty(&source->node))
		return;
	list_add_tail(&source->node, &source_line(source)->ready);
	line_update(source->client, source->traffic);
}

/* Takes it out of wherever it waits. */
void iba_source_stop(struct iba_source *source)
{
	if (list_empty(&source->node) && !source->preparing)
		return;
	list_del_init(&source->node);
	source_line(source)->preparing -= source->preparing;
	source->preparing = false;
	line_update(source->client, source->traffic);
}

/* A parked source gave up its turn, so it goes to the front. */
void iba_source_resume(struct iba_source *source)
{
	list_move(&source->node, &source_line(source)->ready);
	line_update(source->client, source->traffic);
}

/*
 * From its own turn: the source needs something slow, such as an address handle.
 * Returns true if it may start on that, and park. Otherwise it has been deferred.
 *
 * Each line has its own bound, so a sweep of new peers delays neither another
 * registration nor a response, and sources that are ready pass those that are not.
 */
bool iba_source_prepare(struct iba_source *source)
{
	struct iba_line *line = source_line(source);

	source->preparing = line_may_prepare(source->client, line);
	if (source->preparing)
		line->preparing++;
	else
		list_add_tail(&source->node, &line->deferred);
	line_update(source->client, source->traffic);
	return source->preparing;
}
