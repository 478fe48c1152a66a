// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A registration's worker, and the way of an unsolicited message to it.
 */
#include <linux/rculist.h>

#include "claim.h"
#include "deliver.h"
#include "main.h"
#include "message.h"
#include "packet.h"
#include "port.h"
#include "stats.h"

/* Unsolicited messages between two looks at the completions and responses. */
#define RING_BATCH	64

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
		report.peer.gid = iba_gid_to_wire(&element->GRHInfo.DestGID);
	else
		report.peer.lid = element->RemoteLID;
	return report;
}

static void count_drop(const struct iba_dgrm *message, enum iba_counter reason)
{
	struct iba_report report = report_on(message);

	iba_drop(reason, report.port_guid, &report.peer, report.tid);
}

static void drop_at_limit(const struct iba_service *service, const struct iba_dgrm *message,
			  int err)
{
	struct iba_report report = report_on(message);

	count_drop(message, err == -ENOSPC ? IBA_DROP_QUEUE_FULL : IBA_DROP_RECV_BYTES);
	report.err = err;
	iba_service_report(service, &report);
}

/* Whether @service may be charged for @message. If not, that is counted as a drop. */
static bool can_afford(const struct iba_service *service, struct iba_dgrm *message)
{
	if (iba_service_has_room(service, iba_cb(message)->message.bytes))
		return true;
	drop_at_limit(service, message, -ENOBUFS);
	return false;
}

/* Queues a message for @service, or drops it and returns false. */
bool iba_deliver_offer(struct iba_service *service, struct iba_dgrm *message)
{
	if (message->account != &service->account) {
		if (!can_afford(service, message))
			goto discard;
		iba_message_move(message, service);
	}
	if (iba_fifo_set(&service->ring_in, iba_fifo_word_from_ptr(message))) {
		drop_at_limit(service, message, -ENOSPC);
		goto discard;
	}
	queue_work(iba_callback_wq, &service->work);
	return true;

discard:
	iba_message_discard(message);
	return false;
}

/* Gives a copy of a notice to each processor after @first. Returns whether any took it. */
bool iba_deliver_copies(struct iba_service *first, struct iba_dgrm *message)
{
	const struct iba_cb *cb = iba_cb(message);
	struct iba_service *service = first;
	struct iba_dgrm *copy;
	bool taken = false;

	list_for_each_entry_continue_rcu(service, &first->group->members, member) {
		if (!iba_member_takes(service, message->element.PortGuid, cb->message.method,
				      cb->message.reassembled) || !can_afford(service, message))
			continue;
		copy = iba_message_copy(message);
		if (copy)
			taken |= iba_deliver_offer(service, copy);
		else
			count_drop(message, IBA_DROP_NO_MEMORY);
	}
	return taken;
}

/* Answers a Get or Set as ib_mad would have, had we not claimed the method. */
static void refuse_request(struct iba_dgrm *message)
{
	struct iba_port *port = iba_port_find(message->element.PortGuid);
	const MAD_RMPP *mad = iba_message_mad(message);
	struct ib_mad_send_buf *packet;
	struct iba_addr addr;
	struct iba_head head;

	if (!port || iba_addr_from_element(&addr, port, &message->element))
		return;
	memcpy(&head, mad, sizeof(head));
	if (iba_head_is_rmpp(&head) && head.rmpp.rmpp_type != RMPP_TYPE_DATA)
		return;

	BSWAP_MAD_HEADER((MAD *)&head);
	head.mad.method = MMTHD_GET_RESP;
	head.mad.status = cpu_to_be16(MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	if (ib_is_mad_class_rmpp(head.mad.mgmt_class))
		head.rmpp = (struct ib_rmpp_hdr){};

	packet = iba_packet_alloc(port, &addr, &head, IB_MAD_BLOCK_SIZE);
	if (packet)
		memcpy(packet->mad + sizeof(head), (const void *)mad + sizeof(head),
		       IB_MAD_BLOCK_SIZE - sizeof(head));
	iba_port_lock(port);
	iba_packet_post_control(port, packet, &addr, NULL);
	iba_port_unlock(port);
}

static void offer_after(struct iba_group *group, u64 after_id, struct iba_dgrm *message)
{
	const struct iba_cb *cb = iba_cb(message);
	u8 method = cb->message.method;
	struct iba_service *service;

	service = iba_group_next(group, after_id, message->element.PortGuid, method,
				 cb->message.reassembled);
	if (!service) {
		count_drop(message, IBA_DROP_NO_CONSUMER);
		if (method == MMTHD_GET || method == MMTHD_SET)
			refuse_request(message);
		iba_message_discard(message);
		return;
	}
	if (iba_method_is_notice(method))
		iba_deliver_copies(service, message);
	iba_deliver_offer(service, message);
}

/* Takes over a message that came in one packet, outside RMPP. */
void iba_deliver_unsolicited(struct iba_group *group, struct iba_dgrm *message)
{
	offer_after(group, 0, message);
}

static FSTATUS call_receive(struct iba_service *service, struct iba_dgrm *message)
{
	if (READ_ONCE(service->leaving) || !service->attr.receive)
		return FNOT_DONE;
	iba_count(IBA_DELIVERED);
	switch (service->attr.receive(service->attr.context, &message->element)) {
	case FPENDING:
		return FPENDING;
	case FREJECT:
	case FNOT_FOUND:
		return FREJECT;
	default:
		return FCOMPLETED;
	}
}

static void run_response(struct iba_service *service, struct iba_event *event)
{
	struct iba_dgrm *message = iba_dgrm_of_event(event);
	FSTATUS verdict = call_receive(service, message);

	if (verdict == FNOT_DONE)
		count_drop(message, IBA_DROP_NO_CONSUMER);
	if (verdict != FPENDING)
		iba_pool_put(&message->element);
}

void iba_deliver_response(struct iba_service *service, IBT_DGRM_ELEMENT *response)
{
	struct iba_dgrm *message = container_of(response, struct iba_dgrm, element);

	iba_service_queue(service, &iba_cb(message)->event, run_response);
}

static void run_unsolicited(struct iba_service *service, struct iba_dgrm *message)
{
	const struct iba_cb cb = *iba_cb(message);
	bool swap = service->attr.sar && !cb.message.reassembled;
	FSTATUS verdict;

	if (swap)
		BSWAP_RMPP_HEADER(&iba_message_mad(message)->RmppHdr);
	verdict = call_receive(service, message);
	if (verdict == FPENDING)
		return;

	if (verdict == FCOMPLETED || iba_method_is_notice(cb.message.method)) {
		if (verdict == FNOT_DONE)
			count_drop(message, IBA_DROP_NO_CONSUMER);
		iba_pool_put(&message->element);
		return;
	}
	if (swap)
		BSWAP_RMPP_HEADER(&iba_message_mad(message)->RmppHdr);
	rcu_read_lock();
	offer_after(service->group, service->id, message);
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

static void run_events(struct iba_service *service, unsigned long *turn)
{
	struct iba_event *event, *next;

	llist_for_each_entry_safe(event, next, llist_reverse_order(llist_del_all(&service->events)),
				  node) {
		event->run(service, event);
		give_way(turn);
	}
}

/* Returns true if it stopped before the ring was empty. */
static bool run_ring(struct iba_service *service, unsigned long *turn)
{
	struct iba_dgrm *message;
	int i;

	for (i = 0; i < RING_BATCH; i++) {
		message = iba_fifo_word_to_ptr(iba_fifo_get(&service->ring_out));
		if (!message)
			return false;
		run_unsolicited(service, message);
		iba_fifo_complete(&service->ring_in, 1);
		give_way(turn);
	}
	return true;
}

/* Handles all that was queued when it began. Whoever queues more queues the work too. */
void iba_deliver_work(struct work_struct *work)
{
	struct iba_service *service = container_of(work, struct iba_service, work);
	unsigned long turn = jiffies;

	do {
		run_events(service, &turn);
	} while (run_ring(service, &turn));
}

bool iba_deliver_in_callback(void)
{
	struct work_struct *work = current_work();

	return work && work->func == iba_deliver_work;
}
