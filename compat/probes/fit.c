// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What came between Linux 4.18 and 5.10, and compat.h does not fill in. The build
 * stops if this does not compile, and prints the comment of each line with an error.
 */
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/sysfs.h>
#include <rdma/ib_verbs.h>

#if !__has_include("linux/minmax.h")
#error /* <linux/minmax.h> */
#endif

int add(struct ib_device *device);

const struct ib_client client = { .add = add }; /* an ib_client.add that can fail */

const unsigned long needed[] = {
	IB_POLL_UNBOUND_WORKQUEUE, /* IB_POLL_UNBOUND_WORKQUEUE */
	(unsigned long)hlist_unhashed_lockless, /* hlist_unhashed_lockless() */
	(unsigned long)ib_alloc_cq_any, /* ib_alloc_cq_any() */
	(unsigned long)sysfs_emit, /* sysfs_emit() */
	(unsigned long)xa_alloc_cyclic, /* xa_alloc_cyclic() */
};
