// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What changes under the traffic. Each of the five kinds has one thread.
 */
#include "world.h"

/* Partitions that come and go: a port has one of the two. */
#define PASSING_PKEY	0x8010

static void pause_up_to(struct rnd_state *rnd, u32 ms)
{
	fsleep(1 + below(rnd, ms * USEC_PER_MSEC));
}

static void change_weather(struct world *world, struct rnd_state *rnd)
{
	struct iba_softhca_faults faults = {
		.seed = prandom_u32_state(rnd),
		.loss_ppm = below(rnd, 8 * IBA_SOFTHCA_PERCENT),
		.duplicate_ppm = below(rnd, 8 * IBA_SOFTHCA_PERCENT),
		.reorder_ppm = below(rnd, 8 * IBA_SOFTHCA_PERCENT),
	};

	if (one_in(rnd, 2))
		faults = (struct iba_softhca_faults){};
	require(world, !iba_softhca_set_faults(world->rig->fabric, &faults));
}

/* Fills the empty places of the first P_Keys, alike on the ports of one type. */
void upheaval_prepare(struct world *world)
{
	struct iba_softhca_port_config config;
	unsigned int node, index;

	for (node = 0; node < NODES; node++) {
		iba_softhca_get_config(iba_rig_port(world->rig, node), &config);
		for (index = 0; index < PKEYS - 1; index++)
			if (!config.pkeys[index])
				iba_set_pkey(world->rig, node, index, 0x8000 + index);
		iba_set_pkey(world->rig, node, PKEYS - 1, PASSING_PKEY);
	}
}

/* Returns whether iba_gsi has taken the port on. */
static bool replug(struct world *world, unsigned int node, struct rnd_state *rnd)
{
	bool refuses = atomic_long_read(&world->tallies[UNPLUGS]) % 2 == 0;
	struct iba_gsi_port_info info;

	require(world, !iba_softhca_unplug(world->rig->fabric, node));
	pause_up_to(rnd, 20);
	/* Every other time it comes back as an adapter that refuses some queue pairs. */
	iba_softhca_fail(iba_rig_port(world->rig, node), IBA_SOFTHCA_CREATE_QP, 0,
			 refuses ? 1 + below(rnd, PKEYS) : 0);
	require(world, !iba_softhca_plug(world->rig->fabric, node));
	return iba_gsi_query_port(iba_rig_guid(world->rig, node), &info, sizeof(info)) == FSUCCESS;
}

void upheaval_devices(struct world *world, struct rnd_state *rnd)
{
	unsigned int node = below(rnd, NODES);

	pause_up_to(rnd, 1500);
	while (!replug(world, node, rnd) && require(world, world->calls_fail))
		;
	tally(world, UNPLUGS);
}

void upheaval_links(struct world *world, struct rnd_state *rnd)
{
	struct iba_softhca_port *port = iba_rig_port(world->rig, below(rnd, NODES));

	switch (below(rnd, 6)) {
	case 0 ... 1:
		iba_softhca_set_link(port, false);
		pause_up_to(rnd, 50);
		iba_softhca_set_link(port, true);
		tally(world, FLAPS);
		break;
	case 2:
		iba_softhca_raise_event(port, IB_EVENT_CLIENT_REREGISTER);
		break;
	case 3:
		iba_softhca_stall(port, true);
		pause_up_to(rnd, 100);
		iba_softhca_stall(port, false);
		break;
	case 4:
		/* A port that cannot be queried as it is plugged in would stay away. */
		iba_softhca_fail(port, below(rnd, IBA_SOFTHCA_QUERY_PORT), below(rnd, 8),
				 below(rnd, 8));
		break;
	default:
		change_weather(world, rnd);
	}
	pause_up_to(rnd, 200);
}

static void move_pkeys(struct world *world, struct iba_softhca_port *port, struct rnd_state *rnd)
{
	unsigned int a = below(rnd, PKEYS), b = (a + 1 + below(rnd, PKEYS - 1)) % PKEYS;
	struct iba_softhca_port_config config;

	iba_softhca_get_config(port, &config);
	swap(config.pkeys[a], config.pkeys[b]);
	if ((config.pkeys[a] & ~1) == PASSING_PKEY)
		config.pkeys[a] ^= 1;
	require(world, !iba_softhca_set_config(port, &config));
	tally(world, PKEY_MOVES);
}

void upheaval_queue_pairs(struct world *world, struct rnd_state *rnd)
{
	struct iba_softhca_port *port = iba_rig_port(world->rig, below(rnd, NODES));

	switch (below(rnd, 5)) {
	case 0 ... 1:
		/* Now and then again, while it is being mended. */
		do {
			if (!iba_softhca_break_qp(port, 0))
				tally(world, BREAKS);
			pause_up_to(rnd, 2);
		} while (one_in(rnd, 2));
		break;
	case 2:
		iba_softhca_fail(port, one_in(rnd, 2) ? IBA_SOFTHCA_POST_SEND :
				 IBA_SOFTHCA_SEND_COMPLETION, below(rnd, 8), 1 + below(rnd, 8));
		break;
	case 3:
		move_pkeys(world, port, rnd);
		break;
	default:
		require(world, !iba_rig_write_sysfs("module/iba_gsi/parameters", "own_qp",
						    one_in(rnd, 3) ? "0" : "1"));
		tally(world, TOGGLES);
	}
	pause_up_to(rnd, 200);
}

void upheaval_clients(struct world *world, struct rnd_state *rnd)
{
	unsigned int slot = below(rnd, CLIENTS);

	client_destroy(world, slot);
	client_create(world, slot, rnd);
	pause_up_to(rnd, 200);
}

/* NULL if the registration that it tried has just ended, or memory is short. */
static IB_HANDLE pool_create(struct world *world, struct rnd_state *rnd)
{
	const struct iba_pool_policy policy = {
		.low_water = 4, .max = 64, .increment = 8, .idle_ms = 1 + below(rnd, 50),
	};
	struct client *client = client_get(world, below(rnd, CLIENTS));
	u32 sizes[] = { IB_MGMT_VENDOR_HDR + MAX_DATA, 1 };
	GSI_CREATE_DGRM_POOL *create;
	IB_HANDLE pool = NULL;
	bool fixed = one_in(rnd, 3);

	if (!client)
		return NULL;
	create = fixed ? iba_gsi_create_dgrm_pool : iba_gsi_create_growable_dgrm_pool;
	if (create(client->service, fixed ? 48 : below(rnd, 8), ARRAY_SIZE(sizes), sizes,
		   sizeof(struct ticket), &pool) == FSUCCESS && !fixed && one_in(rnd, 2))
		require(world, iba_gsi_dgrm_pool_set_policy(pool, &policy) == FSUCCESS);
	client_put(client);
	return pool;
}

/* A pool is destroyed while it is still in use, or else as soon as it is full. */
void upheaval_pools(struct world *world, struct rnd_state *rnd)
{
	IB_HANDLE *slot = &world->pools[below(rnd, POOLS)], *old, *spare = NULL, fresh;

	for (old = world->old_pools; old < world->old_pools + OLD_POOLS; old++) {
		if (*old && iba_gsi_dgrm_pool_count(*old) == iba_gsi_dgrm_pool_total(*old) &&
		    iba_gsi_destroy_dgrm_pool(*old) == FSUCCESS) {
			*old = NULL;
			tally(world, POOLS_ENDED);
		}
		if (!*old)
			spare = old;
	}

	fresh = spare ? pool_create(world, rnd) : NULL;
	if (fresh) {
		if (*slot && iba_gsi_destroy_dgrm_pool(*slot) == FSUCCESS)
			tally(world, POOLS_ENDED);
		else
			*spare = *slot;
		WRITE_ONCE(*slot, fresh);
	}
	pause_up_to(rnd, 200);
}

void upheaval_calm(struct world *world)
{
	enum iba_softhca_verb verb;
	unsigned int node;

	iba_softhca_set_faults(world->rig->fabric, NULL);
	for (node = 0; node < NODES; node++)
		for (verb = 0; verb < IBA_SOFTHCA_VERBS; verb++)
			iba_softhca_fail(iba_rig_port(world->rig, node), verb, 0, 0);
}
