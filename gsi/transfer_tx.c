// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending a message by RMPP.
 */
#include "flow.h"
#include "packet.h"
#include "recv.h"
#include "service.h"
#include "trace.h"
#include "transfer.h"
#include "xact.h"

#define SEGMENTS_PER_TURN	16
/* After this long a transfer stops holding others to the same peer back. */
#define STUCK_US		(250 * USEC_PER_MSEC)
#define MAX_BACKOFF		10

static struct iba_send *tx_send(const struct iba_tx *tx)
{
	return list_first_entry(&tx->sends, struct iba_send, node);
}

static struct iba_port *tx_port(const struct iba_tx *tx)
{
	return tx->transfer.alarm.port;
}

/* Brings the peer's counts up to date with the transfer. */
static void tx_account(struct iba_tx *tx, bool moving)
{
	u32 charge = moving ? tx->admitted - tx->state.acked : 0;
	struct iba_peer *peer = tx->flow->peer;

	if (tx_send(tx)->kind == IBA_SEND_STREAM)
		peer->streams += moving - tx->moving;
	peer->segments += charge - tx->charge;
	tx->moving = moving;
	tx->charge = charge;
	iba_sched_peer_changed(peer);
}

static void tx_end(struct iba_tx *tx, int err)
{
	struct iba_send *send, *next;
	LIST_HEAD(sends);

	tx_account(tx, false);
	iba_sched_remove(&tx->source);
	list_del(&tx->flow_node);
	if (tx->xact)
		tx->xact->tx = NULL;
	list_splice(&tx->sends, &sends);
	iba_transfer_free(&tx->transfer);

	list_for_each_entry_safe(send, next, &sends, node)
		iba_send_finish(send, err);
}

static void tx_abort(struct iba_tx *tx, u8 status)
{
	if (tx->state.sent)
		iba_transfer_signal(tx_port(tx), &tx->transfer.addr, tx->transfer.head,
				    RMPP_TYPE_ABORT, status, 0, NULL);
}

/* The transfer is no longer wanted. With @err 0 that is because its response has come. */
void iba_tx_cancel(struct iba_tx *tx, int err)
{
	if (err && !tx->settled)
		tx_abort(tx, RMPP_STATUS_UNSPECIFIED);
	tx_end(tx, err);
}

/* The transfer has failed, and the peer knows. That ends its transaction too. */
void iba_tx_fail(struct iba_tx *tx, int err, u8 status)
{
	const struct iba_head *head = &tx_send(tx)->head;

	iba_service_report(tx->flow->service, &(struct iba_report){
		.kind = IBA_GSI_ERROR_RMPP_SEND,
		.port_guid = tx_port(tx)->guid,
		.peer = tx->transfer.peer,
		.tid = iba_head_tid(head),
		.method = head->mad.method,
		.err = err,
		.rmpp_status = status,
	});
	tx->settled = true;
	if (tx->xact)
		iba_xact_finish(tx->xact, err, NULL);
	else
		tx_end(tx, err);
}

static void tx_give_up(struct iba_tx *tx, enum iba_counter reason, int err, u8 status)
{
	iba_drop(reason, tx_port(tx)->guid, &tx->transfer.peer, iba_head_tid(&tx_send(tx)->head));
	tx_abort(tx, status);
	iba_tx_fail(tx, err, status);
}

static u64 tx_retransmit_at(const struct iba_tx *tx)
{
	u64 timeout = (u64)iba_rtt_timeout(&tx->flow->peer->ack_rtt) << tx->backoff;

	timeout = min_t(u64, timeout, IBA_RTO_MAX_US);
	return iba_peer_repeat_at(tx->flow->peer, tx->active_at, timeout);
}

/* Whether the next move is the peer's, rather than our scheduler's. */
static bool tx_awaits_ack(const struct iba_tx *tx)
{
	u32 next = iba_rmpp_tx_next(&tx->state);

	return !next || (next > tx->admitted && tx->state.acked < tx->state.sent);
}

/* After any change: queues the transfer if it has something to send, and sets its alarm. */
static void tx_schedule(struct iba_tx *tx)
{
	u64 deadline = tx->transfer.progress_at + (tx->moving ? STUCK_US : IBA_STALL_US);

	if (tx_awaits_ack(tx))
		deadline = min(deadline, tx_retransmit_at(tx));
	iba_alarm_by(&tx->transfer.alarm, deadline);
	iba_sched_update(&tx->source);
}

static void tx_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_tx *tx = container_of(alarm, struct iba_tx, transfer.alarm);
	u64 quiet = now - tx->transfer.progress_at;

	if (quiet >= IBA_STALL_US) {
		tx_give_up(tx, IBA_DROP_RMPP_STALLED, -ETIMEDOUT, RMPP_STATUS_TOO_MANY_RETRIES);
		return;
	}
	if (quiet >= STUCK_US)
		tx_account(tx, false);
	if (tx_awaits_ack(tx) && now >= tx_retransmit_at(tx)) {
		trace_iba_timeout(alarm->port->guid, &tx->transfer.peer,
				  iba_head_tid(&tx->transfer.head), "ack");
		iba_rmpp_tx_timeout(&tx->state);
		tx->backoff = min(tx->backoff + 1, MAX_BACKOFF);
		tx->active_at = now;
		tx->flow->peer->quiet_since = now;
	}
	tx_schedule(tx);
}

static u32 tx_class_header(const struct iba_flow *flow)
{
	return flow->service->attr.class_header_size;
}

/* A segment that cannot be sent is as good as lost, and is repaired the same way. */
static void tx_post_segment(struct iba_tx *tx, struct iba_path *path, u32 segment)
{
	const struct iba_send *send = tx_send(tx);
	struct iba_head head = tx->transfer.head;
	u32 class_header = tx_class_header(tx->flow), headers = RMPP_GS_HDRSIZE + class_header;
	u32 room = iba_head_mad_size(&head) - headers, offset = headers + (segment - 1) * room;
	u32 data = min(room, send->length - offset), payload = 0;
	struct ib_mad_send_buf *packet;
	u8 flags = 0;

	if (segment == 1) {
		flags |= IB_MGMT_RMPP_FLAG_FIRST;
		payload = send->length - headers + tx->state.total * class_header;
	}
	if (segment == tx->state.total) {
		flags |= IB_MGMT_RMPP_FLAG_LAST;
		payload = class_header + data;
	}
	iba_head_set_rmpp(&head, RMPP_TYPE_DATA, flags, 0, segment, payload);
	if (segment <= tx->state.sent) {
		iba_count(IBA_RETRANSMITS);
		trace_iba_retransmit(path->port->guid, &tx->transfer.peer, &head, headers + data);
	}

	packet = iba_packet_alloc(path->port, &tx->transfer.addr, &head, headers + data);
	if (!packet)
		return;
	if (headers > sizeof(head))
		iba_send_copy(send, packet->mad + sizeof(head), sizeof(head),
			      headers - sizeof(head));
	iba_send_copy(send, packet->mad + headers, offset, data);
	/* A plain response can follow the first segment, as a refusal, or the last. */
	iba_packet_post(packet, path, NULL, flags ? tx->xact : NULL);
}

static enum iba_gate tx_gate(const struct iba_source *source)
{
	const struct iba_tx *tx = container_of(source, struct iba_tx, source);
	u32 next = iba_rmpp_tx_next(&tx->state);

	if (!next)
		return IBA_GATE_NONE;
	return next <= tx->admitted ? IBA_GATE_FREE : IBA_GATE_BURST;
}

static void tx_serve(struct iba_source *source, enum iba_gate gate)
{
	struct iba_tx *tx = container_of(source, struct iba_tx, source);
	struct iba_port *port = tx_port(tx);
	unsigned int turn = SEGMENTS_PER_TURN;
	struct iba_path *path;
	u32 segment;

	path = iba_path_for_source(port, &tx->transfer.addr.route, tx_send(tx)->serial, source);
	if (IS_ERR(path)) {
		if (PTR_ERR(path) != -EINPROGRESS)
			tx_give_up(tx, IBA_DROP_NO_ROUTE, PTR_ERR(path), RMPP_STATUS_UNSPECIFIED);
		return;
	}

	/* All of the window at once: Linux acknowledges nothing short of its end. */
	if (gate == IBA_GATE_BURST) {
		tx->admitted = min(tx->state.window_last, tx->state.total);
		tx_account(tx, true);
	}
	while ((segment = iba_rmpp_tx_next(&tx->state)) && segment <= tx->admitted &&
	       turn-- && port->posted < IBA_SEND_BUDGET) {
		if (segment > tx->state.sent)
			tx->transfer.fresh_at = iba_port_now(port);
		tx_post_segment(tx, path, segment);
		iba_rmpp_tx_advance(&tx->state);
	}
	tx->active_at = iba_port_now(port);
	tx_schedule(tx);
}

static const struct iba_source_ops tx_ops = { .gate = tx_gate, .serve = tx_serve };

/* All of the message has arrived. A requester now hands the direction over. */
static void tx_complete(struct iba_tx *tx)
{
	if (tx->xact) {
		tx->xact->acked = true;
		iba_transfer_signal(tx_port(tx), &tx->transfer.addr, tx->transfer.head,
				    RMPP_TYPE_ACK, 0, 1, tx->xact);
	}
	tx_end(tx, 0);
}

/*
 * The sample runs from the latest packet that left, retransmitted or not. That is
 * just what the timer measures, so there is nothing ambiguous to leave out.
 */
static void tx_note_progress(struct iba_tx *tx)
{
	u64 now = iba_port_now(tx_port(tx));

	iba_rtt_sample(&tx->flow->peer->ack_rtt, now - tx->active_at);
	iba_peer_reached(tx->flow->peer, tx->transfer.fresh_at);
	tx->transfer.progress_at = now;
	tx->active_at = now;
	tx->backoff = 0;
	tx_account(tx, true);
	if (tx->xact)
		iba_xact_progress(tx->xact);
}

/* A retried request can be answered twice. The requester then has all of it from the start. */
static bool tx_already_there(const struct iba_tx *tx, const struct iba_head *ack)
{
	return ib_response_mad(&tx->transfer.head.mad) && tx->state.sent == 1 &&
	       tx->state.total > 1 && iba_head_segment(ack) == tx->state.total &&
	       be32_to_cpu(ack->rmpp.paylen_newwin) >= tx->state.total;
}

void iba_tx_ack(struct iba_tx *tx, const struct iba_arrival *arrival)
{
	const struct iba_head *head = &arrival->head;
	u32 acked = tx->state.acked;
	u8 status;

	iba_peer_heard(tx->flow->peer);
	if (tx_already_there(tx, head)) {
		tx_complete(tx);
		return;
	}
	status = iba_rmpp_tx_ack(&tx->state, iba_head_segment(head),
				 be32_to_cpu(head->rmpp.paylen_newwin));
	if (status) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_INVALID);
		iba_transfer_refuse(arrival->port, &arrival->addr, head, status);
		iba_tx_fail(tx, -EPROTO, status);
		return;
	}

	if (tx->state.acked != acked)
		tx_note_progress(tx);
	if (tx->state.acked == tx->state.total)
		tx_complete(tx);
	else
		tx_schedule(tx);
}

static struct iba_tx *tx_create(struct iba_send *send)
{
	struct iba_flow *flow = send->flow;
	struct iba_port *port = flow->peer->port;
	u32 headers = RMPP_GS_HDRSIZE + tx_class_header(flow);
	struct iba_tx *tx = kzalloc(sizeof(*tx), GFP_ATOMIC | __GFP_NOWARN);

	if (!tx) {
		iba_drop(IBA_DROP_NO_MEMORY, port->guid, &flow->peer->dest,
			 iba_head_tid(&send->head));
		return NULL;
	}
	tx->transfer.peer = flow->peer->dest;
	tx->transfer.outgoing = true;
	tx->transfer.head = send->head;
	tx->transfer.addr = send->addr;
	iba_alarm_init(&tx->transfer.alarm, port, tx_alarm);
	iba_rmpp_tx_init(&tx->state, DIV_ROUND_UP(send->length - headers,
						  iba_head_mad_size(&send->head) - headers) ?: 1);
	iba_source_init(&tx->source, flow->peer, &tx_ops);
	INIT_LIST_HEAD(&tx->sends);
	tx->flow = flow;
	list_add_tail(&tx->flow_node, &flow->transfers);
	tx->admitted = 1;
	return tx;
}

/* The transfer that is already sending the same request or response, if any. */
static struct iba_tx *tx_twin(const struct iba_send *send)
{
	struct iba_peer *peer = send->flow->peer;

	if (send->xact)
		return send->xact->tx;
	if (!ib_response_mad(&send->head.mad))
		return NULL;
	return (struct iba_tx *)iba_transfer_find(peer->port, &peer->dest, &send->head, true);
}

/* Moves a send from its queue into a transfer, or returns why not. */
int iba_tx_start(struct iba_send *send)
{
	struct iba_peer *peer = send->flow->peer;
	struct iba_tx *tx = tx_twin(send);

	if (tx) {
		if (tx->flow != send->flow)
			return -EEXIST;
		iba_send_dequeue(send, &tx->sends);
		return 0;
	}

	tx = tx_create(send);
	if (!tx)
		return -ENOMEM;
	iba_send_dequeue(send, &tx->sends);
	tx->xact = send->xact;
	if (tx->xact) {
		tx->xact->tx = tx;
		iba_xact_leave(tx->xact, &tx->transfer.head, send->length);
	} else if (!ib_response_mad(&send->head.mad)) {
		tx->transfer.head.mad.tid = iba_wire_tid_next(peer->port);
	}
	iba_transfer_insert(peer->port, &tx->transfer);
	iba_peer_expect(peer);
	tx_account(tx, true);
	tx_schedule(tx);
	return 0;
}
