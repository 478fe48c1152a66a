// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The SA's helpers, with each call failing.
 */
#include "kunit/support/played_sa.h"
#include "sweep.h"

struct attempt {
	struct played_sa *sa;
	atomic_t outcomes, failures, kept;
};

static void give_path(struct played_sa *sa, struct ib_sa_mad *mad)
{
	if (mad->mad_hdr.attr_id == cpu_to_be16(IB_SA_ATTR_PATH_REC))
		((struct iba_sa_path_rec *)mad->data)->pkey = cpu_to_be16(0xffff);
}

static void resolved(void *context, FSTATUS status, const IBT_DGRM_ELEMENT *address)
{
	struct attempt *attempt = context;

	atomic_add(status != FSUCCESS, &attempt->failures);
	atomic_inc(&attempt->outcomes);
}

static void kept(void *context, u64 port_guid, u64 id, FSTATUS status)
{
	atomic_add(status == FSUCCESS, &((struct attempt *)context)->kept);
}

static void ignore(void *context, const struct iba_sa_notice *notice)
{
}

/* A lookup that was accepted has one outcome, whatever fails afterwards. */
static bool try_helpers(struct kunit *test, void *context)
{
	const struct iba_sa_service_rec record = { .id = cpu_to_be64(1) };
	const struct iba_sa_peer peer = { .lid = 7 };
	struct attempt attempt = { context };
	u64 guid = attempt.sa->guid;
	IB_HANDLE service;
	bool started, ok;

	if (!sweep_ok(test, iba_gsi_register_class(IBA_RIG_PLAIN, 1, GSI_REGISTER_NONE, FALSE,
						   &attempt, NULL, NULL, &service)))
		return false;
	started = sweep_ok(test, iba_sa_resolve_start(service, guid, &peer, resolved, &attempt));
	ok = started && sweep_wait(atomic_read(&attempt.outcomes)) &&
	     sweep_ok(test, iba_sa_publish(service, guid, &record, kept)) &&
	     sweep_wait(atomic_read(&attempt.kept) == 1) &&
	     sweep_ok(test, iba_sa_subscribe(service, guid, 65, ignore, kept)) &&
	     sweep_wait(atomic_read(&attempt.kept) == 2);
	iba_gsi_deregister_class(service);
	KUNIT_EXPECT_EQ(test, atomic_read(&attempt.outcomes), started);
	return ok && !atomic_read(&attempt.failures);
}

static void start_afresh(void *context)
{
	iba_sa_forget(((struct played_sa *)context)->guid, NULL);
}

static void the_helpers_fail_cleanly(struct kunit *test)
{
	struct played_sa *sa = played_sa_create(test, IBA_SOFTHCA_IB);

	sa->edit = give_path;
	sweep(test, start_afresh, try_helpers, sa);
}

static struct kunit_case sa_cases[] = {
	KUNIT_CASE_SLOW(the_helpers_fail_cleanly),
	{}
};

static struct kunit_suite sa_suite = {
	.name = "iba_faults_sa",
	.test_cases = sa_cases,
};

kunit_test_suite(sa_suite);
