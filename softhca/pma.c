// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The performance management agents of the adapters and of the switches. They count
 * packets, data and the times that a link went down. Nothing can be set, so the
 * counters cannot be cleared.
 */
#include "internal.h"

#define PMA_CLASS_VERSION	1
#define PMA_RESPONSE_TIME	18	/* about 1 s */

#define STATUS_BAD_ATTRIBUTE	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define STATUS_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

#define OPA_PORT_STATUS		cpu_to_be16(0x0040)
/* The lanes that hfi1 has: 0 to 7, and 15. */
#define OPA_LANES		0x80ff
#define OPA_LINK_EXCELLENT	5

struct pma_counts {
	u64 xmit_words;
	u64 rcv_words;
	u64 xmit_packets;
	u64 rcv_packets;
	u64 link_downs;
};

/* Omni-Path counts data in flits of 8 bytes. */
struct pma_opa_traffic {
	__be64 xmit_flits;
	__be64 rcv_flits;
	__be64 xmit_packets;
	__be64 rcv_packets;
};

/* A request has the first three fields. The answer has one of @lanes for each bit of the mask. */
struct pma_opa_port_status {
	u8 port_num;
	u8 reserved[3];
	__be32 lane_mask;
	struct pma_opa_traffic traffic;
	__be64 uncounted[20];
	__be32 link_error_recovery;
	__be32 link_downed;
	u8 uncorrectable_errors;
	u8 link_quality;
	u8 reserved2[6];
	struct {
		struct pma_opa_traffic traffic;
		__be64 uncounted[10];
	} lanes[];
};

static_assert(sizeof(struct pma_opa_port_status) == 216);

/* Whether @hdr starts a request for the performance agent of @node. */
bool softhca_pma_owns(const struct softhca_node *node, const struct ib_mad_hdr *hdr)
{
	return node->pma && hdr->mgmt_class == IB_MGMT_CLASS_PERF_MGMT &&
	       (hdr->method == IB_MGMT_METHOD_GET || hdr->method == IB_MGMT_METHOD_SET) &&
	       (hdr->base_version == IB_MGMT_BASE_VERSION ||
		(hdr->base_version == OPA_MGMT_BASE_VERSION && node->opa));
}

/* Returns false if @node has no such port. */
static bool pma_count(const struct softhca_node *node, u8 port_num, struct pma_counts *counts)
{
	const struct softhca_switch *sw = node->as_switch;
	const struct iba_softhca_port *link;

	lockdep_assert_held(&node->fabric->lock);
	if (!port_num || port_num > (sw ? sw->nlinks : node->nports))
		return false;
	link = sw ? sw->links[port_num] : &node->ports[port_num - 1];
	*counts = (struct pma_counts) {
		.xmit_words = link->sent_words,
		.rcv_words = link->received_words,
		.xmit_packets = link->counters.sent,
		.rcv_packets = link->counters.delivered + link->counters.overruns +
			       link->counters.rejected,
		.link_downs = link->link_downs,
	};
	/* A link is counted once, at the end that is farther from the host's switch. */
	if (link->node != node) {
		swap(counts->xmit_words, counts->rcv_words);
		swap(counts->xmit_packets, counts->rcv_packets);
	}
	return true;
}

static u16 pma_class_port_info(struct ib_pma_mad *mad)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = PMA_CLASS_VERSION,
		.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH,
	};

	ib_set_cpi_resp_time(&info, PMA_RESPONSE_TIME);
	memcpy_and_pad(mad->data, sizeof(mad->data), &info, sizeof(info), 0);
	return 0;
}

/* A counter stops at its highest value. */
static __be32 pma_counter(u64 count)
{
	return cpu_to_be32(min_t(u64, count, U32_MAX));
}

static u16 pma_port_counters(const struct softhca_node *node, struct ib_pma_mad *mad)
{
	struct ib_pma_portcounters *reply = (struct ib_pma_portcounters *)mad->data;
	u8 port_num = reply->port_select;
	struct pma_counts counts;

	if (!pma_count(node, port_num, &counts))
		return STATUS_BAD_VALUE;
	memset(mad->data, 0, sizeof(mad->data));
	reply->port_select = port_num;
	reply->link_downed_counter = min_t(u64, counts.link_downs, U8_MAX);
	reply->port_xmit_data = pma_counter(counts.xmit_words);
	reply->port_rcv_data = pma_counter(counts.rcv_words);
	reply->port_xmit_packets = pma_counter(counts.xmit_packets);
	reply->port_rcv_packets = pma_counter(counts.rcv_packets);
	return 0;
}

static u16 pma_port_counters_ext(const struct softhca_node *node, struct ib_pma_mad *mad)
{
	struct ib_pma_portcounters_ext *reply = (struct ib_pma_portcounters_ext *)mad->data;
	u8 port_num = reply->port_select;
	struct pma_counts counts;

	if (!pma_count(node, port_num, &counts))
		return STATUS_BAD_VALUE;
	memset(mad->data, 0, sizeof(mad->data));
	reply->port_select = port_num;
	reply->port_xmit_data = cpu_to_be64(counts.xmit_words);
	reply->port_rcv_data = cpu_to_be64(counts.rcv_words);
	reply->port_xmit_packets = cpu_to_be64(counts.xmit_packets);
	reply->port_rcv_packets = cpu_to_be64(counts.rcv_packets);
	reply->port_unicast_xmit_packets = reply->port_xmit_packets;
	reply->port_unicast_rcv_packets = reply->port_rcv_packets;
	return 0;
}

/* Turn a request in InfiniBand's format into its reply. */
void softhca_pma(struct softhca_node *node, struct ib_pma_mad *mad)
{
	struct ib_mad_hdr *hdr = &mad->mad_hdr;
	bool get = hdr->method == IB_MGMT_METHOD_GET;
	u16 status = STATUS_BAD_ATTRIBUTE;

	if (hdr->class_version != PMA_CLASS_VERSION)
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	else if (get && hdr->attr_id == IB_PMA_CLASS_PORT_INFO)
		status = pma_class_port_info(mad);
	else if (get && hdr->attr_id == IB_PMA_PORT_COUNTERS)
		status = pma_port_counters(node, mad);
	else if (get && hdr->attr_id == IB_PMA_PORT_COUNTERS_EXT)
		status = pma_port_counters_ext(node, mad);
	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(status);
}

static u16 pma_opa_class_port_info(struct opa_mad *mad, size_t *size)
{
	const struct opa_class_port_info info = {
		.base_version = OPA_MGMT_BASE_VERSION,
		.class_version = OPA_SM_CLASS_VERSION,
		.cap_mask2_resp_time = cpu_to_be32(PMA_RESPONSE_TIME),
	};

	memcpy(mad->data, &info, sizeof(info));
	*size = sizeof(info);
	return 0;
}

/* As in hfi1, only the port that is asked can be read, and 0 stands for it. */
static u16 pma_opa_port_status(const struct iba_softhca_port *port, struct opa_mad *mad,
			       size_t *size)
{
	struct pma_opa_port_status *reply = (struct pma_opa_port_status *)mad->data;
	u32 ports = be32_to_cpu(mad->mad_hdr.attr_mod) >> 24;
	u32 lanes = be32_to_cpu(reply->lane_mask);
	struct pma_counts counts;

	if (ports != 1 || (reply->port_num && reply->port_num != port->num) || lanes & ~OPA_LANES ||
	    !pma_count(port->node, port->num, &counts))
		return STATUS_BAD_VALUE;

	memset(mad->data, 0, sizeof(mad->data));
	reply->port_num = port->num;
	reply->lane_mask = cpu_to_be32(lanes);
	reply->traffic = (struct pma_opa_traffic) {
		.xmit_flits = cpu_to_be64(counts.xmit_words / 2),
		.rcv_flits = cpu_to_be64(counts.rcv_words / 2),
		.xmit_packets = cpu_to_be64(counts.xmit_packets),
		.rcv_packets = cpu_to_be64(counts.rcv_packets),
	};
	reply->link_downed = pma_counter(counts.link_downs);
	reply->link_quality = OPA_LINK_EXCELLENT;
	if (lanes & BIT(0))
		reply->lanes[0].traffic = reply->traffic;
	*size = struct_size(reply, lanes, hweight32(lanes));
	return 0;
}

/* Turn a request in Omni-Path's format into its reply, and return the length of that. */
size_t softhca_opa_pma(struct iba_softhca_port *port, struct opa_mad *mad)
{
	struct ib_mad_hdr *hdr = &mad->mad_hdr;
	bool get = hdr->method == IB_MGMT_METHOD_GET;
	u16 status = STATUS_BAD_ATTRIBUTE;
	size_t size = 0;

	if (hdr->class_version != OPA_SM_CLASS_VERSION)
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	else if (get && hdr->attr_id == IB_PMA_CLASS_PORT_INFO)
		status = pma_opa_class_port_info(mad, &size);
	else if (get && hdr->attr_id == OPA_PORT_STATUS)
		status = pma_opa_port_status(port, mad, &size);
	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(status);
	return ALIGN(sizeof(*hdr) + size, 8);
}
