/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Datagram pools, as the rest of the module sees them.
 */
#ifndef _IBA_POOL_POOL_H
#define _IBA_POOL_POOL_H

#include <linux/bits.h>
#include <linux/gfp.h>
#include <linux/list.h>
#include <linux/types.h>

#include <iba/ib_dgrm.h>

struct iba_pool;
struct iba_wheel;
struct seq_file;
struct workqueue_struct;

#define IBA_POOL_MAX_BUFFERS	16
#define IBA_POOL_MAX_CONTEXT	(64 * 1024)

#define IBA_POOL_GROWABLE	BIT(0)
/* For received datagrams: growable, not bound by max_pool_bytes, never posted. */
#define IBA_POOL_RECV		BIT(1)

struct iba_pool_geometry {
	u32 buffers;
	u32 sizes[IBA_POOL_MAX_BUFFERS];
	u32 context_size;
};

/**
 * struct iba_pool_account - who is charged for datagrams while they are out
 * @release: called by iba_pool_put(), in its context and with no pool lock held,
 *	once for each run of datagrams charged to this account. @bytes is the sum
 *	of their iba_dgrm_bytes(). Must not sleep.
 */
struct iba_pool_account {
	void (*release)(struct iba_pool_account *account, size_t bytes);
};

/**
 * struct iba_dgrm - a pool's element, with what consumers do not see
 * @node: in the pool's list of all its datagrams, free or out
 * @pool: the owner; never changes
 * @account: NULL when the datagram leaves its pool; the core may then set it
 * @cb: the core's scratch space while the datagram is out; not cleared
 * @next: the free list. Private, so that a write after put cannot break it.
 * @checksum: of a free datagram, in debug builds
 * @tag: a cookie made from the address, and the state; see iba_dgrm_of()
 * @element: what the consumer gets
 * @buffers: the descriptors. Buffers and context follow, or a pointer to them.
 */
struct iba_dgrm {
	struct list_head node;
	struct iba_pool *pool;
	struct iba_pool_account *account;
	union {
		u64 cb[4];
		struct {
			struct iba_dgrm *next;
			u32 checksum;
		};
	};
	unsigned long tag __aligned(16);
	IBT_DGRM_ELEMENT element;
	IBT_BUFFER buffers[];
};

/* These sleep. */
int iba_pools_init(struct iba_wheel *wheel, struct workqueue_struct *wq);
void iba_pools_exit(void);
int iba_pools_show(struct seq_file *m, void *unused);
struct iba_pool *iba_pool_create(const char *name, const struct iba_pool_geometry *geometry,
				 u32 elements, unsigned int flags);
int iba_pool_destroy(struct iba_pool *pool);
int iba_pool_grow(struct iba_pool *pool, u32 elements);
void iba_pool_unpin(struct iba_pool *pool);

/* Any context. A pool's memory outlives iba_pool_destroy() by an RCU grace period. */
bool iba_pool_pin(struct iba_pool *pool);
int iba_pool_set_policy(struct iba_pool *pool, const struct iba_pool_policy *policy);
void iba_pool_grow_as_needed(struct iba_pool *pool, u32 low_water, u32 max, u32 increment);
u32 iba_pool_count(const struct iba_pool *pool);
u32 iba_pool_total(const struct iba_pool *pool);
int iba_pool_get(struct iba_pool *pool, u32 *count, IBT_DGRM_ELEMENT **list);
struct iba_dgrm *iba_pool_take(struct iba_pool *pool, gfp_t gfp);
int iba_pool_put(IBT_DGRM_ELEMENT *list);

struct iba_dgrm *iba_dgrm_of(IBT_DGRM_ELEMENT *element);
struct iba_dgrm *iba_dgrm_received(const IBT_DGRM_ELEMENT *element);
int iba_element_clear(IBT_DGRM_ELEMENT *element);
size_t iba_dgrm_bytes(const struct iba_dgrm *dgrm);
bool iba_dgrm_is_recv(const struct iba_dgrm *dgrm);
bool iba_dgrm_begin_send(struct iba_dgrm *dgrm);
void iba_dgrm_end_send(struct iba_dgrm *dgrm);

/* The element after @element in a list, or NULL. */
static inline IBT_DGRM_ELEMENT *iba_element_next(const IBT_DGRM_ELEMENT *element)
{
	return (IBT_DGRM_ELEMENT *)element->Element.pNextElement;
}

#endif /* _IBA_POOL_POOL_H */
