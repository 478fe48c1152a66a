// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A client of the subnet administrator, on the IbAccess calls alone. */
#include <linux/completion.h>

#include "system.h"

#define FIRST_SERVICE_ID	0x1000000000000000ULL
#define TID_BASE		0xabcdef0100000000ULL
#define SA_STATUS_NO_RECORDS	0x0300

struct service_record {
	__be64 id;
	IB_GID gid;
	__be16 pkey;
	__be16 reserved;
	__be32 lease;
	u8 key[16];
	char name[64];
	u8 data[64];
} __packed;

static_assert(sizeof(struct service_record) == 176);

struct client {
	IB_HANDLE service, pool;
	const struct iba_gsi_port_info *port;
	struct completion answered;
	u32 expected, responses, refusals;
	u64 tid_sum;
	IBT_DGRM_ELEMENT *last;
};

static FSTATUS client_receive(void *context, IBT_DGRM_ELEMENT *list)
{
	const MAD *mad = GsiDgrmGetRecvMad(list);
	struct client *client = context;

	client->refusals += mad->common.u.NS.Status.AsReg16 != MAD_STATUS_SUCCESS;
	client->tid_sum += mad->common.TransactionID - TID_BASE;
	if (++client->responses != client->expected)
		return FCOMPLETED;
	client->last = list;
	complete(&client->answered);
	return FPENDING;
}

static int client_open(struct client *client, const struct iba_gsi_port_info *port)
{
	uint32 size = sizeof(MAD);

	*client = (struct client){ .port = port };
	init_completion(&client->answered);
	return system_expect(iba_gsi_register_class(MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION,
						    GSI_REGISTER_NONE, TRUE, client, NULL,
						    client_receive, &client->service), FSUCCESS) ?:
	       system_expect(iba_gsi_create_growable_dgrm_pool(client->service, 0, 1, &size, 0,
							       &client->pool), FSUCCESS);
}

static int client_close(struct client *client, int err)
{
	iba_gsi_deregister_class(client->service);
	if (client->last)
		iba_gsi_dgrm_pool_put(client->last);
	return system_expect(iba_gsi_destroy_dgrm_pool(client->pool), FSUCCESS) ?: err;
}

/* Post @count requests as one list, and wait for as many responses. */
static int client_ask(struct client *client, u32 count, u8 method, u16 attr_id,
		      void (*fill)(const struct client *client, SA_MAD *mad, u32 index))
{
	IBT_DGRM_ELEMENT *list, *dgrm;
	uint32 got = count, i = 0;
	FSTATUS status;

	if (system_expect(iba_gsi_dgrm_pool_grow(client->pool, count), FSUCCESS) ||
	    system_expect(iba_gsi_dgrm_pool_get(client->pool, &got, &list), FSUCCESS))
		return -ENOMEM;

	for (dgrm = list; dgrm; dgrm = (void *)dgrm->Element.pNextElement, i++) {
		SA_MAD *mad = (void *)GsiDgrmGetSendMad(dgrm);

		dgrm->PortGuid = client->port->guid;
		dgrm->RemoteLID = client->port->sm_lid;
		dgrm->ServiceLevel = client->port->sm_sl;
		dgrm->PkeyIndex = client->port->pkey_index;
		dgrm->RemoteQP = 1;
		dgrm->RemoteQKey = QP1_WELL_KNOWN_Q_KEY;
		MAD_SET_VERSION_INFO(mad, IB_BASE_VERSION, MCLASS_SUBN_ADM,
				     IB_SUBN_ADM_CLASS_VERSION);
		MAD_SET_METHOD_TYPE(mad, method);
		MAD_SET_ATTRIB_ID(mad, attr_id);
		MAD_SET_TRANSACTION_ID(mad, TID_BASE + i);
		if (fill)
			fill(client, mad, i);
		BSWAP_SA_HDR(&mad->SaHdr);
	}

	client->expected = count;
	status = iba_gsi_post_send(client->service, list);
	if (system_expect(status, FSUCCESS)) {
		iba_gsi_dgrm_pool_put(list);
		return -EIO;
	}
	if (!wait_for_completion_timeout(&client->answered, msecs_to_jiffies(SYSTEM_TIMEOUT_MS))) {
		pr_err("%u of %u responses came\n", client->responses, count);
		return -ETIMEDOUT;
	}
	return system_expect(client->tid_sum, (u64)count * (count - 1) / 2);
}

static void service_make(const struct client *client, struct service_record *record, u32 index)
{
	IB_GID gid = client->port->gid;

	BSWAP_IB_GID(&gid);
	*record = (struct service_record) {
		.id = cpu_to_be64(FIRST_SERVICE_ID + index),
		.gid = gid,
		.pkey = cpu_to_be16(0xffff),
		.lease = cpu_to_be32(U32_MAX),
	};
	snprintf(record->name, sizeof(record->name), "service-%u", index);
	memset(record->data, index, sizeof(record->data));
}

static void fill_service(const struct client *client, SA_MAD *mad, u32 index)
{
	mad->SaHdr.ComponentMask = GENMASK_ULL(36, 0) & ~BIT_ULL(3);
	service_make(client, (void *)mad->Data, index);
}

/* Register n[0] ServiceRecords in one burst. */
int system_add_services(const struct system_args *args)
{
	struct client client;
	int err;

	err = client_open(&client, &args->port) ?:
	      client_ask(&client, args->n[0], SUBN_ADM_SET, IB_SA_ATTR_SERVICE_REC, fill_service) ?:
	      system_expect(client.refusals, 0);
	return client_close(&client, err);
}

/* Each service is there once, in any order, with every byte as it was registered. */
static int services_check(const struct client *client, const struct service_record *records,
			  u32 count)
{
	unsigned long *seen = bitmap_zalloc(count, GFP_KERNEL);
	struct service_record expected;
	int err = seen ? 0 : -ENOMEM;
	u32 i;

	for (i = 0; i < count && !err; i++) {
		u64 index = be64_to_cpu(records[i].id) - FIRST_SERVICE_ID;

		service_make(client, &expected, index);
		err = system_expect(index < count && !__test_and_set_bit(index, seen), true) ?:
		      system_expect(memcmp(&records[i], &expected, sizeof(expected)), 0);
		if (err)
			print_hex_dump(KERN_ERR, "record ", DUMP_PREFIX_OFFSET, 16, 1, &records[i],
				       sizeof(expected), true);
	}
	bitmap_free(seen);
	return err;
}

/* One GetTable must give exactly the n[0] records that were registered. */
int system_read_services(const struct system_args *args)
{
	u32 headers = sizeof(IB_GRH) + IBA_SUBN_ADM_HDRSIZE;
	u32 length = headers + args->n[0] * sizeof(struct service_record);
	struct client client;
	uint8 *table = NULL;
	int err;

	err = client_open(&client, &args->port) ?:
	      client_ask(&client, 1, SUBN_ADM_GETTABLE, IB_SA_ATTR_SERVICE_REC, NULL) ?:
	      system_expect(client.refusals, 0) ?:
	      system_expect(iba_gsi_dgrm_len(client.last, sizeof(SA_HDR)), length) ?:
	      system_expect(iba_gsi_coalesce_dgrm2(client.last, &table, sizeof(SA_HDR),
						   IBA_MEM_FLAG_PREEMPTABLE), length) ?:
	      system_expect(!table, false) ?:
	      services_check(&client, (void *)table + headers, args->n[0]);
	MemoryDeallocate(table);
	return client_close(&client, err);
}

static void fill_unused_lid(const struct client *client, SA_MAD *mad, u32 index)
{
	mad->SaHdr.ComponentMask = BIT_ULL(0);
	memset(mad->Data, 0x77, sizeof(__be16));
}

int system_no_such_node(const struct system_args *args)
{
	struct client client;
	int err;

	err = client_open(&client, &args->port) ?:
	      client_ask(&client, 1, SUBN_ADM_GET, IB_SA_ATTR_NODE_REC, fill_unused_lid) ?:
	      system_expect(GsiDgrmGetRecvMad(client.last)->common.u.NS.Status.AsReg16,
			    SA_STATUS_NO_RECORDS);
	return client_close(&client, err);
}
