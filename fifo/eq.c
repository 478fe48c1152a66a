// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The event queue: its life, its entries, and waiting for them. */
#include <linux/export.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "eq.h"
#include "internal.h"

union iba_eq_header {
	struct iba_eq_event event;
	struct iba_eq_error error;
};

struct iba_eq_entry {
	struct list_head node;
	union iba_eq_header header;
	u32 len;
	u8 bytes[];
};

static LIST_HEAD(iba_eqs);
static DEFINE_MUTEX(iba_eqs_mutex);

/**
 * iba_eq_open() - make an event queue
 * @name: shown in debugfs; the first 31 bytes are copied
 * @depth: how many events it holds, and how many errors; 0 for IBA_EQ_DEFAULT_DEPTH
 * @shared_wait: NULL, or a wait queue to wake along with this queue's readers,
 *	so that one task can wait on iba_eq_ready() of several queues. It must
 *	last until iba_eq_close() returns.
 *
 * Context: Process context. Sleeps.
 * Return: the queue, with one reference that iba_eq_close() drops; or
 * ERR_PTR(-EINVAL) for a depth over IBA_EQ_MAX_DEPTH, or ERR_PTR(-ENOMEM).
 */
struct iba_eq *iba_eq_open(const char *name, u32 depth, wait_queue_head_t *shared_wait)
{
	struct iba_eq *eq;

	if (depth > IBA_EQ_MAX_DEPTH)
		return ERR_PTR(-EINVAL);
	eq = kzalloc(sizeof(*eq), GFP_KERNEL);
	if (!eq)
		return ERR_PTR(-ENOMEM);

	spin_lock_init(&eq->lock);
	INIT_LIST_HEAD(&eq->events.entries);
	INIT_LIST_HEAD(&eq->errors.entries);
	eq->depth = depth ?: IBA_EQ_DEFAULT_DEPTH;
	init_waitqueue_head(&eq->wait);
	eq->shared_wait = shared_wait;
	mutex_init(&eq->pollers_mutex);
	INIT_LIST_HEAD(&eq->pollers);
	kref_init(&eq->ref);
	strscpy(eq->name, name ?: "unnamed", sizeof(eq->name));

	mutex_lock(&iba_eqs_mutex);
	list_add_tail(&eq->node, &iba_eqs);
	mutex_unlock(&iba_eqs_mutex);
	return eq;
}
EXPORT_SYMBOL(iba_eq_open);

/**
 * iba_eq_get() - take a reference, which keeps every call safe after closing
 * @eq: the queue
 *
 * Context: Any context.
 */
void iba_eq_get(struct iba_eq *eq)
{
	kref_get(&eq->ref);
}
EXPORT_SYMBOL(iba_eq_get);

static void iba_eq_free(struct kref *ref)
{
	kfree(container_of(ref, struct iba_eq, ref));
}

/**
 * iba_eq_put() - drop a reference from iba_eq_get()
 * @eq: the queue, or NULL
 *
 * Context: Any context.
 */
void iba_eq_put(struct iba_eq *eq)
{
	if (eq)
		kref_put(&eq->ref, iba_eq_free);
}
EXPORT_SYMBOL(iba_eq_put);

static void iba_eq_wake_locked(struct iba_eq *eq)
{
	lockdep_assert_held(&eq->lock);

	/* Pairs with iba_eq_read_wait(): a poll object sees what it was woken for. */
	smp_store_release(&eq->wakeups, eq->wakeups + 1);
	wake_up_all(&eq->wait);
	if (eq->shared_wait)
		wake_up_all(eq->shared_wait);
}

/**
 * iba_eq_wake() - have waiting readers run the poll objects again
 * @eq: the queue
 *
 * A poll object's source calls this when it has something to write.
 *
 * Context: Any context.
 */
void iba_eq_wake(struct iba_eq *eq)
{
	unsigned long flags;

	spin_lock_irqsave(&eq->lock, flags);
	if (!eq->closed)
		iba_eq_wake_locked(eq);
	spin_unlock_irqrestore(&eq->lock, flags);
}
EXPORT_SYMBOL(iba_eq_wake);

/* Returns false if it was closed before. */
static bool iba_eq_mark_closed(struct iba_eq *eq)
{
	bool was_open;

	spin_lock_irq(&eq->lock);
	was_open = !eq->closed;
	if (was_open) {
		WRITE_ONCE(eq->closed, true);
		iba_eq_wake_locked(eq);
	}
	spin_unlock_irq(&eq->lock);
	return was_open;
}

static void iba_eq_discard(struct iba_eq_lane *lane)
{
	struct iba_eq_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &lane->entries, node)
		kfree(entry);
}

/**
 * iba_eq_close() - shut a queue, and drop the reference from iba_eq_open()
 * @eq: the queue, or NULL. Closing it again through another reference does nothing.
 *
 * Wakes blocked readers, removes the poll objects and discards what is queued.
 * Reads and writes then give -ESHUTDOWN. Whoever may still make a call needs a
 * reference.
 *
 * Context: Process context. Sleeps.
 */
void iba_eq_close(struct iba_eq *eq)
{
	bool was_open;

	if (IS_ERR_OR_NULL(eq) || iba_eq_lock_pollers(eq))
		return;
	was_open = iba_eq_mark_closed(eq);
	iba_eq_detach_pollers(eq);
	mutex_unlock(&eq->pollers_mutex);
	if (!was_open)
		return;

	mutex_lock(&iba_eqs_mutex);
	list_del(&eq->node);
	mutex_unlock(&iba_eqs_mutex);

	/* Nobody looks at the entries of a closed queue. */
	iba_eq_discard(&eq->events);
	iba_eq_discard(&eq->errors);
	iba_eq_put(eq);
}
EXPORT_SYMBOL(iba_eq_close);

static int iba_eq_lose(struct iba_eq_lane *lane, int err)
{
	lane->lost++;
	if (lane->lost_untold < U32_MAX)
		lane->lost_untold++;
	return err;
}

static int iba_eq_append(struct iba_eq *eq, struct iba_eq_lane *lane,
			 const union iba_eq_header *header, const void *bytes, size_t len)
{
	struct iba_eq_entry *entry;

	lockdep_assert_held(&eq->lock);

	if (eq->closed)
		return -ESHUTDOWN;
	if (lane->queued == eq->depth)
		return iba_eq_lose(lane, -ENOSPC);
	entry = kmalloc(struct_size(entry, bytes, len), GFP_ATOMIC | __GFP_NOWARN);
	if (!entry)
		return iba_eq_lose(lane, -ENOMEM);

	entry->header = *header;
	entry->len = len;
	if (len)
		memcpy(entry->bytes, bytes, len);
	list_add_tail(&entry->node, &lane->entries);
	lane->queued++;
	lane->written++;
	iba_eq_wake_locked(eq);
	return 0;
}

static int iba_eq_submit(struct iba_eq *eq, struct iba_eq_lane *lane,
			 const union iba_eq_header *header, const void *bytes, size_t len)
{
	unsigned long flags;
	int err;

	if (len > IBA_EQ_MAX_PAYLOAD)
		return -EMSGSIZE;
	if (len && !bytes)
		return -EINVAL;

	spin_lock_irqsave(&eq->lock, flags);
	err = iba_eq_append(eq, lane, header, bytes, len);
	spin_unlock_irqrestore(&eq->lock, flags);
	return err;
}

/**
 * iba_eq_write() - queue an event and wake the readers
 * @eq: the queue
 * @type: what it is, in the writer's and reader's own terms
 * @flags: likewise
 * @payload: bytes to copy; may be NULL if @len is 0
 * @len: their number, at most IBA_EQ_MAX_PAYLOAD
 *
 * Context: Any context.
 * Return: 0; -ENOSPC if the queue is full or -ENOMEM, both of which the reader
 * sees as a lost event; -ESHUTDOWN, -EMSGSIZE or -EINVAL.
 */
int iba_eq_write(struct iba_eq *eq, u32 type, u32 flags, const void *payload, size_t len)
{
	union iba_eq_header header = { .event = { .type = type, .flags = flags, .len = len } };

	return iba_eq_submit(eq, &eq->events, &header, payload, len);
}
EXPORT_SYMBOL(iba_eq_write);

/**
 * iba_eq_write_error() - queue an error and wake the readers
 * @eq: the queue
 * @error: the error to copy; its len and lost are ignored
 * @detail: bytes to copy; may be NULL if @len is 0
 * @len: their number, at most IBA_EQ_MAX_PAYLOAD
 *
 * Context: Any context.
 * Return: as iba_eq_write().
 */
int iba_eq_write_error(struct iba_eq *eq, const struct iba_eq_error *error,
		       const void *detail, size_t len)
{
	union iba_eq_header header;

	if (!error)
		return -EINVAL;
	header.error = *error;
	header.error.len = len;
	return iba_eq_submit(eq, &eq->errors, &header, detail, len);
}
EXPORT_SYMBOL(iba_eq_write_error);

/* Copy out a lane's first entry and, unless peeking, remove it. */
static int iba_eq_take(struct iba_eq *eq, struct iba_eq_lane *lane, union iba_eq_header *header,
		       void *bytes, size_t size, bool peek)
{
	struct iba_eq_entry *entry;
	int len;

	lockdep_assert_held(&eq->lock);

	if (eq->closed)
		return -ESHUTDOWN;
	/* Errors and events take turns, so that no flood of one hides the other. */
	if (lane == &eq->events && eq->errors.queued && !(eq->error_told && lane->queued)) {
		eq->error_told |= !peek;
		return -EIO;
	}
	if (!lane->queued)
		return -EAGAIN;

	entry = list_first_entry(&lane->entries, struct iba_eq_entry, node);
	*header = entry->header;
	if (lane == &eq->events)
		header->event.lost = lane->lost_untold;
	else
		header->error.lost = lane->lost_untold;
	len = entry->len;
	if (len > size)
		return -EMSGSIZE;
	if (len)
		memcpy(bytes, entry->bytes, len);

	if (!peek) {
		list_del(&entry->node);
		kfree(entry);
		lane->queued--;
		lane->lost_untold = 0;
		eq->error_told = lane == &eq->errors && (eq->errors.queued || eq->events.queued);
	}
	return len;
}

static int iba_eq_fetch(struct iba_eq *eq, struct iba_eq_lane *lane, void *out, size_t out_size,
			void *bytes, size_t size, bool peek)
{
	union iba_eq_header header;
	int ret;

	if (!out || (size && !bytes))
		return -EINVAL;
	ret = iba_eq_progress(eq);
	if (ret)
		return ret;

	spin_lock_irq(&eq->lock);
	ret = iba_eq_take(eq, lane, &header, bytes, size, peek);
	spin_unlock_irq(&eq->lock);
	if (ret >= 0 || ret == -EMSGSIZE)
		memcpy(out, &header, out_size);
	return ret;
}

/**
 * iba_eq_read() - run the poll objects, then take the oldest event if there is one
 * @eq: the queue
 * @event: filled in on success, and on -EMSGSIZE
 * @payload: where to copy its payload; may be NULL if @size is 0
 * @size: the room there
 *
 * Context: Process context. Sleeps only for the poll objects.
 * Return: the payload's length; -EAGAIN if there is no event; -EIO if an error
 * is waiting, but not twice in a row while an event is; -EMSGSIZE if @size is
 * short, and then the event stays; -ESHUTDOWN; -EINVAL; or -EDEADLK from a poll object.
 */
int iba_eq_read(struct iba_eq *eq, struct iba_eq_event *event, void *payload, size_t size)
{
	return iba_eq_fetch(eq, &eq->events, event, sizeof(*event), payload, size, false);
}
EXPORT_SYMBOL(iba_eq_read);

/**
 * iba_eq_peek() - read an event, but leave it queued
 * @eq: the queue
 * @event: filled in on success, and on -EMSGSIZE
 * @payload: where to copy its payload; may be NULL if @size is 0
 * @size: the room there
 *
 * Context: Process context. Sleeps only for the poll objects.
 * Return: as iba_eq_read().
 */
int iba_eq_peek(struct iba_eq *eq, struct iba_eq_event *event, void *payload, size_t size)
{
	return iba_eq_fetch(eq, &eq->events, event, sizeof(*event), payload, size, true);
}
EXPORT_SYMBOL(iba_eq_peek);

/**
 * iba_eq_read_error() - run the poll objects, then take the oldest error
 * @eq: the queue
 * @error: filled in on success, and on -EMSGSIZE
 * @detail: where to copy its detail bytes; may be NULL if @size is 0
 * @size: the room there
 *
 * Context: Process context. Sleeps only for the poll objects.
 * Return: the detail's length; -EAGAIN if there is no error; otherwise as
 * iba_eq_read(), but never -EIO.
 */
int iba_eq_read_error(struct iba_eq *eq, struct iba_eq_error *error, void *detail, size_t size)
{
	return iba_eq_fetch(eq, &eq->errors, error, sizeof(*error), detail, size, false);
}
EXPORT_SYMBOL(iba_eq_read_error);

/* A reader that suspend wants is frozen here, whatever locks of its own it holds. */
static void iba_eq_sleep(struct iba_eq *eq, unsigned long seen, long timeout)
{
	DEFINE_WAIT(wait);

	prepare_to_wait(&eq->wait, &wait, TASK_INTERRUPTIBLE | TASK_FREEZABLE_UNSAFE);
	if (READ_ONCE(eq->wakeups) == seen)
		schedule_timeout(timeout);
	finish_wait(&eq->wait, &wait);
}

/**
 * iba_eq_read_wait() - read an event, waiting for one if need be
 * @eq: the queue
 * @event: filled in on success, and on -EMSGSIZE
 * @payload: where to copy its payload; may be NULL if @size is 0
 * @size: the room there
 * @timeout_ms: how long to wait at most, or IBA_EQ_FOREVER
 *
 * Context: Process context. Sleeps, interruptibly.
 * Return: as iba_eq_read(), with -ETIMEDOUT, or -ERESTARTSYS for a signal, in
 * place of -EAGAIN.
 */
int iba_eq_read_wait(struct iba_eq *eq, struct iba_eq_event *event, void *payload, size_t size,
		     unsigned int timeout_ms)
{
	/* The present jiffy is partly gone, so add one. */
	unsigned long end = jiffies + msecs_to_jiffies(timeout_ms) + !!timeout_ms;
	unsigned long seen;
	long left;
	int ret;

	iba_eq_get(eq);
	do {
		/*
		 * Pairs with iba_eq_wake_locked(). The count is sampled before
		 * looking, so whatever the look misses changes it afterwards.
		 */
		seen = smp_load_acquire(&eq->wakeups);
		ret = iba_eq_read(eq, event, payload, size);
		if (ret != -EAGAIN)
			break;
		left = end - jiffies;
		if (left <= 0)
			ret = -ETIMEDOUT;
		else if (signal_pending(current))
			ret = -ERESTARTSYS;
		else
			iba_eq_sleep(eq, seen, left);
		cond_resched();
	} while (ret == -EAGAIN);
	iba_eq_put(eq);
	return ret;
}
EXPORT_SYMBOL(iba_eq_read_wait);

static __poll_t iba_eq_mask(struct iba_eq *eq)
{
	unsigned long flags;
	__poll_t mask = 0;

	spin_lock_irqsave(&eq->lock, flags);
	if (eq->closed)
		mask = EPOLLHUP;
	else if (eq->errors.queued)
		mask = EPOLLIN | EPOLLRDNORM | EPOLLERR;
	else if (eq->events.queued)
		mask = EPOLLIN | EPOLLRDNORM;
	spin_unlock_irqrestore(&eq->lock, flags);
	return mask;
}

/**
 * iba_eq_ready() - tell whether a read has something to report
 * @eq: the queue
 *
 * Made for the condition of a wait_event() on a shared wait queue. It does not
 * run the poll objects.
 *
 * Context: Any context.
 * Return: true if an event or an error is queued, or the queue is closed.
 */
bool iba_eq_ready(struct iba_eq *eq)
{
	return iba_eq_mask(eq) != 0;
}
EXPORT_SYMBOL(iba_eq_ready);

/**
 * iba_eq_poll() - do the work of a file's poll method
 * @eq: the queue, on which the file holds a reference until its release
 * @file: the method's first argument
 * @table: its second
 *
 * Context: Process context. Sleeps only for the poll objects.
 * Return: EPOLLIN and EPOLLRDNORM if there is something to read, with EPOLLERR
 * if it is an error; EPOLLHUP if the queue is closed; else 0.
 */
__poll_t iba_eq_poll(struct iba_eq *eq, struct file *file, struct poll_table_struct *table)
{
	poll_wait(file, &eq->wait, table);
	iba_eq_progress(eq);
	return iba_eq_mask(eq);
}
EXPORT_SYMBOL(iba_eq_poll);

static void iba_eq_show_lane(struct seq_file *m, const char *what, const struct iba_eq_lane *lane)
{
	seq_printf(m, " %s: queued %u written %lu lost %lu", what, lane->queued, lane->written,
		   lane->lost);
}

int iba_eqs_show(struct seq_file *m, void *unused)
{
	struct iba_eq *eq;

	mutex_lock(&iba_eqs_mutex);
	list_for_each_entry(eq, &iba_eqs, node) {
		seq_printf(m, "%*pE: depth %u references %u", (int)strlen(eq->name), eq->name,
			   eq->depth, kref_read(&eq->ref));
		spin_lock_irq(&eq->lock);
		iba_eq_show_lane(m, "events", &eq->events);
		iba_eq_show_lane(m, "errors", &eq->errors);
		spin_unlock_irq(&eq->lock);
		seq_putc(m, '\n');
	}
	mutex_unlock(&iba_eqs_mutex);
	return 0;
}
