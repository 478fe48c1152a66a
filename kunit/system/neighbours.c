// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's other users of ib_mad, and registrations that stay beside them. */
#include <linux/completion.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#include "system.h"

static IB_HANDLE held[8];
static unsigned int nheld;

struct outcome {
	struct completion done;
	s64 value;
};

static FSTATUS reject_all(void *context, IBT_DGRM_ELEMENT *list)
{
	return FREJECT;
}

/* Register class n[0], version n[1], with the roles n[2], on the port until unloading. */
int system_register(const struct system_args *args)
{
	const struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.mgmt_class = args->n[0],
		.class_version = args->n[1],
		.flags = args->n[2],
		.port_guid = args->port.guid,
		.receive = reject_all,
	};
	FSTATUS status;

	if (nheld == ARRAY_SIZE(held))
		return -ENOSPC;
	status = iba_gsi_register_class_ex(&attr, &held[nheld]);
	if (status != FSUCCESS)
		return status == FBUSY ? -EBUSY : -EIO;
	nheld++;
	return 0;
}

void system_register_exit(void)
{
	while (nheld)
		iba_gsi_deregister_class(held[--nheld]);
}

static const struct iba_gsi_port_info *wanted_port;
static struct ib_device *wanted_device;

static int device_match(struct ib_device *ibdev)
{
	if (!strcmp(dev_name(&ibdev->dev), wanted_port->device))
		wanted_device = ibdev;
	return -EOPNOTSUPP;
}

/* ib_core shows its devices only to a client. The scripts unplug none during a command. */
static struct ib_device *device_of(const struct iba_gsi_port_info *port)
{
	static struct ib_client client = { .name = KBUILD_MODNAME, .add = device_match };

	wanted_port = port;
	wanted_device = NULL;
	if (!ib_register_client(&client))
		ib_unregister_client(&client);
	return wanted_device;
}

static void sa_answered(int status, struct ib_sa_guidinfo_rec *record, void *context)
{
	struct outcome *outcome = context;
	__be64 guid = 0;

	if (!status)
		memcpy(&guid, record->guid_info_list, sizeof(guid));
	outcome->value = status ?: be64_to_cpu(guid);
	complete(&outcome->done);
}

/* Have ib_sa look up the port's own GUID. */
int system_ask_ib_sa(const struct system_args *args)
{
	struct ib_sa_guidinfo_rec record = { .lid = cpu_to_be16(args->port.lid) };
	struct ib_device *ibdev = device_of(&args->port);
	struct ib_sa_client client;
	struct ib_sa_query *query;
	struct outcome outcome;
	int id;

	if (!ibdev)
		return -ENODEV;
	init_completion(&outcome.done);
	ib_sa_register_client(&client);
	id = ib_sa_guid_info_rec_query(&client, ibdev, args->port.port_num, &record,
				       IB_SA_GUIDINFO_REC_LID | IB_SA_GUIDINFO_REC_BLOCK_NUM,
				       IB_MGMT_METHOD_GET, SYSTEM_TIMEOUT_MS, GFP_KERNEL,
				       sa_answered, &outcome, &query);
	if (id >= 0)
		wait_for_completion(&outcome.done);
	ib_sa_unregister_client(&client);
	return id < 0 ? id : system_expect(outcome.value, args->port.guid);
}

static int cm_answered(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct outcome *outcome = id->context;

	outcome->value = event->event == IB_CM_SIDR_REP_RECEIVED ?
			 event->param.sidr_rep_rcvd.status : -1;
	complete(&outcome->done);
	return 0;
}

/* Have ib_cm ask LID n[0] for a service that nobody offers: the ib_cm there says so. */
int system_ask_ib_cm(const struct system_args *args)
{
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB, .pkey = cpu_to_be16(0xffff) };
	struct ib_cm_sidr_req_param param = { .path = &path, .timeout_ms = SYSTEM_TIMEOUT_MS };
	struct ib_device *ibdev = device_of(&args->port);
	struct outcome outcome;
	struct ib_cm_id *id;
	int err;

	if (!ibdev || rdma_query_gid(ibdev, args->port.port_num, 0, &path.sgid))
		return -ENODEV;
	sa_path_set_slid(&path, args->port.lid);
	sa_path_set_dlid(&path, args->n[0]);
	init_completion(&outcome.done);
	id = ib_create_cm_id(ibdev, cm_answered, &outcome);
	if (IS_ERR(id))
		return PTR_ERR(id);

	err = ib_send_cm_sidr_req(id, &param);
	if (!err)
		wait_for_completion(&outcome.done);
	ib_destroy_cm_id(id);
	return err ?: system_expect(outcome.value, IB_SIDR_UNSUPPORTED);
}
