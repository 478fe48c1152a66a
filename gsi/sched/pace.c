// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pacing the requests to one peer.
 *
 * A request that has left holds a credit and a slot of the peer's window. After
 * one RTO it is overdue and gives the credit back, so a dead peer costs the others
 * little. It keeps the slot, because it may only be queued at the peer. Once the
 * peer has answered a later request it counts as lost, and gives up the slot too.
 * None of that ends it: an answer is taken until its own deadline.
 *
 * A peer that has an overdue request and has answered nothing for an RTO is silent.
 * It gets one request at a time, a probe, and the RTO doubles with each.
 *
 * A queued request runs out of patience only by time in which a probe was with its
 * peer. So no backlog of ours can make a peer look dead.
 *
 * Each loop here runs over one window, or over the clients that wait for one.
 */
#include "gsi/sched/pace.h"

static bool pace_admits(const struct iba_pace *pace)
{
	/* The window does not bound these: a transfer outlasts the slot that began it. */
	if (pace->transfers >= IBA_WINDOW_MAX)
		return false;
	return pace->silent ? !pace->timely : pace->in_window < pace->window.size;
}

/* Resumes one queue that can use an open window. At the end of its turn the next follows. */
static void pace_wake(struct iba_pace *pace)
{
	struct iba_source *source;

	while ((source = iba_source_first(&pace->waiting)) && pace_admits(pace)) {
		iba_source_resume(source);
		if (iba_client_may_ask(source->client))
			return;
	}
}

static bool state_is_timely(enum iba_request_state state)
{
	return state == IBA_REQUEST_LEAVING || state == IBA_REQUEST_TIMELY;
}

static bool state_in_window(enum iba_request_state state)
{
	return state_is_timely(state) || state == IBA_REQUEST_OVERDUE;
}

/* The one place where a request changes its state, and with that its list and its credit. */
static __always_inline void request_set_state(struct iba_request *request,
					      enum iba_request_state state)
{
	int credit = state_is_timely(state) - state_is_timely(request->state);
	int slot = state_in_window(state) - state_in_window(request->state);
	struct iba_queue *queue = request->queue;
	struct iba_pace *pace = queue->pace;

	if (request->state == IBA_REQUEST_QUEUED) {
		list_del(&request->node);
		list_del_init(&request->read_node);
		if (!--queue->length)
			iba_source_stop(&queue->source);
	} else if (slot < 0) {
		list_del(&request->node);
	}

	request->state = state;
	pace->in_window += slot;
	pace->timely += credit;
	if (credit)
		iba_client_charge(queue->source.client, IBA_CREDITS, credit);

	if (slot > 0) {
		list_add_tail(&request->node, &pace->sent);
	} else if (state == IBA_REQUEST_QUEUED) {
		list_add_tail(&request->node, request->tries ? &queue->retries : &queue->fresh);
		if (request->read && !request->tries)
			list_add_tail(&request->read_node, &queue->reads);
		queue->length++;
		iba_source_start(&queue->source);
	}
}

static void request_set_placed(struct iba_request *request, bool placed)
{
	const struct iba_sched *sched = request->queue->pace->sched;

	if (placed == request->placed)
		return;
	iba_client_charge(request->queue->source.client, IBA_PLACES, placed ? 1 : -1);
	request->placed = placed;
	if (!placed && sched->unplace)
		sched->unplace(request);
}

/* How much more silence a queued request will bear. */
static u64 request_patience_left(const struct iba_request *request)
{
	const struct iba_pace *pace = request->queue->pace;
	u64 silence = pace->silence_us - max(pace->heard_mark, request->silence_mark);

	return request->patience_us - min(request->patience_us, silence);
}

/*
 * A queued request goes on listening only while places are plentiful. It cannot
 * leave without a spare one, so queued requests that held most would block each other.
 */
static void request_yield_place(struct iba_request *request)
{
	const struct iba_client *client = request->queue->source.client;

	if (request->placed && iba_client_spare(client, IBA_PLACES, 0) < client->held[IBA_PLACES])
		request_set_placed(request, false);
}

static void request_enqueue(struct iba_request *request, u64 now)
{
	request->repeat = false;
	request_set_state(request, IBA_REQUEST_QUEUED);
	request_yield_place(request);
	iba_alarm_stop(&request->alarm);
	iba_alarm_by(&request->alarm, now + max_t(u64, request_patience_left(request),
						  iba_pace_rto(request->queue->pace)));
}

static void request_set_overdue(struct iba_request *request, u64 now)
{
	struct iba_pace *pace = request->queue->pace;

	request_set_state(request, IBA_REQUEST_OVERDUE);
	pace->sched->overdue++;
	pace->silence_us += now - max(request->left_at, pace->counted_at);
	pace->counted_at = now;
	if (pace->answered_at <= request->left_at)
		pace->silent = true;
	if (pace->silent && !pace->timely)
		pace->backoff = iba_rtt_back_off(&pace->rtt, pace->backoff);
	if (!request->repeat)
		return;
	request_enqueue(request, now);
	/* The repeat has been waiting all along, and would otherwise be the next probe for ever. */
	if (!request_patience_left(request))
		iba_alarm_by(&request->alarm, now);
}

/* Takes the requests that count as lost out of the window. One round of losses shrinks it once. */
static void pace_drop_lost(struct iba_pace *pace)
{
	struct iba_request *request, *next;

	list_for_each_entry_safe(request, next, &pace->sent, node) {
		if (request->seq >= pace->reached_seq)
			return;
		if (request->state != IBA_REQUEST_OVERDUE)
			continue;
		request_set_state(request, IBA_REQUEST_WAITING);
		request->lost = !request->segmented;
		if (request->lost && request->seq > pace->recover_seq) {
			pace->recover_seq = pace->seq;
			iba_window_lose(&pace->window, request->depth);
		}
	}
}

static void pace_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_pace *pace = container_of(alarm, struct iba_pace, alarm);
	struct iba_request *request, *next;
	u32 rto = iba_pace_rto(pace);

	list_for_each_entry_safe(request, next, &pace->sent, node) {
		if (request->state != IBA_REQUEST_TIMELY)
			continue;
		if (now >= request->left_at + rto)
			request_set_overdue(request, now);
		else
			iba_alarm_by(alarm, request->left_at + rto);
	}
	pace_drop_lost(pace);

	/* What is overdue now is queued behind requests that were being answered. */
	if (pace->in_window > pace->timely) {
		if (now >= pace->answered_at + rto)
			pace->silent = true;
		else
			iba_alarm_by(alarm, pace->answered_at + rto);
	}
	pace_wake(pace);
	/* A woken queue's client may run out of credit before its turn. The next must not wait. */
	if (!list_empty(&pace->waiting))
		iba_alarm_by(alarm, now + iba_pace_rto(pace));
}

void iba_pace_init(struct iba_pace *pace, struct iba_sched *sched)
{
	*pace = (struct iba_pace){ .sched = sched };
	INIT_LIST_HEAD(&pace->sent);
	INIT_LIST_HEAD(&pace->waiting);
	iba_alarm_init(&pace->alarm, &sched->alarms, pace_alarm);
	iba_window_init(&pace->window);
}

/* All its requests have been stopped. */
void iba_pace_exit(struct iba_pace *pace)
{
	iba_alarm_stop(&pace->alarm);
}

/*
 * The peer has sent something, so what is queued for it has its whole patience
 * again. Only an answer opens its window, though: a node whose responder has
 * paused may still send requests of its own.
 */
void iba_pace_heard(struct iba_pace *pace, u64 now)
{
	pace->heard_mark = pace->silence_us;
	pace->counted_at = now;
}

/* So many RMPP transfers of requests or their responses have begun, or ended if negative. */
void iba_pace_transfers(struct iba_pace *pace, int change)
{
	pace->transfers += change;
	pace_wake(pace);
}

void iba_queue_init(struct iba_queue *queue, struct iba_client *client, struct iba_pace *pace,
		    void (*serve)(struct iba_source *source))
{
	*queue = (struct iba_queue){ .pace = pace };
	iba_source_init(&queue->source, client, IBA_TRAFFIC_REQUESTS, serve);
	INIT_LIST_HEAD(&queue->retries);
	INIT_LIST_HEAD(&queue->fresh);
	INIT_LIST_HEAD(&queue->reads);
}

/* In the queue's turn: the request that may leave. NULL parks it until the window opens. */
struct iba_request *iba_queue_pick(struct iba_queue *queue)
{
	if (!pace_admits(queue->pace)) {
		iba_source_park(&queue->source, &queue->pace->waiting);
		return NULL;
	}
	/* An SA ignores some requests and answers others, so the oldest alone proves nothing. */
	if (queue->overtake && queue->pace->silent && !list_empty(&queue->reads))
		return list_last_entry(&queue->reads, struct iba_request, read_node);
	return list_first_entry(list_empty(&queue->retries) ? &queue->fresh : &queue->retries,
				struct iba_request, node);
}

/* Ends a turn in which the request was sent, stopped or paused, or the source was parked. */
void iba_queue_end_turn(struct iba_queue *queue)
{
	if (queue->length)
		iba_source_start(&queue->source);
	pace_wake(queue->pace);
}

static void request_alarm(struct iba_alarm *alarm, u64 now)
{
	struct iba_request *request = container_of(alarm, struct iba_request, alarm);
	struct iba_pace *pace = request->queue->pace;
	u64 left;

	switch (request->state) {
	case IBA_REQUEST_LEAVING:
		return;
	case IBA_REQUEST_QUEUED:
		left = request_patience_left(request);
		if (left) {
			request_yield_place(request);
			/* Silence is counted a probe at a time, so looking sooner is no use. */
			iba_alarm_by(alarm, now + max_t(u64, left, IBA_RTO_MAX_US));
			return;
		}
		iba_request_stop(request);
		pace->sched->expire(request, true);
		return;
	default:
		break;
	}

	/* While the peer answers requests that left before it, it is waiting its turn there. */
	if (!request->pausing && pace->answered_seq < request->seq)
		request->deadline = max(request->deadline, pace->answered_at + request->timeout_us);
	if (now < request->deadline) {
		iba_alarm_by(alarm, request->deadline);
		return;
	}

	if (request->state == IBA_REQUEST_TIMELY)
		request_set_overdue(request, now);
	if (request->state == IBA_REQUEST_QUEUED) {
		pace_wake(pace);
		return;
	}
	request_set_state(request, IBA_REQUEST_WAITING);
	pace_wake(pace);
	pace->sched->expire(request, false);
}

void iba_request_init(struct iba_request *request, struct iba_queue *queue, bool read,
		      bool segmented)
{
	*request = (struct iba_request){ .queue = queue, .read = read, .segmented = segmented };
	INIT_LIST_HEAD(&request->read_node);
	iba_alarm_init(&request->alarm, &queue->pace->sched->alarms, request_alarm);
}

/* Its patience, all the tries together, starts now. */
void iba_request_set_patience(struct iba_request *request, u32 timeout_us, u32 tries)
{
	request->timeout_us = timeout_us;
	request->patience_us = (u64)timeout_us * tries;
	request->silence_mark = request->queue->pace->silence_us;
}

/* It is to leave, for the first time or again. A repeat waits until the last try is overdue. */
void iba_request_queue(struct iba_request *request, u64 now)
{
	if (state_is_timely(request->state)) {
		request->repeat = true;
	} else if (request->state != IBA_REQUEST_QUEUED) {
		request_enqueue(request, now);
		pace_wake(request->queue->pace);
	}
}

static void request_enter_window(struct iba_request *request, u64 now)
{
	struct iba_pace *pace = request->queue->pace;
	struct iba_request *oldest;

	/* Probes would lengthen the window without end. */
	oldest = list_first_entry_or_null(&pace->sent, struct iba_request, node);
	if (pace->in_window >= IBA_WINDOW_MAX && oldest->state == IBA_REQUEST_OVERDUE)
		request_set_state(oldest, IBA_REQUEST_WAITING);

	request_set_state(request, IBA_REQUEST_LEAVING);
	request_set_placed(request, true);
	request->seq = ++pace->seq;
	request->depth = min_t(u32, pace->in_window, IBA_WINDOW_MAX);
	if (pace->in_window >= pace->window.size)
		pace->full_seq = request->seq;
	request->sent_at = now;
	request->lost = false;
	request->pausing = false;
}

/* The request that was picked has been handed to the queue pair. */
void iba_request_sent(struct iba_request *request, u64 now)
{
	struct iba_queue *queue = request->queue;

	queue->overtake = queue->pace->silent && !queue->overtake;
	request_enter_window(request, now);
	request->tries++;
}

/*
 * The send's completion has been reaped, and its time starts. Answers come through
 * the same completion queue. So while that is not being served, no credit is used
 * more than once again, and the spare half of the buffers is enough.
 */
void iba_request_left(struct iba_request *request, u64 now)
{
	struct iba_pace *pace = request->queue->pace;

	if (request->state != IBA_REQUEST_LEAVING)
		return;
	request_set_state(request, IBA_REQUEST_TIMELY);
	request->left_at = now;
	request->deadline = now + request->timeout_us;
	iba_alarm_by(&request->alarm, request->deadline);
	iba_alarm_by(&pace->alarm, now + iba_pace_rto(pace));
}

/* A try whose segments are still leaving has its whole timeout again. */
void iba_request_progress(struct iba_request *request, u64 now)
{
	request->pausing = false;
	request->deadline = now + request->timeout_us;
	iba_alarm_by(&request->alarm, request->deadline);
}

/* The last segment has been acknowledged. Only now can the peer begin on its answer. */
void iba_request_acked(struct iba_request *request, u64 now)
{
	request_set_state(request, IBA_REQUEST_WAITING);
	request_enter_window(request, now);
	iba_request_left(request, now);
}

/* Takes it out of its queue or window, and stops its time. */
void iba_request_stop(struct iba_request *request)
{
	request->repeat = false;
	request_set_state(request, IBA_REQUEST_IDLE);
	request_set_placed(request, false);
	iba_alarm_stop(&request->alarm);
	pace_wake(request->queue->pace);
}

/* Its response, or the first segment of that, has come. This stops the request. */
void iba_request_answered(struct iba_request *request, u64 now)
{
	struct iba_pace *pace = request->queue->pace;
	bool grow = request->seq <= pace->full_seq;

	/* After a second try it is not known which one was answered. */
	if (request->tries == 1) {
		iba_rtt_sample(&pace->rtt, now - request->sent_at);
		if (request->lost)
			iba_window_forgive(&pace->window);
		if (iba_window_time(&pace->window, now - request->sent_at, request->timeout_us))
			grow = false;
	}
	/*
	 * An answer that passes an earlier request may have passed a loss. A peer that is known
	 * to lose gets no more for it: it can give many in the RTO that it takes to be sure.
	 */
	if (grow && (!pace->window.ceiling || pace->sent.next == &request->node))
		iba_window_grow(&pace->window);

	iba_pace_heard(pace, now);
	pace->answered_at = now;
	pace->answered_seq = request->seq;
	pace->reached_seq = max(pace->reached_seq, request->seq);
	pace->silent = false;
	pace->backoff = 0;
	pace_drop_lost(pace);

	iba_request_stop(request);
	if (pace->in_window)
		iba_alarm_by(&pace->alarm, now + iba_pace_rto(pace));
	else if (list_empty(&pace->waiting))
		iba_alarm_stop(&pace->alarm);
}

/* Takes it out of its queue or window, and has it expire at @until. It goes on listening. */
void iba_request_pause(struct iba_request *request, u64 until)
{
	request->repeat = false;
	request->pausing = true;
	request->deadline = until;
	request_set_state(request, IBA_REQUEST_WAITING);
	iba_alarm_by(&request->alarm, until);
	pace_wake(request->queue->pace);
}
