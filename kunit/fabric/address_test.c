// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * InfiniBand's addressing: GRHs, path bits, partitions, and hosts with several ports.
 */
#include <linux/module.h>
#include <rdma/ib_cache.h>

#include "kunit/support/linux_peer.h"
#include "kunit/support/rig.h"

#define LENGTH		(3 * IBA_VENDOR_DATA)
#define SECOND_PKEY	0x8123

/**
 * struct ends - a client and a responder of ours, on nodes 0 and 1
 * @rig: tapped
 * @client: covers every port
 * @server: likewise
 * @exchanges: those that have ended
 * @first_packet: the tap's index when the latest began
 */
struct ends {
	struct iba_rig *rig;
	struct iba_rig_consumer *client;
	struct iba_rig_consumer *server;
	u32 exchanges;
	unsigned int first_packet;
};

static struct ends ends_create(struct kunit *test, unsigned int nodes,
			       const struct iba_softhca_node_config *configs)
{
	struct iba_rig *rig = iba_rig_create(test, nodes, configs);

	iba_rig_tap(rig, NULL, NULL);
	return (struct ends){
		.rig = rig,
		.client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .verdict = FPENDING),
		.server = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .verdict = FPENDING,
					   .flags = GSI_REGISTER_RESPONDER, .reply = true),
	};
}

static IBT_DGRM_ELEMENT *request_to(struct ends *ends, u32 lid, bool rmpp)
{
	return iba_rig_dgrm(ends->client, .dlid = lid, .method = MMTHD_SET, .tid = ends->exchanges,
			    .seed = ends->exchanges, .rmpp = rmpp, .length = rmpp ? LENGTH : 0);
}

/* The response is segmented if the request is. */
static void exchange(struct ends *ends, IBT_DGRM_ELEMENT *request)
{
	bool rmpp = ((MAD_RMPP *)GsiDgrmGetSendMad(request))->RmppHdr.RmppFlags.s.Active;
	u32 n = ends->exchanges++, length = rmpp ? LENGTH : IBA_VENDOR_DATA;
	struct kunit *test = ends->rig->test;

	ends->first_packet = atomic_read(&ends->rig->tapped);
	ends->server->config.reply_rmpp = rmpp;
	ends->server->config.reply_length = length;
	iba_post_dgrm(ends->client, request);
	iba_expect_data(test, iba_rig_message(&ends->server->log, n), n, length);
	iba_expect_data(test, iba_rig_message(&ends->client->log, n), n, length);
	IBA_ASSERT_COUNT(test, &ends->server->statuses[FSUCCESS], n + 1);
}

static IBT_DGRM_ELEMENT *latest(struct iba_rig_consumer *consumer)
{
	return iba_rig_message(&consumer->log, atomic_read(&consumer->log.count) - 1)->held;
}

/* Every packet of the latest exchange, ACKs included, went as @out or as its reverse. */
static void expect_route(struct ends *ends, struct iba_softhca_packet out)
{
	struct kunit *test = ends->rig->test;
	struct iba_softhca_packet back = out;
	unsigned int i, counts[2] = {};

	swap(back.slid, back.dlid);
	swap(back.grh.sgid, back.grh.dgid);
	for (i = ends->first_packet; i < atomic_read(&ends->rig->tapped); i++) {
		const struct iba_rig_packet *packet = iba_rig_packet(ends->rig, i);
		const struct iba_softhca_packet *wire = &packet->wire;
		const struct iba_softhca_packet *wanted = wire->slid == out.slid ? &out : &back;

		if (packet->common.AttributeModifier != ends->exchanges - 1)
			continue;
		counts[wanted == &back]++;
		KUNIT_EXPECT_EQ(test, wire->slid, wanted->slid);
		KUNIT_EXPECT_EQ(test, wire->dlid, wanted->dlid);
		KUNIT_EXPECT_EQ(test, wire->sl, out.sl);
		KUNIT_EXPECT_EQ(test, wire->pkey, out.pkey ?: IB_DEFAULT_PKEY_FULL);
		KUNIT_EXPECT_EQ(test, wire->has_grh, out.has_grh);
		if (!out.has_grh)
			continue;
		KUNIT_EXPECT_MEMEQ(test, &wire->grh.sgid, &wanted->grh.sgid, sizeof(union ib_gid));
		KUNIT_EXPECT_MEMEQ(test, &wire->grh.dgid, &wanted->grh.dgid, sizeof(union ib_gid));
		KUNIT_EXPECT_EQ(test, be32_to_cpu(wire->grh.version_tclass_flow),
				be32_to_cpu(out.grh.version_tclass_flow));
	}
	KUNIT_EXPECT_GT(test, counts[0], 0);
	KUNIT_EXPECT_GT(test, counts[1], 0);
}

static union ib_gid gid_of(struct iba_rig *rig, unsigned int node, int index)
{
	union ib_gid gid;

	KUNIT_ASSERT_EQ(rig->test,
			rdma_query_gid(iba_softhca_device(rig->fabric, node), 1, index, &gid), 0);
	return gid;
}

static void expect_gid(struct kunit *test, IB_GID found, const union ib_gid *wanted)
{
	KUNIT_EXPECT_EQ(test, found.Type.Global.SubnetPrefix,
			be64_to_cpu(wanted->global.subnet_prefix));
	KUNIT_EXPECT_EQ(test, found.Type.Global.InterfaceID,
			be64_to_cpu(wanted->global.interface_id));
}

/* Plain and segmented, between each of the two GIDs of each port. */
static void a_grh_both_ways(struct kunit *test)
{
	struct ends ends = ends_create(test, 2, NULL);
	unsigned int i;

	for (i = 0; i < 8; i++) {
		u8 source_index = i >> 1 & 1, dest_index = i >> 2;
		const struct iba_softhca_packet route = {
			.slid = 1, .dlid = 2, .sl = 9, .has_grh = true,
			.grh.version_tclass_flow = cpu_to_be32(0x65a12345),
			.grh.sgid = gid_of(ends.rig, 0, source_index),
			.grh.dgid = gid_of(ends.rig, 1, dest_index),
		};
		IBT_DGRM_ELEMENT *dgrm = request_to(&ends, 2, i & 1);
		const IB_GRH *grh;

		dgrm->ServiceLevel = route.sl;
		dgrm->GlobalRoute = TRUE;
		dgrm->GRHInfo = (IB_GLOBAL_ROUTE_INFO){
			iba_host_gid(&route.grh.dgid), 0x12345, source_index, 17, 0x5a,
		};
		exchange(&ends, dgrm);
		expect_route(&ends, route);

		dgrm = latest(ends.server);
		grh = GsiDgrmGetRecvGrh(dgrm);
		KUNIT_EXPECT_TRUE(test, dgrm->GlobalRoute);
		KUNIT_EXPECT_EQ(test, dgrm->RemoteLID, 1);
		KUNIT_EXPECT_EQ(test, dgrm->GRHInfo.SrcGIDIndex, dest_index);
		expect_gid(test, dgrm->GRHInfo.DestGID, &route.grh.sgid);
		expect_gid(test, grh->SGID, &route.grh.sgid);
		expect_gid(test, grh->DGID, &route.grh.dgid);
		KUNIT_EXPECT_EQ(test, (u32)grh->u1.s.FlowLabel, 0x12345);
		KUNIT_EXPECT_EQ(test, (u32)grh->u1.s.TClass, 0x5a);
		KUNIT_EXPECT_EQ(test, grh->HopLimit, 17);
		KUNIT_EXPECT_EQ(test, latest(ends.client)->GRHInfo.SrcGIDIndex, source_index);
	}

	exchange(&ends, request_to(&ends, 2, true));
	expect_route(&ends, (struct iba_softhca_packet){ .slid = 1, .dlid = 2 });
	KUNIT_EXPECT_NULL(test,
			  memchr_inv(GsiDgrmGetRecvGrh(latest(ends.server)), 0, sizeof(IB_GRH)));
}

static void a_grh_with_linux(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create_tapped(test, 2);
	const union ib_gid here = gid_of(rig, 0, 1), there = gid_of(rig, 1, 0);
	struct iba_pair pair = { iba_place_of(rig, 0), iba_place_of(rig, 1) };
	unsigned int i;

	pair.here.gid = &here;
	pair.there.gid = &there;
	iba_pair_open(&pair, rig, MCLASS_SUBN_ADM, LENGTH, 1);
	iba_pair_try_length(&pair, LENGTH);
	for (i = 0; i < atomic_read(&rig->tapped); i++)
		KUNIT_EXPECT_TRUE(test, iba_rig_packet(rig, i)->wire.has_grh);
}

static void path_bits_at_both_ends(struct kunit *test)
{
	struct ends ends = ends_create(test, 2, NULL);
	u32 i;

	iba_set_lid(ends.rig, 0, 0x10, 2);
	iba_set_lid(ends.rig, 1, 0x80, 7);
	for (i = 0; i < 8; i++) {
		u32 source_bits = i / 2, dest_bits = 127 - 42 * source_bits;
		IBT_DGRM_ELEMENT *dgrm = request_to(&ends, 0x80 + dest_bits, i & 1);

		dgrm->PathBits = source_bits;
		exchange(&ends, dgrm);
		expect_route(&ends, (struct iba_softhca_packet){
			.slid = 0x10 + source_bits, .dlid = 0x80 + dest_bits,
		});
		KUNIT_EXPECT_EQ(test, latest(ends.server)->RemoteLID, 0x10 + source_bits);
		KUNIT_EXPECT_EQ(test, latest(ends.server)->PathBits, dest_bits);
		KUNIT_EXPECT_EQ(test, latest(ends.client)->RemoteLID, 0x80 + dest_bits);
		KUNIT_EXPECT_EQ(test, latest(ends.client)->PathBits, source_bits);
	}
}

static void a_request_from_qp1_of_mlx5_has_no_path_bits(struct kunit *test)
{
	struct ends ends = ends_create(test, 2, NULL);
	IBT_DGRM_ELEMENT *dgrm;

	iba_softhca_device(ends.rig->fabric, 0)->ops.driver_id = RDMA_DRIVER_MLX5;
	iba_set_param(test, "own_qp", false);
	iba_set_lid(ends.rig, 0, 0x10, 2);
	dgrm = request_to(&ends, 2, false);
	dgrm->PathBits = 3;
	exchange(&ends, dgrm);
	KUNIT_EXPECT_EQ(test, latest(ends.server)->RemoteLID, 0x10);
}

/* The key has another index at each end, and the default partition is used in between. */
static void a_second_partition(struct kunit *test)
{
	struct ends ends = ends_create(test, 2, NULL);
	IBT_DGRM_ELEMENT *dgrm;
	u32 i;

	iba_set_pkey(ends.rig, 0, 3, SECOND_PKEY);
	iba_set_pkey(ends.rig, 1, 7, SECOND_PKEY);
	for (i = 0; i < 4; i++) {
		bool second = i & 1;

		dgrm = request_to(&ends, 2, i & 2);
		dgrm->PkeyIndex = second ? 3 : 0;
		exchange(&ends, dgrm);
		expect_route(&ends, (struct iba_softhca_packet){
			.slid = 1, .dlid = 2, .pkey = second ? SECOND_PKEY : 0,
		});
		KUNIT_EXPECT_EQ(test, latest(ends.server)->PkeyIndex, second ? 7 : 0);
		KUNIT_EXPECT_EQ(test, latest(ends.client)->PkeyIndex, second ? 3 : 0);
	}

	iba_set_pkey(ends.rig, 0, 3, 0);
	dgrm = request_to(&ends, 2, false);
	dgrm->PkeyIndex = 3;
	iba_expect_refused(ends.client, dgrm, "refuse_address");
}

static void two_ports_of_one_device(struct kunit *test)
{
	static const struct iba_softhca_node_config nodes[] = { { .ports = 2 }, { .ports = 2 } };
	struct ends ends = ends_create(test, ARRAY_SIZE(nodes), nodes);
	struct iba_softhca_fabric *fabric = ends.rig->fabric;
	u32 i;

	/* The last exchange is between the second ports, once the first have gone down. */
	for (i = 0; i < 5; i++) {
		u32 from = i < 4 ? i & 1 : 1, to = i < 4 ? i >> 1 : 1;
		u64 source = iba_softhca_port_guid(iba_softhca_port(fabric, 0, 1 + from));
		IBT_DGRM_ELEMENT *dgrm;

		iba_softhca_set_link(iba_rig_port(ends.rig, 0), i < 4);
		iba_softhca_set_link(iba_rig_port(ends.rig, 1), i < 4);
		dgrm = request_to(&ends, 3 + to, true);
		dgrm->PortGuid = source;
		exchange(&ends, dgrm);
		expect_route(&ends,
			     (struct iba_softhca_packet){ .slid = 1 + from, .dlid = 3 + to });
		KUNIT_EXPECT_EQ(test, latest(ends.client)->PortGuid, source);
		KUNIT_EXPECT_EQ(test, latest(ends.server)->PortGuid,
				iba_softhca_port_guid(iba_softhca_port(fabric, 1, 1 + to)));
	}
}

/* One list, with one TID, leaves by an InfiniBand and an Omni-Path port. */
static void a_host_that_mixes_link_types(struct kunit *test)
{
	static const struct iba_softhca_node_config nodes[] = {
		{}, {}, IBA_OPA_NODE, IBA_OPA_NODE,
	};
	struct ends ends = ends_create(test, ARRAY_SIZE(nodes), nodes);
	struct iba_rig_consumer *client = ends.client;
	IBT_DGRM_ELEMENT *list = request_to(&ends, 2, true);
	u32 i, seeds = 0;

	ends.server->config.reply_rmpp = true;
	ends.server->config.reply_length = LENGTH;
	list->Element.pNextElement = &iba_rig_dgrm(client, .from = 2, .dlid = 4,
						   .method = MMTHD_SET, .seed = 2, .opa = true,
						   .rmpp = true, .length = LENGTH)->Element;
	iba_post_dgrm(client, list);
	for (i = 0; i < 2; i++) {
		const struct iba_rig_message *response = iba_rig_message(&client->log, i);
		u32 node = response->common.AttributeModifier ? 2 : 0;

		iba_expect_data(test, response, node, LENGTH);
		KUNIT_EXPECT_EQ(test, response->element.PortGuid, iba_rig_guid(ends.rig, node));
		KUNIT_EXPECT_EQ(test, response->elements, node ? 1 : 3);
		seeds |= BIT(node);
	}
	KUNIT_EXPECT_EQ(test, seeds, BIT(0) | BIT(2));
	IBA_ASSERT_COUNT(test, &client->statuses[FSUCCESS], 2);
	IBA_ASSERT_COUNT(test, &client->completions, 1);

	/* What only Omni-Path allows. */
	iba_expect_refused(client,
			   iba_rig_dgrm(client, .dlid = 2, .method = MMTHD_GET, .opa = true),
			   "refuse_header");
	iba_expect_refused(client, iba_rig_dgrm(client, .dlid = 2, .method = MMTHD_GET, .sl = 16),
			   "refuse_address");
	iba_expect_refused(client, iba_rig_dgrm(client, .dlid = 0x10002, .method = MMTHD_GET),
			   "refuse_address");
}

static struct kunit_case address_cases[] = {
	KUNIT_CASE(a_grh_both_ways),
	KUNIT_CASE(a_grh_with_linux),
	KUNIT_CASE(path_bits_at_both_ends),
	KUNIT_CASE(a_request_from_qp1_of_mlx5_has_no_path_bits),
	KUNIT_CASE(a_second_partition),
	KUNIT_CASE(two_ports_of_one_device),
	KUNIT_CASE(a_host_that_mixes_link_types),
	{}
};

static struct kunit_suite address_suite = {
	.name = "address",
	.init = iba_skip_if_slow,
	.test_cases = address_cases,
};

kunit_test_suite(address_suite);

MODULE_DESCRIPTION("Tests of InfiniBand's addressing");
MODULE_LICENSE("Dual BSD/GPL");
