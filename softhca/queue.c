// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs and completion queues, and a packet's way into a receive buffer. */
#include <linux/poison.h>
#include <linux/slab.h>
#include <rdma/opa_addr.h>

#include "internal.h"

/* A slow port reports in batches, so that its timer cannot take over a CPU. */
#define RECV_BATCH_NS	(50 * NSEC_PER_USEC)
#define PKEY_FULL	0x8000

static struct softhca_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct softhca_cq, ibcq);
}

static struct softhca_qp *to_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct softhca_qp, ibqp);
}

static struct ib_wc *cq_entry(struct softhca_cq *cq, u32 n)
{
	n += cq->first;
	return &cq->ring[n < cq->ibcq.cqe ? n : n - cq->ibcq.cqe];
}

static struct softhca_recv *qp_recv(struct softhca_qp *qp, u32 counter)
{
	return &qp->ring[counter & (qp->ring_size - 1)];
}

static void cq_push(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct softhca_cq *cq = to_cq(ibcq);

	lockdep_assert_held(&cq->fabric->lock);
	if (unlikely(cq->count == ibcq->cqe)) {
		dev_err_ratelimited(&ibcq->device->dev, "completion queue overrun\n");
		return;
	}
	*cq_entry(cq, cq->count++) = *wc;
	if (cq->armed) {
		cq->armed = false;
		ibcq->comp_handler(ibcq, ibcq->cq_context);
	}
}

static void cq_purge(struct softhca_cq *cq, const struct ib_qp *ibqp)
{
	u32 i, kept = 0;

	for (i = 0; i < cq->count; i++)
		if (cq_entry(cq, i)->qp != ibqp)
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
		wc[n] = cq->ring[cq->first];
		if (wc[n].opcode == IB_WC_SEND)
			to_qp(wc[n].qp)->sends_free++;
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

static int softhca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
			     struct ib_udata *udata)
{
	const struct ib_qp_cap *cap = &init->cap;
	struct softhca_qp *qp = to_qp(ibqp);
	struct iba_softhca_port *port;
	bool taken;

	if ((init->qp_type != IB_QPT_SMI && init->qp_type != IB_QPT_GSI) || init->create_flags)
		return -EOPNOTSUPP;
	if (!rdma_is_port_valid(ibqp->device, init->port_num) ||
	    cap->max_send_wr > SOFTHCA_MAX_WR || cap->max_send_sge > SOFTHCA_MAX_SGE ||
	    !cap->max_recv_wr || cap->max_recv_wr > SOFTHCA_MAX_WR || cap->max_recv_sge > 1)
		return -EINVAL;

	qp->ring_size = roundup_pow_of_two(cap->max_recv_wr);
	qp->ring = kvcalloc(qp->ring_size, sizeof(*qp->ring), GFP_KERNEL);
	if (!qp->ring)
		return -ENOMEM;
	port = softhca_port_of(ibqp->device, init->port_num);
	qp->port = port;
	qp->sends_free = cap->max_send_wr;
	ibqp->qp_num = init->qp_type == IB_QPT_GSI;

	spin_lock_irq(&port->fabric->lock);
	taken = port->qp[ibqp->qp_num];
	if (!taken)
		port->qp[ibqp->qp_num] = qp;
	spin_unlock_irq(&port->fabric->lock);
	if (taken) {
		kvfree(qp->ring);
		return -EBUSY;
	}
	return 0;
}

static int softhca_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			     struct ib_udata *udata)
{
	struct softhca_qp *qp = to_qp(ibqp);

	if (mask & IB_QP_STATE) {
		spin_lock_irq(&qp->port->fabric->lock);
		qp->state = attr->qp_state;
		spin_unlock_irq(&qp->port->fabric->lock);
	}
	return 0;
}

static int softhca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct softhca_qp *qp = to_qp(ibqp);

	spin_lock_irq(&qp->port->fabric->lock);
	qp->port->qp[ibqp->qp_num] = NULL;
	cq_purge(to_cq(ibqp->send_cq), ibqp);
	cq_purge(to_cq(ibqp->recv_cq), ibqp);
	spin_unlock_irq(&qp->port->fabric->lock);
	kvfree(qp->ring);
	return 0;
}

/* The device has no DMA parent, so ib_core leaves kernel addresses in a work request. */
static void *sge_address(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static int qp_gather(struct softhca_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_sge *sge;
	u32 len = 0;

	for (sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length > IBA_SOFTHCA_MTU - len)
			return -EINVAL;
		memcpy(qp->port->fabric->frame + len, sge_address(sge), sge->length);
		len += sge->length;
	}
	return len;
}

static int qp_send(struct softhca_qp *qp, const struct ib_send_wr *wr)
{
	struct ib_wc wc = { .wr_cqe = wr->wr_cqe, .qp = &qp->ibqp, .opcode = IB_WC_SEND };
	bool gsi = qp->ibqp.qp_num;
	int len;

	if (qp->state != IB_QPS_RTS || wr->opcode != IB_WR_SEND || wr->num_sge > SOFTHCA_MAX_SGE)
		return -EINVAL;
	if (!qp->sends_free || (gsi && softhca_port_verb_fails(qp->port, IBA_SOFTHCA_POST_SEND)))
		return -ENOMEM;
	len = qp_gather(qp, wr);
	if (len < 0)
		return len;

	qp->sends_free--;
	if (gsi && softhca_port_verb_fails(qp->port, IBA_SOFTHCA_SEND_COMPLETION))
		wc.status = IB_WC_GENERAL_ERR;
	else
		softhca_wire_send(qp, ud_wr(wr), len);
	cq_push(qp->ibqp.send_cq, &wc);
	return 0;
}

static int softhca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			     const struct ib_send_wr **bad_wr)
{
	struct softhca_qp *qp = to_qp(ibqp);
	struct iba_softhca_fabric *fabric = qp->port->fabric;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&fabric->wire_lock, flags);
	spin_lock(&fabric->lock);
	for (; wr && !err; wr = wr->next) {
		err = qp_send(qp, wr);
		if (err)
			*bad_wr = wr;
	}
	spin_unlock(&fabric->lock);
	spin_unlock_irqrestore(&fabric->wire_lock, flags);
	return err;
}

static int qp_add_buffer(struct softhca_qp *qp, const struct ib_recv_wr *wr)
{
	struct softhca_recv *recv;

	if (wr->num_sge != 1)
		return -EINVAL;
	if (qp->posted - qp->reported == qp->ring_size)
		return -ENOMEM;
	recv = qp_recv(qp, qp->posted++);
	recv->buffer = sge_address(wr->sg_list);
	recv->size = wr->sg_list->length;
	recv->wc.wr_cqe = wr->wr_cqe;
	return 0;
}

static int softhca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad_wr)
{
	struct softhca_qp *qp = to_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->port->fabric->lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = qp_add_buffer(qp, wr);
		if (err)
			*bad_wr = wr;
	}
	spin_unlock_irqrestore(&qp->port->fabric->lock, flags);
	return err;
}

const struct ib_device_ops softhca_queue_ops = {
	.create_cq = softhca_create_cq,
	.create_qp = softhca_create_qp,
	.destroy_cq = softhca_destroy_cq,
	.destroy_qp = softhca_destroy_qp,
	.modify_qp = softhca_modify_qp,
	.poll_cq = softhca_poll_cq,
	.post_recv = softhca_post_recv,
	.post_send = softhca_post_send,
	.req_notify_cq = softhca_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, softhca_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, softhca_qp, ibqp),
};

/* Report the receives of QP1 that are due, and come back for the rest. */
static void port_report_due(struct iba_softhca_port *port)
{
	struct softhca_qp *qp = port->qp[1];
	ktime_t now = ktime_get();

	for (; qp && !port->stalled && qp->reported != qp->filled; qp->reported++) {
		const struct softhca_recv *recv = qp_recv(qp, qp->reported);

		if (port->recv_cost_ns && recv->due > now) {
			hrtimer_start(&port->recv_timer, max(recv->due, now + RECV_BATCH_NS),
				      HRTIMER_MODE_ABS);
			return;
		}
		cq_push(qp->ibqp.recv_cq, &recv->wc);
	}
}

enum hrtimer_restart softhca_recv_timer(struct hrtimer *timer)
{
	struct iba_softhca_port *port = container_of(timer, struct iba_softhca_port, recv_timer);
	unsigned long flags;

	spin_lock_irqsave(&port->fabric->lock, flags);
	port_report_due(port);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return HRTIMER_NORESTART;
}

static void qp_complete_recv(struct softhca_qp *qp, struct softhca_recv *recv)
{
	struct iba_softhca_port *port = qp->port;
	bool idle = qp->reported == qp->filled;

	if (likely(!qp->ibqp.qp_num || (!port->stalled && !port->recv_cost_ns))) {
		qp->reported = ++qp->filled;
		cq_push(qp->ibqp.recv_cq, &recv->wc);
		return;
	}
	recv->due = (idle ? ktime_get() : qp_recv(qp, qp->filled - 1)->due) + port->recv_cost_ns;
	qp->filled++;
	if (idle)
		port_report_due(port);
}

/**
 * iba_softhca_set_recv_cost() - make a port slow to receive
 * @port: the port
 * @ns_per_packet: the time that each packet takes, one after another; 0 for none
 *
 * The time is spent waiting, not computing, so a sender on the same CPU runs
 * ahead and can overrun the port's receive queue.
 *
 * Context: Any context.
 */
void iba_softhca_set_recv_cost(struct iba_softhca_port *port, u32 ns_per_packet)
{
	unsigned long flags;

	spin_lock_irqsave(&port->fabric->lock, flags);
	WRITE_ONCE(port->recv_cost_ns, ns_per_packet);
	port_report_due(port);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
}
EXPORT_SYMBOL(iba_softhca_set_recv_cost);

/**
 * iba_softhca_stall() - stop a port from reporting what it receives, or let it go on
 * @port: the port
 * @stalled: whether to stop it
 *
 * A stalled port keeps as many packets as it has receive buffers, and counts
 * the rest as overruns.
 *
 * Context: Any context.
 */
void iba_softhca_stall(struct iba_softhca_port *port, bool stalled)
{
	unsigned long flags;

	spin_lock_irqsave(&port->fabric->lock, flags);
	port->stalled = stalled;
	port_report_due(port);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
}
EXPORT_SYMBOL(iba_softhca_stall);

/*
 * Two limited members of a partition cannot talk on InfiniBand. hfi1 instead
 * looks for the very same management key, and takes any other partition's.
 */
int softhca_port_find_pkey(const struct iba_softhca_port *port, u16 pkey)
{
	const u16 *table = port->end.config.pkeys;
	int i, found = -ENOENT;

	if (!(pkey & ~PKEY_FULL))
		return -ENOENT;
	for (i = 0; i < IBA_SOFTHCA_PKEYS; i++) {
		bool usable;

		if ((table[i] ^ pkey) & ~PKEY_FULL)
			continue;
		if (port->node->opa)
			usable = pkey != IB_DEFAULT_PKEY_PARTIAL || table[i] == pkey;
		else
			usable = (table[i] | pkey) & PKEY_FULL;
		if (usable && table[i] == pkey)
			return i;
		if (usable && found < 0)
			found = i;
	}
	return found;
}

/* hfi1 leaves the DGID of a datagram unchecked. */
static bool port_accepts_gid(const struct iba_softhca_port *port, const union ib_gid *dgid)
{
	union ib_gid gid;
	unsigned int i;

	if (port->node->opa)
		return true;
	for (i = 0; i < SOFTHCA_GIDS; i++) {
		softhca_port_gid(port, i, &gid);
		if (!memcmp(&gid, dgid, sizeof(gid)))
			return true;
	}
	return false;
}

/* A completion has room for 16 bits of LID, so hfi1 makes up a GRH for a wider one. */
static bool port_write_grh(const struct iba_softhca_port *port,
			   const struct iba_softhca_packet *packet, struct ib_grh *grh)
{
	if (packet->has_grh) {
		*grh = packet->grh;
		return true;
	}
	if (!port->node->opa || max(packet->slid, packet->dlid) < SOFTHCA_LID_LIMIT)
		return false;

	/* It leaves the version, traffic class, flow label and length as its stack had them. */
	memset(grh, POISON_INUSE, sizeof(*grh));
	grh->hop_limit = 1;
	softhca_port_gid(port, 0, &grh->dgid);
	grh->sgid.global.subnet_prefix = grh->dgid.global.subnet_prefix;
	grh->sgid.global.interface_id = OPA_MAKE_ID(packet->slid);
	return true;
}

static int port_fill_buffer(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	struct softhca_qp *qp = packet->dest_qp <= 1 ? port->qp[packet->dest_qp] : NULL;
	int pkey_index = packet->dest_qp ? softhca_port_find_pkey(port, packet->pkey) : 0;
	struct softhca_recv *recv;

	if (!qp || (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS))
		return -ENXIO;
	if (pkey_index < 0 || (packet->has_grh && !port_accepts_gid(port, &packet->grh.dgid)))
		return -EACCES;
	if (qp->filled == qp->posted)
		return -ENOBUFS;
	recv = qp_recv(qp, qp->filled);
	if ((u64)sizeof(struct ib_grh) + packet->len > recv->size)
		return -EMSGSIZE;

	memcpy(recv->buffer + sizeof(struct ib_grh), packet->data, packet->len);
	recv->wc = (struct ib_wc) {
		.wr_cqe = recv->wc.wr_cqe,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + packet->len,
		.qp = &qp->ibqp,
		.src_qp = packet->src_qp,
		.slid = packet->slid & U16_MAX,
		.wc_flags = port_write_grh(port, packet, recv->buffer) ? IB_WC_GRH : 0,
		.pkey_index = pkey_index,
		.sl = packet->sl,
		.dlid_path_bits = packet->dlid & softhca_path_mask(port),
		.port_num = port->num,
	};
	qp_complete_recv(qp, recv);
	return 0;
}

int softhca_port_receive(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	int err;

	lockdep_assert_held(&port->fabric->lock);
	err = port_fill_buffer(port, packet);
	if (!packet->dest_qp)
		return err;

	if (!err)
		port->counters.delivered++;
	else if (err == -ENOBUFS)
		port->counters.overruns++;
	else
		port->counters.rejected++;
	return err;
}
