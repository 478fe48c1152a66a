// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading the new address out of the ClassPortInfo in a redirect.
 */
#include <rdma/ib_cache.h>

#include "gsi/link/address.h"
#include "gsi/xact/query.h"

/**
 * struct redirect - the Redirect fields of either layout, in host order
 * @gid: zero if no GRH is needed
 * @class_flow: traffic class in the top 8 bits, flow label in the low 20
 * @lid: 0 with a GID means that a path has to be looked up, which we do not do
 * @qp: the queue pair
 * @qkey: its Q_Key
 * @pkey: 0 keeps the present one
 * @sl: the service level
 */
struct redirect {
	union ib_gid gid;
	u32 class_flow;
	u32 lid;
	u32 qp;
	u32 qkey;
	u16 pkey;
	u8 sl;
};

/* Where a class puts its attribute. */
static u32 attribute_offset(const MAD_COMMON *common)
{
	switch (common->MgmtClass) {
	case MCLASS_PERF:
	case MCLASS_BM:
	case MCLASS_SNMP:
	case MCLASS_CC:
	case IB_MGMT_CLASS_BOOT_MGMT:
		/* 40 reserved bytes follow the common header, except on Omni-Path. */
		return IB_MGMT_MAD_HDR + (common->BaseVersion == STL_BASE_VERSION ? 0 : 40);
	default:
		return iba_head_data_offset((const struct iba_head *)common);
	}
}

static void read_infiniband(struct redirect *to, const void *attribute)
{
	struct ib_class_port_info info;

	memcpy(&info, attribute, sizeof(info));
	memcpy(to->gid.raw, info.redirect_gid, sizeof(to->gid));
	to->class_flow = be32_to_cpu(info.redirect_tcslfl);
	to->sl = (to->class_flow >> 20) & 0xf;
	to->lid = be16_to_cpu(info.redirect_lid);
	to->qp = be32_to_cpu(info.redirect_qp) & 0xffffff;
	to->qkey = be32_to_cpu(info.redirect_qkey);
	to->pkey = be16_to_cpu(info.redirect_pkey);
}

static void read_omni_path(struct redirect *to, const struct opa_class_port_info *info)
{
	memcpy(to->gid.raw, info->redirect_gid, sizeof(to->gid));
	to->class_flow = be32_to_cpu(info->redirect_tc_fl);
	to->sl = be32_to_cpu(info->redirect_sl_qp) >> 27;
	to->lid = be32_to_cpu(info->redirect_lid);
	to->qp = be32_to_cpu(info->redirect_sl_qp) & 0xffffff;
	to->qkey = be32_to_cpu(info->redirect_qkey);
	to->pkey = be16_to_cpu(info->redirect_pkey);
}

/* Returns false if @response does not lead anywhere that we can send to. */
bool iba_redirect_parse(struct iba_addr *addr, struct iba_port *port,
			const IBT_DGRM_ELEMENT *response)
{
	/* A first datagram is backed by a whole MAD, so a short one reads as zeros. */
	const MAD *mad = GsiDgrmGetRecvMad(response);
	const void *attribute = (const void *)mad + attribute_offset(&mad->common);
	IBT_DGRM_ELEMENT target = *response;
	struct redirect to;

	if (mad->common.AttributeID != MCLASS_ATTRIB_ID_CLASS_PORT_INFO)
		return false;
	if (mad->common.BaseVersion == STL_BASE_VERSION)
		read_omni_path(&to, attribute);
	else
		read_infiniband(&to, attribute);

	/* We send with the well-known Q_Key and no other. */
	if (to.qkey && to.qkey != QP1_WELL_KNOWN_Q_KEY)
		return false;
	if (to.pkey && ib_find_cached_pkey(port->device, port->num, to.pkey, &target.PkeyIndex))
		return false;

	target.RemoteLID = to.lid;
	target.RemoteQP = to.qp;
	target.ServiceLevel = to.sl;
	target.GlobalRoute = !rdma_is_zero_gid(&to.gid);
	target.GRHInfo.DestGID = iba_gid_to_host(&to.gid);
	target.GRHInfo.TrafficClass = to.class_flow >> 24;
	target.GRHInfo.FlowLabel = to.class_flow & 0xfffff;
	target.GRHInfo.HopLimit = U8_MAX;
	return !iba_addr_from_element(addr, port, &target);
}
