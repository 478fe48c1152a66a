// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Work on items timers: those of one wheel, or as the peer a soft hrtimer each.
 *
 * "rearm": ops times, give one of them, at random, another deadline.
 * "lateness": each fires once, at a random time in ops microseconds.
 * "storm": all are due at once, while a hard hrtimer that asks for a turn every
 * ops microseconds, and a spinning task, note how long they are kept waiting.
 */
#include <linux/hrtimer.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <iba/wheel.h>

#include "bench.h"

#define GIVE_UP_NS	(120 * NSEC_PER_SEC)
#define MAX_PROBES	BIT(20)

struct timer_state;

struct wheel_timer {
	struct iba_timer timer;
	struct timer_state *state;
	u64 deadline_us;
};

struct peer_timer {
	struct hrtimer timer;
	struct timer_state *state;
};

struct timer_state {
	struct iba_wheel *wheel;
	struct wheel_timer *ours;
	struct peer_timer *peers;
	u64 random;
	atomic_t fired;
	u32 *late_ns;		/* of each callback, for "lateness" */

	u64 arming_us;		/* how long it takes to arm them all */
	struct hrtimer probe;
	u32 probe_period_us;
	u32 *probe_late_ns;
	u32 probes;
};

static u32 late_by(u64 deadline_ns)
{
	return min_t(u64, ktime_get_ns() - deadline_ns, U32_MAX);
}

/* The callbacks of one round are serial: all its timers were armed on one CPU. */
static void note_fired(struct timer_state *s, u64 deadline_ns)
{
	int index = atomic_read(&s->fired);

	if (s->late_ns)
		s->late_ns[index] = late_by(deadline_ns);
	atomic_set_release(&s->fired, index + 1);
}

static void wheel_fire(struct iba_timer *timer)
{
	struct wheel_timer *t = container_of(timer, struct wheel_timer, timer);

	note_fired(t->state, t->deadline_us * NSEC_PER_USEC);
}

static enum hrtimer_restart peer_fire(struct hrtimer *timer)
{
	note_fired(container_of(timer, struct peer_timer, timer)->state,
		   hrtimer_get_expires(timer));
	return HRTIMER_NORESTART;
}

static void arm(struct timer_state *s, u32 i, u64 deadline_us)
{
	if (s->ours) {
		s->ours[i].deadline_us = deadline_us;
		iba_timer_arm(&s->ours[i].timer, deadline_us);
	} else {
		hrtimer_start(&s->peers[i].timer, deadline_us * NSEC_PER_USEC,
			      HRTIMER_MODE_ABS_PINNED_SOFT);
	}
}

static int timers_setup(struct timer_state *s, const struct bench_args *args)
{
	u32 i;

	if (args->peer) {
		s->peers = kvcalloc(args->items, sizeof(*s->peers), GFP_KERNEL);
	} else {
		s->wheel = iba_wheel_create("bench");
		s->ours = s->wheel ? kvcalloc(args->items, sizeof(*s->ours), GFP_KERNEL) : NULL;
	}
	if (!args->items || (!s->peers && !s->ours))
		return -ENOMEM;

	for (i = 0; i < args->items; i++) {
		if (s->ours) {
			s->ours[i].state = s;
			iba_timer_init(&s->ours[i].timer, s->wheel, wheel_fire);
		} else {
			s->peers[i].state = s;
			hrtimer_setup(&s->peers[i].timer, peer_fire, CLOCK_MONOTONIC,
				      HRTIMER_MODE_ABS_PINNED_SOFT);
		}
	}
	return 0;
}

static void timers_teardown(void *state, const struct bench_args *args)
{
	struct timer_state *s = state;
	u32 i;

	iba_wheel_destroy(s->wheel);
	for (i = 0; s->peers && i < args->items; i++) {
		hrtimer_cancel(&s->peers[i].timer);
		cond_resched();
	}
	kvfree(s->ours);
	kvfree(s->peers);
	kvfree(s->late_ns);
	kvfree(s->probe_late_ns);
}

static int rearm_setup(void *state, const struct bench_args *args)
{
	struct timer_state *s = state;
	int err = timers_setup(s, args);
	u64 now = iba_wheel_now();
	u32 i;

	for (i = 0; i < args->items && !err; i++) {
		arm(s, i, bench_distant_deadline(&s->random, now));
		cond_resched();
	}
	return err;
}

static int rearm_round(void *state, const struct bench_args *args, unsigned int round)
{
	u64 now = iba_wheel_now(), start = ktime_get_ns();
	struct timer_state *s = state;
	u32 i, index;

	for (i = 0; i < args->ops; i++) {
		index = bench_random(&s->random, args->items);
		arm(s, index, bench_distant_deadline(&s->random, now));
	}
	bench_report_time(start, args->ops);
	return atomic_read(&s->fired) ? -ETIME : 0;
}

const struct bench_subject bench_rearm = {
	"rearm", sizeof(struct timer_state), rearm_setup, rearm_round, timers_teardown,
};

static int compare_u32(const void *a, const void *b)
{
	const u32 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void report_percentiles(u32 *ns, u32 count)
{
	sort(ns, count, sizeof(*ns), compare_u32, NULL);
	bench_report("median_ps", ns[count / 2] * 1000ULL);
	bench_report("p99_ps", ns[count * 99ULL / 100] * 1000ULL);
	bench_report("max_ps", ns[count - 1] * 1000ULL);
}

/* Spins, as an idle CPU would add its own time to wake up. Gives the longest gap in ns. */
static s64 spin_until_fired(struct timer_state *s, u32 count, u64 first_us)
{
	u64 start = min(ktime_get_ns(), first_us * NSEC_PER_USEC), last = start, now, gap = 0;
	bool done;

	do {
		cond_resched();
		done = atomic_read_acquire(&s->fired) == count;
		now = ktime_get_ns();
		gap = max(gap, now - last);
		last = now;
	} while (!done && now - start < GIVE_UP_NS);
	return done ? gap : -ETIMEDOUT;
}

static int lateness_setup(void *state, const struct bench_args *args)
{
	struct timer_state *s = state;

	s->late_ns = kvcalloc(args->items, sizeof(*s->late_ns), GFP_KERNEL);
	return s->late_ns ? timers_setup(s, args) : -ENOMEM;
}

static int lateness_round(void *state, const struct bench_args *args, unsigned int round)
{
	u64 first = iba_wheel_now() + 20 * USEC_PER_MSEC;
	struct timer_state *s = state;
	s64 ret;
	u32 i;

	atomic_set(&s->fired, 0);
	migrate_disable();
	for (i = 0; i < args->items; i++)
		arm(s, i, first + bench_random(&s->random, args->ops));
	ret = spin_until_fired(s, args->items, first);
	migrate_enable();
	if (ret < 0)
		return ret;
	report_percentiles(s->late_ns, args->items);
	return 0;
}

const struct bench_subject bench_lateness = {
	"lateness", sizeof(struct timer_state), lateness_setup, lateness_round, timers_teardown,
};

static enum hrtimer_restart probe_fire(struct hrtimer *probe)
{
	struct timer_state *s = container_of(probe, struct timer_state, probe);

	s->probe_late_ns[s->probes++] = late_by(hrtimer_get_expires(probe));
	hrtimer_set_expires(probe, ktime_add_us(ktime_get(), s->probe_period_us));
	return s->probes < MAX_PROBES ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static int storm_setup(void *state, const struct bench_args *args)
{
	struct timer_state *s = state;
	int err = rearm_setup(s, args);

	hrtimer_setup(&s->probe, probe_fire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED);
	s->probe_period_us = args->ops;
	s->probe_late_ns = kvcalloc(MAX_PROBES, sizeof(*s->probe_late_ns), GFP_KERNEL);
	return err ?: s->probe_late_ns ? 0 : -ENOMEM;
}

/* Arms them all for one moment, which it returns, and which is still to come. */
static u64 storm_gather(struct timer_state *s, u32 count)
{
	u64 start, deadline;
	u32 i;

	do {
		start = iba_wheel_now();
		deadline = start + 2 * s->arming_us + 50 * USEC_PER_MSEC;
		for (i = 0; i < count; i++) {
			arm(s, i, deadline);
			cond_resched();
		}
		s->arming_us = iba_wheel_now() - start;
	} while (iba_wheel_now() + 10 * USEC_PER_MSEC > deadline);
	atomic_set(&s->fired, 0);
	return deadline;
}

static int storm_round(void *state, const struct bench_args *args, unsigned int round)
{
	struct timer_state *s = state;
	u64 deadline;
	s64 gap;

	migrate_disable();
	deadline = storm_gather(s, args->items);
	while (iba_wheel_now() + USEC_PER_MSEC < deadline)
		cond_resched();
	s->probes = 0;
	hrtimer_start(&s->probe, deadline * NSEC_PER_USEC, HRTIMER_MODE_ABS_PINNED);
	gap = spin_until_fired(s, args->items, deadline);
	bench_report_time(deadline * NSEC_PER_USEC, 1);
	hrtimer_cancel(&s->probe);
	migrate_enable();

	if (gap < 0 || !s->probes)
		return -ETIMEDOUT;
	bench_report("task_ps", gap * 1000);
	report_percentiles(s->probe_late_ns, s->probes);
	return 0;
}

const struct bench_subject bench_storm = {
	"storm", sizeof(struct timer_state), storm_setup, storm_round, timers_teardown,
};
