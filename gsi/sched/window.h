/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The size of a peer's window: how many requests it is trusted to hold at once.
 */
#ifndef _GSI_SCHED_WINDOW_H
#define _GSI_SCHED_WINDOW_H

#include <linux/types.h>

/* A switch's agent has about three buffers. */
#define IBA_WINDOW_FIRST	3
/* Eight ports that ask at once then fit in the 512 buffers of a Linux peer. */
#define IBA_WINDOW_MAX		64

/**
 * struct iba_window - set up with iba_window_init()
 * @fastest_us: the shortest round trip, which is taken to have met no queue
 * @size: 1 to IBA_WINDOW_MAX
 * @ceiling: the size at which a request was last lost, or 0
 * @answers: towards the next step up
 */
struct iba_window {
	u32 fastest_us;
	u8 size;
	u8 ceiling;
	u8 answers;
};

void iba_window_init(struct iba_window *window);
void iba_window_grow(struct iba_window *window);
void iba_window_lose(struct iba_window *window, u8 depth);
bool iba_window_time(struct iba_window *window, u64 round_trip_us, u32 timeout_us);

/* What was taken for a loss was only answered out of order. */
static inline void iba_window_forgive(struct iba_window *window)
{
	window->ceiling = 0;
}

#endif /* _GSI_SCHED_WINDOW_H */
