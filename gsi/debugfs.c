// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A view inside: one table a file, with a line of headings.
 */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "fifo/internal.h"
#include "wheel/internal.h"
#include "debugfs.h"
#include "flow.h"
#include "main.h"
#include "port.h"
#include "query.h"
#include "stats.h"
#include "transfer.h"

/* Rows for one port. They are written with interrupts off, so the rest are left out. */
#define MAX_ROWS	1024

typedef void port_rows_fn(struct seq_file *m, struct iba_port *port);

static struct dentry *root;

static int show_ports(struct seq_file *m, port_rows_fn *rows)
{
	struct iba_port *port;

	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node) {
		iba_port_lock(port);
		rows(m, port);
		iba_port_unlock(port);
	}
	mutex_unlock(&iba_registry_mutex);
	return 0;
}

/* Starts a row, unless there have been enough. */
static bool next_row(struct seq_file *m, const struct iba_port *port, unsigned int *rows)
{
	if (seq_has_overflowed(m))
		return false;
	seq_printf(m, "%016llx ", port->guid);
	if (++*rows > MAX_ROWS)
		seq_puts(m, "(more are not shown)\n");
	return *rows <= MAX_ROWS;
}

static u64 ms_since(struct iba_port *port, u64 then)
{
	return (iba_port_now(port) - then) / USEC_PER_MSEC;
}

static void port_row(struct seq_file *m, struct iba_port *port)
{
	static const char *const links[] = {
		[IBA_GSI_LINK_INFINIBAND] = "infiniband",
		[IBA_GSI_LINK_OMNI_PATH] = "omni-path",
		[IBA_GSI_LINK_ROCE] = "roce",
	};
	static const char *const states[] = { "unknown", "down", "init", "armed", "active" };
	const struct iba_gsi_port_info *info = &port->info;

	seq_printf(m, "%016llx %-10s %-7s %7u %3u %7u %4u %6u %9u %7u %7u %12u %*pE/%u\n",
		   port->guid, links[port->link],
		   states[info->state < ARRAY_SIZE(states) ? info->state : 0], info->lid, info->lmc,
		   info->sm_lid, info->pkey_index, port->posted, port->listeners, port->control,
		   port->paths.count, port->arriving[false].count + port->arriving[true].count,
		   (int)strlen(info->device), info->device, port->num);
}

static int ports_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             link       state       lid lmc  sm_lid pkey posted listeners control handles reassemblies device\n");
	return show_ports(m, port_row);
}

static void peer_rows(struct seq_file *m, struct iba_port *port)
{
	static const char *const lanes[] = { "live", "live", "new", "suspect" };
	char text[IBA_DEST_TEXT];
	unsigned int rows = 0;
	struct rb_node *rb;

	for (rb = rb_first(&port->peers); rb && next_row(m, port, &rows); rb = rb_next(rb)) {
		const struct iba_peer *peer = rb_entry(rb, struct iba_peer, rb);
		const struct iba_flow *flow;
		u32 queued = 0;

		list_for_each_entry(flow, &peer->flows, peer_node)
			queued += flow->queued;
		seq_printf(m, "%-7s %6u %6u %7u %7u %8u %7u %9llu %s\n", lanes[iba_peer_lane(peer)],
			   queued, peer->in_window, peer->nr_overdue, peer->streams, peer->segments,
			   peer->answer_rtt.mean8 / 8,
			   peer->silent_since ? ms_since(port, peer->silent_since) : 0,
			   iba_dest_text(&peer->dest, text));
	}
}

static int peers_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             state   queued window overdue streams segments  rtt_us silent_ms peer\n");
	return show_ports(m, peer_rows);
}

static const char *query_state(const struct iba_query *query)
{
	if (query->xact.rx)
		return "receiving";
	if (query->pausing)
		return "pausing";
	if (query->send.flow)
		return query->send.queued ? "queued" : "sending";
	return "waiting";
}

static void query_rows(struct seq_file *m, struct iba_port *port)
{
	const struct iba_query *query;
	char text[IBA_DEST_TEXT];
	unsigned int rows = 0;

	list_for_each_entry(query, &port->queries, node) {
		const struct ib_mad_hdr *mad = &query->send.head.mad;

		if (!next_row(m, port, &rows))
			return;
		seq_printf(m, "%10u  0x%02x   0x%02x 0x%04x %-9s %3u %5u %-12s %s\n", query->id,
			   mad->mgmt_class, mad->method, be16_to_cpu(mad->attr_id),
			   query_state(query), query->tries, query->retries + 1,
			   iba_dest_text(&query->xact.flow->peer->dest, text),
			   query->service->owner);
	}
}

static int queries_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port                     id class method   attr state     try tries peer         owner\n");
	return show_ports(m, query_rows);
}

static void transfer_row(struct seq_file *m, const struct iba_transfer *transfer, u32 done,
			 u32 window_last, u32 total)
{
	char text[IBA_DEST_TEXT];

	seq_printf(m, "%-3s  0x%02x   0x%02x %016llx %7u %7u %7u %8llu %s\n",
		   transfer->outgoing ? "out" : "in", transfer->head.mad.mgmt_class,
		   transfer->head.mad.method, iba_head_tid(&transfer->head), done, window_last,
		   total, ms_since(transfer->alarm.port, transfer->progress_at),
		   iba_dest_text(&transfer->peer, text));
}

static void transfer_rows(struct seq_file *m, struct iba_port *port)
{
	unsigned int rows = 0;
	struct rb_node *rb;

	for (rb = rb_first(&port->transfers); rb; rb = rb_next(rb)) {
		const struct iba_transfer *transfer = rb_entry(rb, struct iba_transfer, rb);
		const struct iba_tx *tx = container_of(transfer, struct iba_tx, transfer);
		const struct iba_rx *rx = container_of(transfer, struct iba_rx, transfer);

		if (!transfer->outgoing && !rx->service)
			continue;
		if (!next_row(m, port, &rows))
			return;
		if (transfer->outgoing)
			transfer_row(m, transfer, tx->state.acked, tx->state.window_last,
				     tx->state.total);
		else
			transfer_row(m, transfer, rx->state.received, rx->state.window_last,
				     rx->state.last);
	}
}

static int transfers_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             way class method wire_tid            done  window   total quiet_ms peer\n");
	return show_ports(m, transfer_rows);
}

static void registration_row(struct seq_file *m, const struct iba_service *service)
{
	const struct iba_gsi_class_attr *attr = &service->attr;
	char port[17] = "all";

	if (attr->port_guid)
		snprintf(port, sizeof(port), "%016llx", attr->port_guid);
	seq_printf(m, " 0x%02x %7u %06x %-3s %-16s %6u %10ld ", attr->mgmt_class,
		   attr->class_version, attr->oui, attr->sar ? "yes" : "no", port,
		   iba_fifo_outstanding(&service->ring_in), atomic_long_read(&service->bytes) - 1);
	if (attr->flags)
		seq_printf(m, "%*pbl %s\n", IBA_GSI_METHODS, attr->methods, service->owner);
	else
		seq_printf(m, "none %s\n", service->owner);
}

static int registrations_show(struct seq_file *m, void *unused)
{
	const struct iba_service *service;

	seq_puts(m, "class version oui    sar port             queued recv_bytes methods owner\n");
	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(service, &iba_services, node)
		registration_row(m, service);
	mutex_unlock(&iba_registry_mutex);
	return 0;
}

struct table {
	const char *name;
	int (*show)(struct seq_file *m, void *unused);
};

static const struct table tables[] = {
	{ "counters", iba_counters_show },
	{ "event_queues", iba_eqs_show },
	{ "peers", peers_show },
	{ "pools", iba_pools_show },
	{ "ports", ports_show },
	{ "queries", queries_show },
	{ "registrations", registrations_show },
	{ "round_trips", iba_round_trips_show },
	{ "transfers", transfers_show },
	{ "wheels", iba_wheels_show },
};

static int table_show(struct seq_file *m, void *unused)
{
	const struct table *table = m->private;

	return table->show(m, NULL);
}
DEFINE_SHOW_ATTRIBUTE(table);

void iba_debugfs_init(void)
{
	size_t i;

	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < ARRAY_SIZE(tables); i++)
		debugfs_create_file(tables[i].name, 0400, root, (void *)&tables[i], &table_fops);
}

void iba_debugfs_exit(void)
{
	debugfs_remove_recursive(root);
}
