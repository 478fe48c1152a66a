/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The two state machines of RMPP. They have no I/O, clock or lock, and know a
 * segment only by its number, which counts from 1.
 */
#ifndef _GSI_RMPP_RMPP_H
#define _GSI_RMPP_RMPP_H

#include <linux/types.h>

/* The most that a receiver invites past the highest segment that it has: what Linux does. */
#define IBA_RMPP_WINDOW	64
/* The most that it invites past a gap. A sender may repeat all of that in one burst. */
#define IBA_RMPP_REACH	1024

/**
 * struct iba_rmpp_tx - a sender
 * @total: segments in the message
 * @acked: all up to here have arrived
 * @sent: the highest that has left
 * @window_last: the highest that may
 * @recover: @sent when a loss was noticed. An ACK short of it shows another.
 * @resend: the first unacknowledged segment is to leave again
 * @probe: then the last acknowledged one, to make the receiver tell what it has
 * @probing: this loss was found by the timer, so the receiver may be one that
 *	reports no gaps, as Linux
 */
struct iba_rmpp_tx {
	u32 total;
	u32 acked;
	u32 sent;
	u32 window_last;
	u32 recover;
	bool resend;
	bool probe;
	bool probing;
};

void iba_rmpp_tx_init(struct iba_rmpp_tx *tx, u32 total);
u32 iba_rmpp_tx_next(const struct iba_rmpp_tx *tx);
void iba_rmpp_tx_advance(struct iba_rmpp_tx *tx);
u8 iba_rmpp_tx_ack(struct iba_rmpp_tx *tx, u32 segment, u32 window_last);
void iba_rmpp_tx_timeout(struct iba_rmpp_tx *tx);

/**
 * struct iba_rmpp_rx - a receiver
 * @early: a bit for each segment that has come out of order, at its number modulo the size
 * @received: all up to here have come
 * @highest: that has come
 * @reported: @received as of the latest ACK
 * @window_last: the highest that is invited
 * @ack_at: @highest reaching it calls for an ACK and a new window
 * @last: the segment that had the Last flag, or 0
 * @since_ack: segments that have come out of order since the latest ACK
 * @old: the latest segment that has come again
 * @old_run: how many have, in order and with no new one between them
 * @gap_reported: the latest ACK repeated the one before it, to report a gap
 */
struct iba_rmpp_rx {
	DECLARE_BITMAP(early, IBA_RMPP_REACH);
	u32 received;
	u32 highest;
	u32 reported;
	u32 window_last;
	u32 ack_at;
	u32 last;
	u32 since_ack;
	u32 old;
	u32 old_run;
	bool gap_reported;
};

enum iba_rmpp_verdict {
	IBA_RMPP_NEW,
	IBA_RMPP_OLD,		/* within @received: the sender wants an ACK */
	IBA_RMPP_HELD,		/* a copy of an early one */
	IBA_RMPP_OUTSIDE,	/* past the window */
	IBA_RMPP_BAD_END,	/* contradicts another segment on where the message ends */
};

void iba_rmpp_rx_init(struct iba_rmpp_rx *rx);
enum iba_rmpp_verdict iba_rmpp_rx_check(const struct iba_rmpp_rx *rx, u32 segment, bool last);
bool iba_rmpp_rx_add(struct iba_rmpp_rx *rx, u32 segment, bool last);
bool iba_rmpp_rx_repeat(struct iba_rmpp_rx *rx, u32 segment);
void iba_rmpp_rx_ack(struct iba_rmpp_rx *rx, u32 window, u32 reach);

static inline bool iba_rmpp_rx_complete(const struct iba_rmpp_rx *rx)
{
	return rx->last && rx->received == rx->last;
}

#endif /* _GSI_RMPP_RMPP_H */
