/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A registration's inbox: the unsolicited messages that wait for it, by caller.
 *
 * Whatever is limited is shared by one rule: a caller may hold less than is left. So one
 * alone gets half, n that flood get an (n + 1)th each, and a newcomer finds room.
 */
#ifndef _GSI_AGENT_INBOX_H
#define _GSI_AGENT_INBOX_H

#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "gsi/base/owner.h"

/* Unsolicited messages that one registration can have waiting or in its callback. */
#define IBA_UNSOLICITED_MAX	8192

/**
 * struct iba_caller - one peer of one port, for as long as the inbox has something of it
 * @rb: in the inbox's tree
 * @inbox: whose it is
 * @account: stands in for the registration's, once a message has had its turn
 * @port_guid: the key, with @dest
 * @dest: likewise
 * @users: its replies and served requests, and one each while @queued or @bytes is not 0
 * @queued: its messages, with the one in the callback
 * @bytes: the memory of those, and of the ones that the consumer keeps
 * @first: those that wait, oldest first
 * @last: the newest of them
 * @turn: in the inbox's list, while @queued is not 0
 * @reply_bytes: the memory of its replies and served requests
 * @served: its requests that are known, for at_most_once
 * @unanswered: those of them that have no reply
 */
struct iba_caller {
	struct rb_node rb;
	struct iba_inbox *inbox;
	struct iba_pool_account account;
	u64 port_guid;
	struct iba_dest dest;
	u32 users;
	u32 queued;
	size_t bytes;
	struct iba_dgrm *first;
	struct iba_dgrm *last;
	struct list_head turn;
	size_t reply_bytes;
	struct rb_root served;
	struct rb_root unanswered;
};

/**
 * struct iba_inbox - of one registration
 * @owner: is charged for every message too
 * @lock: guards the rest and the callers. It is taken inside a port's.
 * @callers: by key
 * @spare: the latest to have lost its last user, kept because it usually calls again
 * @turns: callers that have messages, the next or the present one first
 * @serving: the caller whose message is in the callback, or NULL
 * @queued: the sum over the callers, like @reply_bytes
 * @reply_bytes: see there
 */
struct iba_inbox {
	struct iba_owner *owner;
	spinlock_t lock; /* see above */
	struct rb_root callers;
	struct iba_caller *spare;
	struct list_head turns;
	struct iba_caller *serving;
	u32 queued;
	size_t reply_bytes;
};

void iba_inbox_init(struct iba_inbox *inbox, struct iba_owner *owner);
void iba_inbox_exit(struct iba_inbox *inbox);
int iba_inbox_add(struct iba_inbox *inbox, struct iba_dgrm *message);
struct iba_dgrm *iba_inbox_next(struct iba_inbox *inbox);
bool iba_inbox_may_reply(struct iba_inbox *inbox);
struct iba_owner *iba_account_owner(const struct iba_pool_account *account);

/* Under the inbox's lock. */
struct iba_caller *iba_caller_find(struct iba_inbox *inbox, u64 port_guid,
				   const struct iba_dest *dest);
struct iba_caller *iba_caller_open(struct iba_inbox *inbox, u64 port_guid,
				   const struct iba_dest *dest);
void iba_caller_charge(struct iba_inbox *inbox, struct iba_caller *caller, size_t bytes);
void iba_caller_refund(struct iba_inbox *inbox, struct iba_caller *caller, size_t bytes);

#endif /* _GSI_AGENT_INBOX_H */
