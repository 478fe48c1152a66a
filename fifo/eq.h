/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The event queue itself, private to fifo/.
 *
 * Lock order: ->pollers_mutex, ->lock, the wait queues' locks. Wake-ups happen
 * under ->lock, so that none can touch the shared wait queue after closing.
 */
#ifndef IBA_FIFO_EQ_H
#define IBA_FIFO_EQ_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <iba/eq.h>

/* The events, or the errors. */
struct iba_eq_lane {
	struct list_head entries;
	u32 queued;
	u32 lost_untold;
	unsigned long lost;
	unsigned long written;
};

struct iba_eq {
	spinlock_t lock;		/* guards the members down to ->closed */
	struct iba_eq_lane events;
	struct iba_eq_lane errors;
	unsigned long wakeups;		/* changes whenever a reader should look again */
	bool error_told;		/* since the last event was taken, so the next is due */
	bool closed;

	u32 depth;
	wait_queue_head_t wait;
	wait_queue_head_t *shared_wait;

	struct mutex pollers_mutex;	/* guards ->pollers, and is held while they run */
	struct list_head pollers;
	struct task_struct *progressing;

	struct kref ref;
	struct list_head node;
	char name[32];
};

int iba_eq_lock_pollers(struct iba_eq *eq);
void iba_eq_detach_pollers(struct iba_eq *eq);

#endif /* IBA_FIFO_EQ_H */
