// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading a port's counters. Where each counter lies in its attribute is judged by
 * perfquery and opapmaquery, in the system tests fabric_counters and opafm.
 */
#include <linux/module.h>
#include <rdma/ib_pma.h>

#include "kunit/support/far.h"

#define HAS(counter)	BIT_ULL(IBA_PM_##counter)
#define TRAFFIC		GENMASK_ULL(IBA_PM_RCV_PKTS, IBA_PM_XMIT_DATA)
#define CASTS		GENMASK_ULL(IBA_PM_MULTICAST_RCV_PKTS, IBA_PM_UNICAST_XMIT_PKTS)
#define ERRORS		GENMASK_ULL(IBA_PM_VL15_DROPPED, IBA_PM_SYMBOL_ERRORS)
#define EXTRAS		(HAS(XMIT_WAIT) | HAS(QP1_DROPPED))
#define WIDE_VALUE	0x0101010101010101ULL

/* A read, and its outcome. */
struct reading {
	struct iba_pm_read read;
	struct iba_rig_consumer *monitor;
	atomic_t outcomes;
	FSTATUS status;
};

static void reading_done(void *context, FSTATUS status)
{
	struct reading *reading = context;

	might_sleep();
	reading->status = status;
	atomic_inc_return_release(&reading->outcomes);
}

/* Makes @count reads of port 1. */
static struct reading *readings_new(struct iba_rig_consumer *monitor, u32 lid, unsigned int count)
{
	struct kunit *test = monitor->rig->test;
	struct reading *readings = kunit_kcalloc(test, count, sizeof(*readings), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, readings);
	while (count--) {
		far_read_init(&readings[count].read, monitor->rig, lid, 1);
		readings[count].monitor = monitor;
	}
	return readings;
}

static FSTATUS reading_start(struct reading *reading)
{
	atomic_set(&reading->outcomes, 0);
	return iba_pm_read_start(reading->monitor->service, &reading->read, reading_done, reading);
}

static FSTATUS reading_outcome(struct reading *reading)
{
	IBA_RIG_EXPECT_COUNT(reading->monitor->rig->test, &reading->outcomes, 1);
	return atomic_read(&reading->outcomes) ? reading->status : FNOT_DONE;
}

static FSTATUS reading_run(struct reading *reading, bool blocking)
{
	if (blocking)
		return iba_pm_read_wait(reading->monitor->service, &reading->read);
	return reading_start(reading) ?: reading_outcome(reading);
}

static const struct agent_kind {
	u16 caps;
	u32 caps2;
	int requests;
	u64 valid;
	u64 wide;
} agent_kinds[] = {
	{ 0x0000, 0, 2, TRAFFIC | ERRORS },
	{ 0x0000, 2, 2, TRAFFIC | ERRORS },
	{ 0x1000, 0, 2, TRAFFIC | ERRORS | HAS(XMIT_WAIT) },
	{ 0x0400, 0, 3, TRAFFIC | ERRORS, TRAFFIC },
	{ 0x9200, 1, 3, TRAFFIC | CASTS | ERRORS | EXTRAS, TRAFFIC | CASTS },
	{ 0x0400, 2, 2, TRAFFIC | ERRORS, TRAFFIC | ERRORS },
	{ 0x9200, 2, 2, TRAFFIC | CASTS | ERRORS | EXTRAS, TRAFFIC | CASTS | ERRORS | EXTRAS },
};

/* Its narrow counters have all stopped, and its wide ones have not. */
static enum iba_softhca_verdict play_kind(void *context, struct iba_softhca_packet *packet)
{
	const struct agent_kind *kind = context;
	struct ib_pma_mad *mad = packet->data;
	struct ib_class_port_info *info = (void *)mad->data;

	if (mad->mad_hdr.method != IB_MGMT_METHOD_GET_RESP)
		return IBA_SOFTHCA_PASS;
	if (mad->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO) {
		info->capability_mask = cpu_to_be16(kind->caps);
		ib_set_cpi_capmask2(info, kind->caps2);
	} else {
		memset(mad->data, mad->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS ? 0xff : 0x01,
		       sizeof(mad->data));
	}
	return IBA_SOFTHCA_PASS;
}

static void takes_the_widest_counters_that_a_port_has(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 1);
	struct reading *reading = readings_new(monitor, FAR_LID(0), 1);
	const struct iba_pm_read *read = &reading->read;
	unsigned int round, i;

	for (round = 0; round < 2 * ARRAY_SIZE(agent_kinds); round++) {
		const struct agent_kind *kind = &agent_kinds[round % ARRAY_SIZE(agent_kinds)];
		u64 sent = iba_wire_counters(monitor->rig).sent;

		iba_rig_tap(monitor->rig, play_kind, (void *)kind);
		IBA_RIG_ASSERT_OK(test, reading_run(reading, round < ARRAY_SIZE(agent_kinds)));
		KUNIT_EXPECT_EQ(test, iba_wire_counters(monitor->rig).sent - sent,
				2 * kind->requests);
		KUNIT_EXPECT_EQ_MSG(test, read->valid, kind->valid, "round %u", round);
		KUNIT_EXPECT_EQ(test, read->saturated, kind->valid & ~kind->wide);
		KUNIT_EXPECT_EQ(test, read->extended, !!kind->wide);
		KUNIT_EXPECT_EQ(test, read->data_unit, 4);
		for (i = 0; i < IBA_PM_COUNTERS; i++) {
			KUNIT_EXPECT_EQ(test, read->value[i] == WIDE_VALUE,
					!!(kind->wide & BIT_ULL(i)));
			KUNIT_EXPECT_EQ(test, !read->value[i], !(kind->valid & BIT_ULL(i)));
		}
	}
}

static enum iba_softhca_verdict drop_for_qp1(void *context, struct iba_softhca_packet *packet)
{
	struct ib_pma_mad *mad = packet->data;

	play_kind(context, packet);
	if (mad->mad_hdr.method == IB_MGMT_METHOD_GET_RESP &&
	    mad->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS)
		((struct ib_pma_portcounters *)mad->data)->reserved2 = cpu_to_be16(258);
	return IBA_SOFTHCA_PASS;
}

/* The one counter that perfquery cannot judge. OpenSM has it where the kernel has reserved2. */
static void finds_the_narrow_qp1_dropped(struct kunit *test)
{
	static const struct agent_kind kind = { .caps = 0x8000 };
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 0);
	struct iba_pm_read read;

	iba_rig_tap(monitor->rig, drop_for_qp1, (void *)&kind);
	IBA_RIG_ASSERT_OK(test, far_read(monitor, &read, 2, 1));
	KUNIT_EXPECT_EQ(test, read.value[IBA_PM_QP1_DROPPED], 258);
}

static void omni_path_takes_one_request(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_OPA, 0);
	struct reading *reading = readings_new(monitor, 0x123456, 1);
	const struct iba_pm_read *read = &reading->read;
	struct iba_softhca_port_config config;
	unsigned int i;

	iba_softhca_get_config(iba_rig_port(monitor->rig, 0), &config);
	config.sm_sl = 17;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(iba_rig_port(monitor->rig, 0), &config), 0);
	iba_set_lid(monitor->rig, 0, 7, 0);
	iba_set_lid(monitor->rig, 1, read->lid, 0);
	iba_rig_tap(monitor->rig, NULL, NULL);
	for (i = 0; i < 2; i++) {
		IBA_RIG_ASSERT_OK(test, reading_run(reading, i));
		KUNIT_EXPECT_EQ(test, read->value[IBA_PM_RCV_PKTS], i + 1);
		KUNIT_EXPECT_EQ(test, read->value[IBA_PM_XMIT_PKTS], i);
		KUNIT_EXPECT_EQ(test, read->value[IBA_PM_RCV_DATA] * read->data_unit, (i + 1) * 64);
		KUNIT_EXPECT_EQ(test, iba_rig_packet(monitor->rig, 2 * i)->wire.sl, i ? 3 : 17);
		reading->read.sl = 3;
	}
	KUNIT_EXPECT_TRUE(test, read->extended);
	KUNIT_EXPECT_EQ(test, ~read->valid & GENMASK_ULL(IBA_PM_COUNTERS - 1, 0),
			HAS(UNICAST_XMIT_PKTS) | HAS(UNICAST_RCV_PKTS) | HAS(SYMBOL_ERRORS) |
			HAS(VL15_DROPPED) | HAS(QP1_DROPPED));

	reading->read.port_num = 2;
	IBA_RIG_EXPECT_STATUS(test, reading_run(reading, true), FERROR);
	KUNIT_EXPECT_EQ(test, read->mad_status.AsReg16, MAD_STATUS_INVALID_ATTRIB);
}

enum damage { REFUSED, OTHER_ATTRIBUTE, CUT_SHORT, LOST };

/* Only to the last answer of a read, so that on InfiniBand some counters have come. */
static enum iba_softhca_verdict do_damage(void *context, struct iba_softhca_packet *packet)
{
	struct ib_mad_hdr *hdr = packet->data;

	if (hdr->method != IB_MGMT_METHOD_GET_RESP || hdr->attr_id == IB_PMA_CLASS_PORT_INFO ||
	    hdr->attr_id == IB_PMA_PORT_COUNTERS)
		return IBA_SOFTHCA_PASS;
	switch ((uintptr_t)context) {
	case REFUSED:
		hdr->status = cpu_to_be16(MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
		return IBA_SOFTHCA_PASS;
	case OTHER_ATTRIBUTE:
		hdr->attr_id = IB_PMA_PORT_SAMPLES_RESULT;
		return IBA_SOFTHCA_PASS;
	case CUT_SHORT:
		/* Omni-Path's last counter is the next byte. */
		packet->len = sizeof(*hdr) + 208;
		return IBA_SOFTHCA_PASS;
	default:
		return IBA_SOFTHCA_DROP;
	}
}

static void expect_failure(struct reading *reading, enum damage damage, FSTATUS status,
			   u16 mad_status)
{
	struct iba_rig *rig = reading->monitor->rig;
	const struct iba_pm_read *read = &reading->read;
	unsigned int blocking;

	iba_rig_tap(rig, do_damage, (void *)(uintptr_t)damage);
	for (blocking = 0; blocking < 2; blocking++) {
		IBA_RIG_EXPECT_STATUS(rig->test, reading_run(reading, blocking), status);
		KUNIT_EXPECT_EQ(rig->test, read->mad_status.AsReg16, mad_status);
		KUNIT_EXPECT_EQ(rig->test, read->valid, 0);
		KUNIT_EXPECT_NULL(rig->test, memchr_inv(read->value, 0, sizeof(read->value)));
	}
}

static void failed_read_gives_no_counters(struct kunit *test)
{
	struct reading *reading = readings_new(far_monitor(test, IBA_SOFTHCA_IB, 0), 2, 1);

	expect_failure(reading, REFUSED, FERROR, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	expect_failure(reading, OTHER_ATTRIBUTE, FERROR, 0);
	reading->read.attr = PATIENCE(50, 0);
	expect_failure(reading, LOST, FTIMEOUT, 0);
}

static void short_answer_is_an_error(struct kunit *test)
{
	expect_failure(readings_new(far_monitor(test, IBA_SOFTHCA_OPA, 0), 2, 1), CUT_SHORT,
		       FERROR, 0);
}

static void expect_refusal(struct reading *reading, FSTATUS status)
{
	struct iba_rig *rig = reading->monitor->rig;

	IBA_RIG_EXPECT_STATUS(rig->test, reading_run(reading, true), status);
	IBA_RIG_EXPECT_STATUS(rig->test, reading_start(reading), status);
	far_read_init(&reading->read, rig, 2, 1);
}

static void bad_arguments_are_refused(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 0);
	struct reading *reading = readings_new(monitor, 2, 1);
	struct iba_pm_read *read = &reading->read;

	IBA_RIG_EXPECT_STATUS(test, iba_pm_read_wait(monitor->service, NULL), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_pm_read_wait(NULL, read), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, iba_pm_read_start(monitor->service, read, NULL, NULL),
			      FINVALID_PARAMETER);
	read->lid = 0xc000;
	expect_refusal(reading, FINVALID_PARAMETER);
	read->sl = 16;
	expect_refusal(reading, FINVALID_PARAMETER);
	read->attr = PATIENCE(0, 0);
	expect_refusal(reading, FINVALID_PARAMETER);
	read->port_guid = 1;
	expect_refusal(reading, FINVALID_STATE);

	iba_softhca_set_link(iba_rig_port(monitor->rig, 0), false);
	iba_rig_wait_port(monitor->rig, iba_rig_port(monitor->rig, 0), false);
	expect_refusal(reading, FINVALID_STATE);
	reading->monitor = iba_rig_consumer(monitor->rig, IBA_RIG_PLAIN);
	expect_refusal(reading, FINVALID_PARAMETER);

	KUNIT_EXPECT_EQ(test, iba_wire_counters(monitor->rig).sent, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&reading->outcomes), 0);
	KUNIT_EXPECT_NULL(test, iba_pm_counter_name(IBA_PM_COUNTERS));
}

/* A callback that holds up the worker while the first answer of the next read waits for it. */
static void hold_worker(void *context, FSTATUS status)
{
	struct reading *first = context, *second = first + 1;
	struct iba_rig *rig = first->monitor->rig;
	u64 delivered = iba_rig_counter(rig->test, "delivered");
	struct iba_gsi_port_info port;
	IB_HANDLE service = first->monitor->service;

	first->status = reading_start(second);
	iba_test_wait(iba_rig_counter(rig->test, "delivered") > delivered);
	atomic_inc_return_release(&first->outcomes);
	iba_test_wait(iba_gsi_query_cancel(service, 0) == FINVALID_PARAMETER ||
		      iba_gsi_query_port(first->read.port_guid, &port, sizeof(port)) != FSUCCESS);
}

static struct reading *read_between_queries(struct kunit *test)
{
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, 0);
	struct reading *first = readings_new(monitor, 2, 2);

	IBA_RIG_ASSERT_OK(test, iba_pm_read_start(monitor->service, &first->read, hold_worker,
						  first));
	IBA_RIG_ASSERT_OK(test, reading_outcome(first));
	return first + 1;
}

static void deregistering_between_queries_cancels(struct kunit *test)
{
	struct reading *reading = read_between_queries(test);

	iba_rig_deregister(reading->monitor);
	KUNIT_EXPECT_EQ(test, atomic_read(&reading->outcomes), 1);
	IBA_RIG_EXPECT_STATUS(test, reading->status, FCANCELED);
}

static void unplugging_between_queries_disconnects(struct kunit *test)
{
	struct reading *reading = read_between_queries(test);

	KUNIT_EXPECT_EQ(test, iba_softhca_unplug(reading->monitor->rig->fabric, 0), 0);
	IBA_RIG_EXPECT_STATUS(test, reading_outcome(reading), FDISCONNECT);
}

static void start_once(void *arg)
{
	struct reading *reading = arg;

	if (reading->status == FNOT_DONE) {
		reading->status = FPENDING;
		reading_start(reading);
	}
}

static void starts_in_a_hard_interrupt(struct kunit *test)
{
	struct reading *reading = readings_new(far_monitor(test, IBA_SOFTHCA_IB, 0), 2, 1);
	struct iba_test_irq *irq = kunit_kzalloc(test, sizeof(*irq), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, irq);
	reading->status = FNOT_DONE;
	iba_test_irq_start(irq, 1000, start_once, reading);
	IBA_RIG_EXPECT_STATUS(test, reading_outcome(reading), FSUCCESS);
	iba_test_irq_stop(test, irq);
}

/* With the default patience. */
static void reads_every_port_of_a_switch_with_three_buffers(struct kunit *test)
{
	const unsigned int far = IBA_SOFTHCA_FAR_PER_SWITCH;
	struct iba_rig_consumer *monitor = far_monitor(test, IBA_SOFTHCA_IB, far);
	struct reading *readings = readings_new(monitor, FAR_LID(far + 1), IBA_SOFTHCA_MAX_PORTS);
	unsigned int i;

	iba_softhca_limit_agents(monitor->rig->fabric, 3, 200);
	for (i = 0; i < IBA_SOFTHCA_MAX_PORTS; i++) {
		readings[i].read.port_num = i + 1;
		readings[i].read.attr = NULL;
		IBA_RIG_EXPECT_STATUS(test, reading_start(&readings[i]), FSUCCESS);
	}
	for (i = 0; i < IBA_SOFTHCA_MAX_PORTS; i++) {
		IBA_RIG_EXPECT_STATUS(test, reading_outcome(&readings[i]), FSUCCESS);
		/* Only the uplink has carried anything. */
		KUNIT_EXPECT_EQ(test, !readings[i].read.value[IBA_PM_RCV_PKTS], i != 0);
	}
	iba_rig_deregister(monitor);
}

static struct kunit_case pm_cases[] = {
	KUNIT_CASE(takes_the_widest_counters_that_a_port_has),
	KUNIT_CASE(finds_the_narrow_qp1_dropped),
	KUNIT_CASE(omni_path_takes_one_request),
	KUNIT_CASE(failed_read_gives_no_counters),
	KUNIT_CASE(short_answer_is_an_error),
	KUNIT_CASE(bad_arguments_are_refused),
	KUNIT_CASE(deregistering_between_queries_cancels),
	KUNIT_CASE(unplugging_between_queries_disconnects),
	KUNIT_CASE(starts_in_a_hard_interrupt),
	KUNIT_CASE_SLOW(reads_every_port_of_a_switch_with_three_buffers),
	{}
};

static struct kunit_suite pm_suite = {
	.name = "pm",
	.test_cases = pm_cases,
};

kunit_test_suite(pm_suite);

MODULE_DESCRIPTION("Tests of reading performance counters");
MODULE_LICENSE("Dual BSD/GPL");
