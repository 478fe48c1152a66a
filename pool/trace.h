/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM iba_gsi

#if !defined(_IBA_POOL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _IBA_POOL_TRACE_H

#include <linux/tracepoint.h>

#include "internal.h"

TRACE_DEFINE_ENUM(IBA_GROWTH_EXPLICIT);
TRACE_DEFINE_ENUM(IBA_GROWTH_AS_NEEDED);
TRACE_DEFINE_ENUM(IBA_GROWTH_POLICY);
TRACE_DEFINE_ENUM(IBA_GROWTH_INLINE);

TRACE_EVENT(iba_pool_grow,
	    TP_PROTO(const char *name, u32 added, u32 total, enum iba_pool_growth cause),
	    TP_ARGS(name, added, total, cause),
	    TP_STRUCT__entry(__array(char, name, IBA_POOL_NAME_LEN)
			     __field(u32, added)
			     __field(u32, total)
			     __field(u32, cause)),
	    TP_fast_assign(memcpy(__entry->name, name, IBA_POOL_NAME_LEN);
			   __entry->added = added;
			   __entry->total = total;
			   __entry->cause = cause;),
	    TP_printk("added=%u total=%u cause=%s owner=%s", __entry->added, __entry->total,
		      __print_symbolic(__entry->cause,
				       { IBA_GROWTH_EXPLICIT, "explicit" },
				       { IBA_GROWTH_AS_NEEDED, "as_needed" },
				       { IBA_GROWTH_POLICY, "policy" },
				       { IBA_GROWTH_INLINE, "inline" }),
		      __entry->name)
);

TRACE_EVENT(iba_pool_shrink,
	    TP_PROTO(const char *name, u32 freed, u32 total),
	    TP_ARGS(name, freed, total),
	    TP_STRUCT__entry(__array(char, name, IBA_POOL_NAME_LEN)
			     __field(u32, freed)
			     __field(u32, total)),
	    TP_fast_assign(memcpy(__entry->name, name, IBA_POOL_NAME_LEN);
			   __entry->freed = freed;
			   __entry->total = total;),
	    TP_printk("freed=%u total=%u owner=%s", __entry->freed, __entry->total, __entry->name)
);

#endif /* _IBA_POOL_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH pool
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
