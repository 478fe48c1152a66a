/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Bursts of posts and queries, what became of each, and hooks that play their peers.
 *
 * Each request of a burst has a number, which is its TID and its AttributeModifier.
 */
#ifndef IBA_KUNIT_BURST_H
#define IBA_KUNIT_BURST_H

#include <linux/bitmap.h>

#include "query.h"

/* Numbers are below this. */
#define BURST_MAX	50000
/* No port has this LID, nor one of the 40,000 after it. */
#define BURST_LID	0x1000
#define BURST_LIST	1000

/* Zeroed. What a hook or a callback uses must be older than its rig or consumer. */
static inline void *burst_alloc(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

static inline u32 number_of(const struct iba_softhca_packet *packet)
{
	return be32_to_cpu(((const struct ib_mad_hdr *)packet->data)->attr_mod);
}

/**
 * struct tally - has a bit for each number, so that a repeat cannot make up for a gap
 * @completed: posts that have come back
 * @succeeded: those of them with FSUCCESS
 * @answered: posts and queries whose response has come
 * @ended: queries that have had their outcome
 * @outcomes: those with each status
 * @nap_every: the receive callback sleeps once in so many calls, and long in the first
 */
struct tally {
	DECLARE_BITMAP(completed, BURST_MAX);
	DECLARE_BITMAP(succeeded, BURST_MAX);
	DECLARE_BITMAP(answered, BURST_MAX);
	atomic_t ended;
	atomic_t outcomes[FSTATUS_COUNT];
	unsigned int nap_every;
};

static inline struct tally *tally_of(struct iba_rig_consumer *consumer)
{
	return consumer->config.priv;
}

static inline u32 tally_count(const unsigned long *bits)
{
	return bitmap_weight(bits, BURST_MAX);
}

static inline void tally_mark(struct iba_rig_consumer *consumer, unsigned long *bits, u64 number)
{
	if (number >= BURST_MAX || __test_and_set_bit(number, bits))
		atomic_inc(&consumer->violations);
}

static inline void tally_answer(struct iba_rig_consumer *consumer, const MAD_COMMON *common)
{
	if (common->AttributeModifier == common->TransactionID)
		tally_mark(consumer, tally_of(consumer)->answered, common->TransactionID);
}

static inline bool tally_sent(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	for (; list; list = next_of(list)) {
		const MAD *mad = GsiDgrmGetSendMad(list);
		u64 number = mad->common.TransactionID;

		if (!MAD_IS_REQUEST(mad))
			continue;
		if (list->Element.Status == FSUCCESS)
			tally_mark(consumer, tally_of(consumer)->succeeded, number);
		tally_mark(consumer, tally_of(consumer)->completed, number);
	}
	return false;
}

static inline FSTATUS tally_receive(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
				    const struct iba_rig_message *message)
{
	unsigned int count = atomic_read(&consumer->log.count);
	unsigned int nap_every = tally_of(consumer)->nap_every;

	if (MAD_IS_RESPONSE(message))
		tally_answer(consumer, &message->common);
	if (nap_every && count % nap_every == 0)
		msleep(count ? 1 : 500);
	return FCOMPLETED;
}

static inline FSTATUS tally_outcome(void *consumer, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	if (response)
		tally_answer(consumer, &GsiDgrmGetRecvMad(response)->common);
	atomic_inc(&tally_of(consumer)->outcomes[status]);
	atomic_inc_return_release(&tally_of(consumer)->ended);
	return FCOMPLETED;
}

/* In a consumer's configuration. */
#define TALLIED(test)								\
	.priv = burst_alloc(test, sizeof(struct tally)), .on_sent = tally_sent,	\
	.on_receive = tally_receive

static inline struct iba_rig_consumer *burst_client(struct iba_rig *rig, u8 mgmt_class,
						    u32 elements)
{
	return iba_rig_consumer(rig, mgmt_class, TALLIED(rig->test), .elements = elements,
				.buffer_size = IB_MAD_BLOCK_SIZE);
}

/* The request with this index, in a burst that starts with @mad and goes to @lids LIDs in turn. */
static inline struct iba_rig_mad burst_mad(struct iba_rig_mad mad, u32 lids, u32 index)
{
	mad.method = mad.method ?: MMTHD_GET;
	mad.dlid += index % lids;
	mad.tid += index;
	mad.seed = mad.tid;
	return mad;
}

static inline void burst_post(struct iba_rig_consumer *consumer, u32 count, u32 lids,
			      struct iba_rig_mad first)
{
	IBT_DGRM_ELEMENT *list = NULL, *last = NULL, *dgrm;
	u32 i;

	for (i = 0; i < count; i++, last = dgrm) {
		const struct iba_rig_mad mad = burst_mad(first, lids, i);

		dgrm = iba_rig_dgrm_or_abort(consumer, &mad);
		if (list)
			link_to(last, dgrm);
		list = list ?: dgrm;
		if ((i + 1) % BURST_LIST && i + 1 < count)
			continue;
		iba_post_dgrm(consumer, list);
		list = NULL;
		cond_resched();
	}
}

static inline void burst_query(struct iba_rig_consumer *consumer, u32 count, u32 lids,
			       const struct iba_gsi_query_attr *attr, struct iba_rig_mad first)
{
	FSTATUS status = FSUCCESS;
	u32 i, id;

	for (i = 0; i < count && status == FSUCCESS; i++) {
		const struct iba_rig_mad mad = burst_mad(first, lids, i);
		IBT_DGRM_ELEMENT *request = iba_rig_dgrm_or_abort(consumer, &mad);

		status = iba_gsi_query_start(consumer->service, request, attr, tally_outcome,
					     consumer, &id);
		iba_gsi_dgrm_pool_put(request);
		cond_resched();
	}
	IBA_RIG_ASSERT_OK(consumer->rig->test, status);
}

/* These end in the initialisers of the first request. The default is a Get with the number 0. */
#define post_burst(consumer, count, lids, ...) \
	burst_post(consumer, count, lids, (struct iba_rig_mad){ __VA_ARGS__ })
#define query_burst(consumer, count, lids, attr, ...) \
	burst_query(consumer, count, lids, attr, (struct iba_rig_mad){ __VA_ARGS__ })

/* The consumer has posted @count requests, and has answered @replies itself. */
static inline void expect_all_answered(struct iba_rig_consumer *consumer, u32 count, u32 replies)
{
	struct kunit *test = consumer->rig->test;

	IBA_ASSERT_COUNT(test, &consumer->log.count, count + replies);
	IBA_ASSERT_COUNT(test, &consumer->statuses[FSUCCESS], count + replies);
	KUNIT_EXPECT_EQ(test, tally_count(tally_of(consumer)->answered), count);
	KUNIT_EXPECT_EQ(test, atomic_read(&consumer->log.corrupt), 0);
}

/* Waits for the consumer's queries, which must have ended in these two ways. */
static inline void expect_outcomes(struct iba_rig_consumer *consumer, u32 answered, u32 timed_out)
{
	struct kunit *test = consumer->rig->test;
	struct tally *tally = tally_of(consumer);

	IBA_ASSERT_COUNT(test, &tally->ended, answered + timed_out);
	KUNIT_EXPECT_EQ(test, tally_count(tally_of(consumer)->answered), answered);
	KUNIT_EXPECT_EQ(test, atomic_read(&tally->outcomes[FTIMEOUT]), timed_out);
}

static inline enum iba_softhca_verdict answer_all(void *unused, struct iba_softhca_packet *packet)
{
	iba_rig_answer(packet, 0);
	return IBA_SOFTHCA_DROP;
}

/* Answers that the test gives when it chooses, in the order of their requests. */
struct held {
	atomic_t count;
	u32 size;
	struct iba_rig_response responses[];
};

static inline struct held *held_create(struct kunit *test, u32 size)
{
	struct held *held = burst_alloc(test, struct_size(held, responses, size));

	held->size = size;
	return held;
}

static inline enum iba_softhca_verdict hold_answers(void *context,
						    struct iba_softhca_packet *packet)
{
	struct held *held = context;

	iba_rig_response_init(&held->responses[atomic_read(&held->count) % held->size], packet, 0);
	atomic_inc_return_release(&held->count);
	return IBA_SOFTHCA_DROP;
}

/* Waits for the request with this index. Its answer must find a buffer. */
static inline void held_release(struct kunit *test, struct held *held, u32 index)
{
	const struct iba_softhca_packet *wire = &held->responses[index % held->size].wire;

	KUNIT_ASSERT_TRUE_MSG(test, iba_test_wait(atomic_read_acquire(&held->count) > index),
			      "request %u was never sent", index);
	KUNIT_ASSERT_EQ_MSG(test, iba_softhca_inject(wire->from, wire), 0, "answer %u", index);
}

/* Stalls a port at its packet number @at, from 1. That holds a burst still in mid-flight. */
struct pause {
	atomic_t packets;
	u32 at;
};

/* For a hook to call with each packet. */
static inline void pause_count(struct pause *pause, const struct iba_softhca_packet *packet)
{
	if (atomic_read(&pause->packets) + 1 == pause->at)
		iba_softhca_stall(packet->from, true);
	atomic_inc_return_release(&pause->packets);
}

static inline void pause_wait(struct kunit *test, struct pause *pause)
{
	iba_rig_wait_count(test, &pause->packets, pause->at);
	KUNIT_ASSERT_GE(test, atomic_read(&pause->packets), pause->at);
}

#endif /* IBA_KUNIT_BURST_H */
