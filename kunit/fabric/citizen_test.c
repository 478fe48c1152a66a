// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Living in the kernel: sharing CPUs and workers, the largest message, and leaving.
 */
#include <linux/module.h>

#include "kunit/support/query.h"
#include "kunit/support/server.h"

static unsigned int sleepers = 520;
module_param(sleepers, uint, 0444);
MODULE_PARM_DESC(sleepers, "Registrations that sleep in a callback; more than WQ_MAX_ACTIVE");

#define FLOODED		4
#define STEP_US		100
/* Of one callback, and of all of them. */
#define CALLBACK_STEPS	20
#define FLOOD_STEPS	10000

/* By the clock, since udelay() is far too short in a guest that booted on a busy host. */
static void step(atomic_t *steps)
{
	ktime_t end = ktime_add_us(ktime_get(), STEP_US);

	while (ktime_before(ktime_get(), end))
		cpu_relax();
	atomic_inc(steps);
}

/* Each request brings the next, so the flood has exactly the pace that is allowed. */
static FSTATUS compute(struct iba_rig_consumer *c, IBT_DGRM_ELEMENT *list,
		       const struct iba_rig_message *message)
{
	unsigned int i;

	if (atomic_read(c->config.priv) < FLOOD_STEPS)
		iba_rig_inject(c->rig, 0, IBA_RIG_FAR_LID, &c->class,
			       &(struct iba_rig_mad){ .method = MMTHD_SEND });
	for (i = 0; i < CALLBACK_STEPS; i++)
		step(c->config.priv);
	return FCOMPLETED;
}

/* Counts only what it gets done during the flood. */
static int spin(void *arg)
{
	atomic_t *steps = arg, idle = ATOMIC_INIT(0);
	int flood;

	while (!kthread_should_stop()) {
		flood = atomic_read(&steps[0]);
		step(flood && flood < FLOOD_STEPS ? &steps[1] : &idle);
		cond_resched();
	}
	return 0;
}

/* Both do the same steps, so the machine's speed and load do not matter. */
static void a_flood_leaves_ordinary_tasks_their_share(struct kunit *test)
{
	atomic_t *steps = kunit_kcalloc(test, 2, sizeof(*steps), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *flooded[FLOODED];
	unsigned int cpus = min(num_online_cpus(), 8U), i;
	struct task_struct *tasks[8];
	int percent;

	KUNIT_ASSERT_NOT_NULL(test, steps);
	for (i = 0; i < FLOODED; i++) {
		flooded[i] = iba_rig_consumer(rig, IBA_RIG_VENDOR + i, .on_receive = compute,
					      .flags = GSI_REGISTER_RESPONDER, .priv = steps,
					      .methods = { MMTHD_SEND });
		iba_rig_block(flooded[i], true);
		iba_rig_arrive(flooded[i], .method = MMTHD_SEND);
	}
	for (i = 0; i < cpus; i++)
		tasks[i] = iba_test_thread(test, i, spin, steps);
	for (i = 0; i < FLOODED; i++)
		iba_rig_block(flooded[i], false);
	while (atomic_read(&steps[0]) < FLOOD_STEPS)
		msleep(50);
	for (i = 0; i < cpus; i++)
		iba_test_thread_stop(tasks[i]);

	percent = 100 * atomic_read(&steps[1]) / (atomic_read(&steps[1]) + FLOOD_STEPS);
	kunit_info(test, "figure: ordinary tasks had %d%% of the time\n", percent);
	KUNIT_EXPECT_GE(test, percent, 25);
	for (i = 0; i < FLOODED; i++)
		KUNIT_EXPECT_GT(test, atomic_read(&flooded[i]->log.count), 1);
}

struct dormitory {
	struct completion morning;
	atomic_t asleep;
	IB_HANDLE handles[];
};

static void fall_asleep(void *context, enum iba_gsi_event event,
			const struct iba_gsi_port_info *port)
{
	struct dormitory *dormitory = context;

	atomic_inc(&dormitory->asleep);
	wait_for_completion(&dormitory->morning);
}

static void sleeping_callbacks_hold_up_no_other(struct kunit *test)
{
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr), .mgmt_class = IBA_RIG_PLAIN, .port_event = fall_asleep,
	};
	struct iba_rig_consumer *server;
	struct dormitory *dormitory;
	struct iba_rig *rig;
	unsigned int i;

	iba_skip_if_slow(test);
	dormitory = kunit_kzalloc(test, struct_size(dormitory, handles, sleepers), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, dormitory);
	init_completion(&dormitory->morning);
	attr.context = dormitory;
	rig = iba_rig_create(test, 1, NULL);
	server = iba_server(rig);
	for (i = 0; i < sleepers; i++)
		KUNIT_EXPECT_EQ(test, iba_gsi_register_class_ex(&attr, &dormitory->handles[i]), 0);
	IBA_RIG_EXPECT_COUNT(test, &dormitory->asleep, sleepers);

	iba_rig_inject(server->rig, 0, IBA_RIG_FAR_LID, &server->class,
		       &(struct iba_rig_mad){ .method = MMTHD_SEND });
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 1);
	complete_all(&dormitory->morning);
	for (i = 0; i < sleepers; i++)
		iba_gsi_deregister_class(dormitory->handles[i]);
}

struct leaver {
	struct work_struct work;
	struct iba_rig_consumer *consumer;
	FSTATUS statuses[3];
};

static void leave(struct work_struct *work)
{
	struct leaver *leaver = container_of(work, struct leaver, work);
	struct iba_rig_consumer *consumer = leaver->consumer;

	leaver->statuses[0] = iba_gsi_flush(consumer->service, 1);
	leaver->statuses[1] = iba_rig_deregister(consumer);
	iba_gsi_dgrm_pool_grow_as_needed(consumer->pool, 4096, 4096, 2048);
	leaver->statuses[2] = iba_gsi_destroy_dgrm_pool(consumer->pool);
	consumer->pool = NULL;
}

/* A callback is running, so there is something to wait for. A kernel warning fails the run. */
static void leaving_from_a_worker_that_reclaims_memory(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct leaver leaver = { .consumer = iba_server(rig) };
	struct iba_rig_consumer *server = leaver.consumer;
	struct workqueue_struct *wq;

	iba_rig_block(server, true);
	server_set(server, FROM());
	IBA_ASSERT_COUNT(test, &server->entered, 1);
	wq = alloc_ordered_workqueue("iba_test_reclaim", WQ_MEM_RECLAIM);
	KUNIT_ASSERT_NOT_NULL(test, wq);
	INIT_WORK_ONSTACK(&leaver.work, leave);
	queue_work(wq, &leaver.work);
	msleep(200);
	KUNIT_EXPECT_NOT_NULL(test, READ_ONCE(server->service));
	iba_rig_block(server, false);
	destroy_workqueue(wq);
	destroy_work_on_stack(&leaver.work);
	KUNIT_EXPECT_NULL(test, memchr_inv(leaver.statuses, FSUCCESS, sizeof(leaver.statuses)));
}

/* Its datagrams take several times max_recv_bytes, as a request and as a response. */
static void the_largest_message_always_fits(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *first = iba_server(rig, .sar = true, .verdict = FREJECT);
	struct iba_rig_consumer *server = iba_server(rig, .sar = true, .on_receive = server_answer,
						     .reply_length = SZ_64K);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
							   .elements = 1, .buffer_size = SZ_128K);

	iba_set_param(test, "max_message_bytes", SZ_64K);
	iba_set_param(test, "max_recv_bytes", SZ_16K);
	iba_rig_post(client, .from = 1, .dlid = 1, .method = MMTHD_SET, .rmpp = true, .seed = 5,
		     .length = SZ_64K);
	iba_expect_data(test, iba_rig_message(&first->log, 0), 5, SZ_64K);
	iba_expect_data(test, iba_rig_message(&server->log, 0), 5, SZ_64K);
	iba_expect_data(test, iba_rig_message(&client->log, 0), 5, SZ_64K);
}

static FSTATUS start_next(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct query *next = context;

	if (iba_gsi_flush(next->consumer->service, 1) != FINVALID_STATE ||
	    query_try(next, PATIENCE(PATIENT_MS, 0)) != FSUCCESS)
		atomic_inc(&next->consumer->violations);
	return FCOMPLETED;
}

static void flushing_lets_the_last_queries_finish(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = iba_server(rig, .on_receive = server_answer);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_VENDOR);
	struct query *last = new_query(client, .from = 1, .dlid = 1);
	u32 id;

	IBA_RIG_EXPECT_STATUS(test, iba_gsi_flush(client->service, 0), FSUCCESS);
	iba_rig_block(server, true);
	IBA_RIG_ASSERT_OK(test, iba_gsi_query_start(client->service, &last->request,
						    PATIENCE(PATIENT_MS, 0), start_next, last,
						    &id));
	iba_rig_post(client, .method = MMTHD_SEND, .dlid = IBA_RIG_FAR_LID);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_flush(client->service, 20), FTIMEOUT);

	iba_rig_block(server, false);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_flush(client->service, U32_MAX), FSUCCESS);
	KUNIT_EXPECT_EQ(test, atomic_read(&last->outcomes), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->completions), 1);
	IBA_RIG_EXPECT_STATUS(test, last->status, FSUCCESS);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_flush(NULL, 1), FINVALID_PARAMETER);
}

struct told {
	atomic_t count;
	u8 events[16];
	u32 lid;
};

static void note_event(void *context, enum iba_gsi_event event,
		       const struct iba_gsi_port_info *port)
{
	struct told *told = ((struct iba_rig_consumer *)context)->config.priv;

	told->events[atomic_read(&told->count) % ARRAY_SIZE(told->events)] = event;
	told->lid = port->lid;
	atomic_inc_return_release(&told->count);
}

/* The rig checks that they take turns with the other callbacks. */
static void port_events_by_callback(struct kunit *test)
{
	struct told *told = kunit_kzalloc(test, sizeof(*told), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server;
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, told);
	server = iba_server(rig, .port_event = note_event, .priv = told);
	IBA_ASSERT_COUNT(test, &told->count, 1);
	KUNIT_EXPECT_EQ(test, told->events[0], IBA_GSI_EVENT_PORT_ADDED);

	/* Behind a callback that is stuck they do not pile up, and the last one is not lost. */
	iba_rig_block(server, true);
	server_set(server, FROM());
	IBA_ASSERT_COUNT(test, &server->entered, 2);
	for (i = 10; i <= 20; i++)
		iba_set_lid(rig, 0, i, 0);
	iba_set_lid(rig, 1, 30, 0);
	/* This waits for whoever is announcing an event. */
	iba_rig_debugfs(test, "registrations");
	iba_rig_block(server, false);
	IBA_ASSERT_COUNT(test, &told->count, 2);
	KUNIT_EXPECT_TRUE(test, told->events[1] == IBA_GSI_EVENT_LID_CHANGE && told->lid == 20);

	iba_rig_block(server, true);
	server_set(server, FROM());
	IBA_ASSERT_COUNT(test, &server->entered, 4);
	for (i = 0; i < 3; i++) {
		KUNIT_ASSERT_EQ(test, iba_softhca_unplug(rig->fabric, 0), 0);
		KUNIT_ASSERT_EQ(test, iba_softhca_plug(rig->fabric, 0), 0);
	}
	iba_rig_block(server, false);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(atomic_read_acquire(&told->count) >= 4));
	KUNIT_EXPECT_EQ(test, told->events[2], IBA_GSI_EVENT_PORT_REMOVED);
	KUNIT_EXPECT_EQ(test, told->events[3], IBA_GSI_EVENT_PORT_ADDED);
}

static struct kunit_case citizen_cases[] = {
	KUNIT_CASE_SLOW(a_flood_leaves_ordinary_tasks_their_share),
	KUNIT_CASE_SLOW(sleeping_callbacks_hold_up_no_other),
	KUNIT_CASE(leaving_from_a_worker_that_reclaims_memory),
	KUNIT_CASE(the_largest_message_always_fits),
	KUNIT_CASE(flushing_lets_the_last_queries_finish),
	KUNIT_CASE(port_events_by_callback),
	{}
};

static struct kunit_suite citizen_suite = {
	.name = "citizen",
	.test_cases = citizen_cases,
};

kunit_test_suite(citizen_suite);

MODULE_DESCRIPTION("Tests of sharing the kernel with others");
MODULE_LICENSE("Dual BSD/GPL");
