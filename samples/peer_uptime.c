// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tells other hosts this one's uptime, and asks for theirs. See docs/tutorial.md. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/timekeeping.h>

#include <iba/gsi.h>

#define UPTIME_CLASS	0x30
#define UPTIME_VERSION	1
#define UPTIME_OUI	0x020001
#define UPTIME_ATTR	0x0010

struct uptime_data {
	__be64 seconds;
	__be64 visits;
};

struct uptime_mad {
	MAD_COMMON common;
	RMPP_HEADER rmpp;	/* zero: the message fits in one MAD */
	__be32 oui;		/* its top byte is reserved */
	struct uptime_data data;
} __packed;

static unsigned int peer_lid;
module_param(peer_lid, uint, 0444);
MODULE_PARM_DESC(peer_lid, "The LID to ask when loading (default: ask nobody)");

static IB_HANDLE service;
static u64 visits;

static FSTATUS uptime_receive(void *context, IBT_DGRM_ELEMENT *request)
{
	const MAD_COMMON *question = &GsiDgrmGetRecvMad(request)->common;
	struct uptime_data data;

	if (question->AttributeID != UPTIME_ATTR)
		return FREJECT;
	if (question->mr.AsReg8 == MMTHD_SET)
		visits++;
	else if (question->mr.AsReg8 != MMTHD_GET)
		return FREJECT;

	data.seconds = cpu_to_be64(ktime_get_boottime_seconds());
	data.visits = cpu_to_be64(visits);
	iba_gsi_reply(request, MAD_STATUS_SUCCESS, &data, sizeof(data));
	return FCOMPLETED;
}

static void uptime_ask(u32 lid)
{
	struct uptime_mad mad = { .oui = cpu_to_be32(UPTIME_OUI) };
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	IBT_DGRM_ELEMENT request = { .Element.pBufferList = &buffer, .RemoteLID = lid };
	struct iba_gsi_port_info port = {};
	const struct uptime_mad *reply;
	struct iba_gsi_answer answer;
	FSTATUS status;
	u32 count = 1;

	iba_gsi_query_ports(&port, sizeof(port), &count);
	request.PortGuid = port.guid;
	request.PkeyIndex = port.pkey_index;
	MAD_SET_VERSION_INFO(&mad, IB_BASE_VERSION, UPTIME_CLASS, UPTIME_VERSION);
	MAD_SET_METHOD_TYPE(&mad, MMTHD_SET);
	MAD_SET_ATTRIB_ID(&mad, UPTIME_ATTR);

	status = iba_gsi_query_wait(service, &request, NULL, &answer);
	if (status != FSUCCESS) {
		pr_info("no answer from lid %u: %s\n", lid, iba_fstatus_msg(status));
		return;
	}
	reply = (void *)answer.mad;
	if (reply->common.u.NS.Status.AsReg16 != MAD_STATUS_SUCCESS)
		pr_info("lid %u says: %s\n", lid, iba_mad_status_msg(reply->common.u.NS.Status));
	else if (answer.length >= sizeof(*reply))
		pr_info("lid %u has been up for %llu s, and this is visit %llu\n", lid,
			be64_to_cpu(reply->data.seconds), be64_to_cpu(reply->data.visits));
	iba_gsi_answer_free(&answer);
}

static int __init uptime_init(void)
{
	const struct iba_gsi_class_attr attr = {
		.mgmt_class = UPTIME_CLASS,
		.class_version = UPTIME_VERSION,
		.oui = UPTIME_OUI,
		.flags = GSI_REGISTER_RESPONDER,
		.at_most_once = true,
		.receive = uptime_receive,
	};
	FSTATUS status;

	status = iba_gsi_register_class_ex(&attr, &service);
	if (status != FSUCCESS) {
		pr_err("cannot register: %s\n", iba_fstatus_msg(status));
		return -EIO;
	}
	if (peer_lid)
		uptime_ask(peer_lid);
	return 0;
}
module_init(uptime_init);

static void __exit uptime_exit(void)
{
	iba_gsi_deregister_class(service);
}
module_exit(uptime_exit);

MODULE_DESCRIPTION("iba_gsi sample: the tutorial's first consumer");
MODULE_LICENSE("Dual BSD/GPL");
