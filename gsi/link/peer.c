// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Peers. An idle one is kept for a while, with its round trip and its window.
 */
#include "gsi/link/peer.h"
#include "gsi/link/port.h"

#define MAX_IDLE_PEERS	4096

static struct iba_peer *peer_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_peer, rb);
}

static int peer_compare(const void *dest, const struct rb_node *rb)
{
	return iba_dest_compare(dest, &peer_of(rb)->dest);
}

static int peer_compare_after(const void *dest, const struct rb_node *rb)
{
	return peer_compare(dest, rb) >= 0;
}

static bool peer_less(struct rb_node *a, const struct rb_node *b)
{
	return peer_compare(&peer_of(a)->dest, b) < 0;
}

static struct rb_root *peer_tree(struct iba_port *port, const struct iba_dest *dest)
{
	return iba_table_tree(&port->peers.table, iba_address_hash(dest->lid, &dest->gid));
}

struct iba_peer *iba_peer_find(struct iba_port *port, const struct iba_dest *dest)
{
	lockdep_assert_held(&port->lock);
	return peer_of(rb_find(dest, peer_tree(port, dest), peer_compare));
}

/* The first peer after @dest, or of all if that is NULL: for a walk that drops the lock. */
struct iba_peer *iba_peer_after(struct iba_port *port, const struct iba_dest *dest)
{
	struct rb_root *trees = port->peers.table.trees;
	struct rb_root *tree = dest ? peer_tree(port, dest) : trees;
	struct rb_node *rb = dest ? rb_find_first(dest, tree, peer_compare_after) : rb_first(tree);

	lockdep_assert_held(&port->lock);
	while (!rb && ++tree < trees + IBA_TABLE_TREES)
		rb = rb_first(tree);
	return peer_of(rb);
}

/* Finds or makes a peer, and counts the caller as a user. NULL without memory. */
struct iba_peer *iba_peer_open(struct iba_port *port, const struct iba_dest *dest)
{
	struct iba_peer *peer = iba_peer_find(port, dest);

	if (peer) {
		iba_peer_get(peer);
		return peer;
	}
	peer = port->ops->peer_create(port);
	if (!peer)
		return NULL;
	*peer = (struct iba_peer){ .dest = *dest, .port = port, .users = 1 };
	rb_add(&peer->rb, peer_tree(port, dest), peer_less);
	return peer;
}

void iba_peer_get(struct iba_peer *peer)
{
	if (peer->users++)
		return;
	list_del(&peer->idle_node);
	peer->port->peers.nr_idle--;
}

static struct iba_peer *peer_oldest(struct iba_port *port)
{
	return list_first_entry_or_null(&port->peers.idle, struct iba_peer, idle_node);
}

static void peer_free(struct iba_peer *peer)
{
	struct iba_port *port = peer->port;

	list_del(&peer->idle_node);
	port->peers.nr_idle--;
	rb_erase(&peer->rb, peer_tree(port, &peer->dest));
	port->ops->peer_free(peer);
}

/* Never frees @peer itself, so a caller may go on using it while it holds the lock. */
void iba_peer_put(struct iba_peer *peer)
{
	struct iba_port *port = peer->port;

	lockdep_assert_held(&port->lock);
	if (--peer->users)
		return;
	peer->used = jiffies;
	list_add_tail(&peer->idle_node, &port->peers.idle);
	if (++port->peers.nr_idle > MAX_IDLE_PEERS)
		peer_free(peer_oldest(port));
}

/* Frees the peers that have been idle for long, or @all that are idle. Sleeps. */
void iba_peers_age(struct iba_port *port, bool all)
{
	unsigned int steps = 0;
	struct iba_peer *peer;

	iba_port_lock(port);
	while ((peer = peer_oldest(port)) && (all || time_after(jiffies, peer->used + IBA_IDLE))) {
		peer_free(peer);
		iba_port_send_and_relax(port, &steps);
	}
	iba_port_unlock(port);
}

void iba_peers_init(struct iba_port *port)
{
	INIT_LIST_HEAD(&port->peers.idle);
}
