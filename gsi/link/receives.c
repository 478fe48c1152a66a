// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The receive queue of a queue pair of our own.
 *
 * A buffer counts as posted until it is flushed, or its handler has failed to post
 * it again. So when the count is 0, no handler is touching any of them.
 */
#include "gsi/link/arrival.h"
#include "gsi/link/block.h"

static u32 buffer_size(const struct iba_qp *qp)
{
	return sizeof(struct ib_grh) + rdma_max_mad_size(qp->port->device, qp->port->num);
}

static int buffer_post(struct iba_qp *qp, struct iba_buffer *buffer)
{
	struct ib_sge sge = {
		.addr = buffer->dma,
		.length = buffer_size(qp),
		.lkey = qp->port->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = { .wr_cqe = &buffer->cqe, .sg_list = &sge, .num_sge = 1 };

	ib_dma_sync_single_for_device(qp->port->device, sge.addr, sge.length, DMA_FROM_DEVICE);
	return ib_post_recv(qp->ib, &wr, NULL);
}

static void buffer_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct iba_buffer *buffer = container_of(wc->wr_cqe, struct iba_buffer, cqe);
	struct iba_qp *qp = cq->cq_context;
	struct iba_port *port = qp->port;
	bool kept = false;

	/* This also lets the worker wait for a handler that has seen the queue as open. */
	rcu_read_lock();
	if (likely(wc->status == IB_WC_SUCCESS)) {
		ib_dma_sync_single_for_cpu(port->device, buffer->dma, buffer_size(qp),
					   DMA_FROM_DEVICE);
		iba_arrive(qp, wc, buffer->data, buffer->data + sizeof(struct ib_grh), NULL);
	} else if (wc->status != IB_WC_WR_FLUSH_ERR) {
		/* A packet too long for a MAD. If that breaks the queue pair, flushes follow. */
		iba_drop(IBA_DROP_SHORT, port->guid, &(struct iba_dest){}, 0);
	}

	if (READ_ONCE(qp->receives.open)) {
		kept = wc->status != IB_WC_WR_FLUSH_ERR && !buffer_post(qp, buffer);
		if (unlikely(!kept)) {
			iba_port_lock(port);
			iba_qp_stop(qp, true);
			iba_port_unlock(port);
		}
	}
	rcu_read_unlock();
	if (unlikely(!kept) && atomic_dec_and_test(&qp->receives.posted))
		wake_up(&qp->drained);
}

static int block_post(struct iba_qp *qp, struct iba_block *block)
{
	u32 i;
	int err;

	for (i = 0; i < block->count; i++) {
		struct iba_buffer *buffer = iba_block_item(block, i);

		buffer->cqe.done = buffer_done;
		atomic_inc(&qp->receives.posted);
		err = buffer_post(qp, buffer);
		if (err) {
			atomic_dec(&qp->receives.posted);
			return err;
		}
	}
	cond_resched();
	return 0;
}

/* Posts every buffer, to a queue pair that has just left its reset state. */
int iba_receives_start(struct iba_qp *qp)
{
	struct iba_block *block;
	int err;

	WRITE_ONCE(qp->receives.open, true);
	list_for_each_entry(block, &qp->receives.blocks, node) {
		err = block_post(qp, block);
		if (err)
			return err;
	}
	return 0;
}

/*
 * Adds and posts buffers until there are @wanted, or as near as the queue's depth
 * and memory allow. An error means that some could not be posted.
 */
int iba_receives_grow(struct iba_qp *qp, u32 wanted)
{
	struct iba_receives *receives = &qp->receives;
	struct iba_block *block;
	int err = 0;

	while (!err && receives->allocated < wanted) {
		block = list_first_entry_or_null(&receives->blocks, struct iba_block, node);
		if (block && receives->allocated + block->count > IBA_QP_MAX_BUFFERS)
			break;
		block = iba_block_create(qp->port, buffer_size(qp), sizeof(struct iba_buffer),
					 DMA_FROM_DEVICE);
		if (!block)
			break;
		list_add_tail(&block->node, &receives->blocks);
		receives->allocated += block->count;
		err = block_post(qp, block);
	}
	return err;
}

/* Frees what is not needed for @wanted buffers, while none is posted. */
void iba_receives_trim(struct iba_qp *qp, u32 wanted)
{
	struct iba_receives *receives = &qp->receives;
	struct iba_block *block, *next;

	list_for_each_entry_safe(block, next, &receives->blocks, node) {
		if (receives->allocated - block->count < wanted)
			return;
		receives->allocated -= block->count;
		iba_block_destroy(qp->port, block);
	}
}
