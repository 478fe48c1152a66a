// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RMPP sender.
 *
 * ACKs are cumulative, so losses are repaired one for each round trip, as in
 * TCP's NewReno. Only what is missing is sent again: both Linux and this module
 * keep the segments that come after a gap.
 */
#include <linux/minmax.h>

#include <iba/ib_mad.h>

#include "gsi/rmpp/rmpp.h"

void iba_rmpp_tx_init(struct iba_rmpp_tx *tx, u32 total)
{
	*tx = (struct iba_rmpp_tx){ .total = total, .window_last = 1 };
}

/* The segment to send now, or 0. */
u32 iba_rmpp_tx_next(const struct iba_rmpp_tx *tx)
{
	if (tx->resend)
		return tx->acked + 1;
	if (tx->probe)
		return tx->acked;
	return tx->sent < min(tx->window_last, tx->total) ? tx->sent + 1 : 0;
}

/* That segment has left. */
void iba_rmpp_tx_advance(struct iba_rmpp_tx *tx)
{
	if (tx->resend)
		tx->resend = false;
	else if (tx->probe)
		tx->probe = false;
	else
		tx->sent++;
}

/* Returns 0, or the status to abort with. */
u8 iba_rmpp_tx_ack(struct iba_rmpp_tx *tx, u32 segment, u32 window_last)
{
	if (window_last < segment)
		return RMPP_STATUS_NEW_WL_TOO_SMALL;
	if (segment > tx->sent)
		return RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG;
	/* An ACK that was overtaken is harmless, and so is its smaller window. */
	if (segment < tx->acked)
		return 0;

	if (segment > tx->acked) {
		tx->acked = segment;
		tx->resend = segment < tx->recover;
		tx->probing &= tx->resend;
		tx->probe = tx->probing;
	} else if (segment && segment < tx->sent && segment > tx->recover &&
		   window_last <= tx->window_last) {
		/*
		 * The same ACK again reports a gap. At @recover it may only answer a
		 * needless repeat, and acting on it would repeat every later window too.
		 */
		tx->recover = tx->sent;
		tx->resend = true;
	}
	tx->window_last = max(tx->window_last, window_last);
	return 0;
}

/* No ACK has come in time. With nothing unacknowledged, the window is shut. */
void iba_rmpp_tx_timeout(struct iba_rmpp_tx *tx)
{
	tx->recover = tx->sent;
	tx->resend = tx->acked < tx->sent;
	tx->probing = tx->acked;
	tx->probe = tx->probing;
}
