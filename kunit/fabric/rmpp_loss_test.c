// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RMPP on a link that loses, repeats and reorders packets.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/seed.h"

#define LENGTH		SZ_256K
#define SEGMENTS	DIV_ROUND_UP(LENGTH, IBA_VENDOR_DATA)
/* Of a short exchange, that are made to suffer. Without a repeat it has 13. */
#define MOST_PACKETS	24

static struct iba_rig_consumer *end_create(struct iba_rig *rig, unsigned int node)
{
	return iba_end(rig, node, IBA_RIG_VENDOR, .sar = true, .elements = 2, .reply_rmpp = true,
		       .buffer_size = IBA_HEADERS_MAX + LENGTH);
}

static void make_link_bad(struct iba_rig *rig)
{
	struct iba_softhca_faults faults = {
		.loss_ppm = 5 * IBA_SOFTHCA_PERCENT,
		.duplicate_ppm = 5 * IBA_SOFTHCA_PERCENT,
		.reorder_ppm = 5 * IBA_SOFTHCA_PERCENT,
	};
	struct rnd_state rnd;

	iba_test_seed(rig->test, &rnd);
	faults.seed = iba_test_u64(&rnd);
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_set_faults(rig->fabric, &faults), 0);
}

/* Counts the packets of both ends since @before. */
static void expect_thrift(struct iba_rig *rig, const struct iba_softhca_counters *before,
			  ktime_t start)
{
	struct iba_softhca_counters now = iba_wire_counters(rig);

	KUNIT_EXPECT_GT(rig->test, now.lost, before->lost + SEGMENTS / 50);
	KUNIT_EXPECT_GT(rig->test, now.duplicated, before->duplicated);
	KUNIT_EXPECT_LT(rig->test, now.sent - before->sent, 3 * SEGMENTS);
	kunit_info(rig->test,
		   "%d segments took %llu packets, of which %llu were lost, and %lld ms\n",
		   SEGMENTS, now.sent - before->sent, now.lost - before->lost,
		   ktime_ms_delta(ktime_get(), start));
}

static void a_bad_link_between_two_of_ours(struct kunit *test)
{
	/* The request is segmented even when empty, since nobody would repeat a plain one. */
	static const struct {
		u8 method;
		u32 length;
		u32 reply_length;
	} kinds[] = { { MMTHD_SET, LENGTH, 0 }, { MMTHD_GET, 0, LENGTH }, { MMTHD_SEND, LENGTH } };
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *client = end_create(rig, 0), *server = end_create(rig, 1);
	unsigned int i;

	make_link_bad(rig);
	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct iba_softhca_counters before = iba_wire_counters(rig);
		ktime_t start = ktime_get();

		server->config.reply_length = kinds[i].reply_length;
		iba_rig_post(client, .dlid = 2, .method = kinds[i].method, .tid = i, .seed = i,
			     .rmpp = true, .length = kinds[i].length);
		IBA_ASSERT_COUNT(test, &client->statuses[FSUCCESS], i + 1);
		iba_expect_data(test, iba_rig_message(&server->log, i), i, kinds[i].length);
		if (kinds[i].method != MMTHD_SEND) {
			IBA_ASSERT_COUNT(test, &server->statuses[FSUCCESS], i + 1);
			iba_expect_data(test, iba_rig_message(&client->log, i), i,
					kinds[i].reply_length);
		}
		expect_thrift(rig, &before, start);
	}
}

/* Linux reports no gaps, so each loss is found by our timer. */
static void a_bad_link_to_linux(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *client = end_create(rig, 0);
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_SEND }, .rmpp = true);
	struct iba_softhca_counters before = iba_wire_counters(rig);
	ktime_t start = ktime_get();

	make_link_bad(rig);
	iba_rig_post(client, .dlid = 2, .method = MMTHD_SEND, .rmpp = true, .length = LENGTH);
	IBA_ASSERT_COUNT(test, &client->statuses[FSUCCESS], 1);
	iba_expect_data(test, iba_rig_message(&server->log, 0), 0, LENGTH);
	expect_thrift(rig, &before, start);
}

/**
 * struct mishaps - a run of double-sided exchanges, in which chosen packets come to harm
 * @client: asks
 * @server: answers
 * @exchange: the TID and seed of the one under way
 * @victims: a bit for each of its packets that is to suffer
 * @fate: what happens to those
 * @seen: its packets so far
 */
struct mishaps {
	struct iba_rig_consumer *client;
	struct iba_rig_consumer *server;
	u32 exchange;
	u64 victims;
	enum iba_softhca_verdict fate;
	u32 seen;
};

static enum iba_softhca_verdict harm(void *context, struct iba_softhca_packet *packet)
{
	const struct ib_mad_hdr *mad = packet->data;
	struct mishaps *run = context;

	if (be32_to_cpu(mad->attr_mod) != run->exchange || run->seen == BITS_PER_LONG_LONG)
		return IBA_SOFTHCA_PASS;
	packet->delay_us = 15 * USEC_PER_MSEC;
	return run->victims & BIT_ULL(run->seen++) ? run->fate : IBA_SOFTHCA_PASS;
}

/* Returns the number of its packets. A second delivery would spoil a later count. */
static u32 exchange(struct mishaps *run, u64 victims, enum iba_softhca_verdict fate)
{
	struct iba_rig_consumer *ends[] = { run->server, run->client };
	u32 n = run->exchange, length = run->server->config.reply_length;
	struct iba_rig *rig = run->client->rig;
	unsigned int i;

	run->victims = victims;
	run->fate = fate;
	run->seen = 0;
	iba_rig_tap(rig, harm, run);
	iba_rig_post(run->client, .dlid = 2, .method = MMTHD_SET, .tid = n, .seed = n, .rmpp = true,
		     .length = length);
	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		IBA_ASSERT_COUNT(rig->test, &ends[i]->log.count, n + 1);
		IBA_ASSERT_COUNT(rig->test, &ends[i]->completions, n + 1);
		IBA_ASSERT_COUNT(rig->test, &ends[i]->statuses[FSUCCESS], n + 1);
		iba_expect_data(rig->test, iba_rig_message(&ends[i]->log, n), n, length);
	}
	iba_rig_tap(rig, NULL, NULL);
	run->exchange++;
	return run->seen;
}

static const u32 short_lengths[] = { 1, 4 * IBA_VENDOR_DATA };

static void describe_length(const u32 *length, char *text)
{
	snprintf(text, KUNIT_PARAM_DESC_SIZE, "%u bytes", *length);
}

KUNIT_ARRAY_PARAM(short_length, short_lengths, describe_length);

static void each_packet_in_turn(struct kunit *test)
{
	struct mishaps *run = kunit_kzalloc(test, sizeof(*run), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	u32 length = *(const u32 *)test->param_value, first, second;

	KUNIT_ASSERT_NOT_NULL(test, run);
	run->client = end_create(rig, 0);
	run->server = end_create(rig, 1);
	run->server->config.reply_length = length;

	/* Each loop ends at the first packet that the exchange does not have. */
	for (first = 0; first < MOST_PACKETS; first++) {
		u64 victim = BIT_ULL(first);

		if (exchange(run, victim, IBA_SOFTHCA_DROP) <= first)
			break;
		exchange(run, victim, IBA_SOFTHCA_DUPLICATE);
		exchange(run, victim, IBA_SOFTHCA_DELAY);
		for (second = first + 1; second < MOST_PACKETS; second++)
			if (exchange(run, victim | BIT_ULL(second), IBA_SOFTHCA_DROP) <= second)
				break;
	}
	KUNIT_EXPECT_GE(test, first, 2 * (DIV_ROUND_UP(length, IBA_VENDOR_DATA) + 1));

	/* Lets the last delayed packet in before the last count. */
	msleep(50);
	exchange(run, 0, IBA_SOFTHCA_PASS);
	iba_rig_expect_counted(rig, "rmpp_aborts_sent", 0);
	kunit_info(test, "%u exchanges of %u packets\n", run->exchange, first);
}

static struct kunit_case rmpp_loss_cases[] = {
	KUNIT_CASE_SLOW(a_bad_link_between_two_of_ours),
	KUNIT_CASE_SLOW(a_bad_link_to_linux),
	KUNIT_CASE_PARAM_ATTR(each_packet_in_turn, short_length_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	{}
};

static struct kunit_suite rmpp_loss_suite = {
	.name = "rmpp_loss",
	.test_cases = rmpp_loss_cases,
};

kunit_test_suite(rmpp_loss_suite);

MODULE_DESCRIPTION("Tests of RMPP's recovery from loss");
MODULE_LICENSE("Dual BSD/GPL");
