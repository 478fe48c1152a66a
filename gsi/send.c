// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checking a consumer's message, and reading its bytes.
 */
#include "param.h"
#include "port.h"
#include "send.h"
#include "service.h"
#include "stats.h"

/* A consumer may chain buffers of its own. This bound also ends a chain that loops. */
#define MAX_BUFFERS	256

/* Copies part of the message as the consumer wrote it. */
void iba_send_copy(const struct iba_send *send, void *to, u32 offset, u32 length)
{
	const IBT_BUFFER *buffer;
	u32 step;

	for (buffer = send->buffers; buffer && length; buffer = buffer->pNextBuffer) {
		if (offset >= buffer->ByteCount) {
			offset -= buffer->ByteCount;
			continue;
		}
		step = min(length, buffer->ByteCount - offset);
		memcpy(to, buffer->pData + offset, step);
		to += step;
		length -= step;
		offset = 0;
	}
}

static const char *measure(struct iba_send *send)
{
	const IBT_BUFFER *buffer;
	unsigned int count = 0;
	u64 length = 0;

	for (buffer = send->buffers; buffer; buffer = buffer->pNextBuffer) {
		if (++count > MAX_BUFFERS)
			return "its buffer list loops, or is longer than " __stringify(MAX_BUFFERS);
		if (buffer->ByteCount && !buffer->pData)
			return "a buffer has a ByteCount and no pData";
		length += buffer->ByteCount;
	}
	send->length = min_t(u64, length, U32_MAX);
	return length < sizeof(MAD_COMMON) ? "it is shorter than a MAD header" : NULL;
}

static void read_head(struct iba_send *send, const struct iba_service *service)
{
	MAD_RMPP *mad = (MAD_RMPP *)&send->head;

	send->head = (struct iba_head){};
	iba_send_copy(send, &send->head, 0, min_t(u32, send->length, sizeof(send->head)));

	send->segmented = service->attr.sar && iba_head_is_rmpp(&send->head);
	if (iba_mad_is_request(&mad->common))
		send->kind = IBA_SEND_REQUEST;
	else
		send->kind = send->segmented ? IBA_SEND_STREAM : IBA_SEND_PLAIN;

	BSWAP_MAD_HEADER((MAD *)mad);
	if (service->attr.sar && send->length >= RMPP_GS_HDRSIZE)
		BSWAP_RMPP_HEADER(&mad->RmppHdr);
}

static const char *check_header(const struct iba_send *send, const struct iba_service *service,
				const struct iba_port *port)
{
	const struct ib_mad_hdr *mad = &send->head.mad;

	if (mad->mgmt_class != service->attr.mgmt_class)
		return "its MgmtClass is not the registration's";
	if (mad->base_version == STL_BASE_VERSION && port->link != IBA_GSI_LINK_OMNI_PATH)
		return "BaseVersion 0x80 needs an Omni-Path port";
	if (mad->base_version != STL_BASE_VERSION && mad->base_version != IB_BASE_VERSION)
		return "its BaseVersion is unknown";

	/* The ACKs of a response look like requests, and are routed by their method. */
	if (send->kind == IBA_SEND_STREAM && mad->method != MMTHD_SEND &&
	    (!(mad->method & IB_MGMT_METHOD_RESP) ||
	     !test_bit(mad->method & ~IB_MGMT_METHOD_RESP, service->claims)))
		return "an RMPP response needs a registration that receives its request";
	return NULL;
}

static const char *check_length(struct iba_send *send, const struct iba_service *service)
{
	u32 headers = RMPP_GS_HDRSIZE + service->attr.class_header_size;

	if (send->segmented) {
		if (send->length < headers)
			return "it is shorter than its RMPP and class headers";
		if (send->length - headers > READ_ONCE(iba_max_message_bytes.value))
			return "its data passes max_message_bytes";
		return NULL;
	}
	/* Consumers post a whole MAD struct, whatever the link can carry. */
	if (send->length == sizeof(MAD))
		send->length = iba_head_mad_size(&send->head);
	return send->length > iba_head_mad_size(&send->head) ? "it is longer than one MAD" : NULL;
}

static struct iba_port *refuse(enum iba_counter reason, const struct iba_service *service,
			       u64 guid, const char *cause)
{
	iba_refuse(reason, service->owner, guid, cause);
	return ERR_PTR(reason == IBA_REFUSE_PORT ? -ENETDOWN : -EINVAL);
}

/*
 * Describes @element in @send, under RCU. Returns its port, or -EINVAL or
 * -ENETDOWN, counted and logged.
 */
struct iba_port *iba_send_prepare(struct iba_send *send, const struct iba_service *service,
				  const IBT_DGRM_ELEMENT *element)
{
	u64 guid = element->PortGuid;
	struct iba_port *port;
	const char *fault;

	send->flow = NULL;
	send->xact = NULL;
	send->packet = NULL;
	send->buffers = element->Element.pBufferList;
	fault = measure(send);
	if (fault)
		return refuse(IBA_REFUSE_LENGTH, service, guid, fault);
	read_head(send, service);

	port = iba_port_find(guid);
	if (!port)
		return refuse(IBA_REFUSE_PORT, service, guid, "no port has that PortGuid");
	if (!iba_service_covers(service, guid))
		return refuse(IBA_REFUSE_PORT, service, guid, "it is registered for another port");

	fault = check_header(send, service, port);
	if (fault)
		return refuse(IBA_REFUSE_HEADER, service, guid, fault);
	fault = check_length(send, service);
	if (fault)
		return refuse(IBA_REFUSE_LENGTH, service, guid, fault);
	if (!READ_ONCE(port->active))
		return refuse(IBA_REFUSE_PORT, service, guid, "the port is not active");
	fault = iba_addr_from_element(&send->addr, port, element);
	if (fault)
		return refuse(IBA_REFUSE_ADDRESS, service, guid, fault);
	if (send->kind == IBA_SEND_REQUEST && iba_addr_is_ipv4(&send->addr))
		return refuse(IBA_REFUSE_IPV4, service, guid,
			      "ib_mad cannot match the response from an IPv4 GID; use an IPv6 one");
	return port;
}
