/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Counters, and the one way to drop a packet or refuse a post.
 */
#ifndef _GSI_STATS_H
#define _GSI_STATS_H

#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/types.h>

struct iba_dest;
struct seq_file;

/* E(identifier, name, meaning). Limits are logged, since an operator can act on them. */
#define IBA_TOTALS(E)										\
	E(POSTED, "posted", "datagrams and queries accepted for sending")			\
	E(PACKETS_SENT, "packets_sent", "packets handed to ib_mad")				\
	E(PACKETS_RECEIVED, "packets_received", "packets that ib_mad handed over")		\
	E(DELIVERED, "delivered", "messages given to a consumer")				\
	E(RETRANSMITS, "retransmits", "RMPP segments sent again")				\
	E(OVERDUE, "requests_overdue", "requests that gave up their place in the window")	\
	E(UNANSWERED, "requests_unanswered", "posted requests that got no response in time")	\
	E(EVICTED, "requests_evicted", "overdue requests that stopped listening, to make room")	\
	E(QUERY_RETRIES, "query_retries", "tries of a query after its first")			\
	E(QUERY_REDIRECTS, "query_redirects", "redirects that a query followed")		\
	E(QUERY_TIMEOUTS, "query_timeouts", "queries that ran out of tries")			\
	E(ABORTS_SENT, "rmpp_aborts_sent", "STOP and ABORT packets sent")			\
	E(ABORTS_RECEIVED, "rmpp_aborts_received", "transfers that a peer stopped or aborted")

#define IBA_REFUSALS(E)										\
	E(REFUSE_ELEMENT, "refuse_element", "not out of a consumer's pool, or already posted")	\
	E(REFUSE_LENGTH, "refuse_length", "too short, too long, or with a bad buffer list")	\
	E(REFUSE_HEADER, "refuse_header", "wrong class, base version or method")		\
	E(REFUSE_ADDRESS, "refuse_address", "bad LID, SL, P_Key index, QP or GRH")		\
	E(REFUSE_IPV4, "refuse_ipv4", "a request to an IPv4 GID, whose response ib_mad would drop") \
	E(REFUSE_PORT, "refuse_port", "the port is absent or not active")			\
	E(REFUSE_NO_MEMORY, "refuse_no_memory", "no memory to queue it")

#define IBA_DROPS(E)										\
	E(DROP_SHORT, "drop_short", "shorter than a MAD or than its headers")			\
	E(DROP_NO_REQUEST, "drop_no_request", "a late, repeated or unasked response")		\
	E(DROP_WRONG_SOURCE, "drop_wrong_source", "a response from another port than was asked") \
	E(DROP_NO_CONSUMER, "drop_no_consumer", "no registration took it")			\
	E(DROP_RMPP_INVALID, "drop_rmpp_invalid", "a packet that breaks the rules of RMPP")	\
	E(DROP_RMPP_STRAY, "drop_rmpp_stray", "an RMPP packet of no known transfer")		\
	E(DROP_RMPP_DUPLICATE, "drop_rmpp_duplicate", "a segment that had already arrived")	\
	E(DROP_RMPP_WINDOW, "drop_rmpp_window", "a segment beyond the window")			\
	E(DROP_RMPP_STALLED, "drop_rmpp_stalled", "a transfer that made no progress for 10 s")	\
	E(DROP_PEER_SILENT, "drop_peer_silent", "a queued send whose destination stayed silent") \
	E(DROP_NO_ROUTE, "drop_no_route", "a send whose address handle could not be made")	\
	E(DROP_SEND_ERROR, "drop_send_error", "a packet that the driver failed to send")	\
	E(DROP_NO_MEMORY, "drop_no_memory", "a packet for which there was no memory")

#define IBA_LIMITS(E)										\
	E(DROP_QUEUE_FULL, "drop_queue_full", "4096 unsolicited messages wait for the registration") \
	E(DROP_RECV_BYTES, "drop_max_recv_bytes", "the registration has reached max_recv_bytes") \
	E(DROP_MESSAGE_BYTES, "drop_max_message_bytes", "the message passed max_message_bytes")	\
	E(DROP_REASSEMBLIES, "drop_max_reassemblies", "the port or peer has its share of max_reassemblies") \
	E(DROP_CONTROL, "drop_control", "too many ACKs, aborts and refusals wait to be sent")

#define IBA_COUNTERS(E)	IBA_TOTALS(E) IBA_REFUSALS(E) IBA_DROPS(E) IBA_LIMITS(E)

#define IBA_COUNTER_ID(id, name, meaning) IBA_##id,

enum iba_counter {
	IBA_COUNTERS(IBA_COUNTER_ID)
	IBA_NR_COUNTERS
};

/* Bucket n counts round trips below 2^n microseconds; the last takes the rest. */
#define IBA_RTT_BUCKETS	25

struct iba_stats {
	u64 counters[IBA_NR_COUNTERS];
	u64 round_trips[IBA_RTT_BUCKETS];
};

DECLARE_PER_CPU(struct iba_stats, iba_stats);

static inline void iba_count(enum iba_counter counter)
{
	this_cpu_inc(iba_stats.counters[counter]);
}

static inline void iba_count_round_trip(u64 us)
{
	this_cpu_inc(iba_stats.round_trips[min(fls64(us), IBA_RTT_BUCKETS - 1)]);
}

void iba_drop(enum iba_counter reason, u64 port_guid, const struct iba_dest *peer, u64 tid);
void iba_refuse(enum iba_counter reason, const char *owner, u64 port_guid, const char *cause);
void iba_stats_init(void);
int iba_counters_show(struct seq_file *m, void *unused);
int iba_round_trips_show(struct seq_file *m, void *unused);

#endif /* _GSI_STATS_H */
