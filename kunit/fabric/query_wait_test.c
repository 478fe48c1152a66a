// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Managed queries in their blocking form.
 */
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "kunit/support/query.h"
#include "kunit/support/rig.h"

#define ANSWER_BYTES	5000

static FSTATUS query_wait(struct query *q, const struct iba_gsi_query_attr *attr,
			  struct iba_gsi_answer *answer)
{
	memset(answer, 0xee, sizeof(*answer));
	return iba_gsi_query_wait(q->consumer->service, &q->request, attr, answer);
}

static bool is_empty(const struct iba_gsi_answer *answer)
{
	return !answer->grh && !answer->mad && !answer->length;
}

/* Frees the answer. */
static bool is_whole(struct iba_gsi_answer *answer, u32 length, u32 seed)
{
	bool whole = answer->length == IB_MGMT_VENDOR_HDR + length &&
		     (void *)answer->mad == answer->grh + 1 &&
		     !memchr_inv(answer->grh, 0, sizeof(IB_GRH)) &&
		     answer->mad->common.AttributeModifier == seed &&
		     iba_rig_matches((u8 *)answer->mad + IB_MGMT_VENDOR_HDR, length, seed);

	iba_gsi_answer_free(answer);
	return whole;
}

/* The kernel's RMPP, at LID 2. */
static struct iba_rig_peer *server(struct iba_rig *rig)
{
	return iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true,
			    .reply = true, .reply_rmpp = true, .reply_length = ANSWER_BYTES);
}

static void the_answer_in_one_piece(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_peer *peer = server(rig);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	struct query *q = new_query(c, .dlid = 2, .seed = 8);
	struct iba_gsi_answer answer;

	IBA_RIG_ASSERT_OK(test, query_wait(q, NULL, &answer));
	KUNIT_EXPECT_TRUE(test, is_whole(&answer, ANSWER_BYTES, 8));
	peer->config.reply_length = 0;
	IBA_RIG_ASSERT_OK(test, query_wait(q, NULL, &answer));
	KUNIT_EXPECT_TRUE(test, is_whole(&answer, 0, 8));
	peer->config.reply_rmpp = false;
	IBA_RIG_ASSERT_OK(test, query_wait(q, NULL, &answer));
	KUNIT_EXPECT_TRUE(test, is_whole(&answer, IB_MGMT_VENDOR_DATA, 8));
	KUNIT_EXPECT_EQ(test, atomic_read(&c->entered), 0);
}

/* The asynchronous form copies its request, and so has a limit that this one lacks. */
static void long_requests(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_peer *peer = server(rig);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .elements = 1,
						      .buffer_size = IBA_GSI_QUERY_MAX_COPY + 1);
	struct query *q = new_query(c, .dlid = 2);
	IBT_DGRM_ELEMENT *e =
		iba_rig_dgrm(c, .method = MMTHD_GET, .rmpp = true, .seed = 2,
			     .length = IBA_GSI_QUERY_MAX_COPY + 1 - IB_MGMT_VENDOR_HDR);
	struct iba_gsi_answer answer;

	q->buffer = *e->Element.pBufferList;
	IBA_RIG_EXPECT_STATUS(test, query_wait(q, PATIENCE(PATIENT_MS, 0), &answer), FSUCCESS);
	KUNIT_EXPECT_TRUE(test, is_whole(&answer, ANSWER_BYTES, 2));
	IBA_RIG_EXPECT_STATUS(test, query_try(q, NULL), FINVALID_PARAMETER);
	q->buffer.ByteCount--;
	IBA_RIG_EXPECT_STATUS(test, query_try(q, PATIENCE(PATIENT_MS, 0)), FSUCCESS);
	memset(q->buffer.pData, 0, q->buffer.ByteCount);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(e), FSUCCESS);

	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&peer->log, 0)->length, IBA_GSI_QUERY_MAX_COPY + 1);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&peer->log, 1)->length, IBA_GSI_QUERY_MAX_COPY);
	KUNIT_EXPECT_EQ(test, atomic_read(&peer->log.corrupt), 0);
}

static void a_failure_leaves_the_answer_empty(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	struct query *q = new_query(c, .dlid = 2);
	struct iba_gsi_answer answer;

	IBA_RIG_EXPECT_STATUS(test, query_wait(new_query(c), PATIENCE(5, 1), &answer), FTIMEOUT);
	KUNIT_EXPECT_TRUE(test, is_empty(&answer));
	IBA_RIG_EXPECT_STATUS(test, query_wait(q, PATIENCE(0, 0), &answer), FINVALID_PARAMETER);
	KUNIT_EXPECT_TRUE(test, is_empty(&answer));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_wait(c->service, &q->request, NULL, NULL),
			      FINVALID_PARAMETER);

	server(rig);
	iba_set_param(test, "max_message_bytes", 4999);
	IBA_RIG_EXPECT_STATUS(test, query_wait(q, NULL, &answer), FOVERRUN);
	KUNIT_EXPECT_TRUE(test, is_empty(&answer));
}

static FSTATUS ask_in_callback(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			       const struct iba_rig_message *message)
{
	struct query *q = consumer->config.priv;
	struct iba_gsi_answer answer;

	q->status = query_wait(q, PATIENCE(PATIENT_MS, 0), &answer);
	if (q->status == FSUCCESS && !is_whole(&answer, ANSWER_BYTES, 0))
		q->status = FERROR;
	atomic_inc_return_release(&q->outcomes);
	return FCOMPLETED;
}

/* Has a receive callback make a blocking query. */
static struct query *asked_in_callback(struct iba_rig *rig, u32 dlid)
{
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .flags = GSI_REGISTER_TRAP_PROCESSOR,
						      .on_receive = ask_in_callback);

	c->config.priv = new_query(c, .dlid = dlid);
	iba_rig_arrive(c, .method = MMTHD_TRAP);
	return c->config.priv;
}

static void from_a_callback(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);

	server(rig);
	EXPECT_OUTCOME(test, asked_in_callback(rig, 2), FSUCCESS);
}

/* Only the worker that waits could put back what holds the registration's requests up. */
static void from_a_callback_with_a_backlog(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_peer *peer = server(rig);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .flags = GSI_REGISTER_TRAP_PROCESSOR,
						      .on_receive = ask_in_callback);
	/* With its overhead, each takes a hundredth of max_recv_bytes. */
	const int traps = 80;
	struct query *q = new_query(c, .dlid = 2);
	int i;

	c->config.priv = q;
	iba_set_param(test, "max_recv_bytes", 100 * (sizeof(MAD) + 256));
	iba_rig_block(c, true);
	for (i = 0; i < traps; i++)
		iba_rig_inject(rig, 0, 0x400 + i, &c->class,
			       &(struct iba_rig_mad){ .method = MMTHD_TRAP });
	iba_rig_expect_counted(rig, "packets_received", traps);
	iba_rig_block(c, false);

	IBA_RIG_EXPECT_COUNT(test, &q->outcomes, traps);
	IBA_RIG_EXPECT_STATUS(test, q->status, FSUCCESS);
	KUNIT_EXPECT_GE(test, atomic_read(&peer->log.count), traps);
	atomic_set(&q->outcomes, 1);
}

/* Otherwise deregistering would wait for the callback, and that for ten minutes. */
static void deregistering_cancels_it_first(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct query *q = asked_in_callback(rig, IBA_RIG_FAR_LID);

	iba_rig_packet(rig, 0);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(q->consumer));
	EXPECT_OUTCOME(test, q, FCANCELED);
}

static int waiter(void *arg)
{
	struct iba_gsi_answer answer;
	struct query *q = arg;

	allow_signal(SIGKILL);
	allow_signal(SIGUSR1);
	q->status = query_wait(q, PATIENCE(PATIENT_MS, 0), &answer);
	if (q->status != FSUCCESS && !is_empty(&answer))
		q->status = FERROR;
	iba_gsi_answer_free(&answer);
	atomic_inc_return_release(&q->outcomes);
	return 0;
}

static void thread_stop(void *task)
{
	send_sig(SIGKILL, task, 1);
	iba_test_thread_stop(task);
}

/* A thread whose query is on the wire. */
static struct task_struct *waiting(struct query *q)
{
	struct iba_rig *rig = q->consumer->rig;
	unsigned int index = atomic_read(&rig->tapped);
	struct task_struct *task = iba_test_thread(rig->test, 1, waiter, q);

	KUNIT_ASSERT_NOT_NULL(rig->test, task);
	KUNIT_ASSERT_EQ(rig->test, kunit_add_action_or_reset(rig->test, thread_stop, task), 0);
	iba_rig_packet(rig, index);
	return task;
}

static void only_a_fatal_signal_ends_it(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct query *killed = new_query(c), *nudged = new_query(c);

	send_sig(SIGUSR1, waiting(nudged), 1);
	send_sig(SIGKILL, waiting(killed), 1);
	EXPECT_OUTCOME(test, killed, FCANCELED);

	/* The first of these answers has nobody left to wake. */
	iba_rig_answer(&iba_rig_packet(rig, 1)->wire, 0);
	iba_rig_answer(&iba_rig_packet(rig, 0)->wire, 0);
	EXPECT_OUTCOME(test, nudged, FSUCCESS);
}

static void unplugging_and_deregistering_wake_it(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct query *unplugged = new_query(c, .from = 0), *deregistered = new_query(c, .from = 1);

	waiting(unplugged);
	waiting(deregistered);
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	EXPECT_OUTCOME(test, unplugged, FDISCONNECT);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	EXPECT_OUTCOME(test, deregistered, FCANCELED);
}

/* Together they are over three quarters of 16 KiB. */
#define KEPT_SENDS	6

/* Answers the first try with Sends, and a later one properly once those are all kept. */
static enum iba_softhca_verdict throttle_first(void *context, struct iba_softhca_packet *packet)
{
	struct iba_rig_consumer *c = context;
	unsigned int i;

	if (atomic_read(&c->log.count) == KEPT_SENDS)
		iba_rig_answer(packet, 0);
	for (i = 0; i < KEPT_SENDS && !atomic_read(&c->rig->tapped); i++)
		iba_rig_inject(c->rig, 0, 0x400 + i, &c->class,
			       &(struct iba_rig_mad){ .method = MMTHD_SEND });
	return IBA_SOFTHCA_DROP;
}

/* The thread that waits may be the one that would put the datagrams back. */
static void a_throttle_does_not_hold_its_retry(struct kunit *test)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), 100, IBA_GSI_QUERY_MAX_RETRIES };
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .verdict = FPENDING,
						      .flags = GSI_REGISTER_RESPONDER);
	IBT_DGRM_ELEMENT *request = iba_rig_dgrm(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET);
	struct iba_gsi_answer answer;

	iba_set_param(test, "max_recv_bytes", SZ_16K);
	iba_rig_tap(rig, throttle_first, c);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_wait(c->service, request, &attr, &answer),
			      FSUCCESS);
	iba_gsi_answer_free(&answer);
	iba_gsi_dgrm_pool_put(request);
}

static struct kunit_case query_wait_cases[] = {
	KUNIT_CASE(the_answer_in_one_piece),
	KUNIT_CASE(long_requests),
	KUNIT_CASE(a_failure_leaves_the_answer_empty),
	KUNIT_CASE(from_a_callback),
	KUNIT_CASE(from_a_callback_with_a_backlog),
	KUNIT_CASE(a_throttle_does_not_hold_its_retry),
	KUNIT_CASE(deregistering_cancels_it_first),
	KUNIT_CASE(only_a_fatal_signal_ends_it),
	KUNIT_CASE(unplugging_and_deregistering_wake_it),
	{}
};

static struct kunit_suite query_wait_suite = {
	.name = "query_wait",
	.test_cases = query_wait_cases,
};

kunit_test_suite(query_wait_suite);

MODULE_DESCRIPTION("Tests of blocking managed queries");
MODULE_LICENSE("Dual BSD/GPL");
