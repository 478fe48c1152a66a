// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Default queries to LIDs that nobody has, for scripts/system/dead_lids.sh.
 *
 * Loading takes until all have ended, and leaves the results in parameters. The
 * module has a fabric of its own, whose hook shows which LIDs were asked.
 */
#include <linux/bitmap.h>
#include <linux/completion.h>
#include <linux/module.h>

#include <iba/gsi.h>
#include <iba/softhca.h>

#define TEST_CLASS	0x0b
#define FIRST_LID	0x1000
#define MAX_LIDS	40000

static unsigned int queries, lids;
module_param(queries, uint, 0444);
MODULE_PARM_DESC(queries, "How many to start");
module_param(lids, uint, 0444);
MODULE_PARM_DESC(lids, "How many LIDs get them, in turn");

static unsigned int lids_asked, packets, timeouts, took_ms;
module_param(lids_asked, uint, 0444);
MODULE_PARM_DESC(lids_asked, "Result: the LIDs for which a packet left");
module_param(packets, uint, 0444);
MODULE_PARM_DESC(packets, "Result: the packets that left");
module_param(timeouts, uint, 0444);
MODULE_PARM_DESC(timeouts, "Result: the queries that ended with FTIMEOUT");
module_param(took_ms, uint, 0444);
MODULE_PARM_DESC(took_ms, "Result: from the first start to the last outcome");

static DECLARE_BITMAP(asked, MAX_LIDS);
static DECLARE_COMPLETION(all_ended);
static unsigned int ended;

static enum iba_softhca_verdict note_packet(void *unused, struct iba_softhca_packet *packet)
{
	u32 index = packet->dlid - FIRST_LID;

	packets++;
	if (index < lids && !__test_and_set_bit(index, asked))
		lids_asked++;
	return IBA_SOFTHCA_PASS;
}

static FSTATUS note_outcome(void *unused, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	timeouts += status == FTIMEOUT;
	if (++ended == queries)
		complete(&all_ended);
	return FCOMPLETED;
}

static FSTATUS take_nothing(void *unused, IBT_DGRM_ELEMENT *message)
{
	return FCOMPLETED;
}

static int ask_all(IB_HANDLE service, u64 guid)
{
	MAD_COMMON mad = {
		.BaseVersion = IB_BASE_VERSION,
		.MgmtClass = TEST_CLASS,
		.ClassVersion = 1,
		.mr.AsReg8 = MMTHD_GET,
	};
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	IBT_DGRM_ELEMENT request = { .Element.pBufferList = &buffer, .PortGuid = guid };
	ktime_t start = ktime_get();
	u32 i, id;
	int err;

	for (i = 0; i < queries; i++) {
		request.RemoteLID = FIRST_LID + i % lids;
		if (iba_gsi_query_start(service, &request, NULL, note_outcome, NULL,
					&id) != FSUCCESS)
			return -EIO;
		cond_resched();
	}
	err = wait_for_completion_interruptible(&all_ended);
	took_ms = ktime_ms_delta(ktime_get(), start);
	return err;
}

static int __init dead_lids_init(void)
{
	struct iba_softhca_fabric *fabric;
	IB_HANDLE service;
	int err = -EIO;

	if (!queries || !lids || lids > MAX_LIDS)
		return -EINVAL;
	fabric = iba_softhca_create(1, NULL);
	if (IS_ERR(fabric))
		return PTR_ERR(fabric);
	iba_softhca_set_hook(fabric, note_packet, NULL);
	iba_softhca_bring_up(fabric);

	if (iba_gsi_register_class(TEST_CLASS, 1, 0, false, NULL, NULL, take_nothing,
				   &service) == FSUCCESS) {
		err = ask_all(service, iba_softhca_port_guid(iba_softhca_port(fabric, 0, 1)));
		iba_gsi_deregister_class(service);
	}
	iba_softhca_destroy(fabric);
	return err;
}
module_init(dead_lids_init);

static void __exit dead_lids_exit(void)
{
}
module_exit(dead_lids_exit);

MODULE_DESCRIPTION("Queries to LIDs that nobody has");
MODULE_LICENSE("Dual BSD/GPL");
