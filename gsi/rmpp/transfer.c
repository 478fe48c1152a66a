// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What the two directions share: the table of transfers, what is known of a
 * peer's pace, and the packets that carry no data.
 */
#include "gsi/link/packet.h"
#include "gsi/rmpp/transfer.h"

/* Half of what a Linux sender waits before it repeats itself. */
#define LONGEST_QUEUE_US	USEC_PER_SEC

struct transfer_key {
	const struct iba_dest *dest;
	const struct iba_head *head;
	bool outgoing;
};

void iba_rmpp_init(struct iba_rmpp *rmpp, struct iba_port *port, struct iba_alarms *alarms)
{
	*rmpp = (struct iba_rmpp){ .port = port, .alarms = alarms };
	INIT_LIST_HEAD(&rmpp->unsolicited);
	iba_records_init(rmpp);
}

/* @peer is zeroed. */
void iba_rmpp_peer_init(struct iba_rmpp_peer *peer)
{
	INIT_LIST_HEAD(&peer->for_stream);
	INIT_LIST_HEAD(&peer->for_burst);
}

/* What left at @sent_at has been answered. */
void iba_rmpp_peer_reached(struct iba_rmpp_peer *peer, u64 sent_at)
{
	peer->reached = max(peer->reached, sent_at);
	peer->quiet_since = iba_port_now(peer->peer.port);
}

/*
 * When to repeat a packet that left at @sent_at. Until the peer answers a later one
 * it may only be queued, and repeating it would lengthen the queue. So it waits
 * while earlier ones are answered, and a peer that has paused hears from one
 * transfer at a time. The margin grows, to keep the waiting alarms cheap.
 */
u64 iba_rmpp_peer_repeat_at(const struct iba_rmpp_peer *peer, u64 sent_at, u64 timeout)
{
	u64 queued = peer->quiet_since - sent_at;

	if (peer->reached > sent_at || peer->quiet_since < sent_at)
		return sent_at + timeout;
	return sent_at + timeout + min_t(u64, queued + queued / 2, LONGEST_QUEUE_US);
}

static u32 kind_of(const struct iba_head *head, bool outgoing)
{
	return outgoing << 24 | head->mad.mgmt_class << 16 | head->mad.class_version << 8 |
	       head->mad.method;
}

static struct iba_transfer *transfer_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_transfer, rb);
}

static int transfer_compare(const void *arg, const struct rb_node *rb)
{
	const struct iba_transfer *transfer = transfer_of(rb);
	const struct transfer_key *key = arg;

	return iba_compare(iba_head_tid(key->head), iba_head_tid(&transfer->head)) ?:
	       iba_compare(kind_of(key->head, key->outgoing),
			   kind_of(&transfer->head, transfer->outgoing)) ?:
	       iba_dest_compare(key->dest, &transfer->dest);
}

static int transfer_not_before(const void *arg, const struct rb_node *rb)
{
	const struct iba_transfer *t = arg;

	return transfer_compare(&(struct transfer_key){ &t->dest, &t->head, t->outgoing }, rb) >= 0;
}

static bool transfer_less(struct rb_node *a, const struct rb_node *b)
{
	return !transfer_not_before(transfer_of(a), b);
}

struct iba_transfer *iba_transfer_find(struct iba_rmpp *rmpp, const struct iba_dest *dest,
				       const struct iba_head *head, bool outgoing)
{
	const struct transfer_key key = { dest, head, outgoing };

	lockdep_assert_held(&rmpp->port->lock);
	return transfer_of(rb_find(&key, &rmpp->transfers, transfer_compare));
}

/* The transfer after the one that @copy was made of, or the first: for a walk that unlocks. */
struct iba_transfer *iba_transfer_after(struct iba_rmpp *rmpp, const struct iba_transfer *copy)
{
	lockdep_assert_held(&rmpp->port->lock);
	return transfer_of(copy ? rb_find_first(copy, &rmpp->transfers, transfer_not_before) :
				  rb_first(&rmpp->transfers));
}

/* Its key is set. */
void iba_transfer_insert(struct iba_rmpp *rmpp, struct iba_transfer *transfer, iba_alarm_fn *fn)
{
	transfer->rmpp = rmpp;
	transfer->lid_changes = rmpp->port->lid_changes;
	transfer->progress_at = iba_port_now(rmpp->port);
	iba_alarm_init(&transfer->alarm, rmpp->alarms, fn);
	rb_add(&transfer->rb, &rmpp->transfers, transfer_less);
}

static_assert(offsetof(struct iba_tx, transfer) == 0 && offsetof(struct iba_rx, transfer) == 0);

/* Frees the struct that @transfer starts. */
void iba_transfer_free(struct iba_transfer *transfer)
{
	rb_erase(&transfer->rb, &transfer->rmpp->transfers);
	iba_alarm_stop(&transfer->alarm);
	kfree(transfer);
}

void iba_transfer_drop(const struct iba_transfer *transfer, enum iba_counter reason)
{
	iba_drop(reason, transfer->rmpp->port->guid, &transfer->dest,
		 iba_head_tid(&transfer->head));
}

static void rmpp_signal(struct iba_qp *qp, const struct iba_addr *addr, struct iba_head *head,
			struct iba_listener *listener)
{
	head->mad.status = 0;
	iba_packet_send_control(qp, &(struct iba_packet){
		.addr = addr, .head = *head, .headers = IB_MAD_BLOCK_SIZE, .listener = listener });
}

/* @listener, which may be NULL, is as in &struct iba_packet. */
void iba_rmpp_ack(struct iba_qp *qp, const struct iba_addr *addr, struct iba_head head, u32 segment,
		  u32 window_last, struct iba_listener *listener)
{
	iba_head_set_rmpp(&head, RMPP_TYPE_ACK, 0, 0, segment, window_last);
	rmpp_signal(qp, addr, &head, listener);
}

/* Sends the STOP or ABORT that @status belongs to. */
void iba_rmpp_abort(struct iba_qp *qp, const struct iba_addr *addr, struct iba_head head, u8 status)
{
	u8 type = status == RMPP_STATUS_RESOURCES_EXHAUSTED ? RMPP_TYPE_STOP : RMPP_TYPE_ABORT;

	if (!qp->port->dead)
		iba_count(qp->counters, IBA_ABORTS_SENT);
	iba_head_set_rmpp(&head, type, 0, status, 0, 0);
	rmpp_signal(qp, addr, &head, NULL);
}
