// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Omni-Path: long and short MADs, two base versions, wide LIDs and 32 SLs.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define WIDE_LID	0xabcdef
/* The first LID that InfiniBand's header cannot carry as a unicast one. */
#define LEAST_WIDE_LID	0xc000
#define MOST_DATA	(STL_MAD_BLOCK_SIZE - sizeof(MAD_COMMON))

static struct iba_rig *opa_rig(struct kunit *test, unsigned int nodes)
{
	static const struct iba_softhca_node_config configs[] = {
		IBA_OPA_NODE, IBA_OPA_NODE, IBA_OPA_NODE,
	};
	struct iba_rig *rig = iba_rig_create(test, nodes, configs);

	iba_rig_tap(rig, NULL, NULL);
	return rig;
}

static struct iba_rig_peer *linux_end(struct iba_rig *rig, unsigned int node)
{
	return iba_rig_peer(rig, node, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
}

static void mads_keep_their_length(struct kunit *test)
{
	static const u32 lengths[] = { 1, 8, 15, 16, 17, 231, 232, 233, MOST_DATA - 1, MOST_DATA };
	struct iba_rig *rig = opa_rig(test, 2);
	struct iba_rig_consumer *ours = iba_end(rig, 0, IBA_RIG_PLAIN);
	struct iba_rig_peer *theirs = linux_end(rig, 1);
	u32 i, n;

	for (n = 0; n < 2 * ARRAY_SIZE(lengths); n++) {
		const struct iba_rig_mad mad = {
			.dlid = 1 + n % 2, .method = MMTHD_GET, .tid = n, .seed = n, .opa = true,
			.length = lengths[n / 2],
		};
		const struct iba_rig_message *message;

		ours->config.reply_length = mad.length;
		theirs->config.reply_length = mad.length;
		if (n % 2)
			iba_rig_send_or_abort(ours, &mad);
		else
			iba_rig_peer_send_or_abort(theirs, &mad);
		iba_expect_data(test, iba_rig_message(&theirs->log, n), n, mad.length);
		message = iba_rig_message(&ours->log, n);
		iba_expect_data(test, message, n, mad.length);
		KUNIT_EXPECT_EQ(test, message->element.Element.RecvByteCount,
				sizeof(IB_GRH) + sizeof(MAD_COMMON) + mad.length);
		for (i = 2 * n; i < 2 * n + 2; i++)
			KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, i)->wire.len,
					sizeof(MAD_COMMON) + mad.length);
	}
}

static void a_bare_header_is_backed_by_zeros(struct kunit *test)
{
	struct iba_rig *rig = opa_rig(test, 2);
	struct iba_rig_consumer *sender = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_consumer *receiver = iba_end(rig, 1, IBA_RIG_PLAIN);
	IBT_DGRM_ELEMENT *dgrm;

	/* Whichever datagram comes next has been full. */
	iba_rig_post(sender, .dlid = 2, .method = MMTHD_SEND, .opa = true, .length = MOST_DATA);
	iba_rig_message(&receiver->log, 0);
	receiver->config.verdict = FPENDING;

	dgrm = iba_rig_dgrm(sender, .dlid = 2, .method = MMTHD_SEND, .opa = true);
	dgrm->Element.pBufferList->ByteCount = sizeof(MAD_COMMON);
	iba_post_dgrm(sender, dgrm);
	dgrm = iba_rig_message(&receiver->log, 1)->held;
	KUNIT_EXPECT_EQ(test, GsiDgrmGetRecvMadByteCount(dgrm), sizeof(MAD_COMMON));
	KUNIT_EXPECT_EQ(test, iba_gsi_dgrm_len(dgrm, 0), sizeof(IB_GRH) + sizeof(MAD_COMMON));
	KUNIT_EXPECT_NULL(test, memchr_inv(GsiDgrmGetRecvMad(dgrm)->Data, 0, MOST_DATA));
}

static void each_base_version_has_its_own_sizes(struct kunit *test)
{
	static const struct {
		bool opa;
		u32 posted;
		u32 sent;
	} sizes[] = {
		{ false, 32, 256 }, { true, 32, 32 }, { false, 2048, 256 }, { true, 2048, 2048 },
		{ false, 257, 0 }, { true, 257, 257 }, { true, 2049, 0 },
	};
	struct iba_rig *rig = opa_rig(test, 1);
	struct iba_rig_consumer *sender =
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .buffer_size = SZ_4K);
	unsigned int i, packets = 0;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		IBT_DGRM_ELEMENT *dgrm =
			iba_rig_dgrm(sender, .dlid = 2, .method = MMTHD_GET, .tid = i,
				     .opa = sizes[i].opa,
				     .length = sizes[i].posted - sizeof(MAD_COMMON));

		if (!sizes[i].sent) {
			iba_expect_refused(sender, dgrm, "refuse_length");
			continue;
		}
		iba_post_dgrm(sender, dgrm);
		KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, packets++)->wire.len, sizes[i].sent);
	}
}

static void transfers_of_both_base_versions_at_once(struct kunit *test)
{
	const u32 count = 8, length = 10000;
	struct iba_rig *rig = opa_rig(test, 2);
	struct iba_rig_consumer *ours =
		iba_rig_consumer(rig, MCLASS_SUBN_ADM, .sar = true, .buffer_size = SZ_16K,
				 .elements = count, .verdict = FPENDING);
	u32 i;

	iba_rig_peer(rig, 1, MCLASS_SUBN_ADM, .methods = { SUBN_ADM_GETMULTI }, .rmpp = true,
		     .reply = true, .reply_rmpp = true, .reply_length = length);
	for (i = 0; i < count; i++)
		iba_rig_post(ours, .dlid = 2, .method = SUBN_ADM_GETMULTI, .tid = i, .seed = i,
			     .opa = i & 1, .rmpp = true, .length = length);
	for (i = 0; i < count; i++) {
		const struct iba_rig_message *message = iba_rig_message(&ours->log, i);
		u32 tid = message->common.TransactionID;
		u8 *whole = NULL;

		iba_expect_data(test, message, tid, length);
		KUNIT_EXPECT_EQ(test, message->elements, tid & 1 ? 6 : 50);
		KUNIT_ASSERT_EQ(test, iba_gsi_coalesce_dgrm(message->held, &whole, sizeof(SA_HDR)),
				sizeof(IB_GRH) + IBA_SUBN_ADM_HDRSIZE + length);
		KUNIT_ASSERT_NOT_NULL(test, whole);
		KUNIT_EXPECT_MEMEQ(test, whole + sizeof(IB_GRH), message->mad, message->length);
		MemoryDeallocate(whole);
	}
}

static void wide_lids_at_either_end(struct kunit *test)
{
	static const u32 lids[][2] = {
		{ 1, WIDE_LID }, { WIDE_LID, 2 }, { LEAST_WIDE_LID, 0x10000 }, { 0xefffff, 0xfffe },
	};
	struct iba_rig *rig = opa_rig(test, 2);
	struct iba_rig_consumer *ours = iba_end(rig, 0, IBA_RIG_PLAIN);
	struct iba_rig_peer *theirs = linux_end(rig, 1);
	u32 n;

	for (n = 0; n < 2 * ARRAY_SIZE(lids); n++) {
		const u32 here = lids[n / 2][0], there = lids[n / 2][1];
		const struct iba_rig_message *message;

		if (n % 2) {
			iba_rig_peer_post(theirs, .dlid = here, .method = MMTHD_GET, .seed = n,
					  .opa = true);
		} else {
			iba_set_lid(rig, 0, here, 0);
			iba_set_lid(rig, 1, there, 0);
			iba_rig_post(ours, .dlid = there, .method = MMTHD_GET, .seed = n,
				     .opa = true);
		}
		KUNIT_EXPECT_TRUE(test, iba_rig_message(&theirs->log, n)->intact);
		message = iba_rig_message(&ours->log, n);
		KUNIT_EXPECT_TRUE(test, message->intact);
		KUNIT_EXPECT_EQ(test, message->element.RemoteLID, there);
		KUNIT_EXPECT_FALSE(test, message->element.GlobalRoute);
	}

	/* hfi1 takes 0xffff for the permissive LID. */
	iba_expect_refused(ours, iba_rig_dgrm(ours, .dlid = 0xffff, .method = MMTHD_GET),
			   "refuse_address");
}

/* hfi1 would cut up to three bytes off a packet between wide LIDs. */
static void odd_lengths_between_wide_lids(struct kunit *test)
{
	struct iba_rig *rig = opa_rig(test, 2);
	struct iba_rig_consumer *ends[2];
	u32 n;

	iba_set_lid(rig, 1, WIDE_LID, 0);
	for (n = 0; n < 2; n++)
		ends[n] = iba_end(rig, n, IBA_RIG_VENDOR, .sar = true, .reply_rmpp = true);
	for (n = 0; n <= 8; n++) {
		const struct iba_rig_message *request;

		ends[1]->config.reply_length = n;
		iba_rig_post(ends[0], .dlid = WIDE_LID, .method = MMTHD_GET, .tid = n, .seed = n,
			     .opa = true, .length = n + 1);
		iba_expect_data(test, iba_rig_message(&ends[0]->log, n), n, n);
		request = iba_rig_message(&ends[1]->log, n);
		KUNIT_ASSERT_GE(test, request->data_length, n + 1);
		KUNIT_EXPECT_TRUE(test,
				  iba_rig_matches(request->mad + IB_MGMT_VENDOR_HDR, n + 1, n));
	}
}

static void a_port_with_a_wide_lid_asks_itself(struct kunit *test)
{
	const u32 length = 5000;
	struct iba_rig *rig = opa_rig(test, 1);
	struct iba_rig_consumer *client, *server;

	iba_set_lid(rig, 0, WIDE_LID, 0);
	client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	server = iba_end(rig, 0, IBA_RIG_VENDOR, .sar = true, .buffer_size = SZ_8K);
	iba_rig_post(client, .dlid = WIDE_LID, .method = MMTHD_GET, .opa = true);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, 0)->element.RemoteLID, WIDE_LID);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&client->log, 0)->element.RemoteLID, WIDE_LID);

	server->config.reply_rmpp = true;
	server->config.reply_length = length;
	iba_rig_post(client, .dlid = WIDE_LID, .method = MMTHD_GET, .seed = 1, .opa = true);
	iba_expect_data(test, iba_rig_message(&client->log, 1), 1, length);
}

/* A completion has the same 16 bits of LID for all three. */
static void peers_that_differ_above_16_bits(struct kunit *test)
{
	static const u32 lids[] = { 0x000207, 0x010207, 0x020207 };
	const u32 count = ARRAY_SIZE(lids);
	struct iba_rig *rig = opa_rig(test, 1);
	struct iba_rig_consumer *ours = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
							 .flags = GSI_REGISTER_RESPONDER);
	struct iba_rig_mad mad = { .method = MMTHD_GET_RESP, .opa = true };
	RMPP_HEADER header;
	u32 i;

	iba_rig_post(ours, .dlid = lids[count - 1], .method = MMTHD_GET, .opa = true);
	mad.tid = iba_rig_packet(rig, 0)->common.TransactionID;
	mad.dest_qp = iba_rig_packet(rig, 0)->wire.src_qp;
	for (i = 0; i < count; i++)
		KUNIT_ASSERT_EQ(test, iba_rig_inject(rig, 0, lids[i], &ours->class, &mad), 0);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&ours->log, 0)->element.RemoteLID, lids[count - 1]);

	mad = (struct iba_rig_mad){
		.method = MMTHD_SEND, .opa = true, .segment = &header,
		.length = STL_MAD_BLOCK_SIZE - IB_MGMT_VENDOR_HDR,
	};
	for (i = 0; i < 2 * count; i++) {
		header = i < count ? iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 0) :
				     iba_rmpp(RMPP_TYPE_DATA, IBA_LAST, 0, 2, 4);
		mad.seed = lids[i % count];
		KUNIT_ASSERT_EQ(test, iba_rig_inject(rig, 0, mad.seed, &ours->class, &mad), 0);
	}
	for (i = 0; i < count; i++) {
		const struct iba_rig_message *message = iba_rig_message(&ours->log, 1 + i);

		iba_expect_data(test, message, lids[i], mad.length);
		KUNIT_EXPECT_EQ(test, message->element.RemoteLID, lids[i]);
	}
}

static void service_levels_to_31(struct kunit *test)
{
	struct iba_rig *rig = opa_rig(test, 2);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_consumer *server = iba_end(rig, 1, IBA_RIG_PLAIN);
	u8 sl;

	for (sl = 0; sl < 32; sl++) {
		iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .sl = sl, .opa = true);
		KUNIT_EXPECT_EQ(test, iba_rig_message(&server->log, sl)->element.ServiceLevel, sl);
		KUNIT_EXPECT_EQ(test, iba_rig_message(&client->log, sl)->element.ServiceLevel, sl);
		KUNIT_EXPECT_EQ(test, iba_rig_packet(rig, 2 * sl)->wire.sl, sl);
	}
	iba_expect_refused(client, iba_rig_dgrm(client, .dlid = 2, .method = MMTHD_GET, .sl = 32),
			   "refuse_address");
}

static struct kunit_case opa_cases[] = {
	KUNIT_CASE(mads_keep_their_length),
	KUNIT_CASE(a_bare_header_is_backed_by_zeros),
	KUNIT_CASE(each_base_version_has_its_own_sizes),
	KUNIT_CASE(transfers_of_both_base_versions_at_once),
	KUNIT_CASE(wide_lids_at_either_end),
	KUNIT_CASE(odd_lengths_between_wide_lids),
	KUNIT_CASE(a_port_with_a_wide_lid_asks_itself),
	KUNIT_CASE(peers_that_differ_above_16_bits),
	KUNIT_CASE(service_levels_to_31),
	{}
};

static struct kunit_suite opa_suite = {
	.name = "opa",
	.init = iba_skip_if_slow,
	.test_cases = opa_cases,
};

kunit_test_suite(opa_suite);

MODULE_DESCRIPTION("Tests on Omni-Path ports");
MODULE_LICENSE("Dual BSD/GPL");
