// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posted requests. Each is a transaction with one try and no outcome. The module
 * does not retry it, but knows a consumer's retry by its TID and its bytes.
 */
#include <linux/once.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "gsi/base/trace.h"
#include "gsi/xact/post.h"
#include "gsi/xact/xact.h"

/**
 * struct iba_posted - a posted request, until its response or its timeout
 * @xact: the transaction
 * @rb: among its peer's posted requests
 * @repeats: posts that have come while an earlier one had yet to leave
 * @owner: half of the key
 * @digest: the other half. The first post's bytes are its consumer's again by then.
 */
struct iba_posted {
	struct iba_xact xact;
	struct rb_node rb;
	u32 repeats;
	const struct iba_owner *owner;
	u64 digest;
};

/*
 * Covers the bytes, TID included, the partition and the remote queue pair. The key
 * is secret, because a consumer may be passing on bytes that a stranger chose.
 */
static u64 digest_of(const struct iba_send *send)
{
	static siphash_key_t key;
	struct {
		u64 digest;
		u8 bytes[IB_MAD_BLOCK_SIZE];
	} __aligned(SIPHASH_ALIGNMENT) piece;
	u32 offset, length;

	get_random_once(&key, sizeof(key));
	piece.digest = (u64)iba_partition(send->addr.pkey) << 32 | send->addr.qp;
	for (offset = 0; offset < send->length; offset += length) {
		length = min_t(u32, send->length - offset, sizeof(piece.bytes));
		iba_buffers_copy(send->buffers, piece.bytes, offset, length);
		piece.digest = siphash(&piece, sizeof(piece.digest) + length, &key);
	}
	return piece.digest;
}

static struct iba_posted *posted_of(struct iba_xact *xact)
{
	return container_of(xact, struct iba_posted, xact);
}

static void posted_finish(struct iba_xact *xact, int err)
{
	rb_erase(&posted_of(xact)->rb, &iba_transport_peer(xact->exchange.way->peer)->posted);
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
	posted->digest = digest_of(send);
	return posted;
}

static int posted_compare(struct rb_node *rb_a, const struct rb_node *rb_b)
{
	const struct iba_posted *a = rb_entry(rb_a, struct iba_posted, rb);
	const struct iba_posted *b = rb_entry(rb_b, struct iba_posted, rb);

	return iba_compare(a->digest, b->digest) ?:
	       iba_compare((uintptr_t)a->owner, (uintptr_t)b->owner);
}

/* Queues a post as a try of the request that it repeats, or else of a new one. */
void iba_posted_queue(struct iba_post *post)
{
	struct rb_root *tree = &iba_transport_peer(post->flow->way.peer)->posted;
	struct iba_posted *posted;

	posted = rb_entry_safe(rb_find_add(&post->spare->rb, tree, posted_compare),
			       struct iba_posted, rb);
	if (posted) {
		kfree(post->spare);
	} else {
		posted = post->spare;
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
