// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A query's response, its timeout and a cancel, all due in about a millisecond,
 * while its port comes and goes. One thread starts queries and another, on the
 * next CPU, cancels them. The full run outlasts the usual ceilings:
 *
 *	make kunit KERNEL=uml-7.3 FILTER=query_race PARAMS=queries=100000 TIMEOUT=3600 \
 *		BOOT_ARGS="kunit.timeout=3600 sysctl.kernel.hung_task_timeout_secs=3600"
 */
#include <linux/module.h>

#include "kunit/support/query.h"
#include "kunit/support/rig.h"
#include "kunit/support/seed.h"

#define QUERIES_PER_UNPLUG	500
#define IN_FLIGHT		16
#define TIMEOUT_MS		1

static unsigned int queries = 2000;
module_param(queries, uint, 0444);
MODULE_PARM_DESC(queries, "Queries to race, with one unplug for each 500 (default 2000)");

/* What became of one query. The cancel's result is FNOT_DONE if there was none. */
struct runner {
	struct race *race;
	ktime_t started;
	u32 id;
	FSTATUS cancel;
	FSTATUS outcome;
	atomic_t outcomes;
};

struct race {
	struct iba_rig_consumer *consumer;
	struct rnd_state start_rnd;
	struct rnd_state cancel_rnd;
	atomic_t started;
	atomic_t passed;
	atomic_t ended;
	atomic_t unplugs;
	atomic_t wrong;
	wait_queue_head_t wait;
	struct query request;
	struct runner runners[];
};

static u32 around_the_timeout_us(struct rnd_state *rnd)
{
	return 1 + iba_test_below(rnd, 2 * TIMEOUT_MS * USEC_PER_MSEC);
}

/* Turns a request into its response, as late as its modifier says; 0 is never. */
static enum iba_softhca_verdict reflect(void *unused, struct iba_softhca_packet *packet)
{
	struct ib_mad_hdr *hdr = packet->data;

	hdr->method = MMTHD_GET_RESP;
	swap(packet->slid, packet->dlid);
	swap(packet->src_qp, packet->dest_qp);
	packet->delay_us = be32_to_cpu(hdr->attr_mod);
	return packet->delay_us ? IBA_SOFTHCA_DELAY : IBA_SOFTHCA_DROP;
}

static FSTATUS runner_done(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct runner *runner = context;
	struct race *race = runner->race;

	if ((status == FSUCCESS ? !response : !!response) ||
	    (response &&
	     GsiDgrmGetRecvMad(response)->common.TransactionID != runner - race->runners))
		atomic_inc(&race->wrong);
	runner->outcome = status;
	atomic_inc(&runner->outcomes);
	atomic_inc_return_release(&race->ended);
	wake_up_all(&race->wait);
	return FCOMPLETED;
}

/* The last query before each unplug has no other way to end. */
static bool awaits_unplug(u32 index)
{
	return index + 1 < queries && (index + 1) % QUERIES_PER_UNPLUG == QUERIES_PER_UNPLUG / 2;
}

static FSTATUS runner_start(struct race *race, u32 index)
{
	MAD_COMMON *hdr = (MAD_COMMON *)race->request.mad;
	struct runner *runner = &race->runners[index];
	/* A few outlive a slow guest's stalls, so that responses win there too. */
	u32 timeout_ms = index % 16 ? TIMEOUT_MS : 100;

	*runner = (struct runner){ .race = race, .started = ktime_get(), .cancel = FNOT_DONE };
	hdr->TransactionID = index;
	hdr->AttributeModifier = index % 16 == 1 ? 0 : around_the_timeout_us(&race->start_rnd);
	if (awaits_unplug(index)) {
		hdr->AttributeModifier = 0;
		timeout_ms = 60 * MSEC_PER_SEC;
	}
	return iba_gsi_query_start(race->consumer->service, &race->request.request,
				   PATIENCE(timeout_ms, index % 3 == 0), runner_done, runner,
				   &runner->id);
}

/* It keeps pace with the cancels and the unplugs, so that they do race. */
static bool may_start(struct race *race, int index)
{
	return index - min(atomic_read(&race->ended), atomic_read(&race->passed)) < IN_FLIGHT &&
	       index / QUERIES_PER_UNPLUG <= atomic_read(&race->unplugs);
}

static int starter(void *arg)
{
	struct race *race = arg;
	int index = 0;

	while (index < queries) {
		FSTATUS status;

		wait_event_idle(race->wait, may_start(race, index) || kthread_should_stop());
		if (kthread_should_stop())
			break;
		status = runner_start(race, index);
		if (status == FINVALID_STATE) {
			usleep_range(1000, 2000);
		} else if (status == FSUCCESS) {
			atomic_set_release(&race->started, ++index);
			wake_up_all(&race->wait);
		} else {
			return status;
		}
	}
	return 0;
}

static int canceller(void *arg)
{
	struct race *race = arg;
	int index;

	for (index = 0; index < queries; index++) {
		struct runner *runner = &race->runners[index];
		s64 us = around_the_timeout_us(&race->cancel_rnd);

		wait_event_idle(race->wait, atomic_read_acquire(&race->started) > index ||
				kthread_should_stop());
		if (kthread_should_stop())
			break;
		if (iba_test_below(&race->cancel_rnd, 4) && !awaits_unplug(index)) {
			us -= ktime_us_delta(ktime_get(), runner->started);
			if (us > 0)
				usleep_range(us, us + 10);
			runner->cancel = iba_gsi_query_cancel(race->consumer->service, runner->id);
		}
		atomic_set_release(&race->passed, index + 1);
		wake_up_all(&race->wait);
	}
	return 0;
}

static void unplug_along_the_way(struct kunit *test, struct race *race)
{
	struct iba_softhca_fabric *fabric = race->consumer->rig->fabric;
	int due;

	for (due = QUERIES_PER_UNPLUG / 2; due < queries; due += QUERIES_PER_UNPLUG) {
		iba_rig_wait_count(test, &race->started, due);
		if (atomic_read(&race->started) < due)
			break;
		KUNIT_EXPECT_EQ(test, iba_softhca_unplug(fabric, 0), 0);
		KUNIT_EXPECT_EQ(test, iba_softhca_plug(fabric, 0), 0);
		if (atomic_inc_return(&race->unplugs) % 10 == 0)
			kunit_info(test, "%d queries have ended\n", atomic_read(&race->ended));
		wake_up_all(&race->wait);
	}
}

static void judge(struct kunit *test, struct race *race)
{
	u32 outcomes[FSTATUS_COUNT] = {}, late_cancels = 0, i;

	for (i = 0; i < queries; i++) {
		const struct runner *r = &race->runners[i];

		KUNIT_ASSERT_EQ_MSG(test, atomic_read(&r->outcomes), 1, "query %u", i);
		KUNIT_ASSERT_LT(test, r->outcome, FSTATUS_COUNT);
		KUNIT_ASSERT_TRUE_MSG(test, (r->cancel == FSUCCESS) == (r->outcome == FCANCELED),
				      "query %u: the cancel gave %s, the callback %s", i,
				      iba_fstatus_msg(r->cancel), iba_fstatus_msg(r->outcome));
		if (awaits_unplug(i))
			KUNIT_EXPECT_EQ_MSG(test, r->outcome, FDISCONNECT, "query %u", i);
		outcomes[r->outcome]++;
		late_cancels += r->cancel == FNOT_FOUND;
	}
	kunit_info(test, "%u queries, %u CPUs, %d unplugs: %u answered, %u timed out, %u cancelled, %u unplugged; %u cancels lost\n",
		   queries, num_online_cpus(), atomic_read(&race->unplugs), outcomes[FSUCCESS],
		   outcomes[FTIMEOUT], outcomes[FCANCELED], outcomes[FDISCONNECT], late_cancels);
	KUNIT_EXPECT_EQ(test, outcomes[FSUCCESS] + outcomes[FTIMEOUT] + outcomes[FCANCELED] +
			outcomes[FDISCONNECT], queries);
	KUNIT_EXPECT_TRUE(test, outcomes[FSUCCESS] && outcomes[FTIMEOUT] && outcomes[FCANCELED] &&
			  outcomes[FDISCONNECT] && late_cancels);
	KUNIT_EXPECT_EQ(test, atomic_read(&race->wrong), 0);
}

static void race_free(void *race)
{
	kvfree(race);
}

static void exactly_one_outcome(struct kunit *test)
{
	struct race *race = kvzalloc(struct_size(race, runners, queries), GFP_KERNEL);
	struct task_struct *threads[2];
	struct iba_rig *rig;

	KUNIT_ASSERT_NOT_NULL(test, race);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, race_free, race), 0);
	init_waitqueue_head(&race->wait);
	iba_test_seed(test, &race->start_rnd);
	prandom_seed_state(&race->cancel_rnd, iba_test_u64(&race->start_rnd));
	rig = iba_rig_create(test, 1, NULL);
	iba_softhca_set_hook(rig->fabric, reflect, NULL);
	race->consumer = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	query_init(&race->request, race->consumer, &(struct iba_rig_mad){});

	threads[0] = iba_test_thread(test, 0, starter, race);
	threads[1] = iba_test_thread(test, 1, canceller, race);
	unplug_along_the_way(test, race);
	IBA_RIG_EXPECT_COUNT(test, &race->passed, queries);
	IBA_RIG_EXPECT_COUNT(test, &race->ended, queries);
	KUNIT_EXPECT_EQ(test, iba_test_thread_stop(threads[0]), 0);
	KUNIT_EXPECT_EQ(test, iba_test_thread_stop(threads[1]), 0);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(race->consumer));
	judge(test, race);
}

static struct kunit_case query_race_cases[] = {
	KUNIT_CASE_SLOW(exactly_one_outcome),
	{}
};

static struct kunit_suite query_race_suite = {
	.name = "query_race",
	.test_cases = query_race_cases,
};

kunit_test_suite(query_race_suite);

MODULE_DESCRIPTION("A race of responses, timeouts, cancels and unplugs");
MODULE_LICENSE("Dual BSD/GPL");
