// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loading and unloading.
 */
#include <linux/module.h>

#include <iba/version.h>

#include "pool/pool.h"
#include "gsi/api/calls.h"
#include "gsi/base/workers.h"
#include "gsi/client/sa_life.h"
#include "gsi/debugfs.h"
#include "gsi/device.h"
#include "gsi/link/message.h"
#include "gsi/xact/query.h"

static int __init iba_gsi_init(void)
{
	int err;

	iba_stats_init();
	iba_sa_init();
	err = iba_workers_init();
	if (err)
		return err;
	err = iba_pools_init(iba_gsi_wheel, iba_pool_wq) ?: iba_messages_init() ?:
	      iba_devices_init();
	if (err) {
		iba_pools_exit();
		iba_workers_exit();
		return err;
	}
	iba_debugfs_init();
	return 0;
}

static void __exit iba_gsi_exit(void)
{
	iba_debugfs_exit();
	iba_sa_exit();
	iba_registrations_exit();
	iba_devices_exit();
	iba_queries_exit();
	iba_messages_exit();
	iba_pools_exit();
	iba_handles_exit();
	iba_workers_exit();
}

module_init(iba_gsi_init);
module_exit(iba_gsi_exit);

MODULE_DESCRIPTION("IbAccess General Services Interface");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(IBA_GSI_VERSION);
