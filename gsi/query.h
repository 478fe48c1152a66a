/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A managed query.
 */
#ifndef _GSI_QUERY_H
#define _GSI_QUERY_H

#include <linux/completion.h>

#include <iba/gsi_query.h>

#include "send.h"
#include "service.h"
#include "xact.h"

/**
 * struct iba_query - guarded by its port's lock, until it has its outcome
 * @xact: open all along. It is kept for a retry, so a late answer still counts.
 * @send: the request; under way while its flow is set
 * @node: in the port's list
 * @port: where it goes
 * @service: whose it is
 * @id: names it to iba_gsi_query_cancel()
 * @deadline: the earliest end of this try, or the end of the pause after it
 * @retries: as asked for
 * @tries: begun so far
 * @redirects: followed so far
 * @pausing: between two tries
 * @follows_sm: it is addressed to the subnet manager, wherever that moves
 * @ended: it has its outcome
 * @err: that outcome; until then, what went wrong with this try
 * @response: the rest of the outcome
 * @event: takes the outcome to the registration's worker
 * @done: the consumer's callback; NULL for a blocking query
 * @context: its argument
 * @finished: where a blocking query waits
 * @rcu: for freeing
 * @buffer: describes @bytes
 * @bytes: the request of an asynchronous query. A blocking one borrows the caller's.
 */
struct iba_query {
	struct iba_xact xact;
	struct iba_send send;
	struct list_head node;
	struct iba_port *port;
	struct iba_service *service;
	u32 id;
	u64 deadline;
	u32 retries;
	u32 tries;
	u32 redirects;
	bool pausing;
	bool follows_sm;
	bool ended;
	int err;
	IBT_DGRM_ELEMENT *response;

	struct iba_event event;
	iba_gsi_query_fn *done;
	void *context;
	struct completion finished;
	struct rcu_head rcu;
	IBT_BUFFER buffer;
	u8 bytes[];
};

/* query.c */
int iba_query_launch(struct iba_query *query, const struct iba_gsi_query_attr *attr, u32 *id);
int iba_query_cancel(const struct iba_service *service, u32 id);
void iba_queries_exit(void);

/* redirect.c */
bool iba_redirect_parse(struct iba_addr *addr, struct iba_port *port,
			const IBT_DGRM_ELEMENT *response);

#endif /* _GSI_QUERY_H */
