// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Turning a received request into the start of its reply.
 */
#include <linux/export.h>

#include <iba/gsi_class.h>

#include "pool/pool.h"
#include "gsi/base/wire.h"

static void turn_around(MAD_COMMON *common)
{
	common->u.NS.Status.AsReg16 = MAD_STATUS_SUCCESS;
	if (iba_mad_is_send(common))
		common->AttributeModifier |= 1;		/* baseboard management */
	else if (common->mr.AsReg8 == MMTHD_TRAP)
		common->mr.AsReg8 = MMTHD_TRAP_REPRESS;
	else if (common->mr.AsReg8 == MMTHD_SET)
		common->mr.AsReg8 = MMTHD_GET_RESP;
	else
		common->mr.s.R = 1;
}

/**
 * iba_gsi_dgrm_make_reply() - clear a reply, address it, and write its headers
 * @reply: a datagram whose first buffer has room for the class's headers
 * @request: as a receive callback got it
 *
 * Every buffer that @reply has from its pool is zeroed, to its full size, so write
 * the data after this call. Memory of the caller's own, in a datagram of a pool or
 * not, gets the headers and is otherwise left alone. So is each ByteCount.
 *
 * The common header is the request's with the response's method and status 0. In
 * a class with RMPP the RMPP header is cleared, and the class header, which has
 * the OUI, is copied.
 *
 * Context: Any. The time grows with the size of the pool's buffers, so take short
 * replies from a pool of short ones.
 * Return: %FSUCCESS, or %FINVALID_PARAMETER with @reply unchanged: also for a message
 * that takes no reply, and for a @reply that is free, being sent or a received one.
 */
FSTATUS iba_gsi_dgrm_make_reply(IBT_DGRM_ELEMENT *reply, const IBT_DGRM_ELEMENT *request)
{
	const IBT_BUFFER *out = reply ? reply->Element.pBufferList : NULL;
	const IBT_BUFFER *grh = request ? request->Element.pBufferList : NULL;
	const IBT_BUFFER *in = grh ? grh->pNextBuffer : NULL;
	const MAD *mad = in && in->ByteCount >= sizeof(MAD_COMMON) ? in->pData : NULL;
	MAD_RMPP *answer = out ? out->pData : NULL;
	union {
		struct iba_head head;
		u8 bytes[IB_MGMT_DEVICE_HDR];
	} saved;
	u32 headers;

	if (!mad || !answer || !MAD_IS_REQUEST(mad))
		return FINVALID_PARAMETER;

	/* The caller may have copied the request into a buffer that is about to be cleared. */
	memcpy_and_pad(&saved, sizeof(saved), mad, in->ByteCount, 0);
	headers = iba_head_data_offset(&saved.head);
	if (out->ByteCount < headers || iba_element_clear(reply))
		return FINVALID_PARAMETER;
	memcpy(answer, &saved, headers);
	if (ib_is_mad_class_rmpp(answer->common.MgmtClass))
		answer->RmppHdr = (RMPP_HEADER){};
	turn_around(&answer->common);
	GsiDgrmAddrCopy(reply, request);
	return FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_dgrm_make_reply);
