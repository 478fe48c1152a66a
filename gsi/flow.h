/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A flow: all that one registration has under way to one peer.
 */
#ifndef _GSI_FLOW_H
#define _GSI_FLOW_H

#include "peer.h"
#include "send.h"

struct iba_queue {
	struct iba_source source;
	struct list_head sends;
	struct iba_flow *flow;
};

/**
 * struct iba_flow - guarded by its port's lock
 * @rb: in the port's tree
 * @service: half of the key. It frees its flows as it leaves.
 * @peer: the other half. It frees them too, once it has been idle.
 * @peer_node: in the peer's list
 * @users: sends and transactions; while there are any, the flow uses its peer
 * @queues: for each kind of send
 * @queued: the sends in all of them
 * @leaving: plain responses and Sends that are in ib_mad
 * @transfers: its outgoing RMPP messages
 * @xacts: its open transactions
 * @requests: those that were posted, by the consumer's TID
 * @seq: counts requests as they leave
 * @passed: the latest of them that was answered or given up
 * @left_at: when a request last left
 * @answered_at: when one last made progress
 */
struct iba_flow {
	struct rb_node rb;
	struct iba_service *service;
	struct iba_peer *peer;
	struct list_head peer_node;
	u32 users;
	u32 queued;
	struct iba_queue queues[IBA_SEND_KINDS];
	struct list_head leaving;
	struct list_head transfers;
	struct list_head xacts;
	struct rb_root requests;
	u32 seq;
	u32 passed;
	u64 left_at;
	u64 answered_at;
};

struct iba_flow *iba_flow_open(struct iba_port *port, struct iba_service *service,
			       const struct iba_addr *addr);
void iba_flow_queue(struct iba_flow *flow, struct iba_send *send);
void iba_flow_pass(struct iba_flow *flow, u32 seq);
void iba_send_dequeue(struct iba_send *send, struct list_head *list);
void iba_send_finish(struct iba_send *send, int err);
void iba_flows_resume(struct iba_peer *peer);
void iba_flows_free(struct iba_peer *peer);
void iba_flows_cancel(struct iba_port *port, const struct iba_service *service, int err);

static inline void iba_flow_get(struct iba_flow *flow)
{
	if (!flow->users++)
		iba_peer_get(flow->peer);
}

/* Never frees @flow. */
static inline void iba_flow_put(struct iba_flow *flow)
{
	if (!--flow->users)
		iba_peer_put(flow->peer);
}

#endif /* _GSI_FLOW_H */
