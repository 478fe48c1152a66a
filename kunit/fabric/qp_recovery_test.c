// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A queue pair of our own after a send error, a fatal error, a change of its
 * P_Key, and when its adapter is unplugged.
 */
#include <linux/module.h>

#include "kunit/support/burst.h"
#include "kunit/support/qp.h"

#define POSTS		(IBA_SLOW_KERNEL ? 600 : 3000)
#define PEERS		50
#define OUR_PKEY	0x8001
#define OTHER_PKEY	0x8002
#define OUR_INDEX	1

/**
 * struct traffic - a client in the partition of OUR_PKEY, and peers that answer at once
 * @rig: one node
 * @client: see there
 * @pause: counts the packets
 * @qp: the number of the first packet's queue pair
 * @other_qps: packets that had another
 * @strays: packets in another partition. They get no answer.
 * @answers: that found a buffer
 * @mute: give none
 * @break_every: break the queue pair at one packet in so many
 * @left: the packets with each number
 */
struct traffic {
	struct iba_rig *rig;
	struct iba_rig_consumer *client;
	struct pause pause;
	u32 qp;
	atomic_t other_qps;
	atomic_t strays;
	atomic_t answers;
	bool mute;
	u32 break_every;
	u8 left[BURST_MAX];
};

static enum iba_softhca_verdict traffic_hook(void *context, struct iba_softhca_packet *packet)
{
	struct traffic *traffic = context;
	u32 break_every = READ_ONCE(traffic->break_every);

	traffic->qp = traffic->qp ?: packet->src_qp;
	if (packet->src_qp != traffic->qp)
		atomic_inc(&traffic->other_qps);
	traffic->left[number_of(packet) % BURST_MAX]++;
	if (packet->pkey != OUR_PKEY)
		atomic_inc(&traffic->strays);
	else if (!READ_ONCE(traffic->mute) && !iba_rig_answer(packet, 0))
		atomic_inc(&traffic->answers);

	pause_count(&traffic->pause, packet);
	if (break_every && atomic_read(&traffic->pause.packets) % break_every == 0)
		iba_softhca_break_qp(packet->from, packet->src_qp);
	return IBA_SOFTHCA_DROP;
}

static struct traffic *traffic_create(struct kunit *test, u32 elements)
{
	struct traffic *traffic = burst_alloc(test, sizeof(*traffic));

	traffic->rig = iba_rig_create(test, 1, NULL);
	traffic->client = burst_client(traffic->rig, IBA_RIG_PLAIN, elements);
	iba_set_pkey(traffic->rig, 0, OUR_INDEX, OUR_PKEY);
	iba_rig_tap(traffic->rig, traffic_hook, traffic);
	return traffic;
}

static struct iba_softhca_port *traffic_port(struct traffic *traffic)
{
	return iba_rig_port(traffic->rig, 0);
}

static void traffic_post(struct traffic *traffic, u32 first, u32 count, u16 pkey_index)
{
	post_burst(traffic->client, count, PEERS, .dlid = BURST_LID, .tid = first,
		   .pkey_index = pkey_index);
}

/* The tally fails the test if a post comes back twice. */
static void wait_for_posts(struct iba_rig_consumer *client, u32 count)
{
	const unsigned long *completed = tally_of(client)->completed;

	KUNIT_ASSERT_TRUE_MSG(client->rig->test, iba_test_wait(tally_count(completed) == count),
			      "%u of %u posts came back", tally_count(completed), count);
}

/* Nothing of node 0 is left on the adapter once it is unplugged. */
static void unplug(struct iba_rig *rig)
{
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_unplug(rig->fabric, 0), 0);
	KUNIT_EXPECT_EQ(rig->test, iba_wire_counters(rig).queue_pairs, 0);
	KUNIT_EXPECT_EQ(rig->test, iba_wire_counters(rig).address_handles, 0);
}

/* What left did so once, from one queue pair, and is what succeeded. No answer was lost. */
static void traffic_finish(struct traffic *traffic, u32 posts)
{
	struct iba_rig_consumer *client = traffic->client;
	struct kunit *test = traffic->rig->test;
	u32 i;

	wait_for_posts(client, posts);
	for (i = 0; i < posts; i++)
		KUNIT_ASSERT_EQ_MSG(test, traffic->left[i],
				    test_bit(i, tally_of(client)->succeeded), "post %u", i);
	IBA_RIG_EXPECT_COUNT(test, &client->log.count, atomic_read(&traffic->answers));
	KUNIT_EXPECT_EQ(test, atomic_read(&traffic->other_qps), 0);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(traffic->rig, "qp_fallbacks"), 0);
	iba_expect_qp_at_rest(test, OUR_PKEY);
	unplug(traffic->rig);
}

#define BATCH	16

static const struct failure {
	const char *name;
	enum iba_softhca_verb verb;
	u32 first;
	u32 count;
} failures[] = {
	{ "error in the first", IBA_SOFTHCA_SEND_COMPLETION, 0, 1 },
	{ "error in the middle", IBA_SOFTHCA_SEND_COMPLETION, BATCH / 2, 1 },
	{ "error in the last", IBA_SOFTHCA_SEND_COMPLETION, BATCH - 1, 1 },
	{ "errors in three", IBA_SOFTHCA_SEND_COMPLETION, 2, 3 },
	{ "errors in all", IBA_SOFTHCA_SEND_COMPLETION, 0, BATCH },
	{ "first refused", IBA_SOFTHCA_POST_SEND, 0, 1 },
	{ "middle refused", IBA_SOFTHCA_POST_SEND, BATCH / 2, 1 },
	{ "last refused", IBA_SOFTHCA_POST_SEND, BATCH - 1, 1 },
	{ "second half refused", IBA_SOFTHCA_POST_SEND, BATCH / 2, BATCH / 2 },
	{ "all refused", IBA_SOFTHCA_POST_SEND, 0, BATCH },
};

KUNIT_ARRAY_PARAM_DESC(failure, failures, name);

/*
 * A list for peers that have their handles leaves as one batch. Its answers are
 * held back, because an answer completes a post whatever its send reports.
 */
static void a_send_fails_alone(struct kunit *test)
{
	const struct failure *failure = test->param_value;
	struct traffic *traffic = traffic_create(test, 3 * BATCH);
	struct iba_rig_consumer *client = traffic->client;
	struct iba_rig *rig = traffic->rig;
	u32 i;

	traffic_post(traffic, 0, BATCH, OUR_INDEX);
	expect_all_answered(client, BATCH, 0);

	WRITE_ONCE(traffic->mute, true);
	iba_softhca_fail(traffic_port(traffic), failure->verb, failure->first, failure->count);
	traffic_post(traffic, BATCH, BATCH, OUR_INDEX);
	wait_for_posts(client, 2 * BATCH);
	for (i = 0; i < BATCH; i++)
		KUNIT_EXPECT_EQ_MSG(test, !test_bit(BATCH + i, tally_of(client)->succeeded),
				    in_range(i, failure->first, failure->count), "post %u", i);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->statuses[FERROR]), failure->count);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "drop_send_error"), failure->count);

	for (i = BATCH; i < 2 * BATCH - failure->count; i++)
		KUNIT_EXPECT_TRUE(test,
				  iba_test_wait(!iba_rig_answer(&iba_rig_packet(rig, i)->wire, 0)));
	WRITE_ONCE(traffic->mute, false);
	atomic_add(BATCH - failure->count, &traffic->answers);
	traffic_post(traffic, 2 * BATCH, BATCH, OUR_INDEX);
	traffic_finish(traffic, 3 * BATCH);
	KUNIT_EXPECT_EQ(test, tally_count(tally_of(client)->answered), 3 * BATCH - failure->count);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "qp_recoveries"),
			failure->verb == IBA_SOFTHCA_SEND_COMPLETION ? failure->count : 0);
}

/* The period is no multiple of a batch, so the break comes at every place in one. */
static void it_breaks_again_and_again_under_posts(struct kunit *test)
{
	struct traffic *traffic = traffic_create(test, POSTS);

	WRITE_ONCE(traffic->break_every, 97);
	traffic_post(traffic, 0, POSTS, OUR_INDEX);
	expect_all_answered(traffic->client, POSTS, 0);
	traffic_finish(traffic, POSTS);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(traffic->rig, "qp_recoveries"), POSTS / 97);
}

/* Only its flushed receives show it, and an answer may still be on its way. */
static void it_breaks_while_nothing_leaves(struct kunit *test)
{
	struct traffic *traffic = traffic_create(test, 1);
	const struct iba_softhca_packet *request;

	WRITE_ONCE(traffic->mute, true);
	traffic_post(traffic, 0, 1, OUR_INDEX);
	request = &iba_rig_packet(traffic->rig, 0)->wire;
	wait_for_posts(traffic->client, 1);
	KUNIT_ASSERT_EQ(test, iba_softhca_break_qp(traffic_port(traffic), request->src_qp), 0);

	iba_rig_expect_counted(traffic->rig, "qp_recoveries", 1);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_qp_has(test, OUR_PKEY, QP_NUMBER)));
	KUNIT_ASSERT_EQ(test, iba_rig_answer(request, 0), 0);
	atomic_inc(&traffic->answers);
	traffic_finish(traffic, 1);
}

static enum iba_softhca_verdict break_at_times(void *packets, struct iba_softhca_packet *packet)
{
	if (packet->src_qp != 1 && atomic_inc_return(packets) % 29 == 0)
		iba_softhca_break_qp(packet->from, packet->src_qp);
	return IBA_SOFTHCA_PASS;
}

/* Here segments and ACKs are lost with it, since the peer does not wait. */
static void it_breaks_under_transfers(struct kunit *test)
{
	const u32 count = 20, length = 20 * IBA_VENDOR_DATA;
	atomic_t *packets = burst_alloc(test, sizeof(*packets));
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server =
		iba_end(rig, 1, IBA_RIG_VENDOR, .sar = true, .reply_rmpp = true,
			.reply_length = length, .buffer_size = IBA_HEADERS_MAX + length);
	struct iba_rig_consumer *client =
		iba_rig_consumer(rig, IBA_RIG_VENDOR, TALLIED(test), .sar = true,
				 .buffer_size = IBA_HEADERS_MAX + length);

	iba_rig_tap(rig, break_at_times, packets);
	post_burst(client, count, 1, .dlid = 2, .method = MMTHD_SET, .rmpp = true,
		   .length = length);
	expect_all_answered(client, count, 0);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, count);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->log.corrupt), 0);
	KUNIT_EXPECT_GT(test, iba_rig_counted(rig, "qp_recoveries"), count / 2);
	iba_expect_qp_at_rest(test, IB_DEFAULT_PKEY_FULL);
}

/*
 * Gives OUR_INDEX to another partition, and OUR_PKEY to @index unless that is 0.
 * Until the event has been handled a packet may leave in that other partition.
 */
static void move_pkey(struct traffic *traffic, u16 index)
{
	struct iba_softhca_port_config config;

	iba_softhca_get_config(traffic_port(traffic), &config);
	config.pkeys[OUR_INDEX] = OTHER_PKEY;
	if (index)
		config.pkeys[index] = OUR_PKEY;
	KUNIT_ASSERT_EQ(traffic->rig->test, iba_softhca_set_config(traffic_port(traffic), &config),
			0);
	atomic_set(&traffic->strays, 0);
}

static void move_pkey_in_mid_burst(struct traffic *traffic, u16 index)
{
	pause_wait(traffic->rig->test, &traffic->pause);
	move_pkey(traffic, index);
	iba_softhca_stall(traffic_port(traffic), false);
}

static void its_pkey_moves_under_posts(struct kunit *test)
{
	struct traffic *traffic = traffic_create(test, POSTS);

	traffic->pause.at = POSTS / 3;
	traffic_post(traffic, 0, POSTS, OUR_INDEX);
	move_pkey_in_mid_burst(traffic, 5);
	traffic_finish(traffic, POSTS);
	KUNIT_EXPECT_EQ(test, tally_count(tally_of(traffic->client)->succeeded), POSTS);
	KUNIT_EXPECT_EQ(test, atomic_read(&traffic->strays), 0);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(traffic->rig, "qp_recoveries"), 1);
}

static void its_pkey_goes_and_comes_back_under_posts(struct kunit *test)
{
	struct traffic *traffic = traffic_create(test, POSTS);
	struct iba_rig_consumer *client = traffic->client;
	u32 left;

	traffic->pause.at = POSTS / 3;
	traffic_post(traffic, 0, POSTS, OUR_INDEX);
	move_pkey_in_mid_burst(traffic, 0);
	wait_for_posts(client, POSTS);
	left = atomic_read(&traffic->pause.packets);
	KUNIT_EXPECT_LT(test, left, POSTS);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->statuses[FUNAVAILABLE]), POSTS - left);

	iba_set_pkey(traffic->rig, 0, 5, OUR_PKEY);
	traffic_post(traffic, POSTS, PEERS, 5);
	traffic_finish(traffic, POSTS + PEERS);
	KUNIT_EXPECT_EQ(test, tally_count(tally_of(client)->succeeded), left + PEERS);
	KUNIT_EXPECT_EQ(test, atomic_read(&traffic->strays), 0);
}

static void queries_outlast_a_missing_pkey(struct kunit *test)
{
	/* More than can be on the wire when the key goes. */
	const u32 count = 600;
	struct traffic *traffic = traffic_create(test, 1);

	traffic->pause.at = count / 3;
	query_burst(traffic->client, count, PEERS, PATIENCE(200, IBA_GSI_QUERY_MAX_RETRIES),
		    .dlid = BURST_LID, .pkey_index = OUR_INDEX);
	move_pkey_in_mid_burst(traffic, 0);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_rig_counted(traffic->rig, "query_retries")));

	iba_set_pkey(traffic->rig, 0, 5, OUR_PKEY);
	expect_outcomes(traffic->client, count, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&traffic->strays), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&traffic->other_qps), 0);
	iba_expect_qp_at_rest(test, OUR_PKEY);
}

static void fail_a_send(struct traffic *traffic)
{
	iba_softhca_fail(traffic_port(traffic), IBA_SOFTHCA_SEND_COMPLETION, 1, 1);
}

static void break_it(struct traffic *traffic)
{
	iba_softhca_break_qp(traffic_port(traffic), 0);
}

static void move_its_pkey(struct traffic *traffic)
{
	move_pkey(traffic, 5);
}

static const struct upset {
	const char *name;
	void (*cause)(struct traffic *traffic);
	u16 pkey_index;
} upsets[] = {
	{ "being made", NULL, OUR_INDEX },
	{ "after a send error", fail_a_send, OUR_INDEX },
	{ "after a fatal error", break_it, OUR_INDEX },
	{ "after its P_Key moved", move_its_pkey, 5 },
};

KUNIT_ARRAY_PARAM_DESC(upset, upsets, name);

/* Each round leaves the worker more time, from none at all to enough. */
static void unplugging_meets_its_worker(struct kunit *test)
{
	const u32 rounds = IBA_SLOW_KERNEL ? 3 : 8;
	const struct upset *upset = test->param_value;
	struct traffic *traffic = traffic_create(test, 2 * PEERS);
	struct iba_rig *rig = traffic->rig;
	u32 round, posts = 0, i;

	for (round = 0; round < rounds; round++) {
		if (upset->cause) {
			traffic_post(traffic, posts, PEERS, OUR_INDEX);
			posts += PEERS;
			wait_for_posts(traffic->client, posts);
			upset->cause(traffic);
		}
		traffic_post(traffic, posts, PEERS, upset->pkey_index);
		posts += PEERS;
		if (round)
			usleep_range(25 << round, 26 << round);
		unplug(rig);
		wait_for_posts(traffic->client, posts);

		iba_softhca_fail(traffic_port(traffic), IBA_SOFTHCA_SEND_COMPLETION, 0, 0);
		KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);
		iba_rig_wait_port(rig, traffic_port(traffic), true);
		iba_set_pkey(rig, 0, 5, 0);
		iba_set_pkey(rig, 0, OUR_INDEX, OUR_PKEY);
	}
	for (i = 0; i < posts; i++)
		KUNIT_ASSERT_LE_MSG(test, traffic->left[i], 1, "post %u", i);
	KUNIT_EXPECT_EQ(test, atomic_read(&traffic->strays), 0);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "qp_fallbacks"), 0);
}

static struct kunit_case qp_recovery_cases[] = {
	KUNIT_CASE_PARAM(a_send_fails_alone, failure_gen_params),
	KUNIT_CASE_SLOW(it_breaks_again_and_again_under_posts),
	KUNIT_CASE(it_breaks_while_nothing_leaves),
	KUNIT_CASE_SLOW(it_breaks_under_transfers),
	KUNIT_CASE(its_pkey_moves_under_posts),
	KUNIT_CASE(its_pkey_goes_and_comes_back_under_posts),
	KUNIT_CASE(queries_outlast_a_missing_pkey),
	KUNIT_CASE_PARAM(unplugging_meets_its_worker, upset_gen_params),
	{}
};

static struct kunit_suite qp_recovery_suite = {
	.name = "qp_recovery",
	.test_cases = qp_recovery_cases,
};

kunit_test_suite(qp_recovery_suite);

MODULE_DESCRIPTION("Tests of mending a queue pair");
MODULE_LICENSE("Dual BSD/GPL");
