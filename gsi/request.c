// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posted requests. The module does not retry them, but recognises a consumer's retry.
 */
#include "deliver.h"
#include "flow.h"
#include "param.h"
#include "port.h"
#include "request.h"
#include "stats.h"
#include "trace.h"

static struct iba_request *request_of(struct iba_xact *xact)
{
	return container_of(xact, struct iba_request, xact);
}

static void request_forget_tid(struct iba_request *request)
{
	if (RB_EMPTY_NODE(&request->rb))
		return;
	rb_erase(&request->rb, &request->flow->requests);
	RB_CLEAR_NODE(&request->rb);
}

static void request_free_if_done(struct iba_request *request)
{
	if (request->flow || request->sends)
		return;
	if (iba_alarm_stop(&request->xact.alarm))
		kfree(request);
	else
		kfree_rcu(request, rcu);
}

static void request_end(struct iba_xact *xact, int err, IBT_DGRM_ELEMENT *response)
{
	struct iba_request *request = request_of(xact);

	if (response)
		iba_deliver_response(request->flow->service, response);
	request_forget_tid(request);
	request->flow = NULL;
	request_free_if_done(request);
}

static void request_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_request *request = container_of(alarm, struct iba_request, xact.alarm);
	struct iba_xact *xact = &request->xact;

	/* A retry, or a response that has begun to arrive, decides from here. */
	if (!xact->flow || request->sends || xact->rx)
		return;
	if (now < xact->since + xact->patience_us) {
		iba_alarm_by(alarm, xact->since + xact->patience_us);
		return;
	}
	iba_count(IBA_UNANSWERED);
	trace_iba_timeout(alarm->port->guid, &xact->flow->peer->dest, xact->tid, "response");
	iba_xact_finish(xact, -ETIMEDOUT, NULL);
}

/* A post of the request has left or failed. */
void iba_request_send_done(struct iba_xact *xact, int err)
{
	struct iba_request *request = request_of(xact);

	if (--request->sends)
		return;
	if (!xact->flow)
		request_free_if_done(request);
	else if (err && (!iba_xact_has_left(xact) || (xact->timed && !xact->listener && !xact->rx)))
		iba_xact_finish(xact, err, NULL);
	else if (xact->state != IBA_XACT_WINDOW)
		iba_alarm_by(&xact->alarm, xact->since + xact->patience_us);
}

static int request_compare(struct rb_node *a, const struct rb_node *b)
{
	return iba_compare(rb_entry(a, struct iba_request, rb)->xact.tid,
			   rb_entry(b, struct iba_request, rb)->xact.tid);
}

/*
 * Returns the transaction for a new post: that of the request which it retries,
 * or else one made in @spare, which this call takes over.
 */
struct iba_xact *iba_request_join(struct iba_flow *flow, u64 tid, struct iba_request *spare)
{
	struct iba_request *request;

	spare->xact.tid = tid;
	request = rb_entry_safe(rb_find_add(&spare->rb, &flow->requests, request_compare),
				struct iba_request, rb);
	/* A Linux peer would discard a finished transfer's TID, so this needs a new one. */
	if (request && request->xact.acked) {
		rb_replace_node(&request->rb, &spare->rb, &flow->requests);
		RB_CLEAR_NODE(&request->rb);
		iba_xact_give_up(&request->xact);
		request = NULL;
	}

	if (request) {
		kfree(spare);
		iba_xact_give_up(&request->xact);
	} else {
		request = spare;
		request->flow = flow;
		request->sends = 0;
		request->xact.end = request_end;
		iba_alarm_init(&request->xact.alarm, flow->peer->port, request_alarm);
		iba_xact_open(&request->xact, flow, tid);
	}
	request->xact.patience_us = iba_response_timeout_us();
	request->sends++;
	return &request->xact;
}
