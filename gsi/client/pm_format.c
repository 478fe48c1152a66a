// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The attributes that hold a port's counters, and the order in which they are read.
 *
 * An Omni-Path agent has all of them in PortStatus. An InfiniBand agent first says in
 * ClassPortInfo which it keeps. PortCounters has narrow ones. PortCountersExtended,
 * if there is one, has wide ones for the traffic, and on newer ports for the errors
 * too. Then PortCounters is not needed.
 */
#include <linux/export.h>
#include <rdma/ib_pma.h>

#include "gsi/client/pm_format.h"

/* In ClassPortInfo. The kernel has names for the other bits. */
#define CAP_QP1_DROPPED		cpu_to_be16(BIT(15))
#define CAP2_WIDE_ERRORS	BIT(1)

#define ATTR_PORT_COUNTERS	0x0012
#define ATTR_PORT_COUNTERS_EXT	0x001d
#define OPA_ATTR_PORT_STATUS	0x0040
#define OPA_ONE_PORT		BIT(24)
/* The port's number, and a mask of the lanes whose own counters are wanted. */
#define OPA_PORT_STATUS_REQUEST	8

enum pma_step { PMA_CLASS_PORT_INFO, PMA_COUNTERS, PMA_COUNTERS_EXT, PMA_OPA_PORT_STATUS };

/* What an InfiniBand agent may have. */
enum pma_feature {
	PMA_EXTENDED	= BIT(0),
	PMA_CASTS	= BIT(1),
	PMA_WIDE_ERRORS	= BIT(2),
	PMA_XMIT_WAIT	= BIT(3),
	PMA_QP1_DROPPED	= BIT(4),
};

/**
 * struct pma_field - where an attribute has a counter
 * @counter: an &enum iba_pm_counter
 * @byte: its first byte
 * @bits: its width
 * @needs: the &enum pma_feature without which those bits are reserved
 * @shift: the bits of its last byte that are not its own
 */
struct pma_field {
	u8 counter;
	u8 byte;
	u8 bits;
	u8 needs;
	u8 shift;
};

static const struct pma_field port_counters[] = {
	{ IBA_PM_SYMBOL_ERRORS,			4, 16 },
	{ IBA_PM_LINK_ERROR_RECOVERY,		6, 8 },
	{ IBA_PM_LINK_DOWNED,			7, 8 },
	{ IBA_PM_RCV_ERRORS,			8, 16 },
	{ IBA_PM_RCV_REMOTE_PHYSICAL_ERRORS,	10, 16 },
	{ IBA_PM_RCV_SWITCH_RELAY_ERRORS,	12, 16 },
	{ IBA_PM_XMIT_DISCARDS,			14, 16 },
	{ IBA_PM_XMIT_CONSTRAINT_ERRORS,	16, 8 },
	{ IBA_PM_RCV_CONSTRAINT_ERRORS,		17, 8 },
	{ IBA_PM_LOCAL_LINK_INTEGRITY_ERRORS,	19, 4, .shift = 4 },
	{ IBA_PM_EXCESSIVE_BUFFER_OVERRUNS,	19, 4 },
	{ IBA_PM_QP1_DROPPED,			20, 16, PMA_QP1_DROPPED },
	{ IBA_PM_VL15_DROPPED,			22, 16 },
	{ IBA_PM_XMIT_DATA,			24, 32 },
	{ IBA_PM_RCV_DATA,			28, 32 },
	{ IBA_PM_XMIT_PKTS,			32, 32 },
	{ IBA_PM_RCV_PKTS,			36, 32 },
	{ IBA_PM_XMIT_WAIT,			40, 32, PMA_XMIT_WAIT },
	{}
};

static const struct pma_field port_counters_ext[] = {
	{ IBA_PM_XMIT_DATA,			8, 64 },
	{ IBA_PM_RCV_DATA,			16, 64 },
	{ IBA_PM_XMIT_PKTS,			24, 64 },
	{ IBA_PM_RCV_PKTS,			32, 64 },
	{ IBA_PM_UNICAST_XMIT_PKTS,		40, 64, PMA_CASTS },
	{ IBA_PM_UNICAST_RCV_PKTS,		48, 64, PMA_CASTS },
	{ IBA_PM_MULTICAST_XMIT_PKTS,		56, 64, PMA_CASTS },
	{ IBA_PM_MULTICAST_RCV_PKTS,		64, 64, PMA_CASTS },
	{ IBA_PM_SYMBOL_ERRORS,			72, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_LINK_ERROR_RECOVERY,		80, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_LINK_DOWNED,			88, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_RCV_ERRORS,			96, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_RCV_REMOTE_PHYSICAL_ERRORS,	104, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_RCV_SWITCH_RELAY_ERRORS,	112, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_XMIT_DISCARDS,			120, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_XMIT_CONSTRAINT_ERRORS,	128, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_RCV_CONSTRAINT_ERRORS,		136, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_LOCAL_LINK_INTEGRITY_ERRORS,	144, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_EXCESSIVE_BUFFER_OVERRUNS,	152, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_VL15_DROPPED,			160, 64, PMA_WIDE_ERRORS },
	{ IBA_PM_XMIT_WAIT,			168, 64, PMA_WIDE_ERRORS | PMA_XMIT_WAIT },
	{ IBA_PM_QP1_DROPPED,			176, 64, PMA_WIDE_ERRORS | PMA_QP1_DROPPED },
	{}
};

static const struct pma_field opa_port_status[] = {
	{ IBA_PM_XMIT_DATA,			8, 64 },
	{ IBA_PM_RCV_DATA,			16, 64 },
	{ IBA_PM_XMIT_PKTS,			24, 64 },
	{ IBA_PM_RCV_PKTS,			32, 64 },
	{ IBA_PM_MULTICAST_XMIT_PKTS,		40, 64 },
	{ IBA_PM_MULTICAST_RCV_PKTS,		48, 64 },
	{ IBA_PM_XMIT_WAIT,			56, 64 },
	{ IBA_PM_CONGESTION_DISCARDS,		64, 64 },
	{ IBA_PM_RCV_FECN,			72, 64 },
	{ IBA_PM_RCV_BECN,			80, 64 },
	{ IBA_PM_XMIT_TIME_CONG,		88, 64 },
	{ IBA_PM_XMIT_WASTED_BW,		96, 64 },
	{ IBA_PM_XMIT_WAIT_DATA,		104, 64 },
	{ IBA_PM_RCV_BUBBLE,			112, 64 },
	{ IBA_PM_MARK_FECN,			120, 64 },
	{ IBA_PM_RCV_CONSTRAINT_ERRORS,		128, 64 },
	{ IBA_PM_RCV_SWITCH_RELAY_ERRORS,	136, 64 },
	{ IBA_PM_XMIT_DISCARDS,			144, 64 },
	{ IBA_PM_XMIT_CONSTRAINT_ERRORS,	152, 64 },
	{ IBA_PM_RCV_REMOTE_PHYSICAL_ERRORS,	160, 64 },
	{ IBA_PM_LOCAL_LINK_INTEGRITY_ERRORS,	168, 64 },
	{ IBA_PM_RCV_ERRORS,			176, 64 },
	{ IBA_PM_EXCESSIVE_BUFFER_OVERRUNS,	184, 64 },
	{ IBA_PM_FM_CONFIG_ERRORS,		192, 64 },
	{ IBA_PM_LINK_ERROR_RECOVERY,		200, 32 },
	{ IBA_PM_LINK_DOWNED,			204, 32 },
	{ IBA_PM_UNCORRECTABLE_ERRORS,		208, 8 },
	{}
};

#define IB_DATA		offsetof(struct ib_pma_mad, data)
#define OPA_DATA	sizeof(MAD_COMMON)

/* By step. @data is where the attribute starts in a MAD, and @size how much of it is read. */
static const struct pma_attribute {
	u16 id;
	u8 data;
	u8 size;
	const struct pma_field *fields;
} attributes[] = {
	[PMA_CLASS_PORT_INFO] = { MCLASS_ATTRIB_ID_CLASS_PORT_INFO, IB_DATA,
				 sizeof(struct ib_class_port_info) },
	[PMA_COUNTERS] = { ATTR_PORT_COUNTERS, IB_DATA, 44, port_counters },
	[PMA_COUNTERS_EXT] = { ATTR_PORT_COUNTERS_EXT, IB_DATA, 184, port_counters_ext },
	[PMA_OPA_PORT_STATUS] = { OPA_ATTR_PORT_STATUS, OPA_DATA, 209, opa_port_status },
};

static_assert(IBA_PM_COUNTERS <= 64);

void iba_pm_format_begin(struct iba_pm_read *read, bool opa)
{
	read->step = opa ? PMA_OPA_PORT_STATUS : PMA_CLASS_PORT_INFO;
	read->features = 0;
	read->data_unit = opa ? 8 : 4;
	read->extended = opa;
}

/* Writes the next request, in the byte order of a post, and returns its length. */
u32 iba_pm_format_request(const struct iba_pm_read *read, struct iba_pm_request *request)
{
	*request = (struct iba_pm_request){
		.common.mr.AsReg8 = MMTHD_GET,
		.common.AttributeID = attributes[read->step].id,
	};
	if (read->step == PMA_OPA_PORT_STATUS) {
		MAD_SET_VERSION_INFO(request, STL_BASE_VERSION, MCLASS_PERF, OPA_SM_CLASS_VERSION);
		request->common.AttributeModifier = OPA_ONE_PORT;
		request->data[0] = read->port_num;
		return OPA_DATA + OPA_PORT_STATUS_REQUEST;
	}

	MAD_SET_VERSION_INFO(request, IB_BASE_VERSION, MCLASS_PERF, IBA_PM_CLASS_VERSION);
	if (read->step != PMA_CLASS_PORT_INFO)
		request->data[IB_DATA - sizeof(MAD_COMMON) +
			      offsetof(struct ib_pma_portcounters, port_select)] = read->port_num;
	return sizeof(*request);
}

static u8 pma_features(const u8 *data)
{
	struct ib_class_port_info info;
	u8 features = 0;

	memcpy(&info, data, sizeof(info));
	if (info.capability_mask & IB_PMA_CLASS_CAP_EXT_WIDTH)
		features |= PMA_EXTENDED | PMA_CASTS;
	if (info.capability_mask & IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF)
		features |= PMA_EXTENDED;
	if (features && ib_get_cpi_capmask2(&info) & CAP2_WIDE_ERRORS)
		features |= PMA_WIDE_ERRORS;
	if (info.capability_mask & IB_PMA_CLASS_CAP_XMIT_WAIT)
		features |= PMA_XMIT_WAIT;
	if (info.capability_mask & CAP_QP1_DROPPED)
		features |= PMA_QP1_DROPPED;
	return features;
}

/* A wide counter replaces the narrow one that was read before it. */
static void pma_take_field(struct iba_pm_read *read, const struct pma_field *field, const u8 *data)
{
	u64 highest = U64_MAX >> (64 - field->bits), bit = BIT_ULL(field->counter), value = 0;
	unsigned int i;

	if (field->needs & ~read->features)
		return;
	for (i = 0; i < DIV_ROUND_UP(field->bits, 8); i++)
		value = value << 8 | data[field->byte + i];
	value = value >> field->shift & highest;

	read->value[field->counter] = value;
	read->valid |= bit;
	read->saturated = value == highest ? read->saturated | bit : read->saturated & ~bit;
}

/* Returns FPENDING if another request must follow, and else the outcome. */
FSTATUS iba_pm_format_answer(struct iba_pm_read *read, const MAD *mad, u32 length)
{
	const struct pma_attribute *attribute = &attributes[read->step];
	const u8 *data = (const u8 *)mad + attribute->data;
	const struct pma_field *field;

	if (length < sizeof(MAD_COMMON))
		return FERROR;
	read->mad_status = mad->common.u.NS.Status;
	if (read->mad_status.AsReg16 || mad->common.AttributeID != attribute->id ||
	    length < attribute->data + attribute->size)
		return FERROR;

	if (read->step == PMA_CLASS_PORT_INFO) {
		read->features = pma_features(data);
		read->extended = read->features & PMA_EXTENDED;
		read->step = read->features & PMA_WIDE_ERRORS ? PMA_COUNTERS_EXT : PMA_COUNTERS;
		return FPENDING;
	}
	for (field = attribute->fields; field->bits; field++)
		pma_take_field(read, field, data);
	if (read->step == PMA_COUNTERS && read->extended) {
		read->step = PMA_COUNTERS_EXT;
		return FPENDING;
	}
	return FSUCCESS;
}

/**
 * iba_pm_counter_name() - name a counter
 * @counter: the counter
 *
 * Context: Any.
 * Return: Its name as perfquery prints it, such as "PortXmitData", or as Omni-Path has
 * it if InfiniBand has none. NULL if there is no such counter.
 */
const char *iba_pm_counter_name(enum iba_pm_counter counter)
{
	static const char *const names[IBA_PM_COUNTERS] = {
		[IBA_PM_XMIT_DATA] = "PortXmitData",
		[IBA_PM_RCV_DATA] = "PortRcvData",
		[IBA_PM_XMIT_PKTS] = "PortXmitPkts",
		[IBA_PM_RCV_PKTS] = "PortRcvPkts",
		[IBA_PM_UNICAST_XMIT_PKTS] = "PortUnicastXmitPkts",
		[IBA_PM_UNICAST_RCV_PKTS] = "PortUnicastRcvPkts",
		[IBA_PM_MULTICAST_XMIT_PKTS] = "PortMulticastXmitPkts",
		[IBA_PM_MULTICAST_RCV_PKTS] = "PortMulticastRcvPkts",
		[IBA_PM_SYMBOL_ERRORS] = "SymbolErrorCounter",
		[IBA_PM_LINK_ERROR_RECOVERY] = "LinkErrorRecoveryCounter",
		[IBA_PM_LINK_DOWNED] = "LinkDownedCounter",
		[IBA_PM_RCV_ERRORS] = "PortRcvErrors",
		[IBA_PM_RCV_REMOTE_PHYSICAL_ERRORS] = "PortRcvRemotePhysicalErrors",
		[IBA_PM_RCV_SWITCH_RELAY_ERRORS] = "PortRcvSwitchRelayErrors",
		[IBA_PM_XMIT_DISCARDS] = "PortXmitDiscards",
		[IBA_PM_XMIT_CONSTRAINT_ERRORS] = "PortXmitConstraintErrors",
		[IBA_PM_RCV_CONSTRAINT_ERRORS] = "PortRcvConstraintErrors",
		[IBA_PM_LOCAL_LINK_INTEGRITY_ERRORS] = "LocalLinkIntegrityErrors",
		[IBA_PM_EXCESSIVE_BUFFER_OVERRUNS] = "ExcessiveBufferOverrunErrors",
		[IBA_PM_VL15_DROPPED] = "VL15Dropped",
		[IBA_PM_XMIT_WAIT] = "PortXmitWait",
		[IBA_PM_QP1_DROPPED] = "QP1Dropped",
		[IBA_PM_CONGESTION_DISCARDS] = "SwPortCongestion",
		[IBA_PM_RCV_FECN] = "PortRcvFECN",
		[IBA_PM_RCV_BECN] = "PortRcvBECN",
		[IBA_PM_XMIT_TIME_CONG] = "PortXmitTimeCong",
		[IBA_PM_XMIT_WASTED_BW] = "PortXmitWastedBW",
		[IBA_PM_XMIT_WAIT_DATA] = "PortXmitWaitData",
		[IBA_PM_RCV_BUBBLE] = "PortRcvBubble",
		[IBA_PM_MARK_FECN] = "PortMarkFECN",
		[IBA_PM_FM_CONFIG_ERRORS] = "FMConfigErrors",
		[IBA_PM_UNCORRECTABLE_ERRORS] = "UncorrectableErrors",
	};

	return (unsigned int)counter < IBA_PM_COUNTERS ? names[counter] : NULL;
}
EXPORT_SYMBOL(iba_pm_counter_name);
