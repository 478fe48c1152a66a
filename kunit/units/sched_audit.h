/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Checks the simulated scheduler's books against a naive recount. Call it only
 * when every turn that could be taken has been.
 */
#ifndef IBA_KUNIT_SCHED_AUDIT_H
#define IBA_KUNIT_SCHED_AUDIT_H

#include "sched_world.h"

static inline bool sim_holds_credit(const struct iba_request *request)
{
	return request->state == IBA_REQUEST_LEAVING || request->state == IBA_REQUEST_TIMELY;
}

static inline void sim_audit_resource(struct sim *sim, enum iba_resource resource, const u32 *held)
{
	u32 used[SIM_QPS] = {}, i;

	for (i = 0; i < sim->client_count; i++) {
		const struct sim_qp *qp = sim->clients[i].qp;

		SIM_HOLDS(sim, sim->clients[i].client.held[resource] == held[i]);
		used[qp - sim->qps] += held[i];
		if (qp->channel.lender)
			used[container_of(qp->channel.lender, struct sim_qp, channel) - sim->qps] +=
				held[i];
	}
	for (i = 0; i < SIM_QPS; i++)
		SIM_HOLDS(sim, sim->qps[i].channel.used[resource] == used[i]);
}

/* What all the peers together must have in their lists and counts. */
struct sim_totals {
	u32 queued;
	u32 in_window;
	u32 transfers;
};

static inline void sim_audit_requests(struct sim *sim, struct sim_totals *totals)
{
	u32 credits[SIM_CLIENTS] = {}, places[SIM_CLIENTS] = {};
	const struct sim_request *each;

	for (each = sim->requests; each; each = each->next) {
		const struct iba_request *request = &each->request;
		bool timed = request->alarm.at != IBA_NEVER;

		credits[each->client - sim->clients] += sim_holds_credit(request) + each->invited;
		places[each->client - sim->clients] += request->placed;
		totals->queued += request->state == IBA_REQUEST_QUEUED;
		totals->in_window += sim_holds_credit(request) ||
				     request->state == IBA_REQUEST_OVERDUE;
		totals->transfers += !!each->acks_due + each->receiving;

		if (each->outcome != SIM_OPEN || each->receiving)
			SIM_HOLDS(sim, !request->state && !request->placed && !timed);
		else
			SIM_HOLDS(sim, timed || request->state == IBA_REQUEST_LEAVING);
	}
	sim_audit_resource(sim, IBA_CREDITS, credits);
	sim_audit_resource(sim, IBA_PLACES, places);
}

static inline void sim_audit_peer(struct sim *sim, struct sim_peer *peer, struct sim_totals *totals)
{
	struct iba_pace *pace = &peer->pace;
	u32 in_window = 0, timely = 0, running = 0, queues = 0, i;
	const struct iba_request *request;

	list_for_each_entry(request, &pace->sent, node) {
		in_window++;
		timely += sim_holds_credit(request);
		running += request->state == IBA_REQUEST_TIMELY;
	}
	SIM_HOLDS(sim, pace->in_window == in_window && pace->timely == timely);
	SIM_HOLDS(sim, !running || pace->alarm.at != IBA_NEVER);
	SIM_HOLDS(sim, pace->window.size >= 1 && pace->window.size <= IBA_WINDOW_MAX);
	/* A segmented request comes back into the window when it has been acknowledged. */
	SIM_HOLDS(sim, in_window <= 2 * IBA_WINDOW_MAX);
	totals->in_window -= in_window;
	totals->transfers -= pace->transfers;

	for (i = 0; i < sim->client_count; i++) {
		struct iba_queue *queue = peer->queues[i];

		if (!queue)
			continue;
		SIM_HOLDS(sim, queue->length == list_count_nodes(&queue->retries) +
						list_count_nodes(&queue->fresh));
		SIM_HOLDS(sim, list_empty(&queue->source.node) == !queue->length);
		totals->queued -= queue->length;
		queues += !!queue->length;
	}
	/* If the window is open, a queue is on its way to use it, and will wake the next. */
	if (queues && pace_admits(pace))
		SIM_HOLDS(sim, list_count_nodes(&pace->waiting) < queues);
}

static inline void sim_audit(struct sim *sim)
{
	struct sim_totals totals = {};
	struct sim_peer *peer;

	sim_audit_requests(sim, &totals);
	for (peer = sim->peers; peer; peer = peer->next)
		sim_audit_peer(sim, peer, &totals);
	SIM_HOLDS(sim, !totals.queued && !totals.in_window && !totals.transfers);
	cond_resched();
}

/* Everything has ended, so nothing may be held and nobody may be in line. */
static inline void sim_audit_idle(struct sim *sim)
{
	const struct iba_line *line;
	u32 i;

	SIM_HOLDS(sim, !sim->outcomes[SIM_OPEN]);
	sim_audit(sim);
	for (i = 0; i < SIM_QPS; i++) {
		const struct iba_channel *channel = &sim->qps[i].channel;

		SIM_HOLDS(sim, !channel->used[IBA_CREDITS] && !channel->used[IBA_PLACES]);
		SIM_HOLDS(sim, !channel->ranked);
	}
	for (i = 0; i < sim->client_count; i++) {
		line = &sim->clients[i].client.lines[IBA_TRAFFIC_REQUESTS];
		SIM_HOLDS(sim, list_empty(&line->ready) && list_empty(&line->deferred));
		SIM_HOLDS(sim, list_empty(&line->node) && !line->preparing);
	}
}

#endif /* IBA_KUNIT_SCHED_AUDIT_H */
