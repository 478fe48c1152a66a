// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The records' layouts and masks, with a real SA as the judge: asked for a field by its
 * mask, it must choose the records that we would choose from the whole table.
 */
#include <linux/completion.h>

#include "system.h"

struct field {
	const char *name;
	ib_sa_comp_mask mask;
	u16 offset, size;
	u8 bits;
};

#define PLACE(...)			.offset = offsetof(__VA_ARGS__), sizeof_field(__VA_ARGS__)
#define BITS(type, member, mask, bits)	{ #member, mask, PLACE(struct type, member), bits }
#define FIELD(type, member, mask)	BITS(type, member, mask, 0xff)

#define NODE(member, name)	FIELD(iba_sa_node_rec, member, IBA_SA_NODE_REC_##name)
static const struct field node[] = {
	NODE(lid, LID), NODE(info.node_type, NODE_TYPE), NODE(info.num_ports, NUM_PORTS),
	NODE(info.sys_guid, SYS_GUID), NODE(info.node_guid, NODE_GUID),
	NODE(info.port_guid, PORT_GUID), NODE(info.device_id, DEVICE_ID),
	NODE(info.revision, REVISION), NODE(info.local_port_num, LOCAL_PORT_NUM),
	NODE(info.vendor_id, VENDOR_ID), NODE(description, DESCRIPTION), {}
};

#define OPA_NODE(member, name)	FIELD(iba_opa_node_rec, member, IBA_OPA_NODE_REC_##name)
static const struct field opa_node[] = {
	OPA_NODE(lid, LID), OPA_NODE(info.node_type, NODE_TYPE),
	OPA_NODE(info.num_ports, NUM_PORTS), OPA_NODE(info.system_image_guid, SYS_GUID),
	/* opa-fm compares four bits too far, into the port's GUID. */
	{ "info.node_guid", IBA_OPA_NODE_REC_NODE_GUID,
	  offsetof(struct iba_opa_node_rec, info.node_guid), sizeof(__be64) + 1, 0xff },
	OPA_NODE(info.port_guid, PORT_GUID),
	OPA_NODE(info.device_id, DEVICE_ID), OPA_NODE(info.revision, REVISION),
	OPA_NODE(info.local_port_num, LOCAL_PORT_NUM), OPA_NODE(info.vendor_id, VENDOR_ID),
	OPA_NODE(description, DESCRIPTION), {}
};

#define PORT(member, name, bits) \
	BITS(iba_sa_port_info_rec, member, IBA_SA_PORT_INFO_REC_##name, bits)
static const struct field port[] = {
	PORT(lid, LID, 0xff), PORT(port_num, PORT_NUM, 0xff),
	PORT(info.sm_lid, SM_LID, 0xff), PORT(info.cap_mask, CAP_MASK, 0xff),
	PORT(info.link_width_active, LINK_WIDTH_ACTIVE, 0xff),
	PORT(info.linkspeed_portstate, PORT_STATE, 0x0f),
	PORT(info.portphysstate_linkdown, PHYS_STATE, 0xf0), {}
};

#define OPA_PORT(member, name)	FIELD(iba_opa_port_info_rec, member, IBA_OPA_PORT_INFO_REC_##name)
static const struct field opa_port[] = {
	OPA_PORT(lid, LID), OPA_PORT(port_num, PORT_NUM), OPA_PORT(info.ib_cap_mask, CAP_MASK), {}
};

#define LINK(member, name)	FIELD(iba_sa_link_rec, member, IBA_SA_LINK_REC_##name)
static const struct field link[] = {
	LINK(from_lid, FROM_LID), LINK(from_port, FROM_PORT), LINK(to_port, TO_PORT),
	LINK(to_lid, TO_LID), {}
};

#define OPA_LINK(member, name)	FIELD(iba_opa_link_rec, member, IBA_OPA_LINK_REC_##name)
static const struct field opa_link[] = {
	OPA_LINK(from_lid, FROM_LID), OPA_LINK(from_port, FROM_PORT), OPA_LINK(to_port, TO_PORT),
	OPA_LINK(to_lid, TO_LID), {}
};

#define GROUP(member, name, bits) \
	BITS(iba_sa_mcmember_rec, member, IB_SA_MCMEMBER_REC_##name, bits)
static const struct field group[] = {
	GROUP(mgid, MGID, 0xff), GROUP(qkey, QKEY, 0xff), GROUP(mlid, MLID, 0xff),
	GROUP(traffic_class, TRAFFIC_CLASS, 0xff), GROUP(pkey, PKEY, 0xff),
	GROUP(scope_join_state, SCOPE, IBA_SA_MCMEMBER_SCOPE), {}
};

static const struct kind {
	bool opa;
	u16 attr_id;
	u32 size;
	const struct field *fields;
} kinds[] = {
	{ false, IB_SA_ATTR_NODE_REC, sizeof(struct iba_sa_node_rec), node },
	{ false, IB_SA_ATTR_PORT_INFO_REC, sizeof(struct iba_sa_port_info_rec), port },
	{ false, IB_SA_ATTR_LINK_REC, sizeof(struct iba_sa_link_rec), link },
	{ false, IB_SA_ATTR_MC_MEMBER_REC, sizeof(struct iba_sa_mcmember_rec), group },
	{ true, IB_SA_ATTR_NODE_REC, sizeof(struct iba_opa_node_rec), opa_node },
	{ true, IB_SA_ATTR_PORT_INFO_REC, sizeof(struct iba_opa_port_info_rec), opa_port },
	{ true, IB_SA_ATTR_LINK_REC, sizeof(struct iba_opa_link_rec), opa_link },
};

struct fetch {
	IB_HANDLE service;
	u64 port_guid;
	const struct kind *kind;
	struct completion done;
	FSTATUS status;
	struct iba_sa_table table;
};

static void fetched(void *context, FSTATUS status, MAD_STATUS mad_status,
		    const struct iba_sa_table *table)
{
	struct fetch *fetch = context;
	void *copy = kcalloc(table->count, table->stride, GFP_KERNEL);
	u32 i;

	for (i = 0; copy && i < table->count; i++)
		memcpy(copy + i * table->stride, iba_sa_table_record(table, i), fetch->kind->size);
	fetch->table = (struct iba_sa_table){ copy, table->count, table->stride };
	fetch->status = copy ? status : FINSUFFICIENT_RESOURCES;
	complete(&fetch->done);
}

/* The caller frees the table's records. */
static int fetch_table(struct fetch *fetch, const void *record, ib_sa_comp_mask mask)
{
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.attr_id = fetch->kind->attr_id,
		.record = record,
		.record_size = fetch->kind->size,
		.comp_mask = mask,
	};

	fetch->table = (struct iba_sa_table){};
	init_completion(&fetch->done);
	if (system_expect(iba_sa_query_start(fetch->service, fetch->port_guid, &request,
					     fetch->kind->size, fetched, fetch, NULL), FSUCCESS))
		return -EINVAL;
	wait_for_completion(&fetch->done);
	return system_expect(fetch->status, FSUCCESS);
}

static u32 count_equal(const struct iba_sa_table *table, const struct field *field,
		       const u8 *wanted)
{
	u32 i, at, count = 0;
	const u8 *record;
	u8 differ;

	for (i = 0; (record = iba_sa_table_record(table, i)); i++) {
		for (differ = 0, at = field->offset; at < field->offset + field->size; at++)
			differ |= (record[at] ^ wanted[at]) & field->bits;
		count += !differ;
	}
	return count;
}

/* All of the question but the field differs from @model, so a wrong mask does not find it. */
static int check_field(struct fetch *fetch, const struct iba_sa_table *all, const u8 *model,
		       const struct field *field)
{
	u8 *wanted = kmalloc(fetch->kind->size, GFP_KERNEL);
	u32 at;
	int err;

	if (!wanted)
		return -ENOMEM;
	for (at = 0; at < fetch->kind->size; at++)
		wanted[at] = ~model[at] ^ (at - field->offset < field->size ? field->bits : 0);
	err = fetch_table(fetch, wanted, field->mask) ?:
	      system_expect(fetch->table.count, count_equal(all, field, wanted));
	if (err)
		pr_err("the SA disagrees about %s of attribute %#x\n", field->name,
		       fetch->kind->attr_id);
	kfree(fetch->table.records);
	kfree(wanted);
	return err;
}

static int check_kind(struct fetch *fetch)
{
	const struct field *field;
	struct iba_sa_table all;
	int err, failed = 0;

	err = fetch_table(fetch, NULL, 0) ?: system_expect(fetch->table.count > 0, true);
	all = fetch->table;
	for (field = fetch->kind->fields; !err && field->name; field++)
		failed |= check_field(fetch, &all, iba_sa_table_record(&all, all.count - 1), field);
	kfree(all.records);
	return err ?: failed ? -EINVAL : 0;
}

/* Check the records of the port's own kind of fabric. */
int system_check_records(const struct system_args *args)
{
	bool opa = args->port.link == IBA_GSI_LINK_OMNI_PATH;
	struct fetch fetch = { .port_guid = args->port.guid };
	int failed = 0;

	if (iba_gsi_register_class(MCLASS_SUBN_ADM,
				   opa ? STL_SA_CLASS_VERSION : IB_SUBN_ADM_CLASS_VERSION,
				   GSI_REGISTER_NONE, TRUE, NULL, NULL, NULL, &fetch.service))
		return -EIO;
	for (fetch.kind = kinds; fetch.kind < kinds + ARRAY_SIZE(kinds); fetch.kind++)
		if (fetch.kind->opa == opa)
			failed |= check_kind(&fetch);
	iba_gsi_deregister_class(fetch.service);
	return failed ? -EINVAL : 0;
}
