// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Choosing a packet's way out, and the packets that take no turn.
 *
 * A control packet is an ACK, an abort or a refusal. It passes every queue. If it
 * cannot leave at once, a copy waits for its address handle and then for a slot.
 */
#include "gsi/link/mad.h"
#include "gsi/link/packet.h"

/* The default size of ib_mad's send queue, whose overflow list has no bound. */
#define MAD_BUDGET	128
/* Twice ib_mad's receive queue. A queue pair of ours has one for each of its buffers. */
#define MAD_CONTROLS	1024

struct iba_control {
	struct list_head node;
	struct iba_qp *qp;
	struct iba_ah *ah;
	struct iba_listener *listener;
	struct iba_addr addr;
	u32 size;
	union {
		struct iba_head head;
		u8 bytes[IB_MAD_BLOCK_SIZE];
	};
};

/* Whether a packet that has waited for its turn can be sent now. */
bool iba_packet_has_room(const struct iba_qp *qp)
{
	switch (qp->state) {
	case IBA_QP_MAD:
		return qp->port->in_mad[IBA_MAD_DATA] < MAD_BUDGET;
	case IBA_QP_READY:
		return iba_ring_has_room(qp) && list_empty(&qp->backlog);
	case IBA_QP_KEYLESS:
		/* It fails at once, rather than wait for a key that may never come. */
		return true;
	default:
		return false;
	}
}

static int packet_send(struct iba_qp *qp, struct iba_ah *ah, const struct iba_packet *packet,
		       enum iba_mad_kind kind)
{
	if (unlikely(!ah->ib || qp->state == IBA_QP_KEYLESS)) {
		iba_packet_drop(qp->port, &ah->route, &packet->head, IBA_DROP_NO_ROUTE);
		return ah->err ?: -ENETUNREACH;
	}
	if (qp->state == IBA_QP_MAD)
		return iba_mad_send(ah, packet, kind);
	iba_ring_add(qp, ah, packet);
	return 0;
}

/*
 * Sends a packet for which there is room, with a handle that is ready. It is on its
 * way once iba_packets_flush() has run. Returns 0, or an error that has been counted.
 */
int iba_packet_send(struct iba_qp *qp, struct iba_ah *ah, const struct iba_packet *packet)
{
	return packet_send(qp, ah, packet, IBA_MAD_DATA);
}

/* Gives up a ticket that has a packet. Returns true if that has left, or will. */
bool iba_packet_withdraw(struct iba_qp *qp, struct iba_ticket *ticket)
{
	if (qp->state != IBA_QP_MAD)
		return iba_ring_withdraw(qp, ticket);
	iba_ticket_cancel(ticket);
	return true;
}

static bool control_has_room(const struct iba_qp *qp)
{
	return qp->state == IBA_QP_READY ? !list_empty(&qp->ring.free) :
					   qp->state != IBA_QP_STOPPED;
}

static bool controls_at_limit(const struct iba_qp *qp)
{
	if (qp->state == IBA_QP_MAD)
		return qp->controls + qp->port->in_mad[IBA_MAD_CONTROL] >= MAD_CONTROLS;
	return qp->controls >= IBA_QP_MAX_BUFFERS;
}

/* Sends a packet of at most 256 bytes ahead of all queues, or counts it as dropped. */
void iba_packet_send_control(struct iba_qp *qp, const struct iba_packet *packet)
{
	const struct iba_route *route = &packet->addr->route;
	struct iba_ah *ah = ERR_PTR(-ENOBUFS);
	struct iba_port *port = qp->port;
	struct iba_control *control;

	lockdep_assert_held(&port->lock);
	if (port->dead)
		return;
	if (!controls_at_limit(qp))
		ah = iba_ah_find(port, route, U64_MAX) ?: iba_ah_create(port, route, true);
	if (IS_ERR(ah)) {
		iba_packet_drop(port, route, &packet->head,
				PTR_ERR(ah) == -ENOMEM ? IBA_DROP_NO_MEMORY : IBA_DROP_CONTROL);
		return;
	}
	if (ah->ib && control_has_room(qp) && list_empty(&qp->backlog) &&
	    list_empty(&port->routed)) {
		packet_send(qp, ah, packet, IBA_MAD_CONTROL);
		return;
	}

	control = kmalloc(sizeof(*control), GFP_ATOMIC | __GFP_NOWARN);
	if (!control) {
		iba_packet_drop(port, route, &packet->head, IBA_DROP_NO_MEMORY);
		return;
	}
	control->qp = qp;
	control->ah = ah;
	control->listener = packet->listener;
	if (control->listener) {
		iba_listener_detach(control->listener);
		control->listener->holder = &control->listener;
	}
	control->addr = *packet->addr;
	control->size = iba_packet_size(packet, port);
	iba_packet_write(packet, control->bytes, control->size);
	list_add_tail(&control->node, ah->ib ? &port->routed : &ah->controls);
	iba_ah_get(ah);
	qp->controls++;
}

static struct iba_control *control_first(struct list_head *list)
{
	return list_first_entry_or_null(list, struct iba_control, node);
}

static void control_free(struct iba_control *control)
{
	if (control->listener)
		iba_listener_detach(control->listener);
	list_del(&control->node);
	control->qp->controls--;
	iba_ah_put(control->ah);
	kfree(control);
}

static void control_send(struct iba_control *control)
{
	const IBT_BUFFER buffer = { .pData = control->bytes, .ByteCount = control->size };
	const struct iba_packet packet = {
		.addr = &control->addr,
		.head = control->head,
		.buffers = &buffer,
		.headers = control->size,
		.listener = control->listener,
	};

	packet_send(control->qp, control->ah, &packet, IBA_MAD_CONTROL);
	control_free(control);
}

/*
 * Sends a batch of the control packets that wait, and rings each queue pair's
 * doorbell once. Returns true if it should be called again.
 */
bool iba_packets_flush(struct iba_port *port)
{
	unsigned int steps = IBA_BATCH;
	struct iba_control *control;
	struct iba_qp *qp;
	bool again;

	lockdep_assert_held(&port->lock);
	for (; steps && (control = control_first(&port->routed)); steps--)
		list_move_tail(&control->node, &control->qp->backlog);
	again = !steps;

	steps = IBA_BATCH;
	list_for_each_entry(qp, &port->qps, node) {
		for (; steps && (control = control_first(&qp->backlog)) && control_has_room(qp);
		     steps--)
			control_send(control);
		if (qp->state == IBA_QP_READY)
			again |= iba_ring_post(qp);
	}
	return again || !steps;
}

static void controls_discard(struct iba_port *port, struct list_head *list)
{
	struct iba_control *control;

	do {
		iba_port_lock(port);
		control = control_first(list);
		if (control)
			control_free(control);
		iba_port_unlock(port);
	} while (control);
}

/* The port is dead, and no address handle is being made. */
void iba_packets_discard(struct iba_port *port)
{
	struct iba_qp *qp;

	controls_discard(port, &port->routed);
	list_for_each_entry(qp, &port->qps, node)
		controls_discard(port, &qp->backlog);
}
