/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * One posted message. All that can fail comes before it is queued, so that a list
 * can be posted whole or not at all.
 */
#ifndef _GSI_XACT_POST_H
#define _GSI_XACT_POST_H

#include "gsi/xact/flow.h"

struct iba_posted;

/**
 * struct iba_post - zeroed at first, but for @send
 * @send: the message. Its callback may free the post.
 * @flow: the caller's hold on it, until the post is queued
 * @spare: for a request, in case it is no retry
 * @job: of a response or Send, until it has left or is in a transfer
 * @ticket: of one in a single packet, while that is leaving
 */
struct iba_post {
	struct iba_send send;
	struct iba_flow *flow;
	struct iba_posted *spare;
	struct iba_job job;
	struct iba_ticket ticket;
};

/* posted.c: requests. The first is called without the port's lock. */
struct iba_posted *iba_posted_alloc(const struct iba_owner *owner, const struct iba_send *send);
void iba_posted_queue(struct iba_post *post);

/* oneway.c: responses and Sends */
struct iba_flow *iba_oneway_flow_open(struct iba_transport *transport, struct iba_owner *owner,
				      const struct iba_send *send);
void iba_oneway_queue(struct iba_post *post);

#endif /* _GSI_XACT_POST_H */
