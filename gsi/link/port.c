// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The list of ports.
 */
#include <linux/rculist.h>

#include "gsi/link/port.h"

/* port.h says what it guards. */
DEFINE_MUTEX(iba_registry_mutex);
LIST_HEAD(iba_ports);

/* Under RCU or the registry's mutex. */
struct iba_port *iba_port_find(u64 guid)
{
	struct iba_port *port;

	list_for_each_entry_rcu(port, &iba_ports, node, lockdep_is_held(&iba_registry_mutex))
		if (port->guid == guid)
			return port;
	return NULL;
}

void iba_port_read_info(struct iba_port *port, struct iba_gsi_port_info *info)
{
	iba_port_lock(port);
	*info = port->info;
	iba_port_unlock(port);
}
