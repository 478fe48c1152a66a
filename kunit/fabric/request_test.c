// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posted requests: transaction IDs, retries, and how long a response is awaited.
 * The test plays the far end, so it chooses when and from where answers come.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define TID		0xfedcba9876543210ULL
#define FAR		IBA_RIG_FAR_LID

/* Posts a MAD, and gives the packet that it became. */
#define sent(consumer, ...) sent_as(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })
#define ask(consumer, ...) sent(consumer, .method = MMTHD_GET, __VA_ARGS__)

static const struct iba_rig_packet *sent_as(struct iba_rig_consumer *consumer,
					    const struct iba_rig_mad *mad)
{
	unsigned int index = atomic_read(&consumer->rig->tapped);

	iba_rig_send_or_abort(consumer, mad);
	return iba_rig_packet(consumer->rig, index);
}

static u64 wire_tid(const struct iba_rig_packet *packet)
{
	return packet->common.TransactionID;
}

/* Answers @request, and expects that to be the consumer's next message. */
static void expect_answer(struct iba_rig_consumer *consumer, const struct iba_rig_packet *request,
			  u64 tid)
{
	unsigned int index = atomic_read(&consumer->log.count);
	struct kunit *test = consumer->rig->test;
	struct iba_rig_message *response;

	KUNIT_ASSERT_EQ(test, iba_rig_answer(&request->wire, 0), 0);
	response = iba_rig_message(&consumer->log, index);
	KUNIT_EXPECT_EQ(test, response->common.TransactionID, tid);
	KUNIT_EXPECT_EQ(test, response->common.AttributeModifier,
			request->common.AttributeModifier);
}

/* Responses keep their order, so once a later one is in, no earlier one will come. */
static void expect_responses(struct iba_rig_consumer *consumer, int count)
{
	expect_answer(consumer, ask(consumer, .dlid = FAR + 100, .tid = count), count);
	KUNIT_EXPECT_EQ(consumer->rig->test, atomic_read(&consumer->log.count), count + 1);
}

static void all_64_bits_come_back(struct kunit *test)
{
	static const u64 tids[] = { 0, 1, BIT_ULL(32), BIT_ULL(32) + 1, BIT_ULL(63), U64_MAX, TID };
	static const u8 methods[] = { MMTHD_GET, MMTHD_SET, MMTHD_TRAP, MMTHD_REPORT, 0x7f };
	struct iba_rig_consumer *c =
		iba_rig_consumer(iba_rig_create_tapped(test, 1), IBA_RIG_PLAIN);
	const struct iba_rig_packet *packets[ARRAY_SIZE(tids)];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tids); i++)
		packets[i] = sent(c, .dlid = FAR, .tid = tids[i], .seed = i,
				  .method = methods[i % ARRAY_SIZE(methods)]);
	while (i--)
		expect_answer(c, packets[i], tids[i]);
}

static void responses_and_sends_keep_their_tid(struct kunit *test)
{
	static const u8 methods[] = { MMTHD_SEND, MMTHD_GET_RESP, MMTHD_REPORT_RESP,
				      MMTHD_TRAP_REPRESS };
	struct iba_rig_consumer *c =
		iba_rig_consumer(iba_rig_create_tapped(test, 1), IBA_RIG_PLAIN);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(methods); i++)
		KUNIT_EXPECT_EQ(test,
				wire_tid(sent(c, .dlid = FAR, .method = methods[i], .tid = TID)),
				TID);
}

static void baseboard_management_asks_with_sends(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, MCLASS_BM);
	struct iba_rig_mad response = { .dlid = FAR, .method = MMTHD_SEND, .tid = TID, .seed = 1 };
	const struct iba_rig_packet *request;

	KUNIT_EXPECT_EQ(test, wire_tid(sent_as(c, &response)), TID);
	request = sent(c, .dlid = FAR, .method = MMTHD_SEND, .tid = TID, .seed = 0);
	response.tid = wire_tid(request);
	response.dest_qp = request->wire.src_qp;
	iba_rig_arrive_or_abort(c, &response);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&c->log, 0)->common.TransactionID, TID);
}

static void a_retry_keeps_the_wire_tid(struct kunit *test)
{
	struct iba_rig_consumer *c =
		iba_rig_consumer(iba_rig_create_tapped(test, 1), IBA_RIG_PLAIN);
	const struct iba_rig_packet *tries[3], *fresh;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tries); i++) {
		tries[i] = ask(c, .dlid = FAR, .tid = TID);
		KUNIT_EXPECT_EQ(test, wire_tid(tries[i]), wire_tid(tries[0]));
	}
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FSUCCESS], ARRAY_SIZE(tries));
	expect_answer(c, tries[0], TID);

	/* Late answers to the retries are not taken for answers to a new request. */
	fresh = ask(c, .dlid = FAR, .tid = TID, .seed = 1);
	KUNIT_EXPECT_NE(test, wire_tid(fresh), wire_tid(tries[0]));
	iba_rig_answer(&tries[1]->wire, 0);
	iba_rig_answer(&tries[2]->wire, 0);
	expect_responses(c, 1);
	expect_answer(c, fresh, TID);
}

static void one_tid_elsewhere_is_no_retry(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_consumer *other = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	const struct iba_rig_packet *first = ask(c, .dlid = FAR, .tid = TID, .seed = 1);
	const struct iba_rig_packet *by_other = ask(other, .dlid = FAR, .tid = TID, .seed = 2);
	const struct iba_rig_packet *to_other = ask(c, .dlid = FAR + 1, .tid = TID, .seed = 3);
	const struct iba_rig_packet *from_other =
		ask(c, .from = 1, .dlid = FAR, .tid = TID, .seed = 4);

	KUNIT_EXPECT_NE(test, wire_tid(by_other), wire_tid(first));
	expect_answer(c, from_other, TID);
	expect_answer(other, by_other, TID);
	expect_answer(c, to_other, TID);
	expect_answer(c, first, TID);
}

/* Posts a Get of @length bytes, which are zero past its header except at @mark. */
static u64 wire_tid_of_bytes(struct iba_rig_consumer *c, u32 dlid, u32 length, u32 mark, u32 split)
{
	IBT_DGRM_ELEMENT *dgrm = iba_rig_dgrm(c, .dlid = dlid, .method = MMTHD_GET, .tid = TID);
	IBT_BUFFER *first = dgrm->Element.pBufferList, *second;
	unsigned int index = atomic_read(&c->rig->tapped);
	u8 *bytes = first->pData;

	second = kunit_kzalloc(c->rig->test, sizeof(*second), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(c->rig->test, second);
	memset(bytes + sizeof(MAD_COMMON), 0, IB_MAD_BLOCK_SIZE - sizeof(MAD_COMMON));
	if (mark)
		bytes[mark] = 1;
	first->ByteCount = split ?: length;
	*second = (IBT_BUFFER){ .pData = bytes + split, .ByteCount = length - split };
	first->pNextBuffer = split ? second : NULL;
	iba_post_dgrm(c, dgrm);
	return wire_tid(iba_rig_packet(c->rig, index));
}

static void every_byte_counts_however_it_is_split(struct kunit *test)
{
	static const struct { u32 dlid, length, mark; } posts[] = {
		{ FAR, 256, 0 }, { FAR + 1, 256, 0 }, { FAR, 248, 0 }, { FAR, 256, 255 },
		{ FAR + 1, 256, 248 }, { FAR + 1, 256, 247 }, { FAR + 2, 61, 0 },
		{ FAR + 2, 61, 60 }, { FAR + 2, 61, 24 },
	};
	struct iba_rig_consumer *c =
		iba_rig_consumer(iba_rig_create_tapped(test, 1), IBA_RIG_PLAIN);
	u64 tids[ARRAY_SIZE(posts)];
	unsigned int i, j;

	for (i = 0; i < ARRAY_SIZE(posts); i++) {
		tids[i] = wire_tid_of_bytes(c, posts[i].dlid, posts[i].length, posts[i].mark, 0);
		for (j = 0; j < i; j++)
			KUNIT_EXPECT_NE_MSG(test, tids[i], tids[j], "posts %u and %u", i, j);
	}
	for (i = 0; i < ARRAY_SIZE(posts); i++)
		KUNIT_EXPECT_EQ_MSG(test, tids[i],
				    wire_tid_of_bytes(c, posts[i].dlid, posts[i].length,
						      posts[i].mark, 27), "post %u", i);
}

/* A Linux peer would discard the second message if it had the TID of the first. */
static void an_acknowledged_read_gets_another_tid(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true,
						 .methods = { MMTHD_GET });
	int i;

	for (i = 1; i <= 2; i++) {
		iba_rig_post(c, .dlid = 2, .method = MMTHD_GET, .tid = TID, .rmpp = true,
			     .length = 999);
		IBA_RIG_EXPECT_COUNT(test, &c->statuses[FSUCCESS], i);
	}
	KUNIT_EXPECT_NE(test, iba_rig_message(&peer->log, 0)->common.TransactionID,
			iba_rig_message(&peer->log, 1)->common.TransactionID);
}

static void a_response_from_elsewhere_is_dropped(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	const struct iba_rig_packet *request = ask(c, .dlid = FAR, .tid = TID, .seed = 1);
	struct iba_rig_mad stray = {
		.method = MMTHD_GET_RESP, .tid = wire_tid(request), .dest_qp = request->wire.src_qp,
	};
	int i;

	/* Nor does it end the request. */
	for (i = 1; i <= 3; i++) {
		KUNIT_ASSERT_EQ(test, iba_rig_inject(rig, 0, FAR + i, &c->class, &stray), 0);
		iba_rig_expect_counted(rig, "drop_wrong_source", i);
	}
	expect_responses(c, 0);
	expect_answer(c, request, TID);
}

static void no_retry_and_no_report(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	const struct iba_rig_packet *request;
	ktime_t start = ktime_get();

	KUNIT_EXPECT_STREQ(test, iba_rig_param(test, "response_timeout_ms"), "10000\n");
	iba_set_param(test, "response_timeout_ms", 100);
	request = ask(c, .dlid = FAR, .tid = TID);
	iba_rig_expect_counted(rig, "requests_unanswered", 1);
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 100);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->tapped), 1);
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FSUCCESS], 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->entered), 1);

	iba_set_param(test, "response_timeout_ms", IBA_TEST_TIMEOUT_MS);
	iba_rig_answer(&request->wire, 0);
	expect_responses(c, 0);
}

/* A guest that was held up for too long tries again, with more time. */
static void the_wait_counts_from_the_last_try(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	const struct iba_rig_packet *request;
	unsigned int ms = 150;
	ktime_t retried;

	do {
		ms *= 2;
		KUNIT_ASSERT_LT(test, ms, 10000);
		iba_set_param(test, "response_timeout_ms", ms);
		ask(c, .dlid = FAR, .tid = ms);
		msleep(ms * 6 / 10);
		retried = ktime_get();
		request = ask(c, .dlid = FAR, .tid = ms);
		msleep(ms * 6 / 10);
		iba_rig_answer(&request->wire, 0);
		while (!atomic_read(&c->log.count) && ktime_ms_delta(ktime_get(), retried) < ms)
			usleep_range(200, 1000);
	} while (!atomic_read(&c->log.count));
	KUNIT_EXPECT_EQ(test, atomic_read(&c->log.count), 1);
}

#define SHORT_MS	300

/* Sends the first of two segments at once. */
static enum iba_softhca_verdict begin_response(void *consumer, struct iba_softhca_packet *packet)
{
	const RMPP_HEADER first = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 440);
	const struct ib_rmpp_mad *mad = packet->data;
	struct iba_rig_consumer *c = consumer;

	if (!mad->rmpp_hdr.rmpp_type)
		iba_rig_inject(c->rig, 0, FAR, &c->class, &(struct iba_rig_mad){
			.method = MMTHD_GET_RESP, .tid = be64_to_cpu(mad->mad_hdr.tid),
			.dest_qp = packet->src_qp, .segment = &first });
	return IBA_SOFTHCA_DROP;
}

static void a_response_that_has_begun_is_not_cut_off(struct kunit *test)
{
	const RMPP_HEADER last = iba_rmpp(RMPP_TYPE_DATA, IBA_LAST, 0, 2, 220);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	u64 tid;

	iba_set_param(test, "response_timeout_ms", SHORT_MS);
	iba_rig_tap(rig, begin_response, c);
	tid = wire_tid(ask(c, .dlid = FAR, .tid = TID));
	msleep(2 * SHORT_MS);
	iba_rig_arrive(c, .method = MMTHD_GET_RESP, .tid = tid, .segment = &last);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&c->log, 0)->elements, 2);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&c->log, 0)->common.TransactionID, TID);
}

/* The peer has carried the Set out, and must be able to tell that the next is a retry. */
static void a_broken_response_leaves_the_tid_in_use(struct kunit *test)
{
	const RMPP_HEADER abort = { RMPP_VERSION, RMPP_TYPE_ABORT, { 1 }, RMPP_STATUS_UNSPECIFIED };
	const RMPP_HEADER first = { RMPP_VERSION, RMPP_TYPE_DATA, { 3 }, 0, { 1 }, { 440 } };
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	const struct iba_rig_packet *request, *again;
	struct iba_rig_mad response = { .method = MMTHD_GET_RESP, .segment = &first };
	unsigned int i;

	iba_set_param(test, "response_timeout_ms", IBA_TEST_TIMEOUT_MS);
	request = sent(c, .dlid = FAR, .method = MMTHD_SET, .tid = TID);
	response.tid = wire_tid(request);
	response.dest_qp = request->wire.src_qp;
	iba_rig_arrive_or_abort(c, &response);
	response.segment = &abort;
	iba_rig_arrive_or_abort(c, &response);
	iba_rig_expect_counted(rig, "rmpp_aborts_received", 1);

	iba_rig_post(c, .dlid = FAR, .method = MMTHD_SET, .tid = TID);
	for (i = 1; (again = iba_rig_packet(rig, i))->common.mr.AsReg8 != MMTHD_SET; i++)
		;
	KUNIT_EXPECT_EQ(test, wire_tid(again), wire_tid(request));
	expect_answer(c, again, TID);
}

static void repeats_of_one_request_are_bounded(struct kunit *test)
{
	enum { POSTS = 300, REPEATS = 256 };
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .elements = POSTS,
						      .buffer_size = IB_MAD_BLOCK_SIZE);
	unsigned int i;

	/* The first post cannot end while its completion is held back. */
	iba_set_param(test, "response_timeout_ms", 100);
	iba_softhca_stall(iba_rig_port(rig, 0), true);
	for (i = 0; i < POSTS; i++)
		iba_rig_post(c, .dlid = FAR, .method = MMTHD_GET, .tid = TID);
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FDUPLICATE], POSTS - 1 - REPEATS);
	iba_softhca_stall(iba_rig_port(rig, 0), false);

	IBA_RIG_EXPECT_COUNT(test, &c->completions, POSTS);
	KUNIT_EXPECT_GT(test, atomic_read(&c->statuses[FTIMEOUT]), REPEATS / 2);
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, atomic_read(&c->statuses[FSUCCESS]));
}

static void requests_queued_for_a_silent_destination(struct kunit *test)
{
	enum { MANY = 400 };
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .elements = MANY + 1,
						      .buffer_size = IB_MAD_BLOCK_SIZE);
	int left;

	iba_set_param(test, "response_timeout_ms", 100);
	iba_post_backlog(c, MANY);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	left = atomic_read(&c->statuses[FSUCCESS]);
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, left);
	KUNIT_EXPECT_TRUE(test, left > 0 && left < MANY);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FTIMEOUT]), MANY - left);

	/* The destination is not held to be dead for good. */
	iba_set_param(test, "response_timeout_ms", IBA_TEST_TIMEOUT_MS);
	iba_rig_post(c, .dlid = FAR, .method = MMTHD_GET, .tid = MANY);
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FSUCCESS], left + 1);
}

static struct kunit_case request_cases[] = {
	KUNIT_CASE(all_64_bits_come_back),
	KUNIT_CASE(responses_and_sends_keep_their_tid),
	KUNIT_CASE(baseboard_management_asks_with_sends),
	KUNIT_CASE(a_retry_keeps_the_wire_tid),
	KUNIT_CASE(one_tid_elsewhere_is_no_retry),
	KUNIT_CASE(every_byte_counts_however_it_is_split),
	KUNIT_CASE(an_acknowledged_read_gets_another_tid),
	KUNIT_CASE(a_response_from_elsewhere_is_dropped),
	KUNIT_CASE(no_retry_and_no_report),
	KUNIT_CASE(the_wait_counts_from_the_last_try),
	KUNIT_CASE(a_response_that_has_begun_is_not_cut_off),
	KUNIT_CASE(a_broken_response_leaves_the_tid_in_use),
	KUNIT_CASE(repeats_of_one_request_are_bounded),
	KUNIT_CASE(requests_queued_for_a_silent_destination),
	{}
};

static struct kunit_suite request_suite = {
	.name = "request",
	.test_cases = request_cases,
};

kunit_test_suite(request_suite);

MODULE_DESCRIPTION("Tests of transaction IDs, retries and timeouts");
MODULE_LICENSE("Dual BSD/GPL");
