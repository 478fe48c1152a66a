// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Deregistering and unplugging at the worst moments. The rig expects no callback
 * after deregistering, and every pool to end full; the guest looks for leaks.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/seed.h"

#define QUEUED	400

/* Far more requests for a silent destination than a window holds. */
static struct iba_rig_consumer *with_a_backlog(struct iba_rig *rig)
{
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .elements = QUEUED,
						      .buffer_size = IB_MAD_BLOCK_SIZE);

	iba_post_backlog(c, QUEUED);
	iba_rig_packet(rig, 0);
	return c;
}

static void deregistering_cancels_what_is_unsent(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = with_a_backlog(rig);
	int left;

	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	left = atomic_read(&c->statuses[FSUCCESS]);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->completions), 1);
	KUNIT_EXPECT_LT(test, left, QUEUED);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FCANCELED]), QUEUED - left);
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, left);

	/* A late answer finds nobody, and the window is free for the next registration. */
	iba_rig_answer(&iba_rig_packet(rig, 0)->wire, 0);
	c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	iba_rig_post(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET, .tid = QUEUED);
	iba_rig_answer(&iba_rig_packet(rig, left)->wire, 0);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&c->log, 0)->common.TransactionID, QUEUED);
}

static void unplugging_waits_for_no_consumer(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = with_a_backlog(rig);
	struct iba_rig_consumer *server = iba_rig_consumer(rig, IBA_RIG_PLAIN, .verdict = FREJECT,
							   .flags = GSI_REGISTER_RESPONDER);

	iba_rig_block(c, true);
	iba_rig_block(server, true);
	iba_rig_arrive(server, .method = MMTHD_GET);
	iba_rig_arrive(server, .method = MMTHD_GET);
	IBA_RIG_EXPECT_COUNT(test, &server->entered, 1);
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);

	/* The refusal of a Get now has no port to leave by. */
	iba_rig_block(server, false);
	iba_rig_block(c, false);
	KUNIT_EXPECT_TRUE(test, iba_rig_message(&server->log, 0)->intact);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	KUNIT_EXPECT_GT(test, atomic_read(&c->statuses[FDISCONNECT]), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FSUCCESS]) +
			atomic_read(&c->statuses[FDISCONNECT]), QUEUED);
}

static int deregister_thread(void *consumer)
{
	return iba_rig_deregister(consumer);
}

static void deregistering_waits_for_a_callback(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .reply = true,
						      .flags = GSI_REGISTER_RESPONDER);
	struct iba_rig_mad send = { .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND };
	struct task_struct *thread;

	iba_rig_block(c, true);
	iba_rig_arrive(c, .method = MMTHD_GET);
	IBA_RIG_EXPECT_COUNT(test, &c->entered, 1);
	thread = iba_test_thread(test, 1, deregister_thread, c);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_rig_send(c, &send) == FINVALID_PARAMETER));

	/* Meanwhile others come and go. */
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_deregister_class(c->service), FINVALID_PARAMETER);
	KUNIT_EXPECT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	KUNIT_EXPECT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);
	KUNIT_EXPECT_NOT_NULL(test, READ_ONCE(c->service));

	iba_rig_block(c, false);
	KUNIT_EXPECT_EQ(test, iba_test_thread_stop(thread), FSUCCESS);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->failed_replies), 1);
}

static void try_to_deregister(struct iba_rig_consumer *consumer)
{
	if (iba_gsi_deregister_class(consumer->service) != FINVALID_STATE ||
	    iba_gsi_deregister_class(consumer->config.priv) != FINVALID_STATE)
		atomic_inc(&consumer->violations);
}

static bool deregister_when_sent(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	try_to_deregister(consumer);
	return false;
}

static FSTATUS deregister_when_received(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
					const struct iba_rig_message *message)
{
	try_to_deregister(consumer);
	return FCOMPLETED;
}

static void no_callback_may_deregister(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *other = iba_rig_consumer(rig, IBA_RIG_VENDOR);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .priv = other->service,
						      .flags = GSI_REGISTER_RESPONDER,
						      .on_sent = deregister_when_sent,
						      .on_receive = deregister_when_received);

	iba_rig_post(c, .dlid = 1, .method = MMTHD_SEND);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	IBA_RIG_EXPECT_COUNT(test, &c->log.count, 1);
}

/* What was held is still whole, and can be put. */
static void check_held(struct iba_rig_consumer *consumer)
{
	struct kunit *test = consumer->rig->test;
	unsigned int i;

	for (i = 0; i < IBA_RIG_KEPT && consumer->log.messages[i]; i++) {
		struct iba_rig_message *message = consumer->log.messages[i];
		u8 *whole = NULL;

		/* Once the server has gone, any one segment can come back as a refusal. */
		if (message->common.u.NS.Status.AsReg16 != MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB)
			KUNIT_EXPECT_TRUE(test, message->intact);
		KUNIT_ASSERT_EQ(test, iba_gsi_coalesce_dgrm(message->held, &whole, 4),
				sizeof(IB_GRH) + message->length);
		KUNIT_EXPECT_TRUE(test, whole && !memcmp(whole + sizeof(IB_GRH), message->mad,
							 message->length));
		MemoryDeallocate(whole);
	}
	iba_rig_put_held(&consumer->log);
}

struct traffic {
	struct iba_rig_consumer *client;
	struct iba_rig_consumer *server;
	atomic_t accepted;
};

/* Plain and segmented requests, each answered in segments, and some for nobody. */
static int make_traffic(void *arg)
{
	struct traffic *traffic = arg;
	u32 n;

	for (n = 0; !kthread_should_stop(); n++) {
		struct iba_rig_mad mad = {
			.dlid = n % 16 == 15 ? IBA_RIG_FAR_LID : 2, .method = MMTHD_GET, .tid = n,
			.seed = n, .rmpp = n % 2, .length = n % 2 * 700,
		};

		if (iba_rig_send(traffic->client, &mad) == FSUCCESS)
			atomic_inc(&traffic->accepted);
		if (n % 4 == 3)
			usleep_range(200, 400);
	}
	return 0;
}

/* Steps 0 and 1 unplug the two nodes, and steps 2 and 3 deregister the two ends. */
static void tear_down_in_order(struct iba_rig *rig, const u8 *steps, struct rnd_state *rnd)
{
	struct kunit *test = rig->test;
	struct traffic *t = kunit_kzalloc(test, sizeof(*t), GFP_KERNEL);
	struct task_struct *thread;
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, t);
	t->client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .verdict = FPENDING);
	t->server = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .verdict = FPENDING,
				     .flags = GSI_REGISTER_RESPONDER, .reply = true,
				     .reply_rmpp = true, .reply_length = 1000);
	thread = iba_test_thread(test, 1, make_traffic, t);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&t->client->log.count) >= 10));
	for (i = 0; i < 4; i++) {
		fsleep(1 + iba_test_below(rnd, 2000));
		if (steps[i] < 2)
			KUNIT_EXPECT_EQ(test, iba_softhca_unplug(rig->fabric, steps[i]), 0);
		else
			KUNIT_EXPECT_EQ(test,
					iba_rig_deregister(steps[i] == 2 ? t->client : t->server),
					FSUCCESS);
	}
	iba_test_thread_stop(thread);

	KUNIT_EXPECT_EQ(test, atomic_read(&t->client->completions), atomic_read(&t->accepted));
	KUNIT_EXPECT_EQ(test, atomic_read(&t->server->completions),
			atomic_read(&t->server->log.count) -
				atomic_read(&t->server->failed_replies));
	check_held(t->client);
	check_held(t->server);
}

static void under_traffic_with_datagrams_held(struct kunit *test)
{
	static const u8 orders[][4] = {
		{ 0, 3, 1, 2 }, { 1, 2, 0, 3 }, { 2, 1, 3, 0 }, { 3, 0, 2, 1 },
	};
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_softhca_faults faults = { .delay_us = 200, .loss_ppm = IBA_SOFTHCA_PERCENT };
	struct rnd_state rnd;
	unsigned int i, node;

	iba_test_seed(test, &rnd);
	faults.seed = iba_test_u64(&rnd);
	iba_softhca_set_faults(rig->fabric, &faults);
	for (i = 0; i < ARRAY_SIZE(orders); i++) {
		tear_down_in_order(rig, orders[i], &rnd);
		KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).address_handles, 0);
		for (node = 0; node < 2; node++) {
			KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, node), 0);
			iba_rig_wait_port(rig, iba_rig_port(rig, node), true);
		}
	}
}

static struct kunit_case teardown_cases[] = {
	KUNIT_CASE(deregistering_cancels_what_is_unsent),
	KUNIT_CASE(unplugging_waits_for_no_consumer),
	KUNIT_CASE(deregistering_waits_for_a_callback),
	KUNIT_CASE(no_callback_may_deregister),
	KUNIT_CASE(under_traffic_with_datagrams_held),
	{}
};

static struct kunit_suite teardown_suite = {
	.name = "teardown",
	.test_cases = teardown_cases,
};

kunit_test_suite(teardown_suite);

MODULE_DESCRIPTION("Tests of deregistering and unplugging");
MODULE_LICENSE("Dual BSD/GPL");
