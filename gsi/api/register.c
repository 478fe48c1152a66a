// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that register a class, with what they accept and their defaults, and deregistering.
 */
#include <linux/export.h>

#include "gsi/agent/claim.h"
#include "gsi/agent/deliver.h"
#include "gsi/api/calls.h"
#include "gsi/api/status.h"

#define MAX_CLASS_HEADER	128
#define ROLES			(GSI_REGISTER_RESPONDER | GSI_REGISTER_TRAP_PROCESSOR | \
				 GSI_REGISTER_REPORT_PROCESSOR)

static const char *attr_fault(const struct iba_gsi_class_attr *attr)
{
	if (!attr->mgmt_class || attr->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	    attr->mgmt_class >= IBA_CLASSES)
		return "Linux routes only classes 0x02 to 0x4f to general services";
	if (attr->class_version >= IBA_CLASS_VERSIONS)
		return "Linux routes only versions up to 0x82";
	if (attr->flags & ~ROLES)
		return "unknown flags";
	if (attr->flags && !attr->receive)
		return "a role needs a receive callback";
	if (!attr->flags && (attr->at_most_once || attr->pkey))
		return "at_most_once and pkey concern unsolicited messages, so they need a role";
	if ((attr->pkey || attr->full_members_only) && !iba_partition(attr->pkey))
		return "pkey names no partition";
	if (attr->sar && !ib_is_mad_class_rmpp(attr->mgmt_class))
		return "the class has no RMPP, so it cannot be SAR";
	if ((attr->class_header_size && !attr->sar) || attr->class_header_size % 4 ||
	    attr->class_header_size > MAX_CLASS_HEADER)
		return "class_header_size needs SAR, and is a multiple of 4 up to 128";
	if (attr->oui && (attr->oui >> 24 || !iba_class_is_vendor(attr->mgmt_class)))
		return "an OUI has three bytes, and is for classes 0x30 to 0x4f";
	if (!bitmap_empty(attr->methods, IBA_GSI_METHODS) && !GSI_IS_RESPONDER(attr->flags))
		return "only a responder can name methods";
	if (test_bit(MMTHD_TRAP, attr->methods) || test_bit(MMTHD_REPORT, attr->methods) ||
	    test_bit(MMTHD_TRAP_REPRESS, attr->methods))
		return "Trap, Report and TrapRepress are not a responder's methods";
	return NULL;
}

static void attr_complete(struct iba_gsi_class_attr *attr)
{
	attr->pkey = iba_partition(attr->pkey);
	if (iba_class_is_vendor(attr->mgmt_class) && !attr->oui)
		attr->oui = READ_ONCE(iba_default_oui);
	if (attr->sar && !attr->class_header_size)
		attr->class_header_size = iba_class_data_offset(attr->mgmt_class, attr->oui) -
					  RMPP_GS_HDRSIZE;

	if (GSI_IS_RESPONDER(attr->flags) && bitmap_empty(attr->methods, IBA_GSI_METHODS))
		bitmap_fill(attr->methods, IBA_GSI_METHODS);
	__clear_bit(MMTHD_TRAP_REPRESS, attr->methods);
	__assign_bit(MMTHD_TRAP, attr->methods, GSI_IS_TRAP_PROCESSOR(attr->flags));
	__assign_bit(MMTHD_REPORT, attr->methods, GSI_IS_REPORT_PROCESSOR(attr->flags));
}

/* @attr is valid and complete. */
static int register_checked(const struct iba_gsi_class_attr *attr, const char *owner,
			    IB_HANDLE *service)
{
	struct iba_registration *reg;
	IB_HANDLE handle;
	int err;

	err = iba_handle_alloc(IBA_HANDLE_REGISTRATION, NULL, &handle);
	if (err)
		return err;
	reg = iba_registration_create(attr, owner, handle);
	if (!reg) {
		err = -ENOMEM;
		goto remove_handle;
	}

	mutex_lock(&iba_registry_mutex);
	err = iba_group_prepare(reg);
	if (!err) {
		/* The consumer has its handle before any callback can want it. */
		*service = handle;
		iba_handle_publish(handle, IBA_HANDLE_REGISTRATION, reg);
		iba_registration_start(reg);
	}
	mutex_unlock(&iba_registry_mutex);
	if (!err)
		return 0;

	iba_registration_free(reg);
remove_handle:
	iba_handle_remove(handle, IBA_HANDLE_REGISTRATION);
	return err;
}

static FSTATUS register_class(struct iba_gsi_class_attr *attr, unsigned long caller,
			      IB_HANDLE *service)
{
	char owner[sizeof_field(struct iba_owner, name)], ports[24] = "all ports";
	const char *fault = service ? attr_fault(attr) : "nowhere to store the handle";

	might_sleep();
	snprintf(owner, sizeof(owner), "%ps", (void *)caller);
	if (fault) {
		if (attr->port_guid)
			snprintf(ports, sizeof(ports), "port %016llx", attr->port_guid);
		pr_warn_ratelimited("%s cannot register class 0x%02x version %u on %s: %s\n", owner,
				    attr->mgmt_class, attr->class_version, ports, fault);
		return FINVALID_PARAMETER;
	}
	attr_complete(attr);
	return iba_fstatus_from_errno(register_checked(attr, owner, service));
}

/**
 * iba_gsi_register_class() - register for a class on every port, present or to come
 * @mgmt_class: 0x02 to 0x4f. From 0x30 it listens on the module parameter oui.
 * @class_version: up to 0x82
 * @flags: the roles. With none it gets only the responses to its own requests.
 * @sar: have the module segment and reassemble, in a class that has RMPP
 * @context: the first argument of both callbacks
 * @send_done: gets each posted list back; NULL has the module put it
 * @receive: gets each message; may be NULL if there is no role
 * @service: receives the handle, before any callback runs
 *
 * A class may have many registrations. One's callbacks are serial, run in process
 * context, and may sleep and post.
 *
 * Context: Sleeps.
 * Return: %FSUCCESS; %FBUSY if another MAD agent owns a method that the roles need;
 * %FINVALID_PARAMETER or %FINSUFFICIENT_RESOURCES. The kernel log has the cause.
 */
FSTATUS iba_gsi_register_class(uint8 mgmt_class, uint8 class_version,
			       GSI_REGISTRATION_FLAGS flags, boolean sar, void *context,
			       GSI_SEND_COMPLETION_CALLBACK *send_done,
			       GSI_RECEIVE_CALLBACK *receive, IB_HANDLE *service)
{
	struct iba_gsi_class_attr attr = {
		.flags = flags,
		.mgmt_class = mgmt_class,
		.class_version = class_version,
		.sar = sar,
		.context = context,
		.send_done = send_done,
		.receive = receive,
	};

	return register_class(&attr, _RET_IP_, service);
}
EXPORT_SYMBOL(iba_gsi_register_class);

/**
 * iba_gsi_register_class_ex() - register for a class, with more to choose
 * @attr: what to register; copied
 * @service: receives the handle, before any callback runs
 *
 * A SAR responder that names Set also takes Get from other MAD agents, because the
 * ACKs of its responses come with that method.
 *
 * Context: Sleeps.
 * Return: As iba_gsi_register_class().
 */
FSTATUS iba_gsi_register_class_ex(const struct iba_gsi_class_attr *attr, IB_HANDLE *service)
{
	struct iba_gsi_class_attr copy;

	if (!attr)
		return FINVALID_PARAMETER;
	copy = *attr;
	return register_class(&copy, _RET_IP_, service);
}
EXPORT_SYMBOL(iba_gsi_register_class_ex);

/**
 * iba_gsi_flush() - let what a registration has under way finish
 * @service: the registration
 * @timeout_ms: how long to wait at most
 *
 * Waits until every query and post has had its callback, those that such callbacks
 * start included, and every reply has left. Call it before deregistering, which would
 * cancel them. It does not wait for the response to a post, since none need come.
 *
 * Context: Sleeps. Hold no lock that a callback takes.
 * Return: %FSUCCESS; %FTIMEOUT; %FCANCELED at a fatal signal; %FINVALID_PARAMETER; or
 * %FINVALID_STATE from inside a callback.
 */
FSTATUS iba_gsi_flush(IB_HANDLE service, u32 timeout_ms)
{
	struct iba_registration *reg;
	int err;

	might_sleep();
	if (iba_worker_is_current()) {
		pr_warn_ratelimited("a registration cannot be flushed from a GSI callback\n");
		return FINVALID_STATE;
	}

	rcu_read_lock();
	reg = iba_registration_lookup(service);
	if (reg)
		iba_registration_get(reg);
	rcu_read_unlock();
	if (!reg)
		return FINVALID_PARAMETER;

	err = iba_registration_flush(reg, timeout_ms);
	iba_registration_put(reg);
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_flush);

/**
 * iba_gsi_deregister_class() - end a registration
 * @service: the registration
 *
 * Its queries and unsent posts end with %FCANCELED, and requests that it has not
 * seen go to the next responder. On return every post and query has had its
 * callback, and none runs again. Its pools, and datagrams that it holds, stay.
 * To let the queries and posts finish instead, call iba_gsi_flush() first.
 *
 * Context: Sleeps. Hold no lock that a callback takes.
 * Return: %FSUCCESS, %FINVALID_PARAMETER, or %FINVALID_STATE from inside a callback.
 */
FSTATUS iba_gsi_deregister_class(IB_HANDLE service)
{
	struct iba_registration *reg;

	might_sleep();
	/* It would wait for itself, or for a registration that waits for it. */
	if (iba_worker_is_current()) {
		pr_warn_ratelimited("a registration cannot be ended from a GSI callback\n");
		return FINVALID_STATE;
	}

	mutex_lock(&iba_registry_mutex);
	/* A handle that is only reserved is not found, and is its registration's to remove. */
	reg = iba_registration_lookup(service);
	if (reg) {
		iba_handle_remove(service, IBA_HANDLE_REGISTRATION);
		iba_registration_stop(reg);
	}
	mutex_unlock(&iba_registry_mutex);
	if (!reg)
		return FINVALID_PARAMETER;

	iba_registration_drain(reg);
	iba_registration_free(reg);
	return FSUCCESS;
}
EXPORT_SYMBOL(iba_gsi_deregister_class);

/* Every consumer is unloaded, so whatever is still registered must not be called. */
void iba_registrations_exit(void)
{
	struct iba_registration *reg, *next;

	list_for_each_entry_safe(reg, next, &iba_registrations, node) {
		pr_warn("ending a registration that %s left behind\n", reg->owner.name);
		WRITE_ONCE(reg->orphaned, true);
		iba_gsi_deregister_class(reg->handle);
	}
}
