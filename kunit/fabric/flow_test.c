// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flow control: bursts, slow receivers and fairness.
 */
#include <linux/module.h>

#include "kunit/support/burst.h"
#include "kunit/support/way.h"

#define BURST		(IBA_SLOW_KERNEL ? 1500 : 20000)
/* What ib_mad keeps posted on a port. */
#define RECV_QUEUE	512

static struct iba_rig *rig_unless_slow(struct kunit *test, unsigned int nodes)
{
	iba_skip_if_slow(test);
	return iba_rig_create(test, nodes, NULL);
}

/* For consumers that hold requests back, and so their answers, for as long as the machine takes. */
static struct iba_rig *patient_rig(struct kunit *test, unsigned int nodes)
{
	iba_set_param(test, "response_timeout_ms", 3600 * MSEC_PER_SEC);
	return rig_unless_slow(test, nodes);
}

static u64 arrivals(struct iba_softhca_port *port)
{
	struct iba_softhca_counters counters;

	iba_softhca_port_counters(port, &counters);
	return counters.delivered + counters.overruns;
}

/* The responder's port is slow, and does nothing at all while a burst is being posted. */
static void a_burst_that_plain_ib_mad_cannot_carry(struct kunit *test)
{
	const u32 control_burst = 2 * RECV_QUEUE;
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_softhca_port *slow = iba_rig_port(rig, 1);
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
	struct iba_rig_peer *control =
		iba_rig_peer(rig, 0, IBA_RIG_PLAIN, .methods = { MMTHD_SET });
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, BURST);
	u32 i, lost, served;

	iba_softhca_set_recv_cost(slow, 20 * NSEC_PER_USEC);
	iba_softhca_stall(slow, true);
	for (i = 0; i < control_burst; i++)
		iba_rig_peer_post(control, .dlid = 2, .method = MMTHD_GET, .tid = i);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(arrivals(slow) == control_burst));
	lost = iba_wire_counters(rig).overruns;
	iba_softhca_stall(slow, false);
	KUNIT_EXPECT_GT(test, lost, 0);
	served = control_burst - lost;
	IBA_ASSERT_COUNT(test, &control->log.count, served);
	iba_rig_peer_close(control);
	kunit_info(test, "figure: plain ib_mad lost %u of %u\n", lost, control_burst);

	/* The stall lasts as long as the machine takes to post. */
	iba_set_param(test, "response_timeout_ms", 3600 * MSEC_PER_SEC);
	iba_softhca_stall(slow, true);
	post_burst(client, BURST, 1, .dlid = 2);
	iba_softhca_stall(slow, false);
	expect_all_answered(client, BURST, 0);
	IBA_ASSERT_COUNT(test, &server->log.count, served + BURST);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, lost);
}

/* Each burst is longer than a registration's queue of unsolicited messages. */
static void a_burst_whose_consumers_sleep(struct kunit *test)
{
	const u32 count = 5000;
	struct iba_rig *rig = rig_unless_slow(test, 2);
	struct iba_rig_consumer *server =
		iba_end(rig, 1, IBA_RIG_PLAIN, TALLIED(rig->test), .elements = 512);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, count);

	tally_of(server)->nap_every = 100;
	tally_of(client)->nap_every = 50;
	post_burst(client, count, 1, .dlid = 2);
	expect_all_answered(client, count, 0);
	IBA_ASSERT_COUNT(test, &server->log.count, count);
}

#define TRANSFERS	256
#define TRANSFER_BYTES	SZ_64K

static struct iba_rig_consumer *bulk_end(struct iba_rig *rig, unsigned int node, u32 bytes)
{
	return iba_end(rig, node, IBA_RIG_VENDOR, TALLIED(rig->test), .sar = true,
		       .elements = TRANSFERS, .buffer_size = IBA_HEADERS_MAX + bytes);
}

/* Half of them are requests and half responses, and all go to one slow port. */
static void concurrent_transfers(struct kunit *test)
{
	struct iba_rig *rig = rig_unless_slow(test, 2);
	struct iba_rig_consumer *sink = bulk_end(rig, 0, IB_MAD_BLOCK_SIZE);
	struct iba_rig_consumer *source = bulk_end(rig, 1, TRANSFER_BYTES);
	const u32 half = TRANSFERS / 2;
	u32 i, whole = 0;

	source->config.reply_rmpp = true;
	source->config.reply_length = TRANSFER_BYTES;
	iba_softhca_set_recv_cost(iba_rig_port(rig, 0), 20 * NSEC_PER_USEC);
	post_burst(source, half, 1, .from = 1, .dlid = 1, .rmpp = true, .length = TRANSFER_BYTES);
	post_burst(sink, half, 1, .dlid = 2);

	expect_all_answered(sink, half, half);
	expect_all_answered(source, half, half);
	for (i = 0; i < TRANSFERS; i++)
		whole += iba_rig_message(&sink->log, i)->data_length == TRANSFER_BYTES;
	KUNIT_EXPECT_EQ(test, whole, TRANSFERS);
	/* No packet need be lost, so a timer that fires often has mistaken the queue for loss. */
	KUNIT_EXPECT_LT(test, iba_rig_counted(rig, "retransmits"),
			TRANSFERS * (TRANSFER_BYTES / IBA_VENDOR_DATA) / 10);
	kunit_info(test, "figure: %llu packets, %llu sent again, %llu overruns\n",
		   iba_wire_counters(rig).sent, iba_rig_counted(rig, "retransmits"),
		   iba_wire_counters(rig).overruns);
}

/* Linux takes 2 s over each lost packet, so neither port may be overrun. */
static void concurrent_transfers_from_linux(struct kunit *test)
{
	const u32 length = TRANSFER_BYTES / 4;
	struct iba_rig *rig = rig_unless_slow(test, 2);
	struct iba_rig_consumer *sink = bulk_end(rig, 0, IB_MAD_BLOCK_SIZE);
	struct iba_rig_peer *source =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true,
			     .reply = true, .reply_rmpp = true, .reply_length = length,
			     .reply_retries = 8);
	u32 i;

	iba_softhca_set_recv_cost(iba_rig_port(rig, 0), 20 * NSEC_PER_USEC);
	post_burst(sink, TRANSFERS, 1, .dlid = 2);
	expect_all_answered(sink, TRANSFERS, 0);
	for (i = 0; i < TRANSFERS; i++)
		KUNIT_EXPECT_EQ(test, iba_rig_message(&sink->log, i)->data_length, length);
	IBA_ASSERT_COUNT(test, &source->sent, TRANSFERS);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, 0);
}

static void flood_each_other(struct kunit *test, u32 count, struct iba_rig_mad mad)
{
	struct iba_rig *rig = patient_rig(test, 2);
	struct iba_rig_consumer *ends[2];
	unsigned int node;

	for (node = 0; node < 2; node++) {
		ends[node] = iba_end(rig, node, IBA_RIG_VENDOR, TALLIED(rig->test), .sar = true,
				     .elements = count + 512, .buffer_size = SZ_1K,
				     .reply_rmpp = mad.rmpp, .reply_length = mad.length);
		iba_rig_block(ends[node], true);
	}
	for (node = 0; node < 2; node++) {
		mad.from = node;
		mad.dlid = 2 - node;
		burst_post(ends[node], count, 1, mad);
	}
	for (node = 0; node < 2; node++)
		iba_rig_block(ends[node], false);
	for (node = 0; node < 2; node++)
		expect_all_answered(ends[node], count, count);
}

static void two_ends_flood_each_other(struct kunit *test)
{
	flood_each_other(test, 5000, (struct iba_rig_mad){});
}

static void two_ends_flood_each_other_by_rmpp(struct kunit *test)
{
	flood_each_other(test, 400, (struct iba_rig_mad){ .rmpp = true, .length = 500 });
}

struct turns {
	atomic_t sent;
	u32 latecomer_done_at;
};

static enum iba_softhca_verdict answer_in_turn(void *context, struct iba_softhca_packet *packet)
{
	const struct ib_mad_hdr *mad = packet->data;
	struct turns *turns = context;
	u32 sent = atomic_inc_return(&turns->sent);

	if (mad->method == MMTHD_SET)
		turns->latecomer_done_at = sent;
	iba_rig_answer(packet, 0);
	return IBA_SOFTHCA_DROP;
}

static void registrations_take_turns(struct kunit *test)
{
	const u32 many = 2000, few = 100;
	struct turns *turns = burst_alloc(test, sizeof(*turns));
	struct iba_rig *rig = rig_unless_slow(test, 1);
	struct iba_rig_consumer *hog = burst_client(rig, IBA_RIG_PLAIN, many);
	struct iba_rig_consumer *latecomer = burst_client(rig, IBA_RIG_PLAIN, few);
	u32 before;

	iba_rig_tap(rig, answer_in_turn, turns);
	iba_softhca_stall(iba_rig_port(rig, 0), true);
	post_burst(hog, many, 1, .dlid = IBA_RIG_FAR_LID);
	post_burst(latecomer, few, 1, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SET);
	before = atomic_read(&turns->sent);
	iba_softhca_stall(iba_rig_port(rig, 0), false);

	expect_all_answered(hog, many, 0);
	expect_all_answered(latecomer, few, 0);
	KUNIT_EXPECT_LT(test, before, RECV_QUEUE);
	KUNIT_EXPECT_LE(test, turns->latecomer_done_at, before + 2 * few + 1);
}

/* A real peer, so that its receive queue counts too. */
static void a_burst_to_one_slow_peer(struct kunit *test)
{
	const u32 count = IBA_SLOW_KERNEL ? 600 : 3000;
	struct iba_rig *rig = way_rig(test, 2);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, count);
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);

	iba_softhca_set_recv_cost(iba_rig_port(rig, 1), 200 * NSEC_PER_USEC);
	post_burst(client, count, 1, .dlid = 2);
	expect_all_answered(client, count, 0);
	IBA_ASSERT_COUNT(test, &server->log.count, count);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, 0);
	expect_way(rig);
}

/* Each peer's window is small, but together they would overrun our own port. */
static void many_peers_answer_one_slow_port(struct kunit *test)
{
	const u32 count = 3000, peers = 2000;
	struct iba_rig_consumer *client;
	struct iba_rig *rig;

	iba_skip_if_slow(test);
	rig = way_rig(test, 1);
	client = burst_client(rig, IBA_RIG_PLAIN, count);
	iba_rig_tap(rig, answer_all, NULL);
	iba_softhca_set_recv_cost(iba_rig_port(rig, 0), 200 * NSEC_PER_USEC);
	post_burst(client, count, peers, .dlid = BURST_LID);
	expect_all_answered(client, count, 0);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, 0);
	expect_way(rig);
}

static enum iba_softhca_verdict answer_and_pause(void *pause, struct iba_softhca_packet *packet)
{
	pause_count(pause, packet);
	return answer_all(NULL, packet);
}

/* The pause comes when windows have grown, and round trips are known to be short. */
static void our_port_pauses(struct kunit *test, u32 peers)
{
	const u32 count = 5000;
	struct pause *pause = burst_alloc(test, sizeof(*pause));
	struct iba_rig_consumer *client;
	struct iba_rig *rig;

	iba_skip_if_slow(test);
	rig = way_rig(test, 1);
	client = burst_client(rig, IBA_RIG_PLAIN, count);
	pause->at = count / 5;
	iba_rig_tap(rig, answer_and_pause, pause);
	post_burst(client, count, peers, .dlid = BURST_LID);
	pause_wait(test, pause);
	msleep(200);
	iba_softhca_stall(iba_rig_port(rig, 0), false);

	KUNIT_ASSERT_EQ(test, iba_wire_counters(rig).overruns, 0);
	expect_all_answered(client, count, 0);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).sent, count);
	expect_way(rig);
}

static void our_port_pauses_among_100_peers(struct kunit *test)
{
	our_port_pauses(test, 100);
}

static void our_port_pauses_among_5000_peers(struct kunit *test)
{
	our_port_pauses(test, 5000);
}

static enum iba_softhca_verdict lose_reports(void *unused, struct iba_softhca_packet *packet)
{
	const struct ib_mad_hdr *mad = packet->data;

	return mad->method == MMTHD_REPORT ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

static void responses_and_acks_pass_waiting_requests(struct kunit *test)
{
	const u32 count = 2000, length = 1500;
	struct iba_rig *rig = rig_unless_slow(test, 2);
	struct iba_rig_consumer *ours = iba_end(rig, 0, IBA_RIG_VENDOR, .sar = true,
						.elements = count + 1, .reply_rmpp = true,
						.reply_length = length);
	struct iba_rig_peer *theirs =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true);

	iba_rig_tap(rig, lose_reports, NULL);
	post_burst(ours, count, 1, .dlid = 2, .method = MMTHD_REPORT);
	iba_rig_peer_post(theirs, .dlid = 1, .method = MMTHD_GET, .seed = 9, .rmpp = true,
			  .length = length);
	iba_expect_data(test, iba_rig_message(&theirs->log, 0), 9, length);
	KUNIT_EXPECT_LT(test, iba_wire_counters(rig).lost, count / 2);
}

static void requests_wait_at_max_recv_bytes(struct kunit *test)
{
	const u32 count = 1000;
	struct iba_rig *rig = rig_unless_slow(test, 1);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, count);

	iba_set_param(test, "max_recv_bytes", SZ_256K);
	iba_rig_tap(rig, answer_all, NULL);
	iba_rig_block(client, true);
	post_burst(client, count, 1, .dlid = IBA_RIG_FAR_LID);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_wire_counters(rig).sent > SZ_128K / sizeof(MAD)));
	msleep(500);
	KUNIT_EXPECT_LE(test, iba_wire_counters(rig).sent, 2 * SZ_256K / sizeof(MAD));

	iba_rig_block(client, false);
	expect_all_answered(client, count, 0);
}

static struct kunit_case flow_cases[] = {
	KUNIT_CASE_SLOW(a_burst_that_plain_ib_mad_cannot_carry),
	KUNIT_CASE_SLOW(a_burst_whose_consumers_sleep),
	KUNIT_CASE_SLOW(concurrent_transfers),
	KUNIT_CASE_SLOW(concurrent_transfers_from_linux),
	KUNIT_CASE_SLOW(two_ends_flood_each_other),
	KUNIT_CASE_SLOW(two_ends_flood_each_other_by_rmpp),
	KUNIT_CASE(registrations_take_turns),
	EACH_WAY_SLOW(a_burst_to_one_slow_peer),
	EACH_WAY_SLOW(many_peers_answer_one_slow_port),
	EACH_WAY_SLOW(our_port_pauses_among_100_peers),
	EACH_WAY_SLOW(our_port_pauses_among_5000_peers),
	KUNIT_CASE(responses_and_acks_pass_waiting_requests),
	KUNIT_CASE(requests_wait_at_max_recv_bytes),
	{}
};

static struct kunit_suite flow_suite = {
	.name = "flow",
	.test_cases = flow_cases,
};

kunit_test_suite(flow_suite);

MODULE_DESCRIPTION("Tests of flow control");
MODULE_LICENSE("Dual BSD/GPL");
