// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The scheduler under the loads of a large fabric, on a simulated clock.
 */
#include "sched_sim.h"

/* Runs of a case in which chance plays a part. */
#define RUNS	3

static const char *qp_name(unsigned int qp)
{
	return qp == SIM_QP1 ? "QP1" : "own queue pair";
}

/* Three tries of 200 ms to each of 20,000 LIDs, of which about a tenth are dead. */
static u32 start_sweep(struct sim *sim, unsigned int qp)
{
	struct sim_client *client = sim_client(sim, qp);
	u32 live = 0, i;

	for (i = 0; i < 20000; i++) {
		struct sim_agent agent = SIM_SLOW(20 + sim_below(sim, 2 * MS));

		agent.dead = !sim_below(sim, 10);
		agent.handle_us = 20;
		live += !agent.dead;
		sim_ask(sim, client, sim_peer(sim, agent), 200 * MS, 3, true);
	}
	return live;
}

static void sweep_reaches_every_live_node(struct kunit *test)
{
	unsigned int qp;

	for (qp = SIM_OWN; qp <= SIM_QP1; qp++) {
		struct sim *sim = sim_create(test);
		u32 live = start_sweep(sim, qp);

		sim_finish(sim);
		sim_report(sim, qp_name(qp));
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], live);
		KUNIT_EXPECT_EQ(test, sim->packets, live + 3 * (20000 - live));
		KUNIT_EXPECT_LT(test, sim->last_end, (qp == SIM_QP1 ? 10 : 2) * SECONDS);
	}
}

static u64 time_new_peer(struct sim *sim, struct sim_client *client)
{
	struct sim_agent agent = { .latency_us = 100, .handle_us = 20 };
	struct sim_request *request = sim_query(sim, client, sim_peer(sim, agent));
	u64 took = sim_await(sim, request);

	SIM_HOLDS(sim, request->outcome == SIM_ANSWERED);
	return took;
}

static void sweep_delays_no_other_registration(struct kunit *test)
{
	unsigned int qp;

	for (qp = SIM_OWN; qp <= SIM_QP1; qp++) {
		struct sim *sim = sim_create(test);
		struct sim_client *other = sim_client(sim, qp);
		u64 idle = time_new_peer(sim, other), worst = 0;

		start_sweep(sim, qp);
		while (sim->outcomes[SIM_OPEN]) {
			u64 took = time_new_peer(sim, other);

			worst = max(worst, took);
			sim_run(sim, sim_below(sim, 5 * MS));
		}
		sim_finish(sim);
		kunit_info(test, "figure: %s: %llu us when idle, at worst %llu us\n", qp_name(qp),
			   idle, worst);
		KUNIT_EXPECT_LE(test, worst, idle + IBA_RTO_MIN_US);
	}
}

static void late_answers_are_all_taken(struct kunit *test)
{
	unsigned int qp;

	for (qp = SIM_OWN; qp <= SIM_QP1; qp++) {
		struct sim *sim = sim_create(test);

		sim_sweep(sim, sim_client(sim, qp), SIM_SLOW(300 * MS), 3000, 1);
		sim_finish(sim);
		sim_report(sim, qp_name(qp));
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 3000);
	}
}

static void slow_answer_outlasts_dead_lids(struct kunit *test)
{
	unsigned int qp;

	for (qp = SIM_OWN; qp <= SIM_QP1; qp++) {
		struct sim *sim = sim_create(test);
		struct sim_request *slow;

		slow = sim_post(sim, sim_client(sim, qp), sim_peer(sim, SIM_SLOW(3 * SECONDS)));
		sim_sweep(sim, sim_client(sim, qp), SIM_DEAD, 2000, 1);
		sim_finish(sim);
		sim_report(sim, qp_name(qp));
		KUNIT_EXPECT_EQ(test, slow->outcome, SIM_ANSWERED);
		KUNIT_EXPECT_LT(test, slow->ended_at, 3 * SECONDS + 1 * MS);
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_TIMED_OUT], 2000);
	}
}

static void pause_during_posts(struct kunit *test, unsigned int qp, u32 peers)
{
	struct sim *sim;
	char what[64];
	u32 run;

	for (run = 0; run < RUNS; run++) {
		u32 before;

		sim = sim_create(test);
		before = run ? sim_below(sim, 4000) : 0;
		sim_sweep(sim, sim_client(sim, qp), SIM_SLOW(100 + sim_below(sim, 5 * MS)), peers,
			  5000 / peers);
		while (sim->outcomes[SIM_ANSWERED] < before)
			SIM_HOLDS(sim, sim_step(sim, SIM_END_US));
		sim_qp_pause(sim, &sim->qps[qp], 200 * MS);
		sim_finish(sim);
		KUNIT_EXPECT_EQ(test, sim->overruns, 0);
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 5000);
		KUNIT_EXPECT_GT(test, sim->last_end, 200 * MS);
	}
	snprintf(what, sizeof(what), "%s, %u peers", qp_name(qp), peers);
	sim_report(sim, what);
}

static void paused_port_loses_nothing(struct kunit *test)
{
	pause_during_posts(test, SIM_OWN, 100);
	pause_during_posts(test, SIM_OWN, 5000);
}

static void paused_qp1_loses_nothing(struct kunit *test)
{
	pause_during_posts(test, SIM_QP1, 100);
	pause_during_posts(test, SIM_QP1, 5000);
}

/* The good query comes at any time while the ignored ones last, from their client or another. */
static void ignored_requests_hide_no_good_query(struct kunit *test)
{
	u64 worst = 0;
	u32 run, i;

	for (run = 0; run < 16 * RUNS; run++) {
		struct sim *sim = sim_create(test);
		struct sim_client *client = sim_client(sim, run & 1 ? SIM_QP1 : SIM_OWN);
		struct sim_peer *sa = sim_peer(sim, SIM_FAST);
		struct sim_request *good;
		u64 took;

		for (i = 0; i < 400; i++)
			(run & 2 ? sim_post : sim_query)(sim, client, sa)->ignored = true;
		sim_run(sim, run & 4 ? sim_below(sim, 5 * SECONDS) : 0);
		good = sim_query(sim, run & 8 ? sim_client(sim, SIM_OWN) : client, sa);
		took = sim_await(sim, good);
		worst = max(worst, took);
		KUNIT_EXPECT_EQ(test, good->outcome, SIM_ANSWERED);
		sim_finish(sim);
	}
	kunit_info(test, "figure: answered after %llu ms at worst\n", div_u64(worst, MS));
	KUNIT_EXPECT_LT(test, worst, 2 * SECONDS);
}

static void tiny_agent_is_not_flooded(struct kunit *test)
{
	u32 run;

	for (run = 0; run < 2 * RUNS; run++) {
		struct sim *sim = sim_create(test);
		unsigned int qp = run & 1 ? SIM_QP1 : SIM_OWN;

		sim_queries(sim, sim_client(sim, qp), sim_peer(sim, SIM_TINY), 1500);
		sim_finish(sim);
		if (run < 2)
			sim_report(sim, qp_name(qp));
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 1500);
		KUNIT_EXPECT_LE(test, sim->packets, 1500 * 115 / 100);
		KUNIT_EXPECT_LE(test, sim->last_end, 2 * 1500 * 2 * MS);
	}
}

/* Quick ones answer many requests before a loss is certain. */
static void agents_with_other_buffers_are_not_flooded(struct kunit *test)
{
	static const u8 buffers[] = { 1, 2, 3, 4, 8, 32 };
	u32 run;

	for (run = 0; run < 2 * ARRAY_SIZE(buffers); run++) {
		struct sim_agent agent = { .latency_us = 200, .buffers = buffers[run / 2] };
		struct sim *sim = sim_create(test);

		agent.service_us = run & 1 ? 10 : 2 * MS;
		sim_queries(sim, sim_client(sim, SIM_OWN), sim_peer(sim, agent), 1500);
		sim_finish(sim);
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 1500);
		KUNIT_EXPECT_LE(test, sim->packets, 1500 * 115 / 100);
	}
}

static void slow_agent_is_asked_once(struct kunit *test)
{
	static const u32 timeouts[] = { SIM_TRY_US, 200 * MS };
	struct sim_agent agent = { .latency_us = 20, .service_us = 60 * MS };
	u32 run, i;

	for (run = 0; run < ARRAY_SIZE(timeouts); run++) {
		struct sim *sim = sim_create(test);
		struct sim_client *client = sim_client(sim, SIM_OWN);
		struct sim_peer *peer = sim_peer(sim, agent);

		for (i = 0; i < 110; i++)
			sim_ask(sim, client, peer, timeouts[run], SIM_TRIES, true);
		sim_finish(sim);
		sim_report(sim, run ? "tries of 200 ms" : "default tries");
		KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 110);
		KUNIT_EXPECT_LE(test, sim->packets, 121);
		KUNIT_EXPECT_LE(test, sim->last_end, 111 * 60 * MS);
	}
}

static void dead_lids_are_each_asked(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer;
	u32 i;

	for (i = 0; i < 40000; i++)
		sim_queries(sim, client, sim_peer(sim, SIM_DEAD), i < 10000 ? 2 : 1);
	sim_finish(sim);
	sim_report(sim, qp_name(SIM_OWN));
	for (peer = sim->peers; peer; peer = peer->next)
		SIM_HOLDS(sim, peer->packets >= SIM_TRIES);
	KUNIT_EXPECT_LE(test, sim->packets, 50000 * SIM_TRIES);
	KUNIT_EXPECT_LT(test, sim->last_end, 60 * SECONDS);
}

static void slow_handles_delay_no_ready_peer(struct kunit *test)
{
	struct sim_agent unresolved = { .latency_us = 100, .handle_us = 1 * SECONDS };
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *ready = sim_peer(sim, SIM_FAST);
	u64 worst = 0;

	sim_sweep(sim, client, unresolved, 300, 1);
	while (sim->outcomes[SIM_OPEN]) {
		u64 took = sim_await(sim, sim_post(sim, client, ready));

		worst = max(worst, took);
		SIM_HOLDS(sim, client->client.lines[IBA_TRAFFIC_REQUESTS].preparing <=
			       SIM_PREPARING);
		sim_run(sim, sim_below(sim, 20 * MS));
	}
	sim_finish(sim);
	kunit_info(test, "figure: the ready peer answered after %llu us at worst, the last after %llu ms\n",
		   worst, div_u64(sim->last_end, MS));
	KUNIT_EXPECT_LT(test, worst, 1 * MS);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], sim->packets);
	KUNIT_EXPECT_EQ(test, div_u64(sim->last_end, SECONDS), DIV_ROUND_UP(300, SIM_PREPARING));
}

/* Answers in a second from a peer that is 1 ms away and always has work waiting. */
static u32 lossy_rate(struct kunit *test, u32 loss_percent)
{
	struct sim_agent agent = { .latency_us = 1 * MS, .loss_percent = loss_percent };
	struct sim *sim = sim_create(test);
	u32 rate;

	sim_queries(sim, sim_client(sim, SIM_OWN), sim_peer(sim, agent), 10000);
	while (sim->outcomes[SIM_ANSWERED] < 9000)
		SIM_HOLDS(sim, sim_step(sim, SIM_END_US));
	rate = div64_u64(9000 * SECONDS, sim->now);
	sim_finish(sim);
	kunit_info(test, "figure: %u%% lost: %u answers a second, %u packets for 10000\n",
		   loss_percent, rate, sim->packets);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_UNSENT], 0);
	KUNIT_EXPECT_LE(test, sim->packets, 10100 + 120 * loss_percent);
	return rate;
}

/* One request at a time would give 1,000 a second even without loss. */
static void random_loss_leaves_throughput(struct kunit *test)
{
	KUNIT_EXPECT_GT(test, lossy_rate(test, 0), 50000);
	KUNIT_EXPECT_GT(test, lossy_rate(test, 1), 3000);
	KUNIT_EXPECT_GT(test, lossy_rate(test, 5), 1000);
}

static void reordering_is_not_taken_for_loss(struct kunit *test)
{
	struct sim_agent agent = { .latency_us = 100, .jitter_us = 300 * MS };
	struct sim *sim = sim_create(test);

	sim_queries(sim, sim_client(sim, SIM_OWN), sim_peer(sim, agent), 2000);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, sim->packets, 2000);
	/* A full window all along would take 4.7 s. */
	KUNIT_EXPECT_LT(test, sim->last_end, 15 * SECONDS);
}

static struct kunit_case sched_load_cases[] = {
	KUNIT_CASE_SLOW(sweep_reaches_every_live_node),
	KUNIT_CASE_SLOW(sweep_delays_no_other_registration),
	KUNIT_CASE(late_answers_are_all_taken),
	KUNIT_CASE(slow_answer_outlasts_dead_lids),
	KUNIT_CASE_SLOW(paused_port_loses_nothing),
	KUNIT_CASE_SLOW(paused_qp1_loses_nothing),
	KUNIT_CASE_SLOW(ignored_requests_hide_no_good_query),
	KUNIT_CASE(tiny_agent_is_not_flooded),
	KUNIT_CASE(agents_with_other_buffers_are_not_flooded),
	KUNIT_CASE(slow_agent_is_asked_once),
	KUNIT_CASE_SLOW(dead_lids_are_each_asked),
	KUNIT_CASE(slow_handles_delay_no_ready_peer),
	KUNIT_CASE_SLOW(random_loss_leaves_throughput),
	KUNIT_CASE(reordering_is_not_taken_for_loss),
	{}
};

static struct kunit_suite sched_load_suite = {
	.name = "sched_load",
	.init = sim_case_init,
	.test_cases = sched_load_cases,
};

kunit_test_suite(sched_load_suite);

MODULE_DESCRIPTION("The scheduler of iba_gsi under simulated loads");
MODULE_LICENSE("Dual BSD/GPL");
