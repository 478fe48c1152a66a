/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The wheel's data structure. It has no lock and reads no clock: what it does
 * depends only on the times that it is given.
 *
 * Read a time as digits in base 64. A timer's level is the highest digit in
 * which its deadline differs from ->base, and its slot is that digit's value.
 * So slots, taken by level and then by index, cover ever later ranges of time,
 * and ->base can move up to any point in the first occupied one without
 * misplacing a timer in another. The timers of that one slot are then sorted
 * again: each is due, or drops to a lower level. A slot may hold millions, so
 * they wait in ->unsorted and are dealt with a few at a time.
 */
#ifndef IBA_WHEEL_SLOTS_H
#define IBA_WHEEL_SLOTS_H

#include <linux/bitops.h>
#include <linux/kernel.h>
#include <iba/wheel.h>

#define IBA_SLOT_BITS		6
#define IBA_SLOTS_PER_LEVEL	BIT(IBA_SLOT_BITS)
#define IBA_SLOT_LEVELS		DIV_ROUND_UP(64, IBA_SLOT_BITS)
#define IBA_SLOTS		(IBA_SLOT_LEVELS * IBA_SLOTS_PER_LEVEL)

/* Timers that one step may move, which bounds its time with interrupts off. */
#define IBA_SLOT_STEP_MOVES	16

struct iba_slot {
	struct hlist_head timers;
	u64 earliest;		/* no timer here is earlier; removal does not raise it */
};

/* All zeroes is an empty wheel at time 0. */
struct iba_slots {
	u64 base;		/* at most ->now, and before every deadline in a slot */
	u64 now;		/* the latest time given */
	unsigned long count;
	struct hlist_head unsorted;
	DECLARE_BITMAP(used, IBA_SLOTS);	/* clear: the slot is empty */
	struct iba_slot slot[IBA_SLOTS];
};

static inline unsigned int iba_slots_level(const struct iba_slots *slots, u64 deadline)
{
	return (fls64(deadline ^ slots->base) - 1U) / IBA_SLOT_BITS;
}

static inline unsigned int iba_slots_index(unsigned int level, u64 deadline)
{
	return level * IBA_SLOTS_PER_LEVEL +
	       (deadline >> (level * IBA_SLOT_BITS)) % IBA_SLOTS_PER_LEVEL;
}

static inline void iba_slots_file(struct iba_slots *slots, struct iba_timer *timer)
{
	u64 deadline = timer->deadline;
	unsigned int index = iba_slots_index(iba_slots_level(slots, deadline), deadline);
	struct iba_slot *slot = &slots->slot[index];

	if (hlist_empty(&slot->timers)) {
		__set_bit(index, slots->used);
		slot->earliest = deadline;
	} else {
		slot->earliest = min(slot->earliest, deadline);
	}
	hlist_add_head(&timer->node, &slot->timers);
}

/*
 * Give a pending timer a deadline that belongs to the same slot as its old one.
 * That spares its neighbours in the list, each of which may be a cache miss. If
 * it waits in ->unsorted instead, it will be filed by the new deadline.
 */
static inline bool iba_slots_adjust(struct iba_slots *slots, struct iba_timer *timer, u64 deadline)
{
	unsigned int level = iba_slots_level(slots, deadline);
	struct iba_slot *slot = &slots->slot[iba_slots_index(level, deadline)];

	if ((timer->deadline ^ deadline) >> (level * IBA_SLOT_BITS))
		return false;
	timer->deadline = deadline;
	slot->earliest = min(slot->earliest, deadline);
	return true;
}

/*
 * Add a timer, or move one that is pending, and tell which it was. A deadline
 * already seen to be past goes behind everything that is due, so that a timer
 * which keeps asking for the past cannot starve the rest.
 */
static __always_inline bool iba_slots_add(struct iba_slots *slots, struct iba_timer *timer,
					  u64 deadline)
{
	bool pending = iba_timer_pending(timer);

	deadline = max(deadline, slots->now + 1);
	if (pending && iba_slots_adjust(slots, timer, deadline))
		return true;

	/* A timer that only moves must look pending throughout. */
	if (pending)
		__hlist_del(&timer->node);
	else
		slots->count++;
	timer->deadline = deadline;
	iba_slots_file(slots, timer);
	return pending;
}

static inline bool iba_slots_remove(struct iba_slots *slots, struct iba_timer *timer)
{
	if (!iba_timer_pending(timer))
		return false;
	__hlist_del(&timer->node);
	WRITE_ONCE(timer->node.pprev, NULL);
	slots->count--;
	return true;
}

/* Removal does not know its slot, so emptied ones are noticed here. */
static inline struct iba_slot *iba_slots_first(struct iba_slots *slots)
{
	unsigned int index;

	for_each_set_bit(index, slots->used, IBA_SLOTS) {
		if (!hlist_empty(&slots->slot[index].timers))
			return &slots->slot[index];
		__clear_bit(index, slots->used);
	}
	return NULL;
}

/* When a step next has work: no later than any deadline, or U64_MAX. */
static inline u64 iba_slots_next(struct iba_slots *slots)
{
	struct iba_slot *first;

	if (!hlist_empty(&slots->unsorted))
		return slots->base;
	first = iba_slots_first(slots);
	return first ? first->earliest : U64_MAX;
}

/*
 * Bring ->base as near to @now as is possible without sorting. After a quiet
 * spell, new timers would otherwise all land in one coarse slot.
 */
static inline void iba_slots_catch_up(struct iba_slots *slots, u64 now)
{
	struct iba_slot *first = iba_slots_first(slots);
	unsigned int level;

	slots->now = now;
	if (!hlist_empty(&slots->unsorted))
		return;
	if (first) {
		level = (first - slots->slot) / IBA_SLOTS_PER_LEVEL;
		now = min(now, round_down(first->earliest, BIT_ULL(level * IBA_SLOT_BITS)) - 1);
	}
	slots->base = now;
}

/*
 * Do a bounded piece of the work that is due at @now, which never decreases.
 * Timers come out in order of deadline. NULL means that none came out this
 * time; iba_slots_next() tells whether to step again.
 */
static inline struct iba_timer *iba_slots_step(struct iba_slots *slots, u64 now)
{
	unsigned int moves = IBA_SLOT_STEP_MOVES;
	struct iba_timer *timer;
	struct iba_slot *first;

	slots->now = now;
	while (moves--) {
		if (hlist_empty(&slots->unsorted)) {
			first = iba_slots_first(slots);
			if (!first || first->earliest > now)
				break;
			slots->base = first->earliest;
			hlist_move_list(&first->timers, &slots->unsorted);
		}
		timer = hlist_entry(slots->unsorted.first, struct iba_timer, node);
		if (timer->deadline <= slots->base) {
			iba_slots_remove(slots, timer);
			return timer;
		}
		__hlist_del(&timer->node);
		iba_slots_file(slots, timer);
	}
	return NULL;
}

#endif /* IBA_WHEEL_SLOTS_H */
