// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/rbtree.h>

static inline struct rb_node *probe(struct rb_root *root)
{
	return rb_find(NULL, root, NULL);
}
