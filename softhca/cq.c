// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include <linux/slab.h>

#include "internal.h"

/**
 * struct softhca_cqe - a completion that waits to be polled
 * @wc: what the consumer gets
 * @queue: the queue of its work request
 * @reported: that queue's count of reported work requests, this one included
 */
struct softhca_cqe {
	struct ib_wc wc;
	struct softhca_queue *queue;
	u32 reported;
};

static struct softhca_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct softhca_cq, ibcq);
}

static struct softhca_cqe *cq_entry(struct softhca_cq *cq, u32 n)
{
	n += cq->first;
	return &cq->ring[n < cq->ibcq.cqe ? n : n - cq->ibcq.cqe];
}

/*
 * Report the latest work request that @queue counts as reported. A completion
 * queue that has overrun takes nothing more, and breaks each queue pair that
 * tries. That flushes @queue, so the caller must read its counters afresh.
 */
void softhca_cq_push(struct softhca_queue *queue, const struct ib_wc *wc)
{
	struct ib_cq *ibcq = queue->cq;
	struct softhca_cq *cq = to_cq(ibcq);

	lockdep_assert_held(&cq->fabric->lock);
	if (unlikely(cq->count == ibcq->cqe && !cq->overrun)) {
		dev_err(&ibcq->device->dev, "a completion queue of %d entries has overrun\n",
			ibcq->cqe);
		cq->overrun = true;
	}
	if (unlikely(cq->overrun)) {
		softhca_qp_break(softhca_qp_of(wc->qp));
		return;
	}

	*cq_entry(cq, cq->count++) = (struct softhca_cqe) {
		.wc = *wc,
		.queue = queue,
		.reported = queue->reported,
	};
	if (cq->armed) {
		cq->armed = false;
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	}
}

/* Take back the completions of @queue that have not been polled. */
void softhca_cq_purge(const struct softhca_queue *queue)
{
	struct softhca_cq *cq = to_cq(queue->cq);
	u32 i, kept = 0;

	lockdep_assert_held(&cq->fabric->lock);
	for (i = 0; i < cq->count; i++)
		if (cq_entry(cq, i)->queue != queue)
			*cq_entry(cq, kept++) = *cq_entry(cq, i);
	cq->count = kept;
}

static int softhca_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			     IBA_COMPAT_CQ_ATTRS *attrs)
{
	struct softhca_cq *cq = to_cq(ibcq);

	if (attr->flags)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > ibcq->device->attrs.max_cqe)
		return -EINVAL;
	cq->ring = kvmalloc_array(attr->cqe, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring)
		return -ENOMEM;
	cq->fabric = softhca_node_of(ibcq->device)->fabric;
	ibcq->cqe = attr->cqe;
	return 0;
}

static int softhca_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	kvfree(to_cq(ibcq)->ring);
	return 0;
}

static int softhca_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct softhca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int n;

	spin_lock_irqsave(&cq->fabric->lock, flags);
	for (n = 0; n < budget && cq->count; n++) {
		const struct softhca_cqe *cqe = cq_entry(cq, 0);
		struct softhca_qp *qp = softhca_qp_of(cqe->wc.qp);

		wc[n] = cqe->wc;
		if (cqe->queue == &qp->sq)
			softhca_send_release(qp, cqe->reported);
		cqe->queue->polled = cqe->reported;
		if (++cq->first == ibcq->cqe)
			cq->first = 0;
		cq->count--;
	}
	spin_unlock_irqrestore(&cq->fabric->lock, flags);
	return n;
}

static int softhca_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags notify)
{
	struct softhca_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->fabric->lock, flags);
	cq->armed = true;
	missed = cq->count && (notify & IB_CQ_REPORT_MISSED_EVENTS);
	spin_unlock_irqrestore(&cq->fabric->lock, flags);
	return missed;
}

const struct ib_device_ops softhca_cq_ops = {
	.create_cq = softhca_create_cq,
	.destroy_cq = softhca_destroy_cq,
	.poll_cq = softhca_poll_cq,
	.req_notify_cq = softhca_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, softhca_cq, ibcq),
};
