// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The switch: forwarding by LID and by directed route, and its trap.
 *
 * It finds a LID by asking the ports, not from the table that a subnet manager
 * writes, so that a fabric works without one.
 */
#include "internal.h"

#define TRAP_LINK_STATE_CHANGE	128
#define NOTICE_GENERIC_URGENT	0x81

static struct iba_softhca_port *switch_find_lid(struct iba_softhca_fabric *fabric, u32 lid,
						bool opa, enum ib_port_state least)
{
	struct iba_softhca_port *port;

	for (port = fabric->ports; lid && port < fabric->ports + fabric->nports; port++)
		if ((lid & ~softhca_path_mask(port)) == port->end.config.lid &&
		    port->node->opa == opa && port->end.state >= least)
			return port;
	return NULL;
}

/* Returns -EHOSTUNREACH if the packet reaches no port, or else what that port made of it. */
int softhca_switch_forward(const struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *from = packet->from;
	struct iba_softhca_port *to;

	to = switch_find_lid(from->fabric, packet->dlid, from->node->opa, IB_PORT_ARMED);
	if (!to || !packet->dest_qp)
		return -EHOSTUNREACH;
	return softhca_port_receive(to, packet);
}

static void switch_send_out(struct iba_softhca_fabric *fabric, u8 port_num,
			    const struct iba_softhca_packet *packet)
{
	if (port_num && port_num <= fabric->nports &&
	    fabric->ports[port_num - 1].switch_end.state != IB_PORT_DOWN)
		softhca_port_receive(&fabric->ports[port_num - 1], packet);
}

static void switch_answer(struct iba_softhca_packet *packet)
{
	struct ib_smp *smp = packet->data;

	if (smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET)
		return;
	softhca_switch_sma(packet->from, smp);
	swap(packet->slid, packet->dlid);
	switch_send_out(packet->from->fabric, softhca_switch_port_num(packet->from), packet);
}

/*
 * ib_mad moves the hop pointer at the adapters. The switch is hop 1 of every
 * route, and the adapter beyond it hop 2.
 */
static void switch_route_directed(struct iba_softhca_packet *packet)
{
	struct iba_softhca_fabric *fabric = packet->from->fabric;
	struct ib_smp *smp = packet->data;

	packet->slid = SOFTHCA_LID_PERMISSIVE;
	packet->dlid = SOFTHCA_LID_PERMISSIVE;
	if (ib_get_smp_direction(smp)) {
		if (smp->hop_ptr-- == 2)
			switch_send_out(fabric, smp->return_path[1], packet);
	} else if (smp->hop_ptr == 1) {
		smp->return_path[1] = softhca_switch_port_num(packet->from);
		if (smp->hop_cnt == 1) {
			switch_answer(packet);
		} else {
			smp->hop_ptr++;
			switch_send_out(fabric, smp->initial_path[2], packet);
		}
	}
}

static void switch_route_by_lid(struct iba_softhca_fabric *fabric,
				const struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *to = switch_find_lid(fabric, packet->dlid, false, IB_PORT_INIT);

	if (to)
		softhca_port_receive(to, packet);
}

void softhca_switch_smp(struct iba_softhca_packet *packet)
{
	struct iba_softhca_fabric *fabric = packet->from->fabric;
	const struct ib_smp *smp = packet->data;

	lockdep_assert_held(&fabric->lock);
	if (packet->from->switch_end.state == IB_PORT_DOWN || packet->dest_qp ||
	    packet->len != sizeof(*smp))
		return;

	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		switch_route_directed(packet);
	else if (packet->dlid && packet->dlid == fabric->sw.port0.config.lid)
		switch_answer(packet);
	else
		switch_route_by_lid(fabric, packet);
}

/* The trap is sent once. A subnet manager that misses it finds the flag on its next sweep. */
void softhca_switch_link_changed(struct iba_softhca_fabric *fabric)
{
	const struct iba_softhca_port_config *config = &fabric->sw.port0.config;
	__be16 lid = cpu_to_be16(config->lid);
	struct ib_mad_notice_attr notice = {
		.generic_type = NOTICE_GENERIC_URGENT,
		.prod_type_lsb = cpu_to_be16(RDMA_NODE_IB_SWITCH),
		.trap_num = cpu_to_be16(TRAP_LINK_STATE_CHANGE),
		.issuer_lid = lid,
	};
	struct ib_smp smp = {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = cpu_to_be64(++fabric->sw.trap_tid),
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct iba_softhca_packet packet = {
		.slid = config->lid,
		.dlid = config->sm_lid,
		.len = sizeof(smp),
		.data = &smp,
	};

	lockdep_assert_held(&fabric->lock);
	fabric->sw.port_state_changed = true;
	memcpy(notice.details.raw_data.details, &lid, sizeof(lid));
	memcpy(smp.data, &notice, sizeof(smp.data));
	switch_route_by_lid(fabric, &packet);
}
