// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RMPP receiver.
 *
 * It acknowledges half way through its first window and then at the end of each
 * earlier grant, so a sender always has something to send. It reports a gap by
 * repeating an ACK, which a Linux sender ignores: that waits for its timer, and then
 * sends its whole window again. So the window keeps moving past a gap, and one
 * timeout repairs every gap in it.
 */
#include <linux/bitops.h>
#include <linux/log2.h>
#include <linux/minmax.h>

#include "gsi/rmpp/rmpp.h"

/* Early segments before a gap is reported, so that slight reordering is not. */
#define GAP_FIRST	2
/* And between further reports, in case one is lost. */
#define GAP_AGAIN	16
/* A smaller window is not worth an ACK in its middle. */
#define SPLIT_WINDOW	8

void iba_rmpp_rx_init(struct iba_rmpp_rx *rx)
{
	*rx = (struct iba_rmpp_rx){ .window_last = 1, .ack_at = 1 };
}

enum iba_rmpp_verdict iba_rmpp_rx_check(const struct iba_rmpp_rx *rx, u32 segment, bool last)
{
	if (segment <= rx->received)
		return IBA_RMPP_OLD;
	if (segment > rx->window_last)
		return IBA_RMPP_OUTSIDE;
	if (test_bit(segment % IBA_RMPP_REACH, rx->early))
		return IBA_RMPP_HELD;
	if (rx->last && (last || segment > rx->last))
		return IBA_RMPP_BAD_END;
	if (last && segment < rx->highest)
		return IBA_RMPP_BAD_END;
	return IBA_RMPP_NEW;
}

/* Takes a segment that is IBA_RMPP_NEW. Returns whether an ACK is due. */
bool iba_rmpp_rx_add(struct iba_rmpp_rx *rx, u32 segment, bool last)
{
	bool had_gap = rx->highest > rx->received;
	bool renew = segment >= rx->ack_at && segment > rx->highest;

	rx->old_run = 0;
	if (last)
		rx->last = segment;
	rx->highest = max(rx->highest, segment);

	if (segment > rx->received + 1) {
		__set_bit(segment % IBA_RMPP_REACH, rx->early);
		/* A report means something only after an ACK that it can repeat. */
		rx->since_ack++;
		return rx->reported != rx->received || last || renew ||
		       rx->since_ack == (rx->gap_reported ? GAP_AGAIN : GAP_FIRST);
	}

	do {
		rx->received++;
	} while (__test_and_clear_bit((rx->received + 1) % IBA_RMPP_REACH, rx->early));
	return had_gap || last || renew;
}

/*
 * Notes a segment that is IBA_RMPP_OLD. Returns whether an ACK is due. One for each
 * segment of a repeated window would overrun the sender's port, so they thin out.
 */
bool iba_rmpp_rx_repeat(struct iba_rmpp_rx *rx, u32 segment)
{
	rx->old_run = segment == rx->old + 1 ? rx->old_run + 1 : 1;
	rx->old = segment;
	return is_power_of_2(rx->old_run);
}

/*
 * An ACK for @received and @window_last is about to leave. If a new window is due, it
 * ends @window segments past the highest, but at most @reach past @received. They
 * are at least 1, and at most IBA_RMPP_WINDOW and IBA_RMPP_REACH.
 */
void iba_rmpp_rx_ack(struct iba_rmpp_rx *rx, u32 window, u32 reach)
{
	u32 old_end = rx->window_last, invited;

	if (rx->highest >= rx->ack_at && !rx->last) {
		rx->window_last = max(old_end, min(rx->highest + window, rx->received + reach));
		invited = rx->window_last - rx->highest;
		if (old_end > rx->highest)
			rx->ack_at = old_end;
		else
			rx->ack_at = rx->highest + (invited < SPLIT_WINDOW ? invited : invited / 2);
	}
	/* A sender takes an ACK that moves the window for no report. */
	rx->gap_reported = rx->highest > rx->received && rx->reported == rx->received &&
			   rx->window_last == old_end;
	rx->reported = rx->received;
	rx->since_ack = 0;
}
