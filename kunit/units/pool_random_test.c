// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pools against a naive model, and under calls that race.
 */
#include <linux/module.h>

#include "kunit/support/debugfs.h"
#include "kunit/support/pools.h"
#include "kunit/support/rig.h"
#include "kunit/support/seed.h"

#define POOLS		3
#define MOST		900
#define STEPS		4000

/* The model: every datagram that has been seen, and whether we have it. */
struct known {
	IBT_DGRM_ELEMENT *element;
	unsigned int pool;
	bool out;
};

struct model {
	struct kunit *test;
	struct rnd_state rnd;
	IB_HANDLE pools[POOLS];
	u32 free[POOLS];
	u32 total[POOLS];
	struct known known[POOLS * MOST];
	u32 seen;
	struct known *picked[POOLS * MOST];
};

/* Mostly small; now and then enough to span several holds of a pool's lock. */
static u32 some(struct model *m)
{
	return 1 + iba_test_below(&m->rnd, iba_test_below(&m->rnd, 50) ? 8 : 700);
}

/* pContext persists, so it can lead back to the model. */
static void model_note_out(struct model *m, IBT_DGRM_ELEMENT *e, unsigned int pool)
{
	struct known *known = e->Element.pContext;

	if (!known) {
		KUNIT_ASSERT_LT(m->test, m->seen, ARRAY_SIZE(m->known));
		known = &m->known[m->seen++];
		*known = (struct known){ e, pool, false };
		e->Element.pContext = known;
	}
	KUNIT_ASSERT_TRUE(m->test, known->element == e && known->pool == pool && !known->out);
	known->out = true;
}

static void model_get(struct model *m, unsigned int pool)
{
	u32 count = some(m), expected = min(count, m->free[pool]);
	IBT_DGRM_ELEMENT *e = NULL;

	KUNIT_ASSERT_EQ(m->test, iba_gsi_dgrm_pool_get(m->pools[pool], &count, &e),
			expected ? FSUCCESS : FINSUFFICIENT_RESOURCES);
	KUNIT_ASSERT_EQ(m->test, list_length(e), expected);
	KUNIT_ASSERT_TRUE(m->test, !expected || count == expected);
	m->free[pool] -= expected;
	for (; e; e = next_of(e))
		model_note_out(m, e, pool);
}

/* Puts up to @wanted that are out, of any pools. With @spoil the last leads to a bad one. */
static void model_put(struct model *m, u32 wanted, bool spoil)
{
	u32 start = iba_test_below(&m->rnd, m->seen), count = 0, i;
	struct known *bad;

	for (i = 0; i < m->seen && count < wanted; i++)
		if (m->known[(start + i) % m->seen].out)
			m->picked[count++] = &m->known[(start + i) % m->seen];
	if (!count)
		return;
	for (i = 0; i < count; i++)
		link_to(m->picked[i]->element, i + 1 < count ? m->picked[i + 1]->element : NULL);

	if (spoil) {
		bad = &m->known[iba_test_below(&m->rnd, m->seen)];
		if (bad->out)
			bad = m->picked[iba_test_below(&m->rnd, count)];
		link_to(m->picked[count - 1]->element, bad->element);
	}
	KUNIT_ASSERT_EQ(m->test, iba_gsi_dgrm_pool_put(m->picked[0]->element),
			spoil ? FINVALID_PARAMETER : FSUCCESS);
	for (i = 0; !spoil && i < count; i++) {
		m->picked[i]->out = false;
		m->free[m->picked[i]->pool]++;
	}
}

/* Pool 0 is the fixed one. */
static void model_step(struct model *m)
{
	unsigned int pool = iba_test_below(&m->rnd, POOLS), what = iba_test_below(&m->rnd, 20);
	u32 count = min(some(m), MOST - m->total[pool]);

	if (what < 9) {
		model_get(m, pool);
	} else if (what < 18) {
		model_put(m, 2 * some(m), what > 15);
	} else if (what == 18) {
		KUNIT_ASSERT_EQ(m->test, iba_gsi_dgrm_pool_grow(m->pools[pool], count),
				pool ? FSUCCESS : FINVALID_PARAMETER);
		m->free[pool] += pool ? count : 0;
		m->total[pool] += pool ? count : 0;
	} else if (m->free[pool] < m->total[pool]) {
		KUNIT_ASSERT_EQ(m->test, iba_gsi_destroy_dgrm_pool(m->pools[pool]),
				pool ? FINVALID_STATE : FINVALID_PARAMETER);
	}
}

static void against_a_model(struct kunit *test)
{
	struct model *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);
	unsigned int step, pool;

	KUNIT_ASSERT_NOT_NULL(test, m);
	m->test = test;
	iba_test_seed(test, &m->rnd);
	for (pool = 0; pool < POOLS; pool++) {
		m->total[pool] = 600 - 300 * pool;
		m->free[pool] = m->total[pool];
		m->pools[pool] = make_pool(test, pool, m->total[pool]);
	}

	for (step = 0; step < STEPS && test->status != KUNIT_FAILURE; step++) {
		model_step(m);
		for (pool = 0; pool < POOLS; pool++)
			EXPECT_POOL(test, m->pools[pool], m->free[pool], m->total[pool]);
		cond_resched();
	}
	model_put(m, U32_MAX, false);
	KUNIT_EXPECT_EQ(test, newest_pool(test).writes_after_put, 0);
}

struct race {
	IB_HANDLE pool;
	struct iba_test_irq irq;
	atomic_t serial;
	atomic_t gets;
	atomic_t errors;
	IBT_DGRM_ELEMENT *contested;
	atomic_t round;
	atomic_t tried;
	atomic_t won;
};

static struct race *race_create(struct kunit *test)
{
	struct race *race = kunit_kzalloc(test, sizeof(*race), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, race);
	return race;
}

/* Every call that promises to work in any context. No datagram may have two owners. */
static void borrow(void *arg)
{
	u32 stamp = atomic_inc_return(&((struct race *)arg)->serial), count = 1 + stamp % 7;
	struct race *race = arg;
	IB_HANDLE pool = READ_ONCE(race->pool);
	IBT_DGRM_ELEMENT *list, *e;
	bool bad = false;

	iba_gsi_dgrm_pool_grow_as_needed(pool, 4, 16, 3);
	if (stamp % 512 == 0)
		iba_gsi_dgrm_pool_set_policy(pool, &(struct iba_pool_policy){ 1, 16, 2, 1 });
	if (iba_gsi_dgrm_pool_get(pool, &count, &list) != FSUCCESS)
		return;

	for (e = list; e; e = next_of(e))
		WRITE_ONCE(e->RemoteQP, stamp);
	bad |= iba_gsi_dgrm_pool_total(pool) > 16 || iba_gsi_dgrm_pool_count(pool) > 16 - count;
	for (e = list; e; e = next_of(e))
		bad |= READ_ONCE(e->RemoteQP) != stamp;
	bad |= list_length(list) != count;
	bad |= iba_gsi_dgrm_pool_put(list) != FSUCCESS;
	atomic_inc(bad ? &race->errors : &race->gets);
}

static int borrower(void *arg)
{
	unsigned int i;

	while (!kthread_should_stop()) {
		for (i = 0; i < 50; i++)
			borrow(arg);
		fsleep(20);
	}
	return 0;
}

static void hard_irq_and_threads(struct kunit *test)
{
	struct race *race = race_create(test);
	struct task_struct *threads[2];

	race->pool = make_pool(test, true, 2);
	iba_test_irq_start(&race->irq, 100, borrow, race);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&race->gets) >= 100));

	threads[0] = iba_test_thread(test, 0, borrower, race);
	threads[1] = iba_test_thread(test, 1, borrower, race);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_test_irq_calls(&race->irq) >= 500 &&
					      atomic_read(&race->gets) >= 5000));
	iba_test_thread_stop(threads[0]);
	iba_test_thread_stop(threads[1]);
	iba_test_irq_stop(test, &race->irq);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->errors), 0);
	KUNIT_EXPECT_EQ(test, newest_pool(test).writes_after_put, 0);
}

static int grower(void *arg)
{
	struct race *race = arg;

	while (!kthread_should_stop()) {
		iba_gsi_dgrm_pool_grow(READ_ONCE(race->pool), 0);
		borrow(race);
		fsleep(20);
	}
	return 0;
}

static void destroy_against_get(struct kunit *test)
{
	struct race *race = race_create(test);
	struct task_struct *thread = iba_test_thread(test, 1, grower, race);
	u32 size = 64, round;
	IB_HANDLE pool;

	iba_test_irq_start(&race->irq, 200, borrow, race);
	for (round = 0; round < 20; round++) {
		int gets = atomic_read(&race->gets);

		if (iba_gsi_create_growable_dgrm_pool(test->priv, 2, 1, &size, 0, &pool) !=
		    FSUCCESS)
			break;
		WRITE_ONCE(race->pool, pool);
		KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&race->gets) > gets + 5));
		KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_gsi_destroy_dgrm_pool(pool) == FSUCCESS));
	}
	iba_test_irq_stop(test, &race->irq);
	iba_test_thread_stop(thread);
	KUNIT_EXPECT_EQ(test, round, 20);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->errors), 0);
}

/* Puts the contested list once a round. It spins, so as to start when its rival does. */
static int putter(void *arg)
{
	struct race *race = arg;
	int done = 0;

	while (!kthread_should_stop()) {
		if (atomic_read_acquire(&race->round) == done) {
			schedule();
			continue;
		}
		done++;
		if (iba_gsi_dgrm_pool_put(race->contested) == FSUCCESS)
			atomic_inc(&race->won);
		atomic_inc_return_release(&race->tried);
	}
	return 0;
}

static void double_put_has_one_winner(struct kunit *test)
{
	struct race *race = race_create(test);
	IB_HANDLE pool = make_pool(test, false, 300);
	struct task_struct *threads[2] = {
		iba_test_thread(test, 0, putter, race),
		iba_test_thread(test, 1, putter, race),
	};
	int round;

	for (round = 1; round <= 200 && test->status != KUNIT_FAILURE; round++) {
		u32 count = round % 8 ? round % 8 : 300;

		if (iba_gsi_dgrm_pool_get(pool, &count, &race->contested) != FSUCCESS)
			break;
		atomic_set_release(&race->round, round);
		IBA_RIG_EXPECT_COUNT(test, &race->tried, 2 * round);
		KUNIT_EXPECT_EQ(test, atomic_read(&race->won), round);
		EXPECT_POOL(test, pool, 300, 300);
	}
	iba_test_thread_stop(threads[0]);
	iba_test_thread_stop(threads[1]);
	KUNIT_EXPECT_EQ(test, round, 201);
}

static struct kunit_case pool_random_cases[] = {
	KUNIT_CASE(against_a_model),
	KUNIT_CASE(hard_irq_and_threads),
	KUNIT_CASE(destroy_against_get),
	KUNIT_CASE(double_put_has_one_winner),
	{}
};

static struct kunit_suite pool_random_suite = {
	.name = "pool_random",
	.init = pool_test_init,
	.test_cases = pool_random_cases,
};

kunit_test_suite(pool_random_suite);

MODULE_DESCRIPTION("Random and racing tests of datagram pools");
MODULE_LICENSE("Dual BSD/GPL");
