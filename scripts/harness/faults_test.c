// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * One case for each fault that must fail a run. KUnit itself passes all but
 * "fails", so only the harness and the kernel's checks can notice the rest.
 */
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

static DEFINE_SPINLOCK(first);
static DEFINE_SPINLOCK(second);

static void passes(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, in_interrupt());
}

static void fails(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, in_interrupt());
}

static void skips(struct kunit *test)
{
	kunit_skip(test, "on purpose");
}

static void warns(struct kunit *test)
{
	WARN_ON(test);
}

static void leaks(struct kunit *test)
{
	void *lost = kmalloc(200, GFP_KERNEL);

	KUNIT_EXPECT_NOT_NULL(test, lost);
}

static void hangs(struct kunit *test)
{
	for (;;)
		ssleep(1);
}

static void reads_freed_memory(struct kunit *test)
{
	int *block = kzalloc(sizeof(*block), GFP_KERNEL), *stale = block;

	KUNIT_ASSERT_NOT_NULL(test, block);
	OPTIMIZER_HIDE_VAR(stale);
	kfree(block);
	kunit_info(test, "read %d\n", *stale);
}

static void shifts_too_far(struct kunit *test)
{
	unsigned int bits = 40;

	OPTIMIZER_HIDE_VAR(bits);
	kunit_info(test, "got %u\n", 1U << bits);
}

static void sleeps_under_lock(struct kunit *test)
{
	spin_lock(&first);
	might_sleep();
	spin_unlock(&first);
}

static void take_both(spinlock_t *outer, spinlock_t *inner)
{
	spin_lock(outer);
	spin_lock(inner);
	spin_unlock(inner);
	spin_unlock(outer);
}

static void inverts_locks(struct kunit *test)
{
	take_both(&first, &second);
	take_both(&second, &first);
}

static void pins_module(struct kunit *test)
{
	__module_get(THIS_MODULE);
}

static struct kunit_case faults_cases[] = {
	KUNIT_CASE(passes),
	KUNIT_CASE(fails),
	KUNIT_CASE(skips),
	KUNIT_CASE(warns),
	KUNIT_CASE(leaks),
	KUNIT_CASE(hangs),
	KUNIT_CASE(reads_freed_memory),
	KUNIT_CASE(shifts_too_far),
	KUNIT_CASE(sleeps_under_lock),
	KUNIT_CASE(inverts_locks),
	KUNIT_CASE(pins_module),
	{}
};

static struct kunit_suite faults_suite = {
	.name = "faults",
	.test_cases = faults_cases,
};

kunit_test_suite(faults_suite);

MODULE_DESCRIPTION("Faults that the test harness must notice");
MODULE_LICENSE("Dual BSD/GPL");
