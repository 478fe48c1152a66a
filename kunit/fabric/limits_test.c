// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each limit under siege, while a neighbour's queries go in and out of the same port.
 *
 * A siege has rounds, each of which asks for as much as the limit allows. With
 * full=1 there are ten, against the default limits. Otherwise the limits that are
 * parameters are lowered, and the others get fewer rounds.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "kunit/support/debugfs.h"
#include "kunit/support/rig.h"
#include "kunit/support/stranger.h"

static bool full;
module_param(full, bool, 0444);
MODULE_PARM_DESC(full, "Push the default limits to ten times their values");

#define ROUNDS		10

/* The limits that have no parameter. */
#define MAX_QUEUED	4096
#define MAX_PEERS	4096
#define MAX_LISTENERS	256
#define MAX_BUFFERS	4096
#define STALL_MS	10000

#define NEIGHBOUR_CLASS	(IBA_RIG_VENDOR + 1)
#define NEIGHBOUR_BYTES	1000
/* What the neighbour, the rig's logs and the port's caches, as they fill, may add. */
#define MEMORY_SLACK	(6 * SZ_1M)
/* A loaded host can pause a guest for seconds, and so can a scan of kmemleak's. */
#define LONGEST_QUERY_MS (full ? 5000 : IBA_TEST_TIMEOUT_MS)
/* The flood's packets for each turn of the neighbour's. They fit in the receive queue. */
#define BURST		64
#define FIRST_LID	256
#define DEAD_PEERS	1024

/**
 * struct siege - one test
 * @test: the test
 * @stranger: sends the flood
 * @rig: node 0 is besieged, and node 1 is its neighbour
 * @far_end: node 1
 * @victim: the registration that is flooded
 * @client: the neighbour's registration
 * @thread: makes its queries
 * @queries: those that were answered intact
 * @failure: the status of one that was not
 * @longest_ms: the longest that one took
 * @limit: in the unit of the test
 * @packets: sent so far
 * @serial: for new LIDs and TIDs
 * @round_bytes: memory that each round may add, for what the victim itself has asked for
 * @ceiling: for memory that has no steady level, the most that it may reach
 * @log_lines: those that every 10 s may add
 */
struct siege {
	struct kunit *test;
	struct stranger stranger;
	struct iba_rig *rig;
	struct stranger_node far_end;
	struct iba_rig_consumer *victim;
	struct iba_rig_consumer *client;
	struct task_struct *thread;
	atomic_t queries;
	FSTATUS failure;
	u32 longest_ms;
	u64 limit;
	u64 packets;
	u32 serial;
	long round_bytes;
	long ceiling;
	unsigned int log_lines;
};

static FSTATUS neighbour_query(struct siege *s, unsigned int from)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), 2000, 4 };
	u32 seed = atomic_read(&s->queries);
	struct iba_gsi_answer answer;
	IBT_DGRM_ELEMENT *request;
	FSTATUS status;

	request = iba_rig_dgrm_get(s->client, &(struct iba_rig_mad){
		.from = from, .dlid = iba_rig_lid(s->rig, !from), .method = MMTHD_GET, .seed = seed,
		.rmpp = true, .length = NEIGHBOUR_BYTES,
	});
	status = iba_gsi_query_wait(s->client->service, request, &attr, &answer);
	iba_gsi_dgrm_pool_put(request);
	if (status != FSUCCESS)
		return status;
	if (answer.length != IB_MGMT_VENDOR_HDR + NEIGHBOUR_BYTES ||
	    !iba_rig_matches((void *)answer.mad + IB_MGMT_VENDOR_HDR, NEIGHBOUR_BYTES, seed))
		status = FERROR;
	iba_gsi_answer_free(&answer);
	return status;
}

/* Segmented both ways, and in turn from the besieged port and to it. */
static int neighbour_run(void *arg)
{
	struct siege *s = arg;
	unsigned int from = 0;

	while (!kthread_should_stop()) {
		ktime_t start = ktime_get();
		FSTATUS status = neighbour_query(s, from);

		s->longest_ms = max_t(u32, s->longest_ms, ktime_ms_delta(ktime_get(), start));
		if (status == FSUCCESS)
			atomic_inc(&s->queries);
		else
			WRITE_ONCE(s->failure, status);
		from = !from;
		fsleep((full ? 5 : 30) * USEC_PER_MSEC);
	}
	return 0;
}

static void neighbour_stop(void *arg)
{
	iba_test_thread_stop(((struct siege *)arg)->thread);
}

static struct siege *siege_create(struct kunit *test, struct iba_rig_consumer_config *victim)
{
	struct siege *s = kunit_kzalloc(test, sizeof(*s), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, s);
	s->test = test;
	s->log_lines = 2;
	s->rig = iba_rig_create(test, 2, NULL);
	stranger_init(&s->stranger, s->rig);
	stranger_node_init(&s->far_end, s->rig, 1);
	iba_rig_consumer(s->rig, NEIGHBOUR_CLASS, .flags = GSI_REGISTER_RESPONDER, .sar = true,
			 .methods = { MMTHD_GET }, .reply = true, .reply_rmpp = true,
			 .reply_length = NEIGHBOUR_BYTES);
	s->client = iba_rig_consumer(s->rig, NEIGHBOUR_CLASS, .sar = true);

	victim->mgmt_class = IBA_RIG_VENDOR;
	victim->flags = GSI_REGISTER_RESPONDER;
	victim->sar = true;
	victim->methods[0] = MMTHD_GET;
	victim->port_guid = iba_rig_guid(s->rig, 0);
	s->victim = iba_rig_consumer_create(s->rig, victim);
	return s;
}

#define siege_of(test, ...) siege_create(test, &(struct iba_rig_consumer_config){ __VA_ARGS__ })

/* The value of a parameter, after lowering it for a quick run. */
static u64 limit_of(struct kunit *test, const char *name, const char *quick)
{
	if (!full)
		KUNIT_ASSERT_EQ(test, iba_rig_set_param(test, name, quick), 0);
	return memparse(iba_rig_param(test, name), NULL);
}

/*
 * All that the guest's kernel has in use, whoever counts it or does not. KASAN
 * holds freed memory back, so with it only the module's own counts are checked.
 */
static long memory_in_use(void)
{
	struct sysinfo info;

	if (IS_ENABLED(CONFIG_KASAN))
		return 0;
	kvfree_rcu_barrier();
	rcu_barrier();
	si_meminfo(&info);
	return (info.totalram - info.freeram) * info.mem_unit;
}

/* What an earlier siege made the receive pools grow by would hide this one's growth. */
static long memory_when_idle(struct kunit *test)
{
	long before, now = LONG_MAX;

	if (IS_ENABLED(CONFIG_KASAN))
		return 0;
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_recv_datagrams(test, POOL_TOTAL) <= 256));
	/* A pool stops counting its datagrams before it has freed them. */
	do {
		before = now;
		msleep(200);
		now = memory_in_use();
	} while (now < before - SZ_64K);
	return now;
}

/* One each way. */
static void await_queries(struct siege *s)
{
	int queries = atomic_read(&s->queries) + 2;

	KUNIT_ASSERT_TRUE(s->test, iba_test_wait(atomic_read(&s->queries) >= queries ||
						 READ_ONCE(s->failure)));
}

static void siege_run(struct siege *s, unsigned int rounds, void (*round)(struct siege *s))
{
	long idle = memory_when_idle(s->test), level = 0, peak = 0;
	unsigned long start = jiffies;
	struct kunit *test = s->test;
	unsigned int i, lines;

	s->thread = iba_test_thread(test, 1, neighbour_run, s);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, neighbour_stop, s), 0);
	await_queries(s);
	for (i = 0; i < rounds; i++) {
		round(s);
		stranger_settle(&s->stranger);
		/* These meet the port as the round has left it. */
		await_queries(s);
		peak = max(peak, memory_in_use() - idle);
		level = i < 2 ? peak : level;
	}
	kunit_release_action(test, neighbour_stop, s);

	lines = iba_rig_logged(s->rig, "*iba_gsi: *");
	kunit_info(test, "figure: %u rounds, %llu packets, %u ms; KiB %ld after two rounds, %ld at most; %d queries, longest %u ms; %u log lines\n",
		   rounds, s->packets, jiffies_to_msecs(jiffies - start), level / SZ_1K,
		   peak / SZ_1K, atomic_read(&s->queries), s->longest_ms, lines);
	IBA_RIG_EXPECT_STATUS(test, s->failure, FSUCCESS);
	KUNIT_EXPECT_LT(test, s->longest_ms, LONGEST_QUERY_MS);
	KUNIT_EXPECT_LE(test, lines, s->log_lines * (1 + (jiffies - start) / (10 * HZ)));
	if (!IS_ENABLED(CONFIG_KASAN))
		KUNIT_EXPECT_LE(test, peak,
				(s->ceiling ?: level) + MEMORY_SLACK + rounds * s->round_bytes);
}

static void flood(struct siege *s)
{
	stranger_inject(&s->stranger);
	if (++s->packets % BURST == 0) {
		stranger_settle(&s->stranger);
		stranger_node_settle(&s->far_end);
		cond_resched();
	}
}

static void flood_request(struct siege *s, u32 lid)
{
	stranger_begin(&s->stranger, &s->victim->class, lid, MMTHD_GET, ++s->serial);
	flood(s);
}

static void flood_segment(struct siege *s, u32 lid, u32 tid, u32 segment, u32 last_payload)
{
	stranger_begin(&s->stranger, &s->victim->class, lid, MMTHD_GET, tid);
	stranger_segment(&s->stranger, segment, last_payload);
	flood(s);
}

static u64 victim_bytes(struct siege *s)
{
	stranger_settle(&s->stranger);
	return iba_debugfs_column(s->test, "registrations", "0x34 ", 6);
}

/* The transfer is never over for its sender, whatever it is told. */
static void endless_round(struct siege *s)
{
	u32 segments = div_u64(s->limit, IB_MGMT_VENDOR_DATA), i;
	bool first = !s->serial;

	for (i = 0; i < segments; i++)
		flood_segment(s, FIRST_LID, 1, ++s->serial, 0);
	if (first)
		KUNIT_EXPECT_GE(s->test, victim_bytes(s), s->limit);
	else
		KUNIT_EXPECT_TRUE(s->test, iba_test_wait(!victim_bytes(s)));
}

static void endless_transfer(struct kunit *test)
{
	struct siege *s = siege_of(test);

	s->limit = limit_of(test, "max_message_bytes", "32K");
	siege_run(s, ROUNDS, endless_round);
	iba_rig_expect_counted(s->rig, "drop_max_message_bytes", 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&s->victim->entered), 0);
}

/* Each stays within max_message_bytes, and none ends. */
static void unfinished_round(struct siege *s)
{
	u32 transfers = 32, segments = div_u64(s->limit, transfers * IB_MAD_BLOCK_SIZE * 2) + 1, i;

	while (transfers--)
		for (s->serial++, i = 1; i <= segments; i++)
			flood_segment(s, FIRST_LID + s->serial, s->serial, i, 0);
	KUNIT_EXPECT_LE(s->test, victim_bytes(s), s->limit + 2 * sizeof(MAD));
}

static void many_unfinished_transfers(struct kunit *test)
{
	struct siege *s = siege_of(test);

	s->limit = limit_of(test, "max_recv_bytes", "128K");
	/* Unfinished messages take up to half. Those given up wait for a worker in the rest. */
	s->ceiling = s->limit;
	siege_run(s, ROUNDS, unfinished_round);
	KUNIT_EXPECT_GT(test, iba_rig_counted(s->rig, "drop_max_recv_bytes"), 0);
}

struct half_open {
	const char *name;
	bool one_peer;
	u32 segments;
};

static void half_open_round(struct siege *s)
{
	const struct half_open *how = s->test->param_value;
	u32 i, segment;

	for (i = 0; i < s->limit; i++)
		for (s->serial++, segment = 1; segment <= how->segments; segment++)
			flood_segment(s, FIRST_LID + (how->one_peer ? 0 : s->serial), s->serial,
				      segment, 0);
	KUNIT_EXPECT_LE(s->test, iba_port_has(s->rig, PORT_REASSEMBLIES),
			how->one_peer ? s->limit / 2 : s->limit);
}

static void half_open_transfers(struct kunit *test)
{
	struct siege *s = siege_of(test);

	s->limit = limit_of(test, "max_reassemblies", "128");
	siege_run(s, full ? ROUNDS : 3, half_open_round);
	KUNIT_EXPECT_GE(test, iba_rig_counted(s->rig, "drop_max_reassemblies"), s->serial / 2);
}

static const struct half_open half_opens[] = {
	{ "from one peer", true, 1 },
	{ "from ever new peers", false, 1 },
	{ "from ever new peers, which send a little more", false, 3 },
};

KUNIT_ARRAY_PARAM_DESC(half_open, half_opens, name);

/* By the driver's count. Those that are being destroyed may pass the limit for a moment. */
static u64 address_handles(struct siege *s)
{
	struct iba_softhca_counters counters;

	iba_softhca_port_counters(iba_rig_port(s->rig, 0), &counters);
	return counters.address_handles;
}

/*
 * Each leaves a peer and an address handle. The oldest peer of all is busy
 * throughout, with one slow transfer.
 */
static void new_sources_round(struct siege *s)
{
	unsigned int i;

	for (i = 0; i < MAX_PEERS + BURST; i++) {
		if (s->serial % BURST == 0)
			flood_segment(s, FIRST_LID - 1, 1, s->serial / BURST + 1, 0);
		flood_request(s, FIRST_LID + s->serial);
		if (s->serial % BURST == 0)
			IBA_RIG_EXPECT_COUNT(s->test, &s->victim->completions, s->serial);
	}
	KUNIT_EXPECT_TRUE(s->test, iba_test_wait(address_handles(s) <= MAX_PEERS));
}

static void requests_from_ever_new_sources(struct kunit *test)
{
	struct siege *s = siege_of(test, .reply = true, .elements = 2 * BURST);
	const char *peers;

	siege_run(s, full ? ROUNDS : 1, new_sources_round);
	KUNIT_EXPECT_EQ(test, atomic_read(&s->victim->statuses[FSUCCESS]), s->serial);

	/* The oldest idle peer has made way. The file starts at the lowest LID. */
	peers = iba_rig_debugfs(test, "peers");
	KUNIT_EXPECT_NOT_NULL(test, strstr(peers, "lid:255\n"));
	KUNIT_EXPECT_NULL(test, strstr(peers, "lid:256\n"));
}

static void records_round(struct siege *s)
{
	u32 i;

	for (i = 0; i < s->limit / 128; i++)
		flood_segment(s, FIRST_LID, ++s->serial, 1, IBA_RMPP_GS_DATASIZE);
}

static void finished_transfers(struct kunit *test)
{
	struct siege *s = siege_of(test);

	s->limit = limit_of(test, "max_record_bytes", "64K");
	s->ceiling = s->limit;
	siege_run(s, 3, records_round);
	KUNIT_EXPECT_GT(test, iba_rig_counted(s->rig, "drop_max_record_bytes"), 0);
}

static void holding_round(struct siege *s)
{
	u32 i;

	for (i = 0; i < s->limit / sizeof(MAD); i++)
		flood_request(s, FIRST_LID + s->serial % 1024);
	KUNIT_EXPECT_LE(s->test, victim_bytes(s), s->limit);
}

static void consumer_holds_everything(struct kunit *test)
{
	struct siege *s = siege_of(test, .verdict = FPENDING);
	struct iba_rig_consumer *victim = s->victim;

	s->limit = limit_of(test, "max_recv_bytes", "256K");
	siege_run(s, ROUNDS, holding_round);
	KUNIT_EXPECT_GT(test, victim_bytes(s), s->limit - s->limit / 32);
	IBA_RIG_EXPECT_COUNT(test, &victim->log.count,
			     s->packets - iba_rig_counted(s->rig, "drop_max_recv_bytes") -
			     iba_rig_counted(s->rig, "drop_queue_full"));

	/* Its own request waits until it lets go. */
	iba_rig_post(victim, .dlid = FIRST_LID, .method = MMTHD_GET);
	msleep(300);
	KUNIT_EXPECT_EQ(test, atomic_read(&victim->completions), 0);
	iba_rig_put_held(&victim->log);
	IBA_RIG_EXPECT_COUNT(test, &victim->statuses[FSUCCESS], 1);
	KUNIT_EXPECT_EQ(test, victim_bytes(s), 0);
}

static void sleeping_round(struct siege *s)
{
	unsigned int i;

	for (i = 0; i < MAX_QUEUED + BURST; i++)
		flood_request(s, FIRST_LID);
}

static void consumer_sleeps(struct kunit *test)
{
	struct siege *s = siege_of(test);

	iba_rig_block(s->victim, true);
	siege_run(s, full ? ROUNDS : 1, sleeping_round);
	iba_rig_expect_counted(s->rig, "drop_queue_full", s->packets - MAX_QUEUED);
	iba_rig_block(s->victim, false);
	IBA_RIG_EXPECT_COUNT(test, &s->victim->log.count, MAX_QUEUED);
}

/* One transfer each way, whose peer keeps talking but never gets any further. */
static void no_progress_round(struct siege *s)
{
	u64 stalled = iba_rig_counted(s->rig, "drop_rmpp_stalled");
	ktime_t start = ktime_get();
	s64 ms;

	iba_rig_post(s->victim, .dlid = FIRST_LID, .method = MMTHD_GET_RESP, .tid = ++s->serial,
		     .rmpp = true, .length = 1000);
	flood_segment(s, FIRST_LID + 1, s->serial, 1, 0);
	do {
		flood_segment(s, FIRST_LID + 1, s->serial, 2, 0);
		stranger_begin(&s->stranger, &s->victim->class, FIRST_LID, MMTHD_GET, s->serial);
		stranger_rmpp(&s->stranger, RMPP_TYPE_ACK, 0, 0, 1);
		flood(s);
		msleep(50);
		ms = ktime_ms_delta(ktime_get(), start);
	} while (iba_rig_counted(s->rig, "drop_rmpp_stalled") < stalled + 2 && ms < 3 * STALL_MS);
	KUNIT_EXPECT_TRUE_MSG(s->test, ms >= STALL_MS && ms < 2 * STALL_MS, "%lld ms", ms);
	IBA_RIG_EXPECT_COUNT(s->test, &s->victim->statuses[FTIMEOUT], s->serial);
	KUNIT_EXPECT_TRUE(s->test, iba_test_wait(!victim_bytes(s)));
}

static void transfers_without_progress(struct kunit *test)
{
	siege_run(siege_of(test), full ? ROUNDS : 1, no_progress_round);
}

static u64 own_buffers(struct siege *s)
{
	char key[24];

	snprintf(key, sizeof(key), "%016llx ready", iba_rig_guid(s->rig, 0));
	return iba_debugfs_column(s->test, "queue_pairs", key, 4);
}

static void dead_peers_round(struct siege *s)
{
	unsigned int i;

	for (i = 0; i < DEAD_PEERS; i++) {
		iba_rig_post(s->victim, .dlid = FIRST_LID + s->serial++, .method = MMTHD_GET);
		cond_resched();
	}
	KUNIT_EXPECT_LE(s->test, iba_debugfs_column(s->test, "queue_pairs", " qp1 ", 7),
			MAX_LISTENERS);
	IBA_RIG_EXPECT_COUNT(s->test, &s->victim->statuses[FSUCCESS], s->serial);
	s->packets = s->serial;
	KUNIT_EXPECT_TRUE(s->test,
			  iba_test_wait(iba_port_has(s->rig, PORT_LISTENERS) <= MAX_LISTENERS));
	KUNIT_EXPECT_LE(s->test, own_buffers(s), MAX_BUFFERS);
}

/* Each leaves, and is given up only when its own time is over. */
static void besiege_with_dead_peers(struct siege *s, unsigned int rounds)
{
	/* A request and its peer are kept for response_timeout_ms. */
	s->round_bytes = DEAD_PEERS * SZ_2K;
	siege_run(s, rounds, dead_peers_round);
	iba_rig_expect_counted(s->rig, "requests_unanswered", s->serial);
}

static void requests_to_dead_peers(struct kunit *test)
{
	struct siege *s = siege_of(test, .elements = DEAD_PEERS, .buffer_size = SZ_256);

	limit_of(test, "response_timeout_ms", "1000");
	besiege_with_dead_peers(s, full ? ROUNDS : 2);
}

/* There the rest wait until the first have timed out. */
static void requests_to_dead_peers_from_qp1(struct kunit *test)
{
	struct siege *s = siege_of(test, .elements = DEAD_PEERS, .buffer_size = SZ_256);

	iba_set_param(test, "own_qp", false);
	iba_set_param(test, "response_timeout_ms", 200);
	besiege_with_dead_peers(s, full ? ROUNDS : 1);
}

/* No ib_mad stands before it. Each kind of packet in turn, from ever new sources. */
static void rubbish_round(struct siege *s)
{
	struct stranger_packet *packet = &s->stranger.packet;
	unsigned int i;

	for (i = 0; i < 3 * (full ? MAX_BUFFERS : BURST); i++) {
		stranger_begin(&s->stranger, &s->victim->class, FIRST_LID + s->serial++ % SZ_32K,
			       i % 3 ? MMTHD_GET : MMTHD_GET_RESP, i);
		packet->wire.dest_qp = s->stranger.node.own_qp;
		packet->mad.mad_hdr.base_version += i % 3 == 1;
		packet->mad.mad_hdr.class_version += i % 3 == 2;
		flood(s);
	}
}

static void rubbish_for_the_own_queue_pair(struct kunit *test)
{
	struct siege *s = siege_of(test);

	siege_run(s, ROUNDS, rubbish_round);
	iba_rig_expect_counted(s->rig, "drop_short", s->packets / 3);
	iba_rig_expect_counted(s->rig, "drop_no_consumer", s->packets / 3);
	/* A repeat of the neighbour's counts there too. */
	KUNIT_EXPECT_GE(test, iba_rig_counted(s->rig, "drop_no_request"), s->packets / 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&s->victim->entered), 0);
}

static void growing_round(struct siege *s)
{
	u32 size = s->victim->config.buffer_size, step = div_u64(s->limit, 8 * size), i;
	IB_HANDLE pool = s->victim->pool;

	for (i = 0; i < 8; i++) {
		iba_gsi_dgrm_pool_grow(pool, step);
		iba_gsi_dgrm_pool_grow_as_needed(pool, U32_MAX, U32_MAX, step);
	}
	/* The worker adds the rest. An element takes less than 256 bytes beside its buffer. */
	KUNIT_EXPECT_TRUE(s->test,
			  iba_test_wait(iba_gsi_dgrm_pool_total(pool) >= s->limit / (size + 256)));
	KUNIT_EXPECT_LE(s->test, (u64)iba_gsi_dgrm_pool_total(pool) * size, s->limit);
}

static void pool_grows_without_end(struct kunit *test)
{
	struct siege *s = siege_of(test, .elements = 1);

	s->limit = limit_of(test, "max_pool_bytes", "512K");
	s->log_lines = 22;
	siege_run(s, ROUNDS, growing_round);
}

static bool pool_is_refused(struct siege *s, u32 elements, u32 buffers, u32 *sizes, u32 context)
{
	IB_HANDLE pool;

	return iba_gsi_create_dgrm_pool(s->victim->service, elements, buffers, sizes, context,
					&pool) == FINVALID_PARAMETER;
}

static void ten_times_too_large(struct kunit *test)
{
	struct siege *s = siege_of(test, .buffer_size = SZ_2M, .elements = 1);
	IBT_BUFFER *chain = kunit_kcalloc(test, 160, sizeof(*chain), GFP_KERNEL), *own;
	IB_HANDLE service = s->victim->service;
	IBT_DGRM_ELEMENT *dgrm;
	u32 sizes[160], i;

	KUNIT_ASSERT_NOT_NULL(test, chain);
	dgrm = iba_rig_dgrm(s->victim, .dlid = 2, .method = MMTHD_GET, .rmpp = true);
	own = dgrm->Element.pBufferList;
	for (i = 0; i < 160; i++) {
		chain[i] = (IBT_BUFFER){ i < 159 ? &chain[i + 1] : NULL, own->pData, SZ_2M };
		sizes[i] = IB_MAD_BLOCK_SIZE;
	}
	dgrm->Element.pBufferList = chain;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(service, dgrm), FINVALID_PARAMETER);
	iba_rig_expect_counted(s->rig, "refuse_length", 1);
	dgrm->Element.pBufferList = own;
	iba_gsi_dgrm_pool_put(dgrm);

	KUNIT_EXPECT_TRUE(test, pool_is_refused(s, 1, 160, sizes, 0));
	KUNIT_EXPECT_TRUE(test, pool_is_refused(s, 1, 1, sizes, 10 * SZ_64K));
	KUNIT_EXPECT_TRUE(test, pool_is_refused(s, 10 * (SZ_1G / sizes[0]), 1, sizes, 0));
	sizes[0] = 10 * SZ_32M;
	KUNIT_EXPECT_TRUE(test, pool_is_refused(s, 1, 1, sizes, 0));
}

static struct kunit_case limits_cases[] = {
	KUNIT_CASE_SLOW(endless_transfer),
	KUNIT_CASE_SLOW(many_unfinished_transfers),
	KUNIT_CASE_PARAM_ATTR(half_open_transfers, half_open_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_SLOW(requests_from_ever_new_sources),
	KUNIT_CASE_SLOW(finished_transfers),
	KUNIT_CASE_SLOW(consumer_holds_everything),
	KUNIT_CASE_SLOW(consumer_sleeps),
	KUNIT_CASE_SLOW(transfers_without_progress),
	KUNIT_CASE_SLOW(requests_to_dead_peers),
	KUNIT_CASE_SLOW(requests_to_dead_peers_from_qp1),
	KUNIT_CASE_SLOW(rubbish_for_the_own_queue_pair),
	KUNIT_CASE_SLOW(pool_grows_without_end),
	KUNIT_CASE(ten_times_too_large),
	{}
};

static struct kunit_suite limits_suite = {
	.name = "limits",
	.test_cases = limits_cases,
};

kunit_test_suite(limits_suite);

MODULE_DESCRIPTION("Tests of iba_gsi's limits under siege");
MODULE_LICENSE("Dual BSD/GPL");
