/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Replies whose memory is the module's, and the requests that they are kept for.
 */
#ifndef _GSI_AGENT_REPLY_H
#define _GSI_AGENT_REPLY_H

#include "gsi/agent/registration.h"
#include "gsi/xact/post.h"

/**
 * struct iba_reply - is freed once it is neither leaving nor stored
 * @post: how it leaves
 * @upcall: takes a large one to the worker, since freeing that sleeps
 * @reg: whose it is
 * @caller: is charged for it
 * @leaving: @post is in use. Under the inbox's lock, like @stored.
 * @stored: a served request has it
 * @left_at: when a segmented one last stopped leaving
 * @buffer: describes @bytes
 * @bytes: as a consumer would post them
 */
struct iba_reply {
	struct iba_post post;
	struct iba_upcall upcall;
	struct iba_registration *reg;
	struct iba_caller *caller;
	bool leaving;
	bool stored;
	u64 left_at;
	IBT_BUFFER buffer;
	u8 bytes[];
};

/* reply.c */
struct iba_reply *iba_reply_alloc(struct iba_registration *reg, u32 length, gfp_t gfp);
void iba_reply_charge(struct iba_reply *reply, struct iba_caller *caller);
bool iba_reply_unstore(struct iba_reply *reply);
void iba_reply_discard(struct iba_reply *reply);
int iba_reply_queue(struct iba_reply *reply, struct iba_port *port);

/* once.c */
void iba_once_init(struct iba_registration *reg);
void iba_once_expire(struct iba_registration *reg);
void iba_once_forget_all(struct iba_registration *reg);
int iba_once_begin(struct iba_registration *reg, struct iba_dgrm *request);
void iba_once_rejected(struct iba_dgrm *request);
void iba_once_repeated(struct iba_registration *reg, const struct iba_arrival *arrival);
struct iba_reply *iba_once_copy(struct iba_registration *reg, const struct iba_send *send);
void iba_once_store(struct iba_reply *reply, const struct iba_port *port);
struct iba_registration *iba_request_receiver(const struct iba_dgrm *request);
int iba_request_answer(const struct iba_dgrm *request, struct iba_reply *reply,
		       struct iba_port *port);

#endif /* _GSI_AGENT_REPLY_H */
