/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The numbers in iba_gsi's debugfs tables.
 */
#ifndef IBA_KUNIT_DEBUGFS_H
#define IBA_KUNIT_DEBUGFS_H

#include "rig.h"

/* The number in a column of the debugfs row that has @key; columns count from 0. */
static inline u64 iba_debugfs_column(struct kunit *test, const char *file, const char *key,
				     unsigned int column)
{
	char *text = iba_rig_debugfs(test, file), *rest = text, *row;
	u64 value;

	do {
		row = strsep(&rest, "\n");
		KUNIT_ASSERT_NOT_NULL_MSG(test, row, "%s has no row with %s", file, key);
	} while (!strstr(row, key));
	for (row = skip_spaces(row); column--; row = skip_spaces(row))
		row += strcspn(row, " ");
	KUNIT_ASSERT_EQ(test, kstrtou64(strsep(&row, " "), 10, &value), 0);
	kunit_kfree(test, text);
	return value;
}

enum iba_port_column {
	PORT_POSTED = 7,
	PORT_LISTENERS,
	PORT_CONTROL,
	PORT_HANDLES,
	PORT_REASSEMBLIES,
};

static inline u64 iba_port_has(struct iba_rig *rig, enum iba_port_column column)
{
	char guid[17];

	snprintf(guid, sizeof(guid), "%016llx", iba_rig_guid(rig, 0));
	return iba_debugfs_column(rig->test, "ports", guid, column);
}

/* Whether every queue pair has all its credits, no unanswered request and no packet to send. */
static inline bool iba_queue_pairs_idle(struct kunit *test)
{
	char *text = iba_rig_debugfs(test, "queue_pairs"), *row = strchr(text, '\n');
	u32 used, unanswered, sending, busy = 0;

	for (; row && row[1]; row = strchr(row + 1, '\n')) {
		int fields = sscanf(row, " %*s %*s %*s %*s %*s %*s %u %u %u", &used, &unanswered,
				    &sending);

		KUNIT_ASSERT_EQ(test, fields, 3);
		busy |= used | unanswered | sending;
	}
	kunit_kfree(test, text);
	return !busy;
}

enum iba_pool_column {
	POOL_FREE = 1,
	POOL_TOTAL,
};

/* Of the module's two receive pools together. */
static inline u64 iba_recv_datagrams(struct kunit *test, enum iba_pool_column column)
{
	return iba_debugfs_column(test, "pools", "iba_gsi (segments)", column) +
	       iba_debugfs_column(test, "pools", "iba_gsi (messages)", column);
}

/* The columns of "pools". */
struct pool_line {
	u32 free;
	u32 total;
	u32 peak;
	u32 failed_gets;
	u32 writes_after_put;
	u64 bytes;
	char owner[64];
};

/* What debugfs says of the pool that was made last. */
static inline struct pool_line newest_pool(struct kunit *test)
{
	const char *text = strrchr(strim(iba_rig_debugfs(test, "pools")), '\n');
	struct pool_line line;
	int fields;

	KUNIT_ASSERT_NOT_NULL(test, text);
	fields = sscanf(text, " %*s %u %u %u %u %u %llu %*s %63s", &line.free, &line.total,
			&line.peak, &line.failed_gets, &line.writes_after_put, &line.bytes,
			line.owner);
	KUNIT_ASSERT_EQ(test, fields, 7);
	return line;
}

#endif /* IBA_KUNIT_DEBUGFS_H */
