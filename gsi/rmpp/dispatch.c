// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding the transfers that a packet, or a change of the port, concerns.
 *
 * A bad packet gets at most one in reply, and a STOP or ABORT never gets any, so
 * two hosts cannot keep each other going.
 */
#include "gsi/rmpp/transfer.h"

/* The status that a header earns by itself, or 0. */
static u8 header_fault(const struct iba_head *head)
{
	u32 segment = iba_head_segment(head);
	bool first = segment == 1;

	if (head->rmpp.rmpp_version != RMPP_VERSION)
		return RMPP_STATUS_UNSUPPORTED_VERSION;
	if (head->rmpp.rmpp_type != RMPP_TYPE_DATA && head->rmpp.rmpp_type != RMPP_TYPE_ACK)
		return RMPP_STATUS_BAD_RMPP_TYPE;
	if (head->rmpp.rmpp_status)
		return RMPP_STATUS_ILLEGAL_STATUS;
	if (head->rmpp.rmpp_type == RMPP_TYPE_DATA &&
	    (!segment || iba_head_flag(head, IB_MGMT_RMPP_FLAG_FIRST) != first))
		return RMPP_STATUS_INCONSISTENT_FIRST;
	return 0;
}

static struct iba_tx *tx_of(struct iba_rmpp *rmpp, const struct iba_arrival *arrival,
			    const struct iba_exchange *exchange)
{
	struct iba_head data = iba_head_turned(&arrival->head);

	if (arrival->head.rmpp.rmpp_type == RMPP_TYPE_DATA)
		return NULL;
	if (!exchange)
		return (struct iba_tx *)iba_transfer_find(rmpp, &arrival->from, &data, true);
	/* The request may have had another wire TID before. */
	if (exchange->tx && exchange->tx->transfer.head.mad.tid == data.mad.tid)
		return exchange->tx;
	return NULL;
}

static struct iba_rx *rx_of(struct iba_rmpp *rmpp, const struct iba_arrival *arrival)
{
	if (arrival->head.rmpp.rmpp_type == RMPP_TYPE_ACK)
		return NULL;
	return (struct iba_rx *)iba_transfer_find(rmpp, &arrival->from, &arrival->head, false);
}

/* Ends whichever transfer a packet was meant for. False if none is under way. */
static bool transfer_fail(struct iba_tx *tx, struct iba_rx *rx, bool by_peer, u8 status)
{
	if (tx)
		iba_tx_fail(tx, by_peer ? -ECONNREFUSED : -EPROTO, status);
	else if (rx && rx->owner)
		iba_rx_fail(rx, by_peer ? -ECONNRESET : -EPROTO, status);
	else
		return false;
	return true;
}

/*
 * A requester tells a responder that it may begin with an ACK for segment 0. Ours
 * begins without it, as Linux does. One that waits for it repeats its last ACK, and
 * on QP1 that uses up the request's listener.
 */
static void receive_idle_ack(const struct iba_arrival *arrival, struct iba_exchange *exchange)
{
	u32 segment = iba_head_segment(&arrival->head);

	if (!segment && !ib_response_mad(&arrival->head.mad))
		return;
	if (exchange && exchange->acked && !exchange->rx && segment)
		iba_rmpp_ack(exchange->way->qp, &arrival->addr, iba_head_turned(&arrival->head), 0,
			     1, &exchange->listener);
	else
		iba_arrival_drop(arrival, IBA_DROP_RMPP_STRAY);
}

/*
 * Handles a packet with the Active bit. @exchange is the request that it answers, if
 * any; @owner would get a message that it starts. Returns false, having done
 * nothing, if there is no such owner and no transfer knows the packet.
 * May drop the lock, unless the packet is a response.
 */
bool iba_rmpp_receive(struct iba_rmpp *rmpp, const struct iba_arrival *arrival,
		      struct iba_exchange *exchange, struct iba_owner *owner)
{
	const struct iba_head *head = &arrival->head;
	struct iba_tx *tx = tx_of(rmpp, arrival, exchange);
	struct iba_rx *rx = rx_of(rmpp, arrival);
	u8 type = head->rmpp.rmpp_type, fault = header_fault(head);

	if (!rx && type == RMPP_TYPE_DATA && !fault && iba_record_answer(rmpp, arrival, exchange)) {
		if (owner && !exchange && iba_head_segment(head) == 1)
			owner->ops->repeated(owner, arrival);
		return true;
	}
	if (!tx && !rx && !owner)
		return false;

	if (type == RMPP_TYPE_STOP || type == RMPP_TYPE_ABORT) {
		if (transfer_fail(tx, rx, true, head->rmpp.rmpp_status))
			iba_count(&arrival->port->counters, IBA_ABORTS_RECEIVED);
		else
			iba_arrival_drop(arrival, IBA_DROP_RMPP_STRAY);
	} else if (fault) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_INVALID);
		iba_rmpp_refuse(arrival, fault);
		transfer_fail(tx, rx, false, fault);
	} else if (tx) {
		iba_tx_ack(tx, arrival);
	} else if (type == RMPP_TYPE_ACK) {
		receive_idle_ack(arrival, exchange);
	} else if (rx) {
		iba_rx_segment(rx, arrival, owner);
	} else if (iba_head_segment(head) == 1 && !(exchange && exchange->rx)) {
		iba_rx_start(rmpp, arrival, exchange, owner);
	} else {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_STRAY);
	}
	return true;
}

/*
 * A peer knows a transfer by our LID, so none that began under the old one can go on.
 * Nor can the peer be told. Takes the port's lock, and sleeps.
 */
void iba_rmpp_lid_changed(struct iba_rmpp *rmpp)
{
	struct iba_transfer *transfer, seen;
	struct iba_port *port = rmpp->port;
	unsigned int steps = 0;

	iba_port_lock(port);
	for (transfer = iba_transfer_after(rmpp, NULL); transfer;
	     transfer = iba_transfer_after(rmpp, &seen)) {
		struct iba_rx *rx = container_of(transfer, struct iba_rx, transfer);

		seen = *transfer;
		transfer->lid_changes = port->lid_changes;
		if (seen.lid_changes != port->lid_changes) {
			if (seen.outgoing)
				iba_tx_restart(container_of(transfer, struct iba_tx, transfer));
			else if (rx->owner)
				iba_rx_fail(rx, -ENETRESET, 0);
		}
		iba_port_send_and_relax(port, &steps);
	}
	iba_port_send_and_unlock(port);
}
