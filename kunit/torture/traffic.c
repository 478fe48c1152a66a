// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What a consumer does: posts, queries, cancels, puts, and its event queue.
 */
#include "world.h"

#define MAX_LIST	8

/* A call may find its registration ended, its port down or gone, or no memory. */
static void note_refusal(struct client *client, FSTATUS status)
{
	if (status == FINVALID_PARAMETER)
		require(client->world, READ_ONCE(client->leaving));
	else
		require(client->world,
			status == FINVALID_STATE || status == FINSUFFICIENT_RESOURCES);
	tally(client->world, REFUSED);
}

/* Takes over @list, which may be NULL. */
void traffic_post(struct client *client, IBT_DGRM_ELEMENT *list)
{
	IBT_DGRM_ELEMENT *dgrm;
	struct ticket *ticket;
	u32 elements = 0;
	FSTATUS status;

	if (!list)
		return;
	for (dgrm = list; dgrm; dgrm = next_of(dgrm)) {
		ticket = dgrm->Element.pContext;
		ticket->position = elements++;
		ticket->sum = message_sum(dgrm);
		atomic_set(&ticket->posted, client->id);
		dgrm->Element.Status = FNOT_DONE;
	}
	ticket = list->Element.pContext;
	ticket->elements = elements;

	atomic_add(client->puts_itself, &client->owed);
	status = iba_gsi_post_send(client->service, list);
	if (status != FSUCCESS) {
		atomic_sub(client->puts_itself, &client->owed);
		note_refusal(client, status);
		message_put(client->world, list);
		return;
	}
	tally(client->world, POSTS);
	if (elements > 1)
		tally(client->world, LISTS);
	if (in_hardirq())
		tally(client->world, IRQ_POSTS);
}

/* Its elements come from any pools, and go through any ports. */
static void post_list(struct client *client, struct rnd_state *rnd, u32 elements)
{
	IBT_DGRM_ELEMENT *list = NULL, *dgrm;

	while (elements-- && (dgrm = message_new(client, rnd, false))) {
		dgrm->Element.pNextElement = (IBT_ELEMENT *)list;
		list = dgrm;
	}
	traffic_post(client, list);
}

static struct iba_gsi_query_attr query_attr(struct rnd_state *rnd, u32 max_order)
{
	return (struct iba_gsi_query_attr){
		.size = sizeof(struct iba_gsi_query_attr),
		.timeout_ms = 1 << below(rnd, max_order + 1),
		.retries = below(rnd, 4),
	};
}

static void query_start(struct client *client, struct rnd_state *rnd)
{
	struct query_slot *query = &client->queries[below(rnd, QUERIES)];
	struct iba_gsi_query_attr attr = query_attr(rnd, 9);
	IBT_DGRM_ELEMENT *request = message_new(client, rnd, true);
	FSTATUS status;
	u32 id;

	if (!request)
		return;
	if (atomic_xchg(&query->busy, 1))
		goto put;
	query->seed = GsiDgrmGetSendMad(request)->common.AttributeModifier;
	atomic_inc(&client->owed);
	status = iba_gsi_query_start(client->service, request, &attr, client_answered, query, &id);
	if (status == FSUCCESS) {
		WRITE_ONCE(query->id, id);
		tally(client->world, ASKED);
	} else {
		atomic_dec(&client->owed);
		atomic_set_release(&query->busy, 0);
		note_refusal(client, status);
	}
put:
	message_put(client->world, request);
}

static void query_cancel(struct client *client, struct rnd_state *rnd)
{
	u32 id = READ_ONCE(client->queries[below(rnd, QUERIES)].id);
	FSTATUS status = iba_gsi_query_cancel(client->service, id);

	if (status == FSUCCESS) {
		atomic_inc(&client->cancels);
		tally(client->world, CANCELLED);
	} else {
		require(client->world, status == FNOT_FOUND || READ_ONCE(client->leaving));
	}
}

void traffic_query_wait(struct client *client, struct rnd_state *rnd)
{
	IBT_DGRM_ELEMENT *request = message_new(client, rnd, true);
	struct iba_gsi_query_attr attr = query_attr(rnd, 6);
	struct world *world = client->world;
	struct iba_gsi_answer answer;

	if (!request)
		return;
	if (iba_gsi_query_wait(client->service, request, &attr, &answer) == FSUCCESS) {
		require(world, answer.mad->common.TransactionID ==
			       GsiDgrmGetSendMad(request)->common.TransactionID);
		client_check_response(client, answer.mad);
		message_check(world, answer.mad, answer.length);
	}
	iba_gsi_answer_free(&answer);
	message_put(world, request);
}

static void write_event(struct client *client, struct rnd_state *rnd)
{
	u32 seed = prandom_u32_state(rnd);
	u8 payload[64];

	iba_rig_fill(payload, sizeof(payload), seed);
	if (client->eq &&
	    !iba_eq_write(client->eq, OWN_EVENT, seed, payload, seed % sizeof(payload)))
		atomic_inc(&client->unread);
}

/* Returns false if there was neither an event nor an error. */
bool traffic_read_event(struct client *client, unsigned int timeout_ms)
{
	struct world *world = client->world;
	u8 payload[IBA_GSI_EVENT_MAX];
	struct iba_eq_event event;
	struct iba_eq_error error;
	int length;

	if (!client->eq)
		return false;
	length = iba_eq_read_wait(client->eq, &event, payload, sizeof(payload), timeout_ms);
	if (length == -EIO) {
		if (iba_eq_read_error(client->eq, &error, payload, sizeof(payload)) >= 0)
			require(world, error.context == client && error.error < 0);
		return true;
	}
	if (length < 0)
		return false;

	if (event.type == OWN_EVENT) {
		require(world, iba_rig_matches(payload, length, event.flags));
		atomic_dec(&client->unread);
	} else {
		require(world, length == sizeof(struct iba_gsi_port_info));
	}
	tally(world, EVENTS);
	return true;
}

/* One operation. In a hard IRQ it leaves out those that sleep. */
void traffic_step(struct world *world, struct rnd_state *rnd)
{
	struct client *client = client_get(world, below(rnd, CLIENTS));

	if (!client)
		return;
	switch (below(rnd, in_task() ? 32 : 26)) {
	case 0 ... 9:
		post_list(client, rnd, 1);
		break;
	case 10 ... 11:
		post_list(client, rnd, 2 + below(rnd, MAX_LIST - 1));
		break;
	case 12 ... 17:
		query_start(client, rnd);
		break;
	case 18 ... 21:
		query_cancel(client, rnd);
		break;
	case 22 ... 23:
		message_hold(world, below(rnd, HELD), NULL);
		break;
	case 24 ... 25:
		write_event(client, rnd);
		break;
	case 26 ... 30:
		traffic_read_event(client, below(rnd, 2));
		break;
	default:
		traffic_query_wait(client, rnd);
	}
	client_put(client);
}
