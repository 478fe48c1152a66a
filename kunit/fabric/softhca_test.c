// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The software fabric, seen through plain ib_mad. */
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/opa_addr.h>

#include "kunit/support/softhca_ends.h"

#define RECV_QUEUE	512

static void round_trip_between_second_ports(struct kunit *test)
{
	struct rig *rig = rig_make(test, IBA_SOFTHCA_IB, IBA_SOFTHCA_IB, 2);

	KUNIT_ASSERT_EQ(test, SEND(&rig->a, 4, .method = IB_MGMT_METHOD_GET, .to.sl = 7), 0);
	EXPECT_COUNT(&rig->a.responses, 1);
	KUNIT_EXPECT_EQ(test, rig->b.wc.slid, 2);
	KUNIT_EXPECT_EQ(test, rig->b.wc.sl, 7);
	KUNIT_EXPECT_EQ(test, rig->b.wc.byte_len, 40 + 256);
	KUNIT_EXPECT_FALSE(test, rig->b.wc.wc_flags & IB_WC_GRH);
	KUNIT_EXPECT_NULL(test, memchr_inv(rig->b.mad + 24, 0xa5, 232));
	KUNIT_EXPECT_EQ(test, counters_of(&rig->a).sent, 1);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->a).delivered, 1);
}

static void sizes_of_fabric(struct kunit *test)
{
	const struct iba_softhca_node_config three_ports = { .ports = 3 };
	struct iba_softhca_fabric *fabric;
	struct ib_port_attr attr = {};

	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create(0, NULL)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create(255, NULL)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create(1, &three_ports)), -EINVAL);

	fabric = iba_softhca_create(32, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fabric);
	KUNIT_EXPECT_EQ(test, ib_query_port(iba_softhca_device(fabric, 31), 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.state, IB_PORT_INIT);
	iba_softhca_bring_up(fabric);
	KUNIT_EXPECT_EQ(test, ib_query_port(iba_softhca_device(fabric, 31), 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.state, IB_PORT_ACTIVE);
	KUNIT_EXPECT_EQ(test, attr.lid, 32);
	KUNIT_EXPECT_FALSE(test, rdma_cap_ib_sa(iba_softhca_device(fabric, 31), 1));
	KUNIT_EXPECT_NULL(test, iba_softhca_port(fabric, 32, 1));
	KUNIT_EXPECT_NULL(test, iba_softhca_port(fabric, 0, 2));
	iba_softhca_destroy(fabric);
}

static enum ib_port_state state_of(struct iba_softhca_fabric *fabric, unsigned int node)
{
	struct ib_port_attr attr = {};

	ib_query_port(iba_softhca_device(fabric, node), 1, &attr);
	return attr.state;
}

static void a_back_to_back_pair_shares_its_cable(struct kunit *test)
{
	struct iba_softhca_node_config nodes[3] = {
		[0 ... 2] = { .link = IBA_SOFTHCA_OPA, .back_to_back = true },
	};
	struct iba_softhca_fabric *fabric;

	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create(1, nodes)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create(3, nodes)), -EINVAL);
	nodes[2].link = IBA_SOFTHCA_IB;
	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_softhca_create(2, nodes + 1)), -EINVAL);

	fabric = iba_softhca_create(2, nodes);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fabric);
	KUNIT_EXPECT_EQ(test, state_of(fabric, 0), IB_PORT_INIT);
	iba_softhca_set_link(iba_softhca_port(fabric, 1, 1), false);
	KUNIT_EXPECT_EQ(test, state_of(fabric, 0), IB_PORT_DOWN);
	iba_softhca_set_link(iba_softhca_port(fabric, 1, 1), true);
	KUNIT_EXPECT_EQ(test, state_of(fabric, 0), IB_PORT_INIT);
	iba_softhca_unplug(fabric, 0);
	KUNIT_EXPECT_EQ(test, state_of(fabric, 1), IB_PORT_DOWN);
	iba_softhca_destroy(fabric);
}

static void path_bits_choose_among_lids(struct kunit *test)
{
	struct rig *rig = rig_ib(test);

	set_address(test, &rig->a, 16, 2, 0);
	set_address(test, &rig->b, 32, 3, 0);
	SEND(&rig->a, 37, .method = IB_MGMT_METHOD_GET, .to.ib.src_path_bits = 3);
	EXPECT_COUNT(&rig->a.responses, 1);
	KUNIT_EXPECT_EQ(test, rig->b.wc.slid, 19);
	KUNIT_EXPECT_EQ(test, rig->b.wc.dlid_path_bits, 5);
	KUNIT_EXPECT_EQ(test, rig->a.wc.slid, 37);
	SEND(&rig->a, 40);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->a).unroutable, 1);
}

static void grh_is_carried_and_checked(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct message m = { .method = IB_MGMT_METHOD_GET };
	union ib_gid sgid, dgid;

	KUNIT_ASSERT_EQ(test, rdma_query_gid(rig->a.agent->device, 1, 1, &sgid), 0);
	KUNIT_ASSERT_EQ(test, rdma_query_gid(rig->b.agent->device, 1, 0, &dgid), 0);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(dgid.global.interface_id),
			iba_softhca_port_guid(rig->b.port));
	rdma_ah_set_grh(&m.to, &dgid, 0x12345, 1, 9, 0x67);
	end_send(&rig->a, 2, m);
	EXPECT_COUNT(&rig->a.responses, 1);
	KUNIT_EXPECT_TRUE(test, rig->b.wc.wc_flags & IB_WC_GRH);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rig->b.grh.version_tclass_flow), 0x66712345);
	KUNIT_EXPECT_EQ(test, rig->b.grh.hop_limit, 9);
	KUNIT_EXPECT_MEMEQ(test, &rig->b.grh.sgid, &sgid, sizeof(sgid));

	m.to.grh.dgid.raw[10] ^= 1;
	end_send(&rig->a, 2, m);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->b).rejected, 1);
}

static void partitions_need_a_full_member(struct kunit *test)
{
	struct rig *rig = rig_ib(test);

	set_address(test, &rig->a, 1, 0, 0x0042);
	SEND(&rig->a, 2, .pkey_index = 5);
	set_address(test, &rig->b, 2, 0, 0x0042);
	SEND(&rig->a, 2, .pkey_index = 5);
	SEND(&rig->a, 2, .pkey_index = 999);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->b).rejected, 3);

	set_address(test, &rig->b, 2, 0, 0x8042);
	SEND(&rig->a, 2, .method = IB_MGMT_METHOD_GET, .pkey_index = 5);
	EXPECT_COUNT(&rig->a.responses, 1);
	KUNIT_EXPECT_EQ(test, rig->b.wc.pkey_index, 5);
}

static void opa_carries_each_length(struct kunit *test)
{
	static const u32 lengths[] = { 25, 256, 1001, 2048 };
	struct rig *rig = rig_opa(test);
	int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		SEND(&rig->a, 2, .base_version = OPA_MGMT_BASE_VERSION, .len = lengths[i],
		     .to.sl = 31, .pkey_index = 2);
		EXPECT_COUNT(&rig->b.received, i + 1);
		KUNIT_EXPECT_EQ(test, rig->b.wc.byte_len, 40 + lengths[i]);
		KUNIT_EXPECT_EQ(test, rig->b.mad[lengths[i] - 1], 0xa5);
		KUNIT_EXPECT_EQ(test, rig->b.wc.sl, 31);
		KUNIT_EXPECT_EQ(test, rig->b.wc.pkey_index, 2);
	}
	SEND(&rig->a, 2, .len = 100);
	EXPECT_COUNT(&rig->b.received, i + 1);
	KUNIT_EXPECT_EQ(test, rig->b.wc.byte_len, 40 + 256);
	KUNIT_EXPECT_FALSE(test, rig->b.wc.wc_flags & IB_WC_GRH);
	KUNIT_EXPECT_EQ(test, SEND(&rig->a, 2, .to.sl = 32), -EINVAL);
}

static void opa_wide_lids_arrive_in_a_grh(struct kunit *test)
{
	struct rig *rig = rig_opa(test);

	set_address(test, &rig->b, 0x123456, 0, 0);
	SEND(&rig->a, 0x123456, .method = IB_MGMT_METHOD_GET);
	EXPECT_COUNT(&rig->a.responses, 1);
	KUNIT_EXPECT_EQ(test, rig->a.wc.slid, 0x3456);
	KUNIT_EXPECT_TRUE(test, rig->a.wc.wc_flags & IB_WC_GRH);
	KUNIT_EXPECT_TRUE(test, ib_is_opa_gid(&rig->a.grh.sgid));
	KUNIT_EXPECT_EQ(test, opa_get_lid_from_gid(&rig->a.grh.sgid), 0x123456);
	KUNIT_EXPECT_EQ(test, opa_get_lid_from_gid(&rig->b.grh.sgid), 1);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(rig->b.grh.dgid.global.interface_id),
			iba_softhca_port_guid(rig->b.port));
}

static void opa_wide_lids_round_the_length(struct kunit *test)
{
	static const u32 lengths[][2] = { { 64, 64 }, { 67, 64 }, { 68, 72 }, { 2047, 2048 } };
	struct rig *rig = rig_opa(test);
	int i;

	set_address(test, &rig->b, 0xc000, 0, 0);
	for (i = 0; i < ARRAY_SIZE(lengths); i++) {
		SEND(&rig->a, 0xc000, .base_version = OPA_MGMT_BASE_VERSION, .len = lengths[i][0]);
		EXPECT_COUNT(&rig->b.received, i + 1);
		KUNIT_EXPECT_EQ(test, rig->b.wc.byte_len, 40 + lengths[i][1]);
	}
}

static void opa_wide_lid_reaches_itself(struct kunit *test)
{
	struct rig *rig = rig_opa(test);

	set_address(test, &rig->a, 0x123456, 0, 0);
	SEND(&rig->a, 0x123456, .base_version = OPA_MGMT_BASE_VERSION, .len = 67);
	EXPECT_COUNT(&rig->a.received, 1);
	KUNIT_EXPECT_EQ(test, rig->a.wc.byte_len, 40 + 67);
	KUNIT_EXPECT_EQ(test, rig->a.grh.hop_limit, 0);
	KUNIT_EXPECT_EQ(test, opa_get_lid_from_gid(&rig->a.grh.sgid), 0x123456);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(rig->a.grh.dgid.global.interface_id),
			iba_softhca_port_guid(rig->a.port));
}

static void link_types_do_not_mix(struct kunit *test)
{
	struct rig *rig = rig_make(test, IBA_SOFTHCA_IB, IBA_SOFTHCA_OPA, 1);

	KUNIT_EXPECT_FALSE(test, rdma_cap_opa_mad(rig->a.agent->device, 1));
	KUNIT_EXPECT_TRUE(test, rdma_cap_opa_mad(rig->b.agent->device, 1));
	SEND(&rig->a, 2);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->a).unroutable, 1);
}

static void changes_raise_their_events(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct iba_softhca_port_config config;

	set_address(test, &rig->b, 9, 0, 0);
	KUNIT_EXPECT_EQ(test, xchg(&rig->b.events, 0), BIT(IB_EVENT_LID_CHANGE));
	iba_softhca_get_config(rig->b.port, &config);
	config.sm_lid = 5;
	config.pkeys[1] = 0x8002;
	iba_softhca_set_config(rig->b.port, &config);
	KUNIT_EXPECT_EQ(test, xchg(&rig->b.events, 0),
			BIT(IB_EVENT_SM_CHANGE) | BIT(IB_EVENT_PKEY_CHANGE));
	config.lid = 0xc000;
	KUNIT_EXPECT_EQ(test, iba_softhca_set_config(rig->b.port, &config), -EINVAL);

	iba_softhca_set_link(rig->b.port, false);
	KUNIT_EXPECT_EQ(test, xchg(&rig->b.events, 0), BIT(IB_EVENT_PORT_ERR));
	SEND(&rig->a, 9);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->a).unroutable, 1);
	iba_softhca_set_link(rig->b.port, true);
	KUNIT_EXPECT_EQ(test, xchg(&rig->b.events, 0), BIT(IB_EVENT_PORT_ACTIVE));
	SEND(&rig->a, 9);
	EXPECT_COUNT(&rig->b.received, 1);
}

static void send_burst(struct end *end, u32 dlid, unsigned int n)
{
	int completed = atomic_read(&end->completed);
	unsigned int i;

	for (i = 0; i < n; i++)
		SEND(end, dlid, .tid = i);
	iba_test_wait(atomic_read(&end->completed) == completed + n);
}

static void unplug_with_packets_on_the_way(struct kunit *test)
{
	const struct iba_softhca_faults slow = { .delay_us = 60 * USEC_PER_SEC };
	struct rig *rig = rig_ib(test);

	iba_softhca_stall(rig->b.port, true);
	send_burst(&rig->a, 2, 10);
	iba_softhca_set_faults(rig->fabric, &slow);
	send_burst(&rig->a, 2, 10);
	iba_softhca_set_faults(rig->fabric, NULL);
	end_close(&rig->b);
	KUNIT_EXPECT_EQ(test, iba_softhca_unplug(rig->fabric, 1), 0);
	KUNIT_EXPECT_EQ(test, iba_softhca_unplug(rig->fabric, 1), -ENODEV);
	KUNIT_EXPECT_NULL(test, iba_softhca_device(rig->fabric, 1));
	KUNIT_EXPECT_EQ(test, counters_of(&rig->b).address_handles, 0);

	iba_softhca_stall(rig->b.port, false);
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 1), 0);
	KUNIT_EXPECT_EQ(test, iba_softhca_plug(rig->fabric, 1), -EEXIST);
	end_open(test, &rig->b, 1, 1);
	SEND(&rig->a, 2, .method = IB_MGMT_METHOD_GET);
	EXPECT_COUNT(&rig->a.responses, 1);
	EXPECT_COUNT(&rig->b.received, 1);
}

static struct iba_softhca_port *arriving_port;

/* ib_core has filled its cache by the time that it calls a client. */
static int add_a_partition(struct ib_device *device)
{
	struct iba_softhca_port_config config;

	if (!arriving_port)
		return 0;
	iba_softhca_get_config(arriving_port, &config);
	config.pkeys[1] = 0x8123;
	return iba_softhca_set_config(arriving_port, &config);
}

static void a_change_while_plugging_in_is_announced(struct kunit *test)
{
	static struct ib_client client = { .name = KBUILD_MODNAME, .add = add_a_partition };
	struct rig *rig = rig_ib(test);
	u16 pkey = 0;
	int err;

	end_close(&rig->b);
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 1), 0);
	KUNIT_ASSERT_EQ(test, ib_register_client(&client), 0);
	arriving_port = rig->b.port;
	err = iba_softhca_plug(rig->fabric, 1);
	arriving_port = NULL;
	ib_unregister_client(&client);

	KUNIT_ASSERT_EQ(test, err, 0);
	ib_get_cached_pkey(iba_softhca_device(rig->fabric, 1), 1, 1, &pkey);
	KUNIT_EXPECT_EQ(test, pkey, 0x8123);
}

static void stalled_port_keeps_one_queue(struct kunit *test)
{
	struct rig *rig = rig_ib(test);

	iba_softhca_stall(rig->b.port, true);
	send_burst(&rig->a, 2, 600);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->b.received), 0);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->b).overruns, 600 - RECV_QUEUE);
	iba_softhca_stall(rig->b.port, false);
	EXPECT_COUNT(&rig->b.received, RECV_QUEUE);
}

static unsigned int count_inversions(const struct end *end)
{
	unsigned int i, n = 0;

	for (i = 1; i < atomic_read(&end->received); i++)
		n += end->order[i] < end->order[i - 1];
	return n;
}

static void slow_port_loses_part_of_a_burst(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	ktime_t start = ktime_get();

	iba_softhca_set_recv_cost(rig->b.port, 10 * NSEC_PER_MSEC);
	send_burst(&rig->a, 2, 10);
	EXPECT_COUNT(&rig->b.received, 10);
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 100);

	atomic_set(&rig->b.received, 0);
	iba_softhca_set_recv_cost(rig->b.port, NSEC_PER_SEC);
	send_burst(&rig->a, 2, 600);
	KUNIT_EXPECT_GT(test, counters_of(&rig->b).overruns, 0);
	iba_softhca_set_recv_cost(rig->b.port, 0);
	EXPECT_COUNT(&rig->b.received, 600 - counters_of(&rig->b).overruns);
	KUNIT_EXPECT_EQ(test, count_inversions(&rig->b), 0);
}

/* The port is stalled, so that it keeps the whole burst however the threads are scheduled. */
static void run_with_faults(struct kunit *test, const struct iba_softhca_faults *faults)
{
	struct rig *rig = test->priv;
	struct iba_softhca_counters before = counters_of(&rig->a), after;

	atomic_set(&rig->b.received, 0);
	KUNIT_ASSERT_EQ(test, iba_softhca_set_faults(rig->fabric, faults), 0);
	iba_softhca_stall(rig->b.port, true);
	send_burst(&rig->a, 2, 400);
	iba_softhca_stall(rig->b.port, false);
	after = counters_of(&rig->a);
	EXPECT_COUNT(&rig->b.received,
		     400 - (after.lost - before.lost) + after.duplicated - before.duplicated);
}

static void faults_follow_their_seed(struct kunit *test)
{
	struct iba_softhca_faults faults = {
		.seed = 1,
		.loss_ppm = 25 * IBA_SOFTHCA_PERCENT,
		.duplicate_ppm = 10 * IBA_SOFTHCA_PERCENT,
	};
	struct rig *rig = rig_ib(test);
	size_t size = 250 * sizeof(u32);

	run_with_faults(test, &faults);
	KUNIT_EXPECT_LT(test, abs((int)counters_of(&rig->a).lost - 100), 35);
	KUNIT_EXPECT_LT(test, abs((int)counters_of(&rig->a).duplicated - 30), 20);
	memcpy(rig->a.order, rig->b.order, size);
	run_with_faults(test, &faults);
	KUNIT_EXPECT_MEMEQ(test, rig->a.order, rig->b.order, size);
	faults.seed = 2;
	run_with_faults(test, &faults);
	KUNIT_EXPECT_MEMNEQ(test, rig->a.order, rig->b.order, size);

	faults.loss_ppm = 100 * IBA_SOFTHCA_PERCENT + 1;
	KUNIT_EXPECT_EQ(test, iba_softhca_set_faults(rig->fabric, &faults), -EINVAL);
}

static void delay_keeps_order_and_reordering_does_not(struct kunit *test)
{
	const struct iba_softhca_faults delay = { .delay_us = 100 * USEC_PER_MSEC };
	const struct iba_softhca_faults reorder = {
		.reorder_ppm = 10 * IBA_SOFTHCA_PERCENT,
		.reorder_us = 20 * USEC_PER_MSEC,
	};
	struct rig *rig = rig_ib(test);
	ktime_t start = ktime_get();

	run_with_faults(test, &delay);
	KUNIT_EXPECT_GE(test, ktime_us_delta(ktime_get(), start), delay.delay_us);
	KUNIT_EXPECT_EQ(test, count_inversions(&rig->b), 0);
	run_with_faults(test, &reorder);
	KUNIT_EXPECT_GT(test, count_inversions(&rig->b), 0);
}

/* A packet's TID is its verdict. One for LID 77 is sent back from there. */
static enum iba_softhca_verdict scripted_hook(void *context, struct iba_softhca_packet *packet)
{
	struct ib_mad_hdr *hdr = packet->data;
	struct iba_softhca_packet echo = { .slid = 77, .data = hdr, .len = packet->len };

	if (packet->dlid == 77) {
		hdr->method = IB_MGMT_METHOD_GET_RESP;
		iba_softhca_inject(packet->from, &echo);
		return IBA_SOFTHCA_DROP;
	}
	packet->sl = 3;
	packet->delay_us = 1000;
	return (u32)be64_to_cpu(hdr->tid);
}

static void hook_decides_and_edits(struct kunit *test)
{
	static const u32 expected[] = {
		IBA_SOFTHCA_PASS, IBA_SOFTHCA_DUPLICATE, IBA_SOFTHCA_DUPLICATE, IBA_SOFTHCA_DELAY,
	};
	struct rig *rig = rig_ib(test);

	iba_softhca_set_hook(rig->fabric, scripted_hook, NULL);
	send_burst(&rig->a, 2, 4);
	EXPECT_COUNT(&rig->b.received, 4);
	KUNIT_EXPECT_MEMEQ(test, rig->b.order, expected, sizeof(expected));
	KUNIT_EXPECT_EQ(test, rig->b.wc.sl, 3);

	SEND(&rig->a, 77, .method = IB_MGMT_METHOD_GET);
	EXPECT_COUNT(&rig->a.responses, 1);
	KUNIT_EXPECT_EQ(test, rig->a.wc.slid, 77);
}

static void injection_takes_any_length_that_fits(struct kunit *test)
{
	u8 mad[257] = { IB_MGMT_BASE_VERSION, TEST_CLASS, 1, IB_MGMT_METHOD_SEND };
	struct iba_softhca_packet packet = { .slid = 999, .data = mad, .len = 4 };
	struct rig *rig = rig_ib(test);

	KUNIT_EXPECT_EQ(test, iba_softhca_inject(rig->b.port, &packet), 0);
	EXPECT_COUNT(&rig->b.received, 1);
	KUNIT_EXPECT_EQ(test, rig->b.wc.byte_len, 40 + 4);
	KUNIT_EXPECT_EQ(test, rig->b.wc.slid, 999);
	packet.len = sizeof(mad);
	KUNIT_EXPECT_EQ(test, iba_softhca_inject(rig->b.port, &packet), -EMSGSIZE);
	iba_softhca_set_link(rig->b.port, false);
	KUNIT_EXPECT_EQ(test, iba_softhca_inject(rig->b.port, &packet), -ENETDOWN);
}

static void verbs_fail_on_demand(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct ib_port_attr attr;

	iba_softhca_fail(rig->a.port, IBA_SOFTHCA_POST_SEND, 1, 1);
	KUNIT_EXPECT_EQ(test, SEND(&rig->a, 2), 0);
	KUNIT_EXPECT_EQ(test, SEND(&rig->a, 2), -ENOMEM);
	iba_softhca_fail(rig->a.port, IBA_SOFTHCA_SEND_COMPLETION, 0, 1);
	KUNIT_EXPECT_EQ(test, SEND(&rig->a, 2), 0);
	EXPECT_COUNT(&rig->a.failed, 1);

	iba_softhca_fail(rig->a.port, IBA_SOFTHCA_CREATE_AH, 0, 1);
	KUNIT_EXPECT_EQ(test, SEND(&rig->a, 2), -ENOMEM);
	iba_softhca_fail(rig->a.port, IBA_SOFTHCA_QUERY_PORT, 0, 1);
	KUNIT_EXPECT_EQ(test, ib_query_port(rig->a.agent->device, 1, &attr), -EIO);

	KUNIT_EXPECT_EQ(test, SEND(&rig->a, 2), 0);
	EXPECT_COUNT(&rig->b.received, 2);
	KUNIT_EXPECT_EQ(test, counters_of(&rig->a).failed_verbs, 4);
}

static struct kunit_case softhca_cases[] = {
	KUNIT_CASE(round_trip_between_second_ports),
	KUNIT_CASE(sizes_of_fabric),
	KUNIT_CASE(a_back_to_back_pair_shares_its_cable),
	KUNIT_CASE(path_bits_choose_among_lids),
	KUNIT_CASE(grh_is_carried_and_checked),
	KUNIT_CASE(partitions_need_a_full_member),
	KUNIT_CASE(opa_carries_each_length),
	KUNIT_CASE(opa_wide_lids_arrive_in_a_grh),
	KUNIT_CASE(opa_wide_lids_round_the_length),
	KUNIT_CASE(opa_wide_lid_reaches_itself),
	KUNIT_CASE(link_types_do_not_mix),
	KUNIT_CASE(changes_raise_their_events),
	KUNIT_CASE(unplug_with_packets_on_the_way),
	KUNIT_CASE(a_change_while_plugging_in_is_announced),
	KUNIT_CASE(stalled_port_keeps_one_queue),
	KUNIT_CASE(slow_port_loses_part_of_a_burst),
	KUNIT_CASE(faults_follow_their_seed),
	KUNIT_CASE(delay_keeps_order_and_reordering_does_not),
	KUNIT_CASE(hook_decides_and_edits),
	KUNIT_CASE(injection_takes_any_length_that_fits),
	KUNIT_CASE(verbs_fail_on_demand),
	{}
};

static struct kunit_suite softhca_suite = {
	.name = "softhca",
	.exit = rig_free,
	.test_cases = softhca_cases,
};

kunit_test_suite(softhca_suite);

MODULE_DESCRIPTION("Tests of the software fabric");
MODULE_LICENSE("Dual BSD/GPL");
