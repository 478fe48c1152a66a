// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The event queue. */
#include <linux/completion.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <iba/eq.h>

#include "kunit/support/concurrency.h"
#include "kunit/support/seed.h"
#include "kunit/support/wait.h"

#define DEPTH		8
#define MAX_BYTES	24
#define ROUNDS		1000

struct fixture {
	struct kunit *test;
	struct iba_eq *eq;		/* open, and referenced once more */
	struct iba_eq *other;
	wait_queue_head_t wait;
	struct iba_eq_poller poller;
	struct completion entered;
	atomic_t runs;
	atomic_t work;
	atomic_t done;
	u32 written;
	u32 refused;
	struct iba_test_irq irq;
};

static int read_type(struct iba_eq *eq, unsigned int timeout_ms)
{
	struct iba_eq_event event;

	return iba_eq_read_wait(eq, &event, NULL, 0, timeout_ms) ?: event.type;
}

struct model_lane {
	struct {
		u32 tag;
		u32 len;
		u8 bytes[MAX_BYTES];
	} entry[DEPTH];
	u32 queued;
	u32 lost;
};

static struct iba_eq_error error_of(u32 tag)
{
	return (struct iba_eq_error){
		.source = (void *)(tag + 1UL), .context = (void *)(tag + 2UL),
		.data = (u64)tag << 32, .error = -(int)(tag % 100), .provider_error = tag / 2,
		.len = ~0U, .lost = ~0U,
	};
}

static void model_write(struct fixture *f, struct rnd_state *rnd, struct model_lane *lane,
			bool is_error)
{
	u32 tag = prandom_u32_state(rnd), len = iba_test_below(rnd, MAX_BYTES + 1);
	struct iba_eq_error error = error_of(tag);
	u8 bytes[MAX_BYTES];
	int ret;

	prandom_bytes_state(rnd, bytes, sizeof(bytes));
	ret = is_error ? iba_eq_write_error(f->eq, &error, bytes, len) :
			 iba_eq_write(f->eq, tag, ~tag, bytes, len);
	KUNIT_ASSERT_EQ(f->test, ret, lane->queued == DEPTH ? -ENOSPC : 0);
	if (ret) {
		lane->lost++;
		return;
	}
	lane->entry[lane->queued].tag = tag;
	lane->entry[lane->queued].len = len;
	memcpy(lane->entry[lane->queued++].bytes, bytes, len);
}

/* Check the result and the bytes of a read from a lane that is not empty. */
static void model_take(struct kunit *test, struct model_lane *lane, int ret, const u8 *bytes,
		       u32 size, bool peek)
{
	int len = lane->entry[0].len;

	KUNIT_ASSERT_EQ(test, ret, len > size ? -EMSGSIZE : len);
	if (ret < 0)
		return;
	KUNIT_ASSERT_EQ(test, memcmp(bytes, lane->entry[0].bytes, len), 0);
	KUNIT_ASSERT_NULL(test, memchr_inv(bytes + len, 0, MAX_BYTES - len));
	if (peek)
		return;
	memmove(lane->entry, lane->entry + 1, --lane->queued * sizeof(*lane->entry));
	lane->lost = 0;
}

static void model_read(struct fixture *f, struct model_lane *lane, bool blocked, u32 size,
		       bool peek)
{
	struct kunit *test = f->test;
	struct iba_eq_event event;
	u8 bytes[MAX_BYTES] = {};
	int ret = (peek ? iba_eq_peek : iba_eq_read)(f->eq, &event, bytes, size);

	if (blocked || !lane->queued) {
		KUNIT_ASSERT_EQ(test, ret, blocked ? -EIO : -EAGAIN);
		return;
	}
	KUNIT_ASSERT_EQ(test, event.type, lane->entry[0].tag);
	KUNIT_ASSERT_EQ(test, event.flags, ~lane->entry[0].tag);
	KUNIT_ASSERT_EQ(test, event.len, lane->entry[0].len);
	KUNIT_ASSERT_EQ(test, event.lost, lane->lost);
	model_take(test, lane, ret, bytes, size, peek);
}

static void model_read_error(struct fixture *f, struct model_lane *lane, u32 size)
{
	struct iba_eq_error error, expected = error_of(lane->entry[0].tag);
	u8 bytes[MAX_BYTES] = {};
	int ret = iba_eq_read_error(f->eq, &error, bytes, size);

	if (!lane->queued) {
		KUNIT_ASSERT_EQ(f->test, ret, -EAGAIN);
		return;
	}
	expected.len = lane->entry[0].len;
	expected.lost = lane->lost;
	KUNIT_ASSERT_EQ(f->test, memcmp(&error, &expected, sizeof(error)), 0);
	model_take(f->test, lane, ret, bytes, size, false);
}

static void agrees_with_model(struct kunit *test)
{
	struct model_lane events = {}, errors = {};
	struct fixture *f = test->priv;
	struct rnd_state rnd;
	bool told = false, blocked;
	u32 i, op, size, queued;

	iba_test_seed(test, &rnd);
	for (i = 0; i < 10000; i++) {
		op = iba_test_below(&rnd, 100);
		size = min_t(u32, iba_test_below(&rnd, 3 * MAX_BYTES), MAX_BYTES);
		/* Errors come in storms, so that their lane is sometimes full and often empty. */
		if (op < (i % 1000 < 100 ? 30 : 3)) {
			model_write(f, &rnd, &errors, true);
		} else if (op < 35) {
			model_write(f, &rnd, &events, false);
		} else if (op < 85) {
			/* Once the reader has heard of an error, an event is next. */
			blocked = errors.queued && !(told && events.queued);
			queued = events.queued;
			model_read(f, &events, blocked, size, op < 42);
			told = events.queued == queued && (told || (blocked && op >= 42));
		} else {
			queued = errors.queued;
			model_read_error(f, &errors, size);
			if (errors.queued < queued)
				told = errors.queued || events.queued;
		}
		KUNIT_ASSERT_EQ(test, iba_eq_ready(f->eq), events.queued || errors.queued);
	}
}

static void limits_and_misuse(struct kunit *test)
{
	u8 *big = kunit_kzalloc(test, IBA_EQ_MAX_PAYLOAD + 1, GFP_KERNEL);
	struct fixture *f = test->priv;
	struct iba_eq_event event;
	int n = 0;

	KUNIT_ASSERT_NOT_NULL(test, big);
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_eq_open("deep", IBA_EQ_MAX_DEPTH + 1, NULL)), -EINVAL);
	while (n <= IBA_EQ_DEFAULT_DEPTH && !iba_eq_write(f->other, 0, 0, NULL, 0))
		n++;
	KUNIT_EXPECT_EQ(test, n, IBA_EQ_DEFAULT_DEPTH);

	KUNIT_EXPECT_EQ(test, iba_eq_write(f->eq, 0, 0, big, IBA_EQ_MAX_PAYLOAD + 1), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, iba_eq_write(f->eq, 0, 0, big, BIT_ULL(32)), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, iba_eq_write(f->eq, 0, 0, NULL, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_eq_write_error(f->eq, NULL, NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_eq_write(f->eq, 0, 0, big, IBA_EQ_MAX_PAYLOAD), 0);
	KUNIT_EXPECT_EQ(test, iba_eq_read(f->eq, NULL, big, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_eq_read(f->eq, &event, NULL, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_eq_read(f->eq, &event, big, IBA_EQ_MAX_PAYLOAD + 1),
			IBA_EQ_MAX_PAYLOAD);
	iba_eq_close(NULL);
	iba_eq_put(NULL);
}

static void waiting_times_out_but_not_early(struct kunit *test)
{
	struct fixture *f = test->priv;
	ktime_t start = ktime_get();

	KUNIT_EXPECT_EQ(test, read_type(f->eq, 0), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, read_type(f->eq, 30), -ETIMEDOUT);
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 30);
}

static int blocked_reader(void *fixture)
{
	struct fixture *f = fixture;

	allow_signal(SIGUSR1);
	atomic_inc(&f->runs);
	return read_type(f->eq, IBA_EQ_FOREVER);
}

static struct task_struct *block_a_reader(struct fixture *f, unsigned int cpu)
{
	int runs = atomic_read(&f->runs);
	struct task_struct *task = iba_test_thread(f->test, cpu, blocked_reader, f);

	KUNIT_ASSERT_NOT_NULL(f->test, task);
	KUNIT_EXPECT_TRUE(f->test, iba_test_wait(atomic_read(&f->runs) > runs &&
						 READ_ONCE(task->__state) & TASK_INTERRUPTIBLE));
	return task;
}

static void expect_woken(struct fixture *f, struct task_struct *task, int result)
{
	KUNIT_EXPECT_TRUE(f->test, iba_test_wait(READ_ONCE(task->flags) & PF_EXITING));
	KUNIT_EXPECT_EQ(f->test, iba_test_thread_stop(task), result);
}

static void signal_error_and_close_wake_readers(struct kunit *test)
{
	struct iba_eq_error error = { .error = -EPIPE };
	struct fixture *f = test->priv;
	struct task_struct *a, *b;

	a = block_a_reader(f, 0);
	send_sig(SIGUSR1, a, 1);
	expect_woken(f, a, -ERESTARTSYS);

	a = block_a_reader(f, 0);
	iba_eq_write_error(f->eq, &error, NULL, 0);
	expect_woken(f, a, -EIO);
	KUNIT_EXPECT_EQ(test, iba_eq_read_error(f->eq, &error, NULL, 0), 0);

	/* Leave the readers' own references as the only ones. */
	a = block_a_reader(f, 0);
	b = block_a_reader(f, 1);
	iba_eq_put(f->eq);
	iba_eq_close(f->eq);
	expect_woken(f, a, -ESHUTDOWN);
	expect_woken(f, b, -ESHUTDOWN);
	f->eq = NULL;
}

static void put_from_irq(void *fixture)
{
	struct fixture *f = fixture;

	iba_eq_put(xchg(&f->eq, NULL));
}

static void closed_queue_lasts_until_the_last_put(struct kunit *test)
{
	struct iba_eq_error error = {};
	struct fixture *f = test->priv;

	iba_eq_write(f->eq, 1, 0, NULL, 0);
	iba_eq_write_error(f->eq, &error, NULL, 0);
	iba_eq_close(f->eq);
	iba_eq_close(f->eq);
	KUNIT_EXPECT_EQ(test, iba_eq_write(f->eq, 1, 0, NULL, 0), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, iba_eq_write_error(f->eq, &error, NULL, 0), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, iba_eq_read_error(f->eq, &error, NULL, 0), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, read_type(f->eq, IBA_EQ_FOREVER), -ESHUTDOWN);
	KUNIT_EXPECT_TRUE(test, iba_eq_ready(f->eq));

	iba_test_irq_start(&f->irq, 100, put_from_irq, f);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_test_irq_calls(&f->irq)));
	iba_test_irq_stop(test, &f->irq);
}

static int echo_thread(void *fixture)
{
	struct fixture *f = fixture;
	int type;

	while ((type = read_type(f->other, IBA_EQ_FOREVER)) >= 0)
		iba_eq_write(f->eq, type, 0, NULL, 0);
	return type;
}

/* One event is in flight, so no later wake-up can cover for a missed one. */
static void reader_never_misses_a_wakeup(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct task_struct *task = iba_test_thread(test, raw_smp_processor_id() + 1,
						   echo_thread, f);
	unsigned long late = jiffies + msecs_to_jiffies(IBA_TEST_TIMEOUT_MS);
	int i;

	for (i = 0; i < ROUNDS && time_before(jiffies, late); i++) {
		iba_eq_write(f->other, i, 0, NULL, 0);
		KUNIT_EXPECT_EQ(test, read_type(f->eq, IBA_TEST_TIMEOUT_MS), i);
	}
	KUNIT_EXPECT_TRUE(test, time_before(jiffies, late));
	iba_eq_close(f->other);
	iba_test_thread_stop(task);
}

static void write_from_irq(void *fixture)
{
	struct fixture *f = fixture;

	if (iba_eq_write(f->eq, f->written, 0, &f->written, sizeof(f->written)))
		f->refused++;
	else
		f->written++;
}

static void hard_irq_writes_are_read_or_told_lost(struct kunit *test)
{
	struct fixture *f = test->priv;
	u32 read = 0, lost = 0, payload;
	struct iba_eq_event event;
	bool stopped = false;

	iba_test_irq_start(&f->irq, 100, write_from_irq, f);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(READ_ONCE(f->refused)));
	while (iba_eq_read_wait(f->eq, &event, &payload, sizeof(payload),
				stopped ? 0 : IBA_TEST_TIMEOUT_MS) == sizeof(payload)) {
		KUNIT_EXPECT_EQ(test, payload, read);
		lost += event.lost;
		if (++read == 500) {
			iba_test_irq_stop(test, &f->irq);
			stopped = true;
		}
	}
	iba_test_irq_stop(test, &f->irq);
	KUNIT_EXPECT_TRUE(test, stopped);
	KUNIT_EXPECT_EQ(test, read, f->written);
	KUNIT_EXPECT_EQ(test, lost, f->refused);
}

struct watcher {
	wait_queue_entry_t entry;
	wait_queue_head_t *head;
	poll_table table;
	int wakeups;
};

static int watcher_wake(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
	container_of(entry, struct watcher, entry)->wakeups++;
	return 0;
}

static void watcher_join(struct file *file, wait_queue_head_t *head, poll_table *table)
{
	struct watcher *w = container_of(table, struct watcher, table);

	w->head = head;
	init_waitqueue_func_entry(&w->entry, watcher_wake);
	add_wait_queue(head, &w->entry);
}

static void queues_share_a_wait_queue(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct watcher w = {};

	watcher_join(NULL, &f->wait, &w.table);
	iba_eq_write(f->eq, 1, 0, NULL, 0);
	KUNIT_EXPECT_EQ(test, w.wakeups, 1);
	KUNIT_EXPECT_FALSE(test, iba_eq_ready(f->other));
	iba_eq_write(f->other, 2, 0, NULL, 0);
	KUNIT_EXPECT_EQ(test, w.wakeups, 2);

	/* Closing is a queue's last use of it. */
	iba_eq_close(f->eq);
	iba_eq_wake(f->eq);
	iba_eq_close(f->eq);
	KUNIT_EXPECT_EQ(test, w.wakeups, 3);
	remove_wait_queue(w.head, &w.entry);
}

static void write_pending_work(struct iba_eq_poller *poller, struct iba_eq *eq)
{
	struct fixture *f = container_of(poller, struct fixture, poller);
	int work = atomic_xchg(&f->work, 0);

	if (work)
		iba_eq_write(eq, work, 0, NULL, 0);
}

static void poll_hook(struct kunit *test)
{
	const __poll_t readable = EPOLLIN | EPOLLRDNORM;
	struct iba_eq_error error = {};
	struct fixture *f = test->priv;
	struct watcher w = {};

	f->poller.progress = write_pending_work;
	KUNIT_ASSERT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), 0);
	init_poll_funcptr(&w.table, watcher_join);
	KUNIT_EXPECT_TRUE(test, iba_eq_poll(f->eq, NULL, &w.table) == 0);
	KUNIT_ASSERT_NOT_NULL(test, w.head);

	atomic_set(&f->work, 1);
	KUNIT_EXPECT_TRUE(test, iba_eq_poll(f->eq, NULL, NULL) == readable);
	iba_eq_write_error(f->eq, &error, NULL, 0);
	KUNIT_EXPECT_TRUE(test, iba_eq_poll(f->eq, NULL, NULL) == (readable | EPOLLERR));
	iba_eq_close(f->eq);
	KUNIT_EXPECT_TRUE(test, iba_eq_poll(f->eq, NULL, NULL) == EPOLLHUP);
	KUNIT_EXPECT_EQ(test, w.wakeups, 3);
	remove_wait_queue(w.head, &w.entry);
}

static void reading_runs_poll_objects(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct task_struct *task;

	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), -EINVAL);
	f->poller.progress = write_pending_work;

	/* A reader that is already asleep must notice both a new object and a wake. */
	atomic_set(&f->work, 5);
	task = block_a_reader(f, 1);
	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), 0);
	expect_woken(f, task, 5);
	task = block_a_reader(f, 1);
	atomic_set(&f->work, 6);
	iba_eq_wake(f->eq);
	expect_woken(f, task, 6);

	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), -EBUSY);
	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->other, &f->poller), -EBUSY);
	KUNIT_EXPECT_EQ(test, iba_eq_remove_poller(f->other, &f->poller), -ENOENT);
	KUNIT_EXPECT_EQ(test, iba_eq_remove_poller(f->eq, &f->poller), 0);
	atomic_set(&f->work, 7);
	KUNIT_EXPECT_EQ(test, read_type(f->eq, 0), -ETIMEDOUT);

	/* Closing sets the object free for another queue. */
	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), 0);
	iba_eq_close(f->eq);
	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, iba_eq_add_poller(f->other, &f->poller), 0);
	KUNIT_EXPECT_EQ(test, iba_eq_progress(f->other), 0);
	KUNIT_EXPECT_TRUE(test, iba_eq_ready(f->other));
}

/* The wake comes after the object has looked for work, and before the reader sleeps. */
static void wake_too_late(struct iba_eq_poller *poller, struct iba_eq *eq)
{
	struct fixture *f = container_of(poller, struct fixture, poller);

	write_pending_work(poller, eq);
	if (atomic_inc_return(&f->runs) == 1) {
		atomic_set(&f->work, 9);
		iba_eq_wake(eq);
	}
}

static void wake_just_before_sleeping_is_seen(struct kunit *test)
{
	unsigned long late = jiffies + msecs_to_jiffies(IBA_TEST_TIMEOUT_MS);
	struct fixture *f = test->priv;

	f->poller.progress = wake_too_late;
	KUNIT_ASSERT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), 0);
	KUNIT_EXPECT_EQ(test, read_type(f->eq, IBA_TEST_TIMEOUT_MS), 9);
	KUNIT_EXPECT_TRUE(test, time_before(jiffies, late));
}

static void stall_and_misbehave(struct iba_eq_poller *poller, struct iba_eq *eq)
{
	struct fixture *f = container_of(poller, struct fixture, poller);

	KUNIT_EXPECT_EQ(f->test, read_type(eq, IBA_EQ_FOREVER), -EDEADLK);
	KUNIT_EXPECT_EQ(f->test, iba_eq_remove_poller(eq, poller), -EDEADLK);
	iba_eq_close(eq);
	complete(&f->entered);
	msleep(50);
	atomic_inc(&f->done);
}

static int progress_thread(void *eq)
{
	return iba_eq_progress(eq);
}

static void removal_waits_for_a_running_poll_object(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct task_struct *task;

	f->poller.progress = stall_and_misbehave;
	KUNIT_ASSERT_EQ(test, iba_eq_add_poller(f->eq, &f->poller), 0);
	task = iba_test_thread(test, 1, progress_thread, f->eq);
	KUNIT_ASSERT_NOT_NULL(test, task);
	wait_for_completion(&f->entered);
	KUNIT_EXPECT_EQ(test, iba_eq_remove_poller(f->eq, &f->poller), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->done), 1);
	KUNIT_EXPECT_EQ(test, iba_test_thread_stop(task), 0);
}

static struct iba_eq *open_and_get(struct fixture *f, const char *name, u32 depth)
{
	struct iba_eq *eq = iba_eq_open(name, depth, &f->wait);

	if (IS_ERR(eq))
		return NULL;
	iba_eq_get(eq);
	return eq;
}

static int eq_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	test->priv = f;
	f->test = test;
	init_waitqueue_head(&f->wait);
	init_completion(&f->entered);
	f->eq = open_and_get(f, test->name, DEPTH);
	f->other = open_and_get(f, NULL, 0);
	return f->eq && f->other ? 0 : -ENOMEM;
}

static void eq_test_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f)
		return;
	iba_eq_close(f->eq);
	iba_eq_put(f->eq);
	iba_eq_close(f->other);
	iba_eq_put(f->other);
}

static struct kunit_case eq_cases[] = {
	KUNIT_CASE(agrees_with_model),
	KUNIT_CASE(limits_and_misuse),
	KUNIT_CASE(waiting_times_out_but_not_early),
	KUNIT_CASE(signal_error_and_close_wake_readers),
	KUNIT_CASE(closed_queue_lasts_until_the_last_put),
	KUNIT_CASE(reader_never_misses_a_wakeup),
	KUNIT_CASE(hard_irq_writes_are_read_or_told_lost),
	KUNIT_CASE(queues_share_a_wait_queue),
	KUNIT_CASE(poll_hook),
	KUNIT_CASE(reading_runs_poll_objects),
	KUNIT_CASE(wake_just_before_sleeping_is_seen),
	KUNIT_CASE(removal_waits_for_a_running_poll_object),
	{}
};

static struct kunit_suite eq_suite = {
	.name = "iba_eq",
	.init = eq_test_init,
	.exit = eq_test_exit,
	.test_cases = eq_cases,
};

kunit_test_suite(eq_suite);

MODULE_DESCRIPTION("Tests of iba_gsi's event queue");
MODULE_LICENSE("Dual BSD/GPL");
