/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rig's fabric: its ports, a tap on its wire, and packets from nowhere.
 */
#ifndef IBA_KUNIT_FABRIC_H
#define IBA_KUNIT_FABRIC_H

#include <iba/softhca.h>

#include "message.h"

/* A LID that no port of a small fabric has: silent, unless the test plays it. */
#define IBA_RIG_FAR_LID		0x309

#define IBA_OPA_NODE		{ .link = IBA_SOFTHCA_OPA }

/**
 * struct iba_rig_packet - a packet that the tap saw
 * @wire: its address and length, as a hook gets them; data points at @bytes
 * @common: its header, in host order
 * @bytes: the MAD as it was on the wire
 */
struct iba_rig_packet {
	struct iba_softhca_packet wire;
	MAD_COMMON common;
	u8 bytes[];
};

/**
 * struct iba_rig - a fabric whose ports are active, with LIDs from 1
 * @test: the owner
 * @fabric: for the calls of <iba/softhca.h>
 * @tapped: packets seen since iba_rig_tap()
 * @packets: the first of them
 * @hook: decides their fate
 * @hook_context: its argument
 * @counters: those of iba_gsi when the rig was made
 * @log_start: the kernel log's next record at that time
 */
struct iba_rig {
	struct kunit *test;
	struct iba_softhca_fabric *fabric;
	atomic_t tapped;
	struct iba_rig_packet *packets[IBA_RIG_KEPT];
	iba_softhca_hook_fn hook;
	void *hook_context;
	u64 *counters;
	u64 log_start;
};

/**
 * struct iba_rig_response - the response of a peer that a test plays itself
 * @wire: its addresses; from is the port that asked, and so gets it
 * @bytes: the MAD, in wire order
 */
struct iba_rig_response {
	struct iba_softhca_packet wire;
	u8 bytes[IB_MAD_BLOCK_SIZE];
};

/* With no nodes there is no fabric. */
struct iba_rig *iba_rig_create(struct kunit *test, unsigned int nodes,
			       const struct iba_softhca_node_config *configs);
/* InfiniBand nodes, with iba_rig_tap() and no hook. */
struct iba_rig *iba_rig_create_tapped(struct kunit *test, unsigned int nodes);
/* Port 1 of a node. Any context. */
struct iba_softhca_port *iba_rig_port(struct iba_rig *rig, unsigned int node);
u64 iba_rig_guid(struct iba_rig *rig, unsigned int node);
u32 iba_rig_lid(struct iba_rig *rig, unsigned int node);
/* Waits until iba_gsi sees the port as active with its present LID, or as not active. */
void iba_rig_wait_port(struct iba_rig *rig, struct iba_softhca_port *port, bool active);
/* Changes the LID, and waits for that to be seen. */
void iba_set_lid(struct iba_rig *rig, unsigned int node, u32 lid, u8 lmc);
void iba_set_pkey(struct iba_rig *rig, unsigned int node, unsigned int index, u16 pkey);
/* Those of the whole fabric. */
struct iba_softhca_counters iba_wire_counters(struct iba_rig *rig);
/* Records packets from now on, then passes each to @hook, which may be NULL. */
void iba_rig_tap(struct iba_rig *rig, iba_softhca_hook_fn hook, void *context);
/* Waits for the packet with this index. */
const struct iba_rig_packet *iba_rig_packet(struct iba_rig *rig, unsigned int index);
/* Makes one MAD arrive at a node from @slid. Any context. */
int iba_rig_inject(struct iba_rig *rig, unsigned int node, u32 slid,
		   const struct iba_rig_class *class, const struct iba_rig_mad *mad);
/* Any context. Makes a plain response that echoes a packet, to be edited and injected. */
void iba_rig_response_init(struct iba_rig_response *response,
			   const struct iba_softhca_packet *request, u16 status);
/* Any context, a hook included. Injects such a response as it is. */
int iba_rig_answer(const struct iba_softhca_packet *request, u16 status);

#endif /* IBA_KUNIT_FABRIC_H */
