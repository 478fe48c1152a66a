// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Answers ibping with this host's name. */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/string.h>
#include <linux/utsname.h>

#include <iba/gsi.h>

static IB_HANDLE service;

static FSTATUS ping_receive(void *context, IBT_DGRM_ELEMENT *request)
{
	const char *host = init_utsname()->nodename;

	/* iba_gsi offers a rejected request to the next responder, or refuses it. */
	if (GsiDgrmGetRecvMad(request)->common.mr.AsReg8 != MMTHD_GET)
		return FREJECT;
	iba_gsi_reply(request, MAD_STATUS_SUCCESS, host, strnlen(host, __NEW_UTS_LEN));
	return FCOMPLETED;
}

static int __init ping_init(void)
{
	const struct iba_gsi_class_attr attr = {
		.mgmt_class = 0x32,
		.class_version = 1,
		.oui = 0x001405,
		.flags = GSI_REGISTER_RESPONDER,
		.receive = ping_receive,
	};
	FSTATUS status = iba_gsi_register_class_ex(&attr, &service);

	if (status == FSUCCESS)
		return 0;
	pr_err("cannot register: %s\n", iba_fstatus_msg(status));
	return status == FBUSY ? -EBUSY : -EIO;
}
module_init(ping_init);

static void __exit ping_exit(void)
{
	iba_gsi_deregister_class(service);
}
module_exit(ping_exit);

MODULE_DESCRIPTION("iba_gsi sample: answer ibping");
MODULE_LICENSE("Dual BSD/GPL");
