// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Making, copying and charging received messages. Only init and exit sleep.
 */
#include "gsi/base/workers.h"
#include "gsi/link/address.h"
#include "gsi/link/arrival.h"
#include "gsi/link/message.h"

/*
 * A message's first datagram must be backed by a whole MAD struct. Later
 * InfiniBand segments take an eighth of that.
 */
static struct iba_pool *small_pool, *large_pool;

static LLIST_HEAD(discards);

static void put_discards(struct work_struct *work)
{
	struct iba_upcall *upcall, *next;

	llist_for_each_entry_safe(upcall, next, llist_del_all(&discards), node) {
		iba_pool_put(&iba_dgrm_of_upcall(upcall)->element);
		cond_resched();
	}
}

static DECLARE_WORK(discard_work, put_discards);

/* Puts a message, or NULL. A long one would take too long under a port's lock. */
void iba_message_discard(struct iba_dgrm *message)
{
	if (!message)
		return;
	if (!iba_element_next(&message->element))
		iba_pool_put(&message->element);
	else if (llist_add(&iba_cb(message)->upcall.node, &discards))
		queue_work(iba_core_wq, &discard_work);
}

/* Only counts it. */
void iba_message_drop(const struct iba_dgrm *message, enum iba_counter reason)
{
	const struct iba_dest source = iba_message_source(message);

	iba_drop(reason, message->element.PortGuid, &source,
		 iba_message_mad(message)->common.TransactionID);
}

/* What follows an InfiniBand MAD in a first datagram. A consumer may have written there. */
struct mad_tail {
	u64 words[(sizeof(MAD) - IB_MAD_BLOCK_SIZE) / sizeof(u64)];
};

/* A datagram that holds @length bytes of @mad, and whose other fields are to be set. */
static struct iba_dgrm *dgrm_with(const void *mad, u32 length, bool first)
{
	bool large = first || length > IB_MAD_BLOCK_SIZE;
	struct iba_dgrm *dgrm = iba_pool_take(large ? large_pool : small_pool, GFP_ATOMIC);
	void *data;

	if (!dgrm)
		return NULL;
	data = dgrm->buffers[1].pData;
	if (large && length == IB_MAD_BLOCK_SIZE) {
		/* With a fixed size the compiler picks the machine's best way to clear it. */
		*(struct mad_tail *)(data + length) = (struct mad_tail){};
		memcpy(data, mad, length);
	} else {
		memcpy_and_pad(data, dgrm->buffers[1].ByteCount, mad, length, 0);
	}
	dgrm->buffers[1].ByteCount = length;
	dgrm->element.Element.RecvByteCount = sizeof(IB_GRH) + length;
	dgrm->element.Element.Status = FSUCCESS;
	dgrm->element.TotalRecvSize = dgrm->element.Element.RecvByteCount;
	return dgrm;
}

/* Copies a packet, with its common header in host order. NULL is counted as a drop. */
struct iba_dgrm *iba_message_create(const struct iba_arrival *arrival, bool first)
{
	static const IB_GRH no_grh;
	struct iba_dgrm *dgrm = dgrm_with(arrival->mad, arrival->length, first);
	struct iba_cb *cb;
	IB_GRH *grh;

	if (!dgrm) {
		iba_arrival_drop(arrival, IBA_DROP_NO_MEMORY);
		return NULL;
	}
	BSWAP_MAD_HEADER((MAD *)iba_message_mad(dgrm));
	iba_addr_to_element(&arrival->addr, arrival->port, &dgrm->element);

	grh = dgrm->buffers[0].pData;
	if (arrival->addr.route.grh) {
		memcpy(grh, &arrival->grh, sizeof(*grh));
		BSWAP_IB_GRH(grh);
	} else {
		*grh = no_grh;
	}

	cb = iba_cb(dgrm);
	cb->message.bytes = iba_dgrm_bytes(dgrm);
	cb->message.segments = 1;
	cb->message.method = arrival->head.mad.method;
	cb->message.reassembled = false;
	return dgrm;
}

/* A copy that nobody is charged for, or NULL. */
struct iba_dgrm *iba_message_copy(struct iba_dgrm *message)
{
	struct iba_dgrm *first = NULL, *last = NULL, *dgrm;
	const IBT_DGRM_ELEMENT *from;

	for (from = &message->element; from; from = iba_element_next(from), last = dgrm) {
		dgrm = dgrm_with(GsiDgrmGetRecvMad(from), GsiDgrmGetRecvMadByteCount(from), !first);
		if (!dgrm) {
			iba_message_discard(first);
			return NULL;
		}
		*GsiDgrmGetRecvGrh(&dgrm->element) = *GsiDgrmGetRecvGrh(from);
		GsiDgrmAddrCopy(&dgrm->element, from);
		dgrm->element.TotalRecvSize = from->TotalRecvSize;
		if (last)
			last->element.Element.pNextElement = &dgrm->element.Element;
		first = first ?: dgrm;
	}
	iba_cb(first)->message = iba_cb(message)->message;
	return first;
}

/* Counts one new datagram against @owner until it is put. */
void iba_message_charge(struct iba_dgrm *dgrm, struct iba_owner *owner)
{
	dgrm->account = &owner->account;
	atomic_long_add(iba_dgrm_bytes(dgrm), &owner->bytes);
}

/* Counts a whole message against @owner instead. Another consumer may have seen it. */
void iba_message_move(struct iba_dgrm *message, struct iba_owner *owner)
{
	u32 left = iba_cb(message)->message.segments;
	struct iba_pool_account *old;
	struct iba_dgrm *dgrm, *last = message;
	size_t bytes = 0;

	for (dgrm = message; dgrm && left--; dgrm = iba_dgrm_of(iba_element_next(&dgrm->element))) {
		old = dgrm->account;
		iba_message_charge(dgrm, owner);
		if (old)
			old->release(old, iba_dgrm_bytes(dgrm));
		bytes += iba_dgrm_bytes(dgrm);
		last = dgrm;
	}
	last->element.Element.pNextElement = NULL;
	iba_cb(message)->message.bytes = bytes;
}

/* Has a put of any part of @message release it through @account. Sleeps. */
void iba_message_route_charge(struct iba_dgrm *message, struct iba_pool_account *account)
{
	IBT_DGRM_ELEMENT *element = &message->element;

	message->account = account;
	while ((element = iba_element_next(element))) {
		container_of(element, struct iba_dgrm, element)->account = account;
		cond_resched();
	}
}

static struct iba_pool *recv_pool_create(const char *name, u32 mad_size)
{
	const struct iba_pool_geometry geometry = {
		.buffers = 2, .sizes = { sizeof(IB_GRH), mad_size },
	};
	/* A burst beyond this grows the pool inline. */
	const struct iba_pool_policy policy = {
		.low_water = 32, .max = U32_MAX, .increment = 64, .idle_ms = 1000,
	};
	struct iba_pool *pool = iba_pool_create(name, &geometry, 64, IBA_POOL_RECV);

	if (!IS_ERR(pool))
		iba_pool_set_policy(pool, &policy);
	return pool;
}

/* iba_pools_exit() frees the pools, after a failure too. */
int __init iba_messages_init(void)
{
	iba_digests_init();
	small_pool = recv_pool_create("iba_gsi (segments)", IB_MAD_BLOCK_SIZE);
	if (IS_ERR(small_pool))
		return PTR_ERR(small_pool);
	large_pool = recv_pool_create("iba_gsi (messages)", sizeof(MAD));
	return PTR_ERR_OR_ZERO(large_pool);
}

void iba_messages_exit(void)
{
	flush_work(&discard_work);
}
