// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading, and the fabric that the module's parameters ask for. */
#include <linux/module.h>
#include <linux/slab.h>

#include "internal.h"

static unsigned int nodes;
module_param(nodes, uint, 0444);
MODULE_PARM_DESC(nodes, "InfiniBand nodes to create (default 0)");

static unsigned int opa_nodes;
module_param(opa_nodes, uint, 0444);
MODULE_PARM_DESC(opa_nodes, "Omni-Path nodes to create after them (default 0)");

static unsigned int far_nodes;
module_param(far_nodes, uint, 0444);
MODULE_PARM_DESC(far_nodes, "InfiniBand adapters with no device, up to 10000 (default 0)");

static unsigned int agent_buffers;
module_param(agent_buffers, uint, 0444);
MODULE_PARM_DESC(agent_buffers, "Requests that a performance agent holds (default 0: no limit)");

static unsigned int agent_service_us;
module_param(agent_service_us, uint, 0444);
MODULE_PARM_DESC(agent_service_us, "The time that it takes over each (default 0)");

static unsigned int ports = 1;
module_param(ports, uint, 0444);
MODULE_PARM_DESC(ports, "Ports on each node, 1 or 2 (default 1)");

static bool back_to_back;
module_param(back_to_back, bool, 0444);
MODULE_PARM_DESC(back_to_back, "Cable two Omni-Path nodes to each other, for opa-fm (default no)");

static bool bring_up;
module_param(bring_up, bool, 0444);
MODULE_PARM_DESC(bring_up, "Make every port active without a subnet manager (default no)");

static struct iba_softhca_fabric *loaded_fabric;

static int __init softhca_create_from_params(void)
{
	unsigned int far_switches = DIV_ROUND_UP(far_nodes, IBA_SOFTHCA_FAR_PER_SWITCH);
	u64 total = (u64)nodes + opa_nodes;
	struct iba_softhca_node_config *configs;
	struct iba_softhca_fabric *fabric;
	unsigned int i;

	if (ports != 1 && ports != 2) {
		pr_err("ports=%u: a node has 1 or 2 ports\n", ports);
		return -EINVAL;
	}
	if (far_nodes > IBA_SOFTHCA_MAX_FAR) {
		pr_err("far_nodes=%u: the most is %u\n", far_nodes, IBA_SOFTHCA_MAX_FAR);
		return -EINVAL;
	}
	if (far_nodes && !nodes) {
		pr_err("far_nodes needs nodes=1 or more, to reach them from\n");
		return -EINVAL;
	}
	if (total * ports + far_switches > IBA_SOFTHCA_MAX_PORTS) {
		pr_err("nodes, opa_nodes and ports come to %llu ports; the switch has %u%s\n",
		       total * ports, IBA_SOFTHCA_MAX_PORTS - far_switches,
		       far_switches ? " beside those that far_nodes takes" : "");
		return -EINVAL;
	}
	if (back_to_back && (opa_nodes != 2 || ports != 1)) {
		pr_err("back_to_back needs opa_nodes=2, with one port each\n");
		return -EINVAL;
	}
	if (!total)
		return 0;

	configs = kcalloc(total, sizeof(*configs), GFP_KERNEL);
	if (!configs)
		return -ENOMEM;
	for (i = 0; i < total; i++) {
		configs[i].link = i < nodes ? IBA_SOFTHCA_IB : IBA_SOFTHCA_OPA;
		configs[i].ports = ports;
		configs[i].ib_sa = true;
		configs[i].pma = true;
		configs[i].back_to_back = back_to_back && i >= nodes;
	}
	fabric = iba_softhca_create_far(total, configs, far_nodes);
	kfree(configs);
	if (IS_ERR(fabric))
		return PTR_ERR(fabric);

	iba_softhca_limit_agents(fabric, agent_buffers, agent_service_us);
	if (bring_up)
		iba_softhca_bring_up(fabric);
	loaded_fabric = fabric;
	return 0;
}

/**
 * iba_softhca_loaded() - find the fabric that the module's parameters made
 *
 * Context: Any context.
 * Return: The fabric, which the caller must not destroy, or NULL if there is none.
 */
struct iba_softhca_fabric *iba_softhca_loaded(void)
{
	return loaded_fabric;
}
EXPORT_SYMBOL(iba_softhca_loaded);

static int __init softhca_init(void)
{
	int err;

	softhca_debugfs_init();
	err = softhca_create_from_params();
	if (err)
		softhca_debugfs_exit();
	return err;
}
module_init(softhca_init);

static void __exit softhca_exit(void)
{
	iba_softhca_destroy(loaded_fabric);
	softhca_debugfs_exit();
}
module_exit(softhca_exit);

MODULE_DESCRIPTION("Software InfiniBand and Omni-Path fabric for management datagrams");
MODULE_LICENSE("Dual BSD/GPL");
