// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counters, drops and refusals.
 */
#include <linux/ratelimit.h>
#include <linux/seq_file.h>

#include "gsi/base/counter_texts.h"
#include "gsi/base/stats.h"

#define CREATE_TRACE_POINTS
#include "gsi/base/trace.h"

#define LOG_INTERVAL	(10 * HZ)

DEFINE_PER_CPU(struct iba_stats, iba_stats);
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

void iba_drop(enum iba_counter reason, u64 port_guid, const struct iba_dest *peer, u64 tid)
{
	char text[IBA_DEST_TEXT];

	iba_count(reason);
	trace_iba_drop(port_guid, peer, tid, iba_counter_texts[reason].name);
	if (reason >= IBA_FIRST_LIMIT && __ratelimit(&log_limits[reason]))
		pr_warn("port %016llx, peer %s: %s: %s\n", port_guid, iba_dest_text(peer, text),
			iba_counter_texts[reason].name, iba_counter_texts[reason].meaning);
}

void iba_refuse(enum iba_counter reason, const char *owner, u64 port_guid, const char *cause)
{
	iba_count(reason);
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

/* Returns 0, or -ENOENT. */
int iba_counter_read(const char *name, u64 *value)
{
	int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++) {
		if (!strcmp(name, iba_counter_texts[i].name)) {
			*value = sum_of(&iba_stats.counters[i]);
			return 0;
		}
	}
	return -ENOENT;
}

int iba_counters_show(struct seq_file *m, void *unused)
{
	int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++)
		seq_printf(m, "%-24s %12llu  %s\n", iba_counter_texts[i].name,
			   sum_of(&iba_stats.counters[i]), iba_counter_texts[i].meaning);
	return 0;
}

int iba_round_trips_show(struct seq_file *m, void *unused)
{
	int i;

	seq_printf(m, "%10s %12s\n", "from_us", "responses");
	for (i = 0; i < IBA_RTT_BUCKETS; i++)
		seq_printf(m, "%10lu %12llu\n", BIT(i) / 2, sum_of(&iba_stats.round_trips[i]));
	return 0;
}
