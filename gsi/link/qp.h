/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A port's queue pairs: QP1, and a UD queue pair of our own for each P_Key in use.
 */
#ifndef _GSI_LINK_QP_H
#define _GSI_LINK_QP_H

#include <linux/wait.h>
#include <linux/workqueue.h>

#include "gsi/base/workers.h"
#include "gsi/link/send.h"

/* As many as ib_mad has. */
#define IBA_QP_SEND_SLOTS	128
/* Enough credits for one peer's window, or one RMPP window, beside the reserve. */
#define IBA_QP_MIN_BUFFERS	192
/* 1.3 MiB on InfiniBand, and a quarter of what hfi1 allows. */
#define IBA_QP_MAX_BUFFERS	4096
/* Completions in one hold of the lock. As many as the RDMA core polls at once. */
#define IBA_CQ_BATCH		16

struct iba_ah;
struct iba_port;

enum iba_qp_state {
	IBA_QP_STOPPED,		/* its worker is making or mending it */
	IBA_QP_READY,
	IBA_QP_KEYLESS,		/* its partition is not in the port's table, so sends fail */
	IBA_QP_MAD,		/* it is QP1, or could not be had and QP1 stands in */
};

/* What a packet in ib_mad is counted as. */
enum iba_mad_kind {
	IBA_MAD_DATA,
	IBA_MAD_CONTROL,
	IBA_MAD_LISTENER,
	IBA_MAD_KINDS,
};

/**
 * struct iba_ring - the send slots, each on one of four lists, oldest first
 * @blocks: their memory; only the worker changes it
 * @free: unused
 * @staged: written, and to be posted together
 * @posted: with the device
 * @flushed: did not leave, and will be posted again
 * @busy: those that are not free
 * @signalled: those of @posted that will have a completion
 */
struct iba_ring {
	struct list_head blocks;
	struct list_head free;
	struct list_head staged;
	struct list_head posted;
	struct list_head flushed;
	u32 busy;
	u32 signalled;
};

/**
 * struct iba_receives - the receive buffers
 * @blocks: their memory; only the worker changes it
 * @allocated: the buffers in @blocks
 * @posted: those that the device or the completion handler has
 * @open: the handler posts a buffer again when it is done with it
 * @used: buffers that the handler is done with in this batch
 * @wrs: for those
 * @sges: likewise
 */
struct iba_receives {
	struct list_head blocks;
	u32 allocated;
	atomic_t posted;
	bool open;
	u32 used;
	struct ib_recv_wr wrs[IBA_CQ_BATCH];
	struct ib_sge sges[IBA_CQ_BATCH];
};

/**
 * struct iba_cq - serves both queues
 * @ib: or NULL
 * @open: @work may use it
 * @work: polls it, and calls each completion's handler under RCU and the port's lock
 * @wcs: one batch
 */
struct iba_cq {
	struct ib_cq *ib;
	bool open;
	struct work_struct work;
	struct ib_wc wcs[IBA_CQ_BATCH];
};

/**
 * struct iba_qp - lasts as long as its port, whose lock guards it
 * @node: in the port's list
 * @port: whose it is
 * @counters: that port's
 * @state: see there
 * @pkey: its P_Key, as of the latest look at the port's table
 * @pkey_index: where that is. The completion handler reads both without the lock.
 * @reset: mending it must begin with a reset
 * @refused: its creation has failed before, and that has been logged
 * @users: flows with something under way
 * @used: in jiffies, when it last had one
 * @buffers: receive buffers that can be counted on
 * @wanted: how many there should be
 * @controls: control packets that wait for anything
 * @backlog: those of them that wait only for a slot
 * @ib: or NULL. Only the worker changes it, while the state is not IBA_QP_READY.
 * @number: that of @ib, for a completion that is reaped after @ib has gone
 * @cq: the completion queue
 * @ring: the send queue
 * @receives: the receive queue
 * @work: makes, mends, grows and shrinks it
 * @drained: woken when either queue has no more completions to come
 */
struct iba_qp {
	struct list_head node;
	struct iba_port *port;
	struct iba_counters *counters;
	enum iba_qp_state state;
	u16 pkey;
	u16 pkey_index;
	bool reset;
	bool refused;
	u32 users;
	unsigned long used;
	u32 buffers;
	u32 wanted;
	u32 controls;
	struct list_head backlog;

	struct ib_qp *ib;
	u32 number;
	struct iba_cq cq;
	struct iba_ring ring;
	struct iba_receives receives;
	struct work_struct work;
	wait_queue_head_t drained;
};

/* qp.c, under the port's lock */
struct iba_qp *iba_qp_open(struct iba_port *port, const struct iba_addr *addr);
void iba_qp_expect(struct iba_qp *qp, u32 answers);
void iba_qps_check_pkeys(struct iba_port *port);

/* qp.c, without it */
void iba_qps_init(struct iba_port *port);
void iba_qps_age(struct iba_port *port);
void iba_qps_close(struct iba_port *port);
void iba_qps_exit(struct iba_port *port);

/* cq.c; for the worker */
int iba_cq_create(struct iba_qp *qp);
void iba_cq_destroy(struct iba_qp *qp);

/* ring.c. The first two sleep, and the others need the port's lock. */
int iba_ring_create(struct iba_qp *qp);
void iba_ring_destroy(struct iba_qp *qp);
bool iba_ring_has_room(const struct iba_qp *qp);
void iba_ring_add(struct iba_qp *qp, struct iba_ah *ah, const struct iba_packet *packet);
bool iba_ring_withdraw(struct iba_qp *qp, struct iba_ticket *ticket);
bool iba_ring_post(struct iba_qp *qp);
void iba_ring_settle(struct iba_qp *qp, int err);
void iba_ring_fail(struct iba_qp *qp, int err);

/* receives.c. The first ends a batch of completions, and the others are for the worker. */
bool iba_receives_repost(struct iba_qp *qp);
int iba_receives_start(struct iba_qp *qp);
int iba_receives_grow(struct iba_qp *qp, u32 wanted);
void iba_receives_trim(struct iba_qp *qp, u32 wanted);

static inline void iba_qp_get(struct iba_qp *qp)
{
	qp->users++;
}

static inline void iba_qp_put(struct iba_qp *qp)
{
	qp->users--;
	qp->used = jiffies;
}

#endif /* _GSI_LINK_QP_H */
