/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rig's peers, which use the kernel's ib_mad and nothing of iba_gsi.
 */
#ifndef IBA_KUNIT_PEER_H
#define IBA_KUNIT_PEER_H

#include "fabric.h"

/**
 * struct iba_rig_peer_config - an agent of plain ib_mad; 0 is each field's default
 * @mgmt_class: its class
 * @version: default 1
 * @oui: default IBA_RIG_OUI
 * @methods: those that it owns; ends at the first 0. With none it gets only responses.
 * @device: used instead of the node's, so the rig need have no fabric
 * @port_num: default 1
 * @rmpp: use the kernel's RMPP
 * @reply: answer each request, with the same TID, attribute, seed and base version
 * @reply_rmpp: by RMPP
 * @reply_length: with this much data
 * @reply_retries: and this many retries
 */
struct iba_rig_peer_config {
	u8 mgmt_class;
	u8 version;
	u32 oui;
	u8 methods[8];
	struct ib_device *device;
	u8 port_num;
	bool rmpp;
	bool reply;
	bool reply_rmpp;
	u32 reply_length;
	u32 reply_retries;
};

/**
 * struct iba_rig_peer - an agent of plain ib_mad. Close it before unplugging its node.
 * @config: the reply fields may be changed while nothing arrives
 * @class: from @config
 * @agent: NULL once closed
 * @pkey_index: of the management P_Key
 * @log: what it received
 * @sent: sends that ended well: a request does so at its response
 * @failed: sends that did not, and replies that could not be posted
 */
struct iba_rig_peer {
	struct iba_rig_peer_config config;
	struct iba_rig_class class;
	struct ib_mad_agent *agent;
	u16 pkey_index;
	struct iba_rig_log log;
	atomic_t sent;
	atomic_t failed;
};

/* These sleep. _try gives ERR_PTR(-EINVAL) if a method has an owner. */
struct iba_rig_peer *iba_rig_peer_try(struct iba_rig *rig, unsigned int node,
				      const struct iba_rig_peer_config *config);
struct iba_rig_peer *iba_rig_peer_create(struct iba_rig *rig, unsigned int node,
					 const struct iba_rig_peer_config *config);
int iba_rig_peer_send(struct iba_rig_peer *peer, const struct iba_rig_mad *mad);
void iba_rig_peer_close(struct iba_rig_peer *peer);
void iba_rig_peer_send_or_abort(struct iba_rig_peer *peer, const struct iba_rig_mad *mad);

/* Takes the class, then designated initialisers. */
#define iba_rig_peer(rig, node, ...) \
	iba_rig_peer_create(rig, node, &(struct iba_rig_peer_config){ .mgmt_class = __VA_ARGS__ })
/* Takes designated initialisers of a struct iba_rig_mad, and aborts the test on failure. */
#define iba_rig_peer_post(peer, ...) \
	iba_rig_peer_send_or_abort(peer, &(struct iba_rig_mad){ __VA_ARGS__ })

#endif /* IBA_KUNIT_PEER_H */
