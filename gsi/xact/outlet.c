// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Choosing the queue pair for a message, and giving each queue pair's sources their turns.
 */
#include "gsi/link/packet.h"
#include "gsi/xact/transport.h"

/*
 * What we count on of ib_mad's 512 receive buffers; the rest are for unsolicited
 * packets and other agents. ib_mad does not say when a request has left, so on QP1
 * nothing shows whether answers are piling up. Each unanswered request therefore
 * keeps a buffer's worth of room, overdue or not.
 */
#define QP1_BUFFERS	256
/* OFED lets 16 Gets and Sets to the SA wait on a port, and ib_sa needs its half. */
#define OFED_SA_PLACES	8

static void outlet_init(struct iba_transport *transport, struct iba_outlet *outlet,
			struct iba_qp *qp)
{
	outlet->qp = qp;
	iba_channel_init(&outlet->channel, iba_ahs_at_once(qp->port));
	list_add_tail(&outlet->node, &transport->outlets);
}

void iba_outlets_init(struct iba_transport *transport)
{
	INIT_LIST_HEAD(&transport->outlets);
	outlet_init(transport, &transport->qp1, &transport->port.qp1);
	iba_channel_set_buffers(&transport->qp1.channel, QP1_BUFFERS, QP1_BUFFERS);
	if (IBA_COMPAT_OFED) {
		outlet_init(transport, &transport->qp1_sa, &transport->port.qp1);
		iba_channel_set_buffers(&transport->qp1_sa.channel, QP1_BUFFERS / 2,
					OFED_SA_PLACES);
	}
}

void iba_outlets_exit(struct iba_transport *transport)
{
	struct iba_outlet *outlet, *next;

	list_for_each_entry_safe(outlet, next, &transport->outlets, node)
		if (outlet != &transport->qp1 && outlet != &transport->qp1_sa)
			kfree(outlet);
}

/* Where @send is to leave from, or NULL without memory. */
struct iba_outlet *iba_outlet_open(struct iba_transport *transport, const struct iba_send *send)
{
	const struct ib_mad_hdr *mad = &send->head.mad;
	struct iba_port *port = &transport->port;
	struct iba_outlet *outlet;
	struct iba_qp *qp;

	qp = send->from_qp1 ? &port->qp1 : iba_qp_open(port, &send->addr);
	if (!qp)
		return NULL;
	if (qp == &port->qp1) {
		if (IBA_COMPAT_OFED && mad->mgmt_class == MCLASS_SUBN_ADM &&
		    (mad->method == MMTHD_GET || mad->method == MMTHD_SET))
			return &transport->qp1_sa;
		return &transport->qp1;
	}

	list_for_each_entry(outlet, &transport->outlets, node)
		if (outlet->qp == qp)
			return outlet;
	outlet = kzalloc(sizeof(*outlet), GFP_ATOMIC | __GFP_NOWARN);
	if (outlet)
		outlet_init(transport, outlet, qp);
	return outlet;
}

/* Keeps a channel and the queue pair of our own behind it in step. */
static void outlet_update(struct iba_transport *transport, struct iba_outlet *outlet)
{
	struct iba_channel *channel = &outlet->channel, *lender = NULL;
	struct iba_qp *qp = outlet->qp;

	if (qp == &transport->port.qp1)
		return;
	/* What was queued before the queue pair was refused shares QP1's limits. */
	if (unlikely(qp->state == IBA_QP_MAD))
		lender = &transport->qp1.channel;
	if (unlikely(channel->lender != lender))
		iba_channel_borrow(channel, lender);
	/* One that has no buffers has no key either, and its requests need credit to fail. */
	iba_channel_set_buffers(channel, max_t(u32, qp->buffers, IBA_QP_MIN_BUFFERS),
				IBA_UNLIMITED);
}

static void outlet_expect(struct iba_transport *transport, struct iba_outlet *outlet)
{
	const u32 *used = outlet->channel.used;

	if (outlet->qp != &transport->port.qp1)
		iba_qp_expect(outlet->qp, max(used[IBA_PLACES], used[IBA_CREDITS]));
}

static bool outlet_has_turn(const struct iba_outlet *outlet)
{
	return !iba_channel_is_idle(&outlet->channel) &&
	       (iba_channel_has_turn(&outlet->channel, IBA_TRAFFIC_DATA) ||
		iba_channel_has_turn(&outlet->channel, IBA_TRAFFIC_REQUESTS)) &&
	       iba_packet_has_room(outlet->qp);
}

/*
 * Gives one turn, or returns false. Requests and the rest alternate, so that neither
 * waits for the other to run out.
 */
static bool outlet_serve(struct iba_transport *transport, struct iba_outlet *outlet)
{
	struct iba_source *source;

	if (iba_channel_is_idle(&outlet->channel) || !iba_packet_has_room(outlet->qp))
		return false;
	source = iba_channel_next(&outlet->channel, outlet->next) ?:
		 iba_channel_next(&outlet->channel, !outlet->next);
	if (!source)
		return false;
	list_move_tail(&outlet->node, &transport->outlets);
	outlet->next = !source->traffic;
	source->serve(source);
	return true;
}

static bool outlets_serve_one(struct iba_transport *transport)
{
	struct iba_outlet *outlet;

	list_for_each_entry(outlet, &transport->outlets, node)
		if (outlet_serve(transport, outlet))
			return true;
	return false;
}

/* Gives up to @turns, to one outlet after another. Returns true if more could follow. */
bool iba_outlets_serve(struct iba_transport *transport, unsigned int turns)
{
	struct iba_outlet *outlet;
	bool more = false;

	list_for_each_entry(outlet, &transport->outlets, node)
		outlet_update(transport, outlet);
	while (turns && outlets_serve_one(transport))
		turns--;
	list_for_each_entry(outlet, &transport->outlets, node) {
		outlet_expect(transport, outlet);
		more = more || (!turns && outlet_has_turn(outlet));
	}
	return more;
}
