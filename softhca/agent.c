// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The queue in front of each performance agent. A request keeps one of the agent's
 * buffers until it has been served, and they are served one after another.
 *
 * The fabric's timer does the serving. A switch or a far adapter then answers from
 * there, and a host adapter passes the request on to its QP1.
 */
#include "internal.h"

static bool agent_is_asked(const struct iba_softhca_port *port,
			   const struct iba_softhca_packet *packet)
{
	return packet->dest_qp == 1 && packet->len >= sizeof(struct ib_mad_hdr) &&
	       softhca_pma_owns(port->node, packet->data);
}

/* The checks that a QP1 would make, for a port that has none. */
static int agent_admit(const struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	if (!agent_is_asked(port, packet))
		return -ENXIO;
	if (packet->qkey != IB_QP1_QKEY || softhca_port_find_pkey(port, packet->pkey) < 0 ||
	    (packet->has_grh && !softhca_port_accepts_gid(port, &packet->grh.dgid)))
		return -EACCES;
	return packet->len == sizeof(struct ib_pma_mad) ? 0 : -EMSGSIZE;
}

static int agent_enqueue(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	u32 buffers = READ_ONCE(port->fabric->agent_buffers);
	struct softhca_node *node = port->node;
	ktime_t served = ktime_add_us(max(ktime_get(), node->agent_busy_until),
				      READ_ONCE(port->fabric->agent_service_us));

	if ((buffers && node->agent_requests >= buffers) ||
	    !softhca_wire_hold(packet, port, served))
		return -ENOBUFS;
	node->agent_requests++;
	node->agent_busy_until = served;
	return 0;
}

/* As softhca_port_receive(), but a request for the performance agent joins its queue. */
int softhca_agent_receive(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	int err;

	lockdep_assert_held(&port->fabric->lock);
	if (port->node->deviceless)
		return softhca_port_count(port, packet,
					  agent_admit(port, packet) ?: agent_enqueue(port, packet));
	if (!agent_is_asked(port, packet))
		return softhca_port_receive(port, packet);

	/* One that finds a buffer is counted when it gets to QP1. */
	err = agent_enqueue(port, packet);
	return err ? softhca_port_count(port, packet, err) : 0;
}

static void agent_answer(struct iba_softhca_port *port, const struct iba_softhca_packet *request)
{
	int pkey_index = softhca_port_find_pkey(port, request->pkey);
	struct iba_softhca_packet reply = *request;

	/* The port has left the partition meanwhile. */
	if (pkey_index < 0)
		return;
	reply.from = port;
	reply.pkey = port->end.config.pkeys[pkey_index];
	reply.data = memcpy(port->fabric->frame, request->data, request->len);
	swap(reply.slid, reply.dlid);
	swap(reply.src_qp, reply.dest_qp);
	swap(reply.grh.sgid, reply.grh.dgid);
	softhca_pma(port->node, reply.data);
	softhca_wire_send_gsi(&reply);
}

void softhca_agent_serve(struct iba_softhca_port *port, const struct iba_softhca_packet *request)
{
	lockdep_assert_held(&port->fabric->wire_lock);
	port->node->agent_requests--;
	if (port->node->deviceless)
		agent_answer(port, request);
	else if (port->end.state >= IB_PORT_ARMED)
		softhca_port_receive(port, request);
	else
		softhca_port_count(port, request, -ENETDOWN);
}

/**
 * iba_softhca_limit_agents() - make every performance agent as feeble as a real switch's
 * @fabric: the fabric
 * @buffers: the requests that an agent holds, with the one that it is serving; 0 for
 *	no limit. One more is dropped, and counted as an overrun.
 * @service_us: the time that it takes over each. With 0, a host adapter's agent has
 *	no queue, and so no limit.
 *
 * Context: Any context.
 */
void iba_softhca_limit_agents(struct iba_softhca_fabric *fabric, u32 buffers, u32 service_us)
{
	WRITE_ONCE(fabric->agent_buffers, buffers);
	WRITE_ONCE(fabric->agent_service_us, service_us);
}
EXPORT_SYMBOL(iba_softhca_limit_agents);
