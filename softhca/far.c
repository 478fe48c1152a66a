// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Far adapters and their switches. Such an adapter is a node with one port and no
 * device: a subnet manager and a performance monitor can tell no difference.
 */
#include <linux/sched.h>
#include <linux/slab.h>

#include "internal.h"

static void far_link_up(struct iba_softhca_port *port)
{
	port->end.state = IB_PORT_INIT;
	port->switch_end.state = IB_PORT_INIT;
}

static void far_switch_init(struct iba_softhca_fabric *fabric, unsigned int index)
{
	struct softhca_switch *sw = &fabric->far.switches[index];

	softhca_switch_init(sw, fabric, index + 1);
	sw->node.pma = true;
	sw->port_state_changed = true;
	softhca_port_init(&sw->uplink, &sw->node, SOFTHCA_UPLINK);
	sw->links[SOFTHCA_UPLINK] = &sw->uplink;
	sw->nlinks = SOFTHCA_UPLINK;
	softhca_switch_attach(&fabric->sw, &sw->uplink);
	far_link_up(&sw->uplink);
}

static void far_node_init(struct iba_softhca_fabric *fabric, unsigned int index)
{
	struct softhca_far_node *far = &fabric->far.nodes[index];

	far->node = (struct softhca_node) {
		.fabric = fabric,
		.ports = &far->port,
		.nports = 1,
		.id = index,
		.guid = SOFTHCA_FAR_GUIDS | (u64)fabric->id << 24 | index << 8,
		.deviceless = true,
		.pma = true,
	};
	softhca_port_init(&far->port, &far->node, 1);
	softhca_switch_attach(&fabric->far.switches[index / IBA_SOFTHCA_FAR_PER_SWITCH],
			      &far->port);
	far_link_up(&far->port);
}

/* Before any device is registered, so nothing else can see the fabric yet. */
int softhca_far_create(struct iba_softhca_fabric *fabric, unsigned int nodes)
{
	unsigned int i, switches = DIV_ROUND_UP(nodes, IBA_SOFTHCA_FAR_PER_SWITCH);
	struct softhca_far *far = &fabric->far;

	far->nodes = kvcalloc(nodes, sizeof(*far->nodes), GFP_KERNEL);
	far->switches = kvcalloc(switches, sizeof(*far->switches), GFP_KERNEL);
	far->by_lid = kvcalloc(SOFTHCA_LID_LIMIT, sizeof(*far->by_lid), GFP_KERNEL);
	if (!far->nodes || !far->switches || !far->by_lid)
		return -ENOMEM;

	far->nnodes = nodes;
	far->nswitches = switches;
	fabric->sw.node.pma = true;
	for (i = 0; i < switches; i++)
		far_switch_init(fabric, i);
	for (i = 0; i < nodes; i++)
		far_node_init(fabric, i);
	return 0;
}

void softhca_far_destroy(struct iba_softhca_fabric *fabric)
{
	kvfree(fabric->far.by_lid);
	kvfree(fabric->far.switches);
	kvfree(fabric->far.nodes);
}

static u32 lids_end(const struct iba_softhca_port_config *config)
{
	return min_t(u32, config->lid + BIT(config->lmc), SOFTHCA_LID_LIMIT);
}

/*
 * Enter the LIDs of a port that has no device in the fabric's table. While a subnet
 * manager renumbers, another port may have taken over its @old ones already.
 */
void softhca_far_set_lid(struct iba_softhca_port *port, const struct iba_softhca_port_config *old)
{
	struct iba_softhca_port **by_lid = port->fabric->far.by_lid;
	u32 lid;

	lockdep_assert_held(&port->fabric->lock);
	if (!by_lid)
		return;
	for (lid = old->lid; lid < lids_end(old); lid++)
		if (by_lid[lid] == port)
			by_lid[lid] = NULL;
	for (lid = port->end.config.lid; lid && lid < lids_end(&port->end.config); lid++)
		by_lid[lid] = port;
}

static void far_port_bring_up(struct iba_softhca_port *port, u32 lid)
{
	struct iba_softhca_port_config config;

	spin_lock_irq(&port->fabric->lock);
	config = port->end.config;
	config.lid = lid;
	config.lmc = 0;
	config.sm_lid = 1;
	port->unmanaged = true;
	softhca_port_configure(port, &config);
	softhca_port_update_link(port);
	spin_unlock_irq(&port->fabric->lock);
	cond_resched();
}

/* Give out the LIDs that follow those of the host's adapters. */
void softhca_far_bring_up(struct iba_softhca_fabric *fabric)
{
	u32 i, lid = fabric->nports;

	for (i = 0; i < fabric->far.nnodes; i++)
		far_port_bring_up(&fabric->far.nodes[i].port, ++lid);
	far_port_bring_up(&fabric->sw.port0, ++lid);
	for (i = 0; i < fabric->far.nswitches; i++)
		far_port_bring_up(&fabric->far.switches[i].port0, ++lid);
}

/**
 * iba_softhca_far_port() - find the port of a far adapter
 * @fabric: the fabric
 * @far_node: the adapter, from 0
 *
 * Its GUID, settings, link and counters are reached as those of any port. It has
 * no queue pairs and raises no events, so the calls for those do nothing.
 *
 * Context: Any context.
 * Return: The port, which lasts as long as the fabric, or NULL if there is none.
 */
struct iba_softhca_port *iba_softhca_far_port(struct iba_softhca_fabric *fabric,
					      unsigned int far_node)
{
	return far_node < fabric->far.nnodes ? &fabric->far.nodes[far_node].port : NULL;
}
EXPORT_SYMBOL(iba_softhca_far_port);
