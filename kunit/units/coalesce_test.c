// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Length and coalescing, on lists built by hand. Every MAD and every output has
 * an allocation of exactly its size, so that KASAN sees one byte too many.
 */
#include <linux/module.h>
#include <linux/sizes.h>

#include <iba/ib_gsi.h>

#include "kunit/support/concurrency.h"
#include "kunit/support/seed.h"
#include "kunit/support/wait.h"

#define GRH		40
#define SA		20
#define UNTOUCHED	0x5a

struct segment {
	IBT_DGRM_ELEMENT element;
	IBT_BUFFER grh_buffer;
	IBT_BUFFER mad_buffer;
	u8 grh[GRH];
	MAD_RMPP *mad;
};

struct message {
	struct kunit *test;
	struct rnd_state rnd;
	struct segment *segments;
	u32 count;
	u32 header;
	IBT_DGRM_ELEMENT *list;
	u8 *expected;
	u32 length;
};

static void message_free(struct message *m)
{
	while (m->count)
		kfree(m->segments[--m->count].mad);
	kvfree(m->segments);
	kvfree(m->expected);
	m->segments = NULL;
	m->expected = NULL;
}

static void link_to(struct segment *from, struct segment *to)
{
	from->element.Element.pNextElement = to ? &to->element.Element : NULL;
}

/* Gives a segment a MAD of @bytes, which starts as the old one did. */
static void resize(struct message *m, struct segment *s, u32 bytes)
{
	void *mad = kzalloc(bytes, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(m->test, mad);
	if (s->mad)
		memcpy(mad, s->mad, min(bytes, s->mad_buffer.ByteCount));
	kfree(s->mad);
	s->mad = mad;
	s->mad_buffer.pData = mad;
	s->mad_buffer.ByteCount = bytes;
}

/* Cuts @bytes of random data into segments, as a sender does. */
static void message_build(struct message *m, bool opa, u32 header, u32 bytes)
{
	u32 headers = RMPP_GS_HDRSIZE + header, room = (opa ? 2048 : 256) - headers;
	u32 count = max(DIV_ROUND_UP(bytes, room), 1U), i;
	u64 tid = iba_test_u64(&m->rnd);
	const u8 *data;

	message_free(m);
	m->header = header;
	m->length = GRH + headers + bytes;
	m->expected = kvmalloc(m->length, GFP_KERNEL);
	m->segments = kvcalloc(count, sizeof(*m->segments), GFP_KERNEL);
	KUNIT_ASSERT_TRUE(m->test, m->expected && m->segments);
	m->count = count;
	m->list = &m->segments->element;
	prandom_bytes_state(&m->rnd, m->expected, m->length);
	data = m->expected + GRH + headers;

	for (i = 0; i < count; i++) {
		struct segment *s = &m->segments[i];
		u32 share = min(room, bytes - i * room);

		s->grh_buffer = (IBT_BUFFER){ &s->mad_buffer, s->grh, GRH };
		s->element.Element.pBufferList = &s->grh_buffer;
		link_to(s, i + 1 < count ? s + 1 : NULL);
		resize(m, s, opa ? headers + share : 256);
		MAD_SET_VERSION_INFO(s->mad, opa ? 0x80 : 1, MCLASS_SUBN_ADM, 2);
		s->mad->common.TransactionID = tid;
		s->mad->RmppHdr = (RMPP_HEADER){
			.RmppVersion = 1,
			.RmppType = RMPP_TYPE_DATA,
			.RmppFlags.AsReg8 = 1 | (i == 0) << 1 | (i + 1 == count) << 2,
			.u1.SegmentNum = i + 1,
			.u2.PayloadLen = i ? 0 : bytes + count * header,
		};
		memset((u8 *)s->mad + RMPP_GS_HDRSIZE, i + 1, header);
		memcpy((u8 *)s->mad + headers, data + i * room, share);
	}
	memcpy(m->segments->grh, m->expected, GRH);
	memcpy(m->expected + GRH, m->segments->mad, headers);
}

static void expect_output(struct message *m, const u8 *expected, u32 length)
{
	u8 *own = kvmalloc(length, GFP_KERNEL), *buffer = own;
	struct kunit *test = m->test;

	KUNIT_ASSERT_NOT_NULL(test, own);
	KUNIT_EXPECT_EQ(test, iba_gsi_dgrm_len(m->list, m->header), length);
	KUNIT_EXPECT_EQ(test, iba_gsi_coalesce_dgrm(m->list, &buffer, m->header), length);
	KUNIT_EXPECT_PTR_EQ(test, buffer, own);
	KUNIT_EXPECT_EQ(test, memcmp(own, expected, length), 0);
	kvfree(own);

	buffer = NULL;
	KUNIT_EXPECT_EQ(test, iba_gsi_coalesce_dgrm2(m->list, &buffer, m->header,
						     IBA_MEM_FLAG_PREEMPTABLE |
						     IBA_MEM_FLAG_SHORT_DURATION), length);
	KUNIT_ASSERT_NOT_NULL(test, buffer);
	KUNIT_EXPECT_EQ(test, memcmp(buffer, expected, length), 0);
	MemoryDeallocate(buffer);
}

static void expect_valid(struct message *m)
{
	expect_output(m, m->expected, m->length);
}

static void expect_invalid(struct message *m, const char *why)
{
	u8 own[64], *buffer = own;

	memset(own, UNTOUCHED, sizeof(own));
	KUNIT_EXPECT_EQ_MSG(m->test, iba_gsi_dgrm_len(m->list, m->header), 0, "%s", why);
	KUNIT_EXPECT_EQ_MSG(m->test, iba_gsi_coalesce_dgrm(m->list, &buffer, m->header), 0,
			    "%s", why);
	KUNIT_EXPECT_NULL(m->test, buffer);
	KUNIT_EXPECT_NULL(m->test, memchr_inv(own, UNTOUCHED, sizeof(own)));
	KUNIT_EXPECT_EQ(m->test, iba_gsi_coalesce_dgrm(m->list, &buffer, m->header), 0);
	KUNIT_EXPECT_NULL(m->test, buffer);
}

static void worked_examples(struct kunit *test)
{
	struct message *m = test->priv;

	message_build(m, false, SA, 640);
	KUNIT_EXPECT_EQ(test, m->segments->mad->RmppHdr.u2.PayloadLen, 720);
	KUNIT_EXPECT_EQ(test, m->count, 4);
	expect_output(m, m->expected, 736);

	message_build(m, false, SA, 0);
	KUNIT_EXPECT_EQ(test, m->segments->mad->RmppHdr.u2.PayloadLen, 20);
	expect_output(m, m->expected, 96);
}

static void every_boundary(struct kunit *test)
{
	static const u32 headers[] = { 0, 4, SA, 28, 219 };
	struct message *m = test->priv;
	u32 opa, h, segments, bytes;

	for (opa = 0; opa < 2; opa++) {
		for (h = 0; h < ARRAY_SIZE(headers); h++) {
			u32 room = (opa ? 2012 : 220) - headers[h];

			for (segments = 1; segments < 4; segments++) {
				for (bytes = segments * room - 1; bytes <= segments * room + 1;
				     bytes++) {
					message_build(m, opa, headers[h], bytes);
					expect_valid(m);
				}
			}
		}
	}
}

static void lone_mad(struct kunit *test)
{
	static const u32 sizes[] = { 24, 26, 27, 100, 256, 2048 };
	struct message *m = test->priv;
	u8 *expected = kunit_kmalloc(test, GRH + 2048, GFP_KERNEL);
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, expected);
	for (i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		u32 size = sizes[i / 2];

		message_build(m, true, SA, 1992);
		/* Byte 26 of a class without RMPP is data, whatever its lowest bit. */
		if (i % 2)
			m->segments->mad->common.MgmtClass = MCLASS_PERF;
		else
			m->segments->mad->RmppHdr.RmppFlags.s.Active = 0;
		resize(m, m->segments, size);
		memcpy(expected, m->segments->grh, GRH);
		memcpy(expected + GRH, m->segments->mad, size);
		expect_output(m, expected, GRH + size);
	}
}

/* Spoils a message of four segments in way number @how. Gives its name, or NULL at the end. */
static const char *spoil(struct message *m, unsigned int how)
{
	struct segment *s = m->segments;
	RMPP_HEADER *first = &s[0].mad->RmppHdr;

	switch (how) {
	case 0:
		link_to(&s[0], &s[2]);
		return "a missing segment";
	case 1:
		link_to(&s[2], NULL);
		return "no last segment";
	case 2:
		m->list = &s[1].element;
		return "no first segment";
	case 3:
		first->u2.PayloadLen = 660;
		s[2].mad->RmppHdr.RmppFlags.s.LastPkt = 1;
		return "an extra segment";
	case 4:
		s[2].mad->RmppHdr.u1.SegmentNum = 2;
		return "a repeated segment";
	case 5:
		link_to(&s[0], &s[2]);
		link_to(&s[2], &s[1]);
		link_to(&s[1], &s[3]);
		return "a misplaced segment";
	case 6:
		first->RmppFlags.s.FirstPkt = 0;
		return "no First";
	case 7:
		s[1].mad->RmppHdr.RmppFlags.s.FirstPkt = 1;
		return "a second First";
	case 8:
		s[3].mad->RmppHdr.RmppFlags.s.LastPkt = 0;
		return "no Last";
	case 9:
		s[1].mad->RmppHdr.RmppFlags.s.LastPkt = 1;
		return "an early Last";
	case 10:
		s[3].mad->common.TransactionID ^= BIT_ULL(63);
		return "mixed TIDs";
	case 11:
		resize(m, &s[1], 255);
		return "a short segment";
	case 12:
		resize(m, &s[3], 56 + 40 - 1);
		return "a short last segment";
	case 13:
		first->u2.PayloadLen = 660 + SA - 1;
		return "part of a class header";
	case 14:
		link_to(&s[3], &s[0]);
		return "a loop at the end";
	case 15:
		first->u2.PayloadLen = U32_MAX;
		link_to(&s[2], &s[1]);
		return "a loop in a huge message";
	case 16:
		first->u2.PayloadLen = 0;
		return "no length";
	case 17:
		first->RmppFlags.s.Active = 0;
		return "a plain MAD with company";
	case 18:
		s[2].mad->RmppHdr.RmppType = RMPP_TYPE_ACK;
		return "an ACK";
	case 19:
		m->header = U32_MAX - 30;
		return "a class header that overflows";
	case 20:
		s[2].element.Element.pBufferList = NULL;
		return "no buffers";
	case 21:
		s[0].grh_buffer.pNextBuffer = NULL;
		return "one buffer";
	case 22:
		s[0].grh_buffer.ByteCount = GRH - 1;
		return "a short GRH";
	case 23:
		s[3].mad_buffer.pData = NULL;
		return "no data";
	case 24:
		resize(m, &s[0], RMPP_GS_HDRSIZE - 1);
		link_to(&s[0], NULL);
		return "part of an RMPP header";
	case 25:
		resize(m, &s[0], 23);
		link_to(&s[0], NULL);
		return "part of a common header";
	case 26:
		m->list = NULL;
		return "no list";
	}
	return NULL;
}

static void invalid_sequences(struct kunit *test)
{
	struct message *m = test->priv;
	unsigned int how;
	const char *why;

	for (how = 0; message_build(m, false, SA, 640), (why = spoil(m, how)); how++)
		expect_invalid(m, why);
	expect_valid(m);
	KUNIT_EXPECT_EQ(test, iba_gsi_coalesce_dgrm(m->list, NULL, SA), 0);
}

/* No contiguous allocation is this long, so it stands for a lack of memory. */
static void failed_allocation_gives_the_length(struct kunit *test)
{
	struct message *m = test->priv;
	u8 *buffer = NULL;

	if (KMALLOC_MAX_SIZE > SZ_32M)
		kunit_skip(test, "kmalloc() can give more than the longest message");
	message_build(m, true, SA, KMALLOC_MAX_SIZE);
	KUNIT_EXPECT_EQ(test, iba_gsi_coalesce_dgrm(m->list, &buffer, SA), m->length);
	KUNIT_EXPECT_NULL(test, buffer);
	MemoryDeallocate(buffer);
	expect_valid(m);
}

struct irq_state {
	struct iba_test_irq irq;
	struct message *message;
	unsigned int good;
};

static void coalesce_in_irq(void *arg)
{
	struct irq_state *state = arg;
	struct message *m = state->message;
	u8 *buffer = NULL;

	if (iba_gsi_dgrm_len(m->list, SA) == m->length &&
	    iba_gsi_coalesce_dgrm(m->list, &buffer, SA) == m->length &&
	    buffer && !memcmp(buffer, m->expected, m->length))
		state->good++;
	MemoryDeallocate(buffer);
}

static void from_hard_irq(struct kunit *test)
{
	struct irq_state *state = kunit_kzalloc(test, sizeof(*state), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, state);
	state->message = test->priv;
	message_build(state->message, false, SA, 3000);
	iba_test_irq_start(&state->irq, 200, coalesce_in_irq, state);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_test_irq_calls(&state->irq) >= 20));
	iba_test_irq_stop(test, &state->irq);
	KUNIT_EXPECT_EQ(test, state->good, iba_test_irq_calls(&state->irq));
}

/* The rules again, by counting bytes down and reading the flags as a byte. 0 if invalid. */
static u32 model(const struct message *m, u8 *out)
{
	const struct segment *s = container_of(m->list, struct segment, element), *first = s;
	u8 class = s->mad->common.MgmtClass;
	u32 length = GRH, number = 0;
	s64 left;

	memcpy(out, s->grh, GRH);
	if (!(class == 3 || class == 6 || class == 0x10 || class == 0x12 ||
	      (class >= 0x30 && class <= 0x4f)) || !(s->mad->RmppHdr.RmppFlags.AsReg8 & 1)) {
		memcpy(out + GRH, s->mad, s->mad_buffer.ByteCount);
		return s->element.Element.pNextElement ? 0 : GRH + s->mad_buffer.ByteCount;
	}

	for (left = s->mad->RmppHdr.u2.PayloadLen; s && left > 0;
	     s = (void *)s->element.Element.pNextElement) {
		u32 share = min_t(s64, left, first->mad->common.BaseVersion == 0x80 ? 2012 : 220);
		u32 skip = number++ ? 36 + m->header : 0;
		const RMPP_HEADER *hdr = &s->mad->RmppHdr;

		left -= share;
		if (share < m->header || s->mad_buffer.ByteCount < 36 + share ||
		    hdr->RmppType != 1 || hdr->u1.SegmentNum != number ||
		    (hdr->RmppFlags.AsReg8 & 7) != (number == 1 ? 3 : 1) + (left ? 0 : 4) ||
		    s->mad->common.TransactionID != first->mad->common.TransactionID)
			return 0;
		memcpy(out + length, (u8 *)s->mad + skip, 36 + share - skip);
		length += 36 + share - skip;
	}
	return s || left ? 0 : length;
}

/* Close to @value, as a rule: that is where the edges are. */
static u32 nudge(struct rnd_state *rnd, u32 value)
{
	static const int steps[] = { 1, 2, SA, 200, 220, 2012 };
	int step = steps[iba_test_below(rnd, ARRAY_SIZE(steps))];

	if (!iba_test_below(rnd, 8))
		return prandom_u32_state(rnd) >> iba_test_below(rnd, 32);
	return iba_test_below(rnd, 2) ? value + step : value - step;
}

static void mutate(struct message *m)
{
	struct rnd_state *rnd = &m->rnd;
	struct segment *s = &m->segments[iba_test_below(rnd, m->count)];
	u32 other = iba_test_below(rnd, m->count + 1), size;
	RMPP_HEADER *first = &m->segments->mad->RmppHdr;

	switch (iba_test_below(rnd, 9)) {
	case 0:
		link_to(s, other < m->count ? &m->segments[other] : NULL);
		break;
	case 1:
		s->mad->RmppHdr.RmppFlags.AsReg8 ^= BIT(iba_test_below(rnd, 4));
		break;
	case 2:
		s->mad->RmppHdr.u1.SegmentNum = nudge(rnd, s->mad->RmppHdr.u1.SegmentNum);
		break;
	case 3:
	case 4:
		first->u2.PayloadLen = nudge(rnd, first->u2.PayloadLen);
		break;
	case 5:
		size = nudge(rnd, s->mad_buffer.ByteCount);
		resize(m, s, clamp(size, 36U, 2048U));
		break;
	case 6:
		m->header = nudge(rnd, m->header);
		break;
	case 7:
		s->mad->common.BaseVersion ^= 0x81;
		break;
	default:
		((u8 *)s->mad)[iba_test_below(rnd, 36)] ^= BIT(iba_test_below(rnd, 8));
	}
}

static unsigned int rounds = 3000;
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "Lists that the fuzzer tries");

static void fuzz_against_model(struct kunit *test)
{
	u8 *out = kunit_kmalloc(test, GRH + 8 * 2048, GFP_KERNEL);
	struct message *m = test->priv;
	struct rnd_state *rnd = &m->rnd;
	unsigned int round, valid = 0;

	KUNIT_ASSERT_NOT_NULL(test, out);
	for (round = 0; round < rounds && test->status != KUNIT_FAILURE; round++) {
		bool opa = !iba_test_below(rnd, 4);
		u32 header = iba_test_below(rnd, 40), length;

		message_build(m, opa, header, iba_test_below(rnd, opa ? 6000 : 1000));
		do {
			mutate(m);
		} while (!iba_test_below(rnd, 3));

		length = model(m, out);
		if (length)
			expect_output(m, out, length);
		else
			expect_invalid(m, "the model refuses it");
		valid += !!length;
		cond_resched();
	}
	kunit_info(test, "%u of %u mutated lists were valid\n", valid, round);
	KUNIT_EXPECT_GT(test, valid, rounds / 10);
	KUNIT_EXPECT_LT(test, valid, rounds - rounds / 10);
}

static int coalesce_init(struct kunit *test)
{
	struct message *m = kunit_kzalloc(test, sizeof(*m), GFP_KERNEL);

	if (!m)
		return -ENOMEM;
	m->test = test;
	iba_test_seed(test, &m->rnd);
	test->priv = m;
	return 0;
}

static void coalesce_exit(struct kunit *test)
{
	if (test->priv)
		message_free(test->priv);
}

static struct kunit_case coalesce_cases[] = {
	KUNIT_CASE(worked_examples),
	KUNIT_CASE(every_boundary),
	KUNIT_CASE(lone_mad),
	KUNIT_CASE(invalid_sequences),
	KUNIT_CASE(failed_allocation_gives_the_length),
	KUNIT_CASE(from_hard_irq),
	KUNIT_CASE(fuzz_against_model),
	{}
};

static struct kunit_suite coalesce_suite = {
	.name = "coalesce",
	.init = coalesce_init,
	.exit = coalesce_exit,
	.test_cases = coalesce_cases,
};

kunit_test_suite(coalesce_suite);

MODULE_DESCRIPTION("Tests of length and coalescing");
MODULE_LICENSE("Dual BSD/GPL");
