// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

static inline int probe(struct ib_device *device)
{
	return ib_port_immutable_read(device, 1)->gid_tbl_len;
}
