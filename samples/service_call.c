// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Offers a service on every port. Write a port's GUID to call_from, and it calls each offer. */
#include <linux/module.h>
#include <iba/gsi.h>

#define HELLO_CLASS	0x0f
#define HELLO_ID	0x1000000048454c4fULL
static const struct iba_sa_service_rec hello = { .id = cpu_to_be64(HELLO_ID), .name = "hello" };
static IB_HANDLE service;

static FSTATUS hello_receive(void *context, IBT_DGRM_ELEMENT *request)
{
	iba_gsi_reply(request, MAD_STATUS_SUCCESS, NULL, 0);
	return FCOMPLETED;
}

static void hello_port(void *context, enum iba_gsi_event event, const struct iba_gsi_port_info *p)
{
	if (event == IBA_GSI_EVENT_PORT_ADDED && iba_sa_publish(service, p->guid, &hello, NULL))
		pr_warn("no hello service on %s port %u\n", p->device, p->port_num);
}

static void hello_call(u64 port_guid, const struct iba_sa_peer *peer)
{
	MAD_COMMON get = { IB_BASE_VERSION, HELLO_CLASS, 1, .mr.AsReg8 = MMTHD_GET };
	IBT_BUFFER buffer = { .pData = &get, .ByteCount = sizeof(get) };
	IBT_DGRM_ELEMENT request = { .Element.pBufferList = &buffer };
	struct iba_gsi_answer answer = {};
	FSTATUS status = iba_sa_resolve(port_guid, peer, &request) ?:
			 iba_gsi_query_wait(service, &request, NULL, &answer);

	pr_info("hello to %pI6c at lid %u: %s\n", &peer->gid, request.RemoteLID, status ?
		iba_fstatus_msg(status) : iba_mad_status_msg(answer.mad->common.u.NS.Status));
	if (status == FTIMEOUT)
		iba_sa_forget(port_guid, peer);		/* it may have moved */
	iba_gsi_answer_free(&answer);
}

static int hello_call_all(const char *text, const struct kernel_param *param)
{
	struct iba_sa_service_rec *found;
	u32 count, i;
	u64 guid;

	if (kstrtou64(text, 16, &guid) || iba_sa_find_service(guid, HELLO_ID, &found, &count))
		return -ENXIO;
	for (i = 0; i < count; i++)
		hello_call(guid, &(struct iba_sa_peer){ .gid = found[i].gid });
	kvfree(found);
	return 0;
}
module_param_call(call_from, hello_call_all, NULL, NULL, 0200);

static int __init hello_init(void)
{
	const struct iba_gsi_class_attr attr = { sizeof(attr), GSI_REGISTER_RESPONDER, HELLO_CLASS,
		.class_version = 1, .receive = hello_receive, .port_event = hello_port };

	return iba_gsi_register_class_ex(&attr, &service) == FSUCCESS ? 0 : -EIO;
}
module_init(hello_init);

static void __exit hello_exit(void)
{
	iba_gsi_deregister_class(service);	/* withdraws the service too */
}
module_exit(hello_exit);
MODULE_DESCRIPTION("iba_gsi sample: publish a service, find it and call it");
MODULE_LICENSE("Dual BSD/GPL");
