// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The rules of flow control, one at a time, on a simulated clock: credit, windows,
 * overdue requests, turns, and when time runs.
 */
#include "sched_sim.h"

static u32 credits(const struct sim_client *client)
{
	return client->client.held[IBA_CREDITS];
}

/* A simulation whose own queue pair has 128 credits, and does not grow. */
static struct sim *small_sim(struct kunit *test)
{
	struct sim *sim = sim_create(test);

	sim_set_buffers(&sim->qps[SIM_OWN], 256, 256);
	return sim;
}

static void wind_up(struct sim *sim)
{
	sim_cancel_all(sim);
	sim_finish(sim);
}

static void await_packets(struct sim *sim, const struct sim_peer *peer, u32 packets)
{
	while (peer->packets < packets) {
		SIM_HOLDS(sim, sim_step(sim, SIM_END_US));
		sim_take_turns(sim);
	}
}

static void reserve_is_for_clients_that_hold_none(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct iba_channel *channel = &sim->qps[SIM_OWN].channel;
	struct sim_client *client;
	u32 i;

	for (i = 0; i < SIM_CLIENTS; i++) {
		client = sim_client(sim, SIM_OWN);
		sim_sweep(sim, client, SIM_DEAD, 200, 1);
		sim_run(sim, 1 * MS);
		KUNIT_EXPECT_GE(test, credits(client), 1);
		KUNIT_EXPECT_LE(test, channel->used[IBA_CREDITS], 112 + i);
	}
	KUNIT_EXPECT_GE(test, credits(&sim->clients[0]), 96);
	KUNIT_EXPECT_EQ(test, credits(client), 1);
	KUNIT_EXPECT_GT(test, channel->used[IBA_CREDITS], 112);
	wind_up(sim);
}

static void nothing_leaves_while_invited_segments_hold_every_credit(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct sim_client *receiver = sim_client(sim, SIM_OWN);

	iba_client_charge(&receiver->client, IBA_CREDITS, 128);
	sim_post(sim, sim_client(sim, SIM_OWN), sim_peer(sim, SIM_FAST));
	sim_run(sim, 2 * SIM_POST_US);
	KUNIT_EXPECT_EQ(test, sim->packets, 0);
	iba_client_charge(&receiver->client, IBA_CREDITS, -128);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 1);
}

static void borrower_shares_its_lenders_limits(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct iba_channel *qp1 = &sim->qps[SIM_QP1].channel;
	struct iba_channel *second = &sim->qps[SIM_SECOND].channel;
	u32 borrowed;

	iba_channel_borrow(second, qp1);
	sim_sweep(sim, sim_client(sim, SIM_QP1), SIM_DEAD, 1000, 1);
	sim_sweep(sim, sim_client(sim, SIM_SECOND), SIM_DEAD, 1000, 1);
	sim_run(sim, 1 * SECONDS);
	borrowed = second->used[IBA_PLACES];
	KUNIT_EXPECT_GT(test, borrowed, 0);
	KUNIT_EXPECT_EQ(test, qp1->used[IBA_PLACES], sim->packets);
	KUNIT_EXPECT_LE(test, sim->packets, SIM_QP1_PLACES);
	sim_audit(sim);

	iba_channel_borrow(second, NULL);
	KUNIT_EXPECT_EQ(test, qp1->used[IBA_PLACES], sim->packets - borrowed);
	sim_run(sim, 1 * SECONDS);
	KUNIT_EXPECT_EQ(test, second->used[IBA_PLACES], 1000);
	wind_up(sim);
}

/* The retries were queued with places, more of them than the lender has. */
static void borrower_gives_up_the_places_of_its_retries(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_SECOND);
	struct sim_request *request;

	sim_sweep(sim, client, SIM_DEAD, 500, 1);
	sim_run(sim, 1 * SECONDS);
	for (request = sim->requests; request; request = request->next) {
		request->peer->agent.dead = false;
		sim_repeat(sim, request);
	}
	iba_channel_borrow(&client->qp->channel, &sim->qps[SIM_QP1].channel);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 500);
}

static void window_doubles_up_to_its_limit(struct kunit *test)
{
	static const u8 sizes[] = { 3, 6, 12, 24, 48, 64, 64 };
	struct sim *sim = sim_create(test);
	struct sim_peer *peer = sim_peer(sim, SIM_SLOW(10 * MS));
	u32 i;

	sim_posts(sim, sim_client(sim, SIM_OWN), peer, 1000);
	sim_run(sim, 5 * MS);
	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		KUNIT_EXPECT_EQ(test, peer->pace.in_window, sizes[i]);
		sim_run(sim, 10 * MS);
	}
	sim_finish(sim);
}

static void unused_window_does_not_grow(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_FAST);
	u32 i;

	for (i = 0; i < 100; i++)
		sim_await(sim, sim_post(sim, client, peer));
	KUNIT_EXPECT_EQ(test, peer->pace.window.size, IBA_WINDOW_FIRST);
	sim_finish(sim);
}

static void round_of_losses_halves_the_window_once(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_SLOW(1 * MS));
	u32 i;

	sim_posts(sim, client, peer, 500);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, peer->pace.window.size, 64);

	for (i = 1; i <= 64; i++)
		sim_post(sim, client, peer)->ignored = i >= 60 && i < 64;
	sim_run(sim, 100 * MS);
	KUNIT_EXPECT_EQ(test, peer->pace.window.size, 30);
	KUNIT_EXPECT_EQ(test, peer->pace.in_window, 0);
	sim_finish(sim);
}

static void window_shrinks_before_a_queue_outlasts_the_timeout(struct kunit *test)
{
	struct sim_agent agent = { .latency_us = 20, .service_us = 10 * MS };
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, agent);
	struct sim_request *request;
	u32 i;

	for (i = 0; i < 500; i++)
		sim_ask(sim, client, peer, 200 * MS, 1, true);
	sim_finish(sim);
	for (request = sim->requests; request; request = request->next)
		SIM_HOLDS(sim, request->ended_at - request->first_sent_at < 150 * MS);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 500);
	KUNIT_EXPECT_LT(test, sim->last_end, 501 * 10 * MS);
}

static void transfers_with_one_peer_are_bounded(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_FAST);
	u32 most = 0, i;

	for (i = 0; i < 500; i++)
		sim_post(sim, client, peer)->segments = 10000;
	/* With credit for every segment, only the bound on transfers holds the rest back. */
	sim_set_buffers(client->qp, 4 * 500 * 10000, 0);
	while (sim_step(sim, SIM_END_US))
		most = max(most, peer->pace.transfers);
	KUNIT_EXPECT_GE(test, most, IBA_WINDOW_MAX);
	KUNIT_EXPECT_LE(test, most, 2 * IBA_WINDOW_MAX);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 500);
}

static void silent_peer_gets_one_probe_per_rto(struct kunit *test)
{
	static const u16 gaps_ms[] = { 20, 40, 80, 160, 320, 500, 500, 500 };
	struct sim *sim = sim_create(test);
	struct sim_peer *peer = sim_peer(sim, SIM_DEAD);
	u64 last = 0;
	u32 i;

	sim_posts(sim, sim_client(sim, SIM_OWN), peer, 100);
	sim_posts(sim, sim_client(sim, SIM_QP1), peer, 100);
	for (i = 0; i < ARRAY_SIZE(gaps_ms); i++) {
		await_packets(sim, peer, IBA_WINDOW_FIRST + i + 1);
		KUNIT_EXPECT_EQ(test, peer->packets, IBA_WINDOW_FIRST + i + 1);
		KUNIT_EXPECT_GE(test, sim->now - last, gaps_ms[i] * MS);
		KUNIT_EXPECT_LE(test, sim->now - last, gaps_ms[i] * MS + 2 * SIM_TICK_US);
		last = sim->now;
	}

	/* The next probe finds it back, and the rest follow at once. */
	peer->agent.dead = false;
	sim_run(sim, IBA_RTO_MAX_US + 20 * MS);
	KUNIT_EXPECT_EQ(test, peer->packets, 200);
	sim_finish(sim);
}

static void overdue_request_costs_no_credit_and_is_still_answered(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_request *request = sim_post(sim, client, sim_peer(sim, SIM_SLOW(9 * SECONDS)));

	sim_run(sim, IBA_RTO_FIRST_US - 1);
	KUNIT_EXPECT_EQ(test, credits(client), 1);
	sim_run(sim, 2 * SIM_TICK_US);
	KUNIT_EXPECT_EQ(test, credits(client), 0);
	KUNIT_EXPECT_EQ(test, sim->sched.overdue, 1);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, request->outcome, SIM_ANSWERED);
}

static void answer_to_an_earlier_try_is_taken(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_request *own, *qp1;

	own = sim_query(sim, sim_client(sim, SIM_OWN), sim_peer(sim, SIM_SLOW(2500 * MS)));
	qp1 = sim_query(sim, sim_client(sim, SIM_QP1), sim_peer(sim, SIM_SLOW(2500 * MS)));
	KUNIT_EXPECT_LT(test, sim_await(sim, own), 2501 * MS);
	KUNIT_EXPECT_LT(test, sim_await(sim, qp1), 2501 * MS);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 2);
}

static void paused_queue_pair_reuses_each_credit_once(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_qp *qp = &sim->qps[SIM_OWN];

	/* Fewer credits than sends, so that those are not what stops it. */
	sim_set_buffers(qp, 64, 64);
	sim_sweep(sim, sim_client(sim, SIM_OWN), SIM_SLOW(5 * MS), 1000, 1);
	sim_run(sim, 1 * MS);
	sim_qp_pause(sim, qp, 5 * SECONDS);
	sim_finish(sim);
	KUNIT_EXPECT_GT(test, qp->most_filled, 32);
	KUNIT_EXPECT_EQ(test, sim->overruns, 0);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 1000);
}

/* There a request's RTO runs at once, so it is the places that bound what comes. */
static void paused_qp1_is_not_overrun(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_qp *qp = &sim->qps[SIM_QP1];
	u32 i;

	for (i = 0; i < 4; i++)
		sim_sweep(sim, sim_client(sim, SIM_QP1), SIM_FAST, 500, 2);
	sim_qp_pause(sim, qp, 5 * SECONDS);
	sim_finish(sim);
	KUNIT_EXPECT_GT(test, qp->most_filled, SIM_QP1_PLACES / 2);
	KUNIT_EXPECT_LE(test, qp->most_filled, SIM_QP1_PLACES);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 4000);
}

static void clients_share_alike_however_many_peers_they_have(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct sim_client *many = sim_client(sim, SIM_OWN), *few = sim_client(sim, SIM_OWN);

	sim_sweep(sim, many, SIM_SLOW(1 * MS), 1000, 5);
	sim_sweep(sim, few, SIM_SLOW(1 * MS), 10, 500);
	sim_run(sim, 50 * MS);
	KUNIT_EXPECT_GT(test, many->answered, 2000);
	KUNIT_EXPECT_GT(test, few->answered, 2000);
	wind_up(sim);
}

static void peers_take_turns(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct sim_peer *peer;

	sim_sweep(sim, sim_client(sim, SIM_OWN), SIM_SLOW(1 * MS), 300, 20);
	while (sim->packets < 300 * 10)
		sim_run(sim, 100);
	for (peer = sim->peers; peer; peer = peer->next)
		SIM_HOLDS(sim, peer->packets == 10 || peer->packets == 11);
	wind_up(sim);
}

static void clients_take_turns_at_one_peer(struct kunit *test)
{
	struct sim_agent agent = { .latency_us = 20, .service_us = 1 * MS };
	struct sim *sim = sim_create(test);
	struct sim_peer *peer = sim_peer(sim, agent);
	u32 i;

	for (i = 0; i < 4; i++)
		sim_posts(sim, sim_client(sim, i & 1 ? SIM_QP1 : SIM_OWN), peer, 1000);
	sim_run(sim, 1 * SECONDS);
	for (i = 0; i < 4; i++)
		KUNIT_EXPECT_GT(test, sim->clients[i].answered, 200);
	wind_up(sim);
}

static void client_that_cannot_use_its_turn_holds_up_no_other(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct sim_client *first = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_DEAD);
	struct sim_request *second;

	sim_posts(sim, first, peer, IBA_WINDOW_FIRST + 1);
	sim_run(sim, 1 * MS);
	second = sim_post(sim, sim_client(sim, SIM_QP1), peer);
	while (!peer->pace.silent)
		SIM_HOLDS(sim, sim_step(sim, SIM_END_US));

	/* The first has been woken for the probe, but loses its credit before its turn. */
	iba_client_charge(&first->client, IBA_CREDITS, 128);
	sim_run(sim, iba_pace_rto(&peer->pace) + SIM_TICK_US);
	KUNIT_EXPECT_EQ(test, second->request.tries, 1);
	iba_client_charge(&first->client, IBA_CREDITS, -128);
	wind_up(sim);
}

/* Answers in 100 ms for a consumer that keeps eight requests going, and is slow to renew them. */
static u32 live_answers(struct kunit *test, unsigned int qp, u32 dead_peers)
{
	struct sim *sim = sim_create(test);
	struct sim_client *live = sim_client(sim, qp);
	u32 answered;

	sim_set_buffers(&sim->qps[SIM_OWN], SIM_FIRST_BUFFERS, SIM_FIRST_BUFFERS);
	sim_sweep(sim, sim_client(sim, qp), SIM_DEAD, dead_peers, 1);
	sim_run(sim, 100 * MS);
	live->again_us = 50;
	sim_posts(sim, live, sim_peer(sim, SIM_SLOW(200)), 8);
	sim_run(sim, 100 * MS);
	answered = live->answered;
	live->again_us = 0;
	wind_up(sim);
	return answered;
}

static void live_client_keeps_its_throughput_beside_dead_peers(struct kunit *test)
{
	unsigned int qp;

	for (qp = SIM_OWN; qp <= SIM_QP1; qp++) {
		u32 alone = live_answers(test, qp, 0), beside = live_answers(test, qp, 3000);

		kunit_info(test, "figure: %u answers alone, %u beside the sweep\n", alone, beside);
		KUNIT_EXPECT_GT(test, beside, alone * 9 / 10);
	}
}

static void data_does_not_wait_for_credit(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct sim_client *one = sim_client(sim, SIM_OWN), *two = sim_client(sim, SIM_OWN);
	struct iba_source *sources = sim_alloc(sim, 3 * sizeof(*sources));
	struct iba_channel *channel = &one->qp->channel;
	u32 i;

	sim_sweep(sim, one, SIM_DEAD, 200, 1);
	sim_run(sim, 1 * MS);
	KUNIT_EXPECT_FALSE(test, iba_channel_has_turn(channel, IBA_TRAFFIC_REQUESTS));
	for (i = 0; i < 3; i++) {
		iba_source_init(&sources[i], &(i < 2 ? one : two)->client, IBA_TRAFFIC_DATA, NULL);
		iba_source_start(&sources[i]);
	}
	KUNIT_EXPECT_PTR_EQ(test, iba_channel_next(channel, IBA_TRAFFIC_DATA), &sources[0]);
	KUNIT_EXPECT_PTR_EQ(test, iba_channel_next(channel, IBA_TRAFFIC_DATA), &sources[2]);
	KUNIT_EXPECT_PTR_EQ(test, iba_channel_next(channel, IBA_TRAFFIC_DATA), &sources[1]);
	KUNIT_EXPECT_NULL(test, iba_channel_next(channel, IBA_TRAFFIC_DATA));
	wind_up(sim);
}

static void only_a_read_overtakes(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_DEAD);
	struct sim_request *requests[10];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(requests); i++)
		requests[i] = sim_ask(sim, client, peer, SIM_POST_US, 1, i == 8);
	sim_finish(sim);
	KUNIT_EXPECT_LT(test, requests[8]->first_sent_at, requests[4]->first_sent_at);
	for (i = 3; i < 7; i++)
		KUNIT_EXPECT_LT(test, requests[i]->first_sent_at, requests[i + 1]->first_sent_at);
	KUNIT_EXPECT_LT(test, requests[7]->first_sent_at, requests[9]->first_sent_at);
}

/* Each peer is asked once early on, and then waits far longer than its patience for credit. */
static void backlog_times_nothing_out_unsent(struct kunit *test)
{
	struct sim *sim = small_sim(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer;
	u32 i;

	for (i = 0; i < 4000; i++) {
		peer = sim_peer(sim, SIM_FAST);
		sim_ask(sim, client, peer, 50 * MS, 1, true)->ignored = true;
		sim_ask(sim, client, peer, 100 * MS, 1, true);
	}
	sim_finish(sim);
	KUNIT_EXPECT_GT(test, sim->last_end, 600 * MS);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 4000);
}

static void queue_ends_when_its_peer_has_been_silent_for_the_patience(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_peer *peer = sim_peer(sim, SIM_DEAD);

	sim_queries(sim, sim_client(sim, SIM_OWN), peer, 1000);
	sim_run(sim, 4 * SECONDS);
	sim_hear(sim, peer);
	sim_run(sim, SIM_TRIES * SIM_TRY_US - 1);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_UNSENT], 0);
	sim_run(sim, 3 * IBA_RTO_MAX_US);
	KUNIT_EXPECT_GT(test, sim->outcomes[SIM_UNSENT], 990);
	sim_finish(sim);
	KUNIT_EXPECT_LT(test, peer->packets, 40);
}

static void try_lasts_while_earlier_requests_are_answered(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_FAST);
	struct sim_request *last;
	u32 i;

	sim_posts(sim, client, peer, 500);
	sim_finish(sim);
	peer->agent.service_us = 50 * MS;
	for (i = 0; i < IBA_WINDOW_MAX; i++)
		last = sim_ask(sim, client, peer, 100 * MS, 1, true);
	KUNIT_EXPECT_GT(test, sim_await(sim, last), 3 * SECONDS);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, sim->outcomes[SIM_ANSWERED], 500 + IBA_WINDOW_MAX);
}

static void answers_to_later_requests_prolong_no_try(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_client *client = sim_client(sim, SIM_OWN);
	struct sim_peer *peer = sim_peer(sim, SIM_SLOW(1 * MS));
	struct sim_request *lost = sim_ask(sim, client, peer, 100 * MS, 1, true);

	lost->ignored = true;
	client->again_us = 1;
	sim_post(sim, client, peer);
	sim_run(sim, 100 * MS + 2 * SIM_TICK_US);
	KUNIT_EXPECT_EQ(test, lost->outcome, SIM_TIMED_OUT);
	client->again_us = 0;
	sim_finish(sim);
}

static void segmented_request_has_its_timeout_from_the_last_ack(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_peer *peer = sim_peer(sim, SIM_SLOW(30 * MS));
	struct sim_request *request;

	request = sim_ask(sim, sim_client(sim, SIM_OWN), peer, 100 * MS, 1, false);
	request->acks = 20;
	request->delay_us = 60 * MS;
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, request->outcome, SIM_ANSWERED);
}

static void repeat_waits_until_the_last_try_is_overdue(struct kunit *test)
{
	struct sim *sim = sim_create(test);
	struct sim_peer *peer = sim_peer(sim, SIM_DEAD);
	struct sim_request *request = sim_post(sim, sim_client(sim, SIM_OWN), peer);

	sim_run(sim, 1 * MS);
	sim_repeat(sim, request);
	sim_repeat(sim, request);
	await_packets(sim, peer, 2);
	KUNIT_EXPECT_GE(test, sim->now, IBA_RTO_FIRST_US);
	KUNIT_EXPECT_LE(test, sim->now, IBA_RTO_FIRST_US + 2 * SIM_TICK_US);
	sim_finish(sim);
	KUNIT_EXPECT_EQ(test, peer->packets, 2);
}

static struct kunit_case sched_rules_cases[] = {
	KUNIT_CASE(reserve_is_for_clients_that_hold_none),
	KUNIT_CASE(nothing_leaves_while_invited_segments_hold_every_credit),
	KUNIT_CASE(borrower_shares_its_lenders_limits),
	KUNIT_CASE(borrower_gives_up_the_places_of_its_retries),
	KUNIT_CASE(window_doubles_up_to_its_limit),
	KUNIT_CASE(unused_window_does_not_grow),
	KUNIT_CASE(round_of_losses_halves_the_window_once),
	KUNIT_CASE(window_shrinks_before_a_queue_outlasts_the_timeout),
	KUNIT_CASE(transfers_with_one_peer_are_bounded),
	KUNIT_CASE(silent_peer_gets_one_probe_per_rto),
	KUNIT_CASE(overdue_request_costs_no_credit_and_is_still_answered),
	KUNIT_CASE(answer_to_an_earlier_try_is_taken),
	KUNIT_CASE(paused_queue_pair_reuses_each_credit_once),
	KUNIT_CASE(paused_qp1_is_not_overrun),
	KUNIT_CASE(clients_share_alike_however_many_peers_they_have),
	KUNIT_CASE(peers_take_turns),
	KUNIT_CASE(clients_take_turns_at_one_peer),
	KUNIT_CASE(client_that_cannot_use_its_turn_holds_up_no_other),
	KUNIT_CASE(live_client_keeps_its_throughput_beside_dead_peers),
	KUNIT_CASE(data_does_not_wait_for_credit),
	KUNIT_CASE(only_a_read_overtakes),
	KUNIT_CASE(backlog_times_nothing_out_unsent),
	KUNIT_CASE(queue_ends_when_its_peer_has_been_silent_for_the_patience),
	KUNIT_CASE(try_lasts_while_earlier_requests_are_answered),
	KUNIT_CASE(answers_to_later_requests_prolong_no_try),
	KUNIT_CASE(segmented_request_has_its_timeout_from_the_last_ack),
	KUNIT_CASE(repeat_waits_until_the_last_try_is_overdue),
	{}
};

static struct kunit_suite sched_rules_suite = {
	.name = "sched_rules",
	.init = sim_case_init,
	.test_cases = sched_rules_cases,
};

kunit_test_suite(sched_rules_suite);

MODULE_DESCRIPTION("The rules of iba_gsi's flow control, on a simulated clock");
MODULE_LICENSE("Dual BSD/GPL");
