/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Paths: a port's cache of address handles, which workers make and destroy.
 */
#ifndef _GSI_PATH_H
#define _GSI_PATH_H

#include <linux/rbtree.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <rdma/ib_mad.h>

#include "addr.h"
#include "alarm.h"

struct iba_source;

/* Address handles that can be made at once, on all ports. */
#define IBA_PATH_WORKERS	512

/**
 * struct iba_paths - all of a port's paths
 * @tree: those that can be found, by route
 * @cached: their number
 * @count: the same, with those that are retired but not yet destroyed
 * @idle: those in @tree that nothing uses, oldest first
 * @dying: unused retired ones, for @reaper
 * @resolving: paths being made, by whether a consumer's send wanted them
 * @waiting: sources that need a new path while too many are being made
 * @alarm: ages idle ones
 * @reaper: destroys them
 * @gone: woken when @count reaches 0
 */
struct iba_paths {
	struct rb_root tree;
	u32 cached;
	u32 count;
	struct list_head idle;
	struct list_head dying;
	u32 resolving[2];
	struct list_head waiting;
	struct iba_alarm alarm;
	struct work_struct reaper;
	wait_queue_head_t gone;
};

/**
 * struct iba_path - one route, and its address handle
 * @rb: in the tree; cleared once it is retired
 * @route: the key
 * @ah: NULL while it is being made, or if that failed
 * @users: packets, and @work
 * @err: why it failed
 * @failed_serial: sends queued up to then share the failure; later ones try again
 * @for_source: made for a consumer's send, rather than for a reply of our own
 * @made: in jiffies
 * @used: in jiffies
 * @node: in the idle or the dying list, while it has no users
 * @sources: parked until it is made
 * @packets: control packets that wait likewise, newest first
 * @port: the owner
 * @work: makes the handle
 */
struct iba_path {
	struct rb_node rb;
	struct iba_route route;
	struct ib_ah *ah;
	u32 users;
	int err;
	u64 failed_serial;
	bool for_source;
	unsigned long made;
	unsigned long used;
	struct list_head node;
	struct list_head sources;
	struct ib_mad_send_buf *packets;
	struct iba_port *port;
	struct work_struct work;
};

void iba_paths_init(struct iba_port *port);
void iba_paths_exit(struct iba_port *port);
void iba_paths_flush(struct iba_port *port);
bool iba_paths_busy(const struct iba_port *port);
struct iba_path *iba_path_for_source(struct iba_port *port, const struct iba_route *route,
				     u64 serial, struct iba_source *source);
struct iba_path *iba_path_for_control(struct iba_port *port, const struct iba_route *route);
void iba_path_put(struct iba_path *path);

static inline void iba_path_get(struct iba_path *path)
{
	if (!path->users++)
		list_del(&path->node);
}

#endif /* _GSI_PATH_H */
