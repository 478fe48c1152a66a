// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* sparse falls silent after headers that it cannot parse. It must object to this. */
#include <linux/module.h>
#include <rdma/ib_mad.h>

u64 iba_sparse_control(const struct ib_mad_hdr *hdr);

u64 iba_sparse_control(const struct ib_mad_hdr *hdr)
{
	return hdr->tid;
}
