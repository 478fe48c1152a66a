// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The component-library names, used as ported code would, beside the headers that share some. */
#include <linux/acpi.h>
#include <linux/module.h>
#include <iba/complib.h>
#include <iba/ib_gsi.h>

#include "kunit/support/wait.h"

static void statuses_and_states(struct kunit *test)
{
	cl_status_t status;

	KUNIT_EXPECT_EQ(test, CL_SUCCESS, 0);
	KUNIT_EXPECT_EQ(test, CL_INVALID_PERMISSION, 8);
	KUNIT_EXPECT_EQ(test, CL_NOT_FOUND, 16);
	KUNIT_EXPECT_EQ(test, CL_STATUS_COUNT, 21);
	for (status = 0; status < CL_STATUS_COUNT; status++)
		KUNIT_EXPECT_TRUE(test, str_has_prefix(CL_STATUS_MSG(status), "CL_"));
	KUNIT_EXPECT_STREQ(test, cl_status_text[12], "CL_TIMEOUT");
	KUNIT_EXPECT_STREQ(test, CL_STATUS_MSG(CL_STATUS_COUNT), "invalid status code");
	KUNIT_EXPECT_STREQ(test, CL_STATUS_MSG(-1), "invalid status code");

	KUNIT_EXPECT_EQ(test, CL_UNINITIALIZED, 1);
	KUNIT_EXPECT_EQ(test, cl_is_state_valid(0), FALSE);
	KUNIT_EXPECT_EQ(test, cl_is_state_valid(CL_UNINITIALIZED), TRUE);
	KUNIT_EXPECT_EQ(test, cl_is_state_valid(CL_INITIALIZED), TRUE);
	KUNIT_EXPECT_EQ(test, cl_is_state_valid(CL_DESTROYING), FALSE);
	KUNIT_EXPECT_EQ(test, cl_is_state_valid(CL_DESTROYED), FALSE);
}

struct tracker {
	net16_t lid;
	net32_t qp;
	net64_t guid;
	cl_spinlock_t lock;
	cl_event_wheel_t wheel;
	u32 last_num_regs;
	boolean_t aged;
};

/* Asks for more time until it has been registered five times. */
static u64 tracker_aged(IN u64 key, IN u32 num_regs, IN void *context OPTIONAL)
{
	struct tracker *t = PARENT_STRUCT(context, struct tracker, wheel);

	UNUSED_PARAM(key);
	if (!CAST_P2LONG(context))
		cl_panic("no context for key %llu\n", key);
	lockdep_assert_held(&t->lock);
	t->last_num_regs = num_regs;
	if (num_regs < 5)
		return cl_get_time_stamp() + 100;
	WRITE_ONCE(t->aged, TRUE);
	return 0;
}

static void events_age_under_the_owners_lock(struct kunit *test)
{
	struct tracker *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);
	cl_pfn_event_aged_cb_t callback = tracker_aged;
	cl_event_wheel_t *wheel;
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, t);
	wheel = &t->wheel;
	cl_event_wheel_construct(wheel);
	KUNIT_ASSERT_EQ(test, cl_spinlock_init(&t->lock), CL_SUCCESS);
	KUNIT_ASSERT_EQ(test, cl_event_wheel_init_ex(wheel, &t->lock), CL_SUCCESS);

	cl_spinlock_acquire(&t->lock);
	KUNIT_EXPECT_TRUE(test, in_softirq());
	for (i = 1; i <= 2; i++) {
		KUNIT_EXPECT_EQ(test, cl_event_wheel_reg(wheel, 7, cl_get_time_stamp(), callback,
							 wheel), CL_SUCCESS);
		KUNIT_EXPECT_EQ(test, cl_event_wheel_num_regs(wheel, 7), i);
	}
	cl_event_wheel_dump(wheel);
	cl_spinlock_release(&t->lock);

	KUNIT_EXPECT_TRUE(test, iba_test_wait(!cl_event_wheel_num_regs(wheel, 7)));
	cl_event_wheel_destroy(wheel);
	cl_spinlock_destroy(&t->lock);
	KUNIT_EXPECT_TRUE(test, t->aged);
	KUNIT_EXPECT_EQ(test, t->last_num_regs, 5);
}

static void expect_inert(struct kunit *test, cl_event_wheel_t *wheel)
{
	KUNIT_EXPECT_EQ(test, cl_event_wheel_reg(wheel, 1, 0, NULL, NULL), CL_ERROR);
	KUNIT_EXPECT_EQ(test, cl_event_wheel_num_regs(wheel, 1), 0);
	cl_event_wheel_unreg(wheel, 1);
	cl_event_wheel_dump(wheel);
	cl_event_wheel_destroy(wheel);
}

static void wheel_is_inert_unless_initialized(struct kunit *test)
{
	cl_event_wheel_t wheel;

	memset(&wheel, 0xa5, sizeof(wheel));
	cl_event_wheel_construct(&wheel);
	expect_inert(test, &wheel);

	KUNIT_ASSERT_EQ(test, cl_event_wheel_init(&wheel), CL_SUCCESS);
	KUNIT_EXPECT_EQ(test, cl_event_wheel_reg(&wheel, 1, U64_MAX, NULL, NULL), CL_SUCCESS);
	KUNIT_EXPECT_EQ(test, cl_event_wheel_reg(&wheel, 2, U64_MAX, NULL, NULL), CL_SUCCESS);
	local_irq_disable();
	cl_event_wheel_unreg(&wheel, 2);
	KUNIT_EXPECT_EQ(test, cl_event_wheel_num_regs(&wheel, 1), 1);
	local_irq_enable();
	KUNIT_EXPECT_EQ(test, cl_event_wheel_num_regs(&wheel, 2), 0);
	cl_event_wheel_destroy(&wheel);
	expect_inert(test, &wheel);
}

static struct kunit_case complib_cases[] = {
	KUNIT_CASE(statuses_and_states),
	KUNIT_CASE(events_age_under_the_owners_lock),
	KUNIT_CASE(wheel_is_inert_unless_initialized),
	{}
};

static struct kunit_suite complib_suite = {
	.name = "iba_complib",
	.test_cases = complib_cases,
};

kunit_test_suite(complib_suite);

MODULE_DESCRIPTION("Tests of iba_gsi's component-library names");
MODULE_LICENSE("Dual BSD/GPL");
