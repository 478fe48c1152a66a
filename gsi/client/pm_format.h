/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The requests of a read of counters, and what their answers hold.
 */
#ifndef _GSI_CLIENT_PM_FORMAT_H
#define _GSI_CLIENT_PM_FORMAT_H

#include <iba/gsi_pm.h>

/* The longest request. */
struct iba_pm_request {
	MAD_COMMON common;
	u8 data[IB_MAD_BLOCK_SIZE - sizeof(MAD_COMMON)];
} __packed;

void iba_pm_format_begin(struct iba_pm_read *read, bool opa);
u32 iba_pm_format_request(const struct iba_pm_read *read, struct iba_pm_request *request);
FSTATUS iba_pm_format_answer(struct iba_pm_read *read, const MAD *mad, u32 length);

#endif /* _GSI_CLIENT_PM_FORMAT_H */
