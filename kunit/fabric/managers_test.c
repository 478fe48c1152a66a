// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Queries to managers that are slow or restarting, and a fabric that changes under them.
 */
#include <linux/module.h>

#include "kunit/support/query.h"
#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define SM_LID		0x55
#define LENGTH		SZ_256K
#define SEGMENTS	DIV_ROUND_UP(LENGTH, IBA_VENDOR_DATA)
/* 4.096 us times 2 to this power is 69 s. */
#define A_MINUTE	24

static struct iba_rig_consumer *sa_client(struct kunit *test, u8 subnet_timeout)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_softhca_port_config config;

	iba_softhca_get_config(iba_rig_port(rig, 0), &config);
	config.sm_lid = SM_LID;
	config.subnet_timeout = subnet_timeout;
	/* This shows when iba_gsi has seen the change. */
	config.lid++;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(iba_rig_port(rig, 0), &config), 0);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), true);
	return iba_rig_consumer(rig, MCLASS_SUBN_ADM, .sar = true);
}

static void answer(struct iba_rig *rig, unsigned int packet, u16 status)
{
	KUNIT_ASSERT_EQ(rig->test, iba_rig_answer(&iba_rig_packet(rig, packet)->wire, status), 0);
}

static void a_restarting_sa_is_asked_again(struct kunit *test)
{
	struct iba_rig_consumer *c = sa_client(test, 0);
	struct query *q = query_start(new_query(c, .dlid = SM_LID), PATIENCE(2000, 5));

	answer(c->rig, 0, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	answer(c->rig, 1, 0);
	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, q->common.u.NS.Status.AsReg16, 0);
}

static void any_other_refusal_is_final(struct kunit *test)
{
	struct iba_rig_consumer *c = sa_client(test, 0);
	struct query *q = query_start(new_query(c, .dlid = SM_LID + 1), PATIENCE(PATIENT_MS, 5));

	answer(c->rig, 0, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, q->common.u.NS.Status.AsReg16, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
}

static void a_default_query_allows_for_the_subnet_timeout(struct kunit *test)
{
	struct iba_rig_consumer *c = sa_client(test, A_MINUTE);
	struct query *q = query_start(new_query(c, .dlid = SM_LID), NULL);

	iba_rig_packet(c->rig, 0);
	msleep(3 * IBA_GSI_QUERY_TIMEOUT_MS / 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->rig->tapped), 1);
	answer(c->rig, 0, 0);
	EXPECT_OUTCOME(test, q, FSUCCESS);

	/* A timeout that the consumer names is kept. */
	EXPECT_OUTCOME(test, query_start(new_query(c, .dlid = SM_LID), PATIENCE(1, 0)), FTIMEOUT);
}

/**
 * struct slow_sa - tells its RespTimeValue at once, and leaves the rest to the test
 * @told: how often it has
 * @asked: other requests
 * @response: to the latest of those
 */
struct slow_sa {
	atomic_t told;
	atomic_t asked;
	struct iba_rig_response response;
};

static enum iba_softhca_verdict be_slow(void *context, struct iba_softhca_packet *packet)
{
	const struct ib_mad_hdr *mad = packet->data;
	struct iba_rig_response response;
	struct slow_sa *sa = context;

	if (mad->attr_id != cpu_to_be16(MCLASS_ATTRIB_ID_CLASS_PORT_INFO)) {
		iba_rig_response_init(&sa->response, packet, 0);
		atomic_inc_return_release(&sa->asked);
		return IBA_SOFTHCA_DROP;
	}
	iba_rig_response_init(&response, packet, 0);
	ib_set_cpi_resp_time((void *)response.bytes + IBA_SUBN_ADM_HDRSIZE, A_MINUTE);
	iba_softhca_inject(packet->from, &response.wire);
	atomic_inc(&sa->told);
	return IBA_SOFTHCA_DROP;
}

static void and_for_the_time_that_the_sa_names(struct kunit *test)
{
	struct slow_sa *sa = kunit_kzalloc(test, sizeof(*sa), GFP_KERNEL);
	struct iba_rig_consumer *c = sa_client(test, 0);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, sa);
	iba_softhca_set_hook(c->rig->fabric, be_slow, sa);
	/* The first learns it while it waits, and the second knows it. */
	for (i = 1; i <= 2; i++) {
		struct query *q = query_start(new_query(c, .dlid = SM_LID), NULL);

		IBA_RIG_EXPECT_COUNT(test, &sa->asked, i);
		msleep(3 * IBA_GSI_QUERY_TIMEOUT_MS / 2);
		KUNIT_EXPECT_EQ(test, atomic_read(&sa->asked), i);
		iba_softhca_inject(sa->response.wire.from, &sa->response.wire);
		EXPECT_OUTCOME(test, q, FSUCCESS);
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&sa->told), 1);
}

static void each_try_follows_its_pkey(struct kunit *test)
{
	unsigned int own_qp, first;

	for (own_qp = 0; own_qp < 2; own_qp++) {
		struct iba_rig_consumer *c = sa_client(test, 0);
		struct iba_softhca_port *port = iba_rig_port(c->rig, 0);
		struct iba_softhca_port_config config;
		struct query *q;

		iba_set_param(test, "own_qp", own_qp);
		q = query_start(new_query(c, .dlid = SM_LID),
				PATIENCE(50, IBA_GSI_QUERY_MAX_RETRIES));
		iba_rig_packet(c->rig, 0);
		iba_softhca_get_config(port, &config);
		config.pkeys[0] = 0x8001;
		config.pkeys[2] = 0xffff;
		KUNIT_ASSERT_EQ(test, iba_softhca_set_config(port, &config), 0);

		first = atomic_read(&c->rig->tapped);
		KUNIT_EXPECT_EQ(test, iba_rig_packet(c->rig, first + 1)->wire.pkey, 0xffff);
		KUNIT_EXPECT_TRUE(test, iba_test_wait((answer(c->rig, first + 1, 0),
						       atomic_read(&q->outcomes))));
		EXPECT_OUTCOME(test, q, FSUCCESS);
	}
}

/* A full segment of the response to a request, which announces no length. */
static void segment_arrives(struct iba_rig_consumer *c, const struct iba_rig_packet *request,
			    u32 number, u8 flags, u32 seed)
{
	RMPP_HEADER header = iba_rmpp(RMPP_TYPE_DATA, flags | (number == 1 ? IBA_FIRST : 0), 0,
				      number, flags & IBA_LAST ? IBA_RMPP_GS_DATASIZE : 0);

	iba_rig_arrive(c, .method = MMTHD_GET_RESP, .tid = request->common.TransactionID,
		       .dest_qp = request->wire.src_qp, .segment = &header, .seed = seed);
}

static struct iba_rig_consumer *sar_client(struct kunit *test)
{
	return iba_rig_consumer(iba_rig_create_tapped(test, 1), IBA_RIG_VENDOR, .sar = true);
}

static void the_sender_of_a_cancelled_query_is_stopped(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true,
			     .reply = true, .reply_rmpp = true, .reply_length = SZ_4K,
			     .reply_retries = 1000);
	struct query *q;

	iba_rig_tap(rig, NULL, NULL);
	iba_softhca_stall(iba_rig_port(rig, 1), true);
	q = query_start(new_query(c, .dlid = 2), PATIENCE(PATIENT_MS, 0));
	iba_rig_packet(rig, 0);
	IBA_RIG_EXPECT_STATUS(test, query_cancel(q), FSUCCESS);
	iba_softhca_stall(iba_rig_port(rig, 1), false);

	IBA_RIG_EXPECT_COUNT(test, &server->failed, 1);
	KUNIT_EXPECT_NOT_NULL(test, iba_find_rmpp(rig, 0, RMPP_TYPE_STOP, 0));
}

/* Each ACK would restart opa-fm's timer of 4 s. */
static void a_stalled_sender_is_left_to_its_timer(struct kunit *test)
{
	struct iba_rig_consumer *c = sar_client(test);
	struct query *q = query_start(new_query(c), PATIENCE(PATIENT_MS, 0));
	const struct iba_rig_packet *request = iba_rig_packet(c->rig, 0);

	segment_arrives(c, request, 1, 0, 0);
	/* The request, the ACK, and three repeats. */
	iba_rig_packet(c->rig, 4);
	msleep(1000);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->rig->tapped), 5);
	segment_arrives(c, request, 2, IBA_LAST, 0);
	EXPECT_OUTCOME(test, q, FSUCCESS);
}

static void a_sender_has_the_time_that_it_names(struct kunit *test)
{
	struct iba_rig_consumer *c = sar_client(test);
	struct query *slow = query_start(new_query(c), PATIENCE(PATIENT_MS, 0));
	const struct iba_rig_packet *to_slow = iba_rig_packet(c->rig, 0);
	struct query *stalled = query_start(new_query(c), PATIENCE(PATIENT_MS, 0));
	const struct iba_rig_packet *to_stalled = iba_rig_packet(c->rig, 1);

	segment_arrives(c, to_slow, 1, A_MINUTE << 3, 0);
	segment_arrives(c, to_stalled, 1, RMPP_RRESPTIME_NONE << 3, 0);
	EXPECT_OUTCOME(test, stalled, FTIMEOUT);
	segment_arrives(c, to_slow, 2, IBA_LAST, 0);
	EXPECT_OUTCOME(test, slow, FSUCCESS);
}

static void two_responses_with_one_tid_are_not_joined(struct kunit *test)
{
	struct iba_rig_consumer *c = sar_client(test);
	struct query *q = query_start(new_query(c), PATIENCE(PATIENT_MS, 0));
	const struct iba_rig_packet *request = iba_rig_packet(c->rig, 0);

	segment_arrives(c, request, 1, 0, 1);
	segment_arrives(c, request, 1, 0, 1);
	iba_rig_expect_counted(c->rig, "drop_rmpp_duplicate", 1);
	segment_arrives(c, request, 1, 0, 2);
	segment_arrives(c, request, 2, IBA_LAST, 2);
	EXPECT_OUTCOME(test, q, FTIMEOUT);
	iba_wait_rmpp(c->rig, 0, RMPP_TYPE_ABORT, 0);
}

/**
 * struct losses - each 100th segment is lost once
 * @highest: the highest that has been sent
 * @latest: the one that was sent last
 * @lost: so far
 * @timeouts: how often the sender has gone back
 */
struct losses {
	u32 highest;
	u32 latest;
	u32 lost;
	u32 timeouts;
};

static enum iba_softhca_verdict lose_each_100th(void *context, struct iba_softhca_packet *packet)
{
	RMPP_HEADER header = iba_rmpp_of(packet->data);
	u32 segment = header.u1.SegmentNum;
	struct losses *losses = context;

	if (header.RmppType != RMPP_TYPE_DATA)
		return IBA_SOFTHCA_PASS;
	losses->timeouts += segment <= losses->latest;
	losses->latest = segment;
	if (segment <= losses->highest)
		return IBA_SOFTHCA_PASS;
	losses->highest = segment;
	losses->lost += segment % 100 == 0;
	return segment % 100 ? IBA_SOFTHCA_PASS : IBA_SOFTHCA_DROP;
}

/* Each of Linux's timeouts takes 2 s. */
static void one_timeout_of_linux_repairs_many_gaps(struct kunit *test)
{
	struct losses *losses = kunit_kzalloc(test, sizeof(*losses), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c =
		iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .flags = GSI_REGISTER_RESPONDER,
				 .port_guid = iba_rig_guid(rig, 0));
	struct iba_rig_peer *linux_end =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET }, .rmpp = true,
			     .reply = true, .reply_rmpp = true, .reply_length = LENGTH,
			     .reply_retries = 20);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, losses);
	for (i = 0; i < 2; i++) {
		ktime_t start = ktime_get();

		*losses = (struct losses){};
		iba_rig_tap(rig, lose_each_100th, losses);
		if (i)
			iba_rig_peer_post(linux_end, .dlid = 1, .method = MMTHD_SET, .seed = i,
					  .rmpp = true, .length = LENGTH, .retries = 20);
		else
			iba_rig_post(c, .dlid = 2, .method = MMTHD_GET);
		IBA_ASSERT_COUNT(test, &c->log.count, i + 1);
		iba_rig_tap(rig, NULL, NULL);
		iba_expect_data(test, iba_rig_message(&c->log, i), i, LENGTH);
		KUNIT_EXPECT_EQ(test, losses->lost, SEGMENTS / 100);
		KUNIT_EXPECT_LE(test, losses->timeouts, 3);
		/* Neither the repeated window nor its ACKs are more than a port can take. */
		KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, 0);
		kunit_info(test, "figure: a %s took %u timeouts and %lld ms\n",
			   i ? "request" : "response", losses->timeouts,
			   ktime_ms_delta(ktime_get(), start));
		/* Its sender must be done before the next one is watched. */
		IBA_RIG_EXPECT_COUNT(test, &linux_end->sent, 1);
	}
}

static enum iba_softhca_verdict cut_old_lid(void *unused, struct iba_softhca_packet *packet)
{
	RMPP_HEADER header = iba_rmpp_of(packet->data);

	return (packet->dlid == 1 || packet->slid == 1) && header.RmppType == RMPP_TYPE_DATA &&
	       header.u1.SegmentNum > 3 ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

/* The query has one try, which a stall would use up. */
static void our_lid_changes_in_a_transfer(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	struct iba_rig_peer *server =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_GET, MMTHD_SEND },
			     .rmpp = true, .reply = true, .reply_rmpp = true, .reply_length = 1500);
	unsigned int first;
	struct query *q;

	iba_rig_tap(rig, cut_old_lid, NULL);
	q = query_start(new_query(c, .dlid = 2), PATIENCE(PATIENT_MS, 0));
	iba_wait_rmpp(rig, 0, RMPP_TYPE_DATA, 7);
	first = atomic_read(&rig->tapped);
	iba_rig_post(c, .dlid = 2, .method = MMTHD_SEND, .seed = 4, .rmpp = true, .length = 1800);
	iba_wait_rmpp(rig, first, RMPP_TYPE_DATA, 9);

	iba_set_lid(rig, 0, 0x21, 0);
	EXPECT_OUTCOME(test, q, FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FSUCCESS], 1);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->log.corrupt), 0);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "drop_rmpp_stalled"), 0);
}

static struct kunit_case managers_cases[] = {
	KUNIT_CASE(a_restarting_sa_is_asked_again),
	KUNIT_CASE(any_other_refusal_is_final),
	KUNIT_CASE_SLOW(a_default_query_allows_for_the_subnet_timeout),
	KUNIT_CASE_SLOW(and_for_the_time_that_the_sa_names),
	KUNIT_CASE(each_try_follows_its_pkey),
	KUNIT_CASE(the_sender_of_a_cancelled_query_is_stopped),
	KUNIT_CASE_SLOW(a_stalled_sender_is_left_to_its_timer),
	KUNIT_CASE_SLOW(a_sender_has_the_time_that_it_names),
	KUNIT_CASE(two_responses_with_one_tid_are_not_joined),
	KUNIT_CASE_SLOW(one_timeout_of_linux_repairs_many_gaps),
	KUNIT_CASE(our_lid_changes_in_a_transfer),
	{}
};

static struct kunit_suite managers_suite = {
	.name = "managers",
	.test_cases = managers_cases,
};

kunit_test_suite(managers_suite);

MODULE_DESCRIPTION("Tests of slow and restarting managers");
MODULE_LICENSE("Dual BSD/GPL");
