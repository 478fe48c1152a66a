// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The scheduler.
 */
#include "main.h"
#include "packet.h"
#include "peer.h"
#include "port.h"
#include "xact.h"

/* Turns in one hold of the lock, which may be in a consumer's interrupt handler. */
#define TURNS_PER_RUN	32
#define STARVED_US	(10 * USEC_PER_MSEC)
/* After a slice of time spent on sending to suspects, their lane rests for a multiple of it. */
#define SLICE_US	USEC_PER_MSEC
#define REST_FACTOR	15
/* A wait for our own receive queue. It goes in steps, so that a stopped CPU uses up only one. */
#define DOUBT_STEPS	5
#define DOUBT_STEP_US	(10 * USEC_PER_MSEC)

/**
 * struct lane_rules - when a lane may send a request
 * @places: its bound. Together they stay well inside ib_mad's 512 receive buffers.
 * @ahead: it waits while this many have left the port after the latest that was
 *	answered. Overdue ones have no place, yet their answers may be in those buffers.
 * @listeners: with this many on the port, it must evict an overdue one first
 * @victim_us: which must have waited this long, so that slow peers get their chance
 */
struct lane_rules {
	u32 places;
	u32 ahead;
	u32 listeners;
	u32 victim_us;
};

static const struct lane_rules lane_rules[IBA_LANES] = {
	[IBA_LANE_SPARSE]	= { 64, 448, 896, 0 },
	[IBA_LANE_LIVE]		= { 128, 416, 896, 50 * USEC_PER_MSEC },
	[IBA_LANE_NEW]		= { 96, 384, 896, 50 * USEC_PER_MSEC },
	[IBA_LANE_SUSPECT]	= { 32, 320, 512, USEC_PER_SEC },
};

static bool gate_ready(const struct iba_peer *peer, enum iba_gate gate)
{
	if (list_empty(&peer->sources[gate]))
		return false;
	switch (gate) {
	case IBA_GATE_BURST:
		return peer->segments < IBA_PEER_SEGMENTS;
	case IBA_GATE_STREAM:
		return peer->streams < IBA_PEER_STREAMS;
	case IBA_GATE_REQUEST:
		return peer->in_window < IBA_PEER_WINDOW;
	default:
		return true;
	}
}

static void set_waiting(struct iba_sched *sched, struct list_head *node, struct list_head *list)
{
	sched->waiting += !!list - !list_empty(node);
	if (list)
		list_move_tail(node, list);
	else
		list_del_init(node);
}

/* Puts a peer on the port's lists that it belongs on. It keeps any place that it has. */
void iba_sched_peer_changed(struct iba_peer *peer)
{
	struct iba_sched *sched = &peer->port->sched;
	bool data = gate_ready(peer, IBA_GATE_FREE) || gate_ready(peer, IBA_GATE_BURST) ||
		    gate_ready(peer, IBA_GATE_STREAM);
	enum iba_lane lane = IBA_LANE_NONE;

	lockdep_assert_held(&peer->port->lock);
	if (gate_ready(peer, IBA_GATE_REQUEST))
		lane = iba_peer_lane(peer);
	if (data == list_empty(&peer->data_node))
		set_waiting(sched, &peer->data_node, data ? &sched->data : NULL);
	if (lane != peer->lane) {
		peer->lane = lane;
		set_waiting(sched, &peer->lane_node,
			    lane == IBA_LANE_NONE ? NULL : &sched->lanes[lane].peers);
	}
}

void iba_source_init(struct iba_source *source, struct iba_peer *peer,
		     const struct iba_source_ops *ops)
{
	INIT_LIST_HEAD(&source->node);
	source->ops = ops;
	source->peer = peer;
	source->gate = IBA_GATE_NONE;
}

static void source_move(struct iba_source *source, enum iba_gate gate)
{
	source->gate = gate;
	if (gate == IBA_GATE_NONE)
		list_del_init(&source->node);
	else
		list_move_tail(&source->node, &source->peer->sources[gate]);
	iba_sched_peer_changed(source->peer);
}

/* Call after any change that could move a source. A parked one stays so while it has work. */
void iba_sched_update(struct iba_source *source)
{
	enum iba_gate gate = source->ops->gate(source);

	if (gate != source->gate && (source->gate != IBA_GATE_PARKED || gate == IBA_GATE_NONE))
		source_move(source, gate);
}

void iba_sched_remove(struct iba_source *source)
{
	source_move(source, IBA_GATE_NONE);
}

/* From a source's own turn. */
void iba_sched_park(struct iba_source *source, struct list_head *list)
{
	source->gate = IBA_GATE_PARKED;
	list_move_tail(&source->node, list);
}

/* Parks a source until it is resumed, or for at most IBA_PROBE_US. */
void iba_sched_hold(struct iba_source *source)
{
	struct iba_port *port = source->peer->port;
	struct iba_sched *sched = &port->sched;

	if (list_empty(&sched->held)) {
		sched->probe_at = iba_port_now(port) + IBA_PROBE_US;
		iba_alarm_by(&sched->alarm, sched->probe_at);
	}
	iba_sched_park(source, &sched->held);
}

/* A parked source gave up its turn, so its peer goes to the front. */
void iba_sched_resume(struct iba_source *source)
{
	struct iba_peer *peer = source->peer;
	struct iba_sched *sched = &peer->port->sched;

	source_move(source, source->ops->gate(source));
	if (source->gate == IBA_GATE_REQUEST && peer->lane != IBA_LANE_NONE)
		list_move(&peer->lane_node, &sched->lanes[peer->lane].peers);
	else if (!list_empty(&peer->data_node))
		list_move(&peer->data_node, &sched->data);
}

void iba_sched_resume_all(struct list_head *list)
{
	while (!list_empty(list))
		iba_sched_resume(list_first_entry(list, struct iba_source, node));
}

static void serve(struct iba_peer *peer, enum iba_gate gate)
{
	struct iba_source *source = list_first_entry(&peer->sources[gate], struct iba_source, node);

	list_del_init(&source->node);
	source->gate = IBA_GATE_NONE;
	source->ops->serve(source, gate);
	/* The source may be gone. Its peer may be idle, but is the last that would be freed. */
	iba_sched_peer_changed(peer);
}

static bool serve_data(struct iba_port *port)
{
	struct iba_peer *peer;

	if (port->posted >= IBA_SEND_BUDGET || list_empty(&port->sched.data))
		return false;
	peer = list_first_entry(&port->sched.data, struct iba_peer, data_node);
	list_move_tail(&peer->data_node, &port->sched.data);
	do {
		peer->last_gate = (peer->last_gate + 1) % IBA_GATE_REQUEST;
	} while (!gate_ready(peer, peer->last_gate));
	serve(peer, peer->last_gate);
	return true;
}

static bool lane_find_listener(struct iba_port *port, enum iba_lane lane)
{
	struct iba_sched *sched = &port->sched;

	if (likely(port->active_xacts < lane_rules[lane].listeners))
		return true;
	if (sched->lanes[lane].starved)
		return false;
	if (iba_xact_evict(port, lane, lane_rules[lane].victim_us))
		return true;
	sched->lanes[lane].starved = true;
	iba_alarm_by(&sched->alarm, iba_port_now(port) + STARVED_US);
	return false;
}

/* The request @seq is answered or given up, so no earlier answer is expected in our queue. */
void iba_sched_pass(struct iba_sched *sched, u32 seq)
{
	if (sched->seq - seq >= sched->seq - sched->passed)
		return;
	sched->passed = seq;
	sched->doubt.steps = 0;
}

/* Dead peers look just like a pause of our own port, so the wait has an end. */
static bool lane_is_ahead(struct iba_port *port, enum iba_lane lane)
{
	struct iba_sched *sched = &port->sched;

	if (likely(sched->seq - sched->passed < lane_rules[lane].ahead))
		return false;
	if (!sched->doubt.steps) {
		sched->doubt.steps = DOUBT_STEPS;
		sched->doubt.seq = sched->seq;
		sched->doubt.step_at = iba_port_now(port) + DOUBT_STEP_US;
		iba_alarm_by(&sched->alarm, sched->doubt.step_at);
	}
	return true;
}

static void doubt_step(struct iba_sched *sched, u64 now)
{
	if (now >= sched->doubt.step_at) {
		sched->doubt.step_at = now + DOUBT_STEP_US;
		sched->doubt.steps--;
	}
	if (sched->doubt.steps)
		iba_alarm_by(&sched->alarm, sched->doubt.step_at);
	else
		iba_sched_pass(sched, sched->doubt.seq);
}

static bool lane_waits(const struct iba_sched *sched, enum iba_lane lane)
{
	return !list_empty(&sched->lanes[lane].peers) &&
	       sched->lanes[lane].count < lane_rules[lane].places;
}

static bool serve_lane(struct iba_port *port, enum iba_lane lane)
{
	struct list_head *peers = &port->sched.lanes[lane].peers;
	struct iba_peer *peer;

	if (lane_is_ahead(port, lane) || !lane_find_listener(port, lane))
		return false;
	peer = list_first_entry(peers, struct iba_peer, lane_node);
	list_move_tail(&peer->lane_node, peers);
	serve(peer, IBA_GATE_REQUEST);
	return true;
}

/*
 * Answers pace the other lanes, so a busy host slows them by itself. This one is
 * paced by timers, and would take all the time of a host too slow to keep up.
 */
static bool serve_suspects(struct iba_port *port)
{
	struct iba_sched *sched = &port->sched;
	u64 start, end;
	bool served;

	if (iba_port_now(port) < sched->rest_until) {
		iba_alarm_by(&sched->alarm, sched->rest_until);
		return false;
	}
	if (sched->lanes[IBA_LANE_SUSPECT].starved)
		return false;

	start = iba_wheel_now();
	served = serve_lane(port, IBA_LANE_SUSPECT);
	end = iba_wheel_now();
	sched->spent_us += end - start;
	if (sched->spent_us >= SLICE_US) {
		/* The bound is for a virtual CPU that was stopped in between. */
		sched->rest_until = end + min_t(u64, sched->spent_us * REST_FACTOR, IBA_PROBE_US);
		sched->spent_us = 0;
	}
	return served;
}

static bool serve_request(struct iba_port *port)
{
	enum iba_lane lane;

	/* Cancelled listeners and retries are in ib_mad too, and no lane counts them. */
	if (port->listeners >= IBA_MAX_LISTENERS - 64 || port->posted >= 2 * IBA_SEND_BUDGET)
		return false;

	for (lane = 0; lane < IBA_LANE_SUSPECT; lane++)
		if (lane_waits(&port->sched, lane) && serve_lane(port, lane))
			return true;
	return lane_waits(&port->sched, IBA_LANE_SUSPECT) && serve_suspects(port);
}

/* Sends until every budget or queue is empty. Requests and the rest alternate. */
void iba_sched_pump(struct iba_port *port)
{
	unsigned int turns = 0, served;

	lockdep_assert_held(&port->lock);
	while (port->sched.waiting && !port->dead && !iba_paths_busy(port)) {
		if (turns >= TURNS_PER_RUN) {
			queue_work(iba_core_wq, &port->sched.work);
			return;
		}
		served = serve_data(port);
		served += serve_request(port);
		if (!served)
			return;
		turns += served;
	}
}

static void sched_work(struct work_struct *work)
{
	struct iba_port *port = container_of(work, struct iba_port, sched.work);

	iba_port_lock(port);
	iba_port_unlock(port);
}

static void sched_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_sched *sched = container_of(alarm, struct iba_sched, alarm);
	enum iba_lane lane;

	for (lane = 0; lane < IBA_LANES; lane++)
		sched->lanes[lane].starved = false;
	if (sched->doubt.steps)
		doubt_step(sched, now);
	if (now >= sched->probe_at)
		iba_sched_resume_all(&sched->held);
	else
		iba_alarm_by(alarm, sched->probe_at);
}

void iba_sched_init(struct iba_port *port)
{
	struct iba_sched *sched = &port->sched;
	enum iba_lane lane;

	INIT_LIST_HEAD(&sched->data);
	for (lane = 0; lane < IBA_LANES; lane++)
		INIT_LIST_HEAD(&sched->lanes[lane].peers);
	INIT_LIST_HEAD(&sched->held);
	iba_alarm_init(&sched->alarm, port, sched_alarm);
	INIT_WORK(&sched->work, sched_work);
}

/* The port is dead, so nothing queues the work again. */
void iba_sched_exit(struct iba_port *port)
{
	iba_port_lock(port);
	iba_alarm_stop(&port->sched.alarm);
	iba_port_unlock(port);
	cancel_work_sync(&port->sched.work);
}
