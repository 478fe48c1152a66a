/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Inside the module errors are negative errnos; consumers see an FSTATUS.
 */
#ifndef _GSI_API_STATUS_H
#define _GSI_API_STATUS_H

#include <iba/ib_status.h>

FSTATUS iba_fstatus_from_errno(int err);

#endif /* _GSI_API_STATUS_H */
