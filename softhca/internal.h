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
#include <linux/workqueue.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>
#include <rdma/opa_port_info.h>

#include <iba/softhca.h>

#define SOFTHCA_GIDS		2
/* The deepest queue of hfi1 and qib, which allow the least. */
#define SOFTHCA_MAX_WR		16383
#define SOFTHCA_MAX_SGE		2
/* The local DMA key. It is not 0, so that a work request which forgets it is refused. */
#define SOFTHCA_LKEY		0x100
/* InfiniBand's unicast LIDs end here, and Omni-Path's extended ones begin. */
#define SOFTHCA_LID_LIMIT	0xc000
#define SOFTHCA_LID_PERMISSIVE	0xffff
/* The port of a far switch that leads to the host's switch. */
#define SOFTHCA_UPLINK		1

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

/* What a subnet manager has told an Omni-Path port, beyond its struct softhca_end. */
struct softhca_opa_sma {
	struct opa_port_info last_set;
	bool configuration_started;
	u64 trap_tid;
	u8 sl_to_sc[OPA_MAX_SLS];
	u8 sc_to_sl[OPA_MAX_SCS];
	u8 sc_to_vlt[OPA_MAX_SCS];
	u8 sc_to_vlnt[OPA_MAX_SCS];
	u8 buffer_control[4 + 4 * OPA_MAX_VLS];
	u8 vl_arbitration[4][256];
	u8 congestion[6 + 6 * OPA_MAX_SLS];
};

struct softhca_failure {
	u32 skip;
	u32 count;
};

/* An adapter, or the part of a switch that has an address. */
struct softhca_node {
	struct iba_softhca_fabric *fabric;
	struct ib_device *ibdev;	/* NULL while unplugged, and if deviceless */
	struct softhca_switch *as_switch;	/* NULL for an adapter */
	struct iba_softhca_port *ports;
	unsigned int nports;
	int id;				/* in its name; a host adapter's is unique on the host */
	u64 guid;
	ktime_t agent_busy_until;
	u32 agent_requests;		/* those that its performance agent holds */
	bool deviceless;		/* a far adapter or a switch */
	bool opa;
	bool hfi1;			/* one of the back-to-back pair */
	bool ib_sa;
	bool pma;
};

/*
 * A port, and its cable to a switch: @end is its own end, and @switch_end the other.
 * A switch's port 0 counts as cabled to that switch.
 */
struct iba_softhca_port {
	struct iba_softhca_fabric *fabric;
	struct softhca_node *node;
	struct softhca_switch *sw;
	struct iba_softhca_port *neighbour;	/* this and the next: only if node->hfi1 */
	struct softhca_opa_sma *opa_sma;
	struct list_head qps;
	u8 num;
	u8 switch_port_num;
	unsigned long missed_events;	/* a bit for each that came while it had no device */
	bool cable_cut;
	bool unmanaged;			/* becomes active without a subnet manager */
	bool stalled;
	u32 recv_cost_ns;
	u32 ah_cost_ms;
	struct softhca_end end;
	struct softhca_end switch_end;
	struct softhca_failure failures[IBA_SOFTHCA_VERBS];
	struct iba_softhca_counters counters;
	u64 sent_words;
	u64 received_words;
	u64 link_downs;
	struct hrtimer recv_timer;
};

/*
 * The switches form a tree of two levels. The host's has the host's adapters and
 * then the far switches. A far switch has its uplink and then its far adapters.
 */
struct softhca_switch {
	struct softhca_node node;
	struct iba_softhca_port port0;
	struct iba_softhca_port uplink;	/* unused in the host's switch */
	struct iba_softhca_port *links[IBA_SOFTHCA_MAX_PORTS + 1];	/* by port number */
	unsigned int nlinks;		/* not counting port 0 */
	bool port_state_changed;
	u8 life_time;
	__be16 lft_top;
	u64 trap_tid;
	u8 lft[SOFTHCA_LID_LIMIT];
};

struct softhca_far_node {
	struct softhca_node node;
	struct iba_softhca_port port;
};

/* All zero in a fabric without far adapters. */
struct softhca_far {
	unsigned int nnodes;
	unsigned int nswitches;
	struct softhca_far_node *nodes;
	struct softhca_switch *switches;
	struct iba_softhca_port **by_lid;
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
	u32 ud_qps_made;
	u32 agent_buffers;
	u32 agent_service_us;
	struct softhca_far far;
	struct hrtimer delay_timer;
	struct softhca_opa_sma opa_smas[2];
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
	u32 sends;			/* those of UD queue pairs that still need it */
};

struct softhca_cq {
	struct ib_cq ibcq;
	struct iba_softhca_fabric *fabric;
	struct softhca_cqe *ring;
	u32 first;
	u32 count;
	bool armed;
	bool overrun;
};

/**
 * struct softhca_queue - what a send queue and a receive queue have in common
 * @cq: where its completions go
 * @depth: the most work requests that it holds
 * @max_sge: the most buffers that one of them has
 * @mask: turns a counter into an index of its ring
 * @polled: the work requests that the consumer knows to be over
 * @reported: those that are over and no longer held back
 * @posted: all that it has taken
 *
 * The counters run freely: @polled <= @reported <= @posted.
 */
struct softhca_queue {
	struct ib_cq *cq;
	u32 depth;
	u32 max_sge;
	u32 mask;
	u32 polled;
	u32 reported;
	u32 posted;
};

struct softhca_send {
	u64 wr_id;
	struct softhca_ah *ah;		/* NULL once it may be destroyed */
	enum ib_wc_status status;
	bool signalled;
};

/* A receive buffer and its completion, which is a flush until a packet arrives. */
struct softhca_recv {
	void *buffer;
	u32 size;
	ktime_t due;
	struct ib_wc wc;
};

struct softhca_qp {
	struct ib_qp ibqp;
	struct iba_softhca_fabric *fabric;
	struct iba_softhca_port *port;
	struct list_head port_entry;
	struct work_struct fatal_work;
	enum ib_qp_state state;
	u32 qkey;
	u16 pkey_index;
	bool signal_all;
	struct softhca_queue sq;
	struct softhca_send *sends;
	struct softhca_queue rq;
	struct softhca_recv *recvs;
	u32 filled;			/* buffers used up: from rq.reported to rq.posted */
};

static inline struct softhca_ah *softhca_ah_of(struct ib_ah *ibah)
{
	return container_of(ibah, struct softhca_ah, ibah);
}

static inline struct softhca_qp *softhca_qp_of(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct softhca_qp, ibqp);
}

static inline bool softhca_qp_is_ud(const struct softhca_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_UD;
}

static inline bool softhca_queue_full(const struct softhca_queue *queue)
{
	return queue->posted - queue->polled == queue->depth;
}

/* The device has no DMA parent, so ib_core leaves kernel addresses in a work request. */
static inline void *softhca_sge_address(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static inline struct softhca_node *softhca_node_of(struct ib_device *ibdev)
{
	return container_of(ibdev, struct softhca_device, ibdev)->node;
}

static inline struct iba_softhca_port *softhca_port_of(struct ib_device *ibdev, u32 port_num)
{
	return &softhca_node_of(ibdev)->ports[port_num - 1];
}

/* The end that a switch has of the link at one of its ports. */
static inline struct softhca_end *softhca_switch_end(struct softhca_switch *sw, u8 port_num)
{
	struct iba_softhca_port *link = sw->links[port_num];

	return link->node == &sw->node ? &link->end : &link->switch_end;
}

/* What the data counters count: words of 4 bytes, from the first header to the ICRC. */
static inline u32 softhca_packet_words(const struct iba_softhca_packet *packet)
{
	return DIV_ROUND_UP(IB_LRH_BYTES + packet->has_grh * IB_GRH_BYTES + IB_BTH_BYTES +
			    IB_DETH_BYTES + packet->len + IB_ICRC_BYTES, 4);
}

/* Count a packet that has come in at @port, and of which @err says what became. */
static inline int softhca_port_count(struct iba_softhca_port *port,
				     const struct iba_softhca_packet *packet, int err)
{
	port->received_words += softhca_packet_words(packet);
	if (!err)
		port->counters.delivered++;
	else if (err == -ENOBUFS)
		port->counters.overruns++;
	else
		port->counters.rejected++;
	return err;
}

static inline u32 softhca_path_mask(const struct iba_softhca_port *port)
{
	return BIT(port->end.config.lmc) - 1;
}

/* Locally administered EUI-64s, so that they match no real adapter's. */
#define SOFTHCA_ADAPTER_GUIDS	0x0200000100000000ULL
#define SOFTHCA_SWITCH_GUIDS	0x0200000200000000ULL
#define SOFTHCA_FAR_GUIDS	0x0200030000000000ULL

/* A node's name, less its number. Omni-Path's tools look only at devices with hfi1's. */
static inline const char *softhca_node_stem(const struct softhca_node *node)
{
	return node->hfi1 ? "hfi1_" : "softhca";
}

/* agent.c; these need the fabric's lock, and softhca_agent_serve() its wire_lock too */
int softhca_agent_receive(struct iba_softhca_port *port, const struct iba_softhca_packet *packet);
void softhca_agent_serve(struct iba_softhca_port *port, const struct iba_softhca_packet *request);

/* cq.c; the calls need the fabric's lock */
extern const struct ib_device_ops softhca_cq_ops;
void softhca_cq_push(struct softhca_queue *queue, const struct ib_wc *wc);
void softhca_cq_purge(const struct softhca_queue *queue);

/* debugfs.c */
void softhca_debugfs_init(void);
void softhca_debugfs_exit(void);
void softhca_debugfs_add(struct iba_softhca_fabric *fabric);

/* far.c; softhca_far_set_lid() needs the fabric's lock */
int softhca_far_create(struct iba_softhca_fabric *fabric, unsigned int nodes);
void softhca_far_destroy(struct iba_softhca_fabric *fabric);
void softhca_far_set_lid(struct iba_softhca_port *port, const struct iba_softhca_port_config *old);
void softhca_far_bring_up(struct iba_softhca_fabric *fabric);

/* hfi1.c; softhca_hfi1_smp() needs the fabric's lock */
extern const struct ib_device_ops softhca_hfi1_ops;
void softhca_hfi1_add(struct iba_softhca_port *port);
void softhca_hfi1_smp(struct iba_softhca_packet *packet);

/* opa_port_info.c; these need the fabric's lock */
void softhca_opa_get_port_info(const struct iba_softhca_port *port, struct opa_port_info *info);
u16 softhca_opa_set_port_info(struct iba_softhca_port *port, const struct opa_port_info *info);
void softhca_opa_get_port_states(const struct iba_softhca_port *port,
				 struct opa_port_states *states);
u16 softhca_opa_set_port_states(struct iba_softhca_port *port,
				const struct opa_port_states *states);

/* opa_sma.c; these need the fabric's lock */
size_t softhca_opa_sma(struct ib_device *ibdev, struct iba_softhca_port *port, struct opa_smp *smp);
void softhca_opa_description_changed(struct iba_softhca_port *port);

/* pma.c; all but the first need the fabric's lock */
bool softhca_pma_owns(const struct softhca_node *node, const struct ib_mad_hdr *hdr);
void softhca_pma(struct softhca_node *node, struct ib_pma_mad *mad);
size_t softhca_opa_pma(struct iba_softhca_port *port, struct opa_mad *mad);

/* port.c; all but the first three need the fabric's lock */
void softhca_port_init(struct iba_softhca_port *port, struct softhca_node *node, u8 num);
void softhca_end_reset(struct softhca_end *end, bool opa);
void softhca_events_wait(void);
void softhca_port_event(struct iba_softhca_port *port, enum ib_event_type type);
void softhca_port_gid(const struct iba_softhca_port *port, unsigned int index, union ib_gid *gid);
void softhca_port_configure(struct iba_softhca_port *port,
			    const struct iba_softhca_port_config *config);
void softhca_port_set_state(struct iba_softhca_port *port, enum ib_port_state state);
void softhca_port_update_link(struct iba_softhca_port *port);
bool softhca_port_verb_fails(struct iba_softhca_port *port, enum iba_softhca_verb verb);

/* qp.c; the calls need the fabric's lock */
extern const struct ib_device_ops softhca_qp_ops;
struct softhca_qp *softhca_qp_find(struct iba_softhca_port *port, u32 qpn);
void softhca_qp_break(struct softhca_qp *qp);

/* recv.c; all but the first two need the fabric's lock */
int softhca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);
enum hrtimer_restart softhca_recv_timer(struct hrtimer *timer);
void softhca_recv_flush(struct softhca_qp *qp);
int softhca_port_find_pkey(const struct iba_softhca_port *port, u16 pkey);
bool softhca_port_accepts_gid(const struct iba_softhca_port *port, const union ib_gid *dgid);
int softhca_port_receive(struct iba_softhca_port *port, const struct iba_softhca_packet *packet);

/* send.c; all but the first need the fabric's lock */
int softhca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr);
void softhca_send_release(struct softhca_qp *qp, u32 end);
void softhca_send_report(struct softhca_qp *qp);

/* sma.c; all but softhca_process_mad() need the fabric's lock */
int softhca_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			size_t *out_size, u16 *out_pkey_index);
void softhca_smp_make_reply(struct ib_smp *smp, u16 status);
u16 softhca_sma_set_state(struct iba_softhca_port *port, struct softhca_end *end,
			  enum ib_port_state state);
void softhca_switch_sma(struct softhca_switch *sw, u8 arrival_port, struct ib_smp *smp);
void softhca_far_sma(struct iba_softhca_port *port, struct ib_smp *smp);

/* switch.c; all but the first two need the fabric's lock */
void softhca_switch_init(struct softhca_switch *sw, struct iba_softhca_fabric *fabric, int id);
void softhca_switch_attach(struct softhca_switch *sw, struct iba_softhca_port *port);
int softhca_switch_forward(const struct iba_softhca_packet *packet);
void softhca_switch_smp(struct iba_softhca_packet *packet);
void softhca_switch_link_changed(struct softhca_switch *sw);

/* verbs.c */
struct ib_device *softhca_device_register(struct softhca_node *node);

/* wire.c; holding needs the fabric's lock, and sending both of its spinlocks */
void softhca_wire_init(struct iba_softhca_fabric *fabric);
void softhca_wire_exit(struct iba_softhca_fabric *fabric);
bool softhca_wire_hold(const struct iba_softhca_packet *packet, struct iba_softhca_port *agent,
		       ktime_t until);
void softhca_wire_send_gsi(struct iba_softhca_packet *packet);
void softhca_wire_send(struct softhca_qp *qp, const struct ib_ud_wr *wr, u32 len);

#endif /* SOFTHCA_INTERNAL_H */
