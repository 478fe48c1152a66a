/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A rig with far adapters, and reading counters on it.
 */
#ifndef IBA_KUNIT_FAR_H
#define IBA_KUNIT_FAR_H

#include "query.h"

/* The LID of a far adapter, after the host's two. The switches follow the last of them. */
#define FAR_LID(n)	(3 + (n))

/* Returns a consumer of the performance class. Both of the host's adapters have an agent. */
static inline struct iba_rig_consumer *far_monitor(struct kunit *test, enum iba_softhca_link link,
						   unsigned int far_nodes)
{
	const struct iba_softhca_node_config node = { .link = link, .pma = true };
	const struct iba_softhca_node_config nodes[] = { node, node };
	struct iba_rig *rig = iba_rig_create(test, 0, NULL);
	struct iba_softhca_fabric *fabric = iba_softhca_create_far(2, nodes, far_nodes);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fabric);
	rig->fabric = fabric;
	iba_softhca_bring_up(fabric);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), true);
	iba_rig_wait_port(rig, iba_rig_port(rig, 1), true);
	return iba_rig_consumer(rig, MCLASS_PERF);
}

/* A read from node 0. It never asks twice, so that packets can be counted. */
static inline void far_read_init(struct iba_pm_read *read, struct iba_rig *rig, u32 lid,
				 u8 port_num)
{
	static const struct iba_gsi_query_attr once = { sizeof(once), IBA_TEST_TIMEOUT_MS };

	*read = (struct iba_pm_read){
		.port_guid = iba_rig_guid(rig, 0),
		.lid = lid,
		.port_num = port_num,
		.attr = &once,
	};
}

static inline FSTATUS far_read(struct iba_rig_consumer *monitor, struct iba_pm_read *read, u32 lid,
			       u8 port_num)
{
	far_read_init(read, monitor->rig, lid, port_num);
	return iba_pm_read_wait(monitor->service, read);
}

#endif /* IBA_KUNIT_FAR_H */
