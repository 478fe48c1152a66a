/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Pacing the requests to one peer, and keeping their time.
 *
 * This is a state machine with no I/O, clock, lock or allocation. Its user passes
 * the time in, in microseconds, and rings its alarms. A request goes like this:
 *
 *	iba_request_init(), iba_request_set_patience(), iba_request_queue()
 *	iba_channel_next() gives its queue a turn, and iba_queue_pick() picks it
 *	iba_request_sent(), then iba_queue_end_turn()
 *	iba_request_left(), when the send's completion is reaped
 *	iba_request_answered(), or the callback iba_sched.expire
 *	iba_request_queue() for another try, or iba_request_stop()
 */
#ifndef _GSI_SCHED_PACE_H
#define _GSI_SCHED_PACE_H

#include "gsi/base/alarm.h"
#include "gsi/sched/rtt.h"
#include "gsi/sched/turn.h"
#include "gsi/sched/window.h"

struct iba_request;

/**
 * struct iba_sched - what all the peers of a port share
 * @alarms: their deadlines
 * @expire: a request's time is up, and it may be freed. If @unsent, it was queued
 *	and its peer has been silent for its whole patience. Otherwise its try or its
 *	wait has ended, and an answer would still count.
 * @unplace: a request has given its place back, and must stop listening. May be NULL.
 * @overdue: counts requests that became overdue; the user may reset it
 */
struct iba_sched {
	struct iba_alarms alarms;
	void (*expire)(struct iba_request *request, bool unsent);
	void (*unplace)(struct iba_request *request);
	u32 overdue;
};

/**
 * struct iba_pace - the scheduler's part of a peer
 * @sched: its port's
 * @sent: the requests in its window, in the order in which they left
 * @waiting: queues that found the window shut
 * @alarm: for requests that become overdue
 * @rtt: from a request to its response
 * @window: how many @sent may hold
 * @answered_at: when it last answered
 * @silence_us: the total time for which a request was with it and nothing came
 * @heard_mark: @silence_us when it last sent anything
 * @counted_at: @silence_us takes in no time before this
 * @seq: numbers requests as they leave
 * @answered_seq: the request that it last answered
 * @reached_seq: the latest to leave among all that it has answered
 * @full_seq: the latest request that filled the window
 * @recover_seq: losses up to here have shrunk the window already
 * @in_window: the length of @sent
 * @timely: those of them that are not overdue
 * @transfers: RMPP transfers of requests and their responses
 * @backoff: doublings of the RTO
 * @silent: a request is overdue, and nothing has been answered for an RTO
 */
struct iba_pace {
	struct iba_sched *sched;
	struct list_head sent;
	struct list_head waiting;
	struct iba_alarm alarm;
	struct iba_rtt rtt;
	struct iba_window window;
	u64 answered_at;
	u64 silence_us;
	u64 heard_mark;
	u64 counted_at;
	u64 seq;
	u64 answered_seq;
	u64 reached_seq;
	u64 full_seq;
	u64 recover_seq;
	u32 in_window;
	u32 timely;
	u32 transfers;
	u8 backoff;
	bool silent;
};

/**
 * struct iba_queue - one client's requests for one peer
 * @source: takes its turns
 * @pace: the peer
 * @retries: those that have left before, oldest first
 * @fresh: the others, likewise
 * @reads: those of @fresh that change nothing at the peer
 * @length: of @retries and @fresh together
 * @overtake: the next probe is the newest read
 */
struct iba_queue {
	struct iba_source source;
	struct iba_pace *pace;
	struct list_head retries;
	struct list_head fresh;
	struct list_head reads;
	u32 length;
	bool overtake;
};

enum iba_request_state {
	IBA_REQUEST_IDLE,	/* new, answered or stopped */
	IBA_REQUEST_QUEUED,
	IBA_REQUEST_LEAVING,	/* in the window with a credit; its time does not run yet */
	IBA_REQUEST_TIMELY,	/* in the window with a credit */
	IBA_REQUEST_OVERDUE,	/* in the window */
	IBA_REQUEST_WAITING,	/* out of the window; only its own time runs */
};

/**
 * struct iba_request - the scheduler's part of a transaction
 * @queue: where it belongs
 * @node: in that queue, or in the peer's window
 * @read_node: among the queue's reads
 * @alarm: for @deadline, or for its patience while it is queued
 * @sent_at: when it was last handed to the queue pair
 * @left_at: when that send's completion was reaped
 * @deadline: the earliest end of this try or wait
 * @patience_us: how long its peer may be silent while it is queued
 * @silence_mark: the peer's silence_us when that patience began
 * @seq: the peer's, when it last left
 * @timeout_us: of one try
 * @tries: that have been sent
 * @depth: the window's length with it, then
 * @state: an &enum iba_request_state
 * @read: it may overtake others, to probe a silent peer
 * @segmented: it leaves by RMPP, so being overtaken is no sign of loss
 * @placed: it holds one of IBA_PLACES
 * @repeat: it is to be queued once it is overdue
 * @lost: a later request was answered while it was overdue
 * @pausing: its wait is for a fixed time, whatever the peer does
 */
struct iba_request {
	struct iba_queue *queue;
	struct list_head node;
	struct list_head read_node;
	struct iba_alarm alarm;
	u64 sent_at;
	u64 left_at;
	u64 deadline;
	u64 patience_us;
	u64 silence_mark;
	u64 seq;
	u32 timeout_us;
	u32 tries;
	u8 depth;
	u8 state;
	bool read;
	bool segmented;
	bool placed;
	bool repeat;
	bool lost;
	bool pausing;
};

void iba_pace_init(struct iba_pace *pace, struct iba_sched *sched);
void iba_pace_exit(struct iba_pace *pace);
void iba_pace_heard(struct iba_pace *pace, u64 now);
void iba_pace_transfers(struct iba_pace *pace, int change);

void iba_queue_init(struct iba_queue *queue, struct iba_client *client, struct iba_pace *pace,
		    void (*serve)(struct iba_source *source));
struct iba_request *iba_queue_pick(struct iba_queue *queue);
void iba_queue_end_turn(struct iba_queue *queue);

void iba_request_init(struct iba_request *request, struct iba_queue *queue, bool read,
		      bool segmented);
void iba_request_set_patience(struct iba_request *request, u32 timeout_us, u32 tries);
void iba_request_queue(struct iba_request *request, u64 now);
void iba_request_sent(struct iba_request *request, u64 now);
void iba_request_left(struct iba_request *request, u64 now);
void iba_request_progress(struct iba_request *request, u64 now);
void iba_request_acked(struct iba_request *request, u64 now);
void iba_request_answered(struct iba_request *request, u64 now);
void iba_request_pause(struct iba_request *request, u64 until);
void iba_request_stop(struct iba_request *request);

static inline u32 iba_pace_rto(const struct iba_pace *pace)
{
	return iba_rtt_timeout(&pace->rtt, pace->backoff);
}

#endif /* _GSI_SCHED_PACE_H */
