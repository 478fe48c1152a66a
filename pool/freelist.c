// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Taking datagrams out of a pool and putting them back.
 */
#include <linux/minmax.h>
#include <linux/printk.h>
#include <linux/rcupdate.h>

#include "internal.h"

/* Datagrams that a put has marked free, but that are not yet on a free list. */
struct claim {
	struct iba_dgrm *first;
	struct iba_dgrm *last;
};

/* Adds a chain of free datagrams to the free list. */
void iba_pool_push(struct iba_pool *pool, struct iba_dgrm *first, struct iba_dgrm *last,
		   u32 count)
{
	lockdep_assert_held(&pool->lock);
	last->next = pool->free_list;
	pool->free_list = first;
	WRITE_ONCE(pool->free, pool->free + count);
}

/*
 * Hands out @count free datagrams as a list at @link, and returns the link in
 * the last of them.
 */
static __always_inline IBT_ELEMENT **pool_pop(struct iba_pool *pool, u32 count, IBT_ELEMENT **link)
{
	struct iba_dgrm *dgrm = pool->free_list;
	u32 left = pool->free - count;

	lockdep_assert_held(&pool->lock);
	for (; count; count--, dgrm = dgrm->next) {
		if (IBA_POOL_DEBUG)
			iba_dgrm_check_seal(dgrm);
		iba_dgrm_set_state(dgrm, IBA_DGRM_OUT);
		dgrm->account = NULL;
		dgrm->element.Allocated = 1;
		*link = &dgrm->element.Element;
		link = &dgrm->element.Element.pNextElement;
	}
	*link = NULL;

	pool->free_list = dgrm;
	WRITE_ONCE(pool->free, left);
	pool->unused = min(pool->unused, left);
	if (unlikely(left < pool->policy.low_water))
		iba_pool_replenish(pool);
	return link;
}

/* A get that is long, or finds fewer than it wants. */
static noinline int get_in_steps(struct iba_pool *pool, u32 *count, IBT_DGRM_ELEMENT **list)
{
	IBT_ELEMENT *head, **link = &head;
	u32 wanted = *count, got = 0, step;
	unsigned long flags;
	int err = 0;

	do {
		spin_lock_irqsave(&pool->lock, flags);
		step = min3(wanted - got, pool->free, (u32)IBA_POOL_BATCH);
		link = pool_pop(pool, step, link);
		got += step;
		if (unlikely(!got)) {
			pool->failed_gets++;
			err = pool->dead ? -EINVAL : -ENOMEM;
		}
		spin_unlock_irqrestore(&pool->lock, flags);
	} while (step == IBA_POOL_BATCH && got < wanted);

	if (unlikely(err))
		return err;
	*count = got;
	*list = container_of(head, IBT_DGRM_ELEMENT, Element);
	return 0;
}

/**
 * iba_pool_get() - take free datagrams, without growing the pool
 * @pool: the pool
 * @count: how many are wanted, at least 1; lowered to how many there were
 * @list: receives them
 *
 * Context: Any.
 * Return: 0, -ENOMEM if none is free, or -EINVAL if the pool has been destroyed.
 * An error leaves both outputs as they were.
 */
int iba_pool_get(struct iba_pool *pool, u32 *count, IBT_DGRM_ELEMENT **list)
{
	u32 wanted = *count;
	unsigned long flags;
	IBT_ELEMENT *head;

	spin_lock_irqsave(&pool->lock, flags);
	if (unlikely(wanted > pool->free || wanted > IBA_POOL_BATCH)) {
		spin_unlock_irqrestore(&pool->lock, flags);
		return get_in_steps(pool, count, list);
	}
	pool_pop(pool, wanted, &head);
	*list = container_of(head, IBT_DGRM_ELEMENT, Element);
	spin_unlock_irqrestore(&pool->lock, flags);
	return 0;
}

/**
 * iba_pool_take() - take one datagram, growing the pool if it is empty
 * @pool: the pool
 * @gfp: for that growth, which the policy's maximum does not bound
 *
 * The link, the descriptors, pContext and the state bits are as new, whatever the
 * last user did to them. The data and the other fields are as that user left them.
 *
 * Context: Any that suits @gfp.
 * Return: The datagram, or NULL.
 */
struct iba_dgrm *iba_pool_take(struct iba_pool *pool, gfp_t gfp)
{
	IBT_ELEMENT *element;
	struct iba_dgrm *dgrm;
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	pool_pop(pool, pool->free ? 1 : 0, &element);
	spin_unlock_irqrestore(&pool->lock, flags);

	if (unlikely(!element))
		return iba_pool_grow_inline(pool, gfp);

	dgrm = container_of(element, struct iba_dgrm, element.Element);
	iba_dgrm_reset(dgrm);
	dgrm->element.OnRecvQ = 0;
	dgrm->element.OnSendQ = 0;
	return dgrm;
}

static __always_inline void mark_free(struct iba_dgrm *dgrm)
{
	iba_dgrm_set_state(dgrm, IBA_DGRM_FREE);
	dgrm->element.Allocated = 0;
	if (IBA_POOL_DEBUG)
		iba_dgrm_seal(dgrm);
}

/*
 * Claims elements from @pos on, while they are out and share a pool and an
 * account. Returns how many, and leaves @pos at the first that was not claimed.
 */
static __always_inline u32 claim_run(struct iba_pool *pool, IBT_DGRM_ELEMENT **pos,
				     struct claim *claim)
{
	struct iba_dgrm **link = claim->last ? &claim->last->next : &claim->first;
	struct iba_pool_account *account = NULL;
	IBT_DGRM_ELEMENT *element = *pos;
	u32 count = 0;

	lockdep_assert_held(&pool->lock);
	while (count < IBA_POOL_BATCH && iba_element_state(element) == IBA_DGRM_OUT) {
		struct iba_dgrm *dgrm = container_of(element, struct iba_dgrm, element);

		if (dgrm->pool != pool || (count && dgrm->account != account))
			break;
		account = dgrm->account;

		mark_free(dgrm);
		*link = dgrm;
		link = &dgrm->next;
		claim->last = dgrm;
		count++;
		element = iba_element_next(element);
	}
	*link = NULL;
	*pos = element;
	return count;
}

/* Gives a refused list back to its consumer. */
static noinline void claim_undo(struct iba_dgrm *dgrm, const IBT_DGRM_ELEMENT *bad)
{
	unsigned long state = iba_element_state(bad), flags;
	const char *fault = "is already free";
	unsigned int index = 0;

	if (state == IBA_DGRM_SENDING)
		fault = "is still being sent";
	else if (state >= IBA_DGRM_STATES)
		fault = "is not from a pool";

	for (; dgrm; index++) {
		struct iba_pool *pool = dgrm->pool;
		struct iba_dgrm *next = dgrm->next;

		if (&dgrm->element == bad)
			fault = "closes a loop";
		spin_lock_irqsave(&pool->lock, flags);
		dgrm->element.Allocated = 1;
		iba_dgrm_set_state(dgrm, IBA_DGRM_OUT);
		spin_unlock_irqrestore(&pool->lock, flags);
		dgrm = next;
	}
	pr_warn_ratelimited("put refused: element %u of the list %s\n", index, fault);
}

/* Frees a claim that spans pools, accounts or batches. */
static noinline void claim_commit(struct iba_dgrm *next)
{
	size_t bytes = 0;

	while (next) {
		struct iba_pool_account *account = next->account;
		struct iba_dgrm *first = next, *last;
		struct iba_pool *pool = next->pool;
		unsigned long flags;
		u32 count = 0;

		do {
			last = next;
			next = next->next;
			count++;
		} while (next && next->pool == pool && next->account == account &&
			 count < IBA_POOL_BATCH);

		spin_lock_irqsave(&pool->lock, flags);
		iba_pool_push(pool, first, last, count);
		spin_unlock_irqrestore(&pool->lock, flags);

		bytes += count * iba_pool_element_bytes(pool);
		if (next && next->account == account)
			continue;
		if (account)
			account->release(account, bytes);
		bytes = 0;
	}
}

static noinline int put_list(IBT_DGRM_ELEMENT *list)
{
	IBT_DGRM_ELEMENT *pos = list;
	struct claim claim = {};

	while (iba_element_state(pos) == IBA_DGRM_OUT) {
		struct iba_pool *pool = container_of(pos, struct iba_dgrm, element)->pool;
		bool first_run = !claim.first;
		unsigned long flags;
		u32 count;

		spin_lock_irqsave(&pool->lock, flags);
		count = claim_run(pool, &pos, &claim);
		/* The usual list is one run, and needs the lock only once. */
		if (likely(first_run && !pos)) {
			struct iba_pool_account *account = claim.first->account;

			iba_pool_push(pool, claim.first, claim.last, count);
			spin_unlock_irqrestore(&pool->lock, flags);
			if (account)
				account->release(account, count * iba_pool_element_bytes(pool));
			return 0;
		}
		spin_unlock_irqrestore(&pool->lock, flags);
	}

	if (pos) {
		claim_undo(claim.first, pos);
		return -EINVAL;
	}
	claim_commit(claim.first);
	return 0;
}

/* Puts a datagram that was out a moment ago, and ends its list. False if it no longer is. */
static bool put_one(struct iba_dgrm *dgrm)
{
	struct iba_pool *pool = dgrm->pool;
	struct iba_pool_account *account;
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	if (unlikely(READ_ONCE(dgrm->tag) != iba_dgrm_tag(dgrm, IBA_DGRM_OUT))) {
		spin_unlock_irqrestore(&pool->lock, flags);
		return false;
	}
	account = dgrm->account;
	mark_free(dgrm);
	iba_pool_push(pool, dgrm, dgrm, 1);
	spin_unlock_irqrestore(&pool->lock, flags);

	if (account)
		account->release(account, iba_pool_element_bytes(pool));
	return true;
}

/**
 * iba_pool_put() - return each datagram of a list to its own pool
 * @list: the list
 *
 * Every element is claimed before any can be handed out again, so a bad list is
 * refused whole. A loop shows itself as an element that is already claimed.
 *
 * Context: Any.
 * Return: 0, or -EINVAL if the list is empty, loops, or has an element that is
 * free, is being sent or is not from a pool.
 */
int iba_pool_put(IBT_DGRM_ELEMENT *list)
{
	int err = 0;

	if (!list)
		return -EINVAL;

	/* Keeps the pools, and datagrams that turn out to be free, in memory. */
	rcu_read_lock();
	if (iba_element_state(list) != IBA_DGRM_OUT || iba_element_next(list) ||
	    !put_one(container_of(list, struct iba_dgrm, element)))
		err = put_list(list);
	rcu_read_unlock();
	return err;
}
