/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A round-trip estimate and its retransmission timeout (RTO), as in RFC 6298.
 */
#ifndef _GSI_SCHED_RTT_H
#define _GSI_SCHED_RTT_H

#include <linux/kernel.h>
#include <linux/time64.h>

/* Longer than a healthy agent takes, yet 2,000 credits then ask 100,000 dead LIDs a second. */
#define IBA_RTO_FIRST_US	(20 * USEC_PER_MSEC)
/* Both ends run in workers, so a shorter wait would mostly measure their schedulers. */
#define IBA_RTO_MIN_US		(2 * USEC_PER_MSEC)
/* A peer that comes back is found within a default query's try, with a probe to spare. */
#define IBA_RTO_MAX_US		(500 * USEC_PER_MSEC)

/**
 * struct iba_rtt - in microseconds
 * @mean8: eight times the smoothed time; 0 before the first sample
 * @deviation4: four times its smoothed deviation
 */
struct iba_rtt {
	u32 mean8;
	u32 deviation4;
};

static inline void iba_rtt_sample(struct iba_rtt *rtt, u64 us)
{
	s32 sample = clamp_t(u64, us, 1, IBA_RTO_MAX_US), error = sample - rtt->mean8 / 8;

	if (!rtt->mean8) {
		*rtt = (struct iba_rtt){ .mean8 = sample * 8, .deviation4 = sample * 2 };
		return;
	}
	rtt->mean8 += error;
	rtt->deviation4 += abs(error) - rtt->deviation4 / 4;
}

/* The RTO, doubled @backoff times. */
static inline u32 iba_rtt_timeout(const struct iba_rtt *rtt, u8 backoff)
{
	u32 mean = rtt->mean8 / 8;
	/* A steady link has no deviation, yet needs some margin. */
	u64 rto = rtt->mean8 ? max_t(u32, mean + max(rtt->deviation4, mean / 2), IBA_RTO_MIN_US) :
			       IBA_RTO_FIRST_US;

	return min_t(u64, rto << backoff, IBA_RTO_MAX_US);
}

/* The backoff after one more timeout. It stops growing when the RTO does. */
static inline u8 iba_rtt_back_off(const struct iba_rtt *rtt, u8 backoff)
{
	return backoff + (iba_rtt_timeout(rtt, backoff) < IBA_RTO_MAX_US);
}

#endif /* _GSI_SCHED_RTT_H */
