// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Measuring a received message, and joining its segments into one buffer.
 *
 * Only public fields are read, so a list need not come from this module. It is
 * checked to its end before anything is allocated or written.
 */
#include <linux/export.h>
#include <linux/minmax.h>
#include <linux/prefetch.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <rdma/ib_mad.h>

#include <iba/ib_gsi.h>

#include "pool/pool.h"

/* About as many as are checked in the time of one cache miss. */
#define PREFETCH_SEGMENTS	8

/**
 * struct layout - where a message's bytes are
 * @skip: bytes at the start of each later segment that repeat the first's headers
 * @full: bytes in use of every MAD but the last
 * @last: bytes in use of the last MAD
 */
struct layout {
	u32 skip;
	u32 full;
	u32 last;
};

/* The element's second buffer, if it holds at least @bytes. */
static const IBT_BUFFER *mad_buffer(const IBT_DGRM_ELEMENT *element, u32 bytes)
{
	const IBT_BUFFER *grh = element->Element.pBufferList;
	const IBT_BUFFER *mad = grh ? grh->pNextBuffer : NULL;

	return mad && mad->pData && mad->ByteCount >= bytes ? mad : NULL;
}

static bool is_segment(const IBT_BUFFER *buffer)
{
	const MAD_RMPP *mad = buffer->pData;

	return ib_is_mad_class_rmpp(mad->common.MgmtClass) &&
	       buffer->ByteCount >= offsetofend(MAD_RMPP, RmppHdr.RmppFlags) &&
	       mad->RmppHdr.RmppFlags.s.Active;
}

static __always_inline bool segment_valid(const IBT_DGRM_ELEMENT *element, u32 bytes, u64 tid,
					  u32 number, bool last)
{
	const IBT_BUFFER *buffer = mad_buffer(element, bytes);
	const MAD_RMPP *mad;

	if (!buffer)
		return false;
	mad = buffer->pData;
	return mad->common.TransactionID == tid &&
	       mad->RmppHdr.RmppType == RMPP_TYPE_DATA &&
	       mad->RmppHdr.u1.SegmentNum == number &&
	       mad->RmppHdr.RmppFlags.s.Active &&
	       mad->RmppHdr.RmppFlags.s.FirstPkt == (number == 1) &&
	       mad->RmppHdr.RmppFlags.s.LastPkt == last;
}

/*
 * A long list is not in the cache, and each link that misses hides the next. But a
 * pool that grows hands out neighbours in a row, so the step from @element to @next
 * tells where a later segment probably is. A wrong guess costs only the prefetches.
 */
static void prefetch_segment(const IBT_DGRM_ELEMENT *element, const IBT_DGRM_ELEMENT *next)
{
	uintptr_t ahead = ((uintptr_t)next - (uintptr_t)element) * PREFETCH_SEGMENTS;
	const IBT_BUFFER *mad = element->Element.pBufferList->pNextBuffer;

	prefetch((void *)((uintptr_t)element + ahead));
	prefetch((void *)((uintptr_t)mad + ahead));
	prefetch((void *)((uintptr_t)mad->pData + ahead));
}

static u64 measure_segments(const IBT_DGRM_ELEMENT *element, u32 class_header,
			    struct layout *layout)
{
	const MAD_RMPP *first = (const MAD_RMPP *)GsiDgrmGetRecvMad(element);
	u32 share, payload, segments, last_share, number;
	u64 tid;

	if (!mad_buffer(element, RMPP_GS_HDRSIZE) || !first->RmppHdr.u2.PayloadLen)
		return 0;

	tid = first->common.TransactionID;
	share = first->common.BaseVersion == STL_BASE_VERSION ? STL_RMPP_GS_DATASIZE :
								IBA_RMPP_GS_DATASIZE;
	payload = first->RmppHdr.u2.PayloadLen;
	segments = (payload - 1) / share + 1;
	last_share = (payload - 1) % share + 1;
	if (last_share < class_header)
		return 0;

	layout->skip = RMPP_GS_HDRSIZE + class_header;
	layout->full = RMPP_GS_HDRSIZE + share;
	layout->last = RMPP_GS_HDRSIZE + last_share;

	/* A loop brings an old segment number back, so it ends this walk too. */
	for (number = 1; number < segments; number++) {
		if (!segment_valid(element, layout->full, tid, number, false))
			return 0;
		prefetch_segment(element, iba_element_next(element));
		element = iba_element_next(element);
		if (!element)
			return 0;
	}
	if (!segment_valid(element, layout->last, tid, segments, true) || iba_element_next(element))
		return 0;

	return (u64)layout->skip + payload - segments * class_header;
}

/* Returns the coalesced length, or 0 for a list that is not one whole message. */
static u32 measure(const IBT_DGRM_ELEMENT *list, u32 class_header, struct layout *layout)
{
	const IBT_BUFFER *grh, *mad = list ? mad_buffer(list, sizeof(MAD_COMMON)) : NULL;
	u64 length;

	if (!mad)
		return 0;
	grh = list->Element.pBufferList;
	if (!grh->pData || grh->ByteCount < sizeof(IB_GRH))
		return 0;

	if (is_segment(mad)) {
		length = measure_segments(list, class_header, layout);
	} else {
		layout->last = mad->ByteCount;
		length = iba_element_next(list) ? 0 : mad->ByteCount;
	}
	return length && length <= U32_MAX - sizeof(IB_GRH) ? sizeof(IB_GRH) + length : 0;
}

static void copy_out(u8 *out, const IBT_DGRM_ELEMENT *element, const struct layout *layout)
{
	u32 skip = 0;

	memcpy(out, GsiDgrmGetRecvGrh(element), sizeof(IB_GRH));
	out += sizeof(IB_GRH);

	while (element) {
		const IBT_DGRM_ELEMENT *next = iba_element_next(element);
		u32 bytes = (next ? layout->full : layout->last) - skip;

		memcpy(out, (const u8 *)GsiDgrmGetRecvMad(element) + skip, bytes);
		out += bytes;
		skip = layout->skip;
		element = next;
	}
}

/**
 * iba_gsi_dgrm_len() - measure a received message
 * @list: the message, with its MAD and RMPP headers in host order
 * @class_header_size: bytes that each segment repeats after its RMPP header; 20
 *	for subnet administration, and for opa-fm's performance administrator
 *
 * Context: Any.
 * Return: The bytes that coalescing gives: the GRH, one copy of the headers, and
 * the data. For a lone MAD that is not RMPP, 40 plus its ByteCount. 0 if @list is
 * anything but one whole message with its segments in order.
 */
uint32 iba_gsi_dgrm_len(IBT_DGRM_ELEMENT *list, uint32 class_header_size)
{
	struct layout layout;

	return measure(list, class_header_size, &layout);
}
EXPORT_SYMBOL(iba_gsi_dgrm_len);

static void *alloc_output(u32 length, bool may_sleep)
{
	if (may_sleep)
		return kvmalloc(length, GFP_KERNEL | __GFP_NOWARN);
	return kmalloc(length, GFP_ATOMIC | __GFP_NOWARN);
}

/**
 * iba_gsi_coalesce_dgrm2() - copy a received message into one buffer
 * @list: the message, which is not changed
 * @buffer: points at a buffer of iba_gsi_dgrm_len() bytes, or at NULL to have one
 *	allocated, which MemoryDeallocate() frees
 * @class_header_size: as for iba_gsi_dgrm_len()
 * @mem_flags: %IBA_MEM_FLAG_PREEMPTABLE if the allocation may sleep. Without it
 *	the buffer is physically contiguous, so a long message may not get one.
 *
 * The output is the GRH, the first segment's headers as they are, then the data.
 *
 * Context: Any, unless it may sleep.
 * Return: The length, even if allocating failed and left the pointer NULL. 0 for
 * an invalid list: the pointer is then set to NULL, and a caller's buffer is
 * neither written nor freed.
 */
uint32 iba_gsi_coalesce_dgrm2(IBT_DGRM_ELEMENT *list, uint8 **buffer, uint32 class_header_size,
			      uint32 mem_flags)
{
	struct layout layout = {};
	u32 length;

	if (!buffer)
		return 0;

	length = measure(list, class_header_size, &layout);
	if (!length)
		*buffer = NULL;
	else if (!*buffer)
		*buffer = alloc_output(length, mem_flags & IBA_MEM_FLAG_PREEMPTABLE);

	if (*buffer)
		copy_out(*buffer, list, &layout);
	return length;
}
EXPORT_SYMBOL(iba_gsi_coalesce_dgrm2);

/**
 * iba_gsi_coalesce_dgrm() - iba_gsi_coalesce_dgrm2() that never sleeps
 * @list: the message
 * @buffer: points at the caller's buffer, or at NULL to have one allocated
 * @class_header_size: as for iba_gsi_dgrm_len()
 *
 * Context: Any.
 * Return: As iba_gsi_coalesce_dgrm2().
 */
uint32 iba_gsi_coalesce_dgrm(IBT_DGRM_ELEMENT *list, uint8 **buffer, uint32 class_header_size)
{
	return iba_gsi_coalesce_dgrm2(list, buffer, class_header_size, IBA_MEM_FLAG_NONE);
}
EXPORT_SYMBOL(iba_gsi_coalesce_dgrm);
