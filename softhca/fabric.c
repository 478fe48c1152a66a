// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Making and destroying a fabric, and plugging its nodes in and out. */
#include <linux/debugfs.h>
#include <linux/idr.h>
#include <linux/slab.h>

#include "internal.h"

static DEFINE_IDA(fabric_ids);
static DEFINE_IDA(node_ids);

/* A node that is not plugged in has no link, and forgets what a subnet manager told it. */
static void softhca_node_publish(struct softhca_node *node, struct ib_device *ibdev)
{
	struct iba_softhca_port *port;
	unsigned int type;

	spin_lock_irq(&node->fabric->lock);
	WRITE_ONCE(node->ibdev, ibdev);
	for (port = node->ports; port < node->ports + node->nports; port++) {
		/* ib_core filled its caches before these changes. */
		for_each_set_bit(type, &port->missed_events, BITS_PER_LONG)
			softhca_port_event(port, type);
		port->missed_events = 0;
		softhca_port_update_link(port);
		if (ibdev || port->unmanaged)
			continue;
		softhca_end_reset(&port->end, node->opa);
		if (port->opa_sma)
			memset(port->opa_sma, 0, sizeof(*port->opa_sma));
	}
	spin_unlock_irq(&node->fabric->lock);
}

static int softhca_node_plug(struct softhca_node *node)
{
	struct ib_device *ibdev;
	unsigned int i;

	if (node->ibdev)
		return -EEXIST;
	spin_lock_irq(&node->fabric->lock);
	for (i = 0; i < node->nports; i++)
		node->ports[i].missed_events = 0;
	spin_unlock_irq(&node->fabric->lock);
	ibdev = softhca_device_register(node);
	if (IS_ERR(ibdev))
		return PTR_ERR(ibdev);
	softhca_node_publish(node, ibdev);
	softhca_events_wait();
	return 0;
}

static int softhca_node_unplug(struct softhca_node *node)
{
	struct ib_device *ibdev = node->ibdev;

	if (!ibdev)
		return -ENODEV;
	/* No event is raised after this, and unregistering waits for the earlier ones. */
	softhca_node_publish(node, NULL);
	ib_unregister_device(ibdev);
	ib_dealloc_device(ibdev);
	return 0;
}

static int softhca_node_change(struct iba_softhca_fabric *fabric, unsigned int node,
			       int (*change)(struct softhca_node *node))
{
	int err;

	if (node >= fabric->nnodes)
		return -EINVAL;
	mutex_lock(&fabric->plug_mutex);
	err = change(&fabric->nodes[node]);
	mutex_unlock(&fabric->plug_mutex);
	return err;
}

/**
 * iba_softhca_plug() - put an unplugged node back
 * @fabric: the fabric
 * @node: the node, from 0
 *
 * The node has its old name and GUIDs, and a new &struct ib_device. Its ports
 * are down when the device appears, and their links come up afterwards.
 *
 * Context: Process context. Sleeps.
 * Return: 0, -EINVAL for no such node, -EEXIST if it is plugged in, or the
 * error of registering its device.
 */
int iba_softhca_plug(struct iba_softhca_fabric *fabric, unsigned int node)
{
	return softhca_node_change(fabric, node, softhca_node_plug);
}
EXPORT_SYMBOL(iba_softhca_plug);

/**
 * iba_softhca_unplug() - pull a node out, with no port event to warn its users
 * @fabric: the fabric
 * @node: the node, from 0
 *
 * Context: Process context. Sleeps until every ib_client has let the device go.
 * Return: 0, -EINVAL for no such node, or -ENODEV if it is unplugged already.
 */
int iba_softhca_unplug(struct iba_softhca_fabric *fabric, unsigned int node)
{
	return softhca_node_change(fabric, node, softhca_node_unplug);
}
EXPORT_SYMBOL(iba_softhca_unplug);

static int softhca_count_ports(unsigned int nodes, const struct iba_softhca_node_config *configs,
			       unsigned int far_nodes)
{
	unsigned int i, ports = nodes, paired = 0;

	if (!nodes || nodes > IBA_SOFTHCA_MAX_PORTS || far_nodes > IBA_SOFTHCA_MAX_FAR)
		return -EINVAL;
	for (i = 0; configs && i < nodes; i++) {
		if (configs[i].ports > 2 || configs[i].link > IBA_SOFTHCA_OPA)
			return -EINVAL;
		if (configs[i].back_to_back &&
		    (configs[i].link != IBA_SOFTHCA_OPA || configs[i].ports == 2))
			return -EINVAL;
		ports += configs[i].ports == 2;
		paired += configs[i].back_to_back;
	}
	if (ports + DIV_ROUND_UP(far_nodes, IBA_SOFTHCA_FAR_PER_SWITCH) > IBA_SOFTHCA_MAX_PORTS)
		return -EINVAL;
	return paired && paired != 2 ? -EINVAL : ports;
}

static int softhca_node_add(struct iba_softhca_fabric *fabric,
			    const struct iba_softhca_node_config *config)
{
	struct softhca_node *node = &fabric->nodes[fabric->nnodes];
	unsigned int i;

	node->id = ida_alloc_max(&node_ids, U16_MAX, GFP_KERNEL);
	if (node->id < 0)
		return node->id;
	node->fabric = fabric;
	node->opa = config && config->link == IBA_SOFTHCA_OPA;
	node->hfi1 = config && config->back_to_back;
	node->ib_sa = config && config->ib_sa;
	node->pma = config && config->pma;
	/* opa-fm quarantines an adapter whose first port's GUID is not the node's. */
	node->guid = SOFTHCA_ADAPTER_GUIDS | (u64)node->id << 8 | node->hfi1;
	fabric->sw.node.pma |= node->pma;
	node->nports = config && config->ports == 2 ? 2 : 1;
	node->ports = &fabric->ports[fabric->nports];

	for (i = 0; i < node->nports; i++) {
		struct iba_softhca_port *port = &node->ports[i];

		softhca_port_init(port, node, i + 1);
		softhca_switch_attach(&fabric->sw, port);
		if (node->hfi1)
			softhca_hfi1_add(port);
	}
	fabric->nports += node->nports;
	fabric->nnodes++;
	return 0;
}

/* After a failure, iba_softhca_destroy() undoes as much as was done. */
static int softhca_fabric_populate(struct iba_softhca_fabric *fabric, unsigned int nodes,
				   unsigned int ports, unsigned int far_nodes,
				   const struct iba_softhca_node_config *configs)
{
	unsigned int i;
	int err = 0;

	fabric->id = ida_alloc(&fabric_ids, GFP_KERNEL);
	if (fabric->id < 0)
		return fabric->id;
	softhca_switch_init(&fabric->sw, fabric, 0);
	fabric->nodes = kcalloc(nodes, sizeof(*fabric->nodes), GFP_KERNEL);
	fabric->ports = kvcalloc(ports, sizeof(*fabric->ports), GFP_KERNEL);
	if (!fabric->nodes || !fabric->ports)
		return -ENOMEM;

	for (i = 0; i < nodes && !err; i++)
		err = softhca_node_add(fabric, configs ? &configs[i] : NULL);
	if (!err && far_nodes)
		err = softhca_far_create(fabric, far_nodes);
	for (i = 0; i < nodes && !err; i++)
		err = iba_softhca_plug(fabric, i);
	return err;
}

/**
 * iba_softhca_create() - make a fabric
 * @nodes: the number of adapters
 * @configs: one for each adapter, or NULL for InfiniBand with one port each
 *
 * Each node is a registered &struct ib_device whose links are up and whose
 * ports wait for a subnet manager or for iba_softhca_bring_up(). Fabrics are
 * not connected to each other.
 *
 * Context: Process context. Sleeps.
 * Return: The fabric or an ERR_PTR(), which is -EINVAL for no nodes, a bad
 * @configs or more than %IBA_SOFTHCA_MAX_PORTS ports.
 */
struct iba_softhca_fabric *iba_softhca_create(unsigned int nodes,
					      const struct iba_softhca_node_config *configs)
{
	return iba_softhca_create_far(nodes, configs, 0);
}
EXPORT_SYMBOL(iba_softhca_create);

/**
 * iba_softhca_create_far() - make a fabric that also has far adapters
 * @nodes: as for iba_softhca_create()
 * @configs: the same
 * @far_nodes: InfiniBand adapters with no device, up to %IBA_SOFTHCA_MAX_FAR
 *
 * Each %IBA_SOFTHCA_FAR_PER_SWITCH of them share a far switch, which takes one of
 * the %IBA_SOFTHCA_MAX_PORTS ports.
 *
 * Context: Process context. Sleeps.
 * Return: As iba_softhca_create().
 */
struct iba_softhca_fabric *iba_softhca_create_far(unsigned int nodes,
						  const struct iba_softhca_node_config *configs,
						  unsigned int far_nodes)
{
	int ports = softhca_count_ports(nodes, configs, far_nodes);
	struct iba_softhca_fabric *fabric;
	int err;

	if (ports < 0)
		return ERR_PTR(ports);
	fabric = kvzalloc(sizeof(*fabric), GFP_KERNEL);
	if (!fabric)
		return ERR_PTR(-ENOMEM);

	mutex_init(&fabric->plug_mutex);
	spin_lock_init(&fabric->lock);
	softhca_wire_init(fabric);

	err = softhca_fabric_populate(fabric, nodes, ports, far_nodes, configs);
	if (err) {
		iba_softhca_destroy(fabric);
		return ERR_PTR(err);
	}
	softhca_debugfs_add(fabric);
	return fabric;
}
EXPORT_SYMBOL(iba_softhca_create_far);

/**
 * iba_softhca_destroy() - unplug every node and free the fabric
 * @fabric: the fabric, or NULL
 *
 * Context: Process context. Sleeps.
 */
void iba_softhca_destroy(struct iba_softhca_fabric *fabric)
{
	unsigned int i;

	if (!fabric)
		return;

	debugfs_remove(fabric->debugfs);
	for (i = 0; i < fabric->nnodes; i++) {
		iba_softhca_unplug(fabric, i);
		ida_free(&node_ids, fabric->nodes[i].id);
	}
	/* With the queue pairs gone, nothing starts a timer again. */
	softhca_wire_exit(fabric);
	for (i = 0; i < fabric->nports; i++)
		hrtimer_cancel(&fabric->ports[i].recv_timer);

	if (fabric->id >= 0)
		ida_free(&fabric_ids, fabric->id);
	softhca_far_destroy(fabric);
	kvfree(fabric->ports);
	kfree(fabric->nodes);
	kvfree(fabric);
}
EXPORT_SYMBOL(iba_softhca_destroy);

/**
 * iba_softhca_port() - find a port
 * @fabric: the fabric
 * @node: the node, from 0
 * @port_num: its port, from 1
 *
 * Context: Any context.
 * Return: The port, which lasts as long as the fabric, or NULL if there is none.
 */
struct iba_softhca_port *iba_softhca_port(struct iba_softhca_fabric *fabric, unsigned int node,
					  unsigned int port_num)
{
	if (node >= fabric->nnodes || !port_num || port_num > fabric->nodes[node].nports)
		return NULL;
	return &fabric->nodes[node].ports[port_num - 1];
}
EXPORT_SYMBOL(iba_softhca_port);

/**
 * iba_softhca_device() - find a node's device
 * @fabric: the fabric
 * @node: the node, from 0
 *
 * Context: Any context.
 * Return: The device, which lasts until the node is unplugged, or NULL.
 */
struct ib_device *iba_softhca_device(struct iba_softhca_fabric *fabric, unsigned int node)
{
	return node < fabric->nnodes ? READ_ONCE(fabric->nodes[node].ibdev) : NULL;
}
EXPORT_SYMBOL(iba_softhca_device);

static void counters_add(struct iba_softhca_counters *sum, const struct iba_softhca_port *port)
{
	sum->sent += port->counters.sent;
	sum->lost += port->counters.lost;
	sum->duplicated += port->counters.duplicated;
	sum->unroutable += port->counters.unroutable;
	sum->delivered += port->counters.delivered;
	sum->overruns += port->counters.overruns;
	sum->rejected += port->counters.rejected;
	sum->failed_verbs += port->counters.failed_verbs;
	sum->address_handles += port->counters.address_handles;
	sum->queue_pairs += port->counters.queue_pairs;
}

/**
 * iba_softhca_fabric_counters() - read the sums of all the ports' counters
 * @fabric: the fabric
 * @counters: filled in
 *
 * The far adapters and the switches' own ports are among them.
 *
 * Context: Any context.
 */
void iba_softhca_fabric_counters(struct iba_softhca_fabric *fabric,
				 struct iba_softhca_counters *counters)
{
	unsigned long flags;
	unsigned int i;

	memset(counters, 0, sizeof(*counters));
	spin_lock_irqsave(&fabric->lock, flags);
	counters_add(counters, &fabric->sw.port0);
	for (i = 0; i < fabric->nports; i++)
		counters_add(counters, &fabric->ports[i]);
	for (i = 0; i < fabric->far.nswitches; i++)
		counters_add(counters, &fabric->far.switches[i].port0);
	for (i = 0; i < fabric->far.nnodes; i++)
		counters_add(counters, &fabric->far.nodes[i].port);
	spin_unlock_irqrestore(&fabric->lock, flags);
}
EXPORT_SYMBOL(iba_softhca_fabric_counters);
