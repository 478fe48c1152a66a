/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The start of a MAD, as it is on the wire.
 */
#ifndef _GSI_BASE_WIRE_H
#define _GSI_BASE_WIRE_H

#include <rdma/ib_mad.h>

#include <iba/ib_mad.h>

/* The OUI of IbAccess's own vendor classes, which opa-fm still uses. */
#define IBA_INTEL_OUI	0x00066a

/**
 * struct iba_head - all that ib_mad and RMPP look at
 * @mad: the common header
 * @rmpp: the RMPP header, in a class that has one
 * @vendor: a reserved byte and the OUI, in a vendor class
 */
struct iba_head {
	struct ib_mad_hdr mad;
	struct ib_rmpp_hdr rmpp;
	u8 vendor[4];
};

static_assert(sizeof(struct iba_head) == IB_MGMT_VENDOR_HDR);
static_assert(offsetofend(struct iba_head, rmpp) == RMPP_GS_HDRSIZE);

static inline u64 iba_head_tid(const struct iba_head *head)
{
	return be64_to_cpu(head->mad.tid);
}

static inline bool iba_head_flag(const struct iba_head *head, u8 flag)
{
	return head->rmpp.rmpp_rtime_flags & flag;
}

static inline bool iba_head_is_rmpp(const struct iba_head *head)
{
	return iba_head_flag(head, IB_MGMT_RMPP_FLAG_ACTIVE) &&
	       ib_is_mad_class_rmpp(head->mad.mgmt_class);
}

static inline bool iba_head_is_busy(const struct iba_head *head)
{
	return head->mad.status & cpu_to_be16(MAD_STATUS_BUSY);
}

/* Every processor gets a notice. Anything else goes to one responder after another. */
static inline bool iba_method_is_notice(u8 method)
{
	return method == MMTHD_TRAP || method == MMTHD_REPORT;
}

/* Makes the header of a request, in host order, that of its response. */
static inline void iba_common_turn(MAD_COMMON *common, u16 status)
{
	common->u.NS.Status.AsReg16 = status;
	if (iba_mad_is_send(common))
		common->AttributeModifier |= 1;		/* baseboard management */
	else if (common->mr.AsReg8 == MMTHD_TRAP)
		common->mr.AsReg8 = MMTHD_TRAP_REPRESS;
	else if (common->mr.AsReg8 == MMTHD_SET)
		common->mr.AsReg8 = MMTHD_GET_RESP;
	else
		common->mr.s.R = 1;
}

static inline u32 iba_head_segment(const struct iba_head *head)
{
	return be32_to_cpu(head->rmpp.seg_num);
}

static inline void iba_head_set_rmpp(struct iba_head *head, u8 type, u8 flags, u8 status,
				     u32 segment, u32 length_or_window)
{
	head->rmpp = (struct ib_rmpp_hdr){
		.rmpp_version = RMPP_VERSION,
		.rmpp_type = type,
		.rmpp_rtime_flags = RMPP_RRESPTIME_NONE << 3 | IB_MGMT_RMPP_FLAG_ACTIVE | flags,
		.rmpp_status = status,
		.seg_num = cpu_to_be32(segment),
		.paylen_newwin = cpu_to_be32(length_or_window),
	};
}

static inline u32 iba_head_mad_size(const struct iba_head *head)
{
	return head->mad.base_version == STL_BASE_VERSION ? STL_MAD_BLOCK_SIZE : IB_MAD_BLOCK_SIZE;
}

/* The payload of a full segment, class header included. */
static inline u32 iba_head_payload(const struct iba_head *head)
{
	return iba_head_mad_size(head) - RMPP_GS_HDRSIZE;
}

/*
 * The IBA gives a time as 4.096 us times a power of two. It can name hours, and a
 * peer must not hold us for those, so this stops at 69 s.
 */
static inline u32 iba_time_us(u8 exponent)
{
	return (4096ULL << min_t(u8, exponent, 24)) / NSEC_PER_USEC;
}

static inline bool iba_class_is_vendor(u8 mgmt_class)
{
	return mgmt_class >= IB_MGMT_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= IB_MGMT_CLASS_VENDOR_RANGE2_END;
}

/* Means something only in a vendor class. */
static inline u32 iba_head_oui(const struct iba_head *head)
{
	return head->vendor[1] << 16 | head->vendor[2] << 8 | head->vendor[3];
}

/*
 * Where the headers of a class end. The IBA gives a vendor class only the OUI, but
 * the performance administrator has the SA's header, with the OUI inside its SM_Key.
 */
static inline u32 iba_class_data_offset(u8 mgmt_class, u32 oui)
{
	if (mgmt_class == MCLASS_VFI_PM && oui == IBA_INTEL_OUI)
		return IB_MGMT_SA_HDR;
	return ib_get_mad_data_offset(mgmt_class);
}

/* Only the class and the OUI are read, so the rest of @head may be in either byte order. */
static inline u32 iba_head_data_offset(const struct iba_head *head)
{
	return iba_class_data_offset(head->mad.mgmt_class, iba_head_oui(head));
}

#endif /* _GSI_BASE_WIRE_H */
