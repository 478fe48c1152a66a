// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Prints what happens on the fabric, as seen from one port: the port's own
 * events, and the notices that the subnet manager reports.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/jhash.h>
#include <linux/module.h>

#include <iba/gsi.h>
#include <iba/wheel.h>

/* A notice is printed this often, and then only counted until it has been quiet. */
#define STORM_PRINTS	10
#define STORM_QUIET_US	(5 * USEC_PER_SEC)

static unsigned long long port_guid;
module_param(port_guid, ullong, 0444);
MODULE_PARM_DESC(port_guid, "The port to watch from, as 0x... (default: the first)");

static IB_HANDLE service;
static struct iba_keyed *recent;

static void print_notice(const struct iba_sa_notice *notice)
{
	u32 issuer = notice->issuer_lid;
	u16 trap = notice->trap;

	if (trap == IBA_SA_TRAP_IN_SERVICE || trap == IBA_SA_TRAP_OUT_OF_SERVICE)
		pr_info("trap %u from lid %u: %pI6c is %s service\n", trap, issuer, &notice->gid,
			trap == IBA_SA_TRAP_IN_SERVICE ? "in" : "out of");
	else if (trap == 128)
		pr_info("trap %u from lid %u: a link of this switch changed\n", trap, issuer);
	else
		pr_info("trap %u from lid %u: %8ph\n", trap, issuer, notice->details);
}

static u64 notice_quiet(u64 key, u32 count, void *context)
{
	if (count > STORM_PRINTS)
		pr_info("trap %u from lid %u is quiet again: %u more were not printed\n",
			(u16)(key >> 48), (u32)(key >> 24) & 0xffffff, count - STORM_PRINTS);
	return 0;
}

/* Registering a key that is present moves its deadline and adds one to its count. */
static void damp_notice(void *context, const struct iba_sa_notice *notice)
{
	/* A LID has 24 bits at most. */
	u64 key = (u64)notice->trap << 48 | (u64)(notice->issuer_lid & 0xffffff) << 24 |
		  jhash(notice->details, notice->details_size, 0) >> 8;

	iba_keyed_register(recent, key, iba_wheel_now() + STORM_QUIET_US, notice_quiet, NULL);
	if (iba_keyed_count(recent, key) <= STORM_PRINTS)
		print_notice(notice);
}

static void print_subscription(void *context, u64 guid, u64 trap, FSTATUS status)
{
	if (status == FSUCCESS)
		pr_info("subscribed\n");
	else
		pr_info("cannot subscribe yet: %s\n", iba_fstatus_msg(status));
}

static void print_event(void *context, enum iba_gsi_event event,
			const struct iba_gsi_port_info *port)
{
	static const char * const names[] = {
		[IBA_GSI_EVENT_PORT_ADDED] = "added",
		[IBA_GSI_EVENT_PORT_REMOVED] = "removed",
		[IBA_GSI_EVENT_PORT_UP] = "up",
		[IBA_GSI_EVENT_PORT_DOWN] = "down",
		[IBA_GSI_EVENT_LID_CHANGE] = "new LID",
		[IBA_GSI_EVENT_SM_CHANGE] = "new subnet manager",
		[IBA_GSI_EVENT_PKEY_CHANGE] = "new P_Keys",
		[IBA_GSI_EVENT_GID_CHANGE] = "new GIDs",
		[IBA_GSI_EVENT_REREGISTER] = "asked to register again",
	};

	pr_info("%s port %u: %s (lid %u, sm lid %u)\n", port->device, port->port_num,
		event < ARRAY_SIZE(names) ? names[event] : "changed", port->lid, port->sm_lid);
}

static void watch_exit(void)
{
	/* That ends the subscription too, and waits for its last notice. */
	iba_gsi_deregister_class(service);
	iba_keyed_destroy(recent);
}
module_exit(watch_exit);

static int __init watch_init(void)
{
	struct iba_gsi_class_attr attr = {
		.mgmt_class = MCLASS_SUBN_ADM,
		.class_version = IB_SUBN_ADM_CLASS_VERSION,
		.port_event = print_event,
	};
	struct iba_gsi_port_info port = {};
	FSTATUS status;
	u32 count = 1;

	iba_gsi_query_ports(&port, sizeof(port), &count);
	attr.port_guid = port_guid ?: port.guid;
	if (iba_gsi_query_port(attr.port_guid, &port, sizeof(port)) != FSUCCESS) {
		pr_err("no such port among %u; port_guid starts with 0x, as in ibstat\n", count);
		return -ENODEV;
	}

	recent = iba_keyed_create(KBUILD_MODNAME, NULL);
	if (!recent)
		return -ENOMEM;
	status = iba_gsi_register_class_ex(&attr, &service) ?:
		 iba_sa_subscribe(service, port.guid, IBA_SA_TRAP_ALL, damp_notice,
				  print_subscription);
	if (status == FSUCCESS)
		return 0;

	pr_err("cannot subscribe: %s\n", iba_fstatus_msg(status));
	watch_exit();
	return status == FBUSY ? -EBUSY : -EIO;
}
module_init(watch_init);

MODULE_DESCRIPTION("iba_gsi sample: print port events and the subnet manager's reports");
MODULE_LICENSE("Dual BSD/GPL");
