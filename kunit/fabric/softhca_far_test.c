// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The software fabric's far adapters and switches, and the queues of its performance
 * agents. The system test fabric_counters has OpenSM judge their subnet management.
 */
#include <linux/module.h>

#include "kunit/support/far.h"

/* Two far switches, of which the second has two adapters. */
#define FAR		(IBA_SOFTHCA_FAR_PER_SWITCH + 2)
#define HOST_SWITCH	FAR_LID(FAR)
#define SECOND_SWITCH	FAR_LID(FAR + 2)
/* A MAD with its LRH, BTH, DETH and ICRC. */
#define MAD_WORDS	((8 + 12 + 8 + 256 + 4) / 4)

static struct iba_softhca_counters counters_of(struct iba_softhca_port *port)
{
	struct iba_softhca_counters counters;

	iba_softhca_port_counters(port, &counters);
	return counters;
}

static void expect_traffic(struct iba_rig_consumer *monitor, u32 lid, u8 port_num, u64 sent,
			   u64 received)
{
	struct kunit *test = monitor->rig->test;
	struct iba_pm_read read;

	IBA_RIG_ASSERT_OK(test, far_read(monitor, &read, lid, port_num));
	KUNIT_EXPECT_EQ_MSG(test, read.value[IBA_PM_XMIT_PKTS], sent, "%u/%u", lid, port_num);
	KUNIT_EXPECT_EQ_MSG(test, read.value[IBA_PM_RCV_PKTS], received, "%u/%u", lid, port_num);
	KUNIT_EXPECT_EQ(test, read.value[IBA_PM_XMIT_DATA], sent * MAD_WORDS);
	KUNIT_EXPECT_EQ(test, read.value[IBA_PM_RCV_DATA], received * MAD_WORDS);
}

/* A read is three requests, and its last answer does not count itself. */
static void every_link_counts_what_crosses_it(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, FAR);
	struct iba_softhca_counters wire;

	expect_traffic(monitor, FAR_LID(FAR - 1), 1, 2, 3);
	expect_traffic(monitor, FAR_LID(FAR - 1), 1, 5, 6);
	expect_traffic(monitor, FAR_LID(0), 1, 2, 3);
	expect_traffic(monitor, HOST_SWITCH, 3, 3, 3);
	expect_traffic(monitor, HOST_SWITCH, 4, 6, 6);
	expect_traffic(monitor, HOST_SWITCH, 2, 0, 0);
	expect_traffic(monitor, SECOND_SWITCH, 1, 8, 9);
	expect_traffic(monitor, SECOND_SWITCH, 2, 0, 0);
	expect_traffic(monitor, SECOND_SWITCH, 3, 6, 6);
	expect_traffic(monitor, HOST_SWITCH, 1, 29, 30);

	wire = iba_wire_counters(monitor->rig);
	KUNIT_EXPECT_EQ(test, wire.sent, 60);
	KUNIT_EXPECT_EQ(test, wire.delivered, 60);
}

static void sizes_have_limits(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, IBA_SOFTHCA_MAX_FAR);
	struct iba_softhca_fabric *fabric = monitor->rig->fabric;

	expect_traffic(monitor, FAR_LID(IBA_SOFTHCA_MAX_FAR - 1), 1, 2, 3);
	KUNIT_EXPECT_EQ(test, counters_of(iba_softhca_far_port(fabric, 9999)).sent, 3);
	KUNIT_EXPECT_NULL(test, iba_softhca_far_port(fabric, IBA_SOFTHCA_MAX_FAR));
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create_far(1, NULL, IBA_SOFTHCA_MAX_FAR + 1)),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create_far(IBA_SOFTHCA_MAX_PORTS - 1, NULL, FAR)),
			-EINVAL);
}

/* The agents never finish a request, and the module sends a new peer three at once. */
static void full_agent_drops_requests(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 1);
	static const u32 lids[] = { 2, FAR_LID(0), FAR_LID(1), FAR_LID(2) };
	struct iba_rig *rig = monitor->rig;
	unsigned int i;

	iba_softhca_limit_agents(rig->fabric, 2, U32_MAX);
	for (i = 0; i < 3 * ARRAY_SIZE(lids); i++)
		query_start(new_query(monitor, .dlid = lids[i / 3]), PATIENCE(PATIENT_MS, 0));
	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_wire_counters(rig).sent == i));

	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).overruns, ARRAY_SIZE(lids));
	KUNIT_EXPECT_EQ(test, counters_of(iba_rig_port(rig, 1)).overruns, 1);
	KUNIT_EXPECT_EQ(test, counters_of(iba_softhca_far_port(rig->fabric, 0)).overruns, 1);
}

static void agent_serves_one_request_at_a_time(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 1);
	struct query *queries[3];
	unsigned int i;
	ktime_t start;
	u32 lid;

	iba_softhca_limit_agents(monitor->rig->fabric, ARRAY_SIZE(queries), 20 * USEC_PER_MSEC);
	for (lid = 2; lid <= FAR_LID(0); lid++) {
		start = ktime_get();
		for (i = 0; i < ARRAY_SIZE(queries); i++)
			queries[i] = query_start(new_query(monitor, .dlid = lid),
						 PATIENCE(PATIENT_MS, 0));
		for (i = 0; i < ARRAY_SIZE(queries); i++)
			EXPECT_OUTCOME(test, queries[i], FSUCCESS);
		KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 60);
	}
	KUNIT_EXPECT_EQ(test, iba_wire_counters(monitor->rig).overruns, 0);
}

static void set_far_lid(struct iba_rig *rig, unsigned int far_node, u32 lid, u8 lmc)
{
	struct iba_softhca_port *port = iba_softhca_far_port(rig->fabric, far_node);
	struct iba_softhca_port_config config;

	iba_softhca_get_config(port, &config);
	config.lid = lid;
	config.lmc = lmc;
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_set_config(port, &config), 0);
}

static void expect_unroutable(struct iba_rig_consumer *monitor, u32 lid)
{
	u64 before = iba_wire_counters(monitor->rig).unroutable;
	struct query *q = query_start(new_query(monitor, .dlid = lid), PATIENCE(PATIENT_MS, 0));

	KUNIT_EXPECT_TRUE(monitor->rig->test,
			  iba_test_wait(iba_wire_counters(monitor->rig).unroutable == before + 1));
	query_cancel(q);
}

static void packets_follow_a_far_port(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 2);
	struct iba_rig *rig = monitor->rig;
	struct iba_pm_read read;

	expect_traffic(monitor, FAR_LID(0), 1, 2, 3);
	set_far_lid(rig, 0, FAR_LID(1), 0);
	set_far_lid(rig, 1, FAR_LID(0), 0);
	expect_traffic(monitor, FAR_LID(1), 1, 5, 6);
	expect_traffic(monitor, FAR_LID(0), 1, 2, 3);

	set_far_lid(rig, 0, 0xbffc, 2);
	expect_traffic(monitor, 0xbfff, 1, 8, 9);
	expect_unroutable(monitor, FAR_LID(1));

	iba_softhca_set_link(iba_softhca_far_port(rig->fabric, 0), false);
	expect_unroutable(monitor, 0xbffd);
	iba_softhca_set_link(iba_softhca_far_port(rig->fabric, 0), true);
	IBA_RIG_ASSERT_OK(test, far_read(monitor, &read, 0xbffc, 1));
	KUNIT_EXPECT_EQ(test, read.value[IBA_PM_LINK_DOWNED], 1);
}

/* Spoils each of the first requests in another way, and loses the first answer. */
static enum iba_softhca_verdict spoil(void *context, struct iba_softhca_packet *packet)
{
	struct iba_rig *rig = context;

	switch (atomic_read(&rig->tapped)) {
	case 0:
		packet->pkey = 0x8123;
		break;
	case 1:
		packet->qkey = 1;
		break;
	case 2:
		packet->dest_qp = 2;
		break;
	case 3:
		packet->len = 100;
		break;
	case 4:
		packet->has_grh = true;
		break;
	case 5:
		((struct ib_mad_hdr *)packet->data)->mgmt_class = 0x09;
		break;
	}
	if (packet->from == iba_softhca_far_port(rig->fabric, 0) &&
	    counters_of(packet->from).sent == 1)
		return IBA_SOFTHCA_DROP;
	return IBA_SOFTHCA_PASS;
}

static void far_port_checks_requests_and_is_hooked(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 1);
	struct iba_softhca_port *far = iba_softhca_far_port(monitor->rig->fabric, 0);
	struct query *q = new_query(monitor, .dlid = FAR_LID(0));

	iba_rig_tap(monitor->rig, spoil, monitor->rig);
	query_start(q, PATIENCE(10, IBA_GSI_QUERY_MAX_RETRIES));
	EXPECT_OUTCOME(test, q, FSUCCESS);
	KUNIT_EXPECT_EQ(test, counters_of(far).rejected, 6);
	KUNIT_EXPECT_EQ(test, counters_of(far).lost, 1);
}

static struct kunit_case softhca_far_cases[] = {
	KUNIT_CASE(every_link_counts_what_crosses_it),
	KUNIT_CASE(sizes_have_limits),
	KUNIT_CASE(full_agent_drops_requests),
	KUNIT_CASE(agent_serves_one_request_at_a_time),
	KUNIT_CASE(packets_follow_a_far_port),
	KUNIT_CASE(far_port_checks_requests_and_is_hooked),
	{}
};

static struct kunit_suite softhca_far_suite = {
	.name = "softhca_far",
	.test_cases = softhca_far_cases,
};

kunit_test_suite(softhca_far_suite);

MODULE_DESCRIPTION("Tests of the software fabric's far adapters");
MODULE_LICENSE("Dual BSD/GPL");
