// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a send to the switch: the packet's headers, the hook, faults and delay. */
#include <linux/hash.h>
#include <linux/slab.h>
#include <rdma/ib_hdrs.h>
#include <rdma/opa_addr.h>

#include "internal.h"

#define PPM			1000000
#define DEFAULT_REORDER_US	500
/* Packets that can be held back at once; more are lost. */
#define MAX_DELAYED		65536
/* Packets let go in one timer interrupt. */
#define RELEASE_BUDGET		256
/* A GRH's length covers the BTH, the DETH and the ICRC too. */
#define GRH_PAYLOAD_OVERHEAD	(IB_BTH_BYTES + IB_DETH_BYTES + IB_ICRC_BYTES)
/* The CRC and the tail byte of an Omni-Path packet with extended LIDs. */
#define EXTENDED_TAIL_BYTES	5

struct softhca_delayed {
	struct timerqueue_node node;
	struct iba_softhca_port *agent;	/* whose agent has it, or NULL if it is on its way */
	struct iba_softhca_packet packet;
	u8 data[];
};

static void wire_deliver(const struct iba_softhca_packet *packet)
{
	if (softhca_switch_forward(packet) == -EHOSTUNREACH)
		packet->from->counters.unroutable++;
}

static enum hrtimer_restart wire_delay_timer(struct hrtimer *timer)
{
	struct iba_softhca_fabric *fabric =
		container_of(timer, struct iba_softhca_fabric, delay_timer);
	unsigned int budget = RELEASE_BUDGET;
	struct timerqueue_node *node;
	ktime_t now = ktime_get();
	unsigned long flags;

	spin_lock_irqsave(&fabric->wire_lock, flags);
	spin_lock(&fabric->lock);
	while ((node = timerqueue_getnext(&fabric->delayed)) && node->expires <= now && budget--) {
		struct softhca_delayed *delayed = container_of(node, struct softhca_delayed, node);

		timerqueue_del(&fabric->delayed, node);
		fabric->ndelayed--;
		if (delayed->agent)
			softhca_agent_serve(delayed->agent, &delayed->packet);
		else
			wire_deliver(&delayed->packet);
		kfree(delayed);
	}
	if (node)
		hrtimer_start(timer, max(node->expires, ktime_add_us(ktime_get(), 10)),
			      HRTIMER_MODE_ABS);
	spin_unlock(&fabric->lock);
	spin_unlock_irqrestore(&fabric->wire_lock, flags);
	return HRTIMER_NORESTART;
}

/* Keep a copy of @packet, then give it to @agent or else to the switch. False if out of room. */
bool softhca_wire_hold(const struct iba_softhca_packet *packet, struct iba_softhca_port *agent,
		       ktime_t until)
{
	struct iba_softhca_fabric *fabric = packet->from->fabric;
	struct softhca_delayed *delayed = NULL;

	if (fabric->ndelayed < MAX_DELAYED)
		delayed = kmalloc(struct_size(delayed, data, packet->len),
				  GFP_ATOMIC | __GFP_NOWARN);
	if (!delayed)
		return false;
	delayed->agent = agent;
	delayed->packet = *packet;
	delayed->packet.data = memcpy(delayed->data, packet->data, packet->len);
	timerqueue_init(&delayed->node);
	delayed->node.expires = until;

	fabric->ndelayed++;
	if (timerqueue_add(&fabric->delayed, &delayed->node))
		hrtimer_start(&fabric->delay_timer, until, HRTIMER_MODE_ABS);
	return true;
}

static u32 wire_random_below(struct iba_softhca_fabric *fabric, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(&fabric->random), limit);
}

static bool wire_chance(struct iba_softhca_fabric *fabric, u32 ppm)
{
	return ppm && wire_random_below(fabric, PPM) < ppm;
}

static void wire_carry(const struct iba_softhca_packet *packet, u64 delay_us)
{
	struct iba_softhca_fabric *fabric = packet->from->fabric;
	const struct iba_softhca_faults *faults = &fabric->faults;

	delay_us += faults->delay_us;
	if (wire_chance(fabric, faults->reorder_ppm))
		delay_us += 1 + wire_random_below(fabric, faults->reorder_us ?: DEFAULT_REORDER_US);
	if (!delay_us)
		wire_deliver(packet);
	else if (!softhca_wire_hold(packet, NULL, ktime_add_us(ktime_get(), delay_us)))
		packet->from->counters.lost++;
}

/* The hook runs without the fabric's lock, so that it can inject. */
static enum iba_softhca_verdict wire_run_hook(struct iba_softhca_fabric *fabric,
					      struct iba_softhca_packet *packet)
	__must_hold(&fabric->lock)
{
	struct iba_softhca_port *from = packet->from;
	enum iba_softhca_verdict verdict;

	if (likely(!fabric->hook))
		return IBA_SOFTHCA_PASS;

	spin_unlock(&fabric->lock);
	verdict = fabric->hook(fabric->hook_context, packet);
	spin_lock(&fabric->lock);

	packet->from = from;
	return packet->len <= IBA_SOFTHCA_MTU ? verdict : IBA_SOFTHCA_DROP;
}

/* Send a packet of any queue pair but QP0, whose data is in the fabric's frame. */
void softhca_wire_send_gsi(struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *port = packet->from;
	struct iba_softhca_fabric *fabric = port->fabric;
	enum iba_softhca_verdict verdict;
	u32 delay_us;

	port->counters.sent++;
	port->sent_words += softhca_packet_words(packet);
	if (port->end.state != IB_PORT_ACTIVE) {
		port->counters.unroutable++;
		return;
	}
	verdict = wire_run_hook(fabric, packet);
	if (verdict == IBA_SOFTHCA_DROP || wire_chance(fabric, fabric->faults.loss_ppm)) {
		port->counters.lost++;
		return;
	}
	delay_us = verdict == IBA_SOFTHCA_DELAY ? packet->delay_us : 0;
	wire_carry(packet, delay_us);
	if (verdict == IBA_SOFTHCA_DUPLICATE || wire_chance(fabric, fabric->faults.duplicate_ppm)) {
		port->counters.duplicated++;
		wire_carry(packet, delay_us);
	}
}

static void wire_add_grh(struct iba_softhca_packet *packet, const struct ib_global_route *route)
{
	struct ib_grh *grh = &packet->grh;

	packet->has_grh = true;
	grh->version_tclass_flow = cpu_to_be32(IB_GRH_VERSION << IB_GRH_VERSION_SHIFT |
					       route->traffic_class << IB_GRH_TCLASS_SHIFT |
					       (route->flow_label & IB_GRH_FLOW_MASK));
	grh->paylen = cpu_to_be16(ALIGN(packet->len, 4) + GRH_PAYLOAD_OVERHEAD);
	grh->next_hdr = IB_GRH_NEXT_HDR;
	grh->hop_limit = route->hop_limit;
	grh->dgid = route->dgid;
	softhca_port_gid(packet->from, route->sgid_index, &grh->sgid);
}

/* hfi1 hands a packet for its own port over in memory, with a GRH that it mends. */
static void wire_loop_extended(struct iba_softhca_packet *packet, struct ib_global_route route)
{
	route.sgid_index = route.sgid_index ?: OPA_GID_INDEX;
	if (ib_is_opa_gid(&route.dgid))
		route.dgid.global.interface_id = cpu_to_be64(iba_softhca_port_guid(packet->from));
	wire_add_grh(packet, &route);
}

/*
 * hfi1's header for extended LIDs has no GRH. Nor has it a count of the padding
 * that ends the packet on a multiple of 8 bytes, so the receiver takes off as
 * much as a MAD of such a multiple has: it loses up to 3 bytes of any other, or
 * gains up to 4.
 */
static void wire_frame_extended(struct iba_softhca_packet *packet)
{
	u32 len = ALIGN(packet->len + EXTENDED_TAIL_BYTES, 8) - 8;

	if (len > packet->len)
		memset(packet->data + packet->len, 0, len - packet->len);
	packet->len = len;
}

/* Send the first @len bytes of the fabric's frame. */
void softhca_wire_send(struct softhca_qp *qp, const struct ib_ud_wr *wr, u32 len)
{
	const struct rdma_ah_attr *attr = &softhca_ah_of(wr->ah)->attr;
	struct iba_softhca_port *port = qp->port;
	const struct iba_softhca_port_config *config = &port->end.config;
	u16 pkey_index = softhca_qp_is_ud(qp) ? qp->pkey_index : wr->pkey_index;
	struct iba_softhca_packet packet = {
		.from = port,
		.slid = config->lid | (rdma_ah_get_path_bits(attr) & softhca_path_mask(port)),
		.dlid = rdma_ah_get_dlid(attr),
		.src_qp = qp->ibqp.qp_num,
		.dest_qp = wr->remote_qpn,
		/* A Q_Key with the top bit set stands for the queue pair's own. */
		.qkey = wr->remote_qkey & IB_QP_SET_QKEY ? qp->qkey : wr->remote_qkey,
		/* No table holds key 0, so a bad index is sent and then refused. */
		.pkey = pkey_index < IBA_SOFTHCA_PKEYS ? config->pkeys[pkey_index] : 0,
		.sl = rdma_ah_get_sl(attr),
		.rate = rdma_ah_get_static_rate(attr),
		.len = len,
		.data = port->fabric->frame,
	};
	bool extended = port->node->opa && max(packet.slid, packet.dlid) >= SOFTHCA_LID_LIMIT;

	lockdep_assert_held(&port->fabric->wire_lock);
	if (extended && (packet.dlid & ~softhca_path_mask(port)) == config->lid)
		wire_loop_extended(&packet, *rdma_ah_read_grh(attr));
	else if (extended)
		wire_frame_extended(&packet);
	else if (rdma_ah_get_ah_flags(attr) & IB_AH_GRH)
		wire_add_grh(&packet, rdma_ah_read_grh(attr));

	if (packet.src_qp)
		softhca_wire_send_gsi(&packet);
	else if (port->node->hfi1)
		softhca_hfi1_smp(&packet);
	else
		softhca_switch_smp(&packet);
}

/**
 * iba_softhca_inject() - put a packet straight into a port
 * @port: the port that receives it
 * @packet: the packet, with any addresses. A zero dlid, pkey, qkey, src_qp or
 *	dest_qp stands for the port's LID, 0xffff, %IB_QP1_QKEY, 1 and 1.
 *
 * No hook or fault sees the packet, but the port checks it like any other.
 *
 * Context: Any context, a hook included.
 * Return: 0; -ENETDOWN if the port is not active; -ENOBUFS on an overrun;
 * -EMSGSIZE if the packet does not fit; -EACCES for a P_Key, Q_Key or DGID
 * that is refused; -ENXIO for a queue pair that the port does not have, or that
 * is in no state to receive.
 */
int iba_softhca_inject(struct iba_softhca_port *port, const struct iba_softhca_packet *packet)
{
	struct iba_softhca_packet copy = *packet;
	unsigned long flags;
	int err = -ENETDOWN;

	copy.pkey = copy.pkey ?: IB_DEFAULT_PKEY_FULL;
	copy.qkey = copy.qkey ?: IB_QP1_QKEY;
	copy.src_qp = copy.src_qp ?: 1;
	copy.dest_qp = copy.dest_qp ?: 1;

	spin_lock_irqsave(&port->fabric->lock, flags);
	copy.dlid = copy.dlid ?: port->end.config.lid;
	if (port->end.state == IB_PORT_ACTIVE)
		err = softhca_port_receive(port, &copy);
	spin_unlock_irqrestore(&port->fabric->lock, flags);
	return err;
}
EXPORT_SYMBOL(iba_softhca_inject);

/**
 * iba_softhca_set_faults() - choose what the fabric does to packets
 * @fabric: the fabric
 * @faults: the faults, or NULL for none
 *
 * Context: Any context.
 * Return: 0, or -EINVAL for a share above one million.
 */
int iba_softhca_set_faults(struct iba_softhca_fabric *fabric,
			   const struct iba_softhca_faults *faults)
{
	static const struct iba_softhca_faults none;
	unsigned long flags;

	faults = faults ?: &none;
	if (max3(faults->loss_ppm, faults->duplicate_ppm, faults->reorder_ppm) > PPM)
		return -EINVAL;

	spin_lock_irqsave(&fabric->lock, flags);
	fabric->faults = *faults;
	/* Spread the seed's bits: the generator's first values follow a small seed closely. */
	prandom_seed_state(&fabric->random, (faults->seed + 1) * GOLDEN_RATIO_64);
	spin_unlock_irqrestore(&fabric->lock, flags);
	return 0;
}
EXPORT_SYMBOL(iba_softhca_set_faults);

/**
 * iba_softhca_set_hook() - see, and decide on, each packet that is sent
 * @fabric: the fabric
 * @hook: the function, or NULL for none
 * @context: its first argument
 *
 * When this returns, the previous hook is not running and will not run again.
 *
 * Context: Any context but a hook.
 */
void iba_softhca_set_hook(struct iba_softhca_fabric *fabric, iba_softhca_hook_fn hook,
			  void *context)
{
	unsigned long flags;

	spin_lock_irqsave(&fabric->wire_lock, flags);
	fabric->hook = hook;
	fabric->hook_context = context;
	spin_unlock_irqrestore(&fabric->wire_lock, flags);
}
EXPORT_SYMBOL(iba_softhca_set_hook);

void softhca_wire_init(struct iba_softhca_fabric *fabric)
{
	spin_lock_init(&fabric->wire_lock);
	timerqueue_init_head(&fabric->delayed);
	hrtimer_setup(&fabric->delay_timer, wire_delay_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

void softhca_wire_exit(struct iba_softhca_fabric *fabric)
{
	struct timerqueue_node *node;

	hrtimer_cancel(&fabric->delay_timer);
	while ((node = timerqueue_getnext(&fabric->delayed))) {
		timerqueue_del(&fabric->delayed, node);
		kfree(container_of(node, struct softhca_delayed, node));
	}
}
