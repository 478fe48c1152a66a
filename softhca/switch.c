// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The switches: forwarding by LID and by directed route, and their trap.
 *
 * They find a LID by asking the ports, not from the tables that a subnet manager
 * writes, so that a fabric works without one. In a tree there is only one route.
 */
#include "internal.h"

#define TRAP_LINK_STATE_CHANGE	128
#define NOTICE_GENERIC_URGENT	0x81

/* The host's switch has the @id 0. */
void softhca_switch_init(struct softhca_switch *sw, struct iba_softhca_fabric *fabric, int id)
{
	sw->node = (struct softhca_node) {
		.fabric = fabric,
		.as_switch = sw,
		.id = id,
		.guid = SOFTHCA_SWITCH_GUIDS | id << 16 | fabric->id,
		.deviceless = true,
	};
	softhca_port_init(&sw->port0, &sw->node, 0);
	sw->port0.sw = sw;
	sw->port0.end.state = IB_PORT_ACTIVE;
	sw->port0.end.cap_mask = IB_PORT_TRAP_SUP;
	sw->links[0] = &sw->port0;
}

/* Cable @port to the next port of @sw. */
void softhca_switch_attach(struct softhca_switch *sw, struct iba_softhca_port *port)
{
	port->sw = sw;
	port->switch_port_num = ++sw->nlinks;
	sw->links[sw->nlinks] = port;
}

static bool port_has_lid(const struct iba_softhca_port *port, u32 lid, bool opa,
			 enum ib_port_state least)
{
	return (lid & ~softhca_path_mask(port)) == port->end.config.lid &&
	       port->node->opa == opa && port->end.state >= least;
}

static struct iba_softhca_port *switch_find_lid(struct iba_softhca_fabric *fabric, u32 lid,
						bool opa, enum ib_port_state least)
{
	struct iba_softhca_port *port;

	if (!lid)
		return NULL;
	for (port = fabric->ports; port < fabric->ports + fabric->nports; port++)
		if (port_has_lid(port, lid, opa, least))
			return port;

	if (fabric->far.by_lid && lid < SOFTHCA_LID_LIMIT)
		port = fabric->far.by_lid[lid];
	else
		port = &fabric->sw.port0;
	return port && port_has_lid(port, lid, opa, least) ? port : NULL;
}

/* Count a packet on the links between two switches. */
static void switch_count_uplinks(struct softhca_switch *from, struct softhca_switch *to,
				 const struct iba_softhca_packet *packet)
{
	if (from->node.id) {
		from->uplink.counters.sent++;
		from->uplink.sent_words += softhca_packet_words(packet);
	}
	if (to->node.id)
		softhca_port_count(&to->uplink, packet, 0);
}

/* Returns -EHOSTUNREACH if the packet reaches no port, or else what that port made of it. */
int softhca_switch_forward(const struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *from = packet->from, *to;
	struct iba_softhca_fabric *fabric = from->fabric;

	to = switch_find_lid(fabric, packet->dlid, from->node->opa, IB_PORT_ARMED);
	if (!to || !packet->dest_qp)
		return -EHOSTUNREACH;
	if (unlikely(from->sw != to->sw))
		switch_count_uplinks(from->sw, to->sw, packet);
	if (unlikely(to->node->deviceless || READ_ONCE(fabric->agent_service_us)))
		return softhca_agent_receive(to, packet);
	return softhca_port_receive(to, packet);
}

/*
 * Answer an SMP in the name of a switch or a far adapter. No link can have changed
 * since it came, so the reply goes straight to its sender.
 */
static void switch_answer(struct softhca_node *node, u8 arrival_port,
			  struct iba_softhca_packet *packet)
{
	struct ib_smp *smp = packet->data;

	if (smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET)
		return;
	if (node->as_switch)
		softhca_switch_sma(node->as_switch, arrival_port, smp);
	else
		softhca_far_sma(node->ports, smp);
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->hop_ptr = 1;
	swap(packet->slid, packet->dlid);
	softhca_port_receive(packet->from, packet);
}

/*
 * Take an SMP from node to node. On the way out the hop pointer is the number of the
 * node that has it; on the way back, one more. ib_mad moves it at the host's adapters.
 */
static void switch_route_directed(struct iba_softhca_packet *packet)
{
	struct softhca_node *node = &packet->from->sw->node;
	u8 in = packet->from->switch_port_num, out;
	struct ib_smp *smp = packet->data;
	struct iba_softhca_port *link;
	struct softhca_switch *sw;

	packet->slid = SOFTHCA_LID_PERMISSIVE;
	packet->dlid = SOFTHCA_LID_PERMISSIVE;
	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS)
		return;

	do {
		if (!smp->hop_ptr || smp->hop_ptr > smp->hop_cnt)
			return;
		if (ib_get_smp_direction(smp)) {
			out = smp->return_path[--smp->hop_ptr];
		} else {
			smp->return_path[smp->hop_ptr] = in;
			if (smp->hop_ptr == smp->hop_cnt) {
				switch_answer(node, in, packet);
				return;
			}
			out = smp->initial_path[++smp->hop_ptr];
		}

		sw = node->as_switch;
		if (!sw || !out || out > sw->nlinks ||
		    softhca_switch_end(sw, out)->state == IB_PORT_DOWN)
			return;
		link = sw->links[out];
		node = link == &sw->uplink ? &link->sw->node : link->node;
		in = link == &sw->uplink ? link->switch_port_num : link->num;
	} while (node->deviceless);

	softhca_port_receive(link, packet);
}

void softhca_switch_smp(struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *from = packet->from, *to;
	const struct ib_smp *smp = packet->data;

	lockdep_assert_held(&from->fabric->lock);
	if (from->switch_end.state == IB_PORT_DOWN || packet->dest_qp ||
	    packet->len != sizeof(*smp))
		return;
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		switch_route_directed(packet);
		return;
	}

	to = switch_find_lid(from->fabric, packet->dlid, false, IB_PORT_INIT);
	if (!to)
		return;
	if (to->node->deviceless)
		switch_answer(to->node, to->sw == from->sw ? from->switch_port_num : SOFTHCA_UPLINK,
			      packet);
	else
		softhca_port_receive(to, packet);
}

/* The trap is sent once. A subnet manager that misses it finds the flag on its next sweep. */
void softhca_switch_link_changed(struct softhca_switch *sw)
{
	const struct iba_softhca_port_config *config = &sw->port0.end.config;
	struct iba_softhca_fabric *fabric = sw->node.fabric;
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
		.tid = cpu_to_be64(++sw->trap_tid),
		.attr_id = IB_SMP_ATTR_NOTICE,
	};
	struct iba_softhca_packet packet = {
		.slid = config->lid,
		.dlid = config->sm_lid,
		.len = sizeof(smp),
		.data = &smp,
	};
	struct iba_softhca_port *to;

	lockdep_assert_held(&fabric->lock);
	sw->port_state_changed = true;
	memcpy(notice.details.raw_data.details, &lid, sizeof(lid));
	memcpy(smp.data, &notice, sizeof(smp.data));
	to = switch_find_lid(fabric, config->sm_lid, false, IB_PORT_INIT);
	if (to)
		softhca_port_receive(to, &packet);
}
