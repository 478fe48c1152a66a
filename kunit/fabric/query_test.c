// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Managed queries in their asynchronous form: loss, Busy, redirects and cancels.
 */
#include <linux/module.h>

#include "kunit/support/query.h"
#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define TID	0x8877665544332211ULL
#define FAR	IBA_RIG_FAR_LID

static struct iba_rig_consumer *lone_client(struct kunit *test, u8 mgmt_class)
{
	return iba_rig_consumer(iba_rig_create_tapped(test, 1), mgmt_class);
}

static void answer(struct iba_rig *rig, unsigned int packet, u16 status)
{
	KUNIT_ASSERT_EQ(rig->test, iba_rig_answer(&iba_rig_packet(rig, packet)->wire, status), 0);
}

static void the_response_whatever_its_status(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct query *good = new_query(c, .tid = TID, .seed = 1), *bad = new_query(c, .tid = TID);

	/* One TID does not make the second query a retry of the first. */
	good->keep = true;
	query_start(good, NULL);
	iba_rig_packet(c->rig, 0);
	query_start(bad, PATIENCE(PATIENT_MS, 0));
	answer(c->rig, 1, MAD_STATUS_INVALID_ATTRIB);
	EXPECT_OUTCOME(test, bad, FSUCCESS);
	KUNIT_EXPECT_EQ(test, bad->common.u.NS.Status.AsReg16, MAD_STATUS_INVALID_ATTRIB);
	KUNIT_EXPECT_EQ(test, atomic_read(&good->outcomes), 0);

	answer(c->rig, 0, 0);
	KUNIT_ASSERT_EQ(test, query_outcome(good), FSUCCESS);
	KUNIT_EXPECT_EQ(test, good->common.TransactionID, TID);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	KUNIT_EXPECT_TRUE(test, iba_rig_matches(GsiDgrmGetRecvMad(good->response)->Data, 232, 1));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(good->response), FSUCCESS);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->entered), 0);
}

/* Loses the first two requests, and the first two responses. */
static enum iba_softhca_verdict lose_four(void *counts, struct iba_softhca_packet *packet)
{
	unsigned int *seen = (unsigned int *)counts + (packet->slid == 2);

	return (*seen)++ < 2 ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

static void lost_requests_and_lost_responses(struct kunit *test)
{
	unsigned int *seen = kunit_kcalloc(test, 2, sizeof(*seen), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_peer *server = iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET },
						   .reply = true);
	struct query *q = new_query(iba_rig_consumer(rig, IBA_RIG_PLAIN), .dlid = 2, .tid = TID);

	KUNIT_ASSERT_NOT_NULL(test, seen);
	iba_rig_tap(rig, lose_four, seen);
	query_start(q, PATIENCE(20, IBA_GSI_QUERY_MAX_RETRIES));
	/* The request has been copied. */
	memset(q->mad, 0xee, sizeof(q->mad));
	memset(&q->request, 0xee, sizeof(q->request));

	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, q->common.TransactionID, TID);
	KUNIT_EXPECT_TRUE(test, iba_rig_message(&server->log, 2)->intact);
	KUNIT_EXPECT_GE(test, iba_rig_counted(rig, "query_retries"), 4);
}

/* Answers each request with two segments, the first time 8 bytes short of what they announce. */
static enum iba_softhca_verdict fall_short_once(void *consumer, struct iba_softhca_packet *packet)
{
	RMPP_HEADER first = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 220 + 100);
	RMPP_HEADER last = iba_rmpp(RMPP_TYPE_DATA, IBA_LAST, 0, 2, 100);
	const struct ib_rmpp_mad *request = packet->data;
	struct iba_rig_consumer *c = consumer;
	struct iba_rig_mad mad = {
		.method = MMTHD_GET_RESP,
		.tid = be64_to_cpu(request->mad_hdr.tid),
		.seed = atomic_read(&c->rig->tapped),
	};

	if (request->rmpp_hdr.rmpp_type)
		return IBA_SOFTHCA_DROP;
	if (!mad.seed)
		last.u2.PayloadLen -= 8;
	mad.segment = &first;
	iba_rig_inject(c->rig, 0, FAR, &c->class, &mad);
	mad.segment = &last;
	iba_rig_inject(c->rig, 0, FAR, &c->class, &mad);
	return IBA_SOFTHCA_DROP;
}

static void a_response_of_a_false_length_is_asked_for_again(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	struct query *q = new_query(c);

	iba_rig_tap(rig, fall_short_once, c);
	q->keep = true;
	query_start(q, PATIENCE(2000, IBA_GSI_QUERY_MAX_RETRIES));
	KUNIT_ASSERT_EQ(test, query_outcome(q), FSUCCESS);
	KUNIT_EXPECT_EQ(test, ((MAD_RMPP *)GsiDgrmGetRecvMad(q->response))->RmppHdr.u2.PayloadLen,
			220 + 100);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(q->response), FSUCCESS);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "drop_rmpp_invalid"), 1);
	KUNIT_EXPECT_GE(test, iba_rig_counted(rig, "query_retries"), 1);
}

struct tries {
	unsigned int count;
	ktime_t at[8];
	u16 status;
};

/* Notes when each try leaves, and answers it if there is a status to give. */
static enum iba_softhca_verdict note_try(void *context, struct iba_softhca_packet *packet)
{
	struct tries *tries = context;

	if (tries->count < ARRAY_SIZE(tries->at))
		tries->at[tries->count++] = ktime_get();
	if (tries->status)
		iba_rig_answer(packet, tries->status);
	return IBA_SOFTHCA_DROP;
}

static struct iba_rig_consumer *timed_client(struct kunit *test, u16 status)
{
	struct tries *tries = kunit_kzalloc(test, sizeof(*tries), GFP_KERNEL);
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);

	KUNIT_ASSERT_NOT_NULL(test, tries);
	tries->status = status;
	iba_rig_tap(c->rig, note_try, tries);
	return c;
}

static void one_timeout_from_a_dead_peer(struct kunit *test)
{
	struct iba_rig_consumer *c = timed_client(test, 0);
	struct tries *tries = c->rig->hook_context;
	ktime_t start = ktime_get();
	struct query *q = query_start(new_query(c), PATIENCE(80, 4));

	EXPECT_OUTCOME(test, q, FTIMEOUT);
	/* Five tries, and at least half of pauses of 10, 20, 40 and 80 ms. */
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 5 * 80 + 75);
	KUNIT_EXPECT_EQ(test, tries->count, 5);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(c->rig, "query_timeouts"), 1);
	IBA_RIG_EXPECT_STATUS(test, query_cancel(q), FNOT_FOUND);
	answer(c->rig, 4, 0);
}

static void busy_backs_off_and_uses_up_tries(struct kunit *test)
{
	struct iba_rig_consumer *c = timed_client(test, MAD_STATUS_BUSY);
	struct query *q = query_start(new_query(c), PATIENCE(400, 4));
	struct tries *tries = c->rig->hook_context;
	unsigned int i;

	/* With no try left, the caller is told what the peer said. */
	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, q->common.u.NS.Status.AsReg16, MAD_STATUS_BUSY);
	KUNIT_ASSERT_EQ(test, tries->count, 5);
	for (i = 0; i < 4; i++)
		KUNIT_EXPECT_GE(test, ktime_ms_delta(tries->at[i + 1], tries->at[i]), 25 << i);
}

static void busy_then_an_answer(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct query *q = query_start(new_query(c), PATIENCE(2000, 5));

	answer(c->rig, 0, MAD_STATUS_BUSY);
	answer(c->rig, 1, 0);
	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, q->common.u.NS.Status.AsReg16, 0);
}

/* Without jitter, queries that were told Busy together would come back in their old order. */
static void retries_are_spread(struct kunit *test)
{
	struct iba_rig_consumer *c = timed_client(test, MAD_STATUS_BUSY);
	unsigned int i, overtaken = 0;
	struct query *queries[24];
	int last = -1;
	u32 seen = 0;

	for (i = 0; i < ARRAY_SIZE(queries); i++)
		queries[i] = query_start(new_query(c, .seed = i), PATIENCE(2000, 1));
	for (i = 0; i < 2 * ARRAY_SIZE(queries); i++) {
		int n = iba_rig_packet(c->rig, i)->common.AttributeModifier % 32;

		if (seen & BIT(n)) {
			overtaken += n < last;
			last = n;
		}
		seen |= BIT(n);
	}
	KUNIT_EXPECT_GT(test, overtaken, 0);
}

static void an_answer_to_an_earlier_try_counts_once(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct query *q = query_start(new_query(c), PATIENCE(50, IBA_GSI_QUERY_MAX_RETRIES));
	struct query *later;
	unsigned int i;

	/* Only the first try is ever answered. */
	iba_rig_packet(c->rig, 2);
	KUNIT_EXPECT_TRUE(test, iba_test_wait((answer(c->rig, 0, 0), atomic_read(&q->outcomes))));
	EXPECT_OUTCOME(test, q, FSUCCESS);

	i = atomic_read(&c->rig->tapped);
	later = query_start(new_query(c, .seed = 1), PATIENCE(PATIENT_MS, 0));
	while (iba_rig_packet(c->rig, i)->common.AttributeModifier != 1)
		i++;
	answer(c->rig, 1, 0);
	answer(c->rig, 2, 0);
	answer(c->rig, i, 0);
	answer(c->rig, i, 0);
	EXPECT_OUTCOME(test, later, FSUCCESS);
	KUNIT_EXPECT_EQ(test, later->common.AttributeModifier, 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->entered), 0);
}

static void redirect(struct iba_rig *rig, unsigned int packet, u32 offset,
		     struct ib_class_port_info info)
{
	struct iba_rig_response response;

	iba_rig_response_init(&response, &iba_rig_packet(rig, packet)->wire,
			      MAD_STATUS_REDIRECT_REQD);
	((struct ib_mad_hdr *)response.bytes)->attr_id =
		cpu_to_be16(MCLASS_ATTRIB_ID_CLASS_PORT_INFO);
	info.redirect_qp = info.redirect_qp ?: cpu_to_be32(1);
	info.redirect_pkey = info.redirect_pkey ?: cpu_to_be16(0xffff);
	info.redirect_qkey = info.redirect_qkey ?: cpu_to_be32(QP1_WELL_KNOWN_Q_KEY);
	memcpy(response.bytes + offset, &info, sizeof(info));
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_inject(response.wire.from, &response.wire), 0);
}

#define TO_LID(lid, ...) \
	((struct ib_class_port_info){ .redirect_lid = cpu_to_be16(lid), __VA_ARGS__ })

static void a_redirect_is_followed_in_every_class(struct kunit *test)
{
	/* Where the IBA puts each class's attribute. */
	static const u8 classes[][2] = {
		{ IBA_RIG_PLAIN, 24 }, { MCLASS_SUBN_ADM, 56 }, { MCLASS_PERF, 64 },
		{ MCLASS_DEV_MGT, 64 }, { IBA_RIG_VENDOR, 40 }, { MCLASS_VFI_PM, 56 },
	};
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(classes); i++) {
		struct iba_rig_consumer *c = iba_rig_consumer(rig, classes[i][0]);
		struct query *q = new_query(c, .tid = TID, .attr_id = 0x12, .seed = 6);
		const struct iba_rig_packet *again;

		/* It needs no retry for this. */
		query_start(q, PATIENCE(PATIENT_MS, 0));
		redirect(rig, 2 * i, classes[i][1],
			 TO_LID(0x500, .redirect_qp = cpu_to_be32(0x77),
				.redirect_tcslfl = cpu_to_be32(5 << 20)));
		again = iba_rig_packet(rig, 2 * i + 1);
		KUNIT_EXPECT_EQ(test, again->wire.dlid, 0x500);
		KUNIT_EXPECT_TRUE(test, again->wire.dest_qp == 0x77 && again->wire.sl == 5);
		KUNIT_EXPECT_MEMEQ(test, &again->bytes[16], &iba_rig_packet(rig, 2 * i)->bytes[16],
				   240);

		/* The old address is no longer the one that was asked. */
		answer(rig, 2 * i, MAD_STATUS_INVALID_ATTRIB);
		answer(rig, 2 * i + 1, 0);
		EXPECT_OUTCOME(test, q, FSUCCESS);
		KUNIT_EXPECT_TRUE(test, q->source == 0x500 && q->common.TransactionID == TID);
	}
}

static void a_redirect_to_a_gid_in_another_partition(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct ib_class_port_info to = TO_LID(0x500, .redirect_gid = { 0xfe, 0xc0, [15] = 9 },
					      .redirect_tcslfl = cpu_to_be32(0xa5312345),
					      .redirect_pkey = cpu_to_be16(0x8005));
	const struct iba_softhca_packet *again;
	struct iba_softhca_port_config config;
	struct query *q;

	iba_softhca_get_config(iba_rig_port(c->rig, 0), &config);
	config.pkeys[3] = 0x8005;
	config.lid = 7;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(iba_rig_port(c->rig, 0), &config), 0);
	iba_rig_wait_port(c->rig, iba_rig_port(c->rig, 0), true);

	q = query_start(new_query(c), PATIENCE(PATIENT_MS, 0));
	redirect(c->rig, 0, 24, to);
	again = &iba_rig_packet(c->rig, 1)->wire;
	KUNIT_EXPECT_TRUE(test, again->has_grh && again->pkey == 0x8005 && again->sl == 3);
	KUNIT_EXPECT_MEMEQ(test, &again->grh.dgid.raw[0], &to.redirect_gid[0], 16);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(again->grh.version_tclass_flow), 0x6a512345);
	answer(c->rig, 1, 0);
	EXPECT_OUTCOME(test, q, FSUCCESS);
}

static void expect_the_redirect_itself(struct kunit *test, struct query *q, int packets)
{
	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, q->common.u.NS.Status.AsReg16, MAD_STATUS_REDIRECT_REQD);
	KUNIT_EXPECT_EQ(test, atomic_read(&q->consumer->rig->tapped), packets);
}

static void redirects_are_bounded(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct query *q = query_start(new_query(c), PATIENCE(PATIENT_MS, 10));
	unsigned int i;

	for (i = 0; i <= IBA_GSI_QUERY_MAX_REDIRECTS; i++)
		redirect(c->rig, i, 24, TO_LID(FAR + (i + 1) % 2));
	expect_the_redirect_itself(test, q, IBA_GSI_QUERY_MAX_REDIRECTS + 1);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(c->rig, "query_redirects"),
			IBA_GSI_QUERY_MAX_REDIRECTS);
}

static void redirects_that_cannot_be_followed(struct kunit *test)
{
	const struct ib_class_port_info places[] = {
		TO_LID(0), TO_LID(0xc001), TO_LID(0x500, .redirect_pkey = cpu_to_be16(0x8009)),
	};
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(places); i++) {
		struct query *q = query_start(new_query(c), PATIENCE(PATIENT_MS, 1));

		redirect(c->rig, i, 24, places[i]);
		expect_the_redirect_itself(test, q, i + 1);
	}
}

static void cancel_at_every_stage(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct iba_rig_consumer *other = iba_rig_consumer(c->rig, IBA_RIG_PLAIN);
	struct query *pausing = query_start(new_query(c), PATIENCE(PATIENT_MS, 1)), *ended;
	struct query *many[100];
	unsigned int i;

	answer(c->rig, 0, MAD_STATUS_BUSY);
	ended = query_start(new_query(c), PATIENCE(PATIENT_MS, 1));
	answer(c->rig, 1, 0);
	EXPECT_OUTCOME(test, ended, FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, query_cancel(ended), FNOT_FOUND);

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_cancel(other->service, pausing->id), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_cancel(NULL, pausing->id), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, query_cancel(pausing), FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, query_cancel(pausing), FNOT_FOUND);
	EXPECT_OUTCOME(test, pausing, FCANCELED);

	/* The first of these are on the wire, and the rest wait for the window. */
	for (i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = query_start(new_query(c), PATIENCE(PATIENT_MS, 1));
	iba_rig_packet(c->rig, 2);
	while (i--)
		IBA_RIG_EXPECT_STATUS(test, query_cancel(many[i]), FSUCCESS);
	answer(c->rig, 2, 0);
	for (i = 0; i < ARRAY_SIZE(many); i++)
		EXPECT_OUTCOME(test, many[i], FCANCELED);
}

static void unplugging_and_deregistering_end_it(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct query *queries[4];
	unsigned int i;

	/* On each port one waits for its response, and one pauses. */
	for (i = 0; i < ARRAY_SIZE(queries); i++) {
		queries[i] = query_start(new_query(c, .from = i / 2), PATIENCE(PATIENT_MS, 1));
		iba_rig_packet(rig, i);
		if (i % 2)
			answer(rig, i, MAD_STATUS_BUSY);
	}
	iba_rig_expect_counted(rig, "packets_received", 2);
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	EXPECT_OUTCOME(test, queries[0], FDISCONNECT);
	EXPECT_OUTCOME(test, queries[1], FDISCONNECT);

	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	for (i = 2; i < ARRAY_SIZE(queries); i++) {
		KUNIT_EXPECT_EQ(test, atomic_read(&queries[i]->outcomes), 1);
		IBA_RIG_EXPECT_STATUS(test, queries[i]->status, FCANCELED);
	}
}

static void it_outlasts_a_link_flap(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct query *q = new_query(iba_rig_consumer(rig, IBA_RIG_PLAIN), .dlid = 2);

	query_start(q, PATIENCE(20, IBA_GSI_QUERY_MAX_RETRIES));
	iba_softhca_set_link(iba_rig_port(rig, 0), false);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), false);
	msleep(100);
	iba_softhca_set_link(iba_rig_port(rig, 0), true);
	EXPECT_OUTCOME(test, q, FSUCCESS);
}

static void mistakes_get_no_callback(struct kunit *test)
{
	struct iba_rig_consumer *c = lone_client(test, IBA_RIG_PLAIN);
	struct query *q = new_query(c);
	MAD_COMMON *hdr = (MAD_COMMON *)q->mad;
	const struct iba_gsi_query_attr *attrs[] = {
		PATIENCE(0, 0), PATIENCE(IBA_GSI_QUERY_MAX_TIMEOUT_MS + 1, 0),
		PATIENCE(1, IBA_GSI_QUERY_MAX_RETRIES + 1),
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(attrs); i++)
		KUNIT_EXPECT_EQ_MSG(test, query_try(q, attrs[i]), FINVALID_PARAMETER, "case %u", i);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_start(c->pool, &q->request, NULL, query_done, q,
							&q->id), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test,
			      iba_gsi_query_start(c->service, NULL, NULL, query_done, q, &q->id),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test,
			      iba_gsi_query_start(c->service, &q->request, NULL, NULL, q, &q->id),
			      FINVALID_PARAMETER);

	/* Nothing answers these. */
	hdr->mr.AsReg8 = MMTHD_SEND;
	IBA_RIG_EXPECT_STATUS(test, query_try(q, NULL), FINVALID_PARAMETER);
	hdr->mr.AsReg8 = MMTHD_GET_RESP;
	IBA_RIG_EXPECT_STATUS(test, query_try(q, NULL), FINVALID_PARAMETER);

	hdr->mr.AsReg8 = MMTHD_GET;
	q->buffer.ByteCount = 23;
	IBA_RIG_EXPECT_STATUS(test, query_try(q, NULL), FINVALID_PARAMETER);
	q->buffer.ByteCount = 24;
	q->request.PortGuid = 1;
	IBA_RIG_EXPECT_STATUS(test, query_try(q, NULL), FINVALID_STATE);

	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	KUNIT_EXPECT_EQ(test, atomic_read(&q->outcomes), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->rig->tapped), 0);
}

struct irq_queries {
	struct iba_test_irq irq;
	struct query *queries[40];
	unsigned int started;
};

/* Those with an odd index are for nobody, and are cancelled an interrupt later. */
static void query_from_irq(void *arg)
{
	struct irq_queries *all = arg;
	unsigned int n = all->started++;

	if (n && n % 2 == 0 && n <= ARRAY_SIZE(all->queries))
		query_cancel(all->queries[n - 1]);
	if (n < ARRAY_SIZE(all->queries))
		query_try(all->queries[n], PATIENCE(PATIENT_MS, 0));
}

static void from_a_hard_irq(struct kunit *test)
{
	struct irq_queries *all = kunit_kzalloc(test, sizeof(*all), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, all);
	iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
	for (i = 0; i < ARRAY_SIZE(all->queries); i++)
		all->queries[i] = new_query(c, .dlid = i % 2 ? FAR + i : 2);
	iba_test_irq_start(&all->irq, 500, query_from_irq, all);
	for (i = 0; i < ARRAY_SIZE(all->queries) && test->status != KUNIT_FAILURE; i++)
		EXPECT_OUTCOME(test, all->queries[i], i % 2 ? FCANCELED : FSUCCESS);
	iba_test_irq_stop(test, &all->irq);
}

static struct kunit_case query_cases[] = {
	KUNIT_CASE(the_response_whatever_its_status),
	KUNIT_CASE(lost_requests_and_lost_responses),
	KUNIT_CASE(a_response_of_a_false_length_is_asked_for_again),
	KUNIT_CASE(one_timeout_from_a_dead_peer),
	KUNIT_CASE(busy_backs_off_and_uses_up_tries),
	KUNIT_CASE(busy_then_an_answer),
	KUNIT_CASE(retries_are_spread),
	KUNIT_CASE(an_answer_to_an_earlier_try_counts_once),
	KUNIT_CASE(a_redirect_is_followed_in_every_class),
	KUNIT_CASE(a_redirect_to_a_gid_in_another_partition),
	KUNIT_CASE(redirects_are_bounded),
	KUNIT_CASE(redirects_that_cannot_be_followed),
	KUNIT_CASE(cancel_at_every_stage),
	KUNIT_CASE(unplugging_and_deregistering_end_it),
	KUNIT_CASE(it_outlasts_a_link_flap),
	KUNIT_CASE(mistakes_get_no_callback),
	KUNIT_CASE(from_a_hard_irq),
	{}
};

static struct kunit_suite query_suite = {
	.name = "query",
	.test_cases = query_cases,
};

kunit_test_suite(query_suite);

MODULE_DESCRIPTION("Tests of asynchronous managed queries");
MODULE_LICENSE("Dual BSD/GPL");
