// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asks one agent for its ClassPortInfo when it is loaded, first from iba_gsi's
 * own queue pair and then from QP1. An agent that answers only the second needs
 * a registration with use_qp1.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include <iba/gsi.h>

static unsigned long long port_guid;
module_param(port_guid, ullong, 0444);
MODULE_PARM_DESC(port_guid, "The port to ask from, as 0x... (default: the first)");

static unsigned int lid;
module_param(lid, uint, 0444);
MODULE_PARM_DESC(lid, "The LID to ask (default: the port's own)");

static u8 mgmt_class = MCLASS_PERF;
module_param(mgmt_class, byte, 0444);
MODULE_PARM_DESC(mgmt_class, "The agent's class (default: 4, performance management)");

static u8 class_version = 1;
module_param(class_version, byte, 0444);
MODULE_PARM_DESC(class_version, "Its version (default: 1)");

static FSTATUS probe_ask(IB_HANDLE service, const struct iba_gsi_port_info *port,
			 struct iba_gsi_answer *answer)
{
	struct {
		MAD_COMMON common;
		u8 data[IB_MAD_BLOCK_SIZE - sizeof(MAD_COMMON)];
	} mad = {};
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	const IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer,
		.PortGuid = port->guid,
		.RemoteLID = lid ?: port->lid,
		.PkeyIndex = port->pkey_index,
		.ServiceLevel = mgmt_class == MCLASS_SUBN_ADM ? port->sm_sl : 0,
	};

	MAD_SET_VERSION_INFO(&mad, IB_BASE_VERSION, mgmt_class, class_version);
	MAD_SET_METHOD_TYPE(&mad, MMTHD_GET);
	MAD_SET_ATTRIB_ID(&mad, MCLASS_ATTRIB_ID_CLASS_PORT_INFO);
	return iba_gsi_query_wait(service, &request, NULL, answer);
}

static u64 fallbacks(void)
{
	u64 count = 0;

	iba_gsi_read_counter("qp_fallbacks", &count);
	return count;
}

/* Silence is a result to print. Only a failure to register is an error. */
static int probe(const struct iba_gsi_port_info *port, bool use_qp1)
{
	const struct iba_gsi_class_attr attr = {
		.mgmt_class = mgmt_class,
		.class_version = class_version,
		.port_guid = port->guid,
		.use_qp1 = use_qp1,
	};
	const char *way = use_qp1 ? "QP1" : "own queue pair";
	struct iba_gsi_answer answer;
	IB_HANDLE service;
	FSTATUS status;

	status = iba_gsi_register_class_ex(&attr, &service);
	if (status != FSUCCESS) {
		pr_err("cannot register class 0x%02x: %s\n", mgmt_class, iba_fstatus_msg(status));
		return -EINVAL;
	}

	status = probe_ask(service, port, &answer);
	if (!use_qp1 && fallbacks())
		pr_info("%s: an adapter has refused one\n", way);
	else if (status != FSUCCESS)
		pr_info("%s: no answer (%s)\n", way, iba_fstatus_msg(status));
	else if (answer.mad->common.u.NS.Status.AsReg16 != MAD_STATUS_SUCCESS)
		pr_info("%s: answered (%s)\n", way,
			iba_mad_status_msg(answer.mad->common.u.NS.Status));
	else
		pr_info("%s: answered\n", way);

	iba_gsi_answer_free(&answer);
	iba_gsi_deregister_class(service);
	return 0;
}

static int __init agent_probe_init(void)
{
	struct iba_gsi_port_info port = {};
	u32 count = 1;

	iba_gsi_query_ports(&port, sizeof(port), &count);
	if (iba_gsi_query_port(port_guid ?: port.guid, &port, sizeof(port)) != FSUCCESS) {
		pr_err("no such port among %u; port_guid starts with 0x, as in ibstat\n", count);
		return -ENODEV;
	}
	if (port.state != IBA_GSI_PORT_ACTIVE) {
		pr_err("%s port %u is not active\n", port.device, port.port_num);
		return -ENETDOWN;
	}
	return probe(&port, false) ?: probe(&port, true);
}
module_init(agent_probe_init);

/* Nothing is left to undo, but a module without this cannot be unloaded. */
static void __exit agent_probe_exit(void)
{
}
module_exit(agent_probe_exit);

MODULE_DESCRIPTION("iba_gsi sample: find out which queue pairs an agent answers");
MODULE_LICENSE("Dual BSD/GPL");
