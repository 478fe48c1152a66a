// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An end of an exchange that uses plain ib_mad, and the kernel's RMPP. It does its
 * work inside ib_mad's handlers, and reads a plain MAD where it arrived. It makes
 * its address handles once, except that a sweep's requester needs one for each peer.
 */
#include <linux/slab.h>
#include <rdma/ib_mad.h>

#include "exchange.h"

#define DEAD_TIMEOUT_MS	3600000
#define RMPP_RETRIES	15

struct mad_end {
	struct exchange *x;
	struct ib_mad_agent *agent;
	bool responder;
	atomic_t sending;
	struct ib_ah *dead_ah;
	struct ib_ah *ahs[BIT(EXCHANGE_LMC)];	/* to the other end, from each of our LIDs */
};

static struct ib_ah *create_ah(struct ib_mad_agent *agent, u32 dlid, u8 path_bits)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(agent->device, agent->port_num) };

	rdma_ah_set_port_num(&attr, agent->port_num);
	rdma_ah_set_dlid(&attr, dlid);
	rdma_ah_set_path_bits(&attr, path_bits);
	return rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void destroy_ah(struct ib_ah *ah)
{
	if (!IS_ERR_OR_NULL(ah))
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static void free_buf(struct mad_end *end, struct ib_mad_send_buf *buf)
{
	if (end->x->args->sweep && !end->responder)
		destroy_ah(buf->ah);
	ib_free_send_mad(buf);
}

static int post(struct mad_end *end, struct ib_mad_send_buf *buf)
{
	int err;

	atomic_inc(&end->sending);
	err = ib_post_send_mad(buf, NULL);
	if (err) {
		atomic_dec(&end->sending);
		free_buf(end, buf);
	}
	return err;
}

static void mad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct mad_end *end = agent->context;

	if (wc->status == IB_WC_RESP_TIMEOUT_ERR && !end->responder)
		exchange_unanswered(end->x);
	free_buf(end, wc->send_buf);
	atomic_dec(&end->sending);
}

static struct ib_mad_send_buf *create_buf(struct mad_end *end, u32 qp, u32 rmpp_bytes)
{
	return ib_create_send_mad(end->agent, qp, 0, !!rmpp_bytes, IB_MGMT_SA_HDR,
				  rmpp_bytes ?: IB_MGMT_SA_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
}

static int mad_ask(void *context, u32 tid, u32 dlid)
{
	struct mad_end *end = context;
	struct ib_mad_send_buf *buf = create_buf(end, 1, 0);
	bool dead = dlid == EXCHANGE_DEAD_LID;

	if (IS_ERR(buf))
		return PTR_ERR(buf);
	if (end->x->args->sweep)
		buf->ah = create_ah(end->agent, dlid, 0);
	else
		buf->ah = dead ? end->dead_ah : end->ahs[0];
	if (IS_ERR(buf->ah)) {
		ib_free_send_mad(buf);
		return -EIO;
	}
	buf->timeout_ms = dead ? DEAD_TIMEOUT_MS : end->x->args->timeout_ms;
	*(struct ib_mad_hdr *)buf->mad = (struct ib_mad_hdr){
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = exchange_class(end->x),
		.class_version = EXCHANGE_VERSION,
		.method = exchange_method(end->x),
		.tid = cpu_to_be64((u64)end->agent->hi_tid << 32 | tid),
	};
	return post(end, buf);
}

/* Returns the length of the data. */
static u32 copy_out(struct exchange *x, struct ib_mad_recv_wc *recv)
{
	u32 length = recv->mad_len - IB_MGMT_SA_HDR, left = min(length, x->args->bytes);
	u8 *out = x->joined + sizeof(IB_GRH);
	struct ib_mad_recv_buf *segment;

	memcpy(out, recv->recv_buf.mad, IB_MGMT_SA_HDR);
	out += IB_MGMT_SA_HDR;
	list_for_each_entry(segment, &recv->rmpp_list, list) {
		u32 share = min_t(u32, left, recv->mad_seg_size - IB_MGMT_SA_HDR);

		memcpy(out, (u8 *)segment->mad + IB_MGMT_SA_HDR, share);
		out += share;
		left -= share;
	}
	return length;
}

static void mad_response(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			 struct ib_mad_recv_wc *recv)
{
	struct exchange *x = ((struct mad_end *)agent->context)->x;
	u32 length = x->args->bytes ? copy_out(x, recv) : 0;

	ib_free_recv_mad(recv);
	exchange_answered(x, length);
}

static void copy_in(struct ib_mad_send_buf *buf, const u8 *data, u32 left)
{
	int segment;

	for (segment = 1; left; segment++) {
		u32 share = min_t(u32, left, buf->seg_size);

		memcpy(ib_get_rmpp_segment(buf, segment), data, share);
		data += share;
		left -= share;
	}
}

static int respond(struct mad_end *end, const struct ib_mad_hdr *request, const struct ib_wc *wc)
{
	const struct bench_args *args = end->x->args;
	struct ib_mad_send_buf *buf = create_buf(end, wc->src_qp, args->bytes);
	struct ib_mad_hdr *header;

	if (IS_ERR(buf))
		return PTR_ERR(buf);
	header = buf->mad;
	*header = *request;
	header->method |= IB_MGMT_METHOD_RESP;
	buf->ah = end->ahs[wc->dlid_path_bits];
	if (args->bytes) {
		buf->retries = RMPP_RETRIES;
		copy_in(buf, end->x->data, args->bytes);
	}
	return post(end, buf);
}

static void mad_request(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			struct ib_mad_recv_wc *recv)
{
	struct mad_end *end = agent->context;

	exchange_request_arrived(end->x);
	if (respond(end, &recv->recv_buf.mad->mad_hdr, recv->wc))
		atomic_inc(&end->x->errors);
	ib_free_recv_mad(recv);
}

static unsigned int mad_sending(void *context)
{
	struct mad_end *end = context;

	return atomic_read(&end->sending);
}

static int create_ahs(struct mad_end *end)
{
	const struct exchange *x = end->x;
	u32 count = end->responder ? DIV_ROUND_UP(x->args->lids, x->args->nodes) : 1, i;
	u32 dlid = end->responder ? EXCHANGE_REQUESTER_LID : x->first_lid;

	for (i = 0; i < count; i++) {
		end->ahs[i] = create_ah(end->agent, dlid, i);
		if (IS_ERR(end->ahs[i]))
			return PTR_ERR(end->ahs[i]);
	}
	end->dead_ah = create_ah(end->agent, EXCHANGE_DEAD_LID, 0);
	return PTR_ERR_OR_ZERO(end->dead_ah);
}

static void mad_close(void *context)
{
	struct mad_end *end = context;
	unsigned int i;

	if (!IS_ERR(end->agent))
		ib_unregister_mad_agent(end->agent);
	for (i = 0; i < ARRAY_SIZE(end->ahs); i++)
		destroy_ah(end->ahs[i]);
	destroy_ah(end->dead_ah);
	kfree(end);
}

static void *mad_open(struct exchange *x, unsigned int node)
{
	struct mad_end *end = kzalloc(sizeof(*end), GFP_KERNEL);
	struct ib_mad_reg_req req = {
		.mgmt_class = exchange_class(x),
		.mgmt_class_version = EXCHANGE_VERSION,
	};

	if (!end)
		return ERR_PTR(-ENOMEM);
	end->x = x;
	end->responder = node;
	__set_bit(exchange_method(x), req.method_mask);
	end->agent = ib_register_mad_agent(iba_softhca_device(x->fabric, node), 1, IB_QPT_GSI,
					   node ? &req : NULL,
					   x->args->bytes ? IB_MGMT_RMPP_VERSION : 0, mad_sent,
					   node ? mad_request : mad_response, end, 0);
	if (!IS_ERR(end->agent) && !create_ahs(end))
		return end;
	mad_close(end);
	return ERR_PTR(-EIO);
}

const struct exchange_end exchange_mad_end = {
	.open = mad_open,
	.ask = mad_ask,
	.sending = mad_sending,
	.close = mad_close,
};
