/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A port with all that is on its way out of it: the link layer's port, the
 * scheduler, RMPP and the transactions. The port's lock guards it all.
 */
#ifndef _GSI_XACT_TRANSPORT_H
#define _GSI_XACT_TRANSPORT_H

#include "gsi/rmpp/transfer.h"

struct iba_sa_time;

/**
 * struct iba_outlet - a queue pair and its channel
 * @node: in the port's list
 * @qp: the link layer's part
 * @channel: the scheduler's
 * @next: the kind of traffic that goes first in the next turn
 */
struct iba_outlet {
	struct list_head node;
	struct iba_qp *qp;
	struct iba_channel channel;
	enum iba_traffic next;
};

/**
 * struct iba_transport - what is allocated for each port
 * @rcu: for freeing; kfree_rcu() wants it in the first page
 * @port: the link layer's part
 * @sched: the scheduler's, with every alarm of the port
 * @rmpp: RMPP's
 * @outlets: in turn
 * @qp1: the outlet of QP1
 * @qp1_sa: a second one, for Gets and Sets to the SA where ib_mad rations those
 * @senders: by owner, then outlet
 * @throttled: senders whose requests wait for their owner to put datagrams back
 * @throttle_alarm: looks at those, since max_recv_bytes can be raised
 * @xacts: open transactions that have had a turn, by their wire TID
 * @posted: unanswered posted requests, by what makes a post a retry
 * @next_id: the low half of the next wire TID
 * @sa_time: what is known of the SA's pace; NULL until a default query goes there
 * @timer: queues @work for the next alarm
 * @timer_at: for when it is set, or IBA_NEVER
 * @work: rings alarms, and sends what no caller had the time for
 */
struct iba_transport {
	struct rcu_head rcu;
	struct iba_port port;
	struct iba_sched sched;
	struct iba_rmpp rmpp;
	struct list_head outlets;
	struct iba_outlet qp1;
	struct iba_outlet qp1_sa;
	struct rb_root senders;
	struct list_head throttled;
	struct iba_alarm throttle_alarm;
	struct iba_table xacts;
	struct iba_table posted;
	u32 next_id;
	struct iba_sa_time *sa_time;
	struct iba_timer timer;
	u64 timer_at;
	struct work_struct work;
};

/**
 * struct iba_transport_peer - what is allocated for each peer
 * @rmpp: RMPP's part, and in that the link layer's
 * @pace: the scheduler's
 * @flows: those to this peer, in use or not
 */
struct iba_transport_peer {
	struct iba_rmpp_peer rmpp;
	struct iba_pace pace;
	struct rb_root flows;
};

/* engine.c */
struct iba_transport *iba_transport_create(struct ib_device *device, u32 num,
					   const struct iba_port_user *user);
void iba_transport_cancel(struct iba_transport *transport, const struct iba_owner *owner);
void iba_transport_destroy(struct iba_transport *transport);

/* outlet.c */
void iba_outlets_init(struct iba_transport *transport);
void iba_outlets_exit(struct iba_transport *transport);
struct iba_outlet *iba_outlet_open(struct iba_transport *transport, const struct iba_send *send);
bool iba_outlets_serve(struct iba_transport *transport, unsigned int turns);

static inline struct iba_transport *iba_transport(struct iba_port *port)
{
	return container_of(port, struct iba_transport, port);
}

static inline struct iba_transport_peer *iba_transport_peer(struct iba_peer *peer)
{
	return container_of(peer, struct iba_transport_peer, rmpp.peer);
}

#endif /* _GSI_XACT_TRANSPORT_H */
