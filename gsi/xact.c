// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Transactions.
 */
#include "flow.h"
#include "packet.h"
#include "port.h"
#include "service.h"
#include "stats.h"
#include "trace.h"
#include "transfer.h"
#include "xact.h"

#define LONGEST_PAUSE_US	(4 * USEC_PER_SEC)
/* Most peers answer before their alarm rings. Let those idle rings share an interrupt. */
#define OVERDUE_GRAIN_US	1024

/* IDs are sequential, so their low bits are a perfect hash. */
static struct hlist_head *bucket_of(struct iba_port *port, u32 id)
{
	return &port->xacts[id % ARRAY_SIZE(port->xacts)];
}

static struct iba_xact *xact_by_id(struct iba_port *port, u32 id)
{
	struct iba_xact *xact;

	lockdep_assert_held(&port->lock);
	hlist_for_each_entry(xact, bucket_of(port, id), hash_node)
		if (xact->id == id)
			return xact;
	return NULL;
}

/* The transaction of a packet that ib_mad has routed to the port's own agent. */
struct iba_xact *iba_xact_find(struct iba_port *port, const struct iba_head *head)
{
	struct iba_xact *xact = xact_by_id(port, lower_32_bits(iba_head_tid(head)));

	return xact && xact->flow->service->attr.mgmt_class == head->mad.mgmt_class ? xact : NULL;
}

/* ib_mad routes a response by the top half. */
static __be64 wire_tid(const struct iba_port *port, u32 id)
{
	return cpu_to_be64((u64)port->agent->hi_tid << 32 | id);
}

static u32 next_id(struct iba_port *port)
{
	while (xact_by_id(port, port->next_id))
		port->next_id++;
	return port->next_id++;
}

/* For an RMPP Send, which has no transaction but whose ACKs must find their way back. */
__be64 iba_wire_tid_next(struct iba_port *port)
{
	return wire_tid(port, next_id(port));
}

/* The one place where a transaction changes its state and its lane. */
static void xact_set_state(struct iba_xact *xact, enum iba_xact_state state, enum iba_lane lane)
{
	struct iba_peer *peer = xact->flow->peer;
	struct iba_port *port = peer->port;

	lockdep_assert_held(&port->lock);
	if (xact->lane != IBA_LANE_NONE)
		port->sched.lanes[xact->lane].count--;
	if (xact->state != IBA_XACT_IDLE) {
		list_del(&xact->node);
		port->active_xacts--;
		if (xact->state == IBA_XACT_WINDOW)
			peer->in_window--;
		else if (!--peer->nr_overdue)
			list_del(&peer->overdue_node);
	}

	xact->state = state;
	xact->lane = lane;
	if (lane != IBA_LANE_NONE)
		port->sched.lanes[lane].count++;
	port->active_xacts += state != IBA_XACT_IDLE;
	if (state == IBA_XACT_WINDOW) {
		xact->since = iba_port_now(port);
		list_add_tail(&xact->node, &peer->window);
		if (!peer->in_window++)
			iba_alarm_by(&peer->alarm, round_up(xact->since + iba_peer_patience(peer),
							    OVERDUE_GRAIN_US));
	} else if (state == IBA_XACT_OVERDUE) {
		list_add_tail(&xact->node, &peer->overdue);
		if (!peer->nr_overdue++)
			list_add_tail(&peer->overdue_node, &port->overdue_peers);
	} else {
		iba_packet_cancel(&xact->listener);
	}
	iba_sched_peer_changed(peer);
}

/* The owner sets the callback, the patience and the alarm, which all outlast closing. */
void iba_xact_open(struct iba_xact *xact, struct iba_flow *flow, u64 tid)
{
	iba_flow_get(flow);
	xact->flow = flow;
	list_add_tail(&xact->flow_node, &flow->xacts);
	INIT_HLIST_NODE(&xact->hash_node);
	xact->listener = NULL;
	xact->tx = NULL;
	xact->rx = NULL;
	xact->tid = tid;
	xact->since = 0;
	xact->state = IBA_XACT_IDLE;
	xact->lane = IBA_LANE_NONE;
	xact->acked = false;
}

/* The request has had its turn, for the first time or again. Puts the wire TID in @head. */
void iba_xact_leave(struct iba_xact *xact, struct iba_head *head, u32 length)
{
	struct iba_flow *flow = xact->flow;
	struct iba_peer *peer = flow->peer;
	struct iba_port *port = peer->port;

	xact->timed = !iba_xact_has_left(xact);
	if (xact->timed) {
		xact->id = next_id(port);
		hlist_add_head(&xact->hash_node, bucket_of(port, xact->id));
	}
	head->mad.tid = wire_tid(port, xact->id);
	if (!xact->timed)
		trace_iba_retransmit(port->guid, &peer->dest, head, length);

	xact_set_state(xact, IBA_XACT_WINDOW, iba_peer_lane(peer));
	xact->seq = ++flow->seq;
	xact->port_seq = ++port->sched.seq;
	flow->left_at = xact->since;
	iba_peer_expect(peer);
}

static void xact_note_life(struct iba_xact *xact)
{
	struct iba_peer *peer = xact->flow->peer;

	iba_peer_heard(peer);
	peer->answers = true;
	peer->misses = 0;
	xact->flow->answered_at = iba_port_now(peer->port);
	iba_sched_pass(&peer->port->sched, xact->port_seq);
	/* That may change its lane, and nothing else need follow. */
	iba_sched_peer_changed(peer);
}

/*
 * An ACK or a segment of the response came. That renews the place in the window.
 * RMPP has budgets of its own, so the lane is no longer needed.
 */
void iba_xact_progress(struct iba_xact *xact)
{
	xact_note_life(xact);
	xact_set_state(xact, IBA_XACT_WINDOW, IBA_LANE_NONE);
}

/* The response, or its first segment, came. */
void iba_xact_answered(struct iba_xact *xact)
{
	struct iba_peer *peer = xact->flow->peer;
	u64 rtt = iba_port_now(peer->port) - xact->since;

	if (xact->timed) {
		iba_rtt_sample(&peer->answer_rtt, rtt);
		iba_count_round_trip(rtt);
		iba_peer_reached(peer, xact->since);
	}
	xact_note_life(xact);
	iba_flow_pass(xact->flow, xact->seq);
}

/* The owner no longer counts on an answer to the latest try, though it would take one. */
void iba_xact_give_up(struct iba_xact *xact)
{
	if (iba_xact_has_left(xact))
		iba_flow_pass(xact->flow, xact->seq);
}

/* Ends a transaction and its transfers, without calling its owner. */
void iba_xact_close(struct iba_xact *xact, int err)
{
	struct iba_flow *flow = xact->flow;

	iba_xact_give_up(xact);
	xact_set_state(xact, IBA_XACT_IDLE, IBA_LANE_NONE);
	hlist_del_init(&xact->hash_node);
	list_del(&xact->flow_node);
	xact->flow = NULL;
	xact->result = err;
	if (xact->tx)
		iba_tx_cancel(xact->tx, err);
	if (xact->rx)
		iba_rx_abandon(xact->rx);
	iba_flow_put(flow);
}

/* The final transition. */
void iba_xact_finish(struct iba_xact *xact, int err, IBT_DGRM_ELEMENT *response)
{
	iba_xact_close(xact, err);
	xact->end(xact, err, response);
}

static struct iba_xact *oldest_of(struct list_head *list)
{
	return list_first_entry_or_null(list, struct iba_xact, node);
}

/* Requests that have waited too long give up their places, but keep listening. */
void iba_xacts_age(struct iba_peer *peer, u64 now)
{
	u64 patience = iba_peer_patience(peer);
	struct iba_xact *xact;

	while ((xact = oldest_of(&peer->window))) {
		if (now < xact->since + patience) {
			iba_alarm_by(&peer->alarm, xact->since + patience);
			return;
		}
		peer->misses++;
		iba_count(IBA_OVERDUE);
		xact_set_state(xact, IBA_XACT_OVERDUE, IBA_LANE_NONE);
		iba_alarm_by(&xact->alarm, xact->since + xact->patience_us);
	}
}

/*
 * A live peer that pauses or falls behind soon has more overdue requests than any
 * dead one. It comes last, unless it has passed its oldest one over.
 */
static u64 eviction_rank(struct iba_peer *peer, u64 now)
{
	u64 since = oldest_of(&peer->overdue)->since;
	bool behind = peer->answers && peer->reached <= since &&
		      now < max(since, peer->quiet_since) + LONGEST_PAUSE_US;

	return (u64)!behind << 32 | peer->nr_overdue;
}

/*
 * Takes the oldest listener from the peer with the most overdue ones, if it is old
 * enough. One that is only behind loses none to a @lane that expects no answers.
 */
bool iba_xact_evict(struct iba_port *port, enum iba_lane lane, u32 min_age_us)
{
	u64 now = iba_port_now(port), rank;
	u64 worst = lane == IBA_LANE_SUSPECT ? U32_MAX : 0;
	struct iba_xact *victim = NULL;
	struct iba_peer *peer;

	list_for_each_entry(peer, &port->overdue_peers, overdue_node) {
		rank = eviction_rank(peer, now);
		if (rank > worst) {
			worst = rank;
			victim = oldest_of(&peer->overdue);
		}
	}
	if (!victim || now < victim->since + min_age_us)
		return false;
	iba_count(IBA_EVICTED);
	xact_set_state(victim, IBA_XACT_IDLE, IBA_LANE_NONE);
	return true;
}
