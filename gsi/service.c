// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Registering and deregistering, and a registration's event queue.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <iba/eq.h>

#include "claim.h"
#include "deliver.h"
#include "flow.h"
#include "main.h"
#include "port.h"
#include "service.h"
#include "transfer.h"

LIST_HEAD(iba_services);

static void resume_throttled(struct work_struct *work)
{
	struct iba_port *port;

	rcu_read_lock();
	list_for_each_entry_rcu(port, &iba_ports, node) {
		iba_port_lock(port);
		iba_sched_resume_all(&port->sched.held);
		iba_port_unlock(port);
	}
	rcu_read_unlock();
}

static DECLARE_WORK(resume_work, resume_throttled);

static void service_release(struct iba_pool_account *account, size_t bytes)
{
	struct iba_service *service = container_of(account, struct iba_service, account);
	long left = atomic_long_sub_return(bytes, &service->bytes), limit = iba_throttle_bytes();

	/* Unless that was the last of it, another put may have freed the service by now. */
	if (!left)
		kfree(service);
	else if (left < limit && left + (long)bytes >= limit)
		queue_work(iba_core_wq, &resume_work);
}

/* The caller holds a port's lock, which deregistering takes before it waits for the worker. */
void iba_service_queue(struct iba_service *service, struct iba_event *event, iba_event_fn *run)
{
	event->run = run;
	if (llist_add(&event->node, &service->events))
		queue_work(iba_callback_wq, &service->work);
}

void iba_service_report(const struct iba_service *service, const struct iba_report *report)
{
	const struct iba_eq_error error = {
		.source = service->handle,
		.context = service->attr.context,
		.data = report->port_guid,
		.error = report->err,
		.provider_error = report->rmpp_status,
	};
	const struct iba_gsi_error detail = {
		.tid = report->tid,
		.peer_gid = iba_gid_to_host(&report->peer.gid),
		.peer_lid = report->peer.lid,
		.kind = report->kind,
		.method = report->method,
	};

	if (service->attr.eq)
		iba_eq_write_error(service->attr.eq, &error, &detail, sizeof(detail));
}

static void service_notify(const struct iba_service *service, const struct iba_port *port,
			   enum iba_gsi_event event)
{
	/* Whoever changes the port's info holds it too. */
	lockdep_assert_held(&iba_registry_mutex);
	if (service->attr.eq && iba_service_covers(service, port->guid))
		iba_eq_write(service->attr.eq, event, 0, &port->info, sizeof(port->info));
}

void iba_services_notify(struct iba_port *port, enum iba_gsi_event event)
{
	struct iba_service *service;

	list_for_each_entry(service, &iba_services, node)
		service_notify(service, port, event);
}

/* A registration cannot be refused after the fact. It does without what it cannot get. */
void iba_services_add_port(struct iba_port *port)
{
	struct iba_report report = { .kind = IBA_GSI_ERROR_CLAIM, .port_guid = port->guid };
	struct iba_service *service;

	list_for_each_entry(service, &iba_services, node) {
		report.err = iba_claim_port(service, port, &report.method);
		service_notify(service, port, IBA_GSI_EVENT_PORT_ADDED);
		if (report.err)
			iba_service_report(service, &report);
	}
}

void iba_services_remove_port(struct iba_port *port)
{
	iba_claims_remove_port(port);
	iba_services_notify(port, IBA_GSI_EVENT_PORT_REMOVED);
}

static struct iba_service *service_alloc(const struct iba_gsi_class_attr *attr, const char *owner)
{
	struct iba_service *service = kzalloc(sizeof(*service), GFP_KERNEL);

	if (!service)
		return NULL;
	if (attr->flags) {
		service->ring = kvmalloc_array(IBA_UNSOLICITED_MAX, sizeof(u64), GFP_KERNEL);
		if (!service->ring) {
			kfree(service);
			return NULL;
		}
		iba_fifo_init_recv(&service->ring_out, service->ring,
				   IBA_UNSOLICITED_MAX * sizeof(u64), IBA_UNSOLICITED_MAX);
		iba_fifo_init_send(&service->ring_in, service->ring, IBA_UNSOLICITED_MAX);
	}

	service->attr = *attr;
	bitmap_copy(service->claims, attr->methods, IBA_GSI_METHODS);
	/* A Set is answered by a GetResp, whose ACKs look like a Get. */
	if (attr->sar && test_bit(MMTHD_SET, attr->methods))
		__set_bit(MMTHD_GET, service->claims);
	strscpy(service->owner, owner, sizeof(service->owner));
	service->account.release = service_release;
	atomic_long_set(&service->bytes, 1);
	INIT_WORK(&service->work, iba_deliver_work);
	if (attr->eq)
		iba_eq_get(attr->eq);
	return service;
}

static void service_free(struct iba_service *service)
{
	iba_eq_put(service->attr.eq);
	kvfree(service->ring);
	service_release(&service->account, 1);
}

static int service_enlist(struct iba_service *service, IB_HANDLE *handle)
{
	static u64 last_id;
	struct iba_port *port;
	int err;

	lockdep_assert_held(&iba_registry_mutex);
	err = iba_group_prepare(service);
	if (err)
		return err;

	/* The consumer has its handle before any callback can want it. */
	service->id = ++last_id;
	*handle = service->handle;
	iba_handle_publish(service->handle, IBA_HANDLE_SERVICE, service);
	list_add_tail(&service->node, &iba_services);
	list_for_each_entry(port, &iba_ports, node)
		service_notify(service, port, IBA_GSI_EVENT_PORT_ADDED);
	iba_group_join(service);
	return 0;
}

/* @attr is valid and complete. */
int iba_service_register(const struct iba_gsi_class_attr *attr, const char *owner,
			 IB_HANDLE *handle)
{
	struct iba_service *service = service_alloc(attr, owner);
	int err;

	if (!service)
		return -ENOMEM;
	err = iba_handle_alloc(IBA_HANDLE_SERVICE, NULL, &service->handle);
	if (err)
		goto free_service;

	mutex_lock(&iba_registry_mutex);
	err = service_enlist(service, handle);
	mutex_unlock(&iba_registry_mutex);
	if (!err)
		return 0;

	iba_handle_remove(service->handle, IBA_HANDLE_SERVICE);
free_service:
	service_free(service);
	return err;
}

static struct iba_service *service_unpublish(IB_HANDLE handle)
{
	struct iba_service *service = NULL;

	mutex_lock(&iba_registry_mutex);
	/* A handle that is only reserved is its registration's to remove. */
	if (iba_service_lookup(handle)) {
		service = iba_handle_remove(handle, IBA_HANDLE_SERVICE);
		list_del(&service->node);
		iba_group_leave(service);
		WRITE_ONCE(service->leaving, true);
	}
	mutex_unlock(&iba_registry_mutex);
	return service;
}

static void service_cancel(struct iba_service *service)
{
	struct iba_port *port;

	mutex_lock(&iba_registry_mutex);
	list_for_each_entry(port, &iba_ports, node) {
		iba_port_lock(port);
		iba_flows_cancel(port, service, -ECANCELED);
		iba_rx_cancel(port, service);
		iba_port_unlock(port);
	}
	mutex_unlock(&iba_registry_mutex);
}

int iba_service_deregister(IB_HANDLE handle)
{
	struct iba_service *service;

	/* It would wait for itself, or for a registration that waits for it. */
	if (iba_deliver_in_callback()) {
		pr_warn_ratelimited("a registration cannot be ended from a GSI callback\n");
		return -EDEADLK;
	}
	service = service_unpublish(handle);
	if (!service)
		return -EINVAL;

	/* After this no post, query or unsolicited message is on its way in. */
	synchronize_rcu();
	/* After this all that it had under way is in its worker's queues. */
	service_cancel(service);
	/* Without the mutex, which a callback may want. Nothing queues the work again. */
	flush_work(&service->work);

	/* The worker needed the group, to pass queued requests on. */
	iba_group_put(service->group);
	service_free(service);
	return 0;
}

/* Every consumer is unloaded, so whatever is still registered must not be called. */
void iba_services_exit(void)
{
	struct iba_service *service;

	while ((service = list_first_entry_or_null(&iba_services, struct iba_service, node))) {
		pr_warn("ending a registration that %s left behind\n", service->owner);
		WRITE_ONCE(service->orphaned, true);
		iba_service_deregister(service->handle);
	}
}
