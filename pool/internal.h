/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the files of pool/ share.
 *
 * A datagram is FREE, OUT (a consumer or the core has it) or SENDING. It leaves
 * FREE and OUT only under its pool's lock, which is what decides between two
 * racing puts, or between a put and a post.
 */
#ifndef _IBA_POOL_INTERNAL_H
#define _IBA_POOL_INTERNAL_H

#include <linux/compiler.h>
#include <linux/kconfig.h>
#include <linux/kref.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include <iba/wheel.h>

#include "pool.h"

#define IBA_POOL_DEBUG		__is_defined(IBA_DEBUG)
/* Datagrams handled in one hold of the lock, which keeps interrupts off. */
#define IBA_POOL_BATCH		256
#define IBA_POOL_NAME_LEN	64

/**
 * struct iba_pool - datagrams of one geometry
 * @lock: guards the fields down to @all. A single lock, rather than per-CPU
 *	caches, keeps @free exact and lets a get succeed while anything is free.
 * @free: length of @free_list
 * @free_list: last in, first out, so that a get finds warm memory
 * @unused: the least that @free has been in this idle period
 * @total: datagrams free and out
 * @policy: all zero unless the owner has set one
 * @floor: datagrams that were asked for outright, and are never given back
 * @peak: the most that @total has been
 * @request: the growth that grow-as-needed queued; none if its increment is 0
 * @dead: destroyed, and only waiting for its pins to go
 * @idle_period_over: set by @idle_timer for @work
 * @failed_gets: gets and takes that came back with nothing
 * @writes_after_put: those that debug builds noticed
 * @all: every datagram, so that unloading can free those that were leaked
 * @flags: IBA_POOL_GROWABLE and IBA_POOL_RECV
 * @geometry: buffers and context of each datagram
 * @object_size: of one datagram in @cache
 * @external_size: of its buffers and context if they are too big for that, or 0
 * @cache: where datagrams come from
 * @work: grows and shrinks the pool
 * @idle_timer: ends an idle period
 * @pins: one for existing, and one for each call that sleeps on the pool
 * @node: in the list of all pools
 * @name: for logs, traces and debugfs
 */
struct iba_pool {
	spinlock_t lock; /* see above */
	u32 free;
	struct iba_dgrm *free_list;
	u32 unused;
	u32 total;
	struct iba_pool_policy policy;
	u32 floor;
	u32 peak;
	struct {
		u32 max;
		u32 increment;
	} request;
	bool dead;
	bool idle_period_over;
	unsigned long failed_gets;
	unsigned long writes_after_put;
	struct list_head all;

	unsigned int flags;
	struct iba_pool_geometry geometry;
	u32 object_size;
	u32 external_size;
	struct kmem_cache *cache;
	struct work_struct work;
	struct iba_timer idle_timer;
	struct kref pins;
	struct list_head node;
	char name[IBA_POOL_NAME_LEN];
};

/* Datagrams on their way into a pool, linked both ways that a pool links them. */
struct iba_dgrm_batch {
	struct list_head all;
	struct iba_dgrm *first;
	struct iba_dgrm *last;
	u32 count;
};

/* Why a pool grows. */
enum iba_pool_growth {
	IBA_GROWTH_EXPLICIT,
	IBA_GROWTH_AS_NEEDED,
	IBA_GROWTH_POLICY,
	IBA_GROWTH_INLINE,
};

enum iba_dgrm_state {
	IBA_DGRM_FREE,
	IBA_DGRM_OUT,
	IBA_DGRM_SENDING,
	IBA_DGRM_STATES,	/* this or more: not a datagram at all */
};

extern unsigned long iba_dgrm_secret;

static inline unsigned long iba_dgrm_tag(const struct iba_dgrm *dgrm, enum iba_dgrm_state state)
{
	return (unsigned long)dgrm ^ iba_dgrm_secret ^ state;
}

static inline void iba_dgrm_set_state(struct iba_dgrm *dgrm, enum iba_dgrm_state state)
{
	WRITE_ONCE(dgrm->tag, iba_dgrm_tag(dgrm, state));
}

/*
 * @element may be anywhere, on a stack for one. A real element shares an aligned
 * 16 bytes with its tag. For any pointer at that offset those bytes are in the
 * element's own page, so reading them cannot fault, though KASAN would object.
 */
static inline unsigned long iba_element_state(const IBT_DGRM_ELEMENT *element)
{
	const struct iba_dgrm *dgrm;

	if ((unsigned long)element % 16 != offsetof(struct iba_dgrm, element) % 16)
		return IBA_DGRM_STATES;
	dgrm = container_of(element, struct iba_dgrm, element);
	return READ_ONCE_NOCHECK(dgrm->tag) ^ iba_dgrm_tag(dgrm, 0);
}

static inline size_t iba_pool_element_bytes(const struct iba_pool *pool)
{
	return (size_t)pool->object_size + pool->external_size;
}

/* element.c */
int iba_pool_lay_out(struct iba_pool *pool);
void iba_dgrm_reset(struct iba_dgrm *dgrm);
int iba_dgrm_batch_alloc(struct iba_pool *pool, u32 count, gfp_t gfp,
			 struct iba_dgrm_batch *batch);
void iba_dgrms_free(struct list_head *dgrms, gfp_t gfp);
void iba_dgrms_retire(struct list_head *dgrms);
void iba_dgrm_seal(struct iba_dgrm *dgrm);
void iba_dgrm_check_seal(struct iba_dgrm *dgrm);

/* freelist.c */
void iba_pool_push(struct iba_pool *pool, struct iba_dgrm *first, struct iba_dgrm *last,
		   u32 count);

/* growth.c */
void iba_pool_growth_setup(struct iba_wheel *wheel, struct workqueue_struct *wq);
void iba_pool_growth_init(struct iba_pool *pool);
void iba_pool_growth_stop(struct iba_pool *pool);
int iba_pool_check_limit(const struct iba_pool *pool, u64 total);
int iba_pool_fill(struct iba_pool *pool, u32 elements);
void iba_pool_replenish(struct iba_pool *pool);
struct iba_dgrm *iba_pool_grow_inline(struct iba_pool *pool, gfp_t gfp);

#endif /* _IBA_POOL_INTERNAL_H */
