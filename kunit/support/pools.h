/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Pools that last for one test, made for the registration in test->priv.
 */
#ifndef IBA_KUNIT_POOLS_H
#define IBA_KUNIT_POOLS_H

#include <kunit/test-bug.h>

#include "rig.h"

#define EXPECT_PUT(test, list, status) \
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(list), status)

#define EXPECT_POOL(test, handle, free, total)					\
	do {									\
		struct kunit *__test = (test);					\
		IB_HANDLE __pool = (handle);					\
										\
		KUNIT_EXPECT_EQ(__test, iba_gsi_dgrm_pool_count(__pool), free);	\
		KUNIT_EXPECT_EQ(__test, iba_gsi_dgrm_pool_total(__pool), total);	\
	} while (0)

/* A test may have destroyed the pool itself. Otherwise nothing may still be out. */
static inline void destroy_pool(void *pool)
{
	iba_gsi_destroy_dgrm_pool(pool);
	KUNIT_EXPECT_EQ(kunit_get_current_test(), iba_gsi_dgrm_pool_total(pool), 0);
}

static inline IB_HANDLE make_pool_of(struct kunit *test, bool growable, u32 elements, u32 buffers,
				     u32 *sizes, u32 context_size)
{
	GSI_CREATE_DGRM_POOL *create = growable ? iba_gsi_create_growable_dgrm_pool :
						  iba_gsi_create_dgrm_pool;
	IB_HANDLE pool;

	IBA_RIG_ASSERT_OK(test, create(test->priv, elements, buffers, sizes, context_size, &pool));
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_pool, pool), 0);
	return pool;
}

static inline IB_HANDLE make_pool(struct kunit *test, bool growable, u32 elements)
{
	u32 size = IB_MAD_BLOCK_SIZE;

	return make_pool_of(test, growable, elements, 1, &size, 0);
}

/* Exactly @wanted datagrams. */
static inline IBT_DGRM_ELEMENT *get(struct kunit *test, IB_HANDLE pool, u32 wanted)
{
	IBT_DGRM_ELEMENT *list;
	u32 count = wanted;

	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_get(pool, &count, &list));
	KUNIT_ASSERT_EQ(test, count, wanted);
	KUNIT_ASSERT_EQ(test, list_length(list), wanted);
	return list;
}

static inline void deregister(void *service)
{
	iba_gsi_deregister_class(service);
}

static inline int pool_test_init(struct kunit *test)
{
	if (iba_gsi_register_class(IBA_RIG_PLAIN, 1, GSI_REGISTER_NONE, FALSE, NULL, NULL, NULL,
				   &test->priv) != FSUCCESS)
		return -EINVAL;
	return kunit_add_action_or_reset(test, deregister, test->priv);
}

#endif /* IBA_KUNIT_POOLS_H */
