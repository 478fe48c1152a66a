// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Publishing a ServiceRecord, and finding those of others.
 */
#include <linux/export.h>

#include "gsi/client/sa_keep.h"

/* ServiceName, and the 30 fields of data after it. */
#define NAME_AND_DATA	((__force ib_sa_comp_mask)cpu_to_be64(GENMASK_ULL(36, 6)))

struct sa_service {
	struct iba_holder holder;
	struct iba_sa_service_rec record;
};

static void service_write(struct iba_kept_request *request, const struct iba_kept_name *name,
			  const struct iba_gsi_port_info *port, const struct iba_holder *holder)
{
	struct iba_sa_service_rec *record = &request->record.service;
	ib_sa_comp_mask mask = IB_SA_SERVICE_REC_SERVICE_ID | IB_SA_SERVICE_REC_SERVICE_GID;

	if (name->pkey)
		mask |= IB_SA_SERVICE_REC_SERVICE_PKEY;
	if (holder) {
		*record = container_of(holder, struct sa_service, holder)->record;
		mask |= IB_SA_SERVICE_REC_SERVICE_LEASE | NAME_AND_DATA;
		/* opa-fm takes the bit of the ServiceKey to say that there is a P_Key. */
		if (name->pkey || memchr_inv(record->key, 0, sizeof(record->key)))
			mask |= IB_SA_SERVICE_REC_SERVICE_KEY;
	}
	record->id = cpu_to_be64(name->id);
	record->gid = iba_gid_to_wire(&port->gid);
	record->pkey = cpu_to_be16(name->pkey);

	/* opa-fm has this record only in InfiniBand's version. */
	request->version = IB_SUBN_ADM_CLASS_VERSION;
	request->sa.method = holder ? SUBN_ADM_SET : SUBN_ADM_DELETE;
	request->sa.attr_id = IB_SA_ATTR_SERVICE_REC;
	request->sa.record_size = sizeof(*record);
	request->sa.comp_mask = mask;
}

static const struct iba_kept_kind services = {
	.noun = "service",
	.write = service_write,
};

static struct iba_kept_name service_name(u64 port_guid, const struct iba_sa_service_rec *record)
{
	return (struct iba_kept_name){
		.kind = &services,
		.port_guid = port_guid,
		.id = be64_to_cpu(record->id),
		.pkey = be16_to_cpu(record->pkey),
	};
}

/**
 * iba_sa_publish() - keep a ServiceRecord registered with a port's SA
 * @service: a registration of any class. Deregistering it withdraws the record.
 * @port_guid: the local port. It need not be active yet.
 * @record: copied. Its gid is ignored, since the port's is used. A lease of 0 stands
 *	for %IBA_SA_LEASE, and a pkey of 0 shows it to every partition.
 * @kept: learns whether the SA has it; may be NULL
 *
 * This does not wait for the SA. The module stores the record, renews it before half
 * of its lease is over, and stores it again after every event of the port, as when a
 * subnet manager restarts or takes over. To change the record, publish it again with
 * the same id and pkey.
 *
 * Context: Sleeps. A GSI callback may call it.
 * Return: %FSUCCESS; %FNOT_FOUND if there is no such port; %FINVALID_OPERATION on RoCE;
 * %FDUPLICATE if another registration has published that id and pkey on the port;
 * %FINVALID_PARAMETER, also for a lease under %IBA_SA_MIN_LEASE; or
 * %FINSUFFICIENT_RESOURCES.
 */
FSTATUS iba_sa_publish(IB_HANDLE service, u64 port_guid, const struct iba_sa_service_rec *record,
		       iba_sa_kept_fn *kept)
{
	struct sa_service *published;
	u32 lease;

	might_sleep();
	if (!record)
		return FINVALID_PARAMETER;
	/* OpenSM counts in whole seconds, and can end a lease one early. */
	lease = be32_to_cpu(record->lease) ?: IBA_SA_LEASE;
	if (lease < IBA_SA_MIN_LEASE)
		return FINVALID_PARAMETER;

	published = kvzalloc(sizeof(*published), GFP_KERNEL);
	if (!published)
		return FINSUFFICIENT_RESOURCES;
	published->record = *record;
	published->record.reserved = 0;
	published->record.lease = cpu_to_be32(lease);
	published->holder.name = service_name(port_guid, record);
	published->holder.refresh_ms = min_t(u64, lease * 500ULL, IBA_KEPT_REFRESH_MS);
	published->holder.tell = kept;
	return iba_kept_join(service, &published->holder);
}
EXPORT_SYMBOL(iba_sa_publish);

/**
 * iba_sa_withdraw() - take back a published ServiceRecord
 * @service: the registration that published it
 * @port_guid: the local port
 * @record: only its id and pkey are read
 *
 * It waits up to 3 s for the SA, and after that the module goes on without the caller.
 *
 * Context: Sleeps. A GSI callback may call it.
 * Return: %FSUCCESS, whatever the SA said; %FNOT_FOUND or %FINVALID_PARAMETER.
 */
FSTATUS iba_sa_withdraw(IB_HANDLE service, u64 port_guid, const struct iba_sa_service_rec *record)
{
	struct iba_kept_name name;

	might_sleep();
	if (!record)
		return FINVALID_PARAMETER;
	name = service_name(port_guid, record);
	return iba_kept_leave_one(service, &name);
}
EXPORT_SYMBOL(iba_sa_withdraw);

/**
 * iba_sa_find_service() - list the ports that offer a service
 * @port_guid: the local port
 * @id: the ServiceID
 * @records: receives an array for kvfree(); NULL after a failure
 * @count: receives its length, which is 0 if nobody offers it or after a failure
 *
 * Every call asks the SA.
 *
 * Context: As iba_gsi_query_wait().
 * Return: As for &iba_sa_query_fn, or an error of iba_sa_query().
 */
FSTATUS iba_sa_find_service(u64 port_guid, u64 id, struct iba_sa_service_rec **records, u32 *count)
{
	const struct iba_sa_service_rec wanted = { .id = cpu_to_be64(id) };
	const struct iba_sa_request request = {
		.attr_id = IB_SA_ATTR_SERVICE_REC,
		.record = &wanted,
		.record_size = sizeof(wanted),
		.comp_mask = IB_SA_SERVICE_REC_SERVICE_ID,
	};
	struct iba_gsi_answer answer;
	struct iba_sa_table table;
	FSTATUS status;
	u32 i;

	if (!records || !count)
		return FINVALID_PARAMETER;
	status = iba_sa_own_wait(port_guid, &request, sizeof(wanted), &answer, &table);
	if (status != FSUCCESS)
		iba_gsi_answer_free(&answer);

	/* The array takes over the answer's memory. Each record moves towards its start. */
	*records = (void *)answer.grh;
	*count = table.count;
	for (i = 0; i < table.count; i++)
		memmove(*records + i, iba_sa_table_record(&table, i), sizeof(wanted));
	return status;
}
EXPORT_SYMBOL(iba_sa_find_service);
