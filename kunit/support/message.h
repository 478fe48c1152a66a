/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The rig's messages: how a test describes one, and the log of those received.
 */
#ifndef IBA_KUNIT_MESSAGE_H
#define IBA_KUNIT_MESSAGE_H

#include <kunit/test.h>
#include <linux/atomic.h>
#include <rdma/ib_mad.h>

#include <iba/gsi.h>

/* A class without RMPP, and a vendor class with it. Nothing else uses either. */
#define IBA_RIG_PLAIN		0x0b
#define IBA_RIG_VENDOR		0x34
/* The default of iba_gsi's parameter. */
#define IBA_RIG_OUI		0x00066a
/* Room for the headers of any class. */
#define IBA_HEADERS_MAX		IB_MGMT_DEVICE_HDR
/* The data in one InfiniBand segment of the rig's vendor class. */
#define IBA_VENDOR_DATA		IB_MGMT_VENDOR_DATA
/* Messages in a log, and packets in a tap, that are kept. The rest are only counted. */
#define IBA_RIG_KEPT		512

/**
 * struct iba_rig_mad - a message to send; 0 is each field's default
 * @tid: the TransactionID. A peer replaces the top half of a request's.
 * @from: the node that a consumer sends from, on its port 1
 * @dlid: the destination
 * @dest_qp: the queue pair there; default 1
 * @dgid: if set, a peer sends with a GRH for this GID, from its own first
 * @method: with the response bit, if any
 * @status: the MAD status
 * @attr_id: the attribute
 * @seed: goes in AttributeModifier, and chooses the data, so any receiver can check it
 * @length: bytes of data after the headers. Default without @rmpp: up to byte 256.
 * @rmpp: set the Active bit
 * @segment: an RMPP header, in host order, for a packet that is made by hand
 * @opa: use base version 0x80
 * @sl: the service level
 * @pkey_index: of a consumer; default that of the management P_Key
 * @timeout_ms: how long a peer waits for a response or an ACK. Default: long.
 * @retries: how often a peer sends again
 */
struct iba_rig_mad {
	u64 tid;
	unsigned int from;
	u32 dlid;
	u32 dest_qp;
	const union ib_gid *dgid;
	u8 method;
	u16 status;
	u16 attr_id;
	u32 seed;
	u32 length;
	bool rmpp;
	const RMPP_HEADER *segment;
	bool opa;
	u8 sl;
	u16 pkey_index;
	u32 timeout_ms;
	u32 retries;
};

/**
 * struct iba_rig_class - what both ends must agree on
 * @mgmt_class: the class
 * @version: its version
 * @oui: for vendor classes
 * @data_offset: the bytes of all headers
 */
struct iba_rig_class {
	u8 mgmt_class;
	u8 version;
	u32 oui;
	u32 data_offset;
};

/**
 * struct iba_rig_message - a message that a consumer or a peer received
 * @element: a copy of its first element. A peer sets RemoteLID, RemoteQP,
 *	ServiceLevel, PathBits, PkeyIndex and GlobalRoute.
 * @common: its header, in host order
 * @elements: the length of its list, or the number of its segments
 * @length: the bytes at @mad
 * @data_length: those after the headers
 * @intact: the data is what its AttributeModifier, as a seed, stands for
 * @held: the list, if the consumer returned FPENDING. iba_rig_put_held() or
 *	teardown puts it, so clear this after putting it yourself.
 * @mad: the message in one piece, without the GRH, in the byte order it came in
 */
struct iba_rig_message {
	IBT_DGRM_ELEMENT element;
	MAD_COMMON common;
	u32 elements;
	u32 length;
	u32 data_length;
	bool intact;
	IBT_DGRM_ELEMENT *held;
	u8 mad[];
};

/**
 * struct iba_rig_log - what has been received
 * @test: the owner
 * @count: messages, counted as each callback ends
 * @corrupt: those that were not intact
 * @messages: the first of them
 * @held: the lists of later ones that were kept with FPENDING, as one list
 */
struct iba_rig_log {
	struct kunit *test;
	atomic_t count;
	atomic_t corrupt;
	struct iba_rig_message *messages[IBA_RIG_KEPT];
	IBT_DGRM_ELEMENT *held;
};

/* All but iba_rig_message() work in any context. */
void iba_rig_fill(void *data, size_t length, u32 seed);
bool iba_rig_matches(const void *data, size_t length, u32 seed);
struct iba_rig_class iba_rig_class(u8 mgmt_class, u8 version, u32 oui);
u32 iba_rig_mad_length(const struct iba_rig_class *class, const struct iba_rig_mad *mad);
/* Writes the whole message, with the common header in host order. */
void iba_rig_mad_write(void *buffer, const struct iba_rig_class *class,
		       const struct iba_rig_mad *mad);
/* Puts every list that was kept with FPENDING, while no callback runs. */
void iba_rig_put_held(struct iba_rig_log *log);
/* Waits for the message with this index. */
struct iba_rig_message *iba_rig_message(struct iba_rig_log *log, unsigned int index);
/* Expects a message with status 0, and @length bytes of the data that @seed stands for. */
void iba_expect_data(struct kunit *test, const struct iba_rig_message *message,
		     u32 seed, u32 length);
IB_GID iba_host_gid(const union ib_gid *gid);

#endif /* IBA_KUNIT_MESSAGE_H */
