// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Repeated requests: the cache of at_most_once, and RMPP's records of finished transfers.
 */
#include <linux/module.h>

#include "kunit/support/query.h"
#include "kunit/support/server.h"

static unsigned int sets = 2000;
module_param(sets, uint, 0444);
MODULE_PARM_DESC(sets, "How many Sets cross the bad link");

#define once_server(rig, ...) iba_server(rig, .at_most_once = true, .sar = true, __VA_ARGS__)

/* Two segments, of which the first alone has @seed's data. */
static void segmented_set(struct iba_rig_consumer *server, u64 tid, u32 seed, u32 segments)
{
	const RMPP_HEADER first = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 440);
	const RMPP_HEADER last = iba_rmpp(RMPP_TYPE_DATA, IBA_LAST, 0, 2, 220);

	server_set(server, FROM(), .tid = tid, .seed = seed, .segment = &first);
	if (segments > 1)
		server_set(server, FROM(), .tid = tid, .segment = &last);
}

/* The plain responses on the wire that have @status. */
static unsigned int replies(struct iba_rig *rig, u16 status)
{
	unsigned int i, count = 0;

	for (i = 0; i < atomic_read(&rig->tapped); i++) {
		const struct iba_rig_packet *packet = iba_rig_packet(rig, i);

		count += !iba_rmpp_of(packet->bytes).RmppType &&
			 packet->common.u.NS.Status.AsReg16 == status;
	}
	return count;
}

/* Its replies differ, so a stored one shows. */
static FSTATUS answer_with_count(struct iba_rig_consumer *server, IBT_DGRM_ELEMENT *request,
				 const struct iba_rig_message *message)
{
	server_reply(request, server->config.verdict == FBUSY ? MAD_STATUS_BUSY : 0,
		     atomic_read(&server->entered), 100);
	return FCOMPLETED;
}

static void a_repeat_gets_the_stored_reply(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = once_server(rig, .on_receive = answer_with_count);
	unsigned int i;

	for (i = 1; i <= 3; i++) {
		server_set(server, FROM(), .tid = 7);
		server_settle(server, i);
		KUNIT_EXPECT_MEMEQ(test, iba_rig_packet(rig, i - 1)->bytes,
				   iba_rig_packet(rig, 0)->bytes, IB_MAD_BLOCK_SIZE);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&server->entered), 1);
	iba_rig_expect_counted(rig, "requests_repeated", 2);
}

static void a_reply_from_a_pool_is_stored_too(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = once_server(rig, .reply = true);

	server_set(server, FROM(.src_qp = 9), .tid = 7, .seed = 3);
	server_settle(server, 1);
	server_set(server, FROM(.src_qp = 9), .tid = 7, .seed = 3);
	KUNIT_EXPECT_MEMEQ(test, iba_rig_packet(rig, 1)->bytes, iba_rig_packet(rig, 0)->bytes,
			   IB_MAD_BLOCK_SIZE);
	KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, 1)->wire.dest_qp, 9);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->log.count), 1);
}

static void any_difference_makes_another_request(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = once_server(rig, .on_receive = answer_with_count);

	iba_set_pkey(rig, 0, 1, 0x8005);
	server_set(server, FROM(), .tid = 7);
	server_set(server, FROM(), .tid = 7 + BIT_ULL(40));
	server_set(server, FROM(), .tid = 7, .seed = 1);
	server_set(server, FROM(), .tid = 7, .attr_id = 1);
	server_set(server, FROM(.slid = 5), .tid = 7);
	server_set(server, FROM(.src_qp = 5), .tid = 7);
	server_set(server, FROM(.pkey = 0x8005), .tid = 7);
	iba_rig_arrive(server, .method = MMTHD_GET, .tid = 7);
	segmented_set(server, 7, 0, 2);
	segmented_set(server, 7, 1, 2);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 10);
}

/* However long the consumer takes, and however long the repeat waits behind others. */
static void nothing_expires_while_it_is_needed(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = once_server(rig, .verdict = FPENDING);
	IBT_DGRM_ELEMENT *request;

	iba_set_param(test, "response_timeout_ms", 1);
	server_set(server, FROM(), .tid = 1);
	request = iba_rig_message(&server->log, 0)->held;
	msleep(30);
	server_set(server, FROM(), .tid = 1);
	server_settle(server, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->tapped), 0);

	IBA_RIG_ASSERT_OK(test, iba_gsi_reply(request, 0, NULL, 0));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(request, 0, NULL, 0), FDUPLICATE);
	server->config.verdict = FCOMPLETED;
	iba_rig_block(server, true);
	server_set(server, FROM(), .tid = 2);
	server_set(server, FROM(), .tid = 1);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(server_has(test, REG_QUEUED) == 2));
	iba_rig_put_held(&server->log);
	msleep(30);
	iba_rig_block(server, false);
	server_settle(server, 4);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->entered), 2);

	/* With no traffic to prompt it. */
	KUNIT_EXPECT_TRUE(test, iba_test_wait(!server_has(test, REG_REPLY_BYTES)));
	server_set(server, FROM(), .tid = 1);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 3);
}

/* RMPP acknowledges the whole repeat at its first segment, so the cache sees only that. */
static void a_segmented_repeat_gets_the_stored_reply(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *first = iba_server(rig, .sar = true, .verdict = FREJECT);
	struct iba_rig_consumer *server = once_server(rig, .on_receive = answer_with_count);

	segmented_set(server, 7, 3, 2);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 1);
	server_settle(server, 2);
	segmented_set(server, 7, 3, 1);
	server_settle(server, 3);
	KUNIT_EXPECT_EQ(test, replies(rig, 0), 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&first->entered), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->entered), 1);
}

static void busy_and_rejected_are_forgotten(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = once_server(rig);
	unsigned int round, packets = 0;

	/* Rejected twice, Busy twice, and then carried out. */
	for (round = 0; round < 6; round++) {
		server->config.verdict = round < 2 ? FREJECT : round < 4 ? FBUSY : FSUCCESS;
		server->config.on_receive = round < 2 ? NULL : answer_with_count;
		server_set(server, FROM(), .tid = 1);
		segmented_set(server, 2, 0, 2);
		packets += 3;
		server_settle(server, packets);
		KUNIT_ASSERT_EQ(test, atomic_read(&server->entered), 2 * min(round + 1, 5U));
	}
}

/* Its caller acknowledges nothing, so the reply goes on leaving. */
static void nothing_expires_while_its_reply_leaves(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = once_server(rig, .on_receive = server_answer,
						      .reply_length = 1000);

	iba_set_param(test, "response_timeout_ms", 1);
	server_set(server, FROM(), .tid = 1);
	IBA_ASSERT_COUNT(test, &server->log.count, 1);
	msleep(50);
	server_set(server, FROM(), .tid = 1);
	iba_rig_expect_counted(rig, "requests_repeated", 1);
}

static void a_refused_post_stores_nothing(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = once_server(rig);
	IBT_DGRM_ELEMENT *reply = iba_rig_dgrm(server, .dlid = IBA_RIG_FAR_LID, .tid = 1,
					       .method = MMTHD_GET_RESP);

	server_set(server, FROM(), .tid = 1);
	server_settle(server, 1);
	link_to(reply, iba_rig_dgrm(server, .method = MMTHD_GET_RESP));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(server->service, reply), FINVALID_PARAMETER);
	iba_gsi_dgrm_pool_put(reply);
	server_set(server, FROM(), .tid = 1);
	server_settle(server, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->tapped), 0);
}

/* The first try takes longer than a responder remembers. */
static void a_default_query_does_not_repeat_a_set_too_late(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_PLAIN);

	iba_set_param(test, "response_timeout_ms", IBA_GSI_QUERY_TIMEOUT_MS / 2);
	EXPECT_OUTCOME(test, query_start(new_query(client, .method = MMTHD_SET), NULL), FTIMEOUT);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->tapped), 1);
}

/* RMPP has acknowledged it to the first responder, and the second has no room. */
static void a_request_that_cannot_be_passed_on_gets_busy(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *first = iba_server(rig, .sar = true, .verdict = FREJECT);
	struct iba_rig_consumer *second = iba_server(rig, .sar = true, .verdict = FPENDING);
	unsigned int tid;

	iba_set_param(test, "max_recv_bytes", SZ_16K);
	for (tid = 1; tid <= 4; tid++) {
		segmented_set(first, tid, 0, 2);
		IBA_ASSERT_COUNT(test, &first->log.count, tid);
		server_settle(first, 2 * tid);
	}
	KUNIT_ASSERT_TRUE(test, iba_test_wait(replies(rig, MAD_STATUS_BUSY) == 1));
	IBA_ASSERT_COUNT(test, &second->log.count, 3);
	iba_rig_put_held(&second->log);
	segmented_set(first, 4, 0, 2);
	IBA_RIG_EXPECT_COUNT(test, &second->log.count, 4);
}

static void a_full_cache_says_busy_and_forgets_nothing(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = once_server(rig, .on_receive = answer_with_count);
	unsigned int tid, ran;

	iba_set_param(test, "response_timeout_ms", 3600000);
	iba_set_param(test, "max_reply_bytes", SZ_32K);
	for (tid = 0; tid < 100; tid++)
		server_set(server, FROM(), .tid = tid);
	server_settle(server, 100);
	ran = atomic_read(&server->entered);
	KUNIT_EXPECT_TRUE(test, ran > 10 && ran < 50);
	KUNIT_EXPECT_LT(test, server_has(test, REG_REPLY_BYTES), SZ_16K + SZ_1K);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(replies(rig, MAD_STATUS_BUSY) == 100 - ran));

	server_set(server, FROM(), .tid = 0);
	server_set(server, FROM(.slid = 5), .tid = 0);
	server_settle(server, 102);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->entered), ran + 1);
	KUNIT_EXPECT_EQ(test, replies(rig, 0), ran + 2);
}

/* Without at_most_once. Its records outnumber the idle peers that a port keeps. */
static void a_record_is_not_pushed_out(struct kunit *test)
{
	const RMPP_HEADER whole = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 0, 1, 20);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .sar = true);
	unsigned long start = jiffies;
	unsigned int i;

	iba_skip_if_slow(test);
	server_set(server, FROM(), .segment = &whole);
	for (i = 0; i < 4200; i++)
		server_set(server, FROM(.slid = 0x1000 + i % 8), .tid = i, .segment = &whole);
	server_set(server, FROM(), .segment = &whole);
	server_settle(server, 4202);
	if (time_after(jiffies, start + 9 * HZ))
		kunit_skip(test, "the first record may have expired");
	KUNIT_EXPECT_EQ(test, atomic_read(&server->entered), 4201);
}

struct ordeal {
	struct iba_rig_consumer *client;
	u8 *runs;
	u8 *told;
	atomic_t ended;
	atomic_t wrong;
};

#define ORDEAL_WINDOW	256

/* A third each are plain, segmented, and segmented with a segmented reply. */
static FSTATUS ordeal_serve(struct iba_rig_consumer *server, IBT_DGRM_ELEMENT *request,
			    const struct iba_rig_message *message)
{
	struct ordeal *ordeal = server->config.priv;
	u32 n = message->common.AttributeModifier;

	ordeal->runs[n]++;
	server_reply(request, 0, n, n % 3 == 2 ? 500 : 16);
	return FCOMPLETED;
}

static FSTATUS ordeal_outcome(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct ordeal *ordeal = context;
	const MAD *mad = response ? GsiDgrmGetRecvMad(response) : NULL;

	if (mad && !mad->common.u.NS.Status.AsReg16) {
		ordeal->told[mad->common.AttributeModifier]++;
		if (!iba_rig_matches((void *)mad + IB_MGMT_VENDOR_HDR, 16,
				     mad->common.AttributeModifier))
			atomic_inc(&ordeal->wrong);
	}
	atomic_inc(&ordeal->ended);
	return FCOMPLETED;
}

static void ordeal_start(struct kunit *test, struct ordeal *ordeal, u32 n)
{
	IBT_DGRM_ELEMENT *request = iba_rig_dgrm(ordeal->client, .from = 1, .dlid = 1, .seed = n,
						 .method = MMTHD_SET, .rmpp = n % 3,
						 .length = n % 3 ? 500 : 0);
	FSTATUS status;
	u32 id;

	status = iba_gsi_query_start(ordeal->client->service, request, PATIENCE(100, 30),
				     ordeal_outcome, ordeal, &id);
	iba_gsi_dgrm_pool_put(request);
	IBA_RIG_ASSERT_OK(test, status);
}

static void sets_over_a_bad_link(struct kunit *test)
{
	const struct iba_softhca_faults faults = {
		.seed = 1,
		.loss_ppm = 5 * IBA_SOFTHCA_PERCENT,
		.duplicate_ppm = 5 * IBA_SOFTHCA_PERCENT,
		.reorder_ppm = 5 * IBA_SOFTHCA_PERCENT,
	};
	struct ordeal *ordeal = kunit_kzalloc(test, sizeof(*ordeal), GFP_KERNEL);
	u32 count = IBA_SLOW_KERNEL ? sets / 10 : sets, n, succeeded = 0, twice = 0, lost = 0;
	struct iba_rig_consumer *server;
	struct iba_rig *rig;

	KUNIT_ASSERT_NOT_NULL(test, ordeal);
	ordeal->runs = kunit_kzalloc(test, count, GFP_KERNEL);
	ordeal->told = kunit_kzalloc(test, count, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, ordeal->runs && ordeal->told);
	rig = iba_rig_create(test, 2, NULL);
	server = once_server(rig, .on_receive = ordeal_serve, .priv = ordeal);
	ordeal->client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	KUNIT_ASSERT_EQ(test, iba_softhca_set_faults(rig->fabric, &faults), 0);

	for (n = 0; n < count; n++) {
		KUNIT_ASSERT_TRUE(test,
				  iba_test_wait(n - atomic_read(&ordeal->ended) < ORDEAL_WINDOW));
		ordeal_start(test, ordeal, n);
	}
	IBA_RIG_ASSERT_OK(test, iba_gsi_flush(ordeal->client->service, 10 * IBA_TEST_TIMEOUT_MS));
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(server));

	for (n = 0; n < count; n++) {
		succeeded += ordeal->told[n];
		twice += ordeal->runs[n] > 1;
		lost += ordeal->told[n] > ordeal->runs[n];
	}
	kunit_info(test, "figure: %u of %u Sets succeeded, %u ran twice; %llu repeats, %llu retries\n",
		   succeeded, count, twice, iba_rig_counted(rig, "requests_repeated"),
		   iba_rig_counted(rig, "query_retries"));
	KUNIT_EXPECT_EQ(test, twice, 0);
	KUNIT_EXPECT_EQ(test, lost, 0);
	KUNIT_EXPECT_EQ(test, succeeded, count);
	KUNIT_EXPECT_EQ(test, atomic_read(&ordeal->wrong), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->log.corrupt), 0);
	KUNIT_EXPECT_GT(test, iba_rig_counted(rig, "requests_repeated"), 0);
}

static struct kunit_case once_cases[] = {
	KUNIT_CASE(a_repeat_gets_the_stored_reply),
	KUNIT_CASE(a_reply_from_a_pool_is_stored_too),
	KUNIT_CASE(any_difference_makes_another_request),
	KUNIT_CASE(nothing_expires_while_it_is_needed),
	KUNIT_CASE(a_segmented_repeat_gets_the_stored_reply),
	KUNIT_CASE(busy_and_rejected_are_forgotten),
	KUNIT_CASE(nothing_expires_while_its_reply_leaves),
	KUNIT_CASE(a_refused_post_stores_nothing),
	KUNIT_CASE_SLOW(a_default_query_does_not_repeat_a_set_too_late),
	KUNIT_CASE(a_request_that_cannot_be_passed_on_gets_busy),
	KUNIT_CASE(a_full_cache_says_busy_and_forgets_nothing),
	KUNIT_CASE_SLOW(a_record_is_not_pushed_out),
	KUNIT_CASE_SLOW(sets_over_a_bad_link),
	{}
};

static struct kunit_suite once_suite = {
	.name = "once",
	.test_cases = once_cases,
};

kunit_test_suite(once_suite);

MODULE_DESCRIPTION("Tests of repeated requests");
MODULE_LICENSE("Dual BSD/GPL");
