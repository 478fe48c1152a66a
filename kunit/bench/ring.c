// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * "ring": ops words pass through the credit ring, or through a kfifo whose
 * senders, being of any context, take a lock. They go batch at a time: so many
 * are set, then got, then completed in one call.
 */
#include <linux/kfifo.h>
#include <linux/spinlock.h>
#include <iba/fifo.h>

#include "bench.h"

#define RING_LENGTH	256

struct ring_state {
	struct iba_fifo_send send;
	struct iba_fifo_recv recv;
	u64 ring[RING_LENGTH];
	spinlock_t senders_lock;	/* guards putting into ->kfifo */
	DECLARE_KFIFO(kfifo, u64, RING_LENGTH);
};

static int ring_setup(void *state, const struct bench_args *args)
{
	struct ring_state *s = state;

	if (!args->batch || args->batch > RING_LENGTH || args->ops % args->batch)
		return -EINVAL;
	spin_lock_init(&s->senders_lock);
	INIT_KFIFO(s->kfifo);
	return iba_fifo_init_recv(&s->recv, s->ring, sizeof(s->ring), RING_LENGTH) ?:
	       iba_fifo_init_send(&s->send, s->ring, RING_LENGTH);
}

/* Both pass the words 1 to @ops, and return the sum of those that came out. */
static noinline u64 pass_through_ring(struct ring_state *s, u32 ops, u32 batch)
{
	u64 word = 1, sum = 0;
	u32 i;

	while (word <= ops) {
		for (i = 0; i < batch; i++)
			if (iba_fifo_set(&s->send, word++))
				return 0;
		for (i = 0; i < batch; i++)
			sum += iba_fifo_get(&s->recv);
		if (iba_fifo_complete(&s->send, batch))
			return 0;
	}
	return sum;
}

static noinline u64 pass_through_kfifo(struct ring_state *s, u32 ops, u32 batch)
{
	u64 word = 1, sum = 0, got;
	unsigned long flags;
	bool fitted;
	u32 i;

	while (word <= ops) {
		for (i = 0; i < batch; i++, word++) {
			spin_lock_irqsave(&s->senders_lock, flags);
			fitted = kfifo_put(&s->kfifo, word);
			spin_unlock_irqrestore(&s->senders_lock, flags);
			if (!fitted)
				return 0;
		}
		for (i = 0; i < batch; i++)
			sum += kfifo_get(&s->kfifo, &got) ? got : 0;
	}
	return sum;
}

static int ring_round(void *state, const struct bench_args *args, unsigned int round)
{
	u64 start = ktime_get_ns();
	u64 sum = (args->peer ? pass_through_kfifo : pass_through_ring)(state, args->ops,
									 args->batch);

	bench_report_time(start, args->ops);
	return sum == args->ops * (args->ops + 1ULL) / 2 ? 0 : -EBADMSG;
}

static void ring_teardown(void *state, const struct bench_args *args)
{
	struct ring_state *s = state;

	iba_fifo_finalize_send(&s->send);
	iba_fifo_finalize_recv(&s->recv);
}

const struct bench_subject bench_ring = {
	"ring", sizeof(struct ring_state), ring_setup, ring_round, ring_teardown,
};
