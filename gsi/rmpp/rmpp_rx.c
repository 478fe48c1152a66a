// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RMPP receiver.
 *
 * It acknowledges half way through its first window and then at the end of each
 * earlier grant, so a sender always has something to send. It reports a gap by
 * repeating an ACK, which a Linux sender ignores.
 */
#include <linux/bitops.h>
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
	if (rx->early & BIT_ULL(segment - rx->received - 1))
		return IBA_RMPP_HELD;
	if (rx->last && (last || segment > rx->last))
		return IBA_RMPP_BAD_END;
	if (last && segment < rx->received + fls64(rx->early))
		return IBA_RMPP_BAD_END;
	return IBA_RMPP_NEW;
}

/* Takes a segment that is IBA_RMPP_NEW. Returns whether an ACK is due. */
bool iba_rmpp_rx_add(struct iba_rmpp_rx *rx, u32 segment, bool last)
{
	bool had_gap = rx->early;

	if (last)
		rx->last = segment;
	rx->early |= BIT_ULL(segment - rx->received - 1);

	if (!(rx->early & 1)) {
		/* A report means something only after an ACK that it can repeat. */
		rx->since_ack++;
		return rx->reported != rx->received || last || segment == rx->window_last ||
		       rx->since_ack == (rx->gap_reported ? GAP_AGAIN : GAP_FIRST);
	}

	for (; rx->early & 1; rx->early >>= 1)
		rx->received++;
	return had_gap || last || rx->received >= rx->ack_at;
}

/*
 * An ACK for @received and @window_last is about to leave. If a new window is
 * due, it reaches @window segments ahead: 1 to IBA_RMPP_WINDOW.
 */
void iba_rmpp_rx_ack(struct iba_rmpp_rx *rx, u32 window)
{
	u32 old_end = rx->window_last;

	rx->gap_reported = rx->early && rx->reported == rx->received;
	rx->reported = rx->received;
	rx->since_ack = 0;
	if (rx->received < rx->ack_at || iba_rmpp_rx_complete(rx))
		return;

	rx->window_last = max(old_end, rx->received + window);
	if (old_end > rx->received)
		rx->ack_at = old_end;
	else
		rx->ack_at = rx->received + (window < SPLIT_WINDOW ? window : window / 2);
}
