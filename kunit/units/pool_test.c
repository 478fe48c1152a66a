// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Datagram pools: what a consumer gets, and what each mistake gets.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "kunit/support/debugfs.h"
#include "kunit/support/pools.h"
#include "kunit/support/rig.h"

/* Checks that an element is as new, then fills all of its memory. */
static void check_and_fill(struct kunit *test, IBT_DGRM_ELEMENT *e, const u32 *sizes, u32 buffers,
			   u32 context_size)
{
	IBT_BUFFER *buffer = e->Element.pBufferList;
	IBT_DGRM_ELEMENT rest;
	u32 i;

	for (i = 0; i < buffers; i++, buffer = buffer->pNextBuffer) {
		KUNIT_ASSERT_NOT_NULL(test, buffer);
		KUNIT_EXPECT_EQ(test, buffer->ByteCount, sizes[i]);
		KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)buffer->pData, 8));
		KUNIT_EXPECT_NULL(test, memchr_inv(buffer->pData, 0, sizes[i]));
		memset(buffer->pData, 0xff, sizes[i]);
	}
	KUNIT_EXPECT_NULL(test, buffer);

	KUNIT_EXPECT_EQ(test, !e->Element.pContext, !context_size);
	KUNIT_EXPECT_TRUE(test, IS_ALIGNED((unsigned long)e->Element.pContext, 8));
	if (context_size) {
		KUNIT_EXPECT_NULL(test, memchr_inv(e->Element.pContext, 0, context_size));
		memset(e->Element.pContext, 0xff, context_size);
	}

	memcpy(&rest, e, sizeof(rest));
	KUNIT_EXPECT_TRUE(test, rest.Allocated);
	rest.Allocated = 0;
	memset(&rest, 0, offsetof(IBT_ELEMENT, RecvByteCount));
	KUNIT_EXPECT_NULL(test, memchr_inv(&rest, 0, sizeof(rest)));
}

static void new_elements(struct kunit *test)
{
	static struct {
		u32 buffers, context_size, sizes[16];
	} shapes[] = {
		{ 1, 0, { 1 } },
		{ 2, 5, { 40, 2048 } },
		{ 16, 64, { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17 } },
		{ 1, 0, { SZ_8K - 192 } },
		{ 1, 1, { SZ_8K - 192 } },
		{ 3, SZ_64K, { 3, SZ_1M + 1, 7 } },
	};
	IBT_DGRM_ELEMENT *list, *e;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(shapes); i++) {
		IB_HANDLE pool = make_pool_of(test, i % 2, 3, shapes[i].buffers, shapes[i].sizes,
					      shapes[i].context_size);

		EXPECT_POOL(test, pool, 3, 3);
		list = get(test, pool, 3);
		for (e = list; e; e = next_of(e))
			check_and_fill(test, e, shapes[i].sizes, shapes[i].buffers,
				       shapes[i].context_size);
		EXPECT_PUT(test, list, FSUCCESS);
	}
}

static void get_gives_what_there_is(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, true, 1000);
	IBT_DGRM_ELEMENT *some = get(test, pool, 232), *rest, *untouched = some;
	u32 count = U32_MAX;

	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_get(pool, &count, &rest));
	KUNIT_EXPECT_EQ(test, count, 768);
	KUNIT_EXPECT_EQ(test, list_length(rest), 768);

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_get(pool, &count, &untouched),
			      FINSUFFICIENT_RESOURCES);
	KUNIT_EXPECT_EQ(test, count, 768);
	KUNIT_EXPECT_PTR_EQ(test, untouched, some);
	EXPECT_POOL(test, pool, 0, 1000);

	EXPECT_PUT(test, rest, FSUCCESS);
	count = 0;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_get(pool, &count, &rest), FINVALID_PARAMETER);
	count = 1;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_get(pool, NULL, &rest), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_get(pool, &count, NULL), FINVALID_PARAMETER);
	EXPECT_POOL(test, pool, 768, 1000);
	EXPECT_PUT(test, some, FSUCCESS);
}

static void fields_persist(struct kunit *test)
{
	u32 size = SZ_16K;
	IB_HANDLE pool = make_pool_of(test, false, 1, 1, &size, 16);
	IBT_DGRM_ELEMENT *e = get(test, pool, 1), before;
	IBT_BUFFER *pools_buffer = e->Element.pBufferList, own = {};
	void *data = pools_buffer->pData;

	iba_rig_fill(data, size, 1);
	*pools_buffer = (IBT_BUFFER){ &own, &size, 24 };
	e->Element = (IBT_ELEMENT){ NULL, &own, test, 3, FTIMEOUT };
	e->RemoteLID = 0x12345;
	memcpy(&before, e, sizeof(before));

	EXPECT_PUT(test, e, FSUCCESS);
	KUNIT_EXPECT_FALSE(test, e->Allocated);
	KUNIT_EXPECT_PTR_EQ(test, get(test, pool, 1), e);
	KUNIT_EXPECT_MEMEQ(test, e, &before, sizeof(before));
	KUNIT_EXPECT_PTR_EQ(test, pools_buffer->pData, (void *)&size);
	KUNIT_EXPECT_EQ(test, pools_buffer->ByteCount, 24);
	KUNIT_EXPECT_TRUE(test, iba_rig_matches(data, size, 1));

	/* Destroying must free the pool's memory, and not what these now point at. */
	EXPECT_PUT(test, e, FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(pool), FSUCCESS);
}

static void bad_lists_are_refused_whole(struct kunit *test)
{
	IB_HANDLE big = make_pool(test, false, 600), small = make_pool(test, true, 2);
	IBT_DGRM_ELEMENT *list = get(test, big, 600), *last = list;
	IBT_DGRM_ELEMENT *other = get(test, small, 1), *free = get(test, small, 1), *e;

	while (next_of(last))
		last = next_of(last);
	link_to(last, other);
	EXPECT_PUT(test, free, FSUCCESS);

	EXPECT_PUT(test, NULL, FINVALID_PARAMETER);
	EXPECT_PUT(test, free, FINVALID_PARAMETER);
	link_to(other, free);
	EXPECT_PUT(test, list, FINVALID_PARAMETER);
	link_to(other, other);
	EXPECT_PUT(test, other, FINVALID_PARAMETER);
	link_to(other, next_of(list));
	EXPECT_PUT(test, list, FINVALID_PARAMETER);

	EXPECT_POOL(test, big, 0, 600);
	EXPECT_POOL(test, small, 1, 2);
	link_to(other, NULL);
	for (e = list; e; e = next_of(e))
		KUNIT_EXPECT_TRUE(test, e->Allocated);

	/* The three bits are not what the module goes by. */
	other->Allocated = 0;
	other->OnSendQ = 1;
	EXPECT_PUT(test, list, FSUCCESS);
	EXPECT_POOL(test, big, 600, 600);
	EXPECT_POOL(test, small, 2, 2);
}

static void foreign_elements_are_refused(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, false, 1);
	IBT_DGRM_ELEMENT *real = get(test, pool, 1), on_stack = *real;
	IBT_DGRM_ELEMENT *on_heap = kunit_kmalloc(test, sizeof(*real), GFP_KERNEL);
	/* Unmapped on both sides. */
	u8 *page = vzalloc(PAGE_SIZE);
	IBT_DGRM_ELEMENT *foreign[] = {
		&on_stack, on_heap, (void *)page, (void *)page + 8,
		(void *)page + PAGE_SIZE - sizeof(*real), (void *)page + 1024 + 8,
	};
	unsigned int i;

	KUNIT_ASSERT_TRUE(test, on_heap && page);
	/* Even a copy of the module's own record of it does not make an element real. */
	memcpy(page + 1024, (u8 *)real - 8, 8);
	for (i = 0; i < ARRAY_SIZE(foreign); i++) {
		*foreign[i] = on_stack;
		EXPECT_PUT(test, foreign[i], FINVALID_PARAMETER);
		link_to(real, foreign[i]);
		EXPECT_PUT(test, real, FINVALID_PARAMETER);
	}
	vfree(page);
	link_to(real, NULL);
	EXPECT_PUT(test, real, FSUCCESS);
}

static void destroy_with_elements_out(struct kunit *test)
{
	unsigned int growable;

	for (growable = 0; growable < 2; growable++) {
		IB_HANDLE pool = make_pool(test, growable, 2);
		IBT_DGRM_ELEMENT *e = get(test, pool, 1);

		IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(pool),
				      growable ? FINVALID_STATE : FINVALID_PARAMETER);
		EXPECT_POOL(test, pool, 1, 2);
		link_to(e, get(test, pool, 1));
		EXPECT_PUT(test, e, FSUCCESS);
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(pool), FSUCCESS);
	}
}

static void expect_no_pool(struct kunit *test, IB_HANDLE handle)
{
	struct iba_pool_policy policy = {};
	IBT_DGRM_ELEMENT *list;
	u32 count = 1;

	iba_gsi_dgrm_pool_grow_as_needed(handle, 10, 10, 10);
	EXPECT_POOL(test, handle, 0, 0);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_get(handle, &count, &list),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(handle, 0), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_set_policy(handle, &policy),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(handle), FINVALID_PARAMETER);
}

static void bad_handles(struct kunit *test)
{
	IB_HANDLE stale = make_pool(test, true, 1), live, pool = NULL;
	u32 size = 1;

	IBA_RIG_ASSERT_OK(test, iba_gsi_destroy_dgrm_pool(stale));
	live = make_pool(test, true, 1);
	expect_no_pool(test, NULL);
	expect_no_pool(test, stale);
	expect_no_pool(test, test->priv);
	expect_no_pool(test, test);
	expect_no_pool(test, ERR_PTR(-1));

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(NULL, 1, 1, &size, 0, &pool),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(live, 1, 1, &size, 0, &pool),
			      FINVALID_PARAMETER);

	/* A pool outlives its registration, which makes no new ones. */
	IBA_RIG_ASSERT_OK(test, iba_gsi_deregister_class(test->priv));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(test->priv, 1, 1, &size, 0, &pool),
			      FINVALID_PARAMETER);
	KUNIT_EXPECT_NULL(test, pool);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(live, 1), FSUCCESS);
	EXPECT_PUT(test, get(test, live, 2), FSUCCESS);
}

/* The table of handles grows under the live ones, and new ones take the places of stale ones. */
static void many_handles(struct kunit *test)
{
	IB_HANDLE stale[8], live[80];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(stale); i++) {
		stale[i] = make_pool(test, true, 0);
		IBA_RIG_ASSERT_OK(test, iba_gsi_destroy_dgrm_pool(stale[i]));
	}
	for (i = 0; i < ARRAY_SIZE(live); i++) {
		unsigned int j;

		live[i] = make_pool(test, false, i + 1);
		for (j = 0; j < ARRAY_SIZE(stale); j++)
			EXPECT_POOL(test, stale[j], 0, 0);
		/* The same place, in a table of any size. */
		EXPECT_POOL(test, (IB_HANDLE)((unsigned long)live[i] + BIT(30)), 0, 0);
	}
	for (i = 0; i < ARRAY_SIZE(live); i++)
		EXPECT_POOL(test, live[i], i + 1, i + 1);
}

/* IDs come round to the place of a live handle, which keeps it. */
static void a_handle_outlasts_others(struct kunit *test)
{
	IB_HANDLE first = make_pool(test, false, 3), other;
	unsigned int i;

	for (i = 0; i < 40; i++) {
		other = make_pool(test, false, 1);
		EXPECT_POOL(test, other, 1, 1);
		IBA_RIG_ASSERT_OK(test, iba_gsi_destroy_dgrm_pool(other));
		EXPECT_POOL(test, first, 3, 3);
	}
}

static void bad_geometry(struct kunit *test)
{
	static const struct {
		u32 elements, buffers, last_size, context_size;
	} cases[] = {
		{ 1, 0, 8, 0 },
		{ 1, 17, 8, 0 },
		{ 1, U32_MAX, 8, 0 },
		{ 1, 1, 0, 0 },
		{ 1, 16, 0, 0 },
		{ 1, 2, U32_MAX, 0 },
		{ 1, 1, SZ_32M + 257, 0 },
		{ 1, 1, 8, SZ_64K + 1 },
		{ 1, 1, 8, U32_MAX },
		{ U32_MAX, 1, 8, 0 },
		{ SZ_16M, 1, 64, 0 },
		{ 32, 1, SZ_32M, 0 },
	};
	IB_HANDLE service = test->priv, pool = NULL;
	u32 sizes[17], i;

	for (i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		GSI_CREATE_DGRM_POOL *create = i % 2 ? iba_gsi_create_growable_dgrm_pool :
						       iba_gsi_create_dgrm_pool;
		typeof(cases[0]) *c = &cases[i / 2];

		memset32(sizes, 8, ARRAY_SIZE(sizes));
		sizes[min(c->buffers - 1, 16U)] = c->last_size;
		KUNIT_EXPECT_EQ_MSG(test, create(service, c->elements, c->buffers, sizes,
						 c->context_size, &pool),
				    FINVALID_PARAMETER, "case %u", i / 2);
	}

	sizes[0] = 8;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(service, 0, 1, sizes, 0, &pool),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(service, 1, 1, NULL, 0, &pool),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_create_dgrm_pool(service, 1, 1, sizes, 0, NULL),
			      FINVALID_PARAMETER);
	KUNIT_EXPECT_NULL(test, pool);

	sizes[0] = SZ_32M + 256;
	make_pool_of(test, true, 0, 1, sizes, SZ_64K);
}

static void debugfs_line(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, true, 10);
	IBT_DGRM_ELEMENT *list = get(test, pool, 10), *none;
	struct pool_line line;
	u32 count = 1;

	iba_gsi_dgrm_pool_get(pool, &count, &none);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_grow(pool, 3), FSUCCESS);
	line = newest_pool(test);
	KUNIT_EXPECT_EQ(test, line.free, 3);
	KUNIT_EXPECT_EQ(test, line.total, 13);
	KUNIT_EXPECT_EQ(test, line.peak, 13);
	KUNIT_EXPECT_EQ(test, line.failed_gets, 1);
	KUNIT_EXPECT_GT(test, line.bytes, 13 * (256 + sizeof(IBT_DGRM_ELEMENT)));
	KUNIT_EXPECT_LE(test, line.bytes, 13 * (256 + 192));
	KUNIT_EXPECT_STREQ(test, line.owner, "[" KBUILD_MODNAME "]");
	EXPECT_PUT(test, list, FSUCCESS);
}

static void write_after_put_is_noticed(struct kunit *test)
{
	IB_HANDLE pool = make_pool(test, false, 2);
	IBT_DGRM_ELEMENT *e = get(test, pool, 2);

	EXPECT_PUT(test, e, FSUCCESS);
	if (!__is_defined(IBA_DEBUG))
		kunit_skip(test, "only debug builds check");
	EXPECT_PUT(test, get(test, pool, 2), FSUCCESS);
	KUNIT_EXPECT_EQ(test, newest_pool(test).writes_after_put, 0);

	GsiDgrmGetSendMad(e)->Data[255 - sizeof(MAD_COMMON)] = 1;
	EXPECT_PUT(test, get(test, pool, 2), FSUCCESS);
	KUNIT_EXPECT_EQ(test, newest_pool(test).writes_after_put, 1);

	/* The free list does not run through this. */
	link_to(e, e);
	EXPECT_PUT(test, get(test, pool, 2), FSUCCESS);
	KUNIT_EXPECT_EQ(test, newest_pool(test).writes_after_put, 2);
}

static void sizes_as_people_type_them(struct kunit *test)
{
	static const char *const good[][2] = {
		{ "65536", "65536\n" }, { "64k\n", "65536\n" }, { "32M", "33554432\n" },
		{ "32 MiB", "33554432\n" }, { "2GB", "2147483648\n" }, { "1T", "1099511627776\n" },
		{ "0x10000", "65536\n" }, { "010000", "10000\n" }, { " 8192B ", "8192\n" },
	};
	static const char *const bad[] = { "\n", "M", "1.5G", "-1", "1X", "1GG", "9000iB", "1G 2" };
	static const char *const out_of_range[] = { "0", "4095", "16777217T",
						    "99999999999999999999" };
	const char *name = "max_pool_bytes";
	unsigned int i;

	KUNIT_EXPECT_STREQ(test, iba_rig_param(test, name), "1073741824\n");
	for (i = 0; i < ARRAY_SIZE(good); i++) {
		KUNIT_EXPECT_EQ_MSG(test, iba_rig_set_param(test, name, good[i][0]), 0, "%u", i);
		KUNIT_EXPECT_STREQ(test, iba_rig_param(test, name), good[i][1]);
	}
	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, iba_rig_set_param(test, name, bad[i]), -EINVAL, "%u", i);
	for (i = 0; i < ARRAY_SIZE(out_of_range); i++)
		KUNIT_EXPECT_EQ(test, iba_rig_set_param(test, name, out_of_range[i]), -ERANGE);
	KUNIT_EXPECT_STREQ(test, iba_rig_param(test, name), "8192\n");
}

static struct kunit_case pool_cases[] = {
	KUNIT_CASE(new_elements),
	KUNIT_CASE(get_gives_what_there_is),
	KUNIT_CASE(fields_persist),
	KUNIT_CASE(bad_lists_are_refused_whole),
	KUNIT_CASE(foreign_elements_are_refused),
	KUNIT_CASE(destroy_with_elements_out),
	KUNIT_CASE(bad_handles),
	KUNIT_CASE(a_handle_outlasts_others),
	KUNIT_CASE(many_handles),
	KUNIT_CASE(bad_geometry),
	KUNIT_CASE(debugfs_line),
	KUNIT_CASE(write_after_put_is_noticed),
	KUNIT_CASE(sizes_as_people_type_them),
	{}
};

static struct kunit_suite pool_suite = {
	.name = "pool",
	.init = pool_test_init,
	.test_cases = pool_cases,
};

kunit_test_suite(pool_suite);

MODULE_DESCRIPTION("Tests of datagram pools");
MODULE_LICENSE("Dual BSD/GPL");
