// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Failures at a responder that runs each request at most once.
 */
#include "kunit/support/query.h"
#include "kunit/support/server.h"
#include "sweep.h"

/* The request's seed is new for each attempt. @runs counts the callbacks for it. */
struct service {
	struct iba_rig_consumer *server;
	struct iba_rig_consumer *client;
	u32 length;
	u32 seed;
	atomic_t runs;
};

static FSTATUS count_run(struct iba_rig_consumer *server, IBT_DGRM_ELEMENT *request,
			 const struct iba_rig_message *message)
{
	struct service *service = server->config.priv;

	if (message->common.AttributeModifier == READ_ONCE(service->seed))
		atomic_inc(&service->runs);
	return server->config.reply ? FCOMPLETED : server_answer(server, request, message);
}

/* A new LID, so that each attempt has to make its caller. */
static void service_renew(void *context)
{
	struct service *service = context;
	struct iba_rig *rig = service->server->rig;

	iba_set_lid(rig, 1, iba_rig_lid(rig, 1) + 1, 0);
	WRITE_ONCE(service->seed, service->seed + 1);
	atomic_set(&service->runs, 0);
}

/* A reply that could not be made is never made, so then the query must be given up. */
static bool try_set(struct kunit *test, void *context)
{
	struct service *service = context;
	const atomic_t *failures = &service->server->failed_replies;
	int failed = atomic_read(failures);
	struct query *q = new_query(service->client, .from = 1, .dlid = 1, .method = MMTHD_SET,
				    .seed = service->seed, .rmpp = !!service->length,
				    .length = 100);

	if (query_try(q, PATIENCE(20, IBA_GSI_QUERY_MAX_RETRIES)) != FSUCCESS)
		return false;
	KUNIT_EXPECT_TRUE(test, iba_test_wait(atomic_read(&q->outcomes) ||
					      atomic_read(failures) > failed));
	query_cancel(q);
	query_outcome(q);
	KUNIT_EXPECT_LE(test, atomic_read(&service->runs), 1);
	if (q->status != FSUCCESS || q->common.u.NS.Status.AsReg16)
		return false;
	KUNIT_EXPECT_EQ(test, atomic_read(&service->runs), 1);
	return true;
}

static void sweep_service(struct kunit *test, bool from_pool, u32 length)
{
	struct service *service = kunit_kzalloc(test, sizeof(*service), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);

	KUNIT_ASSERT_NOT_NULL(test, service);
	iba_set_pkey(rig, 0, 0, IB_DEFAULT_PKEY_PARTIAL);
	service->length = length;
	service->server = iba_server(rig, .sar = true, .at_most_once = true, .pkey = 0xffff,
				     .full_members_only = true, .reply = from_pool,
				     .reply_length = length, .on_receive = count_run,
				     .methods = { MMTHD_SET }, .priv = service);
	service->client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true);
	sweep(test, service_renew, try_set, service);
}

static void a_plain_set(struct kunit *test)
{
	sweep_service(test, false, 0);
}

static void a_segmented_set_and_reply(struct kunit *test)
{
	sweep_service(test, false, 300);
}

static void a_reply_from_a_pool(struct kunit *test)
{
	sweep_service(test, true, 0);
}

static bool try_pkeys(struct kunit *test, void *rig)
{
	u16 index, pkey;

	return iba_gsi_pkey_index(iba_rig_guid(rig, 0), 0xffff, &index) == FSUCCESS &&
	       iba_gsi_pkey_at(iba_rig_guid(rig, 0), index, &pkey) == FSUCCESS && pkey == 0xffff;
}

static void looking_up_pkeys(struct kunit *test)
{
	sweep(test, NULL, try_pkeys, iba_rig_create(test, 1, NULL));
}

static struct kunit_case serving_cases[] = {
	KUNIT_CASE_SLOW(a_plain_set),
	KUNIT_CASE_SLOW(a_segmented_set_and_reply),
	KUNIT_CASE_SLOW(a_reply_from_a_pool),
	KUNIT_CASE(looking_up_pkeys),
	{}
};

static void serving_exit(struct kunit *test)
{
	iba_fault_arm(NULL, 0);
}

static struct kunit_suite serving_suite = {
	.name = "iba_faults_serving",
	.exit = serving_exit,
	.test_cases = serving_cases,
};

kunit_test_suite(serving_suite);
