// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A handle is an ID with its kind in the lowest bit. IDs start at 1 and are not
 * used again until all 2^31 of them have been.
 */
#include <linux/xarray.h>

#include "gsi/api/handle.h"

struct handle_table {
	struct xarray objects;
	u32 next_id;
};

static struct handle_table tables[] = {
	[IBA_HANDLE_REGISTRATION].objects = XARRAY_INIT(tables[IBA_HANDLE_REGISTRATION].objects,
							XA_FLAGS_ALLOC1),
	[IBA_HANDLE_POOL].objects = XARRAY_INIT(tables[IBA_HANDLE_POOL].objects, XA_FLAGS_ALLOC1),
};

static IB_HANDLE handle_of(unsigned long id, enum iba_handle_kind kind)
{
	return (IB_HANDLE)(id << 1 | kind);
}

/* A handle of the other kind gives 0, which is never in use. */
static unsigned long id_of(IB_HANDLE handle, enum iba_handle_kind kind)
{
	unsigned long value = (unsigned long)handle;

	return (value & 1) == kind ? value >> 1 : 0;
}

/**
 * iba_handle_alloc() - give an object a handle
 * @kind: what the object is
 * @object: the object, or NULL to reserve a handle for iba_handle_publish()
 * @handle: receives the handle
 *
 * Context: Sleeps.
 * Return: 0 or -ENOMEM.
 */
int iba_handle_alloc(enum iba_handle_kind kind, void *object, IB_HANDLE *handle)
{
	struct handle_table *table = &tables[kind];
	u32 id;

	if (xa_alloc_cyclic(&table->objects, &id, object, XA_LIMIT(1, INT_MAX), &table->next_id,
			    GFP_KERNEL) < 0)
		return -ENOMEM;
	*handle = handle_of(id, kind);
	return 0;
}

/* Makes a reserved handle live. Its slot exists, so this allocates nothing. */
void iba_handle_publish(IB_HANDLE handle, enum iba_handle_kind kind, void *object)
{
	xa_store(&tables[kind].objects, id_of(handle, kind), object, GFP_KERNEL);
}

/* The live object or NULL. Call it, and use the object, under rcu_read_lock(). */
void *iba_handle_lookup(IB_HANDLE handle, enum iba_handle_kind kind)
{
	return xa_load(&tables[kind].objects, id_of(handle, kind));
}

/*
 * Ends a live or reserved handle, in process context. Of racing callers one gets
 * the object, and must let a grace period pass before freeing it.
 */
void *iba_handle_remove(IB_HANDLE handle, enum iba_handle_kind kind)
{
	unsigned long id = id_of(handle, kind);

	return id ? xa_erase(&tables[kind].objects, id) : NULL;
}

/* Some live object and its handle, or NULL. For unloading, when nothing races. */
void *iba_handle_any(enum iba_handle_kind kind, IB_HANDLE *handle)
{
	unsigned long id = 0;
	void *object = xa_find(&tables[kind].objects, &id, ULONG_MAX, XA_PRESENT);

	if (object)
		*handle = handle_of(id, kind);
	return object;
}

void iba_handles_exit(void)
{
	xa_destroy(&tables[IBA_HANDLE_REGISTRATION].objects);
	xa_destroy(&tables[IBA_HANDLE_POOL].objects);
}
