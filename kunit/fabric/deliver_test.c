// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who gets a message, in which order, and what a callback may do. The rig checks
 * on every callback that it may sleep and that it overlaps no other.
 */
#include <linux/module.h>

#include "kunit/support/rig.h"

#define responder(rig, ...) \
	iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_RESPONDER, __VA_ARGS__)

static u64 tid_of(struct iba_rig_consumer *consumer, unsigned int index)
{
	return iba_rig_message(&consumer->log, index)->common.TransactionID;
}

static void a_response_goes_to_who_asked(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = responder(rig, .reply = true);
	struct iba_rig_consumer *idle = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_consumer *client = iba_rig_consumer(rig, IBA_RIG_PLAIN);
	struct iba_rig_message *response;

	iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = 7, .seed = 3);
	response = iba_rig_message(&client->log, 0);
	KUNIT_EXPECT_EQ(test, response->common.mr.AsReg8, MMTHD_GET_RESP);
	KUNIT_EXPECT_EQ(test, response->common.TransactionID, 7);
	KUNIT_EXPECT_TRUE(test, response->intact);

	/* Not even a response that is rejected goes to another. */
	client->config.verdict = FREJECT;
	iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = 8);
	KUNIT_EXPECT_EQ(test, tid_of(client, 1), 8);
	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(client));
	iba_rig_arrive(server, .method = MMTHD_SEND, .tid = 9);
	KUNIT_EXPECT_EQ(test, tid_of(server, 2), 9);
	KUNIT_EXPECT_EQ(test, atomic_read(&idle->entered), 0);
}

static void every_method_finds_its_role(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *server = responder(rig), *traps, *reports;
	unsigned int method, seen = 0;

	traps = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_TRAP_PROCESSOR);
	reports = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = GSI_REGISTER_REPORT_PROCESSOR);
	for (method = 0; method < IBA_GSI_METHODS; method++)
		iba_rig_arrive(server, .method = method, .tid = method);
	for (method = 0; method < IBA_GSI_METHODS; method++)
		if (method < MMTHD_TRAP || method > MMTHD_TRAP_REPRESS)
			KUNIT_ASSERT_EQ(test, tid_of(server, seen++), method);
	KUNIT_EXPECT_EQ(test, tid_of(traps, 0), MMTHD_TRAP);
	KUNIT_EXPECT_EQ(test, tid_of(reports, 0), MMTHD_REPORT);
	KUNIT_EXPECT_EQ(test, atomic_read(&traps->entered), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&reports->entered), 1);
}

static FSTATUS scribble(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			const struct iba_rig_message *message)
{
	memset(GsiDgrmGetRecvMad(list), 0xee, sizeof(MAD));
	list->RemoteLID = 0;
	return FCOMPLETED;
}

static void each_processor_gets_its_own_copy(struct kunit *test)
{
	const u32 flags = GSI_REGISTER_TRAP_PROCESSOR | GSI_REGISTER_REPORT_PROCESSOR;
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *all[] = {
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags, .on_receive = scribble),
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags, .verdict = FREJECT),
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags, .verdict = FPENDING),
		iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags, .verdict = FPENDING),
	};
	unsigned int i, n;

	iba_rig_block(all[3], true);
	iba_rig_arrive(all[0], .method = MMTHD_TRAP, .seed = 10);
	iba_rig_arrive(all[0], .method = MMTHD_REPORT, .seed = 11);
	for (i = 0; i < ARRAY_SIZE(all); i++) {
		iba_rig_block(all[i], false);
		for (n = 0; n < 2; n++) {
			struct iba_rig_message *message = iba_rig_message(&all[i]->log, n);

			KUNIT_EXPECT_EQ(test, message->common.AttributeModifier, 10 + n);
			KUNIT_EXPECT_EQ(test, message->element.RemoteLID, IBA_RIG_FAR_LID);
			KUNIT_EXPECT_TRUE(test, message->intact);
		}
	}
	KUNIT_EXPECT_PTR_NE(test, GsiDgrmGetRecvMad(all[2]->log.messages[0]->held),
			    GsiDgrmGetRecvMad(all[3]->log.messages[0]->held));
	for (i = 0; i < ARRAY_SIZE(all); i++)
		KUNIT_EXPECT_EQ(test, atomic_read(&all[i]->entered), 2);
}

/* The message says what the verdict is to be. */
static FSTATUS verdict_from_tid(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
				const struct iba_rig_message *message)
{
	FSTATUS verdict = message->common.TransactionID;

	/* A list may go back even before the callback has said that it keeps it. */
	if (verdict == FPENDING && iba_gsi_dgrm_pool_put(list) != FSUCCESS)
		atomic_inc(&consumer->violations);
	return verdict;
}

static void responders_oldest_first(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *first = responder(rig, .verdict = FNOT_FOUND);
	struct iba_rig_consumer *second = responder(rig, .on_receive = verdict_from_tid);
	struct iba_rig_consumer *third = responder(rig), *fourth = responder(rig);
	FSTATUS verdict;

	for (verdict = 0; verdict <= FSTATUS_COUNT; verdict++)
		iba_rig_arrive(first, .method = MMTHD_GET, .tid = verdict, .seed = verdict);
	IBA_RIG_EXPECT_COUNT(test, &first->log.count, FSTATUS_COUNT + 1);
	IBA_RIG_EXPECT_COUNT(test, &second->log.count, FSTATUS_COUNT + 1);
	KUNIT_EXPECT_EQ(test, tid_of(third, 0), FREJECT);
	KUNIT_EXPECT_EQ(test, tid_of(third, 1), FNOT_FOUND);

	IBA_RIG_ASSERT_OK(test, iba_rig_deregister(second));
	iba_rig_arrive(first, .method = MMTHD_GET, .tid = 100);
	KUNIT_EXPECT_EQ(test, tid_of(third, 2), 100);
	KUNIT_EXPECT_EQ(test, atomic_read(&third->log.corrupt), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&fourth->entered), 0);
}

static void nobody_accepts(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *server = iba_rig_consumer(rig, IBA_RIG_VENDOR, .verdict = FREJECT,
							   .flags = GSI_REGISTER_RESPONDER);
	struct iba_rig_peer *peer = iba_rig_peer(rig, 1, IBA_RIG_VENDOR);
	const RMPP_HEADER rubbish = { 1, 2, { 0xf0 }, 4, { 5 }, { 6 } };
	unsigned int i;

	iba_rig_tap(rig, NULL, NULL);
	iba_rig_arrive(server, .method = MMTHD_SEND);
	iba_rig_arrive(server, .method = SUBN_ADM_GETTABLE);
	iba_rig_peer_post(peer, .dlid = 1, .method = MMTHD_GET, .attr_id = 0x11,
			  .segment = &rubbish);
	iba_rig_peer_post(peer, .dlid = 1, .method = MMTHD_SET, .attr_id = 0x12,
			  .segment = &rubbish);
	for (i = 0; i < 2; i++) {
		struct iba_rig_message *answer = iba_rig_message(&peer->log, i);

		KUNIT_EXPECT_EQ(test, answer->common.mr.AsReg8, MMTHD_GET_RESP);
		KUNIT_EXPECT_EQ(test, answer->common.u.NS.Status.AsReg16, 0x000c);
		KUNIT_EXPECT_EQ(test, answer->common.AttributeID, 0x11 + i);
		KUNIT_EXPECT_NULL(test, memchr_inv(answer->mad + sizeof(MAD_COMMON), 0,
						   sizeof(RMPP_HEADER)));
	}
	/* The other two methods got no answer. */
	IBA_RIG_EXPECT_COUNT(test, &rig->tapped, 4);
	IBA_RIG_EXPECT_COUNT(test, &server->log.count, 4);
	KUNIT_EXPECT_EQ(test, atomic_read(&server->completions), 0);
}

static FSTATUS doze(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
		    const struct iba_rig_message *message)
{
	if (message->common.AttributeModifier % 16 == 0)
		usleep_range(500, 1000);
	return FCOMPLETED;
}

/* Requests, responses and completions from two ports, for one callback that sleeps. */
static void serial_and_in_order(struct kunit *test)
{
	enum { EACH = 100 };
	struct iba_rig *rig = iba_rig_create(test, 3, NULL);
	struct iba_rig_consumer *c = responder(rig, .methods = { MMTHD_SEND }, .on_receive = doze,
					       .elements = EACH);
	u32 next[3] = {}, i;

	/* A Get could leave early, to probe a peer that a slow guest makes look silent. */
	iba_rig_peer(rig, 2, IBA_RIG_PLAIN, .methods = { MMTHD_SET }, .reply = true);
	for (i = 0; i < EACH; i++) {
		iba_rig_arrive(c, .from = 0, .method = MMTHD_SEND, .attr_id = 0, .seed = i);
		iba_rig_arrive(c, .from = 1, .method = MMTHD_SEND, .attr_id = 1, .seed = i);
		iba_rig_post(c, .dlid = 3, .method = MMTHD_SET, .attr_id = 2, .seed = i, .tid = i);
	}
	for (i = 0; i < 3 * EACH; i++) {
		const MAD_COMMON *hdr = &iba_rig_message(&c->log, i)->common;

		KUNIT_ASSERT_LT(test, hdr->AttributeID, ARRAY_SIZE(next));
		KUNIT_ASSERT_EQ(test, hdr->AttributeModifier, next[hdr->AttributeID]++);
	}
	IBA_RIG_EXPECT_COUNT(test, &c->statuses[FSUCCESS], EACH);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->log.corrupt), 0);
}

static void the_slow_delay_only_responders_behind_them(struct kunit *test)
{
	const u32 flags = GSI_REGISTER_RESPONDER | GSI_REGISTER_TRAP_PROCESSOR;
	struct iba_rig *rig = iba_rig_create(test, 2, NULL);
	struct iba_rig_consumer *slow[8], *behind, *client;
	unsigned int i;

	/* More of them than there are CPUs. */
	for (i = 0; i < ARRAY_SIZE(slow); i++) {
		slow[i] = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags, .verdict = FREJECT,
					   .port_guid = iba_rig_guid(rig, 0), .elements = 1);
		iba_rig_block(slow[i], true);
	}
	behind = iba_rig_consumer(rig, IBA_RIG_PLAIN, .flags = flags, .reply = true);
	client = iba_rig_consumer(rig, IBA_RIG_PLAIN);

	iba_rig_arrive(behind, .method = MMTHD_SEND, .tid = 1);
	iba_rig_arrive(behind, .method = MMTHD_TRAP, .tid = 2);
	KUNIT_EXPECT_EQ(test, tid_of(behind, 0), 2);
	for (i = 0; i < ARRAY_SIZE(slow); i++)
		IBA_RIG_EXPECT_COUNT(test, &slow[i]->entered, 1);
	iba_rig_post(client, .dlid = 2, .method = MMTHD_GET, .tid = 3);
	KUNIT_EXPECT_EQ(test, tid_of(client, 0), 3);
	IBA_RIG_EXPECT_COUNT(test, &behind->log.count, 2);

	for (i = 0; i < ARRAY_SIZE(slow); i++)
		iba_rig_block(slow[i], false);
	KUNIT_EXPECT_EQ(test, tid_of(behind, 2), 1);
}

struct chain {
	struct task_struct *posting;
	atomic_t left;
};

static void chain_post(struct iba_rig_consumer *consumer)
{
	const struct iba_rig_mad mad = { .dlid = 1, .method = MMTHD_SEND };
	struct chain *chain = consumer->config.priv;

	if (READ_ONCE(chain->posting) == current)
		atomic_inc(&consumer->violations);
	if (atomic_dec_if_positive(&chain->left) < 0)
		return;
	WRITE_ONCE(chain->posting, current);
	if (iba_rig_send(consumer, &mad) != FSUCCESS)
		atomic_inc(&consumer->violations);
	cmpxchg(&chain->posting, current, NULL);
}

static bool post_when_sent(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	chain_post(consumer);
	return false;
}

static FSTATUS post_when_received(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
				  const struct iba_rig_message *message)
{
	chain_post(consumer);
	return FCOMPLETED;
}

/* It sends to its own port, where a short cut would be the most tempting. */
static void callbacks_post_and_never_run_inside_a_post(struct kunit *test)
{
	struct chain *chain = kunit_kzalloc(test, sizeof(*chain), GFP_KERNEL);
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *c;

	KUNIT_ASSERT_NOT_NULL(test, chain);
	atomic_set(&chain->left, 200);
	c = responder(rig, .on_sent = post_when_sent, .on_receive = post_when_received,
		      .priv = chain, .elements = 200);
	chain_post(c);
	IBA_RIG_EXPECT_COUNT(test, &c->completions, 200);
	IBA_RIG_EXPECT_COUNT(test, &c->log.count, 200);
}

static struct kunit_case deliver_cases[] = {
	KUNIT_CASE(a_response_goes_to_who_asked),
	KUNIT_CASE(every_method_finds_its_role),
	KUNIT_CASE(each_processor_gets_its_own_copy),
	KUNIT_CASE(responders_oldest_first),
	KUNIT_CASE(nobody_accepts),
	KUNIT_CASE(serial_and_in_order),
	KUNIT_CASE(the_slow_delay_only_responders_behind_them),
	KUNIT_CASE(callbacks_post_and_never_run_inside_a_post),
	{}
};

static struct kunit_suite deliver_suite = {
	.name = "deliver",
	.test_cases = deliver_cases,
};

kunit_test_suite(deliver_suite);

MODULE_DESCRIPTION("Tests of delivery to registrations");
MODULE_LICENSE("Dual BSD/GPL");
