// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The completion queue of a queue pair of our own.
 *
 * ib_alloc_cq() would poll it too, but does not tell where a batch ends. Here a
 * batch shares one hold of the port's lock, one reading of the clock, and one
 * doorbell for each queue.
 */
#include "gsi/link/port.h"

/* Batches before the worker lets other work in. */
#define POLL_BUDGET	64

static void cq_handle(struct iba_qp *qp, int count)
{
	struct iba_port *port = qp->port;
	bool received;
	int i;

	/* This also lets the queue pair's worker wait for a batch that has seen it as open. */
	rcu_read_lock();
	iba_port_lock(port);
	for (i = 0; i < count; i++)
		qp->cq.wcs[i].wr_cqe->done(qp->cq.ib, &qp->cq.wcs[i]);
	received = iba_receives_repost(qp);
	/*
	 * This worker has a high priority, and no answer paces the completions of sends. If
	 * they let the next requests out, a sweep of dead peers would take all of a CPU.
	 */
	port->ops->send(port, received ? IBA_BATCH : 0);
	iba_port_unlock(port);
	rcu_read_unlock();
}

static void cq_work(struct work_struct *work)
{
	struct iba_qp *qp = container_of(work, struct iba_qp, cq.work);
	unsigned int budget = POLL_BUDGET;
	int count;

	/* Pairs with iba_cq_create(). */
	if (!smp_load_acquire(&qp->cq.open))
		return;
	do {
		count = ib_poll_cq(qp->cq.ib, IBA_CQ_BATCH, qp->cq.wcs);
		if (count > 0)
			cq_handle(qp, count);
	} while (count == IBA_CQ_BATCH && --budget);

	if (!budget ||
	    ib_req_notify_cq(qp->cq.ib, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		queue_work(iba_cq_wq, work);
}

static void cq_interrupt(struct ib_cq *ib, void *context)
{
	struct iba_qp *qp = context;

	queue_work(iba_cq_wq, &qp->cq.work);
}

int iba_cq_create(struct iba_qp *qp)
{
	static atomic_t vectors;
	struct ib_device *device = qp->port->device;
	const struct ib_cq_init_attr attr = {
		.cqe = IBA_QP_SEND_SLOTS + IBA_QP_MAX_BUFFERS,
		.comp_vector = (u32)atomic_inc_return(&vectors) %
			       clamp_t(u32, device->num_comp_vectors, 1, num_online_cpus()),
	};
	struct ib_cq *ib;

	INIT_WORK(&qp->cq.work, cq_work);
	ib = ib_create_cq(device, cq_interrupt, NULL, qp, &attr);
	if (IS_ERR(ib))
		return PTR_ERR(ib);
	qp->cq.ib = ib;
	/* Pairs with cq_work(). */
	smp_store_release(&qp->cq.open, true);
	ib_req_notify_cq(ib, IB_CQ_NEXT_COMP);
	return 0;
}

/* Its queue pair is gone. On return no handler runs. This also undoes a creation that failed. */
void iba_cq_destroy(struct iba_qp *qp)
{
	if (!qp->cq.ib)
		return;
	WRITE_ONCE(qp->cq.open, false);
	cancel_work_sync(&qp->cq.work);
	ib_destroy_cq(qp->cq.ib);
	/* Until now an interrupt could queue it again. */
	cancel_work_sync(&qp->cq.work);
	qp->cq.ib = NULL;
}
