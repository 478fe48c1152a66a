/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A registration.
 *
 * It is found under RCU or the registry's mutex. Received datagrams that its
 * consumer holds keep its memory, but nothing else of it, alive.
 */
#ifndef _GSI_AGENT_REGISTRATION_H
#define _GSI_AGENT_REGISTRATION_H

#include <linux/workqueue.h>

#include <iba/fifo.h>

#include "gsi/base/owner.h"
#include "gsi/link/port.h"

struct iba_group;

/* Unsolicited messages that one registration can have waiting or in its callback. */
#define IBA_UNSOLICITED_MAX	4096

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
 * @upcalls: newest first
 * @ring: unsolicited messages; NULL if it has no role
 * @ring_in: for whoever has one
 * @ring_out: for @work
 * @work: makes the callbacks, and so makes them serial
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

	struct llist_head upcalls;
	u64 *ring;
	struct iba_fifo_send ring_in;
	struct iba_fifo_recv ring_out;
	struct work_struct work;
};

/* Oldest first, under the registry's mutex. */
extern struct list_head iba_registrations;

struct iba_registration *iba_registration_create(const struct iba_gsi_class_attr *attr,
						 const char *name, IB_HANDLE handle);
void iba_registration_free(struct iba_registration *reg);
void iba_registration_drain(struct iba_registration *reg);

/* Under the registry's mutex. */
void iba_registration_start(struct iba_registration *reg);
void iba_registration_stop(struct iba_registration *reg);
void iba_registrations_add_port(struct iba_port *port);
void iba_registrations_remove_port(struct iba_port *port);
void iba_registrations_notify(struct iba_port *port, enum iba_gsi_event event);

static inline struct iba_registration *iba_registration_of(const struct iba_owner *owner)
{
	return container_of(owner, struct iba_registration, owner);
}

static inline bool iba_registration_covers(const struct iba_registration *reg, u64 port_guid)
{
	return !reg->attr.port_guid || reg->attr.port_guid == port_guid;
}

#endif /* _GSI_AGENT_REGISTRATION_H */
