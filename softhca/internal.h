/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lock order: plug_mutex, ib_mad's queue locks, wire_lock, lock. All that
 * changes in a fabric, its queues included, is under its one @lock: a packet
 * then costs the same however many objects it touches.
 */
#ifndef SOFTHCA_INTERNAL_H
#define SOFTHCA_INTERNAL_H

#include <linux/hrtimer.h>
#include <linux/mutex.h>
#include <linux/prandom.h>
#include <linux/spinlock.h>
#include <linux/timerqueue.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include <iba/softhca.h>

#define SOFTHCA_GIDS		2
#define SOFTHCA_MAX_WR		8192
#define SOFTHCA_MAX_SGE		2
/* InfiniBand's unicast LIDs end here, and Omni-Path's extended ones begin. */
#define SOFTHCA_LID_LIMIT	0xc000
#define SOFTHCA_LID_PERMISSIVE	0xffff

/**
 * struct softhca_end - one end of a link, as a subnet manager sees it
 * @state: the logical state
 * @cap_mask: PortInfo's CapabilityMask
 * @config: the settings that have an effect
 * @last_set: the last PortInfo written, from which the others are read back
 */
struct softhca_end {
	enum ib_port_state state;
	u32 cap_mask;
	struct iba_softhca_port_config config;
	struct ib_port_info last_set;
};

struct softhca_failure {
	u32 skip;
	u32 count;
};

struct softhca_node {
	struct iba_softhca_fabric *fabric;
	struct ib_device *ibdev;	/* NULL while unplugged */
	struct iba_softhca_port *ports;
	unsigned int nports;
	int id;				/* unique on the host: gives the name and the GUIDs */
	bool opa;
	bool ib_sa;
};

struct iba_softhca_port {
	struct iba_softhca_fabric *fabric;
	struct softhca_node *node;
	struct softhca_qp *qp[2];
	u8 num;
	bool cable_cut;
	bool unmanaged;			/* becomes active without a subnet manager */
	bool stalled;
	u32 recv_cost_ns;
	struct softhca_end end;
	struct softhca_end switch_end;
	struct softhca_failure failures[IBA_SOFTHCA_VERBS];
	struct iba_softhca_counters counters;
	struct hrtimer recv_timer;
};

/* Port n of the switch is cabled to the fabric's ports[n - 1]. */
struct softhca_switch {
	struct softhca_end port0;
	bool port_state_changed;
	u8 life_time;
	__be16 lft_top;
	u64 trap_tid;
	u8 lft[SOFTHCA_LID_LIMIT];
};

struct iba_softhca_fabric {
	int id;
	unsigned int nnodes;
	unsigned int nports;
	struct softhca_node *nodes;
	struct iba_softhca_port *ports;
	struct dentry *debugfs;
	struct mutex plug_mutex;	/* held while a node comes or goes */

	spinlock_t wire_lock;		/* the next three; kept while the hook runs */
	iba_softhca_hook_fn hook;
	void *hook_context;
	u8 frame[IBA_SOFTHCA_MTU] __aligned(8);

	spinlock_t lock;		/* everything else */
	struct iba_softhca_faults faults;
	struct rnd_state random;
	struct timerqueue_head delayed;
	unsigned int ndelayed;
	struct hrtimer delay_timer;
	struct softhca_switch sw;
};

struct softhca_device {
	struct ib_device ibdev;
	struct softhca_node *node;
};

struct softhca_pd {
	struct ib_pd ibpd;
};

struct softhca_ah {
	struct ib_ah ibah;
	struct iba_softhca_port *port;
	struct rdma_ah_attr attr;
};

struct softhca_cq {
	struct ib_cq ibcq;
	struct iba_softhca_fabric *fabric;
	struct ib_wc *ring;
	u32 first;
	u32 count;
	bool armed;
};

/* A receive buffer and, while a slow port has yet to report it, its completion. */
struct softhca_recv {
	void *buffer;
	u32 size;
	ktime_t due;
	struct ib_wc wc;
};

/* The receive ring's counters run freely: @reported <= @filled <= @posted. */
struct softhca_qp {
	struct ib_qp ibqp;
	struct iba_softhca_port *port;
	enum ib_qp_state state;
	u32 sends_free;
	struct softhca_recv *ring;
	u32 ring_size;
	u32 reported;
	u32 filled;
	u32 posted;
};

static inline struct softhca_node *softhca_node_of(struct ib_device *ibdev)
{
	return container_of(ibdev, struct softhca_device, ibdev)->node;
}

static inline struct iba_softhca_port *softhca_port_of(struct ib_device *ibdev, u32 port_num)
{
	return &softhca_node_of(ibdev)->ports[port_num - 1];
}

static inline u8 softhca_switch_port_num(const struct iba_softhca_port *port)
{
	return port - port->fabric->ports + 1;
}

static inline u32 softhca_path_mask(const struct iba_softhca_port *port)
{
	return BIT(port->end.config.lmc) - 1;
}

/* Locally administered EUI-64s, so that they match no real adapter's. */
static inline u64 softhca_node_guid(const struct softhca_node *node)
{
	return 0x0200000100000000ULL | (u64)node->id << 8;
}

static inline u64 softhca_switch_guid(const struct iba_softhca_fabric *fabric)
{
	return 0x0200000200000000ULL | fabric->id;
}

/* debugfs.c */
void softhca_debugfs_init(void);
void softhca_debugfs_exit(void);
void softhca_debugfs_add(struct iba_softhca_fabric *fabric);

/* port.c; all but the first two need the fabric's lock */
void softhca_end_reset(struct softhca_end *end, bool opa);
void softhca_events_wait(void);
void softhca_port_event(struct iba_softhca_port *port, enum ib_event_type type);
void softhca_port_gid(const struct iba_softhca_port *port, unsigned int index, union ib_gid *gid);
void softhca_port_configure(struct iba_softhca_port *port,
			    const struct iba_softhca_port_config *config);
void softhca_port_set_state(struct iba_softhca_port *port, enum ib_port_state state);
void softhca_port_update_link(struct iba_softhca_port *port);
bool softhca_port_verb_fails(struct iba_softhca_port *port, enum iba_softhca_verb verb);

/* queue.c; the calls on a port need the fabric's lock */
extern const struct ib_device_ops softhca_queue_ops;
int softhca_port_find_pkey(const struct iba_softhca_port *port, u16 pkey);
int softhca_port_receive(struct iba_softhca_port *port, const struct iba_softhca_packet *packet);
enum hrtimer_restart softhca_recv_timer(struct hrtimer *timer);

/* sma.c; all but softhca_process_mad() need the fabric's lock */
int softhca_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			size_t *out_size, u16 *out_pkey_index);
void softhca_switch_sma(struct iba_softhca_port *from, struct ib_smp *smp);

/* switch.c; these need the fabric's lock */
int softhca_switch_forward(const struct iba_softhca_packet *packet);
void softhca_switch_smp(struct iba_softhca_packet *packet);
void softhca_switch_link_changed(struct iba_softhca_fabric *fabric);

/* verbs.c */
struct ib_device *softhca_device_register(struct softhca_node *node);

/* wire.c; softhca_wire_send() needs both of the fabric's spinlocks */
void softhca_wire_init(struct iba_softhca_fabric *fabric);
void softhca_wire_exit(struct iba_softhca_fabric *fabric);
void softhca_wire_send(struct softhca_qp *qp, const struct ib_ud_wr *wr, u32 len);

#endif /* SOFTHCA_INTERNAL_H */
