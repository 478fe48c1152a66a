/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A transaction: one request's wire TID, its listener and its place in a window.
 *
 * It is embedded in a posted request or a query, and ends in iba_xact_finish().
 */
#ifndef _GSI_XACT_H
#define _GSI_XACT_H

#include "alarm.h"
#include "sched.h"
#include "wire.h"

#include <iba/ib_dgrm.h>

struct iba_flow;
struct iba_rx;
struct iba_tx;
struct iba_xact;

enum iba_xact_state {
	IBA_XACT_IDLE,		/* not sent yet, or evicted: has no listener */
	IBA_XACT_WINDOW,
	IBA_XACT_OVERDUE,
};

/* Takes over @response, which comes when @err is 0. May free or reopen the transaction. */
typedef void iba_xact_end_fn(struct iba_xact *xact, int err, IBT_DGRM_ELEMENT *response);

/**
 * struct iba_xact - guarded by its port's lock
 * @flow: counts it as a user; NULL while it is not open
 * @flow_node: in the flow's list
 * @hash_node: in the port's table, once it has left
 * @node: in the peer's list for @state
 * @listener: its send that waits in ib_mad, if any
 * @tx: its request, while that leaves by RMPP
 * @rx: its response, while that arrives by RMPP
 * @end: the owner's callback
 * @tid: the consumer's TID
 * @since: when it last left or made progress
 * @patience_us: after how long without progress the owner wants @alarm to run
 * @id: the low half of the wire TID
 * @seq: the flow's, when it last left
 * @port_seq: the scheduler's, likewise
 * @result: how it ended
 * @state: an &enum iba_xact_state
 * @lane: where it has a place, or IBA_LANE_NONE
 * @timed: its response will tell the round-trip time
 * @acked: it went by RMPP, and all of it is acknowledged
 * @alarm: the owner's. It is set only once the request is overdue, so most never are.
 */
struct iba_xact {
	struct iba_flow *flow;
	struct list_head flow_node;
	struct hlist_node hash_node;
	struct list_head node;
	struct ib_mad_send_buf *listener;
	struct iba_tx *tx;
	struct iba_rx *rx;
	iba_xact_end_fn *end;
	u64 tid;
	u64 since;
	u32 patience_us;
	u32 id;
	u32 seq;
	u32 port_seq;
	int result;
	u8 state;
	u8 lane;
	bool timed;
	bool acked;
	struct iba_alarm alarm;
};

void iba_xact_open(struct iba_xact *xact, struct iba_flow *flow, u64 tid);
void iba_xact_leave(struct iba_xact *xact, struct iba_head *head, u32 length);
void iba_xact_progress(struct iba_xact *xact);
void iba_xact_answered(struct iba_xact *xact);
void iba_xact_give_up(struct iba_xact *xact);
void iba_xact_close(struct iba_xact *xact, int err);
void iba_xact_finish(struct iba_xact *xact, int err, IBT_DGRM_ELEMENT *response);
struct iba_xact *iba_xact_find(struct iba_port *port, const struct iba_head *head);
bool iba_xact_evict(struct iba_port *port, enum iba_lane lane, u32 min_age_us);
void iba_xacts_age(struct iba_peer *peer, u64 now);
__be64 iba_wire_tid_next(struct iba_port *port);

static inline bool iba_xact_has_left(const struct iba_xact *xact)
{
	return !hlist_unhashed(&xact->hash_node);
}

#endif /* _GSI_XACT_H */
