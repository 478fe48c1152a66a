/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A software fabric for tests: host adapters with QP0, QP1 and UD queue pairs
 * on one switch, and far adapters, which have no device, behind more switches.
 * Provided by iba_softhca.ko, which needs only ib_core.
 *
 *	fabric = iba_softhca_create(2, NULL);
 *	iba_softhca_bring_up(fabric);		(LIDs 1 and 2)
 *	port = iba_softhca_port(fabric, 0, 1);
 *	...
 *	iba_softhca_destroy(fabric);
 *
 * Faults, hooks, slow receivers and counters concern every queue pair but QP0,
 * so that a subnet manager keeps the fabric up while they are in use.
 */
#ifndef IBA_SOFTHCA_H
#define IBA_SOFTHCA_H

#include <linux/types.h>
#include <rdma/ib_verbs.h>

/* What one InfiniBand switch can have: the host adapters' ports, and one for each far switch. */
#define IBA_SOFTHCA_MAX_PORTS	254
/* Far adapters in one fabric, and on one far switch. */
#define IBA_SOFTHCA_MAX_FAR		10000
#define IBA_SOFTHCA_FAR_PER_SWITCH	(IBA_SOFTHCA_MAX_PORTS - 1)
/* Entries in a port's P_Key table. */
#define IBA_SOFTHCA_PKEYS	16
/* The longest MAD that a link carries; an InfiniBand port takes only 256. */
#define IBA_SOFTHCA_MTU		2048
/* One per cent, in the parts per million of &struct iba_softhca_faults. */
#define IBA_SOFTHCA_PERCENT	10000

struct iba_softhca_fabric;
struct iba_softhca_port;

/**
 * enum iba_softhca_link - the link type of a node
 * @IBA_SOFTHCA_IB: InfiniBand
 * @IBA_SOFTHCA_OPA: Omni-Path, as the hfi1 driver presents it
 *
 * Packets pass only between ports of one type.
 */
enum iba_softhca_link {
	IBA_SOFTHCA_IB,
	IBA_SOFTHCA_OPA,
};

/**
 * struct iba_softhca_node_config - one adapter
 * @link: the type of its ports
 * @ports: 1 or 2; 0 means 1
 * @ib_sa: let the kernel's ib_sa use them, as it does real ones. It then sends
 *	a request of its own a second after each port event, which a hook sees
 *	and which takes its turn in the faults' sequence.
 * @pma: give it a performance agent, which takes every Get and Set of class
 *	0x04 before ib_mad's agents see it. The switch has one if any node does, or
 *	if there are far adapters.
 * @back_to_back: cable it to another such node, give it a subnet management
 *	agent, and have it pose as an hfi1 device, so that opa-fm can manage it. A
 *	fabric has two of these or none, and each has one Omni-Path port.
 */
struct iba_softhca_node_config {
	enum iba_softhca_link link;
	u8 ports;
	bool ib_sa;
	bool pma;
	bool back_to_back;
};

/**
 * struct iba_softhca_port_config - what a subnet manager would set
 * @subnet_prefix: the top half of the port's GIDs, in host order
 * @lid: the base LID, a multiple of 2^@lmc: below 0xc000 on InfiniBand, and
 *	below 0xf00000 on Omni-Path
 * @sm_lid: the subnet manager's LID
 * @lmc: 0 to 7
 * @sm_sl: the subnet manager's service level
 * @subnet_timeout: the longest life of a packet is 4.096 us times 2 to this power
 * @pkeys: the P_Key table. At first an InfiniBand port has 0xffff at index 0.
 *	An Omni-Path port has 0x8001, 0x7fff and 0xffff at 0 to 2.
 */
struct iba_softhca_port_config {
	u64 subnet_prefix;
	u32 lid;
	u32 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 subnet_timeout;
	u16 pkeys[IBA_SOFTHCA_PKEYS];
};

/**
 * struct iba_softhca_faults - what the fabric does to packets; zero is nothing
 * @seed: the same seed gives the same fate to the same sequence of packets
 * @loss_ppm: the share that is lost, in parts per million
 * @duplicate_ppm: the share that arrives twice
 * @reorder_ppm: the share that is held back while later packets pass
 * @reorder_us: the longest that such a packet is held back; 0 means 500
 * @delay_us: the time that every packet takes, which keeps their order
 */
struct iba_softhca_faults {
	u64 seed;
	u32 loss_ppm;
	u32 duplicate_ppm;
	u32 reorder_ppm;
	u32 reorder_us;
	u32 delay_us;
};

/**
 * struct iba_softhca_packet - a packet on the wire
 * @from: the port that sent it, which may be a far adapter's or a switch's own;
 *	ignored when injecting
 * @slid: the source LID, path bits included
 * @dlid: the destination LID, path bits included
 * @src_qp: the source queue pair
 * @dest_qp: the destination queue pair
 * @qkey: the Q_Key
 * @pkey: the P_Key itself, not an index
 * @sl: the service level
 * @rate: the static rate of the sender's address handle
 * @has_grh: whether @grh is on the wire. Omni-Path sends none when either LID
 *	is 0xc000 or more: the receiver makes one up from the LIDs. Such a packet's
 *	@len is what hfi1 would receive, a multiple of 8.
 * @grh: the global route header
 * @delay_us: how long %IBA_SOFTHCA_DELAY holds the packet
 * @len: the length of @data
 * @data: the MAD, in wire order. In a hook it has room for %IBA_SOFTHCA_MTU.
 */
struct iba_softhca_packet {
	struct iba_softhca_port *from;
	u32 slid;
	u32 dlid;
	u32 src_qp;
	u32 dest_qp;
	u32 qkey;
	u16 pkey;
	u8 sl;
	u8 rate;
	bool has_grh;
	struct ib_grh grh;
	u32 delay_us;
	u32 len;
	void *data;
};

/**
 * enum iba_softhca_verdict - what a hook decides
 * @IBA_SOFTHCA_PASS: send the packet on
 * @IBA_SOFTHCA_DROP: lose it
 * @IBA_SOFTHCA_DUPLICATE: send it on twice
 * @IBA_SOFTHCA_DELAY: send it on after its @delay_us
 */
enum iba_softhca_verdict {
	IBA_SOFTHCA_PASS,
	IBA_SOFTHCA_DROP,
	IBA_SOFTHCA_DUPLICATE,
	IBA_SOFTHCA_DELAY,
};

/**
 * typedef iba_softhca_hook_fn - sees each packet that an active port sends
 * @context: as given to iba_softhca_set_hook()
 * @packet: the packet, which the hook may edit
 *
 * The hook runs before the random faults and before routing, so it also sees
 * packets for LIDs that no port has, and can play such a peer by injecting its
 * answers. The calls of one fabric are serial.
 *
 * Context: Interrupts are off. It runs inside the sender's ib_post_send(), or in a
 * timer for the answer of a switch or a far adapter. A hook may inject packets,
 * break queue pairs and read counters. It must not post a MAD.
 * Return: The packet's fate.
 */
typedef enum iba_softhca_verdict (*iba_softhca_hook_fn)(void *context,
							struct iba_softhca_packet *packet);

/**
 * enum iba_softhca_verb - what iba_softhca_fail() can break
 * @IBA_SOFTHCA_CREATE_AH: creating an address handle gives -ENOMEM
 * @IBA_SOFTHCA_POST_SEND: posting a send, except on QP0, gives -ENOMEM
 * @IBA_SOFTHCA_SEND_COMPLETION: such a send is accepted, does not leave, and
 *	completes with %IB_WC_GENERAL_ERR. A UD queue pair then enters %IB_QPS_SQE.
 * @IBA_SOFTHCA_QUERY_PORT: ib_query_port() gives -EIO
 * @IBA_SOFTHCA_CREATE_QP: creating a UD queue pair gives -EOPNOTSUPP. One whose
 *	attributes name no port counts as port 1's.
 * @IBA_SOFTHCA_VERBS: the number of the above
 */
enum iba_softhca_verb {
	IBA_SOFTHCA_CREATE_AH,
	IBA_SOFTHCA_POST_SEND,
	IBA_SOFTHCA_SEND_COMPLETION,
	IBA_SOFTHCA_QUERY_PORT,
	IBA_SOFTHCA_CREATE_QP,
	IBA_SOFTHCA_VERBS,
};

/**
 * struct iba_softhca_counters - totals since the fabric was made
 * @sent: packets that the port sent
 * @lost: of those, how many a hook or a fault lost
 * @duplicated: of those, how many a hook or a fault doubled
 * @unroutable: of those, how many found no active port at either end
 * @delivered: packets that the port received into a buffer
 * @overruns: packets that found their receive queue empty, or their agent's buffers full
 * @rejected: packets that it refused for their P_Key, Q_Key, GID, QP or length
 * @failed_verbs: failures that iba_softhca_fail() caused
 * @address_handles: those alive now. ib_sa keeps one for each active port that
 *	it uses.
 * @queue_pairs: the UD queue pairs alive now
 */
struct iba_softhca_counters {
	u64 sent;
	u64 lost;
	u64 duplicated;
	u64 unroutable;
	u64 delivered;
	u64 overruns;
	u64 rejected;
	u64 failed_verbs;
	u64 address_handles;
	u64 queue_pairs;
};

/* These sleep. A port pointer lasts as long as its fabric, plugged in or not. */
struct iba_softhca_fabric *iba_softhca_create(unsigned int nodes,
					      const struct iba_softhca_node_config *configs);
struct iba_softhca_fabric *iba_softhca_create_far(unsigned int nodes,
						  const struct iba_softhca_node_config *configs,
						  unsigned int far_nodes);
void iba_softhca_destroy(struct iba_softhca_fabric *fabric);
int iba_softhca_unplug(struct iba_softhca_fabric *fabric, unsigned int node);
int iba_softhca_plug(struct iba_softhca_fabric *fabric, unsigned int node);

/* Any context. Nodes count from 0 and their ports from 1; GUIDs are in host order. */
struct iba_softhca_fabric *iba_softhca_loaded(void);
struct iba_softhca_port *iba_softhca_port(struct iba_softhca_fabric *fabric, unsigned int node,
					  unsigned int port_num);
struct iba_softhca_port *iba_softhca_far_port(struct iba_softhca_fabric *fabric,
					      unsigned int far_node);
struct ib_device *iba_softhca_device(struct iba_softhca_fabric *fabric, unsigned int node);
struct ib_qp *iba_softhca_qp(struct iba_softhca_port *port, u32 qpn);
u64 iba_softhca_port_guid(const struct iba_softhca_port *port);
void iba_softhca_get_config(struct iba_softhca_port *port, struct iba_softhca_port_config *config);

/*
 * In place of a subnet manager. These sleep until every ib_event_handler has
 * seen the resulting events. iba_softhca_bring_up() numbers the ports' LIDs
 * from 1 and names LID 1 as the subnet manager's. A port configured here
 * becomes active, and does so again whenever its link or its node comes back.
 */
void iba_softhca_bring_up(struct iba_softhca_fabric *fabric);
int iba_softhca_set_config(struct iba_softhca_port *port,
			   const struct iba_softhca_port_config *config);
void iba_softhca_set_link(struct iba_softhca_port *port, bool up);
void iba_softhca_raise_event(struct iba_softhca_port *port, enum ib_event_type type);

/* Any context, but a hook cannot set the hook. NULL removes the faults or the hook. */
int iba_softhca_set_faults(struct iba_softhca_fabric *fabric,
			   const struct iba_softhca_faults *faults);
void iba_softhca_set_hook(struct iba_softhca_fabric *fabric, iba_softhca_hook_fn hook,
			  void *context);
void iba_softhca_limit_agents(struct iba_softhca_fabric *fabric, u32 buffers, u32 service_us);

/*
 * Any context. A slow or stalled port fills its receive buffers as usual but
 * reports them late, so a burst longer than its receive queue overruns it.
 * A stalled one also holds back the send completions of its UD queue pairs.
 */
void iba_softhca_set_recv_cost(struct iba_softhca_port *port, u32 ns_per_packet);
void iba_softhca_stall(struct iba_softhca_port *port, bool stalled);
int iba_softhca_fail(struct iba_softhca_port *port, enum iba_softhca_verb verb, u32 skip,
		     u32 count);
void iba_softhca_set_ah_cost(struct iba_softhca_port *port, u32 ms);
int iba_softhca_break_qp(struct iba_softhca_port *port, u32 qpn);

/*
 * Any context. Injection bypasses hook, faults and routing. In @packet a zero
 * dlid, pkey, qkey, src_qp or dest_qp stands for the port's LID, 0xffff, the
 * well-known Q_Key, 1 and 1. It gives -ENOBUFS on an overrun.
 */
int iba_softhca_inject(struct iba_softhca_port *port, const struct iba_softhca_packet *packet);
void iba_softhca_port_counters(struct iba_softhca_port *port,
			       struct iba_softhca_counters *counters);
void iba_softhca_fabric_counters(struct iba_softhca_fabric *fabric,
				 struct iba_softhca_counters *counters);

#endif /* IBA_SOFTHCA_H */
