// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Turning a received request into the start of its reply.
 */
#include <linux/export.h>

#include <iba/gsi_class.h>

#include "wire.h"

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
 * iba_gsi_dgrm_make_reply() - address a reply, and write its headers
 * @reply: a datagram whose first buffer has room for the class's headers
 * @request: as a receive callback got it
 *
 * The common header is the request's with the response's method and status 0. In
 * a class with RMPP the RMPP header is cleared, and the class header, which has
 * the OUI, is copied. The data and the ByteCount are left to the caller.
 *
 * Context: Any.
 * Return: %FSUCCESS, or %FINVALID_PARAMETER, also for a message that takes no reply.
 */
FSTATUS iba_gsi_dgrm_make_reply(IBT_DGRM_ELEMENT *reply, const IBT_DGRM_ELEMENT *request)
{
	const IBT_BUFFER *out = reply ? reply->Element.pBufferList : NULL;
	const IBT_BUFFER *grh = request ? request->Element.pBufferList : NULL;
	const IBT_BUFFER *in = grh ? grh->pNextBuffer : NULL;
	const MAD *mad = in && in->ByteCount >= sizeof(MAD_COMMON) ? in->pData : NULL;
	MAD_RMPP *answer = out ? out->pData : NULL;
	u32 headers;

	if (!mad || !answer || !MAD_IS_REQUEST(mad))
		return FINVALID_PARAMETER;
	headers = ib_get_mad_data_offset(mad->common.MgmtClass);
	if (out->ByteCount < headers)
		return FINVALID_PARAMETER;

	memcpy_and_pad(answer, headers, mad, in->ByteCount, 0);
	if (ib_is_mad_class_rmpp(mad->common.MgmtClass))
		answer->RmppHdr = (RMPP_HEADER){};
	turn_around(&answer->common);
	GsiDgrmAddrCopy(reply, request);
	return FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_dgrm_make_reply);
