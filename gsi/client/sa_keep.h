/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Keeping a record at the SA, for as long as any consumer holds it.
 */
#ifndef _GSI_CLIENT_SA_KEEP_H
#define _GSI_CLIENT_SA_KEEP_H

#include <linux/completion.h>

#include <iba/gsi_port.h>
#include <iba/wheel.h>

#include "gsi/client/sa.h"

/*
 * A record without a lease is still stored this often, since a subnet manager can
 * restart without asking its clients to register again.
 */
#define IBA_KEPT_REFRESH_MS	300000U

struct iba_holder;
struct iba_kept;
struct iba_kept_kind;

/* What the SA tells records apart by. */
struct iba_kept_name {
	const struct iba_kept_kind *kind;
	u64 port_guid;
	u64 id;
	u16 pkey;
};

/**
 * struct iba_kept_request - a request to store or to remove a record
 * @sa: zeroed, but for its size and for pointing at @record
 * @version: the class version
 * @record: zeroed
 */
struct iba_kept_request {
	struct iba_sa_request sa;
	u8 version;
	union {
		struct iba_sa_service_rec service;
		IB_INFORM_INFO ib_inform;
		STL_INFORM_INFO opa_inform;
	} record;
};

/**
 * struct iba_kept_kind - services, or subscriptions
 * @noun: for the log
 * @shared: a record can have many holders, and the one with the id
 *	IBA_SA_TRAP_ALL does the work of the port's others
 * @write: makes the request that stores the record for a holder, or with NULL removes
 *	it. The port's GID is the one that the record is stored under.
 * @open: starts a holder, which nothing can refuse afterwards; optional
 * @close: stops it, and may wait for its callbacks; optional
 */
struct iba_kept_kind {
	const char *noun;
	bool shared;
	void (*write)(struct iba_kept_request *request, const struct iba_kept_name *name,
		      const struct iba_gsi_port_info *port, const struct iba_holder *holder);
	FSTATUS (*open)(struct iba_holder *holder, const struct iba_gsi_port_info *port);
	void (*close)(struct iba_holder *holder);
};

/**
 * struct iba_holder - one consumer's hold on a record; first in memory from kvzalloc()
 * @name: the record
 * @refresh_ms: the longest time between two stores
 * @tell: the consumer's callback, or NULL
 * @context: the registration's, from iba_kept_join() on
 * @restarts: how often a subnet manager has asked the port to register again
 */
struct iba_holder {
	struct iba_kept_name name;
	u32 refresh_ms;
	iba_sa_kept_fn *tell;
	void *context;
	u32 restarts;
	/* private: */
	struct iba_registration *reg;
	struct list_head node;		/* in the record's holders, and then its leavers */
	struct list_head leaving;	/* in the list of the call that ends it */
	struct completion released;	/* by the record, or by patience */
	struct iba_timer patience;
	FSTATUS told;
};

FSTATUS iba_kept_join(IB_HANDLE service, struct iba_holder *holder);
FSTATUS iba_kept_leave_one(IB_HANDLE service, const struct iba_kept_name *name);
void iba_kept_leave(struct iba_registration *reg);
void iba_kept_port_changed(u64 port_guid, enum iba_gsi_event event);
void iba_kept_exit(void);

#endif /* _GSI_CLIENT_SA_KEEP_H */
