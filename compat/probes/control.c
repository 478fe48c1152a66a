// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Compiles against every supported kernel, or the other probes mean nothing. */
#include <linux/module.h>
#include <rdma/ib_mad.h>

static inline void probe(struct ib_mad_agent *agent)
{
	ib_unregister_mad_agent(agent);
}
