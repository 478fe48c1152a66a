/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Two plain ib_mad agents on a fabric of their own, without iba_gsi. */
#ifndef IBA_KUNIT_SOFTHCA_ENDS_H
#define IBA_KUNIT_SOFTHCA_ENDS_H

#include <rdma/ib_mad.h>

#include <iba/softhca.h>

#include "wait.h"

#define TEST_CLASS	0x09
#define LOGGED		4096

/* An agent that answers each Get, and remembers what it receives. */
struct end {
	struct iba_softhca_port *port;
	struct ib_mad_agent *agent;
	struct ib_event_handler handler;
	unsigned long events;
	atomic_t received, responses, completed, failed;
	u32 order[LOGGED];
	struct ib_wc wc;
	struct ib_grh grh;
	u8 mad[IBA_SOFTHCA_MTU];
};

struct rig {
	struct iba_softhca_fabric *fabric;
	struct end a, b;
};

struct message {
	struct rdma_ah_attr to;
	u8 method;
	u8 base_version;
	u16 pkey_index;
	u32 len;
	u64 tid;
};

static int end_post(struct end *end, struct ib_ah *ah, const struct message *m)
{
	struct ib_mad_send_buf *buf;
	struct ib_mad_hdr *hdr;
	int err;

	if (IS_ERR(ah))
		return PTR_ERR(ah);
	buf = ib_create_send_mad(end->agent, 1, m->pkey_index, 0, IB_MGMT_MAD_HDR,
				 (m->len ?: IB_MGMT_MAD_SIZE) - IB_MGMT_MAD_HDR, GFP_KERNEL,
				 m->base_version ?: IB_MGMT_BASE_VERSION);
	err = PTR_ERR_OR_ZERO(buf);
	if (err)
		goto destroy_ah;

	hdr = buf->mad;
	memset(hdr + 1, 0xa5, buf->data_len);
	hdr->base_version = m->base_version ?: IB_MGMT_BASE_VERSION;
	hdr->mgmt_class = TEST_CLASS;
	hdr->class_version = 1;
	hdr->method = m->method ?: IB_MGMT_METHOD_SEND;
	hdr->tid = cpu_to_be64(m->tid);
	buf->ah = ah;
	buf->timeout_ms = m->method == IB_MGMT_METHOD_GET ? IBA_TEST_TIMEOUT_MS : 0;
	err = ib_post_send_mad(buf, NULL);
	if (!err)
		return 0;
	ib_free_send_mad(buf);
destroy_ah:
	rdma_destroy_ah(ah, 0);
	return err;
}

static int end_send(struct end *end, u32 dlid, struct message m)
{
	m.to.type = rdma_ah_find_type(end->agent->device, end->agent->port_num);
	m.tid |= (u64)end->agent->hi_tid << 32;
	rdma_ah_set_port_num(&m.to, end->agent->port_num);
	rdma_ah_set_dlid(&m.to, dlid);
	return end_post(end, rdma_create_ah(end->agent->qp->pd, &m.to, 0), &m);
}

#define SEND(end, dlid, ...) end_send(end, dlid, (struct message){ __VA_ARGS__ })

static void end_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct end *end = agent->context;

	rdma_destroy_ah(wc->send_buf->ah, 0);
	ib_free_send_mad(wc->send_buf);
	atomic_inc(wc->status == IB_WC_SUCCESS ? &end->completed : &end->failed);
}

static void end_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			 struct ib_mad_recv_wc *recv)
{
	const struct ib_mad_hdr *hdr = &recv->recv_buf.mad->mad_hdr;
	const struct message reply = {
		.method = IB_MGMT_METHOD_GET_RESP,
		.pkey_index = recv->wc->pkey_index,
		.tid = be64_to_cpu(hdr->tid),
	};
	struct end *end = agent->context;

	end->wc = *recv->wc;
	end->grh = *recv->recv_buf.grh;
	memcpy(end->mad, hdr, recv->mad_len);
	end->order[atomic_read(&end->received) % LOGGED] = reply.tid;
	atomic_inc_return(request ? &end->responses : &end->received);
	if (hdr->method == IB_MGMT_METHOD_GET)
		end_post(end, ib_create_ah_from_wc(agent->qp->pd, recv->wc, recv->recv_buf.grh,
						   agent->port_num), &reply);
	ib_free_recv_mad(recv);
}

static void end_event(struct ib_event_handler *handler, struct ib_event *event)
{
	set_bit(event->event, &container_of(handler, struct end, handler)->events);
}

static void end_open(struct kunit *test, struct end *end, unsigned int node, u32 port_num)
{
	struct ib_mad_reg_req req = { .mgmt_class = TEST_CLASS, .mgmt_class_version = 1 };
	struct rig *rig = test->priv;
	struct ib_device *ibdev = iba_softhca_device(rig->fabric, node);
	struct ib_mad_agent *agent;

	set_bit(IB_MGMT_METHOD_GET, req.method_mask);
	set_bit(IB_MGMT_METHOD_SEND, req.method_mask);
	agent = ib_register_mad_agent(ibdev, port_num, IB_QPT_GSI, &req, 0, end_sent, end_received,
				      end, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, agent);
	end->agent = agent;
	end->port = iba_softhca_port(rig->fabric, node, port_num);
	INIT_IB_EVENT_HANDLER(&end->handler, ibdev, end_event);
	ib_register_event_handler(&end->handler);
}

static void end_close(struct end *end)
{
	if (!end->agent)
		return;
	ib_unregister_event_handler(&end->handler);
	ib_unregister_mad_agent(end->agent);
	end->agent = NULL;
}

static struct iba_softhca_counters counters_of(const struct end *end)
{
	struct iba_softhca_counters counters;

	iba_softhca_port_counters(end->port, &counters);
	return counters;
}

#define EXPECT_COUNT(counter, n) do {					\
	const atomic_t *count = (counter);				\
	int wanted = (n);						\
									\
	iba_test_wait(atomic_read_acquire(count) >= wanted);		\
	KUNIT_EXPECT_EQ(test, atomic_read(count), wanted);		\
} while (0)

/* Two nodes, with an end on the last port of each: LIDs 1 and 2 if they have one port. */
static struct rig *rig_make(struct kunit *test, enum iba_softhca_link link_a,
			    enum iba_softhca_link link_b, u8 ports)
{
	const struct iba_softhca_node_config nodes[] = { { link_a, ports }, { link_b, ports } };
	struct iba_softhca_fabric *fabric;
	struct rig *rig;

	rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, rig);
	fabric = iba_softhca_create(2, nodes);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fabric);
	rig->fabric = fabric;
	test->priv = rig;
	iba_softhca_bring_up(fabric);
	end_open(test, &rig->a, 0, ports);
	end_open(test, &rig->b, 1, ports);
	return rig;
}

static struct rig *rig_ib(struct kunit *test)
{
	return rig_make(test, IBA_SOFTHCA_IB, IBA_SOFTHCA_IB, 1);
}

static struct rig *rig_opa(struct kunit *test)
{
	return rig_make(test, IBA_SOFTHCA_OPA, IBA_SOFTHCA_OPA, 1);
}

static void rig_free(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	end_close(&rig->a);
	end_close(&rig->b);
	iba_softhca_destroy(rig->fabric);
}

static void set_address(struct kunit *test, struct end *end, u32 lid, u8 lmc, u16 pkey5)
{
	struct iba_softhca_port_config config;

	iba_softhca_get_config(end->port, &config);
	config.lid = lid;
	config.lmc = lmc;
	config.pkeys[5] = pkey5;
	KUNIT_ASSERT_EQ(test, iba_softhca_set_config(end->port, &config), 0);
}

#endif /* IBA_KUNIT_SOFTHCA_ENDS_H */
