// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flow control towards peers that are dead, late, deaf, small or slow.
 *
 * The scheduler's own suites bound the times, on a simulated clock. These cases
 * count the packets that those times depend on, and only print what they measure.
 */
#include <linux/module.h>

#include "kunit/support/burst.h"

#define SWEEP_LIDS	20000
#define NEW_LID		(BURST_LID - 1)

/**
 * struct sweep - peers from BURST_LID on, and a live one at NEW_LID
 * @pause: counts their packets
 * @dead_every: one in so many is dead
 * @lids: those that have been asked
 * @lids_before_new: how many that were when NEW_LID was
 * @asked: the packets for each
 */
struct sweep {
	struct pause pause;
	u32 dead_every;
	atomic_t lids;
	u32 lids_before_new;
	u8 asked[SWEEP_LIDS];
};

static enum iba_softhca_verdict sweep_hook(void *context, struct iba_softhca_packet *packet)
{
	u32 index = packet->dlid - BURST_LID;
	struct sweep *sweep = context;

	if (index >= SWEEP_LIDS) {
		sweep->lids_before_new = atomic_read(&sweep->lids);
		return answer_all(NULL, packet);
	}
	if (!sweep->asked[index]++)
		atomic_inc(&sweep->lids);
	pause_count(&sweep->pause, packet);
	return index % sweep->dead_every ? answer_all(NULL, packet) : IBA_SOFTHCA_DROP;
}

static void a_sweep_reaches_every_live_peer(struct kunit *test)
{
	const u32 tries = 3, dead = SWEEP_LIDS / 10;
	struct sweep *sweep = burst_alloc(test, sizeof(*sweep));
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, 1);
	ktime_t start = ktime_get();
	u32 i;

	sweep->dead_every = 10;
	iba_rig_tap(rig, sweep_hook, sweep);
	query_burst(client, SWEEP_LIDS, SWEEP_LIDS, PATIENCE(200, tries - 1), .dlid = BURST_LID);
	expect_outcomes(client, SWEEP_LIDS - dead, dead);
	kunit_info(test, "figure: %d packets in %lld ms\n", atomic_read(&rig->tapped),
		   ktime_ms_delta(ktime_get(), start));
	for (i = 0; i < SWEEP_LIDS; i++)
		KUNIT_ASSERT_EQ_MSG(test, sweep->asked[i], i % sweep->dead_every ? 1 : tries,
				    "LID %u", BURST_LID + i);
}

/*
 * The sweep may pass the newcomer only with the address handles that it had begun
 * before the newcomer's, and with what it sends in the time that one more takes.
 */
static void newcomer_beside_a_sweep(struct kunit *test, u32 dead_every)
{
	const u32 may_pass = 2 * 64;
	struct sweep *sweep = burst_alloc(test, sizeof(*sweep));
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *sweeper = burst_client(rig, IBA_RIG_PLAIN, 1);
	struct iba_rig_consumer *newcomer = burst_client(rig, IBA_RIG_PLAIN, 1);
	ktime_t start;
	u32 before;

	sweep->dead_every = dead_every;
	sweep->pause.at = SWEEP_LIDS / 5;
	iba_rig_tap(rig, sweep_hook, sweep);
	query_burst(sweeper, SWEEP_LIDS, SWEEP_LIDS, PATIENCE(200, 2), .dlid = BURST_LID);
	pause_wait(test, &sweep->pause);

	query_burst(newcomer, 1, 1, PATIENCE(200, 0), .dlid = NEW_LID);
	before = atomic_read(&sweep->lids);
	KUNIT_ASSERT_LT(test, before, SWEEP_LIDS / 2);
	start = ktime_get();
	iba_softhca_stall(iba_rig_port(rig, 0), false);
	expect_outcomes(newcomer, 1, 0);
	kunit_info(test, "figure: answered within %lld us, after %d more LIDs of the sweep\n",
		   ktime_us_delta(ktime_get(), start), sweep->lids_before_new - before);
	KUNIT_EXPECT_LE(test, sweep->lids_before_new, before + may_pass);
}

static void a_newcomer_passes_a_sweep(struct kunit *test)
{
	newcomer_beside_a_sweep(test, 10);
}

static void a_newcomer_passes_a_sweep_of_dead_peers(struct kunit *test)
{
	newcomer_beside_a_sweep(test, 1);
}

/* The dead peer's requests are the same registration's, and older. */
static void a_live_peer_beside_a_dead_one(struct kunit *test)
{
	const u32 dead = 2000, live = 1000;
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *client = burst_client(rig, MCLASS_SUBN_ADM, dead + live);

	iba_rig_peer(rig, 1, MCLASS_SUBN_ADM, .methods = { MMTHD_GET }, .reply = true);
	post_burst(client, dead, 1, .dlid = BURST_LID);
	post_burst(client, live, 1, .dlid = 2, .tid = dead);
	IBA_ASSERT_COUNT(test, &client->log.count, live);
	KUNIT_EXPECT_EQ(test, tally_count(tally_of(client)->answered), live);
	KUNIT_EXPECT_LT(test, iba_wire_counters(rig).unroutable, dead / 10);
}

/* No peer answers until the last has been asked, and then all do at once. */
static void thousands_of_late_answers(struct kunit *test)
{
	const u32 count = 3000;
	struct held *held = held_create(test, count);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, count);
	u32 i;

	iba_rig_tap(rig, hold_answers, held);
	post_burst(client, count, count, .dlid = BURST_LID);
	IBA_ASSERT_COUNT(test, &held->count, count);
	msleep(300);
	for (i = 0; i < count; i++)
		held_release(test, held, i);
	expect_all_answered(client, count, 0);
}

static void a_very_late_answer_beside_dead_peers(struct kunit *test)
{
	const u32 dead = 2000;
	struct held *held = held_create(test, 1 + dead);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, 1);
	struct iba_rig_consumer *sweeper = burst_client(rig, IBA_RIG_VENDOR, dead);

	iba_rig_tap(rig, hold_answers, held);
	post_burst(client, 1, 1, .dlid = NEW_LID);
	IBA_ASSERT_COUNT(test, &held->count, 1);
	post_burst(sweeper, dead, dead, .dlid = BURST_LID);
	msleep(3000);
	IBA_ASSERT_COUNT(test, &held->count, 1 + dead);
	held_release(test, held, 0);
	expect_all_answered(client, 1, 0);
}

#define IGNORED		400

struct deaf_sa {
	atomic_t ignored;
	u32 ignored_before_good;
};

static enum iba_softhca_verdict deaf_sa_hook(void *context, struct iba_softhca_packet *packet)
{
	struct deaf_sa *sa = context;

	if (number_of(packet) < IGNORED) {
		atomic_inc(&sa->ignored);
		return IBA_SOFTHCA_DROP;
	}
	sa->ignored_before_good = atomic_read(&sa->ignored);
	return answer_all(NULL, packet);
}

/* Probes are at most 500 ms apart, so the first or second of them leaves within a second. */
static void a_good_query_passes_ignored_ones(struct kunit *test)
{
	const u32 until_backed_off = 8;
	struct deaf_sa *sa = burst_alloc(test, sizeof(*sa));
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, MCLASS_SUBN_ADM, IGNORED + 1);
	ktime_t start;
	u32 before;

	iba_rig_tap(rig, deaf_sa_hook, sa);
	post_burst(client, IGNORED, 1, .dlid = BURST_LID);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&sa->ignored) >= until_backed_off));

	start = ktime_get();
	query_burst(client, 1, 1, NULL, .dlid = BURST_LID, .tid = IGNORED);
	before = atomic_read(&sa->ignored);
	expect_outcomes(client, 1, 0);
	kunit_info(test, "figure: answered in %lld ms\n", ktime_ms_delta(ktime_get(), start));
	KUNIT_EXPECT_LE(test, sa->ignored_before_good, before + 1);
}

/* An agent that the test's thread plays. It loses a request that finds all of @held in use. */
struct agent {
	struct held *held;
	atomic_t served;
};

static enum iba_softhca_verdict agent_hook(void *context, struct iba_softhca_packet *packet)
{
	struct agent *agent = context;

	if (atomic_read(&agent->held->count) - atomic_read(&agent->served) == agent->held->size)
		return IBA_SOFTHCA_DROP;
	return hold_answers(agent->held, packet);
}

/*
 * Each query must be answered, at @percent more packets at most. Returns how
 * often the agent found nothing to do.
 */
static u32 ask_an_agent(struct kunit *test, u32 count, u32 buffers, u32 us, u32 percent)
{
	struct agent *agent = burst_alloc(test, sizeof(*agent));
	struct held *held = held_create(test, buffers);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, 1);
	const atomic_t *ended = &tally_of(client)->ended;
	u32 served, idle = 0;
	ktime_t start = ktime_get(), own = 0;

	agent->held = held;
	iba_rig_tap(rig, agent_hook, agent);
	query_burst(client, count, 1, NULL, .dlid = BURST_LID);
	for (served = 0; ; served++) {
		idle += atomic_read(&held->count) == served;
		KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read(&held->count) > served ||
						      atomic_read(ended) == count));
		if (atomic_read(ended) == count)
			break;
		own -= ktime_get();
		usleep_range(us, us + 1);
		own += ktime_get();
		held_release(test, held, served);
		atomic_inc_return_release(&agent->served);
	}

	kunit_info(test, "figure: %d packets, %lld ms; the agent took %lld, and was idle %u times\n",
		   atomic_read(&rig->tapped), ktime_ms_delta(ktime_get(), start), ktime_to_ms(own),
		   idle);
	expect_outcomes(client, count, 0);
	KUNIT_EXPECT_LE(test, atomic_read(&rig->tapped), count + count * percent / 100);
	return idle;
}

/* The whole takes longer than the agent's own time only where the agent is idle. */
static void an_agent_with_three_buffers(struct kunit *test)
{
	const u32 count = 1500;

	KUNIT_EXPECT_LE(test, ask_an_agent(test, count, 3, 2 * USEC_PER_MSEC, 15), count / 10);
}

static void a_slow_agent_that_loses_nothing(struct kunit *test)
{
	ask_an_agent(test, 110, 1000, 60 * USEC_PER_MSEC, 10);
}

static void slow_address_handles_hold_up_no_other_peer(struct kunit *test)
{
	const u32 count = 300;
	struct sweep *sweep = burst_alloc(test, sizeof(*sweep));
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *client = burst_client(rig, IBA_RIG_PLAIN, count + 1);
	const u32 known = 1;
	u32 i;

	/* Only the peer at BURST_LID itself is dead, and it is not asked. */
	sweep->dead_every = U32_MAX;
	iba_rig_tap(rig, sweep_hook, sweep);
	post_burst(client, 1, 1, .dlid = BURST_LID + known);
	expect_all_answered(client, 1, 0);

	iba_softhca_set_ah_cost(iba_rig_port(rig, 0), MSEC_PER_SEC);
	for (i = 1; i <= count; i++)
		post_burst(client, 1, 1, .dlid = BURST_LID + known + i, .tid = i);
	post_burst(client, 1, 1, .dlid = BURST_LID + known, .tid = count + 1);
	KUNIT_EXPECT_EQ_MSG(test, READ_ONCE(sweep->asked[known]), 2,
			    "it did not leave inside its post");

	iba_softhca_set_ah_cost(iba_rig_port(rig, 0), 0);
	expect_all_answered(client, count + 2, 0);
}

static struct kunit_case flow_peers_cases[] = {
	KUNIT_CASE_SLOW(a_sweep_reaches_every_live_peer),
	KUNIT_CASE_SLOW(a_newcomer_passes_a_sweep),
	KUNIT_CASE_SLOW(a_newcomer_passes_a_sweep_of_dead_peers),
	KUNIT_CASE_SLOW(a_live_peer_beside_a_dead_one),
	KUNIT_CASE_SLOW(thousands_of_late_answers),
	KUNIT_CASE_SLOW(a_very_late_answer_beside_dead_peers),
	KUNIT_CASE_SLOW(a_good_query_passes_ignored_ones),
	KUNIT_CASE_SLOW(an_agent_with_three_buffers),
	KUNIT_CASE_SLOW(a_slow_agent_that_loses_nothing),
	KUNIT_CASE_SLOW(slow_address_handles_hold_up_no_other_peer),
	{}
};

static struct kunit_suite flow_peers_suite = {
	.name = "flow_peers",
	.init = iba_skip_if_slow,
	.test_cases = flow_peers_cases,
};

kunit_test_suite(flow_peers_suite);

MODULE_DESCRIPTION("Tests of flow control towards dead and slow peers");
MODULE_LICENSE("Dual BSD/GPL");
