// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Following a port's state, and telling its user of changes.
 *
 * ib_core may call the handler under the RTNL, which querying a RoCE port takes.
 * So the handler only takes note, and a work item does the rest.
 */
#include <rdma/ib_cache.h>

#include "gsi/base/workers.h"
#include "gsi/link/port.h"

#define RETRY_DELAY	(HZ / 10)

static u16 management_pkey_index(const struct iba_port *port)
{
	u16 index;

	/* This prefers full membership, and settles for limited. */
	if (ib_find_cached_pkey(port->device, port->num, IB_DEFAULT_PKEY_FULL, &index))
		return 0;
	return index;
}

/* From ib_core's cache, which is brought up to date before any handler runs. */
static void port_note_state(struct iba_port *port)
{
	enum ib_port_state state;

	lockdep_assert_held(&port->lock);
	if (!ib_get_cached_port_state(port->device, port->num, &state))
		WRITE_ONCE(port->active, state == IB_PORT_ACTIVE);
}

/* Query @attr before taking the mutex: a consumer may register under the RTNL. */
void iba_port_refresh(struct iba_port *port, const struct ib_port_attr *attr)
{
	struct iba_gsi_port_info info = {
		.guid = port->guid,
		.port_num = port->num,
		.link = port->link,
		.mad_size = rdma_max_mad_size(port->device, port->num),
		.pkey_index = management_pkey_index(port),
	};
	union ib_gid gid;

	lockdep_assert_held(&iba_registry_mutex);
	memcpy(info.device, port->info.device, sizeof(info.device));
	info.state = attr->state;
	if (!rdma_query_gid(port->device, port->num, 0, &gid))
		info.gid = iba_gid_to_host(&gid);
	if (port->link != IBA_GSI_LINK_ROCE) {
		info.lid = attr->lid;
		info.lmc = attr->lmc & 7;
		info.sm_lid = attr->sm_lid;
		info.sm_sl = attr->sm_sl;
	}

	iba_port_lock(port);
	port->info = info;
	port->subnet_timeout = attr->subnet_timeout;
	/* Whoever is told that the port is active may post, even ahead of the cache. */
	WRITE_ONCE(port->active, info.state == IB_PORT_ACTIVE);
	WRITE_ONCE(port->lmc, info.lmc);
	WRITE_ONCE(port->wide_lid, info.lid >= be16_to_cpu(IB_MULTICAST_LID_BASE));
	iba_port_unlock(port);
}

/* Only while ib_core calls its client: at any other time a rename may free the name. */
void iba_port_note_name(struct iba_port *port)
{
	lockdep_assert_held(&iba_registry_mutex);
	iba_port_lock(port);
	strscpy_pad(port->info.device, dev_name(&port->device->dev), sizeof(port->info.device));
	iba_port_unlock(port);
}

/* Drivers leave some events out, and several can come before the work runs. */
static void port_announce(struct iba_port *port, const struct iba_gsi_port_info *old,
			  unsigned long events)
{
	bool up = old->state == IB_PORT_ACTIVE, now_up = port->info.state == IB_PORT_ACTIVE;
	unsigned int event;

	if (up && (!now_up || events & BIT(IBA_GSI_EVENT_PORT_DOWN))) {
		port->user->notify(port, IBA_GSI_EVENT_PORT_DOWN);
		up = false;
	}
	if (!up && now_up)
		port->user->notify(port, IBA_GSI_EVENT_PORT_UP);

	/* By the values alone: an earlier run may have seen a change ahead of its event. */
	events &= ~(BIT(IBA_GSI_EVENT_LID_CHANGE) | BIT(IBA_GSI_EVENT_SM_CHANGE));
	if (old->lid != port->info.lid || old->lmc != port->info.lmc)
		events |= BIT(IBA_GSI_EVENT_LID_CHANGE);
	if (old->sm_lid != port->info.sm_lid || old->sm_sl != port->info.sm_sl)
		events |= BIT(IBA_GSI_EVENT_SM_CHANGE);
	/* ib_core passes a driver's GID event on only for RoCE. */
	if (memcmp(&old->gid, &port->info.gid, sizeof(old->gid)))
		events |= BIT(IBA_GSI_EVENT_GID_CHANGE);
	for (event = IBA_GSI_EVENT_LID_CHANGE; event <= IBA_GSI_EVENT_REREGISTER; event++)
		if (events & BIT(event))
			port->user->notify(port, event);
}

static void port_event_work(struct work_struct *work)
{
	struct iba_port *port = container_of(work, struct iba_port, event_work.work);
	unsigned long events = xchg(&port->events, 0);
	struct iba_gsi_port_info old;
	struct ib_port_attr attr;
	unsigned int event;

	if (ib_query_port(port->device, port->num, &attr)) {
		for_each_set_bit(event, &events, BITS_PER_LONG)
			set_bit(event, &port->events);
		queue_delayed_work(iba_core_wq, &port->event_work, RETRY_DELAY);
		return;
	}

	mutex_lock(&iba_registry_mutex);
	if (!port->dead) {
		old = port->info;
		iba_port_refresh(port, &attr);
		port_announce(port, &old, events);
	}
	mutex_unlock(&iba_registry_mutex);
}

/* Under the port's lock. mlx4 and mlx5 raise no event when the subnet manager moves. */
void iba_port_reread(struct iba_port *port)
{
	if (!port->dead)
		queue_delayed_work(iba_core_wq, &port->event_work, 0);
}

static enum iba_gsi_event event_of(enum ib_event_type type)
{
	switch (type) {
	case IB_EVENT_PORT_ACTIVE:
		return IBA_GSI_EVENT_PORT_UP;
	case IB_EVENT_PORT_ERR:
		return IBA_GSI_EVENT_PORT_DOWN;
	case IB_EVENT_LID_CHANGE:
		return IBA_GSI_EVENT_LID_CHANGE;
	case IB_EVENT_SM_CHANGE:
		return IBA_GSI_EVENT_SM_CHANGE;
	case IB_EVENT_PKEY_CHANGE:
		return IBA_GSI_EVENT_PKEY_CHANGE;
	case IB_EVENT_GID_CHANGE:
		return IBA_GSI_EVENT_GID_CHANGE;
	case IB_EVENT_CLIENT_REREGISTER:
		return IBA_GSI_EVENT_REREGISTER;
	default:
		return 0;
	}
}

static void port_event(struct ib_event_handler *handler, struct ib_event *ib_event)
{
	struct iba_port *port = container_of(handler, struct iba_port, handler);
	enum iba_gsi_event event = event_of(ib_event->event);

	if (!event || ib_event->element.port_num != port->num)
		return;

	iba_port_lock(port);
	port_note_state(port);
	iba_ahs_outdate(port);
	port->lid_changes += event == IBA_GSI_EVENT_LID_CHANGE;
	if (event == IBA_GSI_EVENT_PKEY_CHANGE)
		iba_qps_check_pkeys(port);
	iba_port_unlock(port);

	mod_delayed_work(iba_core_wq, &port->age_work, 0);
	set_bit(event, &port->events);
	mod_delayed_work(iba_core_wq, &port->event_work, 0);
}

void iba_port_events_init(struct iba_port *port)
{
	INIT_DELAYED_WORK(&port->event_work, port_event_work);
	INIT_IB_EVENT_HANDLER(&port->handler, port->device, port_event);
}

void iba_port_events_start(struct iba_port *port)
{
	ib_register_event_handler(&port->handler);
	/* For what changed since the port was first queried. */
	queue_delayed_work(iba_core_wq, &port->event_work, 0);
}

/* The port is dead, so after this nothing queues the work. */
void iba_port_events_stop(struct iba_port *port)
{
	ib_unregister_event_handler(&port->handler);
	cancel_delayed_work_sync(&port->event_work);
}
