// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reads the counters of every port of every node that the subnet administrator lists.
 * It sweeps once when it is loaded, and logs a summary. It sweeps again whenever the
 * debugfs file fabric_counters is read, which has a line for each port.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/overflow.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include <iba/gsi.h>

static unsigned long long port_guid;
module_param(port_guid, ullong, 0444);
MODULE_PARM_DESC(port_guid, "The port to ask from, as 0x... (default: the first)");

static unsigned int lid;
module_param(lid, uint, 0644);
MODULE_PARM_DESC(lid, "Read only the node with this LID (default: all)");

static IB_HANDLE sa_service, pm_service;
static struct dentry *file;
static bool opa;

struct port {
	struct sweep *sweep;
	u64 node_guid;
	FSTATUS status;
	struct iba_pm_read read;
};

struct sweep {
	atomic_t pending;
	struct completion finished;
	u32 nodes, answered, count;
	struct port ports[];
};

/* What is needed of a NodeRecord. A switch has one; an adapter has one for each port. */
struct listed_node {
	u64 guid;
	u32 lid;
	u32 first_port;
	u32 ports;
};

static struct listed_node node_of(const void *record)
{
	const struct iba_opa_node_rec *omni = record;
	const struct iba_sa_node_rec *ib = record;
	struct listed_node node = {
		.guid = be64_to_cpu(opa ? omni->info.node_guid : ib->info.node_guid),
		.lid = opa ? be32_to_cpu(omni->lid) : be16_to_cpu(ib->lid),
		.first_port = opa ? omni->info.local_port_num : ib->info.local_port_num,
		.ports = 1,
	};

	if ((opa ? omni->info.node_type : ib->info.node_type) == RDMA_NODE_IB_SWITCH) {
		node.first_port = 1;
		node.ports = opa ? omni->info.num_ports : ib->info.num_ports;
	}
	return node;
}

static int port_compare(const void *left, const void *right)
{
	const struct port *a = left, *b = right;

	if (a->node_guid != b->node_guid)
		return a->node_guid < b->node_guid ? -1 : 1;
	return a->read.port_num - b->read.port_num;
}

static struct sweep *sweep_alloc(const struct iba_sa_table *table)
{
	struct sweep *sweep;
	struct listed_node node;
	size_t ports = 0;
	u32 i, n;

	for (i = 0; i < table->count; i++)
		ports += node_of(iba_sa_table_record(table, i)).ports;
	sweep = kvzalloc(struct_size(sweep, ports, ports), GFP_KERNEL | __GFP_NOWARN);
	if (!sweep)
		return ERR_PTR(-ENOMEM);

	for (i = 0; i < table->count; i++) {
		node = node_of(iba_sa_table_record(table, i));
		for (n = 0; n < node.ports; n++) {
			struct port *port = &sweep->ports[sweep->count++];

			port->sweep = sweep;
			port->node_guid = node.guid;
			port->read.port_guid = port_guid;
			port->read.lid = node.lid;
			port->read.port_num = node.first_port + n;
		}
	}
	sort(sweep->ports, sweep->count, sizeof(*sweep->ports), port_compare, NULL);
	return sweep;
}

/* Asks the SA which ports there are. */
static struct sweep *sweep_plan(void)
{
	u32 only = READ_ONCE(lid);
	const struct iba_opa_node_rec omni = { .lid = cpu_to_be32(only) };
	const struct iba_sa_node_rec ib = { .lid = cpu_to_be16(only) };
	const struct iba_sa_request request = {
		.attr_id = IB_SA_ATTR_NODE_REC,
		.record = opa ? (const void *)&omni : &ib,
		.record_size = opa ? sizeof(omni) : sizeof(ib),
		.comp_mask = only ? IBA_SA_NODE_REC_LID : 0,
	};
	struct sweep *sweep = ERR_PTR(-EIO);
	struct iba_gsi_answer answer;
	struct iba_sa_table table;
	FSTATUS status;

	if (!opa && only > U16_MAX) {
		pr_err("lid=%u: an InfiniBand LID has 16 bits\n", only);
		return ERR_PTR(-EINVAL);
	}
	status = iba_sa_query(sa_service, port_guid, &request, &answer) ?:
		 iba_sa_table_init(&table, answer.mad, answer.length, request.record_size);
	if (status == FSUCCESS)
		sweep = sweep_alloc(&table);
	else if (status == FERROR)
		pr_err("the SA says: %s\n", iba_sa_status_msg(answer.mad->common.u.NS.Status));
	else
		pr_err("no table of nodes: %s\n", iba_fstatus_msg(status));
	iba_gsi_answer_free(&answer);
	return sweep;
}

static void port_done(void *context, FSTATUS status)
{
	struct port *port = context;

	port->status = status;
	if (atomic_dec_and_test(&port->sweep->pending))
		complete(&port->sweep->finished);
}

/* Starts every read at once: iba_gsi keeps them within what each agent can take. */
static struct sweep *sweep_run(void)
{
	struct sweep *sweep = sweep_plan();
	struct port *port, *end;
	bool answered = false;

	if (IS_ERR(sweep) || !sweep->count)
		return sweep;
	end = sweep->ports + sweep->count;
	atomic_set(&sweep->pending, sweep->count);
	init_completion(&sweep->finished);
	for (port = sweep->ports; port < end; port++) {
		FSTATUS status = iba_pm_read_start(pm_service, &port->read, port_done, port);

		if (status != FSUCCESS)
			port_done(port, status);
		cond_resched();
	}
	wait_for_completion(&sweep->finished);

	/* A node has answered if all of its ports have. */
	for (port = sweep->ports; port < end; port++) {
		if (port == sweep->ports || port->node_guid != port[-1].node_guid) {
			sweep->nodes++;
			sweep->answered++;
			answered = true;
		}
		if (answered && port->status != FSUCCESS) {
			sweep->answered--;
			answered = false;
		}
	}
	return sweep;
}

static const char *port_failure(const struct port *port)
{
	if (port->status == FERROR && port->read.mad_status.AsReg16)
		return iba_mad_status_msg(port->read.mad_status);
	return iba_fstatus_msg(port->status);
}

static int sweep_show(struct seq_file *m, void *unused)
{
	const struct sweep *sweep = m->private;
	const struct port *port;
	unsigned int i;

	for (port = sweep->ports; port < sweep->ports + sweep->count; port++) {
		seq_printf(m, "lid %u port %u", port->read.lid, port->read.port_num);
		if (port->status != FSUCCESS)
			seq_printf(m, " failed: %s", port_failure(port));
		for (i = 0; i < IBA_PM_COUNTERS; i++)
			if (port->read.valid & BIT_ULL(i))
				seq_printf(m, " %s=%llu", iba_pm_counter_name(i),
					   port->read.value[i]);
		seq_putc(m, '\n');
		cond_resched();
	}
	seq_printf(m, "%u of %u nodes answered\n", sweep->answered, sweep->nodes);
	return 0;
}

static int sweep_open(struct inode *inode, struct file *filp)
{
	struct sweep *sweep = sweep_run();
	int err;

	if (IS_ERR(sweep))
		return PTR_ERR(sweep);
	err = single_open(filp, sweep_show, sweep);
	if (err)
		kvfree(sweep);
	return err;
}

static int sweep_release(struct inode *inode, struct file *filp)
{
	const struct seq_file *m = filp->private_data;

	kvfree(m->private);
	return single_release(inode, filp);
}

static const struct file_operations sweep_fops = {
	.owner = THIS_MODULE,
	.open = sweep_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = sweep_release,
};

static int sweep_log(void)
{
	struct sweep *sweep = sweep_run();
	u64 packets = 0, bytes = 0;
	const struct port *port;

	if (IS_ERR(sweep))
		return PTR_ERR(sweep);
	for (port = sweep->ports; port < sweep->ports + sweep->count; port++) {
		if (port->status != FSUCCESS)
			pr_warn_ratelimited("lid %u port %u failed: %s\n", port->read.lid,
					    port->read.port_num, port_failure(port));
		packets += port->read.value[IBA_PM_XMIT_PKTS];
		bytes += port->read.value[IBA_PM_XMIT_DATA] * port->read.data_unit;
	}
	pr_info("%u ports have sent %llu packets, of %llu bytes\n", sweep->count, packets, bytes);
	pr_info("%u of %u nodes answered\n", sweep->answered, sweep->nodes);
	kvfree(sweep);
	return 0;
}

/* No role, since we only ask. With @sar, iba_gsi reassembles segmented answers. */
static int register_class(u8 mgmt_class, u8 version, bool sar, IB_HANDLE *service)
{
	FSTATUS status = iba_gsi_register_class(mgmt_class, version, GSI_REGISTER_NONE, sar, NULL,
						NULL, NULL, service);

	if (status == FSUCCESS)
		return 0;
	pr_err("cannot register class 0x%02x: %s\n", mgmt_class, iba_fstatus_msg(status));
	return -EIO;
}

static int __init fabric_counters_init(void)
{
	struct iba_gsi_port_info port = {};
	u32 count = 1;
	int err;

	iba_gsi_query_ports(&port, sizeof(port), &count);
	if (iba_gsi_query_port(port_guid ?: port.guid, &port, sizeof(port)) != FSUCCESS) {
		pr_err("no such port among %u; port_guid starts with 0x, as in ibstat\n", count);
		return -ENODEV;
	}
	if (port.state != IBA_GSI_PORT_ACTIVE) {
		pr_err("%s port %u is not active\n", port.device, port.port_num);
		return -ENETDOWN;
	}
	port_guid = port.guid;
	opa = port.link == IBA_GSI_LINK_OMNI_PATH;

	err = register_class(MCLASS_SUBN_ADM,
			     opa ? STL_SA_CLASS_VERSION : IB_SUBN_ADM_CLASS_VERSION, true,
			     &sa_service);
	if (err)
		return err;
	err = register_class(MCLASS_PERF, IBA_PM_CLASS_VERSION, false, &pm_service);
	if (err)
		goto deregister_sa;
	err = sweep_log();
	if (err)
		goto deregister_pm;
	file = debugfs_create_file(KBUILD_MODNAME, 0400, NULL, NULL, &sweep_fops);
	return 0;

deregister_pm:
	iba_gsi_deregister_class(pm_service);
deregister_sa:
	iba_gsi_deregister_class(sa_service);
	return err;
}
module_init(fabric_counters_init);

static void __exit fabric_counters_exit(void)
{
	debugfs_remove(file);
	iba_gsi_deregister_class(pm_service);
	iba_gsi_deregister_class(sa_service);
}
module_exit(fabric_counters_exit);

MODULE_DESCRIPTION("iba_gsi sample: read the counters of every node");
MODULE_LICENSE("Dual BSD/GPL");
