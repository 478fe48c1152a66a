/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Claims. ib_mad gives each method one owner, so all registrations for a class,
 * version and OUI form a group that shares its agents.
 */
#ifndef _GSI_AGENT_CLAIM_H
#define _GSI_AGENT_CLAIM_H

#include "gsi/agent/registration.h"
#include "gsi/base/wire.h"

/* The bounds of ib_mad's tables. */
#define IBA_CLASSES		0x50
#define IBA_CLASS_VERSIONS	0x83

/**
 * struct iba_group - changed under the registry's mutex
 * @node: among the groups of its class; read under RCU
 * @rcu: for freeing
 * @mgmt_class: the key, with @class_version and @oui
 * @class_version: likewise
 * @oui: likewise
 * @users: members, and former ones whose workers may still pass a request on
 * @members: oldest first; read under RCU
 * @claims: one for each port that it listens on
 */
struct iba_group {
	struct hlist_node node;
	struct rcu_head rcu;
	u8 mgmt_class;
	u8 class_version;
	u32 oui;
	u32 users;
	struct list_head members;
	struct list_head claims;
};

/**
 * struct iba_label - what decides which members take an unsolicited message
 * @port_guid: where it came in
 * @pkey: from iba_sender_pkey()
 * @method: as it came
 * @sar: it needs a member with RMPP
 * @any_pkey: disregard @pkey
 */
struct iba_label {
	u64 port_guid;
	u16 pkey;
	u8 method;
	bool sar;
	bool any_pkey;
};

/* Under the registry's mutex. Each does nothing for a registration without a role. */
int iba_group_prepare(struct iba_registration *reg);
void iba_group_join(struct iba_registration *reg);
void iba_group_leave(struct iba_registration *reg);
int iba_claim_port(const struct iba_registration *reg, struct iba_port *port, u8 *method);
void iba_claims_remove_port(struct iba_port *port);

void iba_group_put(struct iba_group *group);
struct iba_group *iba_group_find(const struct iba_head *head);
struct iba_registration *iba_group_next(struct iba_group *group, u64 after_id,
					const struct iba_label *label);

static inline bool iba_member_admits(const struct iba_registration *reg, u16 pkey)
{
	/* Its P_Key has just left the table, and without that a repeat would look new. */
	if (!pkey && reg->attr.at_most_once)
		return false;
	return !reg->attr.pkey || (iba_partition(pkey) == reg->attr.pkey &&
				   (pkey & IBA_PKEY_FULL || !reg->attr.full_members_only));
}

static inline bool iba_member_takes(const struct iba_registration *reg,
				    const struct iba_label *label)
{
	return test_bit(label->method, reg->attr.methods) &&
	       iba_registration_covers(reg, label->port_guid) && (!label->sar || reg->attr.sar) &&
	       (label->any_pkey || iba_member_admits(reg, label->pkey));
}

#endif /* _GSI_AGENT_CLAIM_H */
