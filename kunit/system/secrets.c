// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Traffic with keys in it, for the capture to blank. */
#include "system.h"

/* scripts/judges/capture.sh looks for these. */
#define SM_KEY		0xb9b9b9b9b9b9b9b9
#define KEY_BYTE	0xa7

struct keyed_service {
	__be64 id;
	IB_GID gid;
	__be16 pkey;
	__be16 reserved;
	__be32 lease;
	u8 key[16];
	char name[64];
	u8 data[64];
} __packed;

static int service_store(IB_HANDLE service, const struct iba_gsi_port_info *port, u32 index)
{
	struct keyed_service record = {
		.id = cpu_to_be64(index + 1),
		.gid = port->gid,
		.pkey = cpu_to_be16(0xffff),
		.lease = cpu_to_be32(U32_MAX),
	};
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.method = SUBN_ADM_SET,
		.attr_id = IB_SA_ATTR_SERVICE_REC,
		.comp_mask = cpu_to_be64(GENMASK_ULL(6, 0) & ~BIT_ULL(3)),
		.record = &record,
		.record_size = sizeof(record),
		.sm_key = SM_KEY,
		.attr = &(struct iba_gsi_query_attr){ sizeof(*request.attr), SYSTEM_TIMEOUT_MS },
	};
	struct iba_gsi_answer answer;
	int err;

	BSWAP_IB_GID(&record.gid);
	memset(record.key, KEY_BYTE, sizeof(record.key));
	snprintf(record.name, sizeof(record.name), "keyed-%u", index + 1);
	err = system_expect(iba_sa_query(service, port->guid, &request, &answer), FSUCCESS) ?:
	      system_expect(answer.mad->common.u.NS.Status.AsReg16, 0);
	iba_gsi_answer_free(&answer);
	return err;
}

static int services_have_keys(IB_HANDLE service, const struct iba_gsi_port_info *port, u32 count)
{
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.attr_id = IB_SA_ATTR_SERVICE_REC,
		.sm_key = SM_KEY,
		.attr = &(struct iba_gsi_query_attr){ sizeof(*request.attr), SYSTEM_TIMEOUT_MS },
	};
	const struct keyed_service *record;
	struct iba_gsi_answer answer;
	struct iba_sa_table table;
	int err;
	u32 i;

	err = system_expect(iba_sa_query(service, port->guid, &request, &answer), FSUCCESS) ?:
	      system_expect(iba_sa_table_init(&table, answer.mad, answer.length, sizeof(*record)),
			    FSUCCESS) ?: system_expect(table.count, count);
	for (i = 0; !err && (record = iba_sa_table_record(&table, i)); i++)
		err = system_expect(!memchr_inv(record->key, KEY_BYTE, sizeof(record->key)), true);
	iba_gsi_answer_free(&answer);
	return err;
}

/* Stores n[0] ServiceRecords with a key, and reads them as a table that must have the keys. */
int system_keyed_services(const struct system_args *args)
{
	IB_HANDLE service;
	int err;
	u32 i;

	err = system_sa_register(args, NULL, &service);
	if (err)
		return err;
	for (i = 0; i < args->n[0] && !err; i++)
		err = service_store(service, &args->port, i);
	err = err ?: services_have_keys(service, &args->port, args->n[0]);
	iba_gsi_deregister_class(service);
	return err;
}

#define OPA_RECORDS	60

struct opa_service {
	__be64 id;
	__be32 lid;
	__be16 pkey;
	__be16 reserved;
	u8 gid[16];
	__be32 lease;
	__be32 reserved2;
	u8 key[16];
	char name[64];
	u8 data[64];
} __packed;

struct opa_server {
	IB_HANDLE service;
	IB_HANDLE pool;
};

static FSTATUS opa_serve(void *context, IBT_DGRM_ELEMENT *request)
{
	const struct opa_server *server = context;
	struct opa_service *records;
	IBT_DGRM_ELEMENT *reply;
	u32 i, count = 1;
	SA_MAD *mad;

	if (iba_gsi_dgrm_pool_get(server->pool, &count, &reply) != FSUCCESS)
		return FREJECT;
	iba_gsi_dgrm_make_reply(reply, request);
	mad = (void *)GsiDgrmGetSendMad(reply);
	mad->RmppHdr.RmppFlags.s.Active = 1;
	mad->SaHdr = (SA_HDR){ .SmKey = SM_KEY, .AttributeOffset = sizeof(*records) / 8 };
	BSWAP_SA_HDR(&mad->SaHdr);
	records = reply->Element.pBufferList->pData + IBA_SUBN_ADM_HDRSIZE;
	for (i = 0; i < OPA_RECORDS; i++) {
		records[i] = (struct opa_service){ .id = cpu_to_be64(i + 1) };
		memset(records[i].key, KEY_BYTE, sizeof(records[i].key));
		snprintf(records[i].name, sizeof(records[i].name), "keyed-%u", i + 1);
	}
	if (system_expect(iba_gsi_post_send(server->service, reply), FSUCCESS))
		iba_gsi_dgrm_pool_put(reply);
	return FCOMPLETED;
}

/* Plays Omni-Path's SA on every port, and fetches keyed ServiceRecords from the one at LID n[0]. */
int system_keyed_opa_services(const struct system_args *args)
{
	const struct iba_gsi_query_attr once = { sizeof(once), SYSTEM_TIMEOUT_MS };
	u32 size = IBA_SUBN_ADM_HDRSIZE + OPA_RECORDS * sizeof(struct opa_service);
	struct iba_gsi_answer answer = {};
	struct opa_server server = {};
	struct {
		MAD_COMMON common;
		u8 zeros[IBA_SUBN_ADM_HDRSIZE - sizeof(MAD_COMMON) + sizeof(struct opa_service)];
	} mad = { {
		.BaseVersion = STL_BASE_VERSION,
		.MgmtClass = MCLASS_SUBN_ADM,
		.ClassVersion = STL_SA_CLASS_VERSION,
		.mr.AsReg8 = SUBN_ADM_GETTABLE,
		.AttributeID = IB_SA_ATTR_SERVICE_REC,
	} };
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	const IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer,
		.PortGuid = args->port.guid,
		.RemoteLID = args->n[0],
		.PkeyIndex = args->port.pkey_index,
	};
	int err;

	err = system_expect(iba_gsi_register_class(MCLASS_SUBN_ADM, STL_SA_CLASS_VERSION,
						   GSI_REGISTER_RESPONDER, TRUE, &server, NULL,
						   opa_serve, &server.service), FSUCCESS);
	if (err)
		return err;
	err = system_expect(iba_gsi_create_dgrm_pool(server.service, 1, 1, &size, 0, &server.pool),
			    FSUCCESS) ?:
	      system_expect(iba_gsi_query_wait(server.service, &request, &once, &answer),
			    FSUCCESS) ?:
	      system_expect(answer.length, size);
	iba_gsi_answer_free(&answer);
	iba_gsi_deregister_class(server.service);
	if (server.pool)
		iba_gsi_destroy_dgrm_pool(server.pool);
	return err;
}
