// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a registration, and what its event queue is told.
 */
#include <linux/rculist.h>

#include <iba/eq.h>

#include "gsi/agent/claim.h"
#include "gsi/agent/deliver.h"
#include "gsi/base/workers.h"
#include "gsi/xact/flow.h"

LIST_HEAD(iba_registrations);

static void resume_throttled(struct work_struct *work)
{
	struct iba_port *port;

	rcu_read_lock();
	list_for_each_entry_rcu(port, &iba_ports, node) {
		iba_port_lock(port);
		iba_flows_unthrottle(iba_transport(port));
		iba_port_send_and_unlock(port);
	}
	rcu_read_unlock();
}

static DECLARE_WORK(resume_work, resume_throttled);

static void reg_release(struct iba_pool_account *account, size_t bytes)
{
	struct iba_registration *reg =
		container_of(account, struct iba_registration, owner.account);
	long left = atomic_long_sub_return(bytes, &reg->owner.bytes), limit = iba_throttle_bytes();

	/* Unless that was the last of it, another put may have freed the registration by now. */
	if (!left)
		kfree(reg);
	else if (left < limit && left + (long)bytes >= limit)
		queue_work(iba_core_wq, &resume_work);
}

static void reg_report(const struct iba_owner *owner, const struct iba_report *report)
{
	const struct iba_registration *reg = iba_registration_of(owner);
	const struct iba_eq_error error = {
		.source = reg->handle,
		.context = reg->attr.context,
		.data = report->port_guid,
		.error = report->err,
		.provider_error = report->rmpp_status,
	};
	const struct iba_gsi_error detail = {
		.tid = report->tid,
		.peer_gid = iba_gid_to_host(&report->dest.gid),
		.peer_lid = report->dest.lid,
		.kind = report->kind,
		.method = report->method,
	};

	if (reg->attr.eq)
		iba_eq_write_error(reg->attr.eq, &error, &detail, sizeof(detail));
}

static const struct iba_owner_ops owner_ops = {
	.respond = iba_deliver_response,
	.offer = iba_deliver_reassembled,
	.report = reg_report,
};

static void reg_notify(const struct iba_registration *reg, const struct iba_port *port,
		       enum iba_gsi_event event)
{
	/* Whoever changes the port's info holds it too. */
	lockdep_assert_held(&iba_registry_mutex);
	if (reg->attr.eq && iba_registration_covers(reg, port->guid))
		iba_eq_write(reg->attr.eq, event, 0, &port->info, sizeof(port->info));
}

void iba_registrations_notify(struct iba_port *port, enum iba_gsi_event event)
{
	struct iba_registration *reg;

	list_for_each_entry(reg, &iba_registrations, node)
		reg_notify(reg, port, event);
}

/* A registration cannot be refused after the fact. It does without what it cannot get. */
void iba_registrations_add_port(struct iba_port *port)
{
	struct iba_report report = { .kind = IBA_GSI_ERROR_CLAIM, .port_guid = port->guid };
	struct iba_registration *reg;

	list_for_each_entry(reg, &iba_registrations, node) {
		report.err = iba_claim_port(reg, port, &report.method);
		reg_notify(reg, port, IBA_GSI_EVENT_PORT_ADDED);
		if (report.err)
			reg_report(&reg->owner, &report);
	}
}

void iba_registrations_remove_port(struct iba_port *port)
{
	iba_claims_remove_port(port);
	iba_registrations_notify(port, IBA_GSI_EVENT_PORT_REMOVED);
}

/* @attr is valid and complete. Returns NULL without memory. */
struct iba_registration *iba_registration_create(const struct iba_gsi_class_attr *attr,
						 const char *name, IB_HANDLE handle)
{
	struct iba_registration *reg = kzalloc(sizeof(*reg), GFP_KERNEL);

	if (!reg)
		return NULL;
	if (attr->flags) {
		reg->ring = kvmalloc_array(IBA_UNSOLICITED_MAX, sizeof(u64), GFP_KERNEL);
		if (!reg->ring) {
			kfree(reg);
			return NULL;
		}
		iba_fifo_init_recv(&reg->ring_out, reg->ring,
				   IBA_UNSOLICITED_MAX * sizeof(u64), IBA_UNSOLICITED_MAX);
		iba_fifo_init_send(&reg->ring_in, reg->ring, IBA_UNSOLICITED_MAX);
	}

	reg->attr = *attr;
	bitmap_copy(reg->owned, attr->methods, IBA_GSI_METHODS);
	/* A Set is answered by a GetResp, whose ACKs look like a Get. */
	if (attr->sar && test_bit(MMTHD_SET, attr->methods))
		__set_bit(MMTHD_GET, reg->owned);
	reg->handle = handle;
	reg->owner.ops = &owner_ops;
	reg->owner.mgmt_class = attr->mgmt_class;
	reg->owner.class_header_size = attr->class_header_size;
	reg->owner.sar = attr->sar;
	strscpy(reg->owner.name, name, sizeof(reg->owner.name));
	reg->owner.account.release = reg_release;
	atomic_long_set(&reg->owner.bytes, 1);
	INIT_WORK(&reg->work, iba_deliver_work);
	if (attr->eq)
		iba_eq_get(attr->eq);
	return reg;
}

/* It was never started, or has been drained. */
void iba_registration_free(struct iba_registration *reg)
{
	iba_eq_put(reg->attr.eq);
	kvfree(reg->ring);
	reg_release(&reg->owner.account, 1);
}

/* After iba_group_prepare(), in the same hold of the mutex. Callbacks can run from here on. */
void iba_registration_start(struct iba_registration *reg)
{
	static u64 last_id;
	struct iba_port *port;

	lockdep_assert_held(&iba_registry_mutex);
	reg->id = ++last_id;
	list_add_tail(&reg->node, &iba_registrations);
	list_for_each_entry(port, &iba_ports, node)
		reg_notify(reg, port, IBA_GSI_EVENT_PORT_ADDED);
	iba_group_join(reg);
}

/* Its handle is gone. This hides it from what arrives too. */
void iba_registration_stop(struct iba_registration *reg)
{
	lockdep_assert_held(&iba_registry_mutex);
	list_del(&reg->node);
	iba_group_leave(reg);
	WRITE_ONCE(reg->leaving, true);
}

/* Ends all that a stopped registration has under way, and waits for its last callback. */
void iba_registration_drain(struct iba_registration *reg)
{
	struct iba_port *port;

	/* After this no post, query or unsolicited message is on its way in. */
	synchronize_rcu();

	/* After this all that it had under way is in its worker's queues. */
	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node)
		iba_transport_cancel(iba_transport(port), &reg->owner);
	mutex_unlock(&iba_registry_mutex);

	/* Without the mutex, which a callback may want. Nothing queues the work again. */
	flush_work(&reg->work);
	/* The worker needed the group, to pass queued requests on. */
	iba_group_put(reg->group);
}
