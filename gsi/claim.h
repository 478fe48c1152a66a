/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Claims. ib_mad gives each method one owner, so all registrations for a class,
 * version and OUI form a group that shares its agents.
 */
#ifndef _GSI_CLAIM_H
#define _GSI_CLAIM_H

#include "service.h"

/**
 * struct iba_group - changed under the registry's mutex
 * @node: in the list of all groups
 * @mgmt_class: the key, with @class_version and @oui
 * @class_version: likewise
 * @oui: likewise
 * @users: members, and former ones whose workers may still pass a request on
 * @members: oldest first; read under RCU
 * @claims: one for each port that it listens on
 */
struct iba_group {
	struct list_head node;
	u8 mgmt_class;
	u8 class_version;
	u32 oui;
	u32 users;
	struct list_head members;
	struct list_head claims;
};

/* Under the registry's mutex. Each does nothing for a registration without a role. */
int iba_group_prepare(struct iba_service *service);
void iba_group_join(struct iba_service *service);
void iba_group_leave(struct iba_service *service);
int iba_claim_port(const struct iba_service *service, struct iba_port *port, u8 *method);
void iba_claims_remove_port(struct iba_port *port);

void iba_group_put(struct iba_group *group);
struct iba_service *iba_group_next(struct iba_group *group, u64 after_id, u64 port_guid,
				   u8 method, bool sar);

static inline bool iba_member_takes(const struct iba_service *service, u64 port_guid, u8 method,
				    bool sar)
{
	return test_bit(method, service->attr.methods) && iba_service_covers(service, port_guid) &&
	       (!sar || service->attr.sar);
}

#endif /* _GSI_CLAIM_H */
