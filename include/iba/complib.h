/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The names of OpenSM's component library, for code that is ported from it.
 * The event wheel here is a set of keyed events from <iba/wheel.h>, whose rules
 * about contexts and locks apply. New code should use that header directly.
 */
#ifndef IBA_COMPLIB_H
#define IBA_COMPLIB_H

#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/spinlock.h>
#include <linux/time64.h>
#include <linux/types.h>
#include <iba/wheel.h>

#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif
#ifndef IN
#define IN
#endif
#ifndef OUT
#define OUT
#endif
#ifndef OPTIONAL
#define OPTIONAL
#endif

typedef int boolean_t;
typedef __be16 net16_t;
typedef __be32 net32_t;
typedef __be64 net64_t;

#define cl_hton16(value)	cpu_to_be16(value)
#define cl_hton32(value)	cpu_to_be32(value)
#define cl_hton64(value)	cpu_to_be64(value)
#define cl_ntoh16(value)	be16_to_cpu(value)
#define cl_ntoh32(value)	be32_to_cpu(value)
#define cl_ntoh64(value)	be64_to_cpu(value)
#define CL_HTON16(value)	cpu_to_be16(value)
#define CL_HTON32(value)	cpu_to_be32(value)
#define CL_HTON64(value)	cpu_to_be64(value)
#define CL_NTOH16(value)	be16_to_cpu(value)
#define CL_NTOH32(value)	be32_to_cpu(value)
#define CL_NTOH64(value)	be64_to_cpu(value)

#define PARENT_STRUCT(ptr, type, member)	((type *)((char *)(ptr) - offsetof(type, member)))
#define UNUSED_PARAM(param)			((void)(param))
#define CAST_P2LONG(ptr)			((unsigned long)(ptr))

/* Halts the machine. */
#define cl_panic(fmt, ...)			panic(fmt, ##__VA_ARGS__)

/* From 8 on, these differ from the FSTATUS codes of the same names. */
typedef int cl_status_t;

enum {
	CL_SUCCESS,
	CL_ERROR,
	CL_INVALID_STATE,
	CL_INVALID_OPERATION,
	CL_INVALID_SETTING,
	CL_INVALID_PARAMETER,
	CL_INSUFFICIENT_RESOURCES,
	CL_INSUFFICIENT_MEMORY,
	CL_INVALID_PERMISSION,
	CL_COMPLETED,
	CL_NOT_DONE,
	CL_PENDING,
	CL_TIMEOUT,
	CL_CANCELED,
	CL_REJECT,
	CL_OVERRUN,
	CL_NOT_FOUND,
	CL_UNAVAILABLE,
	CL_BUSY,
	CL_DISCONNECT,
	CL_DUPLICATE,
	CL_STATUS_COUNT
};

static const char *const cl_status_text[CL_STATUS_COUNT] __maybe_unused = {
	[CL_SUCCESS] = "CL_SUCCESS",
	[CL_ERROR] = "CL_ERROR",
	[CL_INVALID_STATE] = "CL_INVALID_STATE",
	[CL_INVALID_OPERATION] = "CL_INVALID_OPERATION",
	[CL_INVALID_SETTING] = "CL_INVALID_SETTING",
	[CL_INVALID_PARAMETER] = "CL_INVALID_PARAMETER",
	[CL_INSUFFICIENT_RESOURCES] = "CL_INSUFFICIENT_RESOURCES",
	[CL_INSUFFICIENT_MEMORY] = "CL_INSUFFICIENT_MEMORY",
	[CL_INVALID_PERMISSION] = "CL_INVALID_PERMISSION",
	[CL_COMPLETED] = "CL_COMPLETED",
	[CL_NOT_DONE] = "CL_NOT_DONE",
	[CL_PENDING] = "CL_PENDING",
	[CL_TIMEOUT] = "CL_TIMEOUT",
	[CL_CANCELED] = "CL_CANCELED",
	[CL_REJECT] = "CL_REJECT",
	[CL_OVERRUN] = "CL_OVERRUN",
	[CL_NOT_FOUND] = "CL_NOT_FOUND",
	[CL_UNAVAILABLE] = "CL_UNAVAILABLE",
	[CL_BUSY] = "CL_BUSY",
	[CL_DISCONNECT] = "CL_DISCONNECT",
	[CL_DUPLICATE] = "CL_DUPLICATE",
};

/**
 * CL_STATUS_MSG() - name a status
 * @status: any value
 *
 * Context: Any context.
 * Return: its name, or "invalid status code".
 */
static inline const char *CL_STATUS_MSG(cl_status_t status)
{
	if (status < 0 || status >= CL_STATUS_COUNT)
		return "invalid status code";
	return cl_status_text[status];
}

typedef enum _cl_state {
	CL_UNINITIALIZED = 1,
	CL_INITIALIZED,
	CL_DESTROYING,
	CL_DESTROYED
} cl_state_t;

/**
 * cl_is_state_valid() - tell whether an object is constructed and not destroyed
 * @state: the object's state
 *
 * Context: Any context.
 * Return: TRUE for CL_UNINITIALIZED and CL_INITIALIZED.
 */
static inline boolean_t cl_is_state_valid(cl_state_t state)
{
	return state == CL_UNINITIALIZED || state == CL_INITIALIZED;
}

/**
 * cl_get_time_stamp() - read the clock that aging times refer to
 *
 * Context: Any context.
 * Return: monotonic microseconds, not the time of day.
 */
static inline u64 cl_get_time_stamp(void)
{
	return iba_wheel_now();
}

/**
 * cl_get_time_stamp_sec() - read the same clock in seconds
 *
 * Context: Any context.
 * Return: monotonic seconds, not the time of day.
 */
static inline u32 cl_get_time_stamp_sec(void)
{
	return div_u64(cl_get_time_stamp(), USEC_PER_SEC);
}

typedef spinlock_t cl_spinlock_t;

/* A macro, so that lockdep gives each caller's lock a class of its own. */
#define cl_spinlock_init(lock)		({ spin_lock_init(lock); CL_SUCCESS; })
#define cl_spinlock_construct(lock)	UNUSED_PARAM(lock)
#define cl_spinlock_acquire(lock)	spin_lock_bh(lock)
#define cl_spinlock_release(lock)	spin_unlock_bh(lock)
#define cl_spinlock_destroy(lock)	UNUSED_PARAM(lock)

typedef iba_keyed_fn cl_pfn_event_aged_cb_t;

typedef struct _cl_event_wheel {
	struct iba_keyed *keyed;	/* NULL unless initialized */
} cl_event_wheel_t;

/**
 * cl_event_wheel_construct() - make a wheel safe to destroy
 * @wheel: the wheel
 *
 * Until it is initialized, it holds no key and refuses to take one.
 *
 * Context: Any context.
 */
static inline void cl_event_wheel_construct(cl_event_wheel_t *wheel)
{
	wheel->keyed = NULL;
}

/**
 * cl_event_wheel_init_ex() - start a wheel whose callbacks run under a lock
 * @wheel: the wheel
 * @lock: the owner's lock, as for iba_keyed_create(), or NULL
 *
 * Context: Process context. Sleeps.
 * Return: CL_SUCCESS, or CL_ERROR without memory.
 */
static inline cl_status_t cl_event_wheel_init_ex(cl_event_wheel_t *wheel, cl_spinlock_t *lock)
{
	wheel->keyed = iba_keyed_create(KBUILD_MODNAME, lock);
	return wheel->keyed ? CL_SUCCESS : CL_ERROR;
}

/**
 * cl_event_wheel_init() - start a wheel
 * @wheel: the wheel
 *
 * Context: Process context. Sleeps.
 * Return: CL_SUCCESS, or CL_ERROR without memory.
 */
static inline cl_status_t cl_event_wheel_init(cl_event_wheel_t *wheel)
{
	return cl_event_wheel_init_ex(wheel, NULL);
}

/**
 * cl_event_wheel_destroy() - drop every event and wait for a running callback
 * @wheel: a wheel that is constructed, initialized or already destroyed
 *
 * Context: Process context. Sleeps.
 */
static inline void cl_event_wheel_destroy(cl_event_wheel_t *wheel)
{
	iba_keyed_destroy(wheel->keyed);
	wheel->keyed = NULL;
}

/**
 * cl_event_wheel_dump() - log the wheel's events, as iba_keyed_dump() does
 * @wheel: the wheel
 *
 * Context: Any context.
 */
static inline void cl_event_wheel_dump(cl_event_wheel_t *wheel)
{
	if (wheel->keyed)
		iba_keyed_dump(wheel->keyed);
}

/**
 * cl_event_wheel_reg() - add or renew an event, as iba_keyed_register() does
 * @wheel: the wheel
 * @key: its key
 * @aging_time_usec: its deadline, on the clock of cl_get_time_stamp()
 * @callback: its callback, or NULL
 * @context: passed to @callback
 *
 * Context: Any context, but a new key needs interrupts on.
 * Return: CL_SUCCESS or CL_ERROR.
 */
static inline cl_status_t cl_event_wheel_reg(cl_event_wheel_t *wheel, u64 key, u64 aging_time_usec,
					     cl_pfn_event_aged_cb_t callback, void *context)
{
	if (!wheel->keyed ||
	    iba_keyed_register(wheel->keyed, key, aging_time_usec, callback, context))
		return CL_ERROR;
	return CL_SUCCESS;
}

/**
 * cl_event_wheel_unreg() - remove an event without calling it back
 * @wheel: the wheel
 * @key: its key, which need not be registered
 *
 * Like iba_keyed_unregister(), it does not wait for a callback that has begun.
 *
 * Context: Any context.
 */
static inline void cl_event_wheel_unreg(cl_event_wheel_t *wheel, u64 key)
{
	if (wheel->keyed)
		iba_keyed_unregister(wheel->keyed, key);
}

/**
 * cl_event_wheel_num_regs() - tell how often a key has been registered
 * @wheel: the wheel
 * @key: the key
 *
 * Context: Any context.
 * Return: its count, or 0 for an absent key.
 */
static inline u32 cl_event_wheel_num_regs(cl_event_wheel_t *wheel, u64 key)
{
	return wheel->keyed ? iba_keyed_count(wheel->keyed, key) : 0;
}

#endif /* IBA_COMPLIB_H */
