// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flow control: bursts, slow receivers, dead peers and fairness.
 */
#include <linux/bitmap.h>
#include <linux/module.h>
#include <linux/sort.h>

#include "kunit/support/rig.h"

/* The tests of dead peers post this many on every kernel. */
#define MANY		50000
#define BURST		(IBA_SLOW_KERNEL ? 1500 : MANY)
#define DEAD_LIDS	2000
#define FIRST_DEAD_LID	0x1000
#define LIST_LENGTH	1000
/* What ib_mad keeps posted on a port. */
#define RECV_QUEUE	512
#define WAITING_SENDS	1024
#define ROUND_TRIPS	101

/* One bit for each TID, so that a repeated event cannot make up for a missing one. */
struct tally {
	DECLARE_BITMAP(completed, MANY);
	DECLARE_BITMAP(answered, MANY);
	unsigned int nap_every;
};

static void tally_mark(unsigned long *bits, u64 tid)
{
	if (tid < MANY)
		__set_bit(tid, bits);
}

static bool tally_sent(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	struct tally *tally = consumer->config.priv;

	for (; list; list = (IBT_DGRM_ELEMENT *)list->Element.pNextElement)
		if (MAD_IS_REQUEST(GsiDgrmGetSendMad(list)))
			tally_mark(tally->completed, GsiDgrmGetSendMad(list)->common.TransactionID);
	return false;
}

static FSTATUS tally_receive(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			     const struct iba_rig_message *message)
{
	unsigned int count = atomic_read(&consumer->log.count);
	struct tally *tally = consumer->config.priv;

	if (MAD_IS_RESPONSE(message) &&
	    message->common.AttributeModifier == message->common.TransactionID)
		tally_mark(tally->answered, message->common.TransactionID);
	if (tally->nap_every && count % tally->nap_every == 0)
		msleep(count ? 1 : 500);
	return FCOMPLETED;
}

static struct tally *tally_create(struct kunit *test)
{
	struct tally *tally = kunit_kzalloc(test, sizeof(*tally), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, tally);
	return tally;
}

/* In a consumer's configuration, so that the tally is older and outlasts it. */
#define TALLIED(test) \
	.priv = tally_create(test), .on_sent = tally_sent, .on_receive = tally_receive

static struct tally *tally_of(struct iba_rig_consumer *consumer)
{
	return consumer->config.priv;
}

static struct iba_rig_consumer *class_client_create(struct iba_rig *rig, u8 mgmt_class,
						    u32 elements)
{
	return iba_rig_consumer(rig, mgmt_class, TALLIED(rig->test), .elements = elements,
				.buffer_size = IB_MAD_BLOCK_SIZE);
}

static struct iba_rig_consumer *client_create(struct iba_rig *rig, u32 elements)
{
	return class_client_create(rig, IBA_RIG_PLAIN, elements);
}

/* Nothing times out unless a test says so, however loaded the machine is. */
static struct iba_rig *patient_rig(struct kunit *test, unsigned int nodes)
{
	iba_set_param(test, "response_timeout_ms", 3600 * MSEC_PER_SEC);
	return iba_rig_create(test, nodes, NULL);
}

static struct iba_rig *patient_rig_unless_slow(struct kunit *test, unsigned int nodes)
{
	iba_skip_if_slow(test);
	return patient_rig(test, nodes);
}

/* Posts @count of @mad as lists, with TIDs from @mad.tid, to @lids LIDs from @mad.dlid in turn. */
static void post_burst(struct iba_rig_consumer *consumer, u32 count, u32 lids,
		       struct iba_rig_mad mad)
{
	IBT_DGRM_ELEMENT *list = NULL, *last = NULL, *dgrm;
	u32 first_lid = mad.dlid, i;

	mad.method = mad.method ?: MMTHD_GET;
	for (i = 0; i < count; i++, mad.tid++, last = dgrm) {
		mad.dlid = first_lid + i % lids;
		mad.seed = mad.tid;
		dgrm = iba_rig_dgrm_or_abort(consumer, &mad);
		if (list)
			last->Element.pNextElement = &dgrm->Element;
		list = list ?: dgrm;
		if ((i + 1) % LIST_LENGTH && i + 1 < count)
			continue;
		iba_post_dgrm(consumer, list);
		list = NULL;
		cond_resched();
	}
}

/* The consumer has asked @count times, and has answered @replies requests itself. */
static void expect_all_answered(struct iba_rig_consumer *consumer, u32 count, u32 replies)
{
	struct kunit *test = consumer->rig->test;

	IBA_ASSERT_COUNT(test, &consumer->log.count, count + replies);
	IBA_ASSERT_COUNT(test, &consumer->statuses[FSUCCESS], count + replies);
	KUNIT_EXPECT_EQ(test, bitmap_weight(tally_of(consumer)->answered, MANY), count);
	KUNIT_EXPECT_EQ(test, atomic_read(&consumer->log.corrupt), 0);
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
	struct iba_rig *rig = patient_rig(test, 2);
	struct iba_softhca_port *slow = iba_rig_port(rig, 1);
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
	struct iba_rig_peer *control =
		iba_rig_peer(rig, 0, IBA_RIG_PLAIN, .methods = { MMTHD_SET });
	struct iba_rig_consumer *client = client_create(rig, BURST);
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
	kunit_info(test, "plain ib_mad lost %u of %u\n", lost, control_burst);

	iba_softhca_stall(slow, true);
	post_burst(client, BURST, 1, (struct iba_rig_mad){ .dlid = 2 });
	iba_softhca_stall(slow, false);
	expect_all_answered(client, BURST, 0);
	IBA_ASSERT_COUNT(test, &server->log.count, served + BURST);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, lost);
}

/* Each burst is longer than a registration's queue of unsolicited messages. */
static void a_burst_whose_consumers_sleep(struct kunit *test)
{
	const u32 count = 5000;
	struct iba_rig *rig = patient_rig_unless_slow(test, 2);
	struct iba_rig_consumer *server =
		iba_end(rig, 1, IBA_RIG_PLAIN, TALLIED(rig->test), .elements = 512);
	struct iba_rig_consumer *client = client_create(rig, count);

	tally_of(server)->nap_every = 100;
	tally_of(client)->nap_every = 50;
	post_burst(client, count, 1, (struct iba_rig_mad){ .dlid = 2 });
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
	struct iba_rig *rig = patient_rig_unless_slow(test, 2);
	struct iba_rig_consumer *sink = bulk_end(rig, 0, IB_MAD_BLOCK_SIZE);
	struct iba_rig_consumer *source = bulk_end(rig, 1, TRANSFER_BYTES);
	const u32 half = TRANSFERS / 2;
	u32 i, whole = 0;

	source->config.reply_rmpp = true;
	source->config.reply_length = TRANSFER_BYTES;
	iba_softhca_set_recv_cost(iba_rig_port(rig, 0), 20 * NSEC_PER_USEC);
	post_burst(source, half, 1, (struct iba_rig_mad){
		.from = 1, .dlid = 1, .rmpp = true, .length = TRANSFER_BYTES });
	post_burst(sink, half, 1, (struct iba_rig_mad){ .dlid = 2 });

	expect_all_answered(sink, half, half);
	expect_all_answered(source, half, half);
	for (i = 0; i < TRANSFERS; i++)
		whole += iba_rig_message(&sink->log, i)->data_length == TRANSFER_BYTES;
	KUNIT_EXPECT_EQ(test, whole, TRANSFERS);
	/* No packet need be lost, so a timer that fires often has mistaken the queue for loss. */
	KUNIT_EXPECT_LT(test, iba_rig_counted(rig, "retransmits"),
			TRANSFERS * (TRANSFER_BYTES / IBA_VENDOR_DATA) / 10);
	kunit_info(test, "%llu packets, %llu sent again, %llu overruns\n",
		   iba_wire_counters(rig).sent, iba_rig_counted(rig, "retransmits"),
		   iba_wire_counters(rig).overruns);
}

/* Linux takes 2 s over each lost packet, so neither port may be overrun. */
static void concurrent_transfers_from_linux(struct kunit *test)
{
	const u32 length = TRANSFER_BYTES / 4;
	struct iba_rig *rig = patient_rig_unless_slow(test, 2);
	struct iba_rig_consumer *sink = bulk_end(rig, 0, IB_MAD_BLOCK_SIZE);
	struct iba_rig_peer *source =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true,
			     .reply = true, .reply_rmpp = true, .reply_length = length,
			     .reply_retries = 8);
	u32 i;

	iba_softhca_set_recv_cost(iba_rig_port(rig, 0), 20 * NSEC_PER_USEC);
	post_burst(sink, TRANSFERS, 1, (struct iba_rig_mad){ .dlid = 2 });
	expect_all_answered(sink, TRANSFERS, 0);
	for (i = 0; i < TRANSFERS; i++)
		KUNIT_EXPECT_EQ(test, iba_rig_message(&sink->log, i)->data_length, length);
	IBA_ASSERT_COUNT(test, &source->sent, TRANSFERS);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, 0);
}

static void flood_each_other(struct kunit *test, u32 count, struct iba_rig_mad mad)
{
	struct iba_rig *rig = patient_rig_unless_slow(test, 2);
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
		post_burst(ends[node], count, 1, mad);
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

static int compare_times(const void *a, const void *b)
{
	return *(const s32 *)a - *(const s32 *)b;
}

/* Each query has one try, so it fails if it has to wait for a timeout. Gives microseconds. */
static s32 median_round_trip(struct iba_rig_consumer *client, u32 lid, const char *when)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), .timeout_ms = IBA_TEST_TIMEOUT_MS };
	IBT_DGRM_ELEMENT *request = iba_rig_dgrm(client, .dlid = lid, .method = MMTHD_GET);
	struct kunit *test = client->rig->test;
	FSTATUS status = FSUCCESS;
	struct iba_gsi_answer answer;
	s32 times[ROUND_TRIPS], first;
	unsigned int i;

	for (i = 0; i < ROUND_TRIPS && status == FSUCCESS; i++) {
		ktime_t start = ktime_get();

		status = iba_gsi_query_wait(client->service, request, &attr, &answer);
		times[i] = ktime_us_delta(ktime_get(), start);
		iba_gsi_answer_free(&answer);
	}
	iba_gsi_dgrm_pool_put(request);
	IBA_RIG_ASSERT_OK(test, status);

	first = times[0];
	sort(times, ROUND_TRIPS, sizeof(*times), compare_times, NULL);
	kunit_info(test, "round trip %s: first %d us, median %d, longest %d\n", when, first,
		   times[ROUND_TRIPS / 2], times[ROUND_TRIPS - 1]);
	return times[ROUND_TRIPS / 2];
}

/* Class SA, since newer kernels ration its waiting sends. */
static void live_beside_dead(struct kunit *test, u32 dead_lids)
{
	struct iba_rig *rig = patient_rig(test, 3);
	struct iba_rig_consumer *client = class_client_create(rig, MCLASS_SUBN_ADM, MANY + 1);
	struct iba_rig_consumer *other = class_client_create(rig, MCLASS_SUBN_ADM, LIST_LENGTH);
	unsigned int node;
	int left;

	for (node = 1; node <= 2; node++)
		iba_rig_peer(rig, node, MCLASS_SUBN_ADM, .methods = { MMTHD_GET }, .reply = true);
	median_round_trip(client, 2, "when idle");

	post_burst(client, MANY, dead_lids, (struct iba_rig_mad){ .dlid = FIRST_DEAD_LID });
	median_round_trip(client, 2, "to a known peer");
	median_round_trip(client, 3, "to a new peer");

	/* A pause makes the live peer's requests overdue too, and more of them. */
	iba_softhca_stall(iba_rig_port(rig, 1), true);
	post_burst(other, LIST_LENGTH, 2, (struct iba_rig_mad){ .dlid = 2 });
	msleep(100);
	iba_softhca_stall(iba_rig_port(rig, 1), false);
	expect_all_answered(other, LIST_LENGTH, 0);
	KUNIT_EXPECT_LT_MSG(test, atomic_read(&client->statuses[FSUCCESS]), MANY / 2,
			    "the dead requests no longer wait");
	KUNIT_EXPECT_EQ(test, atomic_read(&client->statuses[FTIMEOUT]), 0);

	iba_set_param(test, "response_timeout_ms", 100);
	IBA_ASSERT_COUNT(test, &client->completions, MANY / LIST_LENGTH);
	left = atomic_read(&client->statuses[FSUCCESS]);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->statuses[FTIMEOUT]), MANY - left);
	KUNIT_EXPECT_EQ(test, bitmap_weight(tally_of(client)->completed, MANY), MANY);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).unroutable, left);
	kunit_info(test, "%d dead requests left, and %d timed out in the queue\n", left,
		   MANY - left);
}

static void a_live_peer_beside_a_dead_one(struct kunit *test)
{
	live_beside_dead(test, 1);
}

static void a_live_peer_beside_many_dead_ones(struct kunit *test)
{
	live_beside_dead(test, DEAD_LIDS);
}

#define SEND_COST_US	500

static enum iba_softhca_verdict send_slowly(void *sent, struct iba_softhca_packet *packet)
{
	udelay(SEND_COST_US);
	atomic_inc(sent);
	return IBA_SOFTHCA_DROP;
}

/* At this cost, the rate that the timers allow would keep a CPU busy. */
static void dead_peers_leave_a_slow_host_its_time(struct kunit *test)
{
	const u32 peers = 100, count = 20 * peers;
	atomic_t *sent = kunit_kzalloc(test, sizeof(*sent), GFP_KERNEL);
	struct iba_rig *rig = patient_rig_unless_slow(test, 1);
	struct iba_rig_consumer *client = client_create(rig, peers + count);
	ktime_t start;

	KUNIT_ASSERT_NOT_NULL(test, sent);
	post_burst(client, peers, peers, (struct iba_rig_mad){ .dlid = FIRST_DEAD_LID });
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_rig_counted(rig, "requests_overdue") == peers));

	iba_rig_tap(rig, send_slowly, sent);
	start = ktime_get();
	post_burst(client, count, peers,
		   (struct iba_rig_mad){ .dlid = FIRST_DEAD_LID, .tid = peers });
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(sent) >= peers / 2));
	KUNIT_EXPECT_LT(test, 10 * SEND_COST_US * (s64)atomic_read(sent),
			ktime_us_delta(ktime_get(), start));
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
	struct turns *turns = kunit_kzalloc(test, sizeof(*turns), GFP_KERNEL);
	struct iba_rig *rig = patient_rig_unless_slow(test, 1);
	struct iba_rig_consumer *hog = client_create(rig, many);
	struct iba_rig_consumer *latecomer = client_create(rig, few);
	u32 before;

	KUNIT_ASSERT_NOT_NULL(test, turns);
	iba_rig_tap(rig, answer_in_turn, turns);
	iba_softhca_stall(iba_rig_port(rig, 0), true);
	post_burst(hog, many, 1, (struct iba_rig_mad){ .dlid = IBA_RIG_FAR_LID });
	post_burst(latecomer, few, 1,
		   (struct iba_rig_mad){ .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SET });
	before = atomic_read(&turns->sent);
	iba_softhca_stall(iba_rig_port(rig, 0), false);

	expect_all_answered(hog, many, 0);
	expect_all_answered(latecomer, few, 0);
	KUNIT_EXPECT_LT(test, before, RECV_QUEUE);
	KUNIT_EXPECT_LE(test, turns->latecomer_done_at, before + 2 * few + 1);
}

static enum iba_softhca_verdict answer_all(void *unused, struct iba_softhca_packet *packet)
{
	iba_rig_answer(packet, 0);
	return IBA_SOFTHCA_DROP;
}

/* Each peer's window is small, but together they would overrun our own port. */
static void many_peers_answer_one_slow_port(struct kunit *test)
{
	const u32 count = 4000, peers = 200;
	struct iba_rig *rig = patient_rig_unless_slow(test, 1);
	struct iba_rig_consumer *client = client_create(rig, count);

	iba_rig_tap(rig, answer_all, NULL);
	iba_softhca_set_recv_cost(iba_rig_port(rig, 0), 200 * NSEC_PER_USEC);
	post_burst(client, count, peers, (struct iba_rig_mad){ .dlid = IBA_RIG_FAR_LID });
	expect_all_answered(client, count, 0);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, 0);
}

/* The answers wait in our own queue for so long that their requests become overdue. */
static void many_peers_answer_a_port_that_pauses(struct kunit *test)
{
	const u32 count = 2000, peers = 200;
	struct iba_rig *rig = patient_rig_unless_slow(test, 1);
	struct iba_rig_consumer *client = client_create(rig, peers + count);
	struct iba_softhca_port *port = iba_rig_port(rig, 0);
	u64 seen;
	u32 i;

	iba_rig_tap(rig, answer_all, NULL);
	/* One at a time, so that each is known for a short round trip. */
	for (i = 0; i < peers; i++) {
		post_burst(client, 1, 1,
			   (struct iba_rig_mad){ .dlid = IBA_RIG_FAR_LID + i, .tid = i });
		IBA_ASSERT_COUNT(test, &client->log.count, i + 1);
	}

	iba_softhca_stall(port, true);
	post_burst(client, count, peers,
		   (struct iba_rig_mad){ .dlid = IBA_RIG_FAR_LID, .tid = peers });
	do {
		seen = arrivals(port);
		usleep_range(10 * USEC_PER_MSEC, 11 * USEC_PER_MSEC);
	} while (arrivals(port) != seen && !iba_wire_counters(rig).overruns);
	iba_softhca_stall(port, false);

	KUNIT_EXPECT_GT(test, iba_rig_counted(rig, "requests_overdue"), 0);
	KUNIT_ASSERT_EQ(test, iba_wire_counters(rig).overruns, 0);
	expect_all_answered(client, peers + count, 0);
}

struct postponed {
	atomic_t count;
	struct iba_rig_response responses[WAITING_SENDS + 200];
};

static enum iba_softhca_verdict postpone(void *context, struct iba_softhca_packet *packet)
{
	struct postponed *postponed = context;
	unsigned int index = atomic_read(&postponed->count);

	if (index < ARRAY_SIZE(postponed->responses))
		iba_rig_response_init(&postponed->responses[index], packet, 0);
	atomic_inc_return_release(&postponed->count);
	return IBA_SOFTHCA_DROP;
}

/* ib_mad delivers a response only to a waiting send, so late answers count those. */
static void waiting_sends_are_bounded(struct kunit *test)
{
	struct postponed *postponed = kunit_kzalloc(test, sizeof(*postponed), GFP_KERNEL);
	const u32 count = ARRAY_SIZE(postponed->responses);
	struct iba_rig *rig = patient_rig_unless_slow(test, 1);
	struct iba_rig_consumer *client = client_create(rig, count);
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, postponed);
	iba_rig_tap(rig, postpone, postponed);
	post_burst(client, count, count, (struct iba_rig_mad){ .dlid = FIRST_DEAD_LID });
	IBA_ASSERT_COUNT(test, &postponed->count, count);

	for (i = 0; i < count; i++) {
		const struct iba_softhca_packet *wire = &postponed->responses[i].wire;

		KUNIT_ASSERT_TRUE(test, iba_test_wait(!iba_softhca_inject(wire->from, wire)));
	}
	IBA_ASSERT_COUNT(test, &client->log.count,
			 count - iba_rig_counted(rig, "requests_evicted"));
	KUNIT_EXPECT_LE(test, atomic_read(&client->log.count), WAITING_SENDS);
	KUNIT_EXPECT_GT(test, atomic_read(&client->log.count), WAITING_SENDS / 2);
}

static enum iba_softhca_verdict lose_reports(void *unused, struct iba_softhca_packet *packet)
{
	const struct ib_mad_hdr *mad = packet->data;

	return mad->method == MMTHD_REPORT ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

static void responses_and_acks_pass_waiting_requests(struct kunit *test)
{
	const u32 count = 2000, length = 1500;
	struct iba_rig *rig = patient_rig_unless_slow(test, 2);
	struct iba_rig_consumer *ours = iba_end(rig, 0, IBA_RIG_VENDOR, .sar = true,
						.elements = count + 1, .reply_rmpp = true,
						.reply_length = length);
	struct iba_rig_peer *theirs =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true);

	iba_rig_tap(rig, lose_reports, NULL);
	post_burst(ours, count, 1, (struct iba_rig_mad){ .dlid = 2, .method = MMTHD_REPORT });
	iba_rig_peer_post(theirs, .dlid = 1, .method = MMTHD_GET, .seed = 9, .rmpp = true,
			  .length = length);
	iba_expect_data(test, iba_rig_message(&theirs->log, 0), 9, length);
	KUNIT_EXPECT_LT(test, iba_wire_counters(rig).lost, count / 2);
}

static void requests_wait_at_max_recv_bytes(struct kunit *test)
{
	const u32 count = 1000;
	struct iba_rig *rig = patient_rig_unless_slow(test, 1);
	struct iba_rig_consumer *client = client_create(rig, count);

	iba_set_param(test, "max_recv_bytes", SZ_256K);
	iba_rig_tap(rig, answer_all, NULL);
	iba_rig_block(client, true);
	post_burst(client, count, 1, (struct iba_rig_mad){ .dlid = IBA_RIG_FAR_LID });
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
	KUNIT_CASE_SLOW(a_live_peer_beside_a_dead_one),
	KUNIT_CASE_SLOW(a_live_peer_beside_many_dead_ones),
	KUNIT_CASE(dead_peers_leave_a_slow_host_its_time),
	KUNIT_CASE(registrations_take_turns),
	KUNIT_CASE_SLOW(many_peers_answer_one_slow_port),
	KUNIT_CASE_SLOW(many_peers_answer_a_port_that_pauses),
	KUNIT_CASE(waiting_sends_are_bounded),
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
