// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Handing packets to ib_mad, and getting them from it.
 *
 * Packets are posted and cancelled under the port's lock, and the send handler
 * takes that lock before it frees one. So a pointer to a packet is good whenever
 * the lock is held, which ib_cancel_mad() alone could not ensure.
 *
 * In a packet, context[0] is the address handle with the kind in its low bits.
 * context[1] is its ticket or its listener, or NULL.
 */
#include "gsi/link/address.h"
#include "gsi/link/capture.h"
#include "gsi/link/mad.h"

/*
 * The port's own agent claims no method of this class. Newer kernels hold back
 * the requests of an agent that has no class at all, or the SA's, once a few
 * are unanswered. That would put live peers behind dead ones.
 */
#define SENDER_CLASS	0x2f
/* Twice the longest response_timeout_ms, since it is our own alarms that end a wait. */
#define LISTEN_MS	(2 * 3600 * MSEC_PER_SEC)
/* ib_mad sends two pieces and neither may be empty, even for a bare 24-byte header. */
#define FIRST_PIECE	16
#define KIND_MASK	3UL

static struct iba_ah *buf_ah(const struct ib_mad_send_buf *buf)
{
	return (void *)((unsigned long)buf->context[0] & ~KIND_MASK);
}

static enum iba_mad_kind buf_kind(const struct ib_mad_send_buf *buf)
{
	return (unsigned long)buf->context[0] & KIND_MASK;
}

static void listener_disown(struct iba_listener *listener)
{
	listener->buf->context[1] = NULL;
	listener->buf = NULL;
}

/* Takes the listener, if there is one, out of ib_mad. */
void iba_listener_cancel(struct iba_listener *listener)
{
	iba_listener_detach(listener);
	if (!listener->buf)
		return;
	ib_cancel_mad(listener->buf);
	listener_disown(listener);
}

/* ib_mad reports a listener as used only after the packet's handler, which may need another. */
void iba_listener_note(struct iba_listener *listener, const struct iba_arrival *arrival)
{
	if (listener->buf && listener->buf == arrival->listener)
		listener_disown(listener);
}

/* ib_mad matches a response against the local address that the listener left from. */
static bool listener_serves(const struct iba_listener *listener, const struct iba_route *route)
{
	const struct iba_route *its = listener->buf ? &buf_ah(listener->buf)->route : NULL;

	return its && its->path_bits == route->path_bits && its->sgid_index == route->sgid_index;
}

/* Sends a packet from QP1. Returns 0, or an error that has been counted. */
int iba_mad_send(struct iba_ah *ah, const struct iba_packet *packet, enum iba_mad_kind kind)
{
	u16 index = packet->addr->pkey_index, pkey = packet->addr->pkey;
	struct iba_listener *listener = packet->listener;
	struct iba_port *port = ah->port;
	u32 size = iba_packet_size(packet, port);
	struct ib_mad_send_buf *buf;

	lockdep_assert_held(&port->lock);
	/* ib_mad could never match the response from an IPv4 GID. */
	if ((pkey && !iba_pkey_follow(port, &index, &pkey)) ||
	    (listener && iba_route_is_ipv4(&ah->route))) {
		iba_packet_drop(port, &ah->route, &packet->head, IBA_DROP_NO_ROUTE);
		return -ENETUNREACH;
	}
	buf = ib_create_send_mad(port->agent, packet->addr->qp, index, 0, FIRST_PIECE,
				 size - FIRST_PIECE, GFP_ATOMIC | __GFP_NOWARN,
				 packet->head.mad.base_version);
	if (IS_ERR(buf)) {
		iba_packet_drop(port, &ah->route, &packet->head, IBA_DROP_NO_MEMORY);
		return -ENOMEM;
	}
	iba_packet_write(packet, buf->mad, size);
	if (iba_capturing())
		iba_capture_send(ah, 1, packet->addr->qp, index, buf->mad, size);

	if (listener && !listener_serves(listener, &ah->route)) {
		iba_listener_cancel(listener);
		kind = IBA_MAD_LISTENER;
		buf->timeout_ms = LISTEN_MS;
	}
	buf->ah = ah->ib;
	buf->context[0] = (void *)((unsigned long)ah | kind);
	if (ib_post_send_mad(buf, NULL)) {
		iba_packet_drop(port, &ah->route, &packet->head, IBA_DROP_SEND_ERROR);
		ib_free_send_mad(buf);
		return -EIO;
	}

	if (kind == IBA_MAD_LISTENER) {
		buf->context[1] = listener;
		listener->buf = buf;
	} else {
		iba_ticket_attach(packet->ticket, &buf->context[1]);
	}
	iba_ah_get(ah);
	port->in_mad[kind]++;
	iba_count(&port->counters, IBA_PACKETS_SENT);
	return 0;
}

static void mad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_mad_send_buf *buf = wc->send_buf;
	enum iba_mad_kind kind = buf_kind(buf);
	struct iba_port *port = agent->context;
	bool failed = wc->status != IB_WC_SUCCESS;

	/* A flush is how ib_mad reports a listener that was cancelled. */
	if (kind == IBA_MAD_LISTENER &&
	    (wc->status == IB_WC_WR_FLUSH_ERR || wc->status == IB_WC_RESP_TIMEOUT_ERR))
		failed = false;

	iba_port_lock(port);
	if (unlikely(failed) && !port->dead)
		iba_packet_drop(port, &buf_ah(buf)->route, buf->mad, IBA_DROP_SEND_ERROR);
	if (kind != IBA_MAD_LISTENER)
		iba_ticket_complete(buf->context[1], failed ? -EIO : 0);
	else if (buf->context[1])
		listener_disown(buf->context[1]);
	port->in_mad[kind]--;
	iba_ah_put(buf_ah(buf));
	iba_port_send_and_unlock(port);
	ib_free_send_mad(buf);
}

/* This runs in ib_mad's one worker for the port, which also serves ib_cm and the subnet manager. */
static void mad_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *listener,
			 struct ib_mad_recv_wc *wc)
{
	struct iba_port *port = agent->context;
	struct iba_arrival arrival;

	rcu_read_lock();
	/* A handler can run before the port has the agent that registering returns. */
	if (smp_load_acquire(&port->agent) &&
	    iba_arrive(&arrival, &port->qp1, wc->wc, wc->recv_buf.grh, wc->recv_buf.mad, listener))
		port->user->receive(&arrival);
	rcu_read_unlock();
	ib_free_recv_mad(wc);
}

/* Everything leaves through one agent, so claims can change without flushing a send. */
int iba_mad_open(struct iba_port *port)
{
	struct ib_mad_reg_req no_methods = { .mgmt_class = SENDER_CLASS, .mgmt_class_version = 1 };
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(port->device, port->num, IB_QPT_GSI, &no_methods, 0, mad_sent,
				      mad_received, port, 0);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	port->pd = agent->qp->pd;
	/* Pairs with mad_received(). */
	smp_store_release(&port->agent, agent);
	return 0;
}

/* Every packet comes back through its send handler before this returns. */
void iba_mad_close(struct iba_port *port)
{
	ib_unregister_mad_agent(port->agent);
}

/* An agent that only receives, for one method. -EBUSY says that another agent owns it. */
struct ib_mad_agent *iba_mad_claim(struct iba_port *port, u8 mgmt_class, u8 class_version, u32 oui,
				   u8 method)
{
	struct ib_mad_reg_req request = {
		.mgmt_class = mgmt_class,
		.mgmt_class_version = class_version,
		.oui = { oui >> 16, (oui >> 8) & U8_MAX, oui & U8_MAX },
	};
	struct ib_mad_agent *agent;

	__set_bit(method, request.method_mask);
	agent = ib_register_mad_agent(port->device, port->num, IB_QPT_GSI, &request, 0, NULL,
				      mad_received, port, 0);
	/* All else that ib_mad calls invalid has been checked, so that is a clash. */
	return agent == ERR_PTR(-EINVAL) ? ERR_PTR(-EBUSY) : agent;
}

/* Waits for the agent's handler. */
void iba_mad_unclaim(struct ib_mad_agent *agent)
{
	ib_unregister_mad_agent(agent);
}
