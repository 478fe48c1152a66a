// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * "queues": its one round makes a bare queue pair as deep as iba_gsi's, without
 * buffers. The memory that this takes is the adapter's, not the module's.
 */
#include <iba/softhca.h>

#include "gsi/link/qp.h"
#include "bench.h"

struct queues_state {
	struct iba_softhca_fabric *fabric;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
};

static int queues_setup(void *state, const struct bench_args *args)
{
	struct queues_state *s = state;

	if (args->rounds)
		return -EINVAL;
	s->fabric = iba_softhca_create(1, NULL);
	if (IS_ERR(s->fabric))
		return PTR_ERR(s->fabric);
	s->pd = ib_alloc_pd(iba_softhca_device(s->fabric, 0), 0);
	return PTR_ERR_OR_ZERO(s->pd);
}

static int queues_round(void *state, const struct bench_args *args, unsigned int round)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.port_num = 1,
		.cap.max_send_wr = IBA_QP_SEND_SLOTS,
		.cap.max_recv_wr = IBA_QP_MAX_BUFFERS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct queues_state *s = state;

	if (s->cq)
		return -EEXIST;
	s->cq = ib_alloc_cq_any(s->pd->device, NULL, IBA_QP_SEND_SLOTS + IBA_QP_MAX_BUFFERS,
				IB_POLL_UNBOUND_WORKQUEUE);
	if (IS_ERR(s->cq))
		return PTR_ERR(s->cq);
	attr.send_cq = s->cq;
	attr.recv_cq = s->cq;
	s->qp = ib_create_qp(s->pd, &attr);
	return PTR_ERR_OR_ZERO(s->qp);
}

static void queues_teardown(void *state, const struct bench_args *args)
{
	struct queues_state *s = state;

	if (!IS_ERR_OR_NULL(s->qp))
		ib_destroy_qp(s->qp);
	if (!IS_ERR_OR_NULL(s->cq))
		ib_free_cq(s->cq);
	if (!IS_ERR_OR_NULL(s->pd))
		ib_dealloc_pd(s->pd);
	if (!IS_ERR_OR_NULL(s->fabric))
		iba_softhca_destroy(s->fabric);
}

const struct bench_subject bench_queues = {
	"queues", sizeof(struct queues_state), queues_setup, queues_round, queues_teardown,
};
