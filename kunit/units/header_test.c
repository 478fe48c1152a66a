// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The IbAccess header: its values against literals and against the kernel's own
 * definitions, and its layouts against bytes as they are on the wire.
 */
#include <iba/ib_gsi.h>

/* These come second, to show that the header needs nothing and clashes with nothing. */
#include <iba/complib.h>
#include <kunit/test.h>
#include <linux/acpi.h>
#include <linux/module.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>
#include <rdma/opa_addr.h>

struct constant {
	const char *name;
	u64 value;
	u64 expected;
};

#define IS(name, expected) { #name, name, expected }

static const struct constant statuses[] = {
	IS(FSUCCESS, 0), IS(FERROR, 1), IS(FINVALID_STATE, 2), IS(FINVALID_OPERATION, 3),
	IS(FINVALID_SETTING, 4), IS(FINVALID_PARAMETER, 5), IS(FINSUFFICIENT_RESOURCES, 6),
	IS(FINSUFFICIENT_MEMORY, 7), IS(FCOMPLETED, 8), IS(FNOT_DONE, 9), IS(FPENDING, 10),
	IS(FTIMEOUT, 11), IS(FCANCELED, 12), IS(FREJECT, 13), IS(FOVERRUN, 14),
	IS(FPROTECTION, 15), IS(FNOT_FOUND, 16), IS(FUNAVAILABLE, 17), IS(FBUSY, 18),
	IS(FDISCONNECT, 19), IS(FDUPLICATE, 20), IS(FPOLL_NEEDED, 21),
};

static const struct constant constants[] = {
	IS(sizeof(uint8), 1),
	IS(sizeof(uint16), 2),
	IS(sizeof(uint32), 4),
	IS(sizeof(uint64), 8),
	IS(sizeof(boolean), 1),
	IS(sizeof(EUI64), 8),
	IS(sizeof(IB_LID), 2),
	IS(sizeof(STL_LID), 4),
	IS(sizeof(FSTATUS), 4),
	IS(sizeof_field(IBT_DGRM_ELEMENT, RemoteLID), 4),
	IS(sizeof(STL_MAD), 2048),
	IS(TRUE, 1),
	IS(FALSE, 0),
	IS(FSTATUS_COUNT, 22),
	IS(QP1_WELL_KNOWN_Q_KEY, IB_QP1_QKEY),

	IS(IB_MAD_BLOCK_SIZE, IB_MGMT_MAD_SIZE),
	IS(STL_MAD_BLOCK_SIZE, OPA_MGMT_MAD_SIZE),
	IS(MAD_BLOCK_SIZE, 2048),
	IS(IB_BASE_VERSION, IB_MGMT_BASE_VERSION),
	IS(STL_BASE_VERSION, OPA_MGMT_BASE_VERSION),
	IS(STL_SA_CLASS_VERSION, OPA_SA_CLASS_VERSION),
	IS(IB_SUBN_ADM_CLASS_VERSION, IB_SA_CLASS_VERSION),
	IS(RMPP_GS_HDRSIZE, IB_MGMT_RMPP_HDR),
	IS(IBA_RMPP_GS_DATASIZE, IB_MGMT_RMPP_DATA),
	IS(STL_RMPP_GS_DATASIZE, OPA_MGMT_RMPP_DATA),
	IS(IBA_SUBN_ADM_HDRSIZE, IB_MGMT_SA_HDR),
	IS(IBA_SUBN_ADM_DATASIZE, IB_MGMT_SA_DATA),
	IS(STL_SUBN_ADM_DATASIZE, 1992),

	IS(MCLASS_SUBN_ADM, IB_MGMT_CLASS_SUBN_ADM),
	IS(MCLASS_PERF, IB_MGMT_CLASS_PERF_MGMT),
	IS(MCLASS_BM, IB_MGMT_CLASS_BM),
	IS(MCLASS_DEV_MGT, IB_MGMT_CLASS_DEVICE_MGMT),
	IS(MCLASS_COMM_MGT, IB_MGMT_CLASS_CM),
	IS(MCLASS_SNMP, IB_MGMT_CLASS_SNMP),
	IS(MCLASS_DEV_CONF_MGT, IB_MGMT_CLASS_DEVICE_ADM),
	IS(MCLASS_CC, IB_MGMT_CLASS_CONG_MGMT),
	IS(MCLASS_VFI_PM, 0x32),
	IS(MCLASS_ATTRIB_ID_CLASS_PORT_INFO, IB_SA_ATTR_CLASS_PORTINFO),
	IS(MCLASS_ATTRIB_ID_NOTICE, IB_SA_ATTR_NOTICE),
	IS(MCLASS_ATTRIB_ID_INFORM_INFO, IB_SA_ATTR_INFORM_INFO),

	IS(MMTHD_GET, IB_MGMT_METHOD_GET),
	IS(MMTHD_SET, IB_MGMT_METHOD_SET),
	IS(MMTHD_SEND, IB_MGMT_METHOD_SEND),
	IS(MMTHD_TRAP, IB_MGMT_METHOD_TRAP),
	IS(MMTHD_REPORT, IB_MGMT_METHOD_REPORT),
	IS(MMTHD_GET_RESP, IB_MGMT_METHOD_GET_RESP),
	IS(MMTHD_TRAP_REPRESS, IB_MGMT_METHOD_TRAP_REPRESS),
	IS(MMTHD_REPORT_RESP, IB_MGMT_METHOD_REPORT_RESP),
	IS(SUBN_ADM_GET, 1),
	IS(SUBN_ADM_SET, 2),
	IS(SUBN_ADM_REPORT, 6),
	IS(SUBN_ADM_GET_RESP, 0x81),
	IS(SUBN_ADM_REPORT_RESP, 0x86),
	IS(SUBN_ADM_GETTABLE, IB_SA_METHOD_GET_TABLE),
	IS(SUBN_ADM_DELETE, IB_SA_METHOD_DELETE),
	IS(SUBN_ADM_GETMULTI, IB_SA_METHOD_GET_MULTI),
	IS(SUBN_ADM_GETTABLE_RESP, IB_SA_METHOD_GET_TABLE_RESP),
	IS(SUBN_ADM_GETMULTI_RESP, IB_SA_METHOD_GET_MULTI_RESP),
	IS(SUBN_ADM_DELETE_RESP, IB_SA_METHOD_DELETE_RESP),

	IS(MAD_STATUS_SUCCESS, 0),
	IS(MAD_STATUS_BUSY, IB_MGMT_MAD_STATUS_BUSY),
	IS(MAD_STATUS_REDIRECT_REQD, IB_MGMT_MAD_STATUS_REDIRECT_REQD),
	IS(MAD_STATUS_UNSUPPORTED_CLASS_VER, IB_MGMT_MAD_STATUS_BAD_VERSION),
	IS(MAD_STATUS_UNSUPPORTED_METHOD, IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD),
	IS(MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB, IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB),
	IS(MAD_STATUS_INVALID_ATTRIB, IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE),

	IS(RMPP_VERSION, IB_MGMT_RMPP_VERSION),
	IS(RMPP_RRESPTIME_NONE, IB_MGMT_RMPP_NO_RESPTIME),
	IS(RMPP_TYPE_NONE, 0),
	IS(RMPP_TYPE_DATA, IB_MGMT_RMPP_TYPE_DATA),
	IS(RMPP_TYPE_ACK, IB_MGMT_RMPP_TYPE_ACK),
	IS(RMPP_TYPE_STOP, IB_MGMT_RMPP_TYPE_STOP),
	IS(RMPP_TYPE_ABORT, IB_MGMT_RMPP_TYPE_ABORT),
	IS(RMPP_STATUS_NORMAL, 0),
	IS(RMPP_STATUS_RESOURCES_EXHAUSTED, IB_MGMT_RMPP_STATUS_RESX),
	IS(RMPP_STATUS_TOTAL_TIME_TOO_LONG, IB_MGMT_RMPP_STATUS_T2L),
	IS(RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN, IB_MGMT_RMPP_STATUS_BAD_LEN),
	IS(RMPP_STATUS_INCONSISTENT_FIRST, IB_MGMT_RMPP_STATUS_BAD_SEG),
	IS(RMPP_STATUS_BAD_RMPP_TYPE, IB_MGMT_RMPP_STATUS_BADT),
	IS(RMPP_STATUS_NEW_WL_TOO_SMALL, IB_MGMT_RMPP_STATUS_W2S),
	IS(RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG, IB_MGMT_RMPP_STATUS_S2B),
	IS(RMPP_STATUS_ILLEGAL_STATUS, IB_MGMT_RMPP_STATUS_BAD_STATUS),
	IS(RMPP_STATUS_UNSUPPORTED_VERSION, IB_MGMT_RMPP_STATUS_UNV),
	IS(RMPP_STATUS_TOO_MANY_RETRIES, IB_MGMT_RMPP_STATUS_TMR),
	IS(RMPP_STATUS_UNSPECIFIED, IB_MGMT_RMPP_STATUS_UNSPEC),

	IS(IBA_MEM_FLAG_NONE, 0),
	IS(IBA_MEM_FLAG_PREEMPTABLE, 2),
	IS(IBA_MEM_FLAG_PREMPTABLE, 2),
	IS(IBA_MEM_FLAG_SHORT_DURATION, 8),

	IS(GSI_REGISTER_NONE, 0),
	IS(GSI_REGISTER_RESPONDER, 1),
	IS(GSI_REGISTER_TRAP_PROCESSOR, 2),
	IS(GSI_REGISTER_REPORT_PROCESSOR, 4),
	IS(GSI_IS_RESPONDER(1), 1),
	IS(GSI_IS_RESPONDER(6), 0),
	IS(GSI_IS_TRAP_PROCESSOR(2), 1),
	IS(GSI_IS_TRAP_PROCESSOR(5), 0),
	IS(GSI_IS_REPORT_PROCESSOR(4), 1),
	IS(GSI_IS_REPORT_PROCESSOR(3), 0),

	IS(IB_STATIC_RATE_DONTCARE, IB_RATE_PORT_CURRENT),
	IS(IB_STATIC_RATE_GSI, 0),
	IS(IB_STATIC_RATE_2_5G, IB_RATE_2_5_GBPS),
	IS(IB_STATIC_RATE_5G, IB_RATE_5_GBPS),
	IS(IB_STATIC_RATE_10G, IB_RATE_10_GBPS),
	IS(IB_STATIC_RATE_14G, IB_RATE_14_GBPS),
	IS(IB_STATIC_RATE_20G, IB_RATE_20_GBPS),
	IS(IB_STATIC_RATE_25G, IB_RATE_25_GBPS),
	IS(IB_STATIC_RATE_28G, IB_RATE_28_GBPS),
	IS(IB_STATIC_RATE_30G, IB_RATE_30_GBPS),
	IS(IB_STATIC_RATE_40G, IB_RATE_40_GBPS),
	IS(IB_STATIC_RATE_50G, IB_RATE_50_GBPS),
	IS(IB_STATIC_RATE_56G, IB_RATE_56_GBPS),
	IS(IB_STATIC_RATE_60G, IB_RATE_60_GBPS),
	IS(IB_STATIC_RATE_80G, IB_RATE_80_GBPS),
	IS(IB_STATIC_RATE_100G, IB_RATE_100_GBPS),
	IS(IB_STATIC_RATE_112G, IB_RATE_112_GBPS),
	IS(IB_STATIC_RATE_120G, IB_RATE_120_GBPS),
	IS(IB_STATIC_RATE_168G, IB_RATE_168_GBPS),
	IS(IB_STATIC_RATE_200G, IB_RATE_200_GBPS),
	IS(IB_STATIC_RATE_300G, IB_RATE_300_GBPS),
	IS(IB_STATIC_RATE_400G, IB_RATE_400_GBPS),
	IS(IB_STATIC_RATE_600G, IB_RATE_600_GBPS),
	IS(IB_STATIC_RATE_800G, 23),
	IS(IB_STATIC_RATE_1600G, 25),
};

static void values(struct kunit *test)
{
	const struct constant *c;

	for (c = constants; c < constants + ARRAY_SIZE(constants); c++)
		KUNIT_EXPECT_EQ_MSG(test, c->value, c->expected, "%s", c->name);
}

static void status_codes_and_names(struct kunit *test)
{
	const struct constant *c;

	for (c = statuses; c < statuses + ARRAY_SIZE(statuses); c++) {
		KUNIT_EXPECT_EQ_MSG(test, c->value, c->expected, "%s", c->name);
		KUNIT_EXPECT_STREQ(test, iba_fstatus_msg(c->expected), c->name);
	}
	KUNIT_EXPECT_STREQ(test, iba_fstatus_msg(FSTATUS_COUNT), "invalid status code");
	KUNIT_EXPECT_STREQ(test, iba_fstatus_msg(-1), "invalid status code");
}

static void mad_status_texts(struct kunit *test)
{
	static const struct {
		u16 status;
		const char *word;
	} cases[] = {
		{ 0, "success" }, { 1, "busy" }, { 2, "redirect" }, { 4, "version" },
		{ 8, "method" }, { 0xc, "attribute" }, { 0x1c, "invalid" }, { 0x10, "reserved" },
		{ 0x20, "reserved" }, { 0x300, "class" },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = iba_mad_status_msg((MAD_STATUS){ .AsReg16 = cases[i].status });

		KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(text, cases[i].word), "%s", text);
	}
}

/* Consumers may initialise these by position, and name them by tag. */
static void field_order(struct kunit *test)
{
	static const size_t offsets[] = {
		offsetof(struct _IBT_DGRM_ELEMENT, Element.pNextElement),
		offsetof(IBT_MSG_ELEMENT, pBufferList), offsetof(struct _IBT_ELEMENT, pContext),
		offsetof(IBT_ELEMENT, RecvByteCount), offsetof(IBT_ELEMENT, Status),
		offsetof(IBT_DGRM_ELEMENT, RemoteQP), offsetof(IBT_DGRM_ELEMENT, RemoteQKey),
		offsetof(IBT_DGRM_ELEMENT, PortGuid), offsetof(IBT_DGRM_ELEMENT, RemoteLID),
		offsetof(IBT_DGRM_ELEMENT, ServiceLevel), offsetof(IBT_DGRM_ELEMENT, PathBits),
		offsetof(IBT_DGRM_ELEMENT, StaticRate), offsetof(IBT_DGRM_ELEMENT, PkeyIndex),
		offsetof(IBT_DGRM_ELEMENT, GlobalRoute), offsetof(IBT_DGRM_ELEMENT, TotalRecvSize),
		offsetof(IBT_DGRM_ELEMENT, GRHInfo.DestGID),
		offsetof(IBT_DGRM_ELEMENT, GRHInfo.FlowLabel),
		offsetof(IBT_DGRM_ELEMENT, GRHInfo.SrcGIDIndex),
		offsetof(IBT_DGRM_ELEMENT, GRHInfo.HopLimit),
		offsetof(IBT_DGRM_ELEMENT, GRHInfo.TrafficClass),
	};
	struct _IBT_BUFFER buffer = { &buffer, test, 7 };
	unsigned int i;

	for (i = 1; i < ARRAY_SIZE(offsets); i++)
		KUNIT_EXPECT_LT_MSG(test, offsets[i - 1], offsets[i], "field %u", i);
	KUNIT_EXPECT_PTR_EQ(test, buffer.pNextBuffer, &buffer);
	KUNIT_EXPECT_PTR_EQ(test, buffer.pData, (void *)test);
	KUNIT_EXPECT_EQ(test, buffer.ByteCount, 7);
}

static_assert(__same_type(PIBT_BUFFER, IBT_BUFFER *));
static_assert(__same_type(PIBT_ELEMENT, IBT_ELEMENT *));
static_assert(__same_type(PIBT_MSG_ELEMENT, IBT_ELEMENT *));
static_assert(__same_type(GSI_REGISTRATION_FLAGS, enum _GSI_REGISTRATION_FLAGS));
static_assert(__same_type(GSI_SEND_COMPLETION_CALLBACK, void (void *, IBT_DGRM_ELEMENT *)));
static_assert(__same_type(GSI_RECEIVE_CALLBACK, FSTATUS (void *, IBT_DGRM_ELEMENT *)));
static_assert(sizeof(__stringify(IN OUT OPTIONAL IBA_API)) == 1);
static_assert(__same_type(GSI_REGISTER_CLASS,
			  FSTATUS (uint8, uint8, GSI_REGISTRATION_FLAGS, boolean, void *,
				   GSI_SEND_COMPLETION_CALLBACK *, GSI_RECEIVE_CALLBACK *,
				   IB_HANDLE *)));
static_assert(__same_type(GSI_DEREGISTER_CLASS, FSTATUS (void *)));
static_assert(__same_type(GSI_CREATE_DGRM_POOL, FSTATUS (void *, u32, u32, u32 *, u32, void **)));
static_assert(__same_type(GSI_CREATE_GROWABLE_DGRM_POOL, GSI_CREATE_DGRM_POOL));
static_assert(__same_type(GSI_DESTROY_DGRM_POOL, FSTATUS (void *)));
static_assert(__same_type(GSI_DGRM_POOL_GET, FSTATUS (void *, u32 *, IBT_DGRM_ELEMENT **)));
static_assert(__same_type(GSI_DGRM_POOL_PUT, FSTATUS (IBT_DGRM_ELEMENT *)));
static_assert(__same_type(GSI_DGRM_POOL_COUNT, u32 (void *)));
static_assert(__same_type(GSI_DGRM_POOL_TOTAL, u32 (void *)));
static_assert(__same_type(GSI_DGRM_POOL_GROW, FSTATUS (void *, u32)));
static_assert(__same_type(GSI_DGRM_POOL_GROW_AS_NEEDED, void (void *, u32, u32, u32)));
static_assert(__same_type(GSI_POST_SEND_DGRM, FSTATUS (void *, IBT_DGRM_ELEMENT *)));
static_assert(__same_type(GSI_DGRM_LEN, u32 (IBT_DGRM_ELEMENT *, u32)));
static_assert(__same_type(GSI_COALESCE_DGRM, u32 (IBT_DGRM_ELEMENT *, u8 **, u32)));
static_assert(__same_type(GSI_COALESCE_DGRM2, u32 (IBT_DGRM_ELEMENT *, u8 **, u32, u32)));

static const u8 wire_sa[IBA_SUBN_ADM_HDRSIZE] = {
	0x01, 0x03, 0x02, 0x92, 0xa5, 0x4d, 0xee, 0xef,	/* status 0xa5, 010, 011, 0, 1 */
	0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08,
	0x00, 0x11, 0xcc, 0xcd, 0x0a, 0x0b, 0x0c, 0x0d,
	0x01, 0x02, 0xb3, 0x77, 0x00, 0x00, 0x01, 0x02,	/* flags 10110, 0, 1, 1 */
	0x00, 0x03, 0x04, 0x05,
	0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x00, 0x0e, 0xdd, 0xde,
	0x21, 0x22, 0x23, 0x24, 0x25, 0x26, 0x27, 0x28,
};

static void swap_sa(SA_MAD *sa)
{
	BSWAP_MAD_HEADER((MAD *)sa);
	BSWAP_RMPP_HEADER(&sa->RmppHdr);
	BSWAP_SA_HDR(&sa->SaHdr);
}

static void expect_common(struct kunit *test, const MAD_COMMON *hdr)
{
	KUNIT_EXPECT_EQ(test, hdr->BaseVersion, 1);
	KUNIT_EXPECT_EQ(test, hdr->MgmtClass, 3);
	KUNIT_EXPECT_EQ(test, hdr->ClassVersion, 2);
	KUNIT_EXPECT_EQ(test, (u32)hdr->mr.s.R, 1);
	KUNIT_EXPECT_EQ(test, (u32)hdr->mr.s.Method, 0x12);
	KUNIT_EXPECT_EQ(test, hdr->u.NS.Status.AsReg16, 0xa54d);
	KUNIT_EXPECT_EQ(test, (u32)hdr->u.NS.Status.S.ClassSpecific, 0xa5);
	KUNIT_EXPECT_EQ(test, (u32)hdr->u.NS.Status.S.Reserved1, 2);
	KUNIT_EXPECT_EQ(test, (u32)hdr->u.NS.Status.S.InvalidField, 3);
	KUNIT_EXPECT_EQ(test, (u32)hdr->u.NS.Status.S.RedirectRqrd, 0);
	KUNIT_EXPECT_EQ(test, (u32)hdr->u.NS.Status.S.Busy, 1);
	KUNIT_EXPECT_EQ(test, hdr->TransactionID, 0x0102030405060708);
	KUNIT_EXPECT_EQ(test, hdr->AttributeID, 0x11);
	KUNIT_EXPECT_EQ(test, hdr->AttributeModifier, 0x0a0b0c0d);
	KUNIT_EXPECT_MEMEQ(test, &hdr->u.NS.Reserved1, "\xee\xef", 2);
	KUNIT_EXPECT_MEMEQ(test, &hdr->Reserved2, "\xcc\xcd", 2);
}

static void sa_mad_from_the_wire(struct kunit *test)
{
	/* At an odd address: nothing may assume alignment. */
	u8 *bytes = kunit_kzalloc(test, sizeof(SA_MAD) + 1, GFP_KERNEL);
	SA_MAD *sa = (SA_MAD *)(bytes + 1);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	memcpy(sa, wire_sa, sizeof(wire_sa));
	swap_sa(sa);

	expect_common(test, &sa->common);
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.RmppVersion, 1);
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.RmppType, 2);
	KUNIT_EXPECT_EQ(test, (u32)sa->RmppHdr.RmppFlags.s.RRespTime, 0x16);
	KUNIT_EXPECT_EQ(test, (u32)sa->RmppHdr.RmppFlags.s.LastPkt, 0);
	KUNIT_EXPECT_EQ(test, (u32)sa->RmppHdr.RmppFlags.s.FirstPkt, 1);
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.RmppStatus, 0x77);
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.u1.SegmentNum, 0x102);
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.u2.PayloadLen, 0x30405);
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.u2.NewWindowLast, 0x30405);
	KUNIT_EXPECT_EQ(test, sa->SaHdr.SmKey, 0x1112131415161718);
	KUNIT_EXPECT_EQ(test, sa->SaHdr.AttributeOffset, 14);
	KUNIT_EXPECT_EQ(test, sa->SaHdr.ComponentMask, 0x2122232425262728);

	swap_sa(sa);
	KUNIT_EXPECT_MEMEQ(test, sa, wire_sa, sizeof(wire_sa));

	sa->RmppHdr.RmppFlags.s.Active = 0;
	KUNIT_EXPECT_EQ(test, sa->RmppHdr.RmppFlags.AsReg8, 0xb3 & ~IB_MGMT_RMPP_FLAG_ACTIVE);
}

static void grh_from_the_wire(struct kunit *test)
{
	const struct ib_grh wire = {
		.version_tclass_flow = cpu_to_be32(0x6ab12345),
		.paylen = cpu_to_be16(0x0118),
		.next_hdr = 0x1b,
		.hop_limit = 9,
		.sgid.global = { cpu_to_be64(0xfe80000000000001), cpu_to_be64(0x0102030405060708) },
		.dgid.global = { cpu_to_be64(0xfec0000000000002), cpu_to_be64(0x1112131415161718) },
	};
	unsigned __int128 whole;
	IB_GRH grh;

	memcpy(&grh, &wire, sizeof(grh));
	BSWAP_IB_GRH(&grh);
	KUNIT_EXPECT_EQ(test, (u32)grh.u1.s.IPVer, 6);
	KUNIT_EXPECT_EQ(test, (u32)grh.u1.s.TClass, 0xab);
	KUNIT_EXPECT_EQ(test, (u32)grh.u1.s.FlowLabel, 0x12345);
	KUNIT_EXPECT_EQ(test, grh.PayLen, 0x118);
	KUNIT_EXPECT_EQ(test, grh.NxtHdr, 0x1b);
	KUNIT_EXPECT_EQ(test, grh.HopLimit, 9);
	KUNIT_EXPECT_EQ(test, grh.SGID.Type.Global.SubnetPrefix, 0xfe80000000000001);
	KUNIT_EXPECT_EQ(test, grh.SGID.Type.Global.InterfaceID, 0x0102030405060708);
	KUNIT_EXPECT_EQ(test, grh.DGID.AsReg64s.H, 0xfec0000000000002);
	KUNIT_EXPECT_EQ(test, grh.DGID.AsReg64s.L, 0x1112131415161718);

	memcpy(&whole, grh.DGID.Raw, sizeof(whole));
	KUNIT_EXPECT_EQ(test, (u64)(whole >> 64), 0xfec0000000000002);
	KUNIT_EXPECT_EQ(test, (u64)whole, 0x1112131415161718);

	BSWAP_IB_GRH(&grh);
	KUNIT_EXPECT_MEMEQ(test, &grh, &wire, sizeof(grh));
}

static void set_and_get_macros(struct kunit *test)
{
	struct {
		int before;
		MAD_COMMON common;
	} own = {}, *mad = &own;
	u8 base, mgmt_class, version, method;
	MAD_STATUS status;
	u32 modifier;
	u64 tid;
	u16 id;

	MAD_SET_VERSION_INFO(mad, 0x80, 0x32, 7);
	MAD_SET_TRANSACTION_ID(mad, 0x8877665544332211);
	MAD_SET_ATTRIB_ID(mad, 0xbeef);
	MAD_SET_ATTRIB_MOD(mad, 0xdeadc0de);
	MAD_SET_METHOD_TYPE(mad, MMTHD_GET_RESP);
	KUNIT_EXPECT_EQ(test, own.common.mr.AsReg8, 0x01);
	own.common.mr.s.R = 1;
	MAD_SET_METHOD_TYPE(mad, SUBN_ADM_GETTABLE);
	KUNIT_EXPECT_EQ(test, own.common.mr.AsReg8, 0x92);
	own.common.u.NS.Status.AsReg16 = 0x1c;

	MAD_GET_VERSION_INFO(mad, &base, &mgmt_class, &version);
	MAD_GET_TRANSACTION_ID(mad, &tid);
	MAD_GET_ATTRIB_ID(mad, &id);
	MAD_GET_ATTRIB_MOD(mad, &modifier);
	MAD_GET_METHOD_TYPE(mad, &method);
	MAD_GET_STATUS(mad, &status);
	KUNIT_EXPECT_MEMEQ(test, &own.common, "\x80\x32\x07", 3);
	KUNIT_EXPECT_EQ(test, base << 16 | mgmt_class << 8 | version, 0x803207);
	KUNIT_EXPECT_EQ(test, tid, 0x8877665544332211);
	KUNIT_EXPECT_EQ(test, id, 0xbeef);
	KUNIT_EXPECT_EQ(test, modifier, 0xdeadc0de);
	KUNIT_EXPECT_EQ(test, method, 0x12);
	KUNIT_EXPECT_EQ(test, status.AsReg16, 0x1c);
}

static void request_response_or_send(struct kunit *test)
{
	static const struct {
		u8 mgmt_class, method, modifier;
		bool request, response, send;
	} cases[] = {
		{ MCLASS_PERF, MMTHD_GET, 1, true, false, false },
		{ MCLASS_PERF, MMTHD_GET_RESP, 0, false, true, false },
		{ MCLASS_PERF, MMTHD_TRAP, 0, true, false, false },
		{ MCLASS_PERF, MMTHD_TRAP_REPRESS, 0, false, true, false },
		{ MCLASS_SUBN_ADM, MMTHD_REPORT, 0, true, false, false },
		{ MCLASS_SUBN_ADM, MMTHD_REPORT_RESP, 0, false, true, false },
		{ MCLASS_COMM_MGT, MMTHD_SEND, 0, false, false, true },
		{ MCLASS_COMM_MGT, MMTHD_SEND, 1, false, false, true },
		{ MCLASS_BM, MMTHD_SEND, 2, true, false, true },
		{ MCLASS_BM, MMTHD_SEND, 3, false, true, true },
		{ MCLASS_BM, MMTHD_GET, 1, true, false, false },
	};
	struct {
		MAD_COMMON common;
	} mad = {};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		mad.common.MgmtClass = cases[i].mgmt_class;
		mad.common.mr.AsReg8 = cases[i].method;
		mad.common.AttributeModifier = cases[i].modifier;
		KUNIT_EXPECT_EQ_MSG(test, MAD_IS_REQUEST(&mad), cases[i].request, "case %u", i);
		KUNIT_EXPECT_EQ_MSG(test, MAD_IS_RESPONSE(&mad), cases[i].response, "case %u", i);
		KUNIT_EXPECT_EQ_MSG(test, MAD_IS_SEND(&mad), cases[i].send, "case %u", i);
	}
}

static void datagram_helpers(struct kunit *test)
{
	u8 first, second;
	IBT_BUFFER mad = { NULL, &second, 256 }, grh = { &mad, &first, 40 };
	IBT_DGRM_ELEMENT to = {}, from = {
		.Element = { .pBufferList = &grh, .RecvByteCount = 296 },
		.RemoteQP = 1, .RemoteQKey = 2, .PortGuid = 3, .RemoteLID = 0x40000,
		.ServiceLevel = 5, .PathBits = 6, .StaticRate = 7, .PkeyIndex = 8,
		.GlobalRoute = TRUE, .TotalRecvSize = 296, .Allocated = 1, .OnRecvQ = 1,
		.OnSendQ = 1, .GRHInfo = { { .Raw = { 9, [15] = 10 } }, 11, 12, 13, 14 },
	};

	KUNIT_EXPECT_PTR_EQ(test, (u8 *)GsiDgrmGetSendMad(&from), &first);
	KUNIT_EXPECT_PTR_EQ(test, (u8 *)GsiDgrmGetRecvGrh(&from), &first);
	KUNIT_EXPECT_PTR_EQ(test, (u8 *)GsiDgrmGetRecvMad(&from), &second);
	KUNIT_EXPECT_EQ(test, GsiDgrmGetRecvMadByteCount(&from), 256);

	GsiDgrmAddrCopy(&to, &from);
	KUNIT_EXPECT_TRUE(test, to.RemoteQP == 1 && to.RemoteQKey == 2 && to.PortGuid == 3);
	KUNIT_EXPECT_TRUE(test, to.RemoteLID == 0x40000 && to.ServiceLevel == 5);
	KUNIT_EXPECT_TRUE(test, to.PathBits == 6 && to.StaticRate == 7 && to.PkeyIndex == 8);
	KUNIT_EXPECT_TRUE(test, to.GlobalRoute);
	KUNIT_EXPECT_MEMEQ(test, &to.GRHInfo, &from.GRHInfo,
			   offsetofend(IB_GLOBAL_ROUTE_INFO, TrafficClass));
	KUNIT_EXPECT_NULL(test, memchr_inv(&to.Element, 0, sizeof(to.Element)));
	KUNIT_EXPECT_FALSE(test, to.TotalRecvSize || to.Allocated || to.OnRecvQ || to.OnSendQ);
}

static struct kunit_case header_cases[] = {
	KUNIT_CASE(values),
	KUNIT_CASE(status_codes_and_names),
	KUNIT_CASE(mad_status_texts),
	KUNIT_CASE(field_order),
	KUNIT_CASE(sa_mad_from_the_wire),
	KUNIT_CASE(grh_from_the_wire),
	KUNIT_CASE(set_and_get_macros),
	KUNIT_CASE(request_response_or_send),
	KUNIT_CASE(datagram_helpers),
	{}
};

static struct kunit_suite header_suite = {
	.name = "header",
	.test_cases = header_cases,
};

kunit_test_suite(header_suite);

MODULE_DESCRIPTION("Tests of the IbAccess header");
MODULE_LICENSE("Dual BSD/GPL");
