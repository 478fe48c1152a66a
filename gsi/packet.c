// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Handing packets to ib_mad, and getting them back.
 *
 * Packets are posted and cancelled under the port's lock, and the send handler
 * takes that lock before it frees one. So an owner's pointer to its packet is
 * good whenever the lock is held, which ib_cancel_mad() alone could not ensure.
 */
#include "flow.h"
#include "packet.h"
#include "port.h"
#include "stats.h"
#include "xact.h"

#define MAX_CONTROL	1024
/* Our own timers end a listener; see listen_ms(). */
#define LISTEN_MS	(2 * 3600 * MSEC_PER_SEC)
#define LISTEN_STEP_MS	10
#define LISTEN_STEPS	65536
/* ib_mad sends two pieces and neither may be empty, even for a bare 24-byte header. */
#define FIRST_PIECE	16
/* No queue pair there takes a MAD, so the peer's adapter discards the packet. */
#define NOWHERE_QP	0xfffffe

/* context[0] is the path, with the kind in its low bits. context[1] is the owner, or NULL. */
enum packet_kind {
	PACKET_DATA,		/* the owner is a send that ends with it */
	PACKET_CONTROL,
	PACKET_LISTENER,	/* the owner is an xact */
	PACKET_KIND_MASK,
};

static struct iba_path *packet_path(const struct ib_mad_send_buf *packet)
{
	return (void *)((unsigned long)packet->context[0] & ~(unsigned long)PACKET_KIND_MASK);
}

static enum packet_kind packet_kind(const struct ib_mad_send_buf *packet)
{
	return (unsigned long)packet->context[0] & PACKET_KIND_MASK;
}

static u32 *count_of(struct iba_port *port, enum packet_kind kind)
{
	if (kind == PACKET_LISTENER)
		return &port->listeners;
	return kind == PACKET_CONTROL ? &port->control : &port->posted;
}

static void packet_drop(const struct ib_mad_send_buf *packet, struct iba_port *port,
			const struct iba_route *route, enum iba_counter reason)
{
	struct iba_dest dest = iba_addr_dest(&(struct iba_addr){ .route = *route });

	iba_drop(reason, port->guid, &dest, iba_head_tid(packet->mad));
}

/* A zeroed packet that starts with @head, or NULL, which is counted. */
struct ib_mad_send_buf *iba_packet_alloc(struct iba_port *port, const struct iba_addr *addr,
					 const struct iba_head *head, u32 length)
{
	struct iba_dest dest = iba_addr_dest(addr);
	struct ib_mad_send_buf *packet;

	/* The header for wide LIDs has no pad count, so hfi1 would cut an odd tail off. */
	if (addr->route.lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) || READ_ONCE(port->wide_lid))
		length = round_up(length, 8);

	packet = ib_create_send_mad(port->agent, addr->qp, addr->pkey_index, 0, FIRST_PIECE,
				    length - FIRST_PIECE, GFP_ATOMIC | __GFP_NOWARN,
				    head->mad.base_version);
	if (IS_ERR(packet)) {
		iba_drop(IBA_DROP_NO_MEMORY, port->guid, &dest, iba_head_tid(head));
		return NULL;
	}
	memcpy(packet->mad, head, sizeof(*head));
	return packet;
}

/* Makes a packet count against its port and hold its path. */
static void packet_charge(struct ib_mad_send_buf *packet, struct iba_path *path,
			  enum packet_kind kind)
{
	lockdep_assert_held(&path->port->lock);
	packet->context[0] = (void *)((unsigned long)path | kind);
	++*count_of(path->port, kind);
	iba_path_get(path);
}

static void packet_free(struct ib_mad_send_buf *packet)
{
	struct iba_path *path = packet_path(packet);

	--*count_of(path->port, packet_kind(packet));
	iba_path_put(path);
	ib_free_send_mad(packet);
}

static int packet_submit(struct ib_mad_send_buf *packet)
{
	struct iba_path *path = packet_path(packet);

	packet->ah = path->ah;
	if (likely(!ib_post_send_mad(packet, NULL))) {
		iba_count(IBA_PACKETS_SENT);
		return 0;
	}
	packet_drop(packet, path->port, &path->route, IBA_DROP_SEND_ERROR);
	packet_free(packet);
	return -EIO;
}

/* Whether the next packet of @xact on @path is to be its listener. */
static bool should_listen(struct iba_xact *xact, const struct iba_path *path)
{
	if (!xact || !path->ah || xact->state == IBA_XACT_IDLE)
		return false;
	/* ib_mad matches a response against the local address that the listener left from. */
	if (xact->listener) {
		const struct iba_route *route = &packet_path(xact->listener)->route;

		if (route->path_bits == path->route.path_bits &&
		    route->sgid_index == path->route.sgid_index)
			return false;
		iba_packet_cancel(&xact->listener);
	}
	return path->port->listeners < IBA_MAX_LISTENERS;
}

/*
 * ib_mad sorts waiting sends by deadline, and walks past all that have an equal one
 * to put a new one first. A tick more for each request has it appended at once,
 * and found first when responses come in order.
 */
static int listen_ms(const struct iba_xact *xact)
{
	return LISTEN_MS + xact->id % LISTEN_STEPS * LISTEN_STEP_MS;
}

static int post_listener(struct ib_mad_send_buf *packet, struct iba_path *path,
			 struct iba_xact *xact)
{
	int err;

	packet_charge(packet, path, PACKET_LISTENER);
	packet->context[1] = xact;
	packet->timeout_ms = listen_ms(xact);
	err = packet_submit(packet);
	if (!err)
		xact->listener = packet;
	return err;
}

/*
 * Sends a packet on a path that is ready, or frees it and returns -EIO. It
 * listens for @xact if that needs it, or else tells @send when it has left. Both
 * may be NULL.
 */
int iba_packet_post(struct ib_mad_send_buf *packet, struct iba_path *path, struct iba_send *send,
		    struct iba_xact *xact)
{
	if (should_listen(xact, path))
		return post_listener(packet, path, xact);
	packet_charge(packet, path, PACKET_DATA);
	packet->context[1] = send;
	return packet_submit(packet);
}

/* Sends a reply of our own ahead of all queues, or drops it. @packet may be NULL. */
void iba_packet_post_control(struct iba_port *port, struct ib_mad_send_buf *packet,
			     const struct iba_addr *addr, struct iba_xact *xact)
{
	struct iba_path *path = ERR_PTR(-ENOBUFS);

	if (!packet)
		return;
	if (!port->dead && port->control < MAX_CONTROL)
		path = iba_path_for_control(port, &addr->route);
	if (IS_ERR(path)) {
		if (PTR_ERR(path) == -ENOMEM)
			packet_drop(packet, port, &addr->route, IBA_DROP_NO_MEMORY);
		else if (!port->dead)
			packet_drop(packet, port, &addr->route, IBA_DROP_CONTROL);
		ib_free_send_mad(packet);
		return;
	}

	if (should_listen(xact, path)) {
		post_listener(packet, path, xact);
		return;
	}
	packet_charge(packet, path, PACKET_CONTROL);
	if (path->ah) {
		packet_submit(packet);
	} else {
		packet->next = path->packets;
		path->packets = packet;
	}
}

/* Sends the packets that waited for @path, oldest first, now that it is made or has failed. */
void iba_packets_release(struct iba_path *path)
{
	struct ib_mad_send_buf *packet, *oldest = NULL;

	while ((packet = path->packets)) {
		path->packets = packet->next;
		packet->next = oldest;
		oldest = packet;
	}
	while ((packet = oldest)) {
		oldest = packet->next;
		packet->next = NULL;
		if (path->ah && !path->port->dead) {
			packet_submit(packet);
		} else {
			packet_drop(packet, path->port, &path->route, IBA_DROP_NO_ROUTE);
			packet_free(packet);
		}
	}
}

/*
 * Replaces a listener that something other than the response has used up. That
 * takes a send, but sending the request again could have it carried out twice.
 */
void iba_packet_listen_again(struct iba_xact *xact, const struct ib_mad_send_buf *used,
			     u16 pkey_index)
{
	struct iba_path *path = packet_path(used);
	struct iba_addr addr = { .route = path->route, .qp = NOWHERE_QP, .pkey_index = pkey_index };
	struct iba_head head = { .mad = *(const struct ib_mad_hdr *)used->mad };
	struct ib_mad_send_buf *packet;

	if (path->port->dead || !should_listen(xact, path))
		return;
	packet = iba_packet_alloc(path->port, &addr, &head, sizeof(head));
	if (packet)
		post_listener(packet, path, xact);
}

/* Parts a packet in ib_mad from its owner, which points at it with @packet. */
void iba_packet_disown(struct ib_mad_send_buf **packet)
{
	(*packet)->context[1] = NULL;
	*packet = NULL;
}

/* Takes a listener, if there is one, out of ib_mad. It counts until its handler has run. */
void iba_packet_cancel(struct ib_mad_send_buf **listener)
{
	if (!*listener)
		return;
	ib_cancel_mad(*listener);
	iba_packet_disown(listener);
}

void iba_packet_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ib_mad_send_buf *packet = wc->send_buf;
	bool listener = packet_kind(packet) == PACKET_LISTENER;
	bool failed = wc->status != IB_WC_SUCCESS;
	struct iba_port *port = agent->context;
	struct iba_send *send;
	struct iba_xact *xact;

	/* That is how ib_mad reports a cancelled one. */
	if (listener && wc->status == IB_WC_WR_FLUSH_ERR)
		failed = false;

	iba_port_lock(port);
	if (unlikely(failed) && !port->dead)
		packet_drop(packet, port, &packet_path(packet)->route, IBA_DROP_SEND_ERROR);
	if (listener) {
		xact = packet->context[1];
		if (xact)
			xact->listener = NULL;
	} else {
		send = packet->context[1];
		if (send)
			iba_send_finish(send, failed ? -EIO : 0);
	}
	packet_free(packet);
	iba_port_unlock(port);
}
