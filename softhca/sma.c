// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet management agents of the adapters and of the switches. A handler
 * takes the request's data, leaves the reply's in its place, and returns the
 * MAD status. Every link is 4X SDR with one data lane. M_Keys are not checked.
 */
#include <linux/bitfield.h>

#include "internal.h"

#define STATUS_BAD_ATTRIBUTE	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define STATUS_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

/* Many bytes of PortInfo hold two fields. */
#define HIGH			GENMASK(7, 4)
#define LOW			GENMASK(3, 0)
#define PORT_LMC		GENMASK(2, 0)
#define PORT_REREGISTER		BIT(7)
#define PORT_RESPONSE_TIME	18	/* about 1 s */

#define SWITCH_LIFE_TIME	GENMASK(7, 3)
#define SWITCH_STATE_CHANGED	BIT(2)
#define SWITCH_MULTICAST_LIDS	1024

/* The start of SwitchInfo; the rest is zero here. */
struct softhca_switch_info {
	__be16 linear_cap;
	__be16 random_cap;
	__be16 multicast_cap;
	__be16 linear_top;
	u8 default_ports[3];
	u8 life_time_state_changed;
};

static_assert(sizeof(struct ib_port_info) <= IB_SMP_DATA_SIZE);
static_assert(sizeof(struct softhca_switch_info) == 12);

static bool smp_is_set(const struct ib_smp *smp)
{
	return smp->method == IB_MGMT_METHOD_SET;
}

static void smp_put(struct ib_smp *smp, const void *data, size_t len)
{
	memcpy_and_pad(smp->data, sizeof(smp->data), data, len, 0);
}

static u16 smp_put_read_only(struct ib_smp *smp, const void *data, size_t len)
{
	smp_put(smp, data, len);
	return smp_is_set(smp) ? STATUS_BAD_ATTRIBUTE : 0;
}

void softhca_smp_make_reply(struct ib_smp *smp, u16 status)
{
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = cpu_to_be16(status);
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->status |= IB_SMP_DIRECTION;
}

static u16 sma_node_info(struct ib_smp *smp, u8 type, u8 nports, u64 node_guid,
			 u64 port_guid, u8 arrival_port)
{
	const struct ib_node_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = 1,
		.node_type = type,
		.num_ports = nports,
		.sys_guid = cpu_to_be64(node_guid),
		.node_guid = cpu_to_be64(node_guid),
		.port_guid = cpu_to_be64(port_guid),
		.partition_cap = cpu_to_be16(IBA_SOFTHCA_PKEYS),
		.local_port_num = arrival_port,
	};

	return smp_put_read_only(smp, &info, sizeof(info));
}

static void sma_get_port_info(struct ib_smp *smp, const struct softhca_end *end, u8 arrival_port)
{
	u8 physical = end->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
						   IB_PORT_PHYS_STATE_LINK_UP;
	struct ib_port_info info = end->last_set;

	info.gid_prefix = cpu_to_be64(end->config.subnet_prefix);
	info.lid = cpu_to_be16(end->config.lid);
	info.sm_lid = cpu_to_be16(end->config.sm_lid);
	info.cap_mask = cpu_to_be32(end->cap_mask);
	info.local_port_num = arrival_port;
	info.link_width_enabled = IB_WIDTH_4X;
	info.link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X;
	info.link_width_active = IB_WIDTH_4X;
	info.linkspeed_portstate = FIELD_PREP(HIGH, IB_SPEED_SDR) | end->state;
	info.portphysstate_linkdown = FIELD_PREP(HIGH, physical) | IB_PORT_PHYS_STATE_POLLING;
	info.mkeyprot_resv_lmc = (info.mkeyprot_resv_lmc & ~PORT_LMC) | end->config.lmc;
	info.linkspeedactive_enabled = FIELD_PREP(HIGH, IB_SPEED_SDR) | IB_SPEED_SDR;
	info.neighbormtu_mastersmsl = FIELD_PREP(HIGH, IB_MTU_2048) | end->config.sm_sl;
	info.vlcap_inittype = FIELD_PREP(HIGH, 1);
	info.inittypereply_mtucap = IB_MTU_2048;
	info.operationalvl_pei_peo_fpi_fpo = FIELD_PREP(HIGH, 1);
	info.guid_cap = SOFTHCA_GIDS;
	info.clientrereg_resv_subnetto &= ~PORT_REREGISTER;
	info.resv_resptimevalue = PORT_RESPONSE_TIME;
	smp_put(smp, &info, sizeof(info));
}

/* Keep the PortInfo that is being set in @end, and give its addresses in @config. */
static u16 sma_take_port_info(const struct ib_smp *smp, struct softhca_end *end,
			      struct iba_softhca_port_config *config)
{
	struct ib_port_info info;

	memcpy(&info, smp->data, sizeof(info));
	*config = end->config;
	config->subnet_prefix = be64_to_cpu(info.gid_prefix);
	config->lid = be16_to_cpu(info.lid);
	config->sm_lid = be16_to_cpu(info.sm_lid);
	config->lmc = FIELD_GET(PORT_LMC, info.mkeyprot_resv_lmc);
	config->sm_sl = FIELD_GET(LOW, info.neighbormtu_mastersmsl);
	config->subnet_timeout = info.clientrereg_resv_subnetto & GENMASK(4, 0);
	if (max(config->lid, config->sm_lid) >= SOFTHCA_LID_LIMIT)
		return STATUS_BAD_VALUE;
	end->last_set = info;
	return 0;
}

static void sma_retrain(struct iba_softhca_port *port)
{
	if (port->cable_cut)
		return;
	WRITE_ONCE(port->cable_cut, true);
	softhca_port_update_link(port);
	WRITE_ONCE(port->cable_cut, false);
	softhca_port_update_link(port);
}

/* Move @end, which is either end of @port's link, to @state. Returns the MAD status. */
u16 softhca_sma_set_state(struct iba_softhca_port *port, struct softhca_end *end,
			  enum ib_port_state state)
{
	if (state == IB_PORT_NOP || state == end->state)
		return 0;
	if (state == IB_PORT_DOWN) {
		sma_retrain(port);
		return 0;
	}
	if ((state != IB_PORT_ARMED && state != IB_PORT_ACTIVE) || state != end->state + 1)
		return STATUS_BAD_VALUE;

	if (end == &port->end)
		softhca_port_set_state(port, state);
	else
		end->state = state;
	return 0;
}

/* Go to the state in the PortInfo that was just set. */
static u16 sma_set_state(struct iba_softhca_port *port, struct softhca_end *end)
{
	return softhca_sma_set_state(port, end, FIELD_GET(LOW, end->last_set.linkspeed_portstate));
}

/* Answer for @config's P_Key table, after changing it if this is a Set. */
static u16 sma_pkeys(struct ib_smp *smp, struct iba_softhca_port_config *config)
{
	__be16 table[IBA_SOFTHCA_PKEYS];
	unsigned int i;

	if (smp->attr_mod)
		return STATUS_BAD_VALUE;
	memcpy(table, smp->data, sizeof(table));
	for (i = 0; i < IBA_SOFTHCA_PKEYS; i++) {
		if (smp_is_set(smp))
			config->pkeys[i] = be16_to_cpu(table[i]);
		table[i] = cpu_to_be16(config->pkeys[i]);
	}
	smp_put(smp, table, sizeof(table));
	return 0;
}

static u16 adapter_set_port_info(struct iba_softhca_port *port, const struct ib_smp *smp)
{
	struct iba_softhca_port_config config;
	u16 status = sma_take_port_info(smp, &port->end, &config);

	if (status)
		return status;
	softhca_port_configure(port, &config);
	if (port->end.last_set.clientrereg_resv_subnetto & PORT_REREGISTER)
		softhca_port_event(port, IB_EVENT_CLIENT_REREGISTER);
	return sma_set_state(port, &port->end);
}

static u16 adapter_port_info(struct iba_softhca_port *arrival, struct ib_smp *smp)
{
	u32 port_num = be32_to_cpu(smp->attr_mod) & U8_MAX ?: arrival->num;
	struct iba_softhca_port *port;
	u16 status = 0;

	if (port_num > arrival->node->nports)
		return STATUS_BAD_VALUE;
	port = &arrival->node->ports[port_num - 1];
	if (smp_is_set(smp))
		status = adapter_set_port_info(port, smp);
	sma_get_port_info(smp, &port->end, arrival->num);
	return status;
}

static u16 adapter_pkeys(struct iba_softhca_port *port, struct ib_smp *smp)
{
	struct iba_softhca_port_config config = port->end.config;
	u16 status = sma_pkeys(smp, &config);

	softhca_port_configure(port, &config);
	return status;
}

static u16 adapter_guids(struct iba_softhca_port *port, struct ib_smp *smp)
{
	__be64 guids[SOFTHCA_GIDS];
	union ib_gid gid;
	unsigned int i;

	if (smp->attr_mod)
		return STATUS_BAD_VALUE;
	for (i = 0; i < SOFTHCA_GIDS; i++) {
		softhca_port_gid(port, i, &gid);
		guids[i] = gid.global.interface_id;
	}
	return smp_put_read_only(smp, guids, sizeof(guids));
}

static u16 adapter_attribute(const char description[IB_DEVICE_NODE_DESC_MAX],
			     struct iba_softhca_port *port, struct ib_smp *smp)
{
	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		return smp_put_read_only(smp, description, IB_DEVICE_NODE_DESC_MAX);
	case IB_SMP_ATTR_NODE_INFO:
		return sma_node_info(smp, RDMA_NODE_IB_CA, port->node->nports, port->node->guid,
				     iba_softhca_port_guid(port), port->num);
	case IB_SMP_ATTR_GUID_INFO:
		return adapter_guids(port, smp);
	case IB_SMP_ATTR_PORT_INFO:
		return adapter_port_info(port, smp);
	case IB_SMP_ATTR_PKEY_TABLE:
		return adapter_pkeys(port, smp);
	default:
		return STATUS_BAD_ATTRIBUTE;
	}
}

/* opa-fm first asks in InfiniBand's format, and goes on only if the node names Omni-Path's. */
static u16 adapter_opa_attribute(struct ib_device *ibdev, struct iba_softhca_port *port,
				 struct ib_smp *smp)
{
	struct ib_node_info *info = (struct ib_node_info *)smp->data;
	u16 status;

	if (smp->attr_id != IB_SMP_ATTR_NODE_INFO)
		return STATUS_BAD_ATTRIBUTE;
	status = adapter_attribute(ibdev->node_desc, port, smp);
	info->base_version = OPA_MGMT_BASE_VERSION;
	info->class_version = OPA_SM_CLASS_VERSION;
	return status;
}

/* SMInfo, traps and responses belong to a subnet manager on this port. */
static bool adapter_owns(const struct ib_mad_hdr *hdr)
{
	return (hdr->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
		hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) &&
	       (hdr->method == IB_MGMT_METHOD_GET || hdr->method == IB_MGMT_METHOD_SET) &&
	       hdr->attr_id != IB_SMP_ATTR_SM_INFO;
}

/* hfi1 has ib_mad's own answers sent with the limited management key, or else with key 1. */
static u16 adapter_opa_reply_pkey(struct iba_softhca_port *port)
{
	unsigned long flags;
	int index;

	spin_lock_irqsave(&port->fabric->lock, flags);
	index = softhca_port_find_pkey(port, IB_DEFAULT_PKEY_PARTIAL);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return index < 0 ? 1 : index;
}

int softhca_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			size_t *out_size, u16 *out_pkey_index)
{
	struct iba_softhca_port *port = softhca_port_of(ibdev, port_num);
	bool pma = softhca_pma_owns(port->node, &in->mad_hdr);
	bool sma = (!port->node->opa || port->node->hfi1) && adapter_owns(&in->mad_hdr);
	bool opa = port->node->opa && in->mad_hdr.base_version == OPA_MGMT_BASE_VERSION;
	struct ib_smp *smp = (struct ib_smp *)out;
	unsigned long irq_flags;

	if (opa)
		*out_pkey_index = adapter_opa_reply_pkey(port);
	if (!pma && !sma)
		return IB_MAD_RESULT_SUCCESS;

	/* On an Omni-Path port both buffers are of its full MAD size. */
	if (opa)
		memcpy_and_pad(out, sizeof(struct opa_mad), in, wc->byte_len - sizeof(*grh), 0);
	else
		*out = *in;
	spin_lock_irqsave(&port->fabric->lock, irq_flags);
	if (pma && opa)
		*out_size = softhca_opa_pma(port, (struct opa_mad *)out);
	else if (pma)
		softhca_pma(port->node, (struct ib_pma_mad *)out);
	else if (opa)
		*out_size = softhca_opa_sma(ibdev, port, (struct opa_smp *)out);
	else if (port->node->opa)
		softhca_smp_make_reply(smp, adapter_opa_attribute(ibdev, port, smp));
	else
		softhca_smp_make_reply(smp, adapter_attribute(ibdev->node_desc, port, smp));
	spin_unlock_irqrestore(&port->fabric->lock, irq_flags);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* Turn a Get or a Set for a far adapter into its reply. */
void softhca_far_sma(struct iba_softhca_port *port, struct ib_smp *smp)
{
	char description[IB_DEVICE_NODE_DESC_MAX] = {};

	snprintf(description, sizeof(description), "far%d", port->node->id);
	softhca_smp_make_reply(smp, adapter_attribute(description, port, smp));
}

static u16 switch_port_info(struct softhca_switch *sw, u8 arrival_port, struct ib_smp *smp)
{
	u32 port_num = be32_to_cpu(smp->attr_mod) & U8_MAX;
	struct iba_softhca_port_config config;
	struct softhca_end *end;
	u16 status = 0;

	if (port_num > sw->nlinks)
		return STATUS_BAD_VALUE;
	end = softhca_switch_end(sw, port_num);
	if (smp_is_set(smp)) {
		status = sma_take_port_info(smp, end, &config);
		if (!status && port_num)
			status = sma_set_state(sw->links[port_num], end);
		else if (!status)
			softhca_port_configure(&sw->port0, &config);
	}
	sma_get_port_info(smp, end, arrival_port);
	return status;
}

static u16 switch_description(const struct softhca_switch *sw, struct ib_smp *smp)
{
	char description[IB_DEVICE_NODE_DESC_MAX] = "softhca switch";

	if (sw->node.id)
		snprintf(description, sizeof(description), "softhca far switch %d", sw->node.id);
	return smp_put_read_only(smp, description, sizeof(description));
}

static u16 switch_info(struct softhca_switch *sw, struct ib_smp *smp)
{
	struct softhca_switch_info info;

	if (smp_is_set(smp)) {
		memcpy(&info, smp->data, sizeof(info));
		sw->lft_top = info.linear_top;
		sw->life_time = info.life_time_state_changed & SWITCH_LIFE_TIME;
		if (info.life_time_state_changed & SWITCH_STATE_CHANGED)
			sw->port_state_changed = false;
	}
	info = (struct softhca_switch_info) {
		.linear_cap = cpu_to_be16(sizeof(sw->lft)),
		.multicast_cap = cpu_to_be16(SWITCH_MULTICAST_LIDS),
		.linear_top = sw->lft_top,
		.life_time_state_changed = sw->life_time |
					   FIELD_PREP(SWITCH_STATE_CHANGED, sw->port_state_changed),
	};
	smp_put(smp, &info, sizeof(info));
	return 0;
}

static u16 switch_lft(struct softhca_switch *sw, struct ib_smp *smp)
{
	u32 block = be32_to_cpu(smp->attr_mod);

	if (block >= sizeof(sw->lft) / sizeof(smp->data))
		return STATUS_BAD_VALUE;
	if (smp_is_set(smp))
		memcpy(&sw->lft[block * sizeof(smp->data)], smp->data, sizeof(smp->data));
	smp_put(smp, &sw->lft[block * sizeof(smp->data)], sizeof(smp->data));
	return 0;
}

static u16 switch_attribute(struct softhca_switch *sw, u8 arrival_port, struct ib_smp *smp)
{
	u64 guid = sw->node.guid;
	__be64 wire_guid = cpu_to_be64(guid);

	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		return switch_description(sw, smp);
	case IB_SMP_ATTR_NODE_INFO:
		return sma_node_info(smp, RDMA_NODE_IB_SWITCH, sw->nlinks, guid, guid,
				     arrival_port);
	case IB_SMP_ATTR_SWITCH_INFO:
		return switch_info(sw, smp);
	case IB_SMP_ATTR_GUID_INFO:
		return smp_put_read_only(smp, &wire_guid, sizeof(wire_guid));
	case IB_SMP_ATTR_PORT_INFO:
		return switch_port_info(sw, arrival_port, smp);
	case IB_SMP_ATTR_PKEY_TABLE:
		return sma_pkeys(smp, &sw->port0.end.config);
	case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
		return switch_lft(sw, smp);
	case IB_SMP_ATTR_MCAST_FORWARD_TABLE:
		/* Accepted and not kept: management datagrams are never multicast. */
		return 0;
	default:
		return STATUS_BAD_ATTRIBUTE;
	}
}

/* Turn a Get or a Set for a switch into its reply. */
void softhca_switch_sma(struct softhca_switch *sw, u8 arrival_port, struct ib_smp *smp)
{
	softhca_smp_make_reply(smp, switch_attribute(sw, arrival_port, smp));
}
