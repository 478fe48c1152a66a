// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A registration's event queue: port events, and errors.
 */
#include <linux/module.h>

#include <iba/eq.h>

#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"

#define EVENT(name)	BIT(IBA_GSI_EVENT_##name)
#define TID		0xa1a2a3a4a5a6a7a8ULL

static void close_queue(void *eq)
{
	iba_eq_close(eq);
}

static struct iba_eq *open_queue(struct kunit *test, u32 depth)
{
	struct iba_eq *eq = iba_eq_open(test->name, depth, NULL);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, eq);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_queue, eq), 0);
	return eq;
}

/* Reads one of each of these events, in any order, and gives the last one's payload. */
static struct iba_gsi_port_info expect_events(struct kunit *test, struct iba_eq *eq, u64 guid,
					      unsigned long wanted)
{
	struct iba_gsi_port_info info;
	struct iba_eq_event event;

	do {
		KUNIT_ASSERT_EQ_MSG(test, iba_eq_read_wait(eq, &event, &info, sizeof(info),
							   IBA_TEST_TIMEOUT_MS),
				    (int)sizeof(info), "waiting for events %#lx", wanted);
		KUNIT_ASSERT_TRUE_MSG(test, wanted & BIT(event.type), "event %u, not one of %#lx",
				      event.type, wanted);
		KUNIT_EXPECT_EQ(test, info.guid, guid);
		wanted &= ~BIT(event.type);
	} while (wanted);
	return info;
}

/* Skips port events. */
static struct iba_gsi_error expect_error(struct iba_rig_consumer *c, enum iba_gsi_error_kind kind,
					 int err, int rmpp_status)
{
	struct kunit *test = c->rig->test;
	struct iba_gsi_error detail;
	struct iba_eq_error error;
	int len;

	(void)iba_test_wait((len = iba_eq_read_error(c->config.eq, &error, &detail,
						     sizeof(detail))) != -EAGAIN);
	KUNIT_ASSERT_EQ(test, len, (int)sizeof(detail));
	KUNIT_EXPECT_PTR_EQ(test, error.source, (const void *)c->service);
	KUNIT_EXPECT_PTR_EQ(test, error.context, (void *)c);
	KUNIT_EXPECT_EQ(test, error.data, iba_rig_guid(c->rig, 0));
	KUNIT_EXPECT_EQ(test, error.error, err);
	KUNIT_EXPECT_EQ(test, error.provider_error, rmpp_status);
	KUNIT_EXPECT_EQ(test, detail.kind, kind);
	return detail;
}

static void the_queue_alone_tracks_a_port(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_softhca_port *port = iba_rig_port(rig, 0);
	struct iba_eq *eq = open_queue(test, 0);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = eq);
	u64 guid = iba_rig_guid(rig, 0);
	struct iba_gsi_port_info info;

	info = expect_events(test, eq, guid, EVENT(PORT_ADDED));
	KUNIT_EXPECT_TRUE(test, info.state == IBA_GSI_PORT_ACTIVE && info.lid == 1);

	iba_softhca_set_link(port, false);
	KUNIT_EXPECT_EQ(test, expect_events(test, eq, guid, EVENT(PORT_DOWN)).state,
			IBA_GSI_PORT_DOWN);
	iba_softhca_set_link(port, true);
	KUNIT_EXPECT_EQ(test, expect_events(test, eq, guid, EVENT(PORT_UP)).state,
			IBA_GSI_PORT_ACTIVE);
	/* Whoever is told so can post at once. */
	iba_rig_post(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND);

	/* A flap is reported however short it was. */
	iba_softhca_set_link(port, false);
	iba_softhca_set_link(port, true);
	expect_events(test, eq, guid, EVENT(PORT_DOWN));
	expect_events(test, eq, guid, EVENT(PORT_UP));

	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	expect_events(test, eq, guid, EVENT(PORT_REMOVED));
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);
	KUNIT_EXPECT_EQ(test, expect_events(test, eq, guid, EVENT(PORT_ADDED)).state,
			IBA_GSI_PORT_DOWN);
	expect_events(test, eq, guid, EVENT(PORT_UP));
}

static void what_a_subnet_manager_changes(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_softhca_port *port = iba_rig_port(rig, 0);
	struct iba_eq *eq = open_queue(test, 0);
	struct iba_softhca_port_config config;
	struct iba_gsi_port_info info;
	u64 guid = iba_rig_guid(rig, 0);

	iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = eq);
	expect_events(test, eq, guid, EVENT(PORT_ADDED));
	iba_softhca_get_config(port, &config);

	config.lid = 0x20;
	iba_softhca_set_config(port, &config);
	KUNIT_EXPECT_EQ(test, expect_events(test, eq, guid, EVENT(LID_CHANGE)).lid, 0x20);
	config.sm_lid = 0x30;
	iba_softhca_set_config(port, &config);
	KUNIT_EXPECT_EQ(test, expect_events(test, eq, guid, EVENT(SM_CHANGE)).sm_lid, 0x30);
	swap(config.pkeys[0], config.pkeys[5]);
	iba_softhca_set_config(port, &config);
	KUNIT_EXPECT_EQ(test, expect_events(test, eq, guid, EVENT(PKEY_CHANGE)).pkey_index, 5);
	iba_softhca_raise_event(port, IB_EVENT_CLIENT_REREGISTER);
	expect_events(test, eq, guid, EVENT(REREGISTER));

	/* ib_core tells no client of a new InfiniBand GID, so it shows at the next event. */
	config.subnet_prefix++;
	iba_softhca_set_config(port, &config);
	iba_softhca_raise_event(port, IB_EVENT_CLIENT_REREGISTER);
	info = expect_events(test, eq, guid, EVENT(GID_CHANGE) | EVENT(REREGISTER));
	KUNIT_EXPECT_EQ(test, info.gid.AsReg64s.H, config.subnet_prefix);
}

static void only_the_ports_that_it_covers(struct kunit *test)
{
	struct iba_rig *rig =
		iba_rig_create(test, 1, &(struct iba_softhca_node_config){ .ports = 2 });
	struct iba_softhca_port *first = iba_rig_port(rig, 0), *second;
	struct iba_eq *one = open_queue(test, 0), *all = open_queue(test, 0);
	u64 guid = iba_softhca_port_guid(first);

	second = iba_softhca_port(rig->fabric, 0, 2);
	iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = one, .port_guid = guid + 1);
	iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = all);
	expect_events(test, all, guid, EVENT(PORT_ADDED));
	expect_events(test, all, guid + 1, EVENT(PORT_ADDED));
	iba_softhca_set_link(first, false);
	expect_events(test, all, guid, EVENT(PORT_DOWN));
	iba_softhca_raise_event(second, IB_EVENT_CLIENT_REREGISTER);
	expect_events(test, all, guid + 1, EVENT(REREGISTER));

	expect_events(test, one, guid + 1, EVENT(PORT_ADDED));
	expect_events(test, one, guid + 1, EVENT(REREGISTER));
}

static void full_closed_and_abandoned_queues(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_eq *full = open_queue(test, 1), *closed = open_queue(test, 0);
	struct iba_eq *left = open_queue(test, 0), *witness = open_queue(test, 0);
	u64 guid = iba_rig_guid(rig, 0);
	struct iba_gsi_port_info info;
	struct iba_eq_event event;

	iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = full);
	iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = closed);
	kunit_release_action(test, close_queue, closed);
	IBA_RIG_ASSERT_OK(test,
			  iba_rig_deregister(iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = left)));
	iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = witness);

	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	expect_events(test, witness, guid, EVENT(PORT_ADDED) | EVENT(PORT_REMOVED));
	expect_events(test, left, guid, EVENT(PORT_ADDED));
	KUNIT_EXPECT_FALSE(test, iba_eq_ready(left));
	KUNIT_ASSERT_GT(test, iba_eq_read(full, &event, &info, sizeof(info)), 0);
	KUNIT_EXPECT_TRUE(test, event.type == IBA_GSI_EVENT_PORT_ADDED && event.lost == 1);
}

static void a_transfer_that_the_receiver_stops(struct kunit *test)
{
	const RMPP_HEADER stop = iba_rmpp(RMPP_TYPE_STOP, 0, RMPP_STATUS_RESOURCES_EXHAUSTED, 0, 0);
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .eq = open_queue(test, 0));
	struct iba_gsi_error detail;

	iba_rig_post(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SET, .tid = TID, .rmpp = true,
		     .length = 1000);
	iba_rig_arrive(c, .method = MMTHD_SET | IB_MGMT_METHOD_RESP, .segment = &stop,
		       .tid = iba_rig_packet(rig, 0)->common.TransactionID);
	detail = expect_error(c, IBA_GSI_ERROR_RMPP_SEND, -ECONNREFUSED, stop.RmppStatus);
	KUNIT_EXPECT_EQ(test, detail.tid, TID);
	KUNIT_EXPECT_TRUE(test, detail.peer_lid == IBA_RIG_FAR_LID && detail.method == MMTHD_SET);
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FREJECT], 1);
}

static void a_transfer_that_the_sender_aborts(struct kunit *test)
{
	const RMPP_HEADER first = iba_rmpp(RMPP_TYPE_DATA, IBA_FIRST, 0, 1, 1000);
	const RMPP_HEADER abort = iba_rmpp(RMPP_TYPE_ABORT, 0, RMPP_STATUS_TOO_MANY_RETRIES, 0, 0);
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .flags = GSI_REGISTER_RESPONDER,
						      .eq = open_queue(test, 0));
	struct iba_rig_mad mad = { .method = MMTHD_GET_RESP };
	struct iba_gsi_error detail;
	unsigned int round;

	/* A response, whose TID on the wire is not the consumer's; then a request. */
	iba_rig_post(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET, .tid = TID);
	mad.tid = iba_rig_packet(rig, 0)->common.TransactionID;
	for (round = 0; round < 2; round++) {
		mad.segment = &first;
		iba_rig_arrive_or_abort(c, &mad);
		mad.segment = &abort;
		iba_rig_arrive_or_abort(c, &mad);
		detail = expect_error(c, IBA_GSI_ERROR_RMPP_RECV, -ECONNRESET, abort.RmppStatus);
		KUNIT_EXPECT_EQ(test, detail.tid, TID);
		KUNIT_EXPECT_EQ(test, detail.peer_lid, IBA_RIG_FAR_LID);
		KUNIT_EXPECT_EQ(test, detail.method, mad.method);
		mad = (struct iba_rig_mad){ .method = MMTHD_SET, .tid = TID };
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&c->log.count), 0);
}

static void drops_at_a_limit(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = open_queue(test, 0),
						      .flags = GSI_REGISTER_RESPONDER);
	struct iba_gsi_error detail;
	unsigned int i;

	iba_rig_block(c, true);
	for (i = 0; i <= 4096; i++)
		iba_rig_arrive(c, .method = MMTHD_SEND, .tid = i);
	detail = expect_error(c, IBA_GSI_ERROR_LIMIT, -ENOSPC, 0);
	KUNIT_EXPECT_EQ(test, detail.tid, 4096);
	KUNIT_EXPECT_TRUE(test, detail.peer_lid == IBA_RIG_FAR_LID && detail.method == MMTHD_SEND);

	c->config.verdict = FPENDING;
	iba_rig_block(c, false);
	IBA_RIG_EXPECT_COUNT(test, &c->log.count, 4096);
	iba_set_param(test, "max_recv_bytes", SZ_1M);
	iba_rig_arrive(c, .method = MMTHD_SEND, .tid = TID);
	KUNIT_EXPECT_EQ(test, expect_error(c, IBA_GSI_ERROR_LIMIT, -ENOBUFS, 0).tid, TID);
}

/* The reader never takes an error, and there are more than the queue holds. */
static void errors_hide_no_port_event(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_eq *eq = open_queue(test, 4);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .eq = eq,
						      .flags = GSI_REGISTER_RESPONDER);
	struct iba_gsi_port_info info;
	struct iba_eq_event event;
	unsigned int i;

	expect_events(test, eq, iba_rig_guid(rig, 0), EVENT(PORT_ADDED));
	iba_set_param(test, "max_recv_bytes", SZ_16K);
	iba_rig_block(c, true);
	for (i = 0; i < 30; i++)
		iba_rig_arrive(c, .method = MMTHD_SEND);
	iba_rig_expect_counted(rig, "drop_max_recv_bytes", 26);
	iba_set_lid(rig, 0, 9, 0);
	/* This waits for whoever is announcing the event. */
	iba_rig_debugfs(test, "registrations");
	KUNIT_EXPECT_EQ(test, iba_eq_read(eq, &event, &info, sizeof(info)), -EIO);
	info = expect_events(test, eq, iba_rig_guid(rig, 0), EVENT(LID_CHANGE));
	KUNIT_EXPECT_EQ(test, info.lid, 9);
}

/* ib_cm takes the Sends of its class on each new port, ahead of iba_gsi. */
static void a_clash_on_a_new_port(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c, *other;

	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	c = iba_rig_consumer(rig, MCLASS_COMM_MGT, .version = 2, .flags = GSI_REGISTER_RESPONDER,
			     .eq = open_queue(test, 0));
	other = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_RESPONDER);
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);
	KUNIT_EXPECT_EQ(test, expect_error(c, IBA_GSI_ERROR_CLAIM, -EBUSY, 0).method, MMTHD_SEND);

	iba_rig_wait_port(rig, iba_rig_port(rig, 0), true);
	iba_rig_arrive(other, .method = MMTHD_SEND);
	IBA_RIG_EXPECT_COUNT(test, &other->log.count, 1);
}

static struct kunit_case event_cases[] = {
	KUNIT_CASE(the_queue_alone_tracks_a_port),
	KUNIT_CASE(what_a_subnet_manager_changes),
	KUNIT_CASE(only_the_ports_that_it_covers),
	KUNIT_CASE(full_closed_and_abandoned_queues),
	KUNIT_CASE(a_transfer_that_the_receiver_stops),
	KUNIT_CASE(a_transfer_that_the_sender_aborts),
	KUNIT_CASE(drops_at_a_limit),
	KUNIT_CASE(errors_hide_no_port_event),
	KUNIT_CASE(a_clash_on_a_new_port),
	{}
};

static struct kunit_suite event_suite = {
	.name = "event",
	.test_cases = event_cases,
};

kunit_test_suite(event_suite);

MODULE_DESCRIPTION("Tests of a registration's event queue");
MODULE_LICENSE("Dual BSD/GPL");
