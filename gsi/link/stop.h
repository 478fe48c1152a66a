/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How either queue of a queue pair calls for its worker.
 */
#ifndef _GSI_LINK_STOP_H
#define _GSI_LINK_STOP_H

#include "gsi/link/qp.h"

/* Under the port's lock: stops sending, and has the worker mend the queue pair. */
static inline void iba_qp_stop(struct iba_qp *qp, bool reset)
{
	qp->reset |= reset;
	if (qp->state != IBA_QP_READY && qp->state != IBA_QP_KEYLESS)
		return;
	iba_count(qp->counters, IBA_QP_RECOVERIES);
	qp->state = IBA_QP_STOPPED;
	queue_work(iba_core_wq, &qp->work);
}

#endif /* _GSI_LINK_STOP_H */
