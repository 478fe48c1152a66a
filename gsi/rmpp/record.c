// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Records of finished transfers, which let a repeated segment be acknowledged again
 * without its message being delivered again.
 *
 * A record is never pushed out. A peer may have less of the port's memory for them than
 * is left, and past that its next message waits until one has expired.
 */
#include <linux/sizes.h>

#include "gsi/link/address.h"
#include "gsi/link/message.h"
#include "gsi/rmpp/transfer.h"

/* As long as a Linux receiver remembers one. */
#define RECORD_US	(10 * USEC_PER_SEC)
/* What it costs at most that records keep their peer. */
#define PEER_BYTES	SZ_1K

/**
 * struct iba_record - a message that has arrived
 * @rb: in its peer's tree
 * @node: in the port's list
 * @peer: its sender
 * @tid: the key, with @kind
 * @digest: of an unsolicited message's first segment, and of where that came from
 * @expires: when it goes
 * @kind: the class, version and method
 * @segments: their number
 * @window_last: as in the last ACK
 * @refused: it was not carried out, so that a repeat is to be delivered
 */
struct iba_record {
	struct rb_node rb;
	struct list_head node;
	struct iba_rmpp_peer *peer;
	__be64 tid;
	u64 digest;
	u64 expires;
	u32 kind;
	u32 segments;
	u32 window_last;
	bool refused;
};

static u32 kind_of(const struct iba_head *head)
{
	return head->mad.mgmt_class << 16 | head->mad.class_version << 8 | head->mad.method;
}

static struct iba_record *record_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_record, rb);
}

static int key_compare(__be64 tid, u32 kind, const struct iba_record *record)
{
	return iba_compare(be64_to_cpu(tid), be64_to_cpu(record->tid)) ?:
	       iba_compare(kind, record->kind);
}

static int record_compare(const void *arg, const struct rb_node *rb)
{
	const struct iba_head *head = arg;

	return key_compare(head->mad.tid, kind_of(head), record_of(rb));
}

static bool record_less(struct rb_node *a, const struct rb_node *b)
{
	return key_compare(record_of(a)->tid, record_of(a)->kind, record_of(b)) < 0;
}

static struct iba_record *record_find(struct iba_peer *peer, const struct iba_head *head)
{
	if (!peer)
		return NULL;
	return record_of(rb_find(head, &iba_rmpp_peer(peer)->records, record_compare));
}

/* Two queue pairs or partitions of one peer may use the same TID. */
static u64 digest_of(const struct iba_arrival *arrival)
{
	u16 pkey = iba_sender_pkey(arrival->port, arrival->addr.pkey_index);

	return iba_arrival_digest(arrival) ^ ((u64)arrival->addr.qp << 16 | iba_partition(pkey));
}

static u32 next_cost(const struct iba_rmpp_peer *peer)
{
	return sizeof(struct iba_record) + (peer->record_bytes ? 0 : PEER_BYTES);
}

/* Sets aside the record of a message that begins with @arrival. Or -ENOSPC, or -ENOMEM. */
struct iba_record *iba_record_reserve(struct iba_rmpp *rmpp, const struct iba_arrival *arrival)
{
	struct iba_peer *link_peer = iba_peer_open(rmpp->port, &arrival->from);
	struct iba_record *record = ERR_PTR(-ENOSPC);
	bool response = ib_response_mad(&arrival->head.mad);
	u32 limit = READ_ONCE(iba_max_record_bytes.value);
	struct iba_rmpp_peer *peer;

	if (!link_peer)
		return ERR_PTR(-ENOMEM);
	peer = iba_rmpp_peer(link_peer);
	/* A response can do without, so a sweep of ours must not use up those of strangers. */
	if (peer->record_bytes + rmpp->record_bytes < (response ? limit / 4 : limit))
		record = kzalloc(sizeof(*record), GFP_ATOMIC | __GFP_NOWARN) ?: ERR_PTR(-ENOMEM);
	if (IS_ERR(record)) {
		iba_peer_put(link_peer);
		return record;
	}

	rmpp->record_bytes += next_cost(peer);
	peer->record_bytes += next_cost(peer);
	record->peer = peer;
	record->tid = arrival->head.mad.tid;
	record->kind = kind_of(&arrival->head);
	if (!response)
		record->digest = digest_of(arrival);
	return record;
}

/* Frees one that has only been set aside, or NULL. */
void iba_record_cancel(struct iba_rmpp *rmpp, struct iba_record *record)
{
	struct iba_rmpp_peer *peer;
	u32 cost = sizeof(*record);

	if (!record)
		return;
	peer = record->peer;
	if (peer->record_bytes == cost + PEER_BYTES)
		cost += PEER_BYTES;
	peer->record_bytes -= cost;
	rmpp->record_bytes -= cost;
	iba_peer_put(&peer->peer);
	kfree(record);
}

static void record_forget(struct iba_rmpp *rmpp, struct iba_record *record)
{
	rb_erase(&record->rb, &record->peer->records);
	list_del(&record->node);
	iba_record_cancel(rmpp, record);
}

/* The message is whole, as @state has it. @record may be NULL. */
void iba_record_keep(struct iba_rmpp *rmpp, struct iba_record *record,
		     const struct iba_rmpp_rx *state)
{
	if (!record)
		return;
	record->segments = state->received;
	record->window_last = state->window_last;
	record->expires = iba_port_now(rmpp->port) + RECORD_US;
	rb_add(&record->rb, &record->peer->records, record_less);
	list_add_tail(&record->node, &rmpp->records);
	iba_alarm_by(&rmpp->record_alarm, record->expires);
}

/*
 * Answers a segment that belongs to a finished transfer. Returns false if it does not,
 * or begins one anew. @asked says that a request is waiting for it.
 */
bool iba_record_answer(struct iba_rmpp *rmpp, const struct iba_arrival *arrival, bool asked)
{
	const struct iba_head *head = &arrival->head;
	struct iba_record *record = record_find(iba_peer_find(rmpp->port, &arrival->from), head);
	u32 segment = iba_head_segment(head);

	if (!record)
		return false;
	/* A request that outlived one response, such as Busy, gets the next with the same TID. */
	if (segment == 1 && (ib_response_mad(&head->mad) ? asked :
			     record->refused || record->digest != digest_of(arrival))) {
		record_forget(rmpp, record);
		return false;
	}
	if (segment > record->segments) {
		iba_arrival_drop(arrival, IBA_DROP_RMPP_WINDOW);
		return true;
	}
	iba_arrival_drop(arrival, IBA_DROP_RMPP_DUPLICATE);
	iba_rmpp_ack(arrival->qp, &arrival->addr, iba_head_turned(head), record->segments,
		     record->window_last, NULL);
	return true;
}

/* @response tells @peer, which may be NULL, that its request was not carried out. */
void iba_record_refused(struct iba_peer *peer, const struct iba_head *response)
{
	struct iba_head request = iba_head_turned(response);
	struct iba_record *record = record_find(peer, &request);

	if (!record && response->mad.method == MMTHD_GET_RESP) {
		request.mad.method = MMTHD_SET;
		record = record_find(peer, &request);
	}
	if (record)
		record->refused = true;
}

static struct iba_record *record_oldest(struct iba_rmpp *rmpp)
{
	return list_first_entry_or_null(&rmpp->records, struct iba_record, node);
}

/* One for each ring, which is one step under the lock. */
static void records_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_rmpp *rmpp = container_of(alarm, struct iba_rmpp, record_alarm);
	struct iba_record *record = record_oldest(rmpp);

	if (record && record->expires <= now) {
		record_forget(rmpp, record);
		record = record_oldest(rmpp);
	}
	/* A little late, so that one run of the worker finds many. */
	if (record)
		iba_alarm_by(alarm, record->expires + (record->expires > now ? RECORD_US / 64 : 0));
}

void iba_records_init(struct iba_rmpp *rmpp)
{
	INIT_LIST_HEAD(&rmpp->records);
	iba_alarm_init(&rmpp->record_alarm, rmpp->alarms, records_alarm);
}

/* The port is dead. Drops the lock from time to time. */
void iba_records_exit(struct iba_rmpp *rmpp)
	__must_hold(&rmpp->port->lock)
{
	struct iba_record *record;
	unsigned int steps = 0;

	while ((record = record_oldest(rmpp))) {
		record_forget(rmpp, record);
		iba_port_send_and_relax(rmpp->port, &steps);
	}
	iba_alarm_stop(&rmpp->record_alarm);
}
