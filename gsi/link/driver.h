/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What a port's driver keeps from us.
 */
#ifndef _GSI_LINK_DRIVER_H
#define _GSI_LINK_DRIVER_H

#include <linux/types.h>

struct iba_port;

/* Each returns the reason as words for the log, or NULL. */
const char *iba_driver_shortcoming(const struct iba_port *port);
const char *iba_driver_withholds(const struct iba_port *port, u8 mgmt_class, u8 method);

bool iba_driver_hides_path_bits(const struct iba_port *port);

#endif /* _GSI_LINK_DRIVER_H */
