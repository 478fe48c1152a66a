// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hands out numbered tickets. A Set takes the next, once, however often the wire repeats it. */
#include <linux/module.h>

#include <iba/gsi.h>

static ushort pkey = 0xffff;
module_param(pkey, ushort, 0444);
MODULE_PARM_DESC(pkey, "The partition that may call, such as 0x8005 (default: the default one)");

static IB_HANDLE service;
static u64 issued;	/* a registration's callbacks run one at a time */

static FSTATUS ticket_receive(void *context, IBT_DGRM_ELEMENT *request)
{
	__be64 ticket;

	if (GsiDgrmGetRecvMad(request)->common.mr.AsReg8 != MMTHD_SET)
		return FREJECT;
	ticket = cpu_to_be64(++issued);
	iba_gsi_reply(request, MAD_STATUS_SUCCESS, &ticket, sizeof(ticket));
	return FCOMPLETED;
}

static int __init ticket_init(void)
{
	const struct iba_gsi_class_attr attr = {
		.mgmt_class = 0x31,
		.class_version = 1,
		.oui = 0x020001,
		.flags = GSI_REGISTER_RESPONDER,
		.at_most_once = true,
		.pkey = pkey,
		.receive = ticket_receive,
	};

	/* The kernel log has the cause of a failure. */
	return iba_gsi_register_class_ex(&attr, &service) == FSUCCESS ? 0 : -EIO;
}
module_init(ticket_init);

static void __exit ticket_exit(void)
{
	iba_gsi_deregister_class(service);
}
module_exit(ticket_exit);

MODULE_DESCRIPTION("iba_gsi sample: a service that runs each request at most once");
MODULE_LICENSE("Dual BSD/GPL");
