// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Alarms, against an array of deadlines.
 */
#include "kunit/support/seed.h"

#include "gsi/base/alarm.c"

#define ALARMS	48
#define STEPS	20000

struct timed {
	struct iba_alarm alarm;
	u64 due;
	u64 *rung;
};

static void timed_ring(struct iba_alarm *alarm, u64 now)
{
	struct timed *timed = container_of(alarm, struct timed, alarm);

	*timed->rung = timed->due;
	timed->due = IBA_NEVER;
}

static u64 earliest(const struct timed *all)
{
	u64 due = IBA_NEVER;
	u32 i;

	for (i = 0; i < ALARMS; i++)
		due = min(due, all[i].due);
	return due;
}

/* Half of the deadlines share a timeout and so come in order, and the others do not. */
static void alarms_ring_in_order(struct kunit *test)
{
	struct timed *all = kunit_kcalloc(test, ALARMS, sizeof(*all), GFP_KERNEL);
	struct iba_alarms alarms;
	struct rnd_state rnd;
	u64 now = 0, rung;
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, all);
	iba_test_seed(test, &rnd);
	iba_alarms_init(&alarms);
	for (i = 0; i < ALARMS; i++) {
		all[i] = (struct timed){ .due = IBA_NEVER, .rung = &rung };
		iba_alarm_init(&all[i].alarm, &alarms, timed_ring);
	}

	for (i = 0; i < STEPS; i++) {
		struct timed *timed = &all[iba_test_below(&rnd, ALARMS)];
		u64 due = now + (i % 2 ? 40 : iba_test_below(&rnd, 60));

		if (iba_test_below(&rnd, 4)) {
			iba_alarm_by(&timed->alarm, due);
			timed->due = min(timed->due, due);
		} else {
			iba_alarm_stop(&timed->alarm);
			timed->due = IBA_NEVER;
		}

		now += iba_test_below(&rnd, 3);
		while ((due = earliest(all)) <= now) {
			KUNIT_ASSERT_TRUE(test, iba_alarms_ring(&alarms, now));
			KUNIT_ASSERT_EQ(test, rung, due);
		}
		KUNIT_ASSERT_FALSE(test, iba_alarms_ring(&alarms, now));
		KUNIT_ASSERT_EQ(test, iba_alarms_next(&alarms), due);
	}
}

static struct kunit_case alarm_cases[] = {
	KUNIT_CASE(alarms_ring_in_order),
	{}
};

static struct kunit_suite alarm_suite = {
	.name = "alarm",
	.test_cases = alarm_cases,
};

kunit_test_suite(alarm_suite);

MODULE_DESCRIPTION("Tests of alarms");
MODULE_LICENSE("Dual BSD/GPL");
