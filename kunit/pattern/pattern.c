// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Hooks the fabric that iba_softhca's parameters made, and fills the answers of its
 * performance agents with bytes that depend on the LID, the port and their place. Two
 * readers then agree only if they take each counter from the same bits. This module
 * does not know where the counters are.
 */
#include <linux/jhash.h>
#include <linux/module.h>
#include <rdma/ib_pma.h>

#include <iba/softhca.h>

static ushort caps = 0x0200;
module_param(caps, ushort, 0644);
MODULE_PARM_DESC(caps, "The CapabilityMask that InfiniBand's agents claim");

static uint caps2;
module_param(caps2, uint, 0644);
MODULE_PARM_DESC(caps2, "Their CapabilityMask2");

static uint refusing_lid;
module_param(refusing_lid, uint, 0644);
MODULE_PARM_DESC(refusing_lid, "The LID whose agent refuses all requests");

#define OPA_PORT_STATUS	cpu_to_be16(0x0040)

/* The bytes before @first say which port the answer is for. */
static void fill(const struct iba_softhca_packet *packet, u8 *data, u8 port_num, u32 first)
{
	u32 i, end = packet->len - (data - (u8 *)packet->data);

	for (i = first; i < end; i++)
		data[i] = jhash_3words(packet->slid, port_num, i, first);
}

static enum iba_softhca_verdict pattern_hook(void *unused, struct iba_softhca_packet *packet)
{
	struct ib_pma_mad *mad = packet->data;
	struct ib_class_port_info *info = (void *)mad->data;
	struct opa_mad *opa = packet->data;
	struct ib_mad_hdr *hdr = &mad->mad_hdr;

	if (hdr->mgmt_class != IB_MGMT_CLASS_PERF_MGMT || hdr->method != IB_MGMT_METHOD_GET_RESP ||
	    hdr->status)
		return IBA_SOFTHCA_PASS;

	if (packet->slid == READ_ONCE(refusing_lid)) {
		hdr->status = cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	} else if (hdr->base_version == OPA_MGMT_BASE_VERSION) {
		if (hdr->attr_id == OPA_PORT_STATUS)
			fill(packet, opa->data, opa->data[0], 8);
	} else if (hdr->attr_id == IB_PMA_CLASS_PORT_INFO) {
		info->capability_mask = cpu_to_be16(READ_ONCE(caps));
		ib_set_cpi_capmask2(info, READ_ONCE(caps2));
	} else {
		fill(packet, mad->data, mad->data[1], hdr->attr_id == IB_PMA_PORT_COUNTERS ? 4 : 8);
	}
	return IBA_SOFTHCA_PASS;
}

static int __init pattern_init(void)
{
	if (!iba_softhca_loaded())
		return -ENODEV;
	iba_softhca_set_hook(iba_softhca_loaded(), pattern_hook, NULL);
	return 0;
}
module_init(pattern_init);

static void __exit pattern_exit(void)
{
	iba_softhca_set_hook(iba_softhca_loaded(), NULL, NULL);
}
module_exit(pattern_exit);

MODULE_DESCRIPTION("iba_gsi test: performance counters that all differ");
MODULE_LICENSE("Dual BSD/GPL");
