/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Checking what happened: statuses, counts, and what iba_gsi has counted and logged.
 */
#ifndef IBA_KUNIT_OBSERVE_H
#define IBA_KUNIT_OBSERVE_H

#include "fabric.h"

#define IBA_RIG_EXPECT_STATUS(test, call, status) \
	KUNIT_EXPECT_STREQ(test, iba_fstatus_msg(call), iba_fstatus_msg(status))
#define IBA_RIG_ASSERT_OK(test, call) \
	KUNIT_ASSERT_STREQ(test, iba_fstatus_msg(call), "FSUCCESS")

/*
 * Waits until @counter has reached @count. If neither it nor iba_gsi's traffic
 * moves any more, it prints iba_gsi's counters and gives up.
 */
void iba_rig_wait_count(struct kunit *test, const atomic_t *counter, int count);

#define IBA_CHECK_COUNT(check, test, counter, count)				\
	do {									\
		const atomic_t *__counter = (counter);				\
		struct kunit *__test = (test);					\
		int __count = (count);						\
										\
		iba_rig_wait_count(__test, __counter, __count);			\
		check(__test, atomic_read(__counter), __count, "%s", #counter);	\
	} while (0)

/* These wait so for an atomic_t, which must then be exactly @count. */
#define IBA_RIG_EXPECT_COUNT(test, counter, count) \
	IBA_CHECK_COUNT(KUNIT_EXPECT_EQ_MSG, test, counter, count)
#define IBA_ASSERT_COUNT(test, counter, count) \
	IBA_CHECK_COUNT(KUNIT_ASSERT_EQ_MSG, test, counter, count)

u64 iba_rig_counter(struct kunit *test, const char *name);
/* How far a counter has moved since the rig was made. */
u64 iba_rig_counted(struct iba_rig *rig, const char *name);
/* Waits until that has reached @count, then expects it to be exactly that. */
void iba_rig_expect_counted(struct iba_rig *rig, const char *name, u64 count);
/* The kernel's log lines since the rig was made that match a glob, such as "*FBUSY*". */
unsigned int iba_rig_logged(struct iba_rig *rig, const char *pattern);

#endif /* IBA_KUNIT_OBSERVE_H */
