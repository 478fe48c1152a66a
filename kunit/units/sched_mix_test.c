// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The scheduler with every kind of peer, request and upset at once, at random.
 * Its books must balance throughout, and every request must end.
 */
#include "sched_sim.h"

/* Upsets choose among so many of the latest requests. */
#define RECENT	1024

struct mix {
	struct sim *sim;
	struct sim_peer **peers;
	u32 peer_count;
	struct sim_request *recent[RECENT];
	u32 asked;
};

static struct sim_agent random_agent(struct sim *sim)
{
	struct sim_agent agent = SIM_SLOW(20 + sim_below(sim, 500));

	switch (sim_below(sim, 10)) {
	case 0:
		agent.latency_us = sim_below(sim, 1500 * MS);
		break;
	case 1:
		agent.service_us = 1 + sim_below(sim, 5 * MS);
		agent.buffers = sim_below(sim, 5);
		break;
	case 2:
		agent.loss_percent = sim_below(sim, 50);
		break;
	case 3:
		agent.jitter_us = sim_below(sim, 50 * MS);
		break;
	case 4:
		agent.dead = true;
		break;
	}
	if (sim_below(sim, 2))
		agent.handle_us = 1 + sim_below(sim, sim_below(sim, 100) ? 100 : 1 * SECONDS);
	return agent;
}

static void mix_ask(struct mix *mix, struct sim_peer *peer)
{
	struct sim *sim = mix->sim;
	struct sim_client *client = &sim->clients[sim_below(sim, sim->client_count)];
	u32 tries = 1 + sim_below(sim, SIM_TRIES), timeout = (1 * MS) << sim_below(sim, 12);
	struct sim_request *request;

	request = sim_ask(sim, client, peer, timeout, tries, sim_below(sim, 2));
	request->ignored = !sim_below(sim, 20);
	if (!sim_below(sim, 10))
		request->acks = 1 + sim_below(sim, 4);
	if (!sim_below(sim, 10))
		request->segments = 1 + sim_below(sim, 64);
	mix->recent[mix->asked++ % RECENT] = request;
}

static void mix_upset_request(struct mix *mix)
{
	struct sim *sim = mix->sim;
	struct sim_request *request = mix->recent[sim_below(sim, RECENT)];

	if (!request || !sim_awaits_answer(request))
		return;
	switch (sim_below(sim, 3)) {
	case 0:
		sim_cancel(sim, request);
		break;
	case 1:
		sim_repeat(sim, request);
		break;
	default:
		sim_pause(sim, request, 1 + sim_below(sim, 100 * MS));
	}
}

static void mix_upset_port(struct mix *mix)
{
	struct sim *sim = mix->sim;
	struct iba_channel *second = &sim->qps[SIM_SECOND].channel;
	struct sim_peer *peer = mix->peers[sim_below(sim, min(mix->peer_count, 16U))];

	switch (sim_below(sim, 5)) {
	case 0:
		sim_qp_pause(sim, &sim->qps[sim_below(sim, SIM_QPS)], sim_below(sim, 200 * MS));
		break;
	case 1:
		iba_channel_borrow(second, second->lender ? NULL : &sim->qps[SIM_QP1].channel);
		break;
	case 2:
		sim_set_buffers(&sim->qps[SIM_OWN], SIM_FIRST_BUFFERS, SIM_MAX_BUFFERS);
		break;
	case 3:
		sim_hear(sim, peer);
		break;
	default:
		peer->agent.dead = !sim_below(sim, 3);
	}
}

/* Each peer is asked in turn, and the first few get bursts besides. */
static struct sim *mix_run(struct kunit *test, u32 peers, u32 rounds, u32 audits)
{
	struct mix *mix = kunit_kzalloc(test, sizeof(*mix), GFP_KERNEL);
	struct sim *sim = sim_create(test);
	u32 round, i;

	KUNIT_ASSERT_NOT_NULL(test, mix);
	mix->sim = sim;
	mix->peer_count = peers;
	mix->peers = kunit_kcalloc(test, peers, sizeof(*mix->peers), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, mix->peers);
	for (i = 0; i < peers; i++)
		mix->peers[i] = sim_peer(sim, random_agent(sim));
	for (i = 0; i < SIM_CLIENTS; i++)
		sim_client(sim, i % SIM_QPS);

	for (round = 0; round < rounds; round++) {
		mix_ask(mix, mix->peers[round % peers]);
		if (!sim_below(sim, 200)) {
			struct sim_peer *busy = mix->peers[sim_below(sim, min(peers, 16U))];

			for (i = sim_below(sim, 200); i; i--)
				mix_ask(mix, busy);
		}
		if (!sim_below(sim, 2))
			mix_upset_request(mix);
		if (!sim_below(sim, 200))
			mix_upset_port(mix);
		if (!sim_below(sim, 20))
			sim_run(sim, sim_below(sim, 4 * MS));
		if (round % (rounds / audits) == 0) {
			sim_run(sim, 0);
			sim_audit(sim);
		}
	}
	for (i = 0; i < audits && sim->outcomes[SIM_OPEN]; i++) {
		sim_run(sim, 500 * MS);
		sim_audit(sim);
	}
	sim_finish(sim);
	return sim;
}

static void whole_fabric(struct kunit *test)
{
	struct sim *sim = mix_run(test, 48000, 48000, 6);

	sim_report(sim, "48000 peers");
	KUNIT_EXPECT_GT(test, sim->outcomes[SIM_ANSWERED], 48000 / 2);
	KUNIT_EXPECT_GT(test, sim->outcomes[SIM_TIMED_OUT], 0);
	KUNIT_EXPECT_GT(test, sim->outcomes[SIM_CANCELLED], 0);
}

/* Here the clients meet at every peer, and a recount is cheap enough to make often. */
static void crowded_peers(struct kunit *test)
{
	u32 answered = 0, unsent = 0, run;

	for (run = 0; run < 16; run++) {
		struct sim *sim = mix_run(test, 1 + run, 1500, 100);

		answered += sim->outcomes[SIM_ANSWERED];
		unsent += sim->outcomes[SIM_UNSENT];
	}
	KUNIT_EXPECT_GT(test, answered, 0);
	KUNIT_EXPECT_GT(test, unsent, 0);
}

static struct kunit_case sched_mix_cases[] = {
	KUNIT_CASE_SLOW(whole_fabric),
	KUNIT_CASE_SLOW(crowded_peers),
	{}
};

static struct kunit_suite sched_mix_suite = {
	.name = "sched_mix",
	.init = sim_case_init,
	.test_cases = sched_mix_cases,
};

kunit_test_suite(sched_mix_suite);

MODULE_DESCRIPTION("The scheduler of iba_gsi under a random mix of everything");
MODULE_LICENSE("Dual BSD/GPL");
