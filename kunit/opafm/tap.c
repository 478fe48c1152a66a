// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Noting the packets of one exchange, and losing one of its segments. */
#include "opafm.h"

#define MAX_NOTES	512

struct note {
	ktime_t time;
	struct ib_mad_hdr mad;
	struct ib_rmpp_hdr rmpp;
	u32 len;
	bool lost;
};

static struct {
	u8 mgmt_class;
	u16 attr_id;
	u32 lost_segment;
	unsigned int count;
	struct note notes[MAX_NOTES];
} tap;

static const char *note_kind(const struct note *note)
{
	if (!(note->rmpp.rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE))
		return note->mad.method & IB_MGMT_METHOD_RESP ? "response" : "request";
	if (note->rmpp.rmpp_type == IB_MGMT_RMPP_TYPE_DATA)
		return note->lost ? "lost" : "segment";
	return note->rmpp.rmpp_type == IB_MGMT_RMPP_TYPE_ACK ? "ack" : "abort";
}

static enum iba_softhca_verdict tap_hook(void *unused, struct iba_softhca_packet *packet)
{
	const struct ib_rmpp_mad *mad = packet->data;
	bool lose;

	if (packet->len < IB_MGMT_RMPP_HDR || mad->mad_hdr.mgmt_class != tap.mgmt_class ||
	    be16_to_cpu(mad->mad_hdr.attr_id) != tap.attr_id)
		return IBA_SOFTHCA_PASS;

	lose = tap.lost_segment && mad->rmpp_hdr.rmpp_type == IB_MGMT_RMPP_TYPE_DATA &&
	       be32_to_cpu(mad->rmpp_hdr.seg_num) == tap.lost_segment;
	if (lose)
		tap.lost_segment = 0;
	if (tap.count < MAX_NOTES)
		tap.notes[tap.count++] = (struct note) {
			ktime_get(), mad->mad_hdr, mad->rmpp_hdr, packet->len, lose
		};
	return lose ? IBA_SOFTHCA_DROP : IBA_SOFTHCA_PASS;
}

void opafm_tap_start(u8 mgmt_class, u16 attr_id, u32 lost_segment)
{
	tap.mgmt_class = mgmt_class;
	tap.attr_id = attr_id;
	tap.lost_segment = lost_segment;
	tap.count = 0;
	iba_softhca_set_hook(iba_softhca_loaded(), tap_hook, NULL);
}

void opafm_tap_stop(void)
{
	iba_softhca_set_hook(iba_softhca_loaded(), NULL, NULL);
}

/* The columns: milliseconds, TID, kind, segment, PayloadLength or window, bytes. */
void opafm_tap_print(struct seq_file *m)
{
	const struct note *note;

	for (note = tap.notes; note < tap.notes + tap.count; note++)
		seq_printf(m, "%lld %llx %s %u %u %u\n",
			   ktime_ms_delta(note->time, tap.notes->time),
			   be64_to_cpu(note->mad.tid), note_kind(note),
			   be32_to_cpu(note->rmpp.seg_num), be32_to_cpu(note->rmpp.paylen_newwin),
			   note->len);
}
