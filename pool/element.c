// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * One datagram: its memory, its identity and its state.
 */
#include <linux/jhash.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

/* Above this a slab would need high-order pages, which a busy host may lack. */
#define MAX_OBJECT_SIZE		SZ_8K
/* How much of a datagram's buffers the write-after-put check covers. */
#define SEALED_PAYLOAD		SZ_4K

static_assert(offsetof(struct iba_dgrm, element) / 16 == offsetof(struct iba_dgrm, tag) / 16);
static_assert(offsetof(struct iba_dgrm, buffers) + sizeof(IBT_BUFFER) <= 192);

unsigned long iba_dgrm_secret __read_mostly;

static size_t header_size(const struct iba_pool_geometry *geometry)
{
	return ALIGN(offsetof(struct iba_dgrm, buffers) + geometry->buffers * sizeof(IBT_BUFFER),
		     8);
}

static void *after_header(struct iba_dgrm *dgrm)
{
	return (void *)dgrm + header_size(&dgrm->pool->geometry);
}

/* The buffers, then the context. Consumers overwrite the public pointers to them. */
static void *payload_of(struct iba_dgrm *dgrm)
{
	return dgrm->pool->external_size ? *(void **)after_header(dgrm) : after_header(dgrm);
}

/* Checks the pool's geometry, and works out the sizes of a datagram from it. */
int iba_pool_lay_out(struct iba_pool *pool)
{
	const struct iba_pool_geometry *geometry = &pool->geometry;
	u64 payload = ALIGN((u64)geometry->context_size, 8);
	const char *fault = NULL;
	u32 i;

	if (!geometry->buffers || geometry->buffers > IBA_POOL_MAX_BUFFERS)
		fault = "an element has 1 to " __stringify(IBA_POOL_MAX_BUFFERS) " buffers";
	else if (geometry->context_size > IBA_POOL_MAX_CONTEXT)
		fault = "the context is larger than 64 KiB";

	for (i = 0; !fault && i < geometry->buffers; i++) {
		payload += ALIGN((u64)geometry->sizes[i], 8);
		if (!geometry->sizes[i])
			fault = "a buffer has size 0";
		else if (payload > INT_MAX)
			fault = "an element has 2 GiB or more";
	}
	if (fault) {
		pr_warn_ratelimited("pool of %s refused: %s\n", pool->name, fault);
		return -EINVAL;
	}

	if (header_size(geometry) + payload > MAX_OBJECT_SIZE) {
		pool->external_size = payload;
		payload = sizeof(void *);
	}
	pool->object_size = ALIGN(header_size(geometry) + payload, __alignof__(struct iba_dgrm));
	return 0;
}

/* Points the element at its own descriptors, buffers and context. */
void iba_dgrm_reset(struct iba_dgrm *dgrm)
{
	const struct iba_pool_geometry *geometry = &dgrm->pool->geometry;
	IBT_BUFFER **link = &dgrm->element.Element.pBufferList;
	void *data = payload_of(dgrm);
	u32 i;

	for (i = 0; i < geometry->buffers; i++) {
		IBT_BUFFER *buffer = &dgrm->buffers[i];

		buffer->pData = data;
		buffer->ByteCount = geometry->sizes[i];
		data += ALIGN(geometry->sizes[i], 8);
		*link = buffer;
		link = &buffer->pNextBuffer;
	}
	*link = NULL;
	dgrm->element.Element.pContext = geometry->context_size ? data : NULL;
}

static struct iba_dgrm *dgrm_alloc(struct iba_pool *pool, gfp_t gfp)
{
	struct iba_dgrm *dgrm = kmem_cache_zalloc(pool->cache, gfp);

	if (!dgrm)
		return NULL;
	dgrm->pool = pool;

	if (pool->external_size) {
		void *payload = kvzalloc(pool->external_size, gfp);

		if (!payload) {
			kmem_cache_free(pool->cache, dgrm);
			return NULL;
		}
		*(void **)after_header(dgrm) = payload;
	}

	iba_dgrm_reset(dgrm);
	iba_dgrm_seal(dgrm);
	iba_dgrm_set_state(dgrm, IBA_DGRM_FREE);
	return dgrm;
}

/* Frees datagrams that no other CPU can reach. @gfp tells whether it may sleep. */
void iba_dgrms_free(struct list_head *dgrms, gfp_t gfp)
{
	struct iba_dgrm *dgrm, *next;

	list_for_each_entry_safe(dgrm, next, dgrms, node) {
		WRITE_ONCE(dgrm->tag, 0);
		if (dgrm->pool->external_size)
			kvfree(payload_of(dgrm));
		kmem_cache_free(dgrm->pool->cache, dgrm);
		if (gfpflags_allow_blocking(gfp))
			cond_resched();
	}
	INIT_LIST_HEAD(dgrms);
}

/*
 * Frees datagrams that consumers have seen. A mistaken second put may have
 * recognised one a moment ago, and does the rest of its work under RCU.
 */
void iba_dgrms_retire(struct list_head *dgrms)
{
	struct iba_dgrm *dgrm;

	list_for_each_entry(dgrm, dgrms, node) {
		WRITE_ONCE(dgrm->tag, 0);
		cond_resched();
	}
	synchronize_rcu();
	iba_dgrms_free(dgrms, GFP_KERNEL);
}

/* Allocates @count free datagrams, at least one, or none at all. */
int iba_dgrm_batch_alloc(struct iba_pool *pool, u32 count, gfp_t gfp,
			 struct iba_dgrm_batch *batch)
{
	struct iba_dgrm **link = &batch->first;

	INIT_LIST_HEAD(&batch->all);
	for (batch->count = 0; batch->count < count; batch->count++) {
		struct iba_dgrm *dgrm = dgrm_alloc(pool, gfp | __GFP_NOWARN);

		if (!dgrm) {
			iba_dgrms_free(&batch->all, gfp);
			return -ENOMEM;
		}
		list_add_tail(&dgrm->node, &batch->all);
		*link = dgrm;
		link = &dgrm->next;
		batch->last = dgrm;
		if (count > 1 && gfpflags_allow_blocking(gfp))
			cond_resched();
	}
	return 0;
}

/* Data must survive a put, so it cannot be poisoned. It is summed instead. */
static u32 dgrm_checksum(struct iba_dgrm *dgrm)
{
	const struct iba_pool *pool = dgrm->pool;
	size_t payload = pool->external_size ?: pool->object_size - header_size(&pool->geometry);
	const void *visible = &dgrm->element;
	u32 sum = jhash2(visible, (after_header(dgrm) - visible) / sizeof(u32), 0);

	return jhash2(payload_of(dgrm), min_t(size_t, payload, SEALED_PAYLOAD) / sizeof(u32), sum);
}

void iba_dgrm_seal(struct iba_dgrm *dgrm)
{
	if (IBA_POOL_DEBUG)
		dgrm->checksum = dgrm_checksum(dgrm);
}

/* KASAN cannot see reuse inside a pool. This stands in for it. */
void iba_dgrm_check_seal(struct iba_dgrm *dgrm)
{
	struct iba_pool *pool = dgrm->pool;

	lockdep_assert_held(&pool->lock);
	if (!IBA_POOL_DEBUG || dgrm->checksum == dgrm_checksum(dgrm))
		return;
	pool->writes_after_put++;
	pr_err_ratelimited("pool of %s: datagram %p was written to after it was put\n",
			   pool->name, &dgrm->element);
}

/**
 * iba_dgrm_of() - find the datagram behind a consumer's element
 * @element: any readable element, or NULL
 *
 * A free datagram can go away with its pool. So unless @element is known to be
 * out, hold rcu_read_lock() for as long as the result is used.
 *
 * Context: Any.
 * Return: The datagram, or NULL if no pool made @element.
 */
struct iba_dgrm *iba_dgrm_of(IBT_DGRM_ELEMENT *element)
{
	if (iba_element_state(element) >= IBA_DGRM_STATES)
		return NULL;
	return container_of(element, struct iba_dgrm, element);
}

/* The datagram behind any readable element or NULL, if it is a received one that is out. */
struct iba_dgrm *iba_dgrm_received(const IBT_DGRM_ELEMENT *element)
{
	struct iba_dgrm *dgrm = container_of(element, struct iba_dgrm, element);

	return iba_element_state(element) == IBA_DGRM_OUT && iba_dgrm_is_recv(dgrm) ? dgrm : NULL;
}

/**
 * iba_element_clear() - zero the buffers that a pool gave an element
 * @element: any readable element. One that no pool made has no such buffers.
 *
 * They are zeroed whole, wherever the element now points. Its context is kept.
 *
 * Context: Any. Takes time in proportion to the buffers' size.
 * Return: 0, or -EINVAL for a datagram that is free, being sent or a received one.
 */
int iba_element_clear(IBT_DGRM_ELEMENT *element)
{
	struct iba_dgrm *dgrm = container_of(element, struct iba_dgrm, element);
	unsigned long state = iba_element_state(element);
	size_t size = 0;
	u32 i;

	if (state >= IBA_DGRM_STATES)
		return 0;
	if (state != IBA_DGRM_OUT || iba_dgrm_is_recv(dgrm))
		return -EINVAL;
	for (i = 0; i < dgrm->pool->geometry.buffers; i++)
		size += ALIGN(dgrm->pool->geometry.sizes[i], 8);
	memset(payload_of(dgrm), 0, size);
	return 0;
}

/* The memory that @dgrm occupies, overhead included. */
size_t iba_dgrm_bytes(const struct iba_dgrm *dgrm)
{
	return iba_pool_element_bytes(dgrm->pool);
}

bool iba_dgrm_is_recv(const struct iba_dgrm *dgrm)
{
	return dgrm->pool->flags & IBA_POOL_RECV;
}

/**
 * iba_dgrm_begin_send() - keep a datagram from being put or posted
 * @dgrm: the datagram
 *
 * Context: Any. Takes the pool's lock.
 * Return: False if it is free or already being sent.
 */
bool iba_dgrm_begin_send(struct iba_dgrm *dgrm)
{
	struct iba_pool *pool = dgrm->pool;
	unsigned long flags;
	bool out;

	spin_lock_irqsave(&pool->lock, flags);
	out = READ_ONCE(dgrm->tag) == iba_dgrm_tag(dgrm, IBA_DGRM_OUT);
	if (out) {
		iba_dgrm_set_state(dgrm, IBA_DGRM_SENDING);
		dgrm->element.OnSendQ = 1;
	}
	spin_unlock_irqrestore(&pool->lock, flags);
	return out;
}

/**
 * iba_dgrm_end_send() - undo iba_dgrm_begin_send()
 * @dgrm: the datagram. Its consumer may put it at once, so read its link first.
 *
 * Context: Any. Takes the pool's lock.
 */
void iba_dgrm_end_send(struct iba_dgrm *dgrm)
{
	struct iba_pool *pool = dgrm->pool;
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	dgrm->element.OnSendQ = 0;
	iba_dgrm_set_state(dgrm, IBA_DGRM_OUT);
	spin_unlock_irqrestore(&pool->lock, flags);
}
