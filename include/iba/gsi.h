/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The whole GSI: the IbAccess calls, and the ones that iba_gsi adds to them.
 */
#ifndef _IBA_GSI_H
#define _IBA_GSI_H

#include <iba/eq.h>
#include <iba/gsi_class.h>
#include <iba/gsi_pm.h>
#include <iba/gsi_port.h>
#include <iba/gsi_query.h>
#include <iba/gsi_sa.h>
#include <iba/ib_gsi.h>
#include <iba/version.h>

#endif /* _IBA_GSI_H */
