/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The searches and insertions that <linux/rbtree.h> has had since 5.12. */
#ifndef IBA_COMPAT_RBTREE_H
#define IBA_COMPAT_RBTREE_H

#include <linux/rbtree.h>

/* Of the nodes that equal @key, the first in the tree's order. */
static inline struct rb_node *rb_find_first(const void *key, const struct rb_root *root,
					    int (*compare)(const void *, const struct rb_node *))
{
	struct rb_node *at, *found = NULL;
	int order;

	for (at = root->rb_node; at; at = order > 0 ? at->rb_right : at->rb_left) {
		order = compare(key, at);
		if (!order)
			found = at;
	}
	return found;
}

/* Any of them will do. */
#define rb_find rb_find_first

/* Puts @node after its equals. */
static inline void rb_add(struct rb_node *node, struct rb_root *root,
			  bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **slot, *above = NULL;

	for (slot = &root->rb_node; *slot;
	     slot = less(node, above) ? &above->rb_left : &above->rb_right)
		above = *slot;
	rb_link_node(node, above, slot);
	rb_insert_color(node, root);
}

/* Returns @node if it is now the first, or else NULL. */
static inline struct rb_node *rb_add_cached(struct rb_node *node, struct rb_root_cached *root,
					    bool (*less)(struct rb_node *, const struct rb_node *))
{
	rb_add(node, &root->rb_root, less);
	if (root->rb_leftmost && !less(node, root->rb_leftmost))
		return NULL;
	root->rb_leftmost = node;
	return node;
}

/* Returns the node that equals @node, or else adds @node and returns NULL. */
static inline struct rb_node *rb_find_add(struct rb_node *node, struct rb_root *root,
					  int (*compare)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **slot, *above = NULL;
	int order;

	for (slot = &root->rb_node; *slot; slot = order > 0 ? &above->rb_right : &above->rb_left) {
		above = *slot;
		order = compare(node, above);
		if (!order)
			return above;
	}
	rb_link_node(node, above, slot);
	rb_insert_color(node, root);
	return NULL;
}

#endif /* IBA_COMPAT_RBTREE_H */
