// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The way of an unsolicited message to an inbox, or to a refusal.
 */
#include <linux/rculist.h>

#include "gsi/agent/deliver.h"
#include "gsi/agent/reply.h"
#include "gsi/link/address.h"
#include "gsi/link/message.h"
#include "gsi/link/packet.h"

/* The label of the message that a packet is part of, if it is a segment. */
struct iba_label iba_label_of_segment(const struct iba_arrival *arrival)
{
	return (struct iba_label){
		.port_guid = arrival->port->guid,
		.pkey = iba_sender_pkey(arrival->port, arrival->addr.pkey_index),
		.method = arrival->head.mad.method,
		.sar = true,
	};
}

static struct iba_label label_of(struct iba_dgrm *message)
{
	const struct iba_cb *cb = iba_cb(message);

	return (struct iba_label){
		.port_guid = message->element.PortGuid,
		.pkey = cb->message.pkey,
		.method = cb->message.method,
		.sar = cb->message.reassembled,
	};
}

static void drop_at_limit(const struct iba_registration *reg, const struct iba_dgrm *message,
			  int err)
{
	const MAD_COMMON *common = &iba_message_mad(message)->common;

	if (err == -ENOMEM) {
		iba_message_drop(message, IBA_DROP_NO_MEMORY);
		return;
	}
	iba_message_drop(message, err == -ENOSPC ? IBA_DROP_QUEUE_FULL :
				  err == -EBUSY ? IBA_DROP_REPLY_BYTES : IBA_DROP_RECV_BYTES);
	reg->owner.ops->report(&reg->owner, &(struct iba_report){
		.kind = IBA_GSI_ERROR_LIMIT,
		.port_guid = message->element.PortGuid,
		.dest = iba_message_source(message),
		.tid = common->TransactionID,
		.method = common->mr.AsReg8,
		.err = err,
	});
}

/* Whether @reg may be charged for @message. If not, that is counted as a drop. */
static bool can_afford(const struct iba_registration *reg, struct iba_dgrm *message)
{
	if (iba_owner_has_room(&reg->owner, 0, iba_cb(message)->message.bytes))
		return true;
	drop_at_limit(reg, message, -ENOBUFS);
	return false;
}

/*
 * Under RCU, for a request that no consumer has carried out. With @answer it gets its own
 * start back with @status, as ib_mad would do had we not claimed the method.
 */
static void refuse_request(struct iba_dgrm *message, u16 status, bool answer)
{
	/* Any answer to a notice would stop its repeats. */
	bool notice = iba_method_is_notice(iba_cb(message)->message.method);
	struct iba_port *port = iba_port_find(message->element.PortGuid);
	const struct iba_dest source = iba_message_source(message);
	const IBT_BUFFER request = {
		.pData = iba_message_mad(message),
		.ByteCount = IB_MAD_BLOCK_SIZE,
	};
	struct iba_addr addr;
	struct iba_packet packet = {
		.addr = &addr,
		.buffers = &request,
		.headers = IB_MAD_BLOCK_SIZE,
	};
	struct iba_head *head = &packet.head;

	if (!port || iba_addr_from_element(&addr, port, &message->element))
		return;
	memcpy(head, request.pData, sizeof(*head));
	if (iba_head_is_rmpp(head) && head->rmpp.rmpp_type != RMPP_TYPE_DATA)
		return;

	iba_common_turn((MAD_COMMON *)head, status);
	BSWAP_MAD_HEADER((MAD *)head);
	if (ib_is_mad_class_rmpp(head->mad.mgmt_class))
		head->rmpp = (struct ib_rmpp_hdr){};

	iba_port_lock(port);
	iba_record_refused(iba_peer_find(port, &source), head);
	if (answer && !notice)
		iba_packet_send_control(&port->qp1, &packet);
	iba_port_send_and_unlock(port);
}

/* Queues a message for @reg, or counts a drop and returns an error. */
static int enqueue(struct iba_registration *reg, struct iba_dgrm *message)
{
	int err;

	if (message->account != &reg->owner.account) {
		if (!can_afford(reg, message))
			return -ENOBUFS;
		iba_message_move(message, &reg->owner);
	}
	if (reg->attr.at_most_once)
		iba_cb(message)->queued.at = iba_wheel_now();
	err = iba_inbox_add(&reg->inbox, message);
	if (err)
		drop_at_limit(reg, message, err);
	else
		iba_registration_wake(reg);
	return err;
}

static bool offer(struct iba_registration *reg, struct iba_dgrm *message)
{
	if (!enqueue(reg, message))
		return true;
	iba_message_discard(message);
	return false;
}

/* Gives a copy of a notice to each processor after @first. Returns whether any took it. */
static bool offer_copies(struct iba_registration *first, struct iba_dgrm *message)
{
	const struct iba_label label = label_of(message);
	struct iba_registration *reg = first;
	struct iba_dgrm *copy;
	bool taken = false;

	list_for_each_entry_continue_rcu(reg, &first->group->members, member) {
		if (!iba_member_takes(reg, &label) || !can_afford(reg, message))
			continue;
		copy = iba_message_copy(message);
		if (copy)
			taken |= offer(reg, copy);
		else
			iba_message_drop(message, IBA_DROP_NO_MEMORY);
	}
	return taken;
}

/* Under RCU, and see &struct iba_owner_ops. Copying a long notice takes too long for the lock. */
bool iba_deliver_reassembled(struct iba_owner *owner, struct iba_dgrm *message,
			     struct iba_port *port)
	__must_hold(&port->lock)
{
	struct iba_registration *reg = iba_registration_of(owner);
	bool taken = false;
	int err;

	iba_cb(message)->message.pkey = iba_sender_pkey(port, message->element.PkeyIndex);
	if (iba_method_is_notice(iba_cb(message)->message.method)) {
		iba_port_send_and_unlock(port);
		taken = offer_copies(reg, message);
		iba_port_lock(port);
	}
	err = enqueue(reg, message);
	if (!err)
		return true;
	/* A STOP would end the sender's query, and the next try may well find memory. */
	if (err == -ENOMEM && !taken && MAD_IS_REQUEST(iba_message_mad(message))) {
		iba_port_send_and_unlock(port);
		refuse_request(message, MAD_STATUS_BUSY, true);
		iba_port_lock(port);
	}
	iba_message_discard(message);
	return taken;
}

/* Likewise. The message may have been passed on to any member after @owner. */
void iba_deliver_repeated(struct iba_owner *owner, const struct iba_arrival *arrival)
{
	struct iba_registration *reg = iba_registration_of(owner);

	list_for_each_entry_from_rcu(reg, &iba_registration_of(owner)->group->members, member)
		if (reg->attr.at_most_once)
			iba_once_repeated(reg, arrival);
}

/* Has the sender of a request try again. */
void iba_deliver_busy(struct iba_registration *reg, struct iba_dgrm *request, int err)
{
	drop_at_limit(reg, request, err);
	rcu_read_lock();
	refuse_request(request, MAD_STATUS_BUSY, true);
	rcu_read_unlock();
}

static void offer_after(struct iba_group *group, u64 after_id, struct iba_dgrm *message)
{
	bool request = MAD_IS_REQUEST(iba_message_mad(message));
	struct iba_label label = label_of(message);
	struct iba_registration *reg = iba_group_next(group, after_id, &label);

	if (reg) {
		if (iba_method_is_notice(label.method))
			offer_copies(reg, message);
		if (!enqueue(reg, message))
			return;
		/* RMPP has acknowledged it, so its sender must be told. */
		if (label.sar && request)
			refuse_request(message, MAD_STATUS_BUSY, true);
		iba_message_discard(message);
		return;
	}

	label.any_pkey = true;
	iba_message_drop(message, iba_group_next(group, after_id, &label) ? IBA_DROP_PARTITION :
									    IBA_DROP_NO_CONSUMER);
	if (request)
		refuse_request(message, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB,
			       label.method == MMTHD_GET || label.method == MMTHD_SET);
	iba_message_discard(message);
}

/* Under RCU. Takes over a message that came in one packet, outside RMPP. @group may be NULL. */
void iba_deliver_unsolicited(struct iba_group *group, struct iba_dgrm *message)
{
	offer_after(group, 0, message);
}

/* Takes over a message that @reg does not want. */
void iba_deliver_onward(struct iba_registration *reg, struct iba_dgrm *message)
{
	rcu_read_lock();
	offer_after(reg->group, reg->id, message);
	rcu_read_unlock();
}
