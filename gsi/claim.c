// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Claiming methods from ib_mad.
 *
 * An agent's methods cannot be changed, and while one is replaced ib_mad would
 * refuse requests in our name. With an agent for each method, a registration
 * can come and go without disturbing another's.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/rculist.h>

#include "claim.h"
#include "main.h"
#include "recv.h"

/* A group's agents on one port. They only receive. */
struct iba_claim {
	struct list_head node;
	struct iba_group *group;
	struct iba_port *port;
	struct ib_mad_agent *agents[IBA_GSI_METHODS];
};

static LIST_HEAD(groups);

/* The oldest member younger than @after_id that takes a message. Under RCU. */
struct iba_service *iba_group_next(struct iba_group *group, u64 after_id, u64 port_guid,
				   u8 method, bool sar)
{
	struct iba_service *service;

	list_for_each_entry_rcu(service, &group->members, member)
		if (service->id > after_id && iba_member_takes(service, port_guid, method, sar))
			return service;
	return NULL;
}

static void claim_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *unused,
			  struct ib_mad_recv_wc *wc)
{
	struct iba_claim *claim = agent->context;

	iba_recv_unsolicited(claim->port, claim->group, wc);
}

static struct iba_claim *claim_find(const struct iba_group *group, const struct iba_port *port)
{
	struct iba_claim *claim;

	lockdep_assert_held(&iba_registry_mutex);
	list_for_each_entry(claim, &group->claims, node)
		if (claim->port == port)
			return claim;
	return NULL;
}

static struct iba_claim *claim_create(struct iba_group *group, struct iba_port *port)
{
	struct iba_claim *claim = kzalloc(sizeof(*claim), GFP_KERNEL);

	if (!claim)
		return NULL;
	claim->group = group;
	claim->port = port;
	list_add_tail(&claim->node, &group->claims);
	return claim;
}

static int claim_method(struct iba_claim *claim, u8 method)
{
	const struct iba_group *group = claim->group;
	struct ib_mad_reg_req request = {
		.mgmt_class = group->mgmt_class,
		.mgmt_class_version = group->class_version,
		.oui = { group->oui >> 16, (group->oui >> 8) & U8_MAX, group->oui & U8_MAX },
	};
	struct ib_mad_agent *agent;

	if (claim->agents[method])
		return 0;
	__set_bit(method, request.method_mask);
	agent = ib_register_mad_agent(claim->port->device, claim->port->num, IB_QPT_GSI, &request,
				      0, NULL, claim_receive, claim, 0);
	/* All else that ib_mad calls invalid has been checked, so that is a clash. */
	if (IS_ERR(agent))
		return PTR_ERR(agent) == -EINVAL ? -EBUSY : PTR_ERR(agent);
	claim->agents[method] = agent;
	return 0;
}

/* Gives up all but @wanted, and waits for their handlers. Frees a claim that is left empty. */
static void claim_trim(struct iba_claim *claim, const unsigned long *wanted)
{
	unsigned int method;

	for_each_clear_bit(method, wanted, IBA_GSI_METHODS) {
		if (claim->agents[method])
			ib_unregister_mad_agent(claim->agents[method]);
		claim->agents[method] = NULL;
	}
	if (bitmap_empty(wanted, IBA_GSI_METHODS)) {
		list_del(&claim->node);
		kfree(claim);
	}
}

static void group_trim(struct iba_group *group)
{
	DECLARE_BITMAP(wanted, IBA_GSI_METHODS);
	struct iba_claim *claim, *next;
	struct iba_service *service;

	list_for_each_entry_safe(claim, next, &group->claims, node) {
		bitmap_zero(wanted, IBA_GSI_METHODS);
		list_for_each_entry(service, &group->members, member)
			if (iba_service_covers(service, claim->port->guid))
				bitmap_or(wanted, wanted, service->claims, IBA_GSI_METHODS);
		claim_trim(claim, wanted);
	}
}

static void log_failure(const struct iba_service *service, const struct iba_port *port, u8 method,
			int err)
{
	const char *cause = "ib_mad refuses it";

	if (err == -EBUSY)
		cause = "another MAD agent, such as ib_cm, ib_sa or a subnet manager, owns it";
	else if (err == -ENOMEM && service->attr.oui)
		cause = "no memory, or the class has 8 OUIs already";
	else if (err == -ENOMEM)
		cause = "no memory";
	pr_warn_ratelimited("%s wants class 0x%02x version %u method 0x%02x on %s port %u: %s (%pe)\n",
			    service->owner, service->attr.mgmt_class, service->attr.class_version,
			    method, dev_name(&port->device->dev), port->num, cause, ERR_PTR(err));
}

/* Claims all that it can of what @service needs. On failure @method is the first that failed. */
int iba_claim_port(const struct iba_service *service, struct iba_port *port, u8 *method)
{
	struct iba_claim *claim;
	unsigned int wanted;
	int err, first = 0;

	if (!service->group || !iba_service_covers(service, port->guid))
		return 0;
	claim = claim_find(service->group, port) ?: claim_create(service->group, port);

	for_each_set_bit(wanted, service->claims, IBA_GSI_METHODS) {
		err = claim ? claim_method(claim, wanted) : -ENOMEM;
		if (err && !first) {
			first = err;
			*method = wanted;
			log_failure(service, port, wanted, err);
		}
	}
	return first;
}

void iba_claims_remove_port(struct iba_port *port)
{
	DECLARE_BITMAP(none, IBA_GSI_METHODS) = {};
	struct iba_group *group;
	struct iba_claim *claim;

	list_for_each_entry(group, &groups, node) {
		claim = claim_find(group, port);
		if (claim)
			claim_trim(claim, none);
	}
}

static struct iba_group *group_get(const struct iba_gsi_class_attr *attr)
{
	struct iba_group *group;

	lockdep_assert_held(&iba_registry_mutex);
	list_for_each_entry(group, &groups, node) {
		if (group->mgmt_class == attr->mgmt_class &&
		    group->class_version == attr->class_version && group->oui == attr->oui) {
			group->users++;
			return group;
		}
	}

	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return NULL;
	group->mgmt_class = attr->mgmt_class;
	group->class_version = attr->class_version;
	group->oui = attr->oui;
	group->users = 1;
	INIT_LIST_HEAD(&group->members);
	INIT_LIST_HEAD(&group->claims);
	list_add_tail(&group->node, &groups);
	return group;
}

/* With no member it has no agent, so no handler can be looking at it. */
static void group_put_locked(struct iba_group *group)
{
	if (--group->users)
		return;
	list_del(&group->node);
	kfree(group);
}

/* Takes the registry's mutex. @group may be NULL. */
void iba_group_put(struct iba_group *group)
{
	if (!group)
		return;
	mutex_lock(&iba_registry_mutex);
	group_put_locked(group);
	mutex_unlock(&iba_registry_mutex);
}

/* Claims all that @service needs on every port, or changes nothing. */
int iba_group_prepare(struct iba_service *service)
{
	struct iba_port *port;
	u8 method;
	int err;

	if (!service->attr.flags)
		return 0;
	service->group = group_get(&service->attr);
	if (!service->group)
		return -ENOMEM;

	list_for_each_entry(port, &iba_ports, node) {
		err = iba_claim_port(service, port, &method);
		if (err) {
			group_trim(service->group);
			group_put_locked(service->group);
			return err;
		}
	}
	return 0;
}

void iba_group_join(struct iba_service *service)
{
	if (service->group)
		list_add_tail_rcu(&service->member, &service->group->members);
}

void iba_group_leave(struct iba_service *service)
{
	if (!service->group)
		return;
	list_del_rcu(&service->member);
	group_trim(service->group);
}
