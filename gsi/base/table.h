/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A hash table whose buckets are trees. It never allocates, and keys that a
 * stranger has chosen to collide cost no more than they would in one tree.
 */
#ifndef _GSI_BASE_TABLE_H
#define _GSI_BASE_TABLE_H

#include <linux/rbtree.h>

/* Half a page. */
#define IBA_TABLE_TREES	256

/* Empty when zeroed. */
struct iba_table {
	struct rb_root trees[IBA_TABLE_TREES];
};

static inline struct rb_root *iba_table_tree(struct iba_table *table, u32 hash)
{
	return &table->trees[hash % IBA_TABLE_TREES];
}

#endif /* _GSI_BASE_TABLE_H */
