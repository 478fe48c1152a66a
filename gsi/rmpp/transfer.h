/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Transfers: the I/O, timers and limits around the RMPP state machines.
 * All of it runs under the port's lock.
 */
#ifndef _GSI_RMPP_TRANSFER_H
#define _GSI_RMPP_TRANSFER_H

#include <linux/rbtree.h>

#include "gsi/link/arrival.h"
#include "gsi/rmpp/rmpp.h"
#include "gsi/sched/way.h"

struct iba_exchange;
struct iba_record;

/* A transfer ends after this long without progress. A Linux sender can pause for 2 s. */
#define IBA_STALL_US	(10 * USEC_PER_SEC)

/**
 * struct iba_rmpp - RMPP's part of a port
 * @port: the rest
 * @alarms: the port's
 * @transfers: messages in either direction
 * @unsolicited: reassemblies of requests and Sends, by their latest progress
 * @arriving: the number of those, and of reassemblies of responses
 * @granted: segments that @unsolicited have invited and not yet got
 * @records: finished reassemblies, oldest first
 * @record_bytes: their memory, and that of the ones set aside
 * @record_alarm: for the oldest
 */
struct iba_rmpp {
	struct iba_port *port;
	struct iba_alarms *alarms;
	struct rb_root transfers;
	struct list_head unsolicited;
	u32 arriving[2];
	u32 granted;
	struct list_head records;
	u32 record_bytes;
	struct iba_alarm record_alarm;
};

/**
 * struct iba_rmpp_peer - RMPP's part of a peer
 * @peer: the link layer's
 * @rtt: from a segment to its ACK
 * @reached: when the latest packet that it has answered had left
 * @quiet_since: its latest answer, or the latest packet that an alarm sent it
 * @streams: responses and Sends to it that are moving
 * @segments: those that moving transfers may send and have no ACK for
 * @reassemblies: unsolicited messages arriving from it
 * @arriving_bytes: their memory
 * @record_bytes: its part of the port's
 * @records: of its messages
 * @for_stream: sources that wait for @streams to fall
 * @for_burst: transfers that wait for @segments to fall
 */
struct iba_rmpp_peer {
	struct iba_peer peer;
	struct iba_rtt rtt;
	u64 reached;
	u64 quiet_since;
	u32 streams;
	u32 segments;
	u32 reassemblies;
	size_t arriving_bytes;
	u32 record_bytes;
	struct rb_root records;
	struct list_head for_stream;
	struct list_head for_burst;
};

/**
 * struct iba_exchange_ops - how transfers report to whoever began them
 * @progress: more of the outgoing message is acknowledged. May be NULL.
 * @sent: all of it is, or its transfer has failed. The exchange may be freed.
 * @begun: the first segment of the response has come
 * @received: takes over the whole @response, or is told why there is none. The
 *	exchange may be freed.
 */
struct iba_exchange_ops {
	void (*progress)(struct iba_exchange *exchange);
	void (*sent)(struct iba_exchange *exchange, int err);
	void (*begun)(struct iba_exchange *exchange);
	void (*received)(struct iba_exchange *exchange, int err, struct iba_dgrm *response);
};

/**
 * struct iba_exchange - a message of ours and, if it is a request, its response
 * @ops: see there
 * @way: where it goes
 * @tx: the message, while it leaves by RMPP
 * @rx: the response, while it arrives by RMPP
 * @listener: of a request on QP1
 * @tid: the consumer's TID
 * @acked: the peer has acknowledged all of the request, under its present wire TID
 */
struct iba_exchange {
	const struct iba_exchange_ops *ops;
	const struct iba_way *way;
	struct iba_tx *tx;
	struct iba_rx *rx;
	struct iba_listener listener;
	u64 tid;
	bool acked;
};

/**
 * struct iba_transfer - what both directions share
 * @rb: in the port's tree
 * @rmpp: the port
 * @dest: with @outgoing and the class, version, method and TID in @head, the key
 * @outgoing: it is in a &struct iba_tx, rather than a &struct iba_rx
 * @head: of its segments, as on the wire
 * @qp: where what we send leaves from
 * @addr: where it goes
 * @lid_changes: the port's, when it began
 * @progress_at: when it began, or last got further
 * @fresh_at: when it sent a segment or ACK that was no repeat. The answer to a
 *	repeat may be the original's, and would make all that left between them look lost.
 * @alarm: for retransmission and stalls
 */
struct iba_transfer {
	struct rb_node rb;
	struct iba_rmpp *rmpp;
	struct iba_dest dest;
	bool outgoing;
	struct iba_head head;
	struct iba_qp *qp;
	struct iba_addr addr;
	u32 lid_changes;
	u64 progress_at;
	u64 fresh_at;
	struct iba_alarm alarm;
};

/**
 * struct iba_tx - a message that leaves
 * @transfer: the shared part
 * @state: the protocol's
 * @source: its place with the scheduler
 * @exchange: whose it is
 * @send: the message
 * @admitted: the highest segment that the peer has room for
 * @charge: what it adds to the peer's count of segments
 * @active_at: when it last sent or made progress
 * @backoff: timeouts since it last made progress
 * @moving: it counts against the peer's limits. A stuck one does not.
 * @gated: it waits in the peer's list for room
 */
struct iba_tx {
	struct iba_transfer transfer;
	struct iba_rmpp_tx state;
	struct iba_source source;
	struct iba_exchange *exchange;
	const struct iba_send *send;
	u32 admitted;
	u32 charge;
	u64 active_at;
	u8 backoff;
	bool moving;
	bool gated;
};

/**
 * struct iba_rx - a message that arrives
 * @transfer: the shared part
 * @state: the protocol's
 * @node: among the port's unsolicited reassemblies, or alone
 * @owner: is charged for the segments; NULL while the whole message is on offer
 * @exchange: of a response
 * @peer: counts an unsolicited one
 * @record: set aside for its end. A response may have none.
 * @first: the segments that are in order, as a list
 * @tail: the last of them
 * @early: the others, sorted
 * @highest: the last of those, while there are any
 * @bytes: the memory of all segments
 * @class_header: its size
 * @announced: the PayloadLen of the first segment: that of the whole message, or 0
 * @last_payload: the PayloadLen of the last segment
 * @charge: the invited segments that it has been charged for
 * @fresh_after: a segment above it answers the ACK that left at fresh_at; 0 once one has
 * @stall_us: the silence after which it gives up
 * @nudge_us: the silence after which it repeats its ACK
 * @nudges: how often it has, since its latest progress
 */
struct iba_rx {
	struct iba_transfer transfer;
	struct iba_rmpp_rx state;
	struct list_head node;
	struct iba_owner *owner;
	struct iba_exchange *exchange;
	struct iba_rmpp_peer *peer;
	struct iba_record *record;
	struct iba_dgrm *first;
	struct iba_dgrm *tail;
	IBT_ELEMENT *early;
	IBT_ELEMENT *highest;
	size_t bytes;
	u32 class_header;
	u32 announced;
	u32 last_payload;
	u32 charge;
	u32 fresh_after;
	u32 stall_us;
	u32 nudge_us;
	u8 nudges;
};

/* transfer.c */
void iba_rmpp_init(struct iba_rmpp *rmpp, struct iba_port *port, struct iba_alarms *alarms);
void iba_rmpp_peer_init(struct iba_rmpp_peer *peer);
void iba_rmpp_peer_reached(struct iba_rmpp_peer *peer, u64 sent_at);
u64 iba_rmpp_peer_repeat_at(const struct iba_rmpp_peer *peer, u64 sent_at, u64 timeout);
struct iba_transfer *iba_transfer_find(struct iba_rmpp *rmpp, const struct iba_dest *dest,
				       const struct iba_head *head, bool outgoing);
struct iba_transfer *iba_transfer_after(struct iba_rmpp *rmpp, const struct iba_transfer *copy);
void iba_transfer_insert(struct iba_rmpp *rmpp, struct iba_transfer *transfer, iba_alarm_fn *fn);
void iba_transfer_free(struct iba_transfer *transfer);
void iba_transfer_drop(const struct iba_transfer *transfer, enum iba_counter reason);
void iba_rmpp_ack(struct iba_qp *qp, const struct iba_addr *addr, struct iba_head head, u32 segment,
		  u32 window_last, struct iba_listener *listener);
void iba_rmpp_abort(struct iba_qp *qp, const struct iba_addr *addr, struct iba_head head,
		    u8 status);

/* dispatch.c */
bool iba_rmpp_receive(struct iba_rmpp *rmpp, const struct iba_arrival *arrival,
		      struct iba_exchange *exchange, struct iba_owner *owner);
void iba_rmpp_lid_changed(struct iba_rmpp *rmpp);

/* record.c */
void iba_records_init(struct iba_rmpp *rmpp);
void iba_records_exit(struct iba_rmpp *rmpp);
struct iba_record *iba_record_reserve(struct iba_rmpp *rmpp, const struct iba_arrival *arrival);
void iba_record_cancel(struct iba_rmpp *rmpp, struct iba_record *record);
void iba_record_keep(struct iba_rmpp *rmpp, struct iba_record *record,
		     const struct iba_rmpp_rx *state);
bool iba_record_answer(struct iba_rmpp *rmpp, const struct iba_arrival *arrival, bool asked);
void iba_record_refused(struct iba_peer *peer, const struct iba_head *response);

/* transfer_tx.c */
bool iba_tx_admit_stream(const struct iba_way *way, struct iba_source *source);
void iba_tx_wake(const struct iba_way *way);
int iba_tx_start(struct iba_rmpp *rmpp, struct iba_exchange *exchange, const struct iba_send *send,
		 __be64 wire_tid);
void iba_tx_ack(struct iba_tx *tx, const struct iba_arrival *arrival);
void iba_tx_fail(struct iba_tx *tx, int err, u8 status);
void iba_tx_restart(struct iba_tx *tx);
void iba_tx_cancel(struct iba_tx *tx, bool abort);

/* transfer_rx.c */
void iba_rx_start(struct iba_rmpp *rmpp, const struct iba_arrival *arrival,
		  struct iba_exchange *exchange, struct iba_owner *owner);
void iba_rx_segment(struct iba_rx *rx, const struct iba_arrival *arrival, struct iba_owner *owner);
void iba_rx_fail(struct iba_rx *rx, int err, u8 status);
void iba_rx_abandon(struct iba_rx *rx);
void iba_rx_cancel(struct iba_rmpp *rmpp, const struct iba_owner *owner);

static inline struct iba_rmpp_peer *iba_rmpp_peer(struct iba_peer *peer)
{
	return container_of(peer, struct iba_rmpp_peer, peer);
}

/* What answers a packet has its method with the response bit flipped. */
static inline struct iba_head iba_head_turned(const struct iba_head *head)
{
	struct iba_head turned = *head;

	turned.mad.method ^= IB_MGMT_METHOD_RESP;
	return turned;
}

/* Answers a packet with the STOP or ABORT that @status belongs to. */
static inline void iba_rmpp_refuse(const struct iba_arrival *arrival, u8 status)
{
	iba_rmpp_abort(arrival->qp, &arrival->addr, iba_head_turned(&arrival->head), status);
}

#endif /* _GSI_RMPP_TRANSFER_H */
