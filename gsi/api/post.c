// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting a list of datagrams: all or nothing, and one callback at the end.
 *
 * Everything that can fail comes before anything is queued. The whole call runs
 * under RCU, which deregistering and unplugging wait for before they cancel.
 */
#include <linux/export.h>

#include "pool/pool.h"
#include "gsi/agent/reply.h"
#include "gsi/api/calls.h"
#include "gsi/api/status.h"
#include "gsi/link/message.h"
#include "gsi/xact/post.h"
#include "gsi/xact/xact.h"

/**
 * struct iba_item - one element of a posted list
 * @post: the message. Until it is queued, its send's node links the list's items.
 * @dgrm: the element
 * @head: the list's first, which counts those that have not ended
 * @port: where it goes
 * @reg: whose it is
 * @copy: of a response, for at_most_once
 */
struct iba_item {
	struct iba_post post;
	struct iba_dgrm *dgrm;
	struct iba_dgrm *head;
	struct iba_port *port;
	struct iba_registration *reg;
	struct iba_reply *copy;
};

/* A list may go to several ports. This follows it with one lock at a time. */
struct port_cursor {
	struct iba_port *locked;
	unsigned int steps;
};

static void cursor_move(struct port_cursor *cursor, struct iba_port *port)
{
	if (cursor->locked == port && ++cursor->steps % IBA_BATCH)
		return;
	/* Which lock is held is beyond sparse, so balance its count by hand. */
	if (cursor->locked) {
		__acquire(&cursor->locked->lock);
		iba_port_send_and_unlock(cursor->locked);
	}
	cursor->locked = port;
	if (port) {
		iba_port_lock(port);
		__release(&port->lock);
	}
}

/* Gives the list back to its consumer. */
static void post_complete(struct iba_owner *owner, struct iba_upcall *upcall)
{
	struct iba_dgrm *head = iba_dgrm_of_upcall(upcall), *dgrm, *next;
	struct iba_registration *reg = iba_registration_of(owner);

	for (dgrm = head; dgrm; dgrm = next) {
		next = iba_cb(dgrm)->post.next;
		dgrm->element.Element.Status = iba_cb(dgrm)->post.status;
		iba_dgrm_end_send(dgrm);
	}
	if (reg->attr.send_done && !READ_ONCE(reg->orphaned))
		reg->attr.send_done(reg->attr.context, &head->element);
	else
		iba_pool_put(&head->element);
	iba_registration_end_call(reg);
}

/* Every element of the list has ended. A lone one that nobody is told of needs no worker. */
static void post_list_ended(struct iba_registration *reg, struct iba_cb *cb)
{
	if (!reg->attr.send_done && !cb->post.next)
		post_complete(&reg->owner, &cb->upcall);
	else
		iba_registration_upcall(reg, &cb->upcall, post_complete);
}

static void item_done(struct iba_send *send, int err)
{
	struct iba_item *item = container_of(send, struct iba_item, post.send);
	struct iba_cb *cb = iba_cb(item->head);

	iba_cb(item->dgrm)->post.status = iba_fstatus_from_errno(err);
	/* The last to end sees every other's status. */
	if (atomic_dec_and_test(&cb->post.pending))
		post_list_ended(item->reg, cb);
	kfree(item);
}

static int post_refuse(const struct iba_registration *reg, IBT_DGRM_ELEMENT *element, int err)
{
	if (err == -ENOMEM)
		iba_refuse(IBA_REFUSE_NO_MEMORY, reg->owner.name, element->PortGuid, "no memory");
	element->Element.Status = iba_fstatus_from_errno(err);
	return err;
}

static struct iba_item *item_create(struct iba_registration *reg, struct iba_dgrm *dgrm)
{
	struct iba_item *item = kzalloc(sizeof(*item), GFP_ATOMIC | __GFP_NOWARN);
	struct iba_post *post;
	int err;

	if (!item)
		return ERR_PTR(-ENOMEM);
	post = &item->post;
	item->dgrm = dgrm;
	item->reg = reg;
	post->send.done = item_done;
	item->port = iba_send_check(&post->send, reg, &dgrm->element);
	err = PTR_ERR_OR_ZERO(item->port);
	if (!err && post->send.kind == IBA_SEND_REQUEST) {
		post->spare = iba_posted_alloc(&reg->owner, &post->send);
		err = post->spare ? 0 : -ENOMEM;
	} else if (!err && reg->attr.at_most_once && ib_response_mad(&post->send.head.mad)) {
		item->copy = iba_once_copy(reg, &post->send);
		err = item->copy ? 0 : -ENOMEM;
	}
	if (err) {
		kfree(item);
		return ERR_PTR(err);
	}
	return item;
}

/* Checks and marks each element. A loop shows itself as an element that is marked already. */
static int items_create(struct iba_registration *reg, IBT_DGRM_ELEMENT *element,
			struct list_head *items)
{
	struct iba_dgrm *head = NULL, *last = NULL, *dgrm;
	struct iba_item *item;
	int count = 0;

	for (; element; element = iba_element_next(element), last = dgrm) {
		dgrm = iba_dgrm_of(element);
		if (!dgrm || iba_dgrm_is_recv(dgrm) || !iba_dgrm_begin_send(dgrm)) {
			iba_refuse(IBA_REFUSE_ELEMENT, reg->owner.name, element->PortGuid,
				   "an element is not out of a consumer's pool, or is already posted");
			return post_refuse(reg, element, -EINVAL);
		}
		item = item_create(reg, dgrm);
		if (IS_ERR(item)) {
			post_refuse(reg, element, PTR_ERR(item));
			iba_dgrm_end_send(dgrm);
			return PTR_ERR(item);
		}

		head = head ?: dgrm;
		item->head = head;
		iba_cb(dgrm)->post.next = NULL;
		if (last)
			iba_cb(last)->post.next = dgrm;
		list_add_tail(&item->post.send.node, items);
		count++;
	}
	atomic_set(&iba_cb(head)->post.pending, count);
	return 0;
}

static int items_open_flows(struct iba_registration *reg, struct list_head *items,
			    struct port_cursor *cursor)
{
	struct iba_item *item;

	list_for_each_entry(item, items, post.send.node) {
		struct iba_transport *transport = iba_transport(item->port);
		struct iba_post *post = &item->post;

		cursor_move(cursor, item->port);
		if (post->spare)
			post->flow = iba_xact_flow_open(transport, &reg->owner, &post->send);
		else
			post->flow = iba_oneway_flow_open(transport, &reg->owner, &post->send);
		if (!post->flow)
			return post_refuse(reg, &item->dgrm->element, -ENOMEM);
	}
	return 0;
}

static void item_commit(struct iba_item *item, struct port_cursor *cursor)
{
	struct iba_flow *flow = item->post.flow;

	cursor_move(cursor, item->port);
	if (item->copy)
		iba_once_store(item->copy, item->port);
	/* Either may end the item. */
	if (item->post.spare)
		iba_posted_queue(&item->post);
	else
		iba_oneway_queue(&item->post);
	iba_flow_put(flow);
	iba_count(&cursor->locked->counters, IBA_POSTED);
}

static void item_undo(struct iba_item *item, struct port_cursor *cursor)
{
	if (item->post.flow) {
		cursor_move(cursor, item->port);
		iba_flow_put(item->post.flow);
	}
	iba_dgrm_end_send(item->dgrm);
	kfree(item->post.spare);
	kfree(item->copy);
	kfree(item);
}

static int post_list(struct iba_registration *reg, IBT_DGRM_ELEMENT *list)
{
	struct port_cursor cursor = {};
	struct iba_item *item, *next;
	LIST_HEAD(items);
	int err;

	err = items_create(reg, list, &items) ?: items_open_flows(reg, &items, &cursor);
	if (!err)
		iba_registration_begin_call(reg);
	list_for_each_entry_safe(item, next, &items, post.send.node) {
		list_del_init(&item->post.send.node);
		if (err)
			item_undo(item, &cursor);
		else
			item_commit(item, &cursor);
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
 * Any number may be posted. Requests and RMPP are paced; nothing answers a plain
 * response or Send, so those leave as fast as the port can. On success the list is
 * the module's until its one send callback, which does not wait for responses. A
 * request with the destination, TID and bytes of an unanswered one is a retry.
 *
 * Each Element.Status in the callback is %FSUCCESS; %FTIMEOUT if the peer stayed
 * silent; %FREJECT if it stopped or aborted the transfer; %FCANCELED at
 * deregistering; %FDISCONNECT at unplugging; %FUNAVAILABLE if the destination
 * could not be resolved; %FDUPLICATE if another RMPP response with its TID is on
 * its way there, or 256 repeats of it wait already; %FINSUFFICIENT_RESOURCES; or
 * %FERROR.
 *
 * With at_most_once a response is copied, which cannot sleep here. So send one of more
 * than a few pages with iba_gsi_reply().
 *
 * Context: Any.
 * Return: %FSUCCESS, %FINVALID_PARAMETER, %FINVALID_STATE for a port that is absent
 * or not active, or %FINSUFFICIENT_RESOURCES. After an error nothing is sent, no
 * callback runs, and the element at fault has the error as its Element.Status.
 */
FSTATUS iba_gsi_post_send(IB_HANDLE service, IBT_DGRM_ELEMENT *list)
{
	struct iba_registration *found;
	int err;

	rcu_read_lock();
	found = iba_registration_lookup(service);
	err = found && list ? post_list(found, list) : -EINVAL;
	rcu_read_unlock();
	return iba_fstatus_from_errno(err);
}
EXPORT_SYMBOL(iba_gsi_post_send);
