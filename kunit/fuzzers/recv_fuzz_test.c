// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A fuzzer for the receive path.
 *
 * Random bytes would get no further than the first check. So it holds several
 * proper conversations with node 0 at once, following what the node sends, and
 * spoils a share of their packets. Timers and workers run for real, so a seed
 * repeats a run closely but not exactly.
 *
 * A packet goes to QP1 or to the node's own queue pair. No ib_mad stands before
 * that one, so it also gets packets that are no MAD at all.
 */
#include <linux/jhash.h>
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <rdma/ib_cache.h>

#include "kunit/support/debugfs.h"
#include "kunit/support/fuzz.h"
#include "kunit/support/rig.h"
#include "kunit/support/stranger.h"
#include "recv_fuzz.h"

#define TALKS		10
#define MAX_SEGMENTS	80
#define ROLES		(GSI_REGISTER_RESPONDER | GSI_REGISTER_TRAP_PROCESSOR | \
			 GSI_REGISTER_REPORT_PROCESSOR)
/* The attribute of each STOP and ABORT. Any reply would repeat it. */
#define UNANSWERABLE	0xdead
#define GID_LID		0x200
/* More first segments than are sent in the life of any one conversation. */
#define OPENINGS	4096

static const struct iba_rig_consumer_config consumers[] = {
	{ MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION, .sar = true },
	{ MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION, .sar = true },
	{ MCLASS_SUBN_ADM, IB_SUBN_ADM_CLASS_VERSION },
	{ IBA_RIG_VENDOR, .sar = true },
	{ MCLASS_DEV_MGT, .sar = true },
	{ IBA_RIG_VENDOR + 1 },
	{ MCLASS_BM },
};

static const u8 methods[] = { MMTHD_GET, MMTHD_SET, MMTHD_SEND, SUBN_ADM_GETTABLE };

/* The last is for Omni-Path only. */
static const u32 peers[] = { 0x309, 0x30a, 0xbfff, PEER_BY_GID | 1, PEER_BY_GID | 2, 0x12345 };

struct setting {
	const char *name;
	bool opa;
	bool tight;
	bool from_qp1;
};

static const struct setting settings[] = {
	{ "InfiniBand" },
	{ "Omni-Path", .opa = true },
	{ "InfiniBand, tight limits", .tight = true },
	{ "Omni-Path, tight limits", .opa = true, .tight = true },
	{ "InfiniBand, own_qp=0", .from_qp1 = true },
	{ "Omni-Path, tight limits, own_qp=0", .opa = true, .tight = true, .from_qp1 = true },
};

/**
 * struct heard - what node 0 has sent in a conversation
 * @tid: on the wire
 * @method: of its message, or 0 before that has begun
 * @own_qp: that left from a queue pair of its own
 * @sent: its highest segment
 * @acked: its highest ACK
 * @window_last: the highest segment that it has invited
 * @refused: it has sent a STOP or ABORT
 */
struct heard {
	u64 tid;
	u8 method;
	bool own_qp;
	u32 sent;
	u32 acked;
	u32 window_last;
	bool refused;
};

/**
 * struct talk - a conversation: node 0's message, the peer's, or first one and then the other
 * @consumer: node 0's side
 * @peer: the other side
 * @serial: in the AttributeModifier of all its packets
 * @tid: the consumer's, or that of the peer's own message
 * @query: its ID, if it is one
 * @opa: it uses base version 0x80
 * @own_qp: the peer's packets go to node 0's own queue pair
 * @ours: the method of node 0's message, or 0
 * @ours_total: the segments of that, or 0 if it is plain
 * @acked: how many of them the peer has acknowledged
 * @theirs: the method of the peer's message, or 0
 * @theirs_total: the segments of that, or 0 if it is plain
 * @last_payload: of the last of them
 * @announced: the PayloadLength in the first of them, unless it is the last too
 * @stride: their AttributeOffset, should they be an SA table
 * @next: the one to send
 * @turns: left before it is dropped
 * @odds: one of this many packets is spoilt; 0 for none
 * @heard: guarded by the fuzzer's lock, like @serial
 */
struct talk {
	struct iba_rig_consumer *consumer;
	u32 peer;
	u32 serial;
	u64 tid;
	u32 query;
	bool opa;
	bool own_qp;
	u8 ours;
	u32 ours_total;
	u32 acked;
	u8 theirs;
	u32 theirs_total;
	u32 last_payload;
	u32 announced;
	u16 stride;
	u32 next;
	u32 turns;
	u32 odds;
	struct heard heard;
};

/* A first segment that the peers have sent. */
struct opening {
	__be64 tid;
	u32 digest;
	__be16 attr_id;
};

/* A request that left only after its conversation had been dropped. */
struct straggler {
	struct ib_mad_hdr hdr;
	u32 peer;
	bool own_qp;
};

struct fuzzer {
	struct iba_fuzz fuzz;
	struct stranger stranger;
	struct inspector inspector;
	const struct setting *setting;
	struct iba_rig_consumer *consumers[ARRAY_SIZE(consumers)];
	union ib_gid gid;
	spinlock_t lock; /* see struct talk */
	struct talk talks[TALKS];
	DECLARE_KFIFO(stragglers, struct straggler, 64);
	struct opening openings[OPENINGS];
	u32 nr_openings;
	u32 serial;
	u32 packets;
	u32 to_own_qp;
	u32 no_mads;
	u32 spoilt;
	u32 posts;
	u32 queries;
	atomic_t outcomes;
	atomic_t forbidden;
	DECLARE_BITMAP(statuses, 256);
};

static u32 below(struct fuzzer *f, u32 limit)
{
	return iba_fuzz_below(&f->fuzz, limit);
}

static void hear(struct heard *heard, const struct iba_softhca_packet *wire)
{
	const struct ib_rmpp_mad *mad = wire->data;
	u8 type = stranger_type(wire);

	if (type == RMPP_TYPE_ACK) {
		heard->acked = max(heard->acked, be32_to_cpu(mad->rmpp_hdr.seg_num));
		heard->window_last = max(heard->window_last,
					 be32_to_cpu(mad->rmpp_hdr.paylen_newwin));
	} else if (type > RMPP_TYPE_ACK) {
		heard->refused = true;
	} else if (!mad->mad_hdr.status) {
		heard->tid = be64_to_cpu(mad->mad_hdr.tid);
		heard->method = mad->mad_hdr.method;
		heard->own_qp = wire->src_qp != 1;
		if (type == RMPP_TYPE_DATA)
			heard->sent = max(heard->sent, be32_to_cpu(mad->rmpp_hdr.seg_num));
	}
}

static void watch(struct stranger *stranger, const struct iba_softhca_packet *wire)
{
	struct fuzzer *f = container_of(stranger, struct fuzzer, stranger);
	const struct ib_mad_hdr *hdr = wire->data;
	const struct straggler straggler = {
		.hdr = *hdr,
		.peer = wire->has_grh ? PEER_BY_GID | wire->grh.dgid.raw[15] : wire->dlid,
		.own_qp = wire->src_qp != 1,
	};
	bool known = false;
	struct talk *talk;

	/* ib_mad refuses a request that nobody owns with its own bytes, or just its header. */
	if (hdr->attr_id == cpu_to_be16(UNANSWERABLE) &&
	    !(hdr->status && (stranger_type(wire) || wire->len < RMPP_GS_HDRSIZE)))
		atomic_inc(&f->forbidden);
	spin_lock(&f->lock);
	for (talk = f->talks; talk < f->talks + TALKS; talk++) {
		if (talk->serial == be32_to_cpu(hdr->attr_mod) / 2) {
			hear(&talk->heard, wire);
			known = true;
		}
	}
	if (!known && !ib_response_mad(hdr) && hdr->method != MMTHD_SEND &&
	    stranger_type(wire) <= RMPP_TYPE_DATA)
		kfifo_put(&f->stragglers, straggler);
	spin_unlock(&f->lock);
}

static FSTATUS on_receive(struct iba_rig_consumer *consumer, IBT_DGRM_ELEMENT *list,
			  const struct iba_rig_message *message)
{
	struct fuzzer *f = consumer->config.priv;

	inspect(&f->inspector, consumer, list);
	if (MAD_IS_RESPONSE(message))
		inspect_response(&f->inspector, list);
	return message->common.AttributeModifier / 2 % 3 ? FCOMPLETED : FREJECT;
}

static FSTATUS on_outcome(void *context, FSTATUS status, IBT_DGRM_ELEMENT *response)
{
	struct iba_rig_consumer *consumer = context;
	struct fuzzer *f = consumer->config.priv;

	KUNIT_EXPECT_EQ(f->fuzz.test, status == FSUCCESS, !!response);
	if (response)
		inspect(&f->inspector, consumer, response);
	atomic_inc(&f->outcomes);
	return FCOMPLETED;
}

static u32 pick_peer(struct fuzzer *f)
{
	return peers[below(f, ARRAY_SIZE(peers) - !f->setting->opa)];
}

static u32 mad_size(const struct talk *talk)
{
	return talk->opa ? STL_MAD_BLOCK_SIZE : IB_MAD_BLOCK_SIZE;
}

/* Has the consumer send its message. */
static void talk_post(struct fuzzer *f, struct talk *talk, bool as_query)
{
	const struct iba_gsi_query_attr attr = { sizeof(attr), 1 + below(f, 200), below(f, 3) };
	struct iba_rig_consumer *consumer = talk->consumer;
	u32 room = mad_size(talk) - consumer->class.data_offset;
	IBT_DGRM_ELEMENT *dgrm;

	dgrm = iba_rig_dgrm_get(consumer, &(struct iba_rig_mad){
		.tid = talk->tid,
		.dlid = talk->peer & PEER_BY_GID ? GID_LID : talk->peer,
		.method = talk->ours,
		.seed = talk->serial * 2,
		.opa = talk->opa,
		.rmpp = talk->ours_total,
		.length = talk->ours_total ? talk->ours_total * room - talk->serial % room : 0,
	});
	if (!dgrm)
		return;
	dgrm->GlobalRoute = !!(talk->peer & PEER_BY_GID);
	dgrm->GRHInfo.DestGID.AsReg64s.H = be64_to_cpu(f->gid.global.subnet_prefix);
	dgrm->GRHInfo.DestGID.AsReg64s.L = (u8)talk->peer;

	if (as_query) {
		IBA_RIG_ASSERT_OK(f->fuzz.test,
				  iba_gsi_query_start(consumer->service, dgrm, &attr, on_outcome,
						      consumer, &talk->query));
		iba_gsi_dgrm_pool_put(dgrm);
		f->queries++;
	} else {
		IBA_RIG_ASSERT_OK(f->fuzz.test, iba_gsi_post_send(consumer->service, dgrm));
		f->posts++;
	}
}

static u32 pick_total(struct fuzzer *f, const struct talk *talk, u32 most)
{
	if (!ib_is_mad_class_rmpp(talk->consumer->class.mgmt_class))
		return 0;
	if (iba_fuzz_one_in(&f->fuzz, 25))
		return 1 + below(f, most);
	return min(most, iba_fuzz_pick(&f->fuzz, 0, 0, 1, 2, 3, 1 + below(f, 8), 1 + below(f, 8)));
}

static u8 response_to(u8 request)
{
	return request == MMTHD_SET ? MMTHD_GET_RESP : request | IB_MGMT_METHOD_RESP;
}

static void talk_begin(struct fuzzer *f, struct talk *talk)
{
	struct iba_rig_consumer *consumer = f->consumers[below(f, ARRAY_SIZE(consumers))];
	u8 request = iba_fuzz_pick(&f->fuzz, MMTHD_GET, MMTHD_SET, SUBN_ADM_GETTABLE, MMTHD_REPORT);
	u8 response = response_to(request);
	u32 header = consumer->class.data_offset - RMPP_GS_HDRSIZE, kind = below(f, 8);

	spin_lock_irq(&f->lock);
	*talk = (struct talk){ .serial = ++f->serial, .heard.window_last = 1 };
	spin_unlock_irq(&f->lock);
	talk->consumer = consumer;
	talk->peer = pick_peer(f);
	talk->opa = f->setting->opa && below(f, 3);
	talk->odds = iba_fuzz_pick(&f->fuzz, 0, 20, 6, 3);
	talk->next = 1;
	talk->stride = iba_fuzz_wild(&f->fuzz, 4);
	talk->theirs_total = pick_total(f, talk, MAX_SEGMENTS);
	talk->last_payload = header + below(f, mad_size(talk) - RMPP_GS_HDRSIZE - header + 1);
	if (talk->theirs_total && below(f, 2))
		talk->announced = (talk->theirs_total - 1) * (mad_size(talk) - RMPP_GS_HDRSIZE) +
				  talk->last_payload;
	if (consumer->config.sar)
		talk->ours_total = pick_total(f, talk, SZ_16K / mad_size(talk));
	talk->turns = 8 + 2 * (talk->ours_total + talk->theirs_total);

	if (kind < 3) {
		/* Few TIDs, so that peers share them. */
		talk->tid = f->serial / 8;
		talk->own_qp = !below(f, 3);
		talk->theirs = kind ? request : iba_fuzz_pick(&f->fuzz, MMTHD_SEND, MMTHD_TRAP);
		return;
	}
	talk->tid = (u64)talk->peer << 32 | talk->serial * 2 | iba_fuzz_one_in(&f->fuzz, 4);
	clear_bit(talk->serial % SERIALS, f->inspector.answered);
	if (kind == 3) {
		talk->ours = below(f, 2) ? response : MMTHD_SEND;
	} else {
		talk->ours = request;
		talk->theirs = response;
	}
	talk_post(f, talk, kind > 5);
}

static void set_source(struct fuzzer *f, u32 peer)
{
	struct iba_softhca_packet *wire = &f->stranger.packet.wire;

	wire->has_grh = peer & PEER_BY_GID;
	wire->slid = wire->has_grh ? GID_LID : peer;
	wire->grh.dgid = f->gid;
	wire->grh.sgid.global.subnet_prefix = f->gid.global.subnet_prefix;
	wire->grh.sgid.global.interface_id = cpu_to_be64((u8)peer);
}

/* A repeated segment has the same bytes, or it would be taken for another message. */
static void packet_fill(struct fuzzer *f, const struct talk *talk, u32 segment)
{
	struct stranger_packet *packet = &f->stranger.packet;

	memset(packet->mad.data, 1 + (talk->serial + segment) % U8_MAX,
	       sizeof(packet->bytes) - IB_MGMT_VENDOR_HDR);
	*(__be16 *)&packet->bytes[44] = cpu_to_be16(talk->stride);
}

static void packet_begin(struct fuzzer *f, const struct talk *talk, u8 method, u64 tid)
{
	struct stranger_packet *packet = &f->stranger.packet;

	stranger_begin(&f->stranger, &talk->consumer->class, 0, method, tid);
	set_source(f, talk->peer);
	packet->wire.dest_qp = talk->own_qp ? f->stranger.node.own_qp : 1;
	packet->wire.len = mad_size(talk);
	packet->mad.mad_hdr.base_version = talk->opa ? STL_BASE_VERSION : IB_BASE_VERSION;
	packet->mad.mad_hdr.attr_mod = cpu_to_be32(talk->serial * 2);
	packet_fill(f, talk, 0);
}

static void packet_redirect(struct fuzzer *f, const struct talk *talk)
{
	struct stranger_packet *packet = &f->stranger.packet;
	u8 *attribute = packet->bytes + talk->consumer->class.data_offset;
	struct ib_class_port_info info = { .redirect_lid = cpu_to_be16(pick_peer(f)) };

	packet->mad.mad_hdr.status = cpu_to_be16(MAD_STATUS_REDIRECT_REQD);
	packet->mad.mad_hdr.attr_id = IB_MGMT_CLASSPORTINFO_ATTR_ID;
	memcpy(attribute, &info, sizeof(info));
	while (below(f, 2))
		attribute[below(f, offsetof(struct ib_class_port_info, trap_gid))] = below(f, 256);
}

/* Changes one thing. Returns false if the packet may now not reach the same consumer. */
static bool spoil(struct fuzzer *f, const struct talk *talk)
{
	struct stranger_packet *packet = &f->stranger.packet;
	struct ib_rmpp_hdr *rmpp = &packet->mad.rmpp_hdr;
	struct ib_mad_hdr *hdr = &packet->mad.mad_hdr;
	struct iba_fuzz *fuzz = &f->fuzz;
	u32 value;

	switch (below(f, 21)) {
	case 0 ... 2:
		rmpp->seg_num = cpu_to_be32(iba_fuzz_wild(fuzz, be32_to_cpu(rmpp->seg_num)));
		return true;
	case 3 ... 4:
		value = below(f, 2) ? be32_to_cpu(rmpp->paylen_newwin) :
				      mad_size(talk) - RMPP_GS_HDRSIZE;
		rmpp->paylen_newwin = cpu_to_be32(iba_fuzz_wild(fuzz, value));
		return true;
	case 5 ... 6:
		rmpp->rmpp_rtime_flags ^= BIT(below(f, 4));
		return true;
	case 7 ... 8:
		rmpp->rmpp_type = below(f, 6);
		return true;
	case 9:
		*(below(f, 2) ? &rmpp->rmpp_version : &rmpp->rmpp_status) = iba_fuzz_wild(fuzz, 1);
		return true;
	case 10:
		value = iba_fuzz_pick(fuzz, MAD_STATUS_BUSY, MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB,
				      below(f, U16_MAX));
		hdr->status = cpu_to_be16(value);
		return true;
	case 11:
		packet_redirect(f, talk);
		return true;
	case 12:
		packet->wire.len = 1 + below(f, iba_fuzz_pick(fuzz, 64, packet->wire.len));
		break;
	case 13:
		set_source(f, pick_peer(f));
		break;
	case 14:
		set_source(f, iba_fuzz_wild(fuzz, 0xc000) & (f->setting->opa ? 0xffffff : U16_MAX));
		packet->wire.sl = below(f, 16);
		packet->wire.src_qp = below(f, 4);
		break;
	case 15:
		hdr->method = iba_fuzz_pick(fuzz, hdr->method ^ IB_MGMT_METHOD_RESP,
					    MMTHD_TRAP_REPRESS, SUBN_ADM_GETTABLE_RESP,
					    below(f, 256));
		break;
	case 16:
		hdr->tid ^= cpu_to_be64(BIT_ULL(below(f, 3) + 32 * below(f, 2)));
		break;
	case 17 ... 18:
		packet->wire.dest_qp ^= f->stranger.node.own_qp ^ 1;
		return true;
	case 19:
		if (below(f, 2))
			hdr->base_version = iba_fuzz_pick(fuzz, 0, 2, STL_BASE_VERSION,
							  below(f, 256));
		else
			hdr->mgmt_class = iba_fuzz_pick(fuzz, 0, IB_MGMT_CLASS_SUBN_LID_ROUTED,
							IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
							below(f, 256));
		break;
	default:
		if (f->setting->opa && below(f, 2))
			hdr->base_version ^= IB_BASE_VERSION ^ STL_BASE_VERSION;
		else if (below(f, 2))
			hdr->mgmt_class = consumers[below(f, ARRAY_SIZE(consumers))].mgmt_class;
		else if (below(f, 2))
			hdr->class_version ^= 3;
		else
			hdr->attr_mod ^= cpu_to_be32(1);
	}
	return false;
}

static void blame(struct fuzzer *f, const char *what)
{
	const struct stranger_packet *packet = &f->stranger.packet;

	KUNIT_FAIL(f->fuzz.test, "%s: packet %u, %u bytes from LID %#x: %40phN; reply %36phN",
		   what, f->packets, packet->wire.len, packet->wire.slid, packet->bytes,
		   &f->stranger.reply);
}

static bool version_is_known(const struct fuzzer *f)
{
	u8 version = f->stranger.packet.mad.mad_hdr.base_version;

	return version == IB_BASE_VERSION || (f->setting->opa && version == STL_BASE_VERSION);
}

static bool class_is_general(const struct fuzzer *f)
{
	u8 mgmt_class = f->stranger.packet.mad.mad_hdr.mgmt_class;

	return mgmt_class > IB_MGMT_CLASS_SUBN_LID_ROUTED &&
	       mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool packet_is_mad(const struct fuzzer *f)
{
	const struct stranger_packet *packet = &f->stranger.packet;

	return version_is_known(f) && class_is_general(f) &&
	       packet->wire.len >= (f->setting->opa ? sizeof(MAD_COMMON) : IB_MAD_BLOCK_SIZE);
}

static bool packet_opens(const struct stranger_packet *packet)
{
	return stranger_type(&packet->wire) == RMPP_TYPE_DATA &&
	       packet->mad.rmpp_hdr.seg_num == cpu_to_be32(1);
}

static struct opening opening_of(const struct stranger_packet *packet)
{
	const u32 from = offsetof(struct ib_vendor_mad, rmpp_hdr.paylen_newwin);

	return (struct opening){
		.tid = packet->mad.mad_hdr.tid,
		.digest = jhash(packet->bytes + from, max(packet->wire.len, from) - from,
				packet->mad.mad_hdr.base_version),
		.attr_id = packet->mad.mad_hdr.attr_id,
	};
}

/* Whether the packet is a segment that cannot belong to some message begun under its TID. */
static bool packet_clashes(const struct fuzzer *f)
{
	const struct stranger_packet *packet = &f->stranger.packet;
	const struct opening its = opening_of(packet), *other;

	if (stranger_type(&packet->wire) != RMPP_TYPE_DATA || header_is_bad(&packet->mad.rmpp_hdr))
		return false;
	for (other = f->openings; other < f->openings + min(f->nr_openings, OPENINGS); other++)
		if (other->tid == its.tid &&
		    (other->attr_id != its.attr_id ||
		     (packet_opens(packet) && other->digest != its.digest)))
			return true;
	return false;
}

/* It must be counted, and get no further. */
static void packet_send_no_mad(struct fuzzer *f)
{
	u64 before = iba_rig_counted(f->stranger.rig, "drop_short");

	f->no_mads++;
	if (stranger_send(&f->stranger) ||
	    iba_rig_counted(f->stranger.rig, "drop_short") != before + 1)
		blame(f, "taken for a MAD");
}

/* Spoils the packet or not, sends it, and judges what comes back. */
static void packet_send(struct fuzzer *f, const struct talk *talk, u32 odds)
{
	struct stranger_packet *packet = &f->stranger.packet;
	const struct ib_rmpp_hdr *rmpp = &packet->mad.rmpp_hdr;
	const struct ib_rmpp_hdr *reply = &f->stranger.reply.rmpp_hdr;
	bool heeded = talk->consumer->config.sar && !ib_response_mad(&packet->mad.mad_hdr), final;
	u32 replies;

	for (; iba_fuzz_one_in(&f->fuzz, odds); odds = 3, f->spoilt++)
		heeded &= spoil(f, talk);
	final = stranger_type(&packet->wire) == RMPP_TYPE_STOP ||
		stranger_type(&packet->wire) == RMPP_TYPE_ABORT;
	if (final)
		packet->mad.mad_hdr.attr_id = cpu_to_be16(UNANSWERABLE);
	*(struct stamp *)&packet->bytes[STAMP_OFFSET] = (struct stamp){
		.tid = packet->mad.mad_hdr.tid,
		.peer = packet->wire.has_grh ? PEER_BY_GID | packet->wire.grh.sgid.raw[15] :
					       packet->wire.slid,
		.segment = be32_to_cpu(rmpp->seg_num),
		.payload_length = be32_to_cpu(rmpp->paylen_newwin),
	};

	/* On QP1 these would only have ib_mad fill the log. */
	if (!version_is_known(f) || !class_is_general(f) || packet->mad.mad_hdr.mgmt_class >= 0x50)
		packet->wire.dest_qp = f->stranger.node.own_qp;

	f->packets++;
	f->to_own_qp += packet->wire.dest_qp != 1;
	if (packet->wire.dest_qp != 1 && !packet_is_mad(f)) {
		packet_send_no_mad(f);
		return;
	}
	if (packet_opens(packet))
		f->openings[f->nr_openings++ % OPENINGS] = opening_of(packet);
	replies = stranger_send(&f->stranger);
	if (replies > !final || atomic_read(&f->forbidden))
		blame(f, "too many replies");
	else if (replies && reply->rmpp_type == RMPP_TYPE_ABORT &&
		 !abort_is_fair(rmpp, reply->rmpp_status) &&
		 !(reply->rmpp_status == RMPP_STATUS_UNSPECIFIED && packet_clashes(f)))
		blame(f, "the wrong ABORT");
	else if (heeded && !final && (rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE) &&
		 header_is_bad(rmpp) && !(replies && reply->rmpp_type == RMPP_TYPE_ABORT))
		blame(f, "no ABORT");
	if (replies)
		__set_bit(reply->rmpp_status, f->statuses);
}

static void talk_acknowledge(struct fuzzer *f, struct talk *talk, const struct heard *heard)
{
	talk->acked = below(f, 4) ? heard->sent : talk->acked;
	packet_begin(f, talk, talk->ours ^ IB_MGMT_METHOD_RESP, heard->tid);
	stranger_rmpp(&f->stranger, RMPP_TYPE_ACK, 0, talk->acked, talk->acked + below(f, 12));
	packet_send(f, talk, talk->odds);
}

/* Returns false once the peer's message is through. */
static bool talk_send(struct fuzzer *f, struct talk *talk, const struct heard *heard)
{
	u32 total = talk->theirs_total, segment;

	packet_begin(f, talk, talk->theirs, talk->ours ? heard->tid : talk->tid);
	if (total) {
		if (talk->next > min(total, heard->window_last))
			talk->next = min(heard->acked + 1, total);
		/* Now and then a segment overtakes a few, or is lost. */
		segment = below(f, 8) ? talk->next++ : min(talk->next + below(f, 4), total);
		talk->next += iba_fuzz_one_in(&f->fuzz, 30);
		packet_fill(f, talk, segment);
		stranger_segment(&f->stranger, segment, segment == total ? talk->last_payload : 0);
		if (segment == 1 && total > 1)
			f->stranger.packet.mad.rmpp_hdr.paylen_newwin =
				cpu_to_be32(talk->announced);
		if (talk->opa && segment == total)
			f->stranger.packet.wire.len = RMPP_GS_HDRSIZE + talk->last_payload;
	}
	packet_send(f, talk, talk->odds);
	return heard->acked < total && (talk->consumer->config.sar || below(f, 2));
}

/* Mostly a STOP or ABORT, so that the port does not fill with what has been left half done. */
static void talk_end(struct fuzzer *f, struct talk *talk, const struct heard *heard)
{
	bool ours = talk->ours && (!talk->theirs || talk->acked < talk->ours_total);

	if (talk->query && below(f, 2))
		iba_gsi_query_cancel(talk->consumer->service, talk->query);
	if ((talk->ours_total || talk->theirs_total) &&
	    (talk->turns ? !below(f, 3) : below(f, 50))) {
		packet_begin(f, talk, ours ? talk->ours ^ IB_MGMT_METHOD_RESP : talk->theirs,
			     talk->ours ? heard->tid : talk->tid);
		stranger_rmpp(&f->stranger, RMPP_TYPE_STOP + below(f, 2), 0, 0, 0);
		packet_send(f, talk, 8);
	}
	talk_begin(f, talk);
}

static void talk_turn(struct fuzzer *f, struct talk *talk)
{
	struct heard heard;
	bool more = false;

	spin_lock_irq(&f->lock);
	heard = talk->heard;
	spin_unlock_irq(&f->lock);

	if (talk->ours)
		talk->own_qp = heard.own_qp;
	if (talk->ours && (talk->tid & TID_REPOSTED) && !talk->query && !below(f, 6))
		talk_post(f, talk, false);
	if (talk->ours && !heard.method) {
		more = true;
	} else if (heard.sent && (talk->acked < talk->ours_total ? below(f, 20) : !below(f, 8))) {
		talk_acknowledge(f, talk, &heard);
		more = true;
	} else if (talk->theirs) {
		more = talk_send(f, talk, &heard);
	}
	/* One that is over goes on for a while, with packets that are late or repeated. */
	if (!--talk->turns || ((!more || heard.refused) && below(f, 3)))
		talk_end(f, talk, &heard);
}

/* Otherwise the peers would fall silent, and hardly any later request would leave. */
static void answer_stragglers(struct fuzzer *f)
{
	struct straggler it;
	unsigned int i;

	while (kfifo_out_spinlocked(&f->stragglers, &it, 1, &f->lock)) {
		struct talk talk = {
			.peer = it.peer,
			.opa = it.hdr.base_version == STL_BASE_VERSION,
			.own_qp = it.own_qp,
		};

		for (i = 0; i < ARRAY_SIZE(consumers); i++)
			if (consumers[i].mgmt_class == it.hdr.mgmt_class)
				talk.consumer = f->consumers[i];
		packet_begin(f, &talk, response_to(it.hdr.method), be64_to_cpu(it.hdr.tid));
		packet_send(f, &talk, 0);
	}
}

static void fuzzer_set_up(struct fuzzer *f, struct kunit *test)
{
	const struct iba_softhca_node_config node = {
		.link = f->setting->opa ? IBA_SOFTHCA_OPA : IBA_SOFTHCA_IB,
	};
	struct iba_rig *rig = iba_rig_create(test, 1, &node);
	unsigned int i;

	f->inspector.test = test;
	f->inspector.max_message_bytes = f->setting->tight ? SZ_16K : SZ_32M;
	iba_set_param(test, "response_timeout_ms", 300);
	if (f->setting->tight) {
		iba_set_param(test, "max_message_bytes", SZ_16K);
		iba_set_param(test, "max_recv_bytes", SZ_32K);
		iba_set_param(test, "max_reassemblies", 8);
	}
	for (i = 0; i < ARRAY_SIZE(consumers); i++) {
		struct iba_rig_consumer_config config = consumers[i];

		memcpy(config.methods, methods, sizeof(methods));
		config.flags = ROLES;
		config.buffer_size = SZ_16K;
		config.elements = 32;
		config.on_receive = on_receive;
		config.priv = f;
		f->consumers[i] = iba_rig_consumer_create(rig, &config);
	}

	KUNIT_ASSERT_EQ(test, rdma_query_gid(iba_softhca_device(rig->fabric, 0), 1, 0, &f->gid), 0);
	spin_lock_init(&f->lock);
	INIT_KFIFO(f->stragglers);
	stranger_init(&f->stranger, rig);
	iba_set_param(test, "own_qp", !f->setting->from_qp1);
	f->stranger.watch = watch;
	f->stranger.alone = true;
	stranger_listen(&f->stranger);
	for (i = 0; i < ARRAY_SIZE(peers) - !f->setting->opa; i++) {
		stranger_begin(&f->stranger, &f->consumers[0]->class, 0, MMTHD_GET, 0);
		set_source(f, peers[i]);
		stranger_introduce(&f->stranger);
	}
	f->stranger.signals = 0;
}

/* Whatever was under way has ended once, and left nothing behind. */
static void fuzzer_wind_up(struct fuzzer *f, struct kunit *test)
{
	struct stranger *stranger = &f->stranger;
	unsigned int i, completions = 0;

	for (i = 0; i < ARRAY_SIZE(consumers); i++) {
		IBA_RIG_ASSERT_OK(test, iba_rig_deregister(f->consumers[i]));
		completions += atomic_read(&f->consumers[i]->completions);
	}
	KUNIT_EXPECT_EQ(test, completions, f->posts);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->outcomes), f->queries);
	KUNIT_EXPECT_EQ(test, atomic_read(&f->forbidden), 0);
	KUNIT_EXPECT_EQ(test, iba_port_has(stranger->rig, PORT_REASSEMBLIES), 0);
	for (i = PORT_POSTED; i <= PORT_CONTROL; i++)
		KUNIT_EXPECT_TRUE(test, iba_test_wait(!iba_port_has(stranger->rig, i)));
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_queue_pairs_idle(test)));
	KUNIT_EXPECT_EQ(test, iba_rig_counted(stranger->rig, "qp_fallbacks"), 0);
	KUNIT_EXPECT_TRUE(test, iba_test_wait(iba_recv_datagrams(test, POOL_FREE) ==
					      iba_recv_datagrams(test, POOL_TOTAL)));
}

static void conversations(struct kunit *test)
{
	struct fuzzer *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, f);
	f->setting = test->param_value;
	fuzzer_set_up(f, test);
	iba_fuzz_init(&f->fuzz, test, ARRAY_SIZE(settings));
	for (i = 0; i < TALKS; i++)
		talk_begin(f, &f->talks[i]);
	while (iba_fuzz_more(&f->fuzz, 2000)) {
		talk_turn(f, &f->talks[below(f, TALKS)]);
		answer_stragglers(f);
	}

	KUNIT_EXPECT_LE(test, f->stranger.signals, f->packets);
	fuzzer_wind_up(f, test);
	kunit_info(test, "figure: %u packets with %u faults; %u to the own queue pair, %u of them no MAD; %u messages, %u in segments, %u responses; statuses %*pbl\n",
		   f->packets, f->spoilt, f->to_own_qp, f->no_mads,
		   atomic_read(&f->inspector.messages),
		   atomic_read(&f->inspector.reassembled), atomic_read(&f->inspector.responses),
		   256, f->statuses);
	/* It did get past the first checks. */
	KUNIT_EXPECT_GT(test, atomic_read(&f->inspector.reassembled), 0);
	KUNIT_EXPECT_GT(test, atomic_read(&f->inspector.responses), 0);
	KUNIT_EXPECT_GT(test, f->no_mads, 0);
	KUNIT_EXPECT_GE(test, bitmap_weight(f->statuses, 256), 4);
}

KUNIT_ARRAY_PARAM_DESC(setting, settings, name);

static struct kunit_case recv_fuzz_cases[] = {
	KUNIT_CASE_PARAM_ATTR(conversations, setting_gen_params, { .speed = KUNIT_SPEED_SLOW }),
	{}
};

static struct kunit_suite recv_fuzz_suite = {
	.name = "recv_fuzz",
	.test_cases = recv_fuzz_cases,
};

kunit_test_suite(recv_fuzz_suite);

MODULE_DESCRIPTION("Fuzzer for the receive path of iba_gsi");
MODULE_LICENSE("Dual BSD/GPL");
