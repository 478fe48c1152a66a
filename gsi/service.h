/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A service: one registration.
 *
 * It is found under RCU or the registry's mutex. Received datagrams that its
 * consumer holds keep its memory, but nothing else of it, alive.
 */
#ifndef _GSI_SERVICE_H
#define _GSI_SERVICE_H

#include <linux/llist.h>
#include <linux/workqueue.h>

#include <iba/fifo.h>
#include <iba/gsi_class.h>

#include "pool/pool.h"
#include "addr.h"
#include "handle.h"
#include "param.h"

struct iba_event;
struct iba_group;
struct iba_service;

/* Unsolicited messages that one registration can have waiting or in its callback. */
#define IBA_UNSOLICITED_MAX	4096

/* Runs in the registration's worker, and takes the event over. */
typedef void iba_event_fn(struct iba_service *service, struct iba_event *event);

/* A completion, a response or an outcome. It is in what it reports, so it cannot be dropped. */
struct iba_event {
	struct llist_node node;
	iba_event_fn *run;
};

/**
 * struct iba_service - a registration
 * @attr: with the defaults filled in, and in methods all that it receives
 * @claims: those methods, and the ones that ACKs of its responses come with
 * @id: grows with each registration
 * @handle: what its consumer knows it by
 * @node: in iba_services
 * @group: of the registrations for its class; NULL if it has no role
 * @member: in the group's list
 * @leaving: it gets no more messages
 * @orphaned: its consumer is gone, so it gets no callback at all
 * @account: gives @bytes back
 * @bytes: of received datagrams, plus 1 until it has left; at 0 it is freed
 * @reassembling: the parts of @bytes in unfinished messages, unsolicited and solicited
 * @events: newest first
 * @ring: unsolicited messages; NULL if it has no role
 * @ring_in: for whoever has one
 * @ring_out: for @work
 * @work: makes the callbacks, and so makes them serial
 * @owner: the function and module that registered
 */
struct iba_service {
	struct iba_gsi_class_attr attr;
	DECLARE_BITMAP(claims, IBA_GSI_METHODS);
	u64 id;
	IB_HANDLE handle;
	struct list_head node;
	struct iba_group *group;
	struct list_head member;
	bool leaving;
	bool orphaned;

	struct iba_pool_account account;
	atomic_long_t bytes;
	atomic_long_t reassembling[2];

	struct llist_head events;
	u64 *ring;
	struct iba_fifo_send ring_in;
	struct iba_fifo_recv ring_out;
	struct work_struct work;
	char owner[64];
};

/* An error for a registration's event queue; see &struct iba_gsi_error. */
struct iba_report {
	enum iba_gsi_error_kind kind;
	u64 port_guid;
	struct iba_dest peer;
	u64 tid;
	u8 method;
	int err;
	u8 rmpp_status;
};

/* Oldest first, under the registry's mutex. */
extern struct list_head iba_services;

int iba_service_register(const struct iba_gsi_class_attr *attr, const char *owner,
			 IB_HANDLE *handle);
int iba_service_deregister(IB_HANDLE handle);
void iba_services_exit(void);
void iba_services_add_port(struct iba_port *port);
void iba_services_remove_port(struct iba_port *port);
void iba_services_notify(struct iba_port *port, enum iba_gsi_event event);
void iba_service_report(const struct iba_service *service, const struct iba_report *report);
void iba_service_queue(struct iba_service *service, struct iba_event *event, iba_event_fn *run);

/* Under RCU. */
static inline struct iba_service *iba_service_lookup(IB_HANDLE handle)
{
	return iba_handle_lookup(handle, IBA_HANDLE_SERVICE);
}

static inline bool iba_service_covers(const struct iba_service *service, u64 port_guid)
{
	return !service->attr.port_guid || service->attr.port_guid == port_guid;
}

static inline bool iba_service_has_room(const struct iba_service *service, size_t bytes)
{
	return atomic_long_read(&service->bytes) + bytes <= READ_ONCE(iba_max_recv_bytes.value);
}

/* New requests wait from here, which leaves room for the responses to those under way. */
static inline long iba_throttle_bytes(void)
{
	return READ_ONCE(iba_max_recv_bytes.value) / 4 * 3;
}

static inline bool iba_service_throttled(const struct iba_service *service)
{
	return atomic_long_read(&service->bytes) >= iba_throttle_bytes();
}

#endif /* _GSI_SERVICE_H */
