// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The send queue. A packet leaves while it is being posted. What stays in the
 * queue is its outcome, until that is reported, and its claim on a slot and on
 * an address handle, until the consumer has polled a completion at or after it.
 */
#include "internal.h"

static struct softhca_send *qp_send(struct softhca_qp *qp, u32 counter)
{
	return &qp->sends[counter & qp->sq.mask];
}

/* Let go of the address handles of the sends before @end. */
void softhca_send_release(struct softhca_qp *qp, u32 end)
{
	u32 i;

	lockdep_assert_held(&qp->fabric->lock);
	for (i = qp->sq.polled; i != end; i++) {
		struct softhca_send *send = qp_send(qp, i);

		if (send->ah)
			send->ah->sends--;
		send->ah = NULL;
	}
}

/* Report every send that has been posted. An unsignalled one shows only if it failed. */
void softhca_send_report(struct softhca_qp *qp)
{
	while (qp->sq.reported != qp->sq.posted) {
		const struct softhca_send *send = qp_send(qp, qp->sq.reported++);
		const struct ib_wc wc = {
			.wr_id = send->wr_id,
			.status = send->status,
			.opcode = IB_WC_SEND,
			.qp = &qp->ibqp,
		};

		if (send->signalled || send->status != IB_WC_SUCCESS)
			softhca_cq_push(&qp->sq, &wc);
	}
}

/* Copy the message into the fabric's frame, and return its length. */
static int send_gather(struct softhca_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_sge *sge;
	u32 len = 0;

	for (sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->lkey != SOFTHCA_LKEY || sge->length > IBA_SOFTHCA_MTU - len)
			return -EINVAL;
		memcpy(qp->fabric->frame + len, softhca_sge_address(sge), sge->length);
		len += sge->length;
	}
	return len;
}

static bool send_is_valid(const struct softhca_qp *qp, const struct ib_send_wr *wr)
{
	if (qp->state != IB_QPS_RTS && qp->state != IB_QPS_SQE && qp->state != IB_QPS_ERR)
		return false;
	if (wr->opcode != IB_WR_SEND || wr->send_flags & IB_SEND_INLINE ||
	    wr->num_sge > qp->sq.max_sge)
		return false;
	return ud_wr(wr)->ah && ud_wr(wr)->ah->pd == qp->ibqp.pd;
}

static bool send_verb_fails(struct softhca_qp *qp, enum iba_softhca_verb verb)
{
	return qp->ibqp.qp_num && softhca_port_verb_fails(qp->port, verb);
}

static enum ib_wc_status send_execute(struct softhca_qp *qp, const struct ib_ud_wr *wr, u32 len)
{
	if (qp->state != IB_QPS_RTS)
		return IB_WC_WR_FLUSH_ERR;
	if (send_verb_fails(qp, IBA_SOFTHCA_SEND_COMPLETION)) {
		if (softhca_qp_is_ud(qp))
			qp->state = IB_QPS_SQE;
		return IB_WC_GENERAL_ERR;
	}
	softhca_wire_send(qp, wr, len);
	return IB_WC_SUCCESS;
}

static int send_post(struct softhca_qp *qp, const struct ib_send_wr *wr)
{
	struct softhca_send send = {
		.wr_id = wr->wr_id,
		.signalled = qp->signal_all || wr->send_flags & IB_SEND_SIGNALED,
	};
	int len;

	if (!send_is_valid(qp, wr))
		return -EINVAL;
	if (softhca_queue_full(&qp->sq) || send_verb_fails(qp, IBA_SOFTHCA_POST_SEND))
		return -ENOMEM;
	len = send_gather(qp, wr);
	if (len < 0)
		return len;

	/* The queue pair may break meanwhile, so the send joins the queue only afterwards. */
	send.status = send_execute(qp, ud_wr(wr), len);
	if (softhca_qp_is_ud(qp) && qp->state != IB_QPS_ERR) {
		send.ah = softhca_ah_of(ud_wr(wr)->ah);
		send.ah->sends++;
	}
	*qp_send(qp, qp->sq.posted++) = send;

	/* Completions keep their order, so a flush takes along what a stall held back. */
	if (!qp->port->stalled || !softhca_qp_is_ud(qp) || qp->state == IB_QPS_ERR ||
	    send.status == IB_WC_WR_FLUSH_ERR)
		softhca_send_report(qp);
	return 0;
}

int softhca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr)
{
	struct softhca_qp *qp = softhca_qp_of(ibqp);
	struct iba_softhca_fabric *fabric = qp->fabric;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&fabric->wire_lock, flags);
	spin_lock(&fabric->lock);
	for (; wr && !err; wr = wr->next) {
		err = send_post(qp, wr);
		if (err)
			*bad_wr = wr;
	}
	spin_unlock(&fabric->lock);
	spin_unlock_irqrestore(&fabric->wire_lock, flags);
	return err;
}
