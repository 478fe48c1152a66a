// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A peer that uses the kernel's ib_mad, and its RMPP, and nothing of iba_gsi.
 */
#include <linux/export.h>
#include <rdma/ib_cache.h>

#include "internal.h"

static void send_buf_free(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
}

static void peer_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct iba_rig_peer *peer = agent->context;

	atomic_inc(wc->status == IB_WC_SUCCESS ? &peer->sent : &peer->failed);
	send_buf_free(wc->send_buf);
}

/* Copies a message in wire order into the buffer, or into its segments. */
static void send_buf_fill(struct ib_mad_send_buf *buf, const u8 *wire, u32 headers, u32 length)
{
	const size_t rmpp_end = RMPP_GS_HDRSIZE;
	u32 done = headers;
	int segment;

	if (!buf->seg_count) {
		memcpy(buf->mad, wire, length);
		return;
	}

	/* ib_mad has filled in the RMPP header. */
	memcpy(buf->mad, wire, sizeof(MAD_COMMON));
	memcpy(buf->mad + rmpp_end, wire + rmpp_end, headers - rmpp_end);
	for (segment = 1; done < length; segment++) {
		u32 bytes = min_t(u32, length - done, buf->seg_size);

		memcpy(ib_get_rmpp_segment(buf, segment), wire + done, bytes);
		done += bytes;
	}
}

/* Takes @ah over. */
static int peer_post(struct iba_rig_peer *peer, struct ib_mad_agent *agent, struct ib_ah *ah,
		     u32 qp, u16 pkey_index, const struct iba_rig_mad *mad)
{
	u32 length = iba_rig_mad_length(&peer->class, mad), headers = peer->class.data_offset;
	struct ib_mad_send_buf *buf;
	MAD *wire;
	int err;

	if (IS_ERR(ah))
		return PTR_ERR(ah);
	buf = ib_create_send_mad(agent, qp, pkey_index, mad->rmpp, headers, length - headers,
				 GFP_KERNEL, mad->opa ? STL_BASE_VERSION : IB_BASE_VERSION);
	if (IS_ERR(buf)) {
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
		return PTR_ERR(buf);
	}
	buf->ah = ah;
	buf->retries = mad->retries;

	wire = kvmalloc(length, GFP_KERNEL);
	if (!wire) {
		send_buf_free(buf);
		return -ENOMEM;
	}
	iba_rig_mad_write(wire, &peer->class, mad);
	if (MAD_IS_REQUEST(wire)) {
		wire->common.TransactionID = (u64)agent->hi_tid << 32 | lower_32_bits(mad->tid);
		buf->timeout_ms = mad->timeout_ms ?: IBA_TEST_TIMEOUT_MS;
	}
	BSWAP_MAD_HEADER(wire);
	send_buf_fill(buf, (u8 *)wire, headers, length);
	kvfree(wire);

	err = ib_post_send_mad(buf, NULL);
	if (err)
		send_buf_free(buf);
	return err;
}

int iba_rig_peer_send(struct iba_rig_peer *peer, const struct iba_rig_mad *mad)
{
	struct ib_mad_agent *agent = peer->agent;
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(agent->device, agent->port_num) };
	struct ib_ah *ah;

	rdma_ah_set_port_num(&attr, agent->port_num);
	rdma_ah_set_dlid(&attr, mad->dlid);
	rdma_ah_set_sl(&attr, mad->sl);
	if (mad->dgid) {
		union ib_gid dgid = *mad->dgid;

		rdma_ah_set_grh(&attr, &dgid, 0, 0, 64, 0);
	}
	/* Only this call resolves a RoCE neighbour. */
	if (rdma_protocol_roce(agent->device, agent->port_num))
		ah = rdma_create_user_ah(agent->qp->pd, &attr, NULL);
	else
		ah = rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	return peer_post(peer, agent, ah, mad->dest_qp ?: 1, peer->pkey_index, mad);
}
EXPORT_SYMBOL_GPL(iba_rig_peer_send);

void iba_rig_peer_send_or_abort(struct iba_rig_peer *peer, const struct iba_rig_mad *mad)
{
	KUNIT_ASSERT_EQ(peer->log.test, iba_rig_peer_send(peer, mad), 0);
}
EXPORT_SYMBOL_GPL(iba_rig_peer_send_or_abort);

static struct iba_rig_message *message_from(struct iba_rig_peer *peer,
					    struct ib_mad_recv_wc *recv)
{
	struct iba_rig_message *message = iba_rig_message_alloc(recv->mad_len);
	const struct ib_wc *wc = recv->wc;
	struct ib_mad_recv_buf *segment;
	u32 done = 0, skip = 0;

	list_for_each_entry(segment, &recv->rmpp_list, list) {
		u32 bytes = min_t(u32, message->length - done, recv->mad_seg_size - skip);

		memcpy(message->mad + done, (u8 *)segment->mad + skip, bytes);
		done += bytes;
		skip = peer->class.data_offset;
		message->elements++;
	}
	memcpy(&message->common, recv->recv_buf.mad, sizeof(message->common));
	BSWAP_MAD_HEADER((MAD *)&message->common);
	message->element = (IBT_DGRM_ELEMENT){
		.RemoteLID = wc->slid,
		.RemoteQP = wc->src_qp,
		.ServiceLevel = wc->sl,
		.PathBits = wc->dlid_path_bits,
		.PkeyIndex = wc->pkey_index,
		.GlobalRoute = !!(wc->wc_flags & IB_WC_GRH),
	};
	iba_rig_message_check(message, &peer->class);
	return message;
}

static void peer_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			 struct ib_mad_recv_wc *recv)
{
	struct iba_rig_peer *peer = agent->context;
	struct iba_rig_message *message = message_from(peer, recv);

	if (peer->config.reply && MAD_IS_REQUEST(message)) {
		struct iba_rig_mad mad = iba_rig_reply_to(message, peer->config.reply_rmpp,
							  peer->config.reply_length);
		struct ib_ah *ah = ib_create_ah_from_wc(agent->qp->pd, recv->wc,
							recv->recv_buf.grh, agent->port_num);

		mad.retries = peer->config.reply_retries;
		if (peer_post(peer, agent, ah, recv->wc->src_qp, recv->wc->pkey_index, &mad))
			atomic_inc(&peer->failed);
	}
	ib_free_recv_mad(recv);
	iba_rig_log_add(&peer->log, message);
}

void iba_rig_peer_close(struct iba_rig_peer *peer)
{
	if (peer->agent)
		ib_unregister_mad_agent(peer->agent);
	peer->agent = NULL;
}
EXPORT_SYMBOL_GPL(iba_rig_peer_close);

static void peer_destroy(void *arg)
{
	struct iba_rig_peer *peer = arg;

	iba_rig_peer_close(peer);
	iba_rig_log_free(&peer->log);
}

struct iba_rig_peer *iba_rig_peer_try(struct iba_rig *rig, unsigned int node,
				      const struct iba_rig_peer_config *config)
{
	struct iba_rig_peer *peer = kunit_kzalloc(rig->test, sizeof(*peer), GFP_KERNEL);
	struct iba_rig_class class =
		iba_rig_class(config->mgmt_class, config->version, config->oui);
	struct ib_device *device = config->device ?: iba_softhca_device(rig->fabric, node);
	struct ib_mad_reg_req req = {
		.mgmt_class = class.mgmt_class,
		.mgmt_class_version = class.version,
		.oui = { class.oui >> 16, class.oui >> 8 & 0xff, class.oui & 0xff },
	};
	u32 port_num = config->port_num ?: 1;
	struct ib_mad_agent *agent;
	unsigned int i;

	KUNIT_ASSERT_TRUE(rig->test, peer && device);
	peer->config = *config;
	peer->class = class;
	peer->log.test = rig->test;
	KUNIT_ASSERT_EQ(rig->test, ib_find_pkey(device, port_num, 0xffff, &peer->pkey_index), 0);
	KUNIT_ASSERT_EQ(rig->test, kunit_add_action(rig->test, peer_destroy, peer), 0);

	for (i = 0; i < ARRAY_SIZE(config->methods) && config->methods[i]; i++)
		__set_bit(config->methods[i], req.method_mask);
	agent = ib_register_mad_agent(device, port_num, IB_QPT_GSI, i ? &req : NULL,
				      config->rmpp ? IB_MGMT_RMPP_VERSION : 0, peer_sent,
				      peer_receive, peer, 0);
	if (IS_ERR(agent))
		return ERR_CAST(agent);
	peer->agent = agent;
	return peer;
}
EXPORT_SYMBOL_GPL(iba_rig_peer_try);

struct iba_rig_peer *iba_rig_peer_create(struct iba_rig *rig, unsigned int node,
					 const struct iba_rig_peer_config *config)
{
	struct iba_rig_peer *peer = iba_rig_peer_try(rig, node, config);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, peer);
	return peer;
}
EXPORT_SYMBOL_GPL(iba_rig_peer_create);
