/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rig's consumers of iba_gsi, which record what they are given.
 */
#ifndef IBA_KUNIT_CONSUMER_H
#define IBA_KUNIT_CONSUMER_H

#include <linux/wait.h>

#include "fabric.h"

struct iba_rig_consumer;

/**
 * struct iba_rig_consumer_config - a consumer; 0 is each field's default
 * @mgmt_class: its class
 * @version: default 1
 * @flags: its roles
 * @sar: have iba_gsi run RMPP
 * @port_guid: this, or any of the next nine, makes it use iba_gsi_register_class_ex()
 * @oui: see there
 * @class_header_size: see there
 * @methods: see there; ends at the first 0
 * @eq: see there
 * @use_qp1: see there
 * @at_most_once: see there
 * @full_members_only: see there
 * @pkey: see there
 * @port_event: see there; its context is the consumer
 * @elements: datagrams in its pool; default 64
 * @buffer_size: of their one buffer; default sizeof(MAD)
 * @no_send_callback: register without one
 * @reply: answer each request, with the same TID, attribute and seed
 * @reply_rmpp: by RMPP
 * @reply_length: with this much data
 * @verdict: what the receive callback returns; FSUCCESS stands for FCOMPLETED
 * @on_receive: called last, to give the verdict instead. @message is gone after the
 *	call unless the log keeps it. A list that it keeps with FPENDING is its own to put.
 * @on_sent: called last in the send callback. True keeps the list; false puts it.
 * @priv: for those two
 */
struct iba_rig_consumer_config {
	u8 mgmt_class;
	u8 version;
	u32 flags;
	bool sar;
	u64 port_guid;
	u32 oui;
	u8 class_header_size;
	u8 methods[8];
	struct iba_eq *eq;
	bool use_qp1;
	bool at_most_once;
	bool full_members_only;
	u16 pkey;
	iba_gsi_port_event_fn *port_event;
	u32 elements;
	u32 buffer_size;
	bool no_send_callback;
	bool reply;
	bool reply_rmpp;
	u32 reply_length;
	FSTATUS verdict;
	FSTATUS (*on_receive)(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			      const struct iba_rig_message *message);
	bool (*on_sent)(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list);
	void *priv;
};

/**
 * struct iba_rig_consumer - a registration with a pool
 * @rig: the owner
 * @config: may be changed while no callback runs
 * @class: from @config
 * @service: the registration; NULL after iba_rig_deregister()
 * @pool: growable
 * @log: what it received
 * @entered: callbacks of either kind that have begun
 * @completions: send callbacks that have ended
 * @statuses: elements completed with each status
 * @failed_replies: replies that could not be posted
 * @running: callbacks under way
 * @violations: callbacks that overlapped, were in the wrong context or came after
 *	deregistering. Teardown expects none, and expects a full pool.
 * @blocked: callbacks wait while this is set
 * @unblocked: where they wait
 */
struct iba_rig_consumer {
	struct iba_rig *rig;
	struct iba_rig_consumer_config config;
	struct iba_rig_class class;
	IB_HANDLE service;
	IB_HANDLE pool;
	struct iba_rig_log log;
	atomic_t entered;
	atomic_t completions;
	atomic_t statuses[FSTATUS_COUNT];
	atomic_t failed_replies;
	atomic_t running;
	atomic_t violations;
	bool blocked;
	wait_queue_head_t unblocked;
};

struct iba_rig_consumer *iba_rig_consumer_create(struct iba_rig *rig,
						 const struct iba_rig_consumer_config *config);
struct iba_rig_consumer *iba_end_create(struct iba_rig *rig, unsigned int node,
					struct iba_rig_consumer_config *config);
/* These two work from any thread. */
void iba_rig_block(struct iba_rig_consumer *consumer, bool blocked);
FSTATUS iba_rig_deregister(struct iba_rig_consumer *consumer);
/* Any context. An addressed datagram of the pool, or NULL if it is empty or too small. */
IBT_DGRM_ELEMENT *iba_rig_dgrm_get(struct iba_rig_consumer *consumer,
				   const struct iba_rig_mad *mad);
/* Any context. Posts such a datagram, and puts it back if the post is refused. */
FSTATUS iba_rig_send(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad);

/* Takes the class, then designated initialisers. */
#define iba_rig_consumer(rig, ...) \
	iba_rig_consumer_create(rig, &(struct iba_rig_consumer_config){ .mgmt_class = __VA_ARGS__ })
/* Like iba_rig_consumer(), for one that keeps to one node and answers requests there. */
#define iba_end(rig, node, ...) \
	iba_end_create(rig, node, &(struct iba_rig_consumer_config){ .mgmt_class = __VA_ARGS__ })

/* These take designated initialisers of a struct iba_rig_mad, and abort the test on failure. */
#define iba_rig_dgrm(consumer, ...) \
	iba_rig_dgrm_or_abort(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })
#define iba_rig_post(consumer, ...) \
	iba_rig_send_or_abort(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })
/* The MAD comes from IBA_RIG_FAR_LID, in the class of a consumer, to the node .from. */
#define iba_rig_arrive(consumer, ...) \
	iba_rig_arrive_or_abort(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })

void iba_rig_arrive_or_abort(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad);
IBT_DGRM_ELEMENT *iba_rig_dgrm_or_abort(struct iba_rig_consumer *consumer,
					const struct iba_rig_mad *mad);
void iba_rig_send_or_abort(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad);

/* Posts a list, and aborts the test if that is refused. */
void iba_post_dgrm(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list);
/* Posts a datagram that must be refused as malformed and move @counter, then puts it. */
void iba_expect_refused(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *dgrm,
			const char *counter);
/* Posts Gets that nobody answers, with TIDs from 0. One list is queued faster than it leaves. */
void iba_post_backlog(struct iba_rig_consumer *consumer, u32 count);

#endif /* IBA_KUNIT_CONSUMER_H */
