// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Registrations: their callbacks, and the balance of their books when they end.
 */
#include "world.h"

static void callback_begin(struct client *client)
{
	might_sleep();
	require(client->world, atomic_inc_return(&client->running) == 1);
	if (one_in(&client->rnd, 64))
		usleep_range(100, 2000);
}

static void callback_end(struct client *client)
{
	require(client->world, !READ_ONCE(client->gone));
	atomic_dec(&client->running);
}

void client_sent(void *context, IBT_DGRM_ELEMENT *list)
{
	struct client *client = context;
	struct world *world = client->world;
	struct ticket *ticket = list->Element.pContext;
	u32 position = 0, elements = ticket->elements;
	IBT_DGRM_ELEMENT *dgrm;

	callback_begin(client);
	for (dgrm = list; dgrm; dgrm = next_of(dgrm)) {
		ticket = dgrm->Element.pContext;
		require(world, atomic_xchg(&ticket->posted, 0) == client->id);
		require(world, ticket->position == position++);
		require(world, ticket->sum == message_sum(dgrm));
		require(world, dgrm->Element.Status != FNOT_DONE);
	}
	require(world, position == elements);

	if (one_in(&client->rnd, 16))
		traffic_post(client, list);
	else
		message_put(world, list);
	require(world, atomic_dec_return(&client->owed) >= 0);
	callback_end(client);
}

void client_check_response(struct client *client, const MAD *mad)
{
	require(client->world, mad->common.TransactionID ==
			       ((u64)client->id << 32 | mad->common.AttributeModifier));
	tally(client->world, RESPONSES);
}

static void check_arrival(struct client *client, IBT_DGRM_ELEMENT *list)
{
	const MAD *mad = GsiDgrmGetRecvMad(list);

	require(client->world, mad->common.MgmtClass == client->class.mgmt_class);
	if (MAD_IS_RESPONSE(mad))
		client_check_response(client, mad);
	message_check_list(client->world, list, IBA_MEM_FLAG_PREEMPTABLE);
	tally(client->world, MESSAGES);
	if (list->Element.pNextElement)
		tally(client->world, SEGMENTED);
}

/* Another CPU may put a list that is kept even before the callback has returned. */
static FSTATUS keep_or_not(struct client *client, IBT_DGRM_ELEMENT *list)
{
	if (!one_in(&client->rnd, 4))
		return FCOMPLETED;
	message_hold(client->world, below(&client->rnd, HELD), list);
	return FPENDING;
}

static FSTATUS client_receive(void *context, IBT_DGRM_ELEMENT *list)
{
	struct client *client = context;
	FSTATUS verdict = FREJECT;

	callback_begin(client);
	check_arrival(client, list);
	if (!one_in(&client->rnd, 8)) {
		if (MAD_IS_REQUEST(GsiDgrmGetRecvMad(list)))
			traffic_post(client, message_reply(client, list));
		verdict = keep_or_not(client, list);
	}
	if (one_in(&client->rnd, 256))
		traffic_query_wait(client, &client->rnd);
	callback_end(client);
	return verdict;
}

FSTATUS client_answered(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct query_slot *query = context;
	struct client *client = query->client;
	struct world *world = client->world;
	FSTATUS verdict = FCOMPLETED;

	callback_begin(client);
	require(world, !response == (status != FSUCCESS));
	if (response) {
		const MAD *mad = GsiDgrmGetRecvMad(response);

		require(world, mad->common.AttributeModifier == query->seed);
		check_arrival(client, response);
		tally(world, ANSWERED);
		verdict = keep_or_not(client, response);
	} else if (status == FCANCELED) {
		atomic_inc(&client->cancelled);
		atomic_add(!READ_ONCE(client->leaving), &client->cancelled_early);
	}
	require(world, atomic_xchg(&query->busy, 0) == 1);
	require(world, atomic_dec_return(&client->owed) >= 0);
	callback_end(client);
	return verdict;
}

/* Any context. NULL if the slot is empty. */
struct client *client_get(struct world *world, unsigned int slot)
{
	struct client *client;

	rcu_read_lock();
	client = rcu_dereference(world->clients[slot]);
	if (client && !atomic_inc_not_zero(&client->users))
		client = NULL;
	rcu_read_unlock();
	return client;
}

void client_put(struct client *client)
{
	atomic_dec_return_release(&client->users);
}

/* The first two slots always answer, one for each class. The rest are anything. */
static FSTATUS client_register(struct client *client, unsigned int slot, struct rnd_state *rnd)
{
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.flags = below(rnd, 8) | (slot < 2 ? GSI_REGISTER_RESPONDER : 0),
		.mgmt_class = client->class.mgmt_class,
		.class_version = client->class.version,
		.sar = client->class.mgmt_class == IBA_RIG_VENDOR,
		.use_qp1 = one_in(rnd, 8),
		.context = client,
		.send_done = client->puts_itself ? client_sent : NULL,
		.receive = client_receive,
		.eq = client->eq,
	};

	if (slot >= 2 && one_in(rnd, 4))
		attr.port_guid = iba_rig_guid(client->world->rig, below(rnd, NODES));
	if (GSI_IS_RESPONDER(attr.flags)) {
		__set_bit(MMTHD_GET, attr.methods);
		__assign_bit(MMTHD_SET, attr.methods, slot < 2 || one_in(rnd, 2));
		__assign_bit(MMTHD_SEND, attr.methods, slot < 2 || one_in(rnd, 2));
	}
	return iba_gsi_register_class_ex(&attr, &client->service);
}

static void client_free(struct client *client)
{
	if (client->eq)
		iba_eq_close(client->eq);
	kfree_rcu(client, rcu);
}

/* Leaves the slot empty if memory is short. */
void client_create(struct world *world, unsigned int slot, struct rnd_state *rnd)
{
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL);
	struct iba_eq *eq;
	FSTATUS status;
	int i;

	if (!client)
		return;
	client->world = world;
	client->class = iba_rig_class(slot % 3 == 1 ? IBA_RIG_PLAIN : IBA_RIG_VENDOR, 0, 0);
	client->id = atomic_inc_return(&world->last_id);
	client->puts_itself = !one_in(rnd, 8);
	prandom_seed_state(&client->rnd, prandom_u32_state(rnd));
	atomic_set(&client->users, 1);
	for (i = 0; i < QUERIES; i++)
		client->queries[i].client = client;
	eq = one_in(rnd, 4) ? NULL : iba_eq_open("torture", 16, NULL);
	client->eq = IS_ERR(eq) ? NULL : eq;

	status = client_register(client, slot, rnd);
	if (status == FSUCCESS) {
		rcu_assign_pointer(world->clients[slot], client);
		return;
	}
	require(world, status == FINSUFFICIENT_RESOURCES);
	client_free(client);
}

/* For the slot's one owner. The client stays in it, and in use, until it has ended. */
void client_destroy(struct world *world, unsigned int slot)
{
	struct client *client = rcu_dereference_protected(world->clients[slot], true);

	if (!client)
		return;
	WRITE_ONCE(client->leaving, true);
	require(world, iba_gsi_deregister_class(client->service) == FSUCCESS);
	WRITE_ONCE(client->gone, true);
	require(world, !atomic_read(&client->running));

	RCU_INIT_POINTER(world->clients[slot], NULL);
	client_put(client);
	if (!require(world, iba_test_wait(!atomic_read_acquire(&client->users))))
		return;
	while (traffic_read_event(client, 0))
		;
	require(world, !atomic_read(&client->owed));
	require(world, !atomic_read(&client->unread));
	require(world, atomic_read(&client->cancelled) >= atomic_read(&client->cancels));
	require(world, atomic_read(&client->cancelled_early) <= atomic_read(&client->cancels));
	client_free(client);
	tally(world, REGISTRATIONS);
}
