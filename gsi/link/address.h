/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Between the core's addresses and those of a consumer or of the wire.
 */
#ifndef _GSI_LINK_ADDRESS_H
#define _GSI_LINK_ADDRESS_H

#include "gsi/base/addr.h"

struct iba_port;

bool iba_pkey_follow(const struct iba_port *port, u16 *index, u16 *pkey);
u16 iba_sender_pkey(const struct iba_port *port, u16 index);
const char *iba_addr_from_element(struct iba_addr *addr, struct iba_port *port,
				  const IBT_DGRM_ELEMENT *element);
void iba_addr_from_wc(struct iba_addr *addr, struct iba_port *port, const struct ib_wc *wc,
		      struct ib_grh *grh);
void iba_addr_to_element(const struct iba_addr *addr, const struct iba_port *port,
			 IBT_DGRM_ELEMENT *element);

#endif /* _GSI_LINK_ADDRESS_H */
