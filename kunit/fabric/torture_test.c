// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A short torture run. "make torture" repeats it with more seconds.
 */
#include "kunit/support/seed.h"
#include "kunit/torture/torture.h"

static unsigned int seconds = 3;
module_param(seconds, uint, 0444);
MODULE_PARM_DESC(seconds, "How long each case keeps up its load (default 3)");

static void torture(struct kunit *test, enum iba_torture_ending ending)
{
	struct rnd_state rnd;

	iba_test_seed(test, &rnd);
	iba_torture(test, iba_test_u64(&rnd), seconds, ending, NULL);
}

static void everything_ends_by_itself(struct kunit *test)
{
	torture(test, IBA_TORTURE_DRAIN);
}

static void everything_is_ended_under_load(struct kunit *test)
{
	torture(test, IBA_TORTURE_CUT);
}

static struct kunit_case torture_cases[] = {
	KUNIT_CASE_SLOW(everything_ends_by_itself),
	KUNIT_CASE_SLOW(everything_is_ended_under_load),
	{}
};

static struct kunit_suite torture_suite = {
	.name = "iba_torture",
	.test_cases = torture_cases,
};

kunit_test_suite(torture_suite);

MODULE_DESCRIPTION("A torture run of iba_gsi");
MODULE_LICENSE("Dual BSD/GPL");
