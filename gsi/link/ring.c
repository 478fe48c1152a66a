// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The send queue of a queue pair of our own.
 *
 * Packets are written into slots, and posted in one batch when the port's lock is
 * about to be dropped. Only the last of a batch is signalled. Sends complete in
 * order, and one that fails or is flushed always has a completion, so any
 * completion says that all earlier sends without one have left.
 */
#include "gsi/link/block.h"
#include "gsi/link/capture.h"
#include "gsi/link/port.h"
#include "gsi/link/stop.h"

/* The rest of the slots are for ACKs and aborts. */
#define SCHEDULED_SLOTS	(IBA_QP_SEND_SLOTS / 4 * 3)

/**
 * struct iba_slot - one packet on its way out
 * @buffer: its bytes
 * @node: in one of the ring's lists
 * @ah: held until the slot is free
 * @ticket: or NULL
 * @wr: kept, so that a flushed packet can be posted again
 * @sge: likewise
 * @posted: it is in that list
 * @suspect: it was the first to be flushed. If it is again, it fails.
 */
struct iba_slot {
	struct iba_buffer buffer;
	struct list_head node;
	struct iba_ah *ah;
	void *ticket;
	struct ib_ud_wr wr;
	struct ib_sge sge;
	bool posted;
	bool suspect;
};

static struct iba_slot *slot_first(struct list_head *list)
{
	return list_first_entry_or_null(list, struct iba_slot, node);
}

static void slot_move(struct iba_qp *qp, struct iba_slot *slot, struct list_head *list)
{
	struct iba_ring *ring = &qp->ring;
	bool posted = list == &ring->posted;

	if (slot->wr.wr.send_flags & IB_SEND_SIGNALED)
		ring->signalled += posted - slot->posted;
	slot->posted = posted;
	list_move_tail(&slot->node, list);
}

static void slot_finish(struct iba_qp *qp, struct iba_slot *slot, int err)
{
	if (unlikely(err) && !qp->port->dead)
		iba_packet_drop(qp->port, &slot->ah->route, slot->buffer.data,
				err == -EIO ? IBA_DROP_SEND_ERROR : IBA_DROP_NO_ROUTE);
	ib_dma_sync_single_for_cpu(qp->port->device, slot->sge.addr, slot->sge.length,
				   DMA_TO_DEVICE);
	iba_ah_put(slot->ah);
	slot_move(qp, slot, &qp->ring.free);
	qp->ring.busy--;
	iba_ticket_complete(slot->ticket, err);
}

static void slots_finish(struct iba_qp *qp, struct list_head *list, int err)
{
	struct iba_slot *slot;

	while ((slot = slot_first(list)))
		slot_finish(qp, slot, err);
}

static void slot_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct iba_slot *slot = container_of(wc->wr_cqe, struct iba_slot, buffer.cqe), *first;
	struct iba_qp *qp = cq->cq_context;

	lockdep_assert_held(&qp->port->lock);
	if (unlikely(wc->status != IB_WC_SUCCESS))
		iba_qp_stop(qp, false);
	if (likely(slot->posted)) {
		while ((first = slot_first(&qp->ring.posted)) != slot)
			slot_finish(qp, first, 0);
		if (wc->status == IB_WC_WR_FLUSH_ERR && !slot->suspect)
			slot_move(qp, slot, &qp->ring.flushed);
		else
			slot_finish(qp, slot, wc->status == IB_WC_SUCCESS ? 0 : -EIO);
	}
	if (unlikely(qp->state != IBA_QP_READY) && !qp->ring.signalled)
		wake_up(&qp->drained);
}

bool iba_ring_has_room(const struct iba_qp *qp)
{
	return qp->ring.busy < SCHEDULED_SLOTS;
}

/* Writes a packet into a free slot. */
void iba_ring_add(struct iba_qp *qp, struct iba_ah *ah, const struct iba_packet *packet)
{
	struct iba_slot *slot = slot_first(&qp->ring.free);

	lockdep_assert_held(&qp->port->lock);
	slot->sge.length = iba_packet_size(packet, qp->port);
	iba_packet_write(packet, slot->buffer.data, slot->sge.length);
	ib_dma_sync_single_for_device(qp->port->device, slot->sge.addr, slot->sge.length,
				      DMA_TO_DEVICE);
	slot->wr.ah = ah->ib;
	slot->wr.remote_qpn = packet->addr->qp;
	slot->suspect = false;
	slot->ah = ah;
	iba_ah_get(ah);
	iba_ticket_attach(packet->ticket, &slot->ticket);
	slot_move(qp, slot, &qp->ring.staged);
	qp->ring.busy++;
}

/* As iba_packet_withdraw(). A packet that is not with the device is taken back. */
bool iba_ring_withdraw(struct iba_qp *qp, struct iba_ticket *ticket)
{
	struct iba_slot *slot = container_of(ticket->holder, struct iba_slot, ticket);

	iba_ticket_cancel(ticket);
	/* If it is flushed now, it leaves once the queue pair is mended. */
	if (slot->posted)
		return qp->state == IBA_QP_READY || !qp->port->dead;
	slot_finish(qp, slot, 0);
	return false;
}

/* Posts the staged packets. Returns true if one was refused, which may leave more to do. */
bool iba_ring_post(struct iba_qp *qp)
{
	struct iba_ring *ring = &qp->ring;
	const struct ib_send_wr *refused = NULL;
	struct iba_slot *slot, *accepted;

	lockdep_assert_held(&qp->port->lock);
	if (list_empty(&ring->staged))
		return false;
	list_for_each_entry(slot, &ring->staged, node) {
		bool last = list_is_last(&slot->node, &ring->staged);

		slot->wr.wr.next = last ? NULL : &list_next_entry(slot, node)->wr.wr;
		slot->wr.wr.send_flags = last ? IB_SEND_SIGNALED : 0;
		/* hfi1 takes the index from here for some packet formats. */
		slot->wr.pkey_index = qp->pkey_index;
		if (iba_capturing())
			iba_capture_send(slot->ah, qp->ib->qp_num, slot->wr.remote_qpn,
					 qp->pkey_index, slot->buffer.data, slot->sge.length);
	}
	slot = slot_first(&ring->staged);
	if (ib_post_send(qp->ib, &slot->wr.wr, &refused) && !refused)
		refused = &slot->wr.wr;

	while ((slot = slot_first(&ring->staged)) && &slot->wr.wr != refused) {
		slot_move(qp, slot, &ring->posted);
		iba_count(qp->counters, IBA_PACKETS_SENT);
	}
	if (likely(!slot))
		return false;

	/* If the signalled one was refused, nothing may ever report on those before it. */
	if (list_is_singular(&ring->staged)) {
		list_for_each_entry_reverse(accepted, &ring->posted, node) {
			if (accepted->wr.wr.send_flags & IB_SEND_SIGNALED)
				break;
			iba_ticket_complete(accepted->ticket, 0);
		}
	}
	slot_finish(qp, slot, -EIO);
	if (!ring->signalled && list_empty(&ring->staged) && !iba_ring_has_room(qp))
		iba_qp_stop(qp, true);
	return true;
}

/*
 * No completion is to come. Ends what is still posted with @err, and stages again
 * what was flushed. Each recovery ends at least one packet, or the next one does.
 */
void iba_ring_settle(struct iba_qp *qp, int err)
{
	struct iba_ring *ring = &qp->ring;

	slots_finish(qp, &ring->posted, err);
	if (!list_empty(&ring->flushed))
		slot_first(&ring->flushed)->suspect = true;
	list_splice_init(&ring->flushed, &ring->staged);
}

/* The ring is settled, and what is staged cannot leave. */
void iba_ring_fail(struct iba_qp *qp, int err)
{
	slots_finish(qp, &qp->ring.staged, err);
}

static void slot_init(struct iba_qp *qp, struct iba_slot *slot)
{
	slot->buffer.cqe.done = slot_done;
	slot->sge.addr = slot->buffer.dma;
	slot->sge.lkey = qp->port->pd->local_dma_lkey;
	slot->wr.wr.wr_cqe = &slot->buffer.cqe;
	slot->wr.wr.sg_list = &slot->sge;
	slot->wr.wr.num_sge = 1;
	slot->wr.wr.opcode = IB_WR_SEND;
	/* The key itself: rxe does not expand IB_QP_SET_QKEY. */
	slot->wr.remote_qkey = IB_QP1_QKEY;
	slot->wr.port_num = qp->port->num;
	list_add_tail(&slot->node, &qp->ring.free);
}

/* Nothing else looks at the ring of a stopped queue pair that has no packets. */
int iba_ring_create(struct iba_qp *qp)
{
	u32 size = rdma_max_mad_size(qp->port->device, qp->port->num), slots = 0, i;
	struct iba_block *block;

	while (slots < IBA_QP_SEND_SLOTS) {
		block = iba_block_create(qp->port, size, sizeof(struct iba_slot), DMA_TO_DEVICE);
		if (!block)
			return -ENOMEM;
		list_add_tail(&block->node, &qp->ring.blocks);
		for (i = 0; i < block->count && slots < IBA_QP_SEND_SLOTS; i++, slots++)
			slot_init(qp, iba_block_item(block, i));
	}
	return 0;
}

/* Every slot is free. This also undoes a creation that failed. */
void iba_ring_destroy(struct iba_qp *qp)
{
	struct iba_block *block, *next;

	INIT_LIST_HEAD(&qp->ring.free);
	list_for_each_entry_safe(block, next, &qp->ring.blocks, node)
		iba_block_destroy(qp->port, block);
}
