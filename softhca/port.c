// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A port's settings and state, and the events that a change raises. */
#include <rdma/opa_addr.h>

#include "internal.h"

#define DEFAULT_SUBNET_PREFIX	0xfe80000000000000ULL
#define OPA_LID_LIMIT		0xf00000
#define ALIAS_GUID_BIT		0x80

void softhca_end_reset(struct softhca_end *end, bool opa)
{
	static const u16 opa_pkeys[] = { 0x8001, IB_DEFAULT_PKEY_PARTIAL, IB_DEFAULT_PKEY_FULL };

	memset(end, 0, sizeof(*end));
	end->state = IB_PORT_DOWN;
	end->cap_mask = IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_CLIENT_REG_SUP;
	end->config.subnet_prefix = DEFAULT_SUBNET_PREFIX;
	if (opa)
		memcpy(end->config.pkeys, opa_pkeys, sizeof(opa_pkeys));
	else
		end->config.pkeys[0] = IB_DEFAULT_PKEY_FULL;
}

void softhca_port_init(struct iba_softhca_port *port, struct softhca_node *node, u8 num)
{
	port->fabric = node->fabric;
	port->node = node;
	port->num = num;
	INIT_LIST_HEAD(&port->qps);
	softhca_end_reset(&port->end, node->opa);
	softhca_end_reset(&port->switch_end, node->opa);
	hrtimer_setup(&port->recv_timer, softhca_recv_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

/*
 * ib_core refreshes its caches, and then calls the event handlers, on ib_wq.
 * ib_sa's handler queues more work there, which replaces its address handle.
 */
void softhca_events_wait(void)
{
	flush_workqueue(ib_wq);
	flush_workqueue(ib_wq);
}

void softhca_port_event(struct iba_softhca_port *port, enum ib_event_type type)
{
	struct ib_event event = {
		.device = port->node->ibdev,
		.element.port_num = port->num,
		.event = type,
	};

	lockdep_assert_held(&port->fabric->lock);
	if (event.device)
		ib_dispatch_event(&event);
	else
		__set_bit(type, &port->missed_events);
}

/* GID 1 is an alias on InfiniBand. On Omni-Path it holds the LID, as in hfi1. */
void softhca_port_gid(const struct iba_softhca_port *port, unsigned int index, union ib_gid *gid)
{
	const struct iba_softhca_port_config *config = &port->end.config;
	u64 guid = iba_softhca_port_guid(port);

	gid->global.subnet_prefix = cpu_to_be64(config->subnet_prefix);
	if (!index)
		gid->global.interface_id = cpu_to_be64(guid);
	else if (port->node->opa)
		gid->global.interface_id = config->lid ? OPA_MAKE_ID(config->lid) : 0;
	else
		gid->global.interface_id = cpu_to_be64(guid | ALIAS_GUID_BIT);
}

void softhca_port_configure(struct iba_softhca_port *port,
			    const struct iba_softhca_port_config *config)
{
	const struct iba_softhca_port_config old = port->end.config;

	port->end.config = *config;
	if (port->node->deviceless)
		softhca_far_set_lid(port, &old);
	if (old.subnet_prefix != config->subnet_prefix ||
	    (port->node->opa && old.lid != config->lid))
		softhca_port_event(port, IB_EVENT_GID_CHANGE);
	if (memcmp(old.pkeys, config->pkeys, sizeof(old.pkeys)))
		softhca_port_event(port, IB_EVENT_PKEY_CHANGE);
	if (old.lid != config->lid || old.lmc != config->lmc)
		softhca_port_event(port, IB_EVENT_LID_CHANGE);
	if (old.sm_lid != config->sm_lid || old.sm_sl != config->sm_sl)
		softhca_port_event(port, IB_EVENT_SM_CHANGE);
}

void softhca_port_set_state(struct iba_softhca_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->end.state;

	port->end.state = state;
	if (state == old)
		return;
	if (state == IB_PORT_ACTIVE)
		softhca_port_event(port, IB_EVENT_PORT_ACTIVE);
	else if (state == IB_PORT_DOWN)
		softhca_port_event(port, IB_EVENT_PORT_ERR);
}

static bool port_is_connected(const struct iba_softhca_port *port)
{
	return (port->node->ibdev || port->node->deviceless) && !port->cable_cut;
}

static void port_follow_link(struct iba_softhca_port *port, bool up)
{
	bool was_up = port->end.state != IB_PORT_DOWN;
	enum ib_port_state state = up ? IB_PORT_INIT : IB_PORT_DOWN;

	if (up != was_up) {
		softhca_port_set_state(port, state);
		port->link_downs += !up;
		if (port->opa_sma)
			port->opa_sma->configuration_started = false;
		/* An InfiniBand switch never links up with an Omni-Path port. */
		if (!port->node->opa) {
			port->switch_end.state = state;
			softhca_switch_link_changed(port->sw);
		}
		if (port->node->as_switch)
			softhca_switch_link_changed(port->node->as_switch);
	}
	if (up && port->unmanaged)
		softhca_port_set_state(port, IB_PORT_ACTIVE);
}

/* Bring both ends of the link into line with the cable and the nodes. */
void softhca_port_update_link(struct iba_softhca_port *port)
{
	struct iba_softhca_port *neighbour = port->neighbour;
	bool up = port_is_connected(port) && (!neighbour || port_is_connected(neighbour));

	port_follow_link(port, up);
	if (neighbour)
		port_follow_link(neighbour, up);
}

bool softhca_port_verb_fails(struct iba_softhca_port *port, enum iba_softhca_verb verb)
{
	struct softhca_failure *failure = &port->failures[verb];

	lockdep_assert_held(&port->fabric->lock);
	if (likely(!failure->count))
		return false;
	if (failure->skip) {
		failure->skip--;
		return false;
	}
	if (failure->count != U32_MAX)
		failure->count--;
	port->counters.failed_verbs++;
	return true;
}

/**
 * iba_softhca_fail() - make a verb fail on one port
 * @port: the port
 * @verb: the verb
 * @skip: how many calls succeed first
 * @count: how many calls then fail; 0 mends the verb, and %U32_MAX is for good
 *
 * Calls from every user of the port count, the kernel's own among them.
 *
 * Context: Any context.
 * Return: 0, or -EINVAL for an unknown verb.
 */
int iba_softhca_fail(struct iba_softhca_port *port, enum iba_softhca_verb verb, u32 skip,
		     u32 count)
{
	unsigned long flags;

	if (verb >= IBA_SOFTHCA_VERBS)
		return -EINVAL;
	spin_lock_irqsave(&port->fabric->lock, flags);
	port->failures[verb].skip = skip;
	port->failures[verb].count = count;
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return 0;
}
EXPORT_SYMBOL(iba_softhca_fail);

/**
 * iba_softhca_port_guid() - get a port's GUID
 * @port: the port
 *
 * Context: Any context.
 * Return: The GUID, in host order.
 */
u64 iba_softhca_port_guid(const struct iba_softhca_port *port)
{
	return port->node->guid | port->num;
}
EXPORT_SYMBOL(iba_softhca_port_guid);

/**
 * iba_softhca_port_counters() - read a port's counters
 * @port: the port
 * @counters: filled in
 *
 * Context: Any context.
 */
void iba_softhca_port_counters(struct iba_softhca_port *port,
			       struct iba_softhca_counters *counters)
{
	unsigned long flags;

	spin_lock_irqsave(&port->fabric->lock, flags);
	*counters = port->counters;
	spin_unlock_irqrestore(&port->fabric->lock, flags);
}
EXPORT_SYMBOL(iba_softhca_port_counters);

/**
 * iba_softhca_get_config() - read a port's settings
 * @port: the port
 * @config: filled in, ready to be changed and given to iba_softhca_set_config()
 *
 * Context: Any context.
 */
void iba_softhca_get_config(struct iba_softhca_port *port, struct iba_softhca_port_config *config)
{
	unsigned long flags;

	spin_lock_irqsave(&port->fabric->lock, flags);
	*config = port->end.config;
	spin_unlock_irqrestore(&port->fabric->lock, flags);
}
EXPORT_SYMBOL(iba_softhca_get_config);

/**
 * iba_softhca_set_config() - do a subnet manager's work for one port
 * @port: the port
 * @config: its new settings
 *
 * The port raises the event for each setting that changed. From now on it is
 * active whenever its link is up.
 *
 * Context: Process context. Sleeps until every handler has seen the events.
 * Return: 0, or -EINVAL for a LID, LMC or SL that the link type does not allow.
 */
int iba_softhca_set_config(struct iba_softhca_port *port,
			   const struct iba_softhca_port_config *config)
{
	u32 lid_limit = port->node->opa ? OPA_LID_LIMIT : SOFTHCA_LID_LIMIT;
	u8 sl_limit = port->node->opa ? 32 : 16;

	if (!config->lid || config->lid >= lid_limit || config->sm_lid >= lid_limit ||
	    config->lmc > 7 || !IS_ALIGNED(config->lid, BIT(config->lmc)) ||
	    config->sm_sl >= sl_limit)
		return -EINVAL;

	spin_lock_irq(&port->fabric->lock);
	port->unmanaged = true;
	softhca_port_configure(port, config);
	softhca_port_update_link(port);
	spin_unlock_irq(&port->fabric->lock);
	softhca_events_wait();
	return 0;
}
EXPORT_SYMBOL(iba_softhca_set_config);

/**
 * iba_softhca_bring_up() - make every port active without a subnet manager
 * @fabric: the fabric
 *
 * The ports get LIDs 1, 2, 3 and so on, in order of node and then of port,
 * with LMC 0. Any far adapters follow, and then the host's switch and the far
 * ones. All are told that the subnet manager is at LID 1.
 *
 * Context: Process context. Sleeps until every handler has seen the events.
 */
void iba_softhca_bring_up(struct iba_softhca_fabric *fabric)
{
	struct iba_softhca_port_config config;
	unsigned int i;

	for (i = 0; i < fabric->nports; i++) {
		iba_softhca_get_config(&fabric->ports[i], &config);
		config.lid = i + 1;
		config.lmc = 0;
		config.sm_lid = 1;
		iba_softhca_set_config(&fabric->ports[i], &config);
	}
	if (fabric->far.nnodes)
		softhca_far_bring_up(fabric);
}
EXPORT_SYMBOL(iba_softhca_bring_up);

/**
 * iba_softhca_set_link() - pull a port's cable, or put it back
 * @port: the port
 * @up: whether the cable is in
 *
 * Context: Process context. Sleeps until every handler has seen the events.
 */
void iba_softhca_set_link(struct iba_softhca_port *port, bool up)
{
	spin_lock_irq(&port->fabric->lock);
	WRITE_ONCE(port->cable_cut, !up);
	softhca_port_update_link(port);
	spin_unlock_irq(&port->fabric->lock);
	softhca_events_wait();
}
EXPORT_SYMBOL(iba_softhca_set_link);

/**
 * iba_softhca_raise_event() - raise a port event and change nothing
 * @port: the port
 * @type: the event, such as %IB_EVENT_CLIENT_REREGISTER
 *
 * Context: Process context. Sleeps until every handler has seen the event.
 */
void iba_softhca_raise_event(struct iba_softhca_port *port, enum ib_event_type type)
{
	spin_lock_irq(&port->fabric->lock);
	softhca_port_event(port, type);
	spin_unlock_irq(&port->fabric->lock);
	softhca_events_wait();
}
EXPORT_SYMBOL(iba_softhca_raise_event);
