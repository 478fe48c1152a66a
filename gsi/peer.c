// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Peers.
 */
#include "flow.h"
#include "param.h"
#include "peer.h"
#include "port.h"
#include "xact.h"

#define MAX_IDLE_PEERS		4096
#define REVIEW_US		(15 * USEC_PER_SEC)
/* Both ends run in workers, so a shorter wait would mostly measure their schedulers. */
#define RTO_MIN_US		(2 * USEC_PER_MSEC)
#define NEW_PATIENCE_US		(5 * USEC_PER_MSEC)
#define SUSPECT_PATIENCE_US	(20 * USEC_PER_MSEC)
#define SUSPECT_MISSES		4

void iba_rtt_sample(struct iba_rtt *rtt, u64 us)
{
	s32 sample = clamp_t(u64, us, 1, IBA_RTO_MAX_US), error = sample - rtt->mean8 / 8;

	if (!rtt->mean8) {
		*rtt = (struct iba_rtt){ .mean8 = sample * 8, .deviation4 = sample * 2 };
		return;
	}
	rtt->mean8 += error;
	rtt->deviation4 += abs(error) - rtt->deviation4 / 4;
}

u32 iba_rtt_timeout(const struct iba_rtt *rtt)
{
	u32 mean = rtt->mean8 / 8;

	if (!rtt->mean8)
		return IBA_RTO_FIRST_US;
	/* A steady link has no deviation, yet needs some margin. */
	return clamp_t(u32, mean + max(rtt->deviation4, mean / 2), RTO_MIN_US, IBA_RTO_MAX_US);
}

enum iba_lane iba_peer_lane(const struct iba_peer *peer)
{
	if (!peer->answers)
		return peer->misses ? IBA_LANE_SUSPECT : IBA_LANE_NEW;
	if (peer->misses >= SUSPECT_MISSES)
		return IBA_LANE_SUSPECT;
	return peer->in_window ? IBA_LANE_LIVE : IBA_LANE_SPARSE;
}

/* How long a request keeps its place without progress. */
u64 iba_peer_patience(const struct iba_peer *peer)
{
	u64 patience = iba_rtt_timeout(&peer->answer_rtt);
	enum iba_lane lane = iba_peer_lane(peer);

	if (lane == IBA_LANE_NEW)
		patience = NEW_PATIENCE_US;
	else if (lane == IBA_LANE_SUSPECT)
		patience = max_t(u64, patience, SUSPECT_PATIENCE_US);
	return min(patience, iba_response_timeout_us());
}

/* Something that calls for an answer is leaving. */
void iba_peer_expect(struct iba_peer *peer)
{
	if (peer->silent_since)
		return;
	peer->silent_since = iba_port_now(peer->port);
	iba_alarm_by(&peer->alarm, peer->silent_since + iba_response_timeout_us());
}

/* What left at @sent_at has been answered. */
void iba_peer_reached(struct iba_peer *peer, u64 sent_at)
{
	peer->reached = max(peer->reached, sent_at);
	peer->quiet_since = iba_port_now(peer->port);
}

/*
 * When to repeat an RMPP packet that left at @sent_at. Until the peer answers a
 * later one it may only be queued, and repeating it would lengthen the queue. So
 * it waits while earlier ones are answered, and a peer that has paused hears from
 * one transfer at a time. The margin grows, to keep the waiting timers cheap.
 */
u64 iba_peer_repeat_at(const struct iba_peer *peer, u64 sent_at, u64 timeout)
{
	u64 queued = peer->quiet_since - sent_at;

	if (peer->reached > sent_at || peer->quiet_since < sent_at)
		return sent_at + timeout;
	return sent_at + timeout + min_t(u64, queued + queued / 2, IBA_RTO_MAX_US);
}

static void peer_free(struct iba_peer *peer)
{
	struct iba_port *port = peer->port;

	iba_flows_free(peer);
	list_del(&peer->idle_node);
	port->nr_idle_peers--;
	rb_erase(&peer->rb, &port->peers);
	iba_alarm_stop(&peer->alarm);
	kfree_rcu(peer, rcu);
}

static void peer_check_silence(struct iba_peer *peer, u64 now)
{
	u64 deadline = peer->silent_since + iba_response_timeout_us();

	if (!peer->silent_since)
		return;
	if (now < deadline) {
		iba_alarm_by(&peer->alarm, deadline);
		return;
	}
	/* The scheduler fails them a few at a time, as there may be very many. */
	peer->silent_since = 0;
	peer->doomed_serial = peer->port->serial;
	iba_flows_resume(peer);
}

static void peer_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_peer *peer = container_of(alarm, struct iba_peer, alarm);

	if (now >= peer->review_at) {
		if (!peer->users && !peer->used) {
			peer_free(peer);
			return;
		}
		peer->used = false;
		peer->review_at = now + REVIEW_US;
	}
	iba_alarm_by(alarm, peer->review_at);
	iba_xacts_age(peer, now);
	peer_check_silence(peer, now);
}

static int peer_compare(const void *dest, const struct rb_node *rb)
{
	return iba_dest_compare(dest, &rb_entry(rb, struct iba_peer, rb)->dest);
}

static bool peer_less(struct rb_node *a, const struct rb_node *b)
{
	return peer_compare(&rb_entry(a, struct iba_peer, rb)->dest, b) < 0;
}

struct iba_peer *iba_peer_find(struct iba_port *port, const struct iba_dest *dest)
{
	lockdep_assert_held(&port->lock);
	return rb_entry_safe(rb_find(dest, &port->peers, peer_compare), struct iba_peer, rb);
}

/* Finds or makes a peer, and counts the caller as a user. NULL without memory. */
struct iba_peer *iba_peer_open(struct iba_port *port, const struct iba_dest *dest)
{
	struct iba_peer *peer = iba_peer_find(port, dest);
	enum iba_gate gate;

	if (peer) {
		iba_peer_get(peer);
		return peer;
	}

	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;
	peer->dest = *dest;
	peer->port = port;
	peer->users = 1;
	peer->lane = IBA_LANE_NONE;
	peer->review_at = iba_port_now(port) + REVIEW_US;
	INIT_LIST_HEAD(&peer->flows);
	for (gate = 0; gate < IBA_GATES; gate++)
		INIT_LIST_HEAD(&peer->sources[gate]);
	INIT_LIST_HEAD(&peer->data_node);
	INIT_LIST_HEAD(&peer->lane_node);
	INIT_LIST_HEAD(&peer->window);
	INIT_LIST_HEAD(&peer->overdue);
	iba_alarm_init(&peer->alarm, port, peer_alarm);
	iba_alarm_by(&peer->alarm, peer->review_at);
	rb_add(&peer->rb, &port->peers, peer_less);
	return peer;
}

void iba_peer_get(struct iba_peer *peer)
{
	if (peer->users++)
		return;
	list_del(&peer->idle_node);
	peer->port->nr_idle_peers--;
}

/* Never frees @peer itself, or its flows, so callers may go on using them. */
void iba_peer_put(struct iba_peer *peer)
{
	struct iba_port *port = peer->port;

	lockdep_assert_held(&port->lock);
	if (--peer->users)
		return;
	/* With no users it is at no gate, and this takes it off the scheduler's lists. */
	iba_sched_peer_changed(peer);
	/* Nobody waits for it any more, so a later send starts with a clean slate. */
	peer->silent_since = 0;
	peer->used = true;
	list_add_tail(&peer->idle_node, &port->idle_peers);
	if (++port->nr_idle_peers > MAX_IDLE_PEERS)
		peer_free(list_first_entry(&port->idle_peers, struct iba_peer, idle_node));
}

/* Everything has been cancelled, so every peer is idle. */
void iba_peers_exit(struct iba_port *port)
{
	unsigned int steps = 0;

	iba_port_lock(port);
	while (!list_empty(&port->idle_peers)) {
		peer_free(list_first_entry(&port->idle_peers, struct iba_peer, idle_node));
		iba_port_relax(port, &steps);
	}
	iba_port_unlock(port);
}
