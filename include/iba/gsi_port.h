/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The local ports that the module serves, and its counters.
 */
#ifndef _IBA_GSI_PORT_H
#define _IBA_GSI_PORT_H

#include <iba/ib_gsi.h>

#define IBA_GSI_DEVICE_NAME_MAX	64

/**
 * enum iba_gsi_link - the link type of a port
 * @IBA_GSI_LINK_INFINIBAND: MADs of 256 bytes
 * @IBA_GSI_LINK_OMNI_PATH: those, and MADs of base version 0x80 up to 2048 bytes
 * @IBA_GSI_LINK_ROCE: addressed by GID alone; served only with the parameter roce=1
 */
enum iba_gsi_link {
	IBA_GSI_LINK_INFINIBAND = 1,
	IBA_GSI_LINK_OMNI_PATH = 2,
	IBA_GSI_LINK_ROCE = 3,
};

/**
 * enum iba_gsi_port_state - PortInfo:PortState, as in the kernel's enum ib_port_state
 * @IBA_GSI_PORT_DOWN: no link
 * @IBA_GSI_PORT_INIT: a link, which no subnet manager has configured yet
 * @IBA_GSI_PORT_ARMED: being brought up
 * @IBA_GSI_PORT_ACTIVE: the only state in which a post is accepted
 */
enum iba_gsi_port_state {
	IBA_GSI_PORT_DOWN = 1,
	IBA_GSI_PORT_INIT = 2,
	IBA_GSI_PORT_ARMED = 3,
	IBA_GSI_PORT_ACTIVE = 4,
};

/**
 * struct iba_gsi_port_info - a local port. All fields are in host order.
 * @guid: names the port in every other call; fixed while the port is plugged in
 * @gid: the first entry of its GID table
 * @device: the name of its device, such as "mlx5_0"
 * @port_num: its number on that device
 * @state: an &enum iba_gsi_port_state, as of the driver's latest port event
 * @link: an &enum iba_gsi_link
 * @lid: its base LID; 0 on RoCE
 * @sm_lid: the LID of the master subnet manager; 0 if there is none
 * @mad_size: the longest MAD: 256, or 2048 on Omni-Path
 * @pkey_index: the index of the management P_Key, 0xffff or else 0x7fff
 * @lmc: how many low bits of the LID are path bits
 * @sm_sl: the service level that reaches the subnet manager
 *
 * Later releases may add fields at the end.
 */
struct iba_gsi_port_info {
	u64 guid;
	IB_GID gid;
	char device[IBA_GSI_DEVICE_NAME_MAX];
	u32 port_num;
	u32 state;
	u32 link;
	u32 lid;
	u32 sm_lid;
	u32 mad_size;
	u16 pkey_index;
	u8 lmc;
	u8 sm_sl;
};

FSTATUS iba_gsi_query_ports(struct iba_gsi_port_info *ports, size_t entry_size, u32 *count);
FSTATUS iba_gsi_query_port(u64 guid, struct iba_gsi_port_info *info, size_t size);
FSTATUS iba_gsi_pkey_index(u64 port_guid, u16 pkey, u16 *index);
FSTATUS iba_gsi_pkey_at(u64 port_guid, u16 index, u16 *pkey);
FSTATUS iba_gsi_read_counter(const char *name, u64 *value);

#endif /* _IBA_GSI_PORT_H */
