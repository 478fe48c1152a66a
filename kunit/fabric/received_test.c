// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What a received element holds, and the byte order of each header both ways.
 * The bytes on the wire are spelt out, so that no swap can cancel another.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"

#define PREFIX		0xfe80000000000000ULL
#define FAR_GUID	0x1122334455667788ULL

static const u8 wire_headers[IBA_SUBN_ADM_HDRSIZE] = {
	1, MCLASS_SUBN_ADM, 2, MMTHD_SEND, 0x12, 0x34, 0, 0,
	1, 2, 3, 4, 5, 6, 7, 8,
	0xa1, 0xa2, 0, 0, 0xb1, 0xb2, 0xb3, 0xb4,
	/* RMPP, not active */
	1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x30,
	/* SA */
	9, 8, 7, 6, 5, 4, 3, 2, 0, 0x0e, 0, 0, 1, 3, 5, 7, 9, 11, 13, 15,
};

static struct iba_rig_consumer *keeper(struct iba_rig *rig, bool sar)
{
	return iba_rig_consumer(rig, MCLASS_SUBN_ADM, .version = 2, .sar = sar, .verdict = FPENDING,
				.flags = GSI_REGISTER_RESPONDER);
}

/* Makes @packet arrive with those headers, and gives what the consumer got. */
static IBT_DGRM_ELEMENT *receive(struct iba_rig_consumer *consumer,
				 struct iba_softhca_packet packet)
{
	unsigned int index = atomic_read(&consumer->log.count);
	struct iba_rig *rig = consumer->rig;
	u8 bytes[IB_MAD_BLOCK_SIZE];

	iba_rig_fill(bytes, sizeof(bytes), 5);
	memcpy(bytes, wire_headers, sizeof(wire_headers));
	packet.slid = IBA_RIG_FAR_LID;
	packet.data = bytes;
	packet.len = sizeof(bytes);
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_inject(iba_rig_port(rig, 0), &packet), 0);
	return iba_rig_message(&consumer->log, index)->held;
}

static void expect_layout(struct kunit *test, const IBT_DGRM_ELEMENT *e)
{
	const IBT_BUFFER *grh = e->Element.pBufferList;

	KUNIT_EXPECT_EQ(test, grh->ByteCount, 40);
	KUNIT_ASSERT_NOT_NULL(test, grh->pNextBuffer);
	KUNIT_EXPECT_EQ(test, grh->pNextBuffer->ByteCount, 256);
	KUNIT_EXPECT_NULL(test, grh->pNextBuffer->pNextBuffer);
	KUNIT_EXPECT_EQ(test, e->Element.RecvByteCount, 296);
	IBA_RIG_EXPECT_STATUS(test, e->Element.Status, FSUCCESS);
	KUNIT_EXPECT_TRUE(test, e->Allocated && !e->OnSendQ);
}

static void expect_zero_past_the_data(struct kunit *test, const IBT_DGRM_ELEMENT *e)
{
	KUNIT_EXPECT_NULL(test, memchr_inv((u8 *)GsiDgrmGetRecvMad(e) + 256, 0, sizeof(MAD) - 256));
}

/* Each round gets the datagram that the round before has spoilt. */
static void two_buffers_whatever_the_last_user_did(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = keeper(rig, false);
	unsigned int round;

	for (round = 0; round < 4; round++) {
		IBT_DGRM_ELEMENT *e = receive(c, (struct iba_softhca_packet){ .sl = 3 });

		expect_layout(test, e);
		expect_zero_past_the_data(test, e);
		KUNIT_EXPECT_NULL(test, e->Element.pNextElement);
		KUNIT_EXPECT_EQ(test, e->TotalRecvSize, 296);
		KUNIT_EXPECT_EQ(test, iba_gsi_dgrm_len(e, 20), 296);
		KUNIT_EXPECT_FALSE(test, e->GlobalRoute);
		KUNIT_EXPECT_NULL(test, memchr_inv(GsiDgrmGetRecvGrh(e), 0, 40));
		KUNIT_EXPECT_EQ(test, e->GRHInfo.DestGID.AsReg64s.L, 0);
		KUNIT_EXPECT_EQ(test, e->PortGuid, iba_rig_guid(rig, 0));
		KUNIT_EXPECT_EQ(test, e->RemoteLID, IBA_RIG_FAR_LID);
		KUNIT_EXPECT_EQ(test, e->RemoteQP, 1);
		KUNIT_EXPECT_EQ(test, e->RemoteQKey, QP1_WELL_KNOWN_Q_KEY);
		KUNIT_EXPECT_EQ(test, e->ServiceLevel, 3);
		KUNIT_EXPECT_EQ(test, e->PathBits | e->StaticRate | e->PkeyIndex, 0);

		memset(GsiDgrmGetRecvMad(e), 0xee, sizeof(MAD));
		memset(GsiDgrmGetRecvGrh(e), 0xee, 40);
		*e->Element.pBufferList = (IBT_BUFFER){};
		memset(e, 0xee, sizeof(*e));
		e->Element.pNextElement = NULL;
		iba_rig_put_held(&c->log);
	}
}

static void the_address_is_that_of_the_reply(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = keeper(rig, false);
	/* The port's second GID. */
	u64 alias = iba_rig_guid(rig, 0) | 0x80;
	struct iba_softhca_packet in = {
		.dlid = 0x43, .src_qp = 0x1234, .pkey = 0x8005, .sl = 9, .has_grh = true,
		.grh = {
			.version_tclass_flow = cpu_to_be32(0x6a512345),
			.paylen = cpu_to_be16(280), .next_hdr = 0x1b, .hop_limit = 7,
			.sgid.global = { cpu_to_be64(PREFIX + 1), cpu_to_be64(FAR_GUID) },
			.dgid.global = { cpu_to_be64(PREFIX), cpu_to_be64(alias) },
		},
	};
	const struct iba_softhca_packet *out;
	struct iba_softhca_port_config config;
	IBT_DGRM_ELEMENT *e, *reply;
	const IB_GRH *grh;

	iba_softhca_get_config(iba_rig_port(rig, 0), &config);
	config.lid = 0x40;
	config.lmc = 2;
	config.pkeys[4] = 0x8005;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(iba_rig_port(rig, 0), &config), 0);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), true);

	e = receive(c, in);
	grh = GsiDgrmGetRecvGrh(e);
	KUNIT_EXPECT_EQ(test, grh->u1.AsReg32, 0x6a512345);
	KUNIT_EXPECT_TRUE(test, grh->PayLen == 280 && grh->NxtHdr == 0x1b && grh->HopLimit == 7);
	KUNIT_EXPECT_EQ(test, grh->SGID.Type.Global.SubnetPrefix, PREFIX + 1);
	KUNIT_EXPECT_EQ(test, grh->SGID.Type.Global.InterfaceID, FAR_GUID);
	KUNIT_EXPECT_EQ(test, grh->DGID.Type.Global.InterfaceID, alias);
	KUNIT_EXPECT_TRUE(test, e->GlobalRoute);
	KUNIT_EXPECT_MEMEQ(test, &e->GRHInfo.DestGID, &grh->SGID, sizeof(IB_GID));
	KUNIT_EXPECT_EQ(test, e->GRHInfo.SrcGIDIndex, 1);
	KUNIT_EXPECT_TRUE(test, e->PathBits == 3 && e->PkeyIndex == 4 && e->RemoteQP == 0x1234);

	iba_rig_tap(rig, NULL, NULL);
	reply = iba_rig_dgrm(c, .method = MMTHD_GET_RESP);
	GsiDgrmAddrCopy(reply, e);
	IBA_RIG_ASSERT_OK(test, iba_gsi_post_send(c->service, reply));
	out = &iba_rig_packet(rig, 0)->wire;
	KUNIT_EXPECT_TRUE(test, out->slid == 0x43 && out->dlid == IBA_RIG_FAR_LID);
	KUNIT_EXPECT_TRUE(test, out->dest_qp == 0x1234 && out->pkey == 0x8005 && out->sl == 9);
	KUNIT_EXPECT_TRUE(test, out->has_grh && out->grh.hop_limit > 1);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(out->grh.version_tclass_flow), 0x6a512345);
	KUNIT_EXPECT_MEMEQ(test, &out->grh.dgid, &in.grh.sgid, sizeof(IB_GID));
	KUNIT_EXPECT_MEMEQ(test, &out->grh.sgid, &in.grh.dgid, sizeof(IB_GID));
}

/* Those headers as a consumer has them. */
static void host_headers(MAD_RMPP *mad, bool sar)
{
	iba_rig_fill(mad, IB_MAD_BLOCK_SIZE, 5);
	memcpy(mad, wire_headers, sizeof(wire_headers));
	mad->common.u.NS.Status.AsReg16 = 0x1234;
	mad->common.TransactionID = 0x0102030405060708;
	mad->common.AttributeID = 0xa1a2;
	mad->common.AttributeModifier = 0xb1b2b3b4;
	if (sar) {
		mad->RmppHdr.u1.SegmentNum = 1;
		mad->RmppHdr.u2.PayloadLen = 0x30;
	}
}

static void byte_order(struct kunit *test, bool sar)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = keeper(rig, sar);
	IBT_DGRM_ELEMENT *in = receive(c, (struct iba_softhca_packet){});
	IBT_DGRM_ELEMENT *out = iba_rig_dgrm(c, .dlid = IBA_RIG_FAR_LID);

	host_headers((MAD_RMPP *)GsiDgrmGetSendMad(out), sar);
	KUNIT_EXPECT_MEMEQ(test, GsiDgrmGetRecvMad(in), GsiDgrmGetSendMad(out), IB_MAD_BLOCK_SIZE);

	iba_rig_tap(rig, NULL, NULL);
	IBA_RIG_ASSERT_OK(test, iba_gsi_post_send(c->service, out));
	KUNIT_EXPECT_MEMEQ(test, &iba_rig_packet(rig, 0)->bytes[0], &wire_headers[0],
			   sizeof(wire_headers));
	KUNIT_EXPECT_MEMEQ(test, &iba_rig_packet(rig, 0)->bytes[56],
			   (u8 *)GsiDgrmGetRecvMad(in) + 56, 200);
}

static void byte_order_without_sar(struct kunit *test)
{
	byte_order(test, false);
}

static void byte_order_with_sar(struct kunit *test)
{
	byte_order(test, true);
}

/* The example of 640 bytes, from the kernel's RMPP. */
static void a_list_of_segments(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, MCLASS_SUBN_ADM, .version = 2,
						      .sar = true, .verdict = FPENDING);
	IBT_DGRM_ELEMENT *list, *e;
	u8 *whole = NULL;
	u32 number = 0;

	iba_rig_peer(rig, 1, MCLASS_SUBN_ADM, .version = 2, .methods = { SUBN_ADM_GETTABLE },
		     .rmpp = true, .reply = true, .reply_rmpp = true, .reply_length = 640);
	iba_rig_post(c, .dlid = 2, .method = SUBN_ADM_GETTABLE, .tid = U64_MAX - 1, .seed = 4);
	list = iba_rig_message(&c->log, 0)->held;
	for (e = list; e; e = next_of(e)) {
		const SA_MAD *mad = (SA_MAD *)GsiDgrmGetRecvMad(e);

		expect_layout(test, e);
		KUNIT_EXPECT_EQ(test, mad->common.TransactionID, U64_MAX - 1);
		KUNIT_EXPECT_EQ(test, mad->RmppHdr.u1.SegmentNum, ++number);
		KUNIT_EXPECT_EQ(test, e->RemoteLID, 2);
	}
	KUNIT_EXPECT_EQ(test, number, 4);
	KUNIT_EXPECT_EQ(test, list->TotalRecvSize, 4 * 296);
	KUNIT_EXPECT_EQ(test, ((SA_MAD *)GsiDgrmGetRecvMad(list))->RmppHdr.u2.PayloadLen, 720);
	expect_zero_past_the_data(test, list);

	KUNIT_ASSERT_EQ(test, iba_gsi_coalesce_dgrm(list, &whole, sizeof(SA_HDR)), 736);
	KUNIT_EXPECT_TRUE(test, whole && iba_rig_matches(whole + 96, 640, 4));
	MemoryDeallocate(whole);
}

static struct kunit_case received_cases[] = {
	KUNIT_CASE(two_buffers_whatever_the_last_user_did),
	KUNIT_CASE(the_address_is_that_of_the_reply),
	KUNIT_CASE(byte_order_without_sar),
	KUNIT_CASE(byte_order_with_sar),
	KUNIT_CASE(a_list_of_segments),
	{}
};

static struct kunit_suite received_suite = {
	.name = "received",
	.test_cases = received_cases,
};

kunit_test_suite(received_suite);

MODULE_DESCRIPTION("Tests of received datagrams and of byte order");
MODULE_LICENSE("Dual BSD/GPL");
