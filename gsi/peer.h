/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A peer: one destination of a port, with its window and what is known of it.
 */
#ifndef _GSI_PEER_H
#define _GSI_PEER_H

#include <linux/rbtree.h>

#include "addr.h"
#include "sched.h"

/* Requests that are on the wire and not overdue. */
#define IBA_PEER_WINDOW		64
/* RMPP responses and Sends under way. */
#define IBA_PEER_STREAMS	128
/* Unacknowledged segments at which transfers wait: three windows of a Linux receiver. */
#define IBA_PEER_SEGMENTS	192

#define IBA_RTO_FIRST_US	(20 * USEC_PER_MSEC)
#define IBA_RTO_MAX_US		USEC_PER_SEC

/**
 * struct iba_rtt - a round-trip estimate in the manner of RFC 6298, in microseconds
 * @mean8: eight times the smoothed time; 0 before the first sample
 * @deviation4: four times its smoothed deviation
 */
struct iba_rtt {
	u32 mean8;
	u32 deviation4;
};

/**
 * struct iba_peer - guarded by its port's lock
 * @rb: in the port's tree
 * @dest: the key
 * @port: the owner
 * @users: flows in use, and reassemblies
 * @idle_node: in the port's list, while it has no users
 * @used: it has had a user since it was last reviewed
 * @review_at: when it is freed, unless it has been used
 * @flows: those to this peer, in use or not
 * @sources: waiting at each gate
 * @data_node: in the scheduler's list for all but requests
 * @lane_node: in the list of @lane
 * @lane: where it waits to send a request, or IBA_LANE_NONE
 * @last_gate: the one that had the latest turn
 * @window: requests, by their latest progress
 * @in_window: their number
 * @overdue: requests that have left @window and still listen, oldest first
 * @nr_overdue: their number
 * @overdue_node: in the port's list, while there are any
 * @streams: RMPP responses and Sends that are moving
 * @segments: those that moving transfers may send and have no ACK for
 * @reassemblies: unsolicited messages arriving from it
 * @answers: it has answered a request
 * @misses: requests that have gone overdue since it last did
 * @silent_since: when it was first sent something since its last packet, or 0
 * @doomed_serial: sends queued up to here found it silent, and fail
 * @reached: when the latest packet that it has answered had left
 * @quiet_since: its latest answer, or the latest packet that a timer sent it
 * @answer_rtt: from a request to its response
 * @ack_rtt: from a segment to its ACK
 * @alarm: for overdue requests, silence and idleness
 * @rcu: for freeing
 */
struct iba_peer {
	struct rb_node rb;
	struct iba_dest dest;
	struct iba_port *port;
	u32 users;
	struct list_head idle_node;
	bool used;
	u64 review_at;
	struct list_head flows;

	struct list_head sources[IBA_GATES];
	struct list_head data_node;
	struct list_head lane_node;
	enum iba_lane lane;
	enum iba_gate last_gate;

	struct list_head window;
	u32 in_window;
	struct list_head overdue;
	u32 nr_overdue;
	struct list_head overdue_node;
	u32 streams;
	u32 segments;
	u32 reassemblies;

	bool answers;
	u32 misses;
	u64 silent_since;
	u64 doomed_serial;
	u64 reached;
	u64 quiet_since;
	struct iba_rtt answer_rtt;
	struct iba_rtt ack_rtt;
	struct iba_alarm alarm;
	struct rcu_head rcu;
};

void iba_rtt_sample(struct iba_rtt *rtt, u64 us);
u32 iba_rtt_timeout(const struct iba_rtt *rtt);

struct iba_peer *iba_peer_find(struct iba_port *port, const struct iba_dest *dest);
struct iba_peer *iba_peer_open(struct iba_port *port, const struct iba_dest *dest);
void iba_peer_get(struct iba_peer *peer);
void iba_peer_put(struct iba_peer *peer);
enum iba_lane iba_peer_lane(const struct iba_peer *peer);
u64 iba_peer_patience(const struct iba_peer *peer);
void iba_peer_expect(struct iba_peer *peer);
void iba_peer_reached(struct iba_peer *peer, u64 sent_at);
u64 iba_peer_repeat_at(const struct iba_peer *peer, u64 sent_at, u64 timeout);
void iba_peers_exit(struct iba_port *port);

static inline void iba_peer_heard(struct iba_peer *peer)
{
	peer->silent_since = 0;
}

#endif /* _GSI_PEER_H */
