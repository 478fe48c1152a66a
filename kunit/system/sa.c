// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Playing the subnet administrator: serving a made-up table, and sending Reports. */
#include <linux/semaphore.h>
#include <linux/slab.h>
#include <rdma/ib_smi.h>

#include "system.h"

#define TABLE_REPLIES		4
#define REPORT_WINDOW		64
#define SEGMENTED_REQUEST	20000

/* With its padding to a multiple of 8 bytes. */
struct node_record {
	__be16 lid;
	__be16 reserved;
	struct ib_node_info info;
	char description[68];
} __packed;

static IB_HANDLE table_service, table_pool;
static u32 table_records;

static void node_make(struct node_record *node, u32 index)
{
	*node = (struct node_record) {
		.lid = cpu_to_be16(index + 1),
		.info.node_type = RDMA_NODE_IB_CA,
	};
	snprintf(node->description, sizeof(node->description), "node-%u", index + 1);
}

/* A request is one MAD, or else SEGMENTED_REQUEST bytes that count upwards. */
static bool table_request_is_whole(IBT_DGRM_ELEMENT *request)
{
	u32 i, headers = sizeof(IB_GRH) + IBA_SUBN_ADM_HDRSIZE;
	uint8 *bytes = NULL;
	bool whole;

	if (!request->Element.pNextElement)
		return true;
	whole = iba_gsi_coalesce_dgrm2(request, &bytes, sizeof(SA_HDR), IBA_MEM_FLAG_PREEMPTABLE) ==
		headers + SEGMENTED_REQUEST && bytes;
	for (i = 0; whole && i < SEGMENTED_REQUEST; i++)
		whole = bytes[headers + i] == i % 251;
	MemoryDeallocate(bytes);
	return whole;
}

static FSTATUS table_receive(void *context, IBT_DGRM_ELEMENT *request)
{
	struct node_record *nodes;
	IBT_DGRM_ELEMENT *reply;
	u32 i, count = 1;
	SA_MAD *mad;

	if (GsiDgrmGetRecvMad(request)->common.AttributeID != IB_SA_ATTR_NODE_REC ||
	    !table_request_is_whole(request) ||
	    iba_gsi_dgrm_pool_get(table_pool, &count, &reply) != FSUCCESS)
		return FREJECT;

	iba_gsi_dgrm_make_reply(reply, request);
	mad = (void *)GsiDgrmGetSendMad(reply);
	mad->RmppHdr.RmppFlags.s.Active = 1;
	mad->SaHdr = (SA_HDR) { .AttributeOffset = sizeof(*nodes) / 8 };
	BSWAP_SA_HDR(&mad->SaHdr);
	nodes = reply->Element.pBufferList->pData + IBA_SUBN_ADM_HDRSIZE;
	for (i = 0; i < table_records; i++)
		node_make(&nodes[i], i);

	if (system_expect(iba_gsi_post_send(table_service, reply), FSUCCESS))
		iba_gsi_dgrm_pool_put(reply);
	return FCOMPLETED;
}

int system_sa_register(const struct system_args *args, GSI_RECEIVE_CALLBACK *responder,
		       IB_HANDLE *service)
{
	const struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.mgmt_class = MCLASS_SUBN_ADM,
		.class_version = IB_SUBN_ADM_CLASS_VERSION,
		.flags = responder ? GSI_REGISTER_RESPONDER : GSI_REGISTER_NONE,
		.sar = true,
		.port_guid = args->port.guid,
		.receive = responder,
	};

	return system_expect(iba_gsi_register_class_ex(&attr, service), FSUCCESS);
}

void system_serve_exit(void)
{
	if (table_service)
		iba_gsi_deregister_class(table_service);
	if (table_pool)
		iba_gsi_destroy_dgrm_pool(table_pool);
	table_service = NULL;
	table_pool = NULL;
}

/* From now on, answer requests for NodeRecords on the port with n[0] of them. */
int system_serve_table(const struct system_args *args)
{
	u32 size = IBA_SUBN_ADM_HDRSIZE + args->n[0] * sizeof(struct node_record);

	system_serve_exit();
	table_records = args->n[0];
	return system_sa_register(args, table_receive, &table_service) ?:
	       system_expect(iba_gsi_create_dgrm_pool(table_service, TABLE_REPLIES, 1, &size, 0,
						      &table_pool), FSUCCESS);
}

void system_sa_mad_init(SA_MAD *mad, u8 method, u16 attr_id)
{
	MAD_SET_VERSION_INFO(mad, IB_BASE_VERSION, MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION);
	MAD_SET_METHOD_TYPE(mad, method);
	MAD_SET_ATTRIB_ID(mad, attr_id);
}

static int table_check(const struct iba_gsi_answer *answer)
{
	const struct node_record *node;
	struct node_record expected;
	struct iba_sa_table table;
	u32 i;

	if (system_expect(iba_sa_table_init(&table, answer->mad, answer->length, sizeof(*node)),
			  FSUCCESS))
		return -EINVAL;
	for (i = 0; (node = iba_sa_table_record(&table, i)); i++) {
		node_make(&expected, i);
		if (system_expect(memcmp(node, &expected, sizeof(expected)), 0))
			return -EINVAL;
	}
	return system_expect(table.count, table_records);
}

static int table_fetch(const struct system_args *args, const IBT_DGRM_ELEMENT *request,
		       u32 timeout_ms)
{
	const struct iba_gsi_query_attr once = { sizeof(once), timeout_ms };
	struct iba_gsi_answer answer;
	IB_HANDLE service;
	FSTATUS status;
	int err;

	err = system_sa_register(args, NULL, &service);
	if (err)
		return err;
	status = iba_gsi_query_wait(service, request, &once, &answer);
	err = status == FTIMEOUT ? -ETIMEDOUT :
				   system_expect(status, FSUCCESS) ?: table_check(&answer);
	iba_gsi_answer_free(&answer);
	iba_gsi_deregister_class(service);
	return err;
}

/* Fetch the served table from LID n[0], waiting for n[1] ms if that is given. */
int system_fetch_table(const struct system_args *args)
{
	u8 mad[IBA_SUBN_ADM_HDRSIZE] = {};
	IBT_BUFFER buffer = { .pData = mad, .ByteCount = sizeof(mad) };
	const IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer,
		.PortGuid = args->port.guid,
		.RemoteLID = args->n[0],
	};

	system_sa_mad_init(buffer.pData, SUBN_ADM_GETTABLE, IB_SA_ATTR_NODE_REC);
	return table_fetch(args, &request, args->n[1] ?: SYSTEM_TIMEOUT_MS);
}

/* Fetch the served table from GID fd00::n[1] by a segmented request from GID index n[0]. */
int system_fetch_by_gid(const struct system_args *args)
{
	IBT_BUFFER buffer = { .ByteCount = IBA_SUBN_ADM_HDRSIZE + SEGMENTED_REQUEST };
	IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer,
		.PortGuid = args->port.guid,
		.GlobalRoute = TRUE,
		.GRHInfo.DestGID.AsReg64s = { .H = 0xfd00ULL << 48, .L = args->n[1] },
		.GRHInfo.SrcGIDIndex = args->n[0],
		.GRHInfo.HopLimit = 64,
	};
	u8 *bytes;
	int i, err;

	bytes = kzalloc(buffer.ByteCount, GFP_KERNEL);
	if (!bytes)
		return -ENOMEM;
	buffer.pData = bytes;
	system_sa_mad_init(buffer.pData, SUBN_ADM_GETMULTI, IB_SA_ATTR_NODE_REC);
	((SA_MAD *)bytes)->RmppHdr.RmppFlags.s.Active = 1;
	for (i = 0; i < SEGMENTED_REQUEST; i++)
		bytes[IBA_SUBN_ADM_HDRSIZE + i] = i % 251;

	err = table_fetch(args, &request, SYSTEM_TIMEOUT_MS);
	kfree(bytes);
	return err;
}

struct storm {
	struct semaphore window;
	u32 acknowledged;
};

static FSTATUS report_done(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct storm *storm = context;

	storm->acknowledged += status == FSUCCESS &&
			       GsiDgrmGetRecvMad(response)->common.mr.AsReg8 == MMTHD_REPORT_RESP;
	up(&storm->window);
	return FCOMPLETED;
}

static int storm_run(IB_HANDLE service, const IBT_DGRM_ELEMENT *report, u32 count)
{
	const struct iba_gsi_query_attr once = { sizeof(once), SYSTEM_TIMEOUT_MS };
	struct storm storm = {};
	u32 i, id;

	sema_init(&storm.window, REPORT_WINDOW);
	for (i = 0; i < count; i++) {
		down(&storm.window);
		if (iba_gsi_query_start(service, report, &once, report_done, &storm, &id))
			up(&storm.window);
	}
	for (i = 0; i < REPORT_WINDOW; i++)
		down(&storm.window);
	return system_expect(storm.acknowledged, count);
}

/* Send LID n[0] the same Report n[1] times, of trap n[2]. Each must be acknowledged. */
int system_send_reports(const struct system_args *args)
{
	IBT_BUFFER buffer = { .ByteCount = IB_MAD_BLOCK_SIZE };
	IBT_DGRM_ELEMENT report = {
		.Element.pBufferList = &buffer,
		.PortGuid = args->port.guid,
		.RemoteLID = args->n[0],
	};
	struct ib_mad_notice_attr *notice;
	IB_HANDLE service = NULL;
	SA_MAD *mad;
	int err;

	mad = kzalloc(sizeof(*mad), GFP_KERNEL);
	if (!mad)
		return -ENOMEM;
	buffer.pData = mad;
	system_sa_mad_init(mad, SUBN_ADM_REPORT, IB_SA_ATTR_NOTICE);
	notice = (void *)mad->Data;
	notice->generic_type = 0x81;
	notice->trap_num = cpu_to_be16(args->n[2]);
	notice->issuer_lid = cpu_to_be16(args->port.lid);

	err = system_sa_register(args, NULL, &service) ?: storm_run(service, &report, args->n[1]);
	iba_gsi_deregister_class(service);
	kfree(mad);
	return err;
}

/* A Get of the port's own NodeRecord, with tries enough for a subnet manager to start. */
int system_get_own_node(const struct system_args *args)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), 500, IBA_GSI_QUERY_MAX_RETRIES };
	const struct node_record wanted = { .lid = cpu_to_be16(args->port.lid) };
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.method = SUBN_ADM_GET,
		.attr_id = IB_SA_ATTR_NODE_REC,
		.comp_mask = IB_SA_COMP_MASK(0),
		.record = &wanted,
		.record_size = sizeof(wanted),
		.attr = &attr,
	};
	struct iba_gsi_answer answer;
	IB_HANDLE service;
	int err;

	err = system_sa_register(args, NULL, &service);
	if (err)
		return err;
	err = system_expect(iba_sa_query(service, args->port.guid, &request, &answer), FSUCCESS) ?:
	      system_expect(answer.mad->common.u.NS.Status.AsReg16 ==
			    MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB, false);
	iba_gsi_answer_free(&answer);
	iba_gsi_deregister_class(service);
	return err;
}
