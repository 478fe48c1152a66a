// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The pool calls of the GSI. Those that cannot sleep use a pool under RCU; those
 * that can pin it.
 */
#include <linux/err.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/rcupdate.h>

#include <iba/ib_gsi.h>

#include "pool/pool.h"
#include "pool/size_param.h"
#include "gsi/api/handle.h"
#include "gsi/api/status.h"
#include "gsi/base/param.h"

static struct iba_pool *pool_lookup(IB_HANDLE handle)
{
	return iba_handle_lookup(handle, IBA_HANDLE_POOL);
}

static struct iba_pool *pool_pin(IB_HANDLE handle)
{
	struct iba_pool *pool;

	rcu_read_lock();
	pool = pool_lookup(handle);
	if (pool && !iba_pool_pin(pool))
		pool = NULL;
	rcu_read_unlock();
	return pool;
}

/* The longest message with its headers, which never fill more than one MAD. */
static size_t max_buffer_size(void)
{
	return max_t(size_t, sizeof(MAD),
		     READ_ONCE(iba_max_message_bytes.value) + IB_MAD_BLOCK_SIZE);
}

static int copy_sizes(struct iba_pool_geometry *geometry, const u32 *sizes, const char *owner)
{
	u32 i;

	/* The pool refuses a count that is out of range, and says why. */
	if (geometry->buffers > IBA_POOL_MAX_BUFFERS)
		return 0;

	for (i = 0; i < geometry->buffers; i++) {
		geometry->sizes[i] = sizes[i];
		if (geometry->sizes[i] > max_buffer_size()) {
			pr_warn_ratelimited("pool of %s refused: a buffer of %u bytes passes max_message_bytes\n",
					    owner, geometry->sizes[i]);
			return -EINVAL;
		}
	}
	return 0;
}

static int pool_create(IB_HANDLE service, u32 elements, struct iba_pool_geometry *geometry,
		       const u32 *sizes, unsigned int flags, unsigned long caller,
		       IB_HANDLE *handle)
{
	struct iba_pool *pool;
	char owner[64];
	int err;

	might_sleep();
	/* The registration is not dereferenced: a pool keeps no tie to it. */
	if (!handle || !sizes || !iba_handle_lookup(service, IBA_HANDLE_REGISTRATION))
		return -EINVAL;

	snprintf(owner, sizeof(owner), "%ps", (void *)caller);
	err = copy_sizes(geometry, sizes, owner);
	if (err)
		return err;

	pool = iba_pool_create(owner, geometry, elements, flags);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	err = iba_handle_alloc(IBA_HANDLE_POOL, pool, handle);
	if (err)
		iba_pool_destroy(pool);
	return err;
}

/**
 * iba_gsi_create_dgrm_pool() - make a pool with a fixed number of datagrams
 * @service: a live registration. The pool outlives it, and serves any other.
 * @elements: how many datagrams; at least 1
 * @buffers_per_element: 1 to 16
 * @sizes: the size of each buffer, from 1 to max_message_bytes plus 256
 * @context_size: bytes for the consumer at each pContext; at most 64 KiB
 * @pool: receives the handle
 *
 * A new datagram is zeroed, and each ByteCount is its buffer's size. Buffers and
 * context are 8-byte aligned. The whole pool must fit in max_pool_bytes.
 *
 * Context: Sleeps.
 * Return: %FSUCCESS, %FINVALID_PARAMETER or %FINSUFFICIENT_RESOURCES.
 */
FSTATUS iba_gsi_create_dgrm_pool(IB_HANDLE service, uint32 elements,
				 uint32 buffers_per_element, uint32 sizes[],
				 uint32 context_size, IB_HANDLE *pool)
{
	struct iba_pool_geometry geometry = {
		.buffers = buffers_per_element,
		.context_size = context_size,
	};

	return iba_fstatus_from_errno(pool_create(service, elements, &geometry, sizes, 0,
						  _RET_IP_, pool));
}
EXPORT_SYMBOL(iba_gsi_create_dgrm_pool);

/**
 * iba_gsi_create_growable_dgrm_pool() - make a pool that can grow
 * @service: a live registration
 * @elements: how many datagrams to start with; may be 0
 * @buffers_per_element: as for iba_gsi_create_dgrm_pool()
 * @sizes: likewise
 * @context_size: likewise
 * @pool: receives the handle
 *
 * It grows through iba_gsi_dgrm_pool_grow(), iba_gsi_dgrm_pool_grow_as_needed()
 * or iba_gsi_dgrm_pool_set_policy().
 *
 * Context: Sleeps.
 * Return: %FSUCCESS, %FINVALID_PARAMETER or %FINSUFFICIENT_RESOURCES.
 */
FSTATUS iba_gsi_create_growable_dgrm_pool(IB_HANDLE service, uint32 elements,
					  uint32 buffers_per_element, uint32 sizes[],
					  uint32 context_size, IB_HANDLE *pool)
{
	struct iba_pool_geometry geometry = {
		.buffers = buffers_per_element,
		.context_size = context_size,
	};

	return iba_fstatus_from_errno(pool_create(service, elements, &geometry, sizes,
						  IBA_POOL_GROWABLE, _RET_IP_, pool));
}
EXPORT_SYMBOL(iba_gsi_create_growable_dgrm_pool);

/**
 * iba_gsi_destroy_dgrm_pool() - free a pool whose datagrams are all back
 * @pool: the pool
 *
 * Context: Sleeps. Waits for growth that is under way.
 * Return: %FSUCCESS. With datagrams out the pool stays usable, and the result is
 * %FINVALID_PARAMETER for a fixed pool and %FINVALID_STATE for a growable one.
 */
FSTATUS iba_gsi_destroy_dgrm_pool(IB_HANDLE pool)
{
	struct iba_pool *pinned = pool_pin(pool);
	int err;

	if (!pinned)
		return FINVALID_PARAMETER;
	err = iba_pool_destroy(pinned);
	if (!err)
		iba_handle_remove(pool, IBA_HANDLE_POOL);
	iba_pool_unpin(pinned);
	return err == -EBUSY ? FINVALID_STATE : iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_destroy_dgrm_pool);

/**
 * iba_gsi_dgrm_pool_get() - take datagrams from a pool
 * @pool: the pool
 * @count: how many are wanted; lowered if fewer are free
 * @list: receives them, linked through Element.pNextElement
 *
 * Apart from its link, each is as it was put: data, ByteCount and address
 * included. This call allocates nothing.
 *
 * Context: Any.
 * Return: %FSUCCESS, %FINSUFFICIENT_RESOURCES if none is free, or
 * %FINVALID_PARAMETER, also for a count of 0. An error changes neither output.
 */
FSTATUS iba_gsi_dgrm_pool_get(IB_HANDLE pool, uint32 *count, IBT_DGRM_ELEMENT **list)
{
	struct iba_pool *found;
	int err;

	if (!count || !list || !*count)
		return FINVALID_PARAMETER;

	rcu_read_lock();
	found = pool_lookup(pool);
	err = found ? iba_pool_get(found, count, list) : -EINVAL;
	rcu_read_unlock();
	return likely(!err) ? FSUCCESS : iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_get);

/**
 * iba_gsi_dgrm_pool_put() - give datagrams back, each to its own pool
 * @list: datagrams from iba_gsi_dgrm_pool_get(), or kept with %FPENDING
 *
 * Context: Any.
 * Return: %FSUCCESS or %FINVALID_PARAMETER. A list that loops, or has an element
 * that is free, is being sent or is not from a pool, is refused whole.
 */
FSTATUS iba_gsi_dgrm_pool_put(IBT_DGRM_ELEMENT *list)
{
	return iba_pool_put(list) ? FINVALID_PARAMETER : FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_put);

static u32 pool_read(IB_HANDLE handle, u32 (*read)(const struct iba_pool *pool))
{
	struct iba_pool *pool;
	u32 value;

	rcu_read_lock();
	pool = pool_lookup(handle);
	value = pool ? read(pool) : 0;
	rcu_read_unlock();
	return value;
}

/**
 * iba_gsi_dgrm_pool_count() - count a pool's free datagrams
 * @pool: the pool
 *
 * Context: Any.
 * Return: The number, or 0 for a bad handle.
 */
uint32 iba_gsi_dgrm_pool_count(IB_HANDLE pool)
{
	return pool_read(pool, iba_pool_count);
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_count);

/**
 * iba_gsi_dgrm_pool_total() - count a pool's datagrams, free and out
 * @pool: the pool
 *
 * Context: Any.
 * Return: The number, or 0 for a bad handle.
 */
uint32 iba_gsi_dgrm_pool_total(IB_HANDLE pool)
{
	return pool_read(pool, iba_pool_total);
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_total);

/**
 * iba_gsi_dgrm_pool_grow() - add datagrams to a growable pool, all or none
 * @pool: the pool
 * @elements: how many; may be 0. A policy never gives these back.
 *
 * Context: Sleeps.
 * Return: %FSUCCESS, %FINSUFFICIENT_RESOURCES, or %FINVALID_PARAMETER, also for a
 * fixed pool and past max_pool_bytes.
 */
FSTATUS iba_gsi_dgrm_pool_grow(IB_HANDLE pool, uint32 elements)
{
	struct iba_pool *pinned = pool_pin(pool);
	int err;

	if (!pinned)
		return FINVALID_PARAMETER;
	err = iba_pool_grow(pinned, elements);
	iba_pool_unpin(pinned);
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_grow);

/**
 * iba_gsi_dgrm_pool_grow_as_needed() - grow a pool in the background if it runs low
 * @pool: the pool; a fixed one is left alone
 * @low_water: grow if fewer datagrams than this are free
 * @max: the total that this growth must not pass
 * @increment: the most to add
 *
 * One growth is queued at a time. Calls that come meanwhile add nothing.
 *
 * Context: Any.
 */
void iba_gsi_dgrm_pool_grow_as_needed(IB_HANDLE pool, uint32 low_water, uint32 max,
				      uint32 increment)
{
	struct iba_pool *found;

	rcu_read_lock();
	found = pool_lookup(pool);
	if (found)
		iba_pool_grow_as_needed(found, low_water, max, increment);
	rcu_read_unlock();
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_grow_as_needed);

/**
 * iba_gsi_dgrm_pool_set_policy() - let a growable pool grow and shrink by itself
 * @pool: the pool
 * @policy: copied, in place of the previous one; all zero turns it off
 *
 * Growth happens in the background, so a burst can still empty the pool. It never
 * shrinks below what it was created with plus what iba_gsi_dgrm_pool_grow() added.
 *
 * Context: Any.
 * Return: %FSUCCESS, or %FINVALID_PARAMETER, also for a fixed pool and for a low
 * water that has no increment or is above the maximum.
 */
FSTATUS iba_gsi_dgrm_pool_set_policy(IB_HANDLE pool, const struct iba_pool_policy *policy)
{
	struct iba_pool *found;
	int err;

	rcu_read_lock();
	found = pool_lookup(pool);
	err = found && policy ? iba_pool_set_policy(found, policy) : -EINVAL;
	rcu_read_unlock();
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_dgrm_pool_set_policy);
