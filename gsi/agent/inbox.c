// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Fair shares of a registration's queue, its turns, and its memory for replies.
 */
#include <linux/slab.h>

#include "gsi/agent/inbox.h"
#include "gsi/link/message.h"

struct caller_key {
	u64 port_guid;
	const struct iba_dest *dest;
};

static struct iba_caller *caller_of(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct iba_caller, rb);
}

static int caller_compare(const void *arg, const struct rb_node *rb)
{
	const struct caller_key *key = arg;

	return iba_dest_compare(key->dest, &caller_of(rb)->dest) ?:
	       iba_compare(key->port_guid, caller_of(rb)->port_guid);
}

static bool caller_less(struct rb_node *a, const struct rb_node *b)
{
	const struct caller_key key = { caller_of(a)->port_guid, &caller_of(a)->dest };

	return caller_compare(&key, b) < 0;
}

struct iba_caller *iba_caller_find(struct iba_inbox *inbox, u64 port_guid,
				   const struct iba_dest *dest)
{
	const struct caller_key key = { port_guid, dest };

	lockdep_assert_held(&inbox->lock);
	return caller_of(rb_find(&key, &inbox->callers, caller_compare));
}

static void spare_replace(struct iba_inbox *inbox, struct iba_caller *caller)
{
	struct iba_caller *old = inbox->spare;

	inbox->spare = caller;
	if (!old || old == caller || old->users)
		return;
	rb_erase(&old->rb, &inbox->callers);
	kfree(old);
}

static void caller_put(struct iba_inbox *inbox, struct iba_caller *caller)
{
	if (!--caller->users)
		spare_replace(inbox, caller);
}

/* Datagrams of a caller's have been put, or passed on. The inbox lasts until they have. */
static void caller_release(struct iba_pool_account *account, size_t bytes)
{
	struct iba_caller *caller = container_of(account, struct iba_caller, account);
	struct iba_inbox *inbox = caller->inbox;
	struct iba_owner *owner = inbox->owner;
	unsigned long flags;

	spin_lock_irqsave(&inbox->lock, flags);
	caller->bytes -= bytes;
	if (!caller->bytes)
		caller_put(inbox, caller);
	spin_unlock_irqrestore(&inbox->lock, flags);
	owner->account.release(&owner->account, bytes);
}

/* Who is charged through @account, which is a caller's or the owner's own. */
struct iba_owner *iba_account_owner(const struct iba_pool_account *account)
{
	if (account->release == caller_release)
		return container_of(account, struct iba_caller, account)->inbox->owner;
	return container_of(account, struct iba_owner, account);
}

/* Finds or makes a caller, which lasts until the lock is dropped. NULL without memory. */
struct iba_caller *iba_caller_open(struct iba_inbox *inbox, u64 port_guid,
				   const struct iba_dest *dest)
{
	struct iba_caller *caller = iba_caller_find(inbox, port_guid, dest);

	if (caller)
		return caller;
	caller = kzalloc(sizeof(*caller), GFP_ATOMIC | __GFP_NOWARN);
	if (!caller)
		return NULL;
	caller->inbox = inbox;
	caller->account.release = caller_release;
	caller->port_guid = port_guid;
	caller->dest = *dest;
	rb_add(&caller->rb, &inbox->callers, caller_less);
	spare_replace(inbox, caller);
	return caller;
}

/* For a reply or a served request, which counts as a user of @caller until it is refunded. */
void iba_caller_charge(struct iba_inbox *inbox, struct iba_caller *caller, size_t bytes)
{
	lockdep_assert_held(&inbox->lock);
	caller->users++;
	WRITE_ONCE(caller->reply_bytes, caller->reply_bytes + bytes);
	WRITE_ONCE(inbox->reply_bytes, inbox->reply_bytes + bytes);
}

void iba_caller_refund(struct iba_inbox *inbox, struct iba_caller *caller, size_t bytes)
{
	lockdep_assert_held(&inbox->lock);
	WRITE_ONCE(caller->reply_bytes, caller->reply_bytes - bytes);
	WRITE_ONCE(inbox->reply_bytes, inbox->reply_bytes - bytes);
	caller_put(inbox, caller);
}

/*
 * Whether the caller that is being served has room for one more reply, of any size. This
 * is asked before its request is carried out, since afterwards it is too late to say Busy.
 */
bool iba_inbox_may_reply(struct iba_inbox *inbox)
{
	return READ_ONCE(inbox->serving->reply_bytes) + READ_ONCE(inbox->reply_bytes) <
	       READ_ONCE(iba_max_reply_bytes.value);
}

static int caller_add(struct iba_inbox *inbox, struct iba_caller *caller, struct iba_dgrm *message)
{
	struct iba_cb *cb = iba_cb(message);

	if (caller->queued + inbox->queued >= IBA_UNSOLICITED_MAX)
		return -ENOSPC;
	if (caller->bytes && caller->bytes + atomic_long_read(&inbox->owner->bytes) >
			     READ_ONCE(iba_max_recv_bytes.value))
		return -ENOBUFS;

	cb->queued.next = NULL;
	if (caller->first)
		iba_cb(caller->last)->queued.next = message;
	else
		caller->first = message;
	caller->last = message;
	caller->users += !caller->bytes + !caller->queued;
	caller->bytes += cb->message.bytes;
	if (!caller->queued++)
		list_add_tail(&caller->turn, &inbox->turns);
	WRITE_ONCE(inbox->queued, inbox->queued + 1);
	return 0;
}

/*
 * Queues a message that the owner has been charged for. Returns 0; -ENOSPC or -ENOBUFS if
 * its caller has its share of the places or of the memory; or -ENOMEM.
 */
int iba_inbox_add(struct iba_inbox *inbox, struct iba_dgrm *message)
{
	const struct iba_dest dest = iba_message_source(message);
	struct iba_caller *caller;
	unsigned long flags;
	int err;

	spin_lock_irqsave(&inbox->lock, flags);
	caller = iba_caller_open(inbox, message->element.PortGuid, &dest);
	err = caller ? caller_add(inbox, caller, message) : -ENOMEM;
	spin_unlock_irqrestore(&inbox->lock, flags);
	return err;
}

static void turn_end(struct iba_inbox *inbox, struct iba_caller *caller)
{
	WRITE_ONCE(inbox->queued, inbox->queued - 1);
	if (--caller->queued) {
		list_move_tail(&caller->turn, &inbox->turns);
		return;
	}
	list_del(&caller->turn);
	caller_put(inbox, caller);
}

/* For the worker: ends the present turn, and gives the message of the next, or NULL. */
struct iba_dgrm *iba_inbox_next(struct iba_inbox *inbox)
{
	struct iba_dgrm *message = NULL;
	struct iba_caller *caller;

	/* Whoever adds a message queues the work afterwards. */
	if (!READ_ONCE(inbox->queued))
		return NULL;

	spin_lock_irq(&inbox->lock);
	if (inbox->serving)
		turn_end(inbox, inbox->serving);
	caller = list_first_entry_or_null(&inbox->turns, struct iba_caller, turn);
	inbox->serving = caller;
	if (caller) {
		message = caller->first;
		caller->first = iba_cb(message)->queued.next;
	}
	spin_unlock_irq(&inbox->lock);
	if (message)
		iba_message_route_charge(message, &caller->account);
	return message;
}

/* @inbox is zeroed. */
void iba_inbox_init(struct iba_inbox *inbox, struct iba_owner *owner)
{
	inbox->owner = owner;
	spin_lock_init(&inbox->lock);
	INIT_LIST_HEAD(&inbox->turns);
}

/* No caller has a user. */
void iba_inbox_exit(struct iba_inbox *inbox)
{
	spare_replace(inbox, NULL);
	WARN_ON_ONCE(!RB_EMPTY_ROOT(&inbox->callers));
}
