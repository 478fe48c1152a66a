// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A handle is an ID with its kind in the lowest bit. IDs start at 1 and are not
 * used again until all 2^31 of them have come round.
 *
 * Every get and every post looks one up, so the low bits of an ID are its place
 * in an array, and an ID whose place is taken is passed over. The array doubles
 * when it is half full. IDs that had different places still have them then.
 */
#include <linux/mutex.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "gsi/api/handle.h"

#define FIRST_PLACES	16

struct iba_handle_table __rcu *iba_handle_tables[IBA_HANDLE_KINDS] __read_mostly;

static DEFINE_MUTEX(handles_mutex);	/* guards changes to the tables, and last_ids */
static u32 last_ids[IBA_HANDLE_KINDS];

static struct iba_handle_table *table_of(enum iba_handle_kind kind)
{
	return rcu_dereference_protected(iba_handle_tables[kind], lockdep_is_held(&handles_mutex));
}

static int table_make_room(enum iba_handle_kind kind)
{
	struct iba_handle_table *old = table_of(kind), *table;
	size_t places = old ? old->mask + 1 : 0, i;
	unsigned int noio;

	if (old && old->taken < places / 2)
		return 0;
	/* A worker that frees memory for a storage driver may be waiting for the mutex. */
	noio = memalloc_noio_save();
	table = kvzalloc(struct_size(table, places, 2 * places ?: FIRST_PLACES), GFP_KERNEL);
	memalloc_noio_restore(noio);
	if (!table)
		return -ENOMEM;
	table->mask = (2 * places ?: FIRST_PLACES) - 1;
	for (i = 0; i < places; i++) {
		if (old->places[i].taken) {
			*iba_handle_place(table, old->places[i].handle) = old->places[i];
			table->taken++;
		}
	}
	rcu_assign_pointer(iba_handle_tables[kind], table);
	if (old)
		kvfree_rcu(old, rcu);
	return 0;
}

static void place_fill(struct iba_handle_place *place, void *object)
{
	/* Pairs with iba_handle_lookup(): whoever sees the object sees its handle. */
	smp_store_release(&place->object, object);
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
	struct iba_handle_place *place;
	IB_HANDLE new;
	int err;

	mutex_lock(&handles_mutex);
	err = table_make_room(kind);
	if (!err) {
		do {
			last_ids[kind] = last_ids[kind] % INT_MAX + 1;
			new = (IB_HANDLE)((unsigned long)last_ids[kind] << 1 | kind);
			place = iba_handle_place(table_of(kind), new);
		} while (place->taken);
		place->taken = true;
		table_of(kind)->taken++;
		WRITE_ONCE(place->handle, new);
		place_fill(place, object);
		*handle = new;
	}
	mutex_unlock(&handles_mutex);
	return err;
}

/* Makes a reserved handle live, in process context. */
void iba_handle_publish(IB_HANDLE handle, enum iba_handle_kind kind, void *object)
{
	mutex_lock(&handles_mutex);
	place_fill(iba_handle_place(table_of(kind), handle), object);
	mutex_unlock(&handles_mutex);
}

/*
 * Ends a live or reserved handle, in process context. Of racing callers one gets
 * the object, and must let a grace period pass before freeing it.
 */
void *iba_handle_remove(IB_HANDLE handle, enum iba_handle_kind kind)
{
	struct iba_handle_table *table;
	struct iba_handle_place *place;
	void *object = NULL;

	mutex_lock(&handles_mutex);
	table = table_of(kind);
	place = table ? iba_handle_place(table, handle) : NULL;
	if (place && place->taken && place->handle == handle) {
		object = place->object;
		place_fill(place, NULL);
		place->taken = false;
		table->taken--;
	}
	mutex_unlock(&handles_mutex);
	return object;
}

/* For unloading. The handles of leaked pools go too; iba_pools_exit() frees the pools. */
void iba_handles_exit(void)
{
	unsigned int kind;

	for (kind = 0; kind < IBA_HANDLE_KINDS; kind++)
		kvfree(rcu_dereference_protected(iba_handle_tables[kind], true));
}
