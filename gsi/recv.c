// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sorting what arrives.
 *
 * These handlers run in ib_mad's one worker for the port, which also serves the
 * subnet manager and ib_cm. So they must never wait, and those for the port's own
 * packets never overlap.
 */
#include "claim.h"
#include "deliver.h"
#include "flow.h"
#include "message.h"
#include "packet.h"
#include "recv.h"
#include "service.h"
#include "trace.h"
#include "transfer.h"
#include "xact.h"

/* Returns false, having counted the drop, if the packet is too short to use. */
static bool arrival_init(struct iba_arrival *arrival, struct iba_port *port,
			 struct iba_group *group, struct ib_mad_recv_wc *wc)
{
	u32 length = max_t(u32, wc->wc->byte_len, sizeof(struct ib_grh)) - sizeof(struct ib_grh);
	u32 least = IB_MAD_BLOCK_SIZE;

	arrival->port = port;
	arrival->group = group;
	arrival->mad = wc->recv_buf.mad;
	arrival->grh = wc->recv_buf.grh;
	memcpy_and_pad(&arrival->head, sizeof(arrival->head), arrival->mad, length, 0);
	arrival->length = min(length, iba_head_mad_size(&arrival->head));
	iba_addr_from_wc(&arrival->addr, port, wc->wc, wc->recv_buf.grh);
	arrival->source = iba_addr_dest(&arrival->addr);

	iba_count(IBA_PACKETS_RECEIVED);
	trace_iba_receive(port->guid, &arrival->source, &arrival->head, length);

	if (port->link == IBA_GSI_LINK_OMNI_PATH)
		least = iba_head_is_rmpp(&arrival->head) ? RMPP_GS_HDRSIZE : sizeof(MAD_COMMON);
	if (length < least)
		iba_arrival_drop(arrival, IBA_DROP_SHORT);
	return length >= least;
}

/* ib_mad refuses a Get or Set that nobody owns with its own bytes, RMPP header and all. */
static bool is_refusal_echo(const struct iba_head *head, const struct iba_xact *xact)
{
	return xact->tx && !xact->tx->state.acked && head->mad.method == MMTHD_GET_RESP &&
	       head->mad.status == cpu_to_be16(MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB) &&
	       head->rmpp.rmpp_type == RMPP_TYPE_DATA;
}

/* Returns false if there is no memory, and the request still waits. */
static bool take_plain_response(const struct iba_arrival *arrival, struct iba_xact *xact)
{
	struct iba_service *service = xact->flow->service;
	struct iba_dgrm *message = iba_message_create(arrival, true);
	MAD_RMPP *mad;

	if (!message)
		return false;
	mad = iba_message_mad(message);
	mad->common.TransactionID = xact->tid;
	if (is_refusal_echo(&arrival->head, xact))
		mad->RmppHdr = (RMPP_HEADER){};
	else if (service->attr.sar)
		BSWAP_RMPP_HEADER(&mad->RmppHdr);

	/* Past its limit too: the listeners bound what is still to come. */
	iba_message_charge(message, service);
	iba_xact_answered(xact);
	iba_xact_finish(xact, 0, &message->element);
	return true;
}

/* Returns true if the packet has certainly ended its transaction. */
static bool sort_response(const struct iba_arrival *arrival)
{
	struct iba_xact *xact = iba_xact_find(arrival->port, &arrival->head);
	bool rmpp = iba_head_is_rmpp(&arrival->head);

	if (!xact) {
		if (!rmpp || !iba_transfer_receive(arrival, NULL, NULL))
			iba_arrival_drop(arrival, IBA_DROP_NO_REQUEST);
	} else if (!iba_dest_answers(&xact->flow->peer->dest, &arrival->source)) {
		iba_arrival_drop(arrival, IBA_DROP_WRONG_SOURCE);
	} else if (rmpp && xact->flow->service->attr.sar &&
		   !is_refusal_echo(&arrival->head, xact)) {
		iba_transfer_receive(arrival, xact, xact->flow->service);
	} else {
		return take_plain_response(arrival, xact);
	}
	return false;
}

/* A plain response can come after the first segment of a request, or after the last. */
static bool xact_needs_listener(const struct iba_xact *xact)
{
	const struct iba_rmpp_tx *tx = xact->tx ? &xact->tx->state : NULL;

	return !xact->rx && (!tx || !tx->acked || tx->sent == tx->total);
}

/* ib_mad routes a response by its TID alone, whichever port of the host it came to. */
static bool came_here(const struct iba_port *port, const struct ib_wc *wc)
{
	return wc->qp->device == port->device && wc->qp->port == port->num;
}

void iba_recv_response(struct ib_mad_agent *agent, struct ib_mad_send_buf *listener,
		       struct ib_mad_recv_wc *wc)
{
	const struct iba_head *matched = (const void *)wc->recv_buf.mad;
	struct iba_port *port = agent->context;
	struct iba_arrival arrival;
	bool usable, used, ended;
	struct iba_xact *xact;

	usable = arrival_init(&arrival, port, NULL, wc);
	if (usable && !came_here(port, wc->wc)) {
		iba_arrival_drop(&arrival, IBA_DROP_WRONG_SOURCE);
		usable = false;
	}

	iba_port_lock(port);
	xact = listener ? iba_xact_find(port, matched) : NULL;
	/* Only then is it certain that the send handler has not freed the listener. */
	used = xact && xact->listener == listener;
	if (used)
		iba_packet_disown(&xact->listener);

	ended = usable && sort_response(&arrival);

	xact = used && !ended ? iba_xact_find(port, matched) : NULL;
	if (xact && xact_needs_listener(xact))
		iba_packet_listen_again(xact, listener, port->info.pkey_index);
	iba_port_unlock(port);
	ib_free_recv_mad(wc);
}

static void sort_unsolicited(const struct iba_arrival *arrival)
{
	struct iba_port *port = arrival->port;
	u8 method = arrival->head.mad.method;
	struct iba_dgrm *message;
	struct iba_peer *peer;
	bool taken = false;

	/* Nothing is sent through a claim's agent, so this TID is made up. */
	if (ib_response_mad(&arrival->head.mad)) {
		iba_arrival_drop(arrival, IBA_DROP_NO_REQUEST);
		return;
	}

	iba_port_lock(port);
	peer = iba_peer_find(port, &arrival->source);
	if (peer)
		iba_peer_heard(peer);
	if (iba_head_is_rmpp(&arrival->head)) {
		struct iba_service *sar;

		sar = iba_group_next(arrival->group, 0, port->guid, method, true);
		taken = iba_transfer_receive(arrival, NULL, sar);
	}
	iba_port_unlock(port);

	message = taken ? NULL : iba_message_create(arrival, true);
	if (message)
		iba_deliver_unsolicited(arrival->group, message);
}

void iba_recv_unsolicited(struct iba_port *port, struct iba_group *group, struct ib_mad_recv_wc *wc)
{
	struct iba_arrival arrival;

	/* Keeps the group's members from leaving. */
	rcu_read_lock();
	if (arrival_init(&arrival, port, group, wc))
		sort_unsolicited(&arrival);
	rcu_read_unlock();
	ib_free_recv_mad(wc);
}
