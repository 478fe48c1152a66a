// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Failures on the way of a message, at either end.
 */
#include <linux/glob.h>
#include <linux/module.h>
#include <linux/random.h>

#include "kunit/torture/torture.h"
#include "sweep.h"

#define RMPP_LENGTH	500
#define LIST_LENGTH	3
#define BURST		200
#define TORTURE_SECONDS	3

static u8 roce_gid_index;
module_param(roce_gid_index, byte, 0444);
MODULE_PARM_DESC(roce_gid_index, "Where the one RoCE port has the GID fd00::1");

/**
 * struct ends - two registrations, and the state of the attempt under way
 * @rig: their fabric
 * @client: on node 0
 * @server: on node 1
 * @mad: the request; its seed is new for each attempt, so late arrivals do not count
 * @roce: the request goes from this port to itself instead, if it is set
 * @lid: the server's
 * @posts: those that were accepted
 * @arrived: messages with that seed
 * @outcome: of a query or a post, once @ended is set
 * @ended: see @outcome
 */
struct ends {
	struct iba_rig *rig;
	struct iba_rig_consumer *client;
	struct iba_rig_consumer *server;
	struct iba_rig_mad mad;
	u64 roce;
	u32 lid;
	int posts;
	atomic_t arrived;
	FSTATUS outcome;
	atomic_t ended;
};

static const struct iba_gsi_query_attr persistent = {
	.size = sizeof(persistent), .timeout_ms = 20, .retries = IBA_GSI_QUERY_MAX_RETRIES,
};

static FSTATUS note_arrival(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			    const struct iba_rig_message *message)
{
	struct ends *ends = consumer->config.priv;

	KUNIT_EXPECT_TRUE(ends->rig->test, message->intact);
	if (message->common.AttributeModifier == READ_ONCE(ends->mad.seed))
		atomic_inc(&ends->arrived);
	return FCOMPLETED;
}

static void note_end(struct ends *ends, FSTATUS status)
{
	ends->outcome = status;
	atomic_inc_return_release(&ends->ended);
}

static bool note_sent(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	const IBT_ELEMENT *element = &list->Element;

	while (element->Status == FSUCCESS && element->pNextElement)
		element = element->pNextElement;
	note_end(consumer->config.priv, element->Status);
	return false;
}

static struct ends *ends_create(struct kunit *test, bool sar)
{
	struct ends *ends = kunit_kzalloc(test, sizeof(*ends), GFP_KERNEL);
	u8 class = sar ? IBA_RIG_VENDOR : IBA_RIG_PLAIN;

	KUNIT_ASSERT_NOT_NULL(test, ends);
	ends->rig = iba_rig_create(test, 2, NULL);
	ends->client = iba_rig_consumer(ends->rig, class, .sar = sar, .on_receive = note_arrival,
					.on_sent = note_sent, .priv = ends);
	ends->server = iba_rig_consumer(ends->rig, class, .sar = sar, .methods = { MMTHD_GET },
					.flags = GSI_REGISTER_RESPONDER,
					.reply = true, .reply_rmpp = sar,
					.reply_length = sar ? RMPP_LENGTH : 0);
	ends->mad = (struct iba_rig_mad){
		.method = MMTHD_GET, .rmpp = sar, .length = sar ? RMPP_LENGTH : 0,
	};
	return ends;
}

/* New LIDs, so that each attempt has to make its peers, flows and address handles. */
static void ends_renew(void *context)
{
	struct ends *ends = context;
	unsigned int node;

	for (node = 0; node < 2; node++)
		iba_set_lid(ends->rig, node, iba_rig_lid(ends->rig, node) + 2, 0);
	WRITE_ONCE(ends->lid, iba_rig_lid(ends->rig, 1));
	WRITE_ONCE(ends->mad.seed, ends->mad.seed + 1);
	atomic_set(&ends->arrived, 0);
	atomic_set(&ends->ended, 0);
}

static IBT_DGRM_ELEMENT *ends_request(struct ends *ends)
{
	IBT_DGRM_ELEMENT *dgrm;

	ends->mad.tid++;
	dgrm = iba_rig_dgrm_or_abort(ends->client, &ends->mad);
	dgrm->RemoteLID = dgrm->RemoteLID ?: ends->lid;
	if (ends->roce) {
		dgrm->PortGuid = ends->roce;
		dgrm->GlobalRoute = true;
		dgrm->GRHInfo = (IB_GLOBAL_ROUTE_INFO){
			.DestGID.AsReg64s = { .H = 0xfd00ULL << 48, .L = 1 },
			.SrcGIDIndex = roce_gid_index,
			/* For an address handle of its own. */
			.FlowLabel = ends->mad.seed,
			.HopLimit = 64,
		};
	}
	return dgrm;
}

/* A P_Key that cannot be looked up is taken for a bad index. */
static bool accepted(struct kunit *test, FSTATUS status)
{
	return status != FINVALID_PARAMETER && sweep_ok(test, status);
}

static bool try_post(struct kunit *test, void *context)
{
	IBT_DGRM_ELEMENT *list = NULL, *dgrm;
	struct ends *ends = context;
	int i;

	for (i = 0; i < LIST_LENGTH; i++, list = dgrm) {
		dgrm = ends_request(ends);
		dgrm->Element.pNextElement = (IBT_ELEMENT *)list;
	}
	if (!accepted(test, iba_gsi_post_send(ends->client->service, list))) {
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(list), FSUCCESS);
		return false;
	}
	IBA_RIG_EXPECT_COUNT(test, &ends->client->completions, ++ends->posts);
	return ends->outcome == FSUCCESS && sweep_wait(atomic_read(&ends->arrived) == LIST_LENGTH);
}

static void sweep_ends(struct ends *ends, sweep_fn *attempt)
{
	sweep(ends->rig->test, ends_renew, attempt, ends);
}

static void a_list_of_plain_requests(struct kunit *test)
{
	sweep_ends(ends_create(test, false), try_post);
}

static void a_list_of_segmented_requests(struct kunit *test)
{
	sweep_ends(ends_create(test, true), try_post);
}

/* Once it has begun, a query gets its answer whatever is lost on the way. */
static bool try_query_wait(struct kunit *test, void *context)
{
	struct ends *ends = context;
	IBT_DGRM_ELEMENT *request = ends_request(ends);
	u32 headers = ends->client->class.data_offset;
	struct iba_gsi_answer answer;
	FSTATUS status;
	bool ok;

	status = iba_gsi_query_wait(ends->client->service, request, &persistent, &answer);
	ok = accepted(test, status);
	KUNIT_EXPECT_EQ(test, !!answer.mad, ok);
	/* A redirect that cannot be followed is passed on. */
	ok = ok && !answer.mad->common.u.NS.Status.S.RedirectRqrd;
	if (ok) {
		KUNIT_EXPECT_EQ(test, answer.length,
				iba_rig_mad_length(&ends->client->class, &ends->mad));
		KUNIT_EXPECT_TRUE(test, iba_rig_matches((u8 *)answer.mad + headers,
							answer.length - headers, ends->mad.seed));
	}
	iba_gsi_answer_free(&answer);
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(request), FSUCCESS);
	return ok;
}

static void a_plain_query(struct kunit *test)
{
	sweep_ends(ends_create(test, false), try_query_wait);
}

static void a_segmented_query(struct kunit *test)
{
	sweep_ends(ends_create(test, true), try_query_wait);
}

static void sweep_on_qp1(struct kunit *test, bool sar, sweep_fn *attempt)
{
	iba_set_param(test, "own_qp", false);
	sweep_ends(ends_create(test, sar), attempt);
}

static void a_list_of_plain_requests_from_qp1(struct kunit *test)
{
	sweep_on_qp1(test, false, try_post);
}

static void a_segmented_query_from_qp1(struct kunit *test)
{
	sweep_on_qp1(test, true, try_query_wait);
}

/* A port that has just arrived has no queue pair of its own. */
static void ends_replug(void *context)
{
	struct ends *ends = context;
	struct iba_rig *rig = ends->rig;

	KUNIT_ASSERT_EQ(rig->test, iba_softhca_unplug(rig->fabric, 0), 0);
	KUNIT_EXPECT_EQ(rig->test, iba_wire_counters(rig).queue_pairs, 0);
	KUNIT_ASSERT_EQ(rig->test, iba_softhca_plug(rig->fabric, 0), 0);
	ends_renew(ends);
}

/* The window of its response makes the queue pair grow. QP1 stands in if there is none. */
static void the_first_query_of_a_port(struct kunit *test)
{
	struct ends *ends = ends_create(test, true);

	sweep(test, ends_replug, try_query_wait, ends);
	KUNIT_EXPECT_GT(test, iba_rig_counted(ends->rig, "qp_fallbacks"), 0);
}

static bool try_after_a_break(struct kunit *test, void *context)
{
	struct ends *ends = context;

	iba_softhca_break_qp(iba_rig_port(ends->rig, 0), 0);
	return try_query_wait(test, ends);
}

static bool try_with_a_send_error(struct kunit *test, void *context)
{
	struct ends *ends = context;

	iba_softhca_fail(iba_rig_port(ends->rig, 0), IBA_SOFTHCA_SEND_COMPLETION, 0, 1);
	return try_query_wait(test, ends);
}

static bool knows_pkey_index(struct ends *ends, u16 index)
{
	struct iba_gsi_port_info info;

	return iba_gsi_query_port(iba_rig_guid(ends->rig, 0), &info, sizeof(info)) == FSUCCESS &&
	       info.pkey_index == index;
}

/* A key that cannot be looked up is taken to be gone, until the table changes again. */
static bool try_after_a_pkey_move(struct kunit *test, void *context)
{
	struct iba_softhca_port_config config;
	struct ends *ends = context;
	struct iba_softhca_port *port = iba_rig_port(ends->rig, 0);

	iba_softhca_get_config(port, &config);
	swap(config.pkeys[0], config.pkeys[1]);
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(port, &config), 0);
	return sweep_wait(knows_pkey_index(ends, !config.pkeys[0])) && try_post(test, ends);
}

/* When one cure fails there is another, so QP1 never has to stand in. */
static void sweep_mending(struct kunit *test, sweep_fn *attempt)
{
	struct ends *ends = ends_create(test, false);

	ends_renew(ends);
	KUNIT_ASSERT_TRUE(test, try_query_wait(test, ends));
	sweep_ends(ends, attempt);
	KUNIT_EXPECT_GT(test, iba_rig_counted(ends->rig, "qp_recoveries"), 0);
	KUNIT_EXPECT_EQ(test, iba_rig_counted(ends->rig, "qp_fallbacks"), 0);
}

static void a_queue_pair_that_has_broken(struct kunit *test)
{
	sweep_mending(test, try_after_a_break);
}

static void a_queue_pair_with_a_send_error(struct kunit *test)
{
	sweep_mending(test, try_with_a_send_error);
}

static void a_queue_pair_whose_pkey_has_moved(struct kunit *test)
{
	sweep_mending(test, try_after_a_pkey_move);
}

static void a_query_that_is_refused(struct kunit *test)
{
	struct ends *ends = ends_create(test, false);

	ends->server->config.reply = false;
	ends->server->config.verdict = FREJECT;
	sweep_ends(ends, try_query_wait);
}

static enum iba_softhca_verdict redirect(void *context, struct iba_softhca_packet *packet)
{
	struct iba_rig_response response;
	struct ends *ends = context;
	const struct ib_class_port_info info = {
		.redirect_lid = cpu_to_be16(READ_ONCE(ends->lid)),
		.redirect_pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
	};

	if (packet->dlid != IBA_RIG_FAR_LID)
		return IBA_SOFTHCA_PASS;
	iba_rig_response_init(&response, packet, MAD_STATUS_REDIRECT_REQD);
	((struct ib_mad_hdr *)response.bytes)->attr_id = IB_MGMT_CLASSPORTINFO_ATTR_ID;
	memcpy(response.bytes + IB_MGMT_MAD_HDR, &info, sizeof(info));
	iba_softhca_inject(packet->from, &response.wire);
	return IBA_SOFTHCA_DROP;
}

static void a_query_that_is_redirected(struct kunit *test)
{
	struct ends *ends = ends_create(test, false);

	ends->mad.dlid = IBA_RIG_FAR_LID;
	iba_rig_tap(ends->rig, redirect, ends);
	sweep_ends(ends, try_query_wait);
}

static void a_query_on_roce(struct kunit *test)
{
	struct iba_gsi_port_info port = {};
	struct ends *ends;
	u32 count = 1;

	IBA_RIG_ASSERT_OK(test, iba_gsi_query_ports(&port, sizeof(port), &count));
	KUNIT_ASSERT_EQ(test, port.link, IBA_GSI_LINK_ROCE);
	ends = ends_create(test, false);
	ends->roce = port.guid;
	sweep_ends(ends, try_query_wait);
}

static FSTATUS coalesce_answer(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct ends *ends = context;
	u8 *whole = NULL;

	if (response) {
		KUNIT_EXPECT_EQ(ends->rig->test, iba_gsi_coalesce_dgrm(response, &whole, 0),
				sizeof(IB_GRH) + IB_MAD_BLOCK_SIZE);
		status = whole ? status : FINSUFFICIENT_RESOURCES;
		MemoryDeallocate(whole);
	}
	note_end(ends, status);
	return FCOMPLETED;
}

static bool try_query_start(struct kunit *test, void *context)
{
	struct ends *ends = context;
	IBT_DGRM_ELEMENT *request = ends_request(ends);
	bool started;
	u32 id;

	started = accepted(test, iba_gsi_query_start(ends->client->service, request, &persistent,
						     coalesce_answer, ends, &id));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(request), FSUCCESS);
	IBA_RIG_EXPECT_COUNT(test, &ends->ended, started);
	return started && sweep_ok(test, ends->outcome);
}

static void an_asynchronous_query(struct kunit *test)
{
	sweep_ends(ends_create(test, false), try_query_start);
}

static enum iba_softhca_verdict play_the_sa(void *unused, struct iba_softhca_packet *packet)
{
	iba_rig_answer(packet, 0);
	return IBA_SOFTHCA_DROP;
}

static FSTATUS note_outcome(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	note_end(context, status);
	return FCOMPLETED;
}

/* Its tries are seconds apart, so one that has lost a packet is cancelled. */
static bool try_default_query(struct kunit *test, void *context)
{
	struct ends *ends = context;
	IBT_DGRM_ELEMENT *request = ends_request(ends);
	IB_HANDLE service = ends->client->service;
	bool started;
	u32 id;

	started = accepted(test, iba_gsi_query_start(service, request, NULL, note_outcome, ends,
						     &id));
	IBA_RIG_EXPECT_STATUS(test, iba_gsi_dgrm_pool_put(request), FSUCCESS);
	if (started && !sweep_wait(atomic_read(&ends->ended)))
		iba_gsi_query_cancel(service, id);
	IBA_RIG_EXPECT_COUNT(test, &ends->ended, started);
	return started && ends->outcome != FCANCELED && sweep_ok(test, ends->outcome);
}

/* It sends a Get for the SA's ClassPortInfo ahead of itself. */
static void the_first_default_query_to_the_sa(struct kunit *test)
{
	struct ends *ends = ends_create(test, false);

	ends->client = iba_rig_consumer(ends->rig, MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION);
	ends->mad.dlid = 1;
	iba_rig_tap(ends->rig, play_the_sa, NULL);
	sweep(test, ends_replug, try_default_query, ends);
}

static bool no_pool_grows(const char *site)
{
	return glob_match("element.c:*", site);
}

static void lift_rule(void)
{
	iba_fault_set_rule(NULL);
}

static int traps_taken(struct iba_rig_consumer **processors)
{
	return atomic_read(&processors[0]->log.count) + atomic_read(&processors[1]->log.count);
}

/* Both the worker and the receive handler try to grow it. */
static void a_receive_pool_that_cannot_grow(struct kunit *test)
{
	struct iba_rig *rig = iba_rig_create(test, 1, NULL);
	struct iba_rig_consumer *processors[2];
	int sent, taken, i;

	for (i = 0; i < ARRAY_SIZE(processors); i++)
		processors[i] = iba_rig_consumer(rig, IBA_RIG_PLAIN, .verdict = FPENDING,
						 .flags = GSI_REGISTER_TRAP_PROCESSOR);
	iba_fault_set_rule(no_pool_grows);
	for (sent = 0; iba_rig_counted(rig, "drop_no_memory") < BURST; sent++) {
		KUNIT_ASSERT_LT(test, sent, 100 * BURST);
		iba_rig_arrive(processors[0], .method = MMTHD_TRAP, .seed = sent);
		cond_resched();
	}
	lift_rule();

	/* Each trap reached the first processor or was counted, and so was at most one copy. */
	iba_rig_expect_counted(rig, "packets_received", sent);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(traps_taken(processors) / 2 +
					      iba_rig_counted(rig, "drop_no_memory") == sent));
	taken = traps_taken(processors);
	iba_rig_arrive(processors[0], .method = MMTHD_TRAP);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(traps_taken(processors) == taken + 2));
}

/* Not those that would misdescribe a port, or make a good address look bad. */
static bool now_and_then(const char *site)
{
	return !glob_match("port*", site) && !glob_match("address.c:*", site) &&
	       !glob_match("debugfs.c:*", site) && !reciprocal_scale(get_random_u32(), 64);
}

static void set_failing(bool failing)
{
	iba_fault_set_rule(failing ? now_and_then : NULL);
}

static void many_at_once_under_torture(struct kunit *test)
{
	iba_torture(test, get_random_u64(), TORTURE_SECONDS, IBA_TORTURE_CUT, set_failing);
}

static void traffic_exit(struct kunit *test)
{
	lift_rule();
}

static struct kunit_case traffic_cases[] = {
	KUNIT_CASE_SLOW(a_list_of_plain_requests),
	KUNIT_CASE_SLOW(a_list_of_segmented_requests),
	KUNIT_CASE_SLOW(a_plain_query),
	KUNIT_CASE_SLOW(a_segmented_query),
	KUNIT_CASE_SLOW(a_list_of_plain_requests_from_qp1),
	KUNIT_CASE_SLOW(a_segmented_query_from_qp1),
	KUNIT_CASE_SLOW(the_first_query_of_a_port),
	KUNIT_CASE_SLOW(a_queue_pair_that_has_broken),
	KUNIT_CASE_SLOW(a_queue_pair_with_a_send_error),
	KUNIT_CASE_SLOW(a_queue_pair_whose_pkey_has_moved),
	KUNIT_CASE_SLOW(a_query_that_is_refused),
	KUNIT_CASE_SLOW(a_query_that_is_redirected),
	KUNIT_CASE_SLOW(a_query_on_roce),
	KUNIT_CASE_SLOW(an_asynchronous_query),
	KUNIT_CASE_SLOW(the_first_default_query_to_the_sa),
	KUNIT_CASE(a_receive_pool_that_cannot_grow),
	KUNIT_CASE_SLOW(many_at_once_under_torture),
	{}
};

static struct kunit_suite traffic_suite = {
	.name = "iba_faults_traffic",
	.exit = traffic_exit,
	.test_cases = traffic_cases,
};

kunit_test_suite(traffic_suite);
