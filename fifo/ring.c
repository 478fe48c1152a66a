// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The credit ring.
 *
 * The senders' state is two counts that only grow: ->claimed, which is also the
 * next position, and ->completed. Their difference is the credit that is out. One
 * exchange takes a credit and a slot together, so it never overshoots.
 *
 * A slot's life, with the four barriers that order it. B is in iba_fifo_get(),
 * which is inline.
 *
 *	sender			receiver		whoever completes
 *	writes the message
 *	A: release slot = word
 *				B: acquire slot
 *				reads the message
 *				slot = 0
 *							C: release completed += n
 *	D: acquire completed
 *	claimed += 1
 *	A: release slot = word
 *
 * In the terms of tools/memory-model/Documentation/explanation.txt:
 *
 * A and B are message passing. B reads from A, so everything before A has
 * propagated to the receiver before anything after B executes.
 *
 * C and D keep the receiver's "slot = 0" from landing on the slot's next word.
 * The caller completes only messages that have been got: in the receiver's own
 * thread, or after hearing from it through something that orders, such as a
 * lock or an ACK on a second ring. Release is A-cumulative, so either way the
 * clearing propagates before C does. A sender claims this slot only if D
 * gave a value that includes C's. It reads that from C or from a later exchange,
 * and since nothing but exchanges writes the count, those form an rmw-sequence
 * that carries C's release. D keeps the following A behind it, so A is
 * coherence-later than the clearing.
 *
 * The receiver cannot see the same word twice: its own clearing comes earlier
 * in program order, at the same address, than its next look at that slot.
 *
 * A refusal must be true as well, though the counts are read one after the other.
 * Each is advanced by a release (G, C), after a look at the other that allowed it,
 * and whoever compares them first acquires the one that it means to advance (E, F).
 * The second is then at least as new as the first needed it to be. If the first
 * has gone stale meanwhile, the ring only looks emptier to a sender, and fuller to
 * whoever completes: their exchange fails, and they look again.
 *
 * "make litmus" puts these claims to the model itself; see kunit/litmus/.
 */
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/preempt.h>
#include <linux/string.h>
#include <iba/fifo.h>

static_assert(BITS_PER_LONG == 64, "iba_gsi needs a 64-bit kernel: a ring's word is one store");

static bool iba_fifo_valid(const u64 *ring, u32 length)
{
	return ring && IS_ALIGNED((uintptr_t)ring, sizeof(*ring)) &&
	       length >= 2 && is_power_of_2(length);
}

/**
 * iba_fifo_init_send() - set up the senders' view, with every credit in hand
 * @send: the view
 * @ring: the senders' mapping of the ring, aligned to 8 bytes; not touched here
 * @length: the number of slots: a power of two, at least 2
 *
 * Send nothing until iba_fifo_init_recv() has cleared the ring.
 *
 * Context: Any context.
 * Return: 0 or -EINVAL.
 */
int iba_fifo_init_send(struct iba_fifo_send *send, u64 *ring, u32 length)
{
	if (!iba_fifo_valid(ring, length))
		return -EINVAL;
	*send = (struct iba_fifo_send){ .ring = ring, .length = length };
	return 0;
}
EXPORT_SYMBOL(iba_fifo_init_send);

/**
 * iba_fifo_init_recv() - set up the receiver's view, and clear the ring
 * @recv: the view
 * @ring: the receiver's mapping of the ring, aligned to 8 bytes
 * @space: the bytes available at @ring
 * @length: the number of slots, as the senders have it
 *
 * Context: Any context.
 * Return: 0, -EINVAL, or -ENOSPC if @length words do not fit in @space.
 */
int iba_fifo_init_recv(struct iba_fifo_recv *recv, u64 *ring, size_t space, u32 length)
{
	if (!iba_fifo_valid(ring, length))
		return -EINVAL;
	if (space / sizeof(*ring) < length)
		return -ENOSPC;
	memset(ring, 0, length * sizeof(*ring));
	*recv = (struct iba_fifo_recv){ .ring = ring, .length = length };
	return 0;
}
EXPORT_SYMBOL(iba_fifo_init_recv);

/**
 * iba_fifo_finalize_send() - part the senders' view from its memory
 * @send: the view, which nobody is using; later messages get -ESHUTDOWN
 *
 * Context: Any context.
 */
void iba_fifo_finalize_send(struct iba_fifo_send *send)
{
	*send = (struct iba_fifo_send){};
}
EXPORT_SYMBOL(iba_fifo_finalize_send);

/**
 * iba_fifo_finalize_recv() - part the receiver's view from its memory
 * @recv: the view, which from now on is empty
 *
 * Context: Any context.
 */
void iba_fifo_finalize_recv(struct iba_fifo_recv *recv)
{
	*recv = (struct iba_fifo_recv){};
}
EXPORT_SYMBOL(iba_fifo_finalize_recv);

/**
 * iba_fifo_set() - take a credit and send a word
 * @send: the senders' view
 * @word: the message, not 0
 *
 * The receiver sees all that was written before this call. Wake it after every
 * success: a sender that was interrupted here hides later words until it goes on.
 *
 * Context: Any context, from any number of senders at once.
 * Return: 0, -EBUSY if every credit is out, -EINVAL for the word 0, or
 * -ESHUTDOWN if the view is finalized.
 */
int iba_fifo_set(struct iba_fifo_send *send, u64 word)
{
	u32 length = send->length;
	s64 claimed, completed;

	if (unlikely(!word))
		return -EINVAL;

	/* Do not be scheduled out between claiming the slot and filling it. */
	preempt_disable();
	do {
		/* E, which pairs with G. */
		claimed = atomic64_read_acquire(&send->claimed);
		/* D, which pairs with C in iba_fifo_complete(). */
		completed = atomic64_read_acquire(&send->completed);
		if (unlikely(claimed - completed >= length)) {
			preempt_enable();
			return length ? -EBUSY : -ESHUTDOWN;
		}
		/* G, which pairs with E. */
	} while (!atomic64_try_cmpxchg_release(&send->claimed, &claimed, claimed + 1));
	/* A, which pairs with B in iba_fifo_get(). */
	smp_store_release(&send->ring[claimed & (length - 1)], word);
	preempt_enable();
	return 0;
}
EXPORT_SYMBOL(iba_fifo_set);

/**
 * iba_fifo_complete() - give credits back to the senders
 * @send: the senders' view
 * @n: how many. The receiver must have got that many words more than were
 *	completed before, which this view has no means to check.
 *
 * Context: Any context, from any number of callers at once.
 * Return: 0, or -EINVAL, with nothing changed, if fewer than @n are outstanding.
 */
int iba_fifo_complete(struct iba_fifo_send *send, u32 n)
{
	s64 completed;

	do {
		/* F, which pairs with C. */
		completed = atomic64_read_acquire(&send->completed);
		if (unlikely(n > atomic64_read(&send->claimed) - completed))
			return -EINVAL;
		/* C, which pairs with D in iba_fifo_set(). */
	} while (!atomic64_try_cmpxchg_release(&send->completed, &completed, completed + n));
	return 0;
}
EXPORT_SYMBOL(iba_fifo_complete);

/**
 * iba_fifo_outstanding() - count the credits that are out
 * @send: the senders' view
 *
 * Context: Any context.
 * Return: the messages set and not yet completed, at some moment in the call.
 */
u32 iba_fifo_outstanding(const struct iba_fifo_send *send)
{
	s64 claimed, completed;

	/* As F, then as E. If ->completed has stayed the same, the two belong together. */
	do {
		completed = atomic64_read_acquire(&send->completed);
		claimed = atomic64_read_acquire(&send->claimed);
	} while (completed != atomic64_read(&send->completed));
	return claimed - completed;
}
EXPORT_SYMBOL(iba_fifo_outstanding);
