/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The credit ring: 64-bit words from many senders to one receiver, through
 * memory that the caller supplies.
 *
 * The two views share nothing but that memory, and may map it at different
 * addresses. Senders never read it: they know that a slot is free because its
 * credit has come back through iba_fifo_complete().
 */
#ifndef IBA_FIFO_H
#define IBA_FIFO_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/types.h>

/* The top bit tells a SEND from an ACK. The word 0 marks an empty slot. */
#define IBA_FIFO_SEND		BIT_ULL(63)
#define IBA_FIFO_DATA_MASK	(IBA_FIFO_SEND - 1)

/**
 * struct iba_fifo_send - the senders' view of a ring
 */
struct iba_fifo_send {
	/* private: */
	atomic64_t claimed;
	atomic64_t completed;
	u64 *ring;
	u32 length;
};

/**
 * struct iba_fifo_recv - the receiver's view of a ring
 */
struct iba_fifo_recv {
	/* private: */
	u64 *ring;
	u32 length;
	u32 next;
};

int iba_fifo_init_send(struct iba_fifo_send *send, u64 *ring, u32 length);
int iba_fifo_init_recv(struct iba_fifo_recv *recv, u64 *ring, size_t space, u32 length);
void iba_fifo_finalize_send(struct iba_fifo_send *send);
void iba_fifo_finalize_recv(struct iba_fifo_recv *recv);
int iba_fifo_set(struct iba_fifo_send *send, u64 word);
int iba_fifo_complete(struct iba_fifo_send *send, u32 n);
u32 iba_fifo_outstanding(const struct iba_fifo_send *send);

/**
 * iba_fifo_get() - take the next word, without waiting
 * @recv: the receiver's view
 *
 * The word's credit stays out until iba_fifo_complete().
 *
 * Context: Any context, one caller at a time.
 * Return: the word, or 0 if there is none.
 */
static inline u64 iba_fifo_get(struct iba_fifo_recv *recv)
{
	u64 *slot, word;

	if (unlikely(!recv->ring))
		return 0;
	slot = &recv->ring[recv->next];
	/* B, which pairs with A in iba_fifo_set(). fifo/ring.c has the argument. */
	word = smp_load_acquire(slot);
	if (word) {
		WRITE_ONCE(*slot, 0);
		recv->next = (recv->next + 1) & (recv->length - 1);
	}
	return word;
}

/**
 * iba_fifo_word_send() - make a SEND word
 * @data: its 63 bits of data; the top bit is ignored
 *
 * Context: Any context.
 * Return: the word.
 */
static inline u64 iba_fifo_word_send(u64 data)
{
	return data | IBA_FIFO_SEND;
}

/**
 * iba_fifo_word_ack() - make an ACK word
 * @data: its 63 bits of data, not all zero; the top bit is ignored
 *
 * Context: Any context.
 * Return: the word.
 */
static inline u64 iba_fifo_word_ack(u64 data)
{
	return data & IBA_FIFO_DATA_MASK;
}

/**
 * iba_fifo_word_is_send() - tell a SEND from an ACK
 * @word: a word from iba_fifo_get()
 *
 * Context: Any context.
 * Return: true for a SEND.
 */
static inline bool iba_fifo_word_is_send(u64 word)
{
	return word & IBA_FIFO_SEND;
}

/**
 * iba_fifo_word_data() - take the data out of a word
 * @word: a SEND or an ACK
 *
 * Context: Any context.
 * Return: its 63 bits of data.
 */
static inline u64 iba_fifo_word_data(u64 word)
{
	return word & IBA_FIFO_DATA_MASK;
}

/**
 * iba_fifo_word_from_ptr() - make a SEND word that carries a pointer
 * @ptr: the pointer, aligned to at least 2 bytes
 *
 * Kernel addresses use the top bit, so the bottom one is given up instead.
 *
 * Context: Any context.
 * Return: the word.
 */
static inline u64 iba_fifo_word_from_ptr(void *ptr)
{
	return iba_fifo_word_send((uintptr_t)ptr >> 1);
}

/**
 * iba_fifo_word_to_ptr() - undo iba_fifo_word_from_ptr()
 * @word: the word
 *
 * Context: Any context.
 * Return: the pointer, or NULL for the empty word.
 */
static inline void *iba_fifo_word_to_ptr(u64 word)
{
	return (void *)(uintptr_t)(word << 1);
}

#endif /* IBA_FIFO_H */
