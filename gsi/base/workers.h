/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The module's workqueues and its timer wheel.
 */
#ifndef _GSI_BASE_WORKERS_H
#define _GSI_BASE_WORKERS_H

#include <linux/workqueue.h>

#include <iba/wheel.h>

/* Address handles that one CPU can be making at once. On RoCE each can take a second. */
#define IBA_AH_WORKERS	512

extern struct iba_wheel *iba_gsi_wheel;
/* The module's own work, which never waits for a consumer. */
extern struct workqueue_struct *iba_core_wq;
/* Polls the completion queues of our own queue pairs. */
extern struct workqueue_struct *iba_cq_wq;
/* Makes address handles. */
extern struct workqueue_struct *iba_ah_wq;
/* Grows and shrinks pools. */
extern struct workqueue_struct *iba_pool_wq;

int iba_workers_init(void);
void iba_workers_exit(void);

#endif /* _GSI_BASE_WORKERS_H */
