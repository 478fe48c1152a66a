// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Prints the subnet administrator's table of nodes when it is loaded. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include <iba/gsi.h>

static unsigned long long port_guid;
module_param(port_guid, ullong, 0444);
MODULE_PARM_DESC(port_guid, "The port to ask from, as 0x... (default: the first)");

static struct iba_gsi_query_attr patience = {
	.retries = IBA_GSI_QUERY_RETRIES,
};

module_param_named(timeout_ms, patience.timeout_ms, uint, 0444);
MODULE_PARM_DESC(timeout_ms, "How long each try waits (default: as long as the fabric says)");
module_param_named(retries, patience.retries, uint, 0444);
MODULE_PARM_DESC(retries, "How many tries may follow the first, if timeout_ms is given");

static FSTATUS print_nodes(IB_HANDLE service, u64 guid)
{
	const struct iba_sa_request request = {
		.attr_id = IB_SA_ATTR_NODE_REC,
		.attr = patience.timeout_ms ? &patience : NULL,
	};
	const struct iba_sa_node_rec *node;
	struct iba_gsi_answer answer;
	struct iba_sa_table table;
	FSTATUS status;
	u32 i;

	status = iba_sa_query(service, guid, &request, &answer);
	if (status != FSUCCESS)
		return status;

	status = iba_sa_table_init(&table, answer.mad, answer.length, sizeof(*node));
	if (status == FSUCCESS) {
		/* A node describes itself: the text may hold anything, and need not end. */
		for (i = 0; (node = iba_sa_table_record(&table, i)); i++)
			pr_info("lid %5u guid 0x%016llx %*pE\n", be16_to_cpu(node->lid),
				be64_to_cpu(node->info.port_guid),
				(int)strnlen(node->description, sizeof(node->description)),
				node->description);
		pr_info("%u records in %u bytes\n", table.count, answer.length);
	} else if (status == FERROR) {
		pr_err("the SA says: %s\n", iba_sa_status_msg(answer.mad->common.u.NS.Status));
	}
	iba_gsi_answer_free(&answer);
	return status;
}

static int __init sa_query_init(void)
{
	struct iba_gsi_port_info port = {};
	IB_HANDLE service;
	FSTATUS status;
	u32 count = 1;

	iba_gsi_query_ports(&port, sizeof(port), &count);
	if (iba_gsi_query_port(port_guid ?: port.guid, &port, sizeof(port)) != FSUCCESS) {
		pr_err("no such port among %u; port_guid starts with 0x, as in ibstat\n", count);
		return -ENODEV;
	}
	if (port.state != IBA_GSI_PORT_ACTIVE) {
		pr_err("%s port %u is not active\n", port.device, port.port_num);
		return -ENETDOWN;
	}

	/* No role, since we only ask. TRUE has iba_gsi reassemble segmented answers. */
	status = iba_gsi_register_class(MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION,
					GSI_REGISTER_NONE, TRUE, NULL, NULL, NULL, &service);
	if (status == FSUCCESS) {
		status = print_nodes(service, port.guid);
		iba_gsi_deregister_class(service);
	}
	if (status == FSUCCESS)
		return 0;

	pr_err("no table from lid %u: %s\n", port.sm_lid, iba_fstatus_msg(status));
	return status == FTIMEOUT ? -ETIMEDOUT : -EIO;
}
module_init(sa_query_init);

/* Nothing is left to undo, but a module without this cannot be unloaded. */
static void __exit sa_query_exit(void)
{
}
module_exit(sa_query_exit);

MODULE_DESCRIPTION("iba_gsi sample: print the table of nodes");
MODULE_LICENSE("Dual BSD/GPL");
