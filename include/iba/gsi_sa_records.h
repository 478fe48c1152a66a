/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The subnet administrator's records as they are on the wire, and the component
 * masks that <rdma/ib_sa.h> lacks. A field that holds several of the IBA's is named
 * after them, from its most significant bits down; FIELD_GET() takes them apart.
 *
 * The iba_sa_ records are those of class version 2, which opa-fm has too, but for
 * LinkRecord. The iba_opa_ records are those of version 0x80.
 */
#ifndef _IBA_GSI_SA_RECORDS_H
#define _IBA_GSI_SA_RECORDS_H

#include <linux/bitfield.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_smi.h>
#include <rdma/opa_port_info.h>
#include <rdma/opa_smi.h>

/* IB_SA_ATTR_NODE_REC. The description is the node's own text, and need not end with a NUL. */
struct iba_sa_node_rec {
	__be16 lid;
	__be16 reserved;
	struct ib_node_info info;
	char description[64];
} __packed;

#define IBA_SA_NODE_REC_LID			IB_SA_COMP_MASK(0)
#define IBA_SA_NODE_REC_NODE_TYPE		IB_SA_COMP_MASK(4)
#define IBA_SA_NODE_REC_NUM_PORTS		IB_SA_COMP_MASK(5)
#define IBA_SA_NODE_REC_SYS_GUID		IB_SA_COMP_MASK(6)
#define IBA_SA_NODE_REC_NODE_GUID		IB_SA_COMP_MASK(7)
#define IBA_SA_NODE_REC_PORT_GUID		IB_SA_COMP_MASK(8)
#define IBA_SA_NODE_REC_DEVICE_ID		IB_SA_COMP_MASK(10)
#define IBA_SA_NODE_REC_REVISION		IB_SA_COMP_MASK(11)
#define IBA_SA_NODE_REC_LOCAL_PORT_NUM		IB_SA_COMP_MASK(12)
#define IBA_SA_NODE_REC_VENDOR_ID		IB_SA_COMP_MASK(13)
#define IBA_SA_NODE_REC_DESCRIPTION		IB_SA_COMP_MASK(14)

struct iba_opa_node_rec {
	__be32 lid;
	__be32 reserved;
	struct opa_node_info info;
	char description[64];
} __packed;

#define IBA_OPA_NODE_REC_LID			IB_SA_COMP_MASK(0)
#define IBA_OPA_NODE_REC_NODE_TYPE		IB_SA_COMP_MASK(4)
#define IBA_OPA_NODE_REC_NUM_PORTS		IB_SA_COMP_MASK(5)
#define IBA_OPA_NODE_REC_SYS_GUID		IB_SA_COMP_MASK(7)
#define IBA_OPA_NODE_REC_NODE_GUID		IB_SA_COMP_MASK(8)
#define IBA_OPA_NODE_REC_PORT_GUID		IB_SA_COMP_MASK(9)
#define IBA_OPA_NODE_REC_DEVICE_ID		IB_SA_COMP_MASK(11)
#define IBA_OPA_NODE_REC_REVISION		IB_SA_COMP_MASK(12)
#define IBA_OPA_NODE_REC_LOCAL_PORT_NUM		IB_SA_COMP_MASK(13)
#define IBA_OPA_NODE_REC_VENDOR_ID		IB_SA_COMP_MASK(14)
#define IBA_OPA_NODE_REC_DESCRIPTION		IB_SA_COMP_MASK(15)

/* IB_SA_ATTR_PORT_INFO_REC. The last four bytes of PortInfo are padding in the kernel's struct. */
struct iba_sa_port_info_rec {
	__be16 lid;
	u8 port_num;
	u8 options;
	union {
		struct ib_port_info info;
		struct {
			u8 in_info[offsetofend(struct ib_port_info, link_roundtrip_latency)];
			__be16 cap_mask2;
			u8 linkspeedext_active_supported;	/* 4 bits, 4 bits */
			u8 linkspeedext_enabled;		/* the low 5 bits */
		};
	};
} __packed;

#define IBA_SA_PORT_INFO_REC_LID		IB_SA_COMP_MASK(0)
#define IBA_SA_PORT_INFO_REC_PORT_NUM		IB_SA_COMP_MASK(1)
#define IBA_SA_PORT_INFO_REC_OPTIONS		IB_SA_COMP_MASK(2)
#define IBA_SA_PORT_INFO_REC_SM_LID		IB_SA_COMP_MASK(6)
#define IBA_SA_PORT_INFO_REC_CAP_MASK		IB_SA_COMP_MASK(7)
#define IBA_SA_PORT_INFO_REC_LINK_WIDTH_ACTIVE	IB_SA_COMP_MASK(13)
#define IBA_SA_PORT_INFO_REC_PORT_STATE		IB_SA_COMP_MASK(15)
#define IBA_SA_PORT_INFO_REC_PHYS_STATE		IB_SA_COMP_MASK(16)

/* The port's latest reasons for going down follow it. */
struct iba_opa_port_info_rec {
	__be32 lid;
	u8 port_num;
	u8 reserved[3];
	struct opa_port_info info;
} __packed;

#define IBA_OPA_PORT_INFO_REC_LID		IB_SA_COMP_MASK(0)
#define IBA_OPA_PORT_INFO_REC_PORT_NUM		IB_SA_COMP_MASK(1)
#define IBA_OPA_PORT_INFO_REC_CAP_MASK		IB_SA_COMP_MASK(3)

/* IB_SA_ATTR_LINK_REC: one for each direction of a cable. */
struct iba_sa_link_rec {
	__be16 from_lid;
	u8 from_port;
	u8 to_port;
	__be16 to_lid;
} __packed;

#define IBA_SA_LINK_REC_FROM_LID		IB_SA_COMP_MASK(0)
#define IBA_SA_LINK_REC_FROM_PORT		IB_SA_COMP_MASK(1)
#define IBA_SA_LINK_REC_TO_PORT			IB_SA_COMP_MASK(2)
#define IBA_SA_LINK_REC_TO_LID			IB_SA_COMP_MASK(3)

struct iba_opa_link_rec {
	__be32 from_lid;
	u8 from_port;
	u8 to_port;
	__be16 reserved;
	__be32 to_lid;
} __packed;

#define IBA_OPA_LINK_REC_FROM_LID		IB_SA_COMP_MASK(0)
#define IBA_OPA_LINK_REC_FROM_PORT		IB_SA_COMP_MASK(1)
#define IBA_OPA_LINK_REC_TO_PORT		IB_SA_COMP_MASK(2)
#define IBA_OPA_LINK_REC_TO_LID			IB_SA_COMP_MASK(4)

/* The MTU, rate and lifetime of a path or a group: an enum ib_sa_selector, and the value. */
#define IBA_SA_SELECTOR				GENMASK(7, 6)
#define IBA_SA_VALUE				GENMASK(5, 0)

/* IB_SA_ATTR_PATH_REC, with the masks IB_SA_PATH_REC_*. ib_sa_unpack_path() reads it too. */
struct iba_sa_path_rec {
	__be64 service_id;
	union ib_gid dgid;
	union ib_gid sgid;
	__be16 dlid;
	__be16 slid;
	__be32 raw_flow_hop;
	u8 traffic_class;
	u8 reversible_paths;
	__be16 pkey;
	__be16 qos_sl;
	u8 mtu;
	u8 rate;
	u8 packet_life_time;
	u8 preference;
	u8 reserved[6];
};

#define IBA_SA_PATH_RAW_TRAFFIC			BIT(31)
#define IBA_SA_PATH_FLOW_LABEL			GENMASK(27, 8)
#define IBA_SA_PATH_HOP_LIMIT			GENMASK(7, 0)
#define IBA_SA_PATH_REVERSIBLE			BIT(7)
#define IBA_SA_PATH_NUMB_PATH			GENMASK(6, 0)
#define IBA_SA_PATH_QOS_CLASS			GENMASK(15, 4)
#define IBA_SA_PATH_SL				GENMASK(3, 0)

/* IB_SA_ATTR_SERVICE_REC, with the masks IB_SA_SERVICE_REC_*. The name need not end with a NUL. */
struct iba_sa_service_rec {
	__be64 id;
	union ib_gid gid;
	__be16 pkey;
	__be16 reserved;
	__be32 lease;		/* seconds, or IB_DEFAULT_SERVICE_LEASE for no end */
	u8 key[16];
	char name[64];
	u8 data8[16];
	__be16 data16[8];
	__be32 data32[4];
	__be64 data64[2];
};

/* IB_SA_ATTR_MC_MEMBER_REC, with the masks IB_SA_MCMEMBER_REC_*. */
struct iba_sa_mcmember_rec {
	union ib_gid mgid;
	union ib_gid port_gid;
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 packet_life_time;
	__be32 sl_flow_hop;
	u8 scope_join_state;
	u8 proxy_join;		/* the top bit */
	u8 reserved[6];
};

#define IBA_SA_MCMEMBER_SL			GENMASK(31, 28)
#define IBA_SA_MCMEMBER_FLOW_LABEL		GENMASK(27, 8)
#define IBA_SA_MCMEMBER_HOP_LIMIT		GENMASK(7, 0)
#define IBA_SA_MCMEMBER_SCOPE			GENMASK(7, 4)
#define IBA_SA_MCMEMBER_JOIN_STATE		GENMASK(3, 0)

static_assert(sizeof(struct iba_sa_node_rec) == 108);
static_assert(sizeof(struct iba_opa_node_rec) == 116);
static_assert(sizeof(struct iba_sa_port_info_rec) == 68);
static_assert(offsetof(struct iba_sa_port_info_rec, cap_mask2) == 64);
static_assert(sizeof(struct iba_sa_link_rec) == 6);
static_assert(sizeof(struct iba_opa_link_rec) == 12);
static_assert(sizeof(struct iba_sa_path_rec) == 64);
static_assert(sizeof(struct iba_sa_service_rec) == 176);
static_assert(sizeof(struct iba_sa_mcmember_rec) == 56);

#endif /* _IBA_GSI_SA_RECORDS_H */
