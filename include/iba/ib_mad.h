/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Management datagrams as IbAccess spells them: the common header, RMPP and
 * subnet administration. Bit-fields name the bits of a value in host order.
 */
#ifndef _IBA_IB_MAD_H
#define _IBA_IB_MAD_H

#include <iba/ib_attributes.h>
#include <iba/ib_types.h>

#define IB_MAD_BLOCK_SIZE			256
#define STL_MAD_BLOCK_SIZE			2048
#define MAD_BLOCK_SIZE				STL_MAD_BLOCK_SIZE

#define IB_BASE_VERSION				1
#define STL_BASE_VERSION			0x80
#define IB_SUBN_ADM_CLASS_VERSION		2
#define STL_SA_CLASS_VERSION			0x80
#define IB_PERF_CLASS_VERSION			1
#define IB_BM_CLASS_VERSION			1
#define IB_DEV_MGT_CLASS_VERSION		1
#define IB_COMM_MGT_CLASS_VERSION		2
#define IB_SNMP_CLASS_VERSION			1
#define IB_CC_CLASS_VERSION			2
#define IB_VENDOR_SPEC_CLASS_VERSION		1
#define IB_APP_SPEC_CLASS_VERSION		1

/* Bytes before the data of one MAD, and bytes left for the data. */
#define IBA_GS_HDRSIZE				64
#define IBA_GS_DATASIZE				(IB_MAD_BLOCK_SIZE - IBA_GS_HDRSIZE)
#define STL_IBA_GS_DATASIZE			(STL_MAD_BLOCK_SIZE - IBA_GS_HDRSIZE)
#define STL_GS_HDRSIZE				24
#define STL_GS_DATASIZE				(STL_MAD_BLOCK_SIZE - STL_GS_HDRSIZE)
#define RMPP_GS_HDRSIZE				36
#define IBA_RMPP_GS_DATASIZE			(IB_MAD_BLOCK_SIZE - RMPP_GS_HDRSIZE)
#define STL_RMPP_GS_DATASIZE			(STL_MAD_BLOCK_SIZE - RMPP_GS_HDRSIZE)
#define IBA_SUBN_ADM_HDRSIZE			56
#define IBA_SUBN_ADM_DATASIZE			(IB_MAD_BLOCK_SIZE - IBA_SUBN_ADM_HDRSIZE)
#define STL_SUBN_ADM_DATASIZE			(STL_MAD_BLOCK_SIZE - IBA_SUBN_ADM_HDRSIZE)
#define IB_SUBN_ADM_DATASIZE			IBA_SUBN_ADM_DATASIZE
#define STL_IBA_SUBN_ADM_DATASIZE		STL_SUBN_ADM_DATASIZE

#define MCLASS_SM_LID_ROUTED			0x01
#define MCLASS_SM_DIRECTED_ROUTE		0x81
#define MCLASS_SUBN_ADM				0x03
#define MCLASS_PERF				0x04
#define MCLASS_BM				0x05
#define MCLASS_DEV_MGT				0x06
#define MCLASS_COMM_MGT				0x07
#define MCLASS_SNMP				0x08
#define MCLASS_DEV_CONF_MGT			0x10
#define MCLASS_DTA				0x20
#define MCLASS_CC				0x21
#define MCLASS_VFI_PM				0x32

#define MCLASS_ATTRIB_ID_CLASS_PORT_INFO	0x0001
#define MCLASS_ATTRIB_ID_NOTICE			0x0002
#define MCLASS_ATTRIB_ID_INFORM_INFO		0x0003

/* In the AttributeModifier of a Send of baseboard management. */
#define BM_ATTRIB_MOD_REQUEST			0x0000
#define BM_ATTRIB_MOD_RESPONSE			0x0001

/* Methods, as values of mr.AsReg8. */
#define MMTHD_GET				0x01
#define MMTHD_SET				0x02
#define MMTHD_SEND				0x03
#define MMTHD_TRAP				0x05
#define MMTHD_REPORT				0x06
#define MMTHD_TRAP_REPRESS			0x07
#define MMTHD_GET_RESP				0x81
#define MMTHD_REPORT_RESP			0x86

#define SUBN_ADM_GET				MMTHD_GET
#define SUBN_ADM_SET				MMTHD_SET
#define SUBN_ADM_REPORT				MMTHD_REPORT
#define SUBN_ADM_GETTABLE			0x12
#define SUBN_ADM_GETMULTI			0x14
#define SUBN_ADM_DELETE				0x15
#define SUBN_ADM_GET_RESP			MMTHD_GET_RESP
#define SUBN_ADM_REPORT_RESP			MMTHD_REPORT_RESP
#define SUBN_ADM_GETTABLE_RESP			0x92
#define SUBN_ADM_GETMULTI_RESP			0x94
#define SUBN_ADM_DELETE_RESP			0x95

/* Values of MAD_STATUS.AsReg16. */
#define MAD_STATUS_SUCCESS			0x0000
#define MAD_STATUS_BUSY				0x0001
#define MAD_STATUS_REDIRECT_REQD		0x0002
#define MAD_STATUS_UNSUPPORTED_CLASS_VER	0x0004
#define MAD_STATUS_UNSUPPORTED_VER		MAD_STATUS_UNSUPPORTED_CLASS_VER
#define MAD_STATUS_UNSUPPORTED_METHOD		0x0008
#define MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB	0x000c
#define MAD_STATUS_INVALID_ATTRIB		0x001c

/* The subnet administrator's own. */
#define MAD_STATUS_SA_NO_RESOURCES		0x0100
#define MAD_STATUS_SA_REQ_INVALID		0x0200
#define MAD_STATUS_SA_NO_RECORDS		0x0300
#define MAD_STATUS_SA_TOO_MANY_RECORDS		0x0400
#define MAD_STATUS_SA_REQ_INVALID_GID		0x0500
#define MAD_STATUS_SA_REQ_INSUFFICIENT_COMPONENTS	0x0600
#define MAD_STATUS_SA_REQ_DENIED		0x0700
#define MAD_STATUS_SA_PRIORITY_SUGGESTED	0x0800

#define RMPP_VERSION				1
#define RMPP_RRESPTIME_NONE			0x1f

#define RMPP_TYPE_NONE				0
#define RMPP_TYPE_DATA				1
#define RMPP_TYPE_ACK				2
#define RMPP_TYPE_STOP				3
#define RMPP_TYPE_ABORT				4

#define RMPP_STATUS_NORMAL			0
#define RMPP_STATUS_RESOURCES_EXHAUSTED		1
#define RMPP_STATUS_TOTAL_TIME_TOO_LONG		118
#define RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN	119
#define RMPP_STATUS_INCONSISTENT_FIRST		120
#define RMPP_STATUS_BAD_RMPP_TYPE		121
#define RMPP_STATUS_NEW_WL_TOO_SMALL		122
#define RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG	123
#define RMPP_STATUS_ILLEGAL_STATUS		124
#define RMPP_STATUS_UNSUPPORTED_VERSION		125
#define RMPP_STATUS_TOO_MANY_RETRIES		126
#define RMPP_STATUS_UNSPECIFIED			127

typedef uint32 RMPP_TYPE;
typedef uint32 RMPP_STATUS;

typedef union _MAD_STATUS {
	uint16 AsReg16;
	struct {
#ifdef __BIG_ENDIAN_BITFIELD
		uint16 ClassSpecific:8;
		uint16 Reserved1:3;
		uint16 InvalidField:3;
		uint16 RedirectRqrd:1;
		uint16 Busy:1;
#else
		uint16 Busy:1;
		uint16 RedirectRqrd:1;
		uint16 InvalidField:3;
		uint16 Reserved1:3;
		uint16 ClassSpecific:8;
#endif
	} __packed S;
} __packed MAD_STATUS;

typedef struct _MAD_COMMON {
	uint8 BaseVersion;
	uint8 MgmtClass;
	uint8 ClassVersion;
	union {
		uint8 AsReg8;
		struct {
#ifdef __BIG_ENDIAN_BITFIELD
			uint8 R:1;
			uint8 Method:7;
#else
			uint8 Method:7;
			uint8 R:1;
#endif
		} __packed s;
	} __packed mr;
	union {
		struct {
			MAD_STATUS Status;
			uint16 Reserved1;
		} __packed NS;
	} __packed u;
	uint64 TransactionID;
	uint16 AttributeID;
	uint16 Reserved2;
	uint32 AttributeModifier;
} __packed MAD_COMMON;

/* Sized for Omni-Path. InfiniBand carries the first IB_MAD_BLOCK_SIZE bytes. */
typedef struct _MAD {
	MAD_COMMON common;
	uint8 Data[MAD_BLOCK_SIZE - sizeof(MAD_COMMON)];
} __packed MAD;

typedef MAD STL_MAD;

typedef union _RMPP_FLAG {
	uint8 AsReg8;
	struct {
#ifdef __BIG_ENDIAN_BITFIELD
		uint8 RRespTime:5;
		uint8 LastPkt:1;
		uint8 FirstPkt:1;
		uint8 Active:1;
#else
		uint8 Active:1;
		uint8 FirstPkt:1;
		uint8 LastPkt:1;
		uint8 RRespTime:5;
#endif
	} __packed s;
} __packed RMPP_FLAG;

typedef struct _RMPP_HEADER {
	uint8 RmppVersion;
	uint8 RmppType;
	RMPP_FLAG RmppFlags;
	uint8 RmppStatus;
	union {
		uint32 AsReg32;
		uint32 SegmentNum;
	} __packed u1;
	union {
		uint32 AsReg32;
		uint32 PayloadLen;	/* in DATA */
		uint32 NewWindowLast;	/* in an ACK */
	} __packed u2;
} __packed RMPP_HEADER, *PRMPP_HEADER;

typedef struct _MAD_RMPP {
	MAD_COMMON common;
	RMPP_HEADER RmppHdr;
	uint8 Data[STL_RMPP_GS_DATASIZE];
} __packed MAD_RMPP;

typedef struct _SA_HDR {
	uint64 SmKey;
	uint16 AttributeOffset;		/* from one record to the next, in 8-byte words */
	uint16 Reserved;
	uint64 ComponentMask;
} __packed SA_HDR;

typedef struct _SA_MAD {
	MAD_COMMON common;
	RMPP_HEADER RmppHdr;
	SA_HDR SaHdr;
	uint8 Data[STL_SUBN_ADM_DATASIZE];
} __packed SA_MAD, *PSA_MAD;

static_assert(sizeof(MAD_STATUS) == 2);
static_assert(sizeof(MAD_COMMON) == 24);
static_assert(offsetof(MAD_COMMON, mr) == 3);
static_assert(offsetof(MAD_COMMON, u.NS.Status) == 4);
static_assert(offsetof(MAD_COMMON, TransactionID) == 8);
static_assert(offsetof(MAD_COMMON, AttributeID) == 16);
static_assert(offsetof(MAD_COMMON, AttributeModifier) == 20);
static_assert(sizeof(MAD) == MAD_BLOCK_SIZE);
static_assert(sizeof(RMPP_HEADER) == 12);
static_assert(offsetof(RMPP_HEADER, RmppFlags) == 2);
static_assert(offsetof(RMPP_HEADER, u1) == 4);
static_assert(offsetof(RMPP_HEADER, u2) == 8);
static_assert(sizeof(MAD_RMPP) == MAD_BLOCK_SIZE);
static_assert(offsetof(MAD_RMPP, Data) == RMPP_GS_HDRSIZE);
static_assert(sizeof(SA_HDR) == 20);
static_assert(offsetof(SA_HDR, AttributeOffset) == 8);
static_assert(offsetof(SA_HDR, ComponentMask) == 12);
static_assert(sizeof(SA_MAD) == MAD_BLOCK_SIZE);
static_assert(offsetof(SA_MAD, Data) == IBA_SUBN_ADM_HDRSIZE);

const char *iba_mad_status_msg(MAD_STATUS status);
const char *iba_rmpp_status_msg(RMPP_STATUS status);

/**
 * iba_mad_status_msg2() - iba_mad_status_msg() for a plain number
 * @status: the field, in host order
 *
 * Context: Any.
 * Return: The same text.
 */
static inline const char *iba_mad_status_msg2(uint16 status)
{
	return iba_mad_status_msg((MAD_STATUS){ .AsReg16 = status });
}

/**
 * BSWAP_MAD_HEADER() - convert the common header between wire and host order
 * @mad: the MAD, converted in place; only its first 24 bytes need exist
 */
static inline void BSWAP_MAD_HEADER(MAD *mad)
{
	MAD_COMMON *hdr = &mad->common;

	hdr->u.NS.Status.AsReg16 = iba_wire_swap16(hdr->u.NS.Status.AsReg16);
	hdr->TransactionID = iba_wire_swap64(hdr->TransactionID);
	hdr->AttributeID = iba_wire_swap16(hdr->AttributeID);
	hdr->AttributeModifier = iba_wire_swap32(hdr->AttributeModifier);
}

/**
 * BSWAP_RMPP_HEADER() - convert an RMPP header between wire and host order
 * @hdr: the header, converted in place
 */
static inline void BSWAP_RMPP_HEADER(RMPP_HEADER *hdr)
{
	hdr->u1.AsReg32 = iba_wire_swap32(hdr->u1.AsReg32);
	hdr->u2.AsReg32 = iba_wire_swap32(hdr->u2.AsReg32);
}

/**
 * BSWAP_SA_HDR() - convert an SA header between wire and host order
 * @hdr: the header, converted in place
 */
static inline void BSWAP_SA_HDR(SA_HDR *hdr)
{
	hdr->SmKey = iba_wire_swap64(hdr->SmKey);
	hdr->AttributeOffset = iba_wire_swap16(hdr->AttributeOffset);
	hdr->ComponentMask = iba_wire_swap64(hdr->ComponentMask);
}

/* The workers behind the macros below. Every header is in host order. */
static inline void iba_mad_set_version(MAD_COMMON *hdr, uint8 base_version,
				       uint8 mgmt_class, uint8 class_version)
{
	hdr->BaseVersion = base_version;
	hdr->MgmtClass = mgmt_class;
	hdr->ClassVersion = class_version;
}

static inline bool iba_mad_is_send(const MAD_COMMON *hdr)
{
	return hdr->mr.s.Method == MMTHD_SEND;
}

/* Baseboard management asks and answers with Sends; modifier bit 0 tells which. */
static inline bool iba_mad_is_response(const MAD_COMMON *hdr)
{
	if (iba_mad_is_send(hdr))
		return hdr->MgmtClass == MCLASS_BM && (hdr->AttributeModifier & 1);
	return hdr->mr.s.R || hdr->mr.s.Method == MMTHD_TRAP_REPRESS;
}

static inline bool iba_mad_is_request(const MAD_COMMON *hdr)
{
	if (iba_mad_is_send(hdr) && hdr->MgmtClass != MCLASS_BM)
		return false;
	return !iba_mad_is_response(hdr);
}

static inline bool iba_mad_expects_get_resp(const MAD_COMMON *hdr)
{
	return hdr->mr.AsReg8 == MMTHD_GET || hdr->mr.AsReg8 == MMTHD_SET;
}

/* In all of these, @mad points at anything that has a MAD_COMMON named common. */
#define MAD_IS_REQUEST(mad)	iba_mad_is_request(&(mad)->common)
#define MAD_IS_RESPONSE(mad)	iba_mad_is_response(&(mad)->common)
#define MAD_IS_SEND(mad)	iba_mad_is_send(&(mad)->common)
#define MAD_EXPECT_GET_RESP(mad) iba_mad_expects_get_resp(&(mad)->common)

#define MAD_SET_VERSION_INFO(mad, base, mgmt_class, version) \
	iba_mad_set_version(&(mad)->common, base, mgmt_class, version)
#define MAD_SET_TRANSACTION_ID(mad, tid)	((mad)->common.TransactionID = (tid))
#define MAD_SET_ATTRIB_ID(mad, id)		((mad)->common.AttributeID = (id))
#define MAD_SET_ATTRIB_MOD(mad, modifier)	((mad)->common.AttributeModifier = (modifier))
/* Sets seven bits and leaves R, even for a method such as MMTHD_GET_RESP. */
#define MAD_SET_METHOD_TYPE(mad, method)	((mad)->common.mr.s.Method = (method) & 0x7f)

/* The results go through pointers. */
#define MAD_GET_VERSION_INFO(mad, base, mgmt_class, version)	\
	do {							\
		const MAD_COMMON *__hdr = &(mad)->common;	\
								\
		*(base) = __hdr->BaseVersion;			\
		*(mgmt_class) = __hdr->MgmtClass;		\
		*(version) = __hdr->ClassVersion;		\
	} while (0)
#define MAD_GET_TRANSACTION_ID(mad, tid)	(*(tid) = (mad)->common.TransactionID)
#define MAD_GET_ATTRIB_ID(mad, id)		(*(id) = (mad)->common.AttributeID)
#define MAD_GET_ATTRIB_MOD(mad, modifier)	(*(modifier) = (mad)->common.AttributeModifier)
#define MAD_GET_METHOD_TYPE(mad, method)	(*(method) = (mad)->common.mr.s.Method)
/* @status points at a MAD_STATUS. */
#define MAD_GET_STATUS(mad, status)		(*(status) = (mad)->common.u.NS.Status)

#endif /* _IBA_IB_MAD_H */
