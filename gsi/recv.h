/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What arrives from ib_mad.
 */
#ifndef _GSI_RECV_H
#define _GSI_RECV_H

#include "addr.h"
#include "port.h"
#include "stats.h"
#include "wire.h"

struct iba_group;

/**
 * struct iba_arrival - one packet, for the length of its handler
 * @port: where it came in
 * @group: whose claim it came through; NULL for a response
 * @mad: in ib_mad's buffer
 * @length: of @mad
 * @head: its start, zero past @length
 * @addr: that of a reply
 * @source: who sent it
 * @grh: in wire order, if @addr has one
 */
struct iba_arrival {
	struct iba_port *port;
	struct iba_group *group;
	const void *mad;
	u32 length;
	struct iba_head head;
	struct iba_addr addr;
	struct iba_dest source;
	const struct ib_grh *grh;
};

void iba_recv_response(struct ib_mad_agent *agent, struct ib_mad_send_buf *listener,
		       struct ib_mad_recv_wc *wc);
void iba_recv_unsolicited(struct iba_port *port, struct iba_group *group,
			  struct ib_mad_recv_wc *wc);

static inline void iba_arrival_drop(const struct iba_arrival *arrival, enum iba_counter reason)
{
	iba_drop(reason, arrival->port->guid, &arrival->source, iba_head_tid(&arrival->head));
}

#endif /* _GSI_RECV_H */
