// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Plugging ports in and out.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/random.h>
#include <linux/rculist.h>
#include <rdma/ib_cache.h>

#include "flow.h"
#include "main.h"
#include "packet.h"
#include "param.h"
#include "port.h"
#include "recv.h"
#include "service.h"
#include "transfer.h"

/*
 * The port's own agent claims no method of this class. Newer kernels hold back
 * the requests of an agent that has no class at all, or the SA's, once a few
 * are unanswered. That would put live peers behind dead ones.
 */
#define SENDER_CLASS	0x2f

LIST_HEAD(iba_ports);

/* Under RCU or the registry's mutex. */
struct iba_port *iba_port_find(u64 guid)
{
	struct iba_port *port;

	list_for_each_entry_rcu(port, &iba_ports, node, lockdep_is_held(&iba_registry_mutex))
		if (port->guid == guid)
			return port;
	return NULL;
}

void iba_port_read_info(struct iba_port *port, struct iba_gsi_port_info *info)
{
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	*info = port->info;
	spin_unlock_irqrestore(&port->lock, flags);
}

/* The link type of a port that we serve, or 0. */
static enum iba_gsi_link link_of(struct ib_device *device, u32 num)
{
	if (!rdma_cap_ib_mad(device, num) || !rdma_cap_ib_cm(device, num))
		return 0;
	if (rdma_protocol_roce(device, num))
		return iba_roce ? IBA_GSI_LINK_ROCE : 0;
	return rdma_cap_opa_mad(device, num) ? IBA_GSI_LINK_OMNI_PATH : IBA_GSI_LINK_INFINIBAND;
}

/* RoCE has no port GUID, and ports that share a MAC address share the stand-in. */
static u64 port_choose_guid(const struct iba_port *port)
{
	u64 natural = be64_to_cpu(port->device->node_guid), guid;
	union ib_gid gid;

	if (!rdma_query_gid(port->device, port->num, 0, &gid) && gid.global.interface_id)
		natural = be64_to_cpu(gid.global.interface_id);
	for (guid = natural; !guid || iba_port_find(guid); guid++)
		;
	if (guid != natural)
		pr_info("%s port %u: GUID %016llx cannot be used; it goes by %016llx\n",
			dev_name(&port->device->dev), port->num, natural, guid);
	return guid;
}

static struct iba_port *port_alloc(struct ib_device *device, u32 num)
{
	struct iba_port *port = kzalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return NULL;
	port->device = device;
	port->num = num;
	port->link = link_of(device, num);
	port->gids = min(ib_port_immutable_read(device, num)->gid_tbl_len, U8_MAX + 1);
	/* A Linux peer ignores a TID that it saw in the last 10 s, as after a reload. */
	port->next_id = get_random_u32();
	spin_lock_init(&port->lock);
	iba_sched_init(port);
	iba_paths_init(port);
	INIT_LIST_HEAD(&port->idle_peers);
	INIT_LIST_HEAD(&port->overdue_peers);
	INIT_LIST_HEAD(&port->queries);
	INIT_LIST_HEAD(&port->arriving[0].list);
	INIT_LIST_HEAD(&port->arriving[1].list);
	INIT_LIST_HEAD(&port->records);
	return port;
}

static int port_open(struct iba_port *port, const struct ib_port_attr *attr)
{
	struct ib_mad_reg_req no_methods = { .mgmt_class = SENDER_CLASS, .mgmt_class_version = 1 };

	lockdep_assert_held(&iba_registry_mutex);
	port->guid = port_choose_guid(port);
	iba_port_refresh(port, attr);

	port->agent = ib_register_mad_agent(port->device, port->num, IB_QPT_GSI, &no_methods, 0,
					    iba_packet_sent, iba_recv_response, port, 0);
	if (IS_ERR(port->agent))
		return PTR_ERR(port->agent);

	port->pd = port->agent->qp->pd;
	list_add_tail_rcu(&port->node, &iba_ports);
	iba_services_add_port(port);
	return 0;
}

static int port_add(struct ib_device *device, u32 num)
{
	struct ib_port_attr attr;
	struct iba_port *port;
	int err;

	err = ib_query_port(device, num, &attr);
	if (err)
		return err;
	port = port_alloc(device, num);
	if (!port)
		return -ENOMEM;
	mutex_lock(&iba_registry_mutex);
	err = port_open(port, &attr);
	mutex_unlock(&iba_registry_mutex);
	if (err)
		kfree(port);
	else
		iba_port_events_start(port);
	return err;
}

/* Ends every registration's part in the port, without waiting for any consumer. */
static void port_withdraw(struct iba_port *port)
{
	lockdep_assert_held(&iba_registry_mutex);

	/* After the grace period no post or query is on its way in. */
	list_del_rcu(&port->node);
	synchronize_rcu();
	/* This waits for the handlers of unsolicited packets. */
	iba_services_remove_port(port);

	/* A response can now only find nothing, and start nothing. */
	iba_port_lock(port);
	WRITE_ONCE(port->dead, true);
	iba_flows_cancel(port, NULL, -ESHUTDOWN);
	iba_rx_cancel(port, NULL);
	iba_port_unlock(port);
}

static void port_remove(struct iba_port *port)
{
	iba_port_events_stop(port);
	/* Under the mutex, so a registration that leaves either sees the port or is done with. */
	mutex_lock(&iba_registry_mutex);
	port_withdraw(port);
	mutex_unlock(&iba_registry_mutex);

	/* Every packet comes back through its send handler, and lets go of its path. */
	ib_unregister_mad_agent(port->agent);
	iba_rx_forget_all(port);
	iba_peers_exit(port);
	iba_paths_exit(port);
	iba_sched_exit(port);
	/* Stopped alarms may still take the lock. */
	kfree_rcu(port, rcu);
}

static int client_add(struct ib_device *device)
{
	u32 num;
	int err;

	rdma_for_each_port(device, num) {
		err = link_of(device, num) ? port_add(device, num) : 0;
		if (err)
			pr_err("%s port %u cannot be served: %pe\n", dev_name(&device->dev), num,
			       ERR_PTR(err));
	}
	return 0;
}

static struct iba_port *any_port_of(const struct ib_device *device)
{
	struct iba_port *port, *found = NULL;

	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node)
		if (port->device == device)
			found = port;
	mutex_unlock(&iba_registry_mutex);
	return found;
}

static void client_remove(struct ib_device *device, void *unused)
{
	struct iba_port *port;

	while ((port = any_port_of(device)))
		port_remove(port);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = client_add,
	.remove = client_remove,
};

int iba_ports_init(void)
{
	return ib_register_client(&client);
}

void iba_ports_exit(void)
{
	ib_unregister_client(&client);
}

static void port_copy_info(struct iba_port *port, void *out, size_t size)
{
	iba_port_read_info(port, out);
	memset(out + sizeof(port->info), 0, size - sizeof(port->info));
}

/**
 * iba_gsi_query_ports() - list the ports that the module serves
 * @ports: receives them, oldest first; may be NULL if @count points at 0
 * @entry_size: sizeof(struct iba_gsi_port_info)
 * @count: the room at @ports; set to the number of ports, even if that is more
 *
 * Context: Any.
 * Return: %FSUCCESS, %FOVERRUN if only the first ones fitted, or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_query_ports(struct iba_gsi_port_info *ports, size_t entry_size, u32 *count)
{
	struct iba_port *port;
	u32 room, n = 0;

	if (!count || (*count && !ports) || entry_size < sizeof(*ports))
		return FINVALID_PARAMETER;
	room = *count;

	rcu_read_lock();
	list_for_each_entry_rcu(port, &iba_ports, node) {
		if (n < room)
			port_copy_info(port, (void *)ports + n * entry_size, entry_size);
		n++;
	}
	rcu_read_unlock();
	*count = n;
	return n > room ? FOVERRUN : FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_query_ports);

/**
 * iba_gsi_query_port() - describe one port
 * @guid: the port
 * @info: receives the description
 * @size: sizeof(struct iba_gsi_port_info)
 *
 * Context: Any.
 * Return: %FSUCCESS, %FNOT_FOUND or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_query_port(u64 guid, struct iba_gsi_port_info *info, size_t size)
{
	struct iba_port *port;

	if (!info || size < sizeof(*info))
		return FINVALID_PARAMETER;

	rcu_read_lock();
	port = iba_port_find(guid);
	if (port)
		port_copy_info(port, info, size);
	rcu_read_unlock();
	return port ? FSUCCESS : FNOT_FOUND;
}
EXPORT_SYMBOL(iba_gsi_query_port);
