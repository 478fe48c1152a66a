/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What is to be sent: a consumer's message, and one packet of it.
 */
#ifndef _GSI_LINK_SEND_H
#define _GSI_LINK_SEND_H

#include <linux/list.h>

#include "gsi/base/addr.h"
#include "gsi/base/stats.h"
#include "gsi/base/wire.h"

struct iba_port;

/* Each has a flow of its own, so that none waits behind another. */
enum iba_send_kind {
	IBA_SEND_PLAIN,		/* a response or Send in one packet */
	IBA_SEND_STREAM,	/* one by RMPP */
	IBA_SEND_REQUEST,
};

/**
 * struct iba_send - one message of a consumer, from its check until it has left or failed
 * @node: in the list of whoever has it
 * @done: called once for each time that it is queued, under the port's lock
 * @buffers: the message, which is read as it leaves
 * @serial: the port's, when it was queued
 * @addr: where it goes
 * @head: replaces the start of @buffers, in wire order and with the consumer's TID
 * @length: of the whole message
 * @kind: an &enum iba_send_kind
 * @segmented: it goes by RMPP
 * @from_qp1: it may not leave from a queue pair of our own
 * @awaited: a thread waits for its answer. The throttle must not hold it, since that
 *	thread may be the one that could lift the throttle.
 */
struct iba_send {
	struct list_head node;
	void (*done)(struct iba_send *send, int err);
	const IBT_BUFFER *buffers;
	u64 serial;
	struct iba_addr addr;
	struct iba_head head;
	u32 length;
	u8 kind;
	bool segmented;
	bool from_qp1;
	bool awaited;
};

/**
 * struct iba_ticket - asks to be told when a packet has left
 * @holder: the packet's pointer to the ticket, or NULL if there is no packet
 * @done: called under the port's lock, with @holder cleared
 */
struct iba_ticket {
	void **holder;
	void (*done)(struct iba_ticket *ticket, int err);
};

/**
 * struct iba_listener - a request's wait in ib_mad
 * @buf: the send that waits there, or NULL
 * @holder: a control packet's pointer to this, while that has yet to become @buf
 *
 * ib_mad passes on a plain response only while a send with its TID waits there. Any
 * packet with the TID uses that up.
 */
struct iba_listener {
	struct ib_mad_send_buf *buf;
	struct iba_listener **holder;
};

/**
 * struct iba_packet - describes one packet, for the length of a call
 * @addr: where it goes
 * @head: its start
 * @buffers: a message that has the rest
 * @headers: the packet is the same as that message up to here, apart from @head
 * @offset: then come the bytes of the message from here
 * @length: so many of them
 * @ticket: or NULL. It is not used if the packet becomes @listener.
 * @listener: or NULL. On QP1 the packet becomes that, unless there is one.
 */
struct iba_packet {
	const struct iba_addr *addr;
	struct iba_head head;
	const IBT_BUFFER *buffers;
	u32 headers;
	u32 offset;
	u32 length;
	struct iba_ticket *ticket;
	struct iba_listener *listener;
};

void iba_buffers_copy(const IBT_BUFFER *buffer, void *to, u32 offset, u32 length);
u32 iba_packet_size(const struct iba_packet *packet, const struct iba_port *port);
void iba_packet_write(const struct iba_packet *packet, void *to, u32 size);
void iba_packet_drop(const struct iba_port *port, const struct iba_route *route,
		     const struct iba_head *head, enum iba_counter reason);

/* All of a message that is not segmented. */
static inline struct iba_packet iba_packet_of(const struct iba_send *send)
{
	return (struct iba_packet){
		.addr = &send->addr,
		.head = send->head,
		.buffers = send->buffers,
		.headers = send->length,
	};
}

static inline void iba_listener_detach(struct iba_listener *listener)
{
	if (listener->holder)
		*listener->holder = NULL;
	listener->holder = NULL;
}

static inline void iba_ticket_attach(struct iba_ticket *ticket, void **holder)
{
	*holder = ticket;
	if (ticket)
		ticket->holder = holder;
}

/* Its packet, if it has one, leaves all the same. */
static inline void iba_ticket_cancel(struct iba_ticket *ticket)
{
	if (ticket->holder)
		*ticket->holder = NULL;
	ticket->holder = NULL;
}

/* @ticket may be NULL. */
static inline void iba_ticket_complete(struct iba_ticket *ticket, int err)
{
	if (!ticket)
		return;
	iba_ticket_cancel(ticket);
	ticket->done(ticket, err);
}

#endif /* _GSI_LINK_SEND_H */
