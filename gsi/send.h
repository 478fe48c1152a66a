/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A send: one message of a consumer, from its check until it has left or failed.
 */
#ifndef _GSI_SEND_H
#define _GSI_SEND_H

#include <linux/list.h>

#include "addr.h"
#include "wire.h"

struct iba_flow;
struct iba_service;
struct iba_xact;

/* Each has a queue of its own in a flow, so that none waits behind another. */
enum iba_send_kind {
	IBA_SEND_PLAIN,		/* a response or Send in one packet */
	IBA_SEND_STREAM,	/* one by RMPP */
	IBA_SEND_REQUEST,
	IBA_SEND_KINDS,
};

/**
 * struct iba_send - embedded in a post or a query
 * @node: in its flow's queue, then in a transfer or among the flow's leaving sends
 * @flow: counts it as a user while it is under way; NULL before and after
 * @xact: the transaction of a request
 * @packet: a plain response or Send, while it is in ib_mad
 * @done: called once, under the port's lock; may free the send
 * @buffers: the message, which is read as it leaves
 * @serial: the port's, when it was queued
 * @addr: where it goes
 * @head: replaces the start of @buffers, in wire order and with the consumer's TID
 * @length: of the whole message
 * @kind: an &enum iba_send_kind
 * @segmented: it goes by RMPP
 * @queued: it is in its flow's queue
 */
struct iba_send {
	struct list_head node;
	struct iba_flow *flow;
	struct iba_xact *xact;
	struct ib_mad_send_buf *packet;
	void (*done)(struct iba_send *send, int err);
	const IBT_BUFFER *buffers;
	u64 serial;
	struct iba_addr addr;
	struct iba_head head;
	u32 length;
	u8 kind;
	bool segmented;
	bool queued;
};

struct iba_port *iba_send_prepare(struct iba_send *send, const struct iba_service *service,
				  const IBT_DGRM_ELEMENT *element);
void iba_send_copy(const struct iba_send *send, void *to, u32 offset, u32 length);

#endif /* _GSI_SEND_H */
