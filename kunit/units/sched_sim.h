/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Drives the real scheduler in the world of sched_world.h, with the calls that the
 * module makes. A case adds clients, peers and requests, lets time pass, and ends
 * with sim_finish(). The rules that hold in every case are checked as it runs.
 */
#ifndef IBA_KUNIT_SCHED_SIM_H
#define IBA_KUNIT_SCHED_SIM_H

#include "gsi/base/alarm.c"
#include "gsi/sched/pace.c"
#include "gsi/sched/turn.c"
#include "gsi/sched/window.c"

#include "sched_audit.h"
#include "sched_world.h"

/* The module's own figures. */
#define SIM_FIRST_BUFFERS	204
#define SIM_MAX_BUFFERS		4096
#define SIM_SENDS		96
#define SIM_QP1_BUFFERS		512
#define SIM_QP1_PLACES		256
#define SIM_PREPARING		64
#define SIM_POST_US		(10 * SECONDS)
#define SIM_TRY_US		(1 * SECONDS)
#define SIM_TRIES		5

/* The scheduler's alarms ring late and in batches, as from a kernel timer. */
#define SIM_TICK_US		1024
#define SIM_GROW_US		(1 * MS)
/* A run that has not ended by then never will. */
#define SIM_END_US		(3600 * SECONDS)

/* The queue pair that carries the client's packets. */
static inline struct sim_qp *sim_carrier(const struct sim_client *client)
{
	struct iba_channel *lender = client->qp->channel.lender;

	return lender ? container_of(lender, struct sim_qp, channel) : client->qp;
}

static inline bool sim_on_qp1(struct sim *sim, const struct sim_client *client)
{
	return sim_carrier(client) == &sim->qps[SIM_QP1];
}

static inline struct sim_request *sim_post(struct sim *sim, struct sim_client *client,
					   struct sim_peer *peer);

static inline void sim_ask_again(struct sim *sim, const struct sim_event *event)
{
	const struct sim_request *last = event->subject;

	sim_post(sim, last->client, last->peer);
}

static inline void sim_stop_segments(struct sim_request *request)
{
	if (request->acks_due)
		iba_pace_transfers(&request->peer->pace, -1);
	request->acks_due = 0;
}

/* The scheduler has let go of the request. */
static inline void sim_end(struct sim *sim, struct sim_request *request, enum sim_outcome outcome)
{
	SIM_HOLDS(sim, request->outcome == SIM_OPEN);
	sim_stop_segments(request);
	request->outcome = outcome;
	request->ended_at = sim->now;
	sim->last_end = sim->now;
	sim->outcomes[SIM_OPEN]--;
	sim->outcomes[outcome]++;
	if (outcome != SIM_ANSWERED)
		return;
	request->client->answered++;
	if (request->client->again_us)
		sim_at(sim, sim->now + request->client->again_us, sim_ask_again, request);
}

static inline bool sim_awaits_answer(const struct sim_request *request)
{
	return request->outcome == SIM_OPEN && !request->receiving;
}

static inline void sim_cancel(struct sim *sim, struct sim_request *request)
{
	iba_request_stop(&request->request);
	sim_end(sim, request, SIM_CANCELLED);
}

/* It is asked again after so long, as between two tries or after Busy. */
static inline void sim_pause(struct sim *sim, struct sim_request *request, u64 us)
{
	sim_stop_segments(request);
	request->pausing = true;
	iba_request_pause(&request->request, sim->now + us);
}

static inline void sim_repeat(struct sim *sim, struct sim_request *request)
{
	request->pausing = false;
	iba_request_queue(&request->request, sim->now);
}

static inline void sim_expire(struct iba_request *expired, bool unsent)
{
	struct sim_request *request = container_of(expired, struct sim_request, request);
	struct sim *sim = request->sim;
	u32 pause;

	if (unsent) {
		u64 since = request->peer->unanswered_since;

		SIM_HOLDS(sim, since <= sim->now && sim->now - since >= expired->patience_us);
		/* All of a probe counts, even if it left before the request began. */
		since = request->began_at - IBA_RTO_MAX_US - SIM_TICK_US;
		SIM_HOLDS(sim, sim->now - since >= expired->patience_us);
		sim_end(sim, request, SIM_UNSENT);
		return;
	}
	if (request->pausing) {
		sim_repeat(sim, request);
		return;
	}
	SIM_HOLDS(sim, expired->tries && sim->now >= expired->sent_at + expired->timeout_us);
	if (expired->tries >= request->max_tries) {
		iba_request_stop(expired);
		sim_end(sim, request, SIM_TIMED_OUT);
		return;
	}
	pause = expired->timeout_us >> (4 - min(expired->tries, 4U));
	sim_pause(sim, request, pause - sim_below(sim, pause / 2));
}

static inline void sim_hear(struct sim *sim, struct sim_peer *peer)
{
	/* Requests that it has yet to answer are with it from now on. */
	peer->unanswered_since = sim->now;
	iba_pace_heard(&peer->pace, sim->now);
}

/* @fn runs when the packet that arrives at @at is reaped. */
static inline void sim_receive(struct sim *sim, struct sim_request *request, u64 at,
			       sim_event_fn *fn)
{
	struct sim_event *event;

	if (at == IBA_NEVER)
		return;
	event = sim_at(sim, at, fn, request);
	event->qp = sim_carrier(request->client);
	event->try = request->request.tries;
	event->receive = true;
}

/* The rest of a response. Its loss is RMPP's business, so it always comes. */
static inline void sim_segments_came(struct sim *sim, const struct sim_event *event)
{
	struct sim_request *request = event->subject;

	iba_client_charge(&request->client->client, IBA_CREDITS, -(int)request->invited);
	iba_pace_transfers(&request->peer->pace, -1);
	request->invited = 0;
	request->receiving = false;
	sim_end(sim, request, SIM_ANSWERED);
}

static inline void sim_answer_came(struct sim *sim, const struct sim_event *event)
{
	struct sim_request *request = event->subject;
	struct iba_client *client = &request->client->client;
	struct sim_peer *peer = request->peer;

	sim_hear(sim, peer);
	if (!sim_awaits_answer(request) ||
	    (event->qp == &sim->qps[SIM_QP1] && !request->request.placed)) {
		sim->unmatched++;
		return;
	}
	iba_request_answered(&request->request, sim->now);
	if (!request->segments) {
		sim_end(sim, request, SIM_ANSWERED);
		return;
	}
	sim_stop_segments(request);
	request->receiving = true;
	request->invited = min(request->segments, iba_client_spare(client, IBA_CREDITS, 0));
	iba_pace_transfers(&peer->pace, 1);
	iba_client_charge(client, IBA_CREDITS, request->invited);
	sim_at(sim, sim->now + (u64)request->segments * peer->agent.latency_us, sim_segments_came,
	       request);
}

static inline void sim_ack_came(struct sim *sim, const struct sim_event *event)
{
	struct sim_request *request = event->subject;

	sim_hear(sim, request->peer);
	if (!request->acks_due || event->try != request->request.tries)
		return;
	if (request->acks_due > 1) {
		request->acks_due--;
		iba_request_progress(&request->request, sim->now);
		sim_receive(sim, request, sim_peer_echo(sim, request->peer, sim->now),
			    sim_ack_came);
		return;
	}
	iba_request_acked(&request->request, sim->now);
	sim_stop_segments(request);
	sim_receive(sim, request, sim_peer_serve(sim, request, sim->now), sim_answer_came);
}

static inline void sim_send_completed(struct sim *sim, const struct sim_event *event)
{
	struct sim_request *request = event->subject;

	event->qp->unreaped--;
	if (event->try == request->request.tries)
		iba_request_left(&request->request, sim->now);
}

static inline void sim_send(struct sim *sim, struct sim_request *request)
{
	struct sim_qp *qp = sim_carrier(request->client);
	const struct iba_channel *channel = &qp->channel;
	struct sim_peer *peer = request->peer;
	u64 at = sim_qp_transmit(sim, qp);
	struct sim_event *completion;

	if (!request->request.tries)
		request->first_sent_at = sim->now;
	peer->unanswered_since = min(peer->unanswered_since, sim->now);
	peer->packets++;
	sim->packets++;

	request->request.segmented = request->acks;
	iba_request_sent(&request->request, sim->now);
	SIM_HOLDS(sim, channel->used[IBA_CREDITS] <= channel->limit[IBA_CREDITS]);
	SIM_HOLDS(sim, channel->used[IBA_PLACES] <= channel->limit[IBA_PLACES]);

	if (sim_on_qp1(sim, request->client)) {
		iba_request_left(&request->request, sim->now);
	} else {
		qp->unreaped++;
		completion = sim_at(sim, at, sim_send_completed, request);
		completion->qp = qp;
		completion->try = request->request.tries;
	}

	if (request->acks) {
		if (!request->acks_due)
			iba_pace_transfers(&peer->pace, 1);
		request->acks_due = request->acks;
		sim_receive(sim, request, sim_peer_echo(sim, peer, at), sim_ack_came);
	} else {
		sim_receive(sim, request, sim_peer_serve(sim, request, at), sim_answer_came);
	}
}

static inline void sim_handle_made(struct sim *sim, const struct sim_event *event)
{
	struct sim_peer *peer = event->subject;
	struct iba_source *source;

	peer->agent.handle_us = 0;
	while ((source = iba_source_first(&peer->handle_waiters)))
		iba_source_resume(source);
}

static inline void sim_serve(struct iba_source *source)
{
	struct iba_queue *queue = container_of(source, struct iba_queue, source);
	struct sim_peer *peer = container_of(queue->pace, struct sim_peer, pace);
	struct sim *sim = container_of(peer->pace.sched, struct sim, sched);
	struct iba_request *request = iba_queue_pick(queue);

	if (request && !peer->agent.handle_us) {
		sim_send(sim, container_of(request, struct sim_request, request));
	} else if (request && iba_source_prepare(source)) {
		if (list_empty(&peer->handle_waiters))
			sim_at(sim, sim->now + peer->agent.handle_us, sim_handle_made, peer);
		iba_source_park(source, &peer->handle_waiters);
	}
	iba_queue_end_turn(queue);
}

static inline void sim_set_buffers(struct sim_qp *qp, u32 buffers, u32 max_buffers)
{
	qp->buffers = buffers;
	qp->max_buffers = max_buffers;
	iba_channel_set_buffers(&qp->channel, buffers, IBA_UNLIMITED);
}

static inline void sim_grow(struct sim *sim, const struct sim_event *event)
{
	struct sim_qp *qp = event->subject;

	sim_set_buffers(qp, min(2 * qp->buffers, qp->max_buffers), qp->max_buffers);
	qp->growing = false;
}

static inline void sim_take_turns(struct sim *sim)
{
	struct iba_source *source;
	struct sim_qp *qp;

	for (qp = sim->qps; qp < sim->qps + SIM_QPS; qp++) {
		while (qp->unreaped < SIM_SENDS &&
		       (source = iba_channel_next(&qp->channel, IBA_TRAFFIC_REQUESTS)))
			source->serve(source);

		if (qp->buffers < qp->max_buffers && !qp->growing && qp->channel.ranked &&
		    !iba_channel_has_turn(&qp->channel, IBA_TRAFFIC_REQUESTS)) {
			qp->growing = true;
			sim_at(sim, sim->now + SIM_GROW_US, sim_grow, qp);
		}
	}
}

/* Goes on to the next thing that happens. Returns false if there is none by @limit. */
static inline bool sim_step(struct sim *sim, u64 limit)
{
	u64 event, tick;

	/* A turn on one channel can wake a queue on another. */
	sim_take_turns(sim);
	sim_take_turns(sim);

	event = iba_alarms_next(&sim->events);
	tick = iba_alarms_next(&sim->sched.alarms);
	if (tick != IBA_NEVER)
		tick = round_up(max(tick, sim->now), SIM_TICK_US);
	if (min(event, tick) > limit)
		return false;

	sim->now = min(event, tick);
	if (event <= tick) {
		iba_alarms_ring(&sim->events, sim->now);
	} else {
		while (iba_alarms_ring(&sim->sched.alarms, sim->now))
			;
		cond_resched();
	}
	return true;
}

static inline void sim_run(struct sim *sim, u64 us)
{
	u64 until = sim->now + us;

	while (sim_step(sim, until))
		;
	sim->now = until;
}

/* Runs until the request has ended, and returns how long it took. */
static inline u64 sim_await(struct sim *sim, const struct sim_request *request)
{
	while (request->outcome == SIM_OPEN)
		SIM_HOLDS(sim, sim_step(sim, SIM_END_US));
	return request->ended_at - request->began_at;
}

/* Runs until nothing is left to happen. Every request must have ended by then. */
static inline void sim_finish(struct sim *sim)
{
	while (sim_step(sim, SIM_END_US))
		;
	sim_audit_idle(sim);
}

static inline void sim_cancel_all(struct sim *sim)
{
	struct sim_request *request;

	for (request = sim->requests; request; request = request->next)
		if (sim_awaits_answer(request))
			sim_cancel(sim, request);
}

static inline void sim_report(struct sim *sim, const char *what)
{
	kunit_info(sim->test, "figure: %s: %u answered, %u timed out, %u unsent, %u packets, %llu ms\n",
		   what, sim->outcomes[SIM_ANSWERED], sim->outcomes[SIM_TIMED_OUT],
		   sim->outcomes[SIM_UNSENT], sim->packets, div_u64(sim->last_end, MS));
}

/* A suite's init function: all the simulations of a case draw on one seed. */
static inline int sim_case_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct rnd_state), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	iba_test_seed(test, test->priv);
	return 0;
}

static inline struct sim *sim_create(struct kunit *test)
{
	struct sim *sim = kunit_kzalloc(test, sizeof(*sim), GFP_KERNEL);
	struct sim_qp *qp;

	KUNIT_ASSERT_NOT_NULL(test, sim);
	sim->test = test;
	sim->rnd = test->priv;
	iba_alarms_init(&sim->events);
	iba_alarms_init(&sim->sched.alarms);
	sim->sched.expire = sim_expire;
	INIT_LIST_HEAD(&sim->spare_events);
	for (qp = sim->qps; qp < sim->qps + SIM_QPS; qp++) {
		INIT_LIST_HEAD(&qp->completions);
		iba_channel_init(&qp->channel, SIM_PREPARING);
		sim_set_buffers(qp, SIM_FIRST_BUFFERS, SIM_MAX_BUFFERS);
	}
	qp = &sim->qps[SIM_QP1];
	sim_set_buffers(qp, SIM_QP1_BUFFERS, SIM_QP1_BUFFERS);
	iba_channel_set_buffers(&qp->channel, SIM_QP1_BUFFERS / 2, SIM_QP1_PLACES);
	return sim;
}

/* A registration on SIM_OWN, SIM_QP1 or SIM_SECOND. */
static inline struct sim_client *sim_client(struct sim *sim, unsigned int qp)
{
	struct sim_client *client;

	SIM_HOLDS(sim, sim->client_count < SIM_CLIENTS);
	client = &sim->clients[sim->client_count++];
	client->qp = &sim->qps[qp];
	iba_client_init(&client->client, &client->qp->channel);
	return client;
}

static inline struct sim_peer *sim_peer(struct sim *sim, struct sim_agent agent)
{
	struct sim_peer *peer = sim_alloc(sim, sizeof(*peer));

	iba_pace_init(&peer->pace, &sim->sched);
	INIT_LIST_HEAD(&peer->handle_waiters);
	peer->agent = agent;
	peer->unanswered_since = IBA_NEVER;
	peer->next = sim->peers;
	sim->peers = peer;
	return peer;
}

static inline struct sim_request *sim_ask(struct sim *sim, struct sim_client *client,
					  struct sim_peer *peer, u32 timeout_us, u32 tries,
					  bool read)
{
	struct iba_queue **queue = &peer->queues[client - sim->clients];
	struct sim_request *request = sim_alloc(sim, sizeof(*request));

	if (!*queue) {
		*queue = sim_alloc(sim, sizeof(**queue));
		iba_queue_init(*queue, &client->client, &peer->pace, sim_serve);
	}
	request->sim = sim;
	request->client = client;
	request->peer = peer;
	request->began_at = sim->now;
	request->max_tries = tries;
	request->next = sim->requests;
	sim->requests = request;
	sim->outcomes[SIM_OPEN]++;

	iba_request_init(&request->request, *queue, read, false);
	iba_request_set_patience(&request->request, timeout_us, tries);
	iba_request_queue(&request->request, sim->now);
	return request;
}

static inline struct sim_request *sim_post(struct sim *sim, struct sim_client *client,
					   struct sim_peer *peer)
{
	return sim_ask(sim, client, peer, SIM_POST_US, 1, true);
}

static inline struct sim_request *sim_query(struct sim *sim, struct sim_client *client,
					    struct sim_peer *peer)
{
	return sim_ask(sim, client, peer, SIM_TRY_US, SIM_TRIES, true);
}

static inline void sim_posts(struct sim *sim, struct sim_client *client, struct sim_peer *peer,
			     u32 count)
{
	while (count--)
		sim_post(sim, client, peer);
}

static inline void sim_queries(struct sim *sim, struct sim_client *client, struct sim_peer *peer,
			       u32 count)
{
	while (count--)
		sim_query(sim, client, peer);
}

/* So many posts to each of so many new peers. */
static inline void sim_sweep(struct sim *sim, struct sim_client *client, struct sim_agent agent,
			     u32 peers, u32 posts)
{
	while (peers--)
		sim_posts(sim, client, sim_peer(sim, agent), posts);
}

#endif /* IBA_KUNIT_SCHED_SIM_H */
