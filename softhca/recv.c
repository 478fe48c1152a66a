// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The receive queue: a packet's way into a buffer, and how soon a port reports it. */
#include <linux/poison.h>
#include <rdma/opa_addr.h>

#include "internal.h"

/* A slow port reports in batches, so that its timer cannot take over a CPU. */
#define RECV_BATCH_NS	(50 * NSEC_PER_USEC)
#define PKEY_FULL	0x8000

static struct softhca_recv *qp_recv(struct softhca_qp *qp, u32 counter)
{
	return &qp->recvs[counter & qp->rq.mask];
}

static void recv_report_next(struct softhca_qp *qp)
{
	const struct softhca_recv *recv = qp_recv(qp, qp->rq.reported++);

	softhca_cq_push(&qp->rq, &recv->wc);
}

/* Packets that have arrived are reported as such, whatever held them back. */
void softhca_recv_flush(struct softhca_qp *qp)
{
	qp->filled = qp->rq.posted;
	while (qp->rq.reported != qp->filled)
		recv_report_next(qp);
}

static int recv_post(struct softhca_qp *qp, const struct ib_recv_wr *wr)
{
	if (qp->state == IB_QPS_RESET || wr->num_sge != 1 || !qp->rq.max_sge ||
	    wr->sg_list->lkey != SOFTHCA_LKEY)
		return -EINVAL;
	if (softhca_queue_full(&qp->rq))
		return -ENOMEM;

	/* Hardware does not give the opcode of a work request that failed. */
	*qp_recv(qp, qp->rq.posted++) = (struct softhca_recv) {
		.buffer = softhca_sge_address(wr->sg_list),
		.size = wr->sg_list->length,
		.wc = { .wr_id = wr->wr_id, .status = IB_WC_WR_FLUSH_ERR, .qp = &qp->ibqp },
	};
	if (qp->state == IB_QPS_ERR)
		softhca_recv_flush(qp);
	return 0;
}

int softhca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr)
{
	struct softhca_qp *qp = softhca_qp_of(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->fabric->lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = recv_post(qp, wr);
		if (err)
			*bad_wr = wr;
	}
	spin_unlock_irqrestore(&qp->fabric->lock, flags);
	return err;
}

/* Report what the port has held back and is now due, and come back for the rest. */
static void port_report_due(struct iba_softhca_port *port)
{
	ktime_t now = ktime_get(), next = KTIME_MAX;
	struct softhca_qp *qp;

	if (port->stalled)
		return;
	list_for_each_entry(qp, &port->qps, port_entry) {
		softhca_send_report(qp);
		while (qp->rq.reported != qp->filled) {
			ktime_t due = qp_recv(qp, qp->rq.reported)->due;

			if (port->recv_cost_ns && due > now) {
				next = min(next, due);
				break;
			}
			recv_report_next(qp);
		}
	}
	if (next != KTIME_MAX)
		hrtimer_start(&port->recv_timer, max(next, now + RECV_BATCH_NS), HRTIMER_MODE_ABS);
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

/* When the last packet that the port holds back is due, or 0 if it holds none. */
static ktime_t port_last_due(struct iba_softhca_port *port)
{
	struct softhca_qp *qp;
	ktime_t last = 0;

	list_for_each_entry(qp, &port->qps, port_entry)
		if (qp->rq.reported != qp->filled)
			last = max(last, qp_recv(qp, qp->filled - 1)->due);
	return last;
}

static void recv_complete(struct softhca_qp *qp, struct softhca_recv *recv)
{
	struct iba_softhca_port *port = qp->port;
	ktime_t last;

	if (likely(!qp->ibqp.qp_num || (!port->stalled && !port->recv_cost_ns))) {
		qp->filled++;
		recv_report_next(qp);
		return;
	}
	last = port_last_due(port);
	recv->due = (last ?: ktime_get()) + port->recv_cost_ns;
	qp->filled++;
	if (!last)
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
 * iba_softhca_stall() - stop a port from reporting completions, or let it go on
 * @port: the port
 * @stalled: whether to stop it
 *
 * A stalled port keeps as many packets as it has receive buffers, and counts
 * the rest as overruns. Its packets still leave, but its UD queue pairs report
 * no send either. A flush is never held back, and brings out the completions
 * that are ahead of it in its queue.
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
bool softhca_port_accepts_gid(const struct iba_softhca_port *port, const union ib_gid *dgid)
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
	/* An SMP's LID is that high only if it is the permissive one. */
	if (!port->node->opa || !packet->dest_qp ||
	    max(packet->slid, packet->dlid) < SOFTHCA_LID_LIMIT)
		return false;

	/* It leaves the version, traffic class, flow label and length as its stack had them. */
	memset(grh, POISON_INUSE, sizeof(*grh));
	grh->hop_limit = 1;
	softhca_port_gid(port, 0, &grh->dgid);
	grh->sgid.global.subnet_prefix = grh->dgid.global.subnet_prefix;
	grh->sgid.global.interface_id = OPA_MAKE_ID(packet->slid);
	return true;
}

/* Returns the index that the completion shows, or an error if @qp refuses the key. */
static int recv_match_pkey(const struct softhca_qp *qp, u16 pkey)
{
	u16 own = qp->port->end.config.pkeys[qp->pkey_index];

	switch (qp->ibqp.qp_type) {
	case IB_QPT_SMI:
		/* On Omni-Path the partition counts for SMPs too. */
		return qp->port->node->opa ? softhca_port_find_pkey(qp->port, pkey) : 0;
	case IB_QPT_GSI:
		return softhca_port_find_pkey(qp->port, pkey);
	default:
		if (!(pkey & ~PKEY_FULL) || (own ^ pkey) & ~PKEY_FULL)
			return -ENOENT;
		return (own | pkey) & PKEY_FULL ? 0 : -ENOENT;
	}
}

static int port_fill_buffer(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	struct softhca_qp *qp = softhca_qp_find(port, packet->dest_qp);
	struct softhca_recv *recv;
	int pkey_index;

	if (!qp || (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS && qp->state != IB_QPS_SQE))
		return -ENXIO;
	if (packet->dest_qp && packet->qkey != qp->qkey)
		return -EACCES;
	pkey_index = recv_match_pkey(qp, packet->pkey);
	if (pkey_index < 0 ||
	    (packet->has_grh && !softhca_port_accepts_gid(port, &packet->grh.dgid)))
		return -EACCES;
	if (qp->filled == qp->rq.posted)
		return -ENOBUFS;
	recv = qp_recv(qp, qp->filled);
	if ((u64)sizeof(struct ib_grh) + packet->len > recv->size)
		return -EMSGSIZE;

	memcpy(recv->buffer + sizeof(struct ib_grh), packet->data, packet->len);
	/* Posting the buffer has set the completion's other fields. */
	recv->wc.status = IB_WC_SUCCESS;
	recv->wc.opcode = IB_WC_RECV;
	recv->wc.byte_len = sizeof(struct ib_grh) + packet->len;
	recv->wc.src_qp = packet->src_qp;
	recv->wc.slid = packet->slid & U16_MAX;
	recv->wc.wc_flags = port_write_grh(port, packet, recv->buffer) ? IB_WC_GRH : 0;
	recv->wc.pkey_index = pkey_index;
	recv->wc.sl = packet->sl;
	recv->wc.dlid_path_bits = packet->dlid & softhca_path_mask(port);
	recv->wc.port_num = port->num;
	recv_complete(qp, recv);
	return 0;
}

int softhca_port_receive(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	int err;

	lockdep_assert_held(&port->fabric->lock);
	err = port_fill_buffer(port, packet);
	return packet->dest_qp ? softhca_port_count(port, packet, err) : err;
}
