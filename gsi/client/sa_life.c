// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The SA's helpers, as ports change, registrations end and the module is unloaded.
 */
#include "gsi/client/sa_keep.h"
#include "gsi/client/sa_life.h"
#include "gsi/client/sa_path.h"

static void sa_detach(struct iba_registration *reg)
{
	iba_paths_cancel(reg);
	iba_kept_leave(reg);
}

void iba_sa_init(void)
{
	iba_registration_detach = sa_detach;
}

/*
 * Under the registry's mutex, and before any consumer is told: one that resolves
 * an address because of the event must not get the old answer.
 */
void iba_sa_port_changed(u64 port_guid, enum iba_gsi_event event)
{
	iba_paths_port_changed(port_guid);
	iba_kept_port_changed(port_guid, event);
}

/* Whoever still waits or holds something has been unloaded, and must not be called. */
void iba_sa_exit(void)
{
	iba_paths_cancel(NULL);
	iba_kept_leave(NULL);
	iba_sa_own_close();
	iba_kept_exit();
	iba_paths_exit();
}
