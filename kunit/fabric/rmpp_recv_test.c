// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What a consumer gets of a message that comes by RMPP. The tests play the
 * sender by hand.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define SEGMENTS	4
#define CLASS_HEADER	20
#define LAST_DATA	40
/* 640 bytes of data in class SA. */
#define TRUE_PAYLOAD	720
#define COALESCED	736

static struct iba_rig_consumer *responder_create(struct iba_rig *rig, bool sar)
{
	return iba_rig_consumer(rig, MCLASS_SUBN_ADM, .flags = GSI_REGISTER_RESPONDER, .sar = sar,
				.verdict = FPENDING);
}

/* Segment @n of a message with the headers of @mad. Its number is its seed. */
static void segment_arrives(struct iba_rig_consumer *to, struct iba_rig_mad mad, u32 n,
			    u32 announced)
{
	RMPP_HEADER header = iba_rmpp(RMPP_TYPE_DATA, 0, 0, n, n == 1 ? announced : 0);

	header.RmppFlags.s.FirstPkt = n == 1;
	header.RmppFlags.s.LastPkt = n == SEGMENTS;
	if (n == SEGMENTS)
		header.u2.PayloadLen = CLASS_HEADER + LAST_DATA;
	mad.method = mad.method ?: SUBN_ADM_GETMULTI;
	mad.segment = &header;
	mad.seed = n;
	iba_rig_arrive_or_abort(to, &mad);
}

static void message_arrives(struct iba_rig_consumer *to, struct iba_rig_mad mad, u32 announced)
{
	u32 n;

	for (n = 1; n <= SEGMENTS; n++)
		segment_arrives(to, mad, n, announced);
}

static void expect_whole(struct kunit *test, const struct iba_rig_message *message, u64 tid)
{
	IBT_DGRM_ELEMENT *element = message->held;
	u8 *coalesced = NULL;
	u32 n;

	KUNIT_ASSERT_EQ(test, message->elements, SEGMENTS);
	KUNIT_EXPECT_EQ(test, ((MAD_RMPP *)GsiDgrmGetRecvMad(element))->RmppHdr.u2.PayloadLen,
			TRUE_PAYLOAD);
	for (n = 1; n <= SEGMENTS; n++) {
		const SA_MAD *mad = (SA_MAD *)GsiDgrmGetRecvMad(element);

		KUNIT_EXPECT_EQ(test, GsiDgrmGetRecvMadByteCount(element), IB_MAD_BLOCK_SIZE);
		KUNIT_EXPECT_EQ(test, mad->common.TransactionID, tid);
		KUNIT_EXPECT_EQ(test, mad->common.AttributeModifier, n);
		KUNIT_EXPECT_EQ(test, mad->RmppHdr.u1.SegmentNum, n);
		KUNIT_EXPECT_TRUE(test, iba_rig_matches(mad->Data, IBA_SUBN_ADM_DATASIZE, n));
		element = next_of(element);
	}

	KUNIT_ASSERT_EQ(test, iba_gsi_coalesce_dgrm(message->held, &coalesced, CLASS_HEADER),
			COALESCED);
	KUNIT_ASSERT_NOT_NULL(test, coalesced);
	KUNIT_EXPECT_TRUE(test,
			  iba_rig_matches(coalesced + COALESCED - LAST_DATA, LAST_DATA, SEGMENTS));
	MemoryDeallocate(coalesced);
}

static void a_list_of_the_segments_in_order(struct kunit *test)
{
	static const u8 orders[][7] = {
		{ 1, 2, 3, 4 }, { 1, 4, 3, 2 }, { 1, 3, 3, 1, 4, 4, 2 }, { 2, 1, 3, 2, 2, 4 },
	};
	struct iba_rig_consumer *responder = responder_create(iba_rig_create(test, 1, NULL), true);
	unsigned int i, step;

	for (i = 0; i < ARRAY_SIZE(orders); i++) {
		for (step = 0; step < ARRAY_SIZE(orders[i]) && orders[i][step]; step++)
			segment_arrives(responder, (struct iba_rig_mad){ .tid = i },
					orders[i][step], TRUE_PAYLOAD);
		expect_whole(test, iba_rig_message(&responder->log, i), i);
	}
}

static void the_true_length_announced_or_not(struct kunit *test)
{
	static const u32 claims[] = { 0, TRUE_PAYLOAD };
	struct iba_rig_consumer *responder = responder_create(iba_rig_create(test, 1, NULL), true);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(claims); i++) {
		message_arrives(responder, (struct iba_rig_mad){ .tid = i }, claims[i]);
		expect_whole(test, iba_rig_message(&responder->log, i), i);
	}
}

/* First by segment number, though the last segment comes before it. */
static void the_first_status_of_any_segment(struct kunit *test)
{
	static const u16 statuses[][SEGMENTS] = {
		{ 0x100, 0x200, 0, 0 }, { 0, 0, 0x300, 0x400 }, { 0, 0, 0, 0x400 }, {},
	};
	static const u16 wanted[] = { 0x100, 0x300, 0x400, 0 };
	static const u8 order[SEGMENTS] = { 1, 4, 2, 3 };
	struct iba_rig_consumer *responder = responder_create(iba_rig_create(test, 1, NULL), true);
	unsigned int i, step;

	for (i = 0; i < ARRAY_SIZE(statuses); i++) {
		for (step = 0; step < SEGMENTS; step++)
			segment_arrives(responder, (struct iba_rig_mad){
				.tid = i, .status = statuses[i][order[step] - 1] }, order[step], 0);
		KUNIT_EXPECT_EQ(test,
				iba_rig_message(&responder->log, i)->common.u.NS.Status.AsReg16,
				wanted[i]);
	}
}

static void a_repeated_last_segment_is_acknowledged_again(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *responder = responder_create(rig, true);
	const struct iba_rig_packet *ack;
	unsigned int index;

	message_arrives(responder, (struct iba_rig_mad){ .tid = 8 }, 0);
	ack = iba_wait_rmpp(rig, 0, RMPP_TYPE_ACK, SEGMENTS);
	KUNIT_EXPECT_EQ(test, ack->common.mr.AsReg8, SUBN_ADM_GETMULTI_RESP);
	KUNIT_EXPECT_EQ(test, ack->common.TransactionID, 8);

	index = atomic_read(&rig->tapped);
	segment_arrives(responder, (struct iba_rig_mad){ .tid = 8 }, SEGMENTS, 0);
	iba_wait_rmpp(rig, index, RMPP_TYPE_ACK, SEGMENTS);

	/* Unsolicited messages keep their order, so a second copy would come before this. */
	message_arrives(responder, (struct iba_rig_mad){ .tid = 8 }, 0);
	iba_rig_arrive(responder, .method = MMTHD_GET, .tid = 9);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&responder->log, 1)->common.TransactionID, 9);
}

static void a_stop_or_abort_ends_the_reassembly(struct kunit *test)
{
	const RMPP_HEADER signals[] = {
		iba_rmpp(RMPP_TYPE_STOP, 0, RMPP_STATUS_RESOURCES_EXHAUSTED, 0, 0),
		iba_rmpp(RMPP_TYPE_ABORT, 0, RMPP_STATUS_TOO_MANY_RETRIES, 0, 0),
	};
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *responder = responder_create(rig, true);
	u32 i, n;

	for (i = 0; i < ARRAY_SIZE(signals); i++) {
		for (n = 1; n <= SEGMENTS; n++) {
			if (n == SEGMENTS)
				iba_rig_arrive(responder, .method = SUBN_ADM_GETMULTI, .tid = i,
					       .segment = &signals[i]);
			segment_arrives(responder, (struct iba_rig_mad){ .tid = i }, n, 0);
		}
		iba_rig_expect_counted(rig, "drop_rmpp_stray", i + 1);
		KUNIT_EXPECT_EQ(test, atomic_read(&responder->log.count), i);

		message_arrives(responder, (struct iba_rig_mad){ .tid = i }, 0);
		expect_whole(test, iba_rig_message(&responder->log, i), i);
	}
	iba_rig_expect_counted(rig, "rmpp_aborts_sent", 0);
}

static void deregistering_stops_the_sender(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *responder = responder_create(rig, true);
	const struct iba_rig_packet *stop;

	segment_arrives(responder, (struct iba_rig_mad){ .tid = 8 }, 1, 0);
	iba_wait_rmpp(rig, 0, RMPP_TYPE_ACK, 1);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(responder));
	stop = iba_wait_rmpp(rig, 0, RMPP_TYPE_STOP, 0);
	KUNIT_EXPECT_EQ(test, stop->common.TransactionID, 8);
	KUNIT_EXPECT_EQ(test, stop->common.mr.AsReg8, SUBN_ADM_GETMULTI_RESP);
	KUNIT_EXPECT_EQ(test, iba_rmpp_of(stop->bytes).RmppStatus, RMPP_STATUS_RESOURCES_EXHAUSTED);
}

static void only_sar_responders_are_offered_it(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *oldest = responder_create(rig, false);
	struct iba_rig_consumer *refuser = responder_create(rig, true);
	struct iba_rig_consumer *between = responder_create(rig, false);
	struct iba_rig_consumer *taker = responder_create(rig, true);

	refuser->config.verdict = FREJECT;
	message_arrives(taker, (struct iba_rig_mad){ .tid = 1 }, 0);
	expect_whole(test, iba_rig_message(&taker->log, 0), 1);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&refuser->log, 0)->elements, SEGMENTS);
	KUNIT_EXPECT_EQ(test, atomic_read(&between->entered), 0);

	iba_rig_arrive(taker, .method = MMTHD_GET, .tid = 2);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&oldest->log, 0)->common.TransactionID, 2);
}

static void without_sar_segments_are_plain_mads(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *responder = responder_create(rig, false);
	u32 n;

	/* It is no responder, so it does not make the class reassemble. */
	iba_rig_consumer(rig, MCLASS_SUBN_ADM, .sar = true);
	message_arrives(responder, (struct iba_rig_mad){ .tid = 1 }, TRUE_PAYLOAD);
	for (n = 1; n <= SEGMENTS; n++) {
		const struct iba_rig_message *message = iba_rig_message(&responder->log, n - 1);

		KUNIT_EXPECT_EQ(test, message->elements, 1);
		KUNIT_EXPECT_EQ(test, iba_rmpp_of(message->mad).u1.SegmentNum, n);
		iba_expect_data(test, message, n, IBA_SUBN_ADM_DATASIZE);
	}

	/* This leaves after any ACK would have. */
	iba_rig_post(responder, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND);
	KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, 0)->common.mr.AsReg8, MMTHD_SEND);
}

static struct iba_rig_mad response_to_a_request(struct iba_rig_consumer *client, u64 tid)
{
	unsigned int index = atomic_read(&client->rig->tapped);

	iba_rig_post(client, .dlid = IBA_RIG_FAR_LID, .method = SUBN_ADM_GETTABLE, .tid = tid);
	return (struct iba_rig_mad){
		.method = SUBN_ADM_GETTABLE_RESP,
		.tid = iba_rig_packet(client->rig, index)->common.TransactionID,
	};
}

static void without_sar_the_first_segment_ends_a_request(struct kunit *test)
{
	const u64 tid = 0xfedcba9876543210;
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *plain = iba_rig_consumer(rig, MCLASS_SUBN_ADM);
	struct iba_rig_consumer *sar = responder_create(rig, true);
	const struct iba_rig_message *message;

	message_arrives(plain, response_to_a_request(plain, tid), TRUE_PAYLOAD);
	iba_rig_expect_counted(rig, "drop_no_request", SEGMENTS - 1);
	message = iba_rig_message(&plain->log, 0);
	KUNIT_EXPECT_EQ(test, message->common.TransactionID, tid);
	KUNIT_EXPECT_EQ(test, message->elements, 1);
	KUNIT_EXPECT_EQ(test, iba_rmpp_of(message->mad).u2.PayloadLen, TRUE_PAYLOAD);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->tapped), 1);

	message_arrives(sar, response_to_a_request(sar, tid), 0);
	expect_whole(test, iba_rig_message(&sar->log, 0), tid);
	KUNIT_EXPECT_EQ(test, atomic_read(&plain->log.count), 1);
}

static struct kunit_case rmpp_recv_cases[] = {
	KUNIT_CASE(a_list_of_the_segments_in_order),
	KUNIT_CASE(the_true_length_announced_or_not),
	KUNIT_CASE(the_first_status_of_any_segment),
	KUNIT_CASE(a_repeated_last_segment_is_acknowledged_again),
	KUNIT_CASE(a_stop_or_abort_ends_the_reassembly),
	KUNIT_CASE(deregistering_stops_the_sender),
	KUNIT_CASE(only_sar_responders_are_offered_it),
	KUNIT_CASE(without_sar_segments_are_plain_mads),
	KUNIT_CASE(without_sar_the_first_segment_ends_a_request),
	{}
};

static struct kunit_suite rmpp_recv_suite = {
	.name = "rmpp_recv",
	.init = iba_skip_if_slow,
	.test_cases = rmpp_recv_cases,
};

kunit_test_suite(rmpp_recv_suite);

MODULE_DESCRIPTION("Tests of receiving by RMPP");
MODULE_LICENSE("Dual BSD/GPL");
