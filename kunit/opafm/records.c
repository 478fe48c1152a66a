// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Printing the records of opa-fm's tables, for a script to compare. */
#include "opafm.h"

#define ATTR_GROUP_MEMBER	0x9b
#define NAME_BYTES		64

struct group_member_record {
	__be32 lid;
	u8 port;
	u8 reserved[3];
	char group[NAME_BYTES];
	__be64 guid;
	char description[NAME_BYTES];
} __packed;

static void print_nodes(struct seq_file *m, const struct iba_gsi_answer *answer)
{
	const struct iba_opa_node_rec *node;
	struct iba_sa_table table;
	u32 i;

	iba_sa_table_init(&table, answer->mad, answer->length, sizeof(*node));
	for (i = 0; (node = iba_sa_table_record(&table, i)); i++)
		seq_printf(m, "%u 0x%016llx %.*s\n", be32_to_cpu(node->lid),
			   be64_to_cpu(node->info.port_guid), NAME_BYTES, node->description);
}

static void print_group_members(struct seq_file *m, const struct iba_gsi_answer *answer)
{
	const struct group_member_record *member;
	struct iba_sa_table table;
	u32 i;

	iba_sa_table_init(&table, answer->mad, answer->length, sizeof(*member));
	for (i = 0; (member = iba_sa_table_record(&table, i)); i++)
		seq_printf(m, "%.*s %u 0x%016llx %.*s\n", NAME_BYTES, member->group,
			   be32_to_cpu(member->lid), be64_to_cpu(member->guid), NAME_BYTES,
			   member->description);
}

/* Records that have a name at @offset. */
static void print_names(struct seq_file *m, const struct iba_gsi_answer *answer, u32 offset)
{
	const struct ib_sa_mad *mad = (void *)answer->mad;
	u32 at, stride = be16_to_cpu(mad->sa_hdr.attr_offset) * 8;

	if (stride < offset + NAME_BYTES)
		return;
	for (at = IBA_SUBN_ADM_HDRSIZE; at + stride <= answer->length; at += stride)
		seq_printf(m, "%.*s\n", NAME_BYTES, (const char *)mad + at + offset);
}

/* Any other table is taken for a list of virtual fabrics: the SA's, or the PA's. */
void opafm_print_records(struct seq_file *m, const struct iba_gsi_answer *answer)
{
	const MAD_COMMON *common = &answer->mad->common;

	if (common->MgmtClass == MCLASS_VFI_PM)
		print_names(m, answer, 0);
	else if (common->AttributeID == IB_SA_ATTR_NODE_REC)
		print_nodes(m, answer);
	else if (common->AttributeID == ATTR_GROUP_MEMBER)
		print_group_members(m, answer);
	else
		print_names(m, answer, 8);
}
