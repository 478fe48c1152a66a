// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loading and unloading.
 */
#include <linux/module.h>

#include <iba/version.h>

#include "pool/pool.h"
#include "dgrm.h"
#include "handle.h"
#include "main.h"

DEFINE_MUTEX(iba_registry_mutex);
struct iba_wheel *iba_gsi_wheel;
struct workqueue_struct *iba_core_wq;

static int __init iba_gsi_init(void)
{
	iba_gsi_wheel = iba_wheel_create(KBUILD_MODNAME);
	if (!iba_gsi_wheel)
		return -ENOMEM;
	iba_core_wq = alloc_workqueue("iba_gsi", WQ_UNBOUND, 0);
	if (!iba_core_wq) {
		iba_wheel_destroy(iba_gsi_wheel);
		return -ENOMEM;
	}
	return iba_pools_init(iba_gsi_wheel, iba_core_wq);
}

static void __exit iba_gsi_exit(void)
{
	iba_dgrm_handles_exit();
	iba_pools_exit();
	iba_handles_exit();
	destroy_workqueue(iba_core_wq);
	iba_wheel_destroy(iba_gsi_wheel);
}

module_init(iba_gsi_init);
module_exit(iba_gsi_exit);

MODULE_DESCRIPTION("IbAccess General Services Interface above ib_mad");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(IBA_GSI_VERSION);
