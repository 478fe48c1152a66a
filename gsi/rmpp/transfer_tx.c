// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending a message by RMPP.
 */
#include "gsi/base/trace.h"
#include "gsi/link/packet.h"
#include "gsi/rmpp/transfer.h"

#define SEGMENTS_PER_TURN	16
/* Responses and Sends under way to one peer, which has to reassemble them all. */
#define PEER_STREAMS		128
/* Unacknowledged segments at which transfers wait: three windows of a Linux receiver. */
#define PEER_SEGMENTS		192
/* After this long a transfer stops holding others to the same peer back. */
#define STUCK_US		(250 * USEC_PER_MSEC)

static struct iba_port *tx_port(const struct iba_tx *tx)
{
	return tx->transfer.rmpp->port;
}

static struct iba_rmpp_peer *tx_peer(const struct iba_tx *tx)
{
	return iba_rmpp_peer(tx->exchange->way->peer);
}

static bool tx_is_request(const struct iba_tx *tx)
{
	return tx->send->kind == IBA_SEND_REQUEST;
}

/* In the turn of @source: whether it may start a response or Send. If not, it is parked. */
bool iba_tx_admit_stream(const struct iba_way *way, struct iba_source *source)
{
	struct iba_rmpp_peer *peer = iba_rmpp_peer(way->peer);

	if (peer->streams < PEER_STREAMS)
		return true;
	iba_source_park(source, &peer->for_stream);
	return false;
}

/*
 * Resumes the first source of each kind for which the peer has room. Call it whenever
 * such a source has had a turn or has stopped, so that the next follows.
 */
void iba_tx_wake(const struct iba_way *way)
{
	struct iba_rmpp_peer *peer = iba_rmpp_peer(way->peer);

	if (!list_empty(&peer->for_stream) && peer->streams < PEER_STREAMS)
		iba_source_resume(iba_source_first(&peer->for_stream));
	if (!list_empty(&peer->for_burst) && peer->segments < PEER_SEGMENTS)
		iba_source_resume(iba_source_first(&peer->for_burst));
}

/* Brings the peer's counts up to date with the transfer. */
static void tx_account(struct iba_tx *tx, bool moving)
{
	u32 charge = moving ? tx->admitted - tx->state.acked : 0;
	struct iba_rmpp_peer *peer = tx_peer(tx);

	if (!tx_is_request(tx))
		peer->streams += moving - tx->moving;
	peer->segments += charge - tx->charge;
	tx->moving = moving;
	tx->charge = charge;
	iba_tx_wake(tx->exchange->way);
}

static void tx_abort(struct iba_tx *tx, u8 status)
{
	if (tx->state.sent)
		iba_rmpp_abort(tx->transfer.qp, &tx->transfer.addr, tx->transfer.head, status);
}

/* Ends the transfer without telling its exchange, and with @abort tells the peer. */
void iba_tx_cancel(struct iba_tx *tx, bool abort)
{
	if (abort)
		tx_abort(tx, RMPP_STATUS_UNSPECIFIED);
	iba_source_stop(&tx->source);
	tx_account(tx, false);
	if (tx_is_request(tx))
		iba_pace_transfers(tx->exchange->way->pace, -1);
	tx->exchange->tx = NULL;
	iba_transfer_free(&tx->transfer);
}

static void tx_end(struct iba_tx *tx, int err)
{
	struct iba_exchange *exchange = tx->exchange;

	iba_tx_cancel(tx, false);
	exchange->ops->sent(exchange, err);
}

/* The transfer has failed, and the peer knows. */
void iba_tx_fail(struct iba_tx *tx, int err, u8 status)
{
	const struct iba_owner *owner = tx->exchange->way->owner;

	owner->ops->report(owner, &(struct iba_report){
		.kind = IBA_GSI_ERROR_RMPP_SEND,
		.port_guid = tx_port(tx)->guid,
		.dest = tx->transfer.dest,
		.tid = tx->exchange->tid,
		.method = tx->transfer.head.mad.method,
		.err = err,
		.rmpp_status = status,
	});
	tx_end(tx, err);
}

static void tx_give_up(struct iba_tx *tx, int err, u8 status)
{
	tx_abort(tx, status);
	iba_tx_fail(tx, err, status);
}

static u64 tx_retransmit_at(const struct iba_tx *tx)
{
	const struct iba_rmpp_peer *peer = tx_peer(tx);

	return iba_rmpp_peer_repeat_at(peer, tx->active_at,
				       iba_rtt_timeout(&peer->rtt, tx->backoff));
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
	u32 next = iba_rmpp_tx_next(&tx->state);

	if (tx_awaits_ack(tx))
		deadline = min(deadline, tx_retransmit_at(tx));
	iba_alarm_by(&tx->transfer.alarm, deadline);

	/* A repeat needs no more room at the peer. */
	if (next && next <= tx->admitted && tx->gated) {
		tx->gated = false;
		iba_source_resume(&tx->source);
	} else if (next) {
		iba_source_start(&tx->source);
	}
}

static void tx_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_tx *tx = container_of(alarm, struct iba_tx, transfer.alarm);
	u64 quiet = now - tx->transfer.progress_at;

	if (quiet >= IBA_STALL_US) {
		iba_transfer_drop(&tx->transfer, IBA_DROP_RMPP_STALLED);
		tx_give_up(tx, -ETIMEDOUT, RMPP_STATUS_TOO_MANY_RETRIES);
		return;
	}
	if (quiet >= STUCK_US)
		tx_account(tx, false);
	if (tx_awaits_ack(tx) && now >= tx_retransmit_at(tx)) {
		trace_iba_timeout(tx_port(tx)->guid, &tx->transfer.dest,
				  iba_head_tid(&tx->transfer.head), "ack");
		iba_rmpp_tx_timeout(&tx->state);
		tx->backoff = iba_rtt_back_off(&tx_peer(tx)->rtt, tx->backoff);
		tx->active_at = now;
		tx_peer(tx)->quiet_since = now;
	}
	tx_schedule(tx);
}

/* A segment that cannot be sent is as good as lost, and is repaired the same way. */
static void tx_send_segment(struct iba_tx *tx, struct iba_ah *ah, u32 segment)
{
	u32 class_header = tx->exchange->way->owner->class_header_size;
	u32 room = iba_head_payload(&tx->transfer.head) - class_header, payload = 0;
	struct iba_packet packet = {
		.addr = &tx->transfer.addr,
		.head = tx->transfer.head,
		.buffers = tx->send->buffers,
		.headers = RMPP_GS_HDRSIZE + class_header,
	};
	u8 flags = 0;

	packet.offset = packet.headers + (segment - 1) * room;
	packet.length = min(room, tx->send->length - packet.offset);
	if (segment == 1) {
		flags |= IB_MGMT_RMPP_FLAG_FIRST;
		payload = tx->send->length - packet.headers + tx->state.total * class_header;
	}
	if (segment == tx->state.total) {
		flags |= IB_MGMT_RMPP_FLAG_LAST;
		payload = class_header + packet.length;
	}
	iba_head_set_rmpp(&packet.head, RMPP_TYPE_DATA, flags, 0, segment, payload);
	/* A plain response can follow the first segment, as a refusal, or the last. */
	if (flags && tx_is_request(tx))
		packet.listener = &tx->exchange->listener;

	if (segment <= tx->state.sent) {
		iba_count(&ah->port->counters, IBA_RETRANSMITS);
		trace_iba_retransmit(ah->port->guid, &tx->transfer.dest, &packet.head,
				     packet.headers + packet.length);
	} else {
		tx->transfer.fresh_at = iba_port_now(ah->port);
	}
	iba_packet_send(tx->transfer.qp, ah, &packet);
	iba_rmpp_tx_advance(&tx->state);
}

static void tx_serve(struct iba_source *source)
{
	struct iba_tx *tx = container_of(source, struct iba_tx, source);
	u32 segment = iba_rmpp_tx_next(&tx->state), turn = SEGMENTS_PER_TURN;
	struct iba_ah *ah = NULL;

	tx->gated = segment > tx->admitted && tx_peer(tx)->segments >= PEER_SEGMENTS;
	if (tx->gated)
		iba_source_park(source, &tx_peer(tx)->for_burst);
	else if (segment)
		ah = iba_source_route(source, tx_port(tx), tx->send);
	if (IS_ERR(ah)) {
		tx_give_up(tx, PTR_ERR(ah), RMPP_STATUS_UNSPECIFIED);
		return;
	}

	if (ah) {
		/* All of the window at once: Linux acknowledges nothing short of its end. */
		if (segment > tx->admitted) {
			tx->admitted = min(tx->state.window_last, tx->state.total);
			tx_account(tx, true);
		}
		do {
			tx_send_segment(tx, ah, segment);
			segment = iba_rmpp_tx_next(&tx->state);
		} while (segment && segment <= tx->admitted && --turn &&
			 iba_packet_has_room(tx->transfer.qp));
		tx->active_at = iba_port_now(tx_port(tx));
		tx_schedule(tx);
	}
	iba_tx_wake(tx->exchange->way);
}

/* All of the message has arrived. A requester now hands the direction over. */
static void tx_complete(struct iba_tx *tx)
{
	if (tx_is_request(tx)) {
		tx->exchange->acked = true;
		iba_rmpp_ack(tx->transfer.qp, &tx->transfer.addr, tx->transfer.head, 0, 1,
			     &tx->exchange->listener);
	}
	tx_end(tx, 0);
}

/*
 * The sample runs from the latest packet that left, retransmitted or not. That is
 * just what the alarm measures, so there is nothing ambiguous to leave out.
 */
static void tx_note_progress(struct iba_tx *tx)
{
	u64 now = iba_port_now(tx_port(tx));

	iba_rtt_sample(&tx_peer(tx)->rtt, now - tx->active_at);
	iba_rmpp_peer_reached(tx_peer(tx), tx->transfer.fresh_at);
	tx->transfer.progress_at = now;
	tx->active_at = now;
	tx->backoff = 0;
	tx_account(tx, true);
	if (tx->exchange->ops->progress)
		tx->exchange->ops->progress(tx->exchange);
}

/*
 * A request can be repeated under its TID, and then be answered twice. Either time
 * the receiver may have all of the message from the start.
 */
static bool tx_already_there(const struct iba_tx *tx, const struct iba_head *ack)
{
	return (tx->exchange->acked || ib_response_mad(&tx->transfer.head.mad)) &&
	       tx->state.sent == 1 && tx->state.total > 1 &&
	       iba_head_segment(ack) == tx->state.total &&
	       be32_to_cpu(ack->rmpp.paylen_newwin) >= tx->state.total;
}

void iba_tx_ack(struct iba_tx *tx, const struct iba_arrival *arrival)
{
	const struct iba_head *head = &arrival->head;
	u32 acked = tx->state.acked;
	u8 status;

	iba_pace_heard(tx->exchange->way->pace, iba_port_now(arrival->port));
	if (tx_already_there(tx, head)) {
		tx_complete(tx);
		return;
	}
	status = iba_rmpp_tx_ack(&tx->state, iba_head_segment(head),
				 be32_to_cpu(head->rmpp.paylen_newwin));
	if (status) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_INVALID);
		iba_rmpp_refuse(arrival, status);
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

/* The peer will take what follows for another transfer. */
void iba_tx_restart(struct iba_tx *tx)
{
	iba_rmpp_tx_init(&tx->state, tx->state.total);
	tx->admitted = 1;
	tx->transfer.progress_at = iba_port_now(tx_port(tx));
	tx_account(tx, true);
	tx_schedule(tx);
}

/* Begins to send @send, which must last until the transfer ends. Returns 0 or -ENOMEM, counted. */
int iba_tx_start(struct iba_rmpp *rmpp, struct iba_exchange *exchange, const struct iba_send *send,
		 __be64 wire_tid)
{
	struct iba_tx *tx = kzalloc(sizeof(*tx), GFP_ATOMIC | __GFP_NOWARN);
	const struct iba_way *way = exchange->way;
	u32 headers = RMPP_GS_HDRSIZE + way->owner->class_header_size;

	if (!tx) {
		iba_packet_drop(rmpp->port, &send->addr.route, &send->head, IBA_DROP_NO_MEMORY);
		return -ENOMEM;
	}
	tx->transfer.dest = way->peer->dest;
	tx->transfer.outgoing = true;
	tx->transfer.head = send->head;
	tx->transfer.head.mad.tid = wire_tid;
	tx->transfer.qp = way->qp;
	tx->transfer.addr = send->addr;
	iba_transfer_insert(rmpp, &tx->transfer, tx_alarm);
	iba_rmpp_tx_init(&tx->state, DIV_ROUND_UP(send->length - headers,
						  iba_head_mad_size(&send->head) - headers) ?: 1);
	iba_source_init(&tx->source, way->client, IBA_TRAFFIC_DATA, tx_serve);
	tx->exchange = exchange;
	tx->send = send;
	tx->admitted = 1;
	exchange->tx = tx;
	if (tx_is_request(tx))
		iba_pace_transfers(way->pace, 1);
	tx_account(tx, true);
	tx_schedule(tx);
	return 0;
}
