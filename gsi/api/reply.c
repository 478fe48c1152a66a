// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Answering a received request: in one call, or in a datagram of the consumer's.
 */
#include <linux/export.h>

#include <iba/gsi_class.h>

#include "gsi/agent/reply.h"
#include "gsi/api/calls.h"
#include "gsi/api/status.h"
#include "gsi/link/address.h"
#include "gsi/link/message.h"

/* @to has a copy of a request's headers. */
static void headers_turn(MAD_RMPP *to, u16 status)
{
	if (ib_is_mad_class_rmpp(to->common.MgmtClass))
		to->RmppHdr = (RMPP_HEADER){};
	iba_common_turn(&to->common, status);
}

static int refuse(enum iba_counter reason, const struct iba_registration *reg,
		  const struct iba_dgrm *request, const char *cause)
{
	iba_refuse(reason, reg->owner.name, request->element.PortGuid, cause);
	return reason == IBA_REFUSE_NO_MEMORY ? -ENOMEM : -EINVAL;
}

static struct iba_reply *reply_write(struct iba_registration *reg, const struct iba_dgrm *request,
				     u16 status, const void *data, u32 length)
{
	const struct iba_head *head = (const void *)iba_message_mad(request);
	u32 headers = reg->attr.sar ? RMPP_GS_HDRSIZE + reg->attr.class_header_size :
				      iba_head_data_offset(head);
	bool segmented = length > iba_head_mad_size(head) - headers;
	struct iba_reply *reply;
	MAD_RMPP *mad;

	if (length && !data)
		return ERR_PTR(refuse(IBA_REFUSE_LENGTH, reg, request, "a reply's data is NULL"));
	if (segmented && !reg->attr.sar)
		return ERR_PTR(refuse(IBA_REFUSE_LENGTH, reg, request,
				      "a reply that is longer than one MAD needs sar"));
	if (segmented && length > READ_ONCE(iba_max_message_bytes.value))
		return ERR_PTR(refuse(IBA_REFUSE_LENGTH, reg, request,
				      "its data passes max_message_bytes"));

	reply = iba_reply_alloc(reg, headers + length, segmented ? GFP_KERNEL : GFP_ATOMIC);
	if (!reply)
		return ERR_PTR(refuse(IBA_REFUSE_NO_MEMORY, reg, request, "no memory"));
	mad = (MAD_RMPP *)reply->bytes;
	memcpy(reply->bytes, head, headers);
	if (length)
		memcpy(reply->bytes + headers, data, length);
	headers_turn(mad, status);
	if (segmented)
		mad->RmppHdr.RmppFlags.s.Active = 1;
	return reply;
}

/* Under RCU. Returns the port, or an error. */
static struct iba_port *reply_check(struct iba_reply *reply, struct iba_dgrm *request)
{
	IBT_DGRM_ELEMENT element = { .Element.pBufferList = &reply->buffer };
	const struct iba_port *port = iba_port_find(request->element.PortGuid);
	u16 pkey = iba_cb(request)->message.pkey;

	if (READ_ONCE(reply->reg->leaving))
		return ERR_PTR(-ENODEV);
	GsiDgrmAddrCopy(&element, &request->element);
	/* The table may have changed while the consumer kept the request. */
	if (port && pkey && !iba_pkey_follow(port, &element.PkeyIndex, &pkey))
		return ERR_PTR(refuse(IBA_REFUSE_ADDRESS, reply->reg, request,
				      "the port has left the request's partition"));
	return iba_send_check(&reply->post.send, reply->reg, &element);
}

/**
 * iba_gsi_reply() - answer a request
 * @request: as a receive callback got it. To answer later, keep it with %FPENDING, and
 *	put it after this call.
 * @status: the MAD status, such as %MAD_STATUS_SUCCESS or %MAD_STATUS_BUSY
 * @data: what follows the headers, in wire order; copied. May be NULL if @length is 0.
 * @length: its bytes. They go by RMPP if one MAD cannot hold them, which needs sar.
 *
 * The headers are the request's, as iba_gsi_dgrm_make_reply() writes them: 24 bytes in a
 * class without RMPP, and 40 in a vendor class. An InfiniBand MAD is filled up with zeros.
 * No send callback follows.
 *
 * Context: Any, if the reply fits in one MAD. Otherwise it sleeps.
 * Return: %FSUCCESS; %FINVALID_PARAMETER, with the cause in the kernel log; %FINVALID_STATE
 * if the registration has ended, or the port is gone or not active; %FDUPLICATE if
 * at_most_once has a reply to this request already; or %FINSUFFICIENT_RESOURCES.
 */
FSTATUS iba_gsi_reply(const IBT_DGRM_ELEMENT *request, u16 status, const void *data, u32 length)
{
	struct iba_dgrm *dgrm = iba_dgrm_received(request);
	struct iba_reply *reply;
	struct iba_port *port;
	int err;

	/* Only the first element of a message has a total. */
	if (!dgrm || !request->TotalRecvSize || !MAD_IS_REQUEST(iba_message_mad(dgrm))) {
		iba_refuse(IBA_REFUSE_ELEMENT, __func__, 0,
			   "it needs a request that a receive callback got, and that is not put yet");
		return FINVALID_PARAMETER;
	}
	reply = reply_write(iba_request_receiver(dgrm), dgrm, status, data, length);
	if (IS_ERR(reply))
		return iba_fstatus_from_errno(PTR_ERR(reply));

	rcu_read_lock();
	port = reply_check(reply, dgrm);
	err = PTR_ERR_OR_ZERO(port) ?: iba_request_answer(dgrm, reply, port);
	rcu_read_unlock();
	if (IS_ERR(port))
		kvfree(reply);
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_reply);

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
	headers_turn(answer, MAD_STATUS_SUCCESS);
	GsiDgrmAddrCopy(reply, request);
	return FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_dgrm_make_reply);
