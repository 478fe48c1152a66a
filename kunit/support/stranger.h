/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A stranger: plays any number of peers towards node 0 of a rig, one hand-made
 * packet at a time, and sees exactly what each packet makes the node send.
 */
#ifndef IBA_KUNIT_STRANGER_H
#define IBA_KUNIT_STRANGER_H

#include <linux/workqueue.h>

#include "rmpp.h"

/* Has no use but to give the stranger an agent. */
#define STRANGER_CLASS	0x0c
/* Where iba_gsi sends a packet that is only there to listen for a response. */
#define STRANGER_NO_QP	0xfffffe

/* @mad is all in wire order. */
struct stranger_packet {
	struct iba_softhca_packet wire;
	union {
		struct ib_vendor_mad mad;
		u8 bytes[IBA_SOFTHCA_MTU];
	};
};

/**
 * struct stranger - the peers, and what they have seen
 * @rig: the owner
 * @handler: see stranger_handler()
 * @watch: sees each packet that node 0 sends to a peer, as a hook would; may be NULL
 * @alone: those packets go no further, not even back to node 0
 * @packet: the next to be sent
 * @signals: ACKs, STOPs and ABORTs that @handler has sent
 * @replies: those of them with the address and the TID of @packet, since it was sent
 * @reply: the latest of those
 * @discards: packets to %STRANGER_NO_QP since then
 */
struct stranger {
	struct iba_rig *rig;
	struct work_struct *handler;
	void (*watch)(struct stranger *stranger, const struct iba_softhca_packet *wire);
	bool alone;
	struct stranger_packet packet;
	u32 signals;
	u32 replies;
	struct ib_rmpp_mad reply;
	u32 discards;
};

/* The type of an RMPP packet, or RMPP_TYPE_NONE. */
static inline u8 stranger_type(const struct iba_softhca_packet *wire)
{
	const struct ib_rmpp_mad *mad = wire->data;

	if (wire->len < RMPP_GS_HDRSIZE || !ib_is_mad_class_rmpp(mad->mad_hdr.mgmt_class) ||
	    !(mad->rmpp_hdr.rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE))
		return RMPP_TYPE_NONE;
	return mad->rmpp_hdr.rmpp_type;
}

static inline bool stranger_answers(const struct iba_softhca_packet *wire,
				    const struct stranger_packet *packet)
{
	const struct ib_mad_hdr *hdr = wire->data;

	return hdr->tid == packet->mad.mad_hdr.tid && wire->dlid == packet->wire.slid &&
	       (!wire->has_grh ||
		!memcmp(&wire->grh.dgid, &packet->wire.grh.sgid, sizeof(union ib_gid)));
}

static inline enum iba_softhca_verdict stranger_hook(void *context, struct iba_softhca_packet *wire)
{
	const struct ib_rmpp_mad *mad = wire->data;
	struct stranger *stranger = context;
	bool handling = current_work() == stranger->handler;

	if (wire->dest_qp == STRANGER_NO_QP) {
		stranger->discards += handling;
		return IBA_SOFTHCA_PASS;
	}
	/* With a MAD status it is ib_mad's echo of a request that nobody owns. */
	if (handling && stranger_type(wire) > RMPP_TYPE_DATA && !mad->mad_hdr.status) {
		stranger->signals++;
		if (stranger_answers(wire, &stranger->packet)) {
			stranger->replies++;
			memcpy(&stranger->reply, mad, RMPP_GS_HDRSIZE);
		}
	}
	if (stranger->watch)
		stranger->watch(stranger, wire);
	return stranger->alone ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

static inline void stranger_unhook(void *fabric)
{
	iba_softhca_set_hook(fabric, NULL, NULL);
}

/* The work in which ib_mad handles all that a node receives. */
static inline struct work_struct *stranger_handler(struct iba_rig *rig, unsigned int node)
{
	return &iba_rig_peer(rig, node, STRANGER_CLASS)->agent->qp->recv_cq->work;
}

/* @stranger is zeroed, and allocated before its rig was. */
static inline void stranger_init(struct stranger *stranger, struct iba_rig *rig)
{
	stranger->rig = rig;
	stranger->handler = stranger_handler(rig, 0);
}

/* Makes it see what node 0 sends. */
static inline void stranger_listen(struct stranger *stranger)
{
	struct iba_rig *rig = stranger->rig;

	iba_softhca_set_hook(rig->fabric, stranger_hook, stranger);
	KUNIT_ASSERT_EQ(rig->test,
			kunit_add_action_or_reset(rig->test, stranger_unhook, rig->fabric), 0);
}

/* Starts the next packet: a plain MAD with no data. */
static inline void stranger_begin(struct stranger *stranger, const struct iba_rig_class *class,
				  u32 slid, u8 method, u64 tid)
{
	struct stranger_packet *packet = &stranger->packet;

	packet->wire = (struct iba_softhca_packet){
		.slid = slid,
		.len = IB_MAD_BLOCK_SIZE,
		.data = packet->bytes,
	};
	packet->mad = (struct ib_vendor_mad){
		.mad_hdr = {
			.base_version = IB_BASE_VERSION,
			.mgmt_class = class->mgmt_class,
			.class_version = class->version,
			.method = method,
			.tid = cpu_to_be64(tid),
		},
		.oui = { class->oui >> 16, (class->oui >> 8) & U8_MAX, class->oui & U8_MAX },
	};
}

static inline void stranger_rmpp(struct stranger *stranger, u8 type, u8 flags, u32 segment,
				 u32 length_or_window)
{
	RMPP_HEADER header = iba_rmpp(type, flags, 0, segment, length_or_window);

	BSWAP_RMPP_HEADER(&header);
	memcpy(&stranger->packet.mad.rmpp_hdr, &header, sizeof(header));
}

/* A segment: the last, with so much payload, unless that is 0. */
static inline void stranger_segment(struct stranger *stranger, u32 segment, u32 last_payload)
{
	stranger_rmpp(stranger, RMPP_TYPE_DATA, (segment == 1 ? IB_MGMT_RMPP_FLAG_FIRST : 0) |
		      (last_payload ? IB_MGMT_RMPP_FLAG_LAST : 0), segment, last_payload);
}

/* Returns once node 0 has handled all that has arrived. */
static inline void stranger_settle(struct stranger *stranger)
{
	flush_work(stranger->handler);
}

static inline void stranger_inject(struct stranger *stranger)
{
	int err = iba_softhca_inject(iba_rig_port(stranger->rig, 0), &stranger->packet.wire);

	if (err)
		KUNIT_FAIL(stranger->rig->test, "the port refused a packet: %pe", ERR_PTR(err));
}

/* Sends the packet, and returns the number of replies. */
static inline u32 stranger_send(struct stranger *stranger)
{
	stranger->replies = 0;
	stranger->discards = 0;
	stranger_inject(stranger);
	stranger_settle(stranger);
	return stranger->replies;
}

/*
 * The first reply to an address leaves from a worker, once there is an address
 * handle. This draws one from a responder with RMPP, so that later ones leave at once.
 * The packet has been begun as a request of that responder's.
 */
static inline void stranger_introduce(struct stranger *stranger)
{
	stranger_rmpp(stranger, RMPP_TYPE_NONE, 0, 0, 0);
	KUNIT_ASSERT_TRUE_MSG(stranger->rig->test, iba_test_wait(stranger_send(stranger)),
			      "LID %u gets no reply", stranger->packet.wire.slid);
}

#endif /* IBA_KUNIT_STRANGER_H */
