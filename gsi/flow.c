// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flows: queueing sends, and starting each when its turn comes.
 */
#include "flow.h"
#include "packet.h"
#include "port.h"
#include "service.h"
#include "stats.h"
#include "trace.h"
#include "transfer.h"
#include "xact.h"

/*
 * Overdue requests free their places, so the window alone would not stop a flood
 * of a peer that has merely paused. This many may follow the latest that was
 * answered, which fits in the peer's receive queue. Then only probes leave.
 */
#define MAX_AHEAD	256

struct flow_key {
	const struct iba_service *service;
	struct iba_dest dest;
};

/* Takes a send out of wherever it waits, and tells its owner. */
void iba_send_finish(struct iba_send *send, int err)
{
	struct iba_flow *flow = send->flow;

	lockdep_assert_held(&flow->peer->port->lock);
	list_del(&send->node);
	if (send->packet)
		iba_packet_disown(&send->packet);
	if (send->queued) {
		send->queued = false;
		flow->queued--;
		iba_sched_update(&flow->queues[send->kind].source);
	}
	send->flow = NULL;
	send->done(send, err);
	iba_flow_put(flow);
}

static void send_fail(struct iba_send *send, enum iba_counter reason, int err)
{
	struct iba_peer *peer = send->flow->peer;

	iba_drop(reason, peer->port->guid, &peer->dest, iba_head_tid(&send->head));
	iba_send_finish(send, err);
}

/* Moves a send from its queue to @list, where it waits for its end. */
void iba_send_dequeue(struct iba_send *send, struct list_head *list)
{
	send->queued = false;
	send->flow->queued--;
	list_move_tail(&send->node, list);
}

static void send_packet(struct iba_send *send, struct iba_source *source)
{
	struct iba_port *port = source->peer->port;
	struct iba_xact *xact = send->xact;
	struct ib_mad_send_buf *packet;
	struct iba_path *path;
	int err;

	path = iba_path_for_source(port, &send->addr.route, send->serial, source);
	if (IS_ERR(path)) {
		if (PTR_ERR(path) != -EINPROGRESS)
			send_fail(send, IBA_DROP_NO_ROUTE, PTR_ERR(path));
		return;
	}
	packet = iba_packet_alloc(port, &send->addr, &send->head, send->length);
	if (!packet) {
		iba_send_finish(send, -ENOMEM);
		return;
	}
	if (send->length > sizeof(send->head))
		iba_send_copy(send, packet->mad + sizeof(send->head), sizeof(send->head),
			      send->length - sizeof(send->head));

	if (xact) {
		iba_xact_leave(xact, packet->mad, send->length);
		/* ib_mad reports on a listener only at its response, too late to wait for. */
		iba_send_finish(send, iba_packet_post(packet, path, NULL, xact));
		return;
	}
	err = iba_packet_post(packet, path, send, NULL);
	if (err) {
		iba_send_finish(send, err);
		return;
	}
	send->packet = packet;
	iba_send_dequeue(send, &send->flow->leaving);
}

static void send_segmented(struct iba_send *send)
{
	int err = iba_tx_start(send);

	if (err)
		iba_send_finish(send, err);
}

static struct iba_send *queue_first(const struct iba_queue *queue)
{
	if (list_empty(&queue->sends))
		return NULL;
	return list_first_entry(&queue->sends, struct iba_send, node);
}

static bool send_doomed(const struct iba_send *send)
{
	return send->kind != IBA_SEND_PLAIN && send->serial <= send->flow->peer->doomed_serial;
}

static enum iba_gate queue_gate(const struct iba_source *source)
{
	const struct iba_send *send = queue_first(container_of(source, struct iba_queue, source));

	if (!send)
		return IBA_GATE_NONE;
	if (send->kind == IBA_SEND_PLAIN || send_doomed(send))
		return IBA_GATE_FREE;
	return send->kind == IBA_SEND_STREAM ? IBA_GATE_STREAM : IBA_GATE_REQUEST;
}

static bool flow_must_hold(struct iba_flow *flow)
{
	if (unlikely(iba_service_throttled(flow->service)))
		return true;
	return flow->seq - flow->passed >= MAX_AHEAD &&
	       iba_port_now(flow->peer->port) < flow->left_at + IBA_PROBE_US / 2;
}

static void queue_serve(struct iba_source *source, enum iba_gate gate)
{
	struct iba_queue *queue = container_of(source, struct iba_queue, source);
	struct iba_send *send = queue_first(queue);
	struct iba_xact *xact = send->xact;

	/* A retry can be overtaken by the end of its request, or by its progress. */
	if (xact && !xact->flow)
		iba_send_finish(send, xact->result);
	else if (xact && (xact->rx || xact->acked))
		iba_send_finish(send, 0);
	else if (send_doomed(send))
		send_fail(send, IBA_DROP_PEER_SILENT, -ETIMEDOUT);
	else if (xact && flow_must_hold(queue->flow))
		iba_sched_hold(source);
	else if (send->segmented)
		send_segmented(send);
	else
		send_packet(send, source);
	iba_sched_update(source);
}

static const struct iba_source_ops queue_ops = { .gate = queue_gate, .serve = queue_serve };

/* From here on the send ends in its callback. */
void iba_flow_queue(struct iba_flow *flow, struct iba_send *send)
{
	struct iba_queue *queue = &flow->queues[send->kind];
	struct iba_port *port = flow->peer->port;

	lockdep_assert_held(&port->lock);
	trace_iba_post(port->guid, &flow->peer->dest, &send->head, send->length);
	iba_flow_get(flow);
	send->flow = flow;
	send->serial = ++port->serial;
	send->queued = true;
	flow->queued++;
	list_add_tail(&send->node, &queue->sends);
	if (queue->source.gate == IBA_GATE_NONE)
		iba_sched_update(&queue->source);
}

/* The request @seq will not be answered, or has been, and so goes for all before it. */
void iba_flow_pass(struct iba_flow *flow, u32 seq)
{
	struct iba_source *source = &flow->queues[IBA_SEND_REQUEST].source;
	bool was_full = flow->seq - flow->passed >= MAX_AHEAD;

	if ((s32)(seq - flow->passed) <= 0)
		return;
	flow->passed = seq;
	if (was_full && source->gate == IBA_GATE_PARKED)
		iba_sched_resume(source);
}

/* Has the queues to a peer look at their first send again. */
void iba_flows_resume(struct iba_peer *peer)
{
	struct iba_flow *flow;

	list_for_each_entry(flow, &peer->flows, peer_node) {
		iba_sched_resume(&flow->queues[IBA_SEND_STREAM].source);
		iba_sched_resume(&flow->queues[IBA_SEND_REQUEST].source);
	}
}

static int flow_compare_service(const void *service, const struct rb_node *rb)
{
	const struct iba_flow *flow = rb_entry(rb, struct iba_flow, rb);

	return iba_compare((uintptr_t)service, (uintptr_t)flow->service);
}

static int flow_compare(const void *arg, const struct rb_node *rb)
{
	const struct flow_key *key = arg;

	return flow_compare_service(key->service, rb) ?:
	       iba_dest_compare(&key->dest, &rb_entry(rb, struct iba_flow, rb)->peer->dest);
}

static bool flow_less(struct rb_node *a, const struct rb_node *b)
{
	const struct iba_flow *flow = rb_entry(a, struct iba_flow, rb);

	return flow_compare(&(struct flow_key){ flow->service, flow->peer->dest }, b) < 0;
}

static struct iba_flow *flow_create(struct iba_port *port, struct iba_service *service,
				    const struct iba_dest *dest)
{
	struct iba_flow *flow = kzalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);
	int kind;

	if (!flow)
		return NULL;
	flow->peer = iba_peer_open(port, dest);
	if (!flow->peer) {
		kfree(flow);
		return NULL;
	}
	flow->service = service;
	flow->users = 1;
	for (kind = 0; kind < IBA_SEND_KINDS; kind++) {
		iba_source_init(&flow->queues[kind].source, flow->peer, &queue_ops);
		INIT_LIST_HEAD(&flow->queues[kind].sends);
		flow->queues[kind].flow = flow;
	}
	INIT_LIST_HEAD(&flow->leaving);
	INIT_LIST_HEAD(&flow->transfers);
	INIT_LIST_HEAD(&flow->xacts);
	list_add_tail(&flow->peer_node, &flow->peer->flows);
	rb_add(&flow->rb, &port->flows, flow_less);
	return flow;
}

/* Finds or makes a flow, and counts the caller as a user. NULL without memory. */
struct iba_flow *iba_flow_open(struct iba_port *port, struct iba_service *service,
			       const struct iba_addr *addr)
{
	const struct flow_key key = { service, iba_addr_dest(addr) };
	struct iba_flow *flow;

	lockdep_assert_held(&port->lock);
	flow = rb_entry_safe(rb_find(&key, &port->flows, flow_compare), struct iba_flow, rb);
	if (!flow)
		return flow_create(port, service, &key.dest);
	iba_flow_get(flow);
	return flow;
}

static void flow_free(struct iba_flow *flow)
{
	rb_erase(&flow->rb, &flow->peer->port->flows);
	list_del(&flow->peer_node);
	kfree(flow);
}

/* The peer is idle, so its flows are. */
void iba_flows_free(struct iba_peer *peer)
{
	struct iba_flow *flow, *next;

	list_for_each_entry_safe(flow, next, &peer->flows, peer_node)
		flow_free(flow);
}

/* Ends one of the flow's users. Transactions go first, as a query would send again. */
static bool flow_cancel_one(struct iba_flow *flow, int err)
{
	int kind;

	if (!list_empty(&flow->xacts)) {
		iba_xact_finish(list_last_entry(&flow->xacts, struct iba_xact, flow_node), err,
				NULL);
		return true;
	}
	for (kind = 0; kind < IBA_SEND_KINDS; kind++) {
		if (queue_first(&flow->queues[kind])) {
			iba_send_finish(queue_first(&flow->queues[kind]), err);
			return true;
		}
	}
	if (!list_empty(&flow->transfers))
		iba_tx_cancel(list_first_entry(&flow->transfers, struct iba_tx, flow_node), err);
	else if (!list_empty(&flow->leaving))
		iba_send_finish(list_first_entry(&flow->leaving, struct iba_send, node), 0);
	else
		return false;
	return true;
}

/*
 * Ends and frees the flows of @service, or all if it is NULL, once nothing can be
 * posted to them any more. Drops the lock from time to time.
 */
void iba_flows_cancel(struct iba_port *port, const struct iba_service *service, int err)
	__must_hold(&port->lock)
{
	unsigned int steps = 0;
	struct iba_flow *flow;
	struct rb_node *rb;

	while ((rb = service ? rb_find(service, &port->flows, flow_compare_service) :
			       port->flows.rb_node)) {
		flow = rb_entry(rb, struct iba_flow, rb);
		iba_flow_get(flow);
		while (flow_cancel_one(flow, err))
			iba_port_relax(port, &steps);
		iba_flow_put(flow);
		flow_free(flow);
		iba_port_relax(port, &steps);
	}
}
