// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Converting and checking addresses. Nothing here sleeps.
 */
#include <rdma/ib_cache.h>
#include <rdma/opa_addr.h>

#include "gsi/link/address.h"
#include "gsi/link/port.h"

#define OPA_UNICAST_LIDS	0xf00000
#define QPN_MAX			0xffffff
#define FLOW_LABEL_MASK		0xfffff
#define NO_VLAN			0xffff

/*
 * Finds where a partition is in the port's table now. @index and @pkey say where it
 * was, and receive the entry that has it. Returns false if none has.
 */
bool iba_pkey_follow(const struct iba_port *port, u16 *index, u16 *pkey)
{
	u16 at = *index, found;

	if (ib_get_cached_pkey(port->device, port->num, at, &found) ||
	    iba_partition(found) != iba_partition(*pkey)) {
		if (ib_find_cached_pkey(port->device, port->num, *pkey, &at) ||
		    ib_get_cached_pkey(port->device, port->num, at, &found) ||
		    iba_partition(found) != iba_partition(*pkey))
			return false;
	}
	*index = at;
	*pkey = found;
	return true;
}

/*
 * The partition of a packet that matched the entry at @index, or 0. IBA_PKEY_FULL is set
 * if its sender must be a full member.
 *
 * A completion names only that entry. Limited members cannot reach each other, so it proves
 * full membership if this port has none. hfi1 matches the two management keys exactly.
 */
u16 iba_sender_pkey(const struct iba_port *port, u16 index)
{
	u16 pkey, best;

	if (ib_get_cached_pkey(port->device, port->num, index, &pkey) || !iba_partition(pkey))
		return 0;
	if (port->link == IBA_GSI_LINK_OMNI_PATH && iba_partition(pkey) == IB_DEFAULT_PKEY_PARTIAL)
		return pkey;
	if (pkey & IBA_PKEY_FULL || ib_find_cached_pkey(port->device, port->num, pkey, &index) ||
	    ib_get_cached_pkey(port->device, port->num, index, &best) || best != pkey)
		return iba_partition(pkey);
	return pkey | IBA_PKEY_FULL;
}

static u8 path_bits_of(const struct iba_port *port, u8 bits)
{
	return bits & (BIT(READ_ONCE(port->lmc)) - 1);
}

/* Omni-Path passes a wide LID around as a GID. */
static bool take_wide_lid(struct iba_route *route, const struct iba_port *port,
			  const union ib_gid *gid)
{
	if (port->link != IBA_GSI_LINK_OMNI_PATH || !ib_is_opa_gid(gid))
		return false;
	route->lid = opa_get_lid_from_gid(gid);
	return true;
}

static const char *route_set_grh(struct iba_route *route, const struct iba_port *port,
				 const IB_GLOBAL_ROUTE_INFO *info)
{
	const union ib_gid gid = iba_gid_to_wire(&info->DestGID);

	if (take_wide_lid(route, port, &gid))
		return NULL;
	if (rdma_is_zero_gid(&gid) || gid.raw[0] == 0xff)
		return "DestGID is zero or multicast";
	if (info->SrcGIDIndex >= port->gids)
		return "SrcGIDIndex is past the port's GID table";
	if (info->FlowLabel > FLOW_LABEL_MASK)
		return "FlowLabel has more than 20 bits";

	route->grh = true;
	route->gid = gid;
	route->flow_label = info->FlowLabel;
	route->sgid_index = info->SrcGIDIndex;
	route->hop_limit = info->HopLimit;
	route->traffic_class = info->TrafficClass;
	return NULL;
}

/* Returns NULL, or what is wrong with the element's address. */
const char *iba_addr_from_element(struct iba_addr *addr, struct iba_port *port,
				  const IBT_DGRM_ELEMENT *element)
{
	bool opa = port->link == IBA_GSI_LINK_OMNI_PATH;
	struct iba_route *route = &addr->route;
	const char *fault;

	*addr = (struct iba_addr){
		.route.lid = element->RemoteLID,
		.route.sl = element->ServiceLevel,
		.route.path_bits = path_bits_of(port, element->PathBits),
		.route.rate = element->StaticRate,
		.qp = element->RemoteQP ?: 1,
		.pkey_index = element->PkeyIndex,
	};
	fault = element->GlobalRoute ? route_set_grh(route, port, &element->GRHInfo) : NULL;
	if (fault)
		return fault;

	if (port->link == IBA_GSI_LINK_ROCE)
		route->lid = 0;
	else if (!route->lid || route->lid == be16_to_cpu(IB_LID_PERMISSIVE) ||
		 route->lid >= (opa ? OPA_UNICAST_LIDS : be16_to_cpu(IB_MULTICAST_LID_BASE)))
		return "RemoteLID is not a unicast LID";
	if (!route->grh && rdma_is_grh_required(port->device, port->num))
		return "this port needs GlobalRoute";
	if (route->sl > (opa ? 31 : 15))
		return "ServiceLevel is too high";
	if (route->rate && ib_rate_to_mbps(route->rate) < 0)
		return "StaticRate is not a rate that this kernel knows";
	if (addr->qp > QPN_MAX)
		return "RemoteQP has more than 24 bits";
	/* ib_mad does not check, and mlx5 reports success for what it then drops. */
	if (ib_get_cached_pkey(port->device, port->num, addr->pkey_index, &addr->pkey) ||
	    !iba_partition(addr->pkey))
		return "PkeyIndex names no P_Key of the port";
	return NULL;
}

static enum rdma_network_type network_of(const struct iba_port *port, const struct ib_wc *wc,
					 const struct ib_grh *grh)
{
	if (port->link != IBA_GSI_LINK_ROCE)
		return RDMA_NETWORK_IB;
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return wc->network_hdr_type;
	if (ib_get_rdma_header_version((const union rdma_network_hdr *)grh) == 4)
		return RDMA_NETWORK_IPV4;
	return grh->next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_ROCE_V1;
}

/* Gives an IPv4 header the shape of a GRH, with mapped GIDs. */
static void grh_from_ipv4(struct ib_grh *grh)
{
	const union rdma_network_hdr ip = { .ibgrh = *grh };

	*grh = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(4 << 28 | ip.roce4grh.tos << 20),
		.paylen = cpu_to_be16(be16_to_cpu(ip.roce4grh.tot_len) - sizeof(ip.roce4grh)),
		.next_hdr = ip.roce4grh.protocol,
		.hop_limit = ip.roce4grh.ttl,
	};
	ib_get_gids_from_rdma_hdr(&ip, RDMA_NETWORK_IPV4, &grh->sgid, &grh->dgid);
}

/*
 * The local GID that a packet was sent to, or else the first. On RoCE one GID
 * can be listed for several VLANs. ib_init_ah_attr_from_wc() would find it too,
 * but also waits for the neighbour.
 */
static u8 gid_index_of(struct iba_port *port, const struct ib_wc *wc, const union ib_gid *gid,
		       enum ib_gid_type type)
{
	u16 wanted = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : NO_VLAN;
	const struct ib_gid_attr *attr;
	u32 index, first;
	bool found;
	u16 vlan;

	attr = rdma_find_gid_by_port(port->device, gid, type, port->num, NULL);
	if (IS_ERR(attr))
		return 0;
	first = attr->index < port->gids ? attr->index : 0;
	rdma_put_gid_attr(attr);

	for (index = first; port->link == IBA_GSI_LINK_ROCE && index < port->gids; index++) {
		attr = rdma_get_gid_attr(port->device, port->num, index);
		if (IS_ERR(attr))
			continue;
		found = attr->gid_type == type && !memcmp(&attr->gid, gid, sizeof(*gid)) &&
			!rdma_read_gid_l2_fields(attr, &vlan, NULL) && vlan == wanted;
		rdma_put_gid_attr(attr);
		if (found)
			return index;
	}
	return first;
}

/* The address of a reply. If it has a GRH, @grh is left as a proper one. */
void iba_addr_from_wc(struct iba_addr *addr, struct iba_port *port, const struct ib_wc *wc,
		      struct ib_grh *grh)
{
	struct iba_route *route = &addr->route;
	enum rdma_network_type network;
	u32 class_flow;

	*addr = (struct iba_addr){
		.route.lid = port->link == IBA_GSI_LINK_ROCE ? 0 : wc->slid,
		.route.sl = wc->sl,
		.route.path_bits = path_bits_of(port, wc->dlid_path_bits),
		.qp = wc->src_qp,
		.pkey_index = wc->pkey_index,
	};
	if (!(wc->wc_flags & IB_WC_GRH) || take_wide_lid(route, port, &grh->sgid))
		return;

	network = network_of(port, wc, grh);
	if (network == RDMA_NETWORK_IPV4)
		grh_from_ipv4(grh);
	class_flow = be32_to_cpu(grh->version_tclass_flow);
	route->grh = true;
	route->gid = grh->sgid;
	route->flow_label = class_flow & FLOW_LABEL_MASK;
	route->traffic_class = (class_flow >> 20) & U8_MAX;
	route->hop_limit = U8_MAX;
	route->sgid_index = gid_index_of(port, wc, &grh->dgid, ib_network_to_gid_type(network));
}

void iba_addr_to_element(const struct iba_addr *addr, const struct iba_port *port,
			 IBT_DGRM_ELEMENT *element)
{
	const struct iba_route *route = &addr->route;

	element->RemoteQP = addr->qp;
	element->RemoteQKey = QP1_WELL_KNOWN_Q_KEY;
	element->PortGuid = port->guid;
	element->RemoteLID = route->lid;
	element->ServiceLevel = route->sl;
	element->PathBits = route->path_bits;
	element->StaticRate = route->rate;
	element->PkeyIndex = addr->pkey_index;
	element->GlobalRoute = route->grh;
	element->GRHInfo = (IB_GLOBAL_ROUTE_INFO){
		.DestGID = iba_gid_to_host(&route->gid),
		.FlowLabel = route->flow_label,
		.SrcGIDIndex = route->sgid_index,
		.HopLimit = route->hop_limit,
		.TrafficClass = route->traffic_class,
	};
}
