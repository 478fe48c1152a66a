// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Running a managed query: tries, pauses, Busy and redirects, then one outcome.
 *
 * Every step is taken under the port's lock, and the outcome closes the
 * transaction. So whatever races with it finds nothing left to end.
 */
#include <linux/random.h>
#include <linux/xarray.h>

#include "gsi/base/trace.h"
#include "gsi/link/message.h"
#include "gsi/xact/query.h"

/* Queries that have not ended. Its lock nests inside a port's. */
static DEFINE_XARRAY_FLAGS(queries, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);

static struct iba_query *query_of(struct iba_xact *xact)
{
	return container_of(xact, struct iba_query, xact);
}

static void query_finish(struct iba_query *query, int err, IBT_DGRM_ELEMENT *response)
{
	lockdep_assert_held(&query->port->lock);
	iba_xact_close(&query->xact, err);
	xa_lock(&queries);
	__xa_erase(&queries, query->id);
	xa_unlock(&queries);

	query->ended = true;
	query->err = err;
	query->response = response;
	query->finish(query);
}

static void query_set_patience(struct iba_query *query)
{
	iba_request_set_patience(&query->xact.request, query->timeout_us, query->retries + 1);
}

/* A default query gives the SA the time that the fabric says it needs. Returns what that adds. */
static u32 query_raise_timeout(struct iba_query *query)
{
	u32 before = query->timeout_us;

	if (query->by_default && query->follows_sm)
		query->timeout_us = max(before, iba_sa_time_us(query->port));
	return query->timeout_us - before;
}

static void query_send(struct iba_query *query)
{
	query->err = 0;
	query->pause_until = 0;
	iba_xact_try(&query->xact, &query->send);
}

/* Sends the request to its new address, or ends the query. */
static void query_send_elsewhere(struct iba_query *query)
{
	if (iba_xact_move(&query->xact, &query->send)) {
		query_finish(query, -ENOMEM, NULL);
		return;
	}
	query_set_patience(query);
	query_send(query);
}

/*
 * An at-most-once responder may have forgotten the request by now, and would carry it out
 * again. Whoever names a timeout has chosen that, and an SA never remembers.
 */
static bool query_too_late(const struct iba_query *query)
{
	return query->by_default && !query->follows_sm && !query->xact.request.read &&
	       query->in_doubt_since &&
	       iba_port_now(query->port) - query->in_doubt_since >= iba_response_timeout_us();
}

/* The P_Key's index needs no such care: a queue pair follows its key. */
static void query_retry(struct iba_query *query)
{
	const struct iba_gsi_port_info *info = &query->port->info;
	struct iba_route *route = &query->send.addr.route;

	if (query_too_late(query)) {
		query_finish(query, -ETIMEDOUT, NULL);
		return;
	}
	query->tries++;
	iba_count(&query->port->counters, IBA_QUERY_RETRIES);
	if (!query->follows_sm || !info->sm_lid ||
	    (info->sm_lid == route->lid && info->sm_sl == route->sl)) {
		query_send(query);
		return;
	}
	route->lid = info->sm_lid;
	route->sl = info->sm_sl;
	query_send_elsewhere(query);
}

/* Half to all of a time that doubles, so that nodes which failed together drift apart. */
static void query_pause(struct iba_query *query)
{
	u32 most = query->timeout_us >> (4 - min(query->tries, 4U));

	if (!query->pause_until)
		query->pause_until = iba_port_now(query->port) + most -
				     reciprocal_scale(get_random_u32(), most / 2);
	iba_request_pause(&query->xact.request, query->pause_until);
}

static void query_try_failed(struct iba_query *query)
{
	const struct iba_exchange *exchange = &query->xact.exchange;

	trace_iba_timeout(query->port->guid, &exchange->way->peer->dest, exchange->tid, "query");
	if (!query->in_doubt_since)
		query->in_doubt_since = query->xact.request.sent_at;
	if (query->follows_sm)
		iba_port_reread(query->port);
	if (query->tries <= query->retries)
		query_pause(query);
	else
		query_finish(query, query->err == -ENOMEM ? -ENOMEM : -ETIMEDOUT, NULL);
}

static void query_expired(struct iba_xact *xact)
{
	struct iba_query *query = query_of(xact);
	u32 more;

	if (query->pause_until) {
		query_retry(query);
		return;
	}
	/* The SA may have told its time since this try left. */
	more = query_raise_timeout(query);
	if (more) {
		query_set_patience(query);
		iba_request_pause(&xact->request, iba_port_now(query->port) + more);
	} else {
		query_try_failed(query);
	}
}

static void query_failed(struct iba_xact *xact, int err)
{
	struct iba_query *query = query_of(xact);

	switch (err) {
	case -EAGAIN:
		/* A request that could not leave is a lost one. The try runs its course. */
		break;
	case -EHOSTDOWN:
		query_finish(query, -ETIMEDOUT, NULL);
		break;
	case -ENETRESET:
		/* Our own LID has changed, which is no reason to wait or to use up a try. */
		query_send(query);
		break;
	case -ECONNREFUSED:
	case -EOVERFLOW:
		query_finish(query, err, NULL);
		break;
	default:
		/* A transfer broke down. Another may do better. */
		query->err = err;
		query_try_failed(query);
	}
}

/* While a subnet manager restarts, its host's ib_mad refuses Gets and Sets in its name. */
static bool query_meets_busy(const struct iba_query *query, MAD_STATUS status)
{
	return status.S.Busy ||
	       (query->follows_sm && status.AsReg16 == MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
}

static void query_answered(struct iba_xact *xact, struct iba_dgrm *response)
{
	MAD_STATUS status = iba_message_mad(response)->common.u.NS.Status;
	struct iba_query *query = query_of(xact);
	struct iba_addr addr;

	if (query_meets_busy(query, status) && query->tries <= query->retries) {
		iba_message_discard(response);
		query->in_doubt_since = 0;
		if (query->follows_sm)
			iba_port_reread(query->port);
		query_pause(query);
	} else if (status.S.RedirectRqrd && query->redirects < IBA_GSI_QUERY_MAX_REDIRECTS &&
		   iba_redirect_parse(&addr, query->port, &response->element) &&
		   !(query->send.from_qp1 && iba_route_is_ipv4(&addr.route))) {
		iba_message_discard(response);
		iba_count(&query->port->counters, IBA_QUERY_REDIRECTS);
		query->redirects++;
		query->follows_sm = false;
		query->send.addr = addr;
		query_send_elsewhere(query);
	} else {
		query_finish(query, 0, &response->element);
	}
}

static const struct iba_xact_ops query_ops = {
	.answered = query_answered,
	.failed = query_failed,
	.expired = query_expired,
};

static void query_sent(struct iba_send *send, int err)
{
	container_of(send, struct iba_query, send)->err = err;
}

static void query_cancel(struct iba_job *job, int err)
{
	query_finish(container_of(job, struct iba_query, xact.job), err, NULL);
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

/*
 * Starts a zeroed query whose owner, port, send and finish are set, under the port's
 * lock. A NULL @attr stands for the defaults. Returns 0 or -ENOMEM.
 */
int iba_query_begin(struct iba_query *query, const struct iba_gsi_query_attr *attr, u32 *id)
{
	const struct iba_route *route = &query->send.addr.route;
	struct iba_port *port = query->port;
	struct iba_flow *flow;
	int err;

	query->timeout_us = (attr ? attr->timeout_ms : IBA_GSI_QUERY_TIMEOUT_MS) * USEC_PER_MSEC;
	query->retries = attr ? attr->retries : IBA_GSI_QUERY_RETRIES;
	query->tries = 1;
	query->by_default = !attr;
	query->follows_sm = query->send.head.mad.mgmt_class == MCLASS_SUBN_ADM &&
			    route->lid == port->info.sm_lid && port->info.sm_lid &&
			    (!route->grh || iba_gid_is_sa(&route->gid));
	INIT_LIST_HEAD(&query->send.node);
	query->send.done = query_sent;
	query->xact.ops = &query_ops;
	query->xact.job.cancel = query_cancel;

	flow = iba_xact_flow_open(iba_transport(port), query->owner, &query->send);
	if (!flow)
		return -ENOMEM;
	err = query_get_id(query);
	if (!err) {
		*id = query->id;
		if (query->by_default && query->follows_sm)
			iba_sa_time_ask(query);
		iba_xact_open(&query->xact, flow, &query->send);
		query_raise_timeout(query);
		query_set_patience(query);
		query_send(query);
	}
	iba_flow_put(flow);
	return err;
}

/* As iba_query_begin(), for a consumer, in the hold of RCU that found its owner and its port. */
int iba_query_launch(struct iba_query *query, const struct iba_gsi_query_attr *attr, u32 *id)
{
	struct iba_port *port = query->port;
	int err;

	iba_port_lock(port);
	err = iba_query_begin(query, attr, id);
	iba_port_send_and_unlock(port);
	iba_count_many(&port->counters, IBA_POSTED, !err);
	return err;
}

/* Returns 0, or -ENOENT if the query has ended. A NULL @owner matches any. */
int iba_query_cancel(const struct iba_owner *owner, u32 id)
{
	struct iba_query *query;
	int err = -ENOENT;

	/* A query that can be found has a port, and both are freed through RCU. */
	rcu_read_lock();
	query = xa_load(&queries, id);
	if (query && (!owner || query->owner == owner)) {
		struct iba_port *port = query->port;

		iba_port_lock(port);
		if (!query->ended) {
			query_finish(query, -ECANCELED, NULL);
			err = 0;
		}
		iba_port_send_and_unlock(port);
	}
	rcu_read_unlock();
	return err;
}

/* Under RCU: the next query after @id, which it updates. It may have ended. */
struct iba_query *iba_query_after(unsigned long *id)
{
	return xa_find_after(&queries, id, U32_MAX, XA_PRESENT);
}

void iba_queries_exit(void)
{
	xa_destroy(&queries);
}
