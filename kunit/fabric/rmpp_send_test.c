// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What an RMPP sender puts on the wire and tells its consumer. The tests play
 * the receiver by hand.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define FAR		IBA_RIG_FAR_LID
#define STALL_MS	10000

static const u8 methods[] = { MMTHD_SET, MMTHD_GET_RESP, MMTHD_SEND };

static struct iba_rig_consumer *sender_create(struct kunit *test)
{
	return iba_end(iba_rig_create_tapped(test, 1), 0, IBA_RIG_VENDOR, .sar = true);
}

/* Posts three segments, and gives the first as it left. */
static const struct iba_softhca_packet *begin(struct iba_rig_consumer *sender, u8 method, u64 tid)
{
	unsigned int index = atomic_read(&sender->rig->tapped);
	const struct iba_rig_packet *first;

	iba_rig_post(sender, .dlid = FAR, .method = method, .tid = tid, .seed = tid, .rmpp = true,
		     .length = 3 * IBA_VENDOR_DATA);
	do {
		first = iba_rig_packet(sender->rig, index++);
	} while (first->common.AttributeModifier != tid);
	return &first->wire;
}

/* Grants the whole message, and waits for its last segment. */
static void grant_all(struct iba_rig *rig, const struct iba_softhca_packet *first, u32 segments)
{
	unsigned int index = atomic_read(&rig->tapped);

	KUNIT_ASSERT_EQ(rig->test, iba_ack(first, 1, segments), 0);
	iba_wait_rmpp(rig, index, RMPP_TYPE_DATA, segments);
}

/* The message is cut into buffers at odd places, and its RMPP header holds rubbish. */
static void expect_segments(struct iba_rig *rig, u8 mgmt_class, u32 header, u8 own_size)
{
	const u32 headers = RMPP_GS_HDRSIZE + header, room = IB_MAD_BLOCK_SIZE - headers;
	const u32 length = 2 * room + 7, payloads[] = { length + 3 * header, 0, header + 7 };
	IBT_BUFFER *pieces = kunit_kcalloc(rig->test, 4, sizeof(*pieces), GFP_KERNEL);
	struct iba_rig_consumer *sender =
		iba_rig_consumer(rig, mgmt_class, .sar = true, .class_header_size = own_size);
	IBT_DGRM_ELEMENT *dgrm = iba_rig_dgrm(sender, .dlid = FAR, .method = MMTHD_SET, .seed = 5,
					      .attr_id = 0x1234, .rmpp = true, .length = length);
	u8 *posted = (u8 *)GsiDgrmGetSendMad(dgrm), *copy;
	unsigned int start = atomic_read(&rig->tapped);
	const struct iba_rig_packet *first;
	struct kunit *test = rig->test;
	u32 n;

	KUNIT_ASSERT_NOT_NULL(test, pieces);
	if (!sender->class.oui)
		iba_rig_fill(posted + RMPP_GS_HDRSIZE, header, 6);
	((MAD_RMPP *)posted)->RmppHdr = iba_rmpp(RMPP_TYPE_ABORT, IBA_LAST, 99, 77, 88);
	((MAD_RMPP *)posted)->RmppHdr.RmppVersion = 0;
	pieces[0] = (IBT_BUFFER){ &pieces[1], posted, 27 };
	pieces[1] = (IBT_BUFFER){ &pieces[2], posted + 27, 0 };
	pieces[2] = (IBT_BUFFER){ &pieces[3], posted + 27, 300 };
	pieces[3] = (IBT_BUFFER){ NULL, posted + 327, headers + length - 327 };
	dgrm->Element.pBufferList = pieces;
	copy = kunit_kmalloc(test, headers + length, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, copy);
	memcpy(copy, posted, headers + length);

	iba_post_dgrm(sender, dgrm);
	first = iba_wait_rmpp(rig, start, RMPP_TYPE_DATA, 1);
	grant_all(rig, &first->wire, 3);
	for (n = 0; n < 3; n++) {
		const struct iba_rig_packet *packet =
			iba_wait_rmpp(rig, start, RMPP_TYPE_DATA, n + 1);
		RMPP_HEADER rmpp = iba_rmpp_of(packet->bytes);
		u32 data = min(room, length - n * room);

		KUNIT_ASSERT_EQ(test, packet->wire.len, IB_MAD_BLOCK_SIZE);
		KUNIT_EXPECT_MEMEQ(test, packet->bytes, first->bytes, sizeof(MAD_COMMON));
		KUNIT_EXPECT_EQ(test, packet->common.AttributeID, 0x1234);
		KUNIT_EXPECT_EQ(test, rmpp.RmppVersion, RMPP_VERSION);
		KUNIT_EXPECT_EQ(test, rmpp.RmppStatus, 0);
		KUNIT_EXPECT_EQ(test, rmpp.RmppFlags.AsReg8 & 7,
				IB_MGMT_RMPP_FLAG_ACTIVE |
				(n == 0 ? IBA_FIRST : n == 2 ? IBA_LAST : 0));
		KUNIT_EXPECT_EQ(test, rmpp.u2.PayloadLen, payloads[n]);
		KUNIT_EXPECT_MEMEQ(test, packet->bytes + RMPP_GS_HDRSIZE, copy + RMPP_GS_HDRSIZE,
				   header);
		KUNIT_EXPECT_MEMEQ(test, packet->bytes + headers, copy + headers + n * room, data);
		KUNIT_EXPECT_NULL(test, memchr_inv(packet->bytes + headers + data, 0, room - data));
	}

	KUNIT_ASSERT_EQ(test, iba_ack(&first->wire, 3, 3), 0);
	IBA_ASSERT_COUNT(test, &sender->statuses[FSUCCESS], 1);
	iba_wait_rmpp(rig, start, RMPP_TYPE_ACK, 0);
}

static void segments_of_each_class(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);

	expect_segments(rig, MCLASS_SUBN_ADM, 20, 0);
	expect_segments(rig, MCLASS_DEV_MGT, 28, 0);
	expect_segments(rig, MCLASS_DEV_CONF_MGT, 28, 0);
	expect_segments(rig, 0x12, 28, 0);
	expect_segments(rig, 0x30, 4, 0);
	expect_segments(rig, 0x4f, 4, 0);
	expect_segments(rig, IBA_RIG_VENDOR, 16, 16);
}

static void without_active_it_is_a_plain_mad(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	const struct iba_rig_packet *packet;

	iba_rig_post(sender, .dlid = FAR, .method = MMTHD_SET, .seed = 3);
	IBA_ASSERT_COUNT(test, &sender->statuses[FSUCCESS], 1);
	packet = iba_rig_packet(sender->rig, 0);
	KUNIT_EXPECT_NULL(test,
			  memchr_inv(packet->bytes + sizeof(MAD_COMMON), 0, sizeof(RMPP_HEADER)));
	KUNIT_EXPECT_TRUE(test,
			  iba_rig_matches(packet->bytes + IB_MGMT_VENDOR_HDR, IBA_VENDOR_DATA, 3));

	iba_expect_refused(sender, iba_rig_dgrm(sender, .dlid = FAR, .method = MMTHD_SET,
						.length = IBA_VENDOR_DATA + 1), "refuse_length");
}

static void the_window_is_respected(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	const struct iba_softhca_packet *first = begin(sender, MMTHD_SEND, 1);
	struct iba_rig *rig = sender->rig;

	/* A repeated segment shows that the sender has done all that it meant to. */
	iba_wait_rmpp(rig, 1, RMPP_TYPE_DATA, 1);
	KUNIT_EXPECT_NULL(test, iba_find_rmpp(rig, 0, RMPP_TYPE_DATA, 2));

	grant_all(rig, first, 2);
	iba_wait_rmpp(rig, atomic_read(&rig->tapped), RMPP_TYPE_DATA, 2);
	KUNIT_ASSERT_EQ(test, iba_ack(first, 2, 2), 0);
	iba_wait_rmpp(rig, atomic_read(&rig->tapped), RMPP_TYPE_DATA, 2);
	KUNIT_EXPECT_NULL(test, iba_find_rmpp(rig, 0, RMPP_TYPE_DATA, 3));

	KUNIT_ASSERT_EQ(test, iba_ack(first, 2, 3), 0);
	iba_wait_rmpp(rig, 0, RMPP_TYPE_DATA, 3);
}

static void success_comes_at_the_last_ack(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	struct iba_rig *rig = sender->rig;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(methods); i++) {
		const struct iba_softhca_packet *first = begin(sender, methods[i], i);

		grant_all(rig, first, 3);
		KUNIT_ASSERT_EQ(test, iba_ack(first, 2, 3), 0);
		iba_wait_rmpp(rig, atomic_read(&rig->tapped), RMPP_TYPE_DATA, 3);
		KUNIT_EXPECT_EQ(test, atomic_read(&sender->completions), i);

		KUNIT_ASSERT_EQ(test, iba_ack(first, 3, 3), 0);
		IBA_ASSERT_COUNT(test, &sender->statuses[FSUCCESS], i + 1);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&sender->log.count), 0);
}

/* The response is plain or segmented, and follows the first segment or the last. */
static void or_at_a_response(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	unsigned int i;

	for (i = 0; i < 4; i++) {
		const struct iba_softhca_packet *first = begin(sender, MMTHD_SET, i);
		RMPP_HEADER whole = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 0, 1, 4 + 10);

		if (i & 1)
			grant_all(sender->rig, first, 3);
		iba_rig_arrive(sender, .method = MMTHD_GET_RESP, .segment = i & 2 ? &whole : NULL,
			       .dest_qp = first->src_qp,
			       .tid = be64_to_cpu(((struct ib_mad_hdr *)first->data)->tid));
		KUNIT_EXPECT_EQ(test, iba_rig_message(&sender->log, i)->common.TransactionID, i);
		IBA_ASSERT_COUNT(test, &sender->statuses[FSUCCESS], i + 1);
	}
	iba_rig_expect_counted(sender->rig, "rmpp_aborts_sent", 0);
}

/* Two programs of one node may choose one TID. The second response must not pass for sent. */
static void only_a_repeat_shares_a_responses_end(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	const struct iba_softhca_packet *first = begin(sender, MMTHD_GET_RESP, 7);
	const struct iba_rig_mad repeat = {
		.dlid = FAR, .method = MMTHD_GET_RESP, .tid = 7, .seed = 7, .rmpp = true,
		.length = 3 * IBA_VENDOR_DATA,
	};
	IBT_DGRM_ELEMENT *other;

	iba_rig_send_or_abort(sender, &repeat);
	other = iba_rig_dgrm_or_abort(sender, &repeat);
	other->RemoteQP = 0x77;
	iba_post_dgrm(sender, other);
	IBA_ASSERT_COUNT(test, &sender->statuses[FDUPLICATE], 1);

	grant_all(sender->rig, first, 3);
	KUNIT_ASSERT_EQ(test, iba_ack(first, 3, 3), 0);
	IBA_ASSERT_COUNT(test, &sender->statuses[FSUCCESS], 2);
}

static void stop_and_abort_reject_the_element(struct kunit *test)
{
	const RMPP_HEADER signals[] = {
		iba_rmpp(RMPP_TYPE_STOP, 0, RMPP_STATUS_RESOURCES_EXHAUSTED, 0, 0),
		iba_rmpp(RMPP_TYPE_ABORT, 0, RMPP_STATUS_TOTAL_TIME_TOO_LONG, 0, 0),
	};
	struct iba_rig_consumer *sender = sender_create(test);
	unsigned int i;

	for (i = 0; i < 4 * ARRAY_SIZE(methods); i++) {
		const struct iba_softhca_packet *first = begin(sender, methods[i / 4], i);

		if (i & 2)
			grant_all(sender->rig, first, 2);
		KUNIT_ASSERT_EQ(test, iba_signal(first, signals[i & 1]), 0);
		IBA_ASSERT_COUNT(test, &sender->statuses[FREJECT], i + 1);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&sender->log.count), 0);
	iba_rig_expect_counted(sender->rig, "rmpp_aborts_sent", 0);
}

static void deregistering_aborts_the_transfer(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	const struct iba_softhca_packet *first = begin(sender, MMTHD_SET, 1);
	const struct iba_rig_packet *abort;

	grant_all(sender->rig, first, 2);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(sender));
	KUNIT_EXPECT_EQ(test, atomic_read(&sender->statuses[FCANCELED]), 1);
	abort = iba_wait_rmpp(sender->rig, 0, RMPP_TYPE_ABORT, 0);
	KUNIT_EXPECT_MEMEQ(test, abort->bytes, first->data, sizeof(MAD_COMMON));
	KUNIT_EXPECT_GE(test, iba_rmpp_of(abort->bytes).RmppStatus, IB_MGMT_RMPP_STATUS_ABORT_MIN);
}

/* Three transfers hear nothing, while a fourth takes longer than they do but keeps moving. */
static void ten_seconds_without_progress(struct kunit *test)
{
	struct iba_rig_consumer *sender = sender_create(test);
	const struct iba_softhca_packet *slow = begin(sender, MMTHD_SET, ARRAY_SIZE(methods));
	struct iba_rig *rig = sender->rig;
	ktime_t start = ktime_get();
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(methods); i++)
		begin(sender, methods[i], i);
	msleep(STALL_MS / 2);
	grant_all(rig, slow, 3);

	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&sender->completions)));
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), STALL_MS);
	IBA_ASSERT_COUNT(test, &sender->statuses[FTIMEOUT], ARRAY_SIZE(methods));
	iba_rig_expect_counted(rig, "rmpp_aborts_sent", ARRAY_SIZE(methods));
	KUNIT_ASSERT_EQ(test, iba_ack(slow, 3, 3), 0);
	IBA_ASSERT_COUNT(test, &sender->statuses[FSUCCESS], 1);
	KUNIT_EXPECT_LT_MSG(test, atomic_read(&rig->tapped), 120, "there is no back-off");
}

static struct kunit_case rmpp_send_cases[] = {
	KUNIT_CASE(segments_of_each_class),
	KUNIT_CASE(without_active_it_is_a_plain_mad),
	KUNIT_CASE(the_window_is_respected),
	KUNIT_CASE(success_comes_at_the_last_ack),
	KUNIT_CASE(or_at_a_response),
	KUNIT_CASE(only_a_repeat_shares_a_responses_end),
	KUNIT_CASE(stop_and_abort_reject_the_element),
	KUNIT_CASE(deregistering_aborts_the_transfer),
	KUNIT_CASE_SLOW(ten_seconds_without_progress),
	{}
};

static struct kunit_suite rmpp_send_suite = {
	.name = "rmpp_send",
	.init = iba_skip_if_slow,
	.test_cases = rmpp_send_cases,
};

kunit_test_suite(rmpp_send_suite);

MODULE_DESCRIPTION("Tests of sending by RMPP");
MODULE_LICENSE("Dual BSD/GPL");
