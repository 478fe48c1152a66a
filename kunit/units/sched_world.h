/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The world in which the scheduler is simulated: a clock, queue pairs, and peers.
 * sched_sim.h drives the scheduler in it. Times are in microseconds.
 *
 * Nothing is freed before the case ends, so a pointer to a request serves as its
 * TID, and a case can read what became of each.
 */
#ifndef IBA_KUNIT_SCHED_WORLD_H
#define IBA_KUNIT_SCHED_WORLD_H

#include <linux/math64.h>
#include <linux/sizes.h>

#include "gsi/sched/pace.h"
#include "kunit/support/seed.h"

#define MS		1000ULL
#define SECONDS		(1000 * MS)

#define SIM_CLIENTS	8
/* From a completion to the worker that reaps it, with any that have come meanwhile. */
#define SIM_POLL_US	10
#define SIM_CHUNK	SZ_64K

/* Cheap while it holds, which KUnit's own macros are not under lockdep. Ends the case if not. */
#define SIM_HOLDS(sim, condition)				\
	do {							\
		if (!(condition))				\
			sim_fail(sim, #condition);		\
	} while (0)

/**
 * struct sim_agent - how a peer behaves; a case may change it at any time
 * @latency_us: the round trip, without @service_us
 * @jitter_us: up to so much more, which reorders answers
 * @service_us: it works on one request at a time, for this long
 * @buffers: it drops a request while it holds this many; 0 for no limit
 * @loss_percent: of round trips
 * @handle_us: the time to make its address handle; 0 if that exists
 * @dead: it answers nothing
 */
struct sim_agent {
	u32 latency_us;
	u32 jitter_us;
	u32 service_us;
	u32 buffers;
	u32 loss_percent;
	u32 handle_us;
	bool dead;
};

#define SIM_FAST	((struct sim_agent){ .latency_us = 100 })
#define SIM_SLOW(us)	((struct sim_agent){ .latency_us = (us) })
#define SIM_TINY	((struct sim_agent){ .latency_us = 20, .service_us = 2 * MS, .buffers = 3 })
#define SIM_DEAD	((struct sim_agent){ .latency_us = 100, .dead = true })

struct sim_peer {
	struct iba_pace pace;
	struct sim_agent agent;
	struct sim_peer *next;
	struct iba_queue *queues[SIM_CLIENTS];
	struct list_head handle_waiters;
	u64 busy_until;
	u64 unanswered_since;	/* the first send since it was last heard, or IBA_NEVER */
	u32 packets;
	u32 dropped;		/* for want of a buffer */
};

struct sim_qp {
	struct iba_channel channel;
	struct list_head completions;
	u64 busy_until;
	u64 paused_until;
	u32 buffers;
	u32 max_buffers;
	u32 filled;
	u32 most_filled;
	u32 unreaped;		/* sends */
	bool polling;
	bool growing;
};

struct sim_client {
	struct iba_client client;
	struct sim_qp *qp;
	u32 answered;
	u64 again_us;		/* if set, each answer leads to a new post, this much later */
};

enum sim_outcome {
	SIM_OPEN,
	SIM_ANSWERED,
	SIM_TIMED_OUT,
	SIM_UNSENT,		/* it ran out of patience in its queue */
	SIM_CANCELLED,
	SIM_OUTCOMES,
};

/* A case may set the last four fields before time goes on. */
struct sim_request {
	struct iba_request request;
	struct sim *sim;
	struct sim_request *next;
	struct sim_client *client;
	struct sim_peer *peer;
	u64 began_at;
	u64 first_sent_at;
	u64 ended_at;
	enum sim_outcome outcome;
	u32 max_tries;
	u32 acks_due;		/* while its segments are leaving */
	u32 invited;		/* credits that its response holds */
	bool receiving;
	bool pausing;

	bool ignored;		/* by its peer */
	u32 delay_us;		/* its answer takes this much longer, and delays no other */
	u32 acks;		/* it is segmented, and takes so many round trips to send */
	u32 segments;		/* its response has so many after the first */
};

struct sim_event;
typedef void sim_event_fn(struct sim *sim, const struct sim_event *event);

/* Something that will happen. With @qp it is a completion there, and happens when reaped. */
struct sim_event {
	struct iba_alarm alarm;
	struct list_head node;
	struct sim *sim;
	sim_event_fn *fn;
	void *subject;
	struct sim_qp *qp;
	u32 try;
	bool receive;
};

enum { SIM_OWN, SIM_QP1, SIM_SECOND, SIM_QPS };

struct sim {
	struct kunit *test;
	struct rnd_state *rnd;
	u64 now;
	struct iba_alarms events;
	struct list_head spare_events;
	void *chunk;
	size_t chunk_left;

	struct iba_sched sched;
	struct sim_qp qps[SIM_QPS];
	struct sim_client clients[SIM_CLIENTS];
	u32 client_count;
	struct sim_peer *peers;
	struct sim_request *requests;

	u32 outcomes[SIM_OUTCOMES];
	u32 packets;
	u32 overruns;
	u32 unmatched;		/* answers that nothing was listening for */
	u64 last_end;
};

static inline void sim_fail(struct sim *sim, const char *condition)
{
	KUNIT_ASSERT_TRUE_MSG(sim->test, false, "at %llu us, not %s", sim->now, condition);
}

static inline u32 sim_below(struct sim *sim, u32 limit)
{
	return iba_test_below(sim->rnd, limit);
}

/* Zeroed. One allocation for each object would take most of the time under KASAN. */
static inline void *sim_alloc(struct sim *sim, size_t size)
{
	size = ALIGN(size, sizeof(u64));
	if (sim->chunk_left < size) {
		sim->chunk = kunit_kzalloc(sim->test, SIM_CHUNK, GFP_KERNEL);
		SIM_HOLDS(sim, sim->chunk);
		sim->chunk_left = SIM_CHUNK;
	}
	sim->chunk_left -= size;
	return sim->chunk + sim->chunk_left;
}

static inline void sim_event_run(struct sim *sim, struct sim_event *event)
{
	event->fn(sim, event);
	list_add(&event->node, &sim->spare_events);
}

static inline void sim_event_due(struct iba_alarm *alarm, u64 now);

static inline struct sim_event *sim_at(struct sim *sim, u64 at, sim_event_fn *fn, void *subject)
{
	struct sim_event *event;

	event = list_first_entry_or_null(&sim->spare_events, struct sim_event, node);
	if (event)
		list_del(&event->node);
	else
		event = sim_alloc(sim, sizeof(*event));
	*event = (struct sim_event){ .sim = sim, .fn = fn, .subject = subject };
	iba_alarm_init(&event->alarm, &sim->events, sim_event_due);
	iba_alarm_by(&event->alarm, at);
	return event;
}

static inline void sim_qp_poll(struct sim *sim, const struct sim_event *poll)
{
	struct sim_qp *qp = poll->subject;
	struct sim_event *event, *next;

	if (sim->now < qp->paused_until) {
		sim_at(sim, qp->paused_until, sim_qp_poll, qp);
		return;
	}
	qp->polling = false;
	list_for_each_entry_safe(event, next, &qp->completions, node) {
		list_del(&event->node);
		qp->filled -= event->receive;
		sim_event_run(sim, event);
	}
}

static inline void sim_event_due(struct iba_alarm *alarm, u64 now)
{
	struct sim_event *event = container_of(alarm, struct sim_event, alarm);
	struct sim_qp *qp = event->qp;
	struct sim *sim = event->sim;

	if (!qp) {
		sim_event_run(sim, event);
		return;
	}
	if (event->receive && qp->filled >= qp->buffers) {
		sim->overruns++;
		list_add(&event->node, &sim->spare_events);
		return;
	}
	qp->filled += event->receive;
	qp->most_filled = max(qp->most_filled, qp->filled);
	list_add_tail(&event->node, &qp->completions);
	if (!qp->polling)
		sim_at(sim, now + SIM_POLL_US, sim_qp_poll, qp);
	qp->polling = true;
}

/* Nothing is reaped for so long. Packets still leave, and still fill its buffers. */
static inline void sim_qp_pause(struct sim *sim, struct sim_qp *qp, u64 us)
{
	qp->paused_until = sim->now + us;
}

/* When a packet that is handed over now is on the wire. One leaves each microsecond. */
static inline u64 sim_qp_transmit(struct sim *sim, struct sim_qp *qp)
{
	qp->busy_until = max(qp->busy_until, sim->now) + 1;
	return qp->busy_until;
}

/* When the peer's port replies to a packet that left at @at, or IBA_NEVER. */
static inline u64 sim_peer_echo(struct sim *sim, const struct sim_peer *peer, u64 at)
{
	const struct sim_agent *agent = &peer->agent;

	if (agent->dead || sim_below(sim, 100) < agent->loss_percent)
		return IBA_NEVER;
	return at + agent->latency_us + sim_below(sim, agent->jitter_us);
}

/* When the answer comes to a request that left at @at, or IBA_NEVER. */
static inline u64 sim_peer_serve(struct sim *sim, const struct sim_request *request, u64 at)
{
	struct sim_peer *peer = request->peer;
	const struct sim_agent *agent = &peer->agent;
	u64 start = max(peer->busy_until, at), echo = sim_peer_echo(sim, peer, at);

	if (echo == IBA_NEVER || request->ignored)
		return IBA_NEVER;
	if (agent->buffers && start - at > (u64)(agent->buffers - 1) * agent->service_us) {
		peer->dropped++;
		return IBA_NEVER;
	}
	peer->busy_until = start + agent->service_us;
	return echo + (peer->busy_until - at) + request->delay_us;
}

#endif /* IBA_KUNIT_SCHED_WORLD_H */
