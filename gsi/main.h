/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the whole module shares.
 */
#ifndef _GSI_MAIN_H
#define _GSI_MAIN_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include <iba/wheel.h>

/* Guards the lists of ports and services, and every claim. */
extern struct mutex iba_registry_mutex;
extern struct iba_wheel *iba_gsi_wheel;
/* The module's own work, which never waits for a consumer. */
extern struct workqueue_struct *iba_core_wq;
/* Makes address handles, which on RoCE can each take a second. */
extern struct workqueue_struct *iba_path_wq;
/* Runs consumers' callbacks. */
extern struct workqueue_struct *iba_callback_wq;

#endif /* _GSI_MAIN_H */
