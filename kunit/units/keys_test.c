// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Blanking keys. A whole message is marked where its keys are, and then cut into packets.
 */
#include "kunit/support/seed.h"

#include "gsi/base/keys.c"

#define SECRET	0xa7
#define PUBLIC	0x11

/* Each key is where OpenSM, opa-ff and Wireshark have it. */
static const struct layout {
	const char *name;
	u8 version;
	u16 attr_id;
	u32 size;
	u32 key;
	u32 key_size;
} layouts[] = {
	{ "ServiceRecord", 2, 0x31, 176, 32, 16 },
	{ "ServiceAssociationRecord", 2, 0x3b, 80, 0, 16 },
	{ "PortInfoRecord", 2, 0x12, 72, 4, 8 },
	{ "SMInfoRecord", 2, 0x18, 32, 12, 8 },
	{ "NodeRecord", 2, 0x11, 112, 0, 0 },
	{ "Omni-Path ServiceRecord", 0x80, 0x31, 184, 40, 16 },
	{ "Omni-Path PortInfoRecord", 0x80, 0x12, 376, 120, 8 },
	{ "Omni-Path SMInfoRecord", 0x80, 0x18, 48, 16, 8 },
};

static const struct layout *const service = &layouts[0];

/* Exactly @length bytes, so that KASAN sees an access past them. */
static u8 *mad_make(struct kunit *test, u8 mgmt_class, u8 version, u16 attr_id, u32 length)
{
	const struct ib_mad_hdr header = {
		.base_version = version == 0x80 ? 0x80 : 1,
		.mgmt_class = mgmt_class,
		.class_version = version,
		.attr_id = cpu_to_be16(attr_id),
	};
	u8 *mad = kunit_kmalloc(test, length, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, mad);
	memset(mad, PUBLIC, length);
	memcpy(mad, &header, sizeof(header));
	if (ib_is_mad_class_rmpp(mgmt_class))
		memset(mad + sizeof(header), 0, sizeof(struct ib_rmpp_hdr));
	return mad;
}

/* @length bytes of a table from @start, as segment @number, or outside RMPP if that is 0. */
static struct ib_sa_mad *segment_make(struct kunit *test, const struct layout *layout, u32 number,
				      u32 start, u32 length)
{
	u8 *bytes = mad_make(test, 3, layout->version, layout->attr_id, IB_MGMT_SA_HDR + length);
	struct ib_sa_mad *mad = (void *)bytes;
	u32 i;

	if (number)
		iba_head_set_rmpp((void *)bytes, IB_MGMT_RMPP_TYPE_DATA,
				  number == 1 ? IB_MGMT_RMPP_FLAG_FIRST : 0, 0, number, 0);
	memset(&mad->sa_hdr.sm_key, SECRET, sizeof(mad->sa_hdr.sm_key));
	mad->sa_hdr.attr_offset = cpu_to_be16(layout->size / 8);
	for (i = 0; i < length; i++)
		if ((start + i) % layout->size - layout->key < layout->key_size)
			bytes[IB_MGMT_SA_HDR + i] = SECRET;
	return mad;
}

/* Every secret byte after the common header becomes 0, and no other byte changes. */
static void expect_exact(struct kunit *test, void *mad, u32 length, const char *what, u32 number)
{
	u8 *expected = kmemdup(mad, length, GFP_KERNEL);
	u32 i = ib_is_mad_class_rmpp(((u8 *)mad)[1]) ? IB_MGMT_RMPP_HDR : IB_MGMT_MAD_HDR;

	KUNIT_ASSERT_NOT_NULL(test, expected);
	for (; i < length; i++)
		if (expected[i] == SECRET)
			expected[i] = 0;
	iba_keys_blank(mad, length);
	KUNIT_EXPECT_MEMEQ_MSG(test, mad, expected, length, "%s, %#x", what, number);
	kfree(expected);
	kunit_kfree(test, mad);
}

static void expect_no_secret(struct kunit *test, void *mad, u32 length)
{
	KUNIT_ASSERT_NOT_NULL(test, memchr(mad + IB_MGMT_SA_HDR, SECRET, length - IB_MGMT_SA_HDR));
	iba_keys_blank(mad, length);
	KUNIT_EXPECT_NULL(test, memchr(mad, SECRET, length));
}

/* Fifty segments bring each record's key to every place that it can have in a packet. */
static void every_segment_of_a_table(struct kunit *test)
{
	const struct layout *layout;
	u32 number, data;

	for (layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++) {
		data = layout->version == 0x80 ? 1992 : 200;
		for (number = 1; number <= 50; number++)
			expect_exact(test,
				     segment_make(test, layout, number, (number - 1) * data, data),
				     IB_MGMT_SA_HDR + data, layout->name, number);
	}
}

static void a_segment_past_four_gigabytes(struct kunit *test)
{
	u32 start;

	div_u64_rem((U32_MAX - 1ULL) * 200, service->size, &start);
	expect_exact(test, segment_make(test, service, U32_MAX, start, 200), 256, "last", U32_MAX);
}

static void one_record_without_its_size(struct kunit *test)
{
	const struct layout *layout;
	struct ib_sa_mad *mad;

	for (layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++) {
		mad = segment_make(test, layout, 0, 0, layout->size);
		mad->sa_hdr.attr_offset = 0;
		expect_exact(test, mad, IB_MGMT_SA_HDR + layout->size, layout->name, 0);
	}
}

static void records_whose_place_is_in_doubt(struct kunit *test)
{
	struct ib_sa_mad *mad;
	u32 number;

	for (number = 1; number <= 2; number++) {
		mad = segment_make(test, service, number, 24, 200);
		mad->sa_hdr.attr_offset = 0;
		expect_no_secret(test, mad, 256);
	}

	mad = segment_make(test, service, 2, 200, 200);
	mad->sa_hdr.attr_offset = cpu_to_be16(5);
	expect_no_secret(test, mad, 256);

	/* An ACK from a buffer that still has a segment. */
	mad = segment_make(test, service, 7, 200, 200);
	mad->rmpp_hdr.rmpp_type = IB_MGMT_RMPP_TYPE_ACK;
	expect_no_secret(test, mad, 256);

	/* opa-fm's repeat of a second segment. */
	expect_no_secret(test, segment_make(test, &layouts[5], 2, 200, 200), 256);
}

static void reports_of_a_refused_m_key(struct kunit *test)
{
	static const struct {
		u8 version;
		u16 trap;
		u32 key;
	} notices[] = { { 2, 256, 24 }, { 0x80, 256, 48 }, { 2, 64, 0 }, { 0x80, 64, 0 } };
	struct ib_sa_mad *mad;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(notices); i++) {
		mad = (void *)mad_make(test, 3, notices[i].version, 2, 256);
		mad->sa_hdr = (struct ib_sa_hdr){};
		((struct ib_mad_notice_attr *)mad->data)->trap_num = cpu_to_be16(notices[i].trap);
		memset(mad->data + notices[i].key, SECRET, notices[i].key ? 8 : 0);
		expect_exact(test, mad, 256, "Notice", i);
	}
}

static void the_other_classes(struct kunit *test)
{
	static const struct {
		const char *name;
		u8 mgmt_class;
		u8 version;
		u16 attr_id;
		u8 secrets[2][2];
	} cases[] = {
		{ "B_Key", 0x05, 1, 0x20, { { 24, 8 } } },
		{ "BKeyInfo", 0x05, 1, 0x10, { { 24, 8 }, { 64, 8 } } },
		{ "bad B_Key", 0x05, 1, 0x02, { { 24, 8 }, { 64 + 10 + 14, 8 } } },
		{ "CC_Key", 0x21, 2, 0x11, { { 24, 8 } } },
		{ "CongestionKeyInfo", 0x21, 2, 0x12, { { 24, 8 }, { 64, 8 } } },
		{ "bad CC_Key", 0x21, 2, 0x02, { { 24, 8 }, { 64 + 10 + 16, 8 } } },
		{ "VS_Key", 0x0a, 1, 0x50, { { 24, 8 } } },
		{ "performance", 0x04, 1, 0x12, { { 24, 8 } } },
		{ "Omni-Path performance", 0x04, 0x80, 0x40 },
		{ "device management", 0x06, 2, 0x10, { { 36, 28 } } },
		{ "SNMP", 0x08, 1, 0x10, { { 64, 192 } } },
		{ "SMP", 0x01, 1, 0x15, { { 24, 232 } } },
		{ "directed SMP", 0x81, 1, 0x15, { { 24, 232 } } },
		{ "performance administrator", 0x32, 0x80, 0xa0, { { 40, 4 } } },
		{ "another user of its class", 0x32, 1, 0xa0 },
		{ "CM", 0x07, 2, 0x12 },
	};
	unsigned int i, n;
	u8 *mad;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		mad = mad_make(test, cases[i].mgmt_class, cases[i].version, cases[i].attr_id, 256);
		if (cases[i].mgmt_class == 0x32)
			memcpy(mad + 37, "\x00\x06\x6a", 3);
		for (n = 0; n < 2; n++)
			memset(mad + cases[i].secrets[n][0], SECRET, cases[i].secrets[n][1]);
		expect_exact(test, mad, 256, cases[i].name, cases[i].mgmt_class);
	}
}

/* KASAN judges the accesses. The common header must stay, and other bytes only become 0. */
static void wild_packets(struct kunit *test)
{
	static const u8 classes[] = { 3, 3, 3, 3, 1, 4, 5, 6, 8, 0x0a, 0x21, 0x32 };
	static const u8 attributes[] = { 0x02, 0x10, 0x12, 0x18, 0x31, 0x3b };
	struct ib_sa_mad *wild = kunit_kzalloc(test, STL_MAD_BLOCK_SIZE, GFP_KERNEL);
	const u8 *before = (u8 *)wild;
	struct rnd_state rnd;
	u32 round, length, i;
	u8 *mad;

	KUNIT_ASSERT_NOT_NULL(test, wild);
	iba_test_seed(test, &rnd);
	for (round = 0; round < 3000; round++) {
		length = iba_test_below(&rnd, round % 8 ? 120 : STL_MAD_BLOCK_SIZE + 1);
		prandom_bytes_state(&rnd, wild, length);
		wild->mad_hdr.base_version = iba_test_below(&rnd, 2) ? 1 : 0x80;
		wild->mad_hdr.class_version = iba_test_below(&rnd, 2) ? 2 : 0x80;
		wild->mad_hdr.mgmt_class = classes[iba_test_below(&rnd, sizeof(classes))];
		wild->mad_hdr.attr_id =
			cpu_to_be16(attributes[iba_test_below(&rnd, sizeof(attributes))]);
		wild->rmpp_hdr.rmpp_type = iba_test_below(&rnd, 3);
		if (iba_test_below(&rnd, 2))
			wild->sa_hdr.attr_offset = cpu_to_be16(iba_test_below(&rnd, 40));

		mad = kmemdup(wild, length, GFP_KERNEL);
		KUNIT_ASSERT_TRUE(test, mad);
		iba_keys_blank(mad, length);
		for (i = 0; i < length; i++)
			if (mad[i] != before[i] && (mad[i] || i < IB_MGMT_MAD_HDR))
				break;
		kfree(mad);
		KUNIT_ASSERT_EQ(test, i, length);
	}
}

static struct kunit_case keys_cases[] = {
	KUNIT_CASE(every_segment_of_a_table),
	KUNIT_CASE(a_segment_past_four_gigabytes),
	KUNIT_CASE(one_record_without_its_size),
	KUNIT_CASE(records_whose_place_is_in_doubt),
	KUNIT_CASE(reports_of_a_refused_m_key),
	KUNIT_CASE(the_other_classes),
	KUNIT_CASE(wild_packets),
	{}
};

static struct kunit_suite keys_suite = {
	.name = "keys",
	.test_cases = keys_cases,
};

kunit_test_suite(keys_suite);

MODULE_DESCRIPTION("Tests of blanking the keys in a captured MAD");
MODULE_LICENSE("Dual BSD/GPL");
