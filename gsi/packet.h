/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Packets: the copies that ib_mad sends.
 *
 * ib_mad passes on a plain response only while a send with its TID waits there.
 * Such a send is a listener. Any matching packet uses it up.
 */
#ifndef _GSI_PACKET_H
#define _GSI_PACKET_H

#include <rdma/ib_mad.h>

#include "addr.h"
#include "wire.h"

struct iba_path;
struct iba_send;
struct iba_xact;

/* ib_mad walks the list of listeners, with interrupts off, for every response. */
#define IBA_MAX_LISTENERS	1024

struct ib_mad_send_buf *iba_packet_alloc(struct iba_port *port, const struct iba_addr *addr,
					 const struct iba_head *head, u32 length);
int iba_packet_post(struct ib_mad_send_buf *packet, struct iba_path *path, struct iba_send *send,
		    struct iba_xact *xact);
void iba_packet_post_control(struct iba_port *port, struct ib_mad_send_buf *packet,
			     const struct iba_addr *addr, struct iba_xact *xact);
void iba_packet_listen_again(struct iba_xact *xact, const struct ib_mad_send_buf *used,
			     u16 pkey_index);
void iba_packet_disown(struct ib_mad_send_buf **packet);
void iba_packet_cancel(struct ib_mad_send_buf **listener);
void iba_packets_release(struct iba_path *path);
void iba_packet_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

#endif /* _GSI_PACKET_H */
