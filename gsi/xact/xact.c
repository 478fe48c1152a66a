// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Transactions.
 *
 * A retry keeps its wire TID, which is what lets a responder see that it is one.
 * Only a read may get another, when a Linux peer would discard it under the old
 * one. The new TID differs only in the top four bits of its low half. Lookups ignore
 * those, so an answer to an earlier TID still finds its request.
 */
#include "gsi/base/trace.h"
#include "gsi/link/mad.h"
#include "gsi/link/message.h"
#include "gsi/link/packet.h"
#include "gsi/xact/xact.h"

#define RENEWAL_SHIFT	28
#define RENEWAL_STEP	BIT(RENEWAL_SHIFT)
#define MAX_RENEWALS	15

#define SA_GET_TRACE_TABLE	0x13

static struct iba_xact *xact_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_xact, rb);
}

static int xact_compare(const void *id, const struct rb_node *rb)
{
	return iba_compare(*(const u32 *)id % RENEWAL_STEP, xact_of(rb)->id % RENEWAL_STEP);
}

static bool xact_less(struct rb_node *a, const struct rb_node *b)
{
	return xact_compare(&xact_of(a)->id, b) < 0;
}

static struct iba_xact *xact_with_id(struct iba_transport *transport, u32 id)
{
	return xact_of(rb_find(&id, iba_table_tree(&transport->xacts, id), xact_compare));
}

/* One counter serves the whole port: a Linux responder tells requests apart by LID and TID. */
static u32 next_id(struct iba_transport *transport)
{
	while (xact_with_id(transport, transport->next_id))
		transport->next_id++;
	return transport->next_id++;
}

/* For an RMPP Send, which has no transaction but whose ACKs must find their way back. */
__be64 iba_wire_tid_next(struct iba_transport *transport)
{
	return iba_wire_tid(&transport->port, next_id(transport));
}

static struct iba_xact *xact_find(struct iba_transport *transport, const struct iba_head *head)
{
	u32 id = lower_32_bits(iba_head_tid(head));
	struct iba_xact *xact = xact_with_id(transport, id);

	if (!xact || !xact->has_left || head->mad.tid != iba_wire_tid(&transport->port, id) ||
	    (xact->id - id) >> RENEWAL_SHIFT > xact->renewals)
		return NULL;
	return xact->exchange.way->owner->mgmt_class == head->mad.mgmt_class ? xact : NULL;
}

/* Whether carrying it out twice, or out of order, changes nothing at the peer. */
static bool is_read(const struct ib_mad_hdr *mad)
{
	return mad->method == MMTHD_GET ||
	       (mad->mgmt_class == MCLASS_SUBN_ADM &&
		(mad->method == SUBN_ADM_GETTABLE || mad->method == SUBN_ADM_GETMULTI ||
		 mad->method == SA_GET_TRACE_TABLE));
}

static u64 xact_now(const struct iba_xact *xact)
{
	return iba_port_now(iba_xact_port(xact));
}

/* Ends every try that has yet to leave. One that is past recall has succeeded. */
static void xact_withdraw(struct iba_xact *xact, int err)
{
	struct iba_send *send;

	if (xact->exchange.tx)
		iba_tx_cancel(xact->exchange.tx, err);
	if (xact->ticket.holder && iba_packet_withdraw(xact->exchange.way->qp, &xact->ticket))
		iba_send_finish(iba_send_first(&xact->sends), 0);
	while ((send = iba_send_first(&xact->sends)))
		iba_send_finish(send, err);
}

/* The first try in the list has left in one packet, or has failed to. */
static void xact_try_left(struct iba_xact *xact, int err)
{
	u64 now = xact_now(xact);

	iba_send_finish(iba_send_first(&xact->sends), err);
	if (err) {
		/* That was no try, and the peer's window is not to blame. */
		xact->has_left &= xact->request.state != IBA_REQUEST_LEAVING ||
				  xact->request.tries > 1;
		iba_request_pause(&xact->request, now + xact->request.timeout_us);
	} else {
		iba_request_left(&xact->request, now);
	}

	if (!list_empty(&xact->sends))
		iba_request_queue(&xact->request, now);
	else if (err)
		xact->ops->failed(xact, -EAGAIN);
}

static void xact_ticket_done(struct iba_ticket *ticket, int err)
{
	xact_try_left(container_of(ticket, struct iba_xact, ticket), err);
}

/* Not before its first turn, so that a backlog does not slow the search for a response. */
static void xact_take_tid(struct iba_xact *xact, struct iba_transport *transport)
{
	xact->id = next_id(transport);
	rb_add(&xact->rb, iba_table_tree(&transport->xacts, xact->id), xact_less);
}

static void xact_renew_tid(struct iba_xact *xact)
{
	iba_listener_cancel(&xact->exchange.listener);
	xact->id += RENEWAL_STEP;
	xact->renewals += xact->renewals < MAX_RENEWALS;
	xact->exchange.acked = false;
	xact->spent = false;
}

/* Its turn has come. */
static void xact_leave(struct iba_xact *xact)
{
	const struct iba_send *send = iba_send_first(&xact->sends);
	struct iba_packet packet = iba_packet_of(send);
	struct iba_port *port = iba_xact_port(xact);
	struct iba_flow *flow = xact->job.flow;
	struct iba_ah *ah;
	int err;

	ah = iba_source_route(&flow->queue.source, port, send);
	if (IS_ERR_OR_NULL(ah)) {
		if (ah)
			xact_try_left(xact, PTR_ERR(ah));
		return;
	}

	if (RB_EMPTY_NODE(&xact->rb))
		xact_take_tid(xact, iba_transport(port));
	else if (xact->spent && xact->request.read)
		xact_renew_tid(xact);
	packet.head.mad.tid = iba_wire_tid(port, xact->id);
	packet.ticket = &xact->ticket;
	packet.listener = &xact->exchange.listener;
	if (send->segmented)
		err = iba_tx_start(&iba_transport(port)->rmpp, &xact->exchange, send,
				   packet.head.mad.tid);
	else
		err = iba_packet_send(flow->way.qp, ah, &packet);
	if (err) {
		xact_try_left(xact, err);
		return;
	}

	if (xact->has_left)
		trace_iba_retransmit(port->guid, &flow->way.peer->dest, &packet.head, send->length);
	xact->has_left = true;
	iba_request_sent(&xact->request, iba_port_now(port));
	if (send->segmented)
		iba_request_left(&xact->request, iba_port_now(port));
	else if (!xact->ticket.holder)
		/* ib_mad reports on a listener only at its response, too late to wait for. */
		xact_try_left(xact, 0);
}

static void xact_serve(struct iba_source *source)
{
	struct iba_flow *flow = container_of(source, struct iba_flow, queue.source);
	struct iba_request *request = NULL;

	iba_flow_get(flow);
	if (unlikely(iba_owner_throttled(flow->way.owner)) && !flow->awaited)
		iba_flow_throttle(flow);
	else
		request = iba_queue_pick(&flow->queue);
	if (request)
		xact_leave(container_of(request, struct iba_xact, request));
	iba_queue_end_turn(&flow->queue);
	iba_flow_put(flow);
}

/* As iba_flow_open(), for a request. */
struct iba_flow *iba_xact_flow_open(struct iba_transport *transport, struct iba_owner *owner,
				    const struct iba_send *send)
{
	return iba_flow_open(transport, owner, send, xact_serve);
}

/* Has @send leave as a try, unless it is on its way as one. */
void iba_xact_try(struct iba_xact *xact, struct iba_send *send)
{
	struct iba_exchange *exchange = &xact->exchange;

	if (list_empty(&send->node))
		iba_flow_accept(xact->job.flow, send, &xact->sends);
	if (exchange->rx) {
		/* The response has begun to arrive. */
		iba_send_finish(send, 0);
	} else if (exchange->tx) {
		/* A transfer repairs its own losses. */
		iba_request_progress(&xact->request, xact_now(xact));
	} else {
		iba_request_queue(&xact->request, xact_now(xact));
	}
}

/* This and the next are the scheduler's callbacks. */
void iba_xact_unplace(struct iba_request *request)
{
	iba_listener_cancel(&container_of(request, struct iba_xact, request)->exchange.listener);
}

void iba_xact_expire(struct iba_request *request, bool unsent)
{
	struct iba_xact *xact = container_of(request, struct iba_xact, request);
	struct iba_send *send;

	if (!unsent) {
		xact->ops->expired(xact);
		return;
	}
	list_for_each_entry(send, &xact->sends, node)
		iba_packet_drop(iba_xact_port(xact), &send->addr.route, &send->head,
				IBA_DROP_PEER_SILENT);
	xact_withdraw(xact, -ETIMEDOUT);
	xact->ops->failed(xact, -EHOSTDOWN);
}

/* The response, or its first segment, has come. That stands for the last ACK of the request. */
static void xact_answered(struct iba_xact *xact)
{
	const struct iba_request *request = &xact->request;
	u64 now = xact_now(xact);

	if (request->tries == 1) {
		iba_count_round_trip(now - request->sent_at);
		iba_rmpp_peer_reached(iba_rmpp_peer(xact->exchange.way->peer), request->sent_at);
	}
	xact->spent |= request->segmented;
	iba_request_answered(&xact->request, now);
	xact_withdraw(xact, 0);
}

static struct iba_xact *xact_of_exchange(struct iba_exchange *exchange)
{
	return container_of(exchange, struct iba_xact, exchange);
}

static void exchange_progress(struct iba_exchange *exchange)
{
	struct iba_xact *xact = xact_of_exchange(exchange);

	iba_request_progress(&xact->request, xact_now(xact));
}

static void exchange_sent(struct iba_exchange *exchange, int err)
{
	struct iba_xact *xact = xact_of_exchange(exchange);

	xact->spent = true;
	xact_withdraw(xact, err);
	if (err)
		xact->ops->failed(xact, err);
	else
		iba_request_acked(&xact->request, xact_now(xact));
}

static void exchange_begun(struct iba_exchange *exchange)
{
	xact_answered(xact_of_exchange(exchange));
}

static void exchange_received(struct iba_exchange *exchange, int err, struct iba_dgrm *response)
{
	struct iba_xact *xact = xact_of_exchange(exchange);

	/* The peer may still be sending the broken response, and would not begin another. */
	xact->spent |= !!err;
	if (err)
		xact->ops->failed(xact, err);
	else
		xact->ops->answered(xact, response);
}

static const struct iba_exchange_ops exchange_ops = {
	.progress = exchange_progress,
	.sent = exchange_sent,
	.begun = exchange_begun,
	.received = exchange_received,
};

static void xact_join(struct iba_xact *xact, struct iba_flow *flow, const struct iba_send *send)
{
	iba_job_begin(&xact->job, flow);
	xact->exchange.way = &flow->way;
	iba_request_init(&xact->request, &flow->queue, is_read(&send->head.mad), send->segmented);
}

static void xact_part(struct iba_xact *xact, int err)
{
	iba_request_stop(&xact->request);
	/* An ACK may have become the listener of a request that had no place. */
	iba_listener_cancel(&xact->exchange.listener);
	if (xact->exchange.rx)
		iba_rx_abandon(xact->exchange.rx);
	xact_withdraw(xact, err);
	iba_job_end(&xact->job);
}

/* @xact is zeroed, but for its ops and its job's cancel. Set its request's patience next. */
void iba_xact_open(struct iba_xact *xact, struct iba_flow *flow, const struct iba_send *send)
{
	xact->exchange.ops = &exchange_ops;
	xact->exchange.tid = iba_head_tid(&send->head);
	xact->ticket.done = xact_ticket_done;
	INIT_LIST_HEAD(&xact->sends);
	RB_CLEAR_NODE(&xact->rb);
	xact_join(xact, flow, send);
}

/*
 * Turns to the new address of @send. Answers from the old one no longer count, and
 * the request's patience must be set again. Returns 0, or -ENOMEM with nothing changed.
 */
int iba_xact_move(struct iba_xact *xact, const struct iba_send *send)
{
	struct iba_flow *flow = iba_xact_flow_open(iba_transport(iba_xact_port(xact)),
						   xact->exchange.way->owner, send);

	if (!flow)
		return -ENOMEM;
	xact_part(xact, -ECANCELED);
	xact->has_left = false;
	xact_join(xact, flow, send);
	iba_flow_put(flow);
	return 0;
}

/* Ends the transaction, its transfers, and with @err the tries that have not left. */
void iba_xact_close(struct iba_xact *xact, int err)
{
	struct iba_transport *transport = iba_transport(iba_xact_port(xact));

	if (!RB_EMPTY_NODE(&xact->rb))
		rb_erase(&xact->rb, iba_table_tree(&transport->xacts, xact->id));
	xact_part(xact, err);
}

/* ib_mad refuses a Get or Set that nobody owns with its own bytes, RMPP header and all. */
static bool is_refusal_echo(const struct iba_head *head, const struct iba_xact *xact)
{
	const struct iba_tx *tx = xact->exchange.tx;

	return tx && !tx->state.acked && head->mad.method == MMTHD_GET_RESP &&
	       head->mad.status == cpu_to_be16(MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB) &&
	       head->rmpp.rmpp_type == RMPP_TYPE_DATA;
}

/* Without memory the request goes on waiting. */
static void take_plain_response(const struct iba_arrival *arrival, struct iba_xact *xact)
{
	struct iba_dgrm *message = iba_message_create(arrival, true);
	struct iba_owner *owner = xact->exchange.way->owner;
	MAD_RMPP *mad;

	if (!message)
		return;
	mad = iba_message_mad(message);
	mad->common.TransactionID = xact->exchange.tid;
	if (is_refusal_echo(&arrival->head, xact))
		mad->RmppHdr = (RMPP_HEADER){};
	else if (owner->sar)
		BSWAP_RMPP_HEADER(&mad->RmppHdr);

	/* Past its limit too: it was asked for, and no further request leaves. */
	iba_message_charge(message, owner);
	if (xact->exchange.rx)
		iba_rx_abandon(xact->exchange.rx);
	else
		xact_answered(xact);
	xact->ops->answered(xact, message);
}

/* Handles a response, or the ACK of a request or Send, under the port's lock. */
void iba_xact_receive(const struct iba_arrival *arrival)
{
	struct iba_transport *transport = iba_transport(arrival->port);
	struct iba_xact *xact = xact_find(transport, &arrival->head);
	bool rmpp = iba_head_is_rmpp(&arrival->head);
	const struct iba_way *way;

	if (!xact) {
		if (rmpp && iba_rmpp_receive(&transport->rmpp, arrival, NULL, NULL))
			return;
		iba_arrival_drop(arrival, IBA_DROP_NO_REQUEST);
		/* Its request has ended. The sender would keep the whole response, and retry. */
		if (rmpp && arrival->head.rmpp.rmpp_type == RMPP_TYPE_DATA &&
		    iba_head_segment(&arrival->head) == 1)
			iba_rmpp_refuse(arrival, RMPP_STATUS_RESOURCES_EXHAUSTED);
		return;
	}

	way = xact->exchange.way;
	iba_listener_note(&xact->exchange.listener, arrival);
	if (!iba_dest_answers(&way->peer->dest, &arrival->from))
		iba_arrival_drop(arrival, IBA_DROP_WRONG_SOURCE);
	else if (rmpp && way->owner->sar && !is_refusal_echo(&arrival->head, xact))
		iba_rmpp_receive(&transport->rmpp, arrival, &xact->exchange, way->owner);
	else
		take_plain_response(arrival, xact);
}
