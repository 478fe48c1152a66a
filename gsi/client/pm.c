// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading a port's counters: up to three queries, one after another. All the state is
 * in the caller's struct, so there is nothing to allocate or to clean up.
 */
#include <linux/export.h>

#include <iba/gsi_port.h>

#include "gsi/api/calls.h"
#include "gsi/client/pm_format.h"

struct pma_message {
	IBT_DGRM_ELEMENT dgrm;
	IBT_BUFFER buffer;
	struct iba_pm_request mad;
};

static bool pma_service_valid(IB_HANDLE service)
{
	const struct iba_registration *reg;
	bool valid;

	rcu_read_lock();
	reg = iba_registration_lookup(service);
	valid = reg && reg->attr.mgmt_class == MCLASS_PERF && !reg->attr.sar;
	if (reg && !valid)
		pr_warn_ratelimited("%s: reading counters needs a registration of class 0x04, without SAR\n",
				    reg->owner.name);
	rcu_read_unlock();
	return valid;
}

static void pma_forget_counters(struct iba_pm_read *read)
{
	read->valid = 0;
	read->saturated = 0;
	memset(read->value, 0, sizeof(read->value));
}

static FSTATUS pma_begin(IB_HANDLE service, struct iba_pm_read *read)
{
	struct iba_gsi_port_info port;

	if (!read)
		return FINVALID_PARAMETER;
	pma_forget_counters(read);
	read->mad_status.AsReg16 = 0;
	if (!pma_service_valid(service))
		return FINVALID_PARAMETER;
	if (iba_gsi_query_port(read->port_guid, &port, sizeof(port)) != FSUCCESS)
		return FINVALID_STATE;
	read->service = service;
	iba_pm_format_begin(read, port.link == IBA_GSI_LINK_OMNI_PATH);
	return FSUCCESS;
}

/* If the port has gone meanwhile, the query says so. */
static void pma_write(const struct iba_pm_read *read, struct pma_message *message)
{
	struct iba_gsi_port_info port = {};
	u8 default_sl;

	iba_gsi_query_port(read->port_guid, &port, sizeof(port));
	/* As perfquery and opapmaquery do. Omni-Path may give management a level of its own. */
	default_sl = port.link == IBA_GSI_LINK_OMNI_PATH ? port.sm_sl : 0;
	message->buffer = (IBT_BUFFER){
		.pData = &message->mad,
		.ByteCount = iba_pm_format_request(read, &message->mad),
	};
	message->dgrm = (IBT_DGRM_ELEMENT){
		.Element.pBufferList = &message->buffer,
		.PortGuid = read->port_guid,
		.RemoteLID = read->lid,
		.ServiceLevel = read->sl ?: default_sl,
		.PkeyIndex = port.pkey_index,
	};
}

/* Deregistering or unplugging between two queries gives the same outcome as during one. */
static FSTATUS pma_outcome(struct iba_pm_read *read, FSTATUS status)
{
	struct iba_gsi_port_info port;

	if (status == FSUCCESS)
		return FSUCCESS;
	pma_forget_counters(read);
	if (status == FINVALID_PARAMETER && !pma_service_valid(read->service))
		return FCANCELED;
	if (status == FINVALID_STATE &&
	    iba_gsi_query_port(read->port_guid, &port, sizeof(port)) != FSUCCESS)
		return FDISCONNECT;
	return status;
}

/**
 * iba_pm_read_wait() - read a port's counters, and wait for them
 * @service: a registration of class %MCLASS_PERF, without SAR; it needs no role
 * @read: names the port, and receives its counters
 *
 * It takes the widest counters that the port has. The local port's link type decides
 * between InfiniBand's attributes and Omni-Path's. The requests go in the management
 * partition, and change nothing at the agent.
 *
 * Context: Sleeps.
 * Return: %FSUCCESS; %FERROR if the agent refused, or if its answer was malformed, in
 * which case the MAD status in @read is 0; %FINVALID_STATE if the local port is absent
 * or not active; %FINVALID_PARAMETER; or another outcome of iba_gsi_query_wait().
 */
FSTATUS iba_pm_read_wait(IB_HANDLE service, struct iba_pm_read *read)
{
	FSTATUS status = pma_begin(service, read);
	struct iba_gsi_answer answer;
	struct pma_message message;

	if (status != FSUCCESS)
		return status;
	do {
		pma_write(read, &message);
		status = iba_gsi_query_wait(service, &message.dgrm, read->attr, &answer) ?:
			 iba_pm_format_answer(read, answer.mad, answer.length);
		iba_gsi_answer_free(&answer);
	} while (status == FPENDING);
	return pma_outcome(read, status);
}
EXPORT_SYMBOL(iba_pm_read_wait);

static iba_gsi_query_fn pma_answered;

/* After a success, @read may be gone already. */
static FSTATUS pma_ask(struct iba_pm_read *read)
{
	struct pma_message message;
	u32 id;

	pma_write(read, &message);
	return iba_gsi_query_start(read->service, &message.dgrm, read->attr, pma_answered, read,
				   &id);
}

static FSTATUS pma_answered(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct iba_pm_read *read = context;

	if (status == FSUCCESS)
		status = iba_pm_format_answer(read, GsiDgrmGetRecvMad(response),
					      GsiDgrmGetRecvMadByteCount(response));
	if (status == FPENDING) {
		status = pma_ask(read);
		if (status == FSUCCESS)
			return FCOMPLETED;
	}
	read->done(read->context, pma_outcome(read, status));
	return FCOMPLETED;
}

/**
 * iba_pm_read_start() - read a port's counters, and get exactly one outcome
 * @service: as for iba_pm_read_wait()
 * @read: the same. Leave it, and the attributes that it points to, alone until @done runs.
 * @done: gets the outcome
 * @context: its first argument
 *
 * Any number of reads may be under way, of one switch too: the module paces them.
 * Deregistering ends them all with %FCANCELED.
 *
 * Context: Any.
 * Return: %FSUCCESS, after which @done runs once; or an error as from
 * iba_pm_read_wait(), after which it does not.
 */
FSTATUS iba_pm_read_start(IB_HANDLE service, struct iba_pm_read *read, iba_pm_read_fn *done,
			  void *context)
{
	FSTATUS status = done ? pma_begin(service, read) : FINVALID_PARAMETER;

	if (status != FSUCCESS)
		return status;
	read->done = done;
	read->context = context;
	return pma_ask(read);
}
EXPORT_SYMBOL(iba_pm_read_start);
