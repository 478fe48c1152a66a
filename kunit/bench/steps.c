// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * "steps": the wheel's work with interrupts off, when items timers with deadlines
 * within ops microseconds are all due. Every round takes the very same steps, so
 * keeping each step's least time removes whatever else held the CPU up.
 */
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "wheel/slots.h"
#include "bench.h"

#define FIRST_DEADLINE	BIT_ULL(30)
#define STEPS_PER_TIMER	2

struct steps_state {
	struct iba_slots slots;
	struct iba_timer *timers;
	u32 *least_ns;
};

static int steps_setup(void *state, const struct bench_args *args)
{
	struct steps_state *s = state;

	s->timers = kvcalloc(args->items, sizeof(*s->timers), GFP_KERNEL);
	s->least_ns = kvcalloc(args->items, STEPS_PER_TIMER * sizeof(*s->least_ns), GFP_KERNEL);
	if (!s->timers || !s->least_ns)
		return -ENOMEM;
	memset32(s->least_ns, U32_MAX, (size_t)args->items * STEPS_PER_TIMER);
	return 0;
}

/* What iba_wheel_run() does between two callbacks. */
static u64 timed_step(struct iba_slots *slots, u64 now, bool *more)
{
	u64 start, ns;

	local_irq_disable();
	start = ktime_get_ns();
	iba_slots_step(slots, now);
	*more = iba_slots_next(slots) <= now;
	ns = ktime_get_ns() - start;
	local_irq_enable();
	return ns;
}

static int steps_round(void *state, const struct bench_args *args, unsigned int round)
{
	struct steps_state *s = state;
	u32 longest = 0;
	u64 random = 0;
	bool more = true;
	size_t i;

	memset(&s->slots, 0, sizeof(s->slots));
	for (i = 0; i < args->items; i++)
		iba_slots_add(&s->slots, &s->timers[i],
			      FIRST_DEADLINE + bench_random(&random, args->ops));

	for (i = 0; more && i < (size_t)args->items * STEPS_PER_TIMER; i++) {
		u64 ns = timed_step(&s->slots, FIRST_DEADLINE + args->ops, &more);

		s->least_ns[i] = min_t(u64, s->least_ns[i], ns);
		longest = max(longest, s->least_ns[i]);
		cond_resched();
	}
	bench_report("longest_ps", longest * 1000ULL);
	return s->slots.count ? -EBADMSG : 0;
}

static void steps_teardown(void *state, const struct bench_args *args)
{
	struct steps_state *s = state;

	kvfree(s->timers);
	kvfree(s->least_ns);
}

const struct bench_subject bench_steps = {
	"steps", sizeof(struct steps_state), steps_setup, steps_round, steps_teardown,
};
