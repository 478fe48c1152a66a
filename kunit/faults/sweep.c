// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The sweep.
 */
#include <linux/module.h>

#include "sweep.h"

/* Of a site that is called in a long loop, this many first calls fail, and the last. */
#define FIRST_CALLS		12
#define POLLS_AFTER_FAULT	8

struct sweep {
	struct kunit *test;
	void (*prepare)(void *context);
	sweep_fn *attempt;
	void *context;
	unsigned int errors;
	unsigned int recoveries;
};

bool sweep_waited_enough(unsigned int *polls)
{
	return iba_fault_fired() && ++*polls > POLLS_AFTER_FAULT;
}

/* True for success. Any other status must be that for lack of memory. */
bool sweep_ok(struct kunit *test, FSTATUS status)
{
	if (status != FSUCCESS)
		IBA_RIG_EXPECT_STATUS(test, status, FINSUFFICIENT_RESOURCES);
	return status == FSUCCESS;
}

/* @site may be NULL. It stays armed, so that the caller can see whether it fired. */
static bool attempt_with(const struct sweep *sweep, const char *site, u32 skip)
{
	iba_fault_arm(NULL, 0);
	if (sweep->prepare)
		sweep->prepare(sweep->context);
	iba_fault_recount();
	iba_fault_arm(site, skip);
	return sweep->attempt(sweep->test, sweep->context);
}

static void fail_once(struct sweep *sweep, const char *site, u32 skip)
{
	if (attempt_with(sweep, site, skip)) {
		sweep->recoveries += iba_fault_fired();
		return;
	}
	sweep->errors++;
	KUNIT_EXPECT_TRUE_MSG(sweep->test, iba_fault_fired(),
			      "an error before call %u of %s had failed", skip, site);
	KUNIT_ASSERT_TRUE_MSG(sweep->test, attempt_with(sweep, NULL, 0),
			      "the failure of call %u of %s lasts", skip, site);
}

/* A first attempt shows which calls there are. After each error the next one must succeed. */
void sweep(struct kunit *test, void (*prepare)(void *context), sweep_fn *attempt, void *context)
{
	struct sweep sweep = { test, prepare, attempt, context };
	struct iba_fault_site *sites, *site, *end;
	u32 skip;

	sites = kunit_kcalloc(test, IBA_FAULT_SITES, sizeof(*sites), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, sites);
	KUNIT_ASSERT_TRUE(test, attempt_with(&sweep, NULL, 0));
	end = sites + iba_fault_sites(sites);

	for (site = sites; site < end; site++) {
		for (skip = 0; skip < site->calls; skip++) {
			if (skip == FIRST_CALLS)
				skip = site->calls - 1;
			fail_once(&sweep, site->name, skip);
		}
	}
	iba_fault_arm(NULL, 0);
	kunit_info(test, "tally: errors=%u recoveries=%u\n", sweep.errors, sweep.recoveries);
	KUNIT_EXPECT_GT(test, sweep.errors + sweep.recoveries, 0);
}

MODULE_DESCRIPTION("Tests of iba_gsi with each of its calls failing");
MODULE_LICENSE("Dual BSD/GPL");
