/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * QP1, through the kernel's ib_mad.
 */
#ifndef _GSI_LINK_MAD_H
#define _GSI_LINK_MAD_H

#include "gsi/link/arrival.h"
#include "gsi/link/send.h"

int iba_mad_open(struct iba_port *port);
void iba_mad_close(struct iba_port *port);
struct ib_mad_agent *iba_mad_claim(struct iba_port *port, u8 mgmt_class, u8 class_version, u32 oui,
				   u8 method);
void iba_mad_unclaim(struct ib_mad_agent *agent);

/* Under the port's lock. */
int iba_mad_send(struct iba_ah *ah, const struct iba_packet *packet, enum iba_mad_kind kind);
void iba_listener_cancel(struct iba_listener *listener);
void iba_listener_note(struct iba_listener *listener, const struct iba_arrival *arrival);

/* ib_mad routes a response by the top half of its TID. */
static inline __be64 iba_wire_tid(const struct iba_port *port, u32 id)
{
	return cpu_to_be64((u64)port->agent->hi_tid << 32 | id);
}

#endif /* _GSI_LINK_MAD_H */
