// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * How long the SA may take over an answer.
 *
 * The IBA's rule is twice the port's subnet timeout, plus the RespTimeValue in the
 * SA's ClassPortInfo. OpenSM builds a table anew for each retry, so asking again any
 * sooner only makes a slow SA slower. The first default query to an SA sends a Get
 * for that attribute ahead of itself, and does not wait for the answer.
 */
#include "gsi/link/message.h"
#include "gsi/xact/query.h"

/**
 * struct iba_sa_time - guarded by its port's lock
 * @owner: of @query, which is no registration's
 * @query: for the ClassPortInfo
 * @asking: that is under way
 * @lid: of the SA that has answered, or 0
 * @response_us: what it said
 * @rcu: for freeing
 */
struct iba_sa_time {
	struct iba_owner owner;
	struct iba_query query;
	bool asking;
	u32 lid;
	u32 response_us;
	struct rcu_head rcu;
};

static void sa_time_finish(struct iba_query *query)
{
	struct iba_sa_time *time = container_of(query, struct iba_sa_time, query);
	const struct ib_class_port_info *info;
	const MAD *mad;

	time->asking = false;
	if (!query->response)
		return;
	/* An SA that refuses is not asked again, and is taken to need no time of its own. */
	mad = GsiDgrmGetRecvMad(query->response);
	info = (const void *)mad + IBA_SUBN_ADM_HDRSIZE;
	time->lid = query->send.addr.route.lid;
	time->response_us = mad->common.u.NS.Status.AsReg16 ? 0 :
		iba_time_us(be32_to_cpu(info->cap_mask2_resp_time) &
			    IB_CLASS_PORT_INFO_RESP_TIME_MASK);
	iba_pool_put(query->response);
}

static void sa_time_release(struct iba_pool_account *account, size_t bytes)
{
	atomic_long_sub(bytes, &container_of(account, struct iba_owner, account)->bytes);
}

/* Asks the SA that @query goes to, unless it has been. Without memory, the next query will. */
void iba_sa_time_ask(const struct iba_query *query)
{
	struct iba_transport *transport = iba_transport(query->port);
	struct iba_sa_time *time = transport->sa_time;
	static const struct iba_gsi_query_attr attr = {
		.timeout_ms = IBA_GSI_QUERY_TIMEOUT_MS,
		.retries = IBA_GSI_QUERY_RETRIES,
	};
	u32 id;

	if (!time) {
		time = kzalloc(sizeof(*time), GFP_ATOMIC | __GFP_NOWARN);
		if (!time)
			return;
		time->owner.mgmt_class = MCLASS_SUBN_ADM;
		time->owner.account.release = sa_time_release;
		strscpy(time->owner.name, KBUILD_MODNAME, sizeof(time->owner.name));
		transport->sa_time = time;
	}
	if (time->asking || time->lid == query->send.addr.route.lid)
		return;

	time->query = (struct iba_query){
		.port = query->port,
		.owner = &time->owner,
		.finish = sa_time_finish,
		.send.addr = query->send.addr,
		.send.from_qp1 = query->send.from_qp1,
		.send.kind = IBA_SEND_REQUEST,
		/* With no buffers, the rest is zeros. */
		.send.length = IB_MAD_BLOCK_SIZE,
		.send.head.mad = {
			.base_version = IB_BASE_VERSION,
			.mgmt_class = MCLASS_SUBN_ADM,
			.class_version = IB_SUBN_ADM_CLASS_VERSION,
			.method = MMTHD_GET,
			.attr_id = cpu_to_be16(MCLASS_ATTRIB_ID_CLASS_PORT_INFO),
		},
	};
	time->asking = !iba_query_begin(&time->query, &attr, &id);
}

/* By the latest that is known, which after a failover is still the old SA's word. */
u32 iba_sa_time_us(struct iba_port *port)
{
	const struct iba_sa_time *time = iba_transport(port)->sa_time;

	return 2 * iba_time_us(port->subnet_timeout) + (time ? time->response_us : 0);
}

/* Its query has ended, but may just have been found by its ID. @time may be NULL. */
void iba_sa_time_free(struct iba_sa_time *time)
{
	if (time)
		kfree_rcu(time, rcu);
}
