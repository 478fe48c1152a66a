/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A port's cache of address handles, which workers make and destroy.
 */
#ifndef _GSI_LINK_AH_H
#define _GSI_LINK_AH_H

#include <linux/wait.h>
#include <linux/workqueue.h>

#include "gsi/base/addr.h"
#include "gsi/base/table.h"

struct iba_port;

/**
 * struct iba_ahs - guarded by the port's lock
 * @idle: those that nothing uses, in the order in which they are to go
 * @count: all that have not been destroyed
 * @making: those that wait for a worker, by whether a control packet wanted them
 * @epoch: counts the port events that outdate them
 * @made: woken when @making is all 0
 * @table: those that can be found, by route
 */
struct iba_ahs {
	struct list_head idle;
	u32 count;
	u32 making[2];
	u32 epoch;
	wait_queue_head_t made;
	struct iba_table table;
};

/**
 * struct iba_ah - one route, and its address handle
 * @rb: in the table; cleared once another has taken its place
 * @route: the key
 * @ib: NULL while it is being made, or if that failed
 * @port: whose it is
 * @users: packets, and @work
 * @epoch: the cache's, when it was made
 * @err: why it failed
 * @for_control: a control packet was the first to want it
 * @failed_serial: sends queued up to then share the failure; later ones try again
 * @made: in jiffies
 * @used: in jiffies
 * @node: in the idle list, while it has no users
 * @sources: parked until it is made
 * @controls: control packets that wait likewise
 * @work: makes the handle
 */
struct iba_ah {
	struct rb_node rb;
	struct iba_route route;
	struct ib_ah *ib;
	struct iba_port *port;
	u32 users;
	u32 epoch;
	int err;
	bool for_control;
	u64 failed_serial;
	unsigned long made;
	unsigned long used;
	struct list_head node;
	struct list_head sources;
	struct list_head controls;
	struct work_struct work;
};

void iba_ahs_init(struct iba_port *port);
void iba_ahs_outdate(struct iba_port *port);
void iba_ahs_age(struct iba_port *port);
void iba_ahs_settle(struct iba_port *port);
void iba_ahs_exit(struct iba_port *port);
u32 iba_ahs_at_once(const struct iba_port *port);

struct iba_ah *iba_ah_find(struct iba_port *port, const struct iba_route *route, u64 serial);
struct iba_ah *iba_ah_create(struct iba_port *port, const struct iba_route *route,
			     bool for_control);
void iba_ah_put(struct iba_ah *ah);

static inline void iba_ah_get(struct iba_ah *ah)
{
	if (!ah->users++)
		list_del(&ah->node);
}

#endif /* _GSI_LINK_AH_H */
