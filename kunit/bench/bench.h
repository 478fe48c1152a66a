/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The benchmark's subjects. A subject is one kind of work, done either by
 * iba_gsi or by its peer in the kernel. scripts/bench/plan.py says which to
 * compare, and with what arguments.
 */
#ifndef IBA_BENCH_H
#define IBA_BENCH_H

#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/types.h>

/**
 * struct bench_args - what follows a subject's name, as name=value; 0 if absent
 * @rounds: how many rounds are reported. One more comes first, to warm up.
 * @peer: 1 for the kernel's own tool in place of iba_gsi's
 * @ops: operations or requests in one round
 * @items: timers, keys or datagrams that exist
 * @batch: datagrams or words in one operation
 * @bytes: of a datagram, or of a response's data; a response with any goes by RMPP
 * @peer_responder: @peer, for the end that responds
 * @window: requests that the requester keeps in flight; 0 posts all at once
 * @nodes: responding nodes
 * @lids: how many of their LIDs are asked in turn
 * @sweep: 1 to give the nodes other LIDs before each round, so that every peer is
 *	new. iba_gsi then asks by queries, and plain ib_mad makes an address handle for each.
 * @registrations: how many of the requester's ask in turn
 * @dead: requests that wait on a LID that nobody has
 * @loss_ppm: loss on the link, from when the request has arrived
 * @delay_us: the time that each packet takes on the link
 * @timeout_ms: how long a round waits for its responses
 * @counted: 1 to report what counts.c counts, too
 */
struct bench_args {
	u32 rounds;
	u32 peer;
	u32 ops;
	u32 items;
	u32 batch;
	u32 bytes;
	u32 peer_responder;
	u32 window;
	u32 nodes;
	u32 lids;
	u32 sweep;
	u32 registrations;
	u32 dead;
	u32 loss_ppm;
	u32 delay_us;
	u32 timeout_ms;
	u32 counted;
};

/**
 * struct bench_subject - a kind of work
 * @name: as the plan spells it
 * @size: of its state, which starts as zeroes
 * @setup: sets the state up. The arguments last as long as it does.
 * @round: does the work once, checks it, and calls bench_report(). Round 0 warms up.
 * @teardown: also follows a @setup that failed
 */
struct bench_subject {
	const char *name;
	size_t size;
	int (*setup)(void *state, const struct bench_args *args);
	int (*round)(void *state, const struct bench_args *args, unsigned int round);
	void (*teardown)(void *state, const struct bench_args *args);
};

extern const struct bench_subject bench_exchange, bench_pool, bench_coalesce, bench_ring;
extern const struct bench_subject bench_rearm, bench_keyed, bench_lateness, bench_storm;
extern const struct bench_subject bench_steps, bench_queues;

void bench_report(const char *metric, u64 value);

/* Reports the time since @start, for each of @ops, as the metric "ps". */
static inline void bench_report_time(u64 start, u64 ops)
{
	bench_report("ps", div64_u64((ktime_get_ns() - start) * 1000, ops));
}

/* A number below @limit from a linear congruential generator, which costs next to nothing. */
static inline u32 bench_random(u64 *state, u32 limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * limit >> 32;
}

/* Anywhere in a minute that is an hour away, so that nothing fires during a run. */
static inline u64 bench_distant_deadline(u64 *state, u64 now_us)
{
	return now_us + 3600ULL * USEC_PER_SEC + bench_random(state, 60 * USEC_PER_SEC);
}

#endif /* IBA_BENCH_H */
