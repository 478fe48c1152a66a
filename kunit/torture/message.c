// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Messages. A message's length and data follow from its seed, which it carries,
 * so any receiver can check all of it.
 */
#include <linux/jhash.h>

#include "world.h"

/* With a bit of the class's own, which tells it from the module's. */
#define CONSUMER_BUSY	(0x100 | MAD_STATUS_BUSY)
/* Seeds that keep coming back, so that some posts are retries. */
#define FAVOURITE_SEEDS	8

static void shape(struct iba_rig_mad *mad, const struct iba_rig_class *class)
{
	u32 dice = jhash_2words(mad->seed, mad->method, 0);

	mad->rmpp = class->mgmt_class == IBA_RIG_VENDOR && !mad->status && dice % 4 &&
		    mad->method != MMTHD_TRAP && mad->method != MMTHD_TRAP_REPRESS;
	if (mad->rmpp)
		mad->length = (dice >> 8) % (MAX_DATA >> (dice >> 2) % 8);
	else if (mad->opa)
		mad->length = (dice >> 8) % (sizeof(MAD) - class->data_offset) + 1;
}

/* The second buffer is pointed into the first, so the message is cut at some place. */
static IBT_DGRM_ELEMENT *message_write(struct client *client, struct rnd_state *rnd,
				       struct iba_rig_mad *mad)
{
	IB_HANDLE pool = READ_ONCE(client->world->pools[below(rnd, POOLS)]);
	u32 count = 1, length, headers = client->class.data_offset;
	IBT_DGRM_ELEMENT *dgrm;
	IBT_BUFFER *first;

	iba_gsi_dgrm_pool_grow_as_needed(pool, 4, 64, 8);
	if (iba_gsi_dgrm_pool_get(pool, &count, &dgrm) != FSUCCESS)
		return NULL;
	shape(mad, &client->class);
	length = iba_rig_mad_length(&client->class, mad);
	first = dgrm->Element.pBufferList;
	iba_rig_mad_write(first->pData, &client->class, mad);
	first->ByteCount = headers + below(rnd, length - headers + 1);
	first->pNextBuffer->pData = first->pData + first->ByteCount;
	first->pNextBuffer->ByteCount = length - first->ByteCount;
	((struct ticket *)dgrm->Element.pContext)->length = length;
	return dgrm;
}

static u32 choose_lid(struct rnd_state *rnd, unsigned int from)
{
	if (one_in(rnd, 32))
		return IBA_RIG_FAR_LID + below(rnd, 64);
	return (one_in(rnd, 8) ? from : from ^ 1) + 1;
}

/* An addressed message, or NULL if the pool that it tried is empty or gone. */
IBT_DGRM_ELEMENT *message_new(struct client *client, struct rnd_state *rnd, bool request)
{
	static const u8 methods[] = {
		MMTHD_GET, MMTHD_GET, MMTHD_GET, MMTHD_SET, MMTHD_TRAP, MMTHD_REPORT, MMTHD_SEND,
	};
	struct iba_rig_mad mad = { .from = below(rnd, NODES) };
	IBT_DGRM_ELEMENT address = {
		.PortGuid = iba_rig_guid(client->world->rig, mad.from),
		.RemoteLID = choose_lid(rnd, mad.from),
		.ServiceLevel = below(rnd, 2),
	};
	struct iba_gsi_port_info port;
	IBT_DGRM_ELEMENT *dgrm;

	if (one_in(rnd, 8))
		address.PkeyIndex = below(rnd, PKEYS);
	else if (iba_gsi_query_port(address.PortGuid, &port, sizeof(port)) == FSUCCESS)
		address.PkeyIndex = port.pkey_index;
	mad.seed = one_in(rnd, 8) ? below(rnd, FAVOURITE_SEEDS) : prandom_u32_state(rnd);
	mad.tid = (u64)client->id << 32 | mad.seed;
	mad.method = methods[mad.seed % (ARRAY_SIZE(methods) - request)];
	mad.opa = mad.from >= NODES / 2 && mad.seed & 4;
	dgrm = message_write(client, rnd, &mad);
	if (dgrm)
		GsiDgrmAddrCopy(dgrm, &address);
	return dgrm;
}

/* From a callback of @client. */
IBT_DGRM_ELEMENT *message_reply(struct client *client, const IBT_DGRM_ELEMENT *request)
{
	const MAD_COMMON *common = &GsiDgrmGetRecvMad(request)->common;
	struct iba_rig_mad mad = {
		.tid = common->TransactionID,
		.method = common->mr.AsReg8 | IB_MGMT_METHOD_RESP,
		.status = one_in(&client->rnd, 16) ? CONSUMER_BUSY : 0,
		.seed = common->AttributeModifier,
		.opa = common->BaseVersion == STL_BASE_VERSION,
	};
	IBT_DGRM_ELEMENT *dgrm;

	if (common->mr.AsReg8 == MMTHD_SET)
		mad.method = MMTHD_GET_RESP;
	else if (common->mr.AsReg8 == MMTHD_TRAP)
		mad.method = MMTHD_TRAP_REPRESS;
	dgrm = message_write(client, &client->rnd, &mad);
	if (dgrm)
		GsiDgrmAddrCopy(dgrm, request);
	return dgrm;
}

u32 message_sum(const IBT_DGRM_ELEMENT *dgrm)
{
	const struct ticket *ticket = dgrm->Element.pContext;

	return jhash(GsiDgrmGetSendMad(dgrm), ticket->length, dgrm->RemoteLID);
}

/* @mad is a received message in one piece. */
void message_check(struct world *world, const MAD *mad, u32 length)
{
	struct iba_rig_class class = iba_rig_class(mad->common.MgmtClass, 0, 0);
	struct iba_rig_mad sent = {
		.method = mad->common.mr.AsReg8,
		.status = mad->common.u.NS.Status.AsReg16,
		.seed = mad->common.AttributeModifier,
		.opa = mad->common.BaseVersion == STL_BASE_VERSION,
	};

	/* A refusal by the module has the start of the request. */
	if (sent.status == MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB || sent.status == MAD_STATUS_BUSY)
		return;
	shape(&sent, &class);
	if (require(world, length == iba_rig_mad_length(&class, &sent)))
		require(world, iba_rig_matches((const u8 *)mad + class.data_offset,
					       length - class.data_offset, sent.seed));
}

void message_check_list(struct world *world, IBT_DGRM_ELEMENT *list, u32 mem_flags)
{
	u8 *whole = NULL;
	u32 length = iba_gsi_coalesce_dgrm2(list, &whole, IB_MGMT_VENDOR_HDR - RMPP_GS_HDRSIZE,
					    mem_flags);

	if (require(world, length > sizeof(IB_GRH)) && whole)
		message_check(world, (MAD *)(whole + sizeof(IB_GRH)), length - sizeof(IB_GRH));
	MemoryDeallocate(whole);
}

void message_put(struct world *world, IBT_DGRM_ELEMENT *list)
{
	require(world, iba_gsi_dgrm_pool_put(list) == FSUCCESS);
}

/* Keeps @list, which may be NULL. What it displaces must have stayed intact. */
void message_hold(struct world *world, unsigned int slot, IBT_DGRM_ELEMENT *list)
{
	list = xchg(&world->held[slot], list);
	if (!list)
		return;
	message_check_list(world, list, IBA_MEM_FLAG_NONE);
	message_put(world, list);
	tally(world, KEPT);
}
