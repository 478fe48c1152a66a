// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each way to break the rules of RMPP, in each state of a transfer: the one
 * ABORT that it earns, and the end of that transfer and of no other.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"
#include "kunit/support/rmpp.h"
#include "kunit/support/stranger.h"

#define PEER		IBA_RIG_FAR_LID
#define OTHER		(IBA_RIG_FAR_LID + 1)
#define FULL		IBA_RMPP_GS_DATASIZE
#define DATA_SIZE	IB_MGMT_VENDOR_DATA

/* What the node is doing when the packet comes. It has segments 1 and 3, or has sent 1. */
enum state {
	IDLE,
	GETTING_REQUEST,
	GETTING_RESPONSE,
	SENDING_REQUEST,
	SENDING_RESPONSE,
};

#define GETTING		(BIT(GETTING_REQUEST) | BIT(GETTING_RESPONSE))
#define SENDING		(BIT(SENDING_REQUEST) | BIT(SENDING_RESPONSE))

struct offence {
	const char *name;
	unsigned long states;
	u8 earns;
	u8 type;
	u8 flags;
	u32 segment;
	u32 value;
	u8 status;
	bool bad_version;
};

static const struct offence offences[] = {
	{ "version of DATA", BIT(IDLE) | GETTING, RMPP_STATUS_UNSUPPORTED_VERSION,
	  RMPP_TYPE_DATA, 0, 2, .bad_version = true },
	{ "version of ACK", BIT(IDLE) | SENDING, RMPP_STATUS_UNSUPPORTED_VERSION,
	  RMPP_TYPE_ACK, 0, 1, 2, .bad_version = true },
	{ "type 0", BIT(IDLE) | GETTING | SENDING, RMPP_STATUS_BAD_RMPP_TYPE, RMPP_TYPE_NONE },
	{ "type 5", BIT(IDLE) | GETTING | SENDING, RMPP_STATUS_BAD_RMPP_TYPE, 5 },
	{ "status in DATA", BIT(IDLE) | GETTING, RMPP_STATUS_ILLEGAL_STATUS,
	  RMPP_TYPE_DATA, 0, 2, .status = 1 },
	{ "status in ACK", BIT(IDLE) | SENDING, RMPP_STATUS_ILLEGAL_STATUS,
	  RMPP_TYPE_ACK, 0, 1, 2, .status = 127 },
	{ "segment 1 without First", BIT(IDLE) | GETTING, RMPP_STATUS_INCONSISTENT_FIRST,
	  RMPP_TYPE_DATA, 0, 1 },
	{ "segment 2 with First", BIT(IDLE) | GETTING, RMPP_STATUS_INCONSISTENT_FIRST,
	  RMPP_TYPE_DATA, IBA_FIRST, 2 },
	{ "segment 0", BIT(IDLE) | GETTING, RMPP_STATUS_INCONSISTENT_FIRST, RMPP_TYPE_DATA },
	{ "lone segment too long", BIT(IDLE), RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN,
	  RMPP_TYPE_DATA, IBA_FIRST | IBA_LAST, 1, FULL + 1 },
	{ "last segment too long", GETTING, RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN,
	  RMPP_TYPE_DATA, IBA_LAST, 4, FULL + 1 },
	{ "last segment without its class header", GETTING, RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN,
	  RMPP_TYPE_DATA, IBA_LAST, 4, 3 },
	{ "Last before a later segment", GETTING, RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN,
	  RMPP_TYPE_DATA, IBA_LAST, 2, FULL },
	{ "window before the ACK", SENDING, RMPP_STATUS_NEW_WL_TOO_SMALL, RMPP_TYPE_ACK, 0, 1, 0 },
	{ "window that is large only if swapped", SENDING, RMPP_STATUS_NEW_WL_TOO_SMALL,
	  RMPP_TYPE_ACK, 0, 256, 255 },
	{ "ACK of what has not left", SENDING, RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG,
	  RMPP_TYPE_ACK, 0, 2, 9 },
	{ "ACK past the message", SENDING, RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG,
	  RMPP_TYPE_ACK, 0, U32_MAX, U32_MAX },

	{ "STOP", BIT(IDLE) | GETTING | SENDING, 0, RMPP_TYPE_STOP, .status = 1 },
	{ "ABORT", BIT(IDLE) | GETTING | SENDING, 0, RMPP_TYPE_ABORT, .status = 127 },
	{ "STOP with a wrong status", BIT(IDLE) | GETTING | SENDING, 0, RMPP_TYPE_STOP },
	{ "ABORT with a wrong status", BIT(IDLE) | GETTING | SENDING, 0, RMPP_TYPE_ABORT,
	  .status = 9 },
	{ "ABORT with a wrong version", BIT(IDLE) | GETTING | SENDING, 0, RMPP_TYPE_ABORT,
	  .status = 127, .bad_version = true },
};

/* Whether the node's requests leave from its own queue pair, and whether the peer's go there. */
static const struct way {
	const char *name;
	bool asks_from_own;
	bool asked_at_own;
} ways[] = {
	{ "requests leave from the own queue pair", .asks_from_own = true },
	{ "all on QP1" },
	{ "all arrives at the own queue pair", .asks_from_own = true, .asked_at_own = true },
};

KUNIT_ARRAY_PARAM_DESC(way, ways, name);

/* @method and @tid are those of the peer's packets in the transfer under way. */
struct scene {
	struct stranger stranger;
	struct iba_rig_consumer *consumer;
	u64 last_tid;
	u8 method;
	u64 tid;
	atomic_t left;
};

/* Each message of the consumer's has its own TID as its seed, too. */
static void note_wire_tid(struct stranger *stranger, const struct iba_softhca_packet *wire)
{
	struct scene *scene = container_of(stranger, struct scene, stranger);
	const struct ib_mad_hdr *hdr = wire->data;

	if (be32_to_cpu(hdr->attr_mod) == scene->last_tid && !atomic_read(&scene->left)) {
		scene->tid = be64_to_cpu(hdr->tid);
		atomic_set_release(&scene->left, 1);
	}
}

static void scene_begin(struct scene *scene, u32 slid)
{
	struct stranger *stranger = &scene->stranger;
	const struct way *way = stranger->rig->test->param_value;
	bool own = scene->method & IB_MGMT_METHOD_RESP ? way->asks_from_own : way->asked_at_own;

	stranger_begin(stranger, &scene->consumer->class, slid, scene->method, scene->tid);
	stranger->packet.wire.dest_qp = own ? stranger->node.own_qp : 1;
}

static u32 scene_segment(struct scene *scene, u32 slid, u32 segment, u32 last_payload)
{
	scene_begin(scene, slid);
	stranger_segment(&scene->stranger, segment, last_payload);
	scene->stranger.packet.mad.data[0] = slid;
	return stranger_send(&scene->stranger);
}

static struct scene *scene_create(struct kunit *test, unsigned int nodes,
				  const struct iba_softhca_node_config *configs)
{
	struct scene *scene = kunit_kzalloc(test, sizeof(*scene), GFP_KERNEL);
	const struct way *way = test->param_value;
	u32 lid;

	KUNIT_ASSERT_NOT_NULL(test, scene);
	stranger_init(&scene->stranger, iba_rig_create(test, nodes, configs));
	iba_set_param(test, "own_qp", way->asks_from_own);
	scene->consumer = iba_rig_consumer(scene->stranger.rig, IBA_RIG_VENDOR, .sar = true,
					   .flags = GSI_REGISTER_RESPONDER,
					   .methods = { MMTHD_GET, MMTHD_SEND });
	scene->last_tid = 1;
	scene->stranger.watch = note_wire_tid;
	stranger_listen(&scene->stranger);
	scene->method = MMTHD_GET;
	for (lid = PEER; lid <= OTHER; lid++) {
		scene_begin(scene, lid);
		stranger_introduce(&scene->stranger);
	}
	return scene;
}

/* Takes a new TID, and has the consumer send what it must have sent in @state. */
static void scene_open(struct scene *scene, enum state state)
{
	bool asking = state == GETTING_RESPONSE || state == SENDING_REQUEST;

	scene->tid = ++scene->last_tid;
	scene->method = asking ? MMTHD_GET_RESP : MMTHD_GET;
	if (state >= GETTING_RESPONSE) {
		atomic_set(&scene->left, 0);
		iba_rig_post(scene->consumer, .dlid = PEER, .tid = scene->tid, .seed = scene->tid,
			     .method = asking ? MMTHD_GET : MMTHD_GET_RESP,
			     .rmpp = BIT(state) & SENDING,
			     .length = BIT(state) & SENDING ? 1000 : 0);
		IBA_RIG_EXPECT_COUNT(scene->stranger.rig->test, &scene->left, 1);
	}
}

static void scene_enter(struct scene *scene, enum state state)
{
	scene_open(scene, state);
	if (BIT(state) & GETTING) {
		scene_segment(scene, PEER, 1, 0);
		scene_segment(scene, PEER, 3, 0);
	}
}

static u32 scene_offend(struct scene *scene, u32 slid, const struct offence *offence)
{
	struct stranger *stranger = &scene->stranger;

	scene_begin(scene, slid);
	stranger_rmpp(stranger, offence->type, offence->flags, offence->segment, offence->value);
	stranger->packet.mad.rmpp_hdr.rmpp_status = offence->status;
	stranger->packet.mad.rmpp_hdr.rmpp_version += offence->bad_version;
	return stranger_send(stranger);
}

static bool scene_has_transfer(struct scene *scene)
{
	struct kunit *test = scene->stranger.rig->test;
	char *text = iba_rig_debugfs(test, "transfers");
	bool found = strstr(text, "lid:");

	kunit_kfree(test, text);
	return found;
}

static void try_offence(struct scene *scene, enum state state, const struct offence *offence)
{
	const struct ib_rmpp_mad *reply = &scene->stranger.reply;
	struct kunit *test = scene->stranger.rig->test;
	char what[64];

	snprintf(what, sizeof(what), "%s in state %d", offence->name, state);
	scene_enter(scene, state);

	KUNIT_EXPECT_LE_MSG(test, scene_offend(scene, OTHER, offence), !!offence->earns,
			    "%s, from another", what);
	KUNIT_EXPECT_EQ_MSG(test, scene_has_transfer(scene), state != IDLE, "%s, from another",
			    what);

	KUNIT_ASSERT_EQ_MSG(test, scene_offend(scene, PEER, offence), !!offence->earns, "%s", what);
	KUNIT_ASSERT_FALSE_MSG(test, scene_has_transfer(scene), "%s", what);
	if (!offence->earns)
		return;
	KUNIT_EXPECT_EQ_MSG(test, scene->stranger.reply_qp, scene->stranger.packet.wire.dest_qp,
			    "%s", what);
	KUNIT_EXPECT_EQ_MSG(test, reply->rmpp_hdr.rmpp_type, RMPP_TYPE_ABORT, "%s", what);
	KUNIT_EXPECT_EQ_MSG(test, reply->rmpp_hdr.rmpp_status, offence->earns, "%s", what);
	KUNIT_EXPECT_EQ_MSG(test, reply->rmpp_hdr.rmpp_version, RMPP_VERSION, "%s", what);
	KUNIT_EXPECT_EQ_MSG(test, reply->mad_hdr.method, scene->method ^ IB_MGMT_METHOD_RESP,
			    "%s", what);
}

static void each_offence_earns_its_status(struct kunit *test)
{
	struct scene *scene = scene_create(test, 1, NULL);
	atomic_t *statuses = scene->consumer->statuses;
	const struct offence *offence;
	int refused = 0, broken = 0, state;

	for (offence = offences; offence < offences + ARRAY_SIZE(offences); offence++) {
		for_each_set_bit(state, &offence->states, SENDING_RESPONSE + 1)
			try_offence(scene, state, offence);
		*(offence->earns ? &broken : &refused) += hweight_long(offence->states & SENDING);
	}
	IBA_RIG_EXPECT_COUNT(test, &statuses[FREJECT], refused);
	IBA_RIG_EXPECT_COUNT(test, &statuses[FERROR], broken);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(scene->stranger.rig, "delivered"), 0);
}

static void one_tid_from_two_peers(struct kunit *test)
{
	struct scene *scene = scene_create(test, 1, NULL);
	const struct iba_rig_message *message;
	u32 segment, lid;

	scene_enter(scene, IDLE);
	for (segment = 1; segment <= 3; segment++)
		for (lid = PEER; lid <= OTHER; lid++)
			scene_segment(scene, lid, segment, segment == 3 ? FULL : 0);

	for (lid = PEER; lid <= OTHER; lid++) {
		message = iba_rig_message(&scene->consumer->log, lid - PEER);
		KUNIT_EXPECT_EQ(test, message->element.RemoteLID, lid);
		KUNIT_ASSERT_EQ(test, message->data_length, 3 * DATA_SIZE);
		for (segment = 0; segment < 3; segment++)
			KUNIT_EXPECT_EQ(test, (u8)lid,
					message->mad[IB_MGMT_VENDOR_HDR + segment * DATA_SIZE]);
	}
}

/*
 * After a first segment that announces @length come @segments, up to a 0. The last
 * of these shows the length to be false, and has the Last flag if @last_payload is set.
 */
static const struct false_length {
	const char *name;
	u32 length;
	u32 segments[3];
	u32 last_payload;
} false_lengths[] = {
	{ "less than the first segment", 1 },
	{ "only the first segment", FULL },
	{ "no room for the last class header", 2 * FULL + 3 },
	{ "no Last where it ends", 2 * FULL, { 2 } },
	{ "an early segment past its end", 3 * FULL, { 4 } },
	{ "a segment short", 3 * FULL, { 2 }, FULL },
	{ "a segment long", 2 * FULL, { 3 }, FULL },
	{ "a byte short", 2 * FULL + 11, { 2, 3 }, 10 },
	{ "a byte long", 2 * FULL + 11, { 2, 3 }, 12 },
	{ "an early Last that is a byte short", 2 * FULL + 11, { 3 }, 10 },
	{ "far short", U32_MAX, { 2 }, FULL },
};

static void try_false_length(struct scene *scene, enum state state, const struct false_length *lie)
{
	const struct ib_rmpp_hdr *reply = &scene->stranger.reply.rmpp_hdr;
	struct kunit *test = scene->stranger.rig->test;
	const u32 *segment;
	u32 replies;

	scene_open(scene, state);
	scene_begin(scene, PEER);
	stranger_rmpp(&scene->stranger, RMPP_TYPE_DATA, IBA_FIRST, 1, lie->length);
	replies = stranger_send(&scene->stranger);
	for (segment = lie->segments; *segment; segment++) {
		KUNIT_EXPECT_TRUE_MSG(test, scene_has_transfer(scene), "%s", lie->name);
		replies = scene_segment(scene, PEER, *segment, segment[1] ? 0 : lie->last_payload);
	}
	KUNIT_ASSERT_EQ_MSG(test, replies, 1, "%s", lie->name);
	KUNIT_EXPECT_EQ_MSG(test, reply->rmpp_type, RMPP_TYPE_ABORT, "%s", lie->name);
	KUNIT_EXPECT_EQ_MSG(test, reply->rmpp_status, RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN, "%s",
			    lie->name);
	KUNIT_ASSERT_FALSE_MSG(test, scene_has_transfer(scene), "%s", lie->name);
}

static void a_false_length_is_aborted_as_soon_as_it_shows(struct kunit *test)
{
	struct scene *scene = scene_create(test, 1, NULL);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(false_lengths); i++) {
		try_false_length(scene, GETTING_REQUEST, &false_lengths[i]);
		try_false_length(scene, GETTING_RESPONSE, &false_lengths[i]);
	}
	KUNIT_EXPECT_EQ(test, iba_rig_counted(scene->stranger.rig, "delivered"), 0);
}

static void a_true_length_or_none_is_delivered(struct kunit *test)
{
	static const u32 last_data[] = { 0, 7, DATA_SIZE };
	struct scene *scene = scene_create(test, 1, NULL);
	unsigned int i;

	for (i = 0; i < 2 * ARRAY_SIZE(last_data); i++) {
		u32 data = last_data[i / 2], payload = FULL - DATA_SIZE + data;

		scene_enter(scene, IDLE);
		scene_begin(scene, PEER);
		stranger_rmpp(&scene->stranger, RMPP_TYPE_DATA, IBA_FIRST, 1,
			      i % 2 ? FULL + payload : 0);
		stranger_send(&scene->stranger);
		scene_segment(scene, PEER, 2, payload);
		KUNIT_EXPECT_EQ(test, iba_rig_message(&scene->consumer->log, i)->data_length,
				DATA_SIZE + data);
	}
}

/* Only Omni-Path lets a packet end before its MAD does. */
static void a_segment_must_have_all_its_payload(struct kunit *test)
{
	static const struct iba_softhca_node_config node = { .link = IBA_SOFTHCA_OPA };
	static const u32 last_payloads[] = { 0, 100 };
	struct scene *scene = scene_create(test, 1, &node);
	struct stranger *stranger = &scene->stranger;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(last_payloads); i++) {
		scene_enter(scene, IDLE);
		scene_segment(scene, PEER, 1, 0);
		stranger_segment(stranger, 2, last_payloads[i]);
		stranger->packet.wire.len = RMPP_GS_HDRSIZE + (last_payloads[i] ?: FULL) - 1;
		KUNIT_ASSERT_EQ(test, stranger_send(stranger), 1);
		KUNIT_EXPECT_EQ(test, stranger->reply.rmpp_hdr.rmpp_type, RMPP_TYPE_ABORT);
		KUNIT_EXPECT_EQ(test, stranger->reply.rmpp_hdr.rmpp_status,
				RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN);
		KUNIT_EXPECT_FALSE(test, scene_has_transfer(scene));
	}
	KUNIT_EXPECT_EQ(test, iba_rig_counted(stranger->rig, "drop_short"), i);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(stranger->rig, "delivered"), 0);
}

/* Each packet comes to node 0 as if from node 1, and then the two are left to themselves. */
static void two_hosts_never_loop(struct kunit *test)
{
	static const u8 methods[] = { MMTHD_GET, MMTHD_SET, MMTHD_SEND, MMTHD_GET_RESP };
	struct scene *scene = scene_create(test, 2, NULL);
	struct iba_rig *rig = scene->stranger.rig;
	struct iba_softhca_counters before, after;
	const struct offence *offence;
	struct stranger_node other;
	u64 total = 0;
	unsigned int i, turn;

	iba_set_param(test, "own_qp", true);
	stranger_node_init(&other, rig, 1);
	scene_begin(scene, iba_rig_lid(rig, 1));
	stranger_introduce(&scene->stranger);

	for (offence = offences; offence < offences + ARRAY_SIZE(offences); offence++) {
		for (i = 0; i < ARRAY_SIZE(methods); i++) {
			scene_enter(scene, IDLE);
			scene->method = methods[i];
			before = iba_wire_counters(rig);
			scene_offend(scene, iba_rig_lid(rig, 1), offence);
			for (turn = 0; turn < 3; turn++) {
				stranger_node_settle(&other);
				stranger_settle(&scene->stranger);
			}
			after = iba_wire_counters(rig);
			/* Any Set may be refused, as nobody owns that. */
			KUNIT_EXPECT_LE_MSG(test, after.sent - before.sent,
					    offence->earns || methods[i] == MMTHD_SET,
					    "%s with method %#x", offence->name, methods[i]);
			total += after.sent - before.sent;
		}
	}
	KUNIT_EXPECT_GT(test, total, ARRAY_SIZE(offences));
}

static struct kunit_case protocol_cases[] = {
	KUNIT_CASE_PARAM_ATTR(each_offence_earns_its_status, way_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_PARAM(one_tid_from_two_peers, way_gen_params),
	KUNIT_CASE_PARAM(a_false_length_is_aborted_as_soon_as_it_shows, way_gen_params),
	KUNIT_CASE_PARAM(a_true_length_or_none_is_delivered, way_gen_params),
	KUNIT_CASE_PARAM(a_segment_must_have_all_its_payload, way_gen_params),
	KUNIT_CASE_PARAM(two_hosts_never_loop, way_gen_params),
	{}
};

static struct kunit_suite protocol_suite = {
	.name = "protocol",
	.test_cases = protocol_cases,
};

kunit_test_suite(protocol_suite);

MODULE_DESCRIPTION("Tests of how iba_gsi answers errors in RMPP");
MODULE_LICENSE("Dual BSD/GPL");
