// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An end of an exchange that is a consumer of iba_gsi. */
#include <linux/slab.h>
#include <iba/gsi_class.h>
#include <iba/gsi_query.h>

#include "exchange.h"

/* As many responses as a registration can have requests queued. */
#define PLAIN_REPLIES	4096

struct gsi_end {
	struct exchange *x;
	u64 guid;
	IB_HANDLE pool;
	u32 registrations;
	IB_HANDLE services[];
};

static int post(IB_HANDLE service, IBT_DGRM_ELEMENT *dgrm)
{
	if (iba_gsi_post_send(service, dgrm) == FSUCCESS)
		return 0;
	iba_gsi_dgrm_pool_put(dgrm);
	return -EIO;
}

static IBT_DGRM_ELEMENT *get_dgrm(struct gsi_end *end)
{
	IBT_DGRM_ELEMENT *dgrm;
	u32 count = 1;

	return iba_gsi_dgrm_pool_get(end->pool, &count, &dgrm) == FSUCCESS ? dgrm : NULL;
}

static void write_request(struct gsi_end *end, IBT_DGRM_ELEMENT *dgrm, u32 tid, u32 dlid)
{
	dgrm->PortGuid = end->guid;
	dgrm->RemoteLID = dlid;
	GsiDgrmGetSendMad(dgrm)->common = (MAD_COMMON){
		.BaseVersion = IB_BASE_VERSION,
		.MgmtClass = exchange_class(end->x),
		.ClassVersion = EXCHANGE_VERSION,
		.mr.AsReg8 = exchange_method(end->x),
		.TransactionID = tid,
	};
}

static FSTATUS gsi_outcome(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	if (status == FSUCCESS)
		exchange_answered(context, 0);
	else
		exchange_unanswered(context);
	return FCOMPLETED;
}

/* A query copies its request, so the datagram goes back at once. */
static int query(struct gsi_end *end, IB_HANDLE service, IBT_DGRM_ELEMENT *dgrm)
{
	const struct iba_gsi_query_attr attr = {
		.size = sizeof(attr), .timeout_ms = end->x->args->timeout_ms,
	};
	FSTATUS status;
	u32 id;

	status = iba_gsi_query_start(service, dgrm, &attr, gsi_outcome, end->x, &id);
	iba_gsi_dgrm_pool_put(dgrm);
	return status == FSUCCESS ? 0 : -EIO;
}

static int gsi_ask(void *context, u32 tid, u32 dlid)
{
	struct gsi_end *end = context;
	IB_HANDLE service = end->services[tid % end->registrations];
	IBT_DGRM_ELEMENT *dgrm = get_dgrm(end);

	if (!dgrm)
		return -ENOMEM;
	write_request(end, dgrm, tid, dlid);
	return end->x->args->sweep ? query(end, service, dgrm) : post(service, dgrm);
}

static FSTATUS gsi_response(void *context, IBT_DGRM_ELEMENT *list)
{
	struct exchange *x = ((struct gsi_end *)context)->x;
	u32 length = 0;
	u8 *out = x->joined;

	if (x->args->bytes)
		length = iba_gsi_coalesce_dgrm(list, &out, sizeof(SA_HDR)) -
			 sizeof(IB_GRH) - IBA_SUBN_ADM_HDRSIZE;
	exchange_answered(x, length);
	return FCOMPLETED;
}

static FSTATUS gsi_request(void *context, IBT_DGRM_ELEMENT *request)
{
	struct gsi_end *end = context;
	IBT_DGRM_ELEMENT *reply = get_dgrm(end);
	struct exchange *x = end->x;

	exchange_request_arrived(x);
	if (!reply) {
		atomic_inc(&x->errors);
		return FCOMPLETED;
	}
	iba_gsi_dgrm_make_reply(reply, request);
	if (x->args->bytes) {
		MAD_RMPP *mad = (MAD_RMPP *)GsiDgrmGetSendMad(reply);

		mad->RmppHdr.RmppFlags.s.Active = 1;
		memcpy((u8 *)mad + IBA_SUBN_ADM_HDRSIZE, x->data, x->args->bytes);
	}
	if (post(end->services[0], reply))
		atomic_inc(&x->errors);
	return FCOMPLETED;
}

static unsigned int gsi_sending(void *context)
{
	struct gsi_end *end = context;

	return iba_gsi_dgrm_pool_total(end->pool) - iba_gsi_dgrm_pool_count(end->pool);
}

static void gsi_close(void *context)
{
	struct gsi_end *end = context;
	u32 i;

	for (i = 0; i < end->registrations && end->services[i]; i++)
		iba_gsi_deregister_class(end->services[i]);
	if (end->pool)
		iba_gsi_destroy_dgrm_pool(end->pool);
	kvfree(end);
}

/* A response may come before its request's datagram is back, so a window needs twice its size. */
static FSTATUS create_pool(struct gsi_end *end, bool responder)
{
	const struct bench_args *args = end->x->args;
	u32 size = IB_MAD_BLOCK_SIZE, elements = PLAIN_REPLIES;

	if (!responder) {
		elements = args->dead + (args->window ? PLAIN_REPLIES : args->ops);
	} else if (args->bytes) {
		size = IBA_SUBN_ADM_HDRSIZE + args->bytes;
		elements = 2 * (args->window ?: args->ops) + 1;
	}
	return iba_gsi_create_dgrm_pool(end->services[0], elements, 1, &size, 0, &end->pool);
}

static void *gsi_open(struct exchange *x, unsigned int node)
{
	u32 i, registrations = node ? 1 : x->args->registrations;
	struct gsi_end *end = kvzalloc(struct_size(end, services, registrations), GFP_KERNEL);
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.flags = node ? GSI_REGISTER_RESPONDER : GSI_REGISTER_NONE,
		.mgmt_class = exchange_class(x),
		.class_version = EXCHANGE_VERSION,
		.sar = x->args->bytes,
		.port_guid = iba_softhca_port_guid(iba_softhca_port(x->fabric, node, 1)),
		.context = end,
		.receive = node ? gsi_request : gsi_response,
	};
	FSTATUS status = FSUCCESS;

	if (!end)
		return ERR_PTR(-ENOMEM);
	end->x = x;
	end->guid = attr.port_guid;
	end->registrations = registrations;
	for (i = 0; i < registrations && status == FSUCCESS; i++)
		status = iba_gsi_register_class_ex(&attr, &end->services[i]);
	if (status == FSUCCESS && create_pool(end, node) == FSUCCESS)
		return end;
	gsi_close(end);
	return ERR_PTR(-EIO);
}

const struct exchange_end exchange_gsi_end = {
	.open = gsi_open,
	.ask = gsi_ask,
	.sending = gsi_sending,
	.close = gsi_close,
};
