// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Published services and subscriptions, against an SA that a hook plays.
 */
#include <linux/module.h>

#include "kunit/support/played_sa.h"

#define SERVICE(n, ...)	(&(struct iba_sa_service_rec){ .id = cpu_to_be64(n), __VA_ARGS__ })
#define ALL		IBA_SA_TRAP_ALL

/* What the SA was asked: "+" stores and "-" removes, a ServiceID or a trap in hexadecimal. */
static char history[256];

static void note(struct played_sa *sa, struct ib_sa_mad *mad)
{
	const struct iba_sa_service_rec *service = (void *)mad->data;
	bool opa = mad->mad_hdr.class_version == STL_SA_CLASS_VERSION;
	bool store = mad->mad_hdr.method == MMTHD_GET_RESP;
	size_t used = strlen(history);
	u64 id = be64_to_cpu(service->id);

	if (mad->mad_hdr.attr_id == cpu_to_be16(IB_SA_ATTR_INFORM_INFO)) {
		store = mad->data[opa ? 25 : 23];
		id = mad->data[opa ? 30 : 26] << 8 | mad->data[opa ? 31 : 27];
	}
	snprintf(history + used, sizeof(history) - used, "%c%llx", store ? '+' : '-', id);
}

static struct played_sa *noting_sa(struct kunit *test, enum iba_softhca_link link)
{
	struct played_sa *sa = played_sa_create(test, link);

	memset(history, 0, sizeof(history));
	sa->edit = note;
	return sa;
}

#define EXPECT_HISTORY(test, expected)							\
	do {										\
		const char *__expected = (expected);					\
											\
		(void)iba_test_wait(strlen(history) >= strlen(__expected));		\
		KUNIT_EXPECT_STREQ(test, (char *)history, __expected);			\
	} while (0)

struct client {
	struct played_sa *sa;
	IB_HANDLE service;
	atomic_t told[FSTATUS_COUNT];
	u64 id;
	atomic_t notices;
	struct iba_sa_notice notice;
	bool stuck;
	FSTATUS unsubscribing;
};

static void user_leave(void *context)
{
	struct client *user = context;

	WRITE_ONCE(user->stuck, false);
	iba_gsi_deregister_class(user->service);
}

static struct client *user_create(struct played_sa *sa)
{
	struct kunit *test = sa->rig->test;
	struct client *user = kunit_kzalloc(test, sizeof(*user), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, user);
	user->sa = sa;
	IBA_RIG_ASSERT_OK(test, iba_gsi_register_class(IBA_RIG_PLAIN, 1, GSI_REGISTER_NONE, FALSE,
						       user, NULL, NULL, &user->service));
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, user_leave, user), 0);
	return user;
}

static void told(void *context, u64 port_guid, u64 id, FSTATUS status)
{
	struct client *user = context;

	KUNIT_EXPECT_EQ(user->sa->rig->test, port_guid, user->sa->guid);
	user->id = id;
	atomic_inc_return_release(&user->told[status]);
}

static void noticed(void *context, const struct iba_sa_notice *notice)
{
	struct client *user = context;

	(void)iba_test_wait(!READ_ONCE(user->stuck));
	user->notice = *notice;
	user->unsubscribing = iba_sa_unsubscribe(user->service, notice->port_guid, notice->trap);
	atomic_inc_return_release(&user->notices);
}

static FSTATUS publish(struct client *user, const struct iba_sa_service_rec *record)
{
	return iba_sa_publish(user->service, user->sa->guid, record, told);
}

static FSTATUS withdraw(struct client *user, const struct iba_sa_service_rec *record)
{
	return iba_sa_withdraw(user->service, user->sa->guid, record);
}

static struct client *subscriber(struct played_sa *sa, u16 trap)
{
	struct client *user = user_create(sa);

	IBA_RIG_ASSERT_OK(sa->rig->test,
			  iba_sa_subscribe(user->service, sa->guid, trap, noticed, told));
	IBA_ASSERT_COUNT(sa->rig->test, &user->told[FSUCCESS], 1);
	return user;
}

static const struct iba_sa_service_rec *last_service(const struct played_sa *sa)
{
	return (const void *)played_last(sa)->data;
}

static void a_service_is_stored_changed_and_withdrawn(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_OPA);
	struct client *user = user_create(sa), *other = user_create(sa);

	IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(5, .name = "five", .gid.raw[15] = 9)));
	IBA_ASSERT_COUNT(test, &user->told[FSUCCESS], 1);
	KUNIT_EXPECT_EQ(test, user->id, 5);
	KUNIT_EXPECT_EQ(test, played_last(sa)->mad_hdr.class_version, IB_SUBN_ADM_CLASS_VERSION);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(played_last(sa)->sa_hdr.comp_mask), 0x1fffffffd3);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(last_service(sa)->gid.global.interface_id), sa->guid);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(last_service(sa)->lease), IBA_SA_LEASE);

	IBA_RIG_EXPECT_STATUS(test, publish(other, SERVICE(5)), FDUPLICATE);
	IBA_RIG_EXPECT_STATUS(test, withdraw(other, SERVICE(5)), FNOT_FOUND);
	IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(5, .name = "new")));
	IBA_ASSERT_COUNT(test, &user->told[FSUCCESS], 2);
	KUNIT_EXPECT_STREQ(test, (char *)last_service(sa)->name, "new");
	IBA_RIG_ASSERT_OK(test, withdraw(user, SERVICE(5)));
	EXPECT_HISTORY(test, "+5+5-5");

	IBA_RIG_ASSERT_OK(test, publish(other, SERVICE(6, .pkey = cpu_to_be16(0x8001))));
	IBA_ASSERT_COUNT(test, &other->told[FSUCCESS], 1);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(played_last(sa)->sa_hdr.comp_mask), 0x1ffffffff7);
	user_leave(other);
	EXPECT_HISTORY(test, "+5+5-5+6-6");
	KUNIT_EXPECT_EQ(test, be16_to_cpu(last_service(sa)->pkey), 0x8001);
}

static void a_lease_is_renewed_and_a_refusal_tried_again(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct client *user = user_create(sa);

	sa->status = MAD_STATUS_SA_NO_RECORDS;
	IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(5, .lease = cpu_to_be32(IBA_SA_MIN_LEASE))));
	IBA_ASSERT_COUNT(test, &user->told[FREJECT], 1);
	KUNIT_EXPECT_EQ(test, iba_rig_logged(sa->rig, "*refuses the service 0x5: no records*"), 1);
	sa->status = 0;
	IBA_ASSERT_COUNT(test, &user->told[FSUCCESS], 1);
	atomic_set(&sa->requests, 0);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&sa->requests)));
	KUNIT_EXPECT_EQ(test, atomic_read(&user->told[FSUCCESS]), 1);
}

static void a_service_follows_its_port(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct iba_softhca_port_config config;
	struct client *user = user_create(sa);

	iba_softhca_set_link(sa->port, false);
	iba_rig_wait_port(sa->rig, sa->port, false);
	IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(5)));
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&user->told[FINVALID_STATE])));
	iba_softhca_set_link(sa->port, true);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_xchg(&user->told[FSUCCESS], 0)));
	iba_softhca_raise_event(sa->port, IB_EVENT_CLIENT_REREGISTER);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_xchg(&user->told[FSUCCESS], 0)));
	KUNIT_ASSERT_EQ(test, iba_softhca_unplug(sa->rig->fabric, 1), 0);
	KUNIT_ASSERT_EQ(test, iba_softhca_plug(sa->rig->fabric, 1), 0);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&user->told[FSUCCESS])));

	memset(history, 0, sizeof(history));
	iba_softhca_get_config(sa->port, &config);
	config.subnet_prefix = 0xfec0000000000001;
	config.sm_lid = 0x55;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(sa->port, &config), 0);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(strstr(history, "-5+5")));
	KUNIT_EXPECT_EQ(test, sa->last.wire.dlid, 0x55);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(last_service(sa)->gid.global.subnet_prefix),
			config.subnet_prefix);

	/* The SA hears of a withdrawal once it can. */
	iba_softhca_set_link(sa->port, false);
	iba_rig_wait_port(sa->rig, sa->port, false);
	user_leave(user);
	memset(history, 0, sizeof(history));
	iba_softhca_set_link(sa->port, true);
	EXPECT_HISTORY(test, "-5");
}

static void a_removal_without_an_answer_is_tried_again(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct client *user = subscriber(sa, 65);

	sa->silent = true;
	user_leave(user);
	WRITE_ONCE(sa->silent, false);
	EXPECT_HISTORY(test, "+41-41-41");
}

struct leaving {
	struct work_struct work;
	struct client *user;
};

static void leave_work(struct work_struct *work)
{
	user_leave(container_of(work, struct leaving, work)->user);
}

/* Its removal is still unanswered when it has left, and when the next has published. */
static void a_successor_is_not_overtaken(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct leaving leaving = { .user = subscriber(sa, 65) };
	struct client *next = user_create(sa);
	struct workqueue_struct *wq;

	IBA_RIG_ASSERT_OK(test, publish(leaving.user, SERVICE(5)));
	IBA_ASSERT_COUNT(test, &leaving.user->told[FSUCCESS], 2);
	sa->holding = true;
	wq = alloc_ordered_workqueue("sa_kept", WQ_MEM_RECLAIM);
	KUNIT_ASSERT_NOT_NULL(test, wq);
	INIT_WORK_ONSTACK(&leaving.work, leave_work);
	queue_work(wq, &leaving.work);
	IBA_RIG_EXPECT_COUNT(test, &sa->requests, 4);
	IBA_RIG_EXPECT_STATUS(test, publish(next, SERVICE(5)), FSUCCESS);
	destroy_workqueue(wq);
	destroy_work_on_stack(&leaving.work);

	KUNIT_EXPECT_EQ(test, atomic_read(&next->told[FSUCCESS]), 0);
	played_release(sa);
	IBA_ASSERT_COUNT(test, &next->told[FSUCCESS], 1);
	KUNIT_EXPECT_EQ(test, played_last(sa)->mad_hdr.method, SUBN_ADM_SET);
	KUNIT_EXPECT_EQ(test, atomic_read(&sa->requests), 5);
}

static void one_service(struct played_sa *sa, struct ib_sa_mad *mad)
{
	mad->sa_hdr.attr_offset = cpu_to_be16(IBA_SUBN_ADM_DATASIZE / 8);
	strscpy(((struct iba_sa_service_rec *)mad->data)->name, "found", 64);
}

static void finding_a_service(struct kunit *test)
{
	struct played_sa *sa = played_sa_create(test, IBA_SOFTHCA_IB);
	struct iba_sa_service_rec *found;
	u32 count;

	sa->edit = one_service;
	IBA_RIG_ASSERT_OK(test, iba_sa_find_service(sa->guid, 5, &found, &count));
	KUNIT_EXPECT_TRUE(test, count == 1 && be64_to_cpu(found->id) == 5);
	KUNIT_EXPECT_STREQ(test, (char *)found->name, "found");
	kvfree(found);
	sa->status = MAD_STATUS_SA_NO_RECORDS;
	IBA_RIG_ASSERT_OK(test, iba_sa_find_service(sa->guid, 5, &found, &count));
	KUNIT_EXPECT_EQ(test, count, 0);
	kvfree(found);
	sa->status = MAD_STATUS_SA_REQ_DENIED;
	IBA_RIG_EXPECT_STATUS(test, iba_sa_find_service(sa->guid, 5, &found, &count), FREJECT);
	KUNIT_EXPECT_TRUE(test, !found && !count);
}

/* A Report whose bytes count upwards from 0 after the trap number, as far as @length. */
static void report_from(struct played_sa *sa, u32 slid, u64 tid, u8 kind, u16 trap, u32 length)
{
	bool opa = length != IB_MAD_BLOCK_SIZE;
	struct ib_sa_mad mad = { .mad_hdr = {
		.base_version = opa ? STL_BASE_VERSION : IB_BASE_VERSION,
		.mgmt_class = MCLASS_SUBN_ADM,
		.class_version = opa ? STL_SA_CLASS_VERSION : IB_SUBN_ADM_CLASS_VERSION,
		.method = SUBN_ADM_REPORT,
		.tid = cpu_to_be64(tid),
		.attr_id = cpu_to_be16(IB_SA_ATTR_NOTICE),
	}, .data = { kind, 0, 0, 4, trap >> 8, trap & 0xff } };
	const struct iba_softhca_packet packet = { .slid = slid, .len = length, .data = &mad };
	int i;

	for (i = 6; i < sizeof(mad.data); i++)
		mad.data[i] = i;
	KUNIT_ASSERT_EQ(sa->rig->test, iba_softhca_inject(sa->port, &packet), 0);
}

static void report(struct played_sa *sa, u64 tid, u16 trap)
{
	report_from(sa, 1, tid, IB_NOTICE_TYPE_SM, trap, IB_MAD_BLOCK_SIZE);
}

static void a_report_is_acknowledged_and_delivered_once(struct kunit *test)
{
	static const u8 inform_info[36] = {
		[16] = 0xff, 0xff, [22] = 1, 1, 0xff, 0xff, 0, 65, 0, 0, 1, 19, 0, 0xff, 0xff, 0xff,
	};
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct client *user = subscriber(sa, 65);
	const struct iba_sa_notice *n = &user->notice;

	KUNIT_EXPECT_MEMEQ(test, played_last(sa)->data, inform_info, sizeof(inform_info));
	KUNIT_EXPECT_EQ(test, sa->last.wire.src_qp, 1);
	report(sa, 1, 65);
	report(sa, 2, 65);
	report(sa, 1, 65);
	report(sa, 3, 64);
	report_from(sa, 1, 4, IB_NOTICE_SM, 65, IB_MAD_BLOCK_SIZE);		/* a vendor's */
	report_from(sa, 9, 5, IB_NOTICE_TYPE_SM, 65, IB_MAD_BLOCK_SIZE);	/* a stranger's */
	report(sa, 6, 64);
	IBA_RIG_EXPECT_COUNT(test, &sa->acks, 6);
	IBA_RIG_EXPECT_COUNT(test, &user->notices, 2);
	KUNIT_EXPECT_TRUE(test, n->port_guid == sa->guid && n->trap == 65 && n->producer == 4);
	KUNIT_EXPECT_TRUE(test, n->type == IB_NOTICE_SM && n->issuer_lid == 0x0607);
	KUNIT_EXPECT_TRUE(test, n->details_size == 54 && n->details[0] == 10 && !n->details[54]);
	KUNIT_EXPECT_TRUE(test, n->gid.raw[0] == 16 && n->issuer_gid.raw[15] == 79);
	IBA_RIG_EXPECT_STATUS(test, user->unsubscribing, FINVALID_STATE);

	/* A new subnet manager counts from the same TID. */
	iba_softhca_raise_event(sa->port, IB_EVENT_CLIENT_REREGISTER);
	IBA_ASSERT_COUNT(test, &user->told[FSUCCESS], 2);
	report(sa, 1, 65);
	IBA_RIG_EXPECT_COUNT(test, &user->notices, 3);
	IBA_RIG_ASSERT_OK(test, iba_sa_unsubscribe(user->service, sa->guid, 65));
	EXPECT_HISTORY(test, "+41+41-41");
}

static void omni_path_has_its_own_layouts(struct kunit *test)
{
	static const u8 inform_info[40] = {
		[16] = 0xff, 0xff, 0xff, 0xff, [24] = 1, 1, 0xff, 0xff, 0, 0, 0xff, 0xff,
		0, 0, 1, 19, 0, 0xff, 0xff, 0xff,
	};
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_OPA);
	struct client *user = subscriber(sa, ALL);
	const struct iba_sa_notice *n = &user->notice;

	KUNIT_EXPECT_EQ(test, played_last(sa)->mad_hdr.class_version, STL_SA_CLASS_VERSION);
	KUNIT_EXPECT_MEMEQ(test, played_last(sa)->data, inform_info, sizeof(inform_info));
	report_from(sa, 1, 1, IB_NOTICE_TYPE_SM, 65, 80);
	/* As long as opa-fm's. */
	report_from(sa, 1, 2, IB_NOTICE_TYPE_SM, 64, 120);
	IBA_RIG_EXPECT_COUNT(test, &sa->acks, 2);
	IBA_RIG_EXPECT_COUNT(test, &user->notices, 1);
	KUNIT_EXPECT_TRUE(test, n->trap == 64 && n->issuer_lid == 0x08090a0b);
	KUNIT_EXPECT_TRUE(test, n->issuer_gid.raw[0] == 16 && n->gid.raw[0] == 32);
	KUNIT_EXPECT_TRUE(test, n->details_size == 64 && n->details[31] == 63 && !n->details[32]);
}

static void consumers_share_a_subscription(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct client *first = subscriber(sa, 65), *second = subscriber(sa, 65);

	first->stuck = true;
	report(sa, 1, 65);
	report(sa, 2, 65);
	IBA_RIG_EXPECT_COUNT(test, &second->notices, 2);
	WRITE_ONCE(first->stuck, false);
	IBA_RIG_EXPECT_COUNT(test, &first->notices, 2);

	user_leave(first);
	EXPECT_HISTORY(test, "+41");
	report(sa, 3, 65);
	IBA_RIG_EXPECT_COUNT(test, &second->notices, 3);
	KUNIT_EXPECT_EQ(test, atomic_read(&first->notices), 2);
	user_leave(second);
	EXPECT_HISTORY(test, "+41-41");
}

static void all_traps_cover_the_others(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct client *one = subscriber(sa, 65), *all = subscriber(sa, ALL), *covered;

	EXPECT_HISTORY(test, "+41+ffff-41");
	covered = subscriber(sa, 64);
	report(sa, 1, 64);
	report(sa, 2, 65);
	IBA_RIG_EXPECT_COUNT(test, &all->notices, 2);
	IBA_RIG_EXPECT_COUNT(test, &one->notices, 1);
	IBA_RIG_EXPECT_COUNT(test, &covered->notices, 1);
	iba_softhca_raise_event(sa->port, IB_EVENT_CLIENT_REREGISTER);
	IBA_RIG_EXPECT_COUNT(test, &covered->told[FSUCCESS], 2);
	user_leave(covered);
	user_leave(all);
	EXPECT_HISTORY(test, "+41+ffff-41+ffff+41-ffff");
}

static void refusals(struct kunit *test)
{
	struct played_sa *sa = noting_sa(test, IBA_SOFTHCA_IB);
	struct client *user = subscriber(sa, 65);
	u64 guid = sa->guid, taken = iba_rig_guid(sa->rig, 0);
	IB_HANDLE service = user->service;

	IBA_RIG_EXPECT_STATUS(test, publish(user, NULL), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, publish(user, SERVICE(5, .lease = cpu_to_be32(3))),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_publish(NULL, guid, SERVICE(5), NULL),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_publish(service, 1, SERVICE(5), NULL), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, withdraw(user, NULL), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, withdraw(user, SERVICE(65)), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_subscribe(service, guid, 65, noticed, NULL), FDUPLICATE);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_subscribe(service, guid, 64, NULL, NULL),
			      FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_unsubscribe(service, guid, 64), FNOT_FOUND);
	IBA_RIG_EXPECT_STATUS(test, iba_sa_unsubscribe(NULL, guid, 65), FINVALID_PARAMETER);
	iba_rig_peer(sa->rig, 0, MCLASS_SUBN_ADM, .version = 2, .methods = { MMTHD_REPORT });
	IBA_RIG_EXPECT_STATUS(test, iba_sa_subscribe(service, taken, 65, noticed, NULL), FBUSY);
	EXPECT_HISTORY(test, "+41");
}

static void the_number_kept_is_bounded(struct kunit *test)
{
	struct played_sa *sa = played_sa_create(test, IBA_SOFTHCA_IB);
	struct client *user = user_create(sa);
	int i;

	iba_skip_if_slow(test);
	for (i = 0; i < IBA_SA_MAX_KEPT; i++)
		IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(i)));
	IBA_RIG_EXPECT_STATUS(test, publish(user, SERVICE(i)), FINSUFFICIENT_RESOURCES);
	IBA_RIG_EXPECT_COUNT(test, &user->told[FSUCCESS], IBA_SA_MAX_KEPT);
	IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(0)));
	IBA_RIG_ASSERT_OK(test, withdraw(user, SERVICE(1)));
	IBA_RIG_ASSERT_OK(test, publish(user, SERVICE(i)));
}

static struct kunit_case sa_kept_cases[] = {
	KUNIT_CASE(a_service_is_stored_changed_and_withdrawn),
	KUNIT_CASE_SLOW(a_lease_is_renewed_and_a_refusal_tried_again),
	KUNIT_CASE(a_service_follows_its_port),
	KUNIT_CASE_SLOW(a_removal_without_an_answer_is_tried_again),
	KUNIT_CASE_SLOW(a_successor_is_not_overtaken),
	KUNIT_CASE(finding_a_service),
	KUNIT_CASE(a_report_is_acknowledged_and_delivered_once),
	KUNIT_CASE(omni_path_has_its_own_layouts),
	KUNIT_CASE(consumers_share_a_subscription),
	KUNIT_CASE(all_traps_cover_the_others),
	KUNIT_CASE(refusals),
	KUNIT_CASE_SLOW(the_number_kept_is_bounded),
	{}
};

static struct kunit_suite sa_kept_suite = {
	.name = "sa_kept",
	.test_cases = sa_kept_cases,
};

kunit_test_suite(sa_kept_suite);

MODULE_DESCRIPTION("Tests of published services and of subscriptions");
MODULE_LICENSE("Dual BSD/GPL");
