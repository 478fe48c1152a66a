/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The attributes that every class has, as IbAccess spells them: ClassPortInfo,
 * Notice and InformInfo. IB_ is InfiniBand's layout, and STL_ is Omni-Path's.
 *
 * They arrive in wire order. Each BSWAP_ function converts one in place, either
 * way, and bit-fields name the bits of a value in host order.
 */
#ifndef _IBA_IB_ATTRIBUTES_H
#define _IBA_IB_ATTRIBUTES_H

#include <iba/ib_types.h>

/* A word, whole or as bit-fields. Those are given from the most significant down. */
#define IBA_DECLARE_WORD(type, whole, ...) \
	union { type whole; struct { type __VA_ARGS__; } __packed s; } __packed
#ifdef __BIG_ENDIAN_BITFIELD
#define IBA_DECLARE_2(type, whole, a, b)	IBA_DECLARE_WORD(type, whole, a, b)
#define IBA_DECLARE_3(a, b, c)			IBA_DECLARE_WORD(uint32, AsReg32, a, b, c)
#else
#define IBA_DECLARE_2(type, whole, a, b)	IBA_DECLARE_WORD(type, whole, b, a)
#define IBA_DECLARE_3(a, b, c)			IBA_DECLARE_WORD(uint32, AsReg32, c, b, a)
#endif

#define CLASS_PORT_CAPMASK_TRAP			0x0001
#define CLASS_PORT_CAPMASK_NOTICE		0x0002
#define CLASS_PORT_CAPMASK_CLASS_SPECIFIC	0xff00

typedef struct _ClassPortInfo {
	uint8 BaseVersion;
	uint8 ClassVersion;
	uint16 CapMask;
	IBA_DECLARE_2(uint32, AsReg32, CapMask2 : 27, RespTimeValue : 5) u1;
	IB_GID RedirectGID;
	IBA_DECLARE_3(RedirectTClass : 8, RedirectSL : 4, RedirectFlowLabel : 20) u2;
	IB_LID RedirectLID;
	uint16 Redirect_P_Key;
	IBA_DECLARE_2(uint32, AsReg32, Reserved2 : 8, RedirectQP : 24) u3;
	uint32 Redirect_Q_Key;
	IB_GID TrapGID;
	IBA_DECLARE_3(TrapTClass : 8, TrapSL : 4, TrapFlowLabel : 20) u4;
	IB_LID TrapLID;
	uint16 Trap_P_Key;
	IBA_DECLARE_2(uint32, AsReg32, TrapHopLimit : 8, TrapQP : 24) u5;
	uint32 Trap_Q_Key;
} __packed ClassPortInfo, IB_CLASS_PORT_INFO;

typedef struct {
	uint8 BaseVersion;
	uint8 ClassVersion;
	uint16 CapMask;
	IBA_DECLARE_2(uint32, AsReg32, CapMask2 : 27, RespTimeValue : 5) u1;
	IB_GID RedirectGID;
	IBA_DECLARE_3(RedirectTClass : 8, Reserved : 4, RedirectFlowLabel : 20) u2;
	STL_LID RedirectLID;
	IBA_DECLARE_3(RedirectSL : 5, Reserved2 : 3, RedirectQP : 24) u3;
	uint32 Redirect_Q_Key;
	IB_GID TrapGID;
	IBA_DECLARE_3(TrapTClass : 8, Reserved3 : 4, TrapFlowLabel : 20) u4;
	STL_LID TrapLID;
	IBA_DECLARE_2(uint32, AsReg32, TrapHopLimit : 8, TrapQP : 24) u5;
	uint32 Trap_Q_Key;
	uint16 Trap_P_Key;
	uint16 Redirect_P_Key;
	IBA_DECLARE_2(uint8, AsReg8, TrapSL : 5, Reserved4 : 3) u6;
	uint8 Reserved5[3];
} __packed STL_CLASS_PORT_INFO;

/* Also a Notice's ProducerType. */
typedef enum _NODE_TYPE {
	IBA_NODE_CHANNEL_ADAPTER	= 1,
	IBA_NODE_SWITCH			= 2,
	IBA_NODE_ROUTER			= 3,
} NODE_TYPE;

typedef enum _NOTICE_TYPE {
	IB_NOTICE_FATAL		= 0,
	IB_NOTICE_URGENT	= 1,
	IB_NOTICE_SECURITY	= 2,
	IB_NOTICE_SM		= 3,
	IB_NOTICE_INFO		= 4,
	IB_NOTICE_ALL		= 0xffff,	/* in an InformInfo */
} IB_NOTICE_TYPE;

/* How both layouts of a Notice begin. */
union iba_notice_kind {
	struct {
		IBA_DECLARE_3(IsGeneric : 1, Type : 7, ProducerType : 24) u;
		uint16 TrapNumber;
	} __packed Generic;
	struct {
		IBA_DECLARE_3(IsGeneric : 1, Type : 7, VendorID : 24) u;
		uint16 DeviceID;
	} __packed Vendor;
} __packed;

typedef struct _NOTICE {
	union iba_notice_kind u;
	IB_LID IssuerLID;
	union {
		uint16 AsReg16;
		struct {
#ifdef __BIG_ENDIAN_BITFIELD
			uint16 Toggle:1;
			uint16 Count:15;
#else
			uint16 Count:15;
			uint16 Toggle:1;
#endif
		} __packed;
	} __packed Stats;
	uint8 Data[54];
	IB_GID IssuerGID;
} __packed IB_NOTICE;

typedef struct {
	union iba_notice_kind Attributes;
	IBA_DECLARE_2(uint16, AsReg16, Toggle : 1, Count : 15) Stats;
	uint32 IssuerLID;
	uint32 Reserved2;
	IB_GID IssuerGID;
	uint8 Data[64];
	uint8 ClassData[];
} __packed STL_NOTICE;

/* The Data of an IB_NOTICE about a port or a multicast group that came or went. */
typedef struct _TRAPS_64_65_66_67_DETAILS {
	uint8 Reserved[6];
	IB_GID GIDAddress;
	uint8 Padding[32];
} __packed TRAPS_64_65_66_67_DETAILS;

typedef TRAPS_64_65_66_67_DETAILS TRAP_64_DETAILS, TRAP_65_DETAILS;
typedef TRAPS_64_65_66_67_DETAILS TRAP_66_DETAILS, TRAP_67_DETAILS;

typedef struct _INFORM_INFO {
	IB_GID GID;
	IB_LID LIDRangeBegin;
	IB_LID LIDRangeEnd;
	uint16 Reserved;
	uint8 IsGeneric;
	uint8 Subscribe;
	uint16 Type;
	union {
		struct {
			uint16 TrapNumber;
			IBA_DECLARE_3(QPNumber : 24, Reserved : 3, RespTimeValue : 5) u2;
			IBA_DECLARE_2(uint32, AsReg32, Reserved : 8, ProducerType : 24) u;
		} __packed Generic;
		struct {
			uint16 DeviceID;
			IBA_DECLARE_3(QPNumber : 24, Reserved : 3, RespTimeValue : 5) u2;
			IBA_DECLARE_2(uint32, AsReg32, Reserved : 8, VendorID : 24) u;
		} __packed Vendor;
	} __packed u;
} __packed IB_INFORM_INFO;

typedef struct {
	IB_GID GID;
	STL_LID LIDRangeBegin;
	STL_LID LIDRangeEnd;
	uint8 IsGeneric;
	uint8 Subscribe;
	uint16 Type;
	uint16 Reserved1;
	union {
		struct {
			uint16 TrapNumber;
			IBA_DECLARE_3(QPNumber : 24, Reserved2 : 3, RespTimeValue : 5) u1;
			IBA_DECLARE_2(uint32, AsReg32, Reserved3 : 8, ProducerType : 24) u2;
		} __packed Generic;
		struct {
			uint16 DeviceID;
			IBA_DECLARE_3(QPNumber : 24, Reserved4 : 3, RespTimeValue : 5) u1;
			IBA_DECLARE_2(uint32, AsReg32, Reserved5 : 8, VendorID : 24) u2;
		} __packed Vendor;
	} __packed u;
} __packed STL_INFORM_INFO;

static_assert(sizeof(IB_CLASS_PORT_INFO) == 72);
static_assert(sizeof(STL_CLASS_PORT_INFO) == 80);
static_assert(sizeof(IB_NOTICE) == 80);
static_assert(sizeof(STL_NOTICE) == 96);
static_assert(sizeof(TRAPS_64_65_66_67_DETAILS) == sizeof_field(IB_NOTICE, Data));
static_assert(sizeof(IB_INFORM_INFO) == 36);
static_assert(sizeof(STL_INFORM_INFO) == 40);

/**
 * BSWAP_IB_CLASS_PORT_INFO() - convert a ClassPortInfo between wire and host order
 * @info: InfiniBand's, converted in place
 */
static inline void BSWAP_IB_CLASS_PORT_INFO(IB_CLASS_PORT_INFO *info)
{
	info->CapMask = iba_wire_swap16(info->CapMask);
	info->u1.AsReg32 = iba_wire_swap32(info->u1.AsReg32);
	BSWAP_IB_GID(&info->RedirectGID);
	info->u2.AsReg32 = iba_wire_swap32(info->u2.AsReg32);
	info->RedirectLID = iba_wire_swap16(info->RedirectLID);
	info->Redirect_P_Key = iba_wire_swap16(info->Redirect_P_Key);
	info->u3.AsReg32 = iba_wire_swap32(info->u3.AsReg32);
	info->Redirect_Q_Key = iba_wire_swap32(info->Redirect_Q_Key);
	BSWAP_IB_GID(&info->TrapGID);
	info->u4.AsReg32 = iba_wire_swap32(info->u4.AsReg32);
	info->TrapLID = iba_wire_swap16(info->TrapLID);
	info->Trap_P_Key = iba_wire_swap16(info->Trap_P_Key);
	info->u5.AsReg32 = iba_wire_swap32(info->u5.AsReg32);
	info->Trap_Q_Key = iba_wire_swap32(info->Trap_Q_Key);
}

/**
 * BSWAP_STL_CLASS_PORT_INFO() - convert a ClassPortInfo between wire and host order
 * @info: Omni-Path's, converted in place
 */
static inline void BSWAP_STL_CLASS_PORT_INFO(STL_CLASS_PORT_INFO *info)
{
	info->CapMask = iba_wire_swap16(info->CapMask);
	info->u1.AsReg32 = iba_wire_swap32(info->u1.AsReg32);
	BSWAP_IB_GID(&info->RedirectGID);
	info->u2.AsReg32 = iba_wire_swap32(info->u2.AsReg32);
	info->RedirectLID = iba_wire_swap32(info->RedirectLID);
	info->u3.AsReg32 = iba_wire_swap32(info->u3.AsReg32);
	info->Redirect_Q_Key = iba_wire_swap32(info->Redirect_Q_Key);
	BSWAP_IB_GID(&info->TrapGID);
	info->u4.AsReg32 = iba_wire_swap32(info->u4.AsReg32);
	info->TrapLID = iba_wire_swap32(info->TrapLID);
	info->u5.AsReg32 = iba_wire_swap32(info->u5.AsReg32);
	info->Trap_Q_Key = iba_wire_swap32(info->Trap_Q_Key);
	info->Trap_P_Key = iba_wire_swap16(info->Trap_P_Key);
	info->Redirect_P_Key = iba_wire_swap16(info->Redirect_P_Key);
}

/**
 * BSWAP_IB_NOTICE() - convert a Notice, but not its Data, between wire and host order
 * @notice: InfiniBand's, converted in place
 */
static inline void BSWAP_IB_NOTICE(IB_NOTICE *notice)
{
	notice->u.Generic.u.AsReg32 = iba_wire_swap32(notice->u.Generic.u.AsReg32);
	notice->u.Generic.TrapNumber = iba_wire_swap16(notice->u.Generic.TrapNumber);
	notice->IssuerLID = iba_wire_swap16(notice->IssuerLID);
	notice->Stats.AsReg16 = iba_wire_swap16(notice->Stats.AsReg16);
	BSWAP_IB_GID(&notice->IssuerGID);
}

/**
 * BSWAP_STL_NOTICE() - convert a Notice, but not its Data, between wire and host order
 * @notice: Omni-Path's, converted in place
 */
static inline void BSWAP_STL_NOTICE(STL_NOTICE *notice)
{
	union iba_notice_kind *kind = &notice->Attributes;

	kind->Generic.u.AsReg32 = iba_wire_swap32(kind->Generic.u.AsReg32);
	kind->Generic.TrapNumber = iba_wire_swap16(kind->Generic.TrapNumber);
	notice->Stats.AsReg16 = iba_wire_swap16(notice->Stats.AsReg16);
	notice->IssuerLID = iba_wire_swap32(notice->IssuerLID);
	BSWAP_IB_GID(&notice->IssuerGID);
}

/**
 * BSWAP_TRAPS_64_65_66_67_DETAILS() - convert those traps' Data between wire and host order
 * @details: converted in place
 */
static inline void BSWAP_TRAPS_64_65_66_67_DETAILS(TRAPS_64_65_66_67_DETAILS *details)
{
	BSWAP_IB_GID(&details->GIDAddress);
}

#define BSWAP_TRAP_64_DETAILS	BSWAP_TRAPS_64_65_66_67_DETAILS
#define BSWAP_TRAP_65_DETAILS	BSWAP_TRAPS_64_65_66_67_DETAILS
#define BSWAP_TRAP_66_DETAILS	BSWAP_TRAPS_64_65_66_67_DETAILS
#define BSWAP_TRAP_67_DETAILS	BSWAP_TRAPS_64_65_66_67_DETAILS

/**
 * BSWAP_INFORM_INFO() - convert an InformInfo between wire and host order
 * @info: InfiniBand's, converted in place
 */
static inline void BSWAP_INFORM_INFO(IB_INFORM_INFO *info)
{
	BSWAP_IB_GID(&info->GID);
	info->LIDRangeBegin = iba_wire_swap16(info->LIDRangeBegin);
	info->LIDRangeEnd = iba_wire_swap16(info->LIDRangeEnd);
	info->Type = iba_wire_swap16(info->Type);
	info->u.Generic.TrapNumber = iba_wire_swap16(info->u.Generic.TrapNumber);
	info->u.Generic.u2.AsReg32 = iba_wire_swap32(info->u.Generic.u2.AsReg32);
	info->u.Generic.u.AsReg32 = iba_wire_swap32(info->u.Generic.u.AsReg32);
}

/**
 * BSWAP_STL_INFORM_INFO() - convert an InformInfo between wire and host order
 * @info: Omni-Path's, converted in place
 */
static inline void BSWAP_STL_INFORM_INFO(STL_INFORM_INFO *info)
{
	BSWAP_IB_GID(&info->GID);
	info->LIDRangeBegin = iba_wire_swap32(info->LIDRangeBegin);
	info->LIDRangeEnd = iba_wire_swap32(info->LIDRangeEnd);
	info->Type = iba_wire_swap16(info->Type);
	info->u.Generic.TrapNumber = iba_wire_swap16(info->u.Generic.TrapNumber);
	info->u.Generic.u1.AsReg32 = iba_wire_swap32(info->u.Generic.u1.AsReg32);
	info->u.Generic.u2.AsReg32 = iba_wire_swap32(info->u.Generic.u2.AsReg32);
}

#endif /* _IBA_IB_ATTRIBUTES_H */
