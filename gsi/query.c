// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Running a managed query: tries, pauses, Busy and redirects, then one outcome.
 *
 * Every step is taken under the port's lock, and the outcome stops the alarm and
 * closes the transaction. So whatever races with it finds nothing left to end.
 */
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/xarray.h>

#include "flow.h"
#include "message.h"
#include "port.h"
#include "query.h"
#include "stats.h"
#include "status.h"
#include "trace.h"

/* Queries that have not ended. Its lock nests inside a port's. */
static DEFINE_XARRAY_FLAGS(queries, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);

static void query_deliver(struct iba_service *service, struct iba_event *event)
{
	struct iba_query *query = container_of(event, struct iba_query, event);
	FSTATUS verdict = FCOMPLETED;

	if (!READ_ONCE(service->orphaned))
		verdict = query->done(query->context, iba_fstatus_from_errno(query->err),
				      query->response);
	if (query->response && verdict != FPENDING)
		iba_pool_put(query->response);
	/* A cancel or the alarm may still be looking at it. */
	kfree_rcu(query, rcu);
}

/* Takes the request off the wire and out of its queue, without that counting as a failure. */
static void query_withdraw(struct iba_query *query, int err)
{
	if (query->xact.flow)
		iba_xact_close(&query->xact, err);
	if (query->send.flow)
		iba_send_finish(&query->send, err);
}

static void query_finish(struct iba_query *query, int err, IBT_DGRM_ELEMENT *response)
{
	lockdep_assert_held(&query->port->lock);
	query_withdraw(query, err);
	iba_alarm_stop(&query->xact.alarm);
	list_del(&query->node);
	xa_lock(&queries);
	__xa_erase(&queries, query->id);
	xa_unlock(&queries);

	query->ended = true;
	query->err = err;
	query->response = response;
	if (response)
		iba_count(IBA_DELIVERED);
	if (query->done)
		iba_service_queue(query->service, &query->event, query_deliver);
	else
		complete(&query->finished);
}

/* Opens a transaction, and so takes a new wire TID, for the query's present address. */
static bool query_open(struct iba_query *query)
{
	struct iba_flow *flow = iba_flow_open(query->port, query->service, &query->send.addr);

	if (!flow)
		return false;
	iba_xact_open(&query->xact, flow, iba_head_tid(&query->send.head));
	iba_flow_put(flow);
	return true;
}

/* Returns false if that has ended the query. */
static bool query_reopen(struct iba_query *query)
{
	query_withdraw(query, -ECANCELED);
	if (query_open(query))
		return true;
	query_finish(query, -ENOMEM, NULL);
	return false;
}

static void query_wait_for(struct iba_query *query, u64 us, bool pausing)
{
	query->pausing = pausing;
	query->deadline = iba_port_now(query->port) + us;
	iba_alarm_by(&query->xact.alarm, query->deadline);
}

static void query_send(struct iba_query *query)
{
	query->err = 0;
	/* The last try may still be queued, or in a transfer that repairs its own losses. */
	if (!query->send.flow)
		iba_flow_queue(query->xact.flow, &query->send);
	query_wait_for(query, query->xact.patience_us, false);
}

static bool query_follow_sm(struct iba_query *query)
{
	const struct iba_gsi_port_info *info = &query->port->info;
	struct iba_route *route = &query->send.addr.route;

	if (!query->follows_sm || !info->sm_lid || info->sm_lid == route->lid)
		return false;
	route->lid = info->sm_lid;
	route->sl = info->sm_sl;
	return true;
}

static void query_retry(struct iba_query *query)
{
	/* A Linux peer would discard a transfer with the TID of a finished one. */
	if ((query_follow_sm(query) || query->xact.acked) && !query_reopen(query))
		return;
	query->tries++;
	iba_count(IBA_QUERY_RETRIES);
	query_send(query);
}

/* Half to all of a time that doubles, so that nodes which failed together drift apart. */
static void query_pause(struct iba_query *query)
{
	u32 most = query->xact.patience_us >> (4 - min(query->tries, 4U));

	query_wait_for(query, most - reciprocal_scale(get_random_u32(), most / 2), true);
}

static void query_try_failed(struct iba_query *query)
{
	struct iba_xact *xact = &query->xact;

	trace_iba_timeout(query->port->guid, &xact->flow->peer->dest, xact->tid, "query");
	iba_xact_give_up(xact);
	if (query->tries <= query->retries) {
		query_pause(query);
	} else if (query->err == -ENOMEM) {
		query_finish(query, -ENOMEM, NULL);
	} else {
		iba_count(IBA_QUERY_TIMEOUTS);
		query_finish(query, -ETIMEDOUT, NULL);
	}
}

/*
 * A try's time runs from when it left or last made progress. While it is queued
 * behind requests that are being answered, it is not the peer that is late.
 */
static u64 query_try_deadline(const struct iba_query *query, u64 now)
{
	const struct iba_xact *xact = &query->xact;
	u64 start = query->send.queued ? xact->flow->answered_at : xact->since;

	return max(query->deadline, (xact->rx ? now : start) + xact->patience_us);
}

static void query_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_query *query = container_of(alarm, struct iba_query, xact.alarm);
	u64 deadline;

	/* A response that has begun to arrive is waited for. */
	query->pausing &= !query->xact.rx;
	deadline = query->pausing ? query->deadline : query_try_deadline(query, now);
	if (now < deadline)
		iba_alarm_by(alarm, deadline);
	else if (query->pausing)
		query_retry(query);
	else
		query_try_failed(query);
}

/* A request that could not leave is a lost one. The try runs its course. */
static void query_sent(struct iba_send *send, int err)
{
	container_of(send, struct iba_query, send)->err = err;
}

/* Returns true if @response is not the outcome, and the query goes on without it. */
static bool query_goes_on(struct iba_query *query, IBT_DGRM_ELEMENT *response)
{
	MAD_STATUS status = GsiDgrmGetRecvMad(response)->common.u.NS.Status;
	struct iba_addr addr;

	if (status.S.Busy && query->tries <= query->retries) {
		if (query_reopen(query))
			query_pause(query);
		return true;
	}
	if (!status.S.RedirectRqrd || query->redirects == IBA_GSI_QUERY_MAX_REDIRECTS ||
	    !iba_redirect_parse(&addr, query->port, response))
		return false;

	iba_count(IBA_QUERY_REDIRECTS);
	query->redirects++;
	query->follows_sm = false;
	query->send.addr = addr;
	if (query_reopen(query))
		query_send(query);
	return true;
}

static void query_xact_end(struct iba_xact *xact, int err, IBT_DGRM_ELEMENT *response)
{
	struct iba_query *query = container_of(xact, struct iba_query, xact);

	switch (err) {
	case 0:
		if (query_goes_on(query, response))
			iba_message_discard(container_of(response, struct iba_dgrm, element));
		else
			query_finish(query, 0, response);
		break;
	case -ECANCELED:
	case -ESHUTDOWN:
	case -ECONNREFUSED:
	case -EOVERFLOW:
		query_finish(query, err, NULL);
		break;
	default:
		/* A transfer broke down. Another may do better. */
		if (query_reopen(query)) {
			query->err = err;
			query_try_failed(query);
		}
	}
}

static int query_get_id(struct iba_query *query)
{
	static u32 next_id;
	int err;

	xa_lock(&queries);
	err = __xa_alloc_cyclic(&queries, &query->id, query, xa_limit_32b, &next_id,
				GFP_ATOMIC | __GFP_NOWARN);
	xa_unlock(&queries);
	return err < 0 ? -ENOMEM : 0;
}

static int query_begin(struct iba_query *query, u32 *id)
{
	const struct iba_route *route = &query->send.addr.route;
	struct iba_port *port = query->port;

	if (!query_open(query))
		return -ENOMEM;
	if (query_get_id(query)) {
		iba_xact_close(&query->xact, -ENOMEM);
		return -ENOMEM;
	}
	*id = query->id;
	list_add_tail(&query->node, &port->queries);
	query->follows_sm = query->send.head.mad.mgmt_class == MCLASS_SUBN_ADM &&
			    route->lid == port->info.sm_lid && port->info.sm_lid &&
			    (!route->grh || iba_gid_is_sa(&route->gid));
	query->tries = 1;
	query_send(query);
	iba_count(IBA_POSTED);
	return 0;
}

/*
 * Starts a zeroed query whose service, port, send and way of ending are set,
 * under the same hold of RCU that found them. Returns 0 or -ENOMEM.
 */
int iba_query_launch(struct iba_query *query, const struct iba_gsi_query_attr *attr, u32 *id)
{
	struct iba_port *port = query->port;
	int err;

	query->retries = attr->retries;
	query->send.xact = &query->xact;
	query->send.done = query_sent;
	query->xact.end = query_xact_end;
	query->xact.patience_us = attr->timeout_ms * USEC_PER_MSEC;
	iba_alarm_init(&query->xact.alarm, port, query_alarm);

	iba_port_lock(port);
	err = query_begin(query, id);
	iba_port_unlock(port);
	return err;
}

/* Returns 0, or -ENOENT if the query has ended. A NULL @service matches any. */
int iba_query_cancel(const struct iba_service *service, u32 id)
{
	struct iba_query *query;
	int err = -ENOENT;

	/* A query that can be found has a port, and both are freed through RCU. */
	rcu_read_lock();
	query = xa_load(&queries, id);
	if (query && (!service || query->service == service)) {
		struct iba_port *port = query->port;

		iba_port_lock(port);
		if (!query->ended) {
			query_finish(query, -ECANCELED, NULL);
			err = 0;
		}
		iba_port_unlock(port);
	}
	rcu_read_unlock();
	return err;
}

void iba_queries_exit(void)
{
	xa_destroy(&queries);
}
