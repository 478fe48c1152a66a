/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A stranger: plays any number of peers towards node 0 of a rig, one hand-made
 * packet at a time, and sees exactly what each packet makes the node send.
 */
#ifndef IBA_KUNIT_STRANGER_H
#define IBA_KUNIT_STRANGER_H

#include <linux/workqueue.h>

#include "gsi/link/qp.h"
#include "debugfs.h"
#include "rmpp.h"

/* Of the one request that has a node make its own queue pair, and where that goes. */
#define STRANGER_CLASS	0x0c
#define STRANGER_LID	0xbffe

/* A node's QP1 and the queue pair of iba_gsi's own, and the works that serve their completions. */
struct stranger_node {
	u32 own_qp;
	struct work_struct *handlers[2];
};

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
 * @node: node 0
 * @watch: sees each packet that node 0 sends to a peer, as a hook would; may be NULL
 * @alone: those packets go no further, not even back to node 0
 * @packet: the next to be sent
 * @signals: ACKs, STOPs and ABORTs that the handlers of @node have sent
 * @replies: those of them with the address and the TID of @packet, since it was sent
 * @reply: the latest of those
 * @reply_qp: where it left from
 */
struct stranger {
	struct iba_rig *rig;
	struct stranger_node node;
	void (*watch)(struct stranger *stranger, const struct iba_softhca_packet *wire);
	bool alone;
	struct stranger_packet packet;
	u32 signals;
	u32 replies;
	struct ib_rmpp_mad reply;
	u32 reply_qp;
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
	bool handling = current_work() == stranger->node.handlers[0] ||
			current_work() == stranger->node.handlers[1];

	/* With a MAD status it is ib_mad's echo of a request that nobody owns. */
	if (handling && stranger_type(wire) > RMPP_TYPE_DATA && !mad->mad_hdr.status) {
		stranger->signals++;
		if (stranger_answers(wire, &stranger->packet)) {
			stranger->replies++;
			stranger->reply_qp = wire->src_qp;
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

/* Has a node make its own queue pair, so own_qp must still be on. */
static inline void stranger_make_qp(struct iba_rig_consumer *asker, unsigned int index)
{
	const struct iba_gsi_query_attr attr = { .timeout_ms = 1 };
	struct iba_gsi_answer answer;
	IBT_DGRM_ELEMENT *request;

	request = iba_rig_dgrm(asker, .from = index, .dlid = STRANGER_LID, .method = MMTHD_GET);
	IBA_RIG_EXPECT_STATUS(asker->rig->test,
			      iba_gsi_query_wait(asker->service, request, &attr, &answer),
			      FTIMEOUT);
	iba_gsi_dgrm_pool_put(request);
}

/* Starts with stranger_make_qp(). */
static inline void stranger_node_init(struct stranger_node *node, struct iba_rig *rig,
				      unsigned int index)
{
	struct iba_rig_consumer *asker = iba_rig_consumer(rig, STRANGER_CLASS, .elements = 1);
	unsigned int i;
	char key[24];

	stranger_make_qp(asker, index);
	IBA_RIG_ASSERT_OK(rig->test, iba_rig_deregister(asker));

	snprintf(key, sizeof(key), "%016llx ready", iba_rig_guid(rig, index));
	node->own_qp = iba_debugfs_column(rig->test, "queue_pairs", key, 2);
	for (i = 0; i < ARRAY_SIZE(node->handlers); i++) {
		struct ib_qp *qp = iba_softhca_qp(iba_rig_port(rig, index), i ? node->own_qp : 1);

		KUNIT_ASSERT_NOT_NULL(rig->test, qp);
		node->handlers[i] = i ? &((struct iba_qp *)qp->recv_cq->cq_context)->cq.work :
					&qp->recv_cq->work;
	}
}

/* A handler that has used up its budget, or has missed a completion, queues itself again. */
static inline void stranger_node_settle(const struct stranger_node *node)
{
	while (flush_work(node->handlers[0]) || flush_work(node->handlers[1]))
		;
}

/* @stranger is zeroed, and allocated before its rig was. */
static inline void stranger_init(struct stranger *stranger, struct iba_rig *rig)
{
	stranger->rig = rig;
	stranger_node_init(&stranger->node, rig, 0);
}

/* Makes it see what node 0 sends. */
static inline void stranger_listen(struct stranger *stranger)
{
	struct iba_rig *rig = stranger->rig;

	iba_softhca_set_hook(rig->fabric, stranger_hook, stranger);
	KUNIT_ASSERT_EQ(rig->test,
			kunit_add_action_or_reset(rig->test, stranger_unhook, rig->fabric), 0);
}

/* Starts the next packet: a plain MAD with no data, for QP1. */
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
	stranger_node_settle(&stranger->node);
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
