// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posted requests. Each is a transaction with one try and no outcome. The module
 * does not retry it, but knows a consumer's retry by its TID and its bytes.
 */
#include <linux/hash.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/unaligned/packed_struct.h>

#include "gsi/base/trace.h"
#include "gsi/xact/post.h"
#include "gsi/xact/xact.h"

/**
 * struct iba_posted - a posted request, until its response or its timeout
 * @xact: the transaction
 * @rb: in the port's table
 * @tid: the key, with the next four. Consumers count their TIDs up, so with this first
 *	a burst touches only the two ends of each tree.
 * @digest: of the first post, whose bytes are its consumer's again by the next
 * @peer: where it goes
 * @owner: whose it is
 * @length: of each post
 * @repeats: posts that have come while an earlier one had yet to leave
 */
struct iba_posted {
	struct iba_xact xact;
	struct rb_node rb;
	u64 tid;
	u64 digest;
	const struct iba_peer *peer;
	const struct iba_owner *owner;
	u32 length;
	u32 repeats;
};

/* Secret, because a consumer may be passing on bytes that a stranger chose. */
static siphash_key_t digest_key __read_mostly;

/* Most of a MAD is padding. Only pieces of one length are compared, so that need not count. */
static u64 digest_of_piece(const u8 *bytes, u32 length)
{
	while (length >= sizeof(u64) && !__get_unaligned_cpu64(bytes + length - sizeof(u64)))
		length -= sizeof(u64);
	return siphash(bytes, length, &digest_key);
}

static noinline_for_stack u64 digest_of_scattered(const IBT_BUFFER *buffers, u32 offset, u32 length)
{
	u8 bytes[IB_MAD_BLOCK_SIZE] __aligned(SIPHASH_ALIGNMENT);

	iba_buffers_copy(buffers, bytes, offset, length);
	return digest_of_piece(bytes, length);
}

/* Covers the bytes, however they are split into buffers, the partition and the queue pair. */
static u64 digest_of(const struct iba_send *send)
{
	const IBT_BUFFER *first = send->buffers;
	u32 offset, length;
	u64 digest = 0;

	get_random_once(&digest_key, sizeof(digest_key));
	for (offset = 0; offset < send->length; offset += length) {
		u64 piece;

		length = min_t(u32, send->length - offset, IB_MAD_BLOCK_SIZE);
		if (offset + length <= first->ByteCount)
			piece = digest_of_piece(first->pData + offset, length);
		else
			piece = digest_of_scattered(first, offset, length);
		digest = offset ? siphash_2u64(digest, piece, &digest_key) : piece;
	}
	return digest ^ ((u64)iba_partition(send->addr.pkey) << 32 | send->addr.qp);
}

static struct iba_posted *posted_of(struct iba_xact *xact)
{
	return container_of(xact, struct iba_posted, xact);
}

/* A few TIDs in a row share a tree, which the first brings into the cache for the rest. */
static struct rb_root *posted_tree(const struct iba_posted *posted)
{
	return iba_table_tree(&iba_transport(posted->peer->port)->posted,
			      hash_64(posted->tid / 8, ilog2(IBA_TABLE_TREES)));
}

static void posted_finish(struct iba_xact *xact, int err)
{
	rb_erase(&posted_of(xact)->rb, posted_tree(posted_of(xact)));
	iba_xact_close(xact, err);
	kfree(posted_of(xact));
}

static void posted_answered(struct iba_xact *xact, struct iba_dgrm *response)
{
	struct iba_owner *owner = xact->exchange.way->owner;

	owner->ops->respond(owner, response);
	posted_finish(xact, 0);
}

static void posted_expired(struct iba_xact *xact)
{
	const struct iba_peer *peer = xact->exchange.way->peer;

	/* A transfer has a limit of its own, and the wait starts again at its end. */
	if (xact->exchange.tx)
		return;
	iba_count(&peer->port->counters, IBA_UNANSWERED);
	trace_iba_timeout(peer->port->guid, &peer->dest, xact->exchange.tid, "response");
	posted_finish(xact, -ETIMEDOUT);
}

/* Once any post has left, the peer may have carried it out. So a retry must find its TID. */
static void posted_failed(struct iba_xact *xact, int err)
{
	struct iba_request *request = &xact->request;

	if (!xact->has_left || err == -ECONNREFUSED)
		posted_finish(xact, err);
	else if (err == -EHOSTDOWN)
		iba_request_pause(request, request->deadline);
	else
		iba_request_pause(request, iba_port_now(iba_xact_port(xact)) + request->timeout_us);
}

static void posted_cancel(struct iba_job *job, int err)
{
	posted_finish(container_of(job, struct iba_xact, job), err);
}

static const struct iba_xact_ops posted_ops = {
	.answered = posted_answered,
	.failed = posted_failed,
	.expired = posted_expired,
};

/* Reads all of @send. Returns what the post needs if it is no retry, for kfree(), or NULL. */
struct iba_posted *iba_posted_alloc(const struct iba_owner *owner, const struct iba_send *send)
{
	struct iba_posted *posted = kzalloc(sizeof(*posted), GFP_ATOMIC | __GFP_NOWARN);

	if (!posted)
		return NULL;
	posted->xact.ops = &posted_ops;
	posted->xact.job.cancel = posted_cancel;
	posted->owner = owner;
	posted->tid = iba_head_tid(&send->head);
	posted->length = send->length;
	posted->digest = digest_of(send);
	return posted;
}

static int posted_compare(struct rb_node *rb_a, const struct rb_node *rb_b)
{
	const struct iba_posted *a = rb_entry(rb_a, struct iba_posted, rb);
	const struct iba_posted *b = rb_entry(rb_b, struct iba_posted, rb);

	return iba_compare(a->tid, b->tid) ?: iba_compare(a->digest, b->digest) ?:
	       iba_compare(a->length, b->length) ?:
	       iba_compare((uintptr_t)a->peer, (uintptr_t)b->peer) ?:
	       iba_compare((uintptr_t)a->owner, (uintptr_t)b->owner);
}

/* Queues a post as a try of the request that it repeats, or else of a new one. */
void iba_posted_queue(struct iba_post *post)
{
	struct iba_posted *posted = post->spare;
	struct rb_node *twin;

	posted->peer = post->flow->way.peer;
	twin = rb_find_add(&posted->rb, posted_tree(posted), posted_compare);
	if (twin) {
		kfree(posted);
		posted = rb_entry(twin, struct iba_posted, rb);
	} else {
		iba_xact_open(&posted->xact, post->flow, &post->send);
	}

	if (list_empty(&posted->xact.sends)) {
		iba_request_set_patience(&posted->xact.request, iba_response_timeout_us(), 1);
		posted->repeats = 0;
	} else if (++posted->repeats > IBA_MAX_REPEATS) {
		post->send.done(&post->send, -EEXIST);
		return;
	}
	iba_xact_try(&posted->xact, &post->send);
}
