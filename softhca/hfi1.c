// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Two Omni-Path adapters that are cabled back to back, and pose as hfi1 devices.
 *
 * opa-fm and its tools open a port through libibverbs, only to hear of its
 * events. So a user context can be made, and holds nothing.
 */
#include "internal.h"

/* What libibverbs' provider for hfi1 accepts. */
#define HFI1_UVERBS_ABI		2

struct softhca_ucontext {
	struct ib_ucontext ibucontext;
};

static int softhca_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void softhca_dealloc_ucontext(struct ib_ucontext *context)
{
}

const struct ib_device_ops softhca_hfi1_ops = {
	.driver_id = RDMA_DRIVER_HFI1,
	.uverbs_abi_ver = HFI1_UVERBS_ABI,

	.alloc_ucontext = softhca_alloc_ucontext,
	.dealloc_ucontext = softhca_dealloc_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, softhca_ucontext, ibucontext),
};

/* Cable @port to the fabric's other such port, once there is one. */
void softhca_hfi1_add(struct iba_softhca_port *port)
{
	struct iba_softhca_fabric *fabric = port->fabric;
	struct iba_softhca_port *other;

	port->opa_sma = &fabric->opa_smas[0];
	for (other = fabric->ports; other < port; other++) {
		if (!other->node->hfi1)
			continue;
		port->opa_sma = &fabric->opa_smas[1];
		port->neighbour = other;
		other->neighbour = port;
	}
}

/* With no switch, an SMP goes to its own port or to the other. ib_mad moves the hop pointer. */
void softhca_hfi1_smp(struct iba_softhca_packet *packet)
{
	struct iba_softhca_port *from = packet->from, *to = from->neighbour;
	u32 base_lid = packet->dlid & ~softhca_path_mask(from);

	lockdep_assert_held(&from->fabric->lock);
	if (from->end.state == IB_PORT_DOWN || packet->dest_qp || !packet->dlid)
		return;

	if (packet->dlid == be32_to_cpu(OPA_LID_PERMISSIVE))
		packet->slid = SOFTHCA_LID_PERMISSIVE;
	else if (base_lid == from->end.config.lid)
		to = from;
	else if ((packet->dlid & ~softhca_path_mask(to)) != to->end.config.lid)
		return;
	softhca_port_receive(to, packet);
}
