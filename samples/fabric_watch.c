// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Prints what happens on the fabric, as seen from one port: the port's own
 * events, and the notices that the subnet manager reports.
 *
 * An Omni-Path port must use that fabric's own formats: opa-fm accepts a
 * subscription in InfiniBand's, but then sends no Report.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/jhash.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/task.h>

#include <iba/eq.h>
#include <iba/gsi.h>
#include <iba/wheel.h>

/* A notice is printed this often, and then only counted until it has been quiet. */
#define STORM_PRINTS	10
#define STORM_QUIET_US	(5 * USEC_PER_SEC)
/* Events come in bunches: wait for the last before subscribing. */
#define SETTLE_MS	200
#define REPLIES		256

static unsigned long long port_guid;
module_param(port_guid, ullong, 0444);
MODULE_PARM_DESC(port_guid, "The port to watch from, as 0x... (default: the first)");

struct inform_info {
	u8 gid[16];
	__be16 lid_begin;
	__be16 lid_end;
	__be16 reserved;
	u8 is_generic;
	u8 subscribe;
	__be16 type;
	__be16 trap;
	__be32 qpn_response_time;
	__be32 producer;
};

struct opa_inform_info {
	u8 gid[16];
	__be32 lid_begin;
	__be32 lid_end;
	u8 is_generic;
	u8 subscribe;
	__be16 type;
	__be16 reserved;
	__be16 trap;
	__be32 qpn_response_time;
	__be32 producer;
};

struct opa_notice {
	__be32 type_producer;
	__be16 trap;
	__be16 toggle_count;
	__be32 issuer_lid;
	__be32 reserved;
	u8 issuer_gid[16];
	u8 details[64];
};

/* What the two formats of a notice have in common. */
struct notice {
	u16 trap;
	u32 issuer;
	const u8 *details;
	size_t details_size;
	const u8 *gid;		/* of traps 64 and 65 */
};

static bool omni_path;
static IB_HANDLE service, replies;
static struct iba_keyed *recent;
static struct iba_eq *events;
static struct task_struct *thread;

static struct notice read_notice(const void *data)
{
	const struct ib_mad_notice_attr *ib = data;
	const struct opa_notice *opa = data;

	if (omni_path)
		return (struct notice){
			.trap = be16_to_cpu(opa->trap),
			.issuer = be32_to_cpu(opa->issuer_lid),
			.details = opa->details,
			.details_size = sizeof(opa->details),
			.gid = opa->details,
		};
	return (struct notice){
		.trap = be16_to_cpu(ib->trap_num),
		.issuer = be16_to_cpu(ib->issuer_lid),
		.details = ib->details.raw_data.details,
		.details_size = sizeof(ib->details),
		.gid = ib->details.raw_data.details + 6,
	};
}

static void print_notice(const struct notice *notice)
{
	u32 issuer = notice->issuer;
	u16 trap = notice->trap;

	if (trap == 64 || trap == 65)
		pr_info("trap %u from lid %u: %pI6c is %s service\n", trap, issuer, notice->gid,
			trap == 64 ? "in" : "out of");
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
static void damp_notice(const struct notice *notice)
{
	/* A LID has 24 bits at most. */
	u64 key = (u64)notice->trap << 48 | (u64)(notice->issuer & 0xffffff) << 24 |
		  jhash(notice->details, notice->details_size, 0) >> 8;

	iba_keyed_register(recent, key, iba_wheel_now() + STORM_QUIET_US, notice_quiet, NULL);
	if (iba_keyed_count(recent, key) <= STORM_PRINTS)
		print_notice(notice);
}

static FSTATUS watch_receive(void *context, IBT_DGRM_ELEMENT *report)
{
	const SA_MAD *mad = (void *)GsiDgrmGetRecvMad(report);
	struct iba_gsi_port_info port;
	IBT_DGRM_ELEMENT *reply;
	struct notice notice;
	u32 count = 1;

	if (mad->common.AttributeID != IB_SA_ATTR_NOTICE ||
	    iba_gsi_query_port(port_guid, &port, sizeof(port)) != FSUCCESS ||
	    report->RemoteLID != port.sm_lid)
		return FREJECT;

	/* A Report that is not acknowledged comes again, so it can wait until then. */
	if (iba_gsi_dgrm_pool_get(replies, &count, &reply) != FSUCCESS)
		return FCOMPLETED;
	notice = read_notice(mad->Data);
	damp_notice(&notice);
	if (iba_gsi_dgrm_make_reply(reply, report) != FSUCCESS ||
	    iba_gsi_post_send(service, reply) != FSUCCESS)
		iba_gsi_dgrm_pool_put(reply);
	return FCOMPLETED;
}

/* Ask for every generic notice, or for none again. All ones means "any". */
static FSTATUS set_subscription(bool subscribe)
{
	const struct iba_gsi_query_attr brief = {
		.size = sizeof(brief), .timeout_ms = 1000, .retries = 1,
	};
	const struct inform_info info = {
		.lid_begin = cpu_to_be16(0xffff),
		.is_generic = 1,
		.subscribe = subscribe,
		.type = cpu_to_be16(0xffff),
		.trap = cpu_to_be16(0xffff),
		.qpn_response_time = cpu_to_be32(1 << 8 | 18),	/* QP1; about 1 s */
		.producer = cpu_to_be32(0xffffff),
	};
	const struct opa_inform_info opa_info = {
		.lid_begin = cpu_to_be32(0xffffffff),
		.is_generic = info.is_generic,
		.subscribe = info.subscribe,
		.type = info.type,
		.trap = info.trap,
		.qpn_response_time = info.qpn_response_time,
		.producer = info.producer,
	};
	const struct iba_sa_request request = {
		.size = sizeof(request),
		.method = SUBN_ADM_SET,
		.attr_id = IB_SA_ATTR_INFORM_INFO,
		.record = omni_path ? (const void *)&opa_info : &info,
		.record_size = omni_path ? sizeof(opa_info) : sizeof(info),
		.attr = &brief,
	};
	struct iba_gsi_answer answer;
	FSTATUS status;

	status = iba_sa_query(service, port_guid, &request, &answer);
	if (status != FSUCCESS)
		return status;
	if (answer.mad->common.u.NS.Status.AsReg16 != MAD_STATUS_SUCCESS)
		status = FREJECT;
	iba_gsi_answer_free(&answer);
	return status;
}

/* Returns whether to try again. */
static bool renew_subscription(void)
{
	FSTATUS status = set_subscription(true);

	if (status == FSUCCESS)
		pr_info("subscribed\n");
	else if (status != FTIMEOUT)
		pr_warn("cannot subscribe: %s\n", iba_fstatus_msg(status));
	return status == FTIMEOUT;
}

/* Returns whether to subscribe: after any event, the subnet manager may have forgotten us. */
static bool print_event(u32 type, const struct iba_gsi_port_info *port)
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
		type < ARRAY_SIZE(names) ? names[type] : "changed", port->lid, port->sm_lid);
	return type != IBA_GSI_EVENT_PORT_REMOVED && port->state == IBA_GSI_PORT_ACTIVE;
}

static int watch_thread(void *unused)
{
	union {
		struct iba_gsi_port_info port;
		u8 room[IBA_GSI_EVENT_MAX];
	} payload;
	struct iba_eq_event event;
	struct iba_eq_error error;
	bool wanted = false;

	for (;;) {
		int len = iba_eq_read_wait(events, &event, &payload, sizeof(payload),
					   wanted ? SETTLE_MS : IBA_EQ_FOREVER);

		if (len >= 0)
			wanted = print_event(event.type, &payload.port);
		else if (len == -ETIMEDOUT)
			wanted = renew_subscription();
		else if (len != -EIO)
			return 0;
		else if (iba_eq_read_error(events, &error, &payload, sizeof(payload)) >= 0)
			pr_warn_ratelimited("iba_gsi reports %pe\n", ERR_PTR(error.error));
	}
}

static int __init watch_register(void)
{
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.mgmt_class = MCLASS_SUBN_ADM,
		.class_version = omni_path ? STL_SA_CLASS_VERSION : IB_SUBN_ADM_CLASS_VERSION,
		.flags = GSI_REGISTER_REPORT_PROCESSOR,
		.sar = true,
		.port_guid = port_guid,
		.receive = watch_receive,
		.eq = events,
	};
	u32 size = IB_MAD_BLOCK_SIZE;
	FSTATUS status;

	status = iba_gsi_register_class_ex(&attr, &service);
	if (status != FSUCCESS) {
		pr_err("cannot register: %s\n", iba_fstatus_msg(status));
		return status == FBUSY ? -EBUSY : -EIO;
	}
	if (iba_gsi_create_dgrm_pool(service, REPLIES, 1, &size, 0, &replies) != FSUCCESS) {
		iba_gsi_deregister_class(service);
		return -ENOMEM;
	}
	return 0;
}

static void watch_deregister(void)
{
	iba_gsi_deregister_class(service);
	iba_gsi_destroy_dgrm_pool(replies);
}

static int __init watch_init(void)
{
	struct iba_gsi_port_info port = {};
	u32 count = 1;
	int err;

	iba_gsi_query_ports(&port, sizeof(port), &count);
	port_guid = port_guid ?: port.guid;
	if (iba_gsi_query_port(port_guid, &port, sizeof(port)) != FSUCCESS) {
		pr_err("no such port among %u; port_guid starts with 0x, as in ibstat\n", count);
		return -ENODEV;
	}
	omni_path = port.link == IBA_GSI_LINK_OMNI_PATH;

	recent = iba_keyed_create(KBUILD_MODNAME, NULL);
	if (!recent)
		return -ENOMEM;
	events = iba_eq_open(KBUILD_MODNAME, IBA_EQ_DEFAULT_DEPTH, NULL);
	err = PTR_ERR_OR_ZERO(events);
	if (err)
		goto destroy_recent;
	err = watch_register();
	if (err)
		goto close_events;
	thread = kthread_run(watch_thread, NULL, KBUILD_MODNAME);
	err = PTR_ERR_OR_ZERO(thread);
	if (err)
		goto deregister;
	/* The thread ends by itself when the queue closes, which may be before we stop it. */
	get_task_struct(thread);
	return 0;

deregister:
	watch_deregister();
close_events:
	iba_eq_close(events);
destroy_recent:
	iba_keyed_destroy(recent);
	return err;
}
module_init(watch_init);

static void __exit watch_exit(void)
{
	/* The registration's reference keeps the closed queue alive for the thread. */
	iba_eq_close(events);
	kthread_stop(thread);
	put_task_struct(thread);
	set_subscription(false);
	watch_deregister();
	iba_keyed_destroy(recent);
}
module_exit(watch_exit);

MODULE_DESCRIPTION("iba_gsi sample: print port events and the subnet manager's reports");
MODULE_LICENSE("Dual BSD/GPL");
