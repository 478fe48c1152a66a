// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Growing pools: outright, as needed and by policy; and giving growth back.
 */
#include <linux/module.h>

#include "kunit/support/debugfs.h"
#include "kunit/support/pools.h"
#include "kunit/support/rig.h"

#define IDLE_MS		10

static void set_policy(struct kunit *test, IB_HANDLE pool, u32 low_water, u32 max, u32 increment,
		       u32 idle_ms)
{
	struct iba_pool_policy policy = { low_water, max, increment, idle_ms };

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_set_policy(pool, &policy), FSUCCESS);
}

/* The total gets to @total, and is still there after several idle periods. */
static void expect_total(struct kunit *test, IB_HANDLE pool, u32 total)
{
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_gsi_dgrm_pool_total(pool) == total));
	msleep(4 * IDLE_MS);
	KUNIT_EXPECT_EQ(test, iba_gsi_dgrm_pool_total(pool), total);
}

static void grow_outright(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, true, 0);

	EXPECT_POOL(test, pool, 0, 0);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(pool, 0), FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(pool, 5), FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(pool, U32_MAX), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(pool, U32_MAX - 4), FINVALID_PARAMETER);
	EXPECT_POOL(test, pool, 5, 5);
	EXPECT_PUT(test, get(test, pool, 5), FSUCCESS);
}

static void fixed_pools_stay_fixed(struct kunit *test)
{
	struct iba_pool_policy policy = { 10, 10, 10, 0 };
	IB_HANDLE pool = make_pool(test, false, 2);

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(pool, 1), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_set_policy(pool, &policy),
			      FINVALID_PARAMETER);
	iba_gsi_dgrm_pool_grow_as_needed(pool, 10, 10, 10);
	expect_total(test, pool, 2);
}

static void grow_as_needed(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, true, 4);
	IBT_DGRM_ELEMENT *held;
	unsigned int i;

	iba_gsi_dgrm_pool_grow_as_needed(pool, 4, 100, 10);
	iba_gsi_dgrm_pool_grow_as_needed(pool, 5, 4, 10);
	iba_gsi_dgrm_pool_grow_as_needed(pool, 5, 100, 0);
	expect_total(test, pool, 4);

	/* One growth, though that leaves the pool under the low water. */
	iba_gsi_dgrm_pool_grow_as_needed(pool, 50, 100, 10);
	expect_total(test, pool, 14);

	/* Calls do not pile up behind one that is queued. */
	held = get(test, pool, 14);
	for (i = 0; i < 1000; i++)
		iba_gsi_dgrm_pool_grow_as_needed(pool, 1, 1000, 300);
	expect_total(test, pool, 314);

	iba_gsi_dgrm_pool_grow_as_needed(pool, U32_MAX, 320, U32_MAX);
	expect_total(test, pool, 320);
	EXPECT_PUT(test, held, FSUCCESS);
}

static void policy_grows_up_to_its_maximum(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, true, 0);
	IBT_DGRM_ELEMENT *first, *second, *third;

	set_policy(test, pool, 10, 30, 4, 0);
	expect_total(test, pool, 12);
	first = get(test, pool, 2);
	expect_total(test, pool, 12);
	second = get(test, pool, 10);
	expect_total(test, pool, 24);
	third = get(test, pool, 12);
	expect_total(test, pool, 30);

	EXPECT_PUT(test, first, FSUCCESS);
	EXPECT_PUT(test, second, FSUCCESS);
	EXPECT_PUT(test, third, FSUCCESS);
	/* Without an idle time it keeps what it has. Turned off, it does not grow. */
	expect_total(test, pool, 30);
	set_policy(test, pool, 10, 100, 4, 0);
	set_policy(test, pool, 0, 0, 0, 0);
	EXPECT_PUT(test, get(test, pool, 30), FSUCCESS);
	expect_total(test, pool, 30);
}

static void idle_growth_goes_back(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, true, 6);
	IBT_DGRM_ELEMENT *held;

	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_grow(pool, 4));
	iba_gsi_dgrm_pool_grow_as_needed(pool, 100, 2000, 990);
	expect_total(test, pool, 1000);

	/* What is out stays, and so does the low water on top of it. */
	held = get(test, pool, 100);
	set_policy(test, pool, 2, 2000, 50, IDLE_MS);
	expect_total(test, pool, 102);

	/* What was asked for outright stays too. */
	EXPECT_PUT(test, held, FSUCCESS);
	expect_total(test, pool, 10);
	KUNIT_EXPECT_EQ(test, newest_pool(test).peak, 1000);

	/* And all over again. */
	held = get(test, pool, 10);
	expect_total(test, pool, 12);
	KUNIT_EXPECT_EQ(test, newest_pool(test).writes_after_put, 0);
	EXPECT_PUT(test, held, FSUCCESS);
	expect_total(test, pool, 10);
}

/* Free at the end of a period is not the same as unused all through it. */
static void growth_in_use_stays(struct kunit *test)
{
	const u32 idle_ms = 200;
	IB_HANDLE pool = make_pool(test, true, 0);
	IBT_DGRM_ELEMENT *list;
	u32 count = 30, total;
	ktime_t start;

	iba_gsi_dgrm_pool_grow_as_needed(pool, 1, 100, 100);
	expect_total(test, pool, 100);

	start = ktime_get();
	set_policy(test, pool, 0, 0, 0, idle_ms);
	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_get(pool, &count, &list));
	EXPECT_PUT(test, list, FSUCCESS);
	KUNIT_EXPECT_TRUE(test, iba_test_wait((total = iba_gsi_dgrm_pool_total(pool)) < 100));
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), idle_ms);
	/* A stalled guest may have slept through a second period. */
	if (ktime_ms_delta(ktime_get(), start) < 2 * idle_ms)
		KUNIT_EXPECT_GE(test, total, 30);
	expect_total(test, pool, 0);
}

static void impossible_policies(struct kunit *test)
{
	struct iba_pool_policy no_increment = { 1, 10, 0, 0 }, low_max = { 11, 10, 1, 0 };
	IB_HANDLE pool = make_pool(test, true, 0);

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_set_policy(pool, NULL), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_set_policy(pool, &no_increment),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_set_policy(pool, &low_max),
			      FINVALID_PARAMETER);
	expect_total(test, pool, 0);
}

static void max_pool_bytes_binds_every_way(struct kunit *test)
{
	IB_HANDLE outright = make_pool(test, true, 1), as_needed, by_policy, refused;
	u32 size = IB_MAD_BLOCK_SIZE;
	char limit[24];

	snprintf(limit, sizeof(limit), "%llu", newest_pool(test).bytes * 21 - 1);
	KUNIT_ASSERT_EQ(test, iba_rig_set_param(test, "max_pool_bytes", limit), 0);

	make_pool(test, false, 20);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(test->priv, 21, 1, &size, 0, &refused),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(outright, 20), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(outright, 19), FSUCCESS);

	as_needed = make_pool(test, true, 0);
	iba_gsi_dgrm_pool_grow_as_needed(as_needed, 1, U32_MAX, U32_MAX);
	expect_total(test, as_needed, 20);
	by_policy = make_pool(test, true, 0);
	set_policy(test, by_policy, 100, U32_MAX, 7, 0);
	expect_total(test, by_policy, 20);

	/* A pool that is over a lowered limit still works. */
	iba_set_param(test, "max_pool_bytes", SZ_4K);
	EXPECT_PUT(test, get(test, by_policy, 20), FSUCCESS);
	expect_total(test, by_policy, 20);
}

/* KASAN, debug objects and kmemleak judge this one. */
static void destroy_during_growth(struct kunit *test)
{
	unsigned int round;

	for (round = 0; round < 8; round++) {
		IB_HANDLE pool = make_pool(test, true, 0);

		set_policy(test, pool, 1, 5000, 100, 1);
		iba_gsi_dgrm_pool_grow_as_needed(pool, 1000, 5000, 2000);
		if (round)
			fsleep(round * round * 200);
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(pool), FSUCCESS);
	}
}

static struct kunit_case pool_growth_cases[] = {
	KUNIT_CASE(grow_outright),
	KUNIT_CASE(fixed_pools_stay_fixed),
	KUNIT_CASE(grow_as_needed),
	KUNIT_CASE(policy_grows_up_to_its_maximum),
	KUNIT_CASE(idle_growth_goes_back),
	KUNIT_CASE(growth_in_use_stays),
	KUNIT_CASE(impossible_policies),
	KUNIT_CASE(max_pool_bytes_binds_every_way),
	KUNIT_CASE(destroy_during_growth),
	{}
};

static struct kunit_suite pool_growth_suite = {
	.name = "pool_growth",
	.init = pool_test_init,
	.test_cases = pool_growth_cases,
};

kunit_test_suite(pool_growth_suite);

MODULE_DESCRIPTION("Tests of growing and shrinking datagram pools");
MODULE_LICENSE("Dual BSD/GPL");
