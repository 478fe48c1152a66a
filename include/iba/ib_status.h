/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * IbAccess's result codes.
 */
#ifndef _IBA_IB_STATUS_H
#define _IBA_IB_STATUS_H

#include <iba/ib_types.h>

/* Not interchangeable with cl_status_t: the two differ from 8 to 15. */
typedef uint32 FSTATUS;

enum {
	FSUCCESS		= 0,
	FERROR			= 1,
	FINVALID_STATE		= 2,
	FINVALID_OPERATION	= 3,
	FINVALID_SETTING	= 4,
	FINVALID_PARAMETER	= 5,
	FINSUFFICIENT_RESOURCES	= 6,
	FINSUFFICIENT_MEMORY	= 7,
	FCOMPLETED		= 8,
	FNOT_DONE		= 9,
	FPENDING		= 10,
	FTIMEOUT		= 11,
	FCANCELED		= 12,
	FREJECT			= 13,
	FOVERRUN		= 14,
	FPROTECTION		= 15,
	FNOT_FOUND		= 16,
	FUNAVAILABLE		= 17,
	FBUSY			= 18,
	FDISCONNECT		= 19,
	FDUPLICATE		= 20,
	FPOLL_NEEDED		= 21,
	FSTATUS_COUNT		= 22,
};

const char *iba_fstatus_msg(FSTATUS status);

#endif /* _IBA_IB_STATUS_H */
