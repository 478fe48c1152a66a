/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * IbAccess's scalar types, addresses and memory flags.
 */
#ifndef _IBA_IB_TYPES_H
#define _IBA_IB_TYPES_H

#include <linux/build_bug.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/stddef.h>
#include <linux/types.h>
#include <asm/byteorder.h>

typedef u8 uint8;
typedef u16 uint16;
typedef u32 uint32;
typedef u64 uint64;
typedef unsigned char boolean;

/* ACPI and <iba/complib.h> define some of these too. */
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif
#ifndef IN
#define IN
#endif
#ifndef OUT
#define OUT
#endif
#ifndef OPTIONAL
#define OPTIONAL
#endif
#define IBA_API

/* Names a registration or a pool. It is an ID: never dereference it. */
typedef void *IB_HANDLE;

typedef uint64 EUI64;
typedef uint16 IB_LID;
typedef uint32 STL_LID;
typedef uint16 IB_P_KEY;
typedef uint32 IB_Q_KEY;
typedef uint8 IB_PATHBITS;
typedef uint8 IB_LMC;
typedef uint8 IB_SL;

#define QP1_WELL_KNOWN_Q_KEY		0x80010000
#define DEFAULT_P_KEY			0xffff
#define DEFAULT_SUBNET_PREFIX		0xfe80000000000000ULL
#define IB_PATHBITS_MASK		0x7f

#define LID_RESERVED			0
#define LID_UCAST_START			0x0001
#define LID_UCAST_END			0xbfff
#define LID_MCAST_START			0xc000
#define LID_MCAST_END			0xfffe
#define LID_PERMISSIVE			0xffff
#define STL_LID_PERMISSIVE		0xffffffff

/* The same codes as the kernel's enum ib_rate. */
typedef enum {
	IB_STATIC_RATE_DONTCARE	= 0,
	IB_STATIC_RATE_GSI	= 0,
	IB_STATIC_RATE_2_5G	= 2,
	IB_STATIC_RATE_10G	= 3,
	IB_STATIC_RATE_30G	= 4,
	IB_STATIC_RATE_5G	= 5,
	IB_STATIC_RATE_20G	= 6,
	IB_STATIC_RATE_40G	= 7,
	IB_STATIC_RATE_60G	= 8,
	IB_STATIC_RATE_80G	= 9,
	IB_STATIC_RATE_120G	= 10,
	IB_STATIC_RATE_14G	= 11,
	IB_STATIC_RATE_56G	= 12,
	IB_STATIC_RATE_112G	= 13,
	IB_STATIC_RATE_168G	= 14,
	IB_STATIC_RATE_25G	= 15,
	IB_STATIC_RATE_100G	= 16,
	IB_STATIC_RATE_200G	= 17,
	IB_STATIC_RATE_300G	= 18,
	IB_STATIC_RATE_28G	= 19,
	IB_STATIC_RATE_50G	= 20,
	IB_STATIC_RATE_400G	= 21,
	IB_STATIC_RATE_600G	= 22,
	IB_STATIC_RATE_800G	= 23,
	IB_STATIC_RATE_1600G	= 25,
} IB_STATIC_RATE;

/*
 * IbAccess converts between wire and host order in place, so one field holds
 * either order in turn and cannot have a __be type. These go both ways.
 */
static inline uint16 iba_wire_swap16(uint16 value)
{
	return (__force uint16)cpu_to_be16(value);
}

static inline uint32 iba_wire_swap32(uint32 value)
{
	return (__force uint32)cpu_to_be32(value);
}

static inline uint64 iba_wire_swap64(uint64 value)
{
	return (__force uint64)cpu_to_be64(value);
}

#define ntoh16(value)	iba_wire_swap16(value)
#define ntoh32(value)	iba_wire_swap32(value)
#define ntoh64(value)	iba_wire_swap64(value)
#define hton16(value)	iba_wire_swap16(value)
#define hton32(value)	iba_wire_swap32(value)
#define hton64(value)	iba_wire_swap64(value)

/* In host order a GID is one native 128-bit integer. */
typedef union _IB_GID {
	uint8 Raw[16];
	struct {
#ifdef __BIG_ENDIAN
		uint64 H;
		uint64 L;
#else
		uint64 L;
		uint64 H;
#endif
	} __packed AsReg64s;
	union {
		struct {
#ifdef __BIG_ENDIAN
			uint64 SubnetPrefix;
			EUI64 InterfaceID;
#else
			EUI64 InterfaceID;
			uint64 SubnetPrefix;
#endif
		} __packed Global;
	} Type;
} __packed IB_GID;

static_assert(sizeof(IB_GID) == 16);

/**
 * BSWAP_IB_GID() - convert a GID between wire and host order, in place
 * @gid: the GID
 */
static inline void BSWAP_IB_GID(IB_GID *gid)
{
#ifndef __BIG_ENDIAN
	uint64 low = gid->AsReg64s.L;

	gid->AsReg64s.L = iba_wire_swap64(gid->AsReg64s.H);
	gid->AsReg64s.H = iba_wire_swap64(low);
#endif
}

/* The global route header. */
typedef struct _IB_GRH {
	union {
		uint32 AsReg32;
		struct {
#ifdef __BIG_ENDIAN_BITFIELD
			uint32 IPVer:4;
			uint32 TClass:8;
			uint32 FlowLabel:20;
#else
			uint32 FlowLabel:20;
			uint32 TClass:8;
			uint32 IPVer:4;
#endif
		} __packed s;
	} __packed u1;
	uint16 PayLen;
	uint8 NxtHdr;
	uint8 HopLimit;
	IB_GID SGID;
	IB_GID DGID;
} __packed IB_GRH;

static_assert(sizeof(IB_GRH) == 40);
static_assert(offsetof(IB_GRH, PayLen) == 4);
static_assert(offsetof(IB_GRH, SGID) == 8);
static_assert(offsetof(IB_GRH, DGID) == 24);

/**
 * BSWAP_IB_GRH() - convert a GRH between wire and host order, in place
 * @grh: the header
 */
static inline void BSWAP_IB_GRH(IB_GRH *grh)
{
	grh->u1.AsReg32 = iba_wire_swap32(grh->u1.AsReg32);
	grh->PayLen = iba_wire_swap16(grh->PayLen);
	BSWAP_IB_GID(&grh->SGID);
	BSWAP_IB_GID(&grh->DGID);
}

/**
 * struct _IB_GLOBAL_ROUTE_INFO - what a GRH is made from, in host order
 * @DestGID: the remote port
 * @FlowLabel: 20 bits
 * @SrcGIDIndex: index in the local port's GID table
 * @HopLimit: routers that the packet may cross
 * @TrafficClass: as in IPv6
 */
struct _IB_GLOBAL_ROUTE_INFO {
	IB_GID DestGID;
	uint32 FlowLabel;
	uint8 SrcGIDIndex;
	uint8 HopLimit;
	uint8 TrafficClass;
};

typedef struct _IB_GLOBAL_ROUTE_INFO IB_GLOBAL_ROUTE_INFO;

/* For iba_gsi_coalesce_dgrm2(). Only PREEMPTABLE, "may sleep", has an effect. */
#define IBA_MEM_FLAG_NONE		0
#define IBA_MEM_FLAG_PREEMPTABLE	2
#define IBA_MEM_FLAG_PREMPTABLE		IBA_MEM_FLAG_PREEMPTABLE
#define IBA_MEM_FLAG_SHORT_DURATION	8

/**
 * MemoryDeallocate() - free a buffer that coalescing allocated
 * @memory: the buffer, or NULL
 *
 * Context: Any, but may sleep if the buffer was allocated with
 * %IBA_MEM_FLAG_PREEMPTABLE.
 */
static inline void MemoryDeallocate(void *memory)
{
	kvfree(memory);
}

#endif /* _IBA_IB_TYPES_H */
