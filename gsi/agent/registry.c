// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The list of registrations: the life of each, and what it is told of ports and errors.
 */
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include <iba/eq.h>

#include "gsi/agent/claim.h"
#include "gsi/agent/deliver.h"
#include "gsi/agent/reply.h"
#include "gsi/base/wait.h"
#include "gsi/base/workers.h"
#include "gsi/xact/flow.h"

LIST_HEAD(iba_registrations);
void (*iba_registration_detach)(struct iba_registration *reg);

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
	if (!left) {
		iba_inbox_exit(&reg->inbox);
		kfree(reg);
	} else if (left < limit && left + (long)bytes >= limit) {
		queue_work(iba_core_wq, &resume_work);
	}
}

/* These keep its memory, and nothing else of it, as a datagram of one byte would. */
void iba_registration_get(struct iba_registration *reg)
{
	atomic_long_inc(&reg->owner.bytes);
}

void iba_registration_put(struct iba_registration *reg)
{
	reg_release(&reg->owner.account, 1);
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
	.respond = iba_worker_respond,
	.offer = iba_deliver_reassembled,
	.repeated = iba_deliver_repeated,
	.report = reg_report,
};

static void reg_notify(struct iba_registration *reg, const struct iba_port *port,
		       enum iba_gsi_event event)
{
	/* Whoever changes the port's info holds it too. */
	lockdep_assert_held(&iba_registry_mutex);
	if (!iba_registration_covers(reg, port->guid))
		return;
	if (reg->attr.eq)
		iba_eq_write(reg->attr.eq, event, 0, &port->info, sizeof(port->info));
	if (reg->attr.port_event)
		iba_news_add(reg, event, &port->info);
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
	/*
	 * The priority is that of the receive handlers, which would otherwise starve the
	 * callbacks that they feed. The two then share threads, and often need no switch.
	 */
	reg->wq = alloc_ordered_workqueue("iba_gsi_0x%02x", WQ_HIGHPRI, attr->mgmt_class);
	if (!reg->wq) {
		kfree(reg);
		return NULL;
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
	init_waitqueue_head(&reg->idle);
	iba_inbox_init(&reg->inbox, &reg->owner);
	iba_once_init(reg);
	mutex_init(&reg->news_mutex);
	INIT_LIST_HEAD(&reg->news);
	INIT_WORK(&reg->work, iba_worker_run);
	init_completion(&reg->drained);
	if (attr->eq)
		iba_eq_get(attr->eq);
	return reg;
}

/* Destroying a workqueue flushes it, which one that reclaims memory may not do. */
static void reg_reap(struct work_struct *work)
{
	struct iba_registration *reg = container_of(work, struct iba_registration, reap);

	destroy_workqueue(reg->wq);
	iba_registration_put(reg);
}

/* It was never started, or has been drained. */
void iba_registration_free(struct iba_registration *reg)
{
	iba_eq_put(reg->attr.eq);
	INIT_WORK(&reg->reap, reg_reap);
	queue_work(iba_core_wq, &reg->reap);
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

	if (reg->attached)
		iba_registration_detach(reg);

	/*
	 * Without the mutex, which a callback may want. flush_work() would be forbidden in a
	 * worker that reclaims memory, and could not be frozen; lockdep is told all the same.
	 */
	iba_timer_cancel_sync(&reg->served_timer);
	lock_map_acquire(&reg->work.lockdep_map);
	lock_map_release(&reg->work.lockdep_map);
	/* Pairs with iba_worker_run(). */
	smp_store_release(&reg->closed, true);
	iba_registration_wake(reg);
	iba_wait(&reg->drained);

	if (reg->attr.at_most_once)
		iba_once_forget_all(reg);
	/* The worker needed the group, to pass queued requests on. */
	iba_group_put(reg->group);
}

/* Waits until it has no call under way. Returns 0, -ETIMEDOUT, or -ERESTARTSYS. */
int iba_registration_flush(struct iba_registration *reg, u32 timeout_ms)
{
	/* The present jiffy is partly gone, so add one. */
	long left = msecs_to_jiffies(timeout_ms) + !!timeout_ms;
	DEFINE_WAIT(wait);
	int err;

	for (;;) {
		prepare_to_wait(&reg->idle, &wait, IBA_TASK_WAITING);
		if (!atomic_read_acquire(&reg->calls))
			err = 0;
		else if (fatal_signal_pending(current))
			err = -ERESTARTSYS;
		else
			err = left ? -EAGAIN : -ETIMEDOUT;
		if (err != -EAGAIN)
			break;
		left = schedule_timeout(left);
	}
	finish_wait(&reg->idle, &wait);
	return err;
}
