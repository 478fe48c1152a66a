/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBA_KUNIT_BACKLOG_H
#define IBA_KUNIT_BACKLOG_H

#include "rig.h"

/* Posts Gets that nobody answers, with TIDs from 0. One list is queued faster than it leaves. */
static inline void post_backlog(struct iba_rig_consumer *consumer, u32 count)
{
	IBT_DGRM_ELEMENT *list = NULL, *dgrm;

	while (count--) {
		dgrm = iba_rig_dgrm(consumer, .dlid = IBA_RIG_FAR_LID, .method = MMTHD_GET,
				    .tid = count);
		dgrm->Element.pNextElement = (IBT_ELEMENT *)list;
		list = dgrm;
		cond_resched();
	}
	IBA_RIG_ASSERT_OK(consumer->rig->test, iba_gsi_post_send(consumer->service, list));
}

#endif /* IBA_KUNIT_BACKLOG_H */
