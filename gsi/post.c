// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting a list of datagrams: all or nothing, and one callback at the end.
 *
 * Everything that can fail comes before anything is queued. The whole call runs
 * under RCU, which deregistering and unplugging wait for before they cancel.
 */
#include <linux/export.h>

#include "pool/pool.h"
#include "flow.h"
#include "message.h"
#include "port.h"
#include "request.h"
#include "service.h"
#include "stats.h"
#include "status.h"

/* Elements handled in one hold of a port's lock. */
#define BATCH	64

/**
 * struct iba_post - one element of a posted list
 * @send: the message. Until it is queued, its node links the list's posts.
 * @dgrm: the element
 * @head: the list's first, which counts those that have not ended
 * @port: where it goes
 * @flow: held between the two passes
 * @spare: for a request, in case it is no retry
 */
struct iba_post {
	struct iba_send send;
	struct iba_dgrm *dgrm;
	struct iba_dgrm *head;
	struct iba_port *port;
	struct iba_flow *flow;
	struct iba_request *spare;
};

/* A list may go to several ports. This follows it with one lock at a time. */
struct port_cursor {
	struct iba_port *locked;
	unsigned int steps;
};

static void cursor_move(struct port_cursor *cursor, struct iba_port *port)
{
	if (cursor->locked == port && ++cursor->steps % BATCH)
		return;
	/* Which lock is held is beyond sparse, so balance its count by hand. */
	if (cursor->locked) {
		__acquire(&cursor->locked->lock);
		iba_port_unlock(cursor->locked);
	}
	cursor->locked = port;
	if (port) {
		iba_port_lock(port);
		__release(&port->lock);
	}
}

/* Gives the list back to its consumer. */
static void post_complete(struct iba_service *service, struct iba_event *event)
{
	struct iba_dgrm *head = iba_dgrm_of_event(event), *dgrm, *next;

	for (dgrm = head; dgrm; dgrm = next) {
		next = iba_cb(dgrm)->post.next;
		dgrm->element.Element.Status = iba_cb(dgrm)->post.status;
		iba_dgrm_end_send(dgrm);
	}
	if (service->attr.send_done && !READ_ONCE(service->orphaned))
		service->attr.send_done(service->attr.context, &head->element);
	else
		iba_pool_put(&head->element);
}

/* Every element of the list has ended. A lone one that nobody is told of needs no worker. */
static void post_list_ended(struct iba_service *service, struct iba_cb *cb)
{
	if (!service->attr.send_done && !cb->post.next)
		post_complete(service, &cb->event);
	else
		iba_service_queue(service, &cb->event, post_complete);
}

static void post_done(struct iba_send *send, int err)
{
	struct iba_post *post = container_of(send, struct iba_post, send);
	struct iba_cb *cb = iba_cb(post->head);

	iba_cb(post->dgrm)->post.status = iba_fstatus_from_errno(err);
	if (send->xact)
		iba_request_send_done(send->xact, err);
	/* The last to end sees every other's status. */
	if (atomic_dec_and_test(&cb->post.pending))
		post_list_ended(post->flow->service, cb);
	kfree(post);
}

static int post_refuse(const struct iba_service *service, IBT_DGRM_ELEMENT *element, int err)
{
	if (err == -ENOMEM)
		iba_refuse(IBA_REFUSE_NO_MEMORY, service->owner, element->PortGuid, "no memory");
	element->Element.Status = iba_fstatus_from_errno(err);
	return err;
}

static struct iba_post *post_create(struct iba_service *service, struct iba_dgrm *dgrm)
{
	struct iba_post *post = kmalloc(sizeof(*post), GFP_ATOMIC | __GFP_NOWARN);
	int err;

	if (!post)
		return ERR_PTR(-ENOMEM);
	post->dgrm = dgrm;
	post->flow = NULL;
	post->spare = NULL;
	post->send.done = post_done;
	post->port = iba_send_prepare(&post->send, service, &dgrm->element);
	err = PTR_ERR_OR_ZERO(post->port);
	if (!err && post->send.kind == IBA_SEND_REQUEST) {
		post->spare = kmalloc(sizeof(*post->spare), GFP_ATOMIC | __GFP_NOWARN);
		err = post->spare ? 0 : -ENOMEM;
	}
	if (err) {
		kfree(post);
		return ERR_PTR(err);
	}
	return post;
}

/* Checks and marks each element. A loop shows itself as an element that is marked already. */
static int posts_create(struct iba_service *service, IBT_DGRM_ELEMENT *element,
			struct list_head *posts)
{
	struct iba_dgrm *head = NULL, *last = NULL, *dgrm;
	struct iba_post *post;
	int count = 0;

	for (; element; element = iba_element_next(element), last = dgrm) {
		dgrm = iba_dgrm_of(element);
		if (!dgrm || iba_dgrm_is_recv(dgrm) || !iba_dgrm_begin_send(dgrm)) {
			iba_refuse(IBA_REFUSE_ELEMENT, service->owner, element->PortGuid,
				   "an element is not out of a consumer's pool, or is already posted");
			return post_refuse(service, element, -EINVAL);
		}
		post = post_create(service, dgrm);
		if (IS_ERR(post)) {
			post_refuse(service, element, PTR_ERR(post));
			iba_dgrm_end_send(dgrm);
			return PTR_ERR(post);
		}

		head = head ?: dgrm;
		post->head = head;
		iba_cb(dgrm)->post.next = NULL;
		if (last)
			iba_cb(last)->post.next = dgrm;
		list_add_tail(&post->send.node, posts);
		count++;
	}
	atomic_set(&iba_cb(head)->post.pending, count);
	return 0;
}

static int posts_open_flows(struct iba_service *service, struct list_head *posts,
			    struct port_cursor *cursor)
{
	struct iba_post *post;

	list_for_each_entry(post, posts, send.node) {
		cursor_move(cursor, post->port);
		post->flow = iba_flow_open(post->port, service, &post->send.addr);
		if (!post->flow)
			return post_refuse(service, &post->dgrm->element, -ENOMEM);
	}
	return 0;
}

static void post_commit(struct iba_post *post, struct port_cursor *cursor)
{
	struct iba_send *send = &post->send;

	cursor_move(cursor, post->port);
	if (post->spare)
		send->xact = iba_request_join(post->flow, iba_head_tid(&send->head), post->spare);
	iba_flow_queue(post->flow, send);
	iba_flow_put(post->flow);
	iba_count(IBA_POSTED);
}

static void post_undo(struct iba_post *post, struct port_cursor *cursor)
{
	if (post->flow) {
		cursor_move(cursor, post->port);
		iba_flow_put(post->flow);
	}
	iba_dgrm_end_send(post->dgrm);
	kfree(post->spare);
	kfree(post);
}

static int post_list(struct iba_service *service, IBT_DGRM_ELEMENT *list)
{
	struct port_cursor cursor = {};
	struct iba_post *post, *next;
	LIST_HEAD(posts);
	int err;

	err = posts_create(service, list, &posts) ?: posts_open_flows(service, &posts, &cursor);
	list_for_each_entry_safe(post, next, &posts, send.node) {
		list_del(&post->send.node);
		if (err)
			post_undo(post, &cursor);
		else
			post_commit(post, &cursor);
	}
	cursor_move(&cursor, NULL);
	return err;
}

/**
 * iba_gsi_post_send() - send a list of messages
 * @service: the registration
 * @list: elements of a consumer's pool, each one message with its own address.
 *	MAD_COMMON is in host order, and so is the RMPP header on a SAR registration.
 *
 * Any number may be posted: the module paces them. On success the list is the
 * module's until its one send callback, which does not wait for responses. A
 * request with the destination and TID of an unanswered one is a retry of it.
 *
 * Each Element.Status in the callback is %FSUCCESS; %FTIMEOUT if the peer stayed
 * silent; %FREJECT if it stopped or aborted the transfer; %FCANCELED at
 * deregistering; %FDISCONNECT at unplugging; %FUNAVAILABLE if the destination
 * could not be resolved; %FDUPLICATE if another registration is sending the same
 * RMPP response; %FINSUFFICIENT_RESOURCES; or %FERROR.
 *
 * Context: Any.
 * Return: %FSUCCESS, %FINVALID_PARAMETER, %FINVALID_STATE for a port that is absent
 * or not active, or %FINSUFFICIENT_RESOURCES. After an error nothing is sent, no
 * callback runs, and the element at fault has the error as its Element.Status.
 */
FSTATUS iba_gsi_post_send(IB_HANDLE service, IBT_DGRM_ELEMENT *list)
{
	struct iba_service *found;
	int err;

	rcu_read_lock();
	found = iba_service_lookup(service);
	err = found && list ? post_list(found, list) : -EINVAL;
	rcu_read_unlock();
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_post_send);
