// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A case for each reason to drop or refuse, named as its counter. After each
 * case that counter must have moved, and no other of them.
 */
#include <linux/module.h>
#include <linux/sched.h>

#include "gsi/base/counter_texts.h"
#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define FAR		IBA_RIG_FAR_LID

#define responder(test, ...)							\
	iba_rig_consumer((test)->priv, IBA_RIG_VENDOR, .sar = true,		\
			 .flags = GSI_REGISTER_RESPONDER, __VA_ARGS__)
#define get_for_far(consumer) iba_rig_dgrm(consumer, .dlid = FAR, .method = MMTHD_GET)

static void expect_count(struct kunit *test, u64 count)
{
	iba_rig_expect_counted(test->priv, test->name, count);
}

/* However often a limit is met, the log names it once. */
static void expect_limit(struct kunit *test, u64 count)
{
	char pattern[48];

	expect_count(test, count);
	snprintf(pattern, sizeof(pattern), "*iba_gsi*%s*", test->name);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_rig_logged(test->priv, pattern) == 1));
}

static void expect_refusal(struct iba_rig_consumer *c, IBT_DGRM_ELEMENT *e, FSTATUS status)
{
	struct kunit *test = c->rig->test;

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(c->service, e), status);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(e), FSUCCESS);
	expect_count(test, 1);
	KUNIT_EXPECT_EQ(test, iba_rig_logged(c->rig, "*iba_gsi*refused*"), 1);
}

static void refuse_element(struct kunit *test)
{
	IBT_DGRM_ELEMENT stranger = {};

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(responder(test)->service, &stranger),
			      FINVALID_PARAMETER);
	expect_count(test, 1);
}

static void refuse_length(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	expect_refusal(c, iba_rig_dgrm(c, .dlid = FAR, .length = 300), FINVALID_PARAMETER);
}

static void refuse_header(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	expect_refusal(c, iba_rig_dgrm(c, .dlid = FAR, .opa = true), FINVALID_PARAMETER);
}

static void refuse_address(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	expect_refusal(c, iba_rig_dgrm(c, .dlid = 0xc001), FINVALID_PARAMETER);
}

static void refuse_ipv4(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	IBT_DGRM_ELEMENT *e = get_for_far(c);

	iba_set_param(test, "own_qp", false);
	/* ::ffff:192.0.2.1 */
	e->GlobalRoute = TRUE;
	e->GRHInfo.DestGID.AsReg64s.L = 0xffffc0000201;
	expect_refusal(c, e, FINVALID_PARAMETER);
}

static void refuse_port(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	IBT_DGRM_ELEMENT *e = get_for_far(c);

	e->PortGuid++;
	expect_refusal(c, e, FINVALID_STATE);
}

/* Fails this thread's @nth allocation from now; 0 is none. */
static void fail_allocation(struct kunit *test, unsigned int nth)
{
#ifdef CONFIG_FAILSLAB
	WRITE_ONCE(current->fail_nth, nth);
#else
	kunit_skip(test, "the kernel has no CONFIG_FAILSLAB");
#endif
}

static void refuse_no_memory(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	IBT_DGRM_ELEMENT *e = get_for_far(c);

	fail_allocation(test, 1);
	expect_refusal(c, e, FINSUFFICIENT_RESOURCES);
}

/* The first allocation of a post refuses it. A later one is for its packet. */
static void drop_no_memory(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	struct iba_rig_mad send = { .dlid = FAR, .method = MMTHD_SEND };
	int nth;

	for (nth = 1; nth < 10 && !iba_rig_counted(c->rig, test->name); nth++) {
		/* The first round makes the peer and its address handle. */
		fail_allocation(test, nth > 1 ? nth : 0);
		iba_rig_send_or_abort(c, &send);
		fail_allocation(test, 0);
		IBA_RIG_EXPECT_COUNT(test, &c->completions, nth);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FINSUFFICIENT_RESOURCES]), 1);
}

static const struct iba_rig_packet *request_on_the_wire(struct iba_rig_consumer *c)
{
	iba_rig_post(c, .dlid = FAR, .method = MMTHD_GET);
	return iba_rig_packet(c->rig, 0);
}

/* ib_mad itself drops what is no MAD, so only the own queue pair gets that. */
static void drop_short(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	u32 own_qp = request_on_the_wire(c)->wire.src_qp;

	iba_rig_arrive(c, .method = MMTHD_SEND, .length = IB_MGMT_VENDOR_DATA - 1);
	expect_count(test, 1);
	iba_rig_arrive(c, .method = MMTHD_SEND, .length = IB_MGMT_VENDOR_DATA - 1,
		       .dest_qp = own_qp);
	iba_rig_arrive(c, .method = MMTHD_SEND, .length = IB_MGMT_VENDOR_DATA, .opa = true,
		       .dest_qp = own_qp);
	expect_count(test, 3);
}

/* On QP1, ib_mad discards a plain one itself. */
static void drop_no_request(struct kunit *test)
{
	const RMPP_HEADER whole = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 0, 1, 220);
	struct iba_rig_consumer *c = responder(test);
	const struct iba_rig_packet *request = request_on_the_wire(c);
	u64 tid = request->common.TransactionID ^ BIT(20);

	iba_rig_arrive(c, .method = MMTHD_GET_RESP, .tid = tid, .segment = &whole);
	expect_count(test, 1);
	iba_rig_arrive(c, .method = MMTHD_GET_RESP, .tid = tid, .dest_qp = request->wire.src_qp);
	expect_count(test, 2);
}

static void drop_wrong_source(struct kunit *test)
{
	struct iba_softhca_packet request = request_on_the_wire(responder(test))->wire;

	request.dlid++;
	iba_rig_answer(&request, 0);
	expect_count(test, 1);
}

static void drop_no_consumer(struct kunit *test)
{
	iba_rig_arrive(responder(test, .verdict = FREJECT), .method = MMTHD_SEND);
	expect_count(test, 1);
}

/* A segment of a long Set. */
static void segment(struct iba_rig_consumer *c, u64 tid, u32 number)
{
	RMPP_HEADER hdr = iba_rmpp(RMPP_TYPE_DATA, number == 1 ? IBA_FIRST : 0, 0, number, 0);

	iba_rig_arrive(c, .method = MMTHD_SET, .tid = tid, .segment = &hdr);
}

static void drop_rmpp_invalid(struct kunit *test)
{
	const RMPP_HEADER version_2 = { 2, RMPP_TYPE_DATA, { 3 }, 0, { 1 } };

	iba_rig_arrive(responder(test), .method = MMTHD_SET, .segment = &version_2);
	expect_count(test, 1);
}

static void drop_rmpp_stray(struct kunit *test)
{
	const RMPP_HEADER ack = iba_rmpp(RMPP_TYPE_ACK, 0, 0, 1, 2);

	iba_rig_arrive(responder(test), .method = MMTHD_GET, .segment = &ack);
	expect_count(test, 1);
}

static void drop_rmpp_duplicate(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	segment(c, 1, 1);
	segment(c, 1, 2);
	segment(c, 1, 2);
	expect_count(test, 1);
}

static void drop_rmpp_window(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	segment(c, 1, 1);
	segment(c, 1, 100000);
	expect_count(test, 1);
}

/* One each way. */
static void drop_rmpp_stalled(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	ktime_t start = ktime_get();

	segment(c, 1, 1);
	iba_rig_post(c, .dlid = FAR + 1, .method = MMTHD_SEND, .rmpp = true, .length = 1000);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_rig_counted(c->rig, test->name)));
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 10 * MSEC_PER_SEC);
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FTIMEOUT], 1);
	expect_count(test, 2);
}

static void drop_peer_silent(struct kunit *test)
{
	enum { MANY = 400 };
	struct iba_rig_consumer *c = responder(test, .elements = MANY);

	iba_set_param(test, "response_timeout_ms", 100);
	iba_post_backlog(c, MANY);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	expect_count(test, atomic_read(&c->statuses[FTIMEOUT]));
}

/* A Send leaves from QP1, and a Get from the own queue pair. */
static void send_with_a_broken_verb(struct kunit *test, enum iba_softhca_verb verb, u8 method,
				    int nth)
{
	struct iba_rig_consumer *c = responder(test);

	iba_softhca_fail(iba_rig_port(c->rig, 0), verb, 0, 1);
	iba_rig_post(c, .dlid = FAR, .method = method);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FSUCCESS]), 0);
	expect_count(test, nth);
}

static void drop_no_route(struct kunit *test)
{
	send_with_a_broken_verb(test, IBA_SOFTHCA_CREATE_AH, MMTHD_SEND, 1);
	send_with_a_broken_verb(test, IBA_SOFTHCA_CREATE_AH, MMTHD_GET, 2);
}

static void drop_send_error(struct kunit *test)
{
	send_with_a_broken_verb(test, IBA_SOFTHCA_POST_SEND, MMTHD_SEND, 1);
	send_with_a_broken_verb(test, IBA_SOFTHCA_SEND_COMPLETION, MMTHD_SEND, 2);
	send_with_a_broken_verb(test, IBA_SOFTHCA_POST_SEND, MMTHD_GET, 3);
	send_with_a_broken_verb(test, IBA_SOFTHCA_SEND_COMPLETION, MMTHD_GET, 4);
}

static void pile_up(struct iba_rig_consumer *c, u8 method, unsigned int count)
{
	unsigned int i;

	iba_rig_block(c, true);
	for (i = 0; i < count; i++)
		iba_rig_arrive(c, .method = method);
	iba_rig_expect_counted(c->rig, "packets_received", count);
}

static void drop_queue_full(struct kunit *test)
{
	pile_up(responder(test), MMTHD_SEND, 4096 + 10);
	expect_limit(test, 10);
}

static void drop_max_recv_bytes(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	/* Each has a whole MAD struct and some overhead, and one sender gets half. */
	iba_set_param(test, "max_recv_bytes", SZ_16K);
	pile_up(c, MMTHD_SEND, 10);
	expect_limit(test, 6);
	iba_rig_block(c, false);
	IBA_RIG_EXPECT_COUNT(test, &c->log.count, 4);
}

static void drop_max_message_bytes(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);

	iba_set_param(test, "max_message_bytes", 256);
	segment(c, 1, 1);
	segment(c, 1, 2);
	expect_limit(test, 1);
}

static void drop_max_reassemblies(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test);
	unsigned int tid;

	/* One peer may not have them all. */
	iba_set_param(test, "max_reassemblies", 4);
	for (tid = 0; tid < 4; tid++)
		segment(c, tid, 1);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_rig_counted(c->rig, test->name)));
}

static void drop_max_reply_bytes(struct kunit *test)
{
	struct iba_rig_consumer *c = responder(test, .at_most_once = true);
	unsigned int tid;

	iba_set_param(test, "max_reply_bytes", SZ_4K);
	for (tid = 0; tid < 40; tid++)
		iba_rig_arrive(c, .method = MMTHD_SET, .tid = tid);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_rig_counted(c->rig, test->name) +
					      atomic_read(&c->log.count) == 40));
	expect_limit(test, 40 - atomic_read(&c->log.count));
}

static void drop_max_record_bytes(struct kunit *test)
{
	const RMPP_HEADER whole = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 0, 1, 20);
	struct iba_rig_consumer *c = responder(test);
	unsigned int tid;

	iba_set_param(test, "max_record_bytes", SZ_4K);
	for (tid = 0; tid < 40; tid++)
		iba_rig_arrive(c, .method = MMTHD_SET, .tid = tid, .segment = &whole);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_rig_counted(c->rig, test->name) +
					      atomic_read(&c->log.count) == 40));
	expect_limit(test, 40 - atomic_read(&c->log.count));
}

static void drop_partition(struct kunit *test)
{
	iba_rig_arrive(responder(test, .pkey = 0x8005), .method = MMTHD_SEND);
	expect_limit(test, 1);
}

static void ignore_send(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
}

static void hog_the_worker(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			   struct ib_mad_recv_wc *wc)
{
	atomic_t *hogging = agent->context;

	atomic_set(hogging, 1);
	(void)iba_test_wait(!atomic_read(hogging));
	ib_free_recv_mad(wc);
}

/* While another agent keeps ib_mad's worker, no send completes. So refusals pile up. */
static void drop_control(struct kunit *test)
{
	struct ib_mad_reg_req req = {
		.mgmt_class = IBA_RIG_PLAIN, .mgmt_class_version = 1,
		.method_mask = { BIT(MMTHD_SEND) },
	};
	struct iba_rig_class class = iba_rig_class(IBA_RIG_PLAIN, 1, 0);
	struct iba_rig_consumer *c = responder(test, .verdict = FREJECT);
	atomic_t hogging = ATOMIC_INIT(0);
	struct ib_mad_agent *hog;

	pile_up(c, MMTHD_GET, 1024 + 10);
	hog = ib_register_mad_agent(iba_softhca_device(c->rig->fabric, 0), 1, IB_QPT_GSI, &req, 0,
				    ignore_send, hog_the_worker, &hogging, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, hog);
	iba_rig_inject(c->rig, 0, FAR, &class, &(struct iba_rig_mad){ .method = MMTHD_SEND });
	IBA_RIG_EXPECT_COUNT(test, &hogging, 1);

	iba_rig_block(c, false);
	expect_limit(test, 10);
	atomic_set(&hogging, 0);
	ib_unregister_mad_agent(hog);
	IBA_RIG_EXPECT_COUNT(test, &c->rig->tapped, 1024);
}

static struct kunit_case reason_cases[] = {
	KUNIT_CASE(refuse_element),
	KUNIT_CASE(refuse_length),
	KUNIT_CASE(refuse_header),
	KUNIT_CASE(refuse_address),
	KUNIT_CASE(refuse_ipv4),
	KUNIT_CASE(refuse_port),
	KUNIT_CASE(refuse_no_memory),
	KUNIT_CASE(drop_short),
	KUNIT_CASE(drop_no_request),
	KUNIT_CASE(drop_wrong_source),
	KUNIT_CASE(drop_no_consumer),
	KUNIT_CASE(drop_rmpp_invalid),
	KUNIT_CASE(drop_rmpp_stray),
	KUNIT_CASE(drop_rmpp_duplicate),
	KUNIT_CASE(drop_rmpp_window),
	KUNIT_CASE_SLOW(drop_rmpp_stalled),
	KUNIT_CASE(drop_peer_silent),
	KUNIT_CASE(drop_no_route),
	KUNIT_CASE(drop_send_error),
	KUNIT_CASE(drop_no_memory),
	KUNIT_CASE(drop_queue_full),
	KUNIT_CASE(drop_max_recv_bytes),
	KUNIT_CASE(drop_max_message_bytes),
	KUNIT_CASE(drop_max_reassemblies),
	KUNIT_CASE(drop_max_reply_bytes),
	KUNIT_CASE(drop_max_record_bytes),
	KUNIT_CASE(drop_partition),
	KUNIT_CASE(drop_control),
	{}
};

static int reason_init(struct kunit *test)
{
	test->priv = iba_rig_create_tapped(test, 1);
	return 0;
}

static void reason_exit(struct kunit *test)
{
	unsigned int i;

	for (i = IBA_FIRST_REASON; i < IBA_NR_COUNTERS && test->status == KUNIT_SUCCESS; i++) {
		const char *name = iba_counter_texts[i].name;

		/* The refusals that are dropped are of requests that nobody took. */
		if (!strcmp(test->name, "drop_control") && i == IBA_DROP_NO_CONSUMER)
			continue;
		KUNIT_EXPECT_EQ_MSG(test, iba_rig_counted(test->priv, name) > 0,
				    !strcmp(name, test->name), "%s", name);
	}
}

static struct kunit_suite reason_suite = {
	.name = "reasons",
	.init = reason_init,
	.exit = reason_exit,
	.test_cases = reason_cases,
};

static void every_reason_has_a_case(struct kunit *test)
{
	const struct kunit_case *c;
	unsigned int i;

	for (i = IBA_FIRST_REASON; i < IBA_NR_COUNTERS; i++) {
		const char *name = iba_counter_texts[i].name;

		for (c = reason_cases; c->name && strcmp(c->name, name); c++)
			;
		KUNIT_EXPECT_NOT_NULL_MSG(test, c->name, "no case causes %s", name);
	}
}

static void reading_a_counter(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .reply = true,
						      .flags = GSI_REGISTER_RESPONDER);
	u64 value = 7;

	iba_rig_post(c, .dlid = 2, .method = MMTHD_GET);
	iba_rig_expect_counted(rig, "delivered", 2);
	iba_rig_expect_counted(rig, "posted", 2);
	iba_rig_expect_counted(rig, "packets_sent", 2);
	iba_rig_expect_counted(rig, "packets_received", 2);

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_read_counter("post", &value), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_read_counter(NULL, &value), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_read_counter("posted", NULL), FINVALID_PARAMETER);
	KUNIT_EXPECT_EQ(test, value, 7);
}

static u64 counted_on(struct kunit *test, u64 guid, const char *name)
{
	char dir[48];
	u64 value;

	snprintf(dir, sizeof(dir), "class/iba_gsi/%016llx/counters", guid);
	KUNIT_ASSERT_EQ(test, kstrtou64(iba_rig_read(test, "sysfs", dir, name, 32), 10, &value), 0);
	return value;
}

/* Node 0 asks node 1 twice and sends it a third MAD, and node 2 has a post refused. */
static void each_port_counts_its_own(struct kunit *test)
{
	static const struct {
		const char *name;
		u64 on[3];
	} expected[] = {
		{ "posted", { 3, 2, 0 } },
		{ "packets_sent", { 3, 2, 0 } },
		{ "packets_received", { 2, 3, 0 } },
		{ "delivered", { 2, 3, 0 } },
		{ "refuse_address", { 0, 0, 1 } },
	};
	struct iba_rig *rig = iba_rig_create(test, 3, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .reply = true,
						      .flags = GSI_REGISTER_RESPONDER);
	IBT_DGRM_ELEMENT *nowhere = iba_rig_dgrm(c, .from = 2, .dlid = 1, .method = MMTHD_GET);
	unsigned int i, node;

	iba_rig_post(c, .dlid = 2, .method = MMTHD_GET, .tid = 1);
	iba_rig_post(c, .dlid = 2, .method = MMTHD_GET, .tid = 2);
	iba_rig_post(c, .dlid = 2, .method = MMTHD_SEND, .tid = 3);
	nowhere->RemoteLID = 0;
	iba_expect_refused(c, nowhere, "refuse_address");
	iba_rig_expect_counted(rig, "delivered", 5);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 5);

	for (i = 0; i < ARRAY_SIZE(expected); i++) {
		const char *name = expected[i].name;

		for (node = 0; node < 3; node++)
			KUNIT_EXPECT_EQ_MSG(test, counted_on(test, iba_rig_guid(rig, node), name),
					    expected[i].on[node], "%s of node %u", name, node);
	}
}

static void totals_outlast_a_port(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	IBT_DGRM_ELEMENT *nowhere = iba_rig_dgrm(c, .dlid = 2, .method = MMTHD_SEND);
	IBT_DGRM_ELEMENT *late = iba_rig_dgrm(c, .dlid = 2, .method = MMTHD_SEND);
	u64 guid = iba_rig_guid(rig, 0);

	iba_rig_post(c, .dlid = 2, .method = MMTHD_SEND);
	nowhere->RemoteLID = 0;
	iba_expect_refused(c, nowhere, "refuse_address");
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);

	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(c->service, late), FINVALID_STATE);
	iba_gsi_dgrm_pool_put(late);
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);

	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "posted"), 1);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "refuse_address"), 1);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "refuse_port"), 1);
	KUNIT_EXPECT_EQ(test, counted_on(test, guid, "posted"), 0);
	KUNIT_EXPECT_EQ(test, counted_on(test, guid, "refuse_port"), 0);
}

static struct kunit_case counters_cases[] = {
	KUNIT_CASE(every_reason_has_a_case),
	KUNIT_CASE(reading_a_counter),
	KUNIT_CASE(each_port_counts_its_own),
	KUNIT_CASE(totals_outlast_a_port),
	{}
};

static struct kunit_suite counters_suite = {
	.name = "counters",
	.test_cases = counters_cases,
};

kunit_test_suites(&reason_suite, &counters_suite);

MODULE_DESCRIPTION("Tests that cause each drop and refusal");
MODULE_LICENSE("Dual BSD/GPL");
