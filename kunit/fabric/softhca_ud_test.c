// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The software fabric's UD queue pairs, through plain verbs. The fabric does
 * its work inside the call that causes it, so most cases poll and never wait.
 */
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_smi.h>
#include <rdma/opa_addr.h>

#include <iba/softhca.h>

#include "kunit/support/wait.h"

#define DEPTH		8
#define MAX_DEPTH	16383
#define GRH		sizeof(struct ib_grh)
#define TO_INIT		(IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY)
#define FLUSHED		IB_WC_WR_FLUSH_ERR
/* Work request IDs: sends count from 0, and receives from here. */
#define RECV		100

/* A queue pair with one completion queue, and a send to its peer that a case may edit. */
struct end {
	struct kunit *test;
	struct iba_softhca_port *port;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_ah *ah;
	struct ib_ud_wr wr;
	struct ib_sge sge;
	struct ib_wc wc;
	atomic_t fatal_events;
	u8 out[IBA_SOFTHCA_MTU];
	u8 in[GRH + IBA_SOFTHCA_MTU] __aligned(8);
};

/* @a has LID 1. @b, and @c if a case opens it, share LID 2 with a performance agent. */
struct rig {
	struct iba_softhca_fabric *fabric;
	struct end a, b, c;
	struct iba_softhca_packet seen;
};

static void end_event(struct ib_event *event, void *context)
{
	struct end *end = context;

	if (event->event == IB_EVENT_QP_FATAL && event->element.qp == end->qp)
		atomic_inc(&end->fatal_events);
}

static struct ib_qp *qp_create(struct end *end, enum ib_qp_type type, u32 sends, u32 recvs)
{
	struct ib_qp_init_attr init = {
		.event_handler = end_event,
		.qp_context = end,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap.max_send_wr = sends,
		.cap.max_recv_wr = recvs,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = type,
	};

	return ib_create_qp(end->pd, &init);
}

#define MODIFY(end, mask, ...) ib_modify_qp((end)->qp, &(struct ib_qp_attr){ __VA_ARGS__ }, mask)

static int move_to(struct end *end, enum ib_qp_state state)
{
	return MODIFY(end, IB_QP_STATE, .qp_state = state);
}

static int move_to_init(struct end *end, u32 port_num, u16 pkey_index)
{
	return MODIFY(end, TO_INIT, .qp_state = IB_QPS_INIT, .port_num = port_num,
		      .pkey_index = pkey_index, .qkey = IB_QP1_QKEY);
}

static void restart(struct end *end, u32 port_num, u16 pkey_index)
{
	KUNIT_ASSERT_EQ(end->test, move_to(end, IB_QPS_RESET), 0);
	KUNIT_ASSERT_EQ(end->test, move_to_init(end, port_num, pkey_index), 0);
	KUNIT_ASSERT_EQ(end->test, move_to(end, IB_QPS_RTR), 0);
	KUNIT_ASSERT_EQ(end->test, MODIFY(end, IB_QP_STATE | IB_QP_SQ_PSN, IB_QPS_RTS), 0);
}

static struct ib_qp_attr query(struct end *end)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	KUNIT_ASSERT_EQ(end->test, ib_query_qp(end->qp, &attr, TO_INIT | IB_QP_CAP, &init), 0);
	return attr;
}

static enum ib_qp_state state_of(struct end *end)
{
	return query(end).qp_state;
}

static struct iba_softhca_counters counters_of(struct iba_softhca_port *port)
{
	struct iba_softhca_counters counters;

	iba_softhca_port_counters(port, &counters);
	return counters;
}

static void end_open(struct kunit *test, struct end *end, unsigned int node, int cqes)
{
	struct rig *rig = test->priv;
	struct ib_device *ibdev = iba_softhca_device(rig->fabric, node);

	end->test = test;
	end->port = iba_softhca_port(rig->fabric, node, 1);
	end->pd = ib_alloc_pd(ibdev, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->pd);
	end->cq = ib_alloc_cq_any(ibdev, NULL, cqes, IB_POLL_DIRECT);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->cq);
	end->qp = qp_create(end, IB_QPT_UD, DEPTH, DEPTH);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->qp);
	restart(end, 1, 0);

	memset(end->out, 0xa5, sizeof(end->out));
	end->sge.addr = ib_dma_map_single(ibdev, end->out, sizeof(end->out), DMA_TO_DEVICE);
	end->sge.length = IB_MGMT_MAD_SIZE;
	end->sge.lkey = end->pd->local_dma_lkey;
	end->wr.wr.sg_list = &end->sge;
	end->wr.wr.num_sge = 1;
	end->wr.wr.opcode = IB_WR_SEND;
	end->wr.remote_qkey = IB_QP1_QKEY;
}

static void end_close(struct end *end)
{
	if (!IS_ERR_OR_NULL(end->qp))
		ib_destroy_qp(end->qp);
	if (!IS_ERR_OR_NULL(end->ah))
		rdma_destroy_ah(end->ah, 0);
	if (!IS_ERR_OR_NULL(end->cq))
		ib_free_cq(end->cq);
	if (!IS_ERR_OR_NULL(end->pd))
		ib_dealloc_pd(end->pd);
}

static struct ib_ah *ah_create(struct end *end, u32 dlid, u32 flags)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(end->pd->device, 1), .port_num = 1 };

	rdma_ah_set_dlid(&attr, dlid);
	return rdma_create_ah(end->pd, &attr, flags);
}

static void end_aim(struct end *end, u32 dlid, const struct end *peer)
{
	if (end->ah)
		rdma_destroy_ah(end->ah, 0);
	end->ah = ah_create(end, dlid, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(end->test, end->ah);
	end->wr.ah = end->ah;
	end->wr.remote_qpn = peer->qp->qp_num;
}

static struct rig *rig_make(struct kunit *test, enum iba_softhca_link link, u8 ports_of_b)
{
	const struct iba_softhca_node_config nodes[] = {
		{ .link = link },
		{ .link = link, .ports = ports_of_b, .pma = true },
	};
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->fabric = iba_softhca_create(2, nodes);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->fabric);
	test->priv = rig;
	iba_softhca_bring_up(rig->fabric);
	end_open(test, &rig->a, 0, 2 * DEPTH);
	end_open(test, &rig->b, 1, 2 * DEPTH);
	end_aim(&rig->a, 2, &rig->b);
	end_aim(&rig->b, 1, &rig->a);
	return rig;
}

static struct rig *rig_ib(struct kunit *test)
{
	return rig_make(test, IBA_SOFTHCA_IB, 1);
}

static void rig_free(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	end_close(&rig->a);
	end_close(&rig->b);
	end_close(&rig->c);
	iba_softhca_destroy(rig->fabric);
}

static int post_send(struct end *end, u64 id, unsigned int flags)
{
	end->wr.wr.wr_id = id;
	end->wr.wr.send_flags = flags;
	return ib_post_send(end->qp, &end->wr.wr, NULL);
}

static int post_recv(struct end *end, u64 id)
{
	struct ib_sge sge = {
		.addr = ib_dma_map_single(end->pd->device, end->in, sizeof(end->in),
					  DMA_FROM_DEVICE),
		.length = sizeof(end->in),
		.lkey = end->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(end->qp, &wr, NULL);
}

static void post_recvs(struct end *end, unsigned int n)
{
	for (unsigned int i = 0; i < n; i++)
		KUNIT_ASSERT_EQ(end->test, post_recv(end, RECV + i), 0);
}

static bool poll_one(struct end *end)
{
	return ib_poll_cq(end->cq, 1, &end->wc) == 1;
}

static bool next_is(struct end *end, u64 id, enum ib_wc_status status)
{
	return poll_one(end) && end->wc.wr_id == id && end->wc.status == status &&
	       end->wc.qp == end->qp;
}

#define EXPECT_NEXT(end, id, status)	KUNIT_EXPECT_TRUE(test, next_is(end, id, status))
#define EXPECT_NO_MORE(end)		KUNIT_EXPECT_FALSE(test, poll_one(end))

/* Send one packet, and say whether it arrived. A buffer is left over if it did not. */
static bool reaches(struct end *from, struct end *to)
{
	post_recvs(to, 1);
	KUNIT_ASSERT_EQ(from->test, post_send(from, 0, IB_SEND_SIGNALED), 0);
	KUNIT_ASSERT_TRUE(from->test, next_is(from, 0, IB_WC_SUCCESS));
	return next_is(to, RECV, IB_WC_SUCCESS);
}

static int inject(struct end *end, u32 qkey)
{
	const struct iba_softhca_packet packet = {
		.slid = 77,
		.dest_qp = end->qp->qp_num,
		.qkey = qkey,
		.len = IB_MGMT_MAD_SIZE,
		.data = end->out,
	};

	return iba_softhca_inject(end->port, &packet);
}

static void configure(struct end *end, u32 lid, u16 pkey5)
{
	struct iba_softhca_port_config config;

	iba_softhca_get_config(end->port, &config);
	config.lid = lid;
	config.pkeys[5] = pkey5;
	KUNIT_ASSERT_EQ(end->test, iba_softhca_set_config(end->port, &config), 0);
}

static enum iba_softhca_verdict remember(void *context, struct iba_softhca_packet *packet)
{
	struct rig *rig = context;

	rig->seen = *packet;
	return IBA_SOFTHCA_PASS;
}

static void packet_lands_behind_room_for_a_grh(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a, *b = &rig->b;

	KUNIT_ASSERT_TRUE(test, reaches(a, b));
	KUNIT_EXPECT_EQ(test, a->wc.opcode, IB_WC_SEND);
	KUNIT_EXPECT_EQ(test, b->wc.opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, b->wc.byte_len, GRH + IB_MGMT_MAD_SIZE);
	KUNIT_EXPECT_EQ(test, b->wc.src_qp, a->qp->qp_num);
	KUNIT_EXPECT_EQ(test, b->wc.slid, 1);
	KUNIT_EXPECT_FALSE(test, b->wc.wc_flags & IB_WC_GRH);
	KUNIT_EXPECT_NULL(test, memchr_inv(b->in, 0, GRH));
	KUNIT_EXPECT_MEMEQ(test, b->in + GRH, a->out, IB_MGMT_MAD_SIZE);
	KUNIT_EXPECT_EQ(test, counters_of(a->port).sent, 1);
	KUNIT_EXPECT_EQ(test, counters_of(b->port).delivered, 1);

	KUNIT_EXPECT_EQ(test, post_send(a, 1, 0), 0);
	KUNIT_EXPECT_EQ(test, counters_of(b->port).overruns, 1);
}

/* Ask the performance agent of @end's peer about one port, and return the MAD status. */
static u16 ask_pma(struct end *end, u8 method, __be16 attr_id, u8 port_num)
{
	const struct ib_pma_mad *answer = (void *)end->in + GRH;
	const struct ib_pma_mad request = {
		.mad_hdr = { IB_MGMT_BASE_VERSION, IB_MGMT_CLASS_PERF_MGMT, 1, method },
		.mad_hdr.attr_id = attr_id,
		.data[offsetof(struct ib_pma_portcounters, port_select)] = port_num,
	};

	memcpy(end->out, &request, sizeof(request));
	end->wr.remote_qpn = 1;
	post_recvs(end, 1);
	KUNIT_ASSERT_EQ(end->test, post_send(end, 0, 0), 0);
	KUNIT_ASSERT_TRUE(end->test, iba_test_wait(poll_one(end)));
	KUNIT_EXPECT_EQ(end->test, end->wc.src_qp, 1);
	KUNIT_EXPECT_EQ(end->test, answer->mad_hdr.method, IB_MGMT_METHOD_GET_RESP);
	return be16_to_cpu(answer->mad_hdr.status);
}

static void performance_agent_answers_the_queue_pair_that_asked(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a;
	const struct ib_pma_mad *answer = (void *)a->in + GRH;
	const struct ib_class_port_info *info = (void *)answer->data;
	const struct ib_pma_portcounters *counters = (void *)answer->data;

	KUNIT_EXPECT_EQ(test, ask_pma(a, IB_MGMT_METHOD_GET, IB_PMA_CLASS_PORT_INFO, 0), 0);
	KUNIT_EXPECT_EQ(test, info->class_version, 1);
	KUNIT_EXPECT_EQ(test, ask_pma(a, IB_MGMT_METHOD_GET, IB_PMA_PORT_COUNTERS, 1), 0);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(counters->port_rcv_packets), 2);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(counters->port_xmit_packets), 1);
	KUNIT_EXPECT_EQ(test, ask_pma(a, IB_MGMT_METHOD_GET, IB_PMA_PORT_COUNTERS, 2),
			IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
	KUNIT_EXPECT_EQ(test, ask_pma(a, IB_MGMT_METHOD_SET, IB_PMA_PORT_COUNTERS, 1),
			IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);

	/* The other node has no agent, so ib_mad refuses the request. */
	KUNIT_EXPECT_EQ(test, ask_pma(&rig->b, IB_MGMT_METHOD_GET, IB_PMA_CLASS_PORT_INFO, 0),
			IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
}

static void smp_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	rdma_destroy_ah(wc->send_buf->ah, 0);
	ib_free_send_mad(wc->send_buf);
}

/* As a subnet manager would. The switch has obeyed when the post returns. */
static int set_switch_lid(struct ib_mad_agent *agent, u16 lid)
{
	struct rdma_ah_attr to = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ib.dlid = 0xffff };
	const struct ib_port_info info = { .lid = cpu_to_be16(lid) };
	struct ib_mad_send_buf *buf;
	struct ib_smp *smp;
	int err;

	buf = ib_create_send_mad(agent, 0, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA, GFP_KERNEL,
				 IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	smp = buf->mad;
	*smp = (struct ib_smp) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = IB_MGMT_METHOD_SET,
		.hop_cnt = 1,
		.attr_id = IB_SMP_ATTR_PORT_INFO,
		.dr_slid = IB_LID_PERMISSIVE,
		.dr_dlid = IB_LID_PERMISSIVE,
		.initial_path[1] = 1,
	};
	memcpy(smp->data, &info, sizeof(info));

	buf->ah = rdma_create_ah(agent->qp->pd, &to, 0);
	err = PTR_ERR_OR_ZERO(buf->ah);
	if (err)
		goto free_buf;
	err = ib_post_send_mad(buf, NULL);
	if (!err)
		return 0;
	rdma_destroy_ah(buf->ah, 0);
free_buf:
	ib_free_send_mad(buf);
	return err;
}

static void switch_answers_the_queue_pair_that_asked(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;
	const struct ib_pma_mad *answer = (void *)a->in + GRH;
	const struct ib_pma_portcounters *counters = (void *)answer->data;
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(a->pd->device, 1, IB_QPT_SMI, NULL, 0, smp_sent, NULL,
				      NULL, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, agent);
	KUNIT_EXPECT_EQ(test, set_switch_lid(agent, 9), 0);
	ib_unregister_mad_agent(agent);

	end_aim(a, 9, a);
	KUNIT_EXPECT_EQ(test, ask_pma(a, IB_MGMT_METHOD_GET, IB_PMA_PORT_COUNTERS, 1), 0);
	KUNIT_EXPECT_EQ(test, a->wc.slid, 9);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(counters->port_rcv_packets), 1);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(counters->port_xmit_packets), 0);
	KUNIT_EXPECT_EQ(test, ask_pma(a, IB_MGMT_METHOD_GET, IB_PMA_PORT_COUNTERS, 3),
			IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
}

static void opa_carries_long_mads_between_wide_lids(struct kunit *test)
{
	struct rig *rig = rig_make(test, IBA_SOFTHCA_OPA, 1);
	struct end *a = &rig->a, *b = &rig->b;
	struct ib_grh *grh = (struct ib_grh *)b->in;

	a->sge.length = OPA_MGMT_MAD_SIZE;
	KUNIT_ASSERT_TRUE(test, reaches(a, b));
	KUNIT_EXPECT_FALSE(test, b->wc.wc_flags & IB_WC_GRH);

	configure(a, 0x123456, 0);
	configure(b, 0x234567, 0);
	end_aim(a, 0x234567, b);
	KUNIT_ASSERT_TRUE(test, reaches(a, b));
	KUNIT_EXPECT_EQ(test, b->wc.byte_len, GRH + OPA_MGMT_MAD_SIZE);
	KUNIT_EXPECT_MEMEQ(test, b->in + GRH, a->out, OPA_MGMT_MAD_SIZE);
	KUNIT_EXPECT_EQ(test, b->wc.slid, 0x3456);
	KUNIT_EXPECT_TRUE(test, b->wc.wc_flags & IB_WC_GRH);
	KUNIT_EXPECT_EQ(test, opa_get_lid_from_gid(&grh->sgid), 0x123456);
}

static void states_come_in_order(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;

	KUNIT_ASSERT_EQ(test, move_to(a, IB_QPS_RESET), 0);
	KUNIT_EXPECT_EQ(test, post_recv(a, RECV), -EINVAL);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, move_to(a, IB_QPS_RTR), -EINVAL);
	KUNIT_EXPECT_EQ(test, move_to(a, IB_QPS_INIT), -EINVAL);
	KUNIT_EXPECT_EQ(test, move_to_init(a, 1, IBA_SOFTHCA_PKEYS), -EINVAL);
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_RESET);

	KUNIT_ASSERT_EQ(test, move_to_init(a, 1, 0), 0);
	post_recvs(a, 1);
	KUNIT_EXPECT_EQ(test, inject(a, 0), -ENXIO);
	KUNIT_ASSERT_EQ(test, move_to(a, IB_QPS_RTR), 0);
	KUNIT_EXPECT_EQ(test, inject(a, 0), 0);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, move_to(a, IB_QPS_RTS), -EINVAL);
	KUNIT_ASSERT_EQ(test, MODIFY(a, IB_QP_STATE | IB_QP_SQ_PSN, IB_QPS_RTS), 0);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), 0);

	KUNIT_EXPECT_EQ(test, MODIFY(a, IB_QP_PKEY_INDEX, .pkey_index = 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, MODIFY(a, IB_QP_STATE | IB_QP_CUR_STATE, IB_QPS_RTS, IB_QPS_SQE),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, move_to(a, IB_QPS_SQD), -EOPNOTSUPP);
	KUNIT_ASSERT_EQ(test, move_to(a, IB_QPS_ERR), 0);
	KUNIT_EXPECT_EQ(test, move_to(a, IB_QPS_RTS), -EINVAL);
}

static void reset_discards_all_but_the_number(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a;

	post_recvs(a, DEPTH);
	KUNIT_EXPECT_EQ(test, inject(a, 0), 0);
	for (int i = 0; i < DEPTH; i++)
		KUNIT_EXPECT_EQ(test, post_send(a, i, i % 2 ? 0 : IB_SEND_SIGNALED), 0);
	restart(a, 1, 0);
	EXPECT_NO_MORE(a);
	KUNIT_EXPECT_EQ(test, inject(a, 0), -ENOBUFS);
	KUNIT_EXPECT_TRUE(test, reaches(a, &rig->b));
	KUNIT_EXPECT_TRUE(test, reaches(&rig->b, a));
}

static void queue_pair_belongs_to_one_port(struct kunit *test)
{
	struct rig *rig = rig_make(test, IBA_SOFTHCA_IB, 2);
	struct end *a = &rig->a, *b = &rig->b;
	struct ib_qp_attr attr;

	restart(b, 2, 3);
	attr = query(b);
	KUNIT_EXPECT_EQ(test, attr.port_num, 2);
	KUNIT_EXPECT_EQ(test, attr.pkey_index, 3);
	KUNIT_EXPECT_EQ(test, attr.qkey, IB_QP1_QKEY);
	KUNIT_EXPECT_EQ(test, attr.cap.max_send_wr, DEPTH);
	KUNIT_EXPECT_EQ(test, counters_of(b->port).queue_pairs, 0);
	KUNIT_EXPECT_EQ(test, counters_of(iba_softhca_port(rig->fabric, 1, 2)).queue_pairs, 1);

	restart(b, 2, 0);
	KUNIT_EXPECT_FALSE(test, reaches(a, b));
	end_aim(a, 3, b);
	KUNIT_EXPECT_TRUE(test, reaches(a, b));
}

static void qkey_must_match(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a, *b = &rig->b;

	KUNIT_ASSERT_EQ(test, MODIFY(b, IB_QP_QKEY, .qkey = 0x1234), 0);
	KUNIT_EXPECT_FALSE(test, reaches(a, b));
	KUNIT_EXPECT_EQ(test, counters_of(b->port).rejected, 1);
	a->wr.remote_qkey = 0x1234;
	KUNIT_EXPECT_TRUE(test, reaches(a, b));

	/* The top bit asks for the sender's own key. */
	KUNIT_EXPECT_FALSE(test, reaches(b, a));
	KUNIT_ASSERT_EQ(test, MODIFY(a, IB_QP_QKEY, .qkey = 0x1234), 0);
	KUNIT_EXPECT_TRUE(test, reaches(b, a));

	KUNIT_EXPECT_EQ(test, inject(b, 0), -EACCES);
	KUNIT_EXPECT_EQ(test, inject(b, 0x1234), 0);

	a->wr.remote_qpn = 1;
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), 0);
	KUNIT_EXPECT_EQ(test, counters_of(b->port).rejected, 3);
}

static void one_partition_with_a_full_member(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a, *b = &rig->b;

	configure(a, 1, 0x8042);
	configure(b, 2, 0x0042);
	restart(a, 1, 5);
	KUNIT_EXPECT_FALSE(test, reaches(a, b));
	restart(b, 1, 5);
	KUNIT_EXPECT_TRUE(test, reaches(a, b));
	KUNIT_EXPECT_EQ(test, b->wc.pkey_index, 0);
	KUNIT_EXPECT_TRUE(test, reaches(b, a));

	configure(a, 1, 0x0042);
	KUNIT_EXPECT_FALSE(test, reaches(a, b));
	configure(a, 1, 0x8000);
	configure(b, 2, 0x8000);
	KUNIT_EXPECT_FALSE(test, reaches(a, b));
}

static void key_that_moves_is_not_followed(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a, *b = &rig->b;
	struct iba_softhca_port_config config;

	iba_softhca_get_config(a->port, &config);
	config.pkeys[0] = 0x8042;
	config.pkeys[1] = IB_DEFAULT_PKEY_FULL;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(a->port, &config), 0);
	iba_softhca_set_hook(rig->fabric, remember, rig);
	a->wr.pkey_index = 1;
	KUNIT_EXPECT_FALSE(test, reaches(a, b));
	KUNIT_EXPECT_EQ(test, rig->seen.pkey, 0x8042);
	KUNIT_EXPECT_FALSE(test, reaches(b, a));
	restart(a, 1, 1);
	KUNIT_EXPECT_TRUE(test, reaches(a, b));
}

static void slots_are_freed_by_polling(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;

	for (int i = 0; i < DEPTH; i++)
		KUNIT_EXPECT_EQ(test, post_send(a, i, i == 2 ? IB_SEND_SIGNALED : 0), 0);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -ENOMEM);
	EXPECT_NEXT(a, 2, IB_WC_SUCCESS);
	EXPECT_NO_MORE(a);
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), 0);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, IB_SEND_SIGNALED), -ENOMEM);

	post_recvs(a, DEPTH);
	KUNIT_EXPECT_EQ(test, inject(a, 0), 0);
	KUNIT_EXPECT_EQ(test, post_recv(a, 0), -ENOMEM);
	EXPECT_NEXT(a, RECV, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, post_recv(a, 0), 0);
}

static void deepest_queues_hold_what_was_asked(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;
	int sends = 0, recvs = 0;

	KUNIT_EXPECT_EQ(test, PTR_ERR(qp_create(a, IB_QPT_UD, MAX_DEPTH + 1, 1)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(qp_create(a, IB_QPT_UD, 1, MAX_DEPTH + 1)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(qp_create(a, IB_QPT_RC, 1, 1)), -EOPNOTSUPP);

	ib_destroy_qp(a->qp);
	a->qp = qp_create(a, IB_QPT_UD, MAX_DEPTH, MAX_DEPTH);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, a->qp);
	restart(a, 1, 0);
	while (sends <= MAX_DEPTH && !post_send(a, 0, 0))
		sends++;
	while (recvs <= MAX_DEPTH && !post_recv(a, 0))
		recvs++;
	KUNIT_EXPECT_EQ(test, sends, MAX_DEPTH);
	KUNIT_EXPECT_EQ(test, recvs, MAX_DEPTH);
}

static void bad_work_requests_are_refused(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a;
	struct ib_ud_wr second = a->wr;
	const struct ib_send_wr *bad = NULL;

	second.wr.opcode = IB_WR_RDMA_WRITE;
	a->wr.wr.next = &second.wr;
	KUNIT_EXPECT_EQ(test, ib_post_send(a->qp, &a->wr.wr, &bad), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad, &second.wr);
	a->wr.wr.next = NULL;

	KUNIT_EXPECT_EQ(test, post_send(a, 0, IB_SEND_INLINE), -EINVAL);
	a->wr.ah = NULL;
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -EINVAL);
	a->wr.ah = rig->b.ah;
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -EINVAL);
	a->wr.ah = a->ah;
	a->sge.length = IBA_SOFTHCA_MTU + 1;
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -EINVAL);
	a->sge.length = 1;
	a->sge.lkey = 0;
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, counters_of(a->port).sent, 1);
}

static void send_error_stops_sends_only(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a;

	iba_softhca_fail(a->port, IBA_SOFTHCA_SEND_COMPLETION, 1, 1);
	for (int i = 0; i < 4; i++)
		KUNIT_EXPECT_EQ(test, post_send(a, i, 0), 0);
	EXPECT_NEXT(a, 1, IB_WC_GENERAL_ERR);
	EXPECT_NEXT(a, 2, FLUSHED);
	EXPECT_NEXT(a, 3, FLUSHED);
	KUNIT_EXPECT_EQ(test, counters_of(a->port).sent, 1);
	KUNIT_EXPECT_EQ(test, state_of(a), IB_QPS_SQE);
	KUNIT_EXPECT_TRUE(test, reaches(&rig->b, a));

	KUNIT_ASSERT_EQ(test, MODIFY(a, IB_QP_STATE | IB_QP_CUR_STATE, IB_QPS_RTS, IB_QPS_SQE), 0);
	iba_softhca_fail(a->port, IBA_SOFTHCA_POST_SEND, 0, 1);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), -ENOMEM);
	KUNIT_EXPECT_TRUE(test, reaches(a, &rig->b));
}

static void error_state_flushes_both_queues(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;

	post_recvs(a, 2);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), 0);
	KUNIT_ASSERT_EQ(test, move_to(a, IB_QPS_ERR), 0);
	EXPECT_NEXT(a, RECV, FLUSHED);
	EXPECT_NEXT(a, RECV + 1, FLUSHED);
	EXPECT_NO_MORE(a);

	KUNIT_EXPECT_EQ(test, post_send(a, 1, 0), 0);
	EXPECT_NEXT(a, 1, FLUSHED);
	post_recvs(a, 1);
	EXPECT_NEXT(a, RECV, FLUSHED);
	KUNIT_EXPECT_EQ(test, inject(a, 0), -ENXIO);
	KUNIT_EXPECT_EQ(test, counters_of(a->port).sent, 1);
	flush_workqueue(ib_wq);
	KUNIT_EXPECT_EQ(test, atomic_read(&a->fatal_events), 0);
}

static void breaking_flushes_and_raises_one_event(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *b = &rig->b, *c = &rig->c;

	end_open(test, c, 1, DEPTH);
	KUNIT_EXPECT_EQ(test, iba_softhca_break_qp(b->port, 1), -ENOENT);
	KUNIT_EXPECT_EQ(test, iba_softhca_break_qp(b->port, rig->a.qp->qp_num), -ENOENT);
	post_recvs(b, 1);
	KUNIT_EXPECT_EQ(test, iba_softhca_break_qp(b->port, b->qp->qp_num), 0);
	EXPECT_NEXT(b, RECV, FLUSHED);
	KUNIT_EXPECT_EQ(test, state_of(c), IB_QPS_RTS);
	flush_workqueue(ib_wq);

	KUNIT_EXPECT_EQ(test, iba_softhca_break_qp(b->port, 0), 0);
	KUNIT_EXPECT_EQ(test, state_of(c), IB_QPS_ERR);
	flush_workqueue(ib_wq);
	KUNIT_EXPECT_EQ(test, atomic_read(&b->fatal_events), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->fatal_events), 1);
	restart(b, 1, 0);
	KUNIT_EXPECT_TRUE(test, reaches(&rig->a, b));
}

static enum iba_softhca_verdict break_sender(void *context, struct iba_softhca_packet *packet)
{
	iba_softhca_break_qp(packet->from, packet->src_qp);
	return IBA_SOFTHCA_PASS;
}

static void hook_breaks_the_sender_in_a_chain(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a;
	struct ib_ud_wr second = a->wr;

	second.wr.wr_id = 1;
	a->wr.wr.next = &second.wr;
	iba_softhca_set_hook(rig->fabric, break_sender, NULL);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, IB_SEND_SIGNALED), 0);
	EXPECT_NEXT(a, 0, IB_WC_SUCCESS);
	EXPECT_NEXT(a, 1, FLUSHED);
	EXPECT_NO_MORE(a);
}

static void completion_queue_overrun_is_fatal(struct kunit *test)
{
	struct end *c = &rig_ib(test)->c;

	end_open(test, c, 1, 2);
	post_recvs(c, 4);
	for (int i = 0; i < 3; i++) {
		KUNIT_EXPECT_EQ(test, state_of(c), IB_QPS_RTS);
		KUNIT_EXPECT_EQ(test, inject(c, 0), 0);
	}
	KUNIT_EXPECT_EQ(test, state_of(c), IB_QPS_ERR);
	flush_workqueue(ib_wq);
	KUNIT_EXPECT_EQ(test, atomic_read(&c->fatal_events), 1);
	EXPECT_NEXT(c, RECV, IB_WC_SUCCESS);
	EXPECT_NEXT(c, RECV + 1, IB_WC_SUCCESS);
	post_recvs(c, 1);
	EXPECT_NO_MORE(c);
}

static void stall_holds_back_both_queues(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a, *b = &rig->b;

	post_recvs(a, 1);
	post_recvs(b, 1);
	iba_softhca_stall(a->port, true);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, IB_SEND_SIGNALED), 0);
	EXPECT_NEXT(b, RECV, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, inject(a, 0), 0);
	KUNIT_EXPECT_EQ(test, inject(a, 0), -ENOBUFS);
	EXPECT_NO_MORE(a);
	iba_softhca_stall(a->port, false);
	EXPECT_NEXT(a, 0, IB_WC_SUCCESS);
	EXPECT_NEXT(a, RECV, IB_WC_SUCCESS);
	EXPECT_NO_MORE(a);
}

static void stall_holds_back_no_flush(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;

	iba_softhca_stall(a->port, true);
	iba_softhca_fail(a->port, IBA_SOFTHCA_SEND_COMPLETION, 0, 1);
	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), 0);
	EXPECT_NO_MORE(a);
	KUNIT_EXPECT_EQ(test, post_send(a, 1, 0), 0);
	EXPECT_NEXT(a, 0, IB_WC_GENERAL_ERR);
	EXPECT_NEXT(a, 1, FLUSHED);

	KUNIT_ASSERT_EQ(test, move_to(a, IB_QPS_RTS), 0);
	post_recvs(a, 2);
	KUNIT_EXPECT_EQ(test, inject(a, 0), 0);
	KUNIT_EXPECT_EQ(test, post_send(a, 2, IB_SEND_SIGNALED), 0);
	EXPECT_NO_MORE(a);
	KUNIT_ASSERT_EQ(test, move_to(a, IB_QPS_ERR), 0);
	EXPECT_NEXT(a, 2, IB_WC_SUCCESS);
	EXPECT_NEXT(a, RECV, IB_WC_SUCCESS);
	EXPECT_NEXT(a, RECV + 1, FLUSHED);
	iba_softhca_stall(a->port, false);
	EXPECT_NO_MORE(a);
}

static void queue_pairs_share_the_receive_cost(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *b = &rig->b, *c = &rig->c;
	ktime_t start;

	end_open(test, c, 1, DEPTH);
	post_recvs(b, 1);
	post_recvs(c, 1);
	iba_softhca_set_recv_cost(b->port, 20 * NSEC_PER_MSEC);
	start = ktime_get();
	KUNIT_EXPECT_EQ(test, inject(c, 0), 0);
	KUNIT_EXPECT_EQ(test, inject(b, 0), 0);
	KUNIT_ASSERT_TRUE(test, iba_test_wait(poll_one(b)));
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 40);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(poll_one(c)));
}

static void hook_and_faults_apply(struct kunit *test)
{
	const struct iba_softhca_faults lose_all = { .loss_ppm = 100 * IBA_SOFTHCA_PERCENT };
	struct rig *rig = rig_ib(test);

	iba_softhca_set_hook(rig->fabric, remember, rig);
	KUNIT_ASSERT_EQ(test, iba_softhca_set_faults(rig->fabric, &lose_all), 0);
	KUNIT_EXPECT_FALSE(test, reaches(&rig->a, &rig->b));
	KUNIT_EXPECT_EQ(test, counters_of(rig->a.port).lost, 1);
	KUNIT_EXPECT_EQ(test, rig->seen.src_qp, rig->a.qp->qp_num);
	KUNIT_EXPECT_EQ(test, rig->seen.dest_qp, rig->b.qp->qp_num);
	KUNIT_EXPECT_EQ(test, rig->seen.qkey, IB_QP1_QKEY);
}

static void creation_fails_on_demand_and_is_counted(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct iba_softhca_counters total;
	struct end *a = &rig->a;
	u32 old = a->qp->qp_num;

	iba_softhca_fabric_counters(rig->fabric, &total);
	KUNIT_EXPECT_EQ(test, total.queue_pairs, 2);
	ib_destroy_qp(a->qp);
	iba_softhca_fail(a->port, IBA_SOFTHCA_CREATE_QP, 0, U32_MAX);
	a->qp = qp_create(a, IB_QPT_UD, 1, 1);
	KUNIT_ASSERT_EQ(test, PTR_ERR(a->qp), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, counters_of(a->port).queue_pairs, 0);
	KUNIT_EXPECT_EQ(test, iba_softhca_break_qp(a->port, 0), -ENOENT);

	iba_softhca_fail(a->port, IBA_SOFTHCA_CREATE_QP, 0, 0);
	a->qp = qp_create(a, IB_QPT_UD, 1, 1);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, a->qp);
	KUNIT_EXPECT_NE(test, a->qp->qp_num, old);
	KUNIT_EXPECT_EQ(test, counters_of(a->port).queue_pairs, 1);
}

/* Unlike rdma_destroy_ah(), this gives the error and does not warn. */
static int try_destroy_ah(struct end *end)
{
	int err = rdma_destroy_ah_user(end->ah, 0, NULL);

	if (!err)
		end->ah = NULL;
	return err;
}

static void address_handle_outlives_its_sends(struct kunit *test)
{
	struct rig *rig = rig_ib(test);
	struct end *a = &rig->a, *b = &rig->b;

	KUNIT_EXPECT_EQ(test, post_send(a, 0, 0), 0);
	KUNIT_ASSERT_EQ(test, try_destroy_ah(a), -EBUSY);
	KUNIT_EXPECT_EQ(test, post_send(a, 1, IB_SEND_SIGNALED), 0);
	KUNIT_ASSERT_EQ(test, try_destroy_ah(a), -EBUSY);
	EXPECT_NEXT(a, 1, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, try_destroy_ah(a), 0);

	KUNIT_EXPECT_EQ(test, post_send(b, 0, 0), 0);
	KUNIT_ASSERT_EQ(test, move_to(b, IB_QPS_ERR), 0);
	KUNIT_EXPECT_EQ(test, try_destroy_ah(b), 0);
}

static void address_handle_costs_time_if_it_may_sleep(struct kunit *test)
{
	struct end *a = &rig_ib(test)->a;
	unsigned long start = jiffies;
	struct ib_ah *ah;

	iba_softhca_set_ah_cost(a->port, 50);
	ah = ah_create(a, 2, RDMA_CREATE_AH_SLEEPABLE);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ah);
	KUNIT_EXPECT_GE(test, jiffies - start, msecs_to_jiffies(50));
	rdma_destroy_ah(ah, 0);

	/* The kernel reports a sleep in here. */
	local_bh_disable();
	ah = ah_create(a, 2, 0);
	local_bh_enable();
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ah);
	rdma_destroy_ah(ah, 0);
}

static struct kunit_case softhca_ud_cases[] = {
	KUNIT_CASE(packet_lands_behind_room_for_a_grh),
	KUNIT_CASE(performance_agent_answers_the_queue_pair_that_asked),
	KUNIT_CASE(switch_answers_the_queue_pair_that_asked),
	KUNIT_CASE(opa_carries_long_mads_between_wide_lids),
	KUNIT_CASE(states_come_in_order),
	KUNIT_CASE(reset_discards_all_but_the_number),
	KUNIT_CASE(queue_pair_belongs_to_one_port),
	KUNIT_CASE(qkey_must_match),
	KUNIT_CASE(one_partition_with_a_full_member),
	KUNIT_CASE(key_that_moves_is_not_followed),
	KUNIT_CASE(slots_are_freed_by_polling),
	KUNIT_CASE(deepest_queues_hold_what_was_asked),
	KUNIT_CASE(bad_work_requests_are_refused),
	KUNIT_CASE(send_error_stops_sends_only),
	KUNIT_CASE(error_state_flushes_both_queues),
	KUNIT_CASE(breaking_flushes_and_raises_one_event),
	KUNIT_CASE(hook_breaks_the_sender_in_a_chain),
	KUNIT_CASE(completion_queue_overrun_is_fatal),
	KUNIT_CASE(stall_holds_back_both_queues),
	KUNIT_CASE(stall_holds_back_no_flush),
	KUNIT_CASE(queue_pairs_share_the_receive_cost),
	KUNIT_CASE(hook_and_faults_apply),
	KUNIT_CASE(creation_fails_on_demand_and_is_counted),
	KUNIT_CASE(address_handle_outlives_its_sends),
	KUNIT_CASE(address_handle_costs_time_if_it_may_sleep),
	{}
};

static struct kunit_suite softhca_ud_suite = {
	.name = "softhca_ud",
	.exit = rig_free,
	.test_cases = softhca_ud_cases,
};

kunit_test_suite(softhca_ud_suite);

MODULE_DESCRIPTION("Tests of the software fabric's UD queue pairs");
MODULE_LICENSE("Dual BSD/GPL");
