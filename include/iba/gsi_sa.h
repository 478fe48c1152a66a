/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Talking to the subnet administrator (SA): queries, addresses, services and
 * subscriptions. Attribute IDs (IB_SA_ATTR_*) are the kernel's own.
 */
#ifndef _IBA_GSI_SA_H
#define _IBA_GSI_SA_H

#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>

#include <iba/gsi_query.h>
#include <iba/gsi_sa_records.h>

/* The lease of a published service that names none, and the shortest, in seconds. */
#define IBA_SA_LEASE			120
#define IBA_SA_MIN_LEASE		4
/* The most services and subscriptions that the module keeps, of all consumers together. */
#define IBA_SA_MAX_KEPT			4096

/* The subnet manager's own traps. Each is about the GID in &struct iba_sa_notice. */
#define IBA_SA_TRAP_IN_SERVICE		64
#define IBA_SA_TRAP_OUT_OF_SERVICE	65
#define IBA_SA_TRAP_GROUP_CREATED	66
#define IBA_SA_TRAP_GROUP_DELETED	67
/* For iba_sa_subscribe(): every generic trap. */
#define IBA_SA_TRAP_ALL			0xffff

/**
 * struct iba_sa_request - a question for iba_sa_query() or iba_sa_query_start()
 * @size: not read, and need not be set
 * @method: such as SUBN_ADM_GET or SUBN_ADM_SET. Default: SUBN_ADM_GETTABLE.
 * @attr_id: such as IB_SA_ATTR_NODE_REC
 * @attr_mod: the attribute modifier
 * @record_size: the bytes at @record. Past one MAD they are sent by RMPP.
 * @record: the record to match or store, in wire order; may be NULL
 * @comp_mask: which fields of @record count
 * @sm_key: the SM_Key, for a trusted request
 * @attr: timeout and retries, or NULL for the defaults
 *
 * On a registration of version STL_SA_CLASS_VERSION it is an Omni-Path MAD.
 * Unless it goes by RMPP, zeros follow @record to the end of the MAD.
 */
struct iba_sa_request {
	u32 size;
	u16 method;
	u16 attr_id;
	u32 attr_mod;
	u32 record_size;
	const void *record;
	ib_sa_comp_mask comp_mask;
	u64 sm_key;
	const struct iba_gsi_query_attr *attr;
};

/**
 * struct iba_sa_table - the records in a response of the SA
 * @records: the first one, in wire order, inside the response
 * @count: how many there are
 * @stride: the bytes from one to the next
 */
struct iba_sa_table {
	const void *records;
	u32 count;
	u32 stride;
};

/**
 * typedef iba_sa_query_fn - gets the outcome of iba_sa_query_start()
 * @context: as given there
 * @status: FSUCCESS; FNOT_FOUND if the SA has no record, but a GetTable then
 *	succeeds with none; FREJECT if it refused otherwise; FERROR if its records are
 *	too short or its answer is malformed; or as for &iba_gsi_query_fn
 * @mad_status: what the SA said, for iba_sa_status_msg(); 0 if nothing
 * @table: the records, until this returns; empty after a failure
 *
 * Context: Process context, in turn with the registration's other callbacks.
 */
typedef void iba_sa_query_fn(void *context, FSTATUS status, MAD_STATUS mad_status,
			     const struct iba_sa_table *table);

/**
 * struct iba_sa_peer - whom to resolve: exactly one of @gid and @lid; the rest may be 0
 * @gid: its GID, in wire order as in a record
 * @service_id: what the path is for, by which the SA may choose its partition and
 *	service level
 * @lid: its LID, below 0xc000
 * @pkey: the partition. Default: one that the SA chooses.
 */
struct iba_sa_peer {
	union ib_gid gid;
	u64 service_id;
	u32 lid;
	u16 pkey;
};

/**
 * typedef iba_sa_resolve_fn - gets the outcome of iba_sa_resolve_start()
 * @context: as given there
 * @status: as from iba_sa_resolve(), or FCANCELED if the registration is ending
 * @address: for GsiDgrmAddrCopy(), until this returns; NULL after a failure
 *
 * Context: Process context, in turn with the registration's other callbacks.
 */
typedef void iba_sa_resolve_fn(void *context, FSTATUS status, const IBT_DGRM_ELEMENT *address);

/**
 * typedef iba_sa_kept_fn - learns whether the SA has a service or a subscription
 * @context: the registration's
 * @port_guid: the local port
 * @id: the ServiceID, or the trap number
 * @status: FSUCCESS if it has; FREJECT if it refused; FINVALID_STATE if the port is
 *	not active; FTIMEOUT, or another outcome of a query
 *
 * It gets the first outcome, the first after each event of the port, and any that
 * differs from the last. The module goes on trying after every failure.
 *
 * Context: Process context, in turn with the registration's other callbacks.
 */
typedef void iba_sa_kept_fn(void *context, u64 port_guid, u64 id, FSTATUS status);

/**
 * struct iba_sa_notice - a generic Notice, of InfiniBand or Omni-Path
 * @port_guid: the local port that got it
 * @gid: of traps 64 to 67, the port or the group, in wire order; otherwise 0
 * @issuer_gid: who raised it, in wire order
 * @issuer_lid: the same as a LID
 * @producer: a NODE_TYPE, or 4 for a class manager
 * @trap: its number
 * @type: an IB_NOTICE_TYPE
 * @details_size: 54 on InfiniBand, 64 on Omni-Path
 * @details: as on the wire; zero where the Report was too short to have them
 */
struct iba_sa_notice {
	u64 port_guid;
	union ib_gid gid;
	union ib_gid issuer_gid;
	u32 issuer_lid;
	u32 producer;
	u16 trap;
	u8 type;
	u8 details_size;
	u8 details[64];
};

/**
 * typedef iba_sa_notice_fn - gets a subscription's notices
 * @context: the registration's
 * @notice: valid until this returns
 *
 * Context: As a GSI callback. One subscription's calls are serial, but they can run
 * at the same time as any other callback.
 */
typedef void iba_sa_notice_fn(void *context, const struct iba_sa_notice *notice);

FSTATUS iba_sa_address(IBT_DGRM_ELEMENT *dgrm, u64 port_guid);
FSTATUS iba_sa_query(IB_HANDLE service, u64 port_guid, const struct iba_sa_request *request,
		     struct iba_gsi_answer *answer);
FSTATUS iba_sa_query_start(IB_HANDLE service, u64 port_guid, const struct iba_sa_request *request,
			   u32 record_size, iba_sa_query_fn *done, void *context, u32 *id);
FSTATUS iba_sa_table_init(struct iba_sa_table *table, const MAD *mad, u32 length,
			  u32 record_size);
const char *iba_sa_status_msg(MAD_STATUS status);

FSTATUS iba_sa_resolve(u64 port_guid, const struct iba_sa_peer *peer, IBT_DGRM_ELEMENT *dgrm);
FSTATUS iba_sa_resolve_start(IB_HANDLE service, u64 port_guid, const struct iba_sa_peer *peer,
			     iba_sa_resolve_fn *done, void *context);
void iba_sa_forget(u64 port_guid, const struct iba_sa_peer *peer);

FSTATUS iba_sa_publish(IB_HANDLE service, u64 port_guid, const struct iba_sa_service_rec *record,
		       iba_sa_kept_fn *kept);
FSTATUS iba_sa_withdraw(IB_HANDLE service, u64 port_guid, const struct iba_sa_service_rec *record);
FSTATUS iba_sa_find_service(u64 port_guid, u64 id, struct iba_sa_service_rec **records, u32 *count);

FSTATUS iba_sa_subscribe(IB_HANDLE service, u64 port_guid, u16 trap, iba_sa_notice_fn *notice,
			 iba_sa_kept_fn *kept);
FSTATUS iba_sa_unsubscribe(IB_HANDLE service, u64 port_guid, u16 trap);

/**
 * iba_sa_table_record() - find a record by its index
 * @table: from iba_sa_table_init()
 * @index: from 0
 *
 * To walk a table, count up until this gives NULL.
 *
 * Context: Any.
 * Return: The record, or NULL past the last.
 */
static inline const void *iba_sa_table_record(const struct iba_sa_table *table, u32 index)
{
	return index < table->count ? table->records + (size_t)index * table->stride : NULL;
}

#endif /* _IBA_GSI_SA_H */
