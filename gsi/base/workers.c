// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Making and destroying the workqueues and the wheel.
 */
#include "gsi/base/workers.h"

struct iba_wheel *iba_gsi_wheel;
struct workqueue_struct *iba_core_wq;
struct workqueue_struct *iba_ah_wq;
struct workqueue_struct *iba_callback_wq;

int iba_workers_init(void)
{
	iba_gsi_wheel = iba_wheel_create(KBUILD_MODNAME);
	if (!iba_gsi_wheel)
		return -ENOMEM;
	iba_core_wq = alloc_workqueue("iba_gsi", WQ_UNBOUND, 0);
	if (!iba_core_wq)
		goto destroy_wheel;
	/* A per-CPU queue runs its items in one thread, and adds another only when one sleeps. */
	iba_ah_wq = alloc_workqueue("iba_gsi_ah", WQ_PERCPU, IBA_AH_WORKERS);
	if (!iba_ah_wq)
		goto destroy_core;
	/*
	 * A callback that sleeps takes up one worker, and no other registration's time.
	 * The priority is that of ib_mad's worker, which would otherwise starve the
	 * callbacks that it feeds. The two then share threads, and often need no switch.
	 */
	iba_callback_wq = alloc_workqueue("iba_gsi_callback", WQ_UNBOUND | WQ_HIGHPRI,
					  WQ_MAX_ACTIVE);
	if (!iba_callback_wq)
		goto destroy_ah;
	return 0;

destroy_ah:
	destroy_workqueue(iba_ah_wq);
destroy_core:
	destroy_workqueue(iba_core_wq);
destroy_wheel:
	iba_wheel_destroy(iba_gsi_wheel);
	return -ENOMEM;
}

void iba_workers_exit(void)
{
	destroy_workqueue(iba_callback_wq);
	destroy_workqueue(iba_ah_wq);
	destroy_workqueue(iba_core_wq);
	iba_wheel_destroy(iba_gsi_wheel);
}
