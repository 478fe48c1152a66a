// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A registration's worker, which makes all of its callbacks, one at a time.
 */
#include "gsi/agent/deliver.h"
#include "gsi/agent/reply.h"
#include "gsi/link/message.h"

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

static void run_response(struct iba_owner *owner, struct iba_upcall *upcall)
{
	struct iba_dgrm *message = iba_dgrm_of_upcall(upcall);
	FSTATUS verdict = call_receive(iba_registration_of(owner), message);

	if (verdict == FNOT_DONE)
		iba_message_drop(message, IBA_DROP_NO_CONSUMER);
	if (verdict != FPENDING)
		iba_pool_put(&message->element);
}

void iba_worker_respond(struct iba_owner *owner, struct iba_dgrm *response)
{
	iba_registration_upcall(iba_registration_of(owner), &iba_cb(response)->upcall,
				run_response);
}

/* Returns false if the request is a repeat or has been turned away, and is only to be put. */
static bool admit_request(struct iba_registration *reg, struct iba_dgrm *request)
{
	int err;

	if (reg->attr.at_most_once)
		err = iba_once_begin(reg, request);
	else
		err = iba_inbox_may_reply(&reg->inbox) ? 0 : -EBUSY;
	if (err == -EALREADY)
		return false;
	/* The next responder may have room. */
	if (!err || READ_ONCE(reg->leaving))
		return true;
	iba_deliver_busy(reg, request, err);
	return false;
}

static void run_unsolicited(struct iba_registration *reg, struct iba_dgrm *message)
{
	const struct iba_cb cb = *iba_cb(message);
	bool swap = reg->attr.sar && !cb.message.reassembled;
	FSTATUS verdict;

	if (iba_mad_is_request(&iba_message_mad(message)->common) && !admit_request(reg, message)) {
		iba_pool_put(&message->element);
		return;
	}

	if (swap)
		BSWAP_RMPP_HEADER(&iba_message_mad(message)->RmppHdr);
	verdict = call_receive(reg, message);
	if (verdict == FPENDING)
		return;
	if (verdict != FCOMPLETED)
		iba_once_rejected(message);

	if (verdict == FCOMPLETED || iba_method_is_notice(cb.message.method)) {
		if (verdict == FNOT_DONE)
			iba_message_drop(message, IBA_DROP_NO_CONSUMER);
		iba_pool_put(&message->element);
		return;
	}
	if (swap)
		BSWAP_RMPP_HEADER(&iba_message_mad(message)->RmppHdr);
	iba_deliver_onward(reg, message);
}

static void run_upcalls(struct iba_registration *reg)
{
	struct iba_upcall *upcall, *next;
	struct llist_node *oldest;

	if (llist_empty(&reg->upcalls))
		return;
	oldest = llist_reverse_order(llist_del_all(&reg->upcalls));
	llist_for_each_entry_safe(upcall, next, oldest, node) {
		upcall->run(&reg->owner, upcall);
		iba_ration_step(&reg->ration, &reg->leaving);
	}
}

/* Handles all that was queued when it began. Whoever queues more queues the work too. */
void iba_worker_run(struct work_struct *work)
{
	struct iba_registration *reg = container_of(work, struct iba_registration, work);
	/* Pairs with iba_registration_drain(): nothing is queued after this is set. */
	bool last = smp_load_acquire(&reg->closed);
	struct iba_dgrm *message;

	iba_ration_begin(&reg->ration);
	for (;;) {
		iba_news_tell(reg);
		run_upcalls(reg);
		if (reg->attr.at_most_once && !READ_ONCE(reg->leaving))
			iba_once_expire(reg);
		message = iba_inbox_next(&reg->inbox);
		if (!message)
			break;
		run_unsolicited(reg, message);
		iba_ration_step(&reg->ration, &reg->leaving);
	}
	iba_ration_pay(&reg->ration, &reg->leaving);
	if (last)
		complete(&reg->drained);
}

bool iba_worker_is_current(void)
{
	struct work_struct *work = current_work();

	return work && work->func == iba_worker_run;
}
