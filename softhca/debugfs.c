// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The knobs and counters of each fabric, for shell scripts. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "internal.h"

static struct dentry *softhca_debugfs;

/* Keeps two writers of different knobs from undoing each other. */
static DEFINE_MUTEX(faults_mutex);

static struct iba_softhca_faults faults_read(struct iba_softhca_fabric *fabric)
{
	struct iba_softhca_faults faults;

	spin_lock_irq(&fabric->lock);
	faults = fabric->faults;
	spin_unlock_irq(&fabric->lock);
	return faults;
}

static int faults_change(struct iba_softhca_fabric *fabric, size_t offset, const void *value,
			 size_t size)
{
	struct iba_softhca_faults faults;
	int err;

	mutex_lock(&faults_mutex);
	faults = faults_read(fabric);
	memcpy((void *)&faults + offset, value, size);
	err = iba_softhca_set_faults(fabric, &faults);
	mutex_unlock(&faults_mutex);
	return err;
}

static int seed_get(void *fabric, u64 *value)
{
	*value = faults_read(fabric).seed;
	return 0;
}

static int seed_set(void *fabric, u64 value)
{
	return faults_change(fabric, offsetof(struct iba_softhca_faults, seed), &value,
			     sizeof(value));
}
DEFINE_DEBUGFS_ATTRIBUTE(seed_fops, seed_get, seed_set, "%llu\n");

static int knob_get(void *fabric, size_t offset, u64 *value)
{
	struct iba_softhca_faults faults = faults_read(fabric);

	*value = *(u32 *)((void *)&faults + offset);
	return 0;
}

static int knob_set(void *fabric, size_t offset, u64 value)
{
	u32 narrow = value;

	return narrow == value ? faults_change(fabric, offset, &narrow, sizeof(narrow)) : -EINVAL;
}

/* For the 32-bit fields. */
#define DEFINE_FAULT_KNOB(field)							\
static const size_t field##_offset = offsetof(struct iba_softhca_faults, field);	\
											\
static int field##_get(void *fabric, u64 *value)					\
{											\
	return knob_get(fabric, field##_offset, value);					\
}											\
											\
static int field##_set(void *fabric, u64 value)						\
{											\
	return knob_set(fabric, field##_offset, value);					\
}											\
DEFINE_DEBUGFS_ATTRIBUTE(field##_fops, field##_get, field##_set, "%llu\n")

DEFINE_FAULT_KNOB(loss_ppm);
DEFINE_FAULT_KNOB(duplicate_ppm);
DEFINE_FAULT_KNOB(reorder_ppm);
DEFINE_FAULT_KNOB(reorder_us);
DEFINE_FAULT_KNOB(delay_us);

static int plugged_get(void *data, u64 *value)
{
	struct softhca_node *node = data;

	*value = !!READ_ONCE(node->ibdev);
	return 0;
}

static int plugged_set(void *data, u64 value)
{
	struct softhca_node *node = data;
	unsigned int index = node - node->fabric->nodes;

	return value ? iba_softhca_plug(node->fabric, index) :
		       iba_softhca_unplug(node->fabric, index);
}
DEFINE_DEBUGFS_ATTRIBUTE(plugged_fops, plugged_get, plugged_set, "%llu\n");

static int link_get(void *data, u64 *value)
{
	struct iba_softhca_port *port = data;

	*value = !READ_ONCE(port->cable_cut);
	return 0;
}

static int link_set(void *port, u64 value)
{
	iba_softhca_set_link(port, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(link_fops, link_get, link_set, "%llu\n");

static int recv_cost_get(void *data, u64 *value)
{
	struct iba_softhca_port *port = data;

	*value = READ_ONCE(port->recv_cost_ns);
	return 0;
}

static int recv_cost_set(void *port, u64 value)
{
	if (value > U32_MAX)
		return -EINVAL;
	iba_softhca_set_recv_cost(port, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(recv_cost_fops, recv_cost_get, recv_cost_set, "%llu\n");

static int ah_cost_get(void *data, u64 *value)
{
	struct iba_softhca_port *port = data;

	*value = READ_ONCE(port->ah_cost_ms);
	return 0;
}

static int ah_cost_set(void *port, u64 value)
{
	if (value > U32_MAX)
		return -EINVAL;
	iba_softhca_set_ah_cost(port, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(ah_cost_fops, ah_cost_get, ah_cost_set, "%llu\n");

static int refuse_qps_get(void *data, u64 *value)
{
	struct iba_softhca_port *port = data;

	spin_lock_irq(&port->fabric->lock);
	*value = !!port->failures[IBA_SOFTHCA_CREATE_QP].count;
	spin_unlock_irq(&port->fabric->lock);
	return 0;
}

static int refuse_qps_set(void *port, u64 value)
{
	return iba_softhca_fail(port, IBA_SOFTHCA_CREATE_QP, 0, value ? U32_MAX : 0);
}
DEFINE_DEBUGFS_ATTRIBUTE(refuse_qps_fops, refuse_qps_get, refuse_qps_set, "%llu\n");

static int break_qp_set(void *port, u64 value)
{
	return value > IB_QPN_MASK ? -EINVAL : iba_softhca_break_qp(port, value);
}
DEFINE_DEBUGFS_ATTRIBUTE(break_qp_fops, NULL, break_qp_set, "%llu\n");

static void counters_print(struct seq_file *m, const struct iba_softhca_counters *counters)
{
	seq_printf(m, "sent %llu\n", counters->sent);
	seq_printf(m, "lost %llu\n", counters->lost);
	seq_printf(m, "duplicated %llu\n", counters->duplicated);
	seq_printf(m, "unroutable %llu\n", counters->unroutable);
	seq_printf(m, "delivered %llu\n", counters->delivered);
	seq_printf(m, "overruns %llu\n", counters->overruns);
	seq_printf(m, "rejected %llu\n", counters->rejected);
	seq_printf(m, "failed_verbs %llu\n", counters->failed_verbs);
	seq_printf(m, "address_handles %llu\n", counters->address_handles);
	seq_printf(m, "queue_pairs %llu\n", counters->queue_pairs);
}

static int fabric_counters_show(struct seq_file *m, void *unused)
{
	struct iba_softhca_counters counters;

	iba_softhca_fabric_counters(m->private, &counters);
	counters_print(m, &counters);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(fabric_counters);

static int port_counters_show(struct seq_file *m, void *unused)
{
	struct iba_softhca_counters counters;

	iba_softhca_port_counters(m->private, &counters);
	counters_print(m, &counters);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(port_counters);

static struct dentry *create_numbered_dir(const char *stem, int number, struct dentry *parent)
{
	char name[24];

	snprintf(name, sizeof(name), "%s%d", stem, number);
	return debugfs_create_dir(name, parent);
}

static void node_debugfs_add(struct softhca_node *node)
{
	struct dentry *dir = create_numbered_dir(softhca_node_stem(node), node->id,
						 node->fabric->debugfs);
	struct iba_softhca_port *port;

	debugfs_create_file_unsafe("plugged", 0600, dir, node, &plugged_fops);
	for (port = node->ports; port < node->ports + node->nports; port++) {
		struct dentry *port_dir = create_numbered_dir("port", port->num, dir);

		debugfs_create_file_unsafe("link", 0600, port_dir, port, &link_fops);
		debugfs_create_file_unsafe("recv_cost_ns", 0600, port_dir, port, &recv_cost_fops);
		debugfs_create_file_unsafe("ah_cost_ms", 0600, port_dir, port, &ah_cost_fops);
		debugfs_create_file_unsafe("refuse_qps", 0600, port_dir, port, &refuse_qps_fops);
		debugfs_create_file_unsafe("break_qp", 0200, port_dir, port, &break_qp_fops);
		debugfs_create_file("counters", 0400, port_dir, port, &port_counters_fops);
	}
}

void softhca_debugfs_add(struct iba_softhca_fabric *fabric)
{
	struct dentry *dir = create_numbered_dir("fabric", fabric->id, softhca_debugfs);
	unsigned int i;

	fabric->debugfs = dir;
	debugfs_create_file_unsafe("seed", 0600, dir, fabric, &seed_fops);
	debugfs_create_file_unsafe("loss_ppm", 0600, dir, fabric, &loss_ppm_fops);
	debugfs_create_file_unsafe("duplicate_ppm", 0600, dir, fabric, &duplicate_ppm_fops);
	debugfs_create_file_unsafe("reorder_ppm", 0600, dir, fabric, &reorder_ppm_fops);
	debugfs_create_file_unsafe("reorder_us", 0600, dir, fabric, &reorder_us_fops);
	debugfs_create_file_unsafe("delay_us", 0600, dir, fabric, &delay_us_fops);
	debugfs_create_u32("agent_buffers", 0600, dir, &fabric->agent_buffers);
	debugfs_create_u32("agent_service_us", 0600, dir, &fabric->agent_service_us);
	debugfs_create_file("counters", 0400, dir, fabric, &fabric_counters_fops);
	for (i = 0; i < fabric->nnodes; i++)
		node_debugfs_add(&fabric->nodes[i]);
}

void softhca_debugfs_init(void)
{
	softhca_debugfs = debugfs_create_dir(KBUILD_MODNAME, NULL);
}

void softhca_debugfs_exit(void)
{
	debugfs_remove(softhca_debugfs);
}
