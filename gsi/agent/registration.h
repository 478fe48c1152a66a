/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A registration.
 *
 * It is found under RCU or the registry's mutex. Received datagrams that its
 * consumer holds keep its memory, but nothing else of it, alive.
 */
#ifndef _GSI_AGENT_REGISTRATION_H
#define _GSI_AGENT_REGISTRATION_H

#include <linux/completion.h>
#include <linux/workqueue.h>

#include "gsi/agent/inbox.h"
#include "gsi/agent/ration.h"
#include "gsi/link/port.h"

struct iba_group;

/**
 * struct iba_registration - one consumer of one class
 * @owner: what the layers below know of it
 * @attr: with the defaults filled in, and in methods all that it receives
 * @owned: those methods, and the ones that ACKs of its responses come with
 * @id: grows with each registration
 * @handle: what its consumer knows it by
 * @node: in iba_registrations
 * @group: of the registrations for its class; NULL if it has no role
 * @member: in the group's list
 * @leaving: it gets no more messages
 * @orphaned: its consumer is gone, so it gets no callback at all
 * @closed: nothing more is queued for its worker
 * @detaching: calls of the client helpers that are ending something of it
 * @calls: posts, queries and replies that have not ended, with their callbacks
 * @idle: is woken when that falls to 0
 * @attached: a higher layer keeps something for it; set under RCU
 * @upcalls: newest first
 * @inbox: unsolicited messages
 * @served: requests that are known for at_most_once and can expire, oldest first
 * @served_timer: wakes the worker for that
 * @news_mutex: guards @news
 * @news: port events for the callback, oldest first
 * @wq: its own, since a shared one runs only so many items that sleep
 * @work: makes the callbacks, and so makes them serial
 * @ration: of CPU time
 * @drained: the worker has seen @closed, and made its last callback
 * @reap: destroys @wq
 */
struct iba_registration {
	struct iba_owner owner;
	struct iba_gsi_class_attr attr;
	DECLARE_BITMAP(owned, IBA_GSI_METHODS);
	u64 id;
	IB_HANDLE handle;
	struct list_head node;
	struct iba_group *group;
	struct list_head member;
	bool leaving;
	bool orphaned;
	bool closed;
	bool attached;

	atomic_t detaching;
	atomic_t calls;
	wait_queue_head_t idle;
	struct llist_head upcalls;
	struct iba_inbox inbox;
	struct list_head served;
	struct iba_timer served_timer;
	struct mutex news_mutex; /* see above */
	struct list_head news;

	struct workqueue_struct *wq;
	struct work_struct work;
	struct iba_ration ration;
	struct completion drained;
	struct work_struct reap;
};

/* registry.c. The list is oldest first, under the registry's mutex. */
extern struct list_head iba_registrations;
/* Ends what is kept for an attached registration. It may sleep, and queue last upcalls. */
extern void (*iba_registration_detach)(struct iba_registration *reg);

struct iba_registration *iba_registration_create(const struct iba_gsi_class_attr *attr,
						 const char *name, IB_HANDLE handle);
void iba_registration_free(struct iba_registration *reg);
void iba_registration_drain(struct iba_registration *reg);
void iba_registration_get(struct iba_registration *reg);
void iba_registration_put(struct iba_registration *reg);
int iba_registration_flush(struct iba_registration *reg, u32 timeout_ms);

/* Under the registry's mutex. */
void iba_registration_start(struct iba_registration *reg);
void iba_registration_stop(struct iba_registration *reg);
void iba_registrations_add_port(struct iba_port *port);
void iba_registrations_remove_port(struct iba_port *port);
void iba_registrations_notify(struct iba_port *port, enum iba_gsi_event event);

/* news.c */
void iba_news_add(struct iba_registration *reg, enum iba_gsi_event event,
		  const struct iba_gsi_port_info *port);
void iba_news_tell(struct iba_registration *reg);

static inline void iba_registration_wake(struct iba_registration *reg)
{
	queue_work(reg->wq, &reg->work);
}

/* The caller holds a port's lock, which deregistering takes before it waits for the worker. */
static inline void iba_registration_upcall(struct iba_registration *reg, struct iba_upcall *upcall,
					   iba_upcall_fn run)
{
	upcall->run = run;
	if (llist_add(&upcall->node, &reg->upcalls))
		iba_registration_wake(reg);
}

static inline void iba_registration_begin_call(struct iba_registration *reg)
{
	atomic_inc(&reg->calls);
}

/* In the worker, or under RCU or a port's lock. */
static inline void iba_registration_end_call(struct iba_registration *reg)
{
	/* The decrement is the barrier that waitqueue_active() needs. */
	if (atomic_dec_and_test(&reg->calls) && waitqueue_active(&reg->idle))
		wake_up_all(&reg->idle);
}

static inline struct iba_registration *iba_registration_of(const struct iba_owner *owner)
{
	return container_of(owner, struct iba_registration, owner);
}

static inline bool iba_registration_covers(const struct iba_registration *reg, u64 port_guid)
{
	return !reg->attr.port_guid || reg->attr.port_guid == port_guid;
}

#endif /* _GSI_AGENT_REGISTRATION_H */
