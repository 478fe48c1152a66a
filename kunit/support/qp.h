/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Finding a queue pair of iba_gsi's own, and its row in debugfs.
 */
#ifndef IBA_KUNIT_QP_H
#define IBA_KUNIT_QP_H

#include "debugfs.h"

enum iba_qp_column {
	QP_NUMBER = 2,
	QP_BUFFERS = 4,
};

/* Of the one queue pair that the fabric has for @pkey. */
static inline u64 iba_qp_has(struct kunit *test, u16 pkey, enum iba_qp_column column)
{
	char key[8];

	snprintf(key, sizeof(key), "0x%04x", pkey);
	return iba_debugfs_column(test, "queue_pairs", key, column);
}

/* Waits until it is ready, and no credit, place or send slot is in use. */
static inline void iba_expect_qp_at_rest(struct kunit *test, u16 pkey)
{
	KUNIT_EXPECT_TRUE_MSG(test, iba_test_wait(iba_qp_has(test, pkey, QP_NUMBER) > 1 &&
						  iba_queue_pairs_idle(test)),
			      "%s", iba_rig_debugfs(test, "queue_pairs"));
}

#endif /* IBA_KUNIT_QP_H */
