/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Handles: cyclic IDs, so that a stale or mistaken one finds nothing.
 */
#ifndef _GSI_API_HANDLE_H
#define _GSI_API_HANDLE_H

#include <linux/rcupdate.h>

#include <iba/ib_types.h>

enum iba_handle_kind {
	IBA_HANDLE_REGISTRATION,
	IBA_HANDLE_POOL,
	IBA_HANDLE_KINDS,
};

struct iba_handle_place {
	IB_HANDLE handle;	/* the latest that had this place */
	void *object;		/* NULL unless that handle is live */
	bool taken;		/* it is live or reserved */
};

struct iba_handle_table {
	struct rcu_head rcu;
	size_t taken;
	size_t mask;
	struct iba_handle_place places[];
};

extern struct iba_handle_table __rcu *iba_handle_tables[IBA_HANDLE_KINDS];

static inline struct iba_handle_place *iba_handle_place(struct iba_handle_table *table,
							IB_HANDLE handle)
{
	return &table->places[(unsigned long)handle >> 1 & table->mask];
}

/* The live object or NULL. To use the object, hold rcu_read_lock() from before the call. */
static inline void *iba_handle_lookup(IB_HANDLE handle, enum iba_handle_kind kind)
{
	struct iba_handle_table *table;
	struct iba_handle_place *place;
	void *object = NULL;

	rcu_read_lock();
	table = rcu_dereference(iba_handle_tables[kind]);
	if (likely(table)) {
		place = iba_handle_place(table, handle);
		/* Pairs with place_fill(), so that a stale handle cannot find a new object. */
		object = smp_load_acquire(&place->object);
		if (unlikely(READ_ONCE(place->handle) != handle))
			object = NULL;
	}
	rcu_read_unlock();
	return object;
}

int iba_handle_alloc(enum iba_handle_kind kind, void *object, IB_HANDLE *handle);
void iba_handle_publish(IB_HANDLE handle, enum iba_handle_kind kind, void *object);
void *iba_handle_remove(IB_HANDLE handle, enum iba_handle_kind kind);
void iba_handles_exit(void);

#endif /* _GSI_API_HANDLE_H */
