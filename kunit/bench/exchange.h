/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Requests and responses over a software fabric of their own. Node 0 asks and
 * the other nodes answer. Either end is a consumer of iba_gsi or of plain ib_mad.
 */
#ifndef IBA_BENCH_EXCHANGE_H
#define IBA_BENCH_EXCHANGE_H

#include <linux/atomic.h>
#include <linux/completion.h>
#include <iba/ib_gsi.h>
#include <iba/softhca.h>

#include "bench.h"

#define EXCHANGE_MAX_NODES	80
#define EXCHANGE_LMC		7
#define EXCHANGE_REQUESTER_LID	1
#define EXCHANGE_DEAD_LID	0xb000

/* A class without RMPP, and SA, as subnet administration's large tables use it. */
#define EXCHANGE_PLAIN_CLASS	0x0b
#define EXCHANGE_VERSION	2

struct exchange;

/**
 * struct exchange_end - how one kind of consumer works
 * @open: makes a requester on node 0, or a responder on another; or an ERR_PTR()
 * @ask: has the requester send a Get. Its response goes to exchange_answered().
 * @sending: how many of its sends have not come back to it
 * @close: frees it
 */
struct exchange_end {
	void *(*open)(struct exchange *x, unsigned int node);
	int (*ask)(void *end, u32 tid, u32 dlid);
	unsigned int (*sending)(void *end);
	void (*close)(void *end);
};

/**
 * struct exchange - the state of the subject
 * @args: its arguments
 * @fabric: the link
 * @requester_type: the kind of node 0
 * @responder_type: the kind of the others
 * @ends: of each node
 * @data: what a response carries
 * @joined: where the requester puts a response in one piece: GRH, headers, data
 * @faults: what the link does once a request has arrived
 * @first_lid: of node 1 in this round
 * @goal: requests in this round
 * @first_tid: of this round
 * @asked: of those, how many have been taken up
 * @ended: how many have had their response, or have failed
 * @failed: how many have failed
 * @errors: calls that were refused, and responses of the wrong length
 * @done: completed when @ended reaches @goal
 */
struct exchange {
	const struct bench_args *args;
	struct iba_softhca_fabric *fabric;
	const struct exchange_end *requester_type;
	const struct exchange_end *responder_type;
	void *ends[EXCHANGE_MAX_NODES + 1];
	u8 *data;
	u8 *joined;
	struct iba_softhca_faults faults;
	u32 first_lid;
	u32 goal;
	u32 first_tid;
	atomic_t asked;
	atomic_t ended;
	atomic_t failed;
	atomic_t errors;
	struct completion done;
};

extern const struct exchange_end exchange_gsi_end, exchange_mad_end;

void exchange_answered(struct exchange *x, u32 data_length);
void exchange_unanswered(struct exchange *x);

static inline u8 exchange_class(const struct exchange *x)
{
	return x->args->bytes ? MCLASS_SUBN_ADM : EXCHANGE_PLAIN_CLASS;
}

static inline u8 exchange_method(const struct exchange *x)
{
	return x->args->bytes ? SUBN_ADM_GETTABLE : MMTHD_GET;
}

/* A responder calls this first. The request is spared, as only the transfer is timed for loss. */
static inline void exchange_request_arrived(struct exchange *x)
{
	if (unlikely(x->faults.loss_ppm))
		iba_softhca_set_faults(x->fabric, &x->faults);
}

#endif /* IBA_BENCH_EXCHANGE_H */
