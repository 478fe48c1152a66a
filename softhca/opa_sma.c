// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet management agent of a back-to-back Omni-Path adapter: what opa-fm
 * needs to bring it up. A handler takes the request's data, leaves the reply's
 * in its place, and returns the MAD status. M_Keys are not checked.
 */
#include <linux/bitfield.h>

#include "internal.h"

#define STATUS_BAD_ATTRIBUTE	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define STATUS_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

#define ATTR_CONGESTION_INFO	cpu_to_be16(0x008b)
#define ATTR_CONGESTION_SETTING	cpu_to_be16(0x0090)
#define CONGESTION_INFO_BYTES	4

/* The fields of the attribute modifier. */
#define MOD_COUNT		GENMASK(31, 24)
#define MOD_VL_SECTION		GENMASK(23, 16)
#define MOD_PKEY_BLOCK		GENMASK(10, 0)
#define MOD_START_CONFIGURATION	BIT(9)
#define MOD_AGGREGATE_COUNT	GENMASK(7, 0)

#define MEMBER_ERROR		BIT(15)
#define MEMBER_WORDS		GENMASK(6, 0)

#define NOTICE_GENERIC_INFO	0x84
#define TRAP_LOCAL_CHANGE	144
#define CHANGED_DESCRIPTION	BIT(0)

/**
 * struct attribute_access - one that is being got or set, alone or in an Aggregate
 * @id: its AttributeID
 * @modifier: its AttributeModifier
 * @set: whether the method is Set
 * @data: the request's data, and then the reply's
 * @room: the bytes at @data
 * @len: how many of them the reply has
 */
struct attribute_access {
	__be16 id;
	u32 modifier;
	bool set;
	void *data;
	size_t room;
	size_t len;
};

struct aggregate_member {
	__be16 id;
	__be16 error_words;
	__be32 modifier;
	u8 data[];
};

struct local_change_notice {
	u8 generic_type;
	u8 producer[3];
	__be16 trap;
	__be16 toggle_count;
	__be32 issuer_lid;
	__be32 reserved;
	u8 issuer_gid[16];
	__be32 lid;
	__be32 cap_mask;
	__be16 reserved2;
	__be16 opa_cap_mask;
	__be16 changes;
	u8 padding[50];
};

static_assert(sizeof(struct aggregate_member) == 8);
static_assert(sizeof(struct local_change_notice) == 96);

/* Make the reply @len bytes long, if they fit. */
static bool access_reserve(struct attribute_access *access, size_t len)
{
	if (len > access->room)
		return false;
	access->len = len;
	return true;
}

static u16 opa_read_only(struct attribute_access *access, const void *value, size_t len)
{
	if (!access_reserve(access, len))
		return STATUS_BAD_VALUE;
	memcpy(access->data, value, len);
	return access->set ? STATUS_BAD_ATTRIBUTE : 0;
}

/* A table that is kept only to be read back. */
static u16 opa_table(struct attribute_access *access, void *table, size_t len)
{
	if (!access_reserve(access, len))
		return STATUS_BAD_VALUE;
	if (access->set)
		memcpy(table, access->data, len);
	else
		memcpy(access->data, table, len);
	return 0;
}

static u16 opa_node_info(struct iba_softhca_port *port, struct attribute_access *access)
{
	const struct opa_node_info info = {
		.base_version = OPA_MGMT_BASE_VERSION,
		.class_version = OPA_SM_CLASS_VERSION,
		.node_type = RDMA_NODE_IB_CA,
		.num_ports = port->node->nports,
		.system_image_guid = cpu_to_be64(port->node->guid),
		.node_guid = cpu_to_be64(port->node->guid),
		.port_guid = cpu_to_be64(iba_softhca_port_guid(port)),
		.partition_cap = cpu_to_be16(IBA_SOFTHCA_PKEYS),
		.local_port_num = port->num,
	};

	return opa_read_only(access, &info, sizeof(info));
}

static u16 opa_port_info(struct iba_softhca_port *port, struct attribute_access *access)
{
	u16 status = 0;

	if (FIELD_GET(MOD_COUNT, access->modifier) != 1 ||
	    !access_reserve(access, sizeof(struct opa_port_info)))
		return STATUS_BAD_VALUE;
	if (access->modifier & MOD_START_CONFIGURATION)
		port->opa_sma->configuration_started = true;
	if (access->set)
		status = softhca_opa_set_port_info(port, access->data);
	softhca_opa_get_port_info(port, access->data);
	return status;
}

static u16 opa_port_state_info(struct iba_softhca_port *port, struct attribute_access *access)
{
	struct opa_port_state_info *info = access->data;
	u16 status = 0;

	if (FIELD_GET(MOD_COUNT, access->modifier) != 1 || !access_reserve(access, sizeof(*info)))
		return STATUS_BAD_VALUE;
	if (access->set)
		status = softhca_opa_set_port_states(port, &info->port_states);
	softhca_opa_get_port_states(port, &info->port_states);
	info->link_width_downgrade_tx_active = cpu_to_be16(OPA_LINK_WIDTH_4X);
	info->link_width_downgrade_rx_active = cpu_to_be16(OPA_LINK_WIDTH_4X);
	return status;
}

static u16 opa_pkeys(struct iba_softhca_port *port, struct attribute_access *access)
{
	struct iba_softhca_port_config config = port->end.config;
	__be16 *block = access->data;
	unsigned int i;

	if (FIELD_GET(MOD_COUNT, access->modifier) != 1 || access->modifier & MOD_PKEY_BLOCK ||
	    !access_reserve(access, OPA_PARTITION_TABLE_BLK_SIZE * sizeof(*block)))
		return STATUS_BAD_VALUE;
	for (i = 0; access->set && i < IBA_SOFTHCA_PKEYS; i++)
		config.pkeys[i] = be16_to_cpu(block[i]);
	softhca_port_configure(port, &config);
	for (i = 0; i < OPA_PARTITION_TABLE_BLK_SIZE; i++)
		block[i] = cpu_to_be16(i < IBA_SOFTHCA_PKEYS ? config.pkeys[i] : 0);
	return 0;
}

static u16 opa_attribute(struct ib_device *ibdev, struct iba_softhca_port *port,
			 struct attribute_access *access)
{
	static const u8 no_congestion_control[CONGESTION_INFO_BYTES];
	u32 section = FIELD_GET(MOD_VL_SECTION, access->modifier);
	struct softhca_opa_sma *sma = port->opa_sma;

	switch (access->id) {
	case OPA_ATTRIB_ID_NODE_DESCRIPTION:
		return opa_read_only(access, ibdev->node_desc, sizeof(ibdev->node_desc));
	case OPA_ATTRIB_ID_NODE_INFO:
		return opa_node_info(port, access);
	case OPA_ATTRIB_ID_PORT_INFO:
		return opa_port_info(port, access);
	case OPA_ATTRIB_ID_PORT_STATE_INFO:
		return opa_port_state_info(port, access);
	case OPA_ATTRIB_ID_PARTITION_TABLE:
		return opa_pkeys(port, access);
	case OPA_ATTRIB_ID_SL_TO_SC_MAP:
		return opa_table(access, sma->sl_to_sc, sizeof(sma->sl_to_sc));
	case OPA_ATTRIB_ID_SC_TO_SL_MAP:
		return opa_table(access, sma->sc_to_sl, sizeof(sma->sc_to_sl));
	case OPA_ATTRIB_ID_SC_TO_VLT_MAP:
		return opa_table(access, sma->sc_to_vlt, sizeof(sma->sc_to_vlt));
	case OPA_ATTRIB_ID_SC_TO_VLNT_MAP:
		return opa_table(access, sma->sc_to_vlnt, sizeof(sma->sc_to_vlnt));
	case OPA_ATTRIB_ID_BUFFER_CONTROL_TABLE:
		return opa_table(access, sma->buffer_control, sizeof(sma->buffer_control));
	case OPA_ATTRIB_ID_VL_ARBITRATION:
		if (section >= ARRAY_SIZE(sma->vl_arbitration))
			return STATUS_BAD_VALUE;
		return opa_table(access, sma->vl_arbitration[section],
				 sizeof(sma->vl_arbitration[section]));
	case ATTR_CONGESTION_INFO:
		return opa_read_only(access, no_congestion_control, sizeof(no_congestion_control));
	case ATTR_CONGESTION_SETTING:
		return opa_table(access, sma->congestion, sizeof(sma->congestion));
	default:
		return STATUS_BAD_ATTRIBUTE;
	}
}

/* Several attributes in one SMP. The first that fails is marked, and ends it. */
static u16 opa_aggregate(struct ib_device *ibdev, struct iba_softhca_port *port,
			 struct attribute_access *whole)
{
	u32 count = FIELD_GET(MOD_AGGREGATE_COUNT, whole->modifier);

	if (!count)
		return STATUS_BAD_VALUE;
	while (count--) {
		struct aggregate_member *member = whole->data + whole->len;
		struct attribute_access access = { .set = whole->set };
		u16 status;

		if (!access_reserve(whole, whole->len + sizeof(*member)))
			return STATUS_BAD_VALUE;
		access.id = member->id;
		access.modifier = be32_to_cpu(member->modifier);
		access.data = member->data;
		access.room = FIELD_GET(MEMBER_WORDS, be16_to_cpu(member->error_words)) * 8;
		if (!access_reserve(whole, whole->len + access.room))
			return STATUS_BAD_VALUE;

		status = opa_attribute(ibdev, port, &access);
		if (status) {
			member->error_words |= cpu_to_be16(MEMBER_ERROR);
			return status;
		}
	}
	return 0;
}

/* Turn a Get or a Set into its reply. Returns the reply's length. */
size_t softhca_opa_sma(struct ib_device *ibdev, struct iba_softhca_port *port, struct opa_smp *smp)
{
	struct attribute_access access = {
		.id = smp->attr_id,
		.modifier = be32_to_cpu(smp->attr_mod),
		.set = smp->method == IB_MGMT_METHOD_SET,
		.data = opa_get_smp_data(smp),
		.room = opa_get_smp_data_size(smp),
	};
	u16 status;

	lockdep_assert_held(&port->fabric->lock);
	if (smp->class_version != OPA_SM_CLASS_VERSION)
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	else if (access.id == OPA_ATTRIB_ID_AGGREGATE)
		status = opa_aggregate(ibdev, port, &access);
	else
		status = opa_attribute(ibdev, port, &access);
	softhca_smp_make_reply((struct ib_smp *)smp, status);
	return opa_get_smp_header_size(smp) + ALIGN(access.len, 8);
}

/* Tell the subnet manager that the node has a new description. The trap is sent once. */
void softhca_opa_description_changed(struct iba_softhca_port *port)
{
	const struct iba_softhca_port_config *config = &port->end.config;
	struct {
		struct ib_mad_hdr hdr;
		__be64 mkey;
		struct local_change_notice notice;
	} trap = {
		.hdr.base_version = OPA_MGMT_BASE_VERSION,
		.hdr.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.hdr.class_version = OPA_SM_CLASS_VERSION,
		.hdr.method = IB_MGMT_METHOD_TRAP,
		.hdr.tid = cpu_to_be64(++port->opa_sma->trap_tid),
		.hdr.attr_id = IB_SMP_ATTR_NOTICE,
		.notice.generic_type = NOTICE_GENERIC_INFO,
		.notice.producer = { 0, 0, RDMA_NODE_IB_CA },
		.notice.trap = cpu_to_be16(TRAP_LOCAL_CHANGE),
		.notice.issuer_lid = cpu_to_be32(config->lid),
		.notice.lid = cpu_to_be32(config->lid),
		.notice.cap_mask = cpu_to_be32(port->end.cap_mask),
		.notice.changes = cpu_to_be16(CHANGED_DESCRIPTION),
	};
	struct iba_softhca_packet packet = {
		.from = port,
		.slid = config->lid,
		.dlid = config->sm_lid,
		.pkey = IB_DEFAULT_PKEY_PARTIAL,
		.len = sizeof(trap),
		.data = &trap,
	};

	softhca_hfi1_smp(&packet);
}
