/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Extended registration, its events, and answering a request.
 */
#ifndef _IBA_GSI_CLASS_H
#define _IBA_GSI_CLASS_H

#include <linux/types.h>

#include <iba/ib_gsi.h>

struct iba_eq;
struct iba_gsi_port_info;

#define IBA_GSI_METHODS	128

/**
 * enum iba_gsi_event - what happened to a port
 * @IBA_GSI_EVENT_PORT_ADDED: plugged in. A new registration gets one for each
 *	port that it covers already, so events alone are enough to track ports.
 * @IBA_GSI_EVENT_PORT_REMOVED: unplugged
 * @IBA_GSI_EVENT_PORT_UP: became active
 * @IBA_GSI_EVENT_PORT_DOWN: stopped being active
 * @IBA_GSI_EVENT_LID_CHANGE: has another LID or LMC
 * @IBA_GSI_EVENT_SM_CHANGE: has another subnet manager
 * @IBA_GSI_EVENT_PKEY_CHANGE: its P_Key table changed
 * @IBA_GSI_EVENT_GID_CHANGE: its GID table changed
 * @IBA_GSI_EVENT_REREGISTER: the subnet manager asks clients to subscribe again
 *
 * On a queue the payload is the port's &struct iba_gsi_port_info after the event.
 */
enum iba_gsi_event {
	IBA_GSI_EVENT_PORT_ADDED = 1,
	IBA_GSI_EVENT_PORT_REMOVED = 2,
	IBA_GSI_EVENT_PORT_UP = 3,
	IBA_GSI_EVENT_PORT_DOWN = 4,
	IBA_GSI_EVENT_LID_CHANGE = 5,
	IBA_GSI_EVENT_SM_CHANGE = 6,
	IBA_GSI_EVENT_PKEY_CHANGE = 7,
	IBA_GSI_EVENT_GID_CHANGE = 8,
	IBA_GSI_EVENT_REREGISTER = 9,
};

/* No event's payload and no error's detail will ever be longer. */
#define IBA_GSI_EVENT_MAX	256

/**
 * typedef iba_gsi_port_event_fn - gets a port event
 * @context: as registered
 * @event: what happened. One that happens again before it has been told is told once.
 * @port: the port after the event; valid for the length of the call
 *
 * Context: Process context with no lock held. May sleep and may post.
 */
typedef void iba_gsi_port_event_fn(void *context, enum iba_gsi_event event,
				   const struct iba_gsi_port_info *port);

/**
 * struct iba_gsi_class_attr - what to register; 0 is each field's default
 * @size: not read, and need not be set
 * @flags: the roles, from GSI_REGISTRATION_FLAGS
 * @mgmt_class: the management class
 * @class_version: its version
 * @sar: have the module run RMPP
 * @class_header_size: the bytes after the RMPP header that each segment
 *	repeats, a multiple of 4 up to 128. Needs @sar. Default: the size that
 *	the IBA gives the class; but 20 for class 0x32 with the OUI 0x00066a,
 *	which is opa-fm's performance administrator.
 * @oui: for classes 0x30 to 0x4f. Default: the module parameter.
 * @port_guid: cover only this port, now or when it appears. Default: all.
 * @methods: a responder claims only these methods (a bitmap, for __set_bit()).
 *	Trap, Report and TrapRepress cannot be among them. Default: all others.
 * @context: the first argument of every callback
 * @send_done: gets a posted list back. Default: the module puts it.
 * @receive: gets each message. Needed if @flags names a role.
 * @eq: a queue for port events and errors. The registration holds a reference.
 * @use_qp1: send its requests from QP1, for an agent that answers only there.
 *	Default: from a queue pair of the module's own, unless own_qp is off.
 * @at_most_once: keep each reply, and answer a repeated request with it instead
 *	of calling @receive again. Needs a role.
 * @full_members_only: take only what provably comes from a full member of the
 *	partition @pkey. An adapter does not report a packet's own P_Key, so this
 *	port must be a limited member, except in Omni-Path's management partition.
 * @pkey: take unsolicited messages only from this partition; the membership bit
 *	is ignored. Default: from every partition of the port.
 * @port_event: gets the events of the ports that it covers, in turn with its
 *	other callbacks. It starts with %IBA_GSI_EVENT_PORT_ADDED for each.
 */
struct iba_gsi_class_attr {
	u32 size;
	u32 flags;
	u8 mgmt_class;
	u8 class_version;
	bool sar;
	u8 class_header_size;
	u32 oui;
	u64 port_guid;
	DECLARE_BITMAP(methods, IBA_GSI_METHODS);
	void *context;
	GSI_SEND_COMPLETION_CALLBACK *send_done;
	GSI_RECEIVE_CALLBACK *receive;
	struct iba_eq *eq;
	bool use_qp1;
	bool at_most_once;
	bool full_members_only;
	u16 pkey;
	iba_gsi_port_event_fn *port_event;
};

/**
 * enum iba_gsi_error_kind - what an error on a registration's queue is about
 * @IBA_GSI_ERROR_RMPP_SEND: a segmented message did not reach the peer
 * @IBA_GSI_ERROR_RMPP_RECV: one from the peer was given up
 * @IBA_GSI_ERROR_LIMIT: a message was dropped because the registration's queue
 *	(-ENOSPC) or its max_recv_bytes (-ENOBUFS), or its sender's share of either,
 *	was used up; or it was answered with Busy, for max_reply_bytes (-EBUSY)
 * @IBA_GSI_ERROR_CLAIM: a new port could not be listened on; -EBUSY says that
 *	another agent owns the method
 */
enum iba_gsi_error_kind {
	IBA_GSI_ERROR_RMPP_SEND = 1,
	IBA_GSI_ERROR_RMPP_RECV = 2,
	IBA_GSI_ERROR_LIMIT = 3,
	IBA_GSI_ERROR_CLAIM = 4,
};

/**
 * struct iba_gsi_error - the detail of an error on a registration's queue
 * @tid: the message's TransactionID, as the consumer knows it
 * @peer_gid: the peer, if it was addressed with a GRH
 * @peer_lid: the peer, otherwise
 * @kind: an &enum iba_gsi_error_kind
 * @method: the message's method, or the one that could not be claimed
 *
 * In the &struct iba_eq_error, source is the registration's handle, context
 * its context, data the port's GUID, error a negative errno, and
 * provider_error the RMPP status that was sent or received, or 0.
 */
struct iba_gsi_error {
	u64 tid;
	IB_GID peer_gid;
	u32 peer_lid;
	u16 kind;
	u16 method;
};

FSTATUS iba_gsi_register_class_ex(const struct iba_gsi_class_attr *attr, IB_HANDLE *service);
FSTATUS iba_gsi_flush(IB_HANDLE service, u32 timeout_ms);
FSTATUS iba_gsi_reply(const IBT_DGRM_ELEMENT *request, u16 status, const void *data, u32 length);
FSTATUS iba_gsi_dgrm_make_reply(IBT_DGRM_ELEMENT *reply, const IBT_DGRM_ELEMENT *request);

#endif /* _IBA_GSI_CLASS_H */
