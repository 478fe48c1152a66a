// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Talking to the subnet administrator.
 */
#include <linux/export.h>

#include "gsi/client/sa.h"
#include "gsi/link/address.h"

/**
 * iba_sa_address() - address a datagram to a port's subnet administrator
 * @dgrm: gets every address field
 * @port_guid: the local port
 *
 * Context: Any.
 * Return: %FSUCCESS; %FINVALID_STATE if the port is absent, is not active or knows
 * of no subnet manager, as on RoCE; or %FINVALID_PARAMETER.
 */
FSTATUS iba_sa_address(IBT_DGRM_ELEMENT *dgrm, u64 port_guid)
{
	FSTATUS status = FINVALID_STATE;
	struct iba_gsi_port_info info = {};
	struct iba_addr addr = { .qp = 1 };
	struct iba_port *port;

	if (!dgrm)
		return FINVALID_PARAMETER;

	rcu_read_lock();
	port = iba_port_find(port_guid);
	if (port)
		iba_port_read_info(port, &info);
	if (info.state == IBA_GSI_PORT_ACTIVE && info.sm_lid) {
		addr.route.lid = info.sm_lid;
		addr.route.sl = info.sm_sl;
		addr.pkey_index = info.pkey_index;
		/* As a virtual function does. */
		if (rdma_is_grh_required(port->device, port->num)) {
			addr.route.grh = true;
			addr.route.gid.global.subnet_prefix = cpu_to_be64(info.gid.AsReg64s.H);
			addr.route.gid.global.interface_id = cpu_to_be64(IB_SA_WELL_KNOWN_GUID);
		}
		iba_addr_to_element(&addr, port, dgrm);
		status = FSUCCESS;
	}
	rcu_read_unlock();
	return status;
}
EXPORT_SYMBOL(iba_sa_address);

/* The class version of a registration that can query the SA, or -EINVAL. */
static int sa_version_of(IB_HANDLE handle)
{
	const struct iba_registration *reg;
	int version = -EINVAL;

	rcu_read_lock();
	reg = iba_registration_lookup(handle);
	if (reg && reg->attr.mgmt_class == MCLASS_SUBN_ADM && reg->attr.sar)
		version = reg->attr.class_version;
	else if (reg)
		pr_warn_ratelimited("%s: an SA query needs a SAR registration of class 0x03\n",
				    reg->owner.name);
	rcu_read_unlock();
	return version;
}

/* The headers of an SA MAD, in the byte order that a SAR registration posts. */
struct sa_headers {
	MAD_COMMON common;
	RMPP_HEADER rmpp;
	struct ib_sa_hdr sa;
} __packed;

static_assert(sizeof(struct sa_headers) == IBA_SUBN_ADM_HDRSIZE);

static void sa_write_headers(struct sa_headers *headers, const struct iba_sa_request *request,
			     u8 version)
{
	bool opa = version == STL_SA_CLASS_VERSION;
	u8 method = request->method ?: SUBN_ADM_GETTABLE;

	*headers = (struct sa_headers){
		.common.mr.AsReg8 = method,
		.common.AttributeID = request->attr_id,
		.common.AttributeModifier = request->attr_mod,
		.sa.sm_key = cpu_to_be64(request->sm_key),
		.sa.attr_offset = cpu_to_be16(DIV_ROUND_UP(request->record_size, 8)),
		.sa.comp_mask = request->comp_mask,
	};
	MAD_SET_VERSION_INFO(headers, opa ? STL_BASE_VERSION : IB_BASE_VERSION, MCLASS_SUBN_ADM,
			     version);
	/* GetMulti is a double-sided transfer, however short. */
	headers->rmpp.RmppFlags.s.Active = method == SUBN_ADM_GETMULTI ||
		request->record_size > (opa ? STL_SUBN_ADM_DATASIZE : IBA_SUBN_ADM_DATASIZE);
}

/*
 * An Omni-Path MAD is only as long as what it carries, and opa-fm refuses one that is
 * shorter than its record, even if no component counts. We do not know each record's
 * size, so the MAD is filled up. By RMPP the length has a meaning, and is left alone.
 */
static void sa_pad(IBT_BUFFER *padding, const struct sa_headers *headers, u32 record_size)
{
	static const u8 zeros[STL_SUBN_ADM_DATASIZE];

	if (headers->common.BaseVersion != STL_BASE_VERSION || headers->rmpp.RmppFlags.s.Active)
		return;
	padding->pData = (void *)zeros;
	padding->ByteCount = sizeof(zeros) - record_size;
}

/* A request as a datagram. It points into itself, and at the caller's record. */
struct sa_question {
	IBT_DGRM_ELEMENT dgrm;
	IBT_BUFFER first, record, padding;
	struct sa_headers headers;
};

/* @version is negative for a registration that cannot ask. */
static FSTATUS sa_question_init(struct sa_question *question, int version, u64 port_guid,
				const struct iba_sa_request *request)
{
	if (version < 0 || !request || request->method >= IBA_GSI_METHODS)
		return FINVALID_PARAMETER;

	*question = (struct sa_question){
		.dgrm.Element.pBufferList = &question->first,
		.first = { &question->record, &question->headers, sizeof(question->headers) },
		.record = { &question->padding, (void *)request->record,
			    request->record ? request->record_size : 0 },
	};
	sa_write_headers(&question->headers, request, version);
	sa_pad(&question->padding, &question->headers, question->record.ByteCount);
	return iba_sa_address(&question->dgrm, port_guid);
}

/**
 * iba_sa_query() - ask a port's subnet administrator, and wait for the answer
 * @service: a SAR registration of class %MCLASS_SUBN_ADM
 * @port_guid: the local port
 * @request: the question
 * @answer: as for iba_gsi_query_wait(); iba_sa_table_init() finds its records
 *
 * Context: Sleeps.
 * Return: As iba_sa_address() and iba_gsi_query_wait().
 */
FSTATUS iba_sa_query(IB_HANDLE service, u64 port_guid, const struct iba_sa_request *request,
		     struct iba_gsi_answer *answer)
{
	struct sa_question question;

	if (!answer)
		return FINVALID_PARAMETER;
	*answer = (struct iba_gsi_answer){};
	return sa_question_init(&question, sa_version_of(service), port_guid, request) ?:
	       iba_gsi_query_wait(service, &question.dgrm, request->attr, answer);
}
EXPORT_SYMBOL(iba_sa_query);

/**
 * iba_sa_table_init() - find the records in a response of the SA
 * @table: receives them; empty after an error
 * @mad: the response in one piece, as from iba_sa_query() or past the GRH after
 *	coalescing
 * @length: the bytes at @mad
 * @record_size: how much of each record the caller will read
 *
 * Every record has @record_size bytes inside @length, whatever the peer claimed.
 * The response to a Get, Set or Delete is a table of one.
 *
 * Context: Any.
 * Return: %FSUCCESS; %FERROR if the MAD status is not 0; %FINVALID_PARAMETER if it
 * is no response of the SA, or its records are shorter than @record_size.
 */
FSTATUS iba_sa_table_init(struct iba_sa_table *table, const MAD *mad, u32 length,
			  u32 record_size)
{
	const struct sa_headers *headers = (const struct sa_headers *)mad;
	u32 data = length - sizeof(*headers), stride = data;
	bool single;

	if (!table)
		return FINVALID_PARAMETER;
	*table = (struct iba_sa_table){};
	if (!mad || length < sizeof(MAD_COMMON) || mad->common.MgmtClass != MCLASS_SUBN_ADM ||
	    !mad->common.mr.s.R)
		return FINVALID_PARAMETER;
	if (mad->common.u.NS.Status.AsReg16)
		return FERROR;
	if (length < sizeof(*headers))
		return FINVALID_PARAMETER;

	single = mad->common.mr.AsReg8 == SUBN_ADM_GET_RESP ||
		 mad->common.mr.AsReg8 == SUBN_ADM_DELETE_RESP;
	if (!single) {
		stride = be16_to_cpu(headers->sa.attr_offset) * 8;
		/* OpenSM gives an empty table no stride. */
		if (!stride || !data)
			return FSUCCESS;
	}
	if (!stride || stride < record_size)
		return FINVALID_PARAMETER;

	table->records = headers + 1;
	table->stride = stride;
	/* The last record may come without its padding. */
	table->count = data / stride + (record_size && data % stride >= record_size);
	return FSUCCESS;
}
EXPORT_SYMBOL(iba_sa_table_init);

/* Gives a status as for &iba_sa_query_fn. */
static FSTATUS sa_read_answer(struct iba_sa_table *table, const MAD *mad, u32 length,
			      u32 record_size)
{
	switch (mad->common.u.NS.Status.AsReg16) {
	case MAD_STATUS_SUCCESS:
		return iba_sa_table_init(table, mad, length, record_size) ? FERROR : FSUCCESS;
	case MAD_STATUS_SA_NO_RECORDS:
		/* OpenSM sends an empty table, where opa-fm sends this. */
		return mad->common.mr.AsReg8 == SUBN_ADM_GETTABLE_RESP ? FSUCCESS : FNOT_FOUND;
	default:
		return FREJECT;
	}
}

/* An asynchronous query, until its outcome. */
struct sa_call {
	iba_sa_query_fn *done;
	void *context;
	u32 record_size;
};

static FSTATUS sa_call_done(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct sa_call *call = context;
	struct iba_sa_table table = {};
	MAD_STATUS mad_status = {};
	u8 *bytes = NULL;
	u32 length;

	if (status == FSUCCESS) {
		mad_status = GsiDgrmGetRecvMad(response)->common.u.NS.Status;
		length = iba_gsi_coalesce_dgrm2(response, &bytes, sizeof(SA_HDR),
						IBA_MEM_FLAG_PREEMPTABLE);
		if (bytes)
			status = sa_read_answer(&table, (MAD *)(bytes + sizeof(IB_GRH)),
						length - sizeof(IB_GRH), call->record_size);
		else
			status = length ? FINSUFFICIENT_RESOURCES : FERROR;
	}
	call->done(call->context, status, mad_status, &table);
	MemoryDeallocate(bytes);
	kfree(call);
	return FCOMPLETED;
}

static FSTATUS sa_call_start(IB_HANDLE service, int version, u64 port_guid,
			     const struct iba_sa_request *request, const struct sa_call *wanted,
			     u32 *id)
{
	struct sa_question question;
	struct sa_call *call;
	FSTATUS status;
	u32 unwanted;

	status = sa_question_init(&question, version, port_guid, request);
	if (status != FSUCCESS)
		return status;
	call = kmalloc(sizeof(*call), GFP_ATOMIC | __GFP_NOWARN);
	if (!call)
		return FINSUFFICIENT_RESOURCES;
	*call = *wanted;
	status = iba_gsi_query_start(service, &question.dgrm, request->attr, sa_call_done, call,
				     id ?: &unwanted);
	if (status != FSUCCESS)
		kfree(call);
	return status;
}

/**
 * iba_sa_query_start() - ask a port's subnet administrator, and get its records later
 * @service: a SAR registration of class %MCLASS_SUBN_ADM
 * @port_guid: the local port
 * @request: the question; copied, with its record
 * @record_size: how much of each record @done will read
 * @done: gets the outcome
 * @context: its first argument
 * @id: receives the name for iba_gsi_query_cancel(); may be NULL
 *
 * Context: Any.
 * Return: %FSUCCESS, after which @done runs once; or as iba_sa_address() and
 * iba_gsi_query_start(), after which it does not.
 */
FSTATUS iba_sa_query_start(IB_HANDLE service, u64 port_guid, const struct iba_sa_request *request,
			   u32 record_size, iba_sa_query_fn *done, void *context, u32 *id)
{
	const struct sa_call call = { done, context, record_size };

	if (!done)
		return FINVALID_PARAMETER;
	return sa_call_start(service, sa_version_of(service), port_guid, request, &call, id);
}
EXPORT_SYMBOL(iba_sa_query_start);

/* Made on first use, and kept until the module is unloaded. No consumer's code runs on them. */
static IB_HANDLE own_services[IBA_SA_PURPOSES];

/* Sleeps, and takes the registry's mutex. */
FSTATUS iba_sa_own_open(void)
{
	static DEFINE_MUTEX(mutex);
	FSTATUS status = FSUCCESS;
	unsigned int i;

	mutex_lock(&mutex);
	for (i = 0; i < IBA_SA_PURPOSES && status == FSUCCESS; i++)
		if (!own_services[i])
			status = iba_gsi_register_class(MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION,
							GSI_REGISTER_NONE, TRUE, NULL, NULL, NULL,
							&own_services[i]);
	mutex_unlock(&mutex);
	return status;
}

/* For unloading. Every query has had its callback on return, and later ones are refused. */
void iba_sa_own_close(void)
{
	unsigned int i;

	for (i = 0; i < IBA_SA_PURPOSES; i++)
		if (own_services[i])
			iba_gsi_deregister_class(own_services[i]);
}

/* After iba_sa_own_open(). A response is found by its TID, so @version is the caller's choice. */
FSTATUS iba_sa_own_start(enum iba_sa_purpose purpose, u8 version, u64 port_guid,
			 const struct iba_sa_request *request, u32 record_size,
			 iba_sa_query_fn *done, void *context, u32 *id)
{
	const struct sa_call call = { done, context, record_size };

	return sa_call_start(own_services[purpose], version, port_guid, request, &call, id);
}

void iba_sa_own_cancel(enum iba_sa_purpose purpose, u32 id)
{
	iba_gsi_query_cancel(own_services[purpose], id);
}

/* Gives a status as for &iba_sa_query_fn. @answer is the caller's to free, whatever that is. */
FSTATUS iba_sa_own_wait(u64 port_guid, const struct iba_sa_request *request, u32 record_size,
			struct iba_gsi_answer *answer, struct iba_sa_table *table)
{
	*answer = (struct iba_gsi_answer){};
	*table = (struct iba_sa_table){};
	return iba_sa_own_open() ?:
	       iba_sa_query(own_services[IBA_SA_ASKING], port_guid, request, answer) ?:
	       sa_read_answer(table, answer->mad, answer->length, record_size);
}

/**
 * iba_sa_status_msg() - describe the status field of a response of the SA
 * @status: the field, in host order
 *
 * Context: Any.
 * Return: A text such as "no records" if only the SA's own bits are set, to a
 * value that it defines. Otherwise as iba_mad_status_msg().
 */
const char *iba_sa_status_msg(MAD_STATUS status)
{
	switch (status.AsReg16) {
	case MAD_STATUS_SA_NO_RESOURCES:
		return "insufficient resources";
	case MAD_STATUS_SA_REQ_INVALID:
		return "invalid request";
	case MAD_STATUS_SA_NO_RECORDS:
		return "no records";
	case MAD_STATUS_SA_TOO_MANY_RECORDS:
		return "too many records";
	case MAD_STATUS_SA_REQ_INVALID_GID:
		return "invalid GID";
	case MAD_STATUS_SA_REQ_INSUFFICIENT_COMPONENTS:
		return "insufficient components";
	case MAD_STATUS_SA_REQ_DENIED:
		return "request denied";
	case MAD_STATUS_SA_PRIORITY_SUGGESTED:
		return "another priority is suggested";
	default:
		return iba_mad_status_msg(status);
	}
}
EXPORT_SYMBOL(iba_sa_status_msg);
