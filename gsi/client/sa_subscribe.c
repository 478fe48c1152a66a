// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Subscribing to the SA's notices, and receiving its Reports.
 *
 * To the SA, all consumers on a port are one subscriber, so those that want the same
 * trap hold one record. But each has a Report processor of its own, and so its own
 * queue and worker: a slow consumer delays no other.
 */
#include <linux/export.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "gsi/agent/deliver.h"
#include "gsi/client/sa_keep.h"

/*
 * About 2 s to answer a Report. OpenSM and opa-fm both tell subscriptions apart by this,
 * so one that a consumer makes by hand, with the usual 18, is not ours to be ended.
 */
#define RESP_TIME	19
#define ANY_PRODUCER	0xffffff

/**
 * struct sa_subscription - one consumer's
 * @holder: its hold on the InformInfo
 * @notice: its callback
 * @processor: the registration that gets the Reports. Its worker owns all that follows.
 * @key: of the hashes
 * @next: where in @seen the next one goes
 * @seen: hashes of the latest Reports: as many as can be queued between one and its repeat
 */
struct sa_subscription {
	struct iba_holder holder;
	iba_sa_notice_fn *notice;
	IB_HANDLE processor;
	siphash_key_t key;
	unsigned int next;
	u64 seen[IBA_UNSOLICITED_MAX];
};

/* opa-fm ends a Report in the middle of the details, so only what comes before is required. */
static bool notice_read(struct iba_sa_notice *notice, const SA_MAD *mad, u32 length)
{
	bool opa = mad->common.ClassVersion == STL_SA_CLASS_VERSION;
	const union iba_notice_kind *kind;
	union {
		IB_NOTICE ib;
		STL_NOTICE opa;
	} raw;
	const u8 *gid;

	if (length < IBA_SUBN_ADM_HDRSIZE + offsetof(STL_NOTICE, Data))
		return false;
	memcpy_and_pad(&raw, sizeof(raw), mad->Data, length - IBA_SUBN_ADM_HDRSIZE, 0);
	if (opa) {
		BSWAP_STL_NOTICE(&raw.opa);
		kind = &raw.opa.Attributes;
		notice->issuer_lid = raw.opa.IssuerLID;
		notice->issuer_gid = iba_gid_to_wire(&raw.opa.IssuerGID);
		notice->details_size = sizeof(raw.opa.Data);
		memcpy(notice->details, raw.opa.Data, sizeof(raw.opa.Data));
		gid = notice->details;
	} else {
		BSWAP_IB_NOTICE(&raw.ib);
		kind = &raw.ib.u;
		notice->issuer_lid = raw.ib.IssuerLID;
		notice->issuer_gid = iba_gid_to_wire(&raw.ib.IssuerGID);
		notice->details_size = sizeof(raw.ib.Data);
		memcpy(notice->details, raw.ib.Data, sizeof(raw.ib.Data));
		gid = notice->details + offsetof(TRAPS_64_65_66_67_DETAILS, GIDAddress);
	}
	notice->type = kind->Generic.u.s.Type;
	notice->producer = kind->Generic.u.s.ProducerType;
	notice->trap = kind->Generic.TrapNumber;
	if (notice->trap >= IBA_SA_TRAP_IN_SERVICE && notice->trap <= IBA_SA_TRAP_GROUP_DELETED)
		memcpy(&notice->gid, gid, sizeof(notice->gid));
	return kind->Generic.u.s.IsGeneric;
}

/* The TID alone would not do: a subnet manager that restarts uses the same ones again. */
static bool report_is_new(struct sa_subscription *sub, const IBT_DGRM_ELEMENT *report)
{
	unsigned int i;
	u64 hash;

	hash = siphash(GsiDgrmGetRecvMad(report), GsiDgrmGetRecvMadByteCount(report), &sub->key);
	hash = siphash_3u64(hash, report->RemoteLID, READ_ONCE(sub->holder.restarts), &sub->key);
	for (i = 0; i < ARRAY_SIZE(sub->seen); i++)
		if (sub->seen[i] == hash)
			return false;
	sub->seen[sub->next++ % ARRAY_SIZE(sub->seen)] = hash;
	return true;
}

static FSTATUS report_receive(void *context, IBT_DGRM_ELEMENT *report)
{
	struct iba_sa_notice notice = { .port_guid = report->PortGuid };
	const SA_MAD *mad = (void *)GsiDgrmGetRecvMad(report);
	struct sa_subscription *sub = context;
	u64 trap = sub->holder.name.id;
	struct iba_gsi_port_info port;

	if (mad->common.AttributeID != IB_SA_ATTR_NOTICE ||
	    iba_gsi_query_port(report->PortGuid, &port, sizeof(port)) != FSUCCESS ||
	    report->RemoteLID != port.sm_lid)
		return FREJECT;

	/* Even one that nobody wants, or the SA would send it again. It does if this fails. */
	iba_gsi_reply(report, MAD_STATUS_SUCCESS, NULL, 0);
	if (notice_read(&notice, mad, GsiDgrmGetRecvMadByteCount(report)) &&
	    (trap == IBA_SA_TRAP_ALL || trap == notice.trap) && report_is_new(sub, report))
		sub->notice(sub->holder.context, &notice);
	return FCOMPLETED;
}

/* opa-fm accepts a subscription in InfiniBand's version, but then sends no Report. */
static u8 version_for(const struct iba_gsi_port_info *port)
{
	return port->link == IBA_GSI_LINK_OMNI_PATH ? STL_SA_CLASS_VERSION :
						      IB_SUBN_ADM_CLASS_VERSION;
}

/* Both managers find the subscription to end by its fields, QPN included. */
static void subscription_write(struct iba_kept_request *request, const struct iba_kept_name *name,
			       const struct iba_gsi_port_info *port,
			       const struct iba_holder *holder)
{
	STL_INFORM_INFO *opa = &request->record.opa_inform;
	IB_INFORM_INFO *ib = &request->record.ib_inform;

	request->version = version_for(port);
	request->sa.method = SUBN_ADM_SET;
	request->sa.attr_id = IB_SA_ATTR_INFORM_INFO;
	if (request->version == STL_SA_CLASS_VERSION) {
		*opa = (STL_INFORM_INFO){
			.LIDRangeBegin = STL_LID_PERMISSIVE,
			.IsGeneric = 1,
			.Subscribe = !!holder,
			.Type = IB_NOTICE_ALL,
			.u.Generic = {
				.TrapNumber = name->id,
				.u1.s = { .QPNumber = 1, .RespTimeValue = RESP_TIME },
				.u2.s.ProducerType = ANY_PRODUCER,
			},
		};
		BSWAP_STL_INFORM_INFO(opa);
		request->sa.record_size = sizeof(*opa);
	} else {
		*ib = (IB_INFORM_INFO){
			.LIDRangeBegin = LID_PERMISSIVE,
			.IsGeneric = 1,
			.Subscribe = !!holder,
			.Type = IB_NOTICE_ALL,
			.u.Generic = {
				.TrapNumber = name->id,
				.u2.s = { .QPNumber = 1, .RespTimeValue = RESP_TIME },
				.u.s.ProducerType = ANY_PRODUCER,
			},
		};
		BSWAP_INFORM_INFO(ib);
		request->sa.record_size = sizeof(*ib);
	}
}

static FSTATUS subscription_open(struct iba_holder *holder, const struct iba_gsi_port_info *port)
{
	struct sa_subscription *sub = container_of(holder, struct sa_subscription, holder);
	const struct iba_gsi_class_attr attr = {
		.mgmt_class = MCLASS_SUBN_ADM,
		.class_version = version_for(port),
		.flags = GSI_REGISTER_REPORT_PROCESSOR,
		.port_guid = port->guid,
		.context = sub,
		.receive = report_receive,
	};

	return iba_gsi_register_class_ex(&attr, &sub->processor);
}

static void subscription_close(struct iba_holder *holder)
{
	iba_gsi_deregister_class(container_of(holder, struct sa_subscription, holder)->processor);
}

static const struct iba_kept_kind subscriptions = {
	.noun = "subscription",
	.shared = true,
	.write = subscription_write,
	.open = subscription_open,
	.close = subscription_close,
};

/**
 * iba_sa_subscribe() - keep a port subscribed to a generic trap
 * @service: a registration of any class. Deregistering it ends the subscription.
 * @port_guid: the local port. It need not be active yet.
 * @trap: its number, or %IBA_SA_TRAP_ALL
 * @notice: gets each notice once
 * @kept: learns whether the SA has the subscription; may be NULL
 *
 * This does not wait for the SA. The module subscribes, subscribes again after every
 * event of the port, acknowledges Reports, and drops repeated ones and those that are
 * not from the subnet manager. Consumers on one port do not disturb each other.
 * What happened while the SA had no subscription is never reported, so read the state
 * that you follow each time that @kept gets %FSUCCESS.
 *
 * Context: Sleeps. A GSI callback may call it.
 * Return: %FSUCCESS; %FNOT_FOUND if there is no such port; %FINVALID_OPERATION on RoCE;
 * %FDUPLICATE if @service has this subscription; %FBUSY if another MAD agent takes the
 * port's Reports; %FINVALID_PARAMETER or %FINSUFFICIENT_RESOURCES.
 */
FSTATUS iba_sa_subscribe(IB_HANDLE service, u64 port_guid, u16 trap, iba_sa_notice_fn *notice,
			 iba_sa_kept_fn *kept)
{
	struct sa_subscription *sub;

	might_sleep();
	if (!notice)
		return FINVALID_PARAMETER;
	sub = kvzalloc(sizeof(*sub), GFP_KERNEL);
	if (!sub)
		return FINSUFFICIENT_RESOURCES;
	sub->holder.name = (struct iba_kept_name){ &subscriptions, port_guid, trap };
	sub->holder.refresh_ms = IBA_KEPT_REFRESH_MS;
	sub->holder.tell = kept;
	sub->notice = notice;
	get_random_bytes(&sub->key, sizeof(sub->key));
	return iba_kept_join(service, &sub->holder);
}
EXPORT_SYMBOL(iba_sa_subscribe);

/**
 * iba_sa_unsubscribe() - end a subscription
 * @service: the registration that made it
 * @port_guid: the local port
 * @trap: as it was subscribed to
 *
 * On return its notice callback has ended, and does not run again. If no other consumer
 * needs the subscription, this waits up to 3 s for the SA to end it, and after that the
 * module goes on without the caller.
 *
 * Context: Sleeps. Hold no lock that the notice callback takes.
 * Return: %FSUCCESS, whatever the SA said; %FNOT_FOUND; %FINVALID_PARAMETER; or
 * %FINVALID_STATE from inside a callback.
 */
FSTATUS iba_sa_unsubscribe(IB_HANDLE service, u64 port_guid, u16 trap)
{
	const struct iba_kept_name name = { &subscriptions, port_guid, trap };

	might_sleep();
	if (iba_worker_is_current())
		return FINVALID_STATE;
	return iba_kept_leave_one(service, &name);
}
EXPORT_SYMBOL(iba_sa_unsubscribe);
