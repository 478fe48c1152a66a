// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reassembling a message that comes by RMPP.
 *
 * A sender takes silence for loss and tries again. So a segment for which there
 * is no room just now is dropped, and only what can never fit gets a STOP.
 */
#include "deliver.h"
#include "flow.h"
#include "message.h"
#include "param.h"
#include "recv.h"
#include "service.h"
#include "transfer.h"
#include "xact.h"

/* Segments invited at once, for each of solicited and unsolicited messages. */
#define GRANT_BUDGET	128
#define MIN_WINDOW	2
#define FIRST_NUDGE_US	(20 * USEC_PER_MSEC)
/* A record lets a repeated segment be acknowledged, and not delivered, again. */
#define RECORD_US	(10 * USEC_PER_SEC)
#define MAX_RECORDS	4096

#define STOP		RMPP_STATUS_RESOURCES_EXHAUSTED
#define BAD_LENGTH	RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN

static struct iba_port *rx_port(const struct iba_rx *rx)
{
	return rx->transfer.alarm.port;
}

static void rx_set_charge(struct iba_rx *rx, u32 charge)
{
	rx_port(rx)->arriving[rx->solicited].granted += charge - rx->charge;
	rx->charge = charge;
}

static void rx_send_ack(struct iba_rx *rx)
{
	struct iba_port *port = rx_port(rx);
	u32 others = port->arriving[rx->solicited].granted - rx->charge;
	u32 share = GRANT_BUDGET / max(port->arriving[rx->solicited].count, 1U);
	u32 window = min(share, GRANT_BUDGET - min_t(u32, others, GRANT_BUDGET));
	/* With very many transfers, even two segments each would overrun the port. */
	u32 least = clamp_t(u32, share, 1, MIN_WINDOW);

	iba_rmpp_rx_ack(&rx->state, clamp_t(u32, window, least, IBA_RMPP_WINDOW));
	if (rx->service)
		rx_set_charge(rx, rx->state.window_last - rx->state.received);
	iba_transfer_signal(port, &rx->transfer.addr, iba_head_turned(&rx->transfer.head),
			    RMPP_TYPE_ACK, rx->state.received, rx->state.window_last, NULL);
}

/* Ends the reassembly as such, and returns its segments. */
static struct iba_dgrm *rx_detach(struct iba_rx *rx)
{
	rx_set_charge(rx, 0);
	rx_port(rx)->arriving[rx->solicited].count--;
	list_del(&rx->node);
	atomic_long_sub(rx->bytes, &rx->service->reassembling[rx->solicited]);
	rx->service = NULL;
	if (rx->xact)
		rx->xact->rx = NULL;
	rx->xact = NULL;
	if (rx->peer) {
		rx->peer->reassemblies--;
		iba_peer_put(rx->peer);
		rx->peer = NULL;
	}
	if (rx->tail)
		rx->tail->element.Element.pNextElement = rx->early;
	return rx->first;
}

static void rx_discard(struct iba_rx *rx)
{
	iba_message_discard(rx_detach(rx));
	iba_transfer_free(&rx->transfer);
}

static void rx_refuse(struct iba_rx *rx, u8 status)
{
	iba_transfer_refuse(rx_port(rx), &rx->transfer.addr, &rx->transfer.head, status);
}

/* Nobody wants the message any more. */
void iba_rx_abandon(struct iba_rx *rx)
{
	rx_refuse(rx, STOP);
	rx_discard(rx);
}

/* The transfer has failed, and the peer knows. That ends its transaction too. */
void iba_rx_fail(struct iba_rx *rx, int err, u8 status)
{
	struct iba_xact *xact = rx->xact;

	iba_service_report(rx->service, &(struct iba_report){
		.kind = err == -ENOBUFS ? IBA_GSI_ERROR_LIMIT : IBA_GSI_ERROR_RMPP_RECV,
		.port_guid = rx_port(rx)->guid,
		.peer = rx->transfer.peer,
		.tid = xact ? xact->tid : iba_head_tid(&rx->transfer.head),
		.method = rx->transfer.head.mad.method,
		.err = err,
		.rmpp_status = status,
	});
	rx_discard(rx);
	if (xact)
		iba_xact_finish(xact, err == -ENOBUFS ? -EOVERFLOW : err, NULL);
}

static void rx_give_up(struct iba_rx *rx, enum iba_counter reason, int err, u8 status)
{
	iba_drop(reason, rx_port(rx)->guid, &rx->transfer.peer, iba_head_tid(&rx->transfer.head));
	rx_refuse(rx, status);
	iba_rx_fail(rx, err, status);
}

static void record_free(struct iba_rx *rx)
{
	list_del(&rx->node);
	rx_port(rx)->nr_records--;
	iba_transfer_free(&rx->transfer);
}

static u64 rx_nudge_at(const struct iba_rx *rx)
{
	if (!rx->solicited)
		return rx->transfer.progress_at + rx->nudge_us;
	return iba_peer_repeat_at(rx->xact->flow->peer, rx->transfer.progress_at, rx->nudge_us);
}

static void rx_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_rx *rx = container_of(alarm, struct iba_rx, transfer.alarm);
	u64 quiet = now - rx->transfer.progress_at;

	if (!rx->service) {
		/* Off every list, it is in the hands of rx_deliver_unsolicited(). */
		if (quiet < RECORD_US)
			iba_alarm_by(alarm, rx->transfer.progress_at + RECORD_US);
		else if (!list_empty(&rx->node))
			record_free(rx);
		return;
	}
	if (quiet >= IBA_STALL_US) {
		rx_give_up(rx, IBA_DROP_RMPP_STALLED, -ETIMEDOUT, RMPP_STATUS_TOTAL_TIME_TOO_LONG);
		return;
	}

	if (now >= rx_nudge_at(rx)) {
		/* A Linux sender would wait 2 s for a lost ACK. Strangers get none unasked. */
		if (rx->solicited) {
			rx_send_ack(rx);
			rx->xact->flow->peer->quiet_since = now;
		}
		rx_set_charge(rx, 0);
		rx->nudge_us = rx->solicited ? min_t(u64, 2 * quiet, IBA_STALL_US) : IBA_STALL_US;
	}
	iba_alarm_by(alarm, min(rx_nudge_at(rx), rx->transfer.progress_at + IBA_STALL_US));
}

/* Acknowledges the last segment, and keeps what it takes to do so again. */
static void rx_become_record(struct iba_rx *rx)
{
	struct iba_port *port = rx_port(rx);

	rx_send_ack(rx);
	list_add_tail(&rx->node, &port->records);
	iba_alarm_by(&rx->transfer.alarm, rx->transfer.progress_at + RECORD_US);
	if (++port->nr_records > MAX_RECORDS)
		record_free(list_first_entry(&port->records, struct iba_rx, node));
}

/* The last ACK goes only once a registration's queue has the message. */
static void rx_deliver_unsolicited(struct iba_rx *rx, const struct iba_arrival *arrival,
				   struct iba_service *service, struct iba_dgrm *message)
	__must_hold(&arrival->port->lock)
{
	bool taken = false;

	if (service && iba_method_is_notice(arrival->head.mad.method)) {
		/* No other handler can run meanwhile, and only a handler looks for @rx. */
		INIT_LIST_HEAD(&rx->node);
		iba_port_unlock(arrival->port);
		taken = iba_deliver_copies(service, message);
		iba_port_lock(arrival->port);
	}

	if (service) {
		taken |= iba_deliver_offer(service, message);
	} else {
		iba_arrival_drop(arrival, IBA_DROP_NO_CONSUMER);
		iba_message_discard(message);
	}

	if (taken) {
		rx_become_record(rx);
	} else {
		rx_refuse(rx, STOP);
		iba_transfer_free(&rx->transfer);
	}
}

static void rx_complete(struct iba_rx *rx, const struct iba_arrival *arrival,
			struct iba_service *service)
{
	struct iba_xact *xact = rx->xact;
	struct iba_dgrm *message = rx_detach(rx);
	MAD_RMPP *mad = iba_message_mad(message);

	mad->RmppHdr.u2.PayloadLen = (rx->state.last - 1) * iba_head_payload(&rx->transfer.head) +
				     rx->last_payload;
	iba_cb(message)->message.segments = rx->state.last;
	iba_cb(message)->message.bytes = rx->bytes;
	iba_cb(message)->message.reassembled = true;

	if (xact) {
		rx_become_record(rx);
		iba_xact_finish(xact, 0, &message->element);
	} else {
		rx_deliver_unsolicited(rx, arrival, service, message);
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

	while (*link && number_of(*link) < segment)
		link = &(*link)->pNextElement;
	dgrm->element.Element.pNextElement = *link;
	*link = &dgrm->element.Element;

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

/* Returns false, and may end the transfer, if its registration has no room for a segment. */
static bool rx_check_room(struct iba_rx *rx, const struct iba_arrival *arrival)
{
	const struct iba_service *service = rx->service;
	long unsolicited = atomic_long_read(&service->reassembling[false]);
	bool room = iba_service_has_room(service, 0);

	if (!rx->solicited) {
		/* What strangers leave unfinished must not hold back the service's own requests. */
		if (room && (!rx->first || unsolicited < READ_ONCE(iba_max_recv_bytes.value) / 2))
			return true;
	} else if (room || !rx->first) {
		/* The first segment of a response counts as a plain one does: it has to go in. */
		return true;
	} else if (unsolicited + atomic_long_read(&service->reassembling[true]) <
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
	struct iba_service *service = rx->service;
	struct iba_dgrm *dgrm;
	MAD_RMPP *mad;

	dgrm = iba_message_create(arrival, !rx->first);
	if (!dgrm)
		return NULL;
	mad = iba_message_mad(dgrm);
	BSWAP_RMPP_HEADER(&mad->RmppHdr);
	if (rx->xact)
		mad->common.TransactionID = rx->xact->tid;
	iba_message_charge(dgrm, service);
	rx->bytes += iba_dgrm_bytes(dgrm);
	atomic_long_add(iba_dgrm_bytes(dgrm), &service->reassembling[rx->solicited]);
	return dgrm;
}

static void rx_note_progress(struct iba_rx *rx, u32 segment)
{
	bool answers = rx->fresh_after && segment > rx->fresh_after;
	struct iba_port *port = rx_port(rx);

	rx->transfer.progress_at = iba_port_now(port);
	rx->nudge_us = FIRST_NUDGE_US;
	iba_alarm_by(&rx->transfer.alarm, rx->transfer.progress_at + FIRST_NUDGE_US);
	list_move_tail(&rx->node, &port->arriving[rx->solicited].list);
	rx_set_charge(rx, rx->state.window_last - rx->state.received);
	if (answers)
		rx->fresh_after = 0;
	if (rx->xact) {
		iba_peer_reached(rx->xact->flow->peer, answers ? rx->transfer.fresh_at : 0);
		iba_xact_progress(rx->xact);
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
			struct iba_service *service)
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
		rx->transfer.progress_at = iba_port_now(arrival->port);
		rx_complete(rx, arrival, service);
		return;
	}
	rx_note_progress(rx, iba_head_segment(head));
	if (ack)
		rx_send_fresh_ack(rx);
}

/* @service would now get an unsolicited message; the one that began it may have left. */
void iba_rx_segment(struct iba_rx *rx, const struct iba_arrival *arrival,
		    struct iba_service *service)
{
	const struct iba_head *head = &arrival->head;
	enum iba_rmpp_verdict verdict;

	verdict = iba_rmpp_rx_check(&rx->state, iba_head_segment(head),
				    iba_head_flag(head, IB_MGMT_RMPP_FLAG_LAST));
	if (verdict == IBA_RMPP_OLD || verdict == IBA_RMPP_HELD) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_DUPLICATE);
		if (verdict == IBA_RMPP_OLD)
			rx_send_ack(rx);
	} else if (verdict == IBA_RMPP_OUTSIDE || !rx->service) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_WINDOW);
	} else if (verdict == IBA_RMPP_BAD_END) {
		rx_give_up(rx, IBA_DROP_RMPP_INVALID, -EPROTO, BAD_LENGTH);
	} else {
		rx_take_new(rx, arrival, service);
	}
}

/*
 * Unsolicited messages leave a quarter of the port's reassemblies to responses,
 * and a peer may hold fewer of them than are left. A peer that holds none takes
 * the place of the transfer that has been quiet for longest. Sparing those that
 * look alive would let a trickle from made-up sources shut everybody else out.
 */
static bool rx_make_room(struct iba_port *port, const struct iba_peer *peer)
{
	u32 max = READ_ONCE(iba_max_reassemblies.value), unsolicited = port->arriving[false].count;
	s64 left = (s64)max - unsolicited - port->arriving[true].count;
	struct iba_rx *oldest;

	if (!peer)
		return left > 0;
	left = min_t(s64, left, (s64)max - max / 4 - unsolicited);
	if (peer->reassemblies < left)
		return true;

	oldest = list_first_entry_or_null(&port->arriving[false].list, struct iba_rx, node);
	if (peer->reassemblies || !oldest)
		return false;
	rx_give_up(oldest, IBA_DROP_REASSEMBLIES, -EOVERFLOW, STOP);
	return true;
}

static struct iba_rx *rx_create(const struct iba_arrival *arrival, struct iba_xact *xact,
				struct iba_service *service, struct iba_peer *peer)
{
	struct iba_rx *rx = kzalloc(sizeof(*rx), GFP_ATOMIC | __GFP_NOWARN);
	struct iba_port *port = arrival->port;

	if (!rx)
		return NULL;
	rx->transfer.peer = arrival->source;
	rx->transfer.head = arrival->head;
	rx->transfer.addr = arrival->addr;
	iba_alarm_init(&rx->transfer.alarm, port, rx_alarm);
	iba_transfer_insert(port, &rx->transfer);
	iba_rmpp_rx_init(&rx->state);
	rx->service = service;
	rx->class_header = service->attr.class_header_size;
	rx->solicited = xact;
	rx->xact = xact;
	rx->peer = peer;
	list_add_tail(&rx->node, &port->arriving[rx->solicited].list);
	port->arriving[rx->solicited].count++;
	if (peer) {
		iba_peer_get(peer);
		peer->reassemblies++;
	}

	/* For a first segment that cannot be kept: the sender has as long as ever to repeat it. */
	rx->nudge_us = IBA_STALL_US;
	iba_alarm_by(&rx->transfer.alarm, rx->transfer.progress_at + IBA_STALL_US);
	return rx;
}

static struct iba_rx *rx_admit(const struct iba_arrival *arrival, struct iba_xact *xact,
			       struct iba_service *service)
{
	bool whole = iba_head_flag(&arrival->head, IB_MGMT_RMPP_FLAG_LAST);
	enum iba_counter reason = IBA_DROP_NO_MEMORY;
	struct iba_port *port = arrival->port;
	struct iba_peer *peer = NULL;
	struct iba_rx *rx = NULL;

	if (!xact && !whole) {
		peer = iba_peer_open(port, &arrival->source);
		if (!peer)
			goto drop;
	}
	if (whole || rx_make_room(port, peer))
		rx = rx_create(arrival, xact, service, peer);
	else
		reason = IBA_DROP_REASSEMBLIES;
	if (peer)
		iba_peer_put(peer);
	if (rx)
		return rx;

	if (!xact && reason == IBA_DROP_REASSEMBLIES)
		iba_transfer_refuse(port, &arrival->addr, &arrival->head, STOP);
drop:
	iba_arrival_drop(arrival, reason);
	return NULL;
}

/* Takes the first segment of a message for @service. */
void iba_rx_start(const struct iba_arrival *arrival, struct iba_xact *xact,
		  struct iba_service *service)
{
	struct iba_rx *rx = rx_admit(arrival, xact, service);

	if (!rx)
		return;
	if (xact) {
		xact->rx = rx;
		iba_xact_answered(xact);
		/* A response stands for the last ACK of its request. */
		if (xact->tx) {
			xact->acked = true;
			iba_tx_cancel(xact->tx, 0);
		}
	}
	rx_take_new(rx, arrival, service);
}

/*
 * Stops the unsolicited reassemblies of @service, or all if it is NULL. Responses
 * end with their transactions.
 */
void iba_rx_cancel(struct iba_port *port, const struct iba_service *service)
{
	struct iba_rx *rx, *next;

	lockdep_assert_held(&port->lock);
	list_for_each_entry_safe(rx, next, &port->arriving[false].list, node)
		if (!service || rx->service == service)
			iba_rx_abandon(rx);
}

void iba_rx_forget_all(struct iba_port *port)
{
	unsigned int steps = 0;

	iba_port_lock(port);
	while (!list_empty(&port->records)) {
		record_free(list_first_entry(&port->records, struct iba_rx, node));
		iba_port_relax(port, &steps);
	}
	iba_port_unlock(port);
}
