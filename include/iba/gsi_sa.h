/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Talking to the subnet administrator (SA). Attribute IDs (IB_SA_ATTR_*) and
 * component masks (IB_SA_*_REC_*, IB_SA_COMP_MASK()) are the kernel's own.
 */
#ifndef _IBA_GSI_SA_H
#define _IBA_GSI_SA_H

#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>

#include <iba/gsi_query.h>

/**
 * struct iba_sa_request - a question for iba_sa_query()
 * @size: sizeof(struct iba_sa_request), so that the struct can grow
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

FSTATUS iba_sa_address(IBT_DGRM_ELEMENT *dgrm, u64 port_guid);
FSTATUS iba_sa_query(IB_HANDLE service, u64 port_guid, const struct iba_sa_request *request,
		     struct iba_gsi_answer *answer);
FSTATUS iba_sa_table_init(struct iba_sa_table *table, const MAD *mad, u32 length,
			  u32 record_size);
const char *iba_sa_status_msg(MAD_STATUS status);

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
