// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What an operator sees: the debugfs files and the tracepoints.
 */
#include <linux/glob.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/trace_events.h>

#include "support/rig.h"
#include "query_helpers.h"

/* Whether a line matches a glob. Frees the text. */
static bool has_line(struct kunit *test, char *text, const char *pattern)
{
	char *rest = text, *line;

	while ((line = strsep(&rest, "\n")) && !glob_match(pattern, line))
		;
	kunit_kfree(test, text);
	return line;
}

static void expect_row(struct kunit *test, const char *file, const char *pattern)
{
	const char *at_first = iba_rig_debugfs(test, file);

	if (!iba_test_wait(has_line(test, iba_rig_debugfs(test, file), pattern)))
		KUNIT_FAIL(test, "no line is like %s; at first there was:\n%s", pattern, at_first);
}

static void ports_and_registrations(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .flags = GSI_REGISTER_RESPONDER,
						      .methods = { MMTHD_GET, MMTHD_SEND });

	iba_softhca_set_link(iba_rig_port(rig, 1), false);
	expect_row(test, "ports", "02*0001 infiniband active * 1 * softhca0/1");
	expect_row(test, "ports", "02*0101 infiniband down * softhca1/1");

	iba_rig_block(c, true);
	iba_rig_arrive(c, .method = MMTHD_SEND);
	iba_rig_arrive(c, .method = MMTHD_SEND);
	expect_row(test, "registrations", " 0x34 * 1 00066a yes all * 2 * 1,3 *iba_test_support*");
	expect_row(test, "counters", "packets_received * 2 *");
}

static void what_is_in_flight(struct kunit *test)
{
	const RMPP_HEADER first = { RMPP_VERSION, RMPP_TYPE_DATA, { 3 }, 0, { 1 } };
	struct iba_rig *rig = iba_rig_create_tapped(test, 1);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true,
						      .flags = GSI_REGISTER_RESPONDER);
	struct query *q = query_start(new_query(c, .attr_id = 0x11), PATIENCE(PATIENT_MS, 2));

	expect_row(test, "queries", "* 0x34 * 0x01 0x0011 waiting * 1 * 3 lid:777 *iba_test_*");
	expect_row(test, "peers", "* suspect * lid:777");
	iba_rig_answer(&iba_rig_packet(rig, 0)->wire, MAD_STATUS_BUSY);
	expect_row(test, "queries", "* pausing *");
	expect_row(test, "round_trips", "*[0-9] * 1");
	IBA_RIG_EXPECT_STATUS(test, query_cancel(q), FSUCCESS);
	KUNIT_EXPECT_FALSE(test, has_line(test, iba_rig_debugfs(test, "queries"), "*lid:*"));

	iba_rig_post(c, .dlid = 9, .method = MMTHD_SEND, .tid = 0xabc, .rmpp = true,
		     .length = 1000);
	iba_rig_arrive(c, .method = MMTHD_SET, .tid = 0xdef, .segment = &first);
	expect_row(test, "transfers", "* out * 0x34 * 0x03 0*abc * 0 * 1 * 5 * lid:9");
	expect_row(test, "transfers", "* in * 0x34 * 0x02 0*def * 1 * lid:777");
}

#ifdef CONFIG_EVENT_TRACING
static void trace_off(void *unused)
{
	trace_set_clr_event("iba_gsi", NULL, 0);
}

static void tracepoints(struct kunit *test)
{
	static const char *const lines[] = {
		"*iba_post: *lid=777 *class=0x0b method=0x01 attr=0x0011 *tid=0*abc length=256*",
		"*iba_retransmit: *lid=777 *attr=0x0011*",
		"*iba_timeout: *lid=777 *tid=0*abc reason=query",
		"*iba_receive: *lid=777 *method=0x03 *tid=0*def *",
		"*iba_drop: *lid=777 *tid=0*def reason=drop_no_consumer",
		"*iba_pool_grow: added=3 total=67 cause=explicit *iba_test_support*",
	};
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c = iba_rig_consumer(rig, IBA_RIG_PLAIN, .verdict = FREJECT,
						      .flags = GSI_REGISTER_RESPONDER);
	struct query *q = new_query(c, .tid = 0xabc, .attr_id = 0x11);
	unsigned int i;

	KUNIT_ASSERT_EQ(test, trace_set_clr_event("iba_gsi", NULL, 1), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, trace_off, NULL), 0);
	iba_rig_post(c, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 1);
	EXPECT_OUTCOME(test, query_start(q, PATIENCE(20, 1)), FTIMEOUT);
	iba_rig_arrive(c, .method = MMTHD_SEND, .tid = 0xdef);
	iba_rig_expect_counted(rig, "drop_no_consumer", 1);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(c));
	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_grow(c->pool, 3));

	for (i = 0; i < ARRAY_SIZE(lines); i++) {
		char *trace = iba_rig_read(test, "tracefs", ".", "trace", SZ_64K);

		KUNIT_EXPECT_TRUE_MSG(test, has_line(test, trace, lines[i]), "%s", lines[i]);
	}
}
#else
static void tracepoints(struct kunit *test)
{
	kunit_skip(test, "the kernel has no CONFIG_EVENT_TRACING");
}
#endif

static struct kunit_case view_cases[] = {
	KUNIT_CASE(ports_and_registrations),
	KUNIT_CASE(what_is_in_flight),
	KUNIT_CASE(tracepoints),
	{}
};

static struct kunit_suite view_suite = {
	.name = "view",
	.test_cases = view_cases,
};

kunit_test_suite(view_suite);

MODULE_DESCRIPTION("Tests of the debugfs files and tracepoints");
MODULE_LICENSE("Dual BSD/GPL");
