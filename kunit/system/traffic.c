// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queries that go on until the module is unloaded. */
#include "system.h"

static const struct iba_gsi_query_attr patience = {
	.size = sizeof(patience),
	.timeout_ms = SYSTEM_TIMEOUT_MS,
};

static IB_HANDLE service;
static u64 port_guid;
static SA_MAD question;
static IBT_DGRM_ELEMENT *held;

static FSTATUS ask_again(void *lid, FSTATUS status, IBT_DGRM_ELEMENT *response);

static FSTATUS ask(void *lid)
{
	IBT_BUFFER buffer = { .pData = &question, .ByteCount = IB_MAD_BLOCK_SIZE };
	const IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer,
		.PortGuid = port_guid,
		.RemoteLID = (uintptr_t)lid,
	};
	u32 id;

	return iba_gsi_query_start(service, &request, &patience, ask_again, lid, &id);
}

/* The latest response is kept, so that there is always one to put after deregistering. */
static FSTATUS ask_again(void *lid, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	if (status != FSUCCESS)
		return FCOMPLETED;
	if (held)
		iba_gsi_dgrm_pool_put(held);
	held = response;
	ask(lid);
	return FPENDING;
}

/* Keep n[1] requests for NodeRecords on the way to LID n[0], from the first port given. */
int system_keep_asking(const struct system_args *args)
{
	int err = 0;
	u32 i;

	if (!service) {
		port_guid = args->port.guid;
		system_sa_mad_init(&question, SUBN_ADM_GETTABLE, IB_SA_ATTR_NODE_REC);
		err = system_sa_register(args, NULL, &service);
	}
	for (i = 0; i < args->n[1] && !err; i++)
		err = system_expect(ask((void *)(uintptr_t)args->n[0]), FSUCCESS);
	return err;
}

void system_asking_exit(void)
{
	if (service)
		iba_gsi_deregister_class(service);
	if (held)
		iba_gsi_dgrm_pool_put(held);
}
