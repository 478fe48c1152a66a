// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Serving: the reply in one call, who may call, and fair shares among callers.
 */
#include <linux/module.h>

#include "kunit/support/query.h"
#include "kunit/support/server.h"

#define NOISY	0x400

/* The kernel's RMPP is the judge. A short reply follows a long one, whose bytes must not show. */
static void a_reply_of_each_length(struct kunit *test)
{
	static const u32 lengths[] = { 216, 8, 0, 215, 217, 432, 433, 100000, 1 };
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .sar = true, .on_receive = server_answer);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true);
	const struct iba_rig_message *reply;
	u32 i, length;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		length = lengths[i];
		server->config.reply_length = length;
		iba_rig_peer_post(peer, .dlid = 1, .method = i % 2 ? MMTHD_GET : MMTHD_SET,
				  .tid = i, .attr_id = 0x20, .seed = 50 + i);
		reply = iba_rig_message(&peer->log, i);
		KUNIT_EXPECT_EQ(test, reply->common.mr.AsReg8, MMTHD_GET_RESP);
		KUNIT_EXPECT_EQ(test, reply->common.AttributeID, 0x20);
		KUNIT_EXPECT_EQ(test, reply->elements, max(1U, DIV_ROUND_UP(length, 216)));
		KUNIT_ASSERT_EQ(test, reply->data_length, max(length, 216U));
		KUNIT_EXPECT_TRUE(test, iba_rig_matches(reply->mad + 40, length, 50 + i));
		KUNIT_EXPECT_NULL(test, memchr_inv(reply->mad + 40 + length, 0,
						   reply->data_length - length));
	}
	IBA_RIG_ASSERT_OK(test, iba_gsi_flush(server->service, IBA_TEST_TIMEOUT_MS));
	KUNIT_EXPECT_EQ(test, server_has(test, REG_REPLY_BYTES), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->failed_replies), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->completions), 0);
}

/* Meanwhile the request's P_Key moves, and another takes its index. */
static void a_reply_comes_later_with_interrupts_off(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = iba_server(rig, .verdict = FPENDING);
	const struct iba_rig_packet *reply;
	IBT_DGRM_ELEMENT *request;
	FSTATUS status;

	iba_set_pkey(rig, 0, 1, 0x8005);
	server_set(server, FROM(.pkey = 0x8005, .src_qp = 77), .tid = 9);
	request = iba_rig_message(&server->log, 0)->held;
	iba_set_pkey(rig, 0, 1, 0x8006);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(request, 0, NULL, 0), FINVALID_PARAMETER);
	iba_set_pkey(rig, 0, 2, 0x8005);

	local_irq_disable();
	status = iba_gsi_reply(request, MAD_STATUS_INVALID_ATTRIB, "abc", 3);
	local_irq_enable();
	IBA_RIG_ASSERT_OK(test, status);
	reply = iba_rig_packet(rig, 0);
	KUNIT_EXPECT_EQ(test, reply->wire.pkey, 0x8005);
	KUNIT_EXPECT_EQ(test, reply->wire.dest_qp, 77);
	KUNIT_EXPECT_EQ(test, reply->common.TransactionID, 9);
	KUNIT_EXPECT_EQ(test, reply->common.u.NS.Status.AsReg16, MAD_STATUS_INVALID_ATTRIB);
	KUNIT_EXPECT_STREQ(test, (const char *)reply->bytes + IB_MGMT_VENDOR_HDR, "abc");

	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(server));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(request, 0, NULL, 0), FINVALID_STATE);
}

static void what_cannot_be_answered(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = iba_server(rig, .verdict = FPENDING);
	IBT_DGRM_ELEMENT *own = iba_rig_dgrm(server, .method = MMTHD_GET), *request, *send, copy;

	iba_rig_arrive(server, .method = MMTHD_GET);
	iba_rig_arrive(server, .method = MMTHD_SEND);
	request = iba_rig_message(&server->log, 0)->held;
	send = iba_rig_message(&server->log, 1)->held;
	copy = *request;

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(NULL, 0, NULL, 0), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(&copy, 0, NULL, 0), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(own, 0, NULL, 0), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(send, 0, NULL, 0), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(request, 0, NULL, 1), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, server_reply(request, 0, 0, 217), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(request, 0, "", U32_MAX), FINVALID_PARAMETER);
	iba_rig_put_held(&server->log);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_reply(request, 0, NULL, 0), FINVALID_PARAMETER);
	iba_gsi_dgrm_pool_put(own);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "posted"), 0);
}

/* It never acknowledges, so its replies pile up. Others are served all the same. */
static void a_deaf_caller_is_told_busy(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .sar = true, .on_receive = server_answer,
						     .reply_length = 9000);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true);
	unsigned int tid;

	iba_set_param(test, "max_reply_bytes", 90000);
	for (tid = 0; tid < 20; tid++)
		server_set(server, FROM(.slid = NOISY), .tid = tid);
	iba_rig_expect_counted(rig, "drop_max_reply_bytes", 15);
	iba_rig_peer_post(peer, .dlid = 1, .method = MMTHD_GET, .seed = 4);
	iba_expect_data(test, iba_rig_message(&peer->log, 0), 4, 9000);
}

static void only_its_partition_may_call(struct kunit *test)
{
	const RMPP_HEADER whole = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 0, 1, 20);
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *server = iba_server(rig, .pkey = 0x8005, .sar = true), *open;

	iba_set_pkey(rig, 0, 1, 0x8005);
	server_set(server, FROM(.pkey = 0xffff), .tid = 1);
	server_set(server, FROM(.pkey = 0xffff), .tid = 2, .segment = &whole);
	KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, 0)->common.u.NS.Status.AsReg16, 0x000c);
	KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, 1)->common.u.NS.Status.AsReg16, 0x000c);
	iba_rig_expect_counted(rig, "drop_partition", 2);

	open = iba_server(rig, .sar = true);
	server_set(server, FROM(.pkey = 0xffff), .tid = 3, .segment = &whole);
	server_set(server, FROM(.pkey = 0x0005), .tid = 4);
	server_set(server, FROM(.pkey = 0x8005), .tid = 5, .segment = &whole);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&open->log, 0)->common.TransactionID, 3);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, 0)->common.TransactionID, 4);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, 1)->common.TransactionID, 5);
}

/* A limited member gets in whenever this port has the full key, so then nobody is served. */
static void only_full_members_may_call(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .pkey = 5, .full_members_only = true);

	iba_set_pkey(rig, 0, 1, 0x0005);
	server_set(server, FROM(.pkey = 0x8005), .tid = 1);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 1);

	iba_set_pkey(rig, 0, 2, 0x8005);
	server_set(server, FROM(.pkey = 0x0005), .tid = 2);
	iba_rig_expect_counted(rig, "drop_partition", 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->entered), 1);
}

static void full_members_of_omni_paths_management_partition(struct kunit *test)
{
	const struct iba_softhca_node_config node = IBA_OPA_NODE;
	struct iba_rig *rig = iba_rig_create(test, 1, &node);
	struct iba_rig_consumer *server;

	server = iba_server(rig, .pkey = 0xffff, .full_members_only = true);
	server_set(server, FROM(.pkey = 0x7fff), .tid = 1);
	server_set(server, FROM(.pkey = 0x8001), .tid = 2);
	server_set(server, FROM(.pkey = 0xffff), .tid = 3);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, 0)->common.TransactionID, 3);
	iba_rig_expect_counted(rig, "drop_partition", 2);
}

static void between_a_pkey_and_its_index(struct kunit *test)
{
	struct iba_gsi_class_attr attr = { .size = sizeof(attr), .mgmt_class = IBA_RIG_PLAIN };
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	u64 guid = iba_rig_guid(rig, 0);
	u16 index = 0, pkey = 0;
	IB_HANDLE handle;

	iba_set_pkey(rig, 0, 2, 0x0005);
	IBA_RIG_ASSERT_OK(test, iba_gsi_pkey_index(guid, 0x8005, &index));
	KUNIT_EXPECT_EQ(test, index, 2);
	iba_set_pkey(rig, 0, 3, 0x8005);
	IBA_RIG_ASSERT_OK(test, iba_gsi_pkey_index(guid, 0x0005, &index));
	KUNIT_EXPECT_EQ(test, index, 3);
	IBA_RIG_ASSERT_OK(test, iba_gsi_pkey_at(guid, 2, &pkey));
	KUNIT_EXPECT_EQ(test, pkey, 0x0005);

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_pkey_index(guid, 6, &index), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_pkey_index(guid + 99, 5, &index), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_pkey_index(guid, 0x8000, &index), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_pkey_at(guid, 1, &pkey), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_pkey_at(guid, 999, &pkey), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_pkey_at(guid, 0, NULL), FINVALID_PARAMETER);

	/* Either would be taken for a guard, and guard nothing. */
	attr.pkey = 5;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_register_class_ex(&attr, &handle), FINVALID_PARAMETER);
	attr.pkey = 0;
	attr.full_members_only = true;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_register_class_ex(&attr, &handle), FINVALID_PARAMETER);
}

static void callers_take_turns(struct kunit *test)
{
	static const u64 order[] = { 0, 100, 200, 1, 101, 2, 3 };
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = iba_server(rig);
	unsigned int i;

	iba_rig_block(server, true);
	for (i = 0; i < 4; i++)
		server_set(server, FROM(.slid = NOISY, .src_qp = 10 + i), .tid = i);
	server_set(server, FROM(.slid = 7), .tid = 100);
	server_set(server, FROM(.slid = 7), .tid = 101);
	server_set(server, FROM(.slid = 8), .tid = 200);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(server_has(test, REG_QUEUED) == 7));
	iba_rig_block(server, false);
	for (i = 0; i < ARRAY_SIZE(order); i++)
		KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, i)->common.TransactionID,
				order[i]);
}

/* Once by requests that the consumer keeps, and once by messages that it never finishes. */
static void one_caller_cannot_use_up_the_memory(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .sar = true, .verdict = FPENDING);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true);
	const RMPP_HEADER first = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 0);
	const RMPP_HEADER second = iba_rmpp(RMPP_TYPE_DATA, 0, 0, 2, 0);
	unsigned int i, held;

	iba_set_param(test, "max_recv_bytes", SZ_128K);
	for (i = 0; i < 64; i++) {
		server_set(server, FROM(.slid = NOISY), .tid = i);
		server_settle(server, i + 1);
	}
	held = atomic_read(&server->log.count);
	iba_rig_peer_post(peer, .dlid = 1, .method = MMTHD_SEND, .seed = 1);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, held)->element.RemoteLID, 2);
	iba_rig_put_held(&server->log);

	for (i = 0; i < 64; i++) {
		server_set(server, FROM(.slid = NOISY), .tid = i, .segment = &first);
		server_set(server, FROM(.slid = NOISY), .tid = i, .segment = &second);
	}
	iba_rig_peer_post(peer, .dlid = 1, .method = MMTHD_SET, .seed = 2, .rmpp = true,
			  .length = 2000);
	iba_expect_data(test, iba_rig_message(&server->log, held + 1), 2, 2000);
}

/* Each of the noisy node's requests takes 2 ms and brings four more, so its share stays full. */
static FSTATUS serve_slowly(struct iba_rig_consumer *server, IBT_DGRM_ELEMENT *request,
			    const struct iba_rig_message *message)
{
	const struct iba_rig_mad get = { .method = MMTHD_GET };
	unsigned int i;

	if (request->RemoteLID != NOISY)
		return server_answer(server, request, message);
	for (i = 0; i < 4 && READ_ONCE(server->config.priv); i++)
		iba_rig_inject(server->rig, 0, NOISY, &server->class, &get);
	usleep_range(2000, 2100);
	return FCOMPLETED;
}

static void a_flood_shuts_nobody_out(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .on_receive = serve_slowly, .priv = test);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_VENDOR);
	unsigned int i;

	iba_rig_block(server, true);
	for (i = 0; i < 4200; i++)
		server_set(server, FROM(.slid = NOISY), .tid = i);
	iba_rig_expect_counted(rig, "drop_queue_full", 4200 - 4096);
	iba_rig_block(server, false);

	for (i = 0; i < 20; i++)
		EXPECT_OUTCOME(test, query_start(new_query(client, .from = 1, .dlid = 1), NULL),
			       FSUCCESS);
	KUNIT_EXPECT_GT(test, server_has(test, REG_QUEUED), 4000);
	WRITE_ONCE(server->config.priv, NULL);
}

static struct kunit_case serve_cases[] = {
	KUNIT_CASE(a_reply_of_each_length),
	KUNIT_CASE(a_reply_comes_later_with_interrupts_off),
	KUNIT_CASE(what_cannot_be_answered),
	KUNIT_CASE(a_deaf_caller_is_told_busy),
	KUNIT_CASE(only_its_partition_may_call),
	KUNIT_CASE(only_full_members_may_call),
	KUNIT_CASE(full_members_of_omni_paths_management_partition),
	KUNIT_CASE(between_a_pkey_and_its_index),
	KUNIT_CASE(callers_take_turns),
	KUNIT_CASE(one_caller_cannot_use_up_the_memory),
	KUNIT_CASE(a_flood_shuts_nobody_out),
	{}
};

static struct kunit_suite serve_suite = {
	.name = "serve",
	.test_cases = serve_cases,
};

kunit_test_suite(serve_suite);

MODULE_DESCRIPTION("Tests of replies, partitions and fair shares");
MODULE_LICENSE("Dual BSD/GPL");
