// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The receive queue of a queue pair of our own.
 *
 * A buffer counts as posted until it is flushed, or its handler has failed to post
 * it again. So when the count is 0, no handler is touching any of them.
 */
#include "gsi/link/arrival.h"
#include "gsi/link/block.h"
#include "gsi/link/stop.h"

static u32 buffer_size(const struct iba_qp *qp)
{
	return sizeof(struct ib_grh) + rdma_max_mad_size(qp->port->device, qp->port->num);
}

/* Hands @buffer back to the device's side, and describes it. */
static void buffer_describe(struct iba_qp *qp, struct iba_buffer *buffer, struct ib_recv_wr *wr,
			    struct ib_sge *sge)
{
	*sge = (struct ib_sge){
		.addr = buffer->dma,
		.length = buffer_size(qp),
		.lkey = qp->port->pd->local_dma_lkey,
	};
	*wr = (struct ib_recv_wr){ .wr_cqe = &buffer->cqe, .sg_list = sge, .num_sge = 1 };
	ib_dma_sync_single_for_device(qp->port->device, sge->addr, sge->length, DMA_FROM_DEVICE);
}

static void buffers_not_posted(struct iba_qp *qp, u32 count)
{
	if (READ_ONCE(qp->receives.open))
		iba_qp_stop(qp, true);
	if (atomic_sub_and_test(count, &qp->receives.posted))
		wake_up(&qp->drained);
}

static void buffer_pass_up(struct iba_qp *qp, struct iba_buffer *buffer, const struct ib_wc *wc)
	__must_hold(&qp->port->lock)
{
	const struct ib_mad_hdr *mad = buffer->data + sizeof(struct ib_grh);
	struct iba_port *port = qp->port;
	struct iba_arrival arrival;

	ib_dma_sync_single_for_cpu(port->device, buffer->dma, buffer_size(qp), DMA_FROM_DEVICE);
	/* A GRH means a search of the port's GIDs, which is too long for the lock. */
	if (likely(!(wc->wc_flags & IB_WC_GRH) && ib_response_mad(mad))) {
		if (iba_arrive(&arrival, qp, wc, buffer->data, mad, NULL))
			port->ops->answer(&arrival);
		return;
	}
	/* The credits that this batch has freed can be spent from here on. */
	iba_receives_repost(qp);
	iba_port_send_and_unlock(port);
	if (iba_arrive(&arrival, qp, wc, buffer->data, mad, NULL))
		port->user->receive(&arrival);
	iba_port_lock(port);
}

static void buffer_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct iba_buffer *buffer = container_of(wc->wr_cqe, struct iba_buffer, cqe);
	struct iba_qp *qp = cq->cq_context;
	struct iba_receives *receives = &qp->receives;
	u32 i;

	if (unlikely(wc->status == IB_WC_WR_FLUSH_ERR)) {
		buffers_not_posted(qp, 1);
		return;
	}
	if (likely(wc->status == IB_WC_SUCCESS)) {
		buffer_pass_up(qp, buffer, wc);
	} else {
		/* A packet too long for a MAD. If that breaks the queue pair, flushes follow. */
		iba_drop(IBA_DROP_SHORT, qp->port->guid, &(struct iba_dest){}, 0);
	}

	i = receives->used++;
	buffer_describe(qp, buffer, &receives->wrs[i], &receives->sges[i]);
	if (i)
		receives->wrs[i - 1].next = &receives->wrs[i];
}

/* Posts the buffers of a batch of completions again. Returns false if it had none. */
bool iba_receives_repost(struct iba_qp *qp)
{
	struct iba_receives *receives = &qp->receives;
	const struct ib_recv_wr *refused = NULL;
	u32 used = receives->used;

	lockdep_assert_held(&qp->port->lock);
	if (!used)
		return false;
	receives->used = 0;
	if (unlikely(!READ_ONCE(receives->open) || ib_post_recv(qp->ib, receives->wrs, &refused)))
		buffers_not_posted(qp, used - (refused ? refused - receives->wrs : 0));
	return true;
}

static int block_post(struct iba_qp *qp, struct iba_block *block)
{
	u32 i;
	int err;

	for (i = 0; i < block->count; i++) {
		struct iba_buffer *buffer = iba_block_item(block, i);
		struct ib_recv_wr wr;
		struct ib_sge sge;

		buffer->cqe.done = buffer_done;
		buffer_describe(qp, buffer, &wr, &sge);
		atomic_inc(&qp->receives.posted);
		err = ib_post_recv(qp->ib, &wr, NULL);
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
