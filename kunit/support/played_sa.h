/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A subnet administrator that a hook plays, for node 1 of a fabric of two.
 */
#ifndef IBA_KUNIT_PLAYED_SA_H
#define IBA_KUNIT_PLAYED_SA_H

#include "rig.h"

#define PLAYED_TIDS	256
#define PLAYED_HELD	4

/**
 * struct played_sa - it echoes each request
 * @rig: its fabric
 * @port: node 1's
 * @guid: of that
 * @edit: sees each response before it leaves, but not those to a retry; may be NULL
 * @status: of the responses
 * @silent: it answers nothing
 * @holding: it keeps its responses until played_release()
 * @requests: not counting retries
 * @acks: of Reports
 * @last: the latest request
 * @tids: of the latest ones
 * @held_count: responses in @held
 * @held: those kept
 */
struct played_sa {
	struct iba_rig *rig;
	struct iba_softhca_port *port;
	u64 guid;
	void (*edit)(struct played_sa *sa, struct ib_sa_mad *mad);
	u16 status;
	bool silent;
	bool holding;
	atomic_t requests;
	atomic_t acks;
	struct iba_rig_response last;
	__be64 tids[PLAYED_TIDS];
	unsigned int held_count;
	struct iba_rig_response held[PLAYED_HELD];
};

static inline enum iba_softhca_verdict played_hook(void *context, struct iba_softhca_packet *packet)
{
	const struct ib_mad_hdr *hdr = packet->data;
	struct played_sa *sa = context;
	struct iba_rig_response response;
	unsigned int i;

	if (hdr->mgmt_class != MCLASS_SUBN_ADM)
		return IBA_SOFTHCA_PASS;
	if (hdr->method == SUBN_ADM_REPORT_RESP) {
		atomic_inc(&sa->acks);
		return IBA_SOFTHCA_DROP;
	}
	for (i = 0; i < PLAYED_TIDS; i++)
		if (sa->tids[i] == hdr->tid)
			return IBA_SOFTHCA_DROP;
	sa->tids[atomic_read(&sa->requests) % PLAYED_TIDS] = hdr->tid;
	memcpy_and_pad(sa->last.bytes, sizeof(sa->last.bytes), packet->data, packet->len, 0);
	sa->last.wire = *packet;

	iba_rig_response_init(&response, packet, READ_ONCE(sa->status));
	if (sa->edit)
		sa->edit(sa, (void *)response.bytes);
	if (READ_ONCE(sa->holding) && sa->held_count < PLAYED_HELD)
		sa->held[sa->held_count++] = response;
	else if (!READ_ONCE(sa->silent))
		iba_softhca_inject(sa->port, &response.wire);
	atomic_inc_return_release(&sa->requests);
	return IBA_SOFTHCA_DROP;
}

static inline void played_release(struct played_sa *sa)
{
	unsigned int i;

	WRITE_ONCE(sa->holding, false);
	for (i = 0; i < sa->held_count; i++) {
		sa->held[i].wire.data = sa->held[i].bytes;
		iba_softhca_inject(sa->port, &sa->held[i].wire);
	}
	sa->held_count = 0;
}

static inline const struct ib_sa_mad *played_last(const struct played_sa *sa)
{
	return (const void *)sa->last.bytes;
}

static inline struct played_sa *played_sa_create(struct kunit *test, enum iba_softhca_link link)
{
	const struct iba_softhca_node_config nodes[2] = { { .link = link }, { .link = link } };
	struct played_sa *sa = kunit_kzalloc(test, sizeof(*sa), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, sa);
	sa->rig = iba_rig_create(test, 2, nodes);
	sa->port = iba_rig_port(sa->rig, 1);
	sa->guid = iba_rig_guid(sa->rig, 1);
	iba_rig_tap(sa->rig, played_hook, sa);
	return sa;
}

#endif /* IBA_KUNIT_PLAYED_SA_H */
