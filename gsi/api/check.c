// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checking a consumer's message, and describing it to the layers below.
 */
#include "gsi/api/calls.h"
#include "gsi/link/address.h"
#include "gsi/link/driver.h"

/* A consumer may chain buffers of its own. This bound also ends a chain that loops. */
#define MAX_BUFFERS	256

#define SA_ATTR_MC_MEMBER_RECORD	0x38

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

static void read_head(struct iba_send *send, const struct iba_registration *reg)
{
	MAD_RMPP *mad = (MAD_RMPP *)&send->head;

	send->head = (struct iba_head){};
	iba_buffers_copy(send->buffers, &send->head, 0,
			 min_t(u32, send->length, sizeof(send->head)));

	send->segmented = reg->attr.sar && iba_head_is_rmpp(&send->head);
	if (iba_mad_is_request(&mad->common))
		send->kind = IBA_SEND_REQUEST;
	else
		send->kind = send->segmented ? IBA_SEND_STREAM : IBA_SEND_PLAIN;

	BSWAP_MAD_HEADER((MAD *)mad);
	if (reg->attr.sar && send->length >= RMPP_GS_HDRSIZE)
		BSWAP_RMPP_HEADER(&mad->RmppHdr);
}

static const char *check_header(const struct iba_send *send, const struct iba_registration *reg,
				const struct iba_port *port)
{
	const struct ib_mad_hdr *mad = &send->head.mad;

	if (mad->mgmt_class != reg->attr.mgmt_class)
		return "its MgmtClass is not the registration's";
	if (mad->base_version == STL_BASE_VERSION && port->link != IBA_GSI_LINK_OMNI_PATH)
		return "BaseVersion 0x80 needs an Omni-Path port";
	if (mad->base_version != STL_BASE_VERSION && mad->base_version != IB_BASE_VERSION)
		return "its BaseVersion is unknown";

	/* The ACKs of a response look like requests, and are routed by their method. */
	if (send->kind == IBA_SEND_STREAM && mad->method != MMTHD_SEND &&
	    (!(mad->method & IB_MGMT_METHOD_RESP) ||
	     !test_bit(mad->method & ~IB_MGMT_METHOD_RESP, reg->owned)))
		return "an RMPP response needs a registration that receives its request";
	return NULL;
}

static const char *check_length(struct iba_send *send, const struct iba_registration *reg)
{
	u32 headers = RMPP_GS_HDRSIZE + reg->attr.class_header_size;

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

static bool needs_qp1(const struct iba_send *send, const struct iba_registration *reg)
{
	const struct ib_mad_hdr *mad = &send->head.mad;
	u16 attribute = be16_to_cpu(mad->attr_id);

	if (send->kind != IBA_SEND_REQUEST || reg->attr.use_qp1 || !READ_ONCE(iba_own_qp))
		return true;
	/* ib_cm answers to QP1, whoever asks. */
	if (mad->mgmt_class == MCLASS_COMM_MGT)
		return true;
	/* Reports go to the queue pair that subscribed, and only that can unsubscribe. */
	if (mad->method == MMTHD_SET && attribute == MCLASS_ATTRIB_ID_INFORM_INFO)
		return true;
	/* mlx4 joins and leaves multicast groups for its virtual functions only from there. */
	return mad->mgmt_class == MCLASS_SUBN_ADM && attribute == SA_ATTR_MC_MEMBER_RECORD &&
	       (mad->method == MMTHD_SET || mad->method == SUBN_ADM_DELETE);
}

static struct iba_port *refuse(enum iba_counter reason, const struct iba_registration *reg,
			       u64 guid, const char *cause)
{
	iba_refuse(reason, reg->owner.name, guid, cause);
	return ERR_PTR(reason == IBA_REFUSE_PORT ? -ENETDOWN : -EINVAL);
}

/*
 * Describes @element in @send, under RCU. Returns its port, or -EINVAL or
 * -ENETDOWN, counted and logged.
 */
struct iba_port *iba_send_check(struct iba_send *send, const struct iba_registration *reg,
				const IBT_DGRM_ELEMENT *element)
{
	u64 guid = element->PortGuid;
	struct iba_port *port;
	const char *fault;

	send->buffers = element->Element.pBufferList;
	fault = measure(send);
	if (fault)
		return refuse(IBA_REFUSE_LENGTH, reg, guid, fault);
	read_head(send, reg);

	port = iba_port_find(guid);
	if (!port)
		return refuse(IBA_REFUSE_PORT, reg, guid, "no port has that PortGuid");
	if (!iba_registration_covers(reg, guid))
		return refuse(IBA_REFUSE_PORT, reg, guid, "it is registered for another port");

	fault = check_header(send, reg, port);
	if (fault)
		return refuse(IBA_REFUSE_HEADER, reg, guid, fault);
	fault = check_length(send, reg);
	if (fault)
		return refuse(IBA_REFUSE_LENGTH, reg, guid, fault);
	if (!READ_ONCE(port->active))
		return refuse(IBA_REFUSE_PORT, reg, guid, "the port is not active");
	fault = iba_addr_from_element(&send->addr, port, element);
	if (fault)
		return refuse(IBA_REFUSE_ADDRESS, reg, guid, fault);
	send->from_qp1 = needs_qp1(send, reg);
	if (send->from_qp1 && send->kind == IBA_SEND_REQUEST &&
	    iba_route_is_ipv4(&send->addr.route))
		return refuse(IBA_REFUSE_IPV4, reg, guid,
			      "on QP1, ib_mad cannot match the response from an IPv4 GID; use an IPv6 one");
	if (send->from_qp1 && send->kind == IBA_SEND_REQUEST && !send->addr.route.grh &&
	    iba_driver_hides_path_bits(port))
		send->addr.route.path_bits = 0;
	return port;
}
