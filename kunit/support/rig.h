/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A test rig for the GSI: a software fabric, consumers of iba_gsi that record
 * what they get, and peers that use plain ib_mad.
 *
 *	rig = iba_rig_create(test, 2, NULL);
 *	iba_rig_peer(rig, 1, IBA_RIG_PLAIN, .methods = { MMTHD_GET }, .reply = true);
 *	client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
 *	iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = 7);
 *	response = iba_rig_message(&client->log, 0);
 *
 * All of it is torn down, newest first, when the test ends. Calls that return a
 * pointer abort the test rather than fail, so they are for the test's own thread
 * unless they say otherwise.
 *
 * A registration covers every port, those of the peers included. So give a
 * responder a .port_guid when a peer is to own the same methods.
 *
 * The fabric loses each Get of the SA's ClassPortInfo, which the kernel sends unasked.
 */
#ifndef IBA_KUNIT_RIG_H
#define IBA_KUNIT_RIG_H

#include <kunit/test.h>
#include <linux/atomic.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <rdma/ib_mad.h>

#include <iba/gsi.h>
#include <iba/softhca.h>

#include "testing.h"

/* A class without RMPP, and a vendor class with it. Nothing else uses either. */
#define IBA_RIG_PLAIN		0x0b
#define IBA_RIG_VENDOR		0x34
/* The default of iba_gsi's parameter. */
#define IBA_RIG_OUI		0x00066a
/* A LID that no port of a small fabric has: silent, unless the test plays it. */
#define IBA_RIG_FAR_LID		0x309
/* Messages in a log, and packets in a tap, that are kept. The rest are only counted. */
#define IBA_RIG_KEPT		512

/**
 * struct iba_rig_mad - a message to send; 0 is each field's default
 * @tid: the TransactionID. A peer replaces the top half of a request's.
 * @from: the node that a consumer sends from, on its port 1
 * @dlid: the destination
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
 * @timeout_ms: how long a peer waits for a response or an ACK. Default: long.
 * @retries: how often a peer sends again
 */
struct iba_rig_mad {
	u64 tid;
	unsigned int from;
	u32 dlid;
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

/**
 * struct iba_rig_packet - a packet that the tap saw
 * @wire: its address and length, as a hook gets them; data points at @bytes
 * @common: its header, in host order
 * @bytes: the MAD as it was on the wire
 */
struct iba_rig_packet {
	struct iba_softhca_packet wire;
	MAD_COMMON common;
	u8 bytes[];
};

/**
 * struct iba_rig - a fabric whose ports are active, with LIDs from 1
 * @test: the owner
 * @fabric: for the calls of <iba/softhca.h>
 * @tapped: packets seen since iba_rig_tap()
 * @packets: the first of them
 * @hook: decides their fate
 * @hook_context: its argument
 * @counters: those of iba_gsi when the rig was made
 * @log_start: the kernel log's next record at that time
 */
struct iba_rig {
	struct kunit *test;
	struct iba_softhca_fabric *fabric;
	atomic_t tapped;
	struct iba_rig_packet *packets[IBA_RIG_KEPT];
	iba_softhca_hook_fn hook;
	void *hook_context;
	u64 *counters;
	u64 log_start;
};

/**
 * struct iba_rig_response - the response of a peer that a test plays itself
 * @wire: its addresses; from is the port that asked, and so gets it
 * @bytes: the MAD, in wire order
 */
struct iba_rig_response {
	struct iba_softhca_packet wire;
	u8 bytes[IB_MAD_BLOCK_SIZE];
};

/* fabric.c. With no nodes there is no fabric. */
struct iba_rig *iba_rig_create(struct kunit *test, unsigned int nodes,
			       const struct iba_softhca_node_config *configs);
/* InfiniBand nodes, with iba_rig_tap() and no hook. */
struct iba_rig *iba_rig_create_tapped(struct kunit *test, unsigned int nodes);
/* Port 1 of a node. Any context. */
struct iba_softhca_port *iba_rig_port(struct iba_rig *rig, unsigned int node);
u64 iba_rig_guid(struct iba_rig *rig, unsigned int node);
u32 iba_rig_lid(struct iba_rig *rig, unsigned int node);
/* Waits until iba_gsi sees the port as active with its present LID, or as not active. */
void iba_rig_wait_port(struct iba_rig *rig, struct iba_softhca_port *port, bool active);
/* Records packets from now on, then passes each to @hook, which may be NULL. */
void iba_rig_tap(struct iba_rig *rig, iba_softhca_hook_fn hook, void *context);
/* Waits for the packet with this index. */
const struct iba_rig_packet *iba_rig_packet(struct iba_rig *rig, unsigned int index);
/* Makes one MAD arrive at a node from @slid. Any context. */
int iba_rig_inject(struct iba_rig *rig, unsigned int node, u32 slid,
		   const struct iba_rig_class *class, const struct iba_rig_mad *mad);
/* Any context. Makes a plain response that echoes a packet, to be edited and injected. */
void iba_rig_response_init(struct iba_rig_response *response,
			   const struct iba_softhca_packet *request, u16 status);
/* Any context, a hook included. Injects such a response as it is. */
int iba_rig_answer(const struct iba_softhca_packet *request, u16 status);

/* message.c. All but the last work in any context. */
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

/* Waits until @counter has reached @count, or has stopped moving. */
void iba_rig_wait_count(const atomic_t *counter, int count);

/* Waits so for an atomic_t, then expects it to be exactly @count. */
#define IBA_RIG_EXPECT_COUNT(test, counter, count)				\
	do {									\
		const atomic_t *__counter = (counter);				\
		int __count = (count);						\
										\
		iba_rig_wait_count(__counter, __count);				\
		KUNIT_EXPECT_EQ_MSG(test, atomic_read(__counter), __count, #counter); \
	} while (0)

#define IBA_RIG_EXPECT_STATUS(test, call, status) \
	KUNIT_EXPECT_STREQ(test, iba_fstatus_msg(call), iba_fstatus_msg(status))
#define IBA_RIG_ASSERT_OK(test, call) \
	KUNIT_ASSERT_STREQ(test, iba_fstatus_msg(call), "FSUCCESS")

/* observe.c */
u64 iba_rig_counter(struct kunit *test, const char *name);
/* How far a counter has moved since the rig was made. */
u64 iba_rig_counted(struct iba_rig *rig, const char *name);
/* Waits until that has reached @count, then expects it to be exactly that. */
void iba_rig_expect_counted(struct iba_rig *rig, const char *name, u64 count);
/* The kernel's log lines since the rig was made that match a glob, such as "*FBUSY*". */
unsigned int iba_rig_logged(struct iba_rig *rig, const char *pattern);

/* files.c */
/* The first @size - 1 bytes of a seq_file in a file system such as "proc". */
char *iba_rig_read(struct kunit *test, const char *fs, const char *dir, const char *name,
		   size_t size);
/* @dir is relative to /sys. 0 or an errno. */
int iba_rig_write_sysfs(const char *dir, const char *name, const char *value);
/* The text of a file in iba_gsi's debugfs directory, up to 64 KiB. */
char *iba_rig_debugfs(struct kunit *test, const char *name);
/* Writes a parameter of iba_gsi as a user would, until the test ends. 0 or an errno. */
int iba_rig_set_param(struct kunit *test, const char *name, const char *value);
/* A parameter's text, with its newline. */
char *iba_rig_param(struct kunit *test, const char *name);

struct iba_rig_consumer;

/**
 * struct iba_rig_consumer_config - a consumer; 0 is each field's default
 * @mgmt_class: its class
 * @version: default 1
 * @flags: its roles
 * @sar: have iba_gsi run RMPP
 * @port_guid: this, or any of the next four, makes it use iba_gsi_register_class_ex()
 * @oui: see there
 * @class_header_size: see there
 * @methods: see there; ends at the first 0
 * @eq: see there
 * @elements: datagrams in its pool; default 64
 * @buffer_size: of their one buffer; default sizeof(MAD)
 * @no_send_callback: register without one
 * @reply: answer each request, with the same TID, attribute and seed
 * @reply_rmpp: by RMPP
 * @reply_length: with this much data
 * @verdict: what the receive callback returns; FSUCCESS stands for FCOMPLETED
 * @on_receive: called last, to give the verdict instead. @message is gone after the
 *	call unless the log keeps it. A list that it keeps with FPENDING is its own to put.
 * @on_sent: called last in the send callback. True keeps the list; false puts it.
 * @priv: for those two
 */
struct iba_rig_consumer_config {
	u8 mgmt_class;
	u8 version;
	u32 flags;
	bool sar;
	u64 port_guid;
	u32 oui;
	u8 class_header_size;
	u8 methods[8];
	struct iba_eq *eq;
	u32 elements;
	u32 buffer_size;
	bool no_send_callback;
	bool reply;
	bool reply_rmpp;
	u32 reply_length;
	FSTATUS verdict;
	FSTATUS (*on_receive)(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			      const struct iba_rig_message *message);
	bool (*on_sent)(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list);
	void *priv;
};

/**
 * struct iba_rig_consumer - a registration with a pool
 * @rig: the owner
 * @config: may be changed while no callback runs
 * @class: from @config
 * @service: the registration; NULL after iba_rig_deregister()
 * @pool: growable
 * @log: what it received
 * @entered: callbacks of either kind that have begun
 * @completions: send callbacks that have ended
 * @statuses: elements completed with each status
 * @failed_replies: replies that could not be posted
 * @running: callbacks under way
 * @violations: callbacks that overlapped, were in the wrong context or came after
 *	deregistering. Teardown expects none, and expects a full pool.
 * @blocked: callbacks wait while this is set
 * @unblocked: where they wait
 */
struct iba_rig_consumer {
	struct iba_rig *rig;
	struct iba_rig_consumer_config config;
	struct iba_rig_class class;
	IB_HANDLE service;
	IB_HANDLE pool;
	struct iba_rig_log log;
	atomic_t entered;
	atomic_t completions;
	atomic_t statuses[FSTATUS_COUNT];
	atomic_t failed_replies;
	atomic_t running;
	atomic_t violations;
	bool blocked;
	wait_queue_head_t unblocked;
};

/* consumer.c */
struct iba_rig_consumer *iba_rig_consumer_create(struct iba_rig *rig,
						 const struct iba_rig_consumer_config *config);
/* The rest work from any thread. */
void iba_rig_block(struct iba_rig_consumer *consumer, bool blocked);
FSTATUS iba_rig_deregister(struct iba_rig_consumer *consumer);
/* Any context. An addressed datagram of the pool, or NULL if it is empty or too small. */
IBT_DGRM_ELEMENT *iba_rig_dgrm_get(struct iba_rig_consumer *consumer,
				   const struct iba_rig_mad *mad);
/* Any context. Posts such a datagram, and puts it back if the post is refused. */
FSTATUS iba_rig_send(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad);

/* These take the class, then designated initialisers. */
#define iba_rig_consumer(rig, ...) \
	iba_rig_consumer_create(rig, &(struct iba_rig_consumer_config){ .mgmt_class = __VA_ARGS__ })
#define iba_rig_peer(rig, node, ...) \
	iba_rig_peer_create(rig, node, &(struct iba_rig_peer_config){ .mgmt_class = __VA_ARGS__ })

/* These take designated initialisers of a struct iba_rig_mad, and abort the test on failure. */
#define iba_rig_dgrm(consumer, ...) \
	iba_rig_dgrm_or_abort(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })
#define iba_rig_post(consumer, ...) \
	iba_rig_send_or_abort(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })
#define iba_rig_peer_post(peer, ...) \
	iba_rig_peer_send_or_abort(peer, &(struct iba_rig_mad){ __VA_ARGS__ })
/* The MAD comes from IBA_RIG_FAR_LID, in the class of a consumer, to the node .from. */
#define iba_rig_arrive(consumer, ...) \
	iba_rig_arrive_or_abort(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })

struct iba_rig_peer;

void iba_rig_arrive_or_abort(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad);
IBT_DGRM_ELEMENT *iba_rig_dgrm_or_abort(struct iba_rig_consumer *consumer,
					const struct iba_rig_mad *mad);
void iba_rig_send_or_abort(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad);
void iba_rig_peer_send_or_abort(struct iba_rig_peer *peer, const struct iba_rig_mad *mad);

/**
 * struct iba_rig_peer_config - an agent of plain ib_mad; 0 is each field's default
 * @mgmt_class: its class
 * @version: default 1
 * @oui: default IBA_RIG_OUI
 * @methods: those that it owns; ends at the first 0. With none it gets only responses.
 * @device: used instead of the node's, so the rig need have no fabric
 * @port_num: default 1
 * @rmpp: use the kernel's RMPP
 * @reply: answer each request, with the same TID, attribute, seed and base version
 * @reply_rmpp: by RMPP
 * @reply_length: with this much data
 * @reply_retries: and this many retries
 */
struct iba_rig_peer_config {
	u8 mgmt_class;
	u8 version;
	u32 oui;
	u8 methods[8];
	struct ib_device *device;
	u8 port_num;
	bool rmpp;
	bool reply;
	bool reply_rmpp;
	u32 reply_length;
	u32 reply_retries;
};

/**
 * struct iba_rig_peer - an agent of plain ib_mad. Close it before unplugging its node.
 * @config: the reply fields may be changed while nothing arrives
 * @class: from @config
 * @agent: NULL once closed
 * @pkey_index: of the management P_Key
 * @log: what it received
 * @sent: sends that ended well: a request does so at its response
 * @failed: sends that did not, and replies that could not be posted
 */
struct iba_rig_peer {
	struct iba_rig_peer_config config;
	struct iba_rig_class class;
	struct ib_mad_agent *agent;
	u16 pkey_index;
	struct iba_rig_log log;
	atomic_t sent;
	atomic_t failed;
};

/* peer.c. These sleep. _try gives ERR_PTR(-EINVAL) if a method has an owner. */
struct iba_rig_peer *iba_rig_peer_try(struct iba_rig *rig, unsigned int node,
				      const struct iba_rig_peer_config *config);
struct iba_rig_peer *iba_rig_peer_create(struct iba_rig *rig, unsigned int node,
					 const struct iba_rig_peer_config *config);
int iba_rig_peer_send(struct iba_rig_peer *peer, const struct iba_rig_mad *mad);
void iba_rig_peer_close(struct iba_rig_peer *peer);

#endif /* IBA_KUNIT_RIG_H */
