/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Where the scheduler meets the link layer. The rest of this directory is pure.
 */
#ifndef _GSI_SCHED_WAY_H
#define _GSI_SCHED_WAY_H

#include "gsi/base/owner.h"
#include "gsi/link/port.h"
#include "gsi/sched/pace.h"

/**
 * struct iba_way - all that one registration's messages to one peer pass through
 * @owner: the registration
 * @qp: where they leave from
 * @client: the registration's share of that
 * @peer: where they go
 * @pace: the scheduler's part of that
 */
struct iba_way {
	struct iba_owner *owner;
	struct iba_qp *qp;
	struct iba_client *client;
	struct iba_peer *peer;
	struct iba_pace *pace;
};

struct iba_ah *iba_source_route(struct iba_source *source, struct iba_port *port,
				const struct iba_send *send);
void iba_sources_resume(struct list_head *sources);

#endif /* _GSI_SCHED_WAY_H */
