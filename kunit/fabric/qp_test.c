// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The queue pairs of our own: what leaves from them, what arrives there, and
 * how requests do without them.
 */
#include <linux/module.h>
#include <rdma/ib_sa.h>

#include "kunit/support/burst.h"
#include "kunit/support/qp.h"
#include "kunit/support/way.h"

#define INFORM_INFO	MCLASS_ATTRIB_ID_INFORM_INFO
#define MC_MEMBER	IB_SA_ATTR_MC_MEMBER_REC
#define SEGMENTED_BYTES	(40 * IBA_VENDOR_DATA)

/* Posts one packet, while no other leaves, and returns it as the tap saw it. */
static const struct iba_softhca_packet *sent(struct iba_rig_consumer *consumer,
					     struct iba_rig_mad mad)
{
	unsigned int index = atomic_read(&consumer->rig->tapped);

	mad.dlid = IBA_RIG_FAR_LID;
	mad.method = mad.method ?: MMTHD_GET;
	iba_rig_send_or_abort(consumer, &mad);
	return &iba_rig_packet(consumer->rig, index)->wire;
}

#define SENT(consumer, ...) sent(consumer, (struct iba_rig_mad){ __VA_ARGS__ })

static const struct source {
	const char *name;
	u8 mgmt_class;
	u8 method;
	u16 attr_id;
	bool qp1;
} sources[] = {
	{ "Get", IBA_RIG_PLAIN, MMTHD_GET },
	{ "Set", IBA_RIG_PLAIN, MMTHD_SET },
	{ "Trap", IBA_RIG_PLAIN, MMTHD_TRAP },
	{ "Report", IBA_RIG_PLAIN, MMTHD_REPORT },
	{ "Send", IBA_RIG_PLAIN, MMTHD_SEND, .qp1 = true },
	{ "GetResp", IBA_RIG_PLAIN, MMTHD_GET_RESP, .qp1 = true },
	{ "TrapRepress", IBA_RIG_PLAIN, MMTHD_TRAP_REPRESS, .qp1 = true },
	{ "Get of class CM", MCLASS_COMM_MGT, MMTHD_GET, .qp1 = true },
	{ "Set of InformInfo", MCLASS_SUBN_ADM, MMTHD_SET, INFORM_INFO, true },
	{ "Set of another class's InformInfo", IBA_RIG_PLAIN, MMTHD_SET, INFORM_INFO, true },
	{ "Get of InformInfo", MCLASS_SUBN_ADM, MMTHD_GET, INFORM_INFO },
	{ "Set of MCMemberRecord", MCLASS_SUBN_ADM, MMTHD_SET, MC_MEMBER, true },
	{ "Delete of MCMemberRecord", MCLASS_SUBN_ADM, SUBN_ADM_DELETE, MC_MEMBER, true },
	{ "GetTable of MCMemberRecord", MCLASS_SUBN_ADM, SUBN_ADM_GETTABLE, MC_MEMBER },
	{ "Set of that number in another class", IBA_RIG_PLAIN, MMTHD_SET, MC_MEMBER },
	{ "Delete of ServiceRecord", MCLASS_SUBN_ADM, SUBN_ADM_DELETE, IB_SA_ATTR_SERVICE_REC },
};

KUNIT_ARRAY_PARAM_DESC(source, sources, name);

static void each_packet_leaves_from_its_queue_pair(struct kunit *test)
{
	const struct source *source = test->param_value;
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, source->mgmt_class);
	const struct iba_softhca_packet *wire;

	wire = SENT(client, .method = source->method, .attr_id = source->attr_id);
	KUNIT_EXPECT_EQ(test, wire->src_qp == 1, source->qp1);
	KUNIT_EXPECT_EQ(test, wire->dest_qp, 1);
	KUNIT_EXPECT_EQ(test, wire->qkey, IB_QP1_QKEY);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).queue_pairs, !source->qp1);
}

static void a_registration_opts_out_alone(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *old = iba_rig_consumer(rig, IBA_RIG_PLAIN, .use_qp1 = true);
	struct iba_rig_consumer *other = iba_rig_consumer(rig, IBA_RIG_PLAIN);

	iba_rig_tap(rig, answer_all, NULL);
	KUNIT_EXPECT_EQ(test, SENT(old)->src_qp, 1);
	KUNIT_EXPECT_NE(test, SENT(other)->src_qp, 1);
	KUNIT_EXPECT_EQ(test, SENT(old, .tid = 1)->src_qp, 1);
	IBA_RIG_EXPECT_COUNT(test, &old->log.count, 2);
	IBA_RIG_EXPECT_COUNT(test, &other->log.count, 1);
}

/* The same bytes again are a retry. */
static void own_qp_applies_to_new_requests(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	const struct iba_softhca_packet *from_ours, *from_qp1;

	from_ours = SENT(client, .tid = 1);
	KUNIT_EXPECT_NE(test, from_ours->src_qp, 1);

	iba_set_param(test, "own_qp", 0);
	from_qp1 = SENT(client, .tid = 2);
	KUNIT_EXPECT_EQ(test, from_qp1->src_qp, 1);
	KUNIT_EXPECT_EQ(test, SENT(client, .tid = 1)->src_qp, from_ours->src_qp);

	iba_set_param(test, "own_qp", 1);
	KUNIT_EXPECT_EQ(test, SENT(client, .tid = 2)->src_qp, 1);
	KUNIT_EXPECT_EQ(test, SENT(client, .tid = 3)->src_qp, from_ours->src_qp);

	iba_rig_answer(from_ours, 0);
	iba_rig_answer(from_qp1, 0);
	IBA_RIG_EXPECT_COUNT(test, &client->log.count, 2);
}

static const u16 pkeys[] = { IB_DEFAULT_PKEY_FULL, 0x8001, 0x0001, 0x8002 };

static void each_pkey_has_its_own_queue_pair(struct kunit *test)
{
	const u32 count = ARRAY_SIZE(pkeys);
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *clients[2];
	u32 i;

	clients[0] = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	clients[1] = iba_rig_consumer(rig, IBA_RIG_VENDOR);
	for (i = 1; i < count; i++)
		iba_set_pkey(rig, 0, i, pkeys[i]);
	iba_set_pkey(rig, 0, count, 0x8003);

	for (i = 0; i < count * ARRAY_SIZE(clients); i++) {
		struct iba_rig_consumer *client = clients[i / count];
		const u16 index = i % count;
		struct iba_rig_response response;
		const struct iba_softhca_packet *wire;

		iba_rig_post(client, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET, .tid = i,
			     .pkey_index = index);
		wire = &iba_rig_packet(rig, i)->wire;
		KUNIT_EXPECT_EQ(test, wire->pkey, pkeys[index]);
		KUNIT_EXPECT_EQ(test, wire->src_qp, iba_qp_has(test, pkeys[index], QP_NUMBER));
		KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).queue_pairs, min(i + 1, count));

		/* The peer is a full member. */
		iba_rig_response_init(&response, wire, 0);
		response.wire.pkey |= 0x8000;
		KUNIT_ASSERT_EQ(test, iba_softhca_inject(wire->from, &response.wire), 0);
		KUNIT_EXPECT_EQ(test, iba_rig_message(&client->log, index)->element.PkeyIndex,
				index);
	}
}

/* Has node 0 make its queue pair, and returns the number. */
static u32 our_queue_pair(struct iba_rig *rig)
{
	return SENT(iba_rig_consumer(rig, IBA_RIG_PLAIN))->src_qp;
}

static void unsolicited_messages_arrive_there_too(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_consumer *server = iba_end(rig, 0, IBA_RIG_VENDOR, .sar = true);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true);
	u32 qp = our_queue_pair(rig);

	iba_rig_peer_post(peer, .dlid = 1, .dest_qp = qp, .method = MMTHD_GET, .tid = 1, .seed = 1);
	iba_expect_data(test, iba_rig_message(&server->log, 0), 1, IBA_VENDOR_DATA);
	iba_expect_data(test, iba_rig_message(&peer->log, 0), 1, IBA_VENDOR_DATA);
	KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, 1)->wire.dest_qp, qp);

	iba_rig_peer_post(peer, .dlid = 1, .dest_qp = qp, .method = MMTHD_SET, .tid = 2, .seed = 2,
			  .rmpp = true, .length = SEGMENTED_BYTES);
	iba_expect_data(test, iba_rig_message(&server->log, 1), 2, SEGMENTED_BYTES);
	iba_expect_data(test, iba_rig_message(&peer->log, 1), 2, IBA_VENDOR_DATA);
}

/* On QP1 it is ib_mad that refuses a class that nobody has registered. */
static void an_unowned_get_there_is_refused(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR);
	u32 qp = our_queue_pair(rig);
	const MAD_COMMON *refusal;

	iba_rig_peer_post(peer, .dlid = 1, .dest_qp = qp, .method = MMTHD_GET);
	refusal = &iba_rig_message(&peer->log, 0)->common;
	KUNIT_EXPECT_EQ(test, refusal->mr.AsReg8, MMTHD_GET_RESP);
	KUNIT_EXPECT_EQ(test, refusal->u.NS.Status.AsReg16, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	iba_rig_expect_counted(rig, "drop_no_consumer", 1);
}

static void an_idle_queue_pair_shrinks_and_keeps_its_number(struct kunit *test)
{
	const u32 count = 1000, idle_ms = 15000;
	const u16 pkey = IB_DEFAULT_PKEY_FULL;
	struct held *held = held_create(test, count);
	struct iba_rig_consumer *client;
	u32 i, number, least, most;
	unsigned long last_used;
	struct iba_rig *rig;

	iba_skip_if_slow(test);
	rig = iba_rig_create(test, 1, NULL);
	client = burst_client(rig, IBA_RIG_PLAIN, count);
	iba_rig_tap(rig, answer_all, NULL);
	number = SENT(client, .tid = count, .seed = count)->src_qp;
	least = iba_qp_has(test, pkey, QP_BUFFERS);

	iba_rig_tap(rig, hold_answers, held);
	post_burst(client, count, count, .dlid = BURST_LID);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_qp_has(test, pkey, QP_BUFFERS) >= 2 * count));
	last_used = jiffies;
	for (i = 0; i < count; i++)
		held_release(test, held, i);
	expect_all_answered(client, count + 1, 0);
	most = iba_qp_has(test, pkey, QP_BUFFERS);

	msleep(idle_ms - 1000);
	if (iba_qp_has(test, pkey, QP_BUFFERS) < most)
		KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - last_used), idle_ms);
	for (i = 0; i < 300 && iba_qp_has(test, pkey, QP_BUFFERS) > least; i++)
		msleep(100);
	KUNIT_EXPECT_EQ(test, iba_qp_has(test, pkey, QP_BUFFERS), least);
	kunit_info(test, "figure: from %u buffers to %u after %u ms\n", most, least,
		   jiffies_to_msecs(jiffies - last_used));

	iba_rig_tap(rig, answer_all, NULL);
	post_burst(client, 1, 1, .dlid = BURST_LID, .tid = count + 1);
	expect_all_answered(client, count + 2, 0);
	KUNIT_EXPECT_EQ(test, iba_qp_has(test, pkey, QP_NUMBER), number);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "qp_recoveries"), 0);
}

/* Every packet that node 0 has sent left from QP1, or every one from elsewhere. */
static void expect_all_from(struct iba_rig *rig, bool qp1)
{
	int i, count = min(atomic_read(&rig->tapped), IBA_RIG_KEPT);

	for (i = 0; i < count; i++) {
		const struct iba_softhca_packet *wire = &iba_rig_packet(rig, i)->wire;

		if (wire->slid == 1)
			KUNIT_ASSERT_EQ_MSG(rig->test, wire->src_qp == 1, qp1, "packet %d", i);
	}
}

/* Plain and segmented requests, each with a plain and a segmented response. */
static void we_ask_linux(struct kunit *test)
{
	struct iba_rig *rig = way_rig(test, 2);
	struct iba_rig_consumer *client =
		iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .elements = 4,
				 .buffer_size = IBA_HEADERS_MAX + SEGMENTED_BYTES);
	/* The ACKs of a GetResp look like Gets. */
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET, MMTHD_SET },
			     .rmpp = true, .reply = true);
	u32 i;

	iba_rig_tap(rig, NULL, NULL);
	for (i = 0; i < 4; i++) {
		u32 length = i & 1 ? SEGMENTED_BYTES : IBA_VENDOR_DATA;
		u32 reply_length = i & 2 ? SEGMENTED_BYTES : IBA_VENDOR_DATA;

		server->config.reply_rmpp = i & 2;
		server->config.reply_length = reply_length;
		iba_rig_post(client, .dlid = 2, .method = MMTHD_SET, .tid = i, .seed = i,
			     .rmpp = i & 1, .length = length);
		iba_expect_data(test, iba_rig_message(&server->log, i), i, length);
		iba_expect_data(test, iba_rig_message(&client->log, i), i, reply_length);
	}
	IBA_RIG_EXPECT_COUNT(test, &client->statuses[FSUCCESS], 4);
	IBA_RIG_EXPECT_COUNT(test, &server->sent, 4);
	expect_all_from(rig, way_is_qp1(test));
	expect_way(rig);
}

static void linux_asks_us(struct kunit *test)
{
	struct iba_rig *rig = way_rig(test, 2);
	struct iba_rig_consumer *server =
		iba_end(rig, 0, IBA_RIG_VENDOR, .sar = true, .elements = 1, .reply_rmpp = true,
			.reply_length = SEGMENTED_BYTES,
			.buffer_size = IBA_HEADERS_MAX + SEGMENTED_BYTES);
	struct iba_rig_peer *client = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true);

	iba_rig_tap(rig, NULL, NULL);
	iba_rig_peer_post(client, .dlid = 1, .method = MMTHD_SET, .seed = 5, .rmpp = true,
			  .length = SEGMENTED_BYTES);
	iba_expect_data(test, iba_rig_message(&server->log, 0), 5, SEGMENTED_BYTES);
	iba_expect_data(test, iba_rig_message(&client->log, 0), 5, SEGMENTED_BYTES);
	IBA_RIG_EXPECT_COUNT(test, &server->statuses[FSUCCESS], 1);
	expect_all_from(rig, true);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).queue_pairs, 0);
}

static void a_refusal_is_logged_once(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, 3);
	u32 i;

	iba_softhca_fail(iba_rig_port(rig, 0), IBA_SOFTHCA_CREATE_QP, 0, U32_MAX);
	iba_rig_tap(rig, answer_all, NULL);
	for (i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, SENT(client, .tid = i, .seed = i)->src_qp, 1);
		expect_all_answered(client, i + 1, 0);
	}
	KUNIT_EXPECT_EQ(test, iba_rig_logged(rig, "*gives no UD queue pair*"), 1);
}

#define QP1_PLACES	256

static const struct way qp1_ways[] = { WAY_OPTED_OUT, WAY_REFUSED };

KUNIT_ARRAY_PARAM_DESC(qp1_way, qp1_ways, name);

/* Each answer is given only when no more requests will leave without it. */
static void few_requests_wait_in_ib_mad(struct kunit *test)
{
	const u32 each = 300, enough = QP1_PLACES / 2;
	struct iba_rig_consumer *clients[4];
	const u32 count = each * ARRAY_SIZE(clients);
	struct held *held = held_create(test, count);
	u32 i, released = 0, left, most = 0;
	struct iba_rig *rig = way_rig(test, 1);

	iba_rig_tap(rig, hold_answers, held);
	for (i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i] = burst_client(rig, IBA_RIG_PLAIN, each);
		post_burst(clients[i], each, each, .dlid = BURST_LID + i * each);
	}

	while (released < count) {
		KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&held->count) >=
						      min(released + enough, count)));
		/* Long enough for those to become overdue, which must not make room. */
		msleep(60);
		left = atomic_read(&held->count);
		most = max(most, left - released);
		KUNIT_EXPECT_LE(test, iba_port_has(rig, PORT_LISTENERS), QP1_PLACES);
		while (released < left)
			held_release(test, held, released++);
	}
	KUNIT_EXPECT_LE(test, most, QP1_PLACES);
	kunit_info(test, "figure: at most %u\n", most);
	for (i = 0; i < ARRAY_SIZE(clients); i++)
		expect_all_answered(clients[i], each, 0);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(!iba_port_has(rig, PORT_LISTENERS)));
	expect_way(rig);
}

static struct kunit_case qp_cases[] = {
	KUNIT_CASE_PARAM(each_packet_leaves_from_its_queue_pair, source_gen_params),
	KUNIT_CASE(a_registration_opts_out_alone),
	KUNIT_CASE(own_qp_applies_to_new_requests),
	KUNIT_CASE(each_pkey_has_its_own_queue_pair),
	KUNIT_CASE(unsolicited_messages_arrive_there_too),
	KUNIT_CASE(an_unowned_get_there_is_refused),
	KUNIT_CASE_SLOW(an_idle_queue_pair_shrinks_and_keeps_its_number),
	EACH_WAY(we_ask_linux),
	EACH_WAY(linux_asks_us),
	KUNIT_CASE(a_refusal_is_logged_once),
	KUNIT_CASE_PARAM(few_requests_wait_in_ib_mad, qp1_way_gen_params),
	{}
};

static struct kunit_suite qp_suite = {
	.name = "qp",
	.test_cases = qp_cases,
};

kunit_test_suite(qp_suite);

MODULE_DESCRIPTION("Tests of the queue pairs that requests leave from");
MODULE_LICENSE("Dual BSD/GPL");
