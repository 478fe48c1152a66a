// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Responses and Sends. They leave from QP1, and need no credit since nothing answers them.
 */
#include "gsi/link/packet.h"
#include "gsi/xact/post.h"
#include "gsi/xact/xact.h"

/**
 * struct iba_stream - one that leaves by RMPP
 * @job: stands for all of @sends
 * @exchange: RMPP's part
 * @sends: the one whose bytes leave, then any repeats, which share its end
 * @repeats: their number
 */
struct iba_stream {
	struct iba_job job;
	struct iba_exchange exchange;
	struct list_head sends;
	u32 repeats;
};

static void stream_finish(struct iba_stream *stream, int err)
{
	struct iba_send *send;

	while ((send = iba_send_first(&stream->sends)))
		iba_send_finish(send, err);
	iba_job_end(&stream->job);
	kfree(stream);
}

static void stream_sent(struct iba_exchange *exchange, int err)
{
	stream_finish(container_of(exchange, struct iba_stream, exchange), err);
}

static void stream_cancel(struct iba_job *job, int err)
{
	struct iba_stream *stream = container_of(job, struct iba_stream, job);

	iba_tx_cancel(stream->exchange.tx, true);
	stream_finish(stream, err);
}

static const struct iba_exchange_ops stream_ops = { .sent = stream_sent };

/* A request that is repeated may be answered again, while the first response is under way. */
static bool stream_takes_repeat(struct iba_stream *stream, const struct iba_flow *flow,
				const struct iba_send *send)
{
	const struct iba_send *first = iba_send_first(&stream->sends);

	return stream->job.flow == flow && send->addr.qp == first->addr.qp &&
	       iba_partition(send->addr.pkey) == iba_partition(first->addr.pkey) &&
	       send->length == first->length && ++stream->repeats <= IBA_MAX_REPEATS;
}

/* The stream that is sending the same response already, a new one, or an error. */
static struct iba_stream *stream_for(struct iba_flow *flow, const struct iba_send *send)
{
	struct iba_transport *transport = iba_transport(iba_flow_port(flow));
	bool response = ib_response_mad(&send->head.mad);
	struct iba_transfer *twin = NULL;
	struct iba_stream *stream;

	if (response)
		twin = iba_transfer_find(&transport->rmpp, &flow->way.peer->dest, &send->head,
					 true);
	if (twin) {
		stream = container_of(container_of(twin, struct iba_tx, transfer)->exchange,
				      struct iba_stream, exchange);
		return stream_takes_repeat(stream, flow, send) ? stream : ERR_PTR(-EEXIST);
	}

	stream = kzalloc(sizeof(*stream), GFP_ATOMIC | __GFP_NOWARN);
	if (!stream) {
		iba_packet_drop(&transport->port, &send->addr.route, &send->head,
				IBA_DROP_NO_MEMORY);
		return ERR_PTR(-ENOMEM);
	}
	stream->exchange.ops = &stream_ops;
	stream->exchange.way = &flow->way;
	stream->exchange.tid = iba_head_tid(&send->head);
	/* The ACKs of a Send look like responses, which ib_mad routes by their TID. */
	if (iba_tx_start(&transport->rmpp, &stream->exchange, send,
			 response ? send->head.mad.tid : iba_wire_tid_next(transport))) {
		kfree(stream);
		return ERR_PTR(-ENOMEM);
	}
	INIT_LIST_HEAD(&stream->sends);
	stream->job.cancel = stream_cancel;
	iba_job_begin(&stream->job, flow);
	return stream;
}

static void post_finish(struct iba_post *post, int err)
{
	struct iba_flow *flow = post->job.flow;

	iba_job_end(&post->job);
	iba_send_finish(&post->send, err);
	if (list_empty(&flow->sends)) {
		iba_source_stop(&flow->source);
		iba_tx_wake(&flow->way);
	}
}

static void post_left(struct iba_ticket *ticket, int err)
{
	post_finish(container_of(ticket, struct iba_post, ticket), err);
}

/* One that is with the queue pair will leave, so it has succeeded. */
static void post_cancel(struct iba_job *job, int err)
{
	struct iba_post *post = container_of(job, struct iba_post, job);

	if (post->ticket.holder)
		iba_ticket_complete(&post->ticket, 0);
	else
		post_finish(post, err);
}

/* Like the next, this takes the post out of its queue, parks the flow, or returns an error. */
static int leave_plain(struct iba_flow *flow, struct iba_post *post)
{
	struct iba_ah *ah = iba_source_route(&flow->source, iba_flow_port(flow), &post->send);
	struct iba_packet packet = iba_packet_of(&post->send);

	if (IS_ERR_OR_NULL(ah))
		return PTR_ERR(ah);
	list_del_init(&post->send.node);
	post->ticket.done = post_left;
	packet.ticket = &post->ticket;
	return iba_packet_send(flow->way.qp, ah, &packet);
}

static int leave_segmented(struct iba_flow *flow, struct iba_post *post)
{
	struct iba_stream *stream;

	if (!iba_tx_admit_stream(&flow->way, &flow->source))
		return 0;
	stream = stream_for(flow, &post->send);
	if (IS_ERR(stream))
		return PTR_ERR(stream);
	list_move_tail(&post->send.node, &stream->sends);
	iba_job_end(&post->job);
	iba_tx_wake(&flow->way);
	return 0;
}

static void oneway_serve(struct iba_source *source)
{
	struct iba_flow *flow = container_of(source, struct iba_flow, source);
	struct iba_post *post = container_of(iba_send_first(&flow->sends), struct iba_post, send);
	int err;

	err = post->send.segmented ? leave_segmented(flow, post) : leave_plain(flow, post);
	if (err)
		post_finish(post, err);
	if (!list_empty(&flow->sends))
		iba_source_start(source);
}

/* As iba_flow_open(), for a response or Send. */
struct iba_flow *iba_oneway_flow_open(struct iba_transport *transport, struct iba_owner *owner,
				      const struct iba_send *send)
{
	return iba_flow_open(transport, owner, send, oneway_serve);
}

void iba_oneway_queue(struct iba_post *post)
{
	if (unlikely(iba_head_is_busy(&post->send.head)))
		iba_record_refused(post->flow->way.peer, &post->send.head);
	post->job.cancel = post_cancel;
	iba_job_begin(&post->job, post->flow);
	iba_flow_accept(post->flow, &post->send, &post->flow->sends);
	iba_source_start(&post->flow->source);
}
