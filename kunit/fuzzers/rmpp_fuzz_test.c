// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The two state machines of RMPP: each against wild input and a naive model,
 * then against each other over a link that loses, repeats and reorders.
 */
#include <linux/bitmap.h>

#include "gsi/rmpp/rmpp_rx.c"
#include "gsi/rmpp/rmpp_tx.c"

#include "kunit/support/fuzz.h"

#define MAX_SEGMENTS	300
/* A receiver that is never shown a Last flag is left at MAX_SEGMENTS. */
#define MODEL_SEGMENTS	(MAX_SEGMENTS + IBA_RMPP_REACH)
#define LINK_PACKETS	256
/* Nothing here allocates or waits, so a little of the time goes far. */
#define SHARES		50

/* Cheap while it holds, which KUnit's own macros are not under lockdep. */
#define HOLDS(test, condition)					\
	do {							\
		if (!(condition))				\
			KUNIT_FAIL(test, "not " #condition);	\
	} while (0)

struct rx_model {
	DECLARE_BITMAP(have, MODEL_SEGMENTS);
	u32 highest;
	u32 last;
};

static u32 model_received(const struct rx_model *model)
{
	return find_next_zero_bit(model->have, MODEL_SEGMENTS, 1) - 1;
}

static enum iba_rmpp_verdict model_check(const struct rx_model *model, u32 window_last, u32 segment,
					 bool last)
{
	if (segment <= model_received(model))
		return IBA_RMPP_OLD;
	if (segment > window_last)
		return IBA_RMPP_OUTSIDE;
	if (test_bit(segment, model->have))
		return IBA_RMPP_HELD;
	if (model->last && segment > model->last)
		return IBA_RMPP_BAD_END;
	return last && segment < model->highest ? IBA_RMPP_BAD_END : IBA_RMPP_NEW;
}

static void receive_one(struct iba_fuzz *fuzz, struct iba_rmpp_rx *rx, struct rx_model *model,
			u64 *verdicts)
{
	u32 segment = rx->received + 1, window_last = rx->window_last;
	bool last = iba_fuzz_one_in(fuzz, 100), ack;
	struct kunit *test = fuzz->test;
	enum iba_rmpp_verdict verdict;

	if (iba_fuzz_one_in(fuzz, 2))
		segment = iba_fuzz_wild(fuzz, iba_fuzz_pick(fuzz, segment, model->highest + 1) +
					iba_fuzz_below(fuzz, 8));
	verdict = iba_rmpp_rx_check(rx, segment, last);
	HOLDS(test, verdict == model_check(model, window_last, segment, last));
	verdicts[verdict]++;

	ack = verdict == IBA_RMPP_OLD && iba_rmpp_rx_repeat(rx, segment);
	if (verdict == IBA_RMPP_NEW && segment < MODEL_SEGMENTS) {
		__set_bit(segment, model->have);
		model->highest = max(model->highest, segment);
		model->last = last ? segment : model->last;
		ack = iba_rmpp_rx_add(rx, segment, last);
		/* Or else the sender would have to time out. */
		HOLDS(test, ack || !(last || rx->received == window_last));
	}
	if (ack)
		iba_rmpp_rx_ack(rx, 1 + iba_fuzz_below(fuzz, IBA_RMPP_WINDOW),
				iba_fuzz_pick(fuzz, 1, IBA_RMPP_WINDOW, IBA_RMPP_REACH));

	HOLDS(test, rx->received == model_received(model));
	HOLDS(test, iba_rmpp_rx_complete(rx) == (model->last && rx->received == model->last));
	HOLDS(test, rx->window_last >= window_last);
	HOLDS(test, rx->window_last - model->highest <= IBA_RMPP_WINDOW);
	HOLDS(test, rx->window_last - rx->received <= IBA_RMPP_REACH);
	HOLDS(test, rx->window_last > rx->received || iba_rmpp_rx_complete(rx));
}

static void receiver_against_model(struct kunit *test)
{
	u64 verdicts[IBA_RMPP_BAD_END + 1] = {}, segments = 0;
	struct iba_fuzz fuzz;
	unsigned int i;

	iba_fuzz_init(&fuzz, test, SHARES);
	while (iba_fuzz_more(&fuzz, 300)) {
		struct rx_model model = {};
		struct iba_rmpp_rx rx;

		iba_rmpp_rx_init(&rx);
		for (i = 0; i < 500 && rx.received < MAX_SEGMENTS &&
		     test->status != KUNIT_FAILURE; i++)
			receive_one(&fuzz, &rx, &model, verdicts);
		segments += i;
	}
	for (i = 0; i < ARRAY_SIZE(verdicts); i++)
		KUNIT_EXPECT_GT_MSG(test, verdicts[i], 0, "verdict %u", i);
	kunit_info(test, "figure: %llu segments in %u messages\n", segments, fuzz.rounds);
}

struct tx_model {
	u32 sent;
	u32 acked;
	u32 window_last;
};

/* Whatever came before, the sender stops by itself, and stays inside message and window. */
static void send_some(struct iba_fuzz *fuzz, struct iba_rmpp_tx *tx, struct tx_model *model)
{
	u32 budget = iba_fuzz_pick(fuzz, 1, 16, MAX_SEGMENTS + 3), repeats = 0, segment;
	struct kunit *test = fuzz->test;

	while ((segment = iba_rmpp_tx_next(tx)) && budget--) {
		HOLDS(test, segment <= tx->total && segment <= model->window_last);
		HOLDS(test, segment >= model->acked && segment <= model->sent + 1);
		repeats += segment <= model->sent;
		model->sent = max(model->sent, segment);
		iba_rmpp_tx_advance(tx);
	}
	HOLDS(test, repeats <= 2);
	HOLDS(test, segment || model->sent == min(tx->total, model->window_last));
}

/* Returns the status, after which a real sender would stop. This one must be unharmed. */
static u8 acknowledge(struct iba_fuzz *fuzz, struct iba_rmpp_tx *tx, struct tx_model *model)
{
	u32 segment = min(model->sent, model->acked + iba_fuzz_below(fuzz, 12)), window_last;
	u8 status = 0;

	if (iba_fuzz_one_in(fuzz, 3))
		segment = iba_fuzz_wild(fuzz, iba_fuzz_pick(fuzz, model->acked, model->sent));
	window_last = segment + iba_fuzz_below(fuzz, 20);
	if (iba_fuzz_one_in(fuzz, 6))
		window_last = iba_fuzz_wild(fuzz, segment);

	if (window_last < segment) {
		status = RMPP_STATUS_NEW_WL_TOO_SMALL;
	} else if (segment > model->sent) {
		status = RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG;
	} else if (segment >= model->acked) {
		model->acked = segment;
		model->window_last = max(model->window_last, window_last);
	}
	HOLDS(fuzz->test, iba_rmpp_tx_ack(tx, segment, window_last) == status);
	HOLDS(fuzz->test, tx->acked == model->acked);
	return status;
}

static void sender_against_model(struct kunit *test)
{
	u64 acks = 0, refused = 0;
	struct iba_fuzz fuzz;

	iba_fuzz_init(&fuzz, test, SHARES);
	while (iba_fuzz_more(&fuzz, 1000)) {
		struct tx_model model = { .window_last = 1 };
		struct iba_rmpp_tx tx;

		iba_rmpp_tx_init(&tx, 1 + iba_fuzz_below(&fuzz, MAX_SEGMENTS));
		while (model.acked < tx.total && test->status != KUNIT_FAILURE) {
			if (iba_fuzz_one_in(&fuzz, 10)) {
				iba_rmpp_tx_timeout(&tx);
				HOLDS(test, iba_rmpp_tx_next(&tx));
			}
			if (!iba_fuzz_one_in(&fuzz, 4))
				send_some(&fuzz, &tx, &model);
			refused += !!acknowledge(&fuzz, &tx, &model);
			acks++;
		}
	}
	KUNIT_EXPECT_GT(test, refused, 0);
	kunit_info(test, "figure: %llu ACKs, %llu of them illegal\n", acks, refused);
}

/* A window of 0 marks a data segment. */
struct packet {
	u32 segment;
	u32 window_last;
};

/* Both directions in one queue. Each fault has odds of one in so many. */
struct link {
	struct iba_fuzz fuzz;
	u32 loss;
	u32 repeat;
	u32 reorder;
	struct packet packets[LINK_PACKETS];
	u32 first;
	u32 count;
	u64 segments;
	u64 sent;
	u64 timeouts;
};

static struct packet *link_packet(struct link *link, u32 index)
{
	return &link->packets[(link->first + index) % LINK_PACKETS];
}

static void link_send(struct link *link, u32 segment, u32 window_last)
{
	u32 copies = iba_fuzz_one_in(&link->fuzz, link->loss) ? 0 :
		     1 + iba_fuzz_one_in(&link->fuzz, link->repeat);

	while (copies-- && link->count < LINK_PACKETS)
		*link_packet(link, link->count++) = (struct packet){ segment, window_last };
}

static struct packet link_receive(struct link *link)
{
	struct packet packet;

	if (iba_fuzz_one_in(&link->fuzz, link->reorder))
		swap(*link_packet(link, 0), *link_packet(link, min(link->count - 1, 5U)));
	packet = *link_packet(link, 0);
	link->first++;
	link->count--;
	return packet;
}

static void link_deliver(struct link *link, struct iba_rmpp_tx *tx, struct iba_rmpp_rx *rx,
			 unsigned long *stored)
{
	struct packet packet = link_receive(link);
	struct kunit *test = link->fuzz.test;
	bool last = packet.segment == tx->total, ack;
	enum iba_rmpp_verdict verdict;

	if (packet.window_last) {
		HOLDS(test, !iba_rmpp_tx_ack(tx, packet.segment, packet.window_last));
		return;
	}
	verdict = iba_rmpp_rx_check(rx, packet.segment, last);
	HOLDS(test, verdict != IBA_RMPP_OUTSIDE && verdict != IBA_RMPP_BAD_END);
	ack = verdict == IBA_RMPP_OLD && iba_rmpp_rx_repeat(rx, packet.segment);
	if (verdict == IBA_RMPP_NEW) {
		HOLDS(test, !__test_and_set_bit(packet.segment - 1, stored));
		ack = iba_rmpp_rx_add(rx, packet.segment, last);
	}
	if (ack) {
		iba_rmpp_rx_ack(rx, iba_fuzz_pick(&link->fuzz, 1, 2, 9, 64, 64, 64),
				iba_fuzz_pick(&link->fuzz, IBA_RMPP_WINDOW, IBA_RMPP_REACH));
		link_send(link, rx->received, rx->window_last);
	}
}

static void link_transfer(struct link *link)
{
	DECLARE_BITMAP(stored, MAX_SEGMENTS) = {};
	struct kunit *test = link->fuzz.test;
	u32 segment, steps = 0;
	struct iba_rmpp_tx tx;
	struct iba_rmpp_rx rx;

	iba_rmpp_tx_init(&tx, 1 + iba_fuzz_below(&link->fuzz, MAX_SEGMENTS));
	iba_rmpp_rx_init(&rx);
	link->count = 0;
	while (tx.acked < tx.total && test->status != KUNIT_FAILURE) {
		HOLDS(test, ++steps < 1000 * MAX_SEGMENTS);
		segment = iba_rmpp_tx_next(&tx);
		if (segment) {
			link_send(link, segment, 0);
			iba_rmpp_tx_advance(&tx);
			link->sent++;
		} else if (link->count) {
			link_deliver(link, &tx, &rx, stored);
		} else {
			iba_rmpp_tx_timeout(&tx);
			link->timeouts++;
		}
	}
	HOLDS(test, iba_rmpp_rx_complete(&rx) && bitmap_full(stored, tx.total));
	link->segments += tx.total;
}

static struct link *link_run(struct kunit *test, u32 loss, u32 repeat, u32 reorder)
{
	struct link *link = kunit_kzalloc(test, sizeof(*link), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, link);
	iba_fuzz_init(&link->fuzz, test, SHARES);
	link->loss = loss;
	link->repeat = repeat;
	link->reorder = reorder;
	while (iba_fuzz_more(&link->fuzz, 300))
		link_transfer(link);
	kunit_info(test, "figure: %u messages, %llu segments, %llu sent, %llu timeouts\n",
		   link->fuzz.rounds, link->segments, link->sent, link->timeouts);
	return link;
}

static void perfect_link(struct kunit *test)
{
	const struct link *link = link_run(test, 0, 0, 0);

	KUNIT_EXPECT_EQ(test, link->sent, link->segments);
	KUNIT_EXPECT_EQ(test, link->timeouts, 0);
}

/* With 5% of each fault, most losses are repaired without the timer, and little else is sent. */
static void poor_link(struct kunit *test)
{
	const struct link *link = link_run(test, 20, 20, 20);

	KUNIT_EXPECT_LT(test, link->sent, link->segments * 5 / 4);
	KUNIT_EXPECT_LT(test, link->timeouts, link->segments / 20 / 2);
}

static void terrible_link(struct kunit *test)
{
	KUNIT_EXPECT_GT(test, link_run(test, 2, 3, 2)->timeouts, 0);
}

static struct kunit_case rmpp_fuzz_cases[] = {
	KUNIT_CASE_SLOW(receiver_against_model),
	KUNIT_CASE_SLOW(sender_against_model),
	KUNIT_CASE_SLOW(perfect_link),
	KUNIT_CASE_SLOW(poor_link),
	KUNIT_CASE_SLOW(terrible_link),
	{}
};

static struct kunit_suite rmpp_fuzz_suite = {
	.name = "rmpp_fuzz",
	.test_cases = rmpp_fuzz_cases,
};

kunit_test_suite(rmpp_fuzz_suite);

MODULE_DESCRIPTION("Fuzzer for the RMPP state machines of iba_gsi");
MODULE_LICENSE("Dual BSD/GPL");
