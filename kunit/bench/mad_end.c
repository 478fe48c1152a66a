// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An end of an exchange that uses plain ib_mad, and the kernel's RMPP. It makes
 * its address handles once, does its work inside ib_mad's handlers, and reads a
 * plain MAD where it arrived.
 */
#include <linux/slab.h>
#include <rdma/ib_mad.h>

#include "exchange.h"

#define DEAD_TIMEOUT_MS	3600000
#define RMPP_RETRIES	15

struct mad_end {
	struct exchange *x;
	struct ib_mad_agent *agent;
	struct ib_ah *ah;
	struct ib_ah *dead_ah;
	bool responder;
	atomic_t sending;
};

static int post(struct mad_end *end, struct ib_mad_send_buf *buf)
{
	int err;

	atomic_inc(&end->sending);
	err = ib_post_send_mad(buf, NULL);
	if (err) {
		atomic_dec(&end->sending);
		ib_free_send_mad(buf);
	}
	return err;
}

static void mad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct mad_end *end = agent->context;

	if (wc->status == IB_WC_RESP_TIMEOUT_ERR && !end->responder)
		exchange_unanswered(end->x);
	ib_free_send_mad(wc->send_buf);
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
	buf->ah = dead ? end->dead_ah : end->ah;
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

static int respond(struct mad_end *end, const struct ib_mad_hdr *request, u32 qp)
{
	const struct bench_args *args = end->x->args;
	struct ib_mad_send_buf *buf = create_buf(end, qp, args->bytes);
	struct ib_mad_hdr *header;

	if (IS_ERR(buf))
		return PTR_ERR(buf);
	header = buf->mad;
	*header = *request;
	header->method |= IB_MGMT_METHOD_RESP;
	buf->ah = end->ah;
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
	if (respond(end, &recv->recv_buf.mad->mad_hdr, recv->wc->src_qp))
		atomic_inc(&end->x->errors);
	ib_free_recv_mad(recv);
}

static unsigned int mad_sending(void *context)
{
	struct mad_end *end = context;

	return atomic_read(&end->sending);
}

static struct ib_ah *create_ah(struct ib_mad_agent *agent, u32 dlid)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(agent->device, agent->port_num) };

	rdma_ah_set_port_num(&attr, agent->port_num);
	rdma_ah_set_dlid(&attr, dlid);
	return rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void mad_close(void *context)
{
	struct mad_end *end = context;

	if (!IS_ERR(end->agent))
		ib_unregister_mad_agent(end->agent);
	if (!IS_ERR_OR_NULL(end->ah))
		rdma_destroy_ah(end->ah, RDMA_DESTROY_AH_SLEEPABLE);
	if (!IS_ERR_OR_NULL(end->dead_ah))
		rdma_destroy_ah(end->dead_ah, RDMA_DESTROY_AH_SLEEPABLE);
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
	if (!IS_ERR(end->agent)) {
		end->ah = create_ah(end->agent, node ? EXCHANGE_REQUESTER_LID : BIT(EXCHANGE_LMC));
		end->dead_ah = create_ah(end->agent, EXCHANGE_DEAD_LID);
		if (!IS_ERR(end->ah) && !IS_ERR(end->dead_ah))
			return end;
	}
	mad_close(end);
	return ERR_PTR(-EIO);
}

const struct exchange_end exchange_mad_end = {
	.open = mad_open,
	.ask = mad_ask,
	.sending = mad_sending,
	.close = mad_close,
};
