// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A view inside: one table a file, with a line of headings.
 */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "fifo/internal.h"
#include "wheel/internal.h"
#include "gsi/agent/registration.h"
#include "gsi/debugfs.h"
#include "gsi/link/capture.h"
#include "gsi/xact/query.h"

/* Rows for one port; the rest are left out. */
#define MAX_ROWS	1024

/* Holds the port's lock, but lets go of it between rows. */
typedef void port_rows_fn(struct seq_file *m, struct iba_transport *transport);

static struct dentry *root;

static int show_ports(struct seq_file *m, port_rows_fn *rows)
{
	struct iba_port *port;

	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node) {
		iba_port_lock(port);
		rows(m, iba_transport(port));
		iba_port_unlock(port);
	}
	mutex_unlock(&iba_registry_mutex);
	return 0;
}

static void relax(struct iba_port *port)
	__must_hold(&port->lock)
{
	iba_port_unlock(port);
	cond_resched();
	iba_port_lock(port);
}

/* Starts a row, unless there have been enough. */
static bool next_row(struct seq_file *m, const struct iba_port *port, unsigned int *rows)
{
	if (seq_has_overflowed(m) || *rows > MAX_ROWS)
		return false;
	seq_printf(m, "%016llx ", port->guid);
	if (++*rows > MAX_ROWS)
		seq_puts(m, "(more are not shown)\n");
	return *rows <= MAX_ROWS;
}

static void port_row(struct seq_file *m, struct iba_transport *transport)
{
	static const char *const links[] = {
		[IBA_GSI_LINK_INFINIBAND] = "infiniband",
		[IBA_GSI_LINK_OMNI_PATH] = "omni-path",
		[IBA_GSI_LINK_ROCE] = "roce",
	};
	static const char *const states[] = { "unknown", "down", "init", "armed", "active" };
	const struct iba_port *port = &transport->port;
	const struct iba_gsi_port_info *info = &port->info;

	seq_printf(m, "%016llx %-10s %-7s %7u %3u %7u %4u %6u %9u %7u %7u %12u %*pE/%u\n",
		   port->guid, links[port->link],
		   states[info->state < ARRAY_SIZE(states) ? info->state : 0], info->lid, info->lmc,
		   info->sm_lid, info->pkey_index, port->in_mad[IBA_MAD_DATA],
		   port->in_mad[IBA_MAD_LISTENER],
		   port->in_mad[IBA_MAD_CONTROL] + port->qp1.controls, port->ahs.count,
		   transport->rmpp.arriving[false] + transport->rmpp.arriving[true],
		   (int)strlen(info->device), info->device, port->num);
}

static int ports_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             link       state       lid lmc  sm_lid pkey posted listeners control handles reassemblies device\n");
	return show_ports(m, port_row);
}

static void queue_pair_rows(struct seq_file *m, struct iba_transport *transport)
{
	static const char *const states[] = {
		[IBA_QP_STOPPED] = "stopped",
		[IBA_QP_READY] = "ready",
		[IBA_QP_KEYLESS] = "no_pkey",
		[IBA_QP_MAD] = "qp1",
	};
	const struct iba_outlet *outlet;
	unsigned int rows = 0;

	list_for_each_entry(outlet, &transport->outlets, node) {
		const struct iba_channel *channel = &outlet->channel;
		const struct iba_qp *qp = outlet->qp;

		if (!next_row(m, &transport->port, &rows))
			return;
		seq_printf(m, "%-7s %8u 0x%04x %7u %7u %7u %10u %7u\n", states[qp->state],
			   qp->state == IBA_QP_READY ? qp->ib->qp_num : qp->state == IBA_QP_MAD,
			   qp->pkey, qp->buffers, channel->limit[IBA_CREDITS],
			   channel->used[IBA_CREDITS], channel->used[IBA_PLACES], qp->ring.busy);
	}
}

static int queue_pairs_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             state     number   pkey buffers credits    used unanswered sending\n");
	return show_ports(m, queue_pair_rows);
}

static void peer_row(struct seq_file *m, const struct iba_transport_peer *peer)
{
	const struct iba_pace *pace = &peer->pace;
	char text[IBA_DEST_TEXT];
	struct rb_node *rb;
	u32 queued = 0;

	for (rb = rb_first(&peer->flows); rb; rb = rb_next(rb)) {
		const struct iba_flow *flow = rb_entry(rb, struct iba_flow, rb);

		queued += flow->kind == IBA_SEND_REQUEST ? flow->queue.length : 0;
	}
	seq_printf(m, "%-6s %6u %6u %6u %7u %7u %8u %7u %7u %9llu %s\n",
		   pace->silent ? "silent" : pace->answered_at ? "live" : "new", queued,
		   pace->window.size, pace->timely, pace->in_window - pace->timely,
		   peer->rmpp.streams, peer->rmpp.segments, pace->rtt.mean8 / 8, iba_pace_rto(pace),
		   (pace->silence_us - pace->heard_mark) / USEC_PER_MSEC,
		   iba_dest_text(&peer->rmpp.peer.dest, text));
}

static void peer_rows(struct seq_file *m, struct iba_transport *transport)
{
	struct iba_port *port = &transport->port;
	unsigned int rows = 0;
	struct iba_peer *peer;
	struct iba_dest seen;

	for (peer = iba_peer_after(port, NULL); peer && next_row(m, port, &rows);
	     peer = iba_peer_after(port, &seen)) {
		peer_row(m, iba_transport_peer(peer));
		seen = peer->dest;
		relax(port);
	}
}

static int peers_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             state  queued window timely overdue streams segments  rtt_us  rto_us silent_ms peer\n");
	return show_ports(m, peer_rows);
}

static const char *query_state(const struct iba_query *query)
{
	if (query->xact.exchange.rx)
		return "receiving";
	if (query->pause_until)
		return "pausing";
	if (query->xact.request.state == IBA_REQUEST_QUEUED)
		return "queued";
	return list_empty(&query->xact.sends) ? "waiting" : "sending";
}

static void query_row(struct seq_file *m, const struct iba_query *query)
{
	const struct ib_mad_hdr *mad = &query->send.head.mad;
	char text[IBA_DEST_TEXT];

	seq_printf(m, "%10u  0x%02x   0x%02x 0x%04x %-9s %3u %5u %-12s %s\n", query->id,
		   mad->mgmt_class, mad->method, be16_to_cpu(mad->attr_id), query_state(query),
		   query->tries, query->retries + 1,
		   iba_dest_text(&query->xact.exchange.way->peer->dest, text), query->owner->name);
}

/* A query of this port cannot end, or be seen half made, while the lock is held. */
static void query_rows(struct seq_file *m, struct iba_transport *transport)
{
	struct iba_port *port = &transport->port;
	const struct iba_query *query;
	unsigned int rows = 0;
	unsigned long id = 0;

	do {
		rcu_read_lock();
		query = iba_query_after(&id);
		if (query && query->port == port && next_row(m, port, &rows))
			query_row(m, query);
		rcu_read_unlock();
		relax(port);
	} while (query && rows <= MAX_ROWS);
}

static int queries_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port                     id class method   attr state     try tries peer         owner\n");
	return show_ports(m, query_rows);
}

static void transfer_row(struct seq_file *m, const struct iba_transfer *transfer, u32 done,
			 u32 window_last, u32 total)
{
	u64 quiet = iba_port_now(transfer->rmpp->port) - transfer->progress_at;
	char text[IBA_DEST_TEXT];

	seq_printf(m, "%-3s  0x%02x   0x%02x %016llx %7u %7u %7u %8llu %s\n",
		   transfer->outgoing ? "out" : "in", transfer->head.mad.mgmt_class,
		   transfer->head.mad.method, iba_head_tid(&transfer->head), done, window_last,
		   total, quiet / USEC_PER_MSEC, iba_dest_text(&transfer->dest, text));
}

static void transfer_rows(struct seq_file *m, struct iba_transport *transport)
{
	struct iba_port *port = &transport->port;
	struct iba_transfer *transfer, seen;
	unsigned int rows = 0;

	for (transfer = iba_transfer_after(&transport->rmpp, NULL); transfer && rows <= MAX_ROWS;
	     transfer = iba_transfer_after(&transport->rmpp, &seen)) {
		const struct iba_tx *tx = container_of(transfer, struct iba_tx, transfer);
		const struct iba_rx *rx = container_of(transfer, struct iba_rx, transfer);

		if (transfer->outgoing && next_row(m, port, &rows))
			transfer_row(m, transfer, tx->state.acked, tx->state.window_last,
				     tx->state.total);
		else if (!transfer->outgoing && rx->owner && next_row(m, port, &rows))
			transfer_row(m, transfer, rx->state.received, rx->state.window_last,
				     rx->state.last);
		seen = *transfer;
		relax(port);
	}
}

static int transfers_show(struct seq_file *m, void *unused)
{
	seq_puts(m, "port             way class method wire_tid            done  window   total quiet_ms peer\n");
	return show_ports(m, transfer_rows);
}

static void registration_row(struct seq_file *m, const struct iba_registration *reg)
{
	const struct iba_gsi_class_attr *attr = &reg->attr;
	char port[17] = "all";

	if (attr->port_guid)
		snprintf(port, sizeof(port), "%016llx", attr->port_guid);
	seq_printf(m, " 0x%02x %7u %06x %-3s %-16s %6u %10ld ", attr->mgmt_class,
		   attr->class_version, attr->oui, attr->sar ? "yes" : "no", port,
		   READ_ONCE(reg->inbox.queued), atomic_long_read(&reg->owner.bytes) - 1);
	seq_printf(m, "%11zu %-4s %04x ", READ_ONCE(reg->inbox.reply_bytes),
		   attr->at_most_once ? "yes" : "no",
		   attr->pkey | (attr->full_members_only ? IBA_PKEY_FULL : 0));
	if (attr->flags)
		seq_printf(m, "%*pbl %s\n", IBA_GSI_METHODS, attr->methods, reg->owner.name);
	else
		seq_printf(m, "none %s\n", reg->owner.name);
}

static int registrations_show(struct seq_file *m, void *unused)
{
	const struct iba_registration *reg;

	seq_puts(m, "class version oui    sar port             queued recv_bytes ");
	seq_puts(m, "reply_bytes once pkey methods owner\n");
	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(reg, &iba_registrations, node)
		registration_row(m, reg);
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
	{ "queue_pairs", queue_pairs_show },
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
	/* No guard is needed: it is removed only at unloading, which an open file prevents. */
	debugfs_create_file_unsafe("capture", 0400, root, NULL, &iba_capture_fops);
}

void iba_debugfs_exit(void)
{
	debugfs_remove_recursive(root);
}
