// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * While this is loaded, the software fabric's nodes 1 to 4 look like adapters
 * whose drivers keep something from iba_gsi. Load that afterwards.
 */
#include <linux/module.h>

#include <iba/softhca.h>

enum { MLX5 = 1, MLX4_VF, NO_QUERY_AH, NO_QP1 };

#define CONNECTX3_VF	0x1004

static int (*query_ah)(struct ib_ah *ah, struct rdma_ah_attr *attr);

static struct ib_device *node(unsigned int index)
{
	return iba_softhca_device(iba_softhca_loaded(), index);
}

static int __init disguise_init(void)
{
	if (!iba_softhca_loaded() || !node(NO_QP1))
		return -ENODEV;
	node(MLX5)->ops.driver_id = RDMA_DRIVER_MLX5;
	node(MLX4_VF)->ops.driver_id = RDMA_DRIVER_MLX4;
	node(MLX4_VF)->attrs.vendor_part_id = CONNECTX3_VF;
	swap(node(NO_QUERY_AH)->ops.query_ah, query_ah);
	node(NO_QP1)->port_data[1].immutable.core_cap_flags &= ~RDMA_CORE_CAP_IB_CM;
	return 0;
}
module_init(disguise_init);

/* The kernel's own clients must find the port as it was when they took it. */
static void __exit disguise_exit(void)
{
	node(NO_QP1)->port_data[1].immutable.core_cap_flags |= RDMA_CORE_CAP_IB_CM;
	swap(node(NO_QUERY_AH)->ops.query_ah, query_ah);
}
module_exit(disguise_exit);

MODULE_DESCRIPTION("Makes software adapters look like those of other drivers");
MODULE_LICENSE("Dual BSD/GPL");
