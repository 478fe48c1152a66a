// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Answers ibping, using only the IbAccess calls.
 *
 * Those have no room for the OUI of a vendor class, so load iba_gsi with
 * ibping's, oui=0x001405, or give iba_gsi's to ibping, -o 0x00066a.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/string.h>
#include <linux/utsname.h>

#include <iba/ib_gsi.h>

#define PING_CLASS		0x32
#define PING_CLASS_VERSION	1
#define PING_REPLIES		64

/* A vendor MAD: after the RMPP header come a reserved byte and the OUI. */
struct ping_mad {
	MAD_COMMON common;
	RMPP_HEADER rmpp;
	uint8 reserved;
	uint8 oui[3];
	char host[216];
} __packed;

static_assert(sizeof(struct ping_mad) == IB_MAD_BLOCK_SIZE);

static IB_HANDLE service, pool;

static FSTATUS ping_receive(void *context, IBT_DGRM_ELEMENT *request)
{
	const struct ping_mad *ping = (void *)GsiDgrmGetRecvMad(request);
	IBT_DGRM_ELEMENT *reply;
	struct ping_mad *pong;
	uint32 count = 1;

	/* iba_gsi offers a rejected request to the next responder, or refuses it. */
	if (ping->common.mr.AsReg8 != MMTHD_GET)
		return FREJECT;
	/* With the pool empty, or not yet made, the ping is lost as it might be on the wire. */
	if (iba_gsi_dgrm_pool_get(pool, &count, &reply) != FSUCCESS)
		return FCOMPLETED;

	pong = (void *)GsiDgrmGetSendMad(reply);
	*pong = *ping;
	pong->common.mr.AsReg8 = MMTHD_GET_RESP;
	memset(&pong->rmpp, 0, sizeof(pong->rmpp));
	strscpy_pad(pong->host, init_utsname()->nodename, sizeof(pong->host));
	GsiDgrmAddrCopy(reply, request);

	/* We gave no send callback, so a reply that is posted goes back to the pool by itself. */
	if (iba_gsi_post_send(service, reply) != FSUCCESS)
		iba_gsi_dgrm_pool_put(reply);
	return FCOMPLETED;
}

static int __init ping_init(void)
{
	uint32 size = sizeof(struct ping_mad);
	FSTATUS status;

	status = iba_gsi_register_class(PING_CLASS, PING_CLASS_VERSION, GSI_REGISTER_RESPONDER,
					FALSE, NULL, NULL, ping_receive, &service);
	if (status != FSUCCESS) {
		pr_err("cannot register: %s\n", iba_fstatus_msg(status));
		return status == FBUSY ? -EBUSY : -EIO;
	}

	status = iba_gsi_create_dgrm_pool(service, PING_REPLIES, 1, &size, 0, &pool);
	if (status != FSUCCESS) {
		iba_gsi_deregister_class(service);
		return -ENOMEM;
	}
	return 0;
}
module_init(ping_init);

static void __exit ping_exit(void)
{
	/* Deregister first: that brings every datagram back to the pool. */
	iba_gsi_deregister_class(service);
	iba_gsi_destroy_dgrm_pool(pool);
}
module_exit(ping_exit);

MODULE_DESCRIPTION("iba_gsi sample: answer ibping");
MODULE_LICENSE("Dual BSD/GPL");
