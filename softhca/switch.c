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

static int switch_deliver(struct iba_softhca_fabric *fabric, bool opa,
			  const struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *to = switch_find_lid(fabric, packet->dlid, opa, IB_PORT_ARMED);

	if (!to || !packet->dest_qp)
		return -EHOSTUNREACH;
	return softhca_port_receive(to, packet);
}

/* The switch's QP1 is a full member of the default partition, and has one agent. */
static bool switch_pma_takes(const struct iba_softhca_packet *packet)
{
	const struct softhca_switch *sw = &packet->from->fabric->sw;

	return packet->dlid == sw->port0.config.lid && packet->dlid && sw->pma &&
	       !packet->from->node->opa && packet->dest_qp == 1 && packet->qkey == IB_QP1_QKEY &&
	       (packet->pkey == IB_DEFAULT_PKEY_FULL || packet->pkey == IB_DEFAULT_PKEY_PARTIAL) &&
	       packet->len == sizeof(struct ib_pma_mad) && softhca_pma_owns(packet->data);
}

/* The request is left as it is, because a duplicate of it may follow. */
static void switch_pma_answer(const struct iba_softhca_packet *request)
{
	struct iba_softhca_fabric *fabric = request->from->fabric;
	struct iba_softhca_packet reply = *request;
	struct ib_pma_mad mad;

	reply.data = memcpy(&mad, request->data, sizeof(mad));
	reply.pkey = IB_DEFAULT_PKEY_FULL;
	swap(reply.slid, reply.dlid);
	swap(reply.src_qp, reply.dest_qp);
	swap(reply.grh.sgid, reply.grh.dgid);
	softhca_switch_pma(fabric, &mad);
	switch_deliver(fabric, false, &reply);
}

/* Returns -EHOSTUNREACH if the packet reaches no port, or else what that port made of it. */
int softhca_switch_forward(const struct iba_softhca_packet *packet)
{
	if (!switch_pma_takes(packet))
		return switch_deliver(packet->from->fabric, packet->from->node->opa, packet);
	switch_pma_answer(packet);
	return 0;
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
