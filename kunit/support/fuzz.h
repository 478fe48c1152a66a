/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A fuzzer's rounds and random choices. It defines a parameter, so only one file
 * of a module may include it.
 */
#ifndef IBA_KUNIT_FUZZ_H
#define IBA_KUNIT_FUZZ_H

#include <linux/jiffies.h>
#include <linux/sched.h>

#include "seed.h"

static unsigned int iba_fuzz_seconds;
module_param_named(seconds, iba_fuzz_seconds, uint, 0444);
MODULE_PARM_DESC(seconds, "The time that the cases of a long run take their shares of");

struct iba_fuzz {
	struct kunit *test;
	struct rnd_state rnd;
	unsigned long end;
	u32 rounds;
};

/* The case gets one of @shares of the time. */
static inline void iba_fuzz_init(struct iba_fuzz *fuzz, struct kunit *test, unsigned int shares)
{
	*fuzz = (struct iba_fuzz){ .test = test, .end = jiffies + iba_fuzz_seconds * HZ / shares };
	iba_test_seed(test, &fuzz->rnd);
}

/* Whether to do another round: @quick of them, then until the time is up. A failure ends it. */
static inline bool iba_fuzz_more(struct iba_fuzz *fuzz, u32 quick)
{
	cond_resched();
	if (READ_ONCE(fuzz->test->status) == KUNIT_FAILURE ||
	    (fuzz->rounds >= quick && time_after_eq(jiffies, fuzz->end)))
		return false;
	fuzz->rounds++;
	return true;
}

static inline u32 iba_fuzz_below(struct iba_fuzz *fuzz, u32 limit)
{
	return iba_test_below(&fuzz->rnd, limit);
}

/* Never, for 0. */
static inline bool iba_fuzz_one_in(struct iba_fuzz *fuzz, u32 odds)
{
	return odds && !iba_fuzz_below(fuzz, odds);
}

#define iba_fuzz_pick(fuzz, ...) ({				\
	const u32 __from[] = { __VA_ARGS__ };			\
								\
	__from[iba_fuzz_below(fuzz, ARRAY_SIZE(__from))];	\
})

/* A number that a careless check would let pass: next to @right, or at an edge. */
static inline u32 iba_fuzz_wild(struct iba_fuzz *fuzz, u32 right)
{
	u32 any = prandom_u32_state(&fuzz->rnd);
	u32 base = iba_fuzz_pick(fuzz, right, right, right, right, right + 64, 0, U16_MAX, S32_MAX,
				 any >> (any % 32));

	return base + iba_fuzz_below(fuzz, 5) - 2;
}

#endif /* IBA_KUNIT_FUZZ_H */
