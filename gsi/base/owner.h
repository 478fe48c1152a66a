/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An owner: as much of a registration as the layers below it know.
 */
#ifndef _GSI_BASE_OWNER_H
#define _GSI_BASE_OWNER_H

#include <linux/llist.h>

#include <iba/gsi_class.h>

#include "pool/pool.h"
#include "gsi/base/addr.h"
#include "gsi/base/param.h"

struct iba_arrival;
struct iba_owner;
struct iba_port;
struct iba_upcall;

/* Runs in the registration's worker, and takes the upcall over. */
typedef void iba_upcall_fn(struct iba_owner *owner, struct iba_upcall *upcall);

/* A completion, a response or an outcome. It is in what it reports, so it cannot be dropped. */
struct iba_upcall {
	struct llist_node node;
	iba_upcall_fn *run;
};

/* An error for a registration's event queue; see &struct iba_gsi_error. */
struct iba_report {
	enum iba_gsi_error_kind kind;
	u64 port_guid;
	struct iba_dest dest;
	u64 tid;
	u8 method;
	int err;
	u8 rmpp_status;
};

/**
 * struct iba_owner_ops - called under a port's lock
 * @respond: takes over the response to a posted request
 * @offer: takes over an unsolicited message that came by RMPP, and says whether any
 *	registration's queue has it now. May drop the lock of @port for a while.
 * @repeated: the first segment of a message that @offer has had has come again
 * @report: tells of a transfer that failed
 */
struct iba_owner_ops {
	void (*respond)(struct iba_owner *owner, struct iba_dgrm *response);
	bool (*offer)(struct iba_owner *owner, struct iba_dgrm *message, struct iba_port *port);
	void (*repeated)(struct iba_owner *owner, const struct iba_arrival *arrival);
	void (*report)(const struct iba_owner *owner, const struct iba_report *report);
};

/**
 * struct iba_owner - for whom messages are sent and received
 * @ops: the way up to it
 * @mgmt_class: of all its messages
 * @class_header_size: what each segment repeats after its RMPP header
 * @sar: the module runs RMPP for it
 * @account: gives @bytes back
 * @bytes: of received datagrams, plus 1 until it has left; at 0 it is freed
 * @reassembling: the parts of @bytes in unfinished messages, unsolicited and solicited
 * @name: the function and module that registered
 */
struct iba_owner {
	const struct iba_owner_ops *ops;
	u8 mgmt_class;
	u8 class_header_size;
	bool sar;
	struct iba_pool_account account;
	atomic_long_t bytes;
	atomic_long_t reassembling[2];
	char name[64];
};

/*
 * Whether it may be charged @more for a message that it has been charged @held for. One
 * that is larger than all else it holds may pass the limit, so that any size can arrive.
 */
static inline bool iba_owner_has_room(const struct iba_owner *owner, size_t held, size_t more)
{
	size_t total = atomic_long_read(&owner->bytes) + more;

	return total <= READ_ONCE(iba_max_recv_bytes.value) || 2 * (held + more) > total;
}

/* New requests wait from here, which leaves room for the responses to those under way. */
static inline long iba_throttle_bytes(void)
{
	return READ_ONCE(iba_max_recv_bytes.value) / 4 * 3;
}

static inline bool iba_owner_throttled(const struct iba_owner *owner)
{
	return atomic_long_read(&owner->bytes) >= iba_throttle_bytes();
}

#endif /* _GSI_BASE_OWNER_H */
