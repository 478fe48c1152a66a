// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending a reply from the module's own memory, once or again.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "gsi/agent/reply.h"

static size_t reply_size(const struct iba_reply *reply)
{
	return struct_size(reply, bytes, reply->buffer.ByteCount);
}

/* Its bytes and its send are the caller's to fill. Until it is charged, kvfree() undoes this. */
struct iba_reply *iba_reply_alloc(struct iba_registration *reg, u32 length, gfp_t gfp)
{
	struct iba_reply *reply;

	if (gfpflags_allow_blocking(gfp))
		reply = kvmalloc(struct_size(reply, bytes, length), gfp | __GFP_NOWARN);
	else
		reply = kmalloc(struct_size(reply, bytes, length), gfp | __GFP_NOWARN);
	if (!reply)
		return NULL;
	memset(reply, 0, sizeof(*reply));
	reply->reg = reg;
	reply->buffer.pData = reply->bytes;
	reply->buffer.ByteCount = length;
	return reply;
}

/* This and the next are called under the inbox's lock. */
void iba_reply_charge(struct iba_reply *reply, struct iba_caller *caller)
{
	reply->caller = caller;
	iba_caller_charge(&reply->reg->inbox, caller, reply_size(reply));
}

static bool reply_refund_unused(struct iba_reply *reply)
{
	if (reply->leaving || reply->stored)
		return false;
	iba_caller_refund(&reply->reg->inbox, reply->caller, reply_size(reply));
	return true;
}

/* Returns true if that leaves it to the caller to kvfree(). */
bool iba_reply_unstore(struct iba_reply *reply)
{
	reply->stored = false;
	return reply_refund_unused(reply);
}

static void reply_free(struct iba_owner *owner, struct iba_upcall *upcall)
{
	kvfree(container_of(upcall, struct iba_reply, upcall));
}

/* Frees a reply that is not charged, under a port's lock. */
void iba_reply_discard(struct iba_reply *reply)
{
	if (is_vmalloc_addr(reply))
		iba_registration_upcall(reply->reg, &reply->upcall, reply_free);
	else
		kfree(reply);
}

static void reply_left(struct iba_send *send, int err)
{
	struct iba_reply *reply = container_of(send, struct iba_reply, post.send);
	struct iba_registration *reg = reply->reg;
	bool unused;

	spin_lock(&reg->inbox.lock);
	reply->leaving = false;
	if (send->segmented)
		reply->left_at = iba_wheel_now();
	unused = reply_refund_unused(reply);
	spin_unlock(&reg->inbox.lock);

	if (unused)
		iba_reply_discard(reply);
	iba_registration_end_call(reg);
}

/*
 * Queues a reply that the caller has charged and marked as leaving, under the lock of @port.
 * Returns 0 or -ENOMEM. Either way the reply may be gone.
 */
int iba_reply_queue(struct iba_reply *reply, struct iba_port *port)
{
	struct iba_post *post = &reply->post;
	struct iba_flow *flow;

	iba_registration_begin_call(reply->reg);
	post->send.done = reply_left;
	flow = iba_oneway_flow_open(iba_transport(port), &reply->reg->owner, &post->send);
	if (!flow) {
		reply_left(&post->send, -ENOMEM);
		return -ENOMEM;
	}
	post->flow = flow;
	iba_oneway_queue(post);
	iba_flow_put(flow);
	iba_count(&port->counters, IBA_POSTED);
	return 0;
}
