/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A port's table of peers. The layers above embed a peer in what they know of it.
 */
#ifndef _GSI_LINK_PEER_H
#define _GSI_LINK_PEER_H

#include "gsi/base/addr.h"
#include "gsi/base/table.h"

struct iba_port;

/**
 * struct iba_peers - guarded by the port's lock
 * @idle: those that nothing uses, oldest first
 * @nr_idle: their number
 * @table: all, by destination
 */
struct iba_peers {
	struct list_head idle;
	u32 nr_idle;
	struct iba_table table;
};

/**
 * struct iba_peer - one destination of a port
 * @rb: in the table
 * @dest: the key
 * @port: whose lock guards it
 * @users: while there are none, it is idle
 * @idle_node: in that list
 * @used: in jiffies, when it became idle
 */
struct iba_peer {
	struct rb_node rb;
	struct iba_dest dest;
	struct iba_port *port;
	u32 users;
	struct list_head idle_node;
	unsigned long used;
};

void iba_peers_init(struct iba_port *port);
void iba_peers_age(struct iba_port *port, bool all);
struct iba_peer *iba_peer_find(struct iba_port *port, const struct iba_dest *dest);
struct iba_peer *iba_peer_after(struct iba_port *port, const struct iba_dest *dest);
struct iba_peer *iba_peer_open(struct iba_port *port, const struct iba_dest *dest);
void iba_peer_get(struct iba_peer *peer);
void iba_peer_put(struct iba_peer *peer);

#endif /* _GSI_LINK_PEER_H */
