// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A registration's worker, and the way of an unsolicited message to it.
 */
#include <linux/rculist.h>

#include "gsi/agent/claim.h"
#include "gsi/agent/deliver.h"
#include "gsi/base/workers.h"
#include "gsi/link/address.h"
#include "gsi/link/message.h"
#include "gsi/link/packet.h"

/* Unsolicited messages between two looks at the completions and responses. */
#define RING_BATCH	64

/* Every processor gets a notice. Anything else goes to one responder after another. */
static bool is_notice(u8 method)
{
	return method == MMTHD_TRAP || method == MMTHD_REPORT;
}

static struct iba_report report_on(const struct iba_dgrm *message)
{
	const IBT_DGRM_ELEMENT *element = &message->element;
	const MAD_COMMON *common = &iba_message_mad(message)->common;
	struct iba_report report = {
		.kind = IBA_GSI_ERROR_LIMIT,
		.port_guid = element->PortGuid,
		.tid = common->TransactionID,
		.method = common->mr.AsReg8,
	};

	if (element->GlobalRoute)
		report.dest.gid = iba_gid_to_wire(&element->GRHInfo.DestGID);
	else
		report.dest.lid = element->RemoteLID;
	return report;
}

static void count_drop(const struct iba_dgrm *message, enum iba_counter reason)
{
	struct iba_report report = report_on(message);

	iba_drop(reason, report.port_guid, &report.dest, report.tid);
}

static void drop_at_limit(const struct iba_registration *reg, const struct iba_dgrm *message,
			  int err)
{
	struct iba_report report = report_on(message);

	count_drop(message, err == -ENOSPC ? IBA_DROP_QUEUE_FULL : IBA_DROP_RECV_BYTES);
	report.err = err;
	reg->owner.ops->report(&reg->owner, &report);
}

/* Whether @reg may be charged for @message. If not, that is counted as a drop. */
static bool can_afford(const struct iba_registration *reg, struct iba_dgrm *message)
{
	if (iba_owner_has_room(&reg->owner, iba_cb(message)->message.bytes))
		return true;
	drop_at_limit(reg, message, -ENOBUFS);
	return false;
}

/* Queues a message for @reg, or drops it and returns false. */
static bool offer(struct iba_registration *reg, struct iba_dgrm *message)
{
	if (message->account != &reg->owner.account) {
		if (!can_afford(reg, message))
			goto discard;
		iba_message_move(message, &reg->owner);
	}
	if (iba_fifo_set(&reg->ring_in, iba_fifo_word_from_ptr(message))) {
		drop_at_limit(reg, message, -ENOSPC);
		goto discard;
	}
	queue_work(iba_callback_wq, &reg->work);
	return true;

discard:
	iba_message_discard(message);
	return false;
}

/* Gives a copy of a notice to each processor after @first. Returns whether any took it. */
static bool offer_copies(struct iba_registration *first, struct iba_dgrm *message)
{
	const struct iba_cb *cb = iba_cb(message);
	struct iba_registration *reg = first;
	struct iba_dgrm *copy;
	bool taken = false;

	list_for_each_entry_continue_rcu(reg, &first->group->members, member) {
		if (!iba_member_takes(reg, message->element.PortGuid, cb->message.method,
				      cb->message.reassembled) || !can_afford(reg, message))
			continue;
		copy = iba_message_copy(message);
		if (copy)
			taken |= offer(reg, copy);
		else
			count_drop(message, IBA_DROP_NO_MEMORY);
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

	if (is_notice(iba_cb(message)->message.method)) {
		iba_port_send_and_unlock(port);
		taken = offer_copies(reg, message);
		iba_port_lock(port);
	}
	return offer(reg, message) || taken;
}

/* Answers a Get or Set as ib_mad would have, had we not claimed the method. */
static void refuse_request(struct iba_dgrm *message)
{
	struct iba_port *port = iba_port_find(message->element.PortGuid);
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

	BSWAP_MAD_HEADER((MAD *)head);
	head->mad.method = MMTHD_GET_RESP;
	head->mad.status = cpu_to_be16(MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	if (ib_is_mad_class_rmpp(head->mad.mgmt_class))
		head->rmpp = (struct ib_rmpp_hdr){};

	iba_port_lock(port);
	iba_packet_send_control(&port->qp1, &packet);
	iba_port_send_and_unlock(port);
}

static void offer_after(struct iba_group *group, u64 after_id, struct iba_dgrm *message)
{
	const struct iba_cb *cb = iba_cb(message);
	u8 method = cb->message.method;
	struct iba_registration *reg;

	reg = iba_group_next(group, after_id, message->element.PortGuid, method,
			     cb->message.reassembled);
	if (!reg) {
		count_drop(message, IBA_DROP_NO_CONSUMER);
		if (method == MMTHD_GET || method == MMTHD_SET)
			refuse_request(message);
		iba_message_discard(message);
		return;
	}
	if (is_notice(method))
		offer_copies(reg, message);
	offer(reg, message);
}

/* Under RCU. Takes over a message that came in one packet, outside RMPP. @group may be NULL. */
void iba_deliver_unsolicited(struct iba_group *group, struct iba_dgrm *message)
{
	offer_after(group, 0, message);
}

static FSTATUS call_receive(struct iba_registration *reg, struct iba_dgrm *message)
{
	if (READ_ONCE(reg->leaving) || !reg->attr.receive)
		return FNOT_DONE;
	iba_count_by_guid(message->element.PortGuid, IBA_DELIVERED);
	switch (reg->attr.receive(reg->attr.context, &message->element)) {
	case FPENDING:
		return FPENDING;
	case FREJECT:
	case FNOT_FOUND:
		return FREJECT;
	default:
		return FCOMPLETED;
	}
}

/* The caller holds a port's lock, which deregistering takes before it waits for the worker. */
void iba_deliver_upcall(struct iba_registration *reg, struct iba_upcall *upcall,
			iba_upcall_fn run)
{
	upcall->run = run;
	if (llist_add(&upcall->node, &reg->upcalls))
		queue_work(iba_callback_wq, &reg->work);
}

static void run_response(struct iba_owner *owner, struct iba_upcall *upcall)
{
	struct iba_dgrm *message = iba_dgrm_of_upcall(upcall);
	FSTATUS verdict = call_receive(iba_registration_of(owner), message);

	if (verdict == FNOT_DONE)
		count_drop(message, IBA_DROP_NO_CONSUMER);
	if (verdict != FPENDING)
		iba_pool_put(&message->element);
}

void iba_deliver_response(struct iba_owner *owner, struct iba_dgrm *response)
{
	iba_deliver_upcall(iba_registration_of(owner), &iba_cb(response)->upcall, run_response);
}

static void run_unsolicited(struct iba_registration *reg, struct iba_dgrm *message)
{
	const struct iba_cb cb = *iba_cb(message);
	bool swap = reg->attr.sar && !cb.message.reassembled;
	FSTATUS verdict;

	if (swap)
		BSWAP_RMPP_HEADER(&iba_message_mad(message)->RmppHdr);
	verdict = call_receive(reg, message);
	if (verdict == FPENDING)
		return;

	if (verdict == FCOMPLETED || is_notice(cb.message.method)) {
		if (verdict == FNOT_DONE)
			count_drop(message, IBA_DROP_NO_CONSUMER);
		iba_pool_put(&message->element);
		return;
	}
	if (swap)
		BSWAP_RMPP_HEADER(&iba_message_mad(message)->RmppHdr);
	rcu_read_lock();
	offer_after(reg->group, reg->id, message);
	rcu_read_unlock();
}

/*
 * A callback that posts wakes ib_mad's worker. Giving way to it after each one
 * would cost two task switches a message, so the worker keeps its turn for a tick.
 */
static void give_way(unsigned long *turn)
{
	if (!time_after(jiffies, *turn))
		return;
	cond_resched();
	*turn = jiffies;
}

static void run_upcalls(struct iba_registration *reg, unsigned long *turn)
{
	struct llist_node *oldest = llist_reverse_order(llist_del_all(&reg->upcalls));
	struct iba_upcall *upcall, *next;

	llist_for_each_entry_safe(upcall, next, oldest, node) {
		upcall->run(&reg->owner, upcall);
		give_way(turn);
	}
}

/* Returns true if it stopped before the ring was empty. */
static bool run_ring(struct iba_registration *reg, unsigned long *turn)
{
	struct iba_dgrm *message;
	int i;

	for (i = 0; i < RING_BATCH; i++) {
		message = iba_fifo_word_to_ptr(iba_fifo_get(&reg->ring_out));
		if (!message)
			return false;
		run_unsolicited(reg, message);
		iba_fifo_complete(&reg->ring_in, 1);
		give_way(turn);
	}
	return true;
}

/* Handles all that was queued when it began. Whoever queues more queues the work too. */
void iba_deliver_work(struct work_struct *work)
{
	struct iba_registration *reg = container_of(work, struct iba_registration, work);
	unsigned long turn = jiffies;

	do {
		run_upcalls(reg, &turn);
	} while (run_ring(reg, &turn));
}

bool iba_deliver_in_callback(void)
{
	struct work_struct *work = current_work();

	return work && work->func == iba_deliver_work;
}
