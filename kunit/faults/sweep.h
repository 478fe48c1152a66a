/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Failing, one at a time, each call that a piece of work makes.
 */
#ifndef IBA_KUNIT_SWEEP_H
#define IBA_KUNIT_SWEEP_H

#include "kunit/injector/injector.h"
#include "kunit/support/rig.h"

/*
 * Does the work once and leaves nothing behind. Returns true if it succeeded,
 * and otherwise checks that the error was a clean one.
 */
typedef bool sweep_fn(struct kunit *test, void *context);

/* @prepare, which may be NULL, comes before each attempt and has no call fail. */
void sweep(struct kunit *test, void (*prepare)(void *context), sweep_fn *attempt, void *context);
bool sweep_ok(struct kunit *test, FSTATUS status);
bool sweep_waited_enough(unsigned int *polls);

static inline void sweep_ignore_event(void *context, enum iba_gsi_event event,
				      const struct iba_gsi_port_info *port)
{
}

/* Waits for what must happen unless a call has failed. */
#define sweep_wait(condition) ({						\
	unsigned int __polls = 0;						\
	bool __held;								\
										\
	(void)iba_test_wait((__held = (condition)) || sweep_waited_enough(&__polls)); \
	__held;									\
})

#endif /* IBA_KUNIT_SWEEP_H */
