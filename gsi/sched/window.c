// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A window doubles with each round trip, as in TCP's slow start, and halves at a
 * loss. But a loss costs far more than in TCP: the request waits out its whole
 * timeout, and a post is not retried at all. So the window remembers the size that
 * lost, and takes the steps to that size and past it slowly.
 */
#include <linux/limits.h>
#include <linux/minmax.h>

#include "gsi/sched/window.h"

/* Answers for one slow step. An agent with few buffers then loses about 3% of requests. */
#define SLOW_STEP	32
/* A queue at the peer may use one part in this many of the time to spare. */
#define QUEUE_PARTS	4

void iba_window_init(struct iba_window *window)
{
	*window = (struct iba_window){ .size = IBA_WINDOW_FIRST, .fastest_us = U32_MAX };
}

/* A request was answered that had been in a full window. */
void iba_window_grow(struct iba_window *window)
{
	bool near = window->size + 1 == window->ceiling || window->size == window->ceiling;

	if (window->size == IBA_WINDOW_MAX || (near && ++window->answers < SLOW_STEP))
		return;
	window->answers = 0;
	window->size++;
}

/* A request was lost that had made @depth in the window, itself included. */
void iba_window_lose(struct iba_window *window, u8 depth)
{
	window->ceiling = min(window->size, depth);
	window->size = max(window->ceiling / 2, 1);
	window->answers = 0;
}

/*
 * A peer that loses nothing can still queue requests until they time out. Returns
 * true, having shrunk the window, if this round trip shows such a queue.
 */
bool iba_window_time(struct iba_window *window, u64 round_trip_us, u32 timeout_us)
{
	u32 spare;

	window->fastest_us = min_t(u64, window->fastest_us, round_trip_us);
	spare = timeout_us - min(timeout_us, window->fastest_us);
	if (round_trip_us - window->fastest_us <= spare / QUEUE_PARTS)
		return false;
	window->size = max(window->size - 1, 1);
	return true;
}
