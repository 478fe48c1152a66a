/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A responder on node 0 that answers with iba_gsi_reply(), and requests made by hand for it.
 */
#ifndef IBA_KUNIT_SERVER_H
#define IBA_KUNIT_SERVER_H

#include "debugfs.h"
#include "rmpp.h"

/* The columns of the debugfs file "registrations". */
enum { REG_QUEUED = 5, REG_RECV_BYTES, REG_REPLY_BYTES };

/* Answers with @length bytes of what @seed stands for. */
static inline FSTATUS server_reply(IBT_DGRM_ELEMENT *request, u16 status, u32 seed, u32 length)
{
	void *data = kvmalloc(length, GFP_KERNEL);
	FSTATUS result;

	if (!data)
		return FINSUFFICIENT_MEMORY;
	iba_rig_fill(data, length, seed);
	result = iba_gsi_reply(request, status, data, length);
	kvfree(data);
	return result;
}

/* An on_receive: the reply has the request's seed, and the consumer's reply_length. */
static inline FSTATUS server_answer(struct iba_rig_consumer *server, IBT_DGRM_ELEMENT *request,
				    const struct iba_rig_message *message)
{
	if (server_reply(request, MAD_STATUS_SUCCESS, message->common.AttributeModifier,
			 server->config.reply_length) != FSUCCESS)
		atomic_inc(&server->failed_replies);
	return FCOMPLETED;
}

static inline struct iba_rig_consumer *server_create(struct iba_rig *rig,
						     struct iba_rig_consumer_config *config)
{
	config->flags = GSI_REGISTER_RESPONDER;
	config->port_guid = iba_rig_guid(rig, 0);
	return iba_rig_consumer_create(rig, config);
}

#define iba_server(rig, ...) server_create(rig,							\
	&(struct iba_rig_consumer_config){ .mgmt_class = IBA_RIG_VENDOR, __VA_ARGS__ })

static inline u64 server_has(struct kunit *test, unsigned int column)
{
	return iba_debugfs_column(test, "registrations", "0x34 ", column);
}

/* Makes a MAD arrive at node 0 with the source, queue pair and P_Key of @wire. */
static inline void server_inject(struct iba_rig_consumer *server, struct iba_softhca_packet wire,
				 const struct iba_rig_mad *mad)
{
	struct iba_softhca_port *port = iba_rig_port(server->rig, 0);
	u8 bytes[IB_MAD_BLOCK_SIZE] __aligned(8);
	int err;

	iba_rig_mad_write(bytes, &server->class, mad);
	BSWAP_MAD_HEADER((void *)bytes);
	wire.slid = wire.slid ?: IBA_RIG_FAR_LID;
	wire.len = sizeof(bytes);
	wire.data = bytes;
	(void)iba_test_wait((err = iba_softhca_inject(port, &wire)) != -ENOBUFS);
	KUNIT_ASSERT_EQ(server->rig->test, err, 0);
	cond_resched();
}

/* Takes designated initialisers of a struct iba_softhca_packet. */
#define FROM(...)	((struct iba_softhca_packet){ __VA_ARGS__ })
/* A Set. The rest are designated initialisers of a struct iba_rig_mad. */
#define server_set(server, wire, ...) \
	server_inject(server, wire, &(struct iba_rig_mad){ .method = MMTHD_SET, __VA_ARGS__ })

/* Waits until the server's worker has dealt with so many packets, and all replies have left. */
static inline void server_settle(struct iba_rig_consumer *server, u64 packets)
{
	struct kunit *test = server->rig->test;

	iba_rig_expect_counted(server->rig, "packets_received", packets);
	/* A packet is counted before it is queued. Its handler is an RCU read section. */
	synchronize_rcu();
	KUNIT_ASSERT_TRUE(test, iba_test_wait(!server_has(test, REG_QUEUED)));
	IBA_RIG_ASSERT_OK(test, iba_gsi_flush(server->service, IBA_TEST_TIMEOUT_MS));
}

#endif /* IBA_KUNIT_SERVER_H */
