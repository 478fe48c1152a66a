// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls that start, wait for and cancel a managed query.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>

#include <iba/ib_gsi.h>

#include "query.h"
#include "sized.h"
#include "stats.h"
#include "status.h"

static const struct iba_gsi_query_attr default_attr = {
	.size = sizeof(default_attr),
	.timeout_ms = IBA_GSI_QUERY_TIMEOUT_MS,
	.retries = IBA_GSI_QUERY_RETRIES,
};

static bool attr_valid(const struct iba_gsi_query_attr *attr)
{
	if (!iba_sized_valid(attr))
		return false;
	if (attr->timeout_ms && attr->timeout_ms <= IBA_GSI_QUERY_MAX_TIMEOUT_MS &&
	    attr->retries <= IBA_GSI_QUERY_MAX_RETRIES)
		return true;
	pr_warn_ratelimited("query refused: timeout_ms is 1 to %u and retries up to %u, not %u and %u\n",
			    IBA_GSI_QUERY_MAX_TIMEOUT_MS, IBA_GSI_QUERY_MAX_RETRIES,
			    attr->timeout_ms, attr->retries);
	return false;
}

static struct iba_query *refuse(enum iba_counter reason, const struct iba_service *service,
				const IBT_DGRM_ELEMENT *request, const char *cause)
{
	iba_refuse(reason, service->owner, request->PortGuid, cause);
	return ERR_PTR(reason == IBA_REFUSE_NO_MEMORY ? -ENOMEM : -EINVAL);
}

/* Under RCU. With @done the query is asynchronous, and takes a copy of the request. */
static struct iba_query *query_create(IB_HANDLE handle, const IBT_DGRM_ELEMENT *request,
				      const struct iba_gsi_query_attr *attr, iba_gsi_query_fn *done,
				      void *context, u32 *id)
{
	struct iba_service *service = iba_service_lookup(handle);
	struct iba_send send = {};
	struct iba_query *query;
	struct iba_port *port;
	u32 copied;

	if (!service || !request || !attr_valid(attr))
		return ERR_PTR(-EINVAL);
	port = iba_send_prepare(&send, service, request);
	if (IS_ERR(port))
		return ERR_CAST(port);
	if (send.kind != IBA_SEND_REQUEST)
		return refuse(IBA_REFUSE_HEADER, service, request, "a query needs a request");
	copied = done ? send.length : 0;
	if (copied > IBA_GSI_QUERY_MAX_COPY)
		return refuse(IBA_REFUSE_LENGTH, service, request,
			      "only a blocking query can pass IBA_GSI_QUERY_MAX_COPY");

	query = kzalloc(struct_size(query, bytes, copied), GFP_ATOMIC | __GFP_NOWARN);
	if (!query)
		return refuse(IBA_REFUSE_NO_MEMORY, service, request, "no memory");
	query->service = service;
	query->port = port;
	query->send = send;
	query->done = done;
	query->context = context;
	init_completion(&query->finished);
	if (done) {
		iba_send_copy(&send, query->bytes, 0, copied);
		query->buffer = (IBT_BUFFER){ .pData = query->bytes, .ByteCount = copied };
		query->send.buffers = &query->buffer;
	}

	if (iba_query_launch(query, attr, id)) {
		kfree(query);
		return refuse(IBA_REFUSE_NO_MEMORY, service, request, "no memory");
	}
	return query;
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
	struct iba_query *query;

	if (!done || !id)
		return FINVALID_PARAMETER;
	rcu_read_lock();
	query = query_create(service, request, attr ?: &default_attr, done, context, id);
	rcu_read_unlock();
	return iba_fstatus_from_errno(PTR_ERR_OR_ZERO(query));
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
	struct iba_service *found;
	int err;

	rcu_read_lock();
	found = iba_service_lookup(service);
	err = found ? iba_query_cancel(found, id) : -EINVAL;
	rcu_read_unlock();
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_query_cancel);

/* The response is charged to its registration, which keeps that in memory until the put. */
static int take_answer(struct iba_query *query, struct iba_gsi_answer *answer)
{
	IBT_DGRM_ELEMENT *response = query->response;
	const struct iba_service *service = query->service;
	u32 length = sizeof(IB_GRH) + GsiDgrmGetRecvMadByteCount(response);
	u8 *bytes = NULL;

	if (service->attr.sar) {
		length = iba_gsi_coalesce_dgrm2(response, &bytes, service->attr.class_header_size,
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
	struct iba_query *query;
	u32 id;
	int err;

	might_sleep();
	if (!answer)
		return FINVALID_PARAMETER;
	*answer = (struct iba_gsi_answer){};

	rcu_read_lock();
	query = query_create(service, request, attr ?: &default_attr, NULL, NULL, &id);
	rcu_read_unlock();
	if (IS_ERR(query))
		return iba_fstatus_from_errno(PTR_ERR(query));

	if (wait_for_completion_killable(&query->finished)) {
		iba_query_cancel(NULL, id);
		wait_for_completion(&query->finished);
	}
	err = query->err ?: take_answer(query, answer);
	kfree_rcu(query, rcu);
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_query_wait);
