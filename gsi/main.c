// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loading and unloading.
 */
#include <linux/module.h>

#include <iba/version.h>

#include "pool/pool.h"
#include "debugfs.h"
#include "dgrm.h"
#include "handle.h"
#include "main.h"
#include "message.h"
#include "port.h"
#include "query.h"
#include "service.h"
#include "stats.h"

/* main.h says what it guards. */
DEFINE_MUTEX(iba_registry_mutex);
struct iba_wheel *iba_gsi_wheel;
struct workqueue_struct *iba_core_wq;
struct workqueue_struct *iba_path_wq;
struct workqueue_struct *iba_callback_wq;

static int __init workers_create(void)
{
	iba_core_wq = alloc_workqueue("iba_gsi", WQ_UNBOUND, 0);
	if (!iba_core_wq)
		return -ENOMEM;
	iba_path_wq = alloc_workqueue("iba_gsi_path", WQ_UNBOUND, IBA_PATH_WORKERS);
	if (!iba_path_wq)
		goto destroy_core;
	/*
	 * A callback that sleeps takes up one worker, and no other registration's time.
	 * The priority is that of ib_mad's worker, which would otherwise starve the
	 * callbacks that it feeds. The two then share threads, and often need no switch.
	 */
	iba_callback_wq = alloc_workqueue("iba_gsi_callback", WQ_UNBOUND | WQ_HIGHPRI,
					  WQ_MAX_ACTIVE);
	if (!iba_callback_wq)
		goto destroy_path;
	return 0;

destroy_path:
	destroy_workqueue(iba_path_wq);
destroy_core:
	destroy_workqueue(iba_core_wq);
	return -ENOMEM;
}

static void workers_destroy(void)
{
	destroy_workqueue(iba_callback_wq);
	destroy_workqueue(iba_path_wq);
	destroy_workqueue(iba_core_wq);
}

static int __init iba_gsi_init(void)
{
	int err;

	iba_stats_init();
	iba_gsi_wheel = iba_wheel_create(KBUILD_MODNAME);
	if (!iba_gsi_wheel)
		return -ENOMEM;
	err = workers_create();
	if (err)
		goto destroy_wheel;
	err = iba_pools_init(iba_gsi_wheel, iba_core_wq) ?: iba_messages_init() ?: iba_ports_init();
	if (err)
		goto free_pools;
	iba_debugfs_init();
	return 0;

free_pools:
	iba_pools_exit();
	workers_destroy();
destroy_wheel:
	iba_wheel_destroy(iba_gsi_wheel);
	return err;
}

static void __exit iba_gsi_exit(void)
{
	iba_debugfs_exit();
	iba_services_exit();
	iba_ports_exit();
	iba_queries_exit();
	iba_messages_exit();
	iba_dgrm_handles_exit();
	iba_pools_exit();
	iba_handles_exit();
	workers_destroy();
	iba_wheel_destroy(iba_gsi_wheel);
}

module_init(iba_gsi_init);
module_exit(iba_gsi_exit);

MODULE_DESCRIPTION("IbAccess General Services Interface above ib_mad");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(IBA_GSI_VERSION);
