// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RoCE, between two devices of the kernel's rdma_rxe. roce_test.sh makes them.
 */
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_pack.h>

#include "kunit/support/linux_peer.h"
#include "kunit/support/rig.h"

#define MAD_OFFSET	(sizeof(struct ipv6hdr) + IB_UDP_BYTES + IB_BTH_BYTES + IB_DETH_BYTES)
#define UNREACHABLE	100

/**
 * struct roce - the two ends, beside an InfiniBand port of the same host
 * @pair: ours on rxe0, and Linux's on rxe1
 * @gids: their link-local GIDs
 * @losses: for lost_packets()
 */
struct roce {
	struct iba_pair pair;
	union ib_gid gids[2];
	struct iba_losses losses;
};

static void put_netdev(void *netdev)
{
	dev_put(netdev);
}

static void put_ib_device(void *device)
{
	ib_device_put(device);
}

static struct net_device *netdev_of(struct kunit *test, unsigned int end)
{
	struct net_device *netdev = dev_get_by_name(&init_net, end ? "roce0-peer" : "roce0");

	KUNIT_ASSERT_NOT_NULL_MSG(test, netdev, "roce_test.sh has not run");
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_netdev, netdev), 0);
	return netdev;
}

static struct iba_place place_of(struct kunit *test, unsigned int end, union ib_gid *gid)
{
	struct ib_device *device = ib_device_get_by_netdev(netdev_of(test, end), RDMA_DRIVER_RXE);
	struct iba_gsi_port_info port;

	KUNIT_ASSERT_NOT_NULL(test, device);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_ib_device, device), 0);
	KUNIT_ASSERT_EQ(test, rdma_query_gid(device, 1, 0, gid), 0);

	IBA_RIG_ASSERT_OK(test, iba_gsi_query_port(be64_to_cpu(gid->global.interface_id), &port,
						   sizeof(port)));
	KUNIT_EXPECT_EQ(test, port.link, IBA_GSI_LINK_ROCE);
	KUNIT_EXPECT_STREQ(test, port.device, dev_name(&device->dev));
	return (struct iba_place){ .guid = port.guid, .device = device, .gid = gid };
}

static struct roce *roce_create(struct kunit *test, u8 mgmt_class, u32 longest, u32 elements)
{
	struct roce *roce = kunit_kzalloc(test, sizeof(*roce), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, roce);
	roce->pair.here = place_of(test, 0, &roce->gids[0]);
	roce->pair.there = place_of(test, 1, &roce->gids[1]);
	iba_pair_open(&roce->pair, iba_rig_create(test, 1, NULL), mgmt_class, longest, elements);
	return roce;
}

static void lengths_around_a_segment_and_a_window(struct kunit *test)
{
	iba_pair_try_lengths(&roce_create(test, MCLASS_SUBN_ADM, SZ_16K, 1)->pair, 1);
}

static void long_messages(struct kunit *test)
{
	iba_pair_try_length(&roce_create(test, MCLASS_SUBN_ADM, IBA_LONGEST, 1)->pair, IBA_LONGEST);
}

static rx_handler_result_t lose_some(struct sk_buff **arrived)
{
	struct sk_buff *skb = *arrived;
	struct ib_mad_hdr mad;

	if (skb->protocol != htons(ETH_P_IPV6) || skb->len < MAD_OFFSET + IB_MAD_BLOCK_SIZE ||
	    skb_copy_bits(skb, MAD_OFFSET, &mad, sizeof(mad)) || mad.mgmt_class != IBA_RIG_VENDOR ||
	    !iba_losses_take(rcu_dereference(skb->dev->rx_handler_data), &mad))
		return RX_HANDLER_PASS;
	kfree_skb(skb);
	return RX_HANDLER_CONSUMED;
}

static void stop_losing(void *netdev)
{
	rtnl_lock();
	netdev_rx_handler_unregister(netdev);
	rtnl_unlock();
}

static void lost_packets(struct kunit *test)
{
	struct roce *roce = roce_create(test, IBA_RIG_VENDOR, SZ_1K, IBA_LOSSY_EXCHANGES);
	unsigned int end;
	int err;

	for (end = 0; end < 2; end++) {
		struct net_device *netdev = netdev_of(test, end);

		rtnl_lock();
		err = netdev_rx_handler_register(netdev, lose_some, &roce->losses);
		rtnl_unlock();
		KUNIT_ASSERT_EQ(test, err, 0);
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_losing, netdev), 0);
	}
	iba_pair_try_losses(&roce->pair, &roce->losses);
}

static IBT_DGRM_ELEMENT *dgrm_to(struct roce *roce, struct iba_rig_consumer *consumer, u8 method,
				 const union ib_gid *gid)
{
	IBT_DGRM_ELEMENT *dgrm = iba_rig_dgrm(consumer, .method = method);

	iba_address_to(dgrm, &roce->pair.here, &(struct iba_place){ .gid = gid });
	return dgrm;
}

/*
 * The kernel looks for a neighbour for a second, which a loaded machine could take
 * over the live exchange too. So that has three tries, each on a route of its own.
 */
static void unreachable_neighbours_delay_no_other(struct kunit *test)
{
	struct roce *roce = roce_create(test, IBA_RIG_VENDOR, 0, 1);
	struct iba_rig_consumer *client =
		iba_rig_consumer(roce->pair.ours->rig, IBA_RIG_VENDOR, .elements = UNREACHABLE + 1);
	union ib_gid nobody = roce->gids[0];
	bool overtook = false;
	unsigned int try, i;

	for (try = 0; try < 3 && !overtook; try++) {
		IBT_DGRM_ELEMENT *dgrm;
		ktime_t start;

		for (i = 0; i < UNREACHABLE; i++) {
			nobody.global.interface_id = cpu_to_be64(1 + try * UNREACHABLE + i);
			iba_post_dgrm(client, dgrm_to(roce, client, MMTHD_GET, &nobody));
		}
		dgrm = dgrm_to(roce, client, MMTHD_GET, &roce->gids[1]);
		dgrm->GRHInfo.FlowLabel = 1 + try;
		start = ktime_get();
		iba_post_dgrm(client, dgrm);
		KUNIT_EXPECT_TRUE(test, iba_rig_message(&client->log, try)->intact);
		overtook = atomic_read(&client->statuses[FUNAVAILABLE]) == try * UNREACHABLE;
		kunit_info(test, "answered in %lld ms\n", ktime_ms_delta(ktime_get(), start));
		IBA_ASSERT_COUNT(test, &client->statuses[FUNAVAILABLE], (try + 1) * UNREACHABLE);
	}
	KUNIT_EXPECT_TRUE(test, overtook);
}

/* For rxe0's own IPv4 GID, from the same. */
static IBT_DGRM_ELEMENT *dgrm_to_ipv4(struct roce *roce, struct iba_rig_consumer *consumer,
				      const struct iba_rig_mad *mad)
{
	const struct ib_gid_attr *local;
	IBT_DGRM_ELEMENT *dgrm;
	union ib_gid gid;
	u8 index;

	ipv6_addr_set_v4mapped(htonl(0xc0000201), (struct in6_addr *)&gid);
	local = rdma_find_gid_by_port(roce->pair.here.device, &gid, IB_GID_TYPE_ROCE_UDP_ENCAP, 1,
				      NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(consumer->rig->test, local);
	index = local->index;
	rdma_put_gid_attr(local);

	dgrm = iba_rig_dgrm_or_abort(consumer, mad);
	iba_address_to(dgrm, &roce->pair.here, &(struct iba_place){ .gid = &gid });
	dgrm->GRHInfo.SrcGIDIndex = index;
	return dgrm;
}

static void requests_to_an_ipv4_gid(struct kunit *test)
{
	const struct iba_rig_mad get = { .method = MMTHD_GET, .seed = 5 };
	const struct iba_rig_mad set = {
		.method = MMTHD_SET, .seed = 6, .rmpp = true, .length = 999,
	};
	struct roce *roce = roce_create(test, IBA_RIG_VENDOR, SZ_4K, 1);
	struct iba_rig *rig = roce->pair.ours->rig;
	struct iba_rig_consumer *plain = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_consumer *sar = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	IBT_DGRM_ELEMENT *dgrm = dgrm_to_ipv4(roce, plain, &get);
	const IB_GLOBAL_ROUTE_INFO route = dgrm->GRHInfo;
	const struct iba_rig_message *response;

	iba_rig_peer(rig, 0, IBA_RIG_PLAIN, .device = roce->pair.here.device,
		     .methods = { MMTHD_GET }, .reply = true);
	iba_post_dgrm(plain, dgrm);
	response = iba_rig_message(&plain->log, 0);
	iba_expect_data(test, response, 5, IB_MGMT_MAD_DATA);
	KUNIT_EXPECT_MEMEQ(test, &response->element.GRHInfo.DestGID, &route.DestGID,
			   sizeof(IB_GID));
	KUNIT_EXPECT_EQ(test, response->element.GRHInfo.SrcGIDIndex, route.SrcGIDIndex);

	/* The kernel's RMPP cannot send over IPv4, so here the responder is ours. */
	iba_pair_answer_with(&roce->pair, SZ_4K);
	iba_post_dgrm(sar, dgrm_to_ipv4(roce, sar, &set));
	iba_expect_data(test, iba_rig_message(&roce->pair.ours->log, 0), 6, 999);
	iba_expect_data(test, iba_rig_message(&sar->log, 0), 6, SZ_4K);
}

static void from_qp1_a_request_to_an_ipv4_gid_is_refused(struct kunit *test)
{
	struct roce *roce = roce_create(test, IBA_RIG_VENDOR, 0, 1);
	struct iba_rig_consumer *ours = roce->pair.ours;

	iba_set_param(test, "own_qp", 0);
	iba_expect_refused(ours, dgrm_to_ipv4(roce, ours, &(struct iba_rig_mad){
		.method = MMTHD_GET }), "refuse_ipv4");
	KUNIT_EXPECT_EQ(test, iba_rig_logged(ours->rig, "*cannot match*IPv4 GID*IPv6*"), 1);

	/* A Send needs no response, and gets there. */
	iba_post_dgrm(ours, dgrm_to_ipv4(roce, ours, &(struct iba_rig_mad){
		.method = MMTHD_SEND }));
	KUNIT_EXPECT_TRUE(test, iba_rig_message(&ours->log, 0)->intact);
}

static void one_registration_serves_roce_and_infiniband(struct kunit *test)
{
	struct roce *roce = roce_create(test, IBA_RIG_VENDOR, 0, 1);
	struct iba_rig *rig = roce->pair.ours->rig;
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_VENDOR);
	const IB_GID there = iba_host_gid(&roce->gids[1]);
	const IBT_DGRM_ELEMENT *response;
	IBT_DGRM_ELEMENT *dgrm;

	iba_post_dgrm(client, dgrm_to(roce, client, MMTHD_GET, &roce->gids[1]));
	response = &iba_rig_message(&client->log, 0)->element;
	KUNIT_EXPECT_EQ(test, response->PortGuid, roce->pair.here.guid);
	KUNIT_EXPECT_TRUE(test, response->GlobalRoute);
	KUNIT_EXPECT_MEMEQ(test, &response->GRHInfo.DestGID, &there, sizeof(there));

	iba_end(rig, 0, IBA_RIG_VENDOR);
	iba_rig_post(client, .dlid = 1, .method = MMTHD_GET);
	response = &iba_rig_message(&client->log, 1)->element;
	KUNIT_EXPECT_EQ(test, response->PortGuid, iba_rig_guid(rig, 0));
	KUNIT_EXPECT_FALSE(test, response->GlobalRoute);

	/* RoCE has no LIDs. */
	dgrm = dgrm_to(roce, client, MMTHD_GET, NULL);
	dgrm->RemoteLID = 1;
	iba_expect_refused(client, dgrm, "refuse_address");
}

static struct kunit_case roce_cases[] = {
	KUNIT_CASE_SLOW(lengths_around_a_segment_and_a_window),
	KUNIT_CASE_SLOW(long_messages),
	KUNIT_CASE_SLOW(lost_packets),
	KUNIT_CASE_SLOW(unreachable_neighbours_delay_no_other),
	KUNIT_CASE(requests_to_an_ipv4_gid),
	KUNIT_CASE(from_qp1_a_request_to_an_ipv4_gid_is_refused),
	KUNIT_CASE(one_registration_serves_roce_and_infiniband),
	{}
};

static struct kunit_suite roce_suite = {
	.name = "roce",
	.test_cases = roce_cases,
};

kunit_test_suite(roce_suite);

MODULE_DESCRIPTION("Tests on Soft-RoCE");
MODULE_LICENSE("Dual BSD/GPL");
