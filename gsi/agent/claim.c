// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Claiming methods from ib_mad.
 *
 * An agent's methods cannot be changed, and while one is replaced ib_mad would
 * refuse requests in our name. With an agent for each method, a registration
 * can come and go without disturbing another's.
 */
#include <linux/rculist.h>

#include "gsi/agent/claim.h"
#include "gsi/link/driver.h"
#include "gsi/link/mad.h"

/* A group's agents on one port. They only receive. */
struct iba_claim {
	struct list_head node;
	struct iba_group *group;
	struct iba_port *port;
	struct ib_mad_agent *agents[IBA_GSI_METHODS];
};

static struct hlist_head groups[IBA_CLASSES];

static struct iba_group *group_find(u8 mgmt_class, u8 class_version, u32 oui)
{
	struct iba_group *group;

	hlist_for_each_entry_rcu(group, &groups[mgmt_class], node,
				 lockdep_is_held(&iba_registry_mutex))
		if (group->class_version == class_version && group->oui == oui)
			return group;
	return NULL;
}

/* The group that an unsolicited packet is for, or NULL. Under RCU. */
struct iba_group *iba_group_find(const struct iba_head *head)
{
	u8 mgmt_class = head->mad.mgmt_class;
	u32 oui = iba_head_oui(head);

	if (mgmt_class >= IBA_CLASSES)
		return NULL;
	return group_find(mgmt_class, head->mad.class_version,
			  iba_class_is_vendor(mgmt_class) ? oui : 0);
}

/* The oldest member younger than @after_id that takes a message. Under RCU; @group may be NULL. */
struct iba_registration *iba_group_next(struct iba_group *group, u64 after_id,
					const struct iba_label *label)
{
	struct iba_registration *reg;

	if (!group)
		return NULL;
	list_for_each_entry_rcu(reg, &group->members, member)
		if (reg->id > after_id && iba_member_takes(reg, label))
			return reg;
	return NULL;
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
	struct ib_mad_agent *agent;

	if (claim->agents[method])
		return 0;
	agent = iba_mad_claim(claim->port, group->mgmt_class, group->class_version, group->oui,
			      method);
	if (IS_ERR(agent))
		return PTR_ERR(agent);
	claim->agents[method] = agent;
	return 0;
}

/* Gives up all but @wanted, and waits for their handlers. Frees a claim that is left empty. */
static void claim_trim(struct iba_claim *claim, const unsigned long *wanted)
{
	unsigned int method;

	for_each_clear_bit(method, wanted, IBA_GSI_METHODS) {
		if (claim->agents[method])
			iba_mad_unclaim(claim->agents[method]);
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
	struct iba_registration *reg;

	list_for_each_entry_safe(claim, next, &group->claims, node) {
		bitmap_zero(wanted, IBA_GSI_METHODS);
		list_for_each_entry(reg, &group->members, member)
			if (iba_registration_covers(reg, claim->port->guid))
				bitmap_or(wanted, wanted, reg->owned, IBA_GSI_METHODS);
		claim_trim(claim, wanted);
	}
}

static void log_failure(const struct iba_registration *reg, const struct iba_port *port, u8 method,
			int err)
{
	const char *cause = "ib_mad refuses it";

	if (err == -EBUSY)
		cause = "another MAD agent, such as ib_cm, ib_sa or a subnet manager, owns it";
	else if (err == -ENOMEM && reg->attr.oui)
		cause = "no memory, or the class has 8 OUIs already";
	else if (err == -ENOMEM)
		cause = "no memory";
	pr_warn_ratelimited("%s wants class 0x%02x version %u method 0x%02x on %s port %u: %s (%pe)\n",
			    reg->owner.name, reg->attr.mgmt_class, reg->attr.class_version,
			    method, port->info.device, port->num, cause, ERR_PTR(err));
}

/* ib_mad grants such a claim, and then nothing comes. */
static void log_withheld(const struct iba_registration *reg, const struct iba_port *port)
{
	unsigned int method = MMTHD_GET;
	const char *why;

	for_each_set_bit_from(method, reg->attr.methods, IBA_GSI_METHODS) {
		why = iba_driver_withholds(port, reg->attr.mgmt_class, method);
		if (!why)
			continue;
		pr_warn_ratelimited("%s will not get class 0x%02x method 0x%02x on %s port %u: %s\n",
				    reg->owner.name, reg->attr.mgmt_class, method,
				    port->info.device, port->num, why);
		return;
	}
}

/* Claims all that it can of what @reg needs. On failure @method is the first that failed. */
int iba_claim_port(const struct iba_registration *reg, struct iba_port *port, u8 *method)
{
	struct iba_claim *claim;
	unsigned int wanted;
	int err, first = 0;

	if (!reg->group || !iba_registration_covers(reg, port->guid))
		return 0;
	claim = claim_find(reg->group, port) ?: claim_create(reg->group, port);

	for_each_set_bit(wanted, reg->owned, IBA_GSI_METHODS) {
		err = claim ? claim_method(claim, wanted) : -ENOMEM;
		if (err && !first) {
			first = err;
			*method = wanted;
			log_failure(reg, port, wanted, err);
		}
	}
	if (!first)
		log_withheld(reg, port);
	return first;
}

void iba_claims_remove_port(struct iba_port *port)
{
	DECLARE_BITMAP(none, IBA_GSI_METHODS) = {};
	struct iba_group *group;
	struct iba_claim *claim;
	unsigned int mgmt_class;

	for (mgmt_class = 0; mgmt_class < IBA_CLASSES; mgmt_class++) {
		hlist_for_each_entry(group, &groups[mgmt_class], node) {
			claim = claim_find(group, port);
			if (claim)
				claim_trim(claim, none);
		}
	}
}

static struct iba_group *group_get(const struct iba_gsi_class_attr *attr)
{
	struct iba_group *group = group_find(attr->mgmt_class, attr->class_version, attr->oui);

	if (group) {
		group->users++;
		return group;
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
	hlist_add_head_rcu(&group->node, &groups[group->mgmt_class]);
	return group;
}

static void group_put_locked(struct iba_group *group)
{
	if (--group->users)
		return;
	hlist_del_rcu(&group->node);
	kfree_rcu(group, rcu);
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

/* Claims all that @reg needs on every port, or changes nothing. */
int iba_group_prepare(struct iba_registration *reg)
{
	struct iba_port *port;
	u8 method;
	int err;

	if (!reg->attr.flags)
		return 0;
	reg->group = group_get(&reg->attr);
	if (!reg->group)
		return -ENOMEM;

	list_for_each_entry(port, &iba_ports, node) {
		err = iba_claim_port(reg, port, &method);
		if (err) {
			group_trim(reg->group);
			group_put_locked(reg->group);
			return err;
		}
	}
	return 0;
}

void iba_group_join(struct iba_registration *reg)
{
	if (reg->group)
		list_add_tail_rcu(&reg->member, &reg->group->members);
}

void iba_group_leave(struct iba_registration *reg)
{
	if (!reg->group)
		return;
	list_del_rcu(&reg->member);
	group_trim(reg->group);
}
