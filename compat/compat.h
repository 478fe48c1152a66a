/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Every difference between kernels. The code is written for the newest, and
 * this file, which is included before any other, fills in what an older one
 * lacks. compat/probes/name.c decides HAVE_NAME.
 */
#if !defined(IBA_COMPAT_H) && !defined(IBA_PROBING)
#define IBA_COMPAT_H

#include <compat/probes.h>

/*
 * Every message starts with its module's name. No file says so itself, since
 * OFED's forced header has defined pr_fmt() before a file's first line.
 */
#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#ifndef HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, fn, clock, mode)		\
	do {						\
		struct hrtimer *__timer = (timer);	\
							\
		hrtimer_init(__timer, clock, mode);	\
		__timer->function = (fn);		\
	} while (0)
#endif

#ifndef HAVE_RB_FIND
#include <compat/rbtree.h>
#endif

#ifndef HAVE_TASK_FREEZABLE
#include <compat/freezer.h>
#endif

#ifndef HAVE_USLEEP_RANGE_STATE
#include <linux/hrtimer.h>
#include <linux/sched.h>

static inline void usleep_range_state(unsigned long min, unsigned long max, unsigned int state)
{
	ktime_t end = ktime_add_us(ktime_get(), min);

	do
		set_current_state(state);
	while (schedule_hrtimeout_range(&end, (max - min) * NSEC_PER_USEC, HRTIMER_MODE_ABS));
}
#endif

#ifndef HAVE_CANCEL_MAD_BY_BUF
#include <rdma/ib_mad.h>
#define ib_cancel_mad(buf)					\
	do {							\
		struct ib_mad_send_buf *__buf = (buf);		\
								\
		ib_cancel_mad(__buf->mad_agent, __buf);		\
	} while (0)
#endif

#ifndef HAVE_PORT_IMMUTABLE_READ
#define ib_port_immutable_read(device, num) (&(device)->port_data[num].immutable)
#endif

#ifndef HAVE_WQ_PERCPU
#define WQ_PERCPU 0
#endif

/* A kernel without the flag does not merge a cache that has a region for user copies. */
#ifdef HAVE_SLAB_NO_MERGE
#define IBA_COMPAT_UNMERGED_CACHE(name, size, align) \
	kmem_cache_create(name, size, align, SLAB_NO_MERGE, NULL)
#else
#define IBA_COMPAT_UNMERGED_CACHE(name, size, align) \
	kmem_cache_create_usercopy(name, size, align, 0, 0, 1, NULL)
#endif

/* compat/ofed.mk sets this for MLNX_OFED and DOCA. */
#ifndef IBA_COMPAT_OFED
#define IBA_COMPAT_OFED 0
#endif

/* The type that the last argument of a driver's create_cq() points to. */
#ifdef HAVE_CREATE_CQ_BUNDLE
#define IBA_COMPAT_CQ_ATTRS struct uverbs_attr_bundle
#else
#define IBA_COMPAT_CQ_ATTRS struct ib_udata
#endif

/* The argument that a driver's reg_user_mr() may have before its last. */
#ifdef HAVE_IB_DMAH
#define IBA_COMPAT_DMAH struct ib_dmah *dmah,
#else
#define IBA_COMPAT_DMAH
#endif

#endif /* IBA_COMPAT_H */
