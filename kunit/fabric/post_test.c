// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting: what leaves, what comes back, and what each mistake gets.
 */
#include <linux/module.h>

#include "kunit/support/pools.h"
#include "kunit/support/rig.h"

#define send_dgrm(consumer, ...) \
	iba_rig_dgrm(consumer, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND, __VA_ARGS__)

#define EXPECT_POST(consumer, list, status) \
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send((consumer)->service, list), status)

/* Leaves the list to the test, which finds its head in priv. */
static bool keep(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	consumer->config.priv = list;
	return true;
}

/* Packets for different destinations have no order. */
static const struct iba_rig_packet *packet_to(struct iba_rig *rig, u32 dlid)
{
	unsigned int i = 0;

	while (iba_rig_packet(rig, i)->wire.dlid != dlid)
		i++;
	return iba_rig_packet(rig, i);
}

static void each_element_has_its_own_address(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_consumer *c =
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_RESPONDER);
	IBT_DGRM_ELEMENT *a = iba_rig_dgrm(c, .dlid = 2, .method = MMTHD_SEND, .sl = 15, .seed = 1);
	IBT_DGRM_ELEMENT *b = send_dgrm(c, .from = 1, .seed = 2);
	const struct iba_softhca_packet *wire;

	a->RemoteQP = 0;
	a->RemoteQKey = 0x1234;
	b->RemoteQP = 0xabcdef;
	b->StaticRate = IB_STATIC_RATE_30G;
	link_to(a, b);
	EXPECT_POST(c, a, FSUCCESS);

	wire = &packet_to(rig, 2)->wire;
	KUNIT_EXPECT_TRUE(test, wire->slid == 1 && wire->dest_qp == 1 && wire->sl == 15);
	KUNIT_EXPECT_TRUE(test, !wire->rate && !wire->has_grh && wire->pkey == 0xffff);
	wire = &packet_to(rig, IBA_RIG_FAR_LID)->wire;
	KUNIT_EXPECT_TRUE(test, wire->slid == 2 && wire->dest_qp == 0xabcdef && wire->sl == 0);
	KUNIT_EXPECT_EQ(test, wire->rate, IB_RATE_30_GBPS);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&c->log, 0)->common.AttributeModifier, 1);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FSUCCESS]), 2);
}

/* The header too is split, one buffer is empty and one is the consumer's own memory. */
static void buffers_are_joined_in_order(struct kunit *test)
{
	static const u32 counts[] = { 10, 0, 30, 216 };
	u8 *mad = kunit_kzalloc(test, IB_MAD_BLOCK_SIZE, GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	u32 sizes[] = { 64, 64, 64, 64 }, done = 0, i = 0;
	IBT_DGRM_ELEMENT *model = send_dgrm(c, .tid = 0x0102030405060708, .seed = 9), *e;
	const struct iba_rig_packet *packet;
	IBT_BUFFER *buffer;

	KUNIT_ASSERT_NOT_NULL(test, mad);
	test->priv = c->service;
	e = get(test, make_pool_of(test, false, 1, 4, sizes, 0), 1);
	memcpy(mad, GsiDgrmGetSendMad(model), IB_MAD_BLOCK_SIZE);
	GsiDgrmAddrCopy(e, model);
	EXPECT_PUT(test, model, FSUCCESS);
	for (buffer = e->Element.pBufferList; buffer; buffer = buffer->pNextBuffer) {
		if (buffer->pNextBuffer)
			memcpy(buffer->pData, mad + done, counts[i]);
		else
			buffer->pData = mad + done;
		buffer->ByteCount = counts[i];
		done += counts[i++];
	}

	EXPECT_POST(c, e, FSUCCESS);
	packet = iba_rig_packet(rig, 0);
	KUNIT_EXPECT_MEMEQ(test, (u8 *)&packet->common, mad, sizeof(MAD_COMMON));
	KUNIT_EXPECT_TRUE(test, iba_rig_matches(packet->bytes + 24, 232, 9));
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
}

static void lengths_that_are_sent(struct kunit *test)
{
	static const u32 lengths[] = { 256, 24, 25, 255, sizeof(MAD) };
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		IBT_DGRM_ELEMENT *e = send_dgrm(c, .length = sizeof(MAD) - 24, .seed = i);
		u32 sent = min(lengths[i], 256U);
		const struct iba_rig_packet *packet;

		e->Element.pBufferList->ByteCount = lengths[i];
		EXPECT_POST(c, e, FSUCCESS);
		packet = iba_rig_packet(rig, i);
		KUNIT_ASSERT_EQ(test, packet->wire.len, 256);
		KUNIT_EXPECT_TRUE(test, iba_rig_matches(packet->bytes + 24, sent - 24, i));
		KUNIT_EXPECT_NULL(test, memchr_inv(packet->bytes + sent, 0, 256 - sent));
	}
}

/* Nobody answers these requests, and their responses would be awaited for an hour. */
static void one_callback_with_the_list_as_posted(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c =
		iba_rig_consumer(rig, MCLASS_SUBN_ADM, .sar = true, .on_sent = keep);
	u8 *copy = kunit_kzalloc(test, sizeof(MAD), GFP_KERNEL);
	IBT_DGRM_ELEMENT *list = NULL, *e;
	int i;

	KUNIT_ASSERT_NOT_NULL(test, copy);
	iba_set_param(test, "response_timeout_ms", 3600000);
	for (i = 0; i < 5; i++) {
		e = iba_rig_dgrm(c, .dlid = IBA_RIG_FAR_LID + i % 2, .method = MMTHD_GET,
				 .tid = i + 1, .attr_id = 0x11, .seed = 3,
				 .segment = &(RMPP_HEADER){ .u1 = { 1 } });
		link_to(e, list);
		list = e;
	}
	memcpy(copy, GsiDgrmGetSendMad(list), sizeof(MAD));

	for (i = 1; i <= 2; i++) {
		EXPECT_POST(c, list, FSUCCESS);
		IBA_RIG_EXPECT_COUNT(test, &c->completions, i);
		KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FSUCCESS]), 5 * i);
		IBA_RIG_EXPECT_COUNT(test, &rig->tapped, 5 * i);
		KUNIT_EXPECT_PTR_EQ(test, c->config.priv, (void *)list);
		KUNIT_EXPECT_EQ(test, list_length(list), 5);
		KUNIT_EXPECT_MEMEQ(test, (u8 *)GsiDgrmGetSendMad(list), copy, sizeof(MAD));
		KUNIT_EXPECT_TRUE(test, list->Allocated && !list->OnSendQ);
	}
	EXPECT_PUT(test, list, FSUCCESS);
}

static void each_element_has_its_own_status(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .on_sent = keep);
	IBT_DGRM_ELEMENT *bad = send_dgrm(c, .from = 0), *good = send_dgrm(c, .from = 1);

	iba_softhca_fail(iba_rig_port(rig, 0), IBA_SOFTHCA_POST_SEND, 0, U32_MAX);
	link_to(bad, good);
	EXPECT_POST(c, bad, FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	KUNIT_EXPECT_TRUE(test,
			  bad->Element.Status != FSUCCESS && bad->Element.Status != FNOT_DONE);
	IBA_RIG_EXPECT_STATUS(test, good->Element.Status, FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, 1);
	EXPECT_PUT(test, bad, FSUCCESS);
}

static void without_a_callback_the_list_is_put(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .no_send_callback = true,
						      .elements = 2);
	IBT_DGRM_ELEMENT *list = send_dgrm(c);

	link_to(list, iba_rig_dgrm(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET));
	EXPECT_POST(c, list, FSUCCESS);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_gsi_dgrm_pool_count(c->pool) == 2));
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, 2);
}

/* Posts @bad between two good elements, which must stay the consumer's. */
static void expect_refused(struct iba_rig_consumer *c, IBT_DGRM_ELEMENT *bad, FSTATUS status,
			   const char *what)
{
	IBT_DGRM_ELEMENT *before = iba_rig_dgrm(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET);
	IBT_DGRM_ELEMENT *after = send_dgrm(c);
	struct kunit *test = c->rig->test;

	link_to(before, bad);
	link_to(bad, after);
	KUNIT_ASSERT_EQ_MSG(test, iba_gsi_post_send(c->service, before), status, "%s", what);
	KUNIT_EXPECT_EQ_MSG(test, bad->Element.Status, status, "%s", what);
	KUNIT_EXPECT_TRUE(test, next_of(before) == bad && next_of(bad) == after);
	KUNIT_EXPECT_FALSE(test, before->OnSendQ);
	link_to(bad, NULL);
	link_to(before, after);
	EXPECT_PUT(test, before, FSUCCESS);
}

/* A good post goes out as the first packet, and is the first to be called back. */
static void expect_nothing_was_sent(struct iba_rig_consumer *c)
{
	struct kunit *test = c->rig->test;

	iba_rig_post(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET, .attr_id = 0x600d);
	KUNIT_EXPECT_EQ(test, iba_rig_packet(c->rig, 0)->common.AttributeID, 0x600d);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	IBA_RIG_EXPECT_COUNT(test, &c->rig->tapped, 1);
}

/* @change spoils e, its buffer or its hdr. */
#define REFUSED(c, status, change)						\
	do {									\
		struct iba_rig_consumer *__c = (c);				\
		IBT_DGRM_ELEMENT *e = send_dgrm(__c);				\
		IBT_BUFFER *buffer = e->Element.pBufferList, saved = *buffer;	\
		MAD_COMMON *hdr __maybe_unused = buffer->pData;			\
										\
		(change);							\
		expect_refused(__c, e, status, #change);			\
		e->Element.pBufferList = buffer;				\
		*buffer = saved;						\
		EXPECT_PUT(test, e, FSUCCESS);					\
	} while (0)

static void malformed_elements(struct kunit *test)
{
	struct iba_rig_consumer *c = iba_rig_consumer(iba_rig_create_tapped(test, 1), IBA_RIG_PLAIN,
						      .buffer_size = 4096);

	REFUSED(c, FINVALID_PARAMETER, buffer->ByteCount = 0);
	REFUSED(c, FINVALID_PARAMETER, buffer->ByteCount = 23);
	REFUSED(c, FINVALID_PARAMETER, buffer->ByteCount = 257);
	REFUSED(c, FINVALID_PARAMETER, buffer->ByteCount = sizeof(MAD) - 1);
	REFUSED(c, FINVALID_PARAMETER, buffer->ByteCount = sizeof(MAD) + 1);
	REFUSED(c, FINVALID_PARAMETER, buffer->ByteCount = U32_MAX);
	REFUSED(c, FINVALID_PARAMETER, buffer->pData = NULL);
	REFUSED(c, FINVALID_PARAMETER, buffer->pNextBuffer = buffer);
	REFUSED(c, FINVALID_PARAMETER, *buffer = ((IBT_BUFFER){ buffer, hdr, 0 }));
	REFUSED(c, FINVALID_PARAMETER, e->Element.pBufferList = NULL);
	REFUSED(c, FINVALID_PARAMETER, hdr->MgmtClass = IBA_RIG_PLAIN + 1);
	REFUSED(c, FINVALID_PARAMETER, hdr->BaseVersion = 0);
	REFUSED(c, FINVALID_PARAMETER, hdr->BaseVersion = 2);
	REFUSED(c, FINVALID_PARAMETER, hdr->BaseVersion = STL_BASE_VERSION);
	expect_nothing_was_sent(c);
}

static void bad_addresses(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 3);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);

	REFUSED(c, FINVALID_PARAMETER, e->PkeyIndex = IBA_SOFTHCA_PKEYS);
	REFUSED(c, FINVALID_PARAMETER, e->PkeyIndex = U16_MAX);
	REFUSED(c, FINVALID_PARAMETER, e->RemoteLID = 0);
	REFUSED(c, FINVALID_PARAMETER, e->RemoteLID = 0x10002);
	REFUSED(c, FINVALID_PARAMETER, e->ServiceLevel = 16);
	REFUSED(c, FINVALID_PARAMETER, e->RemoteQP = BIT(24));

	iba_softhca_set_link(iba_rig_port(rig, 1), false);
	iba_rig_wait_port(rig, iba_rig_port(rig, 1), false);
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 2), 0);
	REFUSED(c, FINVALID_STATE, e->PortGuid = 0);
	REFUSED(c, FINVALID_STATE, e->PortGuid = iba_rig_guid(rig, 1));
	REFUSED(c, FINVALID_STATE, e->PortGuid = iba_rig_guid(rig, 2));
	expect_nothing_was_sent(c);
}

static void only_elements_out_of_a_consumers_pool(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .verdict = FPENDING,
						      .flags = GSI_REGISTER_RESPONDER);
	IBT_DGRM_ELEMENT *real = send_dgrm(c), *other = send_dgrm(c), copy = *real, *received;

	EXPECT_POST(c, NULL, FINVALID_PARAMETER);
	expect_refused(c, &copy, FINVALID_PARAMETER, "on the stack");

	/* Without its GRH, it would be a good MAD with a good address. */
	iba_rig_arrive(c, .method = MMTHD_SEND);
	received = iba_rig_message(&c->log, 0)->held;
	received->Element.pBufferList = received->Element.pBufferList->pNextBuffer;
	expect_refused(c, received, FINVALID_PARAMETER, "received");

	link_to(real, other);
	link_to(other, real);
	EXPECT_POST(c, real, FINVALID_PARAMETER);
	link_to(other, NULL);
	EXPECT_PUT(test, other, FSUCCESS);
	EXPECT_POST(c, other, FINVALID_PARAMETER);
	EXPECT_POST(c, real, FINVALID_PARAMETER);
	link_to(real, NULL);
	EXPECT_PUT(test, real, FSUCCESS);
	expect_nothing_was_sent(c);
}

static void a_posted_list_is_not_the_consumers(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_consumer *other = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	IBT_DGRM_ELEMENT *head = send_dgrm(c), *tail = send_dgrm(c);

	/* Its callback waits behind this one. */
	iba_rig_block(c, true);
	EXPECT_POST(c, send_dgrm(c), FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &c->entered, 1);
	link_to(head, tail);
	EXPECT_POST(c, head, FSUCCESS);
	/* Once a later post has ended, so have these. */
	EXPECT_POST(other, send_dgrm(other), FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &other->completions, 1);
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, 4);

	KUNIT_EXPECT_TRUE(test, head->OnSendQ && tail->OnSendQ);
	EXPECT_POST(c, head, FINVALID_PARAMETER);
	EXPECT_POST(other, tail, FINVALID_PARAMETER);
	EXPECT_PUT(test, head, FINVALID_PARAMETER);
	EXPECT_PUT(test, tail, FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(c->pool), FINVALID_STATE);

	/* None of that has spoilt the post that was accepted. */
	iba_rig_block(c, false);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->statuses[FSUCCESS]), 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->tapped), 4);
}

#define IRQ_POSTS	100

struct irq_poster {
	struct iba_test_irq irq;
	struct iba_rig_consumer *consumer;
	int posted;
};

/* Every service level is a new destination, whose address handle cannot be made here. */
static void post_from_irq(void *arg)
{
	struct irq_poster *poster = arg;
	struct iba_rig_mad mad = {
		.dlid = 2, .method = MMTHD_GET, .tid = poster->posted, .sl = poster->posted % 16,
	};

	if (poster->posted < IRQ_POSTS && iba_rig_send(poster->consumer, &mad) == FSUCCESS)
		poster->posted++;
}

static void from_a_hard_irq(struct kunit *test)
{
	struct irq_poster *poster = kunit_kzalloc(test, sizeof(*poster), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);

	KUNIT_ASSERT_NOT_NULL(test, poster);
	iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
	poster->consumer = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	iba_test_irq_start(&poster->irq, 500, post_from_irq, poster);
	IBA_RIG_EXPECT_COUNT(test, &poster->consumer->log.count, IRQ_POSTS);
	IBA_RIG_EXPECT_COUNT(test, &poster->consumer->statuses[FSUCCESS], IRQ_POSTS);
	iba_test_irq_stop(test, &poster->irq);
}

static struct kunit_case post_cases[] = {
	KUNIT_CASE(each_element_has_its_own_address),
	KUNIT_CASE(buffers_are_joined_in_order),
	KUNIT_CASE(lengths_that_are_sent),
	KUNIT_CASE(one_callback_with_the_list_as_posted),
	KUNIT_CASE(each_element_has_its_own_status),
	KUNIT_CASE(without_a_callback_the_list_is_put),
	KUNIT_CASE(malformed_elements),
	KUNIT_CASE(bad_addresses),
	KUNIT_CASE(only_elements_out_of_a_consumers_pool),
	KUNIT_CASE(a_posted_list_is_not_the_consumers),
	KUNIT_CASE(from_a_hard_irq),
	{}
};

static struct kunit_suite post_suite = {
	.name = "post",
	.test_cases = post_cases,
};

kunit_test_suite(post_suite);

MODULE_DESCRIPTION("Tests of posting datagrams");
MODULE_LICENSE("Dual BSD/GPL");
