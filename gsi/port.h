/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A local port, which owns everything that is on its way to or from the wire.
 *
 * One lock guards all of that. A port is found under RCU or the registry's
 * mutex, and is not counted: unplugging ends whatever points at it.
 */
#ifndef _GSI_PORT_H
#define _GSI_PORT_H

#include <linux/hashtable.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>
#include <rdma/ib_mad.h>

#include <iba/gsi_class.h>
#include <iba/gsi_port.h>

#include "path.h"
#include "sched.h"

#define IBA_XACT_HASH_BITS	10

/**
 * struct iba_port - a port that the module serves
 * @rcu: for freeing
 * @node: in iba_ports
 * @device: its device
 * @num: its number there
 * @guid: what consumers call it
 * @link: its type
 * @gids: the entries of its GID table that a consumer can name
 * @agent: sends everything, and receives every response
 * @pd: ib_mad's, for address handles
 * @active: may be read without the lock, like @lmc and @wide_lid
 * @lmc: as in @info
 * @wide_lid: its own LID does not fit in an InfiniBand header
 * @handler: notes the driver's events in @events, for @event_work
 * @events: a bit for each &enum iba_gsi_event
 * @event_work: refreshes @info, and tells the registrations
 * @lock: guards the rest, and all that hangs from it
 * @irq_flags: of the lock's holder
 * @now: the time in this hold of the lock, once something has asked for it
 * @dead: being unplugged; nothing more is sent
 * @info: what consumers are told
 * @serial: orders queued sends against failures that end all earlier ones
 * @posted: messages and segments in ib_mad, other than listeners
 * @control: ACKs, aborts and refusals in ib_mad or waiting for a path
 * @listeners: sends that wait in ib_mad for a response
 * @sched: what goes next
 * @paths: address handles
 * @peers: by destination
 * @idle_peers: those that nothing uses, oldest first
 * @nr_idle_peers: their number
 * @flows: by registration, then destination
 * @next_id: the low half of the next wire TID
 * @xacts: requests that have left, by that half
 * @active_xacts: those that are in a window or overdue
 * @overdue_peers: peers with an overdue request
 * @queries: all that have not ended
 * @transfers: RMPP messages in either direction, and records of received ones
 * @arriving: reassemblies, unsolicited and solicited, by their latest progress
 * @arriving.list: the reassemblies
 * @arriving.count: their number
 * @arriving.granted: segments that they have invited and not yet got
 * @records: finished reassemblies, oldest first
 * @nr_records: their number
 */
struct iba_port {
	struct rcu_head rcu;
	struct list_head node;
	struct ib_device *device;
	u32 num;
	u64 guid;
	enum iba_gsi_link link;
	u32 gids;
	struct ib_mad_agent *agent;
	struct ib_pd *pd;
	bool active;
	u8 lmc;
	bool wide_lid;

	struct ib_event_handler handler;
	unsigned long events;
	struct delayed_work event_work;

	spinlock_t lock ____cacheline_aligned; /* see above */
	unsigned long irq_flags;
	u64 now;
	bool dead;
	u64 serial;
	u32 posted;
	u32 control;
	u32 listeners;
	struct iba_sched sched;
	struct iba_paths paths;

	struct rb_root peers;
	struct list_head idle_peers;
	u32 nr_idle_peers;
	struct rb_root flows;

	u32 next_id;
	u32 active_xacts;
	struct list_head overdue_peers;
	struct list_head queries;

	struct rb_root transfers;
	struct {
		struct list_head list;
		u32 count;
		u32 granted;
	} arriving[2];
	struct list_head records;
	u32 nr_records;

	struct iba_gsi_port_info info;
	DECLARE_HASHTABLE(xacts, IBA_XACT_HASH_BITS);
};

/* Oldest first. */
extern struct list_head iba_ports;

int iba_ports_init(void);
void iba_ports_exit(void);
struct iba_port *iba_port_find(u64 guid);
void iba_port_read_info(struct iba_port *port, struct iba_gsi_port_info *info);

/* port_event.c */
void iba_port_refresh(struct iba_port *port, const struct ib_port_attr *attr);
void iba_port_events_start(struct iba_port *port);
void iba_port_events_stop(struct iba_port *port);

/* Consumers post from hard IRQ, so it is always taken with interrupts off. */
static inline void iba_port_lock(struct iba_port *port)
	__acquires(&port->lock)
{
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	port->irq_flags = flags;
	port->now = 0;
}

/* Sends whatever the holder has made possible, so nothing else has to remember to. */
static inline void iba_port_unlock(struct iba_port *port)
	__releases(&port->lock)
{
	if (port->sched.waiting)
		iba_sched_pump(port);
	spin_unlock_irqrestore(&port->lock, port->irq_flags);
}

/* For long loops in process context: lets go of the lock every so many @steps. */
static inline void iba_port_relax(struct iba_port *port, unsigned int *steps)
	__must_hold(&port->lock)
{
	if (++*steps % 256)
		return;
	iba_port_unlock(port);
	cond_resched();
	iba_port_lock(port);
}

static inline u64 iba_port_now(struct iba_port *port)
{
	lockdep_assert_held(&port->lock);
	if (!port->now)
		port->now = iba_wheel_now();
	return port->now;
}

#endif /* _GSI_PORT_H */
