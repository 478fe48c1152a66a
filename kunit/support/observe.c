// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What iba_gsi has counted and logged during a test.
 */
#include <linux/export.h>
#include <linux/glob.h>
#include <linux/kmsg_dump.h>

#include "gsi/base/counter_texts.h"
#include "internal.h"

u64 iba_rig_counter(struct kunit *test, const char *name)
{
	u64 value = 0;

	KUNIT_EXPECT_EQ_MSG(test, iba_gsi_read_counter(name, &value), FSUCCESS,
			    "there is no counter %s", name);
	return value;
}
EXPORT_SYMBOL_GPL(iba_rig_counter);

static void print_counters(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++) {
		const char *name = iba_counter_texts[i].name;

		if (iba_rig_counter(test, name))
			kunit_info(test, "%s %llu\n", name, iba_rig_counter(test, name));
	}
}

static u64 progress(struct kunit *test, const atomic_t *counter)
{
	return atomic_read(counter) + iba_rig_counter(test, "packets_received") +
	       iba_rig_counter(test, "delivered");
}

void iba_rig_wait_count(struct kunit *test, const atomic_t *counter, int count)
{
	u64 before;

	do {
		before = progress(test, counter);
		if (iba_test_wait(atomic_read_acquire(counter) >= count))
			return;
	} while (progress(test, counter) != before);
	print_counters(test);
}
EXPORT_SYMBOL_GPL(iba_rig_wait_count);

void iba_rig_observe(struct iba_rig *rig)
{
	struct kmsg_dump_iter iter;
	unsigned int i;

	rig->counters = kunit_kcalloc(rig->test, IBA_NR_COUNTERS, sizeof(u64), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(rig->test, rig->counters);
	for (i = 0; i < IBA_NR_COUNTERS; i++)
		rig->counters[i] = iba_rig_counter(rig->test, iba_counter_texts[i].name);

	kmsg_dump_rewind(&iter);
	rig->log_start = iter.next_seq;
}

u64 iba_rig_counted(struct iba_rig *rig, const char *name)
{
	u64 value = iba_rig_counter(rig->test, name);
	unsigned int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++)
		if (!strcmp(name, iba_counter_texts[i].name))
			value -= rig->counters[i];
	return value;
}
EXPORT_SYMBOL_GPL(iba_rig_counted);

void iba_rig_expect_counted(struct iba_rig *rig, const char *name, u64 count)
{
	(void)iba_test_wait(iba_rig_counted(rig, name) >= count);
	KUNIT_EXPECT_EQ_MSG(rig->test, iba_rig_counted(rig, name), count, "%s", name);
}
EXPORT_SYMBOL_GPL(iba_rig_expect_counted);

unsigned int iba_rig_logged(struct iba_rig *rig, const char *pattern)
{
	struct kmsg_dump_iter iter = { .cur_seq = rig->log_start };
	unsigned int lines = 0;
	char line[256];
	size_t length;

	while (kmsg_dump_get_line(&iter, false, line, sizeof(line) - 1, &length)) {
		line[length] = '\0';
		lines += glob_match(pattern, line);
	}
	return lines;
}
EXPORT_SYMBOL_GPL(iba_rig_logged);
