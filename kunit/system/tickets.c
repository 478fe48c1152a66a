// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A client of the sample ticket_agent.
 */
#include "system.h"

#define TICKET_CLASS	0x31
#define TICKET_OUI	0x020001

struct ticket_mad {
	MAD_COMMON common;
	RMPP_HEADER rmpp;
	__be32 oui;
	__be64 ticket;
} __packed;

/* Takes n[1] tickets from the LID n[0], which must count up from 1. */
int system_take_tickets(const struct system_args *args)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), 20, IBA_GSI_QUERY_MAX_RETRIES };
	struct ticket_mad mad = { .oui = cpu_to_be32(TICKET_OUI) };
	IBT_BUFFER buffer = { .pData = &mad, .ByteCount = sizeof(mad) };
	IBT_DGRM_ELEMENT request = {
		.Element.pBufferList = &buffer,
		.PortGuid = args->port.guid,
		.RemoteLID = args->n[0],
	};
	struct iba_gsi_answer answer;
	IB_HANDLE client;
	FSTATUS status;
	int err = 0;
	u32 n;

	MAD_SET_VERSION_INFO(&mad, IB_BASE_VERSION, TICKET_CLASS, 1);
	MAD_SET_METHOD_TYPE(&mad, MMTHD_SET);
	if (iba_gsi_register_class(TICKET_CLASS, 1, GSI_REGISTER_NONE, FALSE, NULL, NULL, NULL,
				   &client) != FSUCCESS)
		return -EIO;
	for (n = 1; n <= args->n[1] && !err; n++) {
		status = iba_gsi_query_wait(client, &request, &attr, &answer);
		err = system_expect(status, FSUCCESS) ?:
		      system_expect(be64_to_cpu(((struct ticket_mad *)answer.mad)->ticket), n);
		iba_gsi_answer_free(&answer);
	}
	iba_gsi_deregister_class(client);
	return err;
}
