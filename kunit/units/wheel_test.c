// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Timers: the slots against a model and without a clock, then a wheel in real time. */
#include <linux/slab.h>

#include "kunit/support/concurrency.h"
#include "kunit/support/seed.h"
#include "kunit/support/wait.h"
#include "wheel/wheel.h"

#define MODEL_TIMERS	100
#define HOUR_US		(3600ULL * USEC_PER_SEC)

/* The model is an array to search. */
struct model {
	struct iba_slots slots;
	struct iba_timer timer[MODEL_TIMERS];
	u64 deadline[MODEL_TIMERS];	/* 0: not pending */
	u64 now;
	unsigned int fired;
};

static u64 model_earliest(const struct model *m)
{
	u64 earliest = U64_MAX;
	int i;

	for (i = 0; i < MODEL_TIMERS; i++)
		if (m->deadline[i])
			earliest = min(earliest, m->deadline[i]);
	return earliest;
}

/* Every order of magnitude up to 2^@bits is as likely as any other. */
static u64 random_span(struct rnd_state *rnd, unsigned int bits)
{
	return iba_test_u64(rnd) >> (63 - iba_test_below(rnd, bits));
}

static void model_add(struct kunit *test, struct model *m, unsigned int i, u64 deadline)
{
	KUNIT_ASSERT_EQ(test, iba_slots_add(&m->slots, &m->timer[i], deadline), !!m->deadline[i]);
	m->deadline[i] = max(deadline, m->now + 1);
}

static void model_step(struct kunit *test, struct model *m)
{
	struct iba_timer *timer = iba_slots_step(&m->slots, m->now);
	u64 earliest = model_earliest(m);

	if (!timer)
		return;
	KUNIT_ASSERT_EQ(test, m->deadline[timer - m->timer], earliest);
	KUNIT_ASSERT_LE(test, earliest, m->now);
	KUNIT_ASSERT_FALSE(test, iba_timer_pending(timer));
	m->deadline[timer - m->timer] = 0;
	m->fired++;
}

static void model_drain(struct kunit *test, struct model *m)
{
	unsigned int steps = 0;

	while (iba_slots_next(&m->slots) <= m->now) {
		KUNIT_ASSERT_LT(test, steps++, MODEL_TIMERS * IBA_SLOT_LEVELS);
		model_step(test, m);
	}
	KUNIT_ASSERT_GT(test, model_earliest(m), m->now);
}

static void model_random_op(struct kunit *test, struct model *m, struct rnd_state *rnd,
			    unsigned int bits)
{
	unsigned int i = iba_test_below(rnd, MODEL_TIMERS), op = iba_test_below(rnd, 100);
	u64 span = random_span(rnd, bits);

	if (op < 50) {
		model_add(test, m, i, m->now + span);
	} else if (op < 55) {
		model_add(test, m, i, m->now - min(m->now, span));
	} else if (op < 57) {
		model_add(test, m, i, U64_MAX - random_span(rnd, 64));
	} else if (op < 70) {
		KUNIT_ASSERT_EQ(test, iba_slots_remove(&m->slots, &m->timer[i]), !!m->deadline[i]);
		m->deadline[i] = 0;
	} else if (op < 78) {
		m->now += span / 16;
		iba_slots_catch_up(&m->slots, m->now);
	} else if (op < 97) {
		m->now += span / 16;
		model_step(test, m);
	} else {
		model_drain(test, m);
	}
	KUNIT_ASSERT_LE(test, iba_slots_next(&m->slots), model_earliest(m));
	KUNIT_ASSERT_EQ(test, iba_timer_pending(&m->timer[i]), !!m->deadline[i]);
}

static void slots_agree_with_model(struct kunit *test)
{
	struct model *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);
	struct rnd_state rnd;
	unsigned int bits, i;

	KUNIT_ASSERT_NOT_NULL(test, m);
	iba_test_seed(test, &rnd);
	for (bits = 8; bits <= 52; bits += 4) {
		memset(m, 0, sizeof(*m));
		/* Start just before a carry through many digits. */
		m->now = BIT_ULL(bits + iba_test_below(&rnd, 63 - bits)) - BIT_ULL(bits);
		iba_slots_catch_up(&m->slots, m->now);
		for (i = 0; i < 5000; i++)
			model_random_op(test, m, &rnd, bits);
		KUNIT_EXPECT_GT(test, m->fired, 100);

		for (i = 0; i < MODEL_TIMERS; i++)
			if (m->deadline[i] == U64_MAX)
				model_add(test, m, i, U64_MAX - 1);
		m->now = U64_MAX - 1;
		model_drain(test, m);
		KUNIT_EXPECT_EQ(test, m->slots.count, 0);
		cond_resched();
	}
}

static void a_step_moves_few_timers(struct kunit *test)
{
	struct model *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);
	struct hlist_node *node;
	unsigned int i, left = 0;

	KUNIT_ASSERT_NOT_NULL(test, m);
	for (i = 0; i < MODEL_TIMERS; i++)
		model_add(test, m, i, BIT(24) + i);
	KUNIT_EXPECT_NULL(test, iba_slots_step(&m->slots, BIT(25)));
	hlist_for_each(node, &m->slots.unsorted)
		left++;
	KUNIT_EXPECT_EQ(test, left, MODEL_TIMERS - IBA_SLOT_STEP_MOVES);
}

/* One timer moves within its slot, and one while it waits to be sorted. */
static void a_timer_moves_in_place(struct kunit *test)
{
	struct model *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);
	struct hlist_node **place;
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, m);
	for (i = 0; i < MODEL_TIMERS; i++)
		model_add(test, m, i, BIT(24) + 1000 + i);
	place = m->timer[0].node.pprev;
	model_add(test, m, 0, BIT(24) + 10);
	KUNIT_EXPECT_PTR_EQ(test, m->timer[0].node.pprev, place);
	KUNIT_EXPECT_EQ(test, iba_slots_next(&m->slots), BIT(24) + 10);

	m->now = BIT(24) + 10;
	model_step(test, m);
	place = m->timer[1].node.pprev;
	model_add(test, m, 1, BIT(24) + 990);
	KUNIT_EXPECT_PTR_EQ(test, m->timer[1].node.pprev, place);
	m->now = BIT(25);
	model_drain(test, m);
	KUNIT_EXPECT_EQ(test, m->fired, MODEL_TIMERS);
}

struct fixture {
	struct iba_wheel *wheel;
	struct probe *probes;
	unsigned int n;
	atomic_t fired;
	atomic_t faults;	/* callbacks that came early or in the wrong context */
	atomic_t armed;		/* armings of an idle timer, less successful cancels */
	atomic_t inside;
	struct iba_test_irq irq;
};

struct probe {
	struct iba_timer timer;
	struct fixture *f;
	u64 deadline;
	unsigned int fired;
};

static struct probe *probe_record(struct iba_timer *timer)
{
	struct probe *p = container_of(timer, struct probe, timer);

	if (iba_wheel_now() < p->deadline || !in_serving_softirq() || irqs_disabled())
		atomic_inc(&p->f->faults);
	WRITE_ONCE(p->fired, p->fired + 1);
	atomic_inc_return(&p->f->fired);
	return p;
}

static void probe_fire(struct iba_timer *timer)
{
	probe_record(timer);
}

static bool probe_arm(struct probe *p, u64 deadline)
{
	p->deadline = deadline;
	return iba_timer_arm(&p->timer, deadline);
}

static struct probe *make_probes(struct kunit *test, unsigned int n,
				 void (*fn)(struct iba_timer *timer))
{
	struct fixture *f = test->priv;
	unsigned int i;

	f->probes = kvcalloc(n, sizeof(*f->probes), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, f->probes);
	f->n = n;
	for (i = 0; i < n; i++) {
		f->probes[i].f = f;
		iba_timer_init(&f->probes[i].timer, f->wheel, fn);
	}
	return f->probes;
}

static void fires_once_and_never_early(struct kunit *test)
{
	struct probe *p = make_probes(test, 2000, probe_fire);
	struct fixture *f = test->priv;
	unsigned int i, expected = 0;
	struct rnd_state rnd;

	iba_test_seed(test, &rnd);
	for (i = 0; i < f->n; i++)
		KUNIT_EXPECT_FALSE(test, probe_arm(&p[i], iba_wheel_now() + HOUR_US));
	for (i = 0; i < f->n; i++) {
		if (i % 4) {
			KUNIT_EXPECT_TRUE(test, probe_arm(&p[i], iba_wheel_now() +
								 random_span(&rnd, 17)));
			expected++;
		} else {
			KUNIT_EXPECT_TRUE(test, iba_timer_cancel(&p[i].timer));
		}
	}
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&f->fired) >= expected));
	for (i = 0; i < f->n; i++) {
		KUNIT_EXPECT_FALSE(test, iba_timer_cancel_sync(&p[i].timer));
		KUNIT_EXPECT_EQ(test, p[i].fired, i % 4 ? 1 : 0);
	}
}

static void past_deadline_fires_after_the_call(struct kunit *test)
{
	struct probe *p = make_probes(test, 1, probe_fire);

	local_bh_disable();
	probe_arm(p, 0);
	KUNIT_EXPECT_EQ(test, READ_ONCE(p->fired), 0);
	local_bh_enable();
	KUNIT_EXPECT_TRUE(test, iba_test_wait(READ_ONCE(p->fired) == 1));
}

static void endless_deadlines_stay_pending(struct kunit *test)
{
	static const u64 deadlines[] = {
		U64_MAX, U64_MAX / NSEC_PER_USEC + 1, KTIME_MAX / NSEC_PER_USEC + 1,
		KTIME_MAX / NSEC_PER_USEC, 0
	};
	struct probe *p = make_probes(test, ARRAY_SIZE(deadlines), probe_fire);
	struct fixture *f = test->priv;
	unsigned int i;

	for (i = 0; i < f->n; i++)
		probe_arm(&p[i], deadlines[i]);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&f->fired)));
	msleep(20);
	/* An overflow into the past would have the hrtimer run again and again. */
	KUNIT_EXPECT_LE(test, READ_ONCE(f->wheel->programmed), 4);
	for (i = 0; i < f->n - 1; i++)
		KUNIT_EXPECT_TRUE(test, iba_timer_cancel_sync(&p[i].timer));
}

static void hrtimer_moves_only_earlier(struct kunit *test)
{
	struct probe *p = make_probes(test, 1000, probe_fire);
	u64 first = iba_wheel_now() + HOUR_US;
	struct fixture *f = test->priv;
	unsigned int i;

	for (i = 0; i < f->n; i++) {
		probe_arm(&p[i], first + i);
		iba_timer_cancel(&p[i].timer);
	}
	KUNIT_EXPECT_EQ(test, f->wheel->programmed, 1);
	probe_arm(p, first - 1);
	KUNIT_EXPECT_EQ(test, f->wheel->programmed, 2);
}

static void probe_free(struct iba_timer *timer)
{
	kfree(probe_record(timer));
}

static void callback_frees_its_timer(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct probe *p;
	int i;

	for (i = 0; i < 100; i++) {
		p = kzalloc(sizeof(*p), GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, p);
		p->f = f;
		iba_timer_init(&p->timer, f->wheel, probe_free);
		probe_arm(p, iba_wheel_now() + i);
	}
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&f->fired) == 100));
}

/* Slow, and always due again. */
static void probe_greedy(struct iba_timer *timer)
{
	struct probe *p = probe_record(timer);

	atomic_inc(&p->f->inside);
	iba_test_busy(100);
	iba_timer_arm(timer, 0);
	atomic_dec(&p->f->inside);
}

static void greedy_timer_starves_nobody(struct kunit *test)
{
	struct probe *p = make_probes(test, 2, probe_fire);
	struct fixture *f = test->priv;

	iba_timer_init(&p[0].timer, f->wheel, probe_greedy);
	probe_arm(&p[0], 0);
	probe_arm(&p[1], iba_wheel_now() + 20 * USEC_PER_MSEC);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(READ_ONCE(p[1].fired) && READ_ONCE(p[0].fired) > 1));
}

static int arm_here(void *probe)
{
	probe_arm(probe, 0);
	return 0;
}

/* Have the greedy timer run on another CPU than the caller's, if there is one. */
static void start_greedy(struct kunit *test, struct probe *p)
{
	unsigned int before = READ_ONCE(p->fired);
	struct task_struct *task = iba_test_thread(test, raw_smp_processor_id() + 1, arm_here, p);

	KUNIT_EXPECT_TRUE(test, iba_test_wait(READ_ONCE(p->fired) != before));
	iba_test_thread_stop(task);
}

static void cancel_sync_stops_a_rearming_callback(struct kunit *test)
{
	struct probe *p = make_probes(test, 1, probe_greedy);
	struct fixture *f = test->priv;
	unsigned int i, fired;

	for (i = 0; i < 30; i++) {
		start_greedy(test, p);
		iba_timer_cancel_sync(&p->timer);
		KUNIT_ASSERT_EQ(test, atomic_read(&f->inside), 0);
		KUNIT_ASSERT_FALSE(test, iba_timer_pending(&p->timer));
		fired = READ_ONCE(p->fired);
		usleep_range(500, 1000);
		KUNIT_ASSERT_EQ(test, READ_ONCE(p->fired), fired);
	}
}

static void destroy_stops_everything(struct kunit *test)
{
	struct probe *p = make_probes(test, 2, probe_greedy);
	struct fixture *f = test->priv;
	int fired;

	probe_arm(&p[1], iba_wheel_now() + HOUR_US);
	start_greedy(test, &p[0]);
	iba_wheel_destroy(f->wheel);
	f->wheel = NULL;
	KUNIT_EXPECT_EQ(test, atomic_read(&f->inside), 0);
	fired = atomic_read(&f->fired);
	msleep(20);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->fired), fired);
}

static void churn_once(void *fixture)
{
	struct fixture *f = fixture;
	u32 r = get_random_u32();
	struct iba_timer *timer = &f->probes[r % f->n].timer;

	if (r & BIT(30)) {
		if (iba_timer_cancel(timer))
			atomic_dec(&f->armed);
	} else if (!iba_timer_arm(timer, iba_wheel_now() + (r >> 8) % 500)) {
		atomic_inc(&f->armed);
	}
}

static int churn(void *fixture)
{
	while (!kthread_should_stop()) {
		churn_once(fixture);
		cond_resched();
	}
	return 0;
}

static void every_arming_ends_once_from_any_context(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct task_struct *task[2];
	int i;

	make_probes(test, 64, probe_fire);
	iba_test_irq_start(&f->irq, 100, churn_once, f);
	for (i = 0; i < ARRAY_SIZE(task); i++)
		task[i] = iba_test_thread(test, i, churn, f);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_test_irq_calls(&f->irq) > 500 &&
					      atomic_read(&f->fired) > 500));
	for (i = 0; i < ARRAY_SIZE(task); i++)
		iba_test_thread_stop(task[i]);
	iba_test_irq_stop(test, &f->irq);

	KUNIT_EXPECT_TRUE(test, iba_test_wait(!READ_ONCE(f->wheel->slots.count) &&
					      atomic_read(&f->fired) == atomic_read(&f->armed)));
}

static void probe_slow(struct iba_timer *timer)
{
	iba_test_busy(10);
	probe_record(timer);
}

static void mass_expiry_is_sliced(struct kunit *test)
{
	struct probe *p = make_probes(test, 10000, probe_slow);
	struct fixture *f = test->priv;
	unsigned long before;
	unsigned int i;

	/* The hrtimer is this CPU's, so nothing fires until all are armed. */
	local_bh_disable();
	for (i = 0; i < f->n; i++)
		probe_arm(&p[i], 0);
	before = f->wheel->programmed;
	local_bh_enable();

	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&f->fired) == f->n));
	/* 100 ms of callbacks in runs of under 1 ms, with the hrtimer started after each. */
	KUNIT_EXPECT_GT(test, READ_ONCE(f->wheel->programmed) - before, 100);
}

static int wheel_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	test->priv = f;
	f->wheel = iba_wheel_create(test->name);
	return f->wheel ? 0 : -ENOMEM;
}

static void wheel_test_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;
	iba_wheel_destroy(f->wheel);
	kvfree(f->probes);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->faults), 0);
}

static struct kunit_case wheel_cases[] = {
	KUNIT_CASE(slots_agree_with_model),
	KUNIT_CASE(a_step_moves_few_timers),
	KUNIT_CASE(a_timer_moves_in_place),
	KUNIT_CASE(fires_once_and_never_early),
	KUNIT_CASE(past_deadline_fires_after_the_call),
	KUNIT_CASE(endless_deadlines_stay_pending),
	KUNIT_CASE(hrtimer_moves_only_earlier),
	KUNIT_CASE(callback_frees_its_timer),
	KUNIT_CASE(greedy_timer_starves_nobody),
	KUNIT_CASE(cancel_sync_stops_a_rearming_callback),
	KUNIT_CASE(destroy_stops_everything),
	KUNIT_CASE(every_arming_ends_once_from_any_context),
	KUNIT_CASE(mass_expiry_is_sliced),
	{}
};

static struct kunit_suite wheel_suite = {
	.name = "iba_wheel",
	.init = wheel_test_init,
	.exit = wheel_test_exit,
	.test_cases = wheel_cases,
};

kunit_test_suite(wheel_suite);

MODULE_DESCRIPTION("Tests of iba_gsi's timers");
MODULE_LICENSE("Dual BSD/GPL");
