/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Random tests that can be repeated: make kunit PARAMS=seed=<the printed seed>.
 * It defines that parameter, so only one file of a module may include it.
 */
#ifndef IBA_KUNIT_SEED_H
#define IBA_KUNIT_SEED_H

#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/random.h>

static unsigned long long iba_test_fixed_seed;
module_param_named(seed, iba_test_fixed_seed, ullong, 0444);
MODULE_PARM_DESC(seed, "Seed of every random test (default: a fresh one each)");

/* Seed @rnd, and print the seed so that a failure can be repeated. */
static inline void iba_test_seed(struct kunit *test, struct rnd_state *rnd)
{
	u64 seed = iba_test_fixed_seed ?: get_random_u64();

	kunit_info(test, "seed=%#llx\n", seed);
	prandom_seed_state(rnd, seed);
}

/* A number from 0 to @limit - 1. */
static inline u32 iba_test_below(struct rnd_state *rnd, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(rnd), limit);
}

static inline u64 iba_test_u64(struct rnd_state *rnd)
{
	u64 high = prandom_u32_state(rnd);

	return high << 32 | prandom_u32_state(rnd);
}

#endif /* IBA_KUNIT_SEED_H */
