// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * At most once: remembering the requests that a registration has been given.
 *
 * A request is looked up when its turn comes, in the worker, which can take its time
 * over the digest of a long one. Only the worker lets requests expire, and it spares those
 * whose repeat may be waiting in the inbox. Nothing is forgotten to make room.
 *
 * The inbox's lock guards it all.
 */
#include <linux/slab.h>

#include "gsi/agent/reply.h"
#include "gsi/base/workers.h"
#include "gsi/link/address.h"
#include "gsi/link/arrival.h"
#include "gsi/link/message.h"

/* A reply shows the first two words of a key, and a repeated first segment the first three. */
enum { KEY_TID, KEY_SOURCE, KEY_FIRST_PACKET, KEY_WHOLE, KEY_WORDS };

struct served_key {
	u64 words[KEY_WORDS];
	unsigned int known;
};

/**
 * struct iba_served - a request that the consumer has been given
 * @rb: among those of @caller
 * @unanswered_rb: among those without a reply, while it has none
 * @node: among the registration's that can expire, or alone while @held
 * @account: stands in for @inner in the request's first datagram. That is how a
 *	reply finds it, and how it learns that the request has been put.
 * @inner: its caller's
 * @reg: whose it is
 * @caller: is charged for it; NULL once it is forgotten
 * @key: what makes another request a repeat
 * @reply: or NULL
 * @replied_at: when that was stored
 * @touched: when it was last repeated, answered or put
 * @held: the consumer has the request, so it is still being served
 */
struct iba_served {
	struct rb_node rb;
	struct rb_node unanswered_rb;
	struct list_head node;
	struct iba_pool_account account;
	struct iba_pool_account *inner;
	struct iba_registration *reg;
	struct iba_caller *caller;
	u64 key[KEY_WORDS];
	struct iba_reply *reply;
	u64 replied_at;
	u64 touched;
	bool held;
};

static u64 source_word(u32 qp, u16 pkey)
{
	return (u64)(qp ?: 1) << 16 | iba_partition(pkey);
}

static int key_compare(const u64 *a, const u64 *b, unsigned int words)
{
	unsigned int i;

	for (i = 0; i < words - 1 && a[i] == b[i]; i++)
		;
	return iba_compare(a[i], b[i]);
}

static struct iba_served *served_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_served, rb);
}

static int served_compare(const void *arg, const struct rb_node *rb)
{
	const struct served_key *key = arg;

	return key_compare(key->words, served_of(rb)->key, key->known);
}

static bool served_less(struct rb_node *a, const struct rb_node *b)
{
	return key_compare(served_of(a)->key, served_of(b)->key, KEY_WORDS) < 0;
}

static struct iba_served *unanswered_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_served, unanswered_rb);
}

static int unanswered_compare(const void *words, const struct rb_node *rb)
{
	return key_compare(words, unanswered_of(rb)->key, KEY_SOURCE + 1);
}

static bool unanswered_less(struct rb_node *a, const struct rb_node *b)
{
	return unanswered_compare(unanswered_of(a)->key, b) < 0;
}

/* An eighth late, so that one run of the worker finds many. */
static void timer_start(struct iba_registration *reg, u64 touched)
{
	u32 timeout = iba_response_timeout_us();

	/* The lock is an RCU read section, so deregistering cancels the timer after this. */
	if (!READ_ONCE(reg->leaving) && !iba_timer_pending(&reg->served_timer))
		iba_timer_arm(&reg->served_timer, touched + timeout + timeout / 8);
}

static void timer_fire(struct iba_timer *timer)
{
	iba_registration_wake(container_of(timer, struct iba_registration, served_timer));
}

static void served_touch(struct iba_served *served)
{
	struct iba_registration *reg = served->reg;

	served->touched = iba_wheel_now();
	if (served->held)
		return;
	list_move_tail(&served->node, &reg->served);
	timer_start(reg, served->touched);
}

/* Returns its reply, if that is now the caller's to kvfree(). */
static struct iba_reply *served_forget(struct iba_served *served)
{
	struct iba_caller *caller = served->caller;
	struct iba_reply *reply = served->reply;

	rb_erase(&served->rb, &caller->served);
	list_del_init(&served->node);
	if (!reply)
		rb_erase(&served->unanswered_rb, &caller->unanswered);
	else if (!iba_reply_unstore(reply))
		reply = NULL;
	iba_caller_refund(&served->reg->inbox, caller, sizeof(*served));
	served->caller = NULL;
	served->reply = NULL;
	if (!served->held)
		kfree(served);
	return reply;
}

/* The consumer has put the request, or has passed it on. */
static void served_release(struct iba_pool_account *account, size_t bytes)
{
	struct iba_served *served = container_of(account, struct iba_served, account);
	struct iba_pool_account *inner = served->inner;
	struct iba_registration *reg = served->reg;
	unsigned long flags;

	spin_lock_irqsave(&reg->inbox.lock, flags);
	served->held = false;
	if (served->caller)
		served_touch(served);
	else
		kfree(served);
	spin_unlock_irqrestore(&reg->inbox.lock, flags);
	inner->release(inner, bytes);
}

static struct iba_served *served_as(const struct iba_dgrm *request)
{
	if (request->account->release != served_release)
		return NULL;
	return container_of(request->account, struct iba_served, account);
}

/* Its memory lasts as long as the request is out. */
struct iba_registration *iba_request_receiver(const struct iba_dgrm *request)
{
	const struct iba_served *served = served_as(request);

	return served ? served->reg : iba_registration_of(iba_account_owner(request->account));
}

/*
 * Under RCU. Returns -ENOENT if @key is not known. Otherwise notes the repeat, and returns
 * NULL, or the reply if that is to be queued on @port, which may be NULL.
 */
static struct iba_reply *repeat_note(struct iba_registration *reg, const struct iba_port *port,
				     struct iba_caller *caller, const struct served_key *key,
				     u64 arrived_at)
{
	struct iba_served *served = served_of(rb_find(key, &caller->served, served_compare));
	struct iba_reply *reply;

	lockdep_assert_held(&reg->inbox.lock);
	if (!served)
		return ERR_PTR(-ENOENT);
	iba_count_by_guid(caller->port_guid, IBA_REQUESTS_REPEATED);
	served_touch(served);
	reply = served->reply;
	if (!port || !reply || reply->leaving || arrived_at < served->replied_at)
		return NULL;
	reply->leaving = true;
	return reply;
}

/* Under RCU and the port's lock: the first segment of a transfer that RMPP has finished. */
void iba_once_repeated(struct iba_registration *reg, const struct iba_arrival *arrival)
{
	struct served_key key = { .known = KEY_FIRST_PACKET + 1 };
	struct iba_port *port = arrival->port;
	struct iba_reply *reply = NULL;
	struct iba_caller *caller;

	key.words[KEY_TID] = iba_head_tid(&arrival->head);
	key.words[KEY_SOURCE] = source_word(arrival->addr.qp,
					    iba_sender_pkey(port, arrival->addr.pkey_index));
	key.words[KEY_FIRST_PACKET] = iba_arrival_digest(arrival);

	spin_lock(&reg->inbox.lock);
	caller = iba_caller_find(&reg->inbox, port->guid, &arrival->from);
	if (caller)
		reply = repeat_note(reg, port, caller, &key, U64_MAX);
	spin_unlock(&reg->inbox.lock);
	if (!IS_ERR_OR_NULL(reply))
		iba_reply_queue(reply, port);
}

static void key_fill(struct served_key *key, struct iba_dgrm *request)
{
	const struct iba_cb *cb = iba_cb(request);

	key->known = KEY_WORDS;
	key->words[KEY_TID] = iba_message_mad(request)->common.TransactionID;
	key->words[KEY_SOURCE] = source_word(request->element.RemoteQP, cb->message.pkey);
	iba_message_digest(request, &key->words[KEY_FIRST_PACKET], &key->words[KEY_WHOLE]);
}

static int served_create(struct iba_registration *reg, struct iba_dgrm *request,
			 const struct served_key *key)
{
	struct iba_caller *caller = reg->inbox.serving;
	struct iba_served *served;

	if (!iba_inbox_may_reply(&reg->inbox))
		return -EBUSY;
	served = kzalloc(sizeof(*served), GFP_KERNEL);
	if (!served)
		return -ENOMEM;
	INIT_LIST_HEAD(&served->node);
	memcpy(served->key, key->words, sizeof(served->key));
	served->account.release = served_release;
	served->reg = reg;
	served->caller = caller;
	served->held = true;
	served->inner = request->account;
	request->account = &served->account;

	spin_lock_irq(&reg->inbox.lock);
	iba_caller_charge(&reg->inbox, caller, sizeof(*served));
	rb_add(&served->rb, &caller->served, served_less);
	rb_add(&served->unanswered_rb, &caller->unanswered, unanswered_less);
	spin_unlock_irq(&reg->inbox.lock);
	return 0;
}

/*
 * In the worker, for the request whose turn it is. Returns 0 if it is new, and now known;
 * -EALREADY for a repeat, which has been dealt with; or -EBUSY or -ENOMEM if there is no
 * room to remember it.
 */
int iba_once_begin(struct iba_registration *reg, struct iba_dgrm *request)
{
	struct iba_caller *caller = reg->inbox.serving;
	struct iba_reply *reply;
	struct served_key key;
	struct iba_port *port;

	key_fill(&key, request);
	rcu_read_lock();
	port = READ_ONCE(reg->leaving) ? NULL : iba_port_find(caller->port_guid);
	spin_lock_irq(&reg->inbox.lock);
	reply = repeat_note(reg, port, caller, &key, iba_cb(request)->queued.at);
	spin_unlock_irq(&reg->inbox.lock);
	if (!IS_ERR_OR_NULL(reply)) {
		iba_port_lock(port);
		iba_reply_queue(reply, port);
		iba_port_send_and_unlock(port);
	}
	rcu_read_unlock();
	return IS_ERR(reply) ? served_create(reg, request, &key) : -EALREADY;
}

/* One that has a reply stays known, since its caller may have been told that it ran. */
void iba_once_rejected(struct iba_dgrm *request)
{
	struct iba_served *served = served_as(request);
	struct iba_inbox *inbox;

	if (!served)
		return;
	inbox = &served->reg->inbox;
	spin_lock_irq(&inbox->lock);
	if (served->caller && !served->reply)
		served_forget(served);
	spin_unlock_irq(&inbox->lock);
}

/* @served has no reply yet. Returns false if @reply says Busy, and so is not stored. */
static bool served_answer(struct iba_served *served, struct iba_reply *reply)
{
	if (iba_head_is_busy(&reply->post.send.head)) {
		served_forget(served);
		return false;
	}
	rb_erase(&served->unanswered_rb, &served->caller->unanswered);
	reply->stored = true;
	served->reply = reply;
	served_touch(served);
	served->replied_at = served->touched;
	return true;
}

/*
 * Takes over a checked @reply to @request, sends it, and stores it if that is wanted. Under
 * RCU. Returns 0, -ENOMEM, or -EEXIST if the request has a stored reply already.
 */
int iba_request_answer(const struct iba_dgrm *request, struct iba_reply *reply,
		       struct iba_port *port)
{
	const struct iba_dest dest = iba_route_dest(&reply->post.send.addr.route);
	struct iba_served *served = served_as(request);
	struct iba_inbox *inbox = &reply->reg->inbox;
	struct iba_caller *caller;
	int err = 0;

	iba_port_lock(port);
	spin_lock(&inbox->lock);
	caller = iba_caller_open(inbox, port->guid, &dest);
	if (!caller) {
		err = -ENOMEM;
	} else if (served && served->reply) {
		err = -EEXIST;
	} else {
		iba_reply_charge(reply, caller);
		reply->leaving = true;
		if (served && served->caller)
			served_answer(served, reply);
	}
	spin_unlock(&inbox->lock);
	if (err)
		iba_reply_discard(reply);
	else
		err = iba_reply_queue(reply, port);
	iba_port_send_and_unlock(port);
	return err;
}

/* A copy of a response that the consumer posts from its own pool, for kfree(), or NULL. */
struct iba_reply *iba_once_copy(struct iba_registration *reg, const struct iba_send *send)
{
	struct iba_reply *reply = iba_reply_alloc(reg, send->length, GFP_ATOMIC);

	if (!reply)
		return NULL;
	iba_buffers_copy(send->buffers, reply->bytes, 0, send->length);
	reply->post.send = *send;
	reply->post.send.buffers = &reply->buffer;
	INIT_LIST_HEAD(&reply->post.send.node);
	return reply;
}

/* The request that a posted response answers. NULL too if it could be either of two. */
static struct iba_served *unanswered_find(struct iba_caller *caller, const struct iba_send *send)
{
	const u64 words[] = {
		[KEY_TID] = iba_head_tid(&send->head),
		[KEY_SOURCE] = source_word(send->addr.qp, send->addr.pkey),
	};
	struct rb_node *rb = rb_find_first(words, &caller->unanswered, unanswered_compare);
	const struct rb_node *next = rb ? rb_next(rb) : NULL;

	return next && !unanswered_compare(words, next) ? NULL : unanswered_of(rb);
}

/* Takes over such a copy as its post is queued, under the lock of @port. */
void iba_once_store(struct iba_reply *reply, const struct iba_port *port)
{
	const struct iba_dest dest = iba_route_dest(&reply->post.send.addr.route);
	struct iba_inbox *inbox = &reply->reg->inbox;
	struct iba_served *served;
	struct iba_caller *caller;

	spin_lock(&inbox->lock);
	caller = iba_caller_find(inbox, port->guid, &dest);
	served = caller ? unanswered_find(caller, &reply->post.send) : NULL;
	if (served && served_answer(served, reply))
		iba_reply_charge(reply, caller);
	else
		kfree(reply);
	spin_unlock(&inbox->lock);
}

/* Returns false if no request is due. Otherwise *@reply is the caller's to kvfree(). */
static bool expire_one(struct iba_registration *reg, u64 now, struct iba_reply **reply)
{
	struct iba_served *served = list_first_entry_or_null(&reg->served, struct iba_served, node);
	u32 timeout = iba_response_timeout_us();
	struct iba_dgrm *waiting;
	u64 since;

	if (!served)
		return false;
	/* A caller does not repeat itself while a segmented reply is arriving. */
	since = max(served->touched, served->reply ? served->reply->left_at : 0);
	if (served->touched + timeout <= now && served->reply &&
	    (served->reply->leaving || since > served->touched + timeout / 8)) {
		served_touch(served);
		return true;
	}
	if (since + timeout > now) {
		timer_start(reg, min(since, served->touched + timeout / 8));
		return false;
	}
	waiting = served->caller->first;
	if (waiting && iba_cb(waiting)->queued.at <= since + timeout) {
		/* The worker comes back here after that message. */
		list_move_tail(&served->node, &reg->served);
		return false;
	}
	*reply = served_forget(served);
	return true;
}

/* In the worker, between two turns. */
void iba_once_expire(struct iba_registration *reg)
{
	u64 now = iba_wheel_now();
	struct iba_reply *reply;
	bool more;

	do {
		reply = NULL;
		spin_lock_irq(&reg->inbox.lock);
		more = expire_one(reg, now, &reply);
		spin_unlock_irq(&reg->inbox.lock);
		kvfree(reply);
		iba_ration_step(&reg->ration, &reg->leaving);
	} while (more);
}

/* The registration has had its last callback, and no reply is leaving. */
void iba_once_forget_all(struct iba_registration *reg)
{
	struct iba_inbox *inbox = &reg->inbox;
	struct iba_reply *reply;
	struct rb_node *rb;

	spin_lock_irq(&inbox->lock);
	for (rb = rb_first(&inbox->callers); rb; ) {
		struct iba_caller *caller = rb_entry(rb, struct iba_caller, rb);

		/* The consumer may be putting requests, and so freeing callers. */
		iba_caller_charge(inbox, caller, 0);
		while (caller->served.rb_node) {
			reply = served_forget(served_of(caller->served.rb_node));
			spin_unlock_irq(&inbox->lock);
			kvfree(reply);
			cond_resched();
			spin_lock_irq(&inbox->lock);
		}
		/* That frees at most another caller. */
		iba_caller_refund(inbox, caller, 0);
		rb = rb_next(rb);
	}
	spin_unlock_irq(&inbox->lock);
}

void iba_once_init(struct iba_registration *reg)
{
	INIT_LIST_HEAD(&reg->served);
	iba_timer_init(&reg->served_timer, iba_gsi_wheel, timer_fire);
}
