/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The tap behind the debugfs file "capture".
 */
#ifndef _GSI_LINK_CAPTURE_H
#define _GSI_LINK_CAPTURE_H

#include <linux/fs.h>
#include <linux/jump_label.h>

struct iba_ah;
struct iba_arrival;

DECLARE_STATIC_KEY_FALSE(iba_capture_key);
extern const struct file_operations iba_capture_fops;

/* Ask this before either of the calls below. While the file is closed it is a no-op instruction. */
static __always_inline bool iba_capturing(void)
{
	return static_branch_unlikely(&iba_capture_key);
}

void iba_capture_send(const struct iba_ah *ah, u32 from_qp, u32 to_qp, u16 pkey_index,
		      const void *mad, u32 length);
void iba_capture_arrival(const struct iba_arrival *arrival, u32 to_qp);

#endif /* _GSI_LINK_CAPTURE_H */
