// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A second consumer of the SA's helpers, beside the samples. */
#include "system.h"

#define TEST_CLASS	0x0b
#define TEST_SERVICE	0x1000000000000077ULL

static IB_HANDLE service;
static struct iba_eq *events;

static int helpers_register(u64 port_guid)
{
	const struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.mgmt_class = TEST_CLASS,
		.port_guid = port_guid,
		.eq = events,
	};

	return service ? 0 : system_expect(iba_gsi_register_class_ex(&attr, &service), FSUCCESS);
}

void system_helpers_exit(void)
{
	iba_gsi_deregister_class(service);
	service = NULL;
	if (events)
		iba_eq_close(events);
	events = NULL;
}

/* End all that the commands here have begun. */
int system_leave(const struct system_args *args)
{
	system_helpers_exit();
	return 0;
}

/* Have the port's events written to a queue that nobody reads. */
int system_queue_events(const struct system_args *args)
{
	struct iba_eq *eq = iba_eq_open(KBUILD_MODNAME, IBA_EQ_DEFAULT_DEPTH, NULL);

	if (IS_ERR(eq))
		return PTR_ERR(eq);
	system_helpers_exit();
	events = eq;
	return helpers_register(args->port.guid);
}

static void print_kept(void *context, u64 port_guid, u64 id, FSTATUS status)
{
	pr_info("kept %#llx: %s\n", id, iba_fstatus_msg(status));
}

static void print_notice(void *context, const struct iba_sa_notice *notice)
{
	pr_info("notice %u from lid %u about %pI6c\n", notice->trap, notice->issuer_lid,
		&notice->gid);
}

/* Subscribe to trap n[0]. */
int system_subscribe(const struct system_args *args)
{
	return helpers_register(0) ?:
	       system_expect(iba_sa_subscribe(service, args->port.guid, args->n[0], print_notice,
					      print_kept), FSUCCESS);
}

/* Publish the service "leased" with a lease of n[0] seconds and the P_Key n[1]. */
int system_publish(const struct system_args *args)
{
	const struct iba_sa_service_rec record = {
		.id = cpu_to_be64(TEST_SERVICE),
		.lease = cpu_to_be32(args->n[0]),
		.pkey = cpu_to_be16(args->n[1]),
		.name = "leased",
		.data64[1] = cpu_to_be64(args->port.guid),
	};

	return helpers_register(0) ?:
	       system_expect(iba_sa_publish(service, args->port.guid, &record, print_kept),
			     FSUCCESS);
}

/* That service is offered n[0] times, each with its data. */
int system_find(const struct system_args *args)
{
	struct iba_sa_service_rec *found;
	u32 count, i;
	int err;

	err = system_expect(iba_sa_find_service(args->port.guid, TEST_SERVICE, &found, &count),
			    FSUCCESS) ?: system_expect(count, args->n[0]);
	for (i = 0; !err && i < count; i++)
		err = system_expect(found[i].data64[1] == found[i].gid.global.interface_id, true);
	kvfree(found);
	return err;
}

/* Resolve the LIDs from 1 to n[0], n[1] times each; then one LID and one GID that nobody has. */
int system_resolve(const struct system_args *args)
{
	struct iba_sa_peer peer = {};
	u64 guid = args->port.guid;
	IBT_DGRM_ELEMENT address;
	int err = 0;
	u32 i;

	iba_sa_forget(guid, NULL);
	for (i = 0; !err && i < args->n[0] * args->n[1]; i++) {
		peer.lid = 1 + i % args->n[0];
		err = system_expect(iba_sa_resolve(guid, &peer, &address), FSUCCESS) ?:
		      system_expect(address.RemoteLID, peer.lid);
	}
	peer.lid = 0x7777;
	err = err ?: system_expect(iba_sa_resolve(guid, &peer, &address), FNOT_FOUND);
	peer = (struct iba_sa_peer){
		.gid.global = { cpu_to_be64(args->port.gid.AsReg64s.H), cpu_to_be64(0x7777) },
	};
	return err ?: system_expect(iba_sa_resolve(guid, &peer, &address), FNOT_FOUND);
}
