/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A managed query that records its outcome.
 */
#ifndef IBA_KUNIT_QUERY_H
#define IBA_KUNIT_QUERY_H

#include "rig.h"

/* A try that a passing test never waits out. */
#define PATIENT_MS	IBA_GSI_QUERY_MAX_TIMEOUT_MS

#define PATIENCE(ms, tries_more) \
	(&(struct iba_gsi_query_attr){ sizeof(struct iba_gsi_query_attr), ms, tries_more })

/* A query, whose request is from no pool, and its outcome. */
struct query {
	struct iba_rig_consumer *consumer;
	IBT_DGRM_ELEMENT request;
	IBT_BUFFER buffer;
	u8 mad[IB_MAD_BLOCK_SIZE];
	u32 id;
	bool keep;

	atomic_t outcomes;
	FSTATUS status;
	IBT_DGRM_ELEMENT *response;
	MAD_COMMON common;
	u32 source;
};

static inline void query_init(struct query *q, struct iba_rig_consumer *consumer,
			      const struct iba_rig_mad *mad)
{
	*q = (struct query){
		.consumer = consumer,
		.request = {
			.Element.pBufferList = &q->buffer,
			.PortGuid = iba_rig_guid(consumer->rig, mad->from),
			.RemoteLID = mad->dlid ?: IBA_RIG_FAR_LID,
		},
		.buffer = { NULL, q->mad, iba_rig_mad_length(&consumer->class, mad) },
	};
	iba_rig_mad_write(q->mad, &consumer->class, mad);
	((MAD_COMMON *)q->mad)->mr.AsReg8 = mad->method ?: MMTHD_GET;
}

static inline void query_free(void *arg)
{
	struct query *q = arg;

	/* After this no outcome can come, and there must not have been two. */
	iba_rig_block(q->consumer, false);
	if (q->consumer->service)
		iba_rig_deregister(q->consumer);
	KUNIT_EXPECT_LE(q->consumer->rig->test, atomic_read(&q->outcomes), 1);
	kfree(q);
}

static inline struct query *query_create(struct iba_rig_consumer *consumer,
					 const struct iba_rig_mad *mad)
{
	struct query *q = kmalloc(sizeof(*q), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(consumer->rig->test, q);
	query_init(q, consumer, mad);
	KUNIT_ASSERT_EQ(consumer->rig->test,
			kunit_add_action_or_reset(consumer->rig->test, query_free, q), 0);
	return q;
}

/* Takes the initialisers of a struct iba_rig_mad. The default is a Get for IBA_RIG_FAR_LID. */
#define new_query(consumer, ...) query_create(consumer, &(struct iba_rig_mad){ __VA_ARGS__ })

static inline FSTATUS query_done(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct query *q = context;
	struct iba_rig_consumer *consumer = q->consumer;
	FSTATUS verdict = q->keep ? FPENDING : FCOMPLETED;

	might_sleep();
	if (atomic_read(&consumer->running) || !READ_ONCE(consumer->service) ||
	    (status == FSUCCESS ? !response : !!response))
		atomic_inc(&consumer->violations);
	q->status = status;
	q->response = response;
	if (response) {
		q->common = GsiDgrmGetRecvMad(response)->common;
		q->source = response->RemoteLID;
	}
	atomic_inc_return_release(&q->outcomes);
	return verdict;
}

static inline FSTATUS query_try(struct query *q, const struct iba_gsi_query_attr *attr)
{
	return iba_gsi_query_start(q->consumer->service, &q->request, attr, query_done, q, &q->id);
}

static inline struct query *query_start(struct query *q, const struct iba_gsi_query_attr *attr)
{
	IBA_RIG_ASSERT_OK(q->consumer->rig->test, query_try(q, attr));
	return q;
}

static inline FSTATUS query_cancel(struct query *q)
{
	return iba_gsi_query_cancel(q->consumer->service, q->id);
}

/* Waits for the outcome. */
static inline FSTATUS query_outcome(struct query *q)
{
	IBA_RIG_EXPECT_COUNT(q->consumer->rig->test, &q->outcomes, 1);
	return atomic_read(&q->outcomes) ? q->status : FNOT_DONE;
}

#define EXPECT_OUTCOME(test, q, status) IBA_RIG_EXPECT_STATUS(test, query_outcome(q), status)

#endif /* IBA_KUNIT_QUERY_H */
