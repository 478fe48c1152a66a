// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The performance management agents of the adapters and of the switch. They
 * answer a Get of ClassPortInfo, and of PortCounters, in which only the packets
 * are counted. Nothing can be set, so the counters cannot be cleared.
 */
#include "internal.h"

#define PMA_CLASS_VERSION	1
#define PMA_RESPONSE_TIME	18	/* about 1 s */

/* Whether @hdr starts a request in InfiniBand's format for a performance agent. */
bool softhca_pma_owns(const struct ib_mad_hdr *hdr)
{
	return hdr->base_version == IB_MGMT_BASE_VERSION &&
	       hdr->mgmt_class == IB_MGMT_CLASS_PERF_MGMT &&
	       (hdr->method == IB_MGMT_METHOD_GET || hdr->method == IB_MGMT_METHOD_SET);
}

static u16 pma_class_port_info(struct ib_pma_mad *mad)
{
	struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = PMA_CLASS_VERSION,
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

/* The switch sees the same links as the adapters do, from their other ends. */
static u16 pma_port_counters(struct ib_pma_mad *mad, const struct iba_softhca_port *links,
			     unsigned int nlinks, bool at_switch)
{
	struct ib_pma_portcounters *reply = (struct ib_pma_portcounters *)mad->data;
	const struct iba_softhca_counters *adapter;
	u8 port_num = reply->port_select;
	u64 sent, received;

	if (!port_num || port_num > nlinks)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	adapter = &links[port_num - 1].counters;
	sent = adapter->sent;
	received = adapter->delivered + adapter->overruns + adapter->rejected;

	memset(mad->data, 0, sizeof(mad->data));
	reply->port_select = port_num;
	reply->port_xmit_packets = pma_counter(at_switch ? received : sent);
	reply->port_rcv_packets = pma_counter(at_switch ? sent : received);
	return 0;
}

static void pma_answer(struct ib_pma_mad *mad, const struct iba_softhca_port *links,
		       unsigned int nlinks, bool at_switch)
{
	struct ib_mad_hdr *hdr = &mad->mad_hdr;
	bool get = hdr->method == IB_MGMT_METHOD_GET;
	u16 status = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;

	lockdep_assert_held(&links->fabric->lock);
	if (hdr->class_version != PMA_CLASS_VERSION)
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	else if (get && hdr->attr_id == IB_PMA_CLASS_PORT_INFO)
		status = pma_class_port_info(mad);
	else if (get && hdr->attr_id == IB_PMA_PORT_COUNTERS)
		status = pma_port_counters(mad, links, nlinks, at_switch);
	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(status);
}

/* Turn a request that the agent owns into its reply. */
void softhca_adapter_pma(struct softhca_node *node, struct ib_pma_mad *mad)
{
	pma_answer(mad, node->ports, node->nports, false);
}

void softhca_switch_pma(struct iba_softhca_fabric *fabric, struct ib_pma_mad *mad)
{
	pma_answer(mad, fabric->ports, fabric->nports, true);
}
