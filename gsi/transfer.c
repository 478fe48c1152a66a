// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding the transfer of an RMPP packet, and the packets that carry no data.
 *
 * A bad packet gets at most one in reply, and a STOP or ABORT never gets any, so
 * two hosts cannot keep each other going.
 */
#include "flow.h"
#include "packet.h"
#include "recv.h"
#include "transfer.h"
#include "xact.h"

struct transfer_key {
	const struct iba_dest *peer;
	const struct iba_head *head;
	bool outgoing;
};

static u32 kind_of(const struct iba_head *head, bool outgoing)
{
	return outgoing << 24 | head->mad.mgmt_class << 16 | head->mad.class_version << 8 |
	       head->mad.method;
}

static int transfer_compare(const void *arg, const struct rb_node *rb)
{
	const struct iba_transfer *transfer = rb_entry(rb, struct iba_transfer, rb);
	const struct transfer_key *key = arg;

	return iba_compare(iba_head_tid(key->head), iba_head_tid(&transfer->head)) ?:
	       iba_compare(kind_of(key->head, key->outgoing),
			   kind_of(&transfer->head, transfer->outgoing)) ?:
	       iba_dest_compare(key->peer, &transfer->peer);
}

static bool transfer_less(struct rb_node *a, const struct rb_node *b)
{
	const struct iba_transfer *t = rb_entry(a, struct iba_transfer, rb);

	return transfer_compare(&(struct transfer_key){ &t->peer, &t->head, t->outgoing }, b) < 0;
}

struct iba_transfer *iba_transfer_find(struct iba_port *port, const struct iba_dest *peer,
				       const struct iba_head *head, bool outgoing)
{
	const struct transfer_key key = { peer, head, outgoing };

	lockdep_assert_held(&port->lock);
	return rb_entry_safe(rb_find(&key, &port->transfers, transfer_compare),
			     struct iba_transfer, rb);
}

void iba_transfer_insert(struct iba_port *port, struct iba_transfer *transfer)
{
	transfer->progress_at = iba_port_now(port);
	rb_add(&transfer->rb, &port->transfers, transfer_less);
}

static_assert(offsetof(struct iba_tx, transfer) == 0 && offsetof(struct iba_rx, transfer) == 0);

/* Frees the struct that @transfer starts. */
void iba_transfer_free(struct iba_transfer *transfer)
{
	rb_erase(&transfer->rb, &transfer->alarm.port->transfers);
	if (iba_alarm_stop(&transfer->alarm))
		kfree(transfer);
	else
		kfree_rcu(transfer, rcu);
}

/*
 * Sends an ACK, where @value is the segment, or a STOP or ABORT, where it is the
 * status. The packet listens for @xact, if that is given and needs it.
 */
void iba_transfer_signal(struct iba_port *port, const struct iba_addr *addr, struct iba_head head,
			 u8 type, u32 value, u32 window_last, struct iba_xact *xact)
{
	bool ack = type == RMPP_TYPE_ACK;

	if (port->dead)
		return;
	if (!ack)
		iba_count(IBA_ABORTS_SENT);
	head.mad.status = 0;
	iba_head_set_rmpp(&head, type, 0, ack ? 0 : value, ack ? value : 0, window_last);
	iba_packet_post_control(port, iba_packet_alloc(port, addr, &head, IB_MAD_BLOCK_SIZE), addr,
				xact);
}

/* Answers the packet that had @head with the STOP or ABORT that @status belongs to. */
void iba_transfer_refuse(struct iba_port *port, const struct iba_addr *addr,
			 const struct iba_head *head, u8 status)
{
	u8 type = status == RMPP_STATUS_RESOURCES_EXHAUSTED ? RMPP_TYPE_STOP : RMPP_TYPE_ABORT;

	iba_transfer_signal(port, addr, iba_head_turned(head), type, status, 0, NULL);
}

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

static struct iba_tx *tx_of(const struct iba_arrival *arrival, struct iba_xact *xact)
{
	struct iba_head data = iba_head_turned(&arrival->head);

	if (arrival->head.rmpp.rmpp_type == RMPP_TYPE_DATA)
		return NULL;
	if (xact)
		return xact->tx;
	return (struct iba_tx *)iba_transfer_find(arrival->port, &arrival->source, &data, true);
}

static struct iba_rx *rx_of(const struct iba_arrival *arrival)
{
	if (arrival->head.rmpp.rmpp_type == RMPP_TYPE_ACK)
		return NULL;
	return (struct iba_rx *)iba_transfer_find(arrival->port, &arrival->source, &arrival->head,
						  false);
}

/* Ends whichever transfer a packet was meant for. False if none is under way. */
static bool transfer_fail(struct iba_tx *tx, struct iba_rx *rx, bool by_peer, u8 status)
{
	if (tx)
		iba_tx_fail(tx, by_peer ? -ECONNREFUSED : -EPROTO, status);
	else if (rx && rx->service)
		iba_rx_fail(rx, by_peer ? -ECONNRESET : -EPROTO, status);
	else
		return false;
	return true;
}

/*
 * A requester tells a responder that it may begin with an ACK for segment 0. Ours
 * begins without it, as Linux does. One that waits for it repeats its last ACK.
 */
static void receive_idle_ack(const struct iba_arrival *arrival, const struct iba_xact *xact)
{
	if (!iba_head_segment(&arrival->head) && arrival->group)
		return;
	if (xact && xact->acked && !xact->rx && iba_head_segment(&arrival->head))
		iba_transfer_signal(arrival->port, &arrival->addr, iba_head_turned(&arrival->head),
				    RMPP_TYPE_ACK, 0, 1, NULL);
	else
		iba_arrival_drop(arrival, IBA_DROP_RMPP_STRAY);
}

/*
 * Handles a packet with the Active bit. @xact is the request that it answers, if
 * any; @service would get a message that it starts. Returns false, having done
 * nothing, if there is no such registration and no transfer knows the packet.
 * May drop the lock, unless the packet is a response.
 */
bool iba_transfer_receive(const struct iba_arrival *arrival, struct iba_xact *xact,
			  struct iba_service *service)
{
	const struct iba_head *head = &arrival->head;
	struct iba_tx *tx = tx_of(arrival, xact);
	struct iba_rx *rx = rx_of(arrival);
	u8 type = head->rmpp.rmpp_type, fault = header_fault(head);

	if (!tx && !rx && !service)
		return false;

	if (type == RMPP_TYPE_STOP || type == RMPP_TYPE_ABORT) {
		if (transfer_fail(tx, rx, true, head->rmpp.rmpp_status))
			iba_count(IBA_ABORTS_RECEIVED);
		else
			iba_arrival_drop(arrival, IBA_DROP_RMPP_STRAY);
	} else if (fault) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_INVALID);
		iba_transfer_refuse(arrival->port, &arrival->addr, head, fault);
		transfer_fail(tx, rx, false, fault);
	} else if (tx) {
		iba_tx_ack(tx, arrival);
	} else if (type == RMPP_TYPE_ACK) {
		receive_idle_ack(arrival, xact);
	} else if (rx) {
		iba_rx_segment(rx, arrival, service);
	} else if (iba_head_segment(head) == 1 && !(xact && xact->rx)) {
		iba_rx_start(arrival, xact, service);
	} else {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_STRAY);
	}
	return true;
}
