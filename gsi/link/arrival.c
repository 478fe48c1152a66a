// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Describing and checking a packet that has arrived.
 */
#include "gsi/base/trace.h"
#include "gsi/link/address.h"
#include "gsi/link/arrival.h"
#include "gsi/link/capture.h"

/* ib_mad checks the version and the class on QP1, but nobody does on a queue pair of ours. */
static bool arrival_is_mad(const struct iba_arrival *arrival, u32 length)
{
	const struct ib_mad_hdr *mad = &arrival->head.mad;
	bool opa = arrival->port->link == IBA_GSI_LINK_OMNI_PATH;

	if (mad->base_version != IB_BASE_VERSION && (!opa || mad->base_version != STL_BASE_VERSION))
		return false;
	if (!mad->mgmt_class || mad->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	    mad->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return false;
	if (!opa)
		return length >= IB_MAD_BLOCK_SIZE;
	return length >= (iba_head_is_rmpp(&arrival->head) ? RMPP_GS_HDRSIZE : sizeof(MAD_COMMON));
}

/*
 * ib_mad routes a response by its TID alone, whichever port of the host it came to. It has a
 * protection domain for each port. QP1's port number would not do: 5.10 leaves it 0.
 */
static bool came_here(const struct iba_qp *qp, const struct ib_wc *wc)
{
	const struct iba_port *port = qp->port;

	return qp != &port->qp1 || wc->qp->pd == port->pd;
}

/*
 * Fills in @arrival, and says whether to pass it up. Both happen in one hold of
 * RCU, which unplugging and deregistering wait for.
 */
bool iba_arrive(struct iba_arrival *arrival, struct iba_qp *qp, const struct ib_wc *wc,
		const struct ib_grh *grh, const void *mad, const struct ib_mad_send_buf *listener)
{
	u32 length = max_t(u32, wc->byte_len, sizeof(*grh)) - sizeof(*grh);
	struct iba_port *port = qp->port;

	if (READ_ONCE(port->dead))
		return false;
	arrival->port = port;
	arrival->qp = qp;
	arrival->listener = listener;
	arrival->mad = mad;
	if (likely(length >= sizeof(arrival->head)))
		arrival->head = *(const struct iba_head *)mad;
	else
		memcpy_and_pad(&arrival->head, sizeof(arrival->head), mad, length, 0);
	arrival->length = min(length, iba_head_mad_size(&arrival->head));
	if (wc->wc_flags & IB_WC_GRH)
		arrival->grh = *grh;
	iba_addr_from_wc(&arrival->addr, port, wc, &arrival->grh);
	/* A UD queue pair has one P_Key, and its completions do not name it. */
	if (qp != &port->qp1) {
		arrival->addr.pkey_index = READ_ONCE(qp->pkey_index);
		arrival->addr.pkey = READ_ONCE(qp->pkey);
	}
	arrival->from = iba_route_dest(&arrival->addr.route);

	iba_count(&port->counters, IBA_PACKETS_RECEIVED);
	trace_iba_receive(port->guid, &arrival->from, &arrival->head, length);
	if (iba_capturing())
		iba_capture_arrival(arrival, qp == &port->qp1 ? 1 : READ_ONCE(qp->number));
	if (!arrival_is_mad(arrival, length))
		iba_arrival_drop(arrival, IBA_DROP_SHORT);
	else if (!came_here(qp, wc))
		iba_arrival_drop(arrival, IBA_DROP_WRONG_SOURCE);
	else
		return true;
	return false;
}
