// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding, throttling and cancelling senders and their flows.
 */
#include "gsi/base/trace.h"
#include "gsi/xact/flow.h"

static struct iba_sender *sender_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_sender, rb);
}

static int sender_compare_owner(const void *owner, const struct rb_node *rb)
{
	return iba_compare((uintptr_t)owner, (uintptr_t)sender_of(rb)->owner);
}

struct sender_key {
	const struct iba_owner *owner;
	const struct iba_outlet *outlet;
};

static int sender_compare(const void *arg, const struct rb_node *rb)
{
	const struct sender_key *key = arg;

	return sender_compare_owner(key->owner, rb) ?:
	       iba_compare((uintptr_t)key->outlet, (uintptr_t)sender_of(rb)->outlet);
}

static bool sender_less(struct rb_node *a, const struct rb_node *b)
{
	const struct sender_key key = { sender_of(a)->owner, sender_of(a)->outlet };

	return sender_compare(&key, b) < 0;
}

static struct iba_sender *sender_open(struct iba_transport *transport, struct iba_owner *owner,
				      struct iba_outlet *outlet)
{
	const struct sender_key key = { owner, outlet };
	struct iba_sender *sender = sender_of(rb_find(&key, &transport->senders, sender_compare));

	if (sender)
		return sender;
	sender = kzalloc(sizeof(*sender), GFP_ATOMIC | __GFP_NOWARN);
	if (!sender)
		return NULL;
	sender->owner = owner;
	sender->outlet = outlet;
	iba_client_init(&sender->client, &outlet->channel);
	INIT_LIST_HEAD(&sender->flows);
	INIT_LIST_HEAD(&sender->held);
	INIT_LIST_HEAD(&sender->throttled_node);
	rb_add(&sender->rb, &transport->senders, sender_less);
	return sender;
}

struct flow_key {
	const struct iba_sender *sender;
	u8 kind;
	bool awaited;
};

static struct iba_flow *flow_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_flow, rb);
}

static int flow_compare(const void *arg, const struct rb_node *rb)
{
	const struct flow_key *key = arg;

	return iba_compare((uintptr_t)key->sender, (uintptr_t)flow_of(rb)->sender) ?:
	       iba_compare(key->kind, flow_of(rb)->kind) ?:
	       iba_compare(key->awaited, flow_of(rb)->awaited);
}

static bool flow_less(struct rb_node *a, const struct rb_node *b)
{
	const struct iba_flow *flow = flow_of(a);

	return flow_compare(&(struct flow_key){ flow->sender, flow->kind, flow->awaited }, b) < 0;
}

static struct iba_flow *flow_create(struct iba_sender *sender, struct iba_transport_peer *peer,
				    const struct iba_send *send,
				    void (*serve)(struct iba_source *source))
{
	struct iba_flow *flow = kzalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);

	if (!flow)
		return NULL;
	flow->sender = sender;
	flow->kind = send->kind;
	flow->awaited = send->awaited;
	flow->way = (struct iba_way){
		.owner = sender->owner,
		.qp = sender->outlet->qp,
		.client = &sender->client,
		.peer = &peer->rmpp.peer,
		.pace = &peer->pace,
	};
	INIT_LIST_HEAD(&flow->jobs);
	if (flow->kind == IBA_SEND_REQUEST) {
		iba_queue_init(&flow->queue, &sender->client, &peer->pace, serve);
	} else {
		iba_source_init(&flow->source, &sender->client, IBA_TRAFFIC_DATA, serve);
		INIT_LIST_HEAD(&flow->sends);
	}
	list_add_tail(&flow->sender_node, &sender->flows);
	rb_add(&flow->rb, &peer->flows, flow_less);
	return flow;
}

/*
 * Finds the flow for @send, or makes one whose turns go to @serve, and counts the
 * caller as a user. NULL without memory.
 */
struct iba_flow *iba_flow_open(struct iba_transport *transport, struct iba_owner *owner,
			       const struct iba_send *send,
			       void (*serve)(struct iba_source *source))
{
	const struct iba_dest dest = iba_route_dest(&send->addr.route);
	struct iba_outlet *outlet = iba_outlet_open(transport, send);
	struct iba_sender *sender = outlet ? sender_open(transport, owner, outlet) : NULL;
	struct iba_peer *link_peer = sender ? iba_peer_open(&transport->port, &dest) : NULL;
	const struct flow_key key = { sender, send->kind, send->awaited };
	struct iba_transport_peer *peer;
	struct iba_flow *flow;

	if (!link_peer)
		return NULL;
	peer = iba_transport_peer(link_peer);
	flow = flow_of(rb_find(&key, &peer->flows, flow_compare)) ?:
	       flow_create(sender, peer, send, serve);
	if (flow)
		iba_flow_get(flow);
	iba_peer_put(link_peer);
	return flow;
}

void iba_flow_get(struct iba_flow *flow)
{
	if (flow->users++)
		return;
	iba_peer_get(flow->way.peer);
	iba_qp_get(flow->way.qp);
}

/* Never frees @flow, so a caller may go on using it while it holds the lock. */
void iba_flow_put(struct iba_flow *flow)
{
	if (--flow->users)
		return;
	iba_qp_put(flow->way.qp);
	iba_peer_put(flow->way.peer);
}

/* Adds @send to @list. From here on it ends in its callback. */
void iba_flow_accept(struct iba_flow *flow, struct iba_send *send, struct list_head *list)
{
	struct iba_port *port = iba_flow_port(flow);

	lockdep_assert_held(&port->lock);
	trace_iba_post(port->guid, &flow->way.peer->dest, &send->head, send->length);
	send->serial = ++port->serial;
	list_add_tail(&send->node, list);
}

/* In its turn: a flow of requests waits, because its owner holds too much that it has received. */
void iba_flow_throttle(struct iba_flow *flow)
{
	struct iba_transport *transport = iba_transport(iba_flow_port(flow));

	iba_source_park(&flow->queue.source, &flow->sender->held);
	list_move_tail(&flow->sender->throttled_node, &transport->throttled);
	iba_alarm_by(&transport->throttle_alarm, iba_port_now(&transport->port) + IBA_RTO_MAX_US);
}

/* Resumes the flows of owners that are throttled no longer. */
void iba_flows_unthrottle(struct iba_transport *transport)
{
	struct iba_sender *sender, *next;

	list_for_each_entry_safe(sender, next, &transport->throttled, throttled_node) {
		if (iba_owner_throttled(sender->owner) && !list_empty(&sender->held))
			continue;
		list_del_init(&sender->throttled_node);
		iba_client_resume(&sender->client, &sender->held);
	}
}

static void throttle_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_transport *transport = container_of(alarm, struct iba_transport, throttle_alarm);

	iba_flows_unthrottle(transport);
	if (!list_empty(&transport->throttled))
		iba_alarm_by(alarm, now + IBA_RTO_MAX_US);
}

void iba_flows_init(struct iba_transport *transport)
{
	INIT_LIST_HEAD(&transport->throttled);
	iba_alarm_init(&transport->throttle_alarm, &transport->sched.alarms, throttle_alarm);
}

static void flow_free(struct iba_flow *flow)
{
	rb_erase(&flow->rb, &iba_transport_peer(flow->way.peer)->flows);
	list_del(&flow->sender_node);
	kfree(flow);
}

/* The peer is idle, so its flows are. */
void iba_flows_free(struct iba_transport_peer *peer)
{
	while (peer->flows.rb_node)
		flow_free(flow_of(peer->flows.rb_node));
}

/* The newest job goes first, or each would open the peer's window for the next. */
static void flow_cancel(struct iba_flow *flow, int err, unsigned int *steps)
	__must_hold(&iba_flow_port(flow)->lock)
{
	struct iba_job *job;

	iba_flow_get(flow);
	for (;;) {
		iba_port_send_and_relax(iba_flow_port(flow), steps);
		if (list_empty(&flow->jobs))
			break;
		job = list_last_entry(&flow->jobs, struct iba_job, node);
		job->cancel(job, err);
	}
	iba_flow_put(flow);
	flow_free(flow);
}

/*
 * Ends and frees the flows of @owner, or all if it is NULL, once nothing can be
 * posted to them any more. Drops the lock from time to time. Meanwhile a query may
 * move to a new flow, which is found in its turn.
 */
void iba_flows_cancel(struct iba_transport *transport, const struct iba_owner *owner, int err)
	__must_hold(&transport->port.lock)
{
	struct rb_root *senders = &transport->senders;
	struct iba_sender *sender;
	unsigned int steps = 0;

	while ((sender = sender_of(owner ? rb_find(owner, senders, sender_compare_owner) :
					   senders->rb_node))) {
		while (!list_empty(&sender->flows))
			flow_cancel(list_last_entry(&sender->flows, struct iba_flow, sender_node),
				    err, &steps);
		rb_erase(&sender->rb, senders);
		list_del(&sender->throttled_node);
		kfree(sender);
		iba_port_send_and_relax(&transport->port, &steps);
	}
}
