// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counters, drops and refusals.
 *
 * An event is counted once, for its port. A total is the sum over all ports, plus
 * what was counted for none and what unplugged ports have left behind.
 */
#include <linux/hashtable.h>
#include <linux/ratelimit.h>
#include <linux/seq_file.h>
#include <linux/seqlock.h>

#include "gsi/base/counter_texts.h"
#include "gsi/base/stats.h"

#define CREATE_TRACE_POINTS
#include "gsi/base/trace.h"

#define LOG_INTERVAL	(10 * HZ)

DEFINE_PER_CPU(struct iba_round_trips, iba_round_trips);

/* Both are read under RCU. The lock keeps a total from seeing a port's counts twice, or never. */
static DEFINE_SEQLOCK(ports_lock);
static DEFINE_HASHTABLE(ports_by_guid, 6);
static LIST_HEAD(ports);
static atomic64_t portless[IBA_NR_COUNTERS];

/* One for each reason, so that a flood of one kind does not hide another. */
static struct ratelimit_state log_limits[IBA_NR_COUNTERS];

void iba_stats_init(void)
{
	int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++) {
		ratelimit_state_init(&log_limits[i], LOG_INTERVAL, i < IBA_FIRST_LIMIT ? 5 : 1);
		/* This turns off "callbacks suppressed": the counter tells that. */
		ratelimit_set_flags(&log_limits[i], RATELIMIT_MSG_ON_RELEASE);
	}
}

/* @counters is zeroed. */
int iba_counters_open(struct iba_counters *counters, u64 port_guid)
{
	counters->hot = alloc_percpu(struct iba_hot_counters);
	if (!counters->hot)
		return -ENOMEM;
	counters->guid = port_guid;

	write_seqlock_irq(&ports_lock);
	hash_add_rcu(ports_by_guid, &counters->by_guid, port_guid);
	list_add_rcu(&counters->node, &ports);
	write_sequnlock_irq(&ports_lock);
	return 0;
}

/* Sleeps. Nothing counts for the port any more, except by its GUID. */
void iba_counters_close(struct iba_counters *counters)
{
	int i;

	write_seqlock_irq(&ports_lock);
	hash_del_rcu(&counters->by_guid);
	write_sequnlock_irq(&ports_lock);
	synchronize_rcu();

	write_seqlock_irq(&ports_lock);
	list_del_rcu(&counters->node);
	for (i = 0; i < IBA_NR_COUNTERS; i++)
		atomic64_add(iba_counters_read(counters, i), &portless[i]);
	write_sequnlock_irq(&ports_lock);
	synchronize_rcu();
	free_percpu(counters->hot);
}

void iba_count_by_guid(u64 port_guid, enum iba_counter counter)
{
	struct iba_counters *counters;

	rcu_read_lock();
	hash_for_each_possible_rcu(ports_by_guid, counters, by_guid, port_guid)
		if (counters->guid == port_guid)
			break;
	if (likely(counters))
		iba_count(counters, counter);
	else
		atomic64_inc(&portless[counter]);
	rcu_read_unlock();
}

void iba_drop(enum iba_counter reason, u64 port_guid, const struct iba_dest *peer, u64 tid)
{
	char text[IBA_DEST_TEXT];

	iba_count_by_guid(port_guid, reason);
	trace_iba_drop(port_guid, peer, tid, iba_counter_texts[reason].name);
	if (reason >= IBA_FIRST_LIMIT && __ratelimit(&log_limits[reason]))
		pr_warn("port %016llx, peer %s: %s: %s\n", port_guid, iba_dest_text(peer, text),
			iba_counter_texts[reason].name, iba_counter_texts[reason].meaning);
}

void iba_refuse(enum iba_counter reason, const char *owner, u64 port_guid, const char *cause)
{
	iba_count_by_guid(port_guid, reason);
	trace_iba_drop(port_guid, &(struct iba_dest){}, 0, iba_counter_texts[reason].name);
	if (__ratelimit(&log_limits[reason]))
		pr_warn("send of %s on port %016llx refused: %s\n", owner, port_guid, cause);
}

static u64 sum_of(const u64 __percpu *counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		/* Another CPU may be counting; either value will do. */
		sum += data_race(*per_cpu_ptr(counter, cpu));
	return sum;
}

u64 iba_counters_read(const struct iba_counters *counters, enum iba_counter counter)
{
	if (counter < IBA_FIRST_RARE)
		return sum_of(&counters->hot->values[counter]);
	return atomic64_read(&counters->rare[counter - IBA_FIRST_RARE]);
}

static u64 total_of(enum iba_counter counter)
{
	const struct iba_counters *counters;
	unsigned int sequence;
	u64 total;

	rcu_read_lock();
	do {
		sequence = read_seqbegin(&ports_lock);
		total = atomic64_read(&portless[counter]);
		list_for_each_entry_rcu(counters, &ports, node)
			total += iba_counters_read(counters, counter);
	} while (read_seqretry(&ports_lock, sequence));
	rcu_read_unlock();
	return total;
}

const char *iba_counter_name(enum iba_counter counter)
{
	return iba_counter_texts[counter].name;
}

/* Returns 0, or -ENOENT. */
int iba_counter_read(const char *name, u64 *value)
{
	int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++) {
		if (!strcmp(name, iba_counter_texts[i].name)) {
			*value = total_of(i);
			return 0;
		}
	}
	return -ENOENT;
}

int iba_counters_show(struct seq_file *m, void *unused)
{
	int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++)
		seq_printf(m, "%-24s %12llu  %s\n", iba_counter_texts[i].name, total_of(i),
			   iba_counter_texts[i].meaning);
	return 0;
}

int iba_round_trips_show(struct seq_file *m, void *unused)
{
	int i;

	seq_printf(m, "%10s %12s\n", "from_us", "responses");
	for (i = 0; i < IBA_RTT_BUCKETS; i++)
		seq_printf(m, "%10lu %12llu\n", BIT(i) / 2, sum_of(&iba_round_trips.buckets[i]));
	return 0;
}
