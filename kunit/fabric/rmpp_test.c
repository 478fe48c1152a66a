// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RMPP against the kernel's own, on InfiniBand and Omni-Path.
 */
#include <linux/module.h>

#include "kunit/support/linux_peer.h"
#include "kunit/support/rig.h"

/* Their low halves are equal, and that is all of them that a completion holds. */
#define WIDE_LID_HERE	0x010007
#define WIDE_LID_THERE	0xe20007

struct link {
	const char *name;
	enum iba_softhca_link type;
	u8 mgmt_class;
	bool opa;
	bool wide;
};

static const struct link links[] = {
	{ "InfiniBand", IBA_SOFTHCA_IB, MCLASS_SUBN_ADM },
	{ "Omni-Path", IBA_SOFTHCA_OPA, MCLASS_SUBN_ADM, .opa = true },
	{ "Omni-Path, wide LIDs", IBA_SOFTHCA_OPA, IBA_RIG_VENDOR, .opa = true, .wide = true },
	{ "Omni-Path, base version 1", IBA_SOFTHCA_OPA, MCLASS_DEV_MGT },
};

static const struct link *const infiniband = &links[0], *const omni_path = &links[1];
static const struct link main_links[] = { links[0], links[1] };

KUNIT_ARRAY_PARAM_DESC(link, links, name);
KUNIT_ARRAY_PARAM_DESC(main_link, main_links, name);

static struct iba_pair *pair_create(struct kunit *test, const struct link *link, u8 mgmt_class,
				    u32 longest, u32 elements)
{
	const struct iba_softhca_node_config nodes[] = { { link->type }, { link->type } };
	struct iba_pair *pair = kunit_kzalloc(test, sizeof(*pair), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, ARRAY_SIZE(nodes), nodes);

	KUNIT_ASSERT_NOT_NULL(test, pair);
	if (link->wide) {
		iba_set_lid(rig, 0, WIDE_LID_HERE, 0);
		iba_set_lid(rig, 1, WIDE_LID_THERE, 0);
	}
	pair->here = iba_place_of(rig, 0);
	pair->there = iba_place_of(rig, 1);
	pair->opa = link->opa;
	iba_pair_open(pair, rig, mgmt_class, longest, elements);
	return pair;
}

static void lengths_around_a_segment_and_a_window(struct kunit *test)
{
	const struct link *link = test->param_value;

	/* Between wide LIDs hfi1 cuts the odd bytes off Linux's lone short segment. */
	iba_pair_try_lengths(pair_create(test, link, link->mgmt_class, SZ_256K, 1),
			     link->wide ? 8 : 1);
}

static void long_messages(struct kunit *test)
{
	const struct link *link = test->param_value;
	struct iba_pair *pair = pair_create(test, link, link->mgmt_class, IBA_LONGEST, 1);

	iba_pair_try_length(pair, IBA_LONGEST);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(pair->ours->rig).overruns, 0);
}

static enum iba_softhca_verdict lose_some(void *losses, struct iba_softhca_packet *packet)
{
	return iba_losses_take(losses, packet->data) ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

static void lost_packets(struct kunit *test)
{
	struct iba_losses *losses = kunit_kzalloc(test, sizeof(*losses), GFP_KERNEL);
	struct iba_pair *pair =
		pair_create(test, test->param_value, IBA_RIG_VENDOR, SZ_8K, IBA_LOSSY_EXCHANGES);

	KUNIT_ASSERT_NOT_NULL(test, losses);
	iba_rig_tap(pair->ours->rig, lose_some, losses);
	iba_pair_try_losses(pair, losses);
}

static void sends_both_ways(struct kunit *test)
{
	static const u32 lengths[] = { 0, 1, IBA_VENDOR_DATA + 1, 70 * IBA_VENDOR_DATA };
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *ours =
		iba_end(rig, 0, IBA_RIG_VENDOR, .sar = true, .buffer_size = SZ_16K);
	struct iba_rig_peer *theirs =
		iba_rig_peer(rig, 1, IBA_RIG_VENDOR, .methods = { MMTHD_SEND }, .rmpp = true);
	u32 i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		/* Consumers leave a Send's TID alone, and Linux discards one that it has seen. */
		iba_rig_post(ours, .dlid = 2, .method = MMTHD_SEND, .rmpp = true, .seed = i,
			     .length = lengths[i]);
		iba_expect_data(test, iba_rig_message(&theirs->log, i), i, lengths[i]);
		IBA_ASSERT_COUNT(test, &ours->statuses[FSUCCESS], i + 1);

		iba_rig_peer_post(theirs, .dlid = 1, .method = MMTHD_SEND, .rmpp = true, .seed = i,
				  .length = lengths[i],
				  .tid = (u64)theirs->agent->hi_tid << 32 | i);
		iba_expect_data(test, iba_rig_message(&ours->log, i), i, lengths[i]);
		IBA_ASSERT_COUNT(test, &theirs->sent, i + 1);
	}
}

/* ib_mad answers with the first segment itself, which must not start a reassembly. */
static void a_request_that_nobody_owns(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *ours = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	u32 i;

	for (i = 0; i < 2; i++) {
		const struct iba_rig_message *refusal;

		iba_rig_post(ours, .dlid = 2, .method = MMTHD_SET, .tid = i, .rmpp = true,
			     .length = i ? 1000 : 10);
		refusal = iba_rig_message(&ours->log, i);
		KUNIT_EXPECT_EQ(test, refusal->common.TransactionID, i);
		KUNIT_EXPECT_EQ(test, refusal->common.u.NS.Status.AsReg16,
				MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
		KUNIT_EXPECT_EQ(test, refusal->elements, 1);
		IBA_ASSERT_COUNT(test, &ours->statuses[FSUCCESS], i + 1);
	}
}

static void expect_one_byte_more_refused(struct iba_pair *pair, u32 limit)
{
	struct iba_rig *rig = pair->ours->rig;
	struct kunit *test = rig->test;

	iba_expect_refused(pair->ours,
			   iba_rig_dgrm(pair->ours, .dlid = 2, .method = MMTHD_SET, .rmpp = true,
					.length = limit + 1, .opa = pair->opa),
			   "refuse_length");

	iba_pair_ask(pair, false, limit + 1);
	IBA_ASSERT_COUNT(test, &pair->theirs->failed, 1);
	iba_rig_expect_counted(rig, "drop_max_message_bytes", 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->ours->log.count), pair->exchanges - 1);
}

static void a_lowered_max_message_bytes(struct kunit *test)
{
	const u32 limits[] = { 25 * IBA_SUBN_ADM_DATASIZE, 999 };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(limits); i++) {
		struct iba_pair *pair =
			pair_create(test, infiniband, MCLASS_SUBN_ADM, limits[i] + 1, 1);
		struct iba_rig *rig = pair->ours->rig;

		iba_set_param(test, "max_message_bytes", limits[i]);
		iba_pair_try_length(pair, limits[i]);
		expect_one_byte_more_refused(pair, limits[i]);

		iba_pair_answer_with(pair, limits[i] + 1);
		iba_pair_ask(pair, true, IBA_PLAIN);
		IBA_ASSERT_COUNT(test, &pair->theirs->failed, 2);
		iba_rig_expect_counted(rig, "drop_max_message_bytes", 2);
		KUNIT_EXPECT_EQ(test, atomic_read(&pair->ours->log.count), pair->exchanges - 2);
	}
}

static void the_default_max_message_bytes(struct kunit *test)
{
	struct iba_pair *pair;

	iba_skip_if_slow(test);
	pair = pair_create(test, omni_path, MCLASS_SUBN_ADM, SZ_32M + 1, 1);
	iba_pair_exchange(pair, true, SZ_32M, SZ_32M);
	expect_one_byte_more_refused(pair, SZ_32M);
}

static struct kunit_case rmpp_cases[] = {
	KUNIT_CASE_PARAM(lengths_around_a_segment_and_a_window, link_gen_params),
	KUNIT_CASE_PARAM_ATTR(long_messages, main_link_gen_params, { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_PARAM_ATTR(lost_packets, main_link_gen_params, { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE(sends_both_ways),
	KUNIT_CASE(a_request_that_nobody_owns),
	KUNIT_CASE(a_lowered_max_message_bytes),
	KUNIT_CASE_SLOW(the_default_max_message_bytes),
	{}
};

static struct kunit_suite rmpp_suite = {
	.name = "rmpp",
	.test_cases = rmpp_cases,
};

kunit_test_suite(rmpp_suite);

MODULE_DESCRIPTION("Tests of RMPP with the kernel's as the peer");
MODULE_LICENSE("Dual BSD/GPL");
