// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Result codes: from errno to FSTATUS, and from a status to its text.
 */
#include <linux/errno.h>
#include <linux/export.h>

#include <iba/ib_mad.h>

#include "gsi/api/status.h"

static const char *const fstatus_names[FSTATUS_COUNT] = {
	[FSUCCESS] = "FSUCCESS",
	[FERROR] = "FERROR",
	[FINVALID_STATE] = "FINVALID_STATE",
	[FINVALID_OPERATION] = "FINVALID_OPERATION",
	[FINVALID_SETTING] = "FINVALID_SETTING",
	[FINVALID_PARAMETER] = "FINVALID_PARAMETER",
	[FINSUFFICIENT_RESOURCES] = "FINSUFFICIENT_RESOURCES",
	[FINSUFFICIENT_MEMORY] = "FINSUFFICIENT_MEMORY",
	[FCOMPLETED] = "FCOMPLETED",
	[FNOT_DONE] = "FNOT_DONE",
	[FPENDING] = "FPENDING",
	[FTIMEOUT] = "FTIMEOUT",
	[FCANCELED] = "FCANCELED",
	[FREJECT] = "FREJECT",
	[FOVERRUN] = "FOVERRUN",
	[FPROTECTION] = "FPROTECTION",
	[FNOT_FOUND] = "FNOT_FOUND",
	[FUNAVAILABLE] = "FUNAVAILABLE",
	[FBUSY] = "FBUSY",
	[FDISCONNECT] = "FDISCONNECT",
	[FDUPLICATE] = "FDUPLICATE",
	[FPOLL_NEEDED] = "FPOLL_NEEDED",
};

/**
 * iba_fstatus_msg() - name a result code
 * @status: the code
 *
 * Context: Any.
 * Return: Its name, such as "FTIMEOUT", or "invalid status code".
 */
const char *iba_fstatus_msg(FSTATUS status)
{
	return status < FSTATUS_COUNT ? fstatus_names[status] : "invalid status code";
}
EXPORT_SYMBOL(iba_fstatus_msg);

/**
 * iba_mad_status_msg() - describe the status field of a MAD
 * @status: the field, in host order
 *
 * For a response of the subnet administrator, iba_sa_status_msg() says more.
 *
 * Context: Any.
 * Return: A text for the first that is set of Busy, RedirectRqrd, InvalidField
 * and the class's own bits, or "success".
 */
const char *iba_mad_status_msg(MAD_STATUS status)
{
	static const char *const invalid_fields[8] = {
		[MAD_STATUS_UNSUPPORTED_CLASS_VER >> 2] = "unsupported class or version",
		[MAD_STATUS_UNSUPPORTED_METHOD >> 2] = "unsupported method",
		[MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB >> 2] = "unsupported method and attribute",
		[MAD_STATUS_INVALID_ATTRIB >> 2] = "invalid attribute or modifier",
	};

	if (status.AsReg16 == MAD_STATUS_SUCCESS)
		return "success";
	if (status.S.Busy)
		return "busy";
	if (status.S.RedirectRqrd)
		return "redirection required";
	if (invalid_fields[status.S.InvalidField])
		return invalid_fields[status.S.InvalidField];
	return status.S.ClassSpecific ? "class-specific error" : "reserved status";
}
EXPORT_SYMBOL(iba_mad_status_msg);

/**
 * iba_rmpp_status_msg() - describe the status of an RMPP STOP or ABORT
 * @status: RmppStatus, or the provider_error of an error on an event queue
 *
 * Context: Any.
 * Return: A text such as "too many retries".
 */
const char *iba_rmpp_status_msg(RMPP_STATUS status)
{
	switch (status) {
	case RMPP_STATUS_NORMAL:
		return "normal";
	case RMPP_STATUS_RESOURCES_EXHAUSTED:
		return "resources exhausted";
	case RMPP_STATUS_TOTAL_TIME_TOO_LONG:
		return "total time too long";
	case RMPP_STATUS_INCONSISTENT_PAYLOAD_LEN:
		return "last segment and payload length disagree";
	case RMPP_STATUS_INCONSISTENT_FIRST:
		return "first segment and segment number disagree";
	case RMPP_STATUS_BAD_RMPP_TYPE:
		return "bad type";
	case RMPP_STATUS_NEW_WL_TOO_SMALL:
		return "new window too small";
	case RMPP_STATUS_SEGMENT_NUMBER_TOO_BIG:
		return "segment number too big";
	case RMPP_STATUS_ILLEGAL_STATUS:
		return "illegal status";
	case RMPP_STATUS_UNSUPPORTED_VERSION:
		return "unsupported version";
	case RMPP_STATUS_TOO_MANY_RETRIES:
		return "too many retries";
	case RMPP_STATUS_UNSPECIFIED:
		return "unspecified";
	default:
		return "unknown status";
	}
}
EXPORT_SYMBOL(iba_rmpp_status_msg);

/* @err is 0 or a negative errno. */
FSTATUS iba_fstatus_from_errno(int err)
{
	switch (err) {
	case 0:
		return FSUCCESS;
	case -EINVAL:
	case -EMSGSIZE:
	case -ERANGE:
		return FINVALID_PARAMETER;
	case -ENOMEM:
	case -ENOBUFS:
	case -ENOSPC:
		return FINSUFFICIENT_RESOURCES;
	case -ENETDOWN:
	case -ENODEV:
		return FINVALID_STATE;
	case -EOPNOTSUPP:
		return FINVALID_OPERATION;
	case -EBUSY:
		return FBUSY;
	case -ETIMEDOUT:
		return FTIMEOUT;
	case -ECANCELED:
	case -EINTR:
	case -ERESTARTSYS:
		return FCANCELED;
	case -ECONNREFUSED:
		return FREJECT;
	case -EOVERFLOW:
		return FOVERRUN;
	case -ENOENT:
		return FNOT_FOUND;
	case -EHOSTUNREACH:
	case -ENETUNREACH:
		return FUNAVAILABLE;
	case -ESHUTDOWN:
		return FDISCONNECT;
	case -EEXIST:
		return FDUPLICATE;
	default:
		return FERROR;
	}
}
