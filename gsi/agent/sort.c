// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sorting what arrives. It makes no difference on which queue pair that is.
 */
#include "gsi/agent/claim.h"
#include "gsi/agent/deliver.h"
#include "gsi/link/message.h"
#include "gsi/xact/xact.h"

/* Returns true if RMPP has dealt with the packet. May drop the lock for a while. */
static bool sort_unsolicited(const struct iba_arrival *arrival, struct iba_group *group,
			     const struct iba_label *label)
{
	struct iba_port *port = arrival->port;
	struct iba_peer *peer = iba_peer_find(port, &arrival->from);
	struct iba_registration *sar;

	if (peer)
		iba_pace_heard(&iba_transport_peer(peer)->pace, iba_port_now(port));
	if (!iba_head_is_rmpp(&arrival->head))
		return false;
	sar = iba_group_next(group, 0, label);
	return iba_rmpp_receive(&iba_transport(port)->rmpp, arrival, NULL,
				sar ? &sar->owner : NULL);
}

/* Under RCU, which keeps a group's members from leaving. */
void iba_sort_arrival(const struct iba_arrival *arrival)
{
	struct iba_port *port = arrival->port;
	struct iba_dgrm *message;
	struct iba_group *group;
	struct iba_label label;
	bool done;

	if (ib_response_mad(&arrival->head.mad)) {
		iba_port_lock(port);
		iba_xact_receive(arrival);
		iba_port_send_and_unlock(port);
		return;
	}

	group = iba_group_find(&arrival->head);
	label = iba_label_of_segment(arrival);
	iba_port_lock(port);
	done = sort_unsolicited(arrival, group, &label);
	if (done)
		iba_port_send_and_unlock(port);
	else
		iba_port_unlock(port);

	message = done ? NULL : iba_message_create(arrival, true);
	if (!message)
		return;
	iba_cb(message)->message.pkey = label.pkey;
	iba_deliver_unsolicited(group, message);
}
