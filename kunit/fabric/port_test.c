// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Listing ports, and following them as they change, go and come back.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"

static struct iba_gsi_port_info info_of(struct kunit *test, struct iba_softhca_port *port)
{
	struct iba_gsi_port_info info = {};

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_port(iba_softhca_port_guid(port), &info,
						       sizeof(info)), FSUCCESS);
	return info;
}

static u32 count_ports(void)
{
	u32 count = 0;

	iba_gsi_query_ports(NULL, sizeof(struct iba_gsi_port_info), &count);
	return count;
}

static void no_ports(struct kunit *test)
{
	struct iba_gsi_port_info info;
	u32 count = 1;

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(&info, sizeof(info), &count), FSUCCESS);
	KUNIT_EXPECT_EQ(test, count, 0);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_port(1, &info, sizeof(info)), FNOT_FOUND);

	count = 1;
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(NULL, sizeof(info), &count),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(&info, 0, &count), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(&info, sizeof(info), NULL),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_port(1, NULL, sizeof(info)), FINVALID_PARAMETER);
}

static void every_field_of_every_port(struct kunit *test)
{
	static const struct iba_softhca_node_config nodes[] = {
		{ .ports = 2 }, { .link = IBA_SOFTHCA_OPA },
	};
	struct iba_rig *rig = iba_rig_create(test, 2, nodes);
	struct iba_gsi_port_info ports[4];
	u32 count = ARRAY_SIZE(ports), seen = 0, i;

	IBA_RIG_ASSERT_OK(test, iba_gsi_query_ports(ports, sizeof(ports[0]), &count));
	KUNIT_ASSERT_EQ(test, count, 3);
	for (i = 0; i < count; i++) {
		const struct iba_gsi_port_info *p = &ports[i];
		bool opa = p->lid == 3;
		struct iba_softhca_port *port =
			iba_softhca_port(rig->fabric, opa, p->lid == 2 ? 2 : 1);
		struct iba_gsi_port_info alone = info_of(test, port);

		seen |= BIT(p->lid % 32);
		KUNIT_EXPECT_MEMEQ(test, p, &alone, sizeof(alone));
		KUNIT_EXPECT_EQ(test, p->guid, iba_softhca_port_guid(port));
		KUNIT_EXPECT_EQ(test, p->gid.Type.Global.SubnetPrefix, 0xfe80000000000000);
		KUNIT_EXPECT_EQ(test, p->gid.Type.Global.InterfaceID, p->guid);
		KUNIT_EXPECT_STREQ(test, p->device,
				   dev_name(&iba_softhca_device(rig->fabric, opa)->dev));
		KUNIT_EXPECT_EQ(test, p->port_num, p->lid == 2 ? 2 : 1);
		KUNIT_EXPECT_EQ(test, p->state, IBA_GSI_PORT_ACTIVE);
		KUNIT_EXPECT_EQ(test, p->link,
				opa ? IBA_GSI_LINK_OMNI_PATH : IBA_GSI_LINK_INFINIBAND);
		KUNIT_EXPECT_EQ(test, p->mad_size, opa ? 2048 : 256);
		KUNIT_EXPECT_EQ(test, p->pkey_index, opa ? 2 : 0);
		KUNIT_EXPECT_TRUE(test, p->sm_lid == 1 && !p->sm_sl && !p->lmc);
	}
	KUNIT_EXPECT_EQ(test, seen, 0xe);
}

static void short_array(struct kunit *test)
{
	struct iba_gsi_port_info ports[3];
	u32 count = 2, i;

	iba_rig_create(test, 3, NULL);
	KUNIT_EXPECT_EQ(test, count_ports(), 3);
	memset(ports, 0xee, sizeof(ports));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(ports, sizeof(ports[0]), &count), FOVERRUN);
	KUNIT_EXPECT_EQ(test, count, 3);
	for (i = 0; i < 2; i++)
		KUNIT_EXPECT_EQ(test, ports[i].mad_size, 256);
	KUNIT_EXPECT_NULL(test, memchr_inv(&ports[2], 0xee, sizeof(ports[2])));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(ports, sizeof(ports[0]), &count), FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_query_ports(ports, sizeof(ports), &count),
			      FINVALID_PARAMETER);
}

static void changes_are_followed(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_softhca_port *port = iba_rig_port(rig, 0);
	struct iba_softhca_port_config config = {
		.subnet_prefix = 0xfec0000000000001,
		.lid = 0x48,
		.lmc = 3,
		.sm_lid = 0x77,
		.sm_sl = 5,
		.pkeys = { 0x8001, 0x7fff, 0x8002, 0xffff },
	};
	struct iba_gsi_port_info info;

	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(port, &config), 0);
	KUNIT_EXPECT_TRUE(test, iba_test_wait((info = info_of(test, port),
					       info.lid == 0x48 && info.lmc == 3 &&
					       info.sm_lid == 0x77 && info.sm_sl == 5 &&
					       info.gid.AsReg64s.H == config.subnet_prefix &&
					       info.pkey_index == 3)));

	/* A limited member has only this key. */
	config.pkeys[3] = 0;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(port, &config), 0);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(info_of(test, port).pkey_index == 1));

	iba_softhca_set_link(port, false);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(info_of(test, port).state == IBA_GSI_PORT_DOWN));
}

static void a_registration_works_on_a_port_that_came_back(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_gsi_port_info info;
	unsigned int round;

	iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_RESPONDER, .reply = true);
	for (round = 0; round < 4; round++) {
		unsigned int node = round % 2;

		if (round < 2) {
			KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, node), 0);
			KUNIT_EXPECT_EQ(test, count_ports(), 1);
			IBA_RIG_EXPECT_STATUS(test,
					      iba_gsi_query_port(iba_rig_guid(rig, node), &info,
								 sizeof(info)),
					      FNOT_FOUND);
			KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, node), 0);
		} else {
			iba_softhca_set_link(iba_rig_port(rig, node), false);
			iba_rig_wait_port(rig, iba_rig_port(rig, node), false);
			iba_softhca_set_link(iba_rig_port(rig, node), true);
		}
		iba_rig_wait_port(rig, iba_rig_port(rig, node), true);
		KUNIT_EXPECT_EQ(test, count_ports(), 2);
		iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = round);
		KUNIT_EXPECT_EQ(test, iba_rig_message(&client->log, round)->common.TransactionID,
				round);
	}
}

struct lister {
	struct iba_test_irq irq;
	atomic_t seen[3];
	atomic_t wrong;
};

static void list_ports(void *arg)
{
	struct iba_gsi_port_info ports[2], first;
	u32 count = ARRAY_SIZE(ports);
	struct lister *lister = arg;

	if (iba_gsi_query_ports(ports, sizeof(ports[0]), &count) != FSUCCESS || !count ||
	    iba_gsi_query_port(ports[0].guid, &first, sizeof(first)) != FSUCCESS ||
	    ports[count - 1].mad_size != 256)
		atomic_inc(&lister->wrong);
	else
		atomic_inc(&lister->seen[count]);
}

static void from_a_hard_irq_while_ports_come_and_go(struct kunit *test)
{
	struct lister *lister = kunit_kzalloc(test, sizeof(*lister), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	unsigned int round;

	KUNIT_ASSERT_NOT_NULL(test, lister);
	iba_test_irq_start(&lister->irq, 500, list_ports, lister);
	for (round = 0; round < 6; round++) {
		atomic_t *seen = &lister->seen[1 + round % 2];

		atomic_set(seen, 0);
		KUNIT_EXPECT_EQ(test,
				(round % 2 ? iba_softhca_plug : iba_softhca_unplug)(rig->fabric, 1),
				0);
		KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(seen)));
	}
	iba_test_irq_stop(test, &lister->irq);
	KUNIT_EXPECT_EQ(test, atomic_read(&lister->wrong), 0);
}

static struct kunit_case port_cases[] = {
	KUNIT_CASE(no_ports),
	KUNIT_CASE(every_field_of_every_port),
	KUNIT_CASE(short_array),
	KUNIT_CASE(changes_are_followed),
	KUNIT_CASE(a_registration_works_on_a_port_that_came_back),
	KUNIT_CASE(from_a_hard_irq_while_ports_come_and_go),
	{}
};

static struct kunit_suite port_suite = {
	.name = "port",
	.test_cases = port_cases,
};

kunit_test_suite(port_suite);

MODULE_DESCRIPTION("Tests of listing and following ports");
MODULE_LICENSE("Dual BSD/GPL");
