/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A posted request, from its first post until its response or its timeout.
 */
#ifndef _GSI_REQUEST_H
#define _GSI_REQUEST_H

#include <linux/rbtree.h>

#include "xact.h"

/**
 * struct iba_request - guarded by its port's lock
 * @xact: the transaction
 * @rb: among its flow's requests, for as long as its TID makes a post a retry
 * @flow: stays set until the transaction has ended
 * @sends: posts of it that have not ended; it is freed after the last
 * @rcu: for freeing
 */
struct iba_request {
	struct iba_xact xact;
	struct rb_node rb;
	struct iba_flow *flow;
	u32 sends;
	struct rcu_head rcu;
};

struct iba_xact *iba_request_join(struct iba_flow *flow, u64 tid, struct iba_request *spare);
void iba_request_send_done(struct iba_xact *xact, int err);

#endif /* _GSI_REQUEST_H */
