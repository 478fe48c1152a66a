/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Transfers: the I/O, timers and limits around the RMPP state machines.
 * All of it runs under the port's lock.
 */
#ifndef _GSI_TRANSFER_H
#define _GSI_TRANSFER_H

#include <linux/rbtree.h>

#include <iba/gsi_class.h>

#include "addr.h"
#include "alarm.h"
#include "rmpp.h"
#include "sched.h"
#include "wire.h"

struct iba_arrival;
struct iba_dgrm;
struct iba_flow;
struct iba_send;
struct iba_service;
struct iba_xact;

/* A transfer ends after this long without progress. A Linux sender can pause for 2 s. */
#define IBA_STALL_US	(10 * USEC_PER_SEC)

/**
 * struct iba_transfer - what both directions share
 * @rb: in the port's tree
 * @peer: with @outgoing and the class, version, method and TID in @head, the key
 * @outgoing: it is in a &struct iba_tx, rather than a &struct iba_rx
 * @head: of its segments, as on the wire
 * @addr: of what we send
 * @progress_at: when it began, or last got further
 * @fresh_at: when it sent a segment or ACK that was no repeat. The answer to a
 *	repeat may be the original's, and would make all that left between them look lost.
 * @alarm: for retransmission and stalls
 * @rcu: for freeing
 */
struct iba_transfer {
	struct rb_node rb;
	struct iba_dest peer;
	bool outgoing;
	struct iba_head head;
	struct iba_addr addr;
	u64 progress_at;
	u64 fresh_at;
	struct iba_alarm alarm;
	struct rcu_head rcu;
};

/**
 * struct iba_tx - a message that leaves
 * @transfer: the shared part
 * @state: the protocol's
 * @source: its place with the scheduler
 * @flow: which @sends keep in use
 * @flow_node: in the flow's list
 * @sends: the one whose bytes leave, then any repeats, which share its end
 * @xact: the transaction of a request
 * @admitted: the highest segment that the peer has room for
 * @charge: what it adds to the peer's count of segments
 * @active_at: when it last sent or made progress
 * @backoff: timeouts since it last made progress
 * @moving: it counts against the peer's limits. A stuck one does not.
 * @settled: the peer needs no ABORT
 */
struct iba_tx {
	struct iba_transfer transfer;
	struct iba_rmpp_tx state;
	struct iba_source source;
	struct iba_flow *flow;
	struct list_head flow_node;
	struct list_head sends;
	struct iba_xact *xact;
	u32 admitted;
	u32 charge;
	u64 active_at;
	u8 backoff;
	bool moving;
	bool settled;
};

/**
 * struct iba_rx - a message that arrives, and afterwards the record that it did
 * @transfer: the shared part
 * @state: the protocol's
 * @node: among the port's reassemblies, or its records
 * @service: is charged for the segments; NULL in a record
 * @xact: the transaction of a response
 * @peer: counts an unsolicited one
 * @first: the segments that are in order, as a list
 * @tail: the last of them
 * @early: the others, sorted
 * @bytes: the memory of all segments
 * @class_header: its size
 * @announced: the PayloadLen of the first segment: that of the whole message, or 0
 * @last_payload: the PayloadLen of the last segment
 * @charge: what it adds to the port's count of invited segments
 * @fresh_after: a segment above it answers the ACK that left at fresh_at; 0 once one has
 * @nudge_us: the silence after which it repeats its ACK
 * @solicited: it is a response
 */
struct iba_rx {
	struct iba_transfer transfer;
	struct iba_rmpp_rx state;
	struct list_head node;
	struct iba_service *service;
	struct iba_xact *xact;
	struct iba_peer *peer;
	struct iba_dgrm *first;
	struct iba_dgrm *tail;
	IBT_ELEMENT *early;
	size_t bytes;
	u32 class_header;
	u32 announced;
	u32 last_payload;
	u32 charge;
	u32 fresh_after;
	u32 nudge_us;
	bool solicited;
};

/* transfer.c */
struct iba_transfer *iba_transfer_find(struct iba_port *port, const struct iba_dest *peer,
				       const struct iba_head *head, bool outgoing);
void iba_transfer_insert(struct iba_port *port, struct iba_transfer *transfer);
void iba_transfer_free(struct iba_transfer *transfer);
void iba_transfer_signal(struct iba_port *port, const struct iba_addr *addr, struct iba_head head,
			 u8 type, u32 value, u32 window_last, struct iba_xact *xact);
void iba_transfer_refuse(struct iba_port *port, const struct iba_addr *addr,
			 const struct iba_head *head, u8 status);
bool iba_transfer_receive(const struct iba_arrival *arrival, struct iba_xact *xact,
			  struct iba_service *service);

/* transfer_tx.c */
int iba_tx_start(struct iba_send *send);
void iba_tx_ack(struct iba_tx *tx, const struct iba_arrival *arrival);
void iba_tx_fail(struct iba_tx *tx, int err, u8 status);
void iba_tx_cancel(struct iba_tx *tx, int err);

/* transfer_rx.c */
void iba_rx_start(const struct iba_arrival *arrival, struct iba_xact *xact,
		  struct iba_service *service);
void iba_rx_segment(struct iba_rx *rx, const struct iba_arrival *arrival,
		    struct iba_service *service);
void iba_rx_fail(struct iba_rx *rx, int err, u8 status);
void iba_rx_abandon(struct iba_rx *rx);
void iba_rx_cancel(struct iba_port *port, const struct iba_service *service);
void iba_rx_forget_all(struct iba_port *port);

/* What answers a packet has its method with the response bit flipped. */
static inline struct iba_head iba_head_turned(const struct iba_head *head)
{
	struct iba_head turned = *head;

	turned.mad.method ^= IB_MGMT_METHOD_RESP;
	return turned;
}

#endif /* _GSI_TRANSFER_H */
