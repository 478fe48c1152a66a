// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_verbs.h>

struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
			  struct ib_dmah *dmah, struct ib_udata *udata);

static_assert(__same_type(((const struct ib_device_ops *)NULL)->reg_user_mr, &reg_user_mr));
