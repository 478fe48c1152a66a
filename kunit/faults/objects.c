// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Failures while ports, registrations, pools, queues and keyed events are made.
 */
#include <linux/file.h>
#include <linux/sizes.h>

#include <iba/eq.h>
#include <iba/wheel.h>

#include "sweep.h"

static FSTATUS ignore(void *context, IBT_DGRM_ELEMENT *list)
{
	return FCOMPLETED;
}

static bool get_is_unowned(struct iba_rig *rig, unsigned int node)
{
	struct iba_rig_peer_config config = {
		.mgmt_class = IBA_RIG_PLAIN, .methods = { MMTHD_GET },
	};
	struct iba_rig_peer *peer = iba_rig_peer_try(rig, node, &config);

	if (!IS_ERR(peer))
		iba_rig_peer_close(peer);
	return !IS_ERR(peer);
}

static bool try_register(struct kunit *test, void *rig)
{
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.flags = GSI_REGISTER_RESPONDER,
		.mgmt_class = IBA_RIG_PLAIN,
		.class_version = 1,
		.methods = { BIT(MMTHD_GET) | BIT(MMTHD_SET) },
		.receive = ignore,
		.port_event = sweep_ignore_event,
	};
	IB_HANDLE service = NULL;
	bool ok = sweep_ok(test, iba_gsi_register_class_ex(&attr, &service));

	KUNIT_EXPECT_EQ(test, !!service, ok);
	KUNIT_EXPECT_EQ(test, get_is_unowned(rig, 0), !ok);
	KUNIT_EXPECT_EQ(test, get_is_unowned(rig, 1), !ok);
	if (ok)
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_deregister_class(service), FSUCCESS);
	return ok;
}

static void registering_is_all_or_nothing(struct kunit *test)
{
	sweep(test, NULL, try_register, iba_rig_create(test, 2, NULL));
}

static bool try_grow(struct kunit *test, IB_HANDLE pool)
{
	const struct iba_pool_policy policy = { .low_water = 8, .max = 8, .increment = 2 };

	if (!sweep_ok(test, iba_gsi_dgrm_pool_grow(pool, 2))) {
		KUNIT_EXPECT_EQ(test, iba_gsi_dgrm_pool_total(pool), 2);
		return false;
	}
	/* Growth in the background that failed is tried again at the next call. */
	KUNIT_EXPECT_TRUE(test, iba_test_wait((iba_gsi_dgrm_pool_grow_as_needed(pool, 6, 6, 2),
					       iba_gsi_dgrm_pool_total(pool) == 6)));
	KUNIT_EXPECT_TRUE(test, iba_test_wait((iba_gsi_dgrm_pool_set_policy(pool, &policy),
					       iba_gsi_dgrm_pool_total(pool) == 8)));
	return true;
}

static bool try_pool(struct kunit *test, void *service)
{
	IB_HANDLE pool = NULL;
	u32 size = SZ_16K;
	bool ok;

	if (!sweep_ok(test, iba_gsi_create_growable_dgrm_pool(service, 2, 1, &size, 8, &pool))) {
		KUNIT_EXPECT_NULL(test, pool);
		return false;
	}
	ok = try_grow(test, pool);
	KUNIT_EXPECT_EQ(test, iba_gsi_dgrm_pool_count(pool), iba_gsi_dgrm_pool_total(pool));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(pool), FSUCCESS);
	return ok;
}

static void pools_grow_by_all_or_nothing(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 0, NULL);

	sweep(test, NULL, try_pool, iba_rig_consumer(rig, IBA_RIG_PLAIN)->service);
}

static bool try_queue(struct kunit *test, void *unused)
{
	struct iba_eq *eq = iba_eq_open("faults", 0, NULL);
	struct iba_eq_error error = { .error = -EIO };
	struct iba_eq_event event;
	int lost_event, lost_error;

	if (IS_ERR(eq)) {
		KUNIT_EXPECT_EQ(test, PTR_ERR(eq), -ENOMEM);
		return false;
	}
	lost_event = !!iba_eq_write(eq, 1, 0, NULL, 0);
	lost_error = !!iba_eq_write_error(eq, &error, NULL, 0);
	if (lost_event)
		KUNIT_EXPECT_EQ(test, iba_eq_write(eq, 1, 0, NULL, 0), 0);
	if (lost_error)
		KUNIT_EXPECT_EQ(test, iba_eq_write_error(eq, &error, NULL, 0), 0);

	KUNIT_EXPECT_EQ(test, iba_eq_read_error(eq, &error, NULL, 0), 0);
	KUNIT_EXPECT_EQ(test, error.lost, lost_error);
	KUNIT_EXPECT_EQ(test, iba_eq_read(eq, &event, NULL, 0), 0);
	KUNIT_EXPECT_EQ(test, event.lost, lost_event);
	iba_eq_close(eq);
	return !lost_event && !lost_error;
}

static void a_reader_learns_of_lost_events(struct kunit *test)
{
	sweep(test, NULL, try_queue, NULL);
}

static bool try_keyed(struct kunit *test, void *unused)
{
	struct iba_keyed *keyed = iba_keyed_create("faults", NULL);
	int err;

	if (!keyed)
		return false;
	err = iba_keyed_register(keyed, 1, iba_wheel_now() + 3600ULL * USEC_PER_SEC, NULL, NULL);
	KUNIT_EXPECT_TRUE(test, !err || err == -ENOMEM);
	KUNIT_EXPECT_EQ(test, iba_keyed_count(keyed, 1), !err);
	iba_keyed_destroy(keyed);
	return !err;
}

static void a_key_is_added_or_absent(struct kunit *test)
{
	sweep(test, NULL, try_keyed, NULL);
}

static bool is_active(struct iba_rig *rig)
{
	struct iba_gsi_port_info info;

	return iba_gsi_query_port(iba_rig_guid(rig, 0), &info, sizeof(info)) == FSUCCESS &&
	       info.state == IBA_GSI_PORT_ACTIVE && info.lid == 1;
}

static bool try_flap(struct kunit *test, void *rig)
{
	iba_softhca_set_link(iba_rig_port(rig, 0), false);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), false);
	iba_softhca_set_link(iba_rig_port(rig, 0), true);
	iba_rig_wait_port(rig, iba_rig_port(rig, 0), true);
	return true;
}

static void no_change_of_state_is_missed(struct kunit *test)
{
	sweep(test, NULL, try_flap, iba_rig_create(test, 1, NULL));
}

/* A port that is served listens, or else the registration has been told. */
static bool try_plug(struct kunit *test, void *context)
{
	struct iba_rig_consumer *consumer = context;
	struct iba_rig *rig = consumer->rig;
	struct iba_gsi_error detail;
	struct iba_eq_error error;
	bool told;

	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);
	told = iba_eq_read_error(consumer->config.eq, &error, &detail, sizeof(detail)) >= 0;
	if (told)
		KUNIT_EXPECT_EQ(test, detail.kind, IBA_GSI_ERROR_CLAIM);
	if (!sweep_wait(is_active(rig)))
		return false;
	KUNIT_EXPECT_EQ(test, get_is_unowned(rig, 0), told);
	return !told;
}

static void close_queue(void *eq)
{
	iba_eq_close(eq);
}

static void a_port_is_served_or_left_alone(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_eq *eq = iba_eq_open("faults", 1, NULL);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, eq);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_queue, eq), 0);
	sweep(test, NULL, try_plug,
	      iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_RESPONDER,
			       .methods = { MMTHD_GET }, .eq = eq));
}

static bool try_capture(struct kunit *test, void *context)
{
	struct iba_rig_consumer *consumer = context;
	int before = atomic_read(&consumer->log.count);
	struct file *file = iba_rig_open_capture();
	bool delivered;

	if (IS_ERR(file)) {
		KUNIT_EXPECT_EQ(test, PTR_ERR(file), -ENOMEM);
		return false;
	}
	iba_rig_arrive(consumer, .method = MMTHD_SEND);
	delivered = sweep_wait(atomic_read(&consumer->log.count) > before);
	__fput_sync(file);
	return delivered;
}

static void a_capture_opens_or_leaves_nothing(struct kunit *test)
{
	sweep(test, NULL, try_capture,
	      iba_rig_consumer(iba_rig_create(test, 1, NULL), IBA_RIG_PLAIN,
			       .flags = GSI_REGISTER_RESPONDER));
}

static bool in_handle_c(const char *site)
{
	return str_has_prefix(site, "handle.c:");
}

/* The table doubles now and then, so a sweep's first attempt would use up its one call. */
static void the_handles_stay_when_their_table_cannot_grow(struct kunit *test)
{
	IB_HANDLE *handles = kunit_kcalloc(test, SZ_1K, sizeof(*handles), GFP_KERNEL);
	FSTATUS status = FSUCCESS;
	unsigned int n;

	KUNIT_ASSERT_NOT_NULL(test, handles);
	iba_fault_set_rule(in_handle_c);
	for (n = 0; n < SZ_1K && status == FSUCCESS; n += status == FSUCCESS)
		status = iba_gsi_register_class(IBA_RIG_PLAIN, 1, 0, FALSE, NULL, NULL, NULL,
						&handles[n]);
	iba_fault_set_rule(NULL);
	IBA_RIG_EXPECT_STATUS(test, status, FINSUFFICIENT_RESOURCES);
	while (n--)
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_deregister_class(handles[n]), FSUCCESS);
}

static struct kunit_case object_cases[] = {
	KUNIT_CASE(the_handles_stay_when_their_table_cannot_grow),
	KUNIT_CASE(registering_is_all_or_nothing),
	KUNIT_CASE(pools_grow_by_all_or_nothing),
	KUNIT_CASE(a_reader_learns_of_lost_events),
	KUNIT_CASE(a_key_is_added_or_absent),
	KUNIT_CASE(no_change_of_state_is_missed),
	KUNIT_CASE(a_capture_opens_or_leaves_nothing),
	KUNIT_CASE_SLOW(a_port_is_served_or_left_alone),
	{}
};

static struct kunit_suite object_suite = {
	.name = "iba_faults_objects",
	.test_cases = object_cases,
};

kunit_test_suite(object_suite);
