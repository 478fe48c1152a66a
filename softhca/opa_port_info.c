// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Omni-Path's PortInfo. What has no effect here reads back as it was last set,
 * because opa-fm compares the two. Every link is 4X at 25 Gb/s with eight lanes.
 */
#include <linux/bitfield.h>

#include "internal.h"

#define DATA_VLS		8
#define VL_ARBITRATION_ENTRIES	16
#define RESPONSE_TIME		18	/* about 1 s */
#define NEIGHBOUR_IS_ADAPTER	0
#define NEIGHBOUR_NORMAL	BIT(4)
#define CONFIGURATION_STARTED	BIT(5)
/* A buffer unit has 8 << 3 bytes. The sizes below are in these units. */
#define BUFFER_UNIT		3
#define BUFFER_SPACE		2176
#define VL15_BUFFER		68
#define REPLAY_DEPTH		128

void softhca_opa_get_port_info(const struct iba_softhca_port *port, struct opa_port_info *info)
{
	const struct softhca_end *end = &port->end;
	u32 credit_rate;

	*info = port->opa_sma->last_set;
	info->lid = cpu_to_be32(end->config.lid);
	info->sm_lid = cpu_to_be32(end->config.sm_lid);
	info->subnet_prefix = cpu_to_be64(end->config.subnet_prefix);
	info->mkeyprotect_lmc = (info->mkeyprotect_lmc & ~OPA_PI_MASK_LMC) | end->config.lmc;
	info->smsl = end->config.sm_sl;
	info->clientrereg_subnettimeout &= ~OPA_PI_MASK_CLIENT_REREGISTER;
	info->ib_cap_mask = cpu_to_be32(end->cap_mask);
	info->opa_cap_mask = 0;
	info->resptimevalue = RESPONSE_TIME;
	info->local_port_num = port->num;
	softhca_opa_get_port_states(port, &info->port_states);

	/* The cable is part of the adapter, so there is no CableInfo to ask for. */
	info->port_phys_conf = OPA_PORT_PHYS_CONF_FIXED;
	info->neigh_node_guid = cpu_to_be64(port->neighbour->node->guid);
	info->neigh_port_num = port->neighbour->num;
	info->port_neigh_mode = NEIGHBOUR_IS_ADAPTER;

	info->link_speed.supported = cpu_to_be16(OPA_LINK_SPEED_25G);
	info->link_speed.enabled = info->link_speed.supported;
	info->link_speed.active = info->link_speed.supported;
	info->link_width.supported = cpu_to_be16(OPA_LINK_WIDTH_4X);
	info->link_width.enabled = info->link_width.supported;
	info->link_width.active = info->link_width.supported;
	info->link_width_downgrade.supported = info->link_width.supported;
	info->link_width_downgrade.enabled = info->link_width.supported;
	info->link_width_downgrade.tx_active = info->link_width.supported;
	info->link_width_downgrade.rx_active = info->link_width.supported;
	info->port_link_mode =
		cpu_to_be16(FIELD_PREP(OPA_PI_MASK_PORT_LINK_SUPPORTED, OPA_PORT_LINK_MODE_OPA) |
			    FIELD_PREP(OPA_PI_MASK_PORT_LINK_ENABLED, OPA_PORT_LINK_MODE_OPA) |
			    FIELD_PREP(OPA_PI_MASK_PORT_LINK_ACTIVE, OPA_PORT_LINK_MODE_OPA));
	info->port_packet_format.supported = cpu_to_be16(OPA_PORT_PACKET_FORMAT_9B);
	info->port_packet_format.enabled = info->port_packet_format.supported;

	info->mtucap = IB_MTU_2048;
	info->vl.cap = DATA_VLS;
	info->vl.arb_high_cap = VL_ARBITRATION_ENTRIES;
	info->vl.arb_low_cap = VL_ARBITRATION_ENTRIES;
	credit_rate = be32_to_cpu(info->buffer_units) & OPA_PI_MASK_BUF_UNIT_VL15_CREDIT_RATE;
	info->buffer_units = cpu_to_be32(FIELD_PREP(OPA_PI_MASK_BUF_UNIT_VL15_INIT, VL15_BUFFER) |
					 credit_rate | BUFFER_UNIT);
	info->overall_buffer_space = cpu_to_be16(BUFFER_SPACE);
	info->replay_depth.buffer = REPLAY_DEPTH;
}

void softhca_opa_get_port_states(const struct iba_softhca_port *port,
				 struct opa_port_states *states)
{
	u8 physical = port->end.state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
							IB_PORT_PHYS_STATE_LINK_UP;

	*states = (struct opa_port_states) {
		.portphysstate_portstate = FIELD_PREP(OPA_PI_MASK_PORT_PHYSICAL_STATE, physical) |
					   port->end.state,
	};
	if (port->neighbour->end.state >= IB_PORT_ARMED)
		states->ledenable_offlinereason |= NEIGHBOUR_NORMAL;
	if (port->opa_sma->configuration_started)
		states->ledenable_offlinereason |= CONFIGURATION_STARTED;
}

/* These return the MAD status. */
u16 softhca_opa_set_port_states(struct iba_softhca_port *port, const struct opa_port_states *states)
{
	return softhca_sma_set_state(port, &port->end,
				     states->portphysstate_portstate & OPA_PI_MASK_PORT_STATE);
}

u16 softhca_opa_set_port_info(struct iba_softhca_port *port, const struct opa_port_info *info)
{
	struct iba_softhca_port_config config = port->end.config;

	config.subnet_prefix = be64_to_cpu(info->subnet_prefix);
	config.lid = be32_to_cpu(info->lid);
	config.sm_lid = be32_to_cpu(info->sm_lid);
	config.lmc = info->mkeyprotect_lmc & OPA_PI_MASK_LMC;
	config.sm_sl = info->smsl & OPA_PI_MASK_SMSL;
	config.subnet_timeout = info->clientrereg_subnettimeout & OPA_PI_MASK_SUBNET_TIMEOUT;
	/* An extended LID needs the 16B packet format, which the port does not offer. */
	if (max(config.lid, config.sm_lid) >= SOFTHCA_LID_LIMIT || config.lmc > 7)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	port->opa_sma->last_set = *info;
	softhca_port_configure(port, &config);
	if (info->clientrereg_subnettimeout & OPA_PI_MASK_CLIENT_REREGISTER)
		softhca_port_event(port, IB_EVENT_CLIENT_REREGISTER);
	return softhca_opa_set_port_states(port, &info->port_states);
}
