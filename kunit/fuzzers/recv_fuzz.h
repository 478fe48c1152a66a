/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How the receive fuzzer judges what reaches a consumer, and each ABORT. Every
 * packet carries a stamp that says who sent it and as what, so a message that was
 * pieced together from the wrong packets, or given to the wrong request, shows it.
 */
#ifndef IBA_KUNIT_RECV_FUZZ_H
#define IBA_KUNIT_RECV_FUZZ_H

#include <linux/bitmap.h>

#include "kunit/support/rig.h"

/* Past every class header and a ClassPortInfo's redirect. */
#define STAMP_OFFSET	128
/* A peer is named by its LID, or by this and the low byte of its GID. */
#define PEER_BY_GID	BIT(31)
/* A consumer's TID is its peer, a serial number, and this if it may be posted again. */
#define TID_REPOSTED	BIT(0)
#define SERIALS		65536

struct stamp {
	__be64 tid;
	u32 peer;
	u32 segment;
	u32 payload_length;
};

struct inspector {
	struct kunit *test;
	u32 max_message_bytes;
	DECLARE_BITMAP(answered, SERIALS);
	atomic_t messages;
	atomic_t reassembled;
	atomic_t responses;
};

static inline u32 peer_of(const IBT_DGRM_ELEMENT *element)
{
	return element->GlobalRoute ? PEER_BY_GID | (u8)element->GRHInfo.DestGID.AsReg64s.L :
				      element->RemoteLID;
}

/* NULL if the packet was too short to have one. */
static inline const struct stamp *stamp_of(const IBT_DGRM_ELEMENT *element)
{
	if (GsiDgrmGetRecvMadByteCount(element) < STAMP_OFFSET + sizeof(struct stamp))
		return NULL;
	return (const void *)GsiDgrmGetRecvMad(element) + STAMP_OFFSET;
}

/* Whatever the stride, every record is inside the answer. */
static inline void inspect_table(struct kunit *test, const u8 *buffer, u32 length)
{
	const MAD *mad = (const MAD *)(buffer + sizeof(IB_GRH));
	struct iba_sa_table table;
	const void *last;

	if (iba_sa_table_init(&table, mad, length - sizeof(IB_GRH), 8) != FSUCCESS || !table.count)
		return;
	last = iba_sa_table_record(&table, table.count - 1);
	KUNIT_EXPECT_TRUE(test, table.records > (const void *)mad &&
			  last + 8 <= (const void *)buffer + length);
}

/*
 * The segments are one peer's and one transfer's, in order, as long as the first
 * announced, and coalesce to their own bytes.
 */
static inline void inspect_segments(struct inspector *inspector, IBT_DGRM_ELEMENT *list,
				    u32 headers)
{
	const struct stamp *first = stamp_of(list), *stamp;
	u32 length, done = sizeof(IB_GRH) + headers, number = 0, bytes, total = 0;
	struct kunit *test = inspector->test;
	const IBT_DGRM_ELEMENT *e;
	u8 *buffer = NULL;

	length = iba_gsi_coalesce_dgrm2(list, &buffer, headers - RMPP_GS_HDRSIZE,
					IBA_MEM_FLAG_PREEMPTABLE);
	if (!buffer || length < done || length - done > inspector->max_message_bytes) {
		KUNIT_FAIL(test, "a reassembled message has length %u", length);
		goto out;
	}
	for (e = list; e; e = next_of(e)) {
		stamp = stamp_of(e);
		number++;
		if (stamp && (stamp->peer != first->peer || stamp->tid != first->tid ||
			      stamp->segment != number))
			KUNIT_FAIL(test, "segment %u is from elsewhere", number);
		bytes = min(GsiDgrmGetRecvMadByteCount(e) - headers, length - done);
		if (memcmp(buffer + done, (const u8 *)GsiDgrmGetRecvMad(e) + headers, bytes))
			KUNIT_FAIL(test, "segment %u is coalesced wrongly", number);
		done += bytes;
		total += e->Element.RecvByteCount;
	}
	KUNIT_EXPECT_EQ(test, done, length);
	if (first && first->payload_length)
		KUNIT_EXPECT_EQ(test, first->payload_length,
				((MAD_RMPP *)GsiDgrmGetRecvMad(list))->RmppHdr.u2.PayloadLen);
	KUNIT_EXPECT_EQ(test, list->TotalRecvSize, total);
	inspect_table(test, buffer, length);
	if (number > 1)
		atomic_inc(&inspector->reassembled);
out:
	MemoryDeallocate(buffer);
}

static inline void inspect(struct inspector *inspector, const struct iba_rig_consumer *consumer,
			   IBT_DGRM_ELEMENT *list)
{
	const MAD_RMPP *mad = (const MAD_RMPP *)GsiDgrmGetRecvMad(list);
	u32 bytes = GsiDgrmGetRecvMadByteCount(list);
	const struct stamp *stamp = stamp_of(list);
	struct kunit *test = inspector->test;

	atomic_inc(&inspector->messages);
	KUNIT_EXPECT_EQ(test, mad->common.MgmtClass, consumer->class.mgmt_class);
	KUNIT_EXPECT_TRUE(test, mad->common.BaseVersion == IB_BASE_VERSION ||
			  mad->common.BaseVersion == STL_BASE_VERSION);
	if (stamp)
		KUNIT_EXPECT_EQ(test, stamp->peer, peer_of(list));
	/* Nothing of an earlier packet shows through a short one. */
	KUNIT_EXPECT_NULL(test, memchr_inv((const void *)mad + bytes, 0, sizeof(MAD) - bytes));

	if (consumer->config.sar && mad->RmppHdr.RmppFlags.s.Active)
		inspect_segments(inspector, list, consumer->class.data_offset);
	else
		KUNIT_EXPECT_NULL(test, list->Element.pNextElement);
}

/* The response to a posted request is from whom it asked, and comes once. */
static inline void inspect_response(struct inspector *inspector, const IBT_DGRM_ELEMENT *list)
{
	u64 tid = GsiDgrmGetRecvMad(list)->common.TransactionID;
	bool again = test_and_set_bit(lower_32_bits(tid) / 2 % SERIALS, inspector->answered);

	atomic_inc(&inspector->responses);
	KUNIT_EXPECT_EQ(inspector->test, upper_32_bits(tid), peer_of(list));
	KUNIT_EXPECT_FALSE(inspector->test, again && !(tid & TID_REPOSTED));
}

/* Whether the header alone calls for an ABORT with @status. */
static inline bool header_earns(const struct ib_rmpp_hdr *rmpp, u8 status)
{
	bool first = rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_FIRST;

	switch (status) {
	case RMPP_STATUS_UNSUPPORTED_VERSION:
		return rmpp->rmpp_version != RMPP_VERSION;
	case RMPP_STATUS_BAD_RMPP_TYPE:
		return !rmpp->rmpp_type || rmpp->rmpp_type > RMPP_TYPE_ABORT;
	case RMPP_STATUS_ILLEGAL_STATUS:
		return rmpp->rmpp_status;
	case RMPP_STATUS_INCONSISTENT_FIRST:
		return rmpp->rmpp_type == RMPP_TYPE_DATA &&
		       (!rmpp->seg_num || first != (rmpp->seg_num == cpu_to_be32(1)));
	default:
		return false;
	}
}

static inline bool header_is_bad(const struct ib_rmpp_hdr *rmpp)
{
	u8 status;

	for (status = RMPP_STATUS_TOTAL_TIME_TOO_LONG; status <= RMPP_STATUS_UNSPECIFIED; status++)
		if (header_earns(rmpp, status))
			return true;
	return false;
}

static inline bool abort_is_fair(const struct ib_rmpp_hdr *rmpp, u8 status)
{
	if (header_is_bad(rmpp))
		return header_earns(rmpp, status);
	if (rmpp->rmpp_type == RMPP_TYPE_DATA)
		return status == RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN;
	if (be32_to_cpu(rmpp->paylen_newwin) < be32_to_cpu(rmpp->seg_num))
		return status == RMPP_STATUS_NEW_WL_TOO_SMALL;
	return status == RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG;
}

#endif /* IBA_KUNIT_RECV_FUZZ_H */
