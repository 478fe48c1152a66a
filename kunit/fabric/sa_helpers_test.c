// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The helpers that address the subnet administrator, walk its tables, and turn a
 * request into its reply. The system tests run them against OpenSM.
 */
#include <linux/module.h>
#include <linux/sizes.h>

#include "kunit/support/pools.h"
#include "kunit/support/query.h"
#include "kunit/support/rig.h"

#define SA_CLIENT(rig)	iba_rig_consumer(rig, MCLASS_SUBN_ADM, .version = 2, .sar = true)

/* Also moves the port's LID, which shows when iba_gsi has seen the change. */
static void move_sm(struct iba_rig *rig, u32 sm_lid, u8 sm_sl)
{
	struct iba_softhca_port_config config;

	iba_softhca_get_config(iba_rig_port(rig, 0), &config);
	config.lid += 0x10;
	config.sm_lid = sm_lid;
	config.sm_sl = sm_sl;
	config.pkeys[0] = 0x8001;
	config.pkeys[2] = 0xffff;
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_set_config(iba_rig_port(rig, 0), &config), 0);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), true);
}

static void addressing_the_sa(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	u64 guid = iba_rig_guid(rig, 0);
	IBT_DGRM_ELEMENT e;

	memset(&e, 0xee, sizeof(e));
	move_sm(rig, 0x55, 6);
	IBA_RIG_ASSERT_OK(test, iba_sa_address(&e, guid));
	KUNIT_EXPECT_TRUE(test, e.PortGuid == guid && e.RemoteLID == 0x55 && e.ServiceLevel == 6);
	KUNIT_EXPECT_TRUE(test, e.RemoteQP == 1 && e.RemoteQKey == QP1_WELL_KNOWN_Q_KEY);
	KUNIT_EXPECT_TRUE(test, e.PkeyIndex == 2 && !e.PathBits && !e.StaticRate && !e.GlobalRoute);
	KUNIT_EXPECT_NULL(test, memchr_inv(&e.Element, 0xee, sizeof(e.Element)));

	IBA_RIG_EXPECT_STATUS(test, iba_sa_address(NULL, guid), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_address(&e, guid + 1), FINVALID_STATE);
	move_sm(rig, 0, 0);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_address(&e, guid), FINVALID_STATE);
	move_sm(rig, 0x55, 0);
	iba_softhca_set_link(iba_rig_port(rig, 0), false);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), false);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_address(&e, guid), FINVALID_STATE);
}

static enum iba_softhca_verdict new_sm_answers(void *unused, struct iba_softhca_packet *packet)
{
	if (packet->dlid == 0x66 && packet->sl == 4)
		iba_rig_answer(packet, 0);
	return IBA_SOFTHCA_DROP;
}

static void only_a_query_for_the_sa_follows_a_failover(struct kunit *test)
{
	const struct iba_gsi_query_attr *attr = PATIENCE(30, IBA_GSI_QUERY_MAX_RETRIES);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *sa = SA_CLIENT(rig), *plain = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct query *to_sa = new_query(sa), *elsewhere = new_query(sa), *other = new_query(plain);
	u64 retries;

	move_sm(rig, 0x55, 0);
	iba_rig_tap(rig, new_sm_answers, NULL);
	IBA_RIG_ASSERT_OK(test, iba_sa_address(&to_sa->request, iba_rig_guid(rig, 0)));
	GsiDgrmAddrCopy(&other->request, &to_sa->request);
	elsewhere->request.PkeyIndex = 2;
	query_start(to_sa, attr);
	query_start(elsewhere, attr);
	query_start(other, attr);
	iba_rig_packet(rig, 2);

	move_sm(rig, 0x66, 4);
	EXPECT_OUTCOME(test, to_sa, FSUCCESS);
	KUNIT_EXPECT_EQ(test, to_sa->source, 0x66);
	retries = iba_rig_counted(rig, "query_retries");
	KUNIT_EXPECT_TRUE(test,
			  iba_test_wait(iba_rig_counted(rig, "query_retries") >= retries + 6));
	IBA_RIG_EXPECT_STATUS(test, query_cancel(elsewhere), FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, query_cancel(other), FSUCCESS);
}

/* What the kernel's RMPP received. */
static const struct ib_sa_mad *asked(struct iba_rig_consumer *c, struct iba_rig_peer *sm,
				     struct iba_sa_request request, u32 length)
{
	unsigned int index = atomic_read(&sm->log.count);
	struct kunit *test = c->rig->test;
	struct iba_gsi_answer answer;

	request.size = sizeof(request);
	IBA_RIG_ASSERT_OK(test,
			  iba_sa_query(c->service, iba_rig_guid(c->rig, 1), &request, &answer));
	KUNIT_EXPECT_EQ(test, answer.length, IBA_SUBN_ADM_HDRSIZE + 1000);
	iba_gsi_answer_free(&answer);
	KUNIT_ASSERT_EQ(test, iba_rig_message(&sm->log, index)->data_length, length);
	return (const struct ib_sa_mad *)sm->log.messages[index]->mad;
}

static void what_a_query_sends(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_peer *sm =
		iba_rig_peer(rig, 0, MCLASS_SUBN_ADM, .version = 2, .rmpp = true,
			     .methods = { SUBN_ADM_GETTABLE, SUBN_ADM_SET, SUBN_ADM_GET },
			     .reply = true, .reply_rmpp = true, .reply_length = 1000);
	struct iba_rig_consumer *c = SA_CLIENT(rig);
	const struct ib_sa_mad *mad;
	u8 record[208];

	mad = asked(c, sm, (struct iba_sa_request){ .attr_id = IB_SA_ATTR_NODE_REC }, 200);
	KUNIT_EXPECT_EQ(test, mad->mad_hdr.method, IB_SA_METHOD_GET_TABLE);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(mad->mad_hdr.attr_id), IB_SA_ATTR_NODE_REC);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(mad->sa_hdr.comp_mask), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(mad->data, 0, 200));

	iba_rig_fill(record, sizeof(record), 1);
	mad = asked(c, sm, (struct iba_sa_request){
		.method = SUBN_ADM_SET, .attr_mod = 0x01020304, .sm_key = 0x1122334455667788,
		.comp_mask = IB_SA_PATH_REC_DLID, .record = record, .record_size = 200 }, 200);
	KUNIT_EXPECT_EQ(test, mad->mad_hdr.method, IB_MGMT_METHOD_SET);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(mad->mad_hdr.attr_mod), 0x01020304);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(mad->sa_hdr.sm_key), 0x1122334455667788);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(mad->sa_hdr.comp_mask), BIT(4));
	KUNIT_EXPECT_EQ(test, mad->rmpp_hdr.rmpp_rtime_flags, 0);
	KUNIT_EXPECT_TRUE(test, iba_rig_matches(mad->data, 200, 1));

	mad = asked(c, sm, (struct iba_sa_request){ .record = record, .record_size = 208 }, 208);
	KUNIT_EXPECT_TRUE(test, iba_rig_matches((u8 *)mad + IBA_SUBN_ADM_HDRSIZE, 208, 1));
}

static void queries_that_fail(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_sa_request request = { .size = sizeof(request), .method = SUBN_ADM_GET };
	IB_HANDLE good = SA_CLIENT(rig)->service, unfit[] = {
		NULL,
		iba_rig_consumer(rig, MCLASS_SUBN_ADM, .version = 2)->service,
		iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true)->service,
	};
	u64 guid = iba_rig_guid(rig, 1);
	struct iba_gsi_answer answer;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(unfit); i++)
		IBA_RIG_EXPECT_STATUS(test, iba_sa_query(unfit[i], guid, &request, &answer),
				      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_query(good, guid, NULL, &answer), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_query(good, guid, &request, NULL), FINVALID_PARAMETER);
	memset(&answer, 0xee, sizeof(answer));
	IBA_RIG_EXPECT_STATUS(test, iba_sa_query(good, 1, &request, &answer), FINVALID_STATE);
	KUNIT_EXPECT_NULL(test, answer.grh);

	/* With no SM on its node, ib_mad refuses a Get and ignores a GetTable. */
	IBA_RIG_ASSERT_OK(test, iba_sa_query(good, guid, &request, &answer));
	KUNIT_EXPECT_EQ(test, answer.mad->common.u.NS.Status.AsReg16, 0x000c);
	iba_gsi_answer_free(&answer);
	request.method = 0;
	request.attr = PATIENCE(5, 1);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_query(good, guid, &request, &answer), FTIMEOUT);

	request.method = SUBN_ADM_GET_RESP;
	IBA_RIG_EXPECT_STATUS(test, iba_sa_query(good, guid, &request, &answer),
			      FINVALID_PARAMETER);
}

/* Each response has exactly its length in memory, so KASAN sees a record that overhangs. */
static void walking_tables(struct kunit *test)
{
	enum { TABLE = SUBN_ADM_GETTABLE_RESP, ONE = SUBN_ADM_GET_RESP, SIZE = 108 };
	static const struct {
		u8 method;
		u16 status, words;
		int bytes;
		FSTATUS result;
		u32 count;
	} cases[] = {
		{ TABLE, 0, 14, 3 * 112, FSUCCESS, 3 },
		{ TABLE, 0, 14, 3 * 112 + SIZE - 1, FSUCCESS, 3 },
		{ TABLE, 0, 20, 2 * 160, FSUCCESS, 2 },
		{ TABLE, 0, 14, 0, FSUCCESS, 0 },
		{ TABLE, 0, 0, 0, FSUCCESS, 0 },
		{ TABLE, 0, U16_MAX, SIZE - 1, FSUCCESS, 0 },
		{ TABLE, 0, 13, 3 * 104, FINVALID_PARAMETER, 0 },
		{ TABLE, 0, 14, -1, FINVALID_PARAMETER, 0 },
		{ TABLE, 0x0300, 14, 3 * 112, FERROR, 0 },
		{ ONE, 0, 14, 1992, FSUCCESS, 1 },
		{ ONE, 0, 0, 200, FSUCCESS, 1 },
		{ ONE, 0x0300, 0, 200, FERROR, 0 },
	};
	struct iba_sa_table table;
	const u8 *record;
	u32 i, n;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		typeof(cases[0]) *c = &cases[i];
		u32 length = IBA_SUBN_ADM_HDRSIZE + c->bytes;
		u8 *bytes = kunit_kzalloc(test, length, GFP_KERNEL);
		MAD_COMMON *hdr = (MAD_COMMON *)bytes;

		KUNIT_ASSERT_NOT_NULL(test, bytes);
		hdr->MgmtClass = MCLASS_SUBN_ADM;
		hdr->mr.AsReg8 = c->method;
		hdr->u.NS.Status.AsReg16 = c->status;
		bytes[44] = c->words >> 8;
		bytes[45] = c->words;

		memset(&table, 0xee, sizeof(table));
		KUNIT_EXPECT_EQ_MSG(test, iba_sa_table_init(&table, (MAD *)bytes, length, SIZE),
				    c->result, "case %u", i);
		KUNIT_ASSERT_EQ_MSG(test, table.count, c->count, "case %u", i);
		for (n = 0; (record = iba_sa_table_record(&table, n)); n++) {
			KUNIT_EXPECT_EQ(test, record - bytes,
					IBA_SUBN_ADM_HDRSIZE + n * c->words * 8);
			KUNIT_EXPECT_NULL(test, memchr_inv(record, 0, SIZE));
		}
		KUNIT_EXPECT_EQ(test, n, c->count);

		hdr->MgmtClass = MCLASS_PERF;
		KUNIT_EXPECT_EQ(test, iba_sa_table_init(&table, (MAD *)bytes, length, SIZE),
				FINVALID_PARAMETER);
	}
	/* The empty answer of a query that failed. */
	IBA_RIG_EXPECT_STATUS(test, iba_sa_table_init(&table, NULL, 0, SIZE), FINVALID_PARAMETER);
}

static void replies_to_each_kind_of_request(struct kunit *test)
{
	static const struct {
		u8 mgmt_class, method, reply;
		u32 modifier;
	} cases[] = {
		{ IBA_RIG_PLAIN, MMTHD_GET, MMTHD_GET_RESP, 6 },
		{ IBA_RIG_PLAIN, MMTHD_SET, MMTHD_GET_RESP, 6 },
		{ IBA_RIG_PLAIN, MMTHD_TRAP, MMTHD_TRAP_REPRESS, 6 },
		{ MCLASS_SUBN_ADM, MMTHD_REPORT, MMTHD_REPORT_RESP, 6 },
		{ MCLASS_SUBN_ADM, SUBN_ADM_GETTABLE, SUBN_ADM_GETTABLE_RESP, 6 },
		{ MCLASS_BM, MMTHD_SEND, MMTHD_SEND, 7 },
		{ IBA_RIG_VENDOR, MMTHD_GET, MMTHD_GET_RESP, 6 },
	};
	const RMPP_HEADER rubbish = { 1, 2, { 0xf0 }, 4, { 5 }, { 6 } };
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct iba_rig_consumer *c = iba_rig_consumer(rig, cases[i].mgmt_class, .flags = 7,
							      .verdict = FPENDING);
		u32 headers = c->class.data_offset;
		IBT_DGRM_ELEMENT *reply = iba_rig_dgrm(c);
		const struct iba_rig_packet *out;
		struct iba_rig_message *request;

		iba_rig_arrive(c, .method = cases[i].method, .tid = U64_MAX - i, .status = 0x100,
			       .attr_id = 0x35, .seed = 6, .sl = 2, .segment = &rubbish);
		request = iba_rig_message(&c->log, 0);
		memset(GsiDgrmGetSendMad(reply), 0xee, IB_MAD_BLOCK_SIZE);
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, request->held),
				      FSUCCESS);
		IBA_RIG_ASSERT_OK(test, iba_gsi_post_send(c->service, reply));

		out = iba_rig_packet(rig, i);
		KUNIT_EXPECT_TRUE(test, out->wire.dlid == IBA_RIG_FAR_LID && out->wire.sl == 2);
		KUNIT_EXPECT_EQ(test, out->common.mr.AsReg8, cases[i].reply);
		KUNIT_EXPECT_EQ(test, out->common.TransactionID, U64_MAX - i);
		KUNIT_EXPECT_EQ(test, out->common.AttributeModifier, cases[i].modifier);
		KUNIT_EXPECT_TRUE(test, out->common.AttributeID == 0x35 &&
				  !out->common.u.NS.Status.AsReg16);
		if (headers > RMPP_GS_HDRSIZE) {
			KUNIT_EXPECT_NULL(test, memchr_inv(out->bytes + 24, 0, 12));
			KUNIT_EXPECT_MEMEQ(test, &out->bytes[36], (const u8 *)request->mad + 36,
					   headers - 36);
		}
		KUNIT_EXPECT_NULL(test, memchr_inv(out->bytes + headers, 0, 256 - headers));
		IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	}
}

/* A Get that has reached a responder. Pools can then be made for that. */
static IBT_DGRM_ELEMENT *held_get(struct kunit *test)
{
	struct iba_rig_consumer *c = iba_rig_consumer(iba_rig_create(test, 1, NULL), IBA_RIG_VENDOR,
						      .flags = GSI_REGISTER_RESPONDER,
						      .verdict = FPENDING);

	test->priv = c->service;
	iba_rig_arrive(c, .method = MMTHD_GET, .tid = 7);
	return iba_rig_message(&c->log, 0)->held;
}

/* The longer buffers lie apart from their element. */
static void a_reply_has_nothing_of_an_earlier_message(struct kunit *test)
{
	static const u32 lengths[] = { 256, SZ_64K + 1 };
	IBT_DGRM_ELEMENT *request = held_get(test), *reply;
	unsigned int i, n;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		u32 sizes[] = { 101, 3, lengths[i] }, skip = IB_MGMT_VENDOR_HDR;
		IBT_BUFFER *buffer;

		reply = get(test, make_pool_of(test, false, 1, ARRAY_SIZE(sizes), sizes, 16), 1);
		memset(reply->Element.pContext, 0xee, 16);
		for (buffer = reply->Element.pBufferList; buffer; buffer = buffer->pNextBuffer) {
			memset(buffer->pData, 0xee, buffer->ByteCount);
			buffer->ByteCount = 0;
		}
		buffer = reply->Element.pBufferList;
		buffer->ByteCount = skip;

		IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, request), FSUCCESS);
		KUNIT_EXPECT_EQ(test, buffer->ByteCount, skip);
		for (n = 0; n < ARRAY_SIZE(sizes); n++, skip = 0, buffer = buffer->pNextBuffer)
			KUNIT_EXPECT_NULL(test,
					  memchr_inv(buffer->pData + skip, 0, sizes[n] - skip));
		KUNIT_EXPECT_NULL(test, memchr_inv(reply->Element.pContext, 0xee, 16));
		EXPECT_PUT(test, reply, FSUCCESS);
	}
}

static void a_reply_keeps_the_consumers_own_memory(struct kunit *test)
{
	IBT_DGRM_ELEMENT *request = held_get(test), bare = {};
	IBT_DGRM_ELEMENT *pooled = get(test, make_pool(test, false, 1), 1);
	IBT_BUFFER *given = pooled->Element.pBufferList;
	u8 own[2 * IB_MGMT_VENDOR_HDR], *data = given->pData;
	IBT_BUFFER buffer = { NULL, own, sizeof(own) };
	const struct {
		IBT_DGRM_ELEMENT *reply;
		IBT_BUFFER *list;
	} ways[] = { { pooled, given }, { pooled, &buffer }, { &bare, &buffer } };
	unsigned int i;

	*given = buffer;
	for (i = 0; i < ARRAY_SIZE(ways); i++) {
		memset(own, 0xee, sizeof(own));
		memset(data, 0xee, IB_MAD_BLOCK_SIZE);
		ways[i].reply->Element.pBufferList = ways[i].list;
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(ways[i].reply, request),
				      FSUCCESS);
		KUNIT_EXPECT_EQ(test, ((MAD_COMMON *)own)->TransactionID, 7);
		KUNIT_EXPECT_NULL(test, memchr_inv(own + sizeof(own) / 2, 0xee, sizeof(own) / 2));
		KUNIT_EXPECT_NULL(test, memchr_inv(data, ways[i].reply == pooled ? 0 : 0xee,
						   IB_MAD_BLOCK_SIZE));
	}
	EXPECT_PUT(test, pooled, FSUCCESS);
}

static void a_reply_may_overwrite_a_copy_of_its_request(struct kunit *test)
{
	IBT_DGRM_ELEMENT *request = held_get(test), copy = *request;
	IBT_DGRM_ELEMENT *reply = get(test, make_pool(test, false, 1), 1);
	IBT_BUFFER grh = { reply->Element.pBufferList };
	MAD *mad = GsiDgrmGetSendMad(reply);

	memcpy(mad, GsiDgrmGetRecvMad(request), IB_MAD_BLOCK_SIZE);
	copy.Element.pBufferList = &grh;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, &copy), FSUCCESS);
	KUNIT_EXPECT_EQ(test, mad->common.mr.AsReg8, MMTHD_GET_RESP);
	KUNIT_EXPECT_EQ(test, mad->common.TransactionID, 7);
	EXPECT_PUT(test, reply, FSUCCESS);
}

static void a_free_or_received_datagram_is_no_reply(struct kunit *test)
{
	IBT_DGRM_ELEMENT *request = held_get(test);
	IBT_DGRM_ELEMENT *reply = get(test, make_pool(test, false, 1), 1);

	EXPECT_PUT(test, reply, FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, request), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(request, request), FINVALID_PARAMETER);
	KUNIT_EXPECT_EQ(test, GsiDgrmGetRecvMad(request)->common.TransactionID, 7);
}

static void requests_without_a_reply(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .verdict = FPENDING,
						      .flags = GSI_REGISTER_RESPONDER);
	IBT_DGRM_ELEMENT *reply = &new_query(c)->request, *send, *get;

	iba_rig_arrive(c, .method = MMTHD_SEND);
	iba_rig_arrive(c, .method = MMTHD_GET);
	send = iba_rig_message(&c->log, 0)->held;
	get = iba_rig_message(&c->log, 1)->held;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, send), FINVALID_PARAMETER);
	GsiDgrmGetRecvMad(send)->common.mr.AsReg8 = MMTHD_GET_RESP;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, send), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, NULL), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(NULL, get), FINVALID_PARAMETER);
	/* The arguments the wrong way round. */
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(get, reply), FINVALID_PARAMETER);

	reply->Element.pBufferList->ByteCount = IB_MGMT_VENDOR_HDR - 1;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, get), FINVALID_PARAMETER);
	reply->Element.pBufferList->ByteCount++;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_make_reply(reply, get), FSUCCESS);
}

static void a_reply_of_the_pa_has_its_whole_header(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, MCLASS_VFI_PM, .verdict = FPENDING,
						      .flags = GSI_REGISTER_RESPONDER);
	IBT_DGRM_ELEMENT *reply = &new_query(c)->request, *request;

	iba_rig_arrive(c, .method = MMTHD_GET);
	request = iba_rig_message(&c->log, 0)->held;
	((SA_MAD *)GsiDgrmGetRecvMad(request))->SaHdr.ComponentMask = U64_MAX;
	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_make_reply(reply, request));
	KUNIT_EXPECT_EQ(test, ((SA_MAD *)GsiDgrmGetSendMad(reply))->SaHdr.ComponentMask, U64_MAX);
}

/* A record that is absent or short is followed by zeros. */
static void omni_path_requests_fill_the_mad(struct kunit *test)
{
	static const struct iba_softhca_node_config node = IBA_OPA_NODE;
	static const struct iba_gsi_query_attr once = { sizeof(once), PATIENT_MS };
	static const u32 sizes[] = { 0, 4, STL_SUBN_ADM_DATASIZE };
	struct iba_rig *rig = iba_rig_create(test, 1, &node);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, MCLASS_SUBN_ADM, .sar = true,
						      .version = STL_SA_CLASS_VERSION);
	u8 *record = kunit_kmalloc(test, STL_SUBN_ADM_DATASIZE, GFP_KERNEL);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, record);
	iba_rig_fill(record, STL_SUBN_ADM_DATASIZE, 1);
	iba_rig_tap(rig, NULL, NULL);
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct iba_sa_request request = {
			.size = sizeof(request), .method = SUBN_ADM_GET, .attr = &once,
			.record = sizes[i] ? record : NULL, .record_size = sizes[i],
		};
		const struct iba_rig_packet *sent;
		struct iba_gsi_answer answer;
		const u8 *data;

		/* With no manager there, ib_mad refuses it: two packets each time. */
		IBA_RIG_ASSERT_OK(test, iba_sa_query(c->service, iba_rig_guid(rig, 0), &request,
						     &answer));
		iba_gsi_answer_free(&answer);
		sent = iba_rig_packet(rig, 2 * i);
		data = sent->bytes + IBA_SUBN_ADM_HDRSIZE;
		KUNIT_ASSERT_EQ(test, sent->wire.len, STL_MAD_BLOCK_SIZE);
		KUNIT_EXPECT_TRUE(test, iba_rig_matches(data, sizes[i], 1));
		KUNIT_EXPECT_NULL(test, memchr_inv(data + sizes[i], 0,
						   STL_SUBN_ADM_DATASIZE - sizes[i]));
	}
}

static void status_texts(struct kunit *test)
{
	static const struct {
		u16 status;
		const char *text;
	} cases[] = {
		{ 0x0000, "success" }, { 0x0100, "insufficient resources" },
		{ 0x0200, "invalid request" }, { 0x0300, "no records" },
		{ 0x0400, "too many records" }, { 0x0500, "invalid GID" },
		{ 0x0600, "insufficient components" }, { 0x0700, "request denied" },
		{ 0x0800, "another priority is suggested" }, { 0x0900, "class-specific error" },
		{ 0x0301, "busy" }, { 0x0008, "unsupported method" },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		MAD_STATUS status = { .AsReg16 = cases[i].status };

		KUNIT_EXPECT_STREQ(test, iba_sa_status_msg(status), cases[i].text);
	}
}

static struct kunit_case sa_helpers_cases[] = {
	KUNIT_CASE(addressing_the_sa),
	KUNIT_CASE(only_a_query_for_the_sa_follows_a_failover),
	KUNIT_CASE(what_a_query_sends),
	KUNIT_CASE(queries_that_fail),
	KUNIT_CASE(walking_tables),
	KUNIT_CASE(replies_to_each_kind_of_request),
	KUNIT_CASE(a_reply_has_nothing_of_an_earlier_message),
	KUNIT_CASE(a_reply_keeps_the_consumers_own_memory),
	KUNIT_CASE(a_reply_may_overwrite_a_copy_of_its_request),
	KUNIT_CASE(a_free_or_received_datagram_is_no_reply),
	KUNIT_CASE(requests_without_a_reply),
	KUNIT_CASE(a_reply_of_the_pa_has_its_whole_header),
	KUNIT_CASE(omni_path_requests_fill_the_mad),
	KUNIT_CASE(status_texts),
	{}
};

static struct kunit_suite sa_helpers_suite = {
	.name = "sa_helpers",
	.test_cases = sa_helpers_cases,
};

kunit_test_suite(sa_helpers_suite);

MODULE_DESCRIPTION("Tests of the SA and reply helpers");
MODULE_LICENSE("Dual BSD/GPL");
