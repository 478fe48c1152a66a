/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A managed query.
 */
#ifndef _GSI_XACT_QUERY_H
#define _GSI_XACT_QUERY_H

#include <iba/gsi_query.h>

#include "gsi/xact/xact.h"

/**
 * struct iba_query - guarded by its port's lock, until it has its outcome
 * @xact: open all along, so a late answer to any try counts
 * @send: the request
 * @port: where it goes
 * @owner: whose it is
 * @finish: is given the outcome, under the port's lock. The query's memory must
 *	outlast that by an RCU grace period, for a cancel that has just found it.
 * @id: names it to iba_query_cancel()
 * @timeout_us: of each try
 * @retries: as asked for
 * @tries: begun so far
 * @redirects: followed so far
 * @pause_until: the end of the pause between two tries, or 0
 * @in_doubt_since: when the first try left that may have been carried out, or 0
 * @follows_sm: it is addressed to the subnet manager, wherever that moves
 * @by_default: its consumer named no timeout, so one for the SA may be raised
 * @ended: it has its outcome
 * @err: that outcome; until then, what went wrong with this try
 * @response: the rest of the outcome
 */
struct iba_query {
	struct iba_xact xact;
	struct iba_send send;
	struct iba_port *port;
	struct iba_owner *owner;
	void (*finish)(struct iba_query *query);
	u32 id;
	u32 timeout_us;
	u32 retries;
	u32 tries;
	u32 redirects;
	u64 pause_until;
	u64 in_doubt_since;
	bool follows_sm;
	bool by_default;
	bool ended;
	int err;
	IBT_DGRM_ELEMENT *response;
};

/* query.c */
int iba_query_begin(struct iba_query *query, const struct iba_gsi_query_attr *attr, u32 *id);
int iba_query_launch(struct iba_query *query, const struct iba_gsi_query_attr *attr, u32 *id);
int iba_query_cancel(const struct iba_owner *owner, u32 id);
struct iba_query *iba_query_after(unsigned long *id);
void iba_queries_exit(void);

/* sa_time.c; the first two under the port's lock */
void iba_sa_time_ask(const struct iba_query *query);
u32 iba_sa_time_us(struct iba_port *port);
void iba_sa_time_free(struct iba_sa_time *time);

/* redirect.c */
bool iba_redirect_parse(struct iba_addr *addr, struct iba_port *port,
			const IBT_DGRM_ELEMENT *response);

#endif /* _GSI_XACT_QUERY_H */
