/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Exchanges between iba_gsi and the kernel's own RMPP, over any kind of link.
 */
#ifndef IBA_KUNIT_LINUX_PEER_H
#define IBA_KUNIT_LINUX_PEER_H

#include "rig.h"

/* The segments that a Linux receiver grants at a time. */
#define IBA_LINUX_WINDOW	64
#define IBA_LINUX_RETRIES	8
#define IBA_LONGEST		(IBA_SLOW_KERNEL ? SZ_64K : SZ_1M)
/* Stands for a length: the message is one MAD without RMPP. */
#define IBA_PLAIN		U32_MAX

/**
 * struct iba_place - where one end is
 * @guid: its port
 * @device: the device of that port
 * @lid: its LID
 * @gid: its GID, if packets are to have a GRH
 */
struct iba_place {
	u64 guid;
	struct ib_device *device;
	u32 lid;
	const union ib_gid *gid;
};

/**
 * struct iba_pair - a consumer and a Linux agent, each of which answers the other
 * @here: where the consumer is
 * @there: where the agent is
 * @opa: use base version 0x80
 * @ours: the consumer
 * @theirs: the agent
 * @exchanges: those begun. Each has its number as TID and seed.
 */
struct iba_pair {
	struct iba_place here;
	struct iba_place there;
	bool opa;
	struct iba_rig_consumer *ours;
	struct iba_rig_peer *theirs;
	u32 exchanges;
};

static inline struct iba_place iba_place_of(struct iba_rig *rig, unsigned int node)
{
	return (struct iba_place){
		.guid = iba_rig_guid(rig, node),
		.device = iba_softhca_device(rig->fabric, node),
		.lid = iba_rig_lid(rig, node),
	};
}

/* Fills in a pair that has its places. Messages have up to @longest bytes of data. */
static inline void iba_pair_open(struct iba_pair *pair, struct iba_rig *rig, u8 mgmt_class,
				 u32 longest, u32 elements)
{
	pair->ours = iba_rig_consumer(rig, mgmt_class, .flags = GSI_REGISTER_RESPONDER, .sar = true,
				      .port_guid = pair->here.guid, .reply = true,
				      .elements = elements,
				      .buffer_size = IBA_HEADERS_MAX + max(longest, 256U));
	pair->theirs = iba_rig_peer(rig, 0, mgmt_class, .device = pair->there.device,
				    .methods = { MMTHD_GET, MMTHD_SET, SUBN_ADM_GETMULTI },
				    .rmpp = true, .reply = true,
				    .reply_retries = IBA_LINUX_RETRIES);
}

static inline u32 iba_pair_segment(const struct iba_pair *pair)
{
	return (pair->opa ? STL_MAD_BLOCK_SIZE : IB_MAD_BLOCK_SIZE) - pair->ours->class.data_offset;
}

static inline void iba_pair_answer_with(struct iba_pair *pair, u32 length)
{
	pair->ours->config.reply_rmpp = length != IBA_PLAIN;
	pair->ours->config.reply_length = length != IBA_PLAIN ? length : 0;
	pair->theirs->config.reply_rmpp = pair->ours->config.reply_rmpp;
	pair->theirs->config.reply_length = pair->ours->config.reply_length;
}

static inline void iba_address_to(IBT_DGRM_ELEMENT *dgrm, const struct iba_place *from,
				  const struct iba_place *to)
{
	dgrm->PortGuid = from->guid;
	dgrm->RemoteLID = to->lid;
	dgrm->GlobalRoute = !!to->gid;
	if (to->gid)
		dgrm->GRHInfo = (IB_GLOBAL_ROUTE_INFO){ iba_host_gid(to->gid), .HopLimit = 64 };
}

/* Outside class SA it is a Set, whose response and its ACKs have other methods. */
static inline void iba_pair_ask(struct iba_pair *pair, bool we_ask, u32 length)
{
	bool sa = pair->ours->class.mgmt_class == MCLASS_SUBN_ADM;
	const struct iba_rig_mad mad = {
		.tid = pair->exchanges,
		.seed = pair->exchanges,
		.dlid = pair->here.lid,
		.dgid = pair->here.gid,
		.method = sa ? SUBN_ADM_GETMULTI : MMTHD_SET,
		.rmpp = length != IBA_PLAIN,
		.length = length != IBA_PLAIN ? length : 0,
		.opa = pair->opa,
		.timeout_ms = 5 * IBA_TEST_TIMEOUT_MS,
		.retries = IBA_LINUX_RETRIES,
	};
	IBT_DGRM_ELEMENT *dgrm;

	pair->exchanges++;
	if (!we_ask) {
		iba_rig_peer_send_or_abort(pair->theirs, &mad);
		return;
	}
	dgrm = iba_rig_dgrm_or_abort(pair->ours, &mad);
	iba_address_to(dgrm, &pair->here, &pair->there);
	iba_post_dgrm(pair->ours, dgrm);
}

/* Whoever asks, each end sends one message in an exchange and receives one. */
static inline void iba_pair_wait(struct iba_pair *pair)
{
	struct kunit *test = pair->ours->rig->test;

	IBA_ASSERT_COUNT(test, &pair->ours->log.count, pair->exchanges);
	IBA_ASSERT_COUNT(test, &pair->theirs->log.count, pair->exchanges);
	IBA_ASSERT_COUNT(test, &pair->ours->completions, pair->exchanges);
	IBA_ASSERT_COUNT(test, &pair->ours->statuses[FSUCCESS], pair->exchanges);
	IBA_ASSERT_COUNT(test, &pair->theirs->sent, pair->exchanges);
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->theirs->failed), 0);
}

static inline void iba_pair_expect(struct iba_pair *pair, const struct iba_rig_message *message,
				   u32 seed, u32 length)
{
	struct kunit *test = pair->ours->rig->test;

	if (length == IBA_PLAIN)
		length = IB_MAD_BLOCK_SIZE - pair->ours->class.data_offset;
	iba_expect_data(test, message, seed, length);
	KUNIT_EXPECT_EQ(test, message->elements, DIV_ROUND_UP(length, iba_pair_segment(pair)) ?: 1);
	KUNIT_EXPECT_EQ(test, message->common.BaseVersion,
			pair->opa ? STL_BASE_VERSION : IB_BASE_VERSION);
}

static inline void iba_pair_exchange(struct iba_pair *pair, bool we_ask, u32 request, u32 response)
{
	u32 n = pair->exchanges;

	iba_pair_answer_with(pair, response);
	iba_pair_ask(pair, we_ask, request);
	iba_pair_wait(pair);
	iba_pair_expect(pair, iba_rig_message(&pair->ours->log, n), n, we_ask ? response : request);
	iba_pair_expect(pair, iba_rig_message(&pair->theirs->log, n), n,
			we_ask ? request : response);
}

/* Each end asks in turn, with a segmented request, a segmented response, and both. */
static inline void iba_pair_try_length(struct iba_pair *pair, u32 length)
{
	int we_ask;

	for (we_ask = 0; we_ask < 2; we_ask++) {
		iba_pair_exchange(pair, we_ask, length, IBA_PLAIN);
		iba_pair_exchange(pair, we_ask, IBA_PLAIN, length);
		iba_pair_exchange(pair, we_ask, length, length);
	}
}

/*
 * @least is the finest step within one segment. The first segment goes alone, so a
 * Linux receiver's first window ends a segment later than its size.
 */
static inline void iba_pair_try_lengths(struct iba_pair *pair, u32 least)
{
	u32 segment = iba_pair_segment(pair), window = IBA_LINUX_WINDOW * segment;
	const u32 lengths[] = {
		0, least, segment - least, segment, segment + 1, window - 1, window, window + 1,
		window + segment + 1,
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++)
		iba_pair_try_length(pair, lengths[i]);
}

/* Two messages of four segments, with their ACKs, are at least this many packets. */
#define IBA_LOSSY_SEGMENTS	4
#define IBA_LOSSY_PACKETS	12
#define IBA_LOSSY_EXCHANGES	(4 * IBA_LOSSY_PACKETS)

struct iba_losses {
	atomic_t seen[IBA_LOSSY_EXCHANGES];
	atomic_t lost;
};

/*
 * Any context. Each exchange loses another of its packets, and half of them a
 * second one. A Linux sender takes 2 s over each loss, so they all run at once.
 */
static inline bool iba_losses_take(struct iba_losses *losses, const struct ib_mad_hdr *mad)
{
	u32 exchange = be32_to_cpu(mad->attr_mod), victim = exchange / 4, packet;

	if (exchange >= IBA_LOSSY_EXCHANGES)
		return false;
	packet = atomic_fetch_inc(&losses->seen[exchange]);
	if (packet != victim && !(exchange & 2 && packet == victim + 1))
		return false;
	atomic_inc(&losses->lost);
	return true;
}

/* On a link that asks iba_losses_take() about each packet. */
static inline void iba_pair_try_losses(struct iba_pair *pair, struct iba_losses *losses)
{
	u32 length = IBA_LOSSY_SEGMENTS * iba_pair_segment(pair) - 8, i;
	struct iba_rig_log *logs[] = { &pair->ours->log, &pair->theirs->log };
	struct kunit *test = pair->ours->rig->test;
	unsigned int end;

	iba_pair_answer_with(pair, length);
	for (i = 0; i < IBA_LOSSY_EXCHANGES; i++)
		iba_pair_ask(pair, i & 1, length);
	iba_pair_wait(pair);

	for (end = 0; end < ARRAY_SIZE(logs); end++) {
		u64 found = 0;

		for (i = 0; i < IBA_LOSSY_EXCHANGES; i++) {
			const struct iba_rig_message *message = iba_rig_message(logs[end], i);
			u32 seed = message->common.AttributeModifier % IBA_LOSSY_EXCHANGES;

			iba_pair_expect(pair, message, seed, length);
			found |= BIT_ULL(seed);
		}
		KUNIT_EXPECT_EQ(test, hweight64(found), IBA_LOSSY_EXCHANGES);
	}
	KUNIT_EXPECT_GT(test, atomic_read(&losses->lost), IBA_LOSSY_EXCHANGES);
	kunit_info(test, "%d packets lost\n", atomic_read(&losses->lost));
}

#endif /* IBA_KUNIT_LINUX_PEER_H */
