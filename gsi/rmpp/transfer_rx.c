// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reassembling a message that comes by RMPP.
 *
 * A sender takes silence for loss and tries again. So a segment for which there
 * is no room just now is dropped, and only what can never fit gets a STOP.
 */
#include "gsi/link/message.h"
#include "gsi/rmpp/transfer.h"

/* Segments that unsolicited messages may invite at once: a quarter of QP1's buffers. */
#define GRANT_BUDGET	128
/* How far they may run past gaps, together. Senders repeat all that, and go on to new grants. */
#define REACH_BUDGET	(512 - GRANT_BUDGET)
#define MIN_WINDOW	2
/*
 * A lost ACK is repeated at once, if at all. Each ACK restarts opa-fm's own timer, so
 * going on would keep it from ever sending a lost segment again.
 */
#define MAX_NUDGES	3
/*
 * Omni-Path's SA cuts what it sends again into InfiniBand's pieces, so a repeated
 * segment has other bytes, and can look sound. Its timer takes 2 s or more. Giving
 * up before that and asking again is the only way to be sure of the table.
 */
#define OPA_SA_STALL_US	USEC_PER_SEC

#define STOP		RMPP_STATUS_RESOURCES_EXHAUSTED
#define BAD_LENGTH	RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN

static struct iba_port *rx_port(const struct iba_rx *rx)
{
	return rx->transfer.rmpp->port;
}

/* Of a response. */
static struct iba_rmpp_peer *rx_responder(const struct iba_rx *rx)
{
	return iba_rmpp_peer(rx->exchange->way->peer);
}

/*
 * An invited segment of a response takes a credit. Strangers must not use those up.
 * Nor must a sender that was overdue and wakes up: others have its credits by then.
 */
static void rx_set_charge(struct iba_rx *rx, u32 charge)
{
	struct iba_client *client = rx->exchange ? rx->exchange->way->client : NULL;

	if (client) {
		charge = min(charge,
			     max(rx->charge, iba_client_spare(client, IBA_CREDITS, rx->charge)));
		iba_client_charge(client, IBA_CREDITS, charge - rx->charge);
	} else {
		rx->transfer.rmpp->granted += charge - rx->charge;
	}
	rx->charge = charge;
}

/* A response's credits also cover a sender that repeats its whole window. */
static void rx_charge_window(struct iba_rx *rx)
{
	const struct iba_rmpp_rx *state = &rx->state;

	rx_set_charge(rx, state->window_last - (rx->exchange ? state->received : state->highest));
}

/* Invites an equal share of the segments, if that many are free. */
static void rx_send_ack(struct iba_rx *rx)
{
	const struct iba_transfer *transfer = &rx->transfer;
	const struct iba_rmpp *rmpp = transfer->rmpp;
	u32 count = max(rmpp->arriving[!!rx->exchange], 1U), share, spare, window, reach;
	u32 invited = rx->state.window_last;

	if (rx->exchange) {
		share = iba_client_share(rx->exchange->way->client, count);
		spare = iba_client_spare(rx->exchange->way->client, IBA_CREDITS, rx->charge);
		reach = min(share, spare);
	} else {
		share = GRANT_BUDGET / count;
		spare = GRANT_BUDGET - min_t(u32, rmpp->granted - rx->charge, GRANT_BUDGET);
		reach = REACH_BUDGET / count;
	}
	/* With very many transfers, even two segments each would overrun the port. */
	window = clamp_t(u32, min(share, spare), clamp_t(u32, share, 1, MIN_WINDOW),
			 IBA_RMPP_WINDOW);

	iba_rmpp_rx_ack(&rx->state, window, clamp_t(u32, reach, window, IBA_RMPP_REACH));
	if (rx->state.window_last > invited)
		rx_charge_window(rx);
	iba_rmpp_ack(transfer->qp, &transfer->addr, iba_head_turned(&transfer->head),
		     rx->state.received, rx->state.window_last, NULL);
}

/* Ends the reassembly as such, and returns its segments. */
static struct iba_dgrm *rx_detach(struct iba_rx *rx)
{
	struct iba_exchange *exchange = rx->exchange;

	rx_set_charge(rx, 0);
	rx->transfer.rmpp->arriving[!!exchange]--;
	list_del_init(&rx->node);
	iba_alarm_stop(&rx->transfer.alarm);
	atomic_long_sub(rx->bytes, &rx->owner->reassembling[!!exchange]);
	rx->owner = NULL;
	if (exchange) {
		iba_pace_transfers(exchange->way->pace, -1);
		exchange->rx = NULL;
		rx->exchange = NULL;
	}
	if (rx->peer) {
		rx->peer->reassemblies--;
		rx->peer->arriving_bytes -= rx->bytes;
		iba_peer_put(&rx->peer->peer);
		rx->peer = NULL;
	}
	if (rx->tail)
		rx->tail->element.Element.pNextElement = rx->early;
	return rx->first;
}

static void rx_free(struct iba_rx *rx)
{
	iba_record_cancel(rx->transfer.rmpp, rx->record);
	iba_transfer_free(&rx->transfer);
}

static void rx_discard(struct iba_rx *rx)
{
	iba_message_discard(rx_detach(rx));
	rx_free(rx);
}

static void rx_refuse(struct iba_rx *rx, u8 status)
{
	const struct iba_transfer *transfer = &rx->transfer;

	iba_rmpp_abort(transfer->qp, &transfer->addr, iba_head_turned(&transfer->head), status);
}

/* Nobody wants the message any more. Its exchange is not told. */
void iba_rx_abandon(struct iba_rx *rx)
{
	rx_refuse(rx, STOP);
	rx_discard(rx);
}

/* The transfer has failed, and the peer knows. */
void iba_rx_fail(struct iba_rx *rx, int err, u8 status)
{
	struct iba_exchange *exchange = rx->exchange;

	rx->owner->ops->report(rx->owner, &(struct iba_report){
		.kind = err == -ENOBUFS ? IBA_GSI_ERROR_LIMIT : IBA_GSI_ERROR_RMPP_RECV,
		.port_guid = rx_port(rx)->guid,
		.dest = rx->transfer.dest,
		.tid = exchange ? exchange->tid : iba_head_tid(&rx->transfer.head),
		.method = rx->transfer.head.mad.method,
		.err = err,
		.rmpp_status = status,
	});
	rx_discard(rx);
	if (exchange)
		exchange->ops->received(exchange, err == -ENOBUFS ? -EOVERFLOW : err, NULL);
}

static void rx_give_up(struct iba_rx *rx, enum iba_counter reason, int err, u8 status)
{
	iba_transfer_drop(&rx->transfer, reason);
	rx_refuse(rx, status);
	iba_rx_fail(rx, err, status);
}

static u64 rx_nudge_at(const struct iba_rx *rx)
{
	if (!rx->exchange)
		return rx->transfer.progress_at + rx->nudge_us;
	return iba_rmpp_peer_repeat_at(rx_responder(rx), rx->transfer.progress_at, rx->nudge_us);
}

/* Ends a reassembly that has been silent for too long, and says whether it has. */
static bool rx_expire(struct iba_rx *rx, u64 now)
{
	if (!rx->owner || now - rx->transfer.progress_at < rx->stall_us)
		return false;
	rx_give_up(rx, IBA_DROP_RMPP_STALLED, -ETIMEDOUT, RMPP_STATUS_TOTAL_TIME_TOO_LONG);
	return true;
}

static void rx_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_rx *rx = container_of(alarm, struct iba_rx, transfer.alarm);
	u64 quiet = now - rx->transfer.progress_at;

	if (rx_expire(rx, now))
		return;

	if (now >= rx_nudge_at(rx)) {
		/* A Linux sender would wait 2 s for a lost ACK. Strangers get none unasked. */
		if (rx->exchange) {
			rx_send_ack(rx);
			rx_responder(rx)->quiet_since = now;
		}
		rx_set_charge(rx, 0);
		rx->nudge_us = rx->exchange && ++rx->nudges < MAX_NUDGES ? 2 * quiet : rx->stall_us;
	}
	iba_alarm_by(alarm, min(rx_nudge_at(rx), rx->transfer.progress_at + rx->stall_us));
}

/* Acknowledges the last segment, keeps what it takes to do so again, and frees the rest. */
static void rx_finish(struct iba_rx *rx)
{
	rx_send_ack(rx);
	iba_record_keep(rx->transfer.rmpp, rx->record, &rx->state);
	iba_transfer_free(&rx->transfer);
}

static void rx_complete(struct iba_rx *rx, const struct iba_arrival *arrival,
			struct iba_owner *owner)
{
	struct iba_exchange *exchange = rx->exchange;
	struct iba_dgrm *message = rx_detach(rx);
	MAD_RMPP *mad = iba_message_mad(message);

	mad->RmppHdr.u2.PayloadLen = (rx->state.last - 1) * iba_head_payload(&rx->transfer.head) +
				     rx->last_payload;
	iba_cb(message)->message.segments = rx->state.last;
	iba_cb(message)->message.bytes = rx->bytes;
	iba_cb(message)->message.reassembled = true;

	if (exchange) {
		rx_finish(rx);
		exchange->ops->received(exchange, 0, message);
		return;
	}

	if (!owner) {
		iba_arrival_drop(arrival, IBA_DROP_NO_CONSUMER);
		iba_message_discard(message);
	}
	/*
	 * The last ACK goes only once a registration's queue has the message. The transfer
	 * has no owner, alarm or list by now, so nothing frees it while the lock is dropped.
	 */
	if (owner && owner->ops->offer(owner, message, arrival->port)) {
		rx_finish(rx);
	} else {
		rx_refuse(rx, STOP);
		rx_free(rx);
	}
}

static struct iba_dgrm *dgrm_of(IBT_ELEMENT *element)
{
	return container_of(element, struct iba_dgrm, element.Element);
}

static u32 number_of(IBT_ELEMENT *element)
{
	return iba_message_mad(dgrm_of(element))->RmppHdr.u1.SegmentNum;
}

static void rx_append(struct iba_rx *rx, struct iba_dgrm *dgrm)
{
	MAD_STATUS *status;

	if (rx->first) {
		rx->tail->element.Element.pNextElement = &dgrm->element.Element;
		rx->first->element.TotalRecvSize += dgrm->element.Element.RecvByteCount;
		dgrm->element.TotalRecvSize = 0;
	} else {
		rx->first = dgrm;
	}
	rx->tail = dgrm;

	status = &iba_message_mad(rx->first)->common.u.NS.Status;
	if (!status->AsReg16)
		*status = iba_message_mad(dgrm)->common.u.NS.Status;
}

/* Sorts a segment in among the early ones, then moves over those that are now in order. */
static void rx_store(struct iba_rx *rx, struct iba_dgrm *dgrm, u32 segment)
{
	IBT_ELEMENT **link = &rx->early, *element;

	if (rx->early && segment == rx->state.highest)
		link = &rx->highest->pNextElement;
	while (*link && number_of(*link) < segment)
		link = &(*link)->pNextElement;
	dgrm->element.Element.pNextElement = *link;
	*link = &dgrm->element.Element;
	if (segment == rx->state.highest)
		rx->highest = *link;

	while ((element = rx->early) && number_of(element) <= rx->state.received) {
		rx->early = element->pNextElement;
		element->pNextElement = NULL;
		rx_append(rx, dgrm_of(element));
	}
}

/*
 * A PayloadLength other than 0 in the first segment fixes which segment is the
 * last, and its payload. So any segment can show it to be false, the first too.
 */
static bool rx_fits_announcement(const struct iba_rx *rx, const struct iba_head *head, u32 payload)
{
	u32 full = iba_head_payload(&rx->transfer.head), segments, last_payload;

	if (!rx->announced)
		return true;
	segments = (rx->announced - 1) / full + 1;
	last_payload = rx->announced - (segments - 1) * full;
	if (iba_head_flag(head, IB_MGMT_RMPP_FLAG_LAST))
		return iba_head_segment(head) == segments && payload == last_payload;
	return iba_head_segment(head) < segments && last_payload >= rx->class_header;
}

/* Ends the transfer, and returns false, if a new segment cannot be part of a message. */
static bool rx_check_length(struct iba_rx *rx, const struct iba_arrival *arrival, u32 payload)
{
	u32 full = iba_head_payload(&rx->transfer.head);
	u64 data;

	if (payload < rx->class_header || payload > full ||
	    arrival->head.mad.base_version != rx->transfer.head.mad.base_version ||
	    !rx_fits_announcement(rx, &arrival->head, payload)) {
		rx_give_up(rx, IBA_DROP_RMPP_INVALID, -EPROTO, BAD_LENGTH);
		return false;
	}
	if (arrival->length < RMPP_GS_HDRSIZE + payload) {
		rx_give_up(rx, IBA_DROP_SHORT, -EPROTO, BAD_LENGTH);
		return false;
	}
	data = (u64)(iba_head_segment(&arrival->head) - 1) * (full - rx->class_header) +
	       payload - rx->class_header;
	if (data > READ_ONCE(iba_max_message_bytes.value)) {
		rx_give_up(rx, IBA_DROP_MESSAGE_BYTES, -EOVERFLOW, STOP);
		return false;
	}
	return true;
}

/*
 * What strangers leave unfinished, which is @unfinished now, must not hold back the owner's
 * own requests, nor one stranger the others. But one message of the largest size must fit.
 */
static bool rx_within_share(const struct iba_rx *rx, size_t unfinished)
{
	/* It began as a message of one segment, which could not be kept. */
	if (!rx->peer)
		return false;
	if (rx->peer->reassemblies == 1 && 2 * rx->bytes > unfinished)
		return true;
	return unfinished < READ_ONCE(iba_max_recv_bytes.value) / 2 &&
	       rx->peer->arriving_bytes + unfinished < iba_throttle_bytes();
}

/* Returns false, and may end the transfer, if its registration has no room for a segment. */
static bool rx_check_room(struct iba_rx *rx, const struct iba_arrival *arrival)
{
	const struct iba_owner *owner = rx->owner;
	long unsolicited = atomic_long_read(&owner->reassembling[false]);
	bool room = iba_owner_has_room(owner, rx->bytes, 0);

	if (!rx->exchange) {
		if (room && (!rx->first || rx_within_share(rx, unsolicited)))
			return true;
	} else if (room || !rx->first) {
		/* The first segment of a response counts as a plain one does: it has to go in. */
		return true;
	} else if (unsolicited + atomic_long_read(&owner->reassembling[true]) <
		   iba_throttle_bytes()) {
		/* A response can wait for its consumer, but not for other unfinished ones. */
		iba_arrival_drop(arrival, IBA_DROP_RECV_BYTES);
		return false;
	}
	rx_give_up(rx, IBA_DROP_RECV_BYTES, -ENOBUFS, STOP);
	return false;
}

static struct iba_dgrm *rx_copy_segment(struct iba_rx *rx, const struct iba_arrival *arrival)
{
	struct iba_owner *owner = rx->owner;
	struct iba_dgrm *dgrm;
	MAD_RMPP *mad;

	dgrm = iba_message_create(arrival, !rx->first);
	if (!dgrm)
		return NULL;
	mad = iba_message_mad(dgrm);
	BSWAP_RMPP_HEADER(&mad->RmppHdr);
	if (rx->exchange)
		mad->common.TransactionID = rx->exchange->tid;
	iba_message_charge(dgrm, owner);
	rx->bytes += iba_dgrm_bytes(dgrm);
	if (rx->peer)
		rx->peer->arriving_bytes += iba_dgrm_bytes(dgrm);
	atomic_long_add(iba_dgrm_bytes(dgrm), &owner->reassembling[!!rx->exchange]);
	return dgrm;
}

static void rx_note_progress(struct iba_rx *rx, u32 segment)
{
	bool answers = rx->fresh_after && segment > rx->fresh_after;
	u64 now = iba_port_now(rx_port(rx));

	rx->transfer.progress_at = now;
	rx->nudge_us = IBA_RTO_FIRST_US;
	rx->nudges = 0;
	iba_alarm_by(&rx->transfer.alarm, now + IBA_RTO_FIRST_US);
	rx_charge_window(rx);
	if (answers)
		rx->fresh_after = 0;
	if (rx->exchange) {
		iba_rmpp_peer_reached(rx_responder(rx), answers ? rx->transfer.fresh_at : 0);
		iba_pace_heard(rx->exchange->way->pace, now);
	} else {
		list_move_tail(&rx->node, &rx->transfer.rmpp->unsolicited);
	}
}

/* Segments that were invited before may be on their way, and are no answer to this ACK. */
static void rx_send_fresh_ack(struct iba_rx *rx)
{
	u32 invited = rx->state.window_last;

	rx_send_ack(rx);
	if (!rx->fresh_after && rx->state.window_last > invited) {
		rx->transfer.fresh_at = rx->transfer.progress_at;
		rx->fresh_after = invited;
	}
}

static void rx_take_new(struct iba_rx *rx, const struct iba_arrival *arrival,
			struct iba_owner *owner)
{
	const struct iba_head *head = &arrival->head;
	bool last = iba_head_flag(head, IB_MGMT_RMPP_FLAG_LAST), ack;
	u32 payload = last ? be32_to_cpu(head->rmpp.paylen_newwin) : iba_head_payload(head);
	struct iba_dgrm *dgrm;

	if (iba_head_segment(head) == 1)
		rx->announced = be32_to_cpu(head->rmpp.paylen_newwin);
	if (!rx_check_length(rx, arrival, payload) || !rx_check_room(rx, arrival))
		return;
	dgrm = rx_copy_segment(rx, arrival);
	if (!dgrm)
		return;
	if (last)
		rx->last_payload = payload;
	ack = iba_rmpp_rx_add(&rx->state, iba_head_segment(head), last);
	rx_store(rx, dgrm, iba_head_segment(head));

	if (iba_rmpp_rx_complete(&rx->state)) {
		rx_complete(rx, arrival, owner);
		return;
	}
	rx_note_progress(rx, iba_head_segment(head));
	if (ack)
		rx_send_fresh_ack(rx);
}

/*
 * A sender may start again under the same TID with another message, as when an SA
 * builds a table anew. Its segments must not be joined to those of the first.
 */
static bool rx_is_other_message(const struct iba_rx *rx, const struct iba_arrival *arrival)
{
	const struct iba_head *ours = &rx->transfer.head, *its = &arrival->head;
	const IBT_BUFFER *first;

	if (its->mad.attr_id != ours->mad.attr_id)
		return true;
	if (iba_head_segment(its) != 1 || !rx->first)
		return false;
	first = &rx->first->buffers[1];
	return be32_to_cpu(its->rmpp.paylen_newwin) != rx->announced ||
	       arrival->length != first->ByteCount ||
	       memcmp(arrival->mad + RMPP_GS_HDRSIZE, first->pData + RMPP_GS_HDRSIZE,
		      arrival->length - RMPP_GS_HDRSIZE);
}

/* @owner would now get an unsolicited message; the one that began it may have left. */
void iba_rx_segment(struct iba_rx *rx, const struct iba_arrival *arrival, struct iba_owner *owner)
{
	const struct iba_head *head = &arrival->head;
	enum iba_rmpp_verdict verdict;

	/* The alarm may be late, on a busy host. */
	if (rx_expire(rx, iba_port_now(arrival->port)))
		return;
	verdict = iba_rmpp_rx_check(&rx->state, iba_head_segment(head),
				    iba_head_flag(head, IB_MGMT_RMPP_FLAG_LAST));
	if (rx->owner && rx_is_other_message(rx, arrival)) {
		rx_give_up(rx, IBA_DROP_RMPP_INVALID, -EPROTO, RMPP_STATUS_UNSPECIFIED);
	} else if (verdict == IBA_RMPP_OLD || verdict == IBA_RMPP_HELD) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_DUPLICATE);
		if (verdict == IBA_RMPP_OLD && rx->owner &&
		    iba_rmpp_rx_repeat(&rx->state, iba_head_segment(head)))
			rx_send_ack(rx);
	} else if (verdict == IBA_RMPP_OUTSIDE || !rx->owner) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_WINDOW);
	} else if (verdict == IBA_RMPP_BAD_END) {
		rx_give_up(rx, IBA_DROP_RMPP_INVALID, -EPROTO, BAD_LENGTH);
	} else {
		rx_take_new(rx, arrival, owner);
	}
}

/*
 * A peer may hold fewer of the port's reassemblies than are left. One that holds none
 * takes the place of the transfer that has been quiet for longest. Sparing those
 * that look alive would let a trickle from made-up sources shut everybody else out.
 */
static bool rx_make_room(struct iba_rmpp *rmpp, const struct iba_rmpp_peer *peer)
{
	if (rmpp->arriving[false] + peer->reassemblies < READ_ONCE(iba_max_reassemblies.value))
		return true;
	if (peer->reassemblies)
		return false;
	rx_give_up(list_first_entry(&rmpp->unsolicited, struct iba_rx, node), IBA_DROP_REASSEMBLIES,
		   -EOVERFLOW, STOP);
	return true;
}

/* Counts a new unsolicited reassembly against its peer, or returns false. */
static bool rx_admit(struct iba_rmpp *rmpp, struct iba_rx *rx, const struct iba_arrival *arrival)
{
	struct iba_peer *peer = iba_peer_open(rmpp->port, &arrival->from);

	if (!peer) {
		iba_arrival_drop(arrival, IBA_DROP_NO_MEMORY);
		return false;
	}
	if (!rx_make_room(rmpp, iba_rmpp_peer(peer))) {
		iba_peer_put(peer);
		iba_rmpp_refuse(arrival, STOP);
		iba_arrival_drop(arrival, IBA_DROP_REASSEMBLIES);
		return false;
	}
	rx->peer = iba_rmpp_peer(peer);
	rx->peer->reassemblies++;
	return true;
}

/* The silence after which a transfer that began with @head is given up. */
static u32 stall_us_of(const struct iba_head *head)
{
	u8 resp_time = head->rmpp.rmpp_rtime_flags >> 3;

	if (head->mad.mgmt_class == MCLASS_SUBN_ADM && head->mad.base_version == STL_BASE_VERSION &&
	    ib_response_mad(&head->mad))
		return OPA_SA_STALL_US;
	return IBA_STALL_US + (resp_time == RMPP_RRESPTIME_NONE ? 0 : iba_time_us(resp_time));
}

/*
 * Takes the first segment of a message for @owner. A response is always admitted:
 * it was asked for, and its credits hold further requests back.
 */
void iba_rx_start(struct iba_rmpp *rmpp, const struct iba_arrival *arrival,
		  struct iba_exchange *exchange, struct iba_owner *owner)
{
	bool whole = iba_head_flag(&arrival->head, IB_MGMT_RMPP_FLAG_LAST);
	struct iba_rx *rx = kzalloc(sizeof(*rx), GFP_ATOMIC | __GFP_NOWARN);
	struct iba_record *record;

	if (!rx) {
		iba_arrival_drop(arrival, IBA_DROP_NO_MEMORY);
		return;
	}
	/* Without a record only a response's last ACK is at stake, but another could come twice. */
	record = iba_record_reserve(rmpp, arrival);
	rx->record = IS_ERR(record) ? NULL : record;
	if (!exchange && !rx->record)
		iba_arrival_drop(arrival, record == ERR_PTR(-ENOSPC) ? IBA_DROP_RECORD_BYTES :
								       IBA_DROP_NO_MEMORY);
	if (!exchange && (!rx->record || (!whole && !rx_admit(rmpp, rx, arrival)))) {
		iba_record_cancel(rmpp, rx->record);
		kfree(rx);
		return;
	}

	rx->transfer.dest = arrival->from;
	rx->transfer.head = arrival->head;
	rx->transfer.qp = arrival->qp;
	rx->transfer.addr = arrival->addr;
	iba_transfer_insert(rmpp, &rx->transfer, rx_alarm);
	iba_rmpp_rx_init(&rx->state);
	rx->owner = owner;
	rx->class_header = owner->class_header_size;
	rx->exchange = exchange;
	rmpp->arriving[!!exchange]++;
	rx->stall_us = stall_us_of(&arrival->head);
	/* For a first segment that cannot be kept: the sender has as long as ever to repeat it. */
	rx->nudge_us = rx->stall_us;
	iba_alarm_by(&rx->transfer.alarm, rx->transfer.progress_at + rx->stall_us);

	if (exchange) {
		INIT_LIST_HEAD(&rx->node);
		exchange->rx = rx;
		iba_pace_transfers(exchange->way->pace, 1);
		exchange->ops->begun(exchange);
	} else {
		list_add_tail(&rx->node, &rmpp->unsolicited);
	}
	rx_take_new(rx, arrival, owner);
}

/*
 * Stops the reassemblies of @owner, once its exchanges have ended. If it is NULL,
 * stops all and forgets the records too. Drops the lock from time to time.
 */
void iba_rx_cancel(struct iba_rmpp *rmpp, const struct iba_owner *owner)
	__must_hold(&rmpp->port->lock)
{
	struct iba_transfer *transfer, seen;
	unsigned int steps = 0;

	for (transfer = iba_transfer_after(rmpp, NULL); transfer;
	     transfer = iba_transfer_after(rmpp, &seen)) {
		struct iba_rx *rx = container_of(transfer, struct iba_rx, transfer);

		seen = *transfer;
		if (!seen.outgoing && rx->owner && (!owner || rx->owner == owner))
			iba_rx_abandon(rx);
		iba_port_send_and_relax(rmpp->port, &steps);
	}
	if (!owner)
		iba_records_exit(rmpp);
}
