// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A consumer of iba_gsi that records what it is given, and checks on every
 * callback what the GSI promises about callbacks.
 */
#include <linux/export.h>
#include <linux/preempt.h>

#include "internal.h"

static void callback_begin(struct iba_rig_consumer *consumer)
{
	might_sleep();
	if (atomic_inc_return(&consumer->running) != 1 || !in_task() || irqs_disabled())
		atomic_inc(&consumer->violations);
	atomic_inc(&consumer->entered);
	wait_event_idle(consumer->unblocked, !READ_ONCE(consumer->blocked));
}

static void callback_end(struct iba_rig_consumer *consumer)
{
	/* The pool is made after the registration, and the handle cleared after its end. */
	if (READ_ONCE(consumer->pool) && !READ_ONCE(consumer->service))
		atomic_inc(&consumer->violations);
	atomic_dec(&consumer->running);
}

static void consumer_sent(void *context, IBT_DGRM_ELEMENT *list)
{
	struct iba_rig_consumer *consumer = context;
	const IBT_ELEMENT *element;

	callback_begin(consumer);
	for (element = &list->Element; element; element = element->pNextElement) {
		if (element->Status < FSTATUS_COUNT)
			atomic_inc(&consumer->statuses[element->Status]);
		else
			atomic_inc(&consumer->violations);
	}
	if (!(consumer->config.on_sent && consumer->config.on_sent(consumer, list)) &&
	    iba_gsi_dgrm_pool_put(list) != FSUCCESS)
		atomic_inc(&consumer->violations);
	atomic_inc_return_release(&consumer->completions);
	callback_end(consumer);
}

/* By hand, rather than by coalescing, so that a fault there cannot hide one here. */
static struct iba_rig_message *message_from(struct iba_rig_consumer *consumer,
					    IBT_DGRM_ELEMENT *list)
{
	const MAD_RMPP *first = (const MAD_RMPP *)GsiDgrmGetRecvMad(list);
	u32 length = GsiDgrmGetRecvMadByteCount(list), elements = list_length(list);
	u32 headers = consumer->class.data_offset, done = 0, skip = 0;
	struct iba_rig_message *message;
	IBT_DGRM_ELEMENT *e;

	if (consumer->config.sar && length >= headers && first->RmppHdr.RmppFlags.s.Active &&
	    first->RmppHdr.RmppType == RMPP_TYPE_DATA)
		length = clamp_t(s64, (s64)headers + first->RmppHdr.u2.PayloadLen -
				 (s64)elements * (headers - RMPP_GS_HDRSIZE),
				 0, (s64)elements * sizeof(MAD));

	message = iba_rig_message_alloc(length);
	message->element = *list;
	message->common = first->common;
	message->elements = elements;
	for (e = list; e; e = next_of(e), skip = headers) {
		u32 bytes = min(length - done, max(GsiDgrmGetRecvMadByteCount(e), skip) - skip);

		memcpy(message->mad + done, (u8 *)GsiDgrmGetRecvMad(e) + skip, bytes);
		done += bytes;
	}
	iba_rig_message_check(message, &consumer->class);
	return message;
}

static IBT_DGRM_ELEMENT *dgrm_write(struct iba_rig_consumer *consumer,
				    const struct iba_rig_mad *mad)
{
	u32 length = iba_rig_mad_length(&consumer->class, mad), count = 1;
	IBT_DGRM_ELEMENT *dgrm;

	if (length > consumer->config.buffer_size ||
	    iba_gsi_dgrm_pool_get(consumer->pool, &count, &dgrm) != FSUCCESS)
		return NULL;
	iba_rig_mad_write(GsiDgrmGetSendMad(dgrm), &consumer->class, mad);
	dgrm->Element.pBufferList->ByteCount = length;
	/* So that a status which is never written shows. */
	dgrm->Element.Status = FNOT_DONE;
	return dgrm;
}

static FSTATUS post_or_put(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *dgrm)
{
	FSTATUS status;

	if (!dgrm)
		return FINSUFFICIENT_RESOURCES;
	status = iba_gsi_post_send(READ_ONCE(consumer->service), dgrm);
	if (status != FSUCCESS && iba_gsi_dgrm_pool_put(dgrm) != FSUCCESS)
		atomic_inc(&consumer->violations);
	return status;
}

static void consumer_reply(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *request,
			   const struct iba_rig_message *message)
{
	struct iba_rig_mad mad = iba_rig_reply_to(message, consumer->config.reply_rmpp,
						  consumer->config.reply_length);
	IBT_DGRM_ELEMENT *reply = dgrm_write(consumer, &mad);

	/* Completions queue behind requests, so a burst can use up any pool. */
	if (!reply && !iba_gsi_dgrm_pool_count(consumer->pool) &&
	    iba_gsi_dgrm_pool_grow(consumer->pool, 1) == FSUCCESS)
		reply = dgrm_write(consumer, &mad);
	if (reply)
		GsiDgrmAddrCopy(reply, request);
	if (post_or_put(consumer, reply) != FSUCCESS)
		atomic_inc(&consumer->failed_replies);
}

static FSTATUS consumer_receive(void *context, IBT_DGRM_ELEMENT *list)
{
	struct iba_rig_consumer *consumer = context;
	struct iba_rig_message *message;
	FSTATUS verdict;

	callback_begin(consumer);
	message = message_from(consumer, list);
	if (consumer->config.reply && MAD_IS_REQUEST(message))
		consumer_reply(consumer, list, message);

	if (consumer->config.on_receive) {
		verdict = consumer->config.on_receive(consumer, list, message);
	} else {
		verdict = consumer->config.verdict ?: FCOMPLETED;
		message->held = verdict == FPENDING ? list : NULL;
	}
	iba_rig_log_add(&consumer->log, message);
	callback_end(consumer);
	return verdict;
}

static void consumer_port_event(void *context, enum iba_gsi_event event,
				const struct iba_gsi_port_info *port)
{
	struct iba_rig_consumer *consumer = context;

	callback_begin(consumer);
	consumer->config.port_event(consumer, event, port);
	callback_end(consumer);
}

static FSTATUS consumer_register(struct iba_rig_consumer *consumer)
{
	const struct iba_rig_consumer_config *config = &consumer->config;
	struct iba_gsi_class_attr attr = {
		.size = sizeof(attr),
		.flags = config->flags,
		.mgmt_class = config->mgmt_class,
		.class_version = consumer->class.version,
		.sar = config->sar,
		.class_header_size = config->class_header_size,
		.oui = config->oui,
		.port_guid = config->port_guid,
		.context = consumer,
		.send_done = config->no_send_callback ? NULL : consumer_sent,
		.receive = consumer_receive,
		.eq = config->eq,
		.use_qp1 = config->use_qp1,
		.at_most_once = config->at_most_once,
		.full_members_only = config->full_members_only,
		.pkey = config->pkey,
		.port_event = config->port_event ? consumer_port_event : NULL,
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(config->methods) && config->methods[i]; i++)
		__set_bit(config->methods[i], attr.methods);
	if (i || attr.port_guid || attr.oui || attr.class_header_size || attr.eq || attr.use_qp1 ||
	    attr.at_most_once || attr.pkey || attr.port_event)
		return iba_gsi_register_class_ex(&attr, &consumer->service);
	return iba_gsi_register_class(attr.mgmt_class, attr.class_version, attr.flags, attr.sar,
				      consumer, attr.send_done, attr.receive, &consumer->service);
}

static void consumer_destroy(void *arg)
{
	struct iba_rig_consumer *consumer = arg;
	struct kunit *test = consumer->rig->test;

	iba_rig_block(consumer, false);
	if (consumer->service)
		IBA_RIG_EXPECT_STATUS(test, iba_rig_deregister(consumer), FSUCCESS);
	iba_rig_log_free(&consumer->log);
	KUNIT_EXPECT_EQ(test, atomic_read(&consumer->violations), 0);
	if (consumer->pool)
		IBA_RIG_EXPECT_STATUS(test, iba_gsi_destroy_dgrm_pool(consumer->pool), FSUCCESS);
}

struct iba_rig_consumer *iba_rig_consumer_create(struct iba_rig *rig,
						 const struct iba_rig_consumer_config *config)
{
	struct kunit *test = rig->test;
	struct iba_rig_consumer *consumer = kunit_kzalloc(test, sizeof(*consumer), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, consumer);
	consumer->rig = rig;
	consumer->log.test = test;
	consumer->config = *config;
	consumer->config.buffer_size = config->buffer_size ?: sizeof(MAD);
	consumer->class = iba_rig_class(config->mgmt_class, config->version, config->oui);
	if (config->class_header_size)
		consumer->class.data_offset = RMPP_GS_HDRSIZE + config->class_header_size;
	init_waitqueue_head(&consumer->unblocked);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, consumer_destroy, consumer), 0);

	/* A request may come before there is a pool to answer it from. */
	consumer->blocked = true;
	IBA_RIG_ASSERT_OK(test, consumer_register(consumer));
	IBA_RIG_ASSERT_OK(test, iba_gsi_create_growable_dgrm_pool(consumer->service,
								  config->elements ?: 64, 1,
								  &consumer->config.buffer_size,
								  0, &consumer->pool));
	iba_rig_block(consumer, false);
	return consumer;
}
EXPORT_SYMBOL_GPL(iba_rig_consumer_create);

struct iba_rig_consumer *iba_end_create(struct iba_rig *rig, unsigned int node,
					struct iba_rig_consumer_config *config)
{
	config->flags = GSI_REGISTER_RESPONDER;
	config->port_guid = iba_rig_guid(rig, node);
	config->reply = true;
	return iba_rig_consumer_create(rig, config);
}
EXPORT_SYMBOL_GPL(iba_end_create);

void iba_rig_block(struct iba_rig_consumer *consumer, bool blocked)
{
	unsigned long flags;

	spin_lock_irqsave(&consumer->unblocked.lock, flags);
	WRITE_ONCE(consumer->blocked, blocked);
	wake_up_all_locked(&consumer->unblocked);
	spin_unlock_irqrestore(&consumer->unblocked.lock, flags);
}
EXPORT_SYMBOL_GPL(iba_rig_block);

FSTATUS iba_rig_deregister(struct iba_rig_consumer *consumer)
{
	FSTATUS status = iba_gsi_deregister_class(consumer->service);

	if (status == FSUCCESS) {
		WRITE_ONCE(consumer->service, NULL);
		if (atomic_read(&consumer->running))
			atomic_inc(&consumer->violations);
	}
	return status;
}
EXPORT_SYMBOL_GPL(iba_rig_deregister);

IBT_DGRM_ELEMENT *iba_rig_dgrm_get(struct iba_rig_consumer *consumer,
				   const struct iba_rig_mad *mad)
{
	IBT_DGRM_ELEMENT *dgrm = dgrm_write(consumer, mad);
	IBT_DGRM_ELEMENT address = {
		.RemoteQP = 1,
		.RemoteQKey = QP1_WELL_KNOWN_Q_KEY,
		.PortGuid = iba_rig_guid(consumer->rig, mad->from),
		.RemoteLID = mad->dlid,
		.ServiceLevel = mad->sl,
	};
	struct iba_gsi_port_info port;

	if (iba_gsi_query_port(address.PortGuid, &port, sizeof(port)) == FSUCCESS)
		address.PkeyIndex = mad->pkey_index ?: port.pkey_index;
	if (dgrm)
		GsiDgrmAddrCopy(dgrm, &address);
	return dgrm;
}
EXPORT_SYMBOL_GPL(iba_rig_dgrm_get);

FSTATUS iba_rig_send(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad)
{
	return post_or_put(consumer, iba_rig_dgrm_get(consumer, mad));
}
EXPORT_SYMBOL_GPL(iba_rig_send);

IBT_DGRM_ELEMENT *iba_rig_dgrm_or_abort(struct iba_rig_consumer *consumer,
					const struct iba_rig_mad *mad)
{
	IBT_DGRM_ELEMENT *dgrm = iba_rig_dgrm_get(consumer, mad);

	KUNIT_ASSERT_NOT_NULL_MSG(consumer->rig->test, dgrm,
				  "the consumer needs more .elements or a larger .buffer_size");
	return dgrm;
}
EXPORT_SYMBOL_GPL(iba_rig_dgrm_or_abort);

void iba_post_dgrm(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list)
{
	IBA_RIG_ASSERT_OK(consumer->rig->test, post_or_put(consumer, list));
}
EXPORT_SYMBOL_GPL(iba_post_dgrm);

void iba_expect_refused(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *dgrm,
			const char *counter)
{
	struct kunit *test = consumer->rig->test;
	u64 before = iba_rig_counter(test, counter);

	KUNIT_ASSERT_EQ(test, iba_gsi_post_send(consumer->service, dgrm), FINVALID_PARAMETER);
	IBA_RIG_EXPECT_STATUS(test, dgrm->Element.Status, FINVALID_PARAMETER);
	KUNIT_EXPECT_EQ(test, iba_rig_counter(test, counter), before + 1);
	IBA_RIG_ASSERT_OK(test, iba_gsi_dgrm_pool_put(dgrm));
}
EXPORT_SYMBOL_GPL(iba_expect_refused);

void iba_post_backlog(struct iba_rig_consumer *consumer, u32 count)
{
	IBT_DGRM_ELEMENT *list = NULL, *dgrm;

	while (count--) {
		dgrm = iba_rig_dgrm(consumer, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET,
				    .tid = count);
		link_to(dgrm, list);
		list = dgrm;
		cond_resched();
	}
	iba_post_dgrm(consumer, list);
}
EXPORT_SYMBOL_GPL(iba_post_backlog);

void iba_rig_send_or_abort(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad)
{
	iba_post_dgrm(consumer, iba_rig_dgrm_or_abort(consumer, mad));
	cond_resched();
}
EXPORT_SYMBOL_GPL(iba_rig_send_or_abort);

/* Waits for room, so that a burst cannot overrun the port. */
void iba_rig_arrive_or_abort(struct iba_rig_consumer *consumer, const struct iba_rig_mad *mad)
{
	struct iba_rig *rig = consumer->rig;
	int err;

	(void)iba_test_wait((err = iba_rig_inject(rig, mad->from, IBA_RIG_FAR_LID, &consumer->class,
						  mad)) != -ENOBUFS);
	KUNIT_ASSERT_EQ(rig->test, err, 0);
	cond_resched();
}
EXPORT_SYMBOL_GPL(iba_rig_arrive_or_abort);
