// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * "exchange": ops requests and their responses. With a window, each response's
 * handler posts the next request, so neither kind of consumer waits for a task.
 */
#include <linux/delay.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <iba/gsi_port.h>

#include "counts.h"
#include "exchange.h"

#define HEADERS		(sizeof(IB_GRH) + IBA_SUBN_ADM_HDRSIZE)
#define SETTLE_MS	45000

static u32 base_lid(const struct exchange *x, unsigned int node)
{
	return node ? x->first_lid + ((node - 1) << EXCHANGE_LMC) : EXCHANGE_REQUESTER_LID;
}

/* Consecutive requests go to different nodes, and then to each node's further LIDs. */
static u32 destination(const struct exchange *x, u32 index)
{
	index %= x->args->lids;
	return base_lid(x, index % x->args->nodes + 1) + index / x->args->nodes;
}

static void request_ended(struct exchange *x)
{
	if (atomic_inc_return(&x->ended) == x->goal)
		complete(&x->done);
}

static void ask_next(struct exchange *x)
{
	u32 index = atomic_fetch_inc(&x->asked);

	if (index < x->goal &&
	    x->requester_type->ask(x->ends[0], x->first_tid + index, destination(x, index))) {
		atomic_inc(&x->errors);
		complete(&x->done);
	}
}

void exchange_answered(struct exchange *x, u32 data_length)
{
	if (data_length != x->args->bytes)
		atomic_inc(&x->errors);
	if (x->args->window)
		ask_next(x);
	request_ended(x);
}

void exchange_unanswered(struct exchange *x)
{
	atomic_inc(&x->failed);
	request_ended(x);
}

static int wait_until(bool (*condition)(struct exchange *x), struct exchange *x)
{
	unsigned long end = jiffies + msecs_to_jiffies(SETTLE_MS);

	while (!condition(x)) {
		if (time_after(jiffies, end))
			return -ETIMEDOUT;
		usleep_range(200, 400);
	}
	return 0;
}

static bool ports_are_up(struct exchange *x)
{
	struct iba_gsi_port_info info;
	unsigned int node;

	for (node = 0; node <= x->args->nodes; node++) {
		u64 guid = iba_softhca_port_guid(iba_softhca_port(x->fabric, node, 1));

		if (iba_gsi_query_port(guid, &info, sizeof(info)) ||
		    info.state != IBA_GSI_PORT_ACTIVE || info.lid != base_lid(x, node))
			return false;
	}
	return true;
}

static bool sends_are_back(struct exchange *x)
{
	unsigned int node;

	for (node = 1; node <= x->args->nodes; node++)
		if (x->responder_type->sending(x->ends[node]))
			return false;
	return x->requester_type->sending(x->ends[0]) <= x->args->dead;
}

/* Gives the responders the next range of LIDs. One comes back only after 30,000 others. */
static int move_responders(struct exchange *x)
{
	u32 span = x->args->nodes << EXCHANGE_LMC;
	struct iba_softhca_port_config config;
	unsigned int node;
	int err = 0;

	if (x->first_lid && x->first_lid + 2 * span <= EXCHANGE_DEAD_LID)
		x->first_lid += span;
	else
		x->first_lid = BIT(EXCHANGE_LMC);
	for (node = 1; node <= x->args->nodes && !err; node++) {
		struct iba_softhca_port *port = iba_softhca_port(x->fabric, node, 1);

		iba_softhca_get_config(port, &config);
		config.lid = base_lid(x, node);
		config.lmc = EXCHANGE_LMC;
		err = iba_softhca_set_config(port, &config);
	}
	return err ?: wait_until(ports_are_up, x);
}

static int create_fabric(struct exchange *x)
{
	struct iba_softhca_fabric *fabric = iba_softhca_create(x->args->nodes + 1, NULL);
	unsigned int node;

	if (IS_ERR(fabric))
		return PTR_ERR(fabric);
	x->fabric = fabric;
	for (node = 0; x->args->counted && node <= x->args->nodes; node++)
		bench_counts_add_adapter(iba_softhca_device(fabric, node));
	iba_softhca_bring_up(fabric);
	return move_responders(x);
}

static const struct exchange_end *type_of(const struct exchange *x, unsigned int node)
{
	return node ? x->responder_type : x->requester_type;
}

static bool args_valid(const struct bench_args *args)
{
	if (!args->nodes || args->nodes > EXCHANGE_MAX_NODES || !args->registrations)
		return false;
	if (args->sweep && (args->ops > args->lids || args->bytes || args->dead))
		return false;
	/* Outside a sweep, a requester on plain ib_mad keeps one address handle. */
	if (args->peer && !args->sweep)
		return args->lids == 1;
	return args->lids && args->lids <= args->nodes << EXCHANGE_LMC;
}

static int exchange_setup(void *state, const struct bench_args *args)
{
	struct exchange *x = state;
	unsigned int i;
	int err;

	x->args = args;
	err = args->counted ? bench_counts_get() : 0;
	if (err)
		return err;
	if (!args_valid(args))
		return -EINVAL;
	x->requester_type = args->peer ? &exchange_mad_end : &exchange_gsi_end;
	x->responder_type = args->peer_responder ? &exchange_mad_end : &exchange_gsi_end;
	init_completion(&x->done);
	x->data = kvmalloc(args->bytes, GFP_KERNEL);
	x->joined = kvzalloc(HEADERS + args->bytes, GFP_KERNEL);
	if (!x->data || !x->joined)
		return -ENOMEM;
	get_random_bytes(x->data, args->bytes);

	err = create_fabric(x);
	for (i = 0; i <= args->nodes && !err; i++) {
		void *end = type_of(x, i)->open(x, i);

		err = PTR_ERR_OR_ZERO(end);
		x->ends[i] = err ? NULL : end;
	}
	for (i = 0; i < args->dead && !err; i++) {
		err = x->requester_type->ask(x->ends[0], x->first_tid++, EXCHANGE_DEAD_LID);
		cond_resched();
	}
	return err;
}

static void start_round(struct exchange *x, unsigned int round)
{
	const struct bench_args *args = x->args;

	memset(x->joined, 0, HEADERS + args->bytes);
	x->faults = (struct iba_softhca_faults){ .seed = round, .delay_us = args->delay_us };
	iba_softhca_set_faults(x->fabric, &x->faults);
	x->faults.loss_ppm = round ? args->loss_ppm : 0;
	x->first_tid += x->goal;
	/* An unwindowed burst of plain ib_mad takes too long to do for nothing. */
	x->goal = round || args->window || !args->peer ? args->ops : 1;
	atomic_set(&x->asked, 0);
	atomic_set(&x->ended, 0);
	atomic_set(&x->failed, 0);
	reinit_completion(&x->done);
}

static int exchange_round(void *state, const struct bench_args *args, unsigned int round)
{
	struct iba_softhca_counters before, after;
	struct exchange *x = state;
	u32 i, unanswered;
	u64 start;

	if (args->sweep) {
		int err = move_responders(x);

		if (err)
			return err;
	}
	start_round(x, round);
	iba_softhca_fabric_counters(x->fabric, &before);
	if (args->counted)
		bench_counts_start();

	start = ktime_get_ns();
	for (i = 0; i < (args->window ?: x->goal); i++)
		ask_next(x);
	/* Plain ib_mad reports its own timeouts, and should come first. */
	wait_for_completion_interruptible_timeout(&x->done,
						  msecs_to_jiffies(args->timeout_ms + SETTLE_MS));
	bench_report_time(start, args->ops);
	if (args->counted)
		bench_counts_report();

	if (atomic_read(&x->errors) || atomic_read(&x->ended) != x->goal)
		return -EIO;
	unanswered = atomic_read(&x->failed);
	if (!unanswered && memcmp(x->joined + HEADERS, x->data, args->bytes))
		return -EBADMSG;

	iba_softhca_set_faults(x->fabric, NULL);
	iba_softhca_fabric_counters(x->fabric, &after);
	bench_report("unanswered", unanswered);
	bench_report("overruns", after.overruns - before.overruns);
	bench_report("packets", after.sent - before.sent);
	if (args->dead)
		bench_report("waiting", x->requester_type->sending(x->ends[0]));
	return unanswered ? 0 : wait_until(sends_are_back, x);
}

static void exchange_teardown(void *state, const struct bench_args *args)
{
	struct exchange *x = state;
	unsigned int node;

	for (node = 0; node < ARRAY_SIZE(x->ends); node++)
		if (x->ends[node])
			type_of(x, node)->close(x->ends[node]);
	if (x->fabric)
		iba_softhca_destroy(x->fabric);
	if (args->counted)
		bench_counts_put();
	kvfree(x->data);
	kvfree(x->joined);
}

const struct bench_subject bench_exchange = {
	"exchange", sizeof(struct exchange), exchange_setup, exchange_round, exchange_teardown,
};
