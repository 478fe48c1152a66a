// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Keyed events. */
#include <iba/wheel.h>

#include "kunit/support/concurrency.h"
#include "kunit/support/seed.h"
#include "kunit/support/wait.h"

#define KEYS	64
#define NEVER	U64_MAX

/* Each new key is an allocation, which takes milliseconds in a checked UML with several CPUs. */
#define EFFORT	(IBA_SLOW_KERNEL ? 1 : 20)

/* Keys that differ only in their upper halves. */
#define KEY(i)	((u64)(i) << 32)

struct model_event {
	u32 count;
	u64 deadline;
	void *context;
};

struct fixture {
	spinlock_t lock;	/* the owner's lock; guards ->model and ->rnd */
	struct iba_keyed *keyed;
	struct kunit *test;
	struct model_event model[KEYS];
	struct rnd_state rnd;
	atomic_t calls;
	atomic_t inside;
	struct iba_test_irq irq;
};

/* Global, because the callbacks' context is among the things tested. */
static struct fixture *fixture;

static struct fixture *start(struct kunit *test, bool with_lock)
{
	struct fixture *f = test->priv;

	f->keyed = iba_keyed_create(test->name, with_lock ? &f->lock : NULL);
	KUNIT_ASSERT_NOT_NULL(test, f->keyed);
	return f;
}

static u64 count_call(u64 key, u32 count, void *context)
{
	atomic_inc(&fixture->calls);
	return 0;
}

static u64 unwanted_call(u64 key, u32 count, void *context)
{
	KUNIT_FAIL(fixture->test, "key %#llx was called back", key);
	return 0;
}

static u64 model_expired(u64 key, u32 count, void *context);

static void model_random_op(struct fixture *f, unsigned int i)
{
	struct model_event *event = &f->model[i];
	struct kunit *test = f->test;
	bool adding = iba_test_below(&f->rnd, 4);
	bool irqs_off = iba_test_below(&f->rnd, 2) && (event->count || !adding);

	if (irqs_off)
		local_irq_disable();
	if (adding) {
		event->count++;
		event->deadline = iba_wheel_now() + iba_test_below(&f->rnd, 3000) - 500;
		event->context = &f->model[iba_test_below(&f->rnd, KEYS)];
		KUNIT_EXPECT_EQ(test, iba_keyed_register(f->keyed, KEY(i), event->deadline,
							 model_expired, event->context), 0);
	} else {
		KUNIT_EXPECT_EQ(test, iba_keyed_unregister(f->keyed, KEY(i)), !!event->count);
		event->count = 0;
	}
	KUNIT_EXPECT_EQ(test, iba_keyed_count(f->keyed, KEY(i)), event->count);
	if (irqs_off)
		local_irq_enable();
}

static u64 model_expired(u64 key, u32 count, void *context)
{
	struct fixture *f = fixture;
	struct model_event *event = &f->model[key >> 32];
	bool renew = !iba_test_below(&f->rnd, 4);
	u64 result = renew ? iba_wheel_now() + iba_test_below(&f->rnd, 1000) : 1;

	lockdep_assert_held(&f->lock);
	KUNIT_EXPECT_GT(f->test, count, 0);
	KUNIT_EXPECT_EQ(f->test, count, event->count);
	KUNIT_EXPECT_PTR_EQ(f->test, context, event->context);
	KUNIT_EXPECT_GE(f->test, iba_wheel_now(), event->deadline);
	atomic_inc(&f->calls);

	if (!iba_test_below(&f->rnd, 4)) {
		/* Changing its own key, once or twice, overrides the result. */
		model_random_op(f, key >> 32);
		if (iba_test_below(&f->rnd, 2))
			model_random_op(f, key >> 32);
	} else {
		event->count = renew ? count + 1 : 0;
		event->deadline = result;
	}
	return result;
}

static int model_thread(void *unused)
{
	struct fixture *f = fixture;
	unsigned int n = 0;

	while (!kthread_should_stop()) {
		spin_lock_bh(&f->lock);
		model_random_op(f, iba_test_below(&f->rnd, KEYS));
		spin_unlock_bh(&f->lock);
		if (++n % 16 == 0)
			usleep_range(50, 100);
	}
	return 0;
}

static bool model_is_empty(struct fixture *f)
{
	bool empty = true;
	int i;

	spin_lock_bh(&f->lock);
	for (i = 0; i < KEYS; i++) {
		KUNIT_EXPECT_EQ(f->test, iba_keyed_count(f->keyed, KEY(i)), f->model[i].count);
		empty &= !f->model[i].count;
	}
	spin_unlock_bh(&f->lock);
	return empty;
}

static void run_threads(struct kunit *test, int (*fn)(void *unused), unsigned int calls)
{
	struct task_struct *task[2];
	int i;

	for (i = 0; i < ARRAY_SIZE(task); i++)
		task[i] = iba_test_thread(test, i, fn, NULL);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&fixture->calls) > calls));
	for (i = 0; i < ARRAY_SIZE(task); i++)
		iba_test_thread_stop(task[i]);
}

/* The owner's lock makes the model exact, however expiry and the threads interleave. */
static void agrees_with_model(struct kunit *test)
{
	struct fixture *f = start(test, true);

	iba_test_seed(test, &f->rnd);
	run_threads(test, model_thread, 100 * EFFORT);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(model_is_empty(f)));
}

static int race_thread(void *unused)
{
	u32 r;

	while (!kthread_should_stop()) {
		r = get_random_u32();
		if (r & BIT(8))
			iba_keyed_register(fixture->keyed, r % 4, 0, count_call, NULL);
		else
			iba_keyed_unregister(fixture->keyed, r % 4);
		cond_resched();
	}
	return 0;
}

static void unregister_from_irq(void *unused)
{
	iba_keyed_unregister(fixture->keyed, get_random_u32() % 4);
}

static void races_without_an_owner_lock(struct kunit *test)
{
	struct fixture *f = start(test, false);
	int key;

	iba_test_irq_start(&f->irq, 200, unregister_from_irq, NULL);
	run_threads(test, race_thread, 50 * EFFORT);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_test_irq_calls(&f->irq)));
	iba_test_irq_stop(test, &f->irq);
	for (key = 0; key < 4; key++)
		KUNIT_EXPECT_TRUE(test, iba_test_wait(!iba_keyed_count(f->keyed, key)));
}

static void registering_replaces_deadline_and_callback(struct kunit *test)
{
	struct fixture *f = start(test, true);

	spin_lock_bh(&f->lock);
	iba_keyed_register(f->keyed, 0, NEVER, unwanted_call, NULL);
	iba_keyed_register(f->keyed, 0, 0, count_call, NULL);
	iba_keyed_register(f->keyed, U64_MAX, 0, unwanted_call, NULL);
	iba_keyed_register(f->keyed, U64_MAX, NEVER, unwanted_call, NULL);
	iba_keyed_register(f->keyed, 1, 0, unwanted_call, NULL);
	iba_keyed_dump(f->keyed);
	KUNIT_EXPECT_TRUE(test, iba_keyed_unregister(f->keyed, 1));
	KUNIT_EXPECT_FALSE(test, iba_keyed_unregister(f->keyed, 1));
	spin_unlock_bh(&f->lock);

	KUNIT_EXPECT_TRUE(test, iba_test_wait(!iba_keyed_count(f->keyed, 0)));
	KUNIT_EXPECT_EQ(test, atomic_read(&f->calls), 1);
	KUNIT_EXPECT_EQ(test, iba_keyed_count(f->keyed, U64_MAX), 2);
}

static void many_keys_expire_without_a_callback(struct kunit *test)
{
	struct fixture *f = start(test, false);
	const unsigned int n = 250 * EFFORT;
	unsigned int i;

	for (i = 0; i < n; i++) {
		KUNIT_ASSERT_EQ(test, iba_keyed_register(f->keyed, i, NEVER, NULL, NULL), 0);
		cond_resched();
	}
	for (i = 0; i < n; i++)
		KUNIT_ASSERT_EQ(test, iba_keyed_count(f->keyed, i), 1);
	for (i = 0; i < n; i += 2)
		KUNIT_ASSERT_EQ(test, iba_keyed_register(f->keyed, i, 0, NULL, NULL), 0);
	/* The other half is left for destroying to free. */
	for (i = 0; i < n; i++)
		KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_keyed_count(f->keyed, i) == i % 2));
}

static u64 slow_renewal(u64 key, u32 count, void *context)
{
	atomic_inc(&fixture->inside);
	atomic_inc(&fixture->calls);
	iba_test_busy(200);
	atomic_dec(&fixture->inside);
	return iba_wheel_now();
}

static void destroy_waits_for_callbacks(struct kunit *test)
{
	struct fixture *f = start(test, true);
	int calls;

	iba_keyed_register(f->keyed, 1, 0, slow_renewal, NULL);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_keyed_count(f->keyed, 1) > 5));
	iba_keyed_destroy(f->keyed);
	f->keyed = NULL;
	KUNIT_EXPECT_EQ(test, atomic_read(&f->inside), 0);
	calls = atomic_read(&f->calls);
	msleep(20);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->calls), calls);
}

static void unregistering_with_interrupts_off(struct kunit *test)
{
	struct fixture *f = start(test, true);
	unsigned long flags;

	/* Key 1 is due before key 2, but the lock holds its callback back. */
	spin_lock_bh(&f->lock);
	iba_keyed_register(f->keyed, 1, 0, unwanted_call, NULL);
	local_irq_save(flags);
	KUNIT_EXPECT_TRUE(test, iba_keyed_unregister(f->keyed, 1));
	KUNIT_EXPECT_FALSE(test, iba_keyed_unregister(f->keyed, 1));
	KUNIT_EXPECT_EQ(test, iba_keyed_count(f->keyed, 1), 0);
	local_irq_restore(flags);
	spin_unlock_bh(&f->lock);

	iba_keyed_register(f->keyed, 2, iba_wheel_now() + 1000, count_call, NULL);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&f->calls)));
}

static void call_from_irq(void *unused)
{
	struct fixture *f = fixture;
	struct kunit *test = f->test;

	if (iba_test_irq_calls(&f->irq))
		return;
	KUNIT_EXPECT_EQ(test, iba_keyed_count(f->keyed, 1), 1);
	KUNIT_EXPECT_TRUE(test, iba_keyed_unregister(f->keyed, 1));
	KUNIT_EXPECT_EQ(test, iba_keyed_register(f->keyed, 1, 0, unwanted_call, NULL), -EPERM);
	KUNIT_EXPECT_EQ(test, iba_keyed_register(f->keyed, 2, 0, count_call, NULL), 0);
	KUNIT_EXPECT_EQ(test, iba_keyed_register(f->keyed, 3, 0, unwanted_call, NULL), -EPERM);
	iba_keyed_dump(f->keyed);
}

static void a_hard_irq_may_do_all_but_add_a_key(struct kunit *test)
{
	struct fixture *f = start(test, false);
	int key;

	iba_keyed_register(f->keyed, 1, NEVER, unwanted_call, NULL);
	iba_keyed_register(f->keyed, 2, NEVER, unwanted_call, NULL);
	iba_test_irq_start(&f->irq, 1000, call_from_irq, NULL);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&f->calls)));
	iba_test_irq_stop(test, &f->irq);
	for (key = 1; key <= 3; key++)
		KUNIT_EXPECT_TRUE(test, iba_test_wait(!iba_keyed_count(f->keyed, key)));
}

static int keyed_test_init(struct kunit *test)
{
	fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);
	if (!fixture)
		return -ENOMEM;
	spin_lock_init(&fixture->lock);
	fixture->test = test;
	test->priv = fixture;
	return 0;
}

static void keyed_test_exit(struct kunit *test)
{
	if (fixture)
		iba_keyed_destroy(fixture->keyed);
}

static struct kunit_case keyed_cases[] = {
	KUNIT_CASE(agrees_with_model),
	KUNIT_CASE(races_without_an_owner_lock),
	KUNIT_CASE(registering_replaces_deadline_and_callback),
	KUNIT_CASE(many_keys_expire_without_a_callback),
	KUNIT_CASE(destroy_waits_for_callbacks),
	KUNIT_CASE(unregistering_with_interrupts_off),
	KUNIT_CASE(a_hard_irq_may_do_all_but_add_a_key),
	{}
};

static struct kunit_suite keyed_suite = {
	.name = "iba_keyed",
	.init = keyed_test_init,
	.exit = keyed_test_exit,
	.test_cases = keyed_cases,
};

kunit_test_suite(keyed_suite);

MODULE_DESCRIPTION("Tests of iba_gsi's keyed events");
MODULE_LICENSE("Dual BSD/GPL");
