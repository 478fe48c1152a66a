// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Making, mending and resizing the queue pairs of our own.
 *
 * All of that sleeps, so each has a worker. Whoever finds something wrong stops
 * the queue pair, and its sends wait. The worker tries the cheapest cure first:
 *
 * 1. After a send error, an adapter goes on receiving and need only be told to send.
 * 2. A reset loses what arrives meanwhile, but keeps the number, which peers may
 *    have kept too. It is also the only way to change the P_Key index, and to get
 *    receive buffers back.
 * 3. A new queue pair.
 * 4. QP1 stands in, until nothing has used this one for a while.
 */
#include "gsi/link/address.h"
#include "gsi/link/port.h"
#include "gsi/link/stop.h"

/* As long as IPoIB waits before it takes the adapter to be wedged. */
#define DRAIN_TIMEOUT	(5 * HZ)

static int qp_move(struct iba_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = {
		.qp_state = state,
		.qkey = IB_QP1_QKEY,
		.pkey_index = READ_ONCE(qp->pkey_index),
		.port_num = qp->port->num,
	};

	return ib_modify_qp(qp->ib, &attr, IB_QP_STATE | mask);
}

static bool qp_drained(struct iba_qp *qp, bool receives_too)
{
	bool sends;

	iba_port_lock(qp->port);
	sends = qp->ring.signalled;
	iba_port_unlock(qp->port);
	return !sends && !(receives_too && atomic_read(&qp->receives.posted));
}

static void qp_settle(struct iba_qp *qp, int err)
{
	iba_port_lock(qp->port);
	iba_ring_settle(qp, err);
	iba_port_send_and_unlock(qp->port);
}

/*
 * Takes every packet and buffer back from the device. ib_drain_qp() would post an
 * RDMA write, which crashes mlx5 on a UD queue pair, so this counts the flushes.
 */
static int qp_drain(struct iba_qp *qp)
{
	int err;

	/* One that has never been started, or has been reset, holds nothing. */
	if (!qp->receives.open)
		return 0;
	WRITE_ONCE(qp->receives.open, false);
	err = qp_move(qp, IB_QPS_ERR, 0);
	if (err)
		return err;
	if (!wait_event_timeout(qp->drained, qp_drained(qp, true), DRAIN_TIMEOUT))
		return -ETIMEDOUT;
	qp_settle(qp, 0);
	return 0;
}

/* Fails whatever had not left. This also undoes a creation that failed. */
static void qp_destroy(struct iba_qp *qp)
{
	if (qp->ib) {
		qp_drain(qp);
		/* Without its flushes, a handler may be about to post a buffer. */
		if (atomic_read(&qp->receives.posted))
			synchronize_rcu();
		ib_destroy_qp(qp->ib);
	}
	iba_cq_destroy(qp);
	qp->ib = NULL;
	atomic_set(&qp->receives.posted, 0);

	iba_port_lock(qp->port);
	iba_ring_settle(qp, -EIO);
	iba_ring_fail(qp, -EIO);
	iba_port_send_and_unlock(qp->port);
	iba_ring_destroy(qp);
	iba_receives_trim(qp, 0);
}

static int qp_create(struct iba_qp *qp)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.port_num = qp->port->num,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap.max_send_wr = IBA_QP_SEND_SLOTS,
		.cap.max_recv_wr = IBA_QP_MAX_BUFFERS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct ib_qp *ib;
	int err;

	err = iba_cq_create(qp);
	if (err)
		return err;
	attr.send_cq = qp->cq.ib;
	attr.recv_cq = qp->cq.ib;
	ib = ib_create_qp(qp->port->pd, &attr);
	if (IS_ERR(ib))
		return PTR_ERR(ib);
	qp->ib = ib;
	WRITE_ONCE(qp->number, ib->qp_num);
	return iba_ring_create(qp);
}

/* Returns false if the partition is gone. Otherwise @index is where it is now. */
static bool qp_find_pkey(struct iba_qp *qp, u16 *index)
{
	u16 pkey = qp->pkey;

	lockdep_assert_held(&qp->port->lock);
	*index = qp->pkey_index;
	if (!iba_pkey_follow(qp->port, index, &pkey))
		return false;
	WRITE_ONCE(qp->pkey, pkey);
	return true;
}

/* From the reset state. Returns -ENOKEY, and leaves it there, if its partition is gone. */
static int qp_start(struct iba_qp *qp)
{
	u16 index;
	bool found;
	u32 wanted;
	int err;

	iba_port_lock(qp->port);
	found = qp_find_pkey(qp, &index);
	WRITE_ONCE(qp->pkey_index, index);
	wanted = qp->wanted;
	qp->reset = false;
	iba_port_unlock(qp->port);

	iba_receives_trim(qp, wanted);
	if (!found)
		return -ENOKEY;
	err = qp_move(qp, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY) ?:
	      iba_receives_start(qp) ?: iba_receives_grow(qp, wanted);
	if (!err && qp->receives.allocated < IBA_QP_MIN_BUFFERS)
		err = -ENOMEM;
	return err ?: qp_move(qp, IB_QPS_RTR, 0) ?: qp_move(qp, IB_QPS_RTS, IB_QP_SQ_PSN);
}

/* The first cure. */
static int qp_resume(struct iba_qp *qp)
{
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr;

	if (ib_query_qp(qp->ib, &attr, IB_QP_STATE, &init_attr) || attr.qp_state != IB_QPS_SQE ||
	    !wait_event_timeout(qp->drained, qp_drained(qp, false), DRAIN_TIMEOUT))
		return -EIO;
	qp_settle(qp, 0);
	return qp_move(qp, IB_QPS_RTS, 0);
}

/* Returns the state that it has come to. */
static enum iba_qp_state qp_mend(struct iba_qp *qp, bool reset)
{
	struct iba_port *port = qp->port;
	struct iba_gsi_port_info info;
	int err = -ENODEV;

	if (qp->ib && !reset && !qp_resume(qp))
		return IBA_QP_READY;
	if (qp->ib)
		err = qp_drain(qp) ?: qp_move(qp, IB_QPS_RESET, 0) ?: qp_start(qp);
	if (err && err != -ENOKEY) {
		qp_destroy(qp);
		err = qp_create(qp) ?: qp_start(qp);
	}
	if (!err || err == -ENOKEY)
		return err ? IBA_QP_KEYLESS : IBA_QP_READY;

	qp_destroy(qp);
	iba_count(qp->counters, IBA_QP_FALLBACKS);
	iba_port_read_info(port, &info);
	if (!qp->refused)
		pr_warn("%s port %u gives no UD queue pair (%pe); requests leave from QP1\n",
			info.device, port->num, ERR_PTR(err));
	qp->refused = true;
	return IBA_QP_MAD;
}

/* Stops a queue pair whose partition has moved, gone or come back. */
static void qp_check_pkey(struct iba_qp *qp)
{
	u16 index;
	bool found;

	if (qp->state != IBA_QP_READY && qp->state != IBA_QP_KEYLESS)
		return;
	found = qp_find_pkey(qp, &index);
	if (qp->state == IBA_QP_READY ? !found || index != qp->pkey_index : found)
		iba_qp_stop(qp, true);
}

static void qp_work(struct work_struct *work)
{
	struct iba_qp *qp = container_of(work, struct iba_qp, work);
	struct iba_port *port = qp->port;
	enum iba_qp_state state, was;
	bool reset, broken = false;
	u32 wanted;

	iba_port_lock(port);
	was = port->dead ? IBA_QP_MAD : qp->state;
	reset = qp->reset;
	wanted = qp->wanted;
	iba_port_unlock(port);

	if (was == IBA_QP_STOPPED)
		state = qp_mend(qp, reset);
	else if (was == IBA_QP_READY)
		broken = iba_receives_grow(qp, wanted);
	else
		return;

	iba_port_lock(port);
	qp->buffers = qp->receives.allocated;
	if (was == IBA_QP_STOPPED && !port->dead) {
		if (state == IBA_QP_KEYLESS)
			iba_ring_fail(qp, -ENETUNREACH);
		qp->state = state;
		/* What went wrong while it was stopped has yet to be seen to. */
		broken = state == IBA_QP_READY && qp->reset;
		qp_check_pkey(qp);
	}
	if (broken)
		iba_qp_stop(qp, true);
	iba_port_send_and_unlock(port);
}

static void qp_init(struct iba_qp *qp, struct iba_port *port)
{
	qp->port = port;
	qp->counters = &port->counters;
	qp->state = IBA_QP_MAD;
	INIT_LIST_HEAD(&qp->backlog);
	INIT_LIST_HEAD(&qp->ring.blocks);
	INIT_LIST_HEAD(&qp->ring.free);
	INIT_LIST_HEAD(&qp->ring.staged);
	INIT_LIST_HEAD(&qp->ring.posted);
	INIT_LIST_HEAD(&qp->ring.flushed);
	INIT_LIST_HEAD(&qp->receives.blocks);
	INIT_WORK(&qp->work, qp_work);
	init_waitqueue_head(&qp->drained);
	list_add_tail(&qp->node, &port->qps);
}

static bool qp_idle(const struct iba_qp *qp)
{
	return !qp->users && time_after(jiffies, qp->used + IBA_IDLE);
}

/* Has the worker start it afresh, with the fewest buffers. This is no recovery. */
static void qp_start_small(struct iba_qp *qp)
{
	qp->wanted = IBA_QP_MIN_BUFFERS;
	qp->reset = true;
	qp->state = IBA_QP_STOPPED;
	queue_work(iba_core_wq, &qp->work);
}

/*
 * The queue pair for requests in the partition of @addr: one of our own, which may
 * still be in the making, or QP1 if none can be had. NULL without memory.
 */
struct iba_qp *iba_qp_open(struct iba_port *port, const struct iba_addr *addr)
{
	struct iba_qp *qp = &port->qp1, *spare = NULL;

	lockdep_assert_held(&port->lock);
	list_for_each_entry_continue(qp, &port->qps, node) {
		bool lapsed = qp->state == IBA_QP_MAD && qp_idle(qp);

		if (qp->pkey == addr->pkey && !lapsed)
			return qp->state == IBA_QP_MAD ? &port->qp1 : qp;
		/* Using these again bounds the list, however often partitions come and go. */
		if (lapsed || (qp->state == IBA_QP_KEYLESS && !qp->users))
			spare = qp;
	}

	qp = spare;
	if (!qp) {
		qp = kzalloc(sizeof(*qp), GFP_ATOMIC | __GFP_NOWARN);
		if (!qp)
			return NULL;
		qp_init(qp, port);
	}
	WRITE_ONCE(qp->pkey, addr->pkey);
	WRITE_ONCE(qp->pkey_index, addr->pkey_index);
	qp->used = jiffies;
	qp_start_small(qp);
	return qp;
}

/* So many packets may come. Adds buffers well before the credits, half of them, run out. */
void iba_qp_expect(struct iba_qp *qp, u32 answers)
{
	u32 wanted = min(answers, IBA_QP_MAX_BUFFERS / 8U) * 8;

	if (likely(answers <= qp->buffers / 4) || wanted <= qp->wanted || qp->state != IBA_QP_READY)
		return;
	qp->wanted = wanted;
	queue_work(iba_core_wq, &qp->work);
}

/* ib_core has updated its cache. Until now a queue pair may have sent in the wrong partition. */
void iba_qps_check_pkeys(struct iba_port *port)
{
	struct iba_qp *qp;

	list_for_each_entry(qp, &port->qps, node)
		qp_check_pkey(qp);
}

/* Has idle queue pairs give back most of their buffers. */
void iba_qps_age(struct iba_port *port)
{
	struct iba_qp *qp;

	iba_port_lock(port);
	list_for_each_entry(qp, &port->qps, node) {
		if (qp->state != IBA_QP_READY)
			continue;
		if (qp_idle(qp) && qp->wanted > IBA_QP_MIN_BUFFERS) {
			qp_start_small(qp);
		} else if (qp->buffers < qp->wanted) {
			/* Memory may have been short. */
			queue_work(iba_core_wq, &qp->work);
		}
	}
	iba_port_unlock(port);
}

void iba_qps_init(struct iba_port *port)
{
	INIT_LIST_HEAD(&port->qps);
	qp_init(&port->qp1, port);
}

/* The port is dead, so the list no longer changes and no worker starts a queue pair. */
void iba_qps_close(struct iba_port *port)
{
	struct iba_qp *qp = &port->qp1;

	list_for_each_entry_continue(qp, &port->qps, node) {
		/* Nothing queues the work of a stopped one. */
		iba_port_lock(port);
		qp->state = IBA_QP_STOPPED;
		iba_port_unlock(port);
		cancel_work_sync(&qp->work);
		qp_destroy(qp);
	}
}

void iba_qps_exit(struct iba_port *port)
{
	struct iba_qp *qp = &port->qp1, *next;

	list_for_each_entry_safe_continue(qp, next, &port->qps, node) {
		list_del(&qp->node);
		kfree(qp);
	}
}
