// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * IbAccess's ClassPortInfo and Notice against the kernel's layouts, its InformInfo
 * against bytes, and the small names that go with the GSI calls.
 */
#include <kunit/test.h>
#include <linux/module.h>

#include <iba/complib.h>
#include <iba/gsi.h>

/* Each byte is its own offset, so a field's value says where it is and in which order. */
static void count_up(void *bytes, size_t size)
{
	while (size--)
		((u8 *)bytes)[size] = size;
}

#define SAME(a, b)	KUNIT_EXPECT_EQ(test, (u64)(a), (u64)(b))

static void infiniband_class_port_info(struct kunit *test)
{
	struct ib_class_port_info wire;
	IB_CLASS_PORT_INFO info;

	count_up(&wire, sizeof(wire));
	count_up(&info, sizeof(info));
	BSWAP_IB_CLASS_PORT_INFO(&info);
	SAME(info.CapMask, be16_to_cpu(wire.capability_mask));
	SAME(info.u1.s.CapMask2, ib_get_cpi_capmask2(&wire));
	SAME(info.u1.s.RespTimeValue, ib_get_cpi_resp_time(&wire));
	SAME(info.RedirectGID.AsReg64s.H >> 56, wire.redirect_gid[0]);
	SAME(info.u2.s.RedirectTClass << 24 | info.u2.s.RedirectSL << 20 |
	     info.u2.s.RedirectFlowLabel, be32_to_cpu(wire.redirect_tcslfl));
	SAME(info.RedirectLID, be16_to_cpu(wire.redirect_lid));
	SAME(info.Redirect_P_Key, be16_to_cpu(wire.redirect_pkey));
	SAME(info.u3.s.RedirectQP, be32_to_cpu(wire.redirect_qp) & 0xffffff);
	SAME(info.Redirect_Q_Key, be32_to_cpu(wire.redirect_qkey));
	SAME(info.TrapGID.AsReg64s.L & 0xff, wire.trap_gid[15]);
	SAME(info.u4.s.TrapFlowLabel, be32_to_cpu(wire.trap_tcslfl) & 0xfffff);
	SAME(info.TrapLID, be16_to_cpu(wire.trap_lid));
	SAME(info.Trap_P_Key, be16_to_cpu(wire.trap_pkey));
	SAME(info.u5.s.TrapHopLimit << 24 | info.u5.s.TrapQP, be32_to_cpu(wire.trap_hlqp));
	SAME(info.Trap_Q_Key, be32_to_cpu(wire.trap_qkey));
}

static void omni_path_class_port_info(struct kunit *test)
{
	struct opa_class_port_info wire;
	STL_CLASS_PORT_INFO info;

	count_up(&wire, sizeof(wire));
	count_up(&info, sizeof(info));
	BSWAP_STL_CLASS_PORT_INFO(&info);
	SAME(info.CapMask, be16_to_cpu(wire.cap_mask));
	SAME(info.u1.s.CapMask2, opa_get_cpi_capmask2(&wire));
	SAME(info.RedirectGID.AsReg64s.H >> 56, wire.redirect_gid[0]);
	SAME(info.u2.AsReg32, be32_to_cpu(wire.redirect_tc_fl));
	SAME(info.RedirectLID, be32_to_cpu(wire.redirect_lid));
	SAME(info.u3.s.RedirectSL, be32_to_cpu(wire.redirect_sl_qp) >> 27);
	SAME(info.Redirect_Q_Key, be32_to_cpu(wire.redirect_qkey));
	SAME(info.TrapGID.AsReg64s.L & 0xff, wire.trap_gid[15]);
	SAME(info.u4.AsReg32, be32_to_cpu(wire.trap_tc_fl));
	SAME(info.TrapLID, be32_to_cpu(wire.trap_lid));
	SAME(info.u5.s.TrapQP, be32_to_cpu(wire.trap_hl_qp) & 0xffffff);
	SAME(info.Trap_Q_Key, be32_to_cpu(wire.trap_qkey));
	SAME(info.Trap_P_Key, be16_to_cpu(wire.trap_pkey));
	SAME(info.Redirect_P_Key, be16_to_cpu(wire.redirect_pkey));
	SAME(info.u6.s.TrapSL, wire.trap_sl_rsvd >> 3);
}

static void notices(struct kunit *test)
{
	struct ib_mad_notice_attr wire;
	TRAP_65_DETAILS *details;
	STL_NOTICE opa;
	IB_NOTICE ib;

	count_up(&wire, sizeof(wire));
	wire.generic_type = IB_NOTICE_TYPE_INFO;
	wire.toggle_count = cpu_to_be16(0x8005);
	count_up(&ib, sizeof(ib));
	memcpy(&ib, &wire, sizeof(wire));
	BSWAP_IB_NOTICE(&ib);
	SAME(ib.u.Generic.u.s.IsGeneric, 1);
	SAME(ib.u.Generic.u.s.Type, IB_NOTICE_INFO);
	SAME(ib.u.Vendor.u.s.VendorID, 0x010203);
	SAME(ib.u.Generic.TrapNumber, be16_to_cpu(wire.trap_num));
	SAME(ib.IssuerLID, be16_to_cpu(wire.issuer_lid));
	SAME(ib.Stats.Toggle, 1);
	SAME(ib.Stats.Count, 5);
	SAME(ib.IssuerGID.AsReg64s.H, 0x4041424344454647);
	details = (TRAP_65_DETAILS *)ib.Data;
	BSWAP_TRAP_65_DETAILS(details);
	SAME(details->GIDAddress.AsReg64s.H, 0x1011121314151617);

	count_up(&opa, sizeof(opa));
	BSWAP_STL_NOTICE(&opa);
	SAME(opa.Attributes.Generic.u.s.ProducerType, 0x010203);
	SAME(opa.Attributes.Vendor.DeviceID, 0x0405);
	SAME(opa.Stats.s.Count, 0x0607);
	SAME(opa.IssuerLID, 0x08090a0b);
	SAME(opa.IssuerGID.AsReg64s.H, 0x1011121314151617);
	SAME(opa.Data[0], 32);
}

static void inform_infos(struct kunit *test)
{
	STL_INFORM_INFO opa;
	IB_INFORM_INFO ib;

	count_up(&ib, sizeof(ib));
	BSWAP_INFORM_INFO(&ib);
	SAME(ib.GID.AsReg64s.L, 0x08090a0b0c0d0e0f);
	SAME(ib.LIDRangeBegin << 16 | ib.LIDRangeEnd, 0x10111213);
	SAME(ib.IsGeneric << 24 | ib.Subscribe << 16 | ib.Type, 0x16171819);
	SAME(ib.u.Vendor.DeviceID, 0x1a1b);
	SAME(ib.u.Vendor.u2.s.QPNumber, 0x1c1d1e);
	SAME(ib.u.Vendor.u2.s.RespTimeValue, 0x1f);
	SAME(ib.u.Vendor.u.s.VendorID, 0x212223);

	count_up(&opa, sizeof(opa));
	BSWAP_STL_INFORM_INFO(&opa);
	SAME(opa.GID.AsReg64s.L, 0x08090a0b0c0d0e0f);
	SAME((u64)opa.LIDRangeBegin << 32 | opa.LIDRangeEnd, 0x1011121314151617);
	SAME(opa.IsGeneric << 24 | opa.Subscribe << 16 | opa.Type, 0x18191a1b);
	SAME(opa.u.Vendor.DeviceID, 0x1e1f);
	SAME(opa.u.Vendor.u1.s.QPNumber, 0x202122);
	SAME(opa.u.Vendor.u1.s.RespTimeValue, 3);
	SAME(opa.u.Vendor.u2.s.VendorID, 0x252627);
}

static void small_names(struct kunit *test)
{
	struct { MAD_COMMON common; } mad = {};
	u64 before = cl_get_time_stamp();
	u64 seconds = cl_get_time_stamp_sec();
	cl_spinlock_t lock;
	unsigned int i;

	SAME(sizeof(IB_P_KEY) << 8 | sizeof(IB_Q_KEY), 0x204);
	SAME(DEFAULT_P_KEY, IB_DEFAULT_PKEY_FULL);
	SAME(LID_MCAST_START, be16_to_cpu(IB_MULTICAST_LID_BASE));
	SAME(IBA_GS_HDRSIZE, IB_MGMT_DEVICE_HDR);
	SAME(IBA_GS_DATASIZE, IB_MGMT_DEVICE_DATA);
	SAME(STL_GS_DATASIZE, OPA_MGMT_MAD_DATA);
	SAME(IB_SUBN_ADM_DATASIZE, IB_MGMT_SA_DATA);
	SAME(MCLASS_SM_DIRECTED_ROUTE, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE);
	SAME(cl_ntoh16(hton16(0x0102)), 0x0102);
	SAME(ntoh32(cl_hton32(0x01020304)), 0x01020304);
	SAME(be64_to_cpu(CL_HTON64(1)), 1);
	for (i = 0; i <= U8_MAX; i++) {
		mad.common.mr.AsReg8 = i;
		SAME(MAD_EXPECT_GET_RESP(&mad), i == 1 || i == 2);
		SAME(!strcmp(iba_rmpp_status_msg(i), "unknown status"),
		     i > 127 || (i > 1 && i < 118));
	}
	KUNIT_EXPECT_STREQ(test, iba_rmpp_status_msg(IB_MGMT_RMPP_STATUS_TMR), "too many retries");
	KUNIT_EXPECT_STREQ(test, iba_mad_status_msg2(MAD_STATUS_BUSY), "busy");
	KUNIT_EXPECT_LT(test, before, (seconds + 1) * USEC_PER_SEC);
	KUNIT_EXPECT_LE(test, seconds * USEC_PER_SEC, cl_get_time_stamp());

	cl_spinlock_construct(&lock);
	SAME(cl_spinlock_init(&lock), CL_SUCCESS);
	cl_spinlock_destroy(&lock);
}

static struct kunit_case attributes_cases[] = {
	KUNIT_CASE(infiniband_class_port_info),
	KUNIT_CASE(omni_path_class_port_info),
	KUNIT_CASE(notices),
	KUNIT_CASE(inform_infos),
	KUNIT_CASE(small_names),
	{}
};

static struct kunit_suite attributes_suite = {
	.name = "attributes",
	.test_cases = attributes_cases,
};

kunit_test_suite(attributes_suite);

MODULE_DESCRIPTION("Tests of IbAccess's attributes and small names");
MODULE_LICENSE("Dual BSD/GPL");
