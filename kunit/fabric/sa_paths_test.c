// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The asynchronous query of the SA, and resolving addresses, against an SA that a hook plays.
 */
#include <linux/module.h>
#include <rdma/opa_addr.h>

#include "kunit/support/played_sa.h"

#define PREFIX		0xfe80000000000000ULL
#define PEER_GID(n)	{ .global = { cpu_to_be64(PREFIX), cpu_to_be64(0x7700000000 + (n)) } }
#define PEER(n, ...)	(&(struct iba_sa_peer){ .gid = PEER_GID(n), __VA_ARGS__ })

/* What the SA's next paths have, beside a DLID that is the low bits of the DGID. */
static struct iba_sa_path_rec next_path;

static void give_path(struct played_sa *sa, struct ib_sa_mad *mad)
{
	struct iba_sa_path_rec *rec = (void *)mad->data, path = next_path;
	u64 guid = be64_to_cpu(rec->dgid.global.interface_id);

	path.dlid = path.dlid ?: rec->dlid ?: cpu_to_be16(guid);
	if (!path.dgid.global.interface_id)
		path.dgid = rec->dgid;
	*rec = path;
}

static struct played_sa *path_sa(struct kunit *test, enum iba_softhca_link link)
{
	struct played_sa *sa = played_sa_create(test, link);

	next_path = (struct iba_sa_path_rec){ .pkey = cpu_to_be16(0xffff) };
	sa->edit = give_path;
	return sa;
}

/* Expects the status, and gives the number of queries that it cost. */
static int cost(struct played_sa *sa, const struct iba_sa_peer *peer, FSTATUS expected)
{
	int before = atomic_read(&sa->requests);
	IBT_DGRM_ELEMENT address;

	IBA_RIG_EXPECT_STATUS(sa->rig->test, iba_sa_resolve(sa->guid, peer, &address), expected);
	/* The hook counts a request after answering it, and this waits for the hook. */
	iba_rig_tap(sa->rig, played_hook, sa);
	return atomic_read(&sa->requests) - before;
}

struct outcomes {
	struct played_sa *sa;
	IB_HANDLE service;
	atomic_t started, count, of[FSTATUS_COUNT], lids;
	u16 mad_status;
	u32 records;
};

static struct outcomes *outcomes_create(struct played_sa *sa, u8 mgmt_class,
					struct iba_rig_consumer **consumer)
{
	struct outcomes *o = kunit_kzalloc(sa->rig->test, sizeof(*o), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(sa->rig->test, o);
	*consumer = iba_rig_consumer(sa->rig, mgmt_class, .version = 2,
				     .sar = mgmt_class == MCLASS_SUBN_ADM);
	o->sa = sa;
	o->service = (*consumer)->service;
	return o;
}

static void resolved(void *context, FSTATUS status, const IBT_DGRM_ELEMENT *address)
{
	struct outcomes *o = context;

	KUNIT_EXPECT_EQ(o->sa->rig->test, !!address, status == FSUCCESS);
	atomic_add(address ? address->RemoteLID : 0, &o->lids);
	atomic_inc(&o->of[status]);
	atomic_inc_return_release(&o->count);
}

static FSTATUS start(struct outcomes *o, const struct iba_sa_peer *peer)
{
	return iba_sa_resolve_start(o->service, o->sa->guid, peer, resolved, o);
}

static void answered(void *context, FSTATUS status, MAD_STATUS mad_status,
		     const struct iba_sa_table *table)
{
	const struct iba_sa_link_rec *link;
	struct outcomes *o = context;
	u32 i;

	for (i = 0; (link = iba_sa_table_record(table, i)); i++)
		atomic_add(be16_to_cpu(link->to_lid), &o->lids);
	o->records = table->count;
	o->mad_status = mad_status.AsReg16;
	atomic_inc(&o->of[status]);
	atomic_inc_return_release(&o->count);
}

static FSTATUS ask_links(struct outcomes *o, u16 method, u32 record_size, u32 *id)
{
	const struct iba_sa_link_rec link = { .to_lid = cpu_to_be16(7) };
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.method = method,
		.attr_id = IB_SA_ATTR_LINK_REC,
		.record = &link,
		.record_size = sizeof(link),
	};

	return iba_sa_query_start(o->service, o->sa->guid, &request, record_size, answered, o, id);
}

static void a_query_has_one_outcome(struct kunit *test)
{
	/* An echo is a table of 25 records of 8 bytes, the first of which is the question. */
	static const struct {
		u16 method, status;
		u32 record_size;
		FSTATUS outcome;
		u32 records;
	} rows[] = {
		{ SUBN_ADM_GETTABLE, 0, 6, FSUCCESS, 25 },
		{ SUBN_ADM_GET, 0, 6, FSUCCESS, 1 },
		{ SUBN_ADM_GETTABLE, 0, 9, FERROR },
		{ SUBN_ADM_GETTABLE, MAD_STATUS_SA_NO_RECORDS, 6, FSUCCESS },
		{ SUBN_ADM_GET, MAD_STATUS_SA_NO_RECORDS, 6, FNOT_FOUND },
		{ SUBN_ADM_GETTABLE, MAD_STATUS_SA_REQ_DENIED, 6, FREJECT },
	};
	struct played_sa *sa = played_sa_create(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, MCLASS_SUBN_ADM, &consumer);
	u32 i, id;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		*o = (struct outcomes){ sa, consumer->service };
		sa->status = rows[i].status;
		IBA_RIG_ASSERT_OK(test, ask_links(o, rows[i].method, rows[i].record_size, NULL));
		IBA_ASSERT_COUNT(test, &o->count, 1);
		KUNIT_EXPECT_EQ_MSG(test, atomic_read(&o->of[rows[i].outcome]), 1, "row %u", i);
		KUNIT_EXPECT_EQ(test, o->records, rows[i].records);
		KUNIT_EXPECT_EQ(test, o->mad_status, rows[i].status);
		KUNIT_EXPECT_EQ(test, atomic_read(&o->lids), rows[i].records ? 7 : 0);
	}

	sa->silent = true;
	IBA_RIG_ASSERT_OK(test, ask_links(o, 0, 6, &id));
	IBA_RIG_ASSERT_OK(test, ask_links(o, 0, 6, NULL));
	IBA_RIG_ASSERT_OK(test, iba_gsi_query_cancel(o->service, id));
	IBA_RIG_EXPECT_COUNT(test, &o->of[FCANCELED], 1);
	IBA_RIG_EXPECT_STATUS(test, ask_links(o, SUBN_ADM_GET_RESP, 6, NULL), FINVALID_PARAMETER);
	iba_rig_deregister(consumer);
	KUNIT_EXPECT_EQ(test, atomic_read(&o->of[FCANCELED]), 2);
	IBA_RIG_EXPECT_STATUS(test, ask_links(o, 0, 6, NULL), FINVALID_PARAMETER);
}

static void start_both(void *context)
{
	struct outcomes *o = context;

	if (atomic_read(&o->started) < 20)
		atomic_add((start(o, PEER(7)) == FSUCCESS) +
			   (ask_links(o, SUBN_ADM_GET, 6, NULL) == FSUCCESS), &o->started);
}

static void give_path_or_link(struct played_sa *sa, struct ib_sa_mad *mad)
{
	if (mad->mad_hdr.attr_id == cpu_to_be16(IB_SA_ATTR_PATH_REC))
		give_path(sa, mad);
}

static void both_start_in_a_hard_irq(struct kunit *test)
{
	struct iba_test_irq *irq = kunit_kzalloc(test, sizeof(*irq), GFP_KERNEL);
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, MCLASS_SUBN_ADM, &consumer);

	KUNIT_ASSERT_NOT_NULL(test, irq);
	sa->edit = give_path_or_link;
	iba_test_irq_start(irq, 1000, start_both, o);
	IBA_RIG_EXPECT_COUNT(test, &o->of[FSUCCESS], 20);
	iba_test_irq_stop(test, irq);
	KUNIT_EXPECT_EQ(test, atomic_read(&o->lids), 20 * 7);
}

/* The kernel's own code reads the question and writes the answer. */
static void question_and_address(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct sa_path_rec path = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.ib = { .dlid = cpu_to_be16(0x123), .slid = cpu_to_be16(0x16) },
		.pkey = cpu_to_be16(0x8005), .sl = 9, .qos_class = cpu_to_be16(0xfff),
		.rate_selector = IB_SA_EQ, .rate = IB_RATE_40_GBPS,
		.flow_label = cpu_to_be32(0xabcde), .traffic_class = 0x44,
	}, asked;
	IBT_DGRM_ELEMENT e;

	iba_set_pkey(sa->rig, 1, 3, 0x0005);
	iba_set_lid(sa->rig, 1, 0x14, 2);
	ib_sa_pack_path(&path, &next_path);
	memset(&e, 0xee, sizeof(e));
	IBA_RIG_ASSERT_OK(test, iba_sa_resolve(sa->guid, PEER(1, .pkey = 5, .service_id = 77), &e));
	KUNIT_EXPECT_TRUE(test, e.PortGuid == sa->guid && e.RemoteLID == 0x123 && e.RemoteQP == 1);
	KUNIT_EXPECT_TRUE(test, e.ServiceLevel == 9 && e.PathBits == 2 && e.PkeyIndex == 3);
	KUNIT_EXPECT_TRUE(test, e.StaticRate == IB_RATE_40_GBPS && !e.GlobalRoute);
	KUNIT_EXPECT_NULL(test, memchr_inv(&e.Element, 0xee, sizeof(e.Element)));

	ib_sa_unpack_path((void *)played_last(sa)->data, &asked);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(asked.sgid.global.interface_id), sa->guid);
	KUNIT_EXPECT_MEMEQ(test, &asked.dgid, &PEER(1)->gid, sizeof(asked.dgid));
	KUNIT_EXPECT_TRUE(test, asked.reversible && asked.numb_path == 1);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(asked.pkey), 5);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(asked.service_id), 77);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(played_last(sa)->sa_hdr.comp_mask), 0x380f);

	/* Through a router, at a rate that is not yet invented. */
	path.hop_limit = 4;
	path.rate = 63;
	path.dgid = PEER(2)->gid;
	ib_sa_pack_path(&path, &next_path);
	IBA_RIG_ASSERT_OK(test, iba_sa_resolve(sa->guid, &(struct iba_sa_peer){ .lid = 9 }, &e));
	KUNIT_EXPECT_EQ(test, be64_to_cpu(played_last(sa)->sa_hdr.comp_mask), 0x1818);
	KUNIT_EXPECT_TRUE(test, e.GlobalRoute && e.GRHInfo.HopLimit == 4 && !e.StaticRate);
	KUNIT_EXPECT_TRUE(test, e.GRHInfo.FlowLabel == 0xabcde && e.GRHInfo.TrafficClass == 0x44);
	KUNIT_EXPECT_EQ(test, e.GRHInfo.DestGID.AsReg64s.L, 0x7700000002);
}

static void a_wide_lid_comes_in_the_gid(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_OPA);
	IBT_DGRM_ELEMENT e;

	next_path.dgid.global.interface_id = OPA_MAKE_ID(0x123456);
	next_path.dlid = cpu_to_be16(0x3456);
	next_path.raw_flow_hop = cpu_to_be32(1);
	IBA_RIG_ASSERT_OK(test, iba_sa_resolve(sa->guid, PEER(1), &e));
	KUNIT_EXPECT_TRUE(test, e.RemoteLID == 0x123456 && !e.GlobalRoute && e.PkeyIndex == 2);
	KUNIT_EXPECT_EQ(test, played_last(sa)->mad_hdr.class_version, IB_SUBN_ADM_CLASS_VERSION);
}

static void ten_thousand_resolutions_cost_a_hundred_queries(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o[2] = {
		outcomes_create(sa, IBA_RIG_PLAIN, &consumer),
		outcomes_create(sa, IBA_RIG_VENDOR, &consumer),
	};
	int i;

	iba_set_param(test, "path_cache_ms", 3600000);
	/* The first 200 begin before any answer. */
	sa->holding = true;
	for (i = 0; i < 10000; i++) {
		IBA_RIG_ASSERT_OK(test, start(o[i / 100 % 2], PEER(1 + i % 100)));
		if (i != 199)
			continue;
		KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&sa->requests)));
		KUNIT_EXPECT_EQ(test, atomic_read(&o[0]->count) + atomic_read(&o[1]->count), 0);
		played_release(sa);
	}
	for (i = 0; i < 2; i++) {
		IBA_RIG_EXPECT_COUNT(test, &o[i]->of[FSUCCESS], 5000);
		KUNIT_EXPECT_EQ(test, atomic_read(&o[i]->lids), 50 * 5050);
	}
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(100), FSUCCESS), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&sa->requests), 100);
}

static void answers_age(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);

	KUNIT_EXPECT_EQ(test, cost(sa, PEER(1), FSUCCESS), 1);
	iba_set_param(test, "path_cache_ms", 5);
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(2), FSUCCESS), 1);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(cost(sa, PEER(2), FSUCCESS)));
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(1), FSUCCESS), 0);
}

static void refusals_age_sooner(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	IBT_DGRM_ELEMENT e = {};
	int i, queries = 0;

	sa->status = MAD_STATUS_SA_REQ_INVALID_GID;
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(1), FNOT_FOUND), 1);
	sa->status = MAD_STATUS_SA_REQ_INVALID;
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(2), FREJECT), 1);
	sa->status = MAD_STATUS_SA_NO_RECORDS;
	for (i = 0; i < 100; i++)
		queries += cost(sa, PEER(3), FNOT_FOUND);
	KUNIT_EXPECT_LT(test, queries, 50);
	sa->status = 0;
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_sa_resolve(sa->guid, PEER(3), &e) == FSUCCESS));
}

static void the_consumer_forgets(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	const struct iba_sa_peer *peers[] = {
		PEER(1), PEER(2), PEER(2, .pkey = 0xffff), PEER(2, .service_id = 1), PEER(3),
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(peers); i++)
		KUNIT_EXPECT_EQ(test, cost(sa, peers[i], FSUCCESS), 1);
	iba_sa_forget(sa->guid, PEER(2));
	iba_sa_forget(iba_rig_guid(sa->rig, 0), NULL);
	for (i = 0; i < ARRAY_SIZE(peers); i++)
		KUNIT_EXPECT_EQ(test, cost(sa, peers[i], FSUCCESS), i >= 1 && i <= 3);
	iba_sa_forget(sa->guid, NULL);
	for (i = 0; i < ARRAY_SIZE(peers); i++)
		KUNIT_EXPECT_EQ(test, cost(sa, peers[i], FSUCCESS), 1);
}

static void an_answer_from_before_is_not_trusted(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, IBA_RIG_PLAIN, &consumer);

	sa->holding = true;
	IBA_RIG_ASSERT_OK(test, start(o, PEER(1)));
	IBA_ASSERT_COUNT(test, &sa->requests, 1);
	iba_sa_forget(sa->guid, PEER(1));
	next_path.dlid = cpu_to_be16(50);
	played_release(sa);
	IBA_RIG_EXPECT_COUNT(test, &o->count, 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&o->lids), 50);
}

static void resolve_at_event(void *context, enum iba_gsi_event event,
			     const struct iba_gsi_port_info *port)
{
	IBT_DGRM_ELEMENT e;
	FSTATUS status = iba_sa_resolve(port->guid, PEER(1), &e);

	resolved(context, status, status == FSUCCESS ? &e : NULL);
}

static void port_events_outdate(struct kunit *test)
{
	static const enum ib_event_type events[] = {
		IB_EVENT_CLIENT_REREGISTER, IB_EVENT_PKEY_CHANGE,
	};
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct outcomes o = { sa };
	const struct iba_gsi_class_attr attr = {
		.size = sizeof(attr), .mgmt_class = IBA_RIG_PLAIN, .port_guid = sa->guid,
		.context = &o, .port_event = resolve_at_event,
	};
	int i;

	/* Whoever is told of an event gets a new answer. */
	IBA_RIG_ASSERT_OK(test, iba_gsi_register_class_ex(&attr, &o.service));
	IBA_RIG_EXPECT_COUNT(test, &o.count, 1);
	for (i = 0; i < ARRAY_SIZE(events); i++) {
		next_path.dlid = cpu_to_be16(10 + i);
		atomic_set(&o.lids, 0);
		iba_softhca_raise_event(sa->port, events[i]);
		IBA_RIG_EXPECT_COUNT(test, &o.count, 2 + i);
		KUNIT_EXPECT_EQ(test, atomic_read(&o.lids), 10 + i);
	}
	iba_softhca_set_link(sa->port, false);
	IBA_RIG_EXPECT_COUNT(test, &o.of[FINVALID_STATE], 1);
	iba_gsi_deregister_class(o.service);
}

static void forgetting_cannot_starve_a_lookup(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, IBA_RIG_PLAIN, &consumer);
	int i;

	sa->holding = true;
	IBA_RIG_ASSERT_OK(test, start(o, PEER(1)));
	for (i = 0; i < 2; i++) {
		IBA_ASSERT_COUNT(test, &sa->requests, i + 1);
		iba_sa_forget(sa->guid, PEER(1));
		sa->held[i].wire.data = sa->held[i].bytes;
		iba_softhca_inject(sa->port, &sa->held[i].wire);
	}
	IBA_RIG_EXPECT_COUNT(test, &o->of[FSUCCESS], 1);
	WRITE_ONCE(sa->holding, false);
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(1), FSUCCESS), 1);
}

/* This SA never answers a retry, so only a new query can succeed. */
static void a_port_event_restarts_a_query(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, IBA_RIG_PLAIN, &consumer);

	sa->silent = true;
	IBA_RIG_ASSERT_OK(test, start(o, PEER(1)));
	IBA_ASSERT_COUNT(test, &sa->requests, 1);
	WRITE_ONCE(sa->silent, false);
	iba_softhca_raise_event(sa->port, IB_EVENT_CLIENT_REREGISTER);
	IBA_RIG_EXPECT_COUNT(test, &o->of[FSUCCESS], 1);
}

static void the_cache_is_bounded(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, IBA_RIG_PLAIN, &consumer);
	static const u8 peers[] = { 1, 2, 1, 3, 1, 2 }, costs[] = { 1, 1, 0, 1, 0, 1 };
	int i;

	iba_set_param(test, "max_paths", 2);
	for (i = 0; i < ARRAY_SIZE(peers); i++)
		KUNIT_EXPECT_EQ_MSG(test, cost(sa, PEER(peers[i]), FSUCCESS), costs[i], "%d", i);

	sa->silent = true;
	for (i = 0; i < 3; i++)
		IBA_RIG_ASSERT_OK(test, start(o, PEER(10 + i)));
	IBA_RIG_EXPECT_COUNT(test, &o->of[FINSUFFICIENT_RESOURCES], 1);
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(sa->rig->fabric, 1), 0);
	IBA_RIG_EXPECT_COUNT(test, &o->of[FINVALID_STATE], 2);
}

static void deregistering_cancels_only_its_own(struct kunit *test)
{
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *first, *second;
	struct outcomes *leaves = outcomes_create(sa, IBA_RIG_PLAIN, &first);
	struct outcomes *stays = outcomes_create(sa, IBA_RIG_PLAIN, &second);

	sa->holding = true;
	IBA_RIG_ASSERT_OK(test, start(leaves, PEER(1)));
	IBA_ASSERT_COUNT(test, &sa->requests, 1);
	IBA_RIG_ASSERT_OK(test, start(stays, PEER(1)));
	IBA_RIG_ASSERT_OK(test, start(leaves, PEER(1)));
	iba_rig_deregister(first);
	KUNIT_EXPECT_EQ(test, atomic_read(&leaves->of[FCANCELED]), 2);
	IBA_RIG_EXPECT_STATUS(test, start(leaves, PEER(1)), FINVALID_PARAMETER);
	played_release(sa);
	IBA_RIG_EXPECT_COUNT(test, &stays->of[FSUCCESS], 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&sa->requests), 1);
}

static void bad_questions_and_answers(struct kunit *test)
{
	const struct iba_sa_peer *bad[] = {
		NULL, &(struct iba_sa_peer){}, &(struct iba_sa_peer){ .lid = 0xc000 },
		PEER(1, .lid = 1), &(struct iba_sa_peer){ .gid.raw = { 0xff, 0x12 } },
	};
	struct played_sa *sa = path_sa(test, IBA_SOFTHCA_IB);
	struct iba_rig_consumer *consumer;
	struct outcomes *o = outcomes_create(sa, IBA_RIG_PLAIN, &consumer);
	IBT_DGRM_ELEMENT e;
	int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		KUNIT_EXPECT_EQ(test, cost(sa, bad[i], FINVALID_PARAMETER), 0);
		IBA_RIG_EXPECT_STATUS(test, start(o, bad[i]), FINVALID_PARAMETER);
	}
	IBA_RIG_EXPECT_STATUS(test, iba_sa_resolve(sa->guid, PEER(1), NULL), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_resolve(1, PEER(1), &e), FINVALID_STATE);

	KUNIT_EXPECT_EQ(test, cost(sa, PEER(0xc001), FERROR), 1);
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(0), FERROR), 1);
	next_path.pkey = cpu_to_be16(0x8123);
	KUNIT_EXPECT_EQ(test, cost(sa, PEER(1), FERROR), 1);
}

static struct kunit_case sa_paths_cases[] = {
	KUNIT_CASE(a_query_has_one_outcome),
	KUNIT_CASE(both_start_in_a_hard_irq),
	KUNIT_CASE(question_and_address),
	KUNIT_CASE(a_wide_lid_comes_in_the_gid),
	KUNIT_CASE(ten_thousand_resolutions_cost_a_hundred_queries),
	KUNIT_CASE(answers_age),
	KUNIT_CASE(refusals_age_sooner),
	KUNIT_CASE(the_consumer_forgets),
	KUNIT_CASE(an_answer_from_before_is_not_trusted),
	KUNIT_CASE(port_events_outdate),
	KUNIT_CASE(forgetting_cannot_starve_a_lookup),
	KUNIT_CASE(a_port_event_restarts_a_query),
	KUNIT_CASE(the_cache_is_bounded),
	KUNIT_CASE(deregistering_cancels_only_its_own),
	KUNIT_CASE(bad_questions_and_answers),
	{}
};

static struct kunit_suite sa_paths_suite = {
	.name = "sa_paths",
	.test_cases = sa_paths_cases,
};

kunit_test_suite(sa_paths_suite);

MODULE_DESCRIPTION("Tests of asynchronous SA queries and of resolving addresses");
MODULE_LICENSE("Dual BSD/GPL");
