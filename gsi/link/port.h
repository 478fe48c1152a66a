/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A local port, as the link layer has it.
 *
 * Its one lock also guards what the layers above keep for the port. A port is found
 * under RCU or the registry's mutex, and is not counted: unplugging ends whatever
 * points at it.
 */
#ifndef _GSI_LINK_PORT_H
#define _GSI_LINK_PORT_H

#include <linux/mutex.h>
#include <linux/spinlock.h>

#include <iba/gsi_class.h>
#include <iba/gsi_port.h>
#include <iba/wheel.h>

#include "gsi/link/ah.h"
#include "gsi/link/peer.h"
#include "gsi/link/qp.h"

/* Steps of any job in one hold of the lock, which is taken with interrupts off. */
#define IBA_BATCH	32
/* Peers, address handles and receive buffers that nothing has used for so long are freed. */
#define IBA_IDLE	(15 * HZ)

struct iba_arrival;

/**
 * struct iba_port_ops - the way up to whoever sends; called under the port's lock
 * @send: gives up to @turns to what waits, leaves the rest to a worker, and calls
 *	iba_packets_flush()
 * @answer: under RCU; takes a response without a GRH that came to a queue pair of ours
 * @resume: the address handle that these @sources wait for is made, or has failed
 * @peer_create: allocates a peer with the upper layers' parts, or returns NULL
 * @peer_free: frees an idle one
 */
struct iba_port_ops {
	void (*send)(struct iba_port *port, unsigned int turns);
	void (*answer)(const struct iba_arrival *arrival);
	void (*resume)(struct list_head *sources);
	struct iba_peer *(*peer_create)(struct iba_port *port);
	void (*peer_free)(struct iba_peer *peer);
};

/**
 * struct iba_port_user - the way up to whoever receives
 * @receive: takes any other packet, under RCU, in a worker that must not wait. Calls
 *	for one queue pair are serial.
 * @notify: under the registry's mutex, after the port's info has changed
 */
struct iba_port_user {
	void (*receive)(const struct iba_arrival *arrival);
	void (*notify)(struct iba_port *port, enum iba_gsi_event event);
};

/**
 * struct iba_port - a port that the module serves
 * @node: in iba_ports
 * @ops: see there
 * @user: see there
 * @device: its device
 * @num: its number there
 * @guid: what consumers call it
 * @link: its type
 * @gids: the entries of its GID table that a consumer can name
 * @agent: sends all that leaves from QP1, and gives wire TIDs their top half
 * @pd: ib_mad's, so that an address handle serves every queue pair
 * @active: may be read without the lock, like @lmc, @wide_lid and @dead
 * @lmc: as in @info
 * @wide_lid: its own LID does not fit in an InfiniBand header
 * @dead: being unplugged; nothing more is sent
 * @handler: notes the driver's events in @events, for @event_work
 * @events: a bit for each &enum iba_gsi_event
 * @event_work: refreshes @info, and tells @user
 * @age_work: frees what has been idle
 * @counters: what has happened on it
 * @sysfs: its directory there, or an error
 * @lock: guards the rest, and all that hangs from it
 * @irq_flags: of the lock's holder
 * @now: the time in this hold of the lock, once something has asked for it
 * @serial: orders queued sends against the failure of an address handle
 * @lid_changes: counts the driver's events for that
 * @ahs: address handles
 * @peers: destinations
 * @qps: @qp1, then those of our own
 * @qp1: ib_mad's queue pair
 * @in_mad: packets in ib_mad, for each &enum iba_mad_kind
 * @routed: control packets whose wait for an address handle is over
 * @subnet_timeout: the longest life of a packet, for iba_time_us()
 * @info: what consumers are told; may also be read under the registry's mutex
 */
struct iba_port {
	struct list_head node;
	const struct iba_port_ops *ops;
	const struct iba_port_user *user;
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
	bool dead;

	struct ib_event_handler handler;
	unsigned long events;
	struct delayed_work event_work;
	struct delayed_work age_work;
	struct iba_counters counters;
	struct device *sysfs;

	spinlock_t lock ____cacheline_aligned; /* see above */
	unsigned long irq_flags;
	u64 now;
	u64 serial;
	u32 lid_changes;
	struct iba_ahs ahs;
	struct iba_peers peers;
	struct list_head qps;
	struct iba_qp qp1;
	u32 in_mad[IBA_MAD_KINDS];
	struct list_head routed;
	u8 subnet_timeout;
	struct iba_gsi_port_info info;
};

/* Guards the list of ports and, in the layers above, the registrations and their claims. */
extern struct mutex iba_registry_mutex;
/* Oldest first. */
extern struct list_head iba_ports;

/* port.c */
struct iba_port *iba_port_find(u64 guid);
void iba_port_read_info(struct iba_port *port, struct iba_gsi_port_info *info);

/* setup.c */
const char *iba_port_unserved(struct ib_device *device, u32 num);
void iba_port_init(struct iba_port *port, struct ib_device *device, u32 num,
		   const struct iba_port_ops *ops, const struct iba_port_user *user);
int iba_port_open(struct iba_port *port, const struct ib_port_attr *attr);
void iba_port_withdraw(struct iba_port *port);
void iba_port_close(struct iba_port *port);

/* port_event.c */
void iba_port_refresh(struct iba_port *port, const struct ib_port_attr *attr);
void iba_port_note_name(struct iba_port *port);
void iba_port_reread(struct iba_port *port);
void iba_port_events_init(struct iba_port *port);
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

/* For a holder that has queued nothing, freed no credit and set no alarm. */
static inline void iba_port_unlock(struct iba_port *port)
	__releases(&port->lock)
{
	spin_unlock_irqrestore(&port->lock, port->irq_flags);
}

static inline void iba_port_send_and_unlock(struct iba_port *port)
	__releases(&port->lock)
{
	port->ops->send(port, IBA_BATCH);
	iba_port_unlock(port);
}

/* For long loops in process context: lets go of the lock after each batch of @steps. */
static inline void iba_port_send_and_relax(struct iba_port *port, unsigned int *steps)
	__must_hold(&port->lock)
{
	if (++*steps % IBA_BATCH)
		return;
	iba_port_send_and_unlock(port);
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

#endif /* _GSI_LINK_PORT_H */
