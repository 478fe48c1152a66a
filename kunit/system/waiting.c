// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Tasks that wait in each blocking call, for scripts/system/suspend.sh.
 */
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/sched/task.h>

#include "system.h"

#define WAITING_CLASS	0x0b
#define DEAD_LID	99

static struct iba_gsi_port_info port;
static IB_HANDLE asker, stuck;
static struct iba_eq *eq;
static DECLARE_COMPLETION(released);
static DECLARE_COMPLETION(in_callback);
static DECLARE_COMPLETION(started);
static struct task_struct *tasks[4];

static FSTATUS never_answered(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	return FCOMPLETED;
}

static FSTATUS ask_dead_lid(bool wait)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), IBA_GSI_QUERY_MAX_TIMEOUT_MS, 0 };
	struct { MAD_COMMON common; } mad = {};
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer, .PortGuid = port.guid, .RemoteLID = DEAD_LID,
	};
	struct iba_gsi_answer answer;
	u32 id;

	MAD_SET_VERSION_INFO(&mad, IB_BASE_VERSION, WAITING_CLASS, 1);
	MAD_SET_METHOD_TYPE(&mad, MMTHD_GET);
	if (wait)
		return iba_gsi_query_wait(asker, &request, &attr, &answer);
	return iba_gsi_query_start(asker, &request, &attr, never_answered, NULL, &id);
}

/* Gives 0 if the call ended as system_stop_waiting() makes it end, and so not at the freeze. */
static int waiter(void *which)
{
	struct iba_eq_event event;
	bool expected;

	set_freezable();
	complete(&started);
	if (which == &tasks[0])
		expected = ask_dead_lid(true) == FCANCELED;
	else if (which == &tasks[1])
		expected = iba_gsi_flush(asker, U32_MAX) == FSUCCESS;
	else if (which == &tasks[2])
		expected = iba_gsi_deregister_class(stuck) == FSUCCESS;
	else
		expected = iba_eq_read_wait(eq, &event, NULL, 0, IBA_EQ_FOREVER) == -ESHUTDOWN;
	return expected && completion_done(&released) ? 0 : -EIO;
}

static void get_stuck(void *context, enum iba_gsi_event event, const struct iba_gsi_port_info *info)
{
	complete(&in_callback);
	wait_for_completion(&released);
}

/* Once for each load of the module, and followed by system_stop_waiting() if it succeeds. */
int system_start_waiting(const struct system_args *args)
{
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr), .mgmt_class = WAITING_CLASS, .class_version = 1,
	};
	unsigned int i;

	port = args->port;
	eq = iba_eq_open("waiting", 0, NULL);
	if (IS_ERR(eq) || iba_gsi_register_class_ex(&attr, &asker) != FSUCCESS)
		return -EIO;
	attr.port_event = get_stuck;
	if (ask_dead_lid(false) != FSUCCESS || iba_gsi_register_class_ex(&attr, &stuck) != FSUCCESS)
		return -EIO;
	wait_for_completion(&in_callback);

	for (i = 0; i < ARRAY_SIZE(tasks); i++) {
		tasks[i] = kthread_create(waiter, &tasks[i], "iba_waiter/%u", i);
		if (IS_ERR(tasks[i]))
			return PTR_ERR(tasks[i]);
		get_task_struct(tasks[i]);
		wake_up_process(tasks[i]);
		wait_for_completion(&started);
	}
	return 0;
}

int system_stop_waiting(const struct system_args *args)
{
	unsigned int i;
	int err = 0;

	complete_all(&released);
	iba_eq_close(eq);
	iba_gsi_deregister_class(asker);
	for (i = 0; i < ARRAY_SIZE(tasks); i++) {
		err |= kthread_stop(tasks[i]);
		put_task_struct(tasks[i]);
	}
	return err ? -EIO : 0;
}
