/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The event queue: bounded queues of events and of errors, written from any
 * context and read from process context.
 *
 * Reading an event gives its payload's length, or one of:
 *
 *	-EAGAIN		nothing is queued
 *	-EIO		an error is waiting, for iba_eq_read_error(). An event that
 *			waits too comes with the next read, whatever errors remain.
 *	-EMSGSIZE	the buffer is short; the event stays, and its len is filled in
 *	-ESHUTDOWN	the queue is closed
 */
#ifndef IBA_EQ_H
#define IBA_EQ_H

#include <linux/limits.h>
#include <linux/list.h>
#include <linux/types.h>
#include <linux/wait.h>

#define IBA_EQ_DEFAULT_DEPTH	256
#define IBA_EQ_MAX_DEPTH	65536
#define IBA_EQ_MAX_PAYLOAD	4096	/* bytes of one payload or error detail */
#define IBA_EQ_FOREVER		UINT_MAX

struct file;
struct iba_eq;
struct poll_table_struct;

/**
 * struct iba_eq_event - what a reader learns of an event, beside its payload
 * @type: as written
 * @flags: as written
 * @len: the payload's length
 * @lost: how many events the queue has refused since the last one was read
 */
struct iba_eq_event {
	u32 type;
	u32 flags;
	u32 len;
	u32 lost;
};

/**
 * struct iba_eq_error - an error, apart from its detail bytes
 * @source: what reports it; the queue never follows this pointer
 * @context: the context of whatever failed
 * @data: a value whose meaning the source defines
 * @error: a negative errno
 * @provider_error: the source's own code for it
 * @len: set by reading: the detail's length
 * @lost: set by reading: how many errors the queue has refused since the last
 *	one was read
 */
struct iba_eq_error {
	const void *source;
	void *context;
	u64 data;
	int error;
	int provider_error;
	u32 len;
	u32 lost;
};

/**
 * struct iba_eq_poller - a poll object: a source that works when a reader asks
 * @progress: writes whatever has become ready to @eq. It runs in the reader's
 *	task, one at a time for each queue, and may sleep. It must not read or
 *	close a queue, nor add or remove a poll object.
 *
 * Embed it in the source, zeroed but for @progress.
 */
struct iba_eq_poller {
	void (*progress)(struct iba_eq_poller *poller, struct iba_eq *eq);
	/* private: */
	struct iba_eq *eq;
	struct list_head node;
};

struct iba_eq *iba_eq_open(const char *name, u32 depth, wait_queue_head_t *shared_wait);
void iba_eq_close(struct iba_eq *eq);
void iba_eq_get(struct iba_eq *eq);
void iba_eq_put(struct iba_eq *eq);

int iba_eq_write(struct iba_eq *eq, u32 type, u32 flags, const void *payload, size_t len);
int iba_eq_write_error(struct iba_eq *eq, const struct iba_eq_error *error,
		       const void *detail, size_t len);

int iba_eq_read(struct iba_eq *eq, struct iba_eq_event *event, void *payload, size_t size);
int iba_eq_peek(struct iba_eq *eq, struct iba_eq_event *event, void *payload, size_t size);
int iba_eq_read_wait(struct iba_eq *eq, struct iba_eq_event *event, void *payload, size_t size,
		     unsigned int timeout_ms);
int iba_eq_read_error(struct iba_eq *eq, struct iba_eq_error *error, void *detail, size_t size);

bool iba_eq_ready(struct iba_eq *eq);
__poll_t iba_eq_poll(struct iba_eq *eq, struct file *file, struct poll_table_struct *table);

int iba_eq_add_poller(struct iba_eq *eq, struct iba_eq_poller *poller);
int iba_eq_remove_poller(struct iba_eq *eq, struct iba_eq_poller *poller);
int iba_eq_progress(struct iba_eq *eq);
void iba_eq_wake(struct iba_eq *eq);

#endif /* IBA_EQ_H */
