/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Counters, and the one way to drop a packet or refuse a post.
 */
#ifndef _GSI_BASE_STATS_H
#define _GSI_BASE_STATS_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/types.h>

struct iba_dest;
struct seq_file;

/* counter_texts.h says what each means. */
enum iba_counter {
	/* What every message moves. */
	IBA_POSTED,
	IBA_PACKETS_SENT,
	IBA_PACKETS_RECEIVED,
	IBA_DELIVERED,
	/* Other events. */
	IBA_RETRANSMITS,
	IBA_OVERDUE,
	IBA_UNANSWERED,
	IBA_QUERY_RETRIES,
	IBA_QUERY_REDIRECTS,
	IBA_QUERY_TIMEOUTS,
	IBA_ABORTS_SENT,
	IBA_ABORTS_RECEIVED,
	IBA_REQUESTS_REPEATED,
	IBA_QP_RECOVERIES,
	IBA_QP_FALLBACKS,
	IBA_CAPTURE_LOST,
	/* Why a post or a query was refused. */
	IBA_REFUSE_ELEMENT,
	IBA_REFUSE_LENGTH,
	IBA_REFUSE_HEADER,
	IBA_REFUSE_ADDRESS,
	IBA_REFUSE_IPV4,
	IBA_REFUSE_PORT,
	IBA_REFUSE_NO_MEMORY,
	/* Why a packet or a send was dropped. */
	IBA_DROP_SHORT,
	IBA_DROP_NO_REQUEST,
	IBA_DROP_WRONG_SOURCE,
	IBA_DROP_NO_CONSUMER,
	IBA_DROP_RMPP_INVALID,
	IBA_DROP_RMPP_STRAY,
	IBA_DROP_RMPP_DUPLICATE,
	IBA_DROP_RMPP_WINDOW,
	IBA_DROP_RMPP_STALLED,
	IBA_DROP_PEER_SILENT,
	IBA_DROP_NO_ROUTE,
	IBA_DROP_SEND_ERROR,
	IBA_DROP_NO_MEMORY,
	/* The same, at a limit. These are logged, since an operator can act on them. */
	IBA_DROP_QUEUE_FULL,
	IBA_DROP_RECV_BYTES,
	IBA_DROP_MESSAGE_BYTES,
	IBA_DROP_REASSEMBLIES,
	IBA_DROP_REPLY_BYTES,
	IBA_DROP_RECORD_BYTES,
	IBA_DROP_PARTITION,
	IBA_DROP_CONTROL,
	IBA_NR_COUNTERS
};

#define IBA_FIRST_RARE		IBA_RETRANSMITS
#define IBA_FIRST_REASON	IBA_REFUSE_ELEMENT
#define IBA_FIRST_LIMIT		IBA_DROP_QUEUE_FULL

/* Bucket n counts round trips below 2^n microseconds; the last takes the rest. */
#define IBA_RTT_BUCKETS	25

struct iba_hot_counters {
	u64 values[IBA_FIRST_RARE];
};

/**
 * struct iba_counters - those of one port
 * @hot: the few that every message moves. The rest would cost a large host too
 *	much memory for each port if they were per-CPU too.
 * @guid: the port's
 * @by_guid: in the table for callers that have only that
 * @node: in the list that totals are summed over
 * @rare: the other counters
 */
struct iba_counters {
	struct iba_hot_counters __percpu *hot;
	u64 guid;
	struct hlist_node by_guid;
	struct list_head node;
	atomic64_t rare[IBA_NR_COUNTERS - IBA_FIRST_RARE] ____cacheline_aligned;
};

struct iba_round_trips {
	u64 buckets[IBA_RTT_BUCKETS];
};

DECLARE_PER_CPU(struct iba_round_trips, iba_round_trips);

static inline void iba_count_many(struct iba_counters *counters, enum iba_counter counter,
				  u32 count)
{
	if (counter < IBA_FIRST_RARE)
		this_cpu_add(counters->hot->values[counter], count);
	else if (count)
		atomic64_add(count, &counters->rare[counter - IBA_FIRST_RARE]);
}

static inline void iba_count(struct iba_counters *counters, enum iba_counter counter)
{
	iba_count_many(counters, counter, 1);
}

static inline void iba_count_round_trip(u64 us)
{
	this_cpu_inc(iba_round_trips.buckets[min(fls64(us), IBA_RTT_BUCKETS - 1)]);
}

int iba_counters_open(struct iba_counters *counters, u64 port_guid);
void iba_counters_close(struct iba_counters *counters);
u64 iba_counters_read(const struct iba_counters *counters, enum iba_counter counter);
const char *iba_counter_name(enum iba_counter counter);

/* These three count for the port with that GUID, or only in the totals if there is none. */
void iba_count_by_guid(u64 port_guid, enum iba_counter counter);
void iba_drop(enum iba_counter reason, u64 port_guid, const struct iba_dest *peer, u64 tid);
void iba_refuse(enum iba_counter reason, const char *owner, u64 port_guid, const char *cause);

void iba_stats_init(void);
int iba_counter_read(const char *name, u64 *value);
int iba_counters_show(struct seq_file *m, void *unused);
int iba_round_trips_show(struct seq_file *m, void *unused);

#endif /* _GSI_BASE_STATS_H */
