// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Making and destroying the workqueues and the wheel.
 */
#include "gsi/base/workers.h"

struct iba_wheel *iba_gsi_wheel;
struct workqueue_struct *iba_core_wq;
struct workqueue_struct *iba_cq_wq;
struct workqueue_struct *iba_ah_wq;
struct workqueue_struct *iba_pool_wq;

int iba_workers_init(void)
{
	iba_gsi_wheel = iba_wheel_create(KBUILD_MODNAME);
	if (!iba_gsi_wheel)
		return -ENOMEM;
	iba_core_wq = alloc_workqueue("iba_gsi", WQ_UNBOUND, 0);
	if (!iba_core_wq)
		goto destroy_wheel;
	/* As the RDMA core's own, so that the two share threads. */
	iba_cq_wq = alloc_workqueue("iba_gsi_cq", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!iba_cq_wq)
		goto destroy_core;
	/* A per-CPU queue runs its items in one thread, and adds another only when one sleeps. */
	iba_ah_wq = alloc_workqueue("iba_gsi_ah", WQ_PERCPU, IBA_AH_WORKERS);
	if (!iba_ah_wq)
		goto destroy_cq;
	/* A consumer may destroy a pool, and so wait for this, on the way to reclaiming memory. */
	iba_pool_wq = alloc_workqueue("iba_gsi_pool", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!iba_pool_wq)
		goto destroy_ah;
	return 0;

destroy_ah:
	destroy_workqueue(iba_ah_wq);
destroy_cq:
	destroy_workqueue(iba_cq_wq);
destroy_core:
	destroy_workqueue(iba_core_wq);
destroy_wheel:
	iba_wheel_destroy(iba_gsi_wheel);
	return -ENOMEM;
}

void iba_workers_exit(void)
{
	destroy_workqueue(iba_pool_wq);
	destroy_workqueue(iba_ah_wq);
	destroy_workqueue(iba_cq_wq);
	destroy_workqueue(iba_core_wq);
	iba_wheel_destroy(iba_gsi_wheel);
}
