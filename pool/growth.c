// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Growing a pool, and giving idle growth back.
 *
 * The work item and the timer are started only under the pool's lock and only
 * while it is not dead. So once it is, cancelling each of them once is enough.
 */
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#include "internal.h"
#include "size_param.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* A pool that does not fit is an error for its owner, not for the OOM killer. */
#define GROWTH_GFP	(GFP_KERNEL | __GFP_RETRY_MAYFAIL)

static struct iba_size_param max_pool_bytes = { .value = SZ_1G, .min = SZ_4K, .max = ULONG_MAX };
module_param_cb(max_pool_bytes, &iba_size_param_ops, &max_pool_bytes, 0644);
MODULE_PARM_DESC(max_pool_bytes, "Most memory in one consumer's datagram pool (default 1G)");

static struct iba_wheel *pool_wheel;
static struct workqueue_struct *pool_wq;

/* The most datagrams that the pool may hold. */
static u32 pool_limit(const struct iba_pool *pool)
{
	if (pool->flags & IBA_POOL_RECV)
		return U32_MAX;
	return min_t(unsigned long, U32_MAX,
		     READ_ONCE(max_pool_bytes.value) / iba_pool_element_bytes(pool));
}

int iba_pool_check_limit(const struct iba_pool *pool, u64 total)
{
	if (total <= pool_limit(pool))
		return 0;
	pr_warn_ratelimited("pool of %s: %llu elements of %zu bytes would pass max_pool_bytes (%lu)\n",
			    pool->name, total, iba_pool_element_bytes(pool),
			    READ_ONCE(max_pool_bytes.value));
	return -EINVAL;
}

/* How much of @increment fits under both @max and max_pool_bytes. */
static u32 pool_room(const struct iba_pool *pool, u32 max, u32 increment)
{
	lockdep_assert_held(&pool->lock);
	if (pool->dead || !increment || pool->total >= max ||
	    iba_pool_check_limit(pool, pool->total + 1ULL))
		return 0;
	/* The parameter may have been lowered since the check. */
	max = clamp(pool_limit(pool), pool->total, max);
	return min(increment, max - pool->total);
}

static u32 policy_shortfall(const struct iba_pool *pool)
{
	if (pool->free >= pool->policy.low_water)
		return 0;
	return pool_room(pool, pool->policy.max, pool->policy.increment);
}

/* Starts the growth that the policy calls for, if any. */
void iba_pool_replenish(struct iba_pool *pool)
{
	if (policy_shortfall(pool))
		queue_work(pool_wq, &pool->work);
}

/* Starts an idle period, if there is growth that could be given back. */
static void start_idle_period(struct iba_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	if (pool->dead || !pool->policy.idle_ms ||
	    pool->total <= max(pool->floor, pool->policy.low_water))
		return;
	pool->unused = pool->free;
	pool->idle_period_over = false;
	iba_timer_arm(&pool->idle_timer,
		      iba_wheel_now() + (u64)pool->policy.idle_ms * USEC_PER_MSEC);
}

/* Makes @batch part of the pool, unless that would take the total past @max. */
static int pool_adopt(struct iba_pool *pool, struct iba_dgrm_batch *batch, u32 max,
		      enum iba_pool_growth cause)
{
	lockdep_assert_held(&pool->lock);
	if (pool->dead || (u64)pool->total + batch->count > min(max, pool_limit(pool)))
		return -EINVAL;

	list_splice_init(&batch->all, &pool->all);
	WRITE_ONCE(pool->total, pool->total + batch->count);
	pool->peak = max(pool->peak, pool->total);
	if (cause == IBA_GROWTH_EXPLICIT)
		pool->floor += batch->count;
	if (cause != IBA_GROWTH_INLINE)
		iba_pool_push(pool, batch->first, batch->last, batch->count);

	if (!iba_timer_pending(&pool->idle_timer))
		start_idle_period(pool);
	trace_iba_pool_grow(pool->name, batch->count, pool->total, cause);
	return 0;
}

/* Adds @count free datagrams, or none. */
static int pool_add(struct iba_pool *pool, u32 count, u32 max, enum iba_pool_growth cause)
{
	struct iba_dgrm_batch batch;
	int err = iba_dgrm_batch_alloc(pool, count, GROWTH_GFP, &batch);

	spin_lock_irq(&pool->lock);
	if (!err)
		err = pool_adopt(pool, &batch, max, cause);
	/* In this same hold, so that whoever sees the growth may ask for another. */
	if (cause == IBA_GROWTH_AS_NEEDED && err != -EINVAL)
		pool->request.increment = 0;
	spin_unlock_irq(&pool->lock);

	iba_dgrms_free(&batch.all, GFP_KERNEL);
	if (err == -ENOMEM)
		pr_warn_ratelimited("pool of %s: no memory for %u more elements\n",
				    pool->name, count);
	return err;
}

/* Adds elements that are there to stay, to a pool of either kind. */
int iba_pool_fill(struct iba_pool *pool, u32 elements)
{
	if (!elements)
		return 0;
	return iba_pool_check_limit(pool, (u64)iba_pool_total(pool) + elements) ?:
	       pool_add(pool, elements, U32_MAX, IBA_GROWTH_EXPLICIT);
}

static int pool_check_growable(const struct iba_pool *pool)
{
	if (pool->flags & IBA_POOL_GROWABLE)
		return 0;
	pr_warn_ratelimited("pool of %s is fixed, and cannot grow\n", pool->name);
	return -EINVAL;
}

/**
 * iba_pool_grow() - add datagrams, all or none
 * @pool: the pool
 * @elements: how many
 *
 * Context: Sleeps.
 * Return: 0, -ENOMEM, or -EINVAL for a fixed or destroyed pool or past its limit.
 */
int iba_pool_grow(struct iba_pool *pool, u32 elements)
{
	might_sleep();
	return pool_check_growable(pool) ?: iba_pool_fill(pool, elements);
}

/* Adds one datagram that is out from the start, so that nobody else can take it. */
struct iba_dgrm *iba_pool_grow_inline(struct iba_pool *pool, gfp_t gfp)
{
	struct iba_dgrm_batch batch;
	unsigned long flags;
	bool allocated, adopted;

	allocated = (pool->flags & IBA_POOL_GROWABLE) &&
		    !iba_dgrm_batch_alloc(pool, 1, gfp, &batch);

	spin_lock_irqsave(&pool->lock, flags);
	adopted = allocated && !pool_adopt(pool, &batch, U32_MAX, IBA_GROWTH_INLINE);
	if (adopted) {
		iba_dgrm_set_state(batch.first, IBA_DGRM_OUT);
		batch.first->element.Allocated = 1;
	} else {
		pool->failed_gets++;
	}
	spin_unlock_irqrestore(&pool->lock, flags);

	if (allocated)
		iba_dgrms_free(&batch.all, gfp);
	return adopted ? batch.first : NULL;
}

/**
 * iba_pool_grow_as_needed() - queue one growth if the pool runs low
 * @pool: the pool; a fixed one is left alone
 * @low_water: grow if fewer than this are free
 * @max: the total not to pass
 * @increment: the most to add
 *
 * Calls that come while a growth is queued add nothing to it.
 *
 * Context: Any.
 */
void iba_pool_grow_as_needed(struct iba_pool *pool, u32 low_water, u32 max, u32 increment)
{
	unsigned long flags;

	if (!(pool->flags & IBA_POOL_GROWABLE) || iba_pool_count(pool) >= low_water)
		return;

	spin_lock_irqsave(&pool->lock, flags);
	if (pool->free < low_water && !pool->request.increment &&
	    pool_room(pool, max, increment)) {
		pool->request.max = max;
		pool->request.increment = increment;
		queue_work(pool_wq, &pool->work);
	}
	spin_unlock_irqrestore(&pool->lock, flags);
}

/**
 * iba_pool_set_policy() - let a growable pool manage itself
 * @pool: the pool
 * @policy: replaces the previous one; all zero turns it off
 *
 * Context: Any.
 * Return: 0, or -EINVAL for a fixed or destroyed pool or an impossible policy.
 */
int iba_pool_set_policy(struct iba_pool *pool, const struct iba_pool_policy *policy)
{
	int err = pool_check_growable(pool);
	unsigned long flags;

	if (err)
		return err;
	if (policy->low_water && (!policy->increment || policy->max < policy->low_water)) {
		pr_warn_ratelimited("pool of %s: low_water %u needs an increment, and a max at least as high\n",
				    pool->name, policy->low_water);
		return -EINVAL;
	}

	spin_lock_irqsave(&pool->lock, flags);
	if (pool->dead) {
		err = -EINVAL;
	} else {
		pool->policy = *policy;
		iba_pool_replenish(pool);
		start_idle_period(pool);
	}
	spin_unlock_irqrestore(&pool->lock, flags);
	return err;
}

/* Returns false when there is nothing more to add, or no memory to add it with. */
static bool grow_one_step(struct iba_pool *pool)
{
	enum iba_pool_growth cause = IBA_GROWTH_AS_NEEDED;
	u32 count, max;

	spin_lock_irq(&pool->lock);
	max = pool->request.max;
	count = pool_room(pool, max, pool->request.increment);
	if (!count) {
		pool->request.increment = 0;
		cause = IBA_GROWTH_POLICY;
		max = pool->policy.max;
		count = policy_shortfall(pool);
	}
	spin_unlock_irq(&pool->lock);

	/* -EINVAL means that another growth got in first: work the room out again. */
	return count && pool_add(pool, count, max, cause) != -ENOMEM;
}

/* Datagrams above the low water and the floor that were free all through the period. */
static u32 pool_surplus(const struct iba_pool *pool)
{
	if (pool->dead || !pool->policy.idle_ms || pool->unused <= pool->policy.low_water)
		return 0;
	return min(pool->unused - pool->policy.low_water, pool->total - pool->floor);
}

static void give_back(struct iba_pool *pool)
{
	LIST_HEAD(surplus);
	u32 count = 0;

	spin_lock_irq(&pool->lock);
	while (pool->idle_period_over && pool_surplus(pool)) {
		struct iba_dgrm *dgrm = pool->free_list;

		iba_dgrm_check_seal(dgrm);
		pool->free_list = dgrm->next;
		list_move(&dgrm->node, &surplus);
		WRITE_ONCE(pool->free, pool->free - 1);
		WRITE_ONCE(pool->total, pool->total - 1);
		pool->unused--;

		if (++count % IBA_POOL_BATCH == 0) {
			spin_unlock_irq(&pool->lock);
			cond_resched();
			spin_lock_irq(&pool->lock);
		}
	}
	if (count)
		trace_iba_pool_shrink(pool->name, count, pool->total);
	if (pool->idle_period_over) {
		pool->idle_period_over = false;
		start_idle_period(pool);
	}
	spin_unlock_irq(&pool->lock);

	if (count)
		iba_dgrms_retire(&surplus);
}

static void pool_work(struct work_struct *work)
{
	struct iba_pool *pool = container_of(work, struct iba_pool, work);

	while (grow_one_step(pool))
		cond_resched();
	give_back(pool);
}

static void idle_period_over(struct iba_timer *timer)
{
	struct iba_pool *pool = container_of(timer, struct iba_pool, idle_timer);
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	/* If it is pending, a new period began while this call waited for the lock. */
	if (!pool->dead && !iba_timer_pending(timer)) {
		pool->idle_period_over = true;
		queue_work(pool_wq, &pool->work);
	}
	spin_unlock_irqrestore(&pool->lock, flags);
}

void iba_pool_growth_setup(struct iba_wheel *wheel, struct workqueue_struct *wq)
{
	pool_wheel = wheel;
	pool_wq = wq;
}

void iba_pool_growth_init(struct iba_pool *pool)
{
	INIT_WORK(&pool->work, pool_work);
	iba_timer_init(&pool->idle_timer, pool_wheel, idle_period_over);
}

/* The pool must be dead. */
void iba_pool_growth_stop(struct iba_pool *pool)
{
	iba_timer_cancel_sync(&pool->idle_timer);
	cancel_work_sync(&pool->work);
}
