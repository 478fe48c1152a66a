// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Making, listing and destroying pools.
 */
#include <linux/atomic.h>
#include <linux/err.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "internal.h"

static LIST_HEAD(pools);
static DEFINE_MUTEX(pools_mutex);

/*
 * The cache is kept from merging with others of its size. SLUB names a cache that can merge
 * by a link in /sys/kernel/slab, and never removes that link.
 */
static struct kmem_cache *pool_cache_create(const struct iba_pool *pool)
{
	static atomic_t serial;
	char name[24];

	/* The slab allocator wants names to be unique. */
	snprintf(name, sizeof(name), "iba_dgrm-%u", atomic_inc_return(&serial));
	return IBA_COMPAT_UNMERGED_CACHE(name, pool->object_size, __alignof__(struct iba_dgrm));
}

/**
 * iba_pool_create() - make a pool
 * @name: whose it is, for logs and debugfs; copied
 * @geometry: the buffers and context of each datagram; copied
 * @elements: how many datagrams to start with; at least 1 for a fixed pool
 * @flags: IBA_POOL_GROWABLE, IBA_POOL_RECV or 0
 *
 * Context: Sleeps.
 * Return: The pool, ERR_PTR(-ENOMEM), or ERR_PTR(-EINVAL) with the reason logged.
 */
struct iba_pool *iba_pool_create(const char *name, const struct iba_pool_geometry *geometry,
				 u32 elements, unsigned int flags)
{
	struct iba_pool *pool;
	int err;

	if (flags & IBA_POOL_RECV)
		flags |= IBA_POOL_GROWABLE;
	if (!elements && !(flags & IBA_POOL_GROWABLE)) {
		pr_warn_ratelimited("pool of %s refused: a fixed pool cannot be empty\n", name);
		return ERR_PTR(-EINVAL);
	}

	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	strscpy(pool->name, name, sizeof(pool->name));
	pool->flags = flags;
	pool->geometry = *geometry;
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->all);
	kref_init(&pool->pins);
	iba_pool_growth_init(pool);

	err = iba_pool_lay_out(pool) ?: iba_pool_check_limit(pool, elements ?: 1);
	if (err)
		goto free_pool;

	pool->cache = pool_cache_create(pool);
	err = pool->cache ? iba_pool_fill(pool, elements) : -ENOMEM;
	if (err)
		goto destroy_cache;

	mutex_lock(&pools_mutex);
	list_add_tail(&pool->node, &pools);
	mutex_unlock(&pools_mutex);
	return pool;

destroy_cache:
	kmem_cache_destroy(pool->cache);
free_pool:
	kfree(pool);
	return ERR_PTR(err);
}

static void pool_release(struct kref *pins)
{
	struct iba_pool *pool = container_of(pins, struct iba_pool, pins);

	/* Its grace period also outlasts whoever found the pool by its handle. */
	iba_dgrms_retire(&pool->all);
	kmem_cache_destroy(pool->cache);
	kfree(pool);
}

/* Keeps a pool that was found under RCU in memory. False if it is too late. */
bool iba_pool_pin(struct iba_pool *pool)
{
	return kref_get_unless_zero(&pool->pins);
}

void iba_pool_unpin(struct iba_pool *pool)
{
	might_sleep();
	kref_put(&pool->pins, pool_release);
}

/* From here on, gets find nothing and nothing starts the timer or the work. */
static void pool_mark_dead(struct iba_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	pool->dead = true;
	pool->free_list = NULL;
	WRITE_ONCE(pool->free, 0);
	WRITE_ONCE(pool->total, 0);
}

static void pool_remove(struct iba_pool *pool)
{
	mutex_lock(&pools_mutex);
	list_del(&pool->node);
	mutex_unlock(&pools_mutex);
	iba_pool_growth_stop(pool);
	iba_pool_unpin(pool);
}

/**
 * iba_pool_destroy() - free a pool, unless datagrams are out
 * @pool: the pool
 *
 * Context: Sleeps.
 * Return: 0; with datagrams out, -EBUSY for a growable pool and -EINVAL for a
 * fixed one, as IbAccess tells them apart; -EINVAL if another call has won.
 */
int iba_pool_destroy(struct iba_pool *pool)
{
	bool dead;
	u32 out;

	might_sleep();
	spin_lock_irq(&pool->lock);
	dead = pool->dead;
	out = pool->total - pool->free;
	if (!out)
		pool_mark_dead(pool);
	spin_unlock_irq(&pool->lock);

	if (dead)
		return -EINVAL;
	if (out) {
		pr_warn_ratelimited("pool of %s not destroyed: %u elements are out\n",
				    pool->name, out);
		return pool->flags & IBA_POOL_GROWABLE ? -EBUSY : -EINVAL;
	}
	pool_remove(pool);
	return 0;
}

u32 iba_pool_count(const struct iba_pool *pool)
{
	return READ_ONCE(pool->free);
}

u32 iba_pool_total(const struct iba_pool *pool)
{
	return READ_ONCE(pool->total);
}

static const char *pool_kind(const struct iba_pool *pool)
{
	if (pool->flags & IBA_POOL_RECV)
		return "receive";
	return pool->flags & IBA_POOL_GROWABLE ? "growable" : "fixed";
}

/* One line for each pool, for debugfs. */
int iba_pools_show(struct seq_file *m, void *unused)
{
	struct iba_pool *pool;

	seq_printf(m, "%-8s %8s %8s %8s %11s %16s %11s %s\n", "kind", "free", "total", "peak",
		   "failed_gets", "writes_after_put", "bytes", "owner");
	mutex_lock(&pools_mutex);
	list_for_each_entry(pool, &pools, node) {
		spin_lock_irq(&pool->lock);
		seq_printf(m, "%-8s %8u %8u %8u %11lu %16lu %11zu %s\n", pool_kind(pool),
			   pool->free, pool->total, pool->peak, pool->failed_gets,
			   pool->writes_after_put, pool->total * iba_pool_element_bytes(pool),
			   pool->name);
		spin_unlock_irq(&pool->lock);
	}
	mutex_unlock(&pools_mutex);
	return 0;
}

/* @wheel and @wq must last until iba_pools_exit(). Work on @wq may sleep for long. */
int iba_pools_init(struct iba_wheel *wheel, struct workqueue_struct *wq)
{
	/* Bit 2 is in no datagram's address, so no tag is 0 or an aligned pointer. */
	iba_dgrm_secret = get_random_long() | BIT(2);
	iba_pool_growth_setup(wheel, wq);
	return 0;
}

/* Frees every pool that is left. Consumers are unloaded, so nothing can use one. */
void iba_pools_exit(void)
{
	struct iba_pool *pool, *next;

	list_for_each_entry_safe(pool, next, &pools, node) {
		u32 out;

		spin_lock_irq(&pool->lock);
		out = pool->total - pool->free;
		pool_mark_dead(pool);
		spin_unlock_irq(&pool->lock);

		if (out || !(pool->flags & IBA_POOL_RECV))
			pr_warn("freeing the pool of %s, left behind with %u elements out\n",
				pool->name, out);
		pool_remove(pool);
	}
}
