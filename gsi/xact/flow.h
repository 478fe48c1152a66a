/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Flows, by which a port finds all that a registration has under way.
 */
#ifndef _GSI_XACT_FLOW_H
#define _GSI_XACT_FLOW_H

#include "gsi/xact/transport.h"

/* Repeats that may wait for one message to leave. They all end in one hold of the lock. */
#define IBA_MAX_REPEATS	256

/**
 * struct iba_sender - one owner on one outlet; lasts until the owner leaves
 * @rb: in the port's tree
 * @owner: half of the key
 * @outlet: the other half
 * @client: the scheduler's part
 * @flows: in use or not
 * @held: sources of requests that wait while the owner is throttled
 * @throttled_node: in the port's list, from when the first of them was held
 */
struct iba_sender {
	struct rb_node rb;
	struct iba_owner *owner;
	struct iba_outlet *outlet;
	struct iba_client client;
	struct list_head flows;
	struct list_head held;
	struct list_head throttled_node;
};

/**
 * struct iba_flow - one sender's messages of one kind to one peer
 * @rb: in the peer's tree. An idle peer frees its flows.
 * @sender: the key, with the next two. It frees its flows as its owner leaves.
 * @kind: as in its sends
 * @awaited: likewise
 * @users: while there are any, the flow uses its peer and its queue pair
 * @sender_node: in the sender's list
 * @way: see there
 * @jobs: all that is under way, oldest first
 * @queue: requests that wait for their turn
 * @source: takes the turns for the other kinds
 * @sends: those that wait for one
 */
struct iba_flow {
	struct rb_node rb;
	struct iba_sender *sender;
	u8 kind;
	bool awaited;
	u32 users;
	struct list_head sender_node;
	struct iba_way way;
	struct list_head jobs;
	union {
		struct iba_queue queue;
		struct {
			struct iba_source source;
			struct list_head sends;
		};
	};
};

/**
 * struct iba_job - something under way, which counts as a user of its flow
 * @flow: NULL before and after
 * @node: in the flow's list
 * @cancel: ends it with that error, and so takes it off the list
 */
struct iba_job {
	struct iba_flow *flow;
	struct list_head node;
	void (*cancel)(struct iba_job *job, int err);
};

void iba_flows_init(struct iba_transport *transport);
void iba_flows_free(struct iba_transport_peer *peer);
void iba_flows_cancel(struct iba_transport *transport, const struct iba_owner *owner, int err);
void iba_flows_unthrottle(struct iba_transport *transport);

struct iba_flow *iba_flow_open(struct iba_transport *transport, struct iba_owner *owner,
			       const struct iba_send *send,
			       void (*serve)(struct iba_source *source));
void iba_flow_get(struct iba_flow *flow);
void iba_flow_put(struct iba_flow *flow);
void iba_flow_throttle(struct iba_flow *flow);
void iba_flow_accept(struct iba_flow *flow, struct iba_send *send, struct list_head *list);

static inline struct iba_port *iba_flow_port(const struct iba_flow *flow)
{
	return flow->way.peer->port;
}

static inline void iba_job_begin(struct iba_job *job, struct iba_flow *flow)
{
	iba_flow_get(flow);
	job->flow = flow;
	list_add_tail(&job->node, &flow->jobs);
}

static inline void iba_job_end(struct iba_job *job)
{
	list_del(&job->node);
	iba_flow_put(job->flow);
	job->flow = NULL;
}

/* Takes a send out of its list, and tells its owner. */
static inline void iba_send_finish(struct iba_send *send, int err)
{
	list_del_init(&send->node);
	send->done(send, err);
}

static inline struct iba_send *iba_send_first(struct list_head *sends)
{
	return list_first_entry_or_null(sends, struct iba_send, node);
}

#endif /* _GSI_XACT_FLOW_H */
