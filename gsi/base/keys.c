// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Blanking the secrets in one packet.
 *
 * Nothing is remembered from one packet to the next. Every segment of a table repeats
 * the SA's header, so its number and the size of a record say where its keys are. When
 * a packet does not say that beyond doubt, all of its records are blanked.
 *
 * P_Keys and Q_Keys stay. They are addresses, which every packet shows in its headers.
 */
#include <linux/math64.h>
#include <rdma/opa_port_info.h>

#include "gsi/base/keys.h"
#include "gsi/base/wire.h"

#define CLASS_MELLANOX		0x0a
#define OPA_CLASS_VERSION	0x80

#define ATTR_NOTICE		0x02
#define ATTR_PORT_INFO_RECORD	0x12
#define ATTR_SM_INFO_RECORD	0x18
#define ATTR_SERVICE_RECORD	0x31
#define ATTR_SERVICE_ASSOC	0x3b
#define ATTR_B_KEY_INFO		0x10
#define ATTR_CC_KEY_INFO	0x12

#define TRAP_BAD_M_KEY		256
#define NOTICE_TRAP_NUMBER	4

#define KEY_BYTES		8
#define SERVICE_KEY_BYTES	16
/* Where the attribute starts in the classes of baseboards, congestion control and SNMP. */
#define ATTRIBUTE_START		64

/**
 * struct record_key - where a record of the SA has its key
 * @attr_id: the record's attribute
 * @size: of the key
 * @offset: in InfiniBand's form of the record
 * @opa_offset: in Omni-Path's
 */
struct record_key {
	u16 attr_id;
	u16 size;
	u16 offset;
	u16 opa_offset;
};

static const struct record_key record_keys[] = {
	{ ATTR_NOTICE, KEY_BYTES, 24, 48 },
	{ ATTR_PORT_INFO_RECORD, KEY_BYTES, 4, 8 + offsetof(struct opa_port_info, mkey) },
	{ ATTR_SM_INFO_RECORD, KEY_BYTES, 12, 16 },
	{ ATTR_SERVICE_RECORD, SERVICE_KEY_BYTES, 32, 40 },
	{ ATTR_SERVICE_ASSOC, SERVICE_KEY_BYTES, 0, 0 },
};

struct span {
	u8 *bytes;
	int length;
};

/* Any part of the range may lie outside the span. */
static void blank(struct span span, int start, int size)
{
	int end = min(start + size, span.length);

	start = max(start, 0);
	if (start < end)
		memset(span.bytes + start, 0, end - start);
}

static void blank_from(struct span span, int start)
{
	blank(span, start, span.length);
}

/* How much of its message's data comes before this packet's, or -1 if that is not certain. */
static s64 data_before(const struct iba_head *head, struct span data)
{
	u32 segment = iba_head_segment(head);
	bool first = segment == 1;

	if (!iba_head_is_rmpp(head))
		return 0;
	if (head->rmpp.rmpp_type != IB_MGMT_RMPP_TYPE_DATA || !segment ||
	    iba_head_flag(head, IB_MGMT_RMPP_FLAG_FIRST) != first)
		return -1;
	/* When Omni-Path's SA repeats a segment, it cuts the table as if for InfiniBand. */
	if (!first && head->mad.base_version == STL_BASE_VERSION &&
	    data.length <= IB_MGMT_SA_DATA)
		return -1;
	return (s64)(segment - 1) * (iba_head_mad_size(head) - IB_MGMT_SA_HDR);
}

static void blank_records(const struct ib_sa_mad *sa, const struct iba_head *head, struct span data,
			  const struct record_key *key)
{
	int offset = head->mad.class_version == OPA_CLASS_VERSION ? key->opa_offset : key->offset;
	bool whole = !iba_head_is_rmpp(head) || iba_head_flag(head, IB_MGMT_RMPP_FLAG_LAST);
	u32 stride = be16_to_cpu(sa->sa_hdr.attr_offset) * 8, into_record;
	s64 before = data_before(head, data);
	int at;

	if (before >= 0 && stride >= offset + key->size) {
		div_u64_rem(before, stride, &into_record);
		for (at = offset - (int)into_record; at < data.length; at += stride)
			blank(data, at, key->size);
	} else if (!before && whole && !stride) {
		/* A request, or the answer to a Get, need not give the size of its one record. */
		blank(data, offset, key->size);
	} else {
		blank_from(data, 0);
	}
}

/* Only one trap has a key: the M_Key that a port has refused. */
static bool is_keyless_notice(const struct iba_head *head, struct span data)
{
	return be16_to_cpu(head->mad.attr_id) == ATTR_NOTICE && !iba_head_is_rmpp(head) &&
	       data.length >= NOTICE_TRAP_NUMBER + 2 &&
	       be16_to_cpup((__be16 *)(data.bytes + NOTICE_TRAP_NUMBER)) != TRAP_BAD_M_KEY;
}

static void blank_sa(const struct iba_head *head, struct span mad)
{
	const struct span data = { mad.bytes + IB_MGMT_SA_HDR, mad.length - IB_MGMT_SA_HDR };
	const struct record_key *key;

	blank(mad, IB_MGMT_RMPP_HDR, KEY_BYTES);
	if (data.length <= 0 || is_keyless_notice(head, data))
		return;
	for (key = record_keys; key < record_keys + ARRAY_SIZE(record_keys); key++)
		if (key->attr_id == be16_to_cpu(head->mad.attr_id))
			blank_records((const struct ib_sa_mad *)mad.bytes, head, data, key);
}

/* A class with a key in its header, an attribute that sets it, and a trap for a wrong one. */
static void blank_keyed_class(const struct iba_head *head, struct span mad, u16 key_info,
			      int offset_in_notice)
{
	u16 attr_id = be16_to_cpu(head->mad.attr_id);

	blank(mad, IB_MGMT_MAD_HDR, KEY_BYTES);
	if (attr_id == key_info)
		blank(mad, ATTRIBUTE_START, KEY_BYTES);
	else if (attr_id == ATTR_NOTICE)
		blank(mad, ATTRIBUTE_START + offset_in_notice, KEY_BYTES);
}

/* @bytes is one packet in wire order, aligned to 4. It may have come from anyone. */
void iba_keys_blank(void *bytes, u32 length)
{
	const struct span mad = { bytes, length };
	struct iba_head head;

	memcpy_and_pad(&head, sizeof(head), bytes, length, 0);
	switch (head.mad.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_ADM:
		blank_sa(&head, mad);
		break;
	case IB_MGMT_CLASS_BM:
		blank_keyed_class(&head, mad, ATTR_B_KEY_INFO, 24);
		break;
	case IB_MGMT_CLASS_CONG_MGMT:
		blank_keyed_class(&head, mad, ATTR_CC_KEY_INFO, 26);
		break;
	case CLASS_MELLANOX:
		blank(mad, IB_MGMT_MAD_HDR, KEY_BYTES);
		break;
	/* These headers are reserved in the classes' first versions, so nothing else is lost. */
	case IB_MGMT_CLASS_PERF_MGMT:
		if (head.mad.base_version != STL_BASE_VERSION)
			blank(mad, IB_MGMT_MAD_HDR, KEY_BYTES);
		break;
	case IB_MGMT_CLASS_DEVICE_MGMT:
		blank(mad, IB_MGMT_RMPP_HDR, IB_MGMT_DEVICE_HDR - IB_MGMT_RMPP_HDR);
		break;
	/* A tunnelled message has its community string at no fixed place. */
	case IB_MGMT_CLASS_SNMP:
		blank_from(mad, ATTRIBUTE_START);
		break;
	/* We send no SMP, but one can stray to a queue pair of ours. */
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		blank_from(mad, IB_MGMT_MAD_HDR);
		break;
	/* The performance administrator has the SA's header, and its OUI in half of the SM_Key. */
	case MCLASS_VFI_PM:
		if (head.mad.class_version == OPA_CLASS_VERSION &&
		    iba_head_oui(&head) == IBA_INTEL_OUI)
			blank(mad, IB_MGMT_VENDOR_HDR, KEY_BYTES / 2);
		break;
	}
}
