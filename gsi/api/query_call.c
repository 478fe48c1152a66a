// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that start, wait for and cancel a managed query.
 */
#include <linux/completion.h>
#include <linux/export.h>

#include <iba/ib_gsi.h>

#include "gsi/agent/deliver.h"
#include "gsi/api/calls.h"
#include "gsi/api/status.h"
#include "gsi/base/wait.h"
#include "gsi/xact/query.h"

/**
 * struct iba_call - a query, and the way of its outcome to the consumer
 * @query: the rest
 * @upcall: takes the outcome to the registration's worker
 * @done: the consumer's callback; NULL for a blocking query
 * @context: its argument
 * @finished: where a blocking query waits
 * @rcu: for freeing
 * @buffer: describes @bytes
 * @bytes: the request of an asynchronous query. A blocking one borrows the caller's.
 */
struct iba_call {
	struct iba_query query;
	struct iba_upcall upcall;
	iba_gsi_query_fn *done;
	void *context;
	struct completion finished;
	struct rcu_head rcu;
	IBT_BUFFER buffer;
	u8 bytes[];
};

static bool attr_valid(const struct iba_gsi_query_attr *attr)
{
	if (attr->timeout_ms && attr->timeout_ms <= IBA_GSI_QUERY_MAX_TIMEOUT_MS &&
	    attr->retries <= IBA_GSI_QUERY_MAX_RETRIES)
		return true;
	pr_warn_ratelimited("query refused: timeout_ms is 1 to %u and retries up to %u, not %u and %u\n",
			    IBA_GSI_QUERY_MAX_TIMEOUT_MS, IBA_GSI_QUERY_MAX_RETRIES,
			    attr->timeout_ms, attr->retries);
	return false;
}

static void call_deliver(struct iba_owner *owner, struct iba_upcall *upcall)
{
	struct iba_call *call = container_of(upcall, struct iba_call, upcall);
	IBT_DGRM_ELEMENT *response = call->query.response;
	FSTATUS verdict = FCOMPLETED;

	if (!READ_ONCE(iba_registration_of(owner)->orphaned))
		verdict = call->done(call->context, iba_fstatus_from_errno(call->query.err),
				     response);
	if (response && verdict != FPENDING)
		iba_pool_put(response);
	kfree_rcu(call, rcu);
	iba_registration_end_call(iba_registration_of(owner));
}

static void call_finish(struct iba_query *query)
{
	struct iba_call *call = container_of(query, struct iba_call, query);
	struct iba_registration *reg = iba_registration_of(query->owner);

	if (query->response)
		iba_count(&query->port->counters, IBA_DELIVERED);
	else if (query->err == -ETIMEDOUT)
		iba_count(&query->port->counters, IBA_QUERY_TIMEOUTS);
	if (call->done) {
		iba_registration_upcall(reg, &call->upcall, call_deliver);
		return;
	}
	complete(&call->finished);
	iba_registration_end_call(reg);
}

static struct iba_call *refuse(enum iba_counter reason, const struct iba_registration *reg,
			       const IBT_DGRM_ELEMENT *request, const char *cause)
{
	iba_refuse(reason, reg->owner.name, request->PortGuid, cause);
	return ERR_PTR(reason == IBA_REFUSE_NO_MEMORY ? -ENOMEM : -EINVAL);
}

/* Under RCU. With @done the query is asynchronous, and takes a copy of the request. */
static struct iba_call *call_start(IB_HANDLE handle, const IBT_DGRM_ELEMENT *request,
				   const struct iba_gsi_query_attr *attr, iba_gsi_query_fn *done,
				   void *context, u32 *id)
{
	struct iba_registration *reg = iba_registration_lookup(handle);
	struct iba_send send = {};
	struct iba_call *call;
	struct iba_port *port;
	u32 copied;

	if (!reg || !request || (attr && !attr_valid(attr)))
		return ERR_PTR(-EINVAL);
	port = iba_send_check(&send, reg, request);
	if (IS_ERR(port))
		return ERR_CAST(port);
	if (send.kind != IBA_SEND_REQUEST)
		return refuse(IBA_REFUSE_HEADER, reg, request, "a query needs a request");
	copied = done ? send.length : 0;
	if (copied > IBA_GSI_QUERY_MAX_COPY)
		return refuse(IBA_REFUSE_LENGTH, reg, request,
			      "only a blocking query can pass IBA_GSI_QUERY_MAX_COPY");

	call = kzalloc(struct_size(call, bytes, copied), GFP_ATOMIC | __GFP_NOWARN);
	if (!call)
		return refuse(IBA_REFUSE_NO_MEMORY, reg, request, "no memory");
	call->query.owner = &reg->owner;
	call->query.port = port;
	call->query.send = send;
	call->query.send.awaited = !done;
	call->query.finish = call_finish;
	call->done = done;
	call->context = context;
	init_completion(&call->finished);
	if (done) {
		iba_buffers_copy(send.buffers, call->bytes, 0, copied);
		call->buffer = (IBT_BUFFER){ .pData = call->bytes, .ByteCount = copied };
		call->query.send.buffers = &call->buffer;
	}

	iba_registration_begin_call(reg);
	if (iba_query_launch(&call->query, attr, id)) {
		iba_registration_end_call(reg);
		kfree(call);
		return refuse(IBA_REFUSE_NO_MEMORY, reg, request, "no memory");
	}
	return call;
}

/**
 * iba_gsi_query_start() - send a request, and get exactly one outcome
 * @service: the registration
 * @request: as for iba_gsi_post_send(), but one message, and from any memory. It is
 *	copied, so it can be at most %IBA_GSI_QUERY_MAX_COPY bytes.
 * @attr: timeout and retries, or NULL for the defaults
 * @done: gets the outcome
 * @context: its first argument
 * @id: receives the name for iba_gsi_query_cancel(), before @done can run
 *
 * The request is sent again after a timeout or a Busy status, and follows a
 * redirect. One for the subnet manager's LID in class SA follows a failover.
 * Queries never count as retries of each other, whatever their TIDs.
 *
 * Context: Any.
 * Return: %FSUCCESS, after which @done runs once; or as iba_gsi_post_send(), after
 * which it does not.
 */
FSTATUS iba_gsi_query_start(IB_HANDLE service, const IBT_DGRM_ELEMENT *request,
			    const struct iba_gsi_query_attr *attr, iba_gsi_query_fn *done,
			    void *context, u32 *id)
{
	struct iba_call *call;

	if (!done || !id)
		return FINVALID_PARAMETER;
	rcu_read_lock();
	call = call_start(service, request, attr, done, context, id);
	rcu_read_unlock();
	return iba_fstatus_from_errno(PTR_ERR_OR_ZERO(call));
}
EXPORT_SYMBOL(iba_gsi_query_start);

/**
 * iba_gsi_query_cancel() - end a query early
 * @service: its registration
 * @id: from iba_gsi_query_start()
 *
 * Either way the query's callback runs once, and this call does not wait for it.
 *
 * Context: Any.
 * Return: %FSUCCESS if the outcome is now %FCANCELED, %FNOT_FOUND if the query had
 * ended already, or %FINVALID_PARAMETER.
 */
FSTATUS iba_gsi_query_cancel(IB_HANDLE service, u32 id)
{
	struct iba_registration *found;
	int err;

	rcu_read_lock();
	found = iba_registration_lookup(service);
	err = found ? iba_query_cancel(&found->owner, id) : -EINVAL;
	rcu_read_unlock();
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_query_cancel);

/* The response is charged to its registration, which keeps that in memory until the put. */
static int take_answer(struct iba_query *query, struct iba_gsi_answer *answer)
{
	IBT_DGRM_ELEMENT *response = query->response;
	const struct iba_owner *owner = query->owner;
	u32 length = sizeof(IB_GRH) + GsiDgrmGetRecvMadByteCount(response);
	u8 *bytes = NULL;

	if (owner->sar) {
		length = iba_gsi_coalesce_dgrm2(response, &bytes, owner->class_header_size,
						IBA_MEM_FLAG_PREEMPTABLE);
	} else {
		/* Without SAR even a segment is a plain MAD, which coalescing would not accept. */
		bytes = kmalloc(length, GFP_KERNEL);
		if (bytes) {
			memcpy(bytes, GsiDgrmGetRecvGrh(response), sizeof(IB_GRH));
			memcpy(bytes + sizeof(IB_GRH), GsiDgrmGetRecvMad(response),
			       length - sizeof(IB_GRH));
		}
	}
	iba_pool_put(response);
	if (!bytes)
		return -ENOMEM;
	answer->grh = (IB_GRH *)bytes;
	answer->mad = (MAD *)(bytes + sizeof(IB_GRH));
	answer->length = length - sizeof(IB_GRH);
	return 0;
}

/**
 * iba_gsi_query_wait() - send a request, and wait for its answer in one piece
 * @service: the registration
 * @request: as for iba_gsi_query_start(), but of any length, and read until this returns
 * @attr: timeout and retries, or NULL for the defaults
 * @answer: receives the response, for iba_gsi_answer_free(); emptied on failure
 *
 * The outcome does not pass through the registration's worker, so a GSI callback
 * may call this. A fatal signal, or deregistering, cancels the query.
 *
 * Context: Sleeps.
 * Return: An outcome as for &iba_gsi_query_fn, or an error of iba_gsi_post_send().
 * %FSUCCESS says that a response came, whatever its MAD status.
 */
FSTATUS iba_gsi_query_wait(IB_HANDLE service, const IBT_DGRM_ELEMENT *request,
			   const struct iba_gsi_query_attr *attr, struct iba_gsi_answer *answer)
{
	struct iba_call *call;
	u32 id;
	int err;

	might_sleep();
	if (!answer)
		return FINVALID_PARAMETER;
	*answer = (struct iba_gsi_answer){};

	rcu_read_lock();
	call = call_start(service, request, attr, NULL, NULL, &id);
	rcu_read_unlock();
	if (IS_ERR(call))
		return iba_fstatus_from_errno(PTR_ERR(call));

	if (iba_wait_killable(&call->finished)) {
		iba_query_cancel(NULL, id);
		iba_wait(&call->finished);
	}
	err = call->query.err ?: take_answer(&call->query, answer);
	kfree_rcu(call, rcu);
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_query_wait);
