// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The link layer's part in opening a port, keeping it tidy, and closing it.
 */
#include <linux/rculist.h>
#include <rdma/ib_cache.h>

#include "gsi/base/param.h"
#include "gsi/base/workers.h"
#include "gsi/link/driver.h"
#include "gsi/link/mad.h"
#include "gsi/link/packet.h"
#include "gsi/link/port.h"

/* Why we leave a port alone, as words for the log, or NULL if we serve it. */
const char *iba_port_unserved(struct ib_device *device, u32 num)
{
	/* ib_mad makes no QP1 on a port without the second. */
	if (!rdma_cap_ib_mad(device, num) || !rdma_cap_ib_cm(device, num))
		return "its driver carries no MADs of the general services";
	if (rdma_protocol_roce(device, num) && !iba_roce)
		return "RoCE needs the parameter roce=1";
	return NULL;
}

static enum iba_gsi_link port_link(struct ib_device *device, u32 num)
{
	if (rdma_protocol_roce(device, num))
		return IBA_GSI_LINK_ROCE;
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
			port->info.device, port->num, natural, guid);
	return guid;
}

static void port_age(struct work_struct *work)
{
	struct iba_port *port = container_of(work, struct iba_port, age_work.work);

	iba_peers_age(port, false);
	iba_ahs_age(port);
	iba_qps_age(port);
	queue_delayed_work(iba_core_wq, &port->age_work, IBA_IDLE / 4);
}

/* @port is zeroed. Until it is open, it needs nothing but freeing. */
void iba_port_init(struct iba_port *port, struct ib_device *device, u32 num,
		   const struct iba_port_ops *ops, const struct iba_port_user *user)
{
	port->ops = ops;
	port->user = user;
	port->device = device;
	port->num = num;
	port->link = port_link(device, num);
	port->gids = min(ib_port_immutable_read(device, num)->gid_tbl_len, U8_MAX + 1);
	spin_lock_init(&port->lock);
	INIT_DELAYED_WORK(&port->age_work, port_age);
	INIT_LIST_HEAD(&port->routed);
	iba_port_events_init(port);
	iba_ahs_init(port);
	iba_peers_init(port);
	iba_qps_init(port);
}

/* Publishes the port. Query @attr before taking the registry's mutex. */
int iba_port_open(struct iba_port *port, const struct ib_port_attr *attr)
{
	const char *shortcoming = iba_driver_shortcoming(port);
	int err;

	lockdep_assert_held(&iba_registry_mutex);
	iba_port_note_name(port);
	port->guid = port_choose_guid(port);
	iba_port_refresh(port, attr);
	err = iba_counters_open(&port->counters, port->guid);
	if (err)
		return err;
	err = iba_mad_open(port);
	if (err) {
		iba_counters_close(&port->counters);
		return err;
	}
	if (shortcoming)
		pr_warn("%s port %u: %s\n", port->info.device, port->num, shortcoming);
	list_add_tail_rcu(&port->node, &iba_ports);
	queue_delayed_work(iba_core_wq, &port->age_work, IBA_IDLE / 4);
	return 0;
}

/* On return no post, query or packet is on its way in, and nothing more leaves. */
void iba_port_withdraw(struct iba_port *port)
{
	lockdep_assert_held(&iba_registry_mutex);
	list_del_rcu(&port->node);
	iba_port_lock(port);
	WRITE_ONCE(port->dead, true);
	iba_port_unlock(port);
	synchronize_rcu();
}

/* The layers above have cancelled all that they had. On return none of their ops is called. */
void iba_port_close(struct iba_port *port)
{
	iba_port_events_stop(port);
	cancel_delayed_work_sync(&port->age_work);
	/* Each of these makes packets let go of their address handles. */
	iba_qps_close(port);
	iba_mad_close(port);
	iba_ahs_settle(port);
	iba_packets_discard(port);

	iba_ahs_exit(port);
	iba_qps_exit(port);
	iba_peers_age(port, true);
	iba_counters_close(&port->counters);
}
