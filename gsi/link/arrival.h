/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A packet that has arrived, on any queue pair.
 */
#ifndef _GSI_LINK_ARRIVAL_H
#define _GSI_LINK_ARRIVAL_H

#include "gsi/base/stats.h"
#include "gsi/base/wire.h"
#include "gsi/link/port.h"

/**
 * struct iba_arrival - one packet, for the length of its handler
 * @port: where it came in
 * @qp: likewise; an ACK or abort leaves from there
 * @listener: the send in ib_mad that it has used up, or NULL; only to be compared
 * @mad: in the queue pair's buffer
 * @length: of @mad
 * @head: its start, zero past @length
 * @addr: that of a reply
 * @from: who sent it
 * @grh: in wire order, if @addr has one
 */
struct iba_arrival {
	struct iba_port *port;
	struct iba_qp *qp;
	const struct ib_mad_send_buf *listener;
	const void *mad;
	u32 length;
	struct iba_head head;
	struct iba_addr addr;
	struct iba_dest from;
	struct ib_grh grh;
};

bool iba_arrive(struct iba_arrival *arrival, struct iba_qp *qp, const struct ib_wc *wc,
		const struct ib_grh *grh, const void *mad, const struct ib_mad_send_buf *listener);

static inline void iba_arrival_drop(const struct iba_arrival *arrival, enum iba_counter reason)
{
	iba_drop(reason, arrival->port->guid, &arrival->from, iba_head_tid(&arrival->head));
}

#endif /* _GSI_LINK_ARRIVAL_H */
