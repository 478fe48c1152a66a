// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Work on datagrams that needs no fabric.
 *
 * "pool": ops times, get and put batch datagrams of so many bytes from a pool of
 * items. The peer is a mempool for a batch of 1, and else the slab's bulk calls.
 *
 * "coalesce": ops times, join the segments of a message of so many bytes. The
 * peer copies from the same kind of list, and checks nothing.
 */
#include <linux/mempool.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <iba/ib_gsi.h>

#include "bench.h"

#define MAX_BATCH	64
#define SA_HEADERS	(sizeof(IB_GRH) + IBA_SUBN_ADM_HDRSIZE)

struct dgrm_state {
	IB_HANDLE service;
	IB_HANDLE pool;
	struct kmem_cache *cache;
	mempool_t *mempool;
	IBT_DGRM_ELEMENT *message;
	u8 *data;
	u8 *joined;
};

static int create_pool(struct dgrm_state *s, u32 elements, u32 buffers, u32 *sizes)
{
	if (iba_gsi_register_class(MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION, GSI_REGISTER_NONE,
				   FALSE, NULL, NULL, NULL, &s->service) ||
	    iba_gsi_create_dgrm_pool(s->service, elements, buffers, sizes, 0, &s->pool))
		return -EIO;
	return 0;
}

static void dgrm_teardown(void *state, const struct bench_args *args)
{
	struct dgrm_state *s = state;

	if (s->message)
		iba_gsi_dgrm_pool_put(s->message);
	if (s->pool)
		iba_gsi_destroy_dgrm_pool(s->pool);
	if (s->service)
		iba_gsi_deregister_class(s->service);
	mempool_destroy(s->mempool);
	kmem_cache_destroy(s->cache);
	kvfree(s->data);
	kvfree(s->joined);
}

static int pool_setup(void *state, const struct bench_args *args)
{
	struct dgrm_state *s = state;
	u32 size = args->bytes;

	if (!args->batch || args->batch > MAX_BATCH)
		return -EINVAL;
	if (!args->peer)
		return create_pool(s, args->items, 1, &size);

	s->cache = kmem_cache_create("iba_bench", size, 0, 0, NULL);
	if (s->cache && args->batch == 1)
		s->mempool = mempool_create_slab_pool(args->items, s->cache);
	return s->cache && (s->mempool || args->batch > 1) ? 0 : -ENOMEM;
}

static noinline int cycle_pool(IB_HANDLE pool, u32 ops, u32 batch)
{
	IBT_DGRM_ELEMENT *list;
	u32 count = batch;

	while (ops--)
		if (iba_gsi_dgrm_pool_get(pool, &count, &list) || iba_gsi_dgrm_pool_put(list))
			return -EIO;
	return count == batch ? 0 : -ENOMEM;
}

static noinline int cycle_mempool(mempool_t *mempool, u32 ops)
{
	while (ops--) {
		void *object = mempool_alloc(mempool, GFP_ATOMIC);

		if (!object)
			return -ENOMEM;
		mempool_free(object, mempool);
	}
	return 0;
}

static noinline int cycle_bulk(struct kmem_cache *cache, u32 ops, u32 batch)
{
	void *objects[MAX_BATCH];

	while (ops--) {
		if (!kmem_cache_alloc_bulk(cache, GFP_ATOMIC, batch, objects))
			return -ENOMEM;
		kmem_cache_free_bulk(cache, batch, objects);
	}
	return 0;
}

static int pool_round(void *state, const struct bench_args *args, unsigned int round)
{
	struct dgrm_state *s = state;
	u64 start = ktime_get_ns();
	int err;

	if (s->pool)
		err = cycle_pool(s->pool, args->ops, args->batch);
	else if (s->mempool)
		err = cycle_mempool(s->mempool, args->ops);
	else
		err = cycle_bulk(s->cache, args->ops, args->batch);
	bench_report_time(start, args->ops);
	return err;
}

const struct bench_subject bench_pool = {
	"pool", sizeof(struct dgrm_state), pool_setup, pool_round, dgrm_teardown,
};

static IBT_DGRM_ELEMENT *next_segment(const IBT_DGRM_ELEMENT *element)
{
	return (IBT_DGRM_ELEMENT *)element->Element.pNextElement;
}

static void write_segments(IBT_DGRM_ELEMENT *element, u32 segments, const u8 *data, u32 bytes)
{
	u32 number, done = 0;

	for (number = 1; element; number++, element = next_segment(element)) {
		u32 share = min_t(u32, bytes - done, IBA_SUBN_ADM_DATASIZE);
		SA_MAD *mad = (SA_MAD *)GsiDgrmGetRecvMad(element);

		MAD_SET_VERSION_INFO(mad, IB_BASE_VERSION, MCLASS_SUBN_ADM,
				     IB_SUBN_ADM_CLASS_VERSION);
		mad->RmppHdr.RmppType = RMPP_TYPE_DATA;
		mad->RmppHdr.RmppFlags.s.Active = 1;
		mad->RmppHdr.RmppFlags.s.FirstPkt = number == 1;
		mad->RmppHdr.RmppFlags.s.LastPkt = number == segments;
		mad->RmppHdr.u1.SegmentNum = number;
		if (number == 1)
			mad->RmppHdr.u2.PayloadLen = bytes + segments * sizeof(SA_HDR);
		memcpy(mad->Data, data + done, share);
		done += share;
	}
}

static int coalesce_setup(void *state, const struct bench_args *args)
{
	u32 segments = DIV_ROUND_UP(args->bytes, IBA_SUBN_ADM_DATASIZE);
	u32 sizes[] = { sizeof(IB_GRH), IB_MAD_BLOCK_SIZE };
	struct dgrm_state *s = state;

	s->data = kvmalloc(args->bytes, GFP_KERNEL);
	s->joined = kvmalloc(SA_HEADERS + args->bytes, GFP_KERNEL);
	if (!s->data || !s->joined || create_pool(s, segments, ARRAY_SIZE(sizes), sizes) ||
	    iba_gsi_dgrm_pool_get(s->pool, &segments, &s->message))
		return -ENOMEM;
	get_random_bytes(s->data, args->bytes);
	write_segments(s->message, segments, s->data, args->bytes);
	return 0;
}

static noinline void join_unchecked(u8 *out, const IBT_DGRM_ELEMENT *element, u32 left)
{
	memcpy(out, GsiDgrmGetRecvGrh(element), sizeof(IB_GRH));
	memcpy(out + sizeof(IB_GRH), GsiDgrmGetRecvMad(element), IBA_SUBN_ADM_HDRSIZE);
	for (out += SA_HEADERS; element; element = next_segment(element)) {
		u32 share = min_t(u32, left, IBA_SUBN_ADM_DATASIZE);

		/* A bound that the compiler can see would have it copy with a slow "rep movs". */
		OPTIMIZER_HIDE_VAR(share);
		memcpy(out, (u8 *)GsiDgrmGetRecvMad(element) + IBA_SUBN_ADM_HDRSIZE, share);
		out += share;
		left -= share;
	}
}

static int coalesce_round(void *state, const struct bench_args *args, unsigned int round)
{
	struct dgrm_state *s = state;
	u8 *out = s->joined;
	u64 start;
	u32 i;

	memset(out, 0, SA_HEADERS + args->bytes);
	start = ktime_get_ns();
	for (i = 0; i < args->ops; i++) {
		if (args->peer)
			join_unchecked(out, s->message, args->bytes);
		else if (!iba_gsi_coalesce_dgrm(s->message, &out, sizeof(SA_HDR)))
			return -EBADMSG;
	}
	bench_report_time(start, args->ops);
	return memcmp(out + SA_HEADERS, s->data, args->bytes) ? -EBADMSG : 0;
}

const struct bench_subject bench_coalesce = {
	"coalesce", sizeof(struct dgrm_state), coalesce_setup, coalesce_round, dgrm_teardown,
};
