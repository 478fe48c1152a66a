/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * RMPP packets: making their headers, finding them in the tap, and answering them.
 */
#ifndef IBA_KUNIT_RMPP_H
#define IBA_KUNIT_RMPP_H

#include "rig.h"

#define IBA_FIRST	IB_MGMT_RMPP_FLAG_FIRST
#define IBA_LAST	IB_MGMT_RMPP_FLAG_LAST

/* The RMPP header of a MAD on the wire, in host order. */
static inline RMPP_HEADER iba_rmpp_of(const void *mad)
{
	RMPP_HEADER header = ((const MAD_RMPP *)mad)->RmppHdr;

	BSWAP_RMPP_HEADER(&header);
	return header;
}

/* An RMPP header in host order. @value is PayloadLen or NewWindowLast. */
static inline RMPP_HEADER iba_rmpp(u8 type, u8 flags, u8 status, u32 segment, u32 value)
{
	return (RMPP_HEADER){
		.RmppVersion = RMPP_VERSION,
		.RmppType = type,
		.RmppFlags.AsReg8 = IB_MGMT_RMPP_FLAG_ACTIVE | flags,
		.RmppStatus = status,
		.u1.SegmentNum = segment,
		.u2.PayloadLen = value,
	};
}

/* The first packet from @index on with this RMPP type and segment number, or NULL. */
static inline const struct iba_rig_packet *iba_find_rmpp(struct iba_rig *rig, unsigned int index,
							 u8 type, u32 segment)
{
	for (; index < min(atomic_read_acquire(&rig->tapped), IBA_RIG_KEPT); index++) {
		const struct iba_rig_packet *packet = rig->packets[index];
		RMPP_HEADER header = packet ? iba_rmpp_of(packet->bytes) : (RMPP_HEADER){};

		if (header.RmppType == type && header.u1.SegmentNum == segment)
			return packet;
	}
	return NULL;
}

static inline const struct iba_rig_packet *iba_wait_rmpp(struct iba_rig *rig, unsigned int index,
							 u8 type, u32 segment)
{
	KUNIT_ASSERT_TRUE_MSG(rig->test, iba_test_wait(iba_find_rmpp(rig, index, type, segment)),
			      "no packet of RMPP type %u for segment %u", type, segment);
	return iba_find_rmpp(rig, index, type, segment);
}

/* Any context. Plays the receiver of @data, and answers it with an ACK, STOP or ABORT. */
static inline int iba_signal(const struct iba_softhca_packet *data, RMPP_HEADER header)
{
	struct iba_rig_response signal;
	MAD_RMPP *mad = (MAD_RMPP *)signal.bytes;

	iba_rig_response_init(&signal, data, 0);
	mad->common.mr.AsReg8 = ((const MAD *)data->data)->common.mr.AsReg8 ^ IB_MGMT_METHOD_RESP;
	mad->RmppHdr = header;
	BSWAP_RMPP_HEADER(&mad->RmppHdr);
	return iba_softhca_inject(data->from, &signal.wire);
}

static inline int iba_ack(const struct iba_softhca_packet *data, u32 segment, u32 window_last)
{
	return iba_signal(data, iba_rmpp(RMPP_TYPE_ACK, 0, 0, segment, window_last));
}

#endif /* IBA_KUNIT_RMPP_H */
