/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Sending a packet from whichever queue pair. All but the last need the port's lock.
 */
#ifndef _GSI_LINK_PACKET_H
#define _GSI_LINK_PACKET_H

#include "gsi/link/port.h"
#include "gsi/link/send.h"

bool iba_packet_has_room(const struct iba_qp *qp);
int iba_packet_send(struct iba_qp *qp, struct iba_ah *ah, const struct iba_packet *packet);
bool iba_packet_withdraw(struct iba_qp *qp, struct iba_ticket *ticket);
void iba_packet_send_control(struct iba_qp *qp, const struct iba_packet *packet);
bool iba_packets_flush(struct iba_port *port);
void iba_packets_discard(struct iba_port *port);

#endif /* _GSI_LINK_PACKET_H */
