/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Received messages: lists of datagrams from the module's own pools.
 */
#ifndef _GSI_LINK_MESSAGE_H
#define _GSI_LINK_MESSAGE_H

#include <iba/ib_mad.h>

#include "pool/pool.h"
#include "gsi/base/owner.h"
#include "gsi/base/stats.h"

struct iba_arrival;

/**
 * struct iba_cb - the core's use of a datagram's scratch space
 * @upcall: queues a list's first datagram for its registration
 * @queued: instead, while an unsolicited message is in an inbox
 * @queued.next: its caller's next
 * @queued.at: when it came, if its registration has at_most_once
 * @post: while it is posted
 * @post.pending: in the first, the elements that have not ended
 * @post.status: how it ended. Private, since refusing a second post sets the public one.
 * @post.next: the next element; a private link, which a consumer cannot break
 * @message: in the first datagram of a received message
 * @message.bytes: the memory of the whole list
 * @message.segments: its length
 * @message.pkey: of an unsolicited one, from iba_sender_pkey()
 * @message.method: as it came
 * @message.reassembled: by RMPP. Otherwise any RMPP header is still in wire order.
 */
struct iba_cb {
	union {
		struct iba_upcall upcall;
		struct {
			struct iba_dgrm *next;
			u64 at;
		} queued;
	};
	union {
		struct {
			atomic_t pending;
			FSTATUS status;
			struct iba_dgrm *next;
		} post;
		struct {
			size_t bytes;
			u32 segments;
			u16 pkey;
			u8 method;
			bool reassembled;
		} message;
	};
};

static_assert(sizeof(struct iba_cb) <= sizeof_field(struct iba_dgrm, cb));

static inline struct iba_cb *iba_cb(struct iba_dgrm *dgrm)
{
	return (struct iba_cb *)dgrm->cb;
}

static inline struct iba_dgrm *iba_dgrm_of_upcall(struct iba_upcall *upcall)
{
	return container_of((void *)upcall, struct iba_dgrm, cb);
}

static inline MAD_RMPP *iba_message_mad(const struct iba_dgrm *dgrm)
{
	return dgrm->buffers[1].pData;
}

/* Who sent it. */
static inline struct iba_dest iba_message_source(const struct iba_dgrm *message)
{
	const IBT_DGRM_ELEMENT *element = &message->element;

	if (element->GlobalRoute)
		return (struct iba_dest){ .gid = iba_gid_to_wire(&element->GRHInfo.DestGID) };
	return (struct iba_dest){ .lid = element->RemoteLID };
}

int iba_messages_init(void);
void iba_messages_exit(void);
struct iba_dgrm *iba_message_create(const struct iba_arrival *arrival, bool first);
struct iba_dgrm *iba_message_copy(struct iba_dgrm *message);
void iba_message_charge(struct iba_dgrm *dgrm, struct iba_owner *owner);
void iba_message_move(struct iba_dgrm *message, struct iba_owner *owner);
void iba_message_route_charge(struct iba_dgrm *message, struct iba_pool_account *account);
void iba_message_discard(struct iba_dgrm *message);
void iba_message_drop(const struct iba_dgrm *message, enum iba_counter reason);

/* digest.c */
u64 iba_arrival_digest(const struct iba_arrival *arrival);
void iba_message_digest(const struct iba_dgrm *message, u64 *first, u64 *whole);
void iba_digests_init(void);

#endif /* _GSI_LINK_MESSAGE_H */
