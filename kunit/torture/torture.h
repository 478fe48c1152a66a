/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Random use of iba_gsi from threads and hard IRQs, while everything under it
 * changes. Whatever is refused, lost or cancelled on the way, the books must balance.
 */
#ifndef IBA_KUNIT_TORTURE_H
#define IBA_KUNIT_TORTURE_H

#include <linux/types.h>

struct kunit;

enum iba_torture_ending {
	/* The posting stops, and all that is under way must then end by itself. */
	IBA_TORTURE_DRAIN,
	/* The registrations end under load. */
	IBA_TORTURE_CUT,
};

/*
 * Runs for @seconds, and on until every kind of operation has succeeded. Then
 * it checks that the ports still work. @set_failing, if there is one, is to make
 * calls of iba_gsi fail: it is turned on for the run, and off for that check.
 */
void iba_torture(struct kunit *test, u64 seed, unsigned int seconds,
		 enum iba_torture_ending ending, void (*set_failing)(bool failing));

#endif /* IBA_KUNIT_TORTURE_H */
