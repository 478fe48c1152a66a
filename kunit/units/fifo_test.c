// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The credit ring. Every test sends through one mapping of a page and receives through another. */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <iba/fifo.h>

#include "kunit/support/concurrency.h"
#include "kunit/support/seed.h"
#include "kunit/support/wait.h"

#define MAX_LENGTH	64
#define THREADS		4
#define IRQ_SENDER	THREADS

struct sender {
	struct fixture *f;
	u64 sent;
	u64 received;
};

struct fixture {
	struct page *page;
	u64 *send_map;
	u64 *recv_map;
	struct iba_fifo_send send;
	struct iba_fifo_recv recv;
	struct sender sender[THREADS + 1];
	unsigned int misordered;
	struct iba_test_irq irq;
};

static struct fixture *start(struct kunit *test, u32 length)
{
	struct fixture *f = test->priv;

	memset(f->send_map, 0xff, PAGE_SIZE);
	KUNIT_ASSERT_EQ(test, iba_fifo_init_send(&f->send, f->send_map, length), 0);
	KUNIT_ASSERT_EQ(test, iba_fifo_init_recv(&f->recv, f->recv_map, PAGE_SIZE, length), 0);
	KUNIT_EXPECT_EQ(test, f->send_map[length], U64_MAX);
	return f;
}

/* The model is an array that is shifted, and a count of words got but not completed. */
static void run_model(struct kunit *test, struct fixture *f, struct rnd_state *rnd, u32 length)
{
	u32 queued = 0, held = 0, i, n;
	u64 queue[MAX_LENGTH], word;

	for (i = 0; i < 10000; i++) {
		n = iba_test_below(rnd, 10);
		if (n < 5) {
			word = iba_test_u64(rnd) ?: 1;
			KUNIT_ASSERT_EQ(test, iba_fifo_set(&f->send, word),
					queued + held == length ? -EBUSY : 0);
			if (queued + held < length)
				queue[queued++] = word;
		} else if (n < 9) {
			KUNIT_ASSERT_EQ(test, iba_fifo_get(&f->recv), queued ? queue[0] : 0);
			if (queued) {
				memmove(queue, queue + 1, --queued * sizeof(*queue));
				held++;
			}
		} else {
			KUNIT_ASSERT_EQ(test, iba_fifo_complete(&f->send, queued + held + 1),
					-EINVAL);
			n = iba_test_below(rnd, held + 1);
			KUNIT_ASSERT_EQ(test, iba_fifo_complete(&f->send, n), 0);
			held -= n;
		}
		KUNIT_ASSERT_EQ(test, iba_fifo_outstanding(&f->send), queued + held);
	}
}

static void agrees_with_model(struct kunit *test)
{
	struct rnd_state rnd;
	struct fixture *f;
	u32 length;

	iba_test_seed(test, &rnd);
	for (length = 2; length <= MAX_LENGTH; length *= 2) {
		f = start(test, length);
		/* As after nearly 2^32 messages, so that the counts outgrow 32 bits. */
		atomic64_set(&f->send.claimed, BIT_ULL(32) - 4 * length);
		atomic64_set(&f->send.completed, BIT_ULL(32) - 4 * length);
		run_model(test, f, &rnd, length);
	}
}

static void words_keep_kind_data_and_pointers(struct kunit *test)
{
	/* An x86-64 kernel address: under UML no real pointer has the top bit. */
	void *high = (void *)0xffff888012345672UL;

	KUNIT_EXPECT_PTR_EQ(test, iba_fifo_word_to_ptr(iba_fifo_word_from_ptr(high)), high);
	KUNIT_EXPECT_PTR_EQ(test, iba_fifo_word_to_ptr(iba_fifo_word_from_ptr(test)), (void *)test);
	KUNIT_EXPECT_NULL(test, iba_fifo_word_to_ptr(0));
	KUNIT_EXPECT_TRUE(test, iba_fifo_word_is_send(iba_fifo_word_from_ptr(NULL)));
	KUNIT_EXPECT_EQ(test, iba_fifo_word_send(5), 0x8000000000000005);
	KUNIT_EXPECT_EQ(test, iba_fifo_word_ack(U64_MAX), 0x7fffffffffffffff);
	KUNIT_EXPECT_FALSE(test, iba_fifo_word_is_send(iba_fifo_word_ack(U64_MAX)));
	KUNIT_EXPECT_EQ(test, iba_fifo_word_data(U64_MAX), 0x7fffffffffffffff);
}

static void misuse_is_refused(struct kunit *test)
{
	static const u32 bad_lengths[] = { 0, 1, 3, 24, U32_MAX };
	struct fixture *f = start(test, 4);
	u64 *ring = f->recv_map, *odd = (void *)ring + 4;
	int i;

	for (i = 0; i < ARRAY_SIZE(bad_lengths); i++) {
		KUNIT_EXPECT_EQ(test, iba_fifo_init_send(&f->send, ring, bad_lengths[i]), -EINVAL);
		KUNIT_EXPECT_EQ(test, iba_fifo_init_recv(&f->recv, ring, PAGE_SIZE, bad_lengths[i]),
				-EINVAL);
	}
	KUNIT_EXPECT_EQ(test, iba_fifo_init_send(&f->send, NULL, 4), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_fifo_init_send(&f->send, odd, 4), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_fifo_init_recv(&f->recv, NULL, 32, 4), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_fifo_init_recv(&f->recv, ring, 31, 4), -ENOSPC);
	KUNIT_EXPECT_EQ(test, iba_fifo_init_recv(&f->recv, ring, PAGE_SIZE, BIT(31)), -ENOSPC);
	KUNIT_EXPECT_EQ(test, iba_fifo_init_recv(&f->recv, ring, 32, 4), 0);

	KUNIT_EXPECT_EQ(test, iba_fifo_set(&f->send, iba_fifo_word_ack(0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_fifo_complete(&f->send, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, iba_fifo_set(&f->send, 1), 0);
	KUNIT_EXPECT_EQ(test, iba_fifo_complete(&f->send, U32_MAX), -EINVAL);

	iba_fifo_finalize_send(&f->send);
	iba_fifo_finalize_recv(&f->recv);
	KUNIT_EXPECT_EQ(test, iba_fifo_set(&f->send, 1), -ESHUTDOWN);
	KUNIT_EXPECT_EQ(test, iba_fifo_get(&f->recv), 0);
	KUNIT_EXPECT_EQ(test, iba_fifo_complete(&f->send, 1), -EINVAL);
}

/* A word is its sender's index and, above that, the sender's running number. */
static bool send_one(struct sender *s)
{
	if (iba_fifo_set(&s->f->send, iba_fifo_word_send(s->sent << 8 | (s - s->f->sender))))
		return false;
	s->sent++;
	return true;
}

static bool receive_one(struct fixture *f)
{
	u64 word = iba_fifo_get(&f->recv), data = iba_fifo_word_data(word);
	struct sender *s = &f->sender[(u8)data % ARRAY_SIZE(f->sender)];

	if (!word)
		return false;
	if (data >> 8 != s->received || iba_fifo_complete(&f->send, 1))
		f->misordered++;
	WRITE_ONCE(s->received, s->received + 1);
	return true;
}

static int send_thread(void *sender)
{
	unsigned int refused = 0;

	while (!kthread_should_stop()) {
		/* Keep trying for a while, to meet the receiver on the other CPU. */
		if (!send_one(sender) && ++refused % 256 == 0)
			usleep_range(10, 50);
		cond_resched();
	}
	return 0;
}

static int receive_thread(void *f)
{
	unsigned int empty = 0;

	while (!kthread_should_stop()) {
		if (!receive_one(f) && ++empty % 256 == 0)
			usleep_range(10, 50);
		cond_resched();
	}
	return 0;
}

static void send_from_irq(void *sender)
{
	send_one(sender);
}

static void receive_from_irq(void *f)
{
	int i;

	for (i = 0; i < MAX_LENGTH && receive_one(f); i++)
		;
}

static u64 received(struct fixture *f, int from, int to)
{
	u64 sum = 0;

	while (from < to)
		sum += READ_ONCE(f->sender[from++].received);
	return sum;
}

static void run_senders(struct kunit *test, struct fixture *f, u64 words, u64 irq_words)
{
	struct task_struct *task[THREADS];
	int i;

	for (i = 0; i < THREADS; i++)
		task[i] = iba_test_thread(test, i, send_thread, &f->sender[i]);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(received(f, 0, THREADS) >= words));
	for (i = 0; i < THREADS; i++)
		iba_test_thread_stop(task[i]);
	/* The threads may have left the interrupt few credits. */
	KUNIT_EXPECT_TRUE(test, iba_test_wait(received(f, IRQ_SENDER, THREADS + 1) >= irq_words));
}

static void expect_all_received(struct kunit *test, struct fixture *f)
{
	int i;

	while (receive_one(f))
		;
	KUNIT_EXPECT_EQ(test, f->misordered, 0);
	KUNIT_EXPECT_EQ(test, iba_fifo_outstanding(&f->send), 0);
	for (i = 0; i < ARRAY_SIZE(f->sender); i++)
		KUNIT_EXPECT_EQ(test, f->sender[i].received, f->sender[i].sent);
}

static void threads_and_hard_irq_send(struct kunit *test)
{
	struct fixture *f = start(test, MAX_LENGTH);
	struct task_struct *receiver = iba_test_thread(test, 0, receive_thread, f);

	iba_test_irq_start(&f->irq, 100, send_from_irq, &f->sender[IRQ_SENDER]);
	run_senders(test, f, 30000, 100);
	iba_test_irq_stop(test, &f->irq);
	iba_test_thread_stop(receiver);
	expect_all_received(test, f);
}

static void hard_irq_receives(struct kunit *test)
{
	struct fixture *f = start(test, 8);

	iba_test_irq_start(&f->irq, 100, receive_from_irq, f);
	run_senders(test, f, 2000, 0);
	iba_test_irq_stop(test, &f->irq);
	expect_all_received(test, f);
}

static int fifo_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	int i;

	if (!f)
		return -ENOMEM;
	test->priv = f;
	for (i = 0; i < ARRAY_SIZE(f->sender); i++)
		f->sender[i].f = f;
	f->page = alloc_page(GFP_KERNEL);
	if (!f->page)
		return -ENOMEM;
	f->send_map = page_address(f->page);
	f->recv_map = vmap(&f->page, 1, VM_MAP, PAGE_KERNEL);
	return f->recv_map ? 0 : -ENOMEM;
}

static void fifo_test_exit(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (!f || !f->page)
		return;
	vunmap(f->recv_map);
	__free_page(f->page);
}

static struct kunit_case fifo_cases[] = {
	KUNIT_CASE(agrees_with_model),
	KUNIT_CASE(words_keep_kind_data_and_pointers),
	KUNIT_CASE(misuse_is_refused),
	KUNIT_CASE(threads_and_hard_irq_send),
	KUNIT_CASE(hard_irq_receives),
	{}
};

static struct kunit_suite fifo_suite = {
	.name = "iba_fifo",
	.init = fifo_test_init,
	.exit = fifo_test_exit,
	.test_cases = fifo_cases,
};

kunit_test_suite(fifo_suite);

MODULE_DESCRIPTION("Tests of iba_gsi's credit ring");
MODULE_LICENSE("Dual BSD/GPL");
