// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a queue pair: its number, its port and its states. */
#include <linux/slab.h>

#include "internal.h"

/* Wider than 16 bits, so that a consumer which cuts a number short is found out. */
#define FIRST_UD_QPN	0x10000
/* The next one means multicast. */
#define LAST_UD_QPN	(IB_MULTICAST_QPN - 1)

struct softhca_qp *softhca_qp_find(struct iba_softhca_port *port, u32 qpn)
{
	struct softhca_qp *qp;

	lockdep_assert_held(&port->fabric->lock);
	list_for_each_entry(qp, &port->qps, port_entry)
		if (qp->ibqp.qp_num == qpn)
			return qp;
	return NULL;
}

/*
 * Numbers count up through the whole fabric. So the two ends of an exchange
 * differ, and a packet for a destroyed queue pair does not reach its successor.
 */
static u32 qp_next_number(struct softhca_node *node)
{
	struct iba_softhca_fabric *fabric = node->fabric;
	u32 qpn;

	do {
		qpn = FIRST_UD_QPN + fabric->ud_qps_made++ % (LAST_UD_QPN - FIRST_UD_QPN + 1);
	} while (softhca_qp_find(&node->ports[0], qpn) ||
		 softhca_qp_find(&node->ports[node->nports - 1], qpn));
	return qpn;
}

static void qp_join_port(struct softhca_qp *qp, struct iba_softhca_port *port)
{
	qp->port = port;
	list_add_tail(&qp->port_entry, &port->qps);
	port->counters.queue_pairs += softhca_qp_is_ud(qp);
}

static void qp_leave_port(struct softhca_qp *qp)
{
	list_del(&qp->port_entry);
	qp->port->counters.queue_pairs -= softhca_qp_is_ud(qp);
}

static void queue_discard(struct softhca_queue *queue)
{
	softhca_cq_purge(queue);
	queue->polled = 0;
	queue->reported = 0;
	queue->posted = 0;
}

static void qp_set_state(struct softhca_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->fabric->lock);
	qp->state = state;
	if (state != IB_QPS_ERR && state != IB_QPS_RESET)
		return;

	softhca_send_release(qp, qp->sq.posted);
	if (state == IB_QPS_ERR) {
		softhca_send_report(qp);
		softhca_recv_flush(qp);
	} else {
		queue_discard(&qp->sq);
		queue_discard(&qp->rq);
		qp->filled = 0;
	}
}

/* A handler may take a lock under which its owner posts, so none of ours can be held. */
static void qp_raise_fatal(struct work_struct *work)
{
	struct ib_qp *ibqp = &container_of(work, struct softhca_qp, fatal_work)->ibqp;
	struct ib_event event = {
		.device = ibqp->device,
		.element.qp = ibqp,
		.event = IB_EVENT_QP_FATAL,
	};

	if (!ibqp->event_handler)
		return;
	/* Some drivers call it from an interrupt: let the kernel catch one that sleeps. */
	local_bh_disable();
	ibqp->event_handler(&event, ibqp->qp_context);
	local_bh_enable();
}

void softhca_qp_break(struct softhca_qp *qp)
{
	if (qp->state == IB_QPS_ERR)
		return;
	qp_set_state(qp, IB_QPS_ERR);
	queue_work(ib_wq, &qp->fatal_work);
}

/**
 * iba_softhca_break_qp() - give a UD queue pair a fatal error
 * @port: its port
 * @qpn: its number, or 0 for every UD queue pair of the port
 *
 * The queue pair is in the error state, and flushed, when this returns. Its
 * event handler gets %IB_EVENT_QP_FATAL from a worker, before or after the
 * flushes are polled. One that is in the error state already is left alone.
 *
 * Context: Any context, a hook included.
 * Return: 0, or -ENOENT if the port has no such queue pair.
 */
int iba_softhca_break_qp(struct iba_softhca_port *port, u32 qpn)
{
	struct softhca_qp *qp;
	unsigned long flags;
	int err = -ENOENT;

	spin_lock_irqsave(&port->fabric->lock, flags);
	list_for_each_entry(qp, &port->qps, port_entry) {
		if (softhca_qp_is_ud(qp) && (!qpn || qp->ibqp.qp_num == qpn)) {
			softhca_qp_break(qp);
			err = 0;
		}
	}
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return err;
}
EXPORT_SYMBOL(iba_softhca_break_qp);

/**
 * iba_softhca_qp() - find a queue pair by its number
 * @port: its port
 * @qpn: its number
 *
 * No reference is taken, so the caller must know that its owner will not destroy it.
 *
 * Context: Any context.
 * Return: The queue pair, or NULL.
 */
struct ib_qp *iba_softhca_qp(struct iba_softhca_port *port, u32 qpn)
{
	struct softhca_qp *qp;
	unsigned long flags;

	spin_lock_irqsave(&port->fabric->lock, flags);
	qp = softhca_qp_find(port, qpn);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return qp ? &qp->ibqp : NULL;
}
EXPORT_SYMBOL(iba_softhca_qp);

/* Returns the queue's ring, whose length is a power of two. */
static void *queue_init(struct softhca_queue *queue, struct ib_cq *cq, u32 depth, u32 max_sge,
			size_t entry_size)
{
	queue->cq = cq;
	queue->depth = depth;
	queue->max_sge = max_sge;
	queue->mask = roundup_pow_of_two(depth ?: 1) - 1;
	return kvcalloc(queue->mask + 1, entry_size, GFP_KERNEL);
}

static int qp_publish(struct softhca_qp *qp, struct iba_softhca_port *port)
{
	struct ib_qp *ibqp = &qp->ibqp;

	if (softhca_qp_is_ud(qp)) {
		if (softhca_port_verb_fails(port, IBA_SOFTHCA_CREATE_QP))
			return -EOPNOTSUPP;
		ibqp->qp_num = qp_next_number(port->node);
	} else {
		ibqp->qp_num = ibqp->qp_type == IB_QPT_GSI;
		if (softhca_qp_find(port, ibqp->qp_num))
			return -EBUSY;
	}
	qp_join_port(qp, port);
	return 0;
}

static int softhca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			     struct ib_udata *udata)
{
	struct softhca_qp *qp = softhca_qp_of(ibqp);
	struct ib_qp_cap *cap = &init->cap;
	u32 port_num = init->port_num;
	int err = -ENOMEM;

	/* A UD queue pair need not name its port before it leaves the reset state. */
	if (init->qp_type == IB_QPT_UD)
		port_num = port_num ?: 1;
	else if (init->qp_type != IB_QPT_SMI && init->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	if (init->create_flags || init->srq)
		return -EOPNOTSUPP;
	if (!rdma_is_port_valid(ibqp->device, port_num) || !init->send_cq || !init->recv_cq ||
	    cap->max_send_wr > SOFTHCA_MAX_WR || cap->max_send_sge > SOFTHCA_MAX_SGE ||
	    cap->max_recv_wr > SOFTHCA_MAX_WR || cap->max_recv_sge > 1)
		return -EINVAL;
	cap->max_inline_data = 0;

	qp->fabric = softhca_node_of(ibqp->device)->fabric;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_WORK(&qp->fatal_work, qp_raise_fatal);
	qp->sends = queue_init(&qp->sq, init->send_cq, cap->max_send_wr, cap->max_send_sge,
			       sizeof(*qp->sends));
	qp->recvs = queue_init(&qp->rq, init->recv_cq, cap->max_recv_wr, cap->max_recv_sge,
			       sizeof(*qp->recvs));
	if (qp->sends && qp->recvs) {
		spin_lock_irq(&qp->fabric->lock);
		err = qp_publish(qp, softhca_port_of(ibqp->device, port_num));
		spin_unlock_irq(&qp->fabric->lock);
	}
	if (err) {
		kvfree(qp->recvs);
		kvfree(qp->sends);
	}
	return err;
}

static int qp_modify(struct softhca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;
	struct ib_qp *ibqp = &qp->ibqp;

	/* After a send error ib_mad takes QP1 to be in SQE, which here it never enters. */
	if (from != qp->state && softhca_qp_is_ud(qp))
		return -EINVAL;
	if (to > IB_QPS_ERR || !ib_modify_qp_is_ok(from, to, ibqp->qp_type, mask))
		return -EINVAL;
	if (to == IB_QPS_SQD)
		return -EOPNOTSUPP;
	if ((mask & IB_QP_PORT && !rdma_is_port_valid(ibqp->device, attr->port_num)) ||
	    (mask & IB_QP_PKEY_INDEX && attr->pkey_index >= IBA_SOFTHCA_PKEYS))
		return -EINVAL;

	if (mask & IB_QP_PORT) {
		qp_leave_port(qp);
		qp_join_port(qp, softhca_port_of(ibqp->device, attr->port_num));
	}
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	qp_set_state(qp, to);
	return 0;
}

static int softhca_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			     struct ib_udata *udata)
{
	struct softhca_qp *qp = softhca_qp_of(ibqp);
	int err;

	might_sleep();
	/* A send that is in the hook holds only wire_lock, and must not meet a reset. */
	spin_lock_irq(&qp->fabric->wire_lock);
	spin_lock(&qp->fabric->lock);
	err = qp_modify(qp, attr, mask);
	spin_unlock(&qp->fabric->lock);
	spin_unlock_irq(&qp->fabric->wire_lock);
	return err;
}

static int softhca_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			    struct ib_qp_init_attr *init)
{
	struct softhca_qp *qp = softhca_qp_of(ibqp);
	const struct ib_qp_cap cap = {
		.max_send_wr = qp->sq.depth,
		.max_recv_wr = qp->rq.depth,
		.max_send_sge = qp->sq.max_sge,
		.max_recv_sge = qp->rq.max_sge,
	};

	might_sleep();
	spin_lock_irq(&qp->fabric->lock);
	*attr = (struct ib_qp_attr) {
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.qkey = qp->qkey,
		.cap = cap,
		.pkey_index = qp->pkey_index,
		.port_num = qp->port->num,
	};
	spin_unlock_irq(&qp->fabric->lock);

	*init = (struct ib_qp_init_attr) {
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.cap = cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = attr->port_num,
	};
	return 0;
}

static int softhca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softhca_qp *qp = softhca_qp_of(ibqp);

	spin_lock_irq(&qp->fabric->lock);
	qp_leave_port(qp);
	qp_set_state(qp, IB_QPS_RESET);
	spin_unlock_irq(&qp->fabric->lock);
	/* Off its port nothing can break it, so the work is not queued again. */
	cancel_work_sync(&qp->fatal_work);
	kvfree(qp->recvs);
	kvfree(qp->sends);
	return 0;
}

const struct ib_device_ops softhca_qp_ops = {
	.create_qp = softhca_create_qp,
	.destroy_qp = softhca_destroy_qp,
	.modify_qp = softhca_modify_qp,
	.post_recv = softhca_post_recv,
	.post_send = softhca_post_send,
	.query_qp = softhca_query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, softhca_qp, ibqp),
};
