// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A MAD as a record of a pcap file.
 *
 * The link type is ERF, whose header gives each packet a type of its own. So one
 * file can have packets for Wireshark's InfiniBand dissector, which takes every MAD
 * to have 256 bytes, and for its Omni-Path one, which knows base version 0x80.
 *
 * The adapter makes and strips a packet's headers, so they are rebuilt here, and
 * RoCE gets InfiniBand's. What we cannot know is 0: the lane, the PSN and the CRCs.
 */
#include <linux/math64.h>
#include <rdma/ib_pack.h>

#include "gsi/base/keys.h"
#include "gsi/base/pcap.h"

#define PCAP_MAGIC_NANOSECONDS	0xa1b23c4d
#define PCAP_LINK_ERF		197

#define ERF_TYPE_INFINIBAND	21
#define ERF_TYPE_OPA_9B		29
#define ERF_HAS_EXTENSION	0x80
#define ERF_VARYING_LENGTH	0x04
#define ERF_EXTENSION_FLOW_ID	16

#define LRH_NEXT_BTH		2
#define LRH_NEXT_GRH		3
#define GRH_VERSION		6
#define GRH_NEXT_BTH		0x1b
#define ICRC_BYTES		4
#define VCRC_BYTES		2

/* pcap's own headers are in the writer's byte order, which the magic number shows. */
struct pcap_header {
	u32 magic;
	u16 major;
	u16 minor;
	u32 reserved[2];
	u32 longest;
	u32 link;
};

struct pcap_record {
	u32 seconds;
	u32 nanoseconds;
	u32 captured;
	u32 length;
};

/* The low bits of @flags number an interface. */
struct erf_header {
	__le64 time;
	u8 type;
	u8 flags;
	__be16 record_length;
	__be16 lost;
	__be16 wire_length;
	u8 extension;
	u8 reserved[3];
	__be32 flow;
};

struct lrh {
	u8 lane_version;
	u8 sl_next;
	__be16 dlid;
	__be16 words;
	__be16 slid;
};

struct bth_deth {
	u8 opcode;
	u8 pad_version;
	__be16 pkey;
	__be32 to_qp;
	__be32 psn;
	__be32 qkey;
	__be32 from_qp;
};

static_assert(sizeof(struct pcap_record) + sizeof(struct erf_header) + sizeof(struct lrh) +
	      sizeof(struct ib_grh) + sizeof(struct bth_deth) + STL_MAD_BLOCK_SIZE + ICRC_BYTES +
	      VCRC_BYTES <= IBA_PCAP_RECORD_MAX);

/* Returns its size. */
u32 iba_pcap_write_header(void *to)
{
	*(struct pcap_header *)to = (struct pcap_header){
		.magic = PCAP_MAGIC_NANOSECONDS,
		.major = 2,
		.minor = 4,
		.longest = IBA_PCAP_RECORD_MAX,
		.link = PCAP_LINK_ERF,
	};
	return sizeof(struct pcap_header);
}

static bool is_opa(const struct iba_pcap_packet *packet)
{
	const struct ib_mad_hdr *mad = packet->mad;

	return packet->length && mad->base_version == STL_BASE_VERSION;
}

/* From the BTH to the ICRC. */
static u32 transport_size(const struct iba_pcap_packet *packet)
{
	return sizeof(struct bth_deth) + round_up(packet->length, 4) + ICRC_BYTES;
}

/* From the LRH to the ICRC. */
static u32 routed_size(const struct iba_pcap_packet *packet)
{
	return sizeof(struct lrh) + (packet->has_grh ? sizeof(struct ib_grh) : 0) +
	       transport_size(packet);
}

static u32 wire_size(const struct iba_pcap_packet *packet)
{
	return routed_size(packet) + (is_opa(packet) ? 0 : VCRC_BYTES);
}

u32 iba_pcap_record_size(const struct iba_pcap_packet *packet)
{
	return sizeof(struct pcap_record) + sizeof(struct erf_header) + wire_size(packet);
}

/* Each of these returns the end of what it has written. */
static void *write_preamble(void *to, const struct iba_pcap_packet *packet, ktime_t time, u16 lost)
{
	u32 length = sizeof(struct erf_header) + wire_size(packet), nanoseconds;
	u64 seconds = div_u64_rem(ktime_to_ns(time), NSEC_PER_SEC, &nanoseconds);
	struct erf_header *erf = to + sizeof(struct pcap_record);

	*(struct pcap_record *)to = (struct pcap_record){ seconds, nanoseconds, length, length };
	*erf = (struct erf_header){
		.time = cpu_to_le64(seconds << 32 | div_u64((u64)nanoseconds << 32, NSEC_PER_SEC)),
		.type = ERF_HAS_EXTENSION |
			(is_opa(packet) ? ERF_TYPE_OPA_9B : ERF_TYPE_INFINIBAND),
		.flags = ERF_VARYING_LENGTH | packet->sent,
		.record_length = cpu_to_be16(length),
		.lost = cpu_to_be16(lost),
		.wire_length = cpu_to_be16(wire_size(packet)),
		.extension = ERF_EXTENSION_FLOW_ID,
		.flow = cpu_to_be32(lower_32_bits(packet->port_guid)),
	};
	return erf + 1;
}

static __be16 narrow_lid(u32 lid)
{
	return lid < be16_to_cpu(IB_MULTICAST_LID_BASE) ? cpu_to_be16(lid) : IB_LID_PERMISSIVE;
}

static void *write_lrh(struct lrh *lrh, const struct iba_pcap_packet *packet)
{
	*lrh = (struct lrh){
		.sl_next = (packet->sl & 0xf) << 4 |
			   (packet->has_grh ? LRH_NEXT_GRH : LRH_NEXT_BTH),
		.dlid = narrow_lid(packet->dlid),
		.words = cpu_to_be16(routed_size(packet) / 4),
		.slid = narrow_lid(packet->slid),
	};
	return lrh + 1;
}

static void *write_grh(struct ib_grh *grh, const struct iba_pcap_packet *packet)
{
	*grh = packet->grh;
	grh->version_tclass_flow &= cpu_to_be32(GENMASK(27, 0));
	grh->version_tclass_flow |= cpu_to_be32(GRH_VERSION << 28);
	grh->paylen = cpu_to_be16(transport_size(packet));
	grh->next_hdr = GRH_NEXT_BTH;
	return grh + 1;
}

static void *write_bth_deth(struct bth_deth *headers, const struct iba_pcap_packet *packet)
{
	*headers = (struct bth_deth){
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.pad_version = (-packet->length & 3) << 4,
		.pkey = cpu_to_be16(packet->pkey),
		.to_qp = cpu_to_be32(packet->to_qp),
		.qkey = cpu_to_be32(IB_QP1_QKEY),
		.from_qp = cpu_to_be32(packet->from_qp),
	};
	return headers + 1;
}

/*
 * Writes iba_pcap_record_size() bytes, with every key blanked. @to is aligned to 8.
 * @lost is how many packets are missing before this one.
 */
void iba_pcap_write_record(void *to, const struct iba_pcap_packet *packet, ktime_t time, u16 lost)
{
	const void *end = to + iba_pcap_record_size(packet);

	to = write_preamble(to, packet, time, lost);
	to = write_lrh(to, packet);
	if (packet->has_grh)
		to = write_grh(to, packet);
	to = write_bth_deth(to, packet);
	memcpy_and_pad(to, end - to, packet->mad, packet->length, 0);
	iba_keys_blank(to, packet->length);
}
