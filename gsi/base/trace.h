/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM iba_gsi

#if !defined(_GSI_BASE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _GSI_BASE_TRACE_H

#include <linux/tracepoint.h>

#include "gsi/base/addr.h"
#include "gsi/base/wire.h"

#define IBA_TRACE_REASON	32

DECLARE_EVENT_CLASS(iba_mad,
		    TP_PROTO(u64 guid, const struct iba_dest *peer, const struct iba_head *hdr,
			     u32 length),
		    TP_ARGS(guid, peer, hdr, length),
		    TP_STRUCT__entry(__field(u64, guid)
				     __field(u64, tid)
				     __array(u8, gid, 16)
				     __field(u32, lid)
				     __field(u32, length)
				     __field(u32, segment)
				     __field(u16, attr_id)
				     __field(u16, status)
				     __field(u8, mgmt_class)
				     __field(u8, method)
				     __field(u8, rmpp_type)),
		    TP_fast_assign(bool rmpp = iba_head_is_rmpp(hdr);

				   __entry->guid = guid;
				   __entry->tid = iba_head_tid(hdr);
				   memcpy(__entry->gid, peer->gid.raw, 16);
				   __entry->lid = peer->lid;
				   __entry->length = length;
				   __entry->segment = rmpp ? iba_head_segment(hdr) : 0;
				   __entry->attr_id = be16_to_cpu(hdr->mad.attr_id);
				   __entry->status = be16_to_cpu(hdr->mad.status);
				   __entry->mgmt_class = hdr->mad.mgmt_class;
				   __entry->method = hdr->mad.method;
				   __entry->rmpp_type = rmpp ? hdr->rmpp.rmpp_type : 0;),
		    TP_printk("port=%016llx lid=%u gid=%pI6c class=0x%02x method=0x%02x attr=0x%04x status=0x%04x tid=%016llx length=%u rmpp_type=%u segment=%u",
			      __entry->guid, __entry->lid, __entry->gid, __entry->mgmt_class,
			      __entry->method, __entry->attr_id, __entry->status, __entry->tid,
			      __entry->length, __entry->rmpp_type, __entry->segment)
);

/* A message was queued. The TID is the consumer's; in the next two it is the wire's. */
DEFINE_EVENT(iba_mad, iba_post,
	     TP_PROTO(u64 guid, const struct iba_dest *peer, const struct iba_head *hdr,
		      u32 length),
	     TP_ARGS(guid, peer, hdr, length)
);

DEFINE_EVENT(iba_mad, iba_receive,
	     TP_PROTO(u64 guid, const struct iba_dest *peer, const struct iba_head *hdr,
		      u32 length),
	     TP_ARGS(guid, peer, hdr, length)
);

/* A segment or a request left again. */
DEFINE_EVENT(iba_mad, iba_retransmit,
	     TP_PROTO(u64 guid, const struct iba_dest *peer, const struct iba_head *hdr,
		      u32 length),
	     TP_ARGS(guid, peer, hdr, length)
);

DECLARE_EVENT_CLASS(iba_loss,
		    TP_PROTO(u64 guid, const struct iba_dest *peer, u64 tid, const char *reason),
		    TP_ARGS(guid, peer, tid, reason),
		    TP_STRUCT__entry(__field(u64, guid)
				     __field(u64, tid)
				     __array(u8, gid, 16)
				     __field(u32, lid)
				     __array(char, reason, IBA_TRACE_REASON)),
		    TP_fast_assign(__entry->guid = guid;
				   __entry->tid = tid;
				   memcpy(__entry->gid, peer->gid.raw, 16);
				   __entry->lid = peer->lid;
				   strscpy_pad(__entry->reason, reason, IBA_TRACE_REASON);),
		    TP_printk("port=%016llx lid=%u gid=%pI6c tid=%016llx reason=%s", __entry->guid,
			      __entry->lid, __entry->gid, __entry->tid, __entry->reason)
);

/* The reason is "response", "query" or "ack". */
DEFINE_EVENT(iba_loss, iba_timeout,
	     TP_PROTO(u64 guid, const struct iba_dest *peer, u64 tid, const char *reason),
	     TP_ARGS(guid, peer, tid, reason)
);

/* The reason is the name of a counter. */
DEFINE_EVENT(iba_loss, iba_drop,
	     TP_PROTO(u64 guid, const struct iba_dest *peer, u64 tid, const char *reason),
	     TP_ARGS(guid, peer, tid, reason)
);

#endif /* _GSI_BASE_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
