// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A run: starting the actors, stopping them, and what must be true afterwards.
 */
#include <linux/module.h>
#include <linux/seq_buf.h>

#include "kunit/support/debugfs.h"
#include "torture.h"
#include "world.h"

#define UPHEAVALS	5
#define ACTORS		(UPHEAVALS + 8)
#define MIN_IRQ_US	500
/* A transfer stalls for 10 s, and a query may try it four times. */
#define PATIENCE	(90 * HZ)

static const char *const tally_names[NR_TALLIES] = {
	[POSTS] = "posts",
	[LISTS] = "lists",
	[IRQ_POSTS] = "posts_in_irq",
	[REFUSED] = "refused",
	[MESSAGES] = "messages",
	[SEGMENTED] = "segmented",
	[RESPONSES] = "responses",
	[KEPT] = "held",
	[ASKED] = "queries",
	[ANSWERED] = "answered",
	[CANCELLED] = "cancelled",
	[EVENTS] = "events",
	[REGISTRATIONS] = "registrations",
	[POOLS_ENDED] = "pools",
	[FLAPS] = "flaps",
	[UNPLUGS] = "unplugs",
	[BREAKS] = "breaks",
	[PKEY_MOVES] = "pkey_moves",
	[TOGGLES] = "own_qp_writes",
	[RECOVERIES] = "qp_recoveries",
	[FALLBACKS] = "qp_fallbacks",
};

struct actor {
	struct world *world;
	struct task_struct *task;
	void (*step)(struct world *world, struct rnd_state *rnd);
	struct rnd_state rnd;
	struct iba_test_irq irq;
	struct rnd_state irq_rnd;
	bool interrupts;
};

struct run {
	struct world world;
	struct actor actors[ACTORS];
};

/* However slow the kernel is, most of its time is left to the threads. */
static void actor_interrupt(void *arg)
{
	struct actor *actor = arg;
	ktime_t start = ktime_get();

	traffic_step(actor->world, &actor->irq_rnd);
	actor->irq.period_us = MIN_IRQ_US + 8 * ktime_us_delta(ktime_get(), start);
}

static void traffic_burst(struct world *world, struct rnd_state *rnd)
{
	unsigned int steps = 1 << below(rnd, 5);
	ktime_t start = ktime_get();

	while (steps--) {
		traffic_step(world, rnd);
		cond_resched();
	}
	/* Likewise for the workers, or little would ever arrive. */
	fsleep(1 + below(rnd, min(32 * ktime_us_delta(ktime_get(), start), 200 * USEC_PER_MSEC)));
}

static int actor_main(void *arg)
{
	struct actor *actor = arg;

	/* From here, so that the timer is on this thread's CPU. */
	if (actor->interrupts)
		iba_test_irq_start(&actor->irq, MIN_IRQ_US, actor_interrupt, actor);
	/* Plugging a device in takes long enough with a whole CPU. */
	if (actor->step == upheaval_devices)
		set_user_nice(current, -10);
	while (!kthread_should_stop())
		actor->step(actor->world, &actor->rnd);
	if (actor->interrupts)
		iba_test_irq_stop(actor->world->test, &actor->irq);
	return 0;
}

static void actors_start(struct run *run, struct rnd_state *rnd)
{
	static void (*const upheavals[UPHEAVALS])(struct world *, struct rnd_state *) = {
		upheaval_devices, upheaval_links, upheaval_queue_pairs, upheaval_clients,
		upheaval_pools,
	};
	unsigned int i;

	for (i = 0; i < ACTORS; i++) {
		struct actor *actor = &run->actors[i];

		actor->world = &run->world;
		actor->step = i < UPHEAVALS ? upheavals[i] : traffic_burst;
		actor->interrupts = i >= UPHEAVALS && i - UPHEAVALS < num_online_cpus();
		prandom_seed_state(&actor->rnd, prandom_u32_state(rnd));
		prandom_seed_state(&actor->irq_rnd, prandom_u32_state(rnd));
		actor->task = iba_test_thread(run->world.test, i, actor_main, actor);
	}
}

static void actors_stop(struct run *run, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		iba_test_thread_stop(run->actors[i].task);
		run->actors[i].task = NULL;
	}
}

static void put_held(struct world *world)
{
	unsigned int slot;

	for (slot = 0; slot < HELD; slot++)
		message_hold(world, slot, NULL);
}

static void pools_destroy(struct kunit *test, IB_HANDLE *pools, unsigned int count)
{
	for (; count--; pools++) {
		if (*pools)
			KUNIT_EXPECT_EQ_MSG(test, iba_gsi_destroy_dgrm_pool(*pools), FSUCCESS,
					    "a pool did not end full");
		*pools = NULL;
	}
}

static void run_end(void *arg)
{
	struct run *run = arg;
	struct world *world = &run->world;
	unsigned int slot;

	actors_stop(run, UPHEAVALS);
	for (slot = 0; slot < CLIENTS; slot++)
		client_destroy(world, slot);
	actors_stop(run, ACTORS);
	put_held(world);
	pools_destroy(world->test, world->pools, POOLS);
	pools_destroy(world->test, world->old_pools, OLD_POOLS);
	upheaval_calm(world);
}

static bool all_tallied(struct world *world)
{
	enum tally tally;

	atomic_long_set(&world->tallies[RECOVERIES], iba_rig_counted(world->rig, "qp_recoveries"));
	atomic_long_set(&world->tallies[FALLBACKS], iba_rig_counted(world->rig, "qp_fallbacks"));
	for (tally = 0; tally < NR_TALLIES; tally++)
		if (!atomic_long_read(&world->tallies[tally]))
			return false;
	return true;
}

/* Meanwhile reads what an operator would. */
static void run_watch(struct world *world, struct rnd_state *rnd, unsigned int seconds)
{
	static const char *const files[] = {
		"ports", "peers", "registrations", "pools", "queries", "transfers", "event_queues",
		"wheels", "queue_pairs",
	};
	unsigned long end = jiffies + seconds * HZ;

	while (time_before(jiffies, all_tallied(world) ? end : end + PATIENCE) &&
	       !atomic_read(&world->violations)) {
		msleep(100);
		kunit_kfree(world->test,
			    iba_rig_debugfs(world->test, files[below(rnd, ARRAY_SIZE(files))]));
	}
	KUNIT_EXPECT_TRUE(world->test, all_tallied(world));
}

static unsigned int callbacks_owed(struct world *world)
{
	unsigned int slot, owed = 0;
	struct client *client;

	for (slot = 0; slot < CLIENTS; slot++) {
		client = client_get(world, slot);
		if (client) {
			owed += atomic_read(&client->owed);
			client_put(client);
		}
	}
	return owed;
}

/* Deregistering would complete a post that the module had lost sight of, so wait first. */
static void run_drain(struct run *run)
{
	struct world *world = &run->world;
	unsigned long end;

	actors_stop(run, ACTORS);
	upheaval_calm(world);
	for (end = jiffies + PATIENCE; callbacks_owed(world) && time_before(jiffies, end);) {
		put_held(world);
		msleep(20);
	}
	if (time_after_eq(jiffies, end))
		KUNIT_FAIL(world->test, "%u callbacks never came:\n%s%s%s%s%s",
			   callbacks_owed(world),
			   iba_rig_debugfs(world->test, "ports"),
			   iba_rig_debugfs(world->test, "queue_pairs"),
			   iba_rig_debugfs(world->test, "queries"),
			   iba_rig_debugfs(world->test, "peers"),
			   iba_rig_debugfs(world->test, "transfers"));
}

static bool knows_its_pkey(struct iba_rig *rig, unsigned int node)
{
	struct iba_softhca_port_config config;
	struct iba_gsi_port_info info;

	iba_softhca_get_config(iba_rig_port(rig, node), &config);
	return iba_gsi_query_port(iba_rig_guid(rig, node), &info, sizeof(info)) == FSUCCESS &&
	       config.pkeys[info.pkey_index] == IB_DEFAULT_PKEY_FULL;
}

/* A place in a window or a budget that was never given back would show here. */
static void expect_ports_work(struct iba_rig *rig)
{
	struct iba_rig_consumer *consumer;
	struct iba_gsi_answer answer;
	IBT_DGRM_ELEMENT *request;
	unsigned int node;

	KUNIT_EXPECT_TRUE_MSG(rig->test, iba_test_wait(iba_queue_pairs_idle(rig->test)), "%s",
			      iba_rig_debugfs(rig->test, "queue_pairs"));
	iba_set_param(rig->test, "own_qp", true);
	consumer = iba_rig_consumer(rig, IBA_RIG_VENDOR + 1, .flags = GSI_REGISTER_RESPONDER,
				    .sar = true, .methods = { MMTHD_GET }, .elements = 8,
				    .reply = true, .reply_rmpp = true, .reply_length = 1000);
	for (node = 0; node < NODES; node++) {
		iba_rig_wait_port(rig, iba_rig_port(rig, node), true);
		iba_rig_wait_port(rig, iba_rig_port(rig, node ^ 1), true);
		KUNIT_EXPECT_TRUE(rig->test, iba_test_wait(knows_its_pkey(rig, node)));
		request = iba_rig_dgrm(consumer, .from = node, .dlid = (node ^ 1) + 1,
				       .method = MMTHD_GET, .rmpp = true, .length = 1000);
		IBA_RIG_EXPECT_STATUS(rig->test,
				      iba_gsi_query_wait(consumer->service, request, NULL, &answer),
				      FSUCCESS);
		iba_gsi_answer_free(&answer);
		iba_gsi_dgrm_pool_put(request);
	}
}

static void run_report(struct world *world)
{
	struct seq_buf line;
	enum tally tally;
	char text[512];

	seq_buf_init(&line, text, sizeof(text));
	for (tally = 0; tally < NR_TALLIES; tally++)
		seq_buf_printf(&line, " %s=%ld", tally_names[tally],
			       atomic_long_read(&world->tallies[tally]));
	kunit_info(world->test, "tally:%s\n", text);
	KUNIT_EXPECT_EQ_MSG(world->test, atomic_read(&world->violations), 0, "first: %s",
			    world->first_violation);
}

void iba_torture(struct kunit *test, u64 seed, unsigned int seconds,
		 enum iba_torture_ending ending, void (*set_failing)(bool failing))
{
	static const struct iba_softhca_node_config nodes[NODES] = {
		[NODES / 2 ... NODES - 1] = { .link = IBA_SOFTHCA_OPA },
	};
	struct run *run = kunit_kzalloc(test, sizeof(*run), GFP_KERNEL);
	struct rnd_state rnd;
	struct world *world;
	unsigned int slot;

	KUNIT_ASSERT_NOT_NULL(test, run);
	prandom_seed_state(&rnd, seed);
	world = &run->world;
	world->test = test;
	world->calls_fail = set_failing;
	world->rig = iba_rig_create(test, NODES, nodes);
	upheaval_prepare(world);
	/* This has it restored when the test ends. */
	iba_set_param(test, "own_qp", true);
	/* So that deadlines and limits are met all the time. */
	iba_set_param(test, "response_timeout_ms", 300);
	if (one_in(&rnd, 2)) {
		iba_set_param(test, "max_reassemblies", 8);
		iba_set_param(test, "max_recv_bytes", SZ_128K);
	}

	if (set_failing)
		set_failing(true);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, run_end, run), 0);
	for (slot = 0; slot < CLIENTS; slot++)
		client_create(world, slot, &rnd);
	actors_start(run, &rnd);
	run_watch(world, &rnd, seconds);
	if (ending == IBA_TORTURE_DRAIN)
		run_drain(run);
	kunit_release_action(test, run_end, run);

	run_report(world);
	if (set_failing)
		set_failing(false);
	expect_ports_work(world->rig);
}
EXPORT_SYMBOL_GPL(iba_torture);

MODULE_DESCRIPTION("Random use of iba_gsi while everything under it changes");
MODULE_LICENSE("Dual BSD/GPL");
