/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Choosing what a port sends next.
 *
 * A source has something to send to one peer, and waits at one of that peer's
 * gates. Peers take turns, and so do the sources at a gate.
 */
#ifndef _GSI_SCHED_H
#define _GSI_SCHED_H

#include <linux/list.h>
#include <linux/workqueue.h>

#include "alarm.h"

struct iba_peer;
struct iba_source;

/* Messages and segments in ib_mad at once: the default size of its send queue. */
#define IBA_SEND_BUDGET		128

enum iba_gate {
	IBA_GATE_FREE,		/* waits only for the port's send budget */
	IBA_GATE_BURST,		/* wants room at the peer for more segments */
	IBA_GATE_STREAM,	/* would start an RMPP response or Send */
	IBA_GATE_REQUEST,	/* wants a place in the peer's window, and in a lane */
	IBA_GATES,
	IBA_GATE_NONE = IBA_GATES,
	IBA_GATE_PARKED,	/* on somebody else's list, until resumed */
};

/*
 * Responses from all peers share the port's receive queue, so the port bounds
 * its requests as well. Each lane has its own bound, so that peers which may be
 * dead cannot use up the places of those that answer.
 */
enum iba_lane {
	IBA_LANE_SPARSE,	/* the peer answers, and its window is empty */
	IBA_LANE_LIVE,		/* the peer answers */
	IBA_LANE_NEW,		/* nothing is known of it */
	IBA_LANE_SUSPECT,	/* its requests go overdue */
	IBA_LANES,
	IBA_LANE_NONE = IBA_LANES,
};

/**
 * struct iba_source_ops - called under the port's lock
 * @gate: where the source belongs now, or IBA_GATE_NONE
 * @serve: takes its turn. The source is at no gate then; if it has more to send
 *	it calls iba_sched_update().
 */
struct iba_source_ops {
	enum iba_gate (*gate)(const struct iba_source *source);
	void (*serve)(struct iba_source *source, enum iba_gate gate);
};

struct iba_source {
	struct list_head node;
	const struct iba_source_ops *ops;
	struct iba_peer *peer;
	enum iba_gate gate;
};

/**
 * struct iba_sched - a port's scheduler
 * @waiting: peers in @data and @lanes together
 * @data: peers with an open gate other than that for requests
 * @lanes: peers with a request, and room in their window
 * @lanes.peers: in turn
 * @lanes.count: requests that have a place in the lane
 * @lanes.starved: it found no listener to evict, and waits for @alarm
 * @seq: counts the requests that have left
 * @passed: the latest of them that was answered, or waited for in vain
 * @doubt: a wait for any answer, by lanes that are too far ahead of @passed
 * @doubt.steps: those that remain, or 0 if no lane waits
 * @doubt.seq: @seq when it began
 * @doubt.step_at: the end of this step
 * @spent_us: on sending to suspects, since their lane last rested
 * @rest_until: when that lane may send again
 * @held: request queues that flow control has parked
 * @alarm: has lanes that wait and held queues try again
 * @probe_at: when it next does the latter
 * @work: carries on after a run has used up its time
 */
struct iba_sched {
	u32 waiting;
	struct list_head data;
	struct {
		struct list_head peers;
		u32 count;
		bool starved;
	} lanes[IBA_LANES];
	u32 seq;
	u32 passed;
	struct {
		u32 steps;
		u32 seq;
		u64 step_at;
	} doubt;
	u64 spent_us;
	u64 rest_until;
	struct list_head held;
	struct iba_alarm alarm;
	u64 probe_at;
	struct work_struct work;
};

/* How often a held queue is looked at again. */
#define IBA_PROBE_US	(200 * USEC_PER_MSEC)

void iba_sched_init(struct iba_port *port);
void iba_sched_exit(struct iba_port *port);
void iba_sched_pump(struct iba_port *port);
void iba_sched_peer_changed(struct iba_peer *peer);
void iba_sched_pass(struct iba_sched *sched, u32 seq);

void iba_source_init(struct iba_source *source, struct iba_peer *peer,
		     const struct iba_source_ops *ops);
void iba_sched_update(struct iba_source *source);
void iba_sched_remove(struct iba_source *source);
void iba_sched_park(struct iba_source *source, struct list_head *list);
void iba_sched_hold(struct iba_source *source);
void iba_sched_resume(struct iba_source *source);
void iba_sched_resume_all(struct list_head *list);

#endif /* _GSI_SCHED_H */
