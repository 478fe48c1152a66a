// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Memory after a burst, by the slab allocator's own accounts. The port and the
 * registrations stay, so only aging can give anything back.
 */
#include <linux/module.h>
#include <linux/sizes.h>

#include "kunit/support/stranger.h"

#define REQUESTS	1000
#define TRANSFERS	8
#define DEAD_LIDS	300
/* Idle peers and their address handles are the last to go, within half a minute. */
#define IDLE_WAIT_MS	90000
#define SLACK		SZ_32K

/* Not the caches that reading these files, or the kernel's debugging, fills. */
static bool is_counted(const char *cache)
{
	return str_has_prefix(cache, "kmalloc-") || str_has_prefix(cache, "iba_") ||
	       !strcmp(cache, "radix_tree_node");
}

/* With @shrink, also empties the quarantine and the per-CPU lists, which count as in use. */
static long walk_slabs(struct kunit *test, bool shrink)
{
	char *text = iba_rig_read(test, "proc", ".", "slabinfo", SZ_64K), *rest = text, *line;
	char path[48] = "kernel/slab/", *cache = path + strlen(path);
	long bytes = 0, objects, size;

	while ((line = strsep(&rest, "\n"))) {
		if (sscanf(line, "%35s %ld %*u %ld", cache, &objects, &size) != 3 ||
		    !is_counted(cache))
			continue;
		bytes += objects * size;
		if (shrink && objects)
			KUNIT_EXPECT_EQ(test, iba_rig_write_sysfs(path, "shrink", "1"), 0);
	}
	kunit_kfree(test, text);
	return bytes;
}

static long slab_bytes(struct kunit *test)
{
	rcu_barrier();
	walk_slabs(test, true);
	return walk_slabs(test, false);
}

/* The rig keeps a copy of the first messages, which is not the module's memory. */
static void forget_messages(struct iba_rig_consumer *consumer)
{
	unsigned int i;

	iba_rig_put_held(&consumer->log);
	for (i = 0; i < IBA_RIG_KEPT; i++) {
		kvfree(consumer->log.messages[i]);
		consumer->log.messages[i] = NULL;
	}
}

static void a_burst_is_given_back(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *client, *server, *bulk;
	long idle, peak, after;
	u64 idle_handles;
	ktime_t end;
	int i;

	if (!IS_ENABLED(CONFIG_SLUB_DEBUG))
		kunit_skip(test, "the kernel has no /proc/slabinfo");
	client = iba_rig_consumer(rig, IBA_RIG_PLAIN, .verdict = FPENDING, .buffer_size = 256,
				  .elements = REQUESTS + DEAD_LIDS);
	server = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_RESPONDER,
				  .reply = true, .buffer_size = 256, .elements = REQUESTS);
	bulk = iba_rig_consumer(rig, IBA_RIG_VENDOR, .flags = GSI_REGISTER_RESPONDER, .sar = true,
				.verdict = FPENDING, .buffer_size = SZ_32K, .elements = TRANSFERS);
	idle_handles = iba_wire_counters(rig).address_handles;
	/* A port keeps its queue pair once it has one, so that belongs to the idle state. */
	stranger_make_qp(client, 0);
	idle = slab_bytes(test);

	for (i = 0; i < REQUESTS; i++)
		iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = i);
	for (i = 0; i < TRANSFERS; i++)
		iba_rig_post(bulk, .dlid = 2, .method = MMTHD_SEND, .tid = i, .rmpp = true,
			     .length = 32000);
	IBA_RIG_EXPECT_COUNT(test, &client->log.count, REQUESTS);
	IBA_RIG_EXPECT_COUNT(test, &bulk->log.count, TRANSFERS);
	for (i = 0; i < DEAD_LIDS; i++)
		iba_rig_post(client, .dlid = IBA_RIG_FAR_LID + i, .method = MMTHD_GET);
	IBA_RIG_EXPECT_COUNT(test, &client->completions, REQUESTS + DEAD_LIDS);
	peak = slab_bytes(test);
	KUNIT_EXPECT_GT(test, peak - idle, REQUESTS * (long)sizeof(MAD));
	KUNIT_EXPECT_GE(test, iba_wire_counters(rig).address_handles, idle_handles + DEAD_LIDS);

	forget_messages(client);
	forget_messages(server);
	forget_messages(bulk);
	end = ktime_get();
	do {
		ssleep(1);
		after = iba_wire_counters(rig).address_handles == idle_handles ?
			slab_bytes(test) : peak;
	} while (after > idle + SLACK && ktime_ms_delta(ktime_get(), end) < IDLE_WAIT_MS);

	kunit_info(test, "slab bytes above idle: %ld at the peak, %ld after %lld ms\n", peak - idle,
		   after - idle, ktime_ms_delta(ktime_get(), end));
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).address_handles, idle_handles);
	KUNIT_EXPECT_LE(test, after, idle + SLACK);
}

static struct kunit_case memory_cases[] = {
	KUNIT_CASE_SLOW(a_burst_is_given_back),
	{}
};

static struct kunit_suite memory_suite = {
	.name = "memory",
	.test_cases = memory_cases,
};

kunit_test_suite(memory_suite);

MODULE_DESCRIPTION("A test of memory after a burst");
MODULE_LICENSE("Dual BSD/GPL");
