/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A transaction: one request, from its first try until its end.
 *
 * It gives the request a wire TID, sends each try in its turn, and matches what
 * comes back. Whether to try again is for the posted request or query around it.
 */
#ifndef _GSI_XACT_XACT_H
#define _GSI_XACT_XACT_H

#include "gsi/xact/flow.h"

struct iba_xact;

/**
 * struct iba_xact_ops - each must close the transaction, queue a try or pause
 * @answered: takes over a whole response
 * @failed: an RMPP transfer broke down, a packet could not leave (-EAGAIN), or the
 *	peer was silent for the request's whole patience while it was queued (-EHOSTDOWN)
 * @expired: a try or a pause has run out
 */
struct iba_xact_ops {
	void (*answered)(struct iba_xact *xact, struct iba_dgrm *response);
	void (*failed)(struct iba_xact *xact, int err);
	void (*expired)(struct iba_xact *xact);
};

/**
 * struct iba_xact - guarded by its port's lock
 * @job: its flow is set while it is open
 * @ops: see there
 * @rb: in the port's table; cleared until its first turn
 * @request: the scheduler's part
 * @exchange: RMPP's
 * @ticket: of the first of @sends, while that is leaving in one packet
 * @sends: tries that have yet to leave. All of them share an RMPP transfer.
 * @id: the low half of the wire TID, from that turn on
 * @renewals: how often that has changed, up to the number of earlier ones that are told apart
 * @spent: a Linux peer would discard another transfer with this TID
 * @has_left: some try has
 */
struct iba_xact {
	struct iba_job job;
	const struct iba_xact_ops *ops;
	struct rb_node rb;
	struct iba_request request;
	struct iba_exchange exchange;
	struct iba_ticket ticket;
	struct list_head sends;
	u32 id;
	u8 renewals;
	bool spent;
	bool has_left;
};

struct iba_flow *iba_xact_flow_open(struct iba_transport *transport, struct iba_owner *owner,
				    const struct iba_send *send);
void iba_xact_open(struct iba_xact *xact, struct iba_flow *flow, const struct iba_send *send);
int iba_xact_move(struct iba_xact *xact, const struct iba_send *send);
void iba_xact_try(struct iba_xact *xact, struct iba_send *send);
void iba_xact_close(struct iba_xact *xact, int err);
void iba_xact_unplace(struct iba_request *request);
void iba_xact_expire(struct iba_request *request, bool unsent);
void iba_xact_receive(const struct iba_arrival *arrival);
__be64 iba_wire_tid_next(struct iba_transport *transport);

static inline struct iba_port *iba_xact_port(const struct iba_xact *xact)
{
	return iba_flow_port(xact->job.flow);
}

#endif /* _GSI_XACT_XACT_H */
