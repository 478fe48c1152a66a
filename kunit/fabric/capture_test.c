// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The file "capture", against what the software fabric saw on its wire.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <rdma/opa_addr.h>

#include "kunit/support/rig.h"

#define FILE_HEADER	24
#define ERF_HEADER	24
#define WIDE_LID	0xabcdef

/* One record, taken apart. @wire.data points into @bytes. */
struct record {
	bool sent;
	u8 type;
	u32 lost;
	u32 port;
	struct iba_softhca_packet wire;
	u8 bytes[SZ_4K];
};

struct reader {
	struct kunit *test;
	struct file *file;
	struct record record;
};

static u32 big_endian(const u8 *bytes, u32 count)
{
	u32 value = 0;

	while (count--)
		value = value << 8 | *bytes++;
	return value;
}

static void reader_close(void *arg)
{
	__fput_sync(((struct reader *)arg)->file);
}

static struct reader *reader_open(struct kunit *test)
{
	struct reader *reader = kunit_kzalloc(test, sizeof(*reader), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, reader);
	reader->test = test;
	reader->file = iba_rig_open_capture();
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, reader->file);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, reader_close, reader), 0);
	KUNIT_ASSERT_EQ(test, kernel_read(reader->file, reader->record.bytes, FILE_HEADER, NULL),
			FILE_HEADER);
	return reader;
}

static void record_parse(struct record *record)
{
	const u8 *erf = record->bytes, *lrh = erf + ERF_HEADER, *bth = lrh + 8;
	struct iba_softhca_packet *wire = &record->wire;

	record->type = erf[8] & 0x7f;
	record->sent = erf[9] & 3;
	record->lost = big_endian(erf + 12, 2);
	record->port = big_endian(erf + 20, 4);
	wire->sl = lrh[1] >> 4;
	wire->dlid = big_endian(lrh + 2, 2);
	wire->slid = big_endian(lrh + 6, 2);
	wire->has_grh = (lrh[1] & 3) == 3;
	if (wire->has_grh) {
		memcpy(&wire->grh, bth, sizeof(wire->grh));
		bth += sizeof(wire->grh);
	}
	if (wire->has_grh && ib_is_opa_gid(&wire->grh.sgid)) {
		wire->slid = opa_get_lid_from_gid(&wire->grh.sgid);
		wire->dlid = opa_get_lid_from_gid(&wire->grh.dgid);
		wire->has_grh = false;
	}
	wire->pkey = big_endian(bth + 2, 2);
	wire->dest_qp = big_endian(bth + 5, 3);
	wire->qkey = big_endian(bth + 12, 4);
	wire->src_qp = big_endian(bth + 17, 3);
	wire->data = (void *)bth + 20;
	/* Less the headers, the padding and the ICRC. */
	wire->len = 4 * big_endian(lrh + 4, 2) - (bth + 20 - lrh) - (bth[1] >> 4 & 3) - 4;
}

/* NULL if there is none now. */
static const struct record *reader_next(struct reader *reader)
{
	struct record *record = &reader->record;
	u32 header[4];
	ssize_t got;

	got = kernel_read(reader->file, header, sizeof(header), NULL);
	if (got == -EAGAIN)
		return NULL;
	KUNIT_ASSERT_EQ(reader->test, got, sizeof(header));
	KUNIT_ASSERT_LE(reader->test, header[2], sizeof(record->bytes));
	KUNIT_ASSERT_EQ(reader->test, kernel_read(reader->file, record->bytes, header[2], NULL),
			header[2]);
	record_parse(record);
	return record;
}

static bool same_packet(const struct iba_softhca_packet *a, const struct iba_softhca_packet *b)
{
	return a->slid == b->slid && a->dlid == b->dlid && a->sl == b->sl && a->pkey == b->pkey &&
	       a->src_qp == b->src_qp && a->dest_qp == b->dest_qp && a->qkey == b->qkey &&
	       a->has_grh == b->has_grh &&
	       (!a->has_grh || !memcmp(&a->grh, &b->grh, sizeof(a->grh))) &&
	       a->len == b->len && !memcmp(a->data, b->data, a->len);
}

/* Both ends are ours, so each packet of the wire is there once as sent, and then as received. */
static void expect_the_wire(struct iba_rig *rig, struct reader *reader, u8 type)
{
	u8 seen[IBA_RIG_KEPT] = {};
	struct kunit *test = rig->test;
	const struct record *record;
	u32 records = 0, packets, i;

	KUNIT_ASSERT_TRUE(test, iba_test_wait(iba_rig_counted(rig, "packets_received") ==
					      (packets = atomic_read(&rig->tapped))));
	KUNIT_ASSERT_LE(test, packets, IBA_RIG_KEPT);
	while (records++ < 2 * packets) {
		KUNIT_ASSERT_TRUE(test, iba_test_wait((record = reader_next(reader))));
		for (i = 0; i < packets; i++)
			if (seen[i] == !record->sent &&
			    same_packet(&record->wire, &iba_rig_packet(rig, i)->wire))
				break;
		KUNIT_ASSERT_LT_MSG(test, i, packets, "record %u was not on the wire", records);
		seen[i]++;
		KUNIT_EXPECT_EQ(test, record->type, type);
		KUNIT_EXPECT_EQ(test, record->lost, 0);
		KUNIT_EXPECT_EQ(test, record->sent,
				record->port ==
				(u32)iba_softhca_port_guid(iba_rig_packet(rig, i)->wire.from));
	}
	KUNIT_EXPECT_NULL(test, reader_next(reader));
}

/* A segmented request from node 0 and its segmented response, with all their ACKs. */
static void capture_an_exchange(struct iba_rig *rig, bool opa, bool global)
{
	struct iba_rig_consumer *client, *server;
	struct reader *reader = reader_open(rig->test);
	IBT_DGRM_ELEMENT *request;

	client = iba_rig_consumer(rig, IBA_RIG_VENDOR, .sar = true, .buffer_size = SZ_8K);
	server = iba_end(rig, 1, IBA_RIG_VENDOR, .sar = true, .buffer_size = SZ_8K,
			 .reply_rmpp = true, .reply_length = 4099);
	iba_rig_tap(rig, NULL, NULL);
	request = iba_rig_dgrm(client, .dlid = iba_rig_lid(rig, 1), .method = MMTHD_SET, .sl = 5,
			       .rmpp = true, .length = 2501, .opa = opa);
	if (global) {
		request->GlobalRoute = true;
		request->GRHInfo = (IB_GLOBAL_ROUTE_INFO){
			.DestGID.AsReg64s = { .H = 0xfe80ULL << 48, .L = iba_rig_guid(rig, 1) },
			.FlowLabel = 0x12345,
			.TrafficClass = 0x67,
			.HopLimit = 9,
		};
	}
	iba_post_dgrm(client, request);
	iba_expect_data(rig->test, iba_rig_message(&client->log, 0), 0, 4099);
	IBA_ASSERT_COUNT(rig->test, &server->completions, 1);
	iba_rig_deregister(client);
	iba_rig_deregister(server);
	expect_the_wire(rig, reader, opa ? 29 : 21);
}

static struct iba_rig *opa_rig(struct kunit *test)
{
	static const struct iba_softhca_node_config nodes[] = { IBA_OPA_NODE, IBA_OPA_NODE };

	return iba_rig_create(test, 2, nodes);
}

static void infiniband(struct kunit *test)
{
	capture_an_exchange(iba_rig_create(test, 2, NULL), false, false);
}

static void infiniband_from_qp1(struct kunit *test)
{
	iba_set_param(test, "own_qp", 0);
	capture_an_exchange(iba_rig_create(test, 2, NULL), false, false);
}

static void with_a_grh(struct kunit *test)
{
	capture_an_exchange(iba_rig_create(test, 2, NULL), false, true);
}

static void omni_path(struct kunit *test)
{
	capture_an_exchange(opa_rig(test), true, false);
}

static void omni_path_with_a_wide_lid(struct kunit *test)
{
	struct iba_rig *rig = opa_rig(test);

	iba_set_lid(rig, 1, WIDE_LID, 0);
	capture_an_exchange(rig, true, false);
}

static void send_and_wait(struct iba_rig_consumer *consumer, u64 tid)
{
	int before = atomic_read(&consumer->completions);

	iba_rig_post(consumer, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND, .tid = tid,
		     .opa = true, .length = STL_MAD_BLOCK_SIZE - sizeof(MAD_COMMON));
	IBA_ASSERT_COUNT(consumer->rig->test, &consumer->completions, before + 1);
}

static u64 tid_of(struct kunit *test, const struct record *record)
{
	KUNIT_ASSERT_NOT_NULL(test, record);
	return big_endian(record->wire.data + offsetof(struct ib_mad_hdr, tid) + 4, 4);
}

static void one_reader_sees_only_its_own_time(struct kunit *test)
{
	struct iba_rig_consumer *consumer = iba_rig_consumer(opa_rig(test), IBA_RIG_PLAIN);
	struct reader *reader = reader_open(test);

	KUNIT_EXPECT_EQ(test, PTR_ERR(iba_rig_open_capture()), -EBUSY);
	KUNIT_EXPECT_FALSE(test, vfs_poll(reader->file, NULL));
	send_and_wait(consumer, 1);
	KUNIT_EXPECT_TRUE(test, vfs_poll(reader->file, NULL) & EPOLLIN);
	kunit_release_action(test, reader_close, reader);

	send_and_wait(consumer, 2);
	reader = reader_open(test);
	send_and_wait(consumer, 3);
	KUNIT_EXPECT_EQ(test, tid_of(test, reader_next(reader)), 3);
	KUNIT_EXPECT_NULL(test, reader_next(reader));
	KUNIT_EXPECT_EQ(test, iba_rig_counted(consumer->rig, "capture_lost"), 0);
}

static void a_reader_that_stops_loses_whole_packets(struct kunit *test)
{
	const u32 sends = 2100;
	struct iba_rig *rig = opa_rig(test);
	struct iba_rig_consumer *consumer = iba_rig_consumer(rig, IBA_RIG_PLAIN, .elements = sends);
	struct reader *reader = reader_open(test);
	const struct record *record;
	u32 kept = 0, i;

	for (i = 0; i < sends; i++)
		iba_rig_post(consumer, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_SEND, .tid = i,
			     .opa = true, .length = STL_MAD_BLOCK_SIZE - sizeof(MAD_COMMON));
	IBA_ASSERT_COUNT(test, &consumer->statuses[FSUCCESS], sends);
	IBA_ASSERT_COUNT(test, &consumer->completions, sends);
	KUNIT_EXPECT_EQ(test, iba_wire_counters(rig).sent, sends);

	while ((record = reader_next(reader)))
		KUNIT_ASSERT_EQ(test, tid_of(test, record), kept++);
	KUNIT_EXPECT_TRUE(test, kept > SZ_4M / 2200 && kept < sends);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(rig, "capture_lost"), sends - kept);

	/* The next packet, and only that, shows the gap. */
	for (i = 0; i < 2; i++) {
		send_and_wait(consumer, sends + i);
		KUNIT_EXPECT_EQ(test, tid_of(test, reader_next(reader)), sends + i);
		KUNIT_EXPECT_EQ(test, reader->record.lost, i ? 0 : sends - kept);
	}
}

static void keys_are_blanked_only_in_the_capture(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, MCLASS_BM);
	struct iba_rig_consumer *server = iba_end(rig, 1, MCLASS_BM);
	struct reader *reader = reader_open(test);
	const struct iba_rig_message *response;
	const struct record *record;
	u32 records = 0;

	iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .seed = 78);
	response = iba_rig_message(&client->log, 0);
	KUNIT_EXPECT_TRUE(test, iba_rig_message(&server->log, 0)->intact && response->intact);
	KUNIT_ASSERT_NOT_NULL(test, memchr_inv(response->mad + IB_MGMT_MAD_HDR, 0, 8));
	for (; (record = reader_next(reader)); records++)
		KUNIT_EXPECT_NULL(test, memchr_inv(record->wire.data + IB_MGMT_MAD_HDR, 0, 8));
	KUNIT_EXPECT_EQ(test, records, 4);
}

static struct kunit_case capture_cases[] = {
	KUNIT_CASE(infiniband),
	KUNIT_CASE(infiniband_from_qp1),
	KUNIT_CASE(with_a_grh),
	KUNIT_CASE(omni_path),
	KUNIT_CASE(omni_path_with_a_wide_lid),
	KUNIT_CASE(one_reader_sees_only_its_own_time),
	KUNIT_CASE(a_reader_that_stops_loses_whole_packets),
	KUNIT_CASE(keys_are_blanked_only_in_the_capture),
	{}
};

static struct kunit_suite capture_suite = {
	.name = "capture",
	.test_cases = capture_cases,
};

kunit_test_suite(capture_suite);

MODULE_DESCRIPTION("Tests of the capture of packets");
MODULE_LICENSE("Dual BSD/GPL");
