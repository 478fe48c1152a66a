/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A MAD as a record of a pcap file.
 */
#ifndef _GSI_BASE_PCAP_H
#define _GSI_BASE_PCAP_H

#include <linux/ktime.h>

#include "gsi/base/wire.h"

/* The longest MAD, and room for all that surrounds it. */
#define IBA_PCAP_RECORD_MAX	(STL_MAD_BLOCK_SIZE + 128)

/**
 * struct iba_pcap_packet - a MAD, and what is known of its packet's headers
 * @port_guid: the local port
 * @sent: it leaves there, rather than arrives
 * @slid: the source LID
 * @dlid: the destination LID
 * @sl: the service level
 * @has_grh: there is a @grh
 * @grh: its version, length and next header are ignored
 * @pkey: the P_Key
 * @from_qp: the source queue pair
 * @to_qp: the destination queue pair
 * @mad: in wire order
 * @length: of @mad, from 0 to STL_MAD_BLOCK_SIZE
 */
struct iba_pcap_packet {
	u64 port_guid;
	bool sent;
	u32 slid;
	u32 dlid;
	u8 sl;
	bool has_grh;
	struct ib_grh grh;
	u16 pkey;
	u32 from_qp;
	u32 to_qp;
	const void *mad;
	u32 length;
};

u32 iba_pcap_write_header(void *to);
u32 iba_pcap_record_size(const struct iba_pcap_packet *packet);
void iba_pcap_write_record(void *to, const struct iba_pcap_packet *packet, ktime_t time, u16 lost);

#endif /* _GSI_BASE_PCAP_H */
