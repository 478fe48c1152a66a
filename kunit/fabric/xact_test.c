// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asking again: when a request keeps its wire TID, and when it gets another.
 */
#include <linux/module.h>

#include "kunit/support/burst.h"
#include "kunit/support/rmpp.h"
#include "kunit/support/way.h"

#define SEGMENTS	3
#define LENGTH		(SEGMENTS * IBA_VENDOR_DATA)
#define MAX_TRIES	(IBA_GSI_QUERY_MAX_RETRIES + 1)
/* Short tries, and more than any machine needs. */
#define PERSISTENT	PATIENCE(40, IBA_GSI_QUERY_MAX_RETRIES)

/* What a responder does with a whole request. */
enum reply {
	IGNORE,
	ANSWER,
	ANSWER_SEGMENTED,
	BUSY,
	BUSY_SEGMENTED,
	BREAK_OFF,	/* begins a segmented response, and aborts it */
};

/**
 * struct responder - a peer that a hook plays. It acknowledges every segment.
 * @client: its asker
 * @script: its replies to the first whole requests; it ignores the rest
 * @reply: the latest
 * @tries: whole requests so far
 * @tids: the wire TID of each
 * @first: a plain response to the first
 * @latest: and to the latest
 */
struct responder {
	struct iba_rig_consumer *client;
	enum reply script[4];
	enum reply reply;
	atomic_t tries;
	__be64 tids[MAX_TRIES];
	struct iba_rig_response first;
	struct iba_rig_response latest;
};

static void response_send(const struct iba_rig_response *response, u16 status, RMPP_HEADER header)
{
	struct iba_softhca_packet wire = response->wire;
	u8 bytes[sizeof(response->bytes)];
	struct ib_rmpp_mad *mad = memcpy(bytes, response->bytes, sizeof(bytes));

	BSWAP_RMPP_HEADER(&header);
	memcpy(&mad->rmpp_hdr, &header, sizeof(header));
	mad->mad_hdr.status = cpu_to_be16(status);
	wire.data = bytes;
	iba_softhca_inject(wire.from, &wire);
}

static u16 reply_status(enum reply reply)
{
	return reply == BUSY || reply == BUSY_SEGMENTED ? IB_MGMT_MAD_STATUS_BUSY : 0;
}

static void responder_begin(struct responder *responder, const struct iba_softhca_packet *packet)
{
	u32 try = atomic_read(&responder->tries);
	enum reply reply = try < ARRAY_SIZE(responder->script) ? responder->script[try] : IGNORE;
	RMPP_HEADER header = {};

	responder->tids[try % MAX_TRIES] = ((const struct ib_mad_hdr *)packet->data)->tid;
	responder->reply = reply;
	if (!try)
		iba_rig_response_init(&responder->first, packet, 0);
	iba_rig_response_init(&responder->latest, packet, 0);
	if (reply != ANSWER && reply != BUSY)
		header = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 0);
	if (reply != IGNORE)
		response_send(&responder->latest, reply_status(reply), header);
	atomic_inc_return_release(&responder->tries);
}

/* A segmented response has two segments. */
static void responder_finish(struct responder *responder)
{
	RMPP_HEADER header = iba_rmpp(RMPP_TYPE_DATA, IBA_LAST, 0, 2, IB_MGMT_RMPP_DATA);

	if (responder->reply == BREAK_OFF)
		header = iba_rmpp(RMPP_TYPE_ABORT, 0, IB_MGMT_RMPP_STATUS_UNSPEC, 0, 0);
	response_send(&responder->latest, reply_status(responder->reply), header);
}

static enum iba_softhca_verdict responder_hook(void *responder, struct iba_softhca_packet *packet)
{
	RMPP_HEADER header = iba_rmpp_of(packet->data);
	u32 segment = header.u1.SegmentNum;

	if (header.RmppType == RMPP_TYPE_DATA)
		iba_ack(packet, segment, segment + 1);
	if (!header.RmppFlags.s.Active || header.RmppFlags.AsReg8 & IBA_LAST)
		responder_begin(responder, packet);
	else if (header.RmppType == RMPP_TYPE_ACK && segment == 1)
		responder_finish(responder);
	return IBA_SOFTHCA_DROP;
}

static struct iba_rig_consumer *client_create(struct iba_rig *rig)
{
	return iba_rig_consumer(rig, IBA_RIG_VENDOR, TALLIED(rig->test), .sar = true,
				.buffer_size = IBA_HEADERS_MAX + LENGTH);
}

/* Starts a query, with a responder that follows @script. */
static struct responder *ask(struct kunit *test, u8 method, bool segmented,
			     const enum reply script[4])
{
	struct responder *responder = burst_alloc(test, sizeof(*responder));
	struct iba_rig *rig = way_rig(test, 1);

	memcpy(responder->script, script, sizeof(responder->script));
	responder->client = client_create(rig);
	iba_rig_tap(rig, responder_hook, responder);
	query_burst(responder->client, 1, 1, PERSISTENT, .dlid = IBA_RIG_FAR_LID, .method = method,
		    .rmpp = segmented, .length = segmented ? LENGTH : 0);
	return responder;
}

#define SCRIPT(...)	((const enum reply[4]) { __VA_ARGS__ })

static void wait_for_tries(struct kunit *test, struct responder *responder, u32 tries)
{
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read_acquire(&responder->tries) >= tries));
}

/* The query is answered, after at least so many tries that all had one TID. */
static void expect_one_tid(struct kunit *test, struct responder *responder, u32 tries)
{
	int i;

	expect_outcomes(responder->client, 1, 0);
	wait_for_tries(test, responder, tries);
	for (i = 1; i < atomic_read(&responder->tries); i++)
		KUNIT_EXPECT_EQ_MSG(test, responder->tids[i], responder->tids[0], "try %d", i + 1);
}

static void a_retry_keeps_its_tid(struct kunit *test)
{
	expect_one_tid(test, ask(test, MMTHD_GET, false, SCRIPT(IGNORE, IGNORE, ANSWER)), 3);
}

static void a_retry_after_busy_keeps_its_tid(struct kunit *test)
{
	expect_one_tid(test, ask(test, MMTHD_GET, false, SCRIPT(BUSY, IGNORE, BUSY, ANSWER)), 4);
}

/* What we remember of one response must not be taken for the next, which has the same TID. */
static void a_retry_after_a_segmented_busy_keeps_its_tid(struct kunit *test)
{
	expect_one_tid(test, ask(test, MMTHD_GET, false,
				 SCRIPT(BUSY_SEGMENTED, BUSY_SEGMENTED, ANSWER_SEGMENTED)), 3);
}

static void a_segmented_set_keeps_its_tid_for_life(struct kunit *test)
{
	expect_one_tid(test, ask(test, MMTHD_SET, true, SCRIPT(IGNORE, BUSY, BREAK_OFF, ANSWER)),
		       4);
}

/* The kernel acknowledges the repeats of a transfer that it has, and passes none of them up. */
static void a_slow_linux_responder_runs_a_segmented_set_once(struct kunit *test)
{
	struct iba_rig *rig = way_rig(test, 2);
	struct iba_rig_consumer *client = client_create(rig);
	struct iba_rig_peer *server = iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .rmpp = true,
						   .methods = { MMTHD_GET, MMTHD_SET });
	const struct iba_rig_message *request;

	iba_rig_tap(rig, NULL, NULL);
	query_burst(client, 1, 1, PERSISTENT, .dlid = 2, .method = MMTHD_SET, .rmpp = true,
		    .length = LENGTH);
	request = iba_rig_message(&server->log, 0);
	iba_expect_data(test, request, 0, LENGTH);
	iba_wait_rmpp(rig, atomic_read(&rig->tapped), RMPP_TYPE_DATA, 1);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_rig_counted(rig, "query_retries") >= 4));

	iba_rig_peer_post(server, .dlid = 1, .dest_qp = request->element.RemoteQP,
			  .method = MMTHD_GET_RESP, .tid = request->common.TransactionID,
			  .rmpp = true, .length = LENGTH);
	expect_outcomes(client, 1, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->log.count), 1);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "rmpp_aborts_sent"), 0);
}

/* A Linux peer would discard a second transfer with the TID of one that it has. */
static void an_acknowledged_read_gets_a_new_tid(struct kunit *test)
{
	struct responder *responder = ask(test, MMTHD_GET, true, SCRIPT(IGNORE, BUSY, ANSWER));

	expect_outcomes(responder->client, 1, 0);
	wait_for_tries(test, responder, 3);
	KUNIT_EXPECT_NE(test, responder->tids[1], responder->tids[0]);
	KUNIT_EXPECT_NE(test, responder->tids[2], responder->tids[1]);
	KUNIT_EXPECT_NE(test, responder->tids[2], responder->tids[0]);
}

static void a_read_whose_response_broke_gets_a_new_tid(struct kunit *test)
{
	struct responder *responder =
		ask(test, MMTHD_GET, false, SCRIPT(BREAK_OFF, IGNORE, ANSWER));

	expect_outcomes(responder->client, 1, 0);
	wait_for_tries(test, responder, 3);
	KUNIT_EXPECT_NE(test, responder->tids[1], responder->tids[0]);
	KUNIT_EXPECT_EQ(test, responder->tids[2], responder->tids[1]);
}

/* On QP1 that takes a segmented answer: ib_mad matches a plain one to the latest TID alone. */
static void an_answer_to_an_earlier_tid_counts(struct kunit *test)
{
	struct responder *responder = ask(test, MMTHD_GET, true, SCRIPT(IGNORE));
	RMPP_HEADER header = {};

	wait_for_tries(test, responder, 3);
	KUNIT_ASSERT_NE(test, responder->tids[2], responder->tids[0]);
	if (way_is_qp1(test))
		header = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 0, 1, IB_MGMT_RMPP_DATA);
	response_send(&responder->first, 0, header);
	expect_outcomes(responder->client, 1, 0);
}

/* The TIDs of one request differ in the top four bits of their low half. */
static void an_answer_to_a_tid_never_used_does_not(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *client = client_create(rig);
	struct iba_rig_response response;

	post_burst(client, 1, 1, .dlid = IBA_RIG_FAR_LID);
	iba_rig_response_init(&response, &iba_rig_packet(rig, 0)->wire, 0);
	((struct ib_mad_hdr *)response.bytes)->tid ^= cpu_to_be64(BIT(28));
	response_send(&response, 0, (RMPP_HEADER){});
	iba_rig_expect_counted(rig, "drop_no_request", 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->log.count), 0);
}

/* Nothing is answered until all are posted, so the first still waits when the second comes. */
static void two_different_posts_with_one_tid(struct kunit *test)
{
	const u32 between = 200, count = between + 2, tid = 7777;
	struct held *held = held_create(test, count);
	struct iba_rig *rig = way_rig(test, 1);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_PLAIN, .elements = count);
	u32 i, seeds = 0;

	iba_rig_tap(rig, hold_answers, held);
	iba_rig_post(client, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET, .tid = tid, .seed = 1);
	post_burst(client, between, 1, .dlid = IBA_RIG_FAR_LID);
	iba_rig_post(client, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET, .tid = tid, .seed = 2);

	for (i = 0; i < count; i++)
		held_release(test, held, i);
	for (i = 0; i < count; i++) {
		const MAD_COMMON *common = &iba_rig_message(&client->log, i)->common;

		if (common->TransactionID == tid)
			seeds |= common->AttributeModifier;
	}
	KUNIT_EXPECT_EQ(test, seeds, 1 | 2);
	IBA_RIG_EXPECT_COUNT(test, &client->statuses[FSUCCESS], count);
}

static struct kunit_case xact_cases[] = {
	EACH_WAY(a_retry_keeps_its_tid),
	EACH_WAY(a_retry_after_busy_keeps_its_tid),
	EACH_WAY(a_retry_after_a_segmented_busy_keeps_its_tid),
	EACH_WAY(a_segmented_set_keeps_its_tid_for_life),
	EACH_WAY(a_slow_linux_responder_runs_a_segmented_set_once),
	EACH_WAY(an_acknowledged_read_gets_a_new_tid),
	EACH_WAY(a_read_whose_response_broke_gets_a_new_tid),
	EACH_WAY(an_answer_to_an_earlier_tid_counts),
	KUNIT_CASE(an_answer_to_a_tid_never_used_does_not),
	EACH_WAY(two_different_posts_with_one_tid),
	{}
};

static struct kunit_suite xact_suite = {
	.name = "xact",
	.test_cases = xact_cases,
};

kunit_test_suite(xact_suite);

MODULE_DESCRIPTION("Tests of asking again");
MODULE_LICENSE("Dual BSD/GPL");
