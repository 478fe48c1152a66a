/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the transport's suites share: long waits, port settings and a look at
 * RMPP packets.
 */
#ifndef IBA_KUNIT_TRANSPORT_H
#define IBA_KUNIT_TRANSPORT_H

#include <linux/sizes.h>

#include "gsi/counter_texts.h"
#include "rig.h"

/* On multi-CPU UML every spinlock costs system calls. */
#define IBA_SLOW_KERNEL		(IS_ENABLED(CONFIG_UML) && IS_ENABLED(CONFIG_SMP))

/* Also serves as the init function of a suite. */
static inline int iba_skip_if_slow(struct kunit *test)
{
	if (IBA_SLOW_KERNEL)
		kunit_skip(test, "left out on multi-CPU UML, for time");
	return 0;
}

/* Room for the headers of any class. */
#define IBA_HEADERS_MAX		IB_MGMT_DEVICE_HDR
/* The data in one InfiniBand segment of the rig's vendor class. */
#define IBA_VENDOR_DATA		IB_MGMT_VENDOR_DATA

#define IBA_OPA_NODE		{ .link = IBA_SOFTHCA_OPA }

/* Sleeps until @condition holds, for as long as packets or callbacks keep coming. */
#define iba_wait_busy(test, condition) ({					\
	unsigned long __deadline = 0;						\
	u64 __seen = U64_MAX;							\
	bool __done;								\
										\
	while (!(__done = (condition)) && iba_still_busy(test, &__seen, &__deadline)) \
		usleep_range(1000, 2000);					\
	__done;									\
})

static inline bool iba_still_busy(struct kunit *test, u64 *seen, unsigned long *deadline)
{
	u64 now = iba_rig_counter(test, "packets_received") + iba_rig_counter(test, "delivered");

	if (now != *seen)
		*deadline = jiffies + msecs_to_jiffies(IBA_TEST_TIMEOUT_MS);
	*seen = now;
	return time_before(jiffies, *deadline);
}

static inline void iba_print_counters(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < IBA_NR_COUNTERS; i++) {
		const char *name = iba_counter_texts[i].name;

		if (iba_rig_counter(test, name))
			kunit_info(test, "%s %llu\n", name, iba_rig_counter(test, name));
	}
}

/* Waits like that until an atomic_t has reached @count, and ends the test unless it is that. */
#define IBA_ASSERT_COUNT(test, counter, count) \
	iba_assert_count(test, counter, count, #counter, __LINE__)

static inline void iba_assert_count(struct kunit *test, const atomic_t *counter, int count,
				    const char *name, int line)
{
	if (!iba_wait_busy(test, atomic_read_acquire(counter) >= count))
		iba_print_counters(test);
	KUNIT_ASSERT_EQ_MSG(test, atomic_read(counter), count, "%s at line %d", name, line);
}

static inline void iba_expect_data(struct kunit *test, const struct iba_rig_message *message,
				   u32 seed, u32 length)
{
	KUNIT_EXPECT_EQ(test, message->common.AttributeModifier, seed);
	KUNIT_EXPECT_EQ(test, message->common.u.NS.Status.AsReg16, 0);
	KUNIT_EXPECT_EQ(test, message->data_length, length);
	KUNIT_EXPECT_TRUE_MSG(test, message->intact, "%u bytes", length);
}

static inline struct iba_softhca_counters iba_wire_counters(struct iba_rig *rig)
{
	struct iba_softhca_counters counters;

	iba_softhca_fabric_counters(rig->fabric, &counters);
	return counters;
}

static inline void iba_set_param(struct kunit *test, const char *name, u32 value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	KUNIT_ASSERT_EQ(test, iba_rig_set_param(test, name, text), 0);
}

static inline void iba_set_lid(struct iba_rig *rig, unsigned int node, u32 lid, u8 lmc)
{
	struct iba_softhca_port *port = iba_rig_port(rig, node);
	struct iba_softhca_port_config config;

	iba_softhca_get_config(port, &config);
	config.lid = lid;
	config.lmc = lmc;
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_set_config(port, &config), 0);
	iba_rig_wait_port(rig, port, true);
}

static inline struct iba_rig_consumer *iba_end_create(struct iba_rig *rig, unsigned int node,
						      struct iba_rig_consumer_config *config)
{
	config->flags = GSI_REGISTER_RESPONDER;
	config->port_guid = iba_rig_guid(rig, node);
	config->reply = true;
	return iba_rig_consumer_create(rig, config);
}

/* Like iba_rig_consumer(), for one that keeps to one node and answers requests there. */
#define iba_end(rig, node, ...) \
	iba_end_create(rig, node, &(struct iba_rig_consumer_config){ .mgmt_class = __VA_ARGS__ })

static inline void iba_post_dgrm(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	FSTATUS status = iba_gsi_post_send(consumer->service, list);

	if (status != FSUCCESS)
		iba_gsi_dgrm_pool_put(list);
	IBA_RIG_ASSERT_OK(consumer->rig->test, status);
}

/* Posts a datagram that must be refused as malformed and move @counter, then puts it. */
static inline void iba_expect_refused(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *dgrm,
				      const char *counter)
{
	struct kunit *test = consumer->rig->test;
	u64 before = iba_rig_counter(test, counter);

	KUNIT_ASSERT_EQ(test, iba_gsi_post_send(consumer->service, dgrm), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, dgrm->Element.Status, FINVALID_PARAMETER);
	KUNIT_EXPECT_EQ(test, iba_rig_counter(test, counter), before + 1);
	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_put(dgrm));
}

static inline IB_GID iba_host_gid(const union ib_gid *gid)
{
	IB_GID host;

	memcpy(&host, gid, sizeof(host));
	BSWAP_IB_GID(&host);
	return host;
}

/* The RMPP header of a MAD on the wire, in host order. */
static inline RMPP_HEADER iba_rmpp_of(const void *mad)
{
	RMPP_HEADER header = ((const MAD_RMPP *)mad)->RmppHdr;

	BSWAP_RMPP_HEADER(&header);
	return header;
}

/* An RMPP header in host order. @value is PayloadLen or NewWindowLast. */
static inline RMPP_HEADER iba_rmpp(u8 type, u8 flags, u8 status, u32 segment, u32 value)
{
	return (RMPP_HEADER){
		.RmppVersion = RMPP_VERSION,
		.RmppType = type,
		.RmppFlags.AsReg8 = IB_MGMT_RMPP_FLAG_ACTIVE | flags,
		.RmppStatus = status,
		.u1.SegmentNum = segment,
		.u2.PayloadLen = value,
	};
}

/* The first packet from @index on with this RMPP type and segment number, or NULL. */
static inline const struct iba_rig_packet *iba_find_rmpp(struct iba_rig *rig, unsigned int index,
							 u8 type, u32 segment)
{
	for (; index < min(atomic_read_acquire(&rig->tapped), IBA_RIG_KEPT); index++) {
		const struct iba_rig_packet *packet = rig->packets[index];
		RMPP_HEADER header = packet ? iba_rmpp_of(packet->bytes) : (RMPP_HEADER){};

		if (header.RmppType == type && header.u1.SegmentNum == segment)
			return packet;
	}
	return NULL;
}

static inline const struct iba_rig_packet *iba_wait_rmpp(struct iba_rig *rig, unsigned int index,
							 u8 type, u32 segment)
{
	KUNIT_ASSERT_TRUE_MSG(rig->test, iba_test_wait(iba_find_rmpp(rig, index, type, segment)),
			      "no packet of RMPP type %u for segment %u", type, segment);
	return iba_find_rmpp(rig, index, type, segment);
}

/* Any context. Plays the receiver of @data, and answers it with an ACK, STOP or ABORT. */
static inline int iba_signal(const struct iba_softhca_packet *data, RMPP_HEADER header)
{
	struct iba_rig_response signal;
	MAD_RMPP *mad = (MAD_RMPP *)signal.bytes;

	iba_rig_response_init(&signal, data, 0);
	mad->common.mr.AsReg8 = ((const MAD *)data->data)->common.mr.AsReg8 ^ IB_MGMT_METHOD_RESP;
	mad->RmppHdr = header;
	BSWAP_RMPP_HEADER(&mad->RmppHdr);
	return iba_softhca_inject(data->from, &signal.wire);
}

static inline int iba_ack(const struct iba_softhca_packet *data, u32 segment, u32 window_last)
{
	return iba_signal(data, iba_rmpp(RMPP_TYPE_ACK, 0, 0, segment, window_last));
}

#endif /* IBA_KUNIT_TRANSPORT_H */
