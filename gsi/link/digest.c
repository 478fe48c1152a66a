// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Digests, which tell a repeated message from another with the same TID. They are keyed,
 * so that a peer cannot make two messages look alike.
 */
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>

#include "gsi/link/arrival.h"
#include "gsi/link/message.h"

static siphash_key_t key __ro_after_init;

void __init iba_digests_init(void)
{
	get_random_bytes(&key, sizeof(key));
}

/* Goes on from @seed over the bytes of a packet from @skip. */
static u64 bytes_digest(u64 seed, const void *mad, u32 skip, u32 length)
{
	return siphash_2u64(seed, siphash(mad + skip, length - skip, &key), &key);
}

static u64 seed_of(u8 method, u16 attribute, u32 modifier)
{
	return (u64)method << 48 | (u64)attribute << 32 | modifier;
}

/* Of a first segment. The same as iba_message_digest() gives for it, once it is delivered. */
u64 iba_arrival_digest(const struct iba_arrival *arrival)
{
	const struct ib_mad_hdr *mad = &arrival->head.mad;

	return bytes_digest(seed_of(mad->method, be16_to_cpu(mad->attr_id),
				    be32_to_cpu(mad->attr_mod)),
			    arrival->mad, RMPP_GS_HDRSIZE, arrival->length);
}

/* Of the first packet of a message that no consumer is looking at, and of all of it. Sleeps. */
void iba_message_digest(const struct iba_dgrm *message, u64 *first, u64 *whole)
{
	bool reassembled = iba_cb((struct iba_dgrm *)message)->message.reassembled;
	u32 skip = reassembled ? RMPP_GS_HDRSIZE : sizeof(MAD_COMMON);
	const MAD_RMPP *mad = iba_message_mad(message);
	const IBT_DGRM_ELEMENT *segment = &message->element;

	*first = bytes_digest(seed_of(mad->common.mr.AsReg8, mad->common.AttributeID,
				      mad->common.AttributeModifier),
			      mad, skip, GsiDgrmGetRecvMadByteCount(segment));
	*whole = reassembled ? *first ^ mad->RmppHdr.u2.PayloadLen : *first;
	while ((segment = iba_element_next(segment))) {
		*whole = bytes_digest(*whole, GsiDgrmGetRecvMad(segment), skip,
				      GsiDgrmGetRecvMadByteCount(segment));
		cond_resched();
	}
}
