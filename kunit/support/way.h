/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Running a case once for each way in which the requests of node 0 can leave.
 */
#ifndef IBA_KUNIT_WAY_H
#define IBA_KUNIT_WAY_H

#include "rig.h"

struct way {
	const char *name;
	bool own_qp;
	bool refused;
};

#define WAY_DEFAULT	{ "own queue pair", .own_qp = true }
#define WAY_OPTED_OUT	{ "own_qp=0" }
#define WAY_REFUSED	{ "no queue pair to be had", .own_qp = true, .refused = true }

static const struct way ways[] = { WAY_DEFAULT, WAY_OPTED_OUT, WAY_REFUSED };

KUNIT_ARRAY_PARAM_DESC(way, ways, name);

#define EACH_WAY(name)		KUNIT_CASE_PARAM(name, way_gen_params)
#define EACH_WAY_SLOW(name) \
	KUNIT_CASE_PARAM_ATTR(name, way_gen_params, { .speed = KUNIT_SPEED_SLOW })

static inline bool way_is_qp1(struct kunit *test)
{
	const struct way *way = test->param_value;

	return !way->own_qp || way->refused;
}

static inline struct iba_rig *way_rig(struct kunit *test, unsigned int nodes)
{
	struct iba_rig *rig = iba_rig_create(test, nodes, NULL);
	const struct way *way = test->param_value;

	if (!way->own_qp)
		iba_set_param(test, "own_qp", 0);
	if (way->refused)
		iba_softhca_fail(iba_rig_port(rig, 0), IBA_SOFTHCA_CREATE_QP, 0, U32_MAX);
	return rig;
}

/* After some requests in one partition: they took the way that they should. */
static inline void expect_way(struct iba_rig *rig)
{
	const struct way *way = rig->test->param_value;

	KUNIT_EXPECT_EQ(rig->test, iba_wire_counters(rig).queue_pairs, !way_is_qp1(rig->test));
	KUNIT_EXPECT_EQ(rig->test, iba_rig_counted(rig, "qp_fallbacks"), way->refused);
}

#endif /* IBA_KUNIT_WAY_H */
