// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Registering: what is refused, what is claimed from ib_mad, and on which ports.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"

#define RESPONDER	GSI_REGISTER_RESPONDER
#define TRAPS		GSI_REGISTER_TRAP_PROCESSOR
#define REPORTS		GSI_REGISTER_REPORT_PROCESSOR
#define ALL_ROLES	(RESPONDER | TRAPS | REPORTS)
#define OTHER_OUI	0x001405

static FSTATUS ignore(void *context, IBT_DGRM_ELEMENT *list)
{
	return FCOMPLETED;
}

/* Nothing stays registered, and a refusal leaves the handle alone. */
static FSTATUS undo(struct kunit *test, FSTATUS status, IB_HANDLE *service)
{
	if (status == FSUCCESS)
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_deregister_class(*service), FSUCCESS);
	else
		KUNIT_EXPECT_NULL(test, *service);
	return status;
}

static FSTATUS try_class(struct kunit *test, u8 mgmt_class, u32 flags, bool sar,
			 GSI_RECEIVE_CALLBACK *receive)
{
	IB_HANDLE service = NULL;

	return undo(test, iba_gsi_register_class(mgmt_class, 1, flags, sar, NULL, NULL, receive,
						 &service), &service);
}

static FSTATUS try_attr(struct kunit *test, const struct iba_gsi_class_attr *attr)
{
	IB_HANDLE service = NULL;

	return undo(test, iba_gsi_register_class_ex(attr, &service), &service);
}

/* Asks ib_mad itself whether a method of the plain class has an owner. */
static bool claimed(struct iba_rig *rig, unsigned int node, u8 method)
{
	struct iba_rig_peer_config config = { .mgmt_class = IBA_RIG_PLAIN, .methods = { method } };
	struct iba_rig_peer *peer = iba_rig_peer_try(rig, node, &config);

	if (!IS_ERR(peer))
		iba_rig_peer_close(peer);
	return IS_ERR(peer);
}

static void inject(struct iba_rig *rig, unsigned int node, struct iba_rig_class class, u8 method,
		   u64 tid)
{
	struct iba_rig_mad mad = { .method = method, .tid = tid };

	KUNIT_ASSERT_EQ(rig->test, iba_rig_inject(rig, node, IBA_RIG_FAR_LID, &class, &mad), 0);
}

/* It has got exactly one message, and that one has this TID. */
static void expect_only(struct iba_rig_consumer *consumer, u64 tid)
{
	struct kunit *test = consumer->rig->test;

	KUNIT_EXPECT_EQ(test, iba_rig_message(&consumer->log, 0)->common.TransactionID, tid);
	KUNIT_EXPECT_EQ(test, atomic_read(&consumer->log.count), 1);
}

/* These two come first, since the log is rate-limited. */
static void method_of_another_agent(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *traps = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = TRAPS);
	struct iba_rig_peer *owner = iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_SET });
	char pattern[64];

	IBA_RIG_EXPECT_STATUS(test, try_class(test, IBA_RIG_PLAIN, ALL_ROLES, false, ignore),
			      FBUSY);
	snprintf(pattern, sizeof(pattern), "*iba_gsi*%s*",
		 dev_name(&iba_softhca_device(rig->fabric, 1)->dev));
	KUNIT_EXPECT_EQ(test, iba_rig_logged(rig, pattern), 1);
	KUNIT_EXPECT_EQ(test, iba_rig_logged(rig, "*iba_gsi*class 0x0b*"), 1);
	KUNIT_EXPECT_EQ(test, iba_rig_logged(rig, "*iba_gsi*method*0x02*"), 1);

	KUNIT_EXPECT_FALSE(test, claimed(rig, 0, MMTHD_SET));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 1, MMTHD_GET));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 1, MMTHD_REPORT));
	inject(rig, 1, traps->class, MMTHD_TRAP, 1);
	inject(rig, 1, traps->class, MMTHD_SET, 2);
	expect_only(traps, 1);
	KUNIT_EXPECT_EQ(test, iba_rig_message(&owner->log, 0)->common.TransactionID, 2);

	iba_rig_peer_close(owner);
	IBA_RIG_EXPECT_STATUS(test, try_class(test, IBA_RIG_PLAIN, RESPONDER, false, ignore),
			      FSUCCESS);
}

static void refusals_name_class_and_cause(struct kunit *test)
{
	static const struct {
		u8 mgmt_class;
		u32 flags;
		bool sar;
		GSI_RECEIVE_CALLBACK *receive;
		const char *logged;
	} cases[] = {
		{ 0x50, RESPONDER, false, ignore, "*class 0x50*rout*" },
		{ 0x0c, 8, false, ignore, "*class 0x0c*flag*" },
		{ 0x0d, RESPONDER, false, NULL, "*class 0x0d*receive callback*" },
		{ 0x0e, 0, true, ignore, "*class 0x0e*RMPP*" },
	};
	struct iba_rig *rig = iba_rig_create(test, 0, NULL);
	typeof(cases[0]) *c;

	for (c = cases; c < cases + ARRAY_SIZE(cases); c++) {
		IBA_RIG_EXPECT_STATUS(test, try_class(test, c->mgmt_class, c->flags, c->sar,
						      c->receive), FINVALID_PARAMETER);
		KUNIT_EXPECT_EQ_MSG(test, iba_rig_logged(rig, c->logged), 1, "%s", c->logged);
	}
}

static void every_class(struct kunit *test)
{
	unsigned int class;

	for (class = 0; class <= U8_MAX; class++) {
		bool routed = class >= 0x02 && class <= 0x4f;
		bool rmpp = class == 0x03 || class == 0x06 || class == 0x10 || class == 0x12 ||
			    (class >= 0x30 && class <= 0x4f);

		KUNIT_EXPECT_EQ_MSG(test, try_class(test, class, 0, false, NULL),
				    routed ? FSUCCESS : FINVALID_PARAMETER, "class %#x", class);
		KUNIT_EXPECT_EQ_MSG(test, try_class(test, class, RESPONDER, true, ignore),
				    rmpp ? FSUCCESS : FINVALID_PARAMETER, "class %#x", class);
	}
}

static void roles_need_a_receive_callback(struct kunit *test)
{
	u32 flags;

	for (flags = 0; flags < 8; flags++) {
		IBA_RIG_EXPECT_STATUS(test, try_class(test, IBA_RIG_PLAIN, flags, false, ignore),
				      FSUCCESS);
		IBA_RIG_EXPECT_STATUS(test, try_class(test, IBA_RIG_PLAIN, flags, false, NULL),
				      flags ? FINVALID_PARAMETER : FSUCCESS);
	}
	IBA_RIG_EXPECT_STATUS(test,
			      try_class(test, IBA_RIG_PLAIN, BIT(31) | RESPONDER, false, ignore),
			      FINVALID_PARAMETER);
}

static void bad_handles(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *gone = iba_rig_consumer(rig, IBA_RIG_PLAIN), *live;
	IB_HANDLE bad[] = { NULL, gone->service, gone->pool, test, ERR_PTR(-1) };
	IBT_DGRM_ELEMENT *dgrm = iba_rig_dgrm(gone, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND);
	unsigned int i;

	IBA_RIG_EXPECT_STATUS(test, iba_rig_deregister(gone), FSUCCESS);
	live = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(bad[i], dgrm), FINVALID_PARAMETER);
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_deregister_class(bad[i]), FINVALID_PARAMETER);
	}
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_register_class(IBA_RIG_PLAIN, 1, 0, FALSE, NULL, NULL,
							   NULL, NULL), FINVALID_PARAMETER);

	/* A pool outlives its registration, and serves another. */
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_post_send(live->service, dgrm), FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &live->statuses[FSUCCESS], 1);
}

static void roles_claim_only_their_methods(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	u32 flags;

	for (flags = 0; flags < 8; flags++) {
		struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags);

		KUNIT_EXPECT_EQ(test, claimed(rig, 0, MMTHD_GET), GSI_IS_RESPONDER(flags));
		KUNIT_EXPECT_EQ(test, claimed(rig, 0, 0x7f), GSI_IS_RESPONDER(flags));
		KUNIT_EXPECT_EQ(test, claimed(rig, 0, MMTHD_TRAP), GSI_IS_TRAP_PROCESSOR(flags));
		KUNIT_EXPECT_EQ(test, claimed(rig, 0, MMTHD_REPORT),
				GSI_IS_REPORT_PROCESSOR(flags));
		IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	}
}

static void a_shared_claim_goes_with_its_last_user(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *all =
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = RESPONDER | TRAPS);
	struct iba_rig_consumer *gets = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = RESPONDER,
							 .methods = { MMTHD_GET });

	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(all));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 0, MMTHD_SET));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 0, MMTHD_TRAP));
	inject(rig, 0, gets->class, MMTHD_GET, 1);
	expect_only(gets, 1);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(gets));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 0, MMTHD_GET));
}

static void classes_and_versions_are_apart(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *consumers[] = {
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = RESPONDER),
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = RESPONDER, .version = 0x80),
		iba_rig_consumer(rig, IBA_RIG_PLAIN + 1, .flags = RESPONDER),
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(consumers); i++)
		inject(rig, 0, consumers[i]->class, MMTHD_GET, i);
	for (i = ARRAY_SIZE(consumers); i--;)
		expect_only(consumers[i], i);
}

static void covers_ports_that_come_later(struct kunit *test)
{
	static const struct iba_softhca_node_config nodes[] = { { .ports = 2 }, {} };
	struct iba_rig *none = iba_rig_create(test, 0, NULL), *rig;
	struct iba_rig_consumer *early = iba_rig_consumer(none, IBA_RIG_PLAIN, .flags = RESPONDER);
	struct iba_rig_consumer *client;
	u32 lid;

	rig = iba_rig_create(test, 2, nodes);
	client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	for (lid = 1; lid <= 3; lid++) {
		struct iba_softhca_port *port = iba_softhca_port(rig->fabric, lid / 3, 2 - lid % 2);

		iba_rig_post(client, .dlid = lid, .method = MMTHD_SEND);
		KUNIT_EXPECT_EQ(test, iba_rig_message(&early->log, lid - 1)->element.PortGuid,
				iba_softhca_port_guid(port));
	}
}

static void vendor_classes_listen_on_an_oui(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *standard, *by_param, *by_attr;

	standard = iba_rig_consumer(rig, IBA_RIG_VENDOR, .flags = RESPONDER);
	by_attr = iba_rig_consumer(rig, IBA_RIG_VENDOR, .flags = RESPONDER, .oui = 0xabcdef);
	KUNIT_ASSERT_EQ(test, iba_rig_set_param(test, "oui", "00:14:05"), 0);
	by_param = iba_rig_consumer(rig, IBA_RIG_VENDOR, .flags = RESPONDER);

	inject(rig, 0, iba_rig_class(IBA_RIG_VENDOR, 1, 0x6a0600), MMTHD_SEND, 1);
	inject(rig, 0, iba_rig_class(IBA_RIG_VENDOR, 1, OTHER_OUI), MMTHD_SEND, 2);
	inject(rig, 0, iba_rig_class(IBA_RIG_VENDOR, 1, 0xabcdef), MMTHD_SEND, 3);
	inject(rig, 0, iba_rig_class(IBA_RIG_VENDOR, 1, 0x00066a), MMTHD_SEND, 4);
	expect_only(standard, 4);
	expect_only(by_attr, 3);
	expect_only(by_param, 2);

	/* What is sent has the OUI that the consumer wrote, whichever it listens on. */
	iba_rig_tap(rig, NULL, NULL);
	standard->class.oui = 0x123456;
	iba_rig_post(standard, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET);
	KUNIT_EXPECT_MEMEQ(test, &iba_rig_packet(rig, 0)->bytes[37], "\x12\x34\x56", 3);
}

static void one_port_and_some_methods(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *narrow, *wide;

	/* Its port is absent at first. */
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 1), 0);
	narrow = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = RESPONDER,
				  .port_guid = iba_rig_guid(rig, 1),
				  .methods = { MMTHD_SET, 0x7f });
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 1), 0);
	iba_rig_wait_port(rig, iba_rig_port(rig, 1), true);
	KUNIT_EXPECT_TRUE(test, claimed(rig, 1, MMTHD_SET) && claimed(rig, 1, 0x7f));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 1, MMTHD_GET));
	KUNIT_EXPECT_FALSE(test, claimed(rig, 0, MMTHD_SET));

	/* Nor is it offered the rest once a younger responder has claimed that. */
	wide = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = RESPONDER);
	inject(rig, 0, wide->class, MMTHD_SET, 1);
	inject(rig, 1, wide->class, MMTHD_GET, 2);
	IBA_RIG_EXPECT_COUNT(test, &wide->log.count, 2);
	inject(rig, 1, wide->class, MMTHD_SET, 3);
	expect_only(narrow, 3);
}

static void own_class_header_size(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .flags = RESPONDER,
						      .sar = true, .class_header_size = 120);
	struct iba_rig_message *message;

	/* That leaves 100 bytes of data in a segment. */
	iba_rig_post(c, .dlid = 2, .method = MMTHD_SEND, .rmpp = true, .length = 401, .seed = 1);
	message = iba_rig_message(&c->log, 0);
	KUNIT_EXPECT_EQ(test, message->elements, 5);
	KUNIT_EXPECT_EQ(test, message->data_length, 401);
	KUNIT_EXPECT_TRUE(test, message->intact);
}

/* Class 0x32 has the SA's header only with the OUI of opa-fm; ibping's leaves it the IBA's. */
static void class_header_of_the_pa(struct kunit *test)
{
	static const u32 cases[][2] = { { 0, 2 }, { 0x00066a, 2 }, { 0x001405, 1 } };
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct iba_rig_consumer *c = iba_rig_consumer(rig, MCLASS_VFI_PM, .version = i + 1,
							      .flags = RESPONDER, .sar = true,
							      .oui = cases[i][0]);
		struct iba_rig_message *message;

		iba_rig_post(c, .dlid = 2, .method = MMTHD_SEND, .rmpp = true, .length = 216,
			     .seed = 1);
		message = iba_rig_message(&c->log, 0);
		KUNIT_EXPECT_EQ(test, message->elements, cases[i][1]);
		KUNIT_EXPECT_EQ(test, message->data_length, 216);
		KUNIT_EXPECT_TRUE(test, message->intact);
	}
}

static void impossible_attributes(struct kunit *test)
{
	static const struct iba_gsi_class_attr cases[] = {
		{ .mgmt_class = IBA_RIG_VENDOR, .class_header_size = 8 },
		{ .mgmt_class = IBA_RIG_VENDOR, .sar = true, .class_header_size = 6 },
		{ .mgmt_class = IBA_RIG_VENDOR, .sar = true, .class_header_size = 132 },
		{ .mgmt_class = IBA_RIG_VENDOR, .oui = 0x1000000 },
		{ .mgmt_class = IBA_RIG_PLAIN, .methods = { BIT(MMTHD_TRAP) } },
		{ .mgmt_class = IBA_RIG_PLAIN, .methods = { BIT(MMTHD_REPORT) } },
		{ .mgmt_class = IBA_RIG_PLAIN, .methods = { BIT(MMTHD_TRAP_REPRESS) } },
		/* The highest version that ib_mad routes is 0x82. */
		{ .mgmt_class = IBA_RIG_PLAIN, .class_version = 0x83 },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct iba_gsi_class_attr attr = cases[i];

		attr.size = sizeof(attr);
		attr.flags = RESPONDER;
		attr.receive = ignore;
		KUNIT_EXPECT_EQ_MSG(test, try_attr(test, &attr), FINVALID_PARAMETER, "case %u", i);
	}
	IBA_RIG_EXPECT_STATUS(test, try_attr(test, NULL), FINVALID_PARAMETER);
}

static void size_may_be_set_or_not(struct kunit *test)
{
	struct iba_gsi_class_attr attr = { .mgmt_class = IBA_RIG_PLAIN };

	IBA_RIG_EXPECT_STATUS(test, try_attr(test, &attr), FSUCCESS);
	attr.size = sizeof(attr);
	IBA_RIG_EXPECT_STATUS(test, try_attr(test, &attr), FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_register_class_ex(&attr, NULL), FINVALID_PARAMETER);
}

static struct kunit_case register_cases[] = {
	KUNIT_CASE(method_of_another_agent),
	KUNIT_CASE(refusals_name_class_and_cause),
	KUNIT_CASE(every_class),
	KUNIT_CASE(roles_need_a_receive_callback),
	KUNIT_CASE(bad_handles),
	KUNIT_CASE(roles_claim_only_their_methods),
	KUNIT_CASE(a_shared_claim_goes_with_its_last_user),
	KUNIT_CASE(classes_and_versions_are_apart),
	KUNIT_CASE(covers_ports_that_come_later),
	KUNIT_CASE(vendor_classes_listen_on_an_oui),
	KUNIT_CASE(one_port_and_some_methods),
	KUNIT_CASE(own_class_header_size),
	KUNIT_CASE(class_header_of_the_pa),
	KUNIT_CASE(impossible_attributes),
	KUNIT_CASE(size_may_be_set_or_not),
	{}
};

static struct kunit_suite register_suite = {
	.name = "register",
	.test_cases = register_cases,
};

kunit_test_suite(register_suite);

MODULE_DESCRIPTION("Tests of registering a class");
MODULE_LICENSE("Dual BSD/GPL");
