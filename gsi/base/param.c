// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Module parameters.
 */
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "gsi/base/param.h"

#define OUI_MAX		0xffffff

static int param_refuse(const struct kernel_param *kp, const char *text, const char *wanted)
{
	pr_err("%s=%*pE: expected %s\n", kp->name, (int)strcspn(text, "\n"), text, wanted);
	return -EINVAL;
}

static int count_set(const char *text, const struct kernel_param *kp)
{
	struct iba_count_param *param = kp->arg;
	char copy[32], wanted[64];
	unsigned int value;

	/* Base 10, so that a leading zero does not mean octal. */
	if (strscpy(copy, text, sizeof(copy)) >= 0 && !kstrtouint(strim(copy), 10, &value) &&
	    value >= param->min && value <= param->max) {
		WRITE_ONCE(param->value, value);
		return 0;
	}
	snprintf(wanted, sizeof(wanted), "a plain number from %u to %u", param->min, param->max);
	return param_refuse(kp, text, wanted);
}

static int count_get(char *buffer, const struct kernel_param *kp)
{
	const struct iba_count_param *param = kp->arg;

	return scnprintf(buffer, PAGE_SIZE, "%u\n", READ_ONCE(param->value));
}

static const struct kernel_param_ops count_ops = { .set = count_set, .get = count_get };

/* An OUI is always hexadecimal: 0x00066a, 00066A, 00:06:6a or 00-06-6A. */
static int oui_parse(char *text, u32 *oui)
{
	/* Only between whole bytes: without them, 0:14:5 would read as 00:01:45. */
	if (strlen(text) == 8 && strchr(":-", text[2]) && text[5] == text[2]) {
		memmove(&text[5], &text[6], 3);
		memmove(&text[2], &text[3], 5);
	}
	return kstrtou32(text, 16, oui);
}

static int oui_set(const char *text, const struct kernel_param *kp)
{
	char copy[32];
	u32 oui;

	if (strscpy(copy, text, sizeof(copy)) < 0 || oui_parse(strim(copy), &oui) || !oui ||
	    oui > OUI_MAX)
		return param_refuse(kp, text,
				    "three hexadecimal bytes, not all 0: 0x00066a or 00:06:6a");
	WRITE_ONCE(iba_default_oui, oui);
	return 0;
}

static int oui_get(char *buffer, const struct kernel_param *kp)
{
	return scnprintf(buffer, PAGE_SIZE, "0x%06x\n", READ_ONCE(iba_default_oui));
}

static const struct kernel_param_ops oui_ops = { .set = oui_set, .get = oui_get };

bool iba_roce;
module_param_named(roce, iba_roce, bool, 0444);
MODULE_PARM_DESC(roce, "Serve RoCE ports too, where a responder can be reached over IP (default off)");

bool iba_own_qp = true;
module_param_named(own_qp, iba_own_qp, bool, 0644);
MODULE_PARM_DESC(own_qp, "Send new requests from a queue pair of the module's own, rather than QP1 (default on)");

u32 iba_default_oui = 0x00066a;
module_param_cb(oui, &oui_ops, NULL, 0644);
MODULE_PARM_DESC(oui, "OUI of new registrations for classes 0x30 to 0x4f (default 0x00066a)");

struct iba_size_param iba_max_message_bytes = { .value = SZ_32M, .min = SZ_256, .max = SZ_1G };
module_param_cb(max_message_bytes, &iba_size_param_ops, &iba_max_message_bytes, 0644);
MODULE_PARM_DESC(max_message_bytes, "Most data in one RMPP message, sent or received (default 32M)");

struct iba_size_param iba_max_recv_bytes = { .value = SZ_256M, .min = SZ_16K, .max = LONG_MAX / 4 };
module_param_cb(max_recv_bytes, &iba_size_param_ops, &iba_max_recv_bytes, 0644);
MODULE_PARM_DESC(max_recv_bytes, "Most memory in received datagrams for one registration (default 256M)");

struct iba_size_param iba_max_reply_bytes = { .value = SZ_256M, .min = SZ_4K, .max = LONG_MAX / 4 };
module_param_cb(max_reply_bytes, &iba_size_param_ops, &iba_max_reply_bytes, 0644);
MODULE_PARM_DESC(max_reply_bytes, "Most memory in one registration's replies, leaving or kept for repeats (default 256M)");

struct iba_size_param iba_max_record_bytes = { .value = SZ_128M, .min = SZ_4K, .max = SZ_1G };
module_param_cb(max_record_bytes, &iba_size_param_ops, &iba_max_record_bytes, 0644);
MODULE_PARM_DESC(max_record_bytes, "Most memory in one port's records of finished RMPP transfers (default 128M)");

struct iba_count_param iba_max_reassemblies = { .value = 1024, .min = 4, .max = 65536 };
module_param_cb(max_reassemblies, &count_ops, &iba_max_reassemblies, 0644);
MODULE_PARM_DESC(max_reassemblies, "Most unsolicited RMPP messages arriving at once on one port (default 1024)");

struct iba_count_param iba_response_timeout_ms = { .value = 10000, .min = 1, .max = 3600000 };
module_param_cb(response_timeout_ms, &count_ops, &iba_response_timeout_ms, 0644);
MODULE_PARM_DESC(response_timeout_ms, "How long a posted request listens for its response (default 10000)");

struct iba_count_param iba_path_cache_ms = { .value = 60000, .min = 1, .max = 86400000 };
module_param_cb(path_cache_ms, &count_ops, &iba_path_cache_ms, 0644);
MODULE_PARM_DESC(path_cache_ms, "Longest time that a resolved address is used without asking the SA again (default 60000)");

struct iba_count_param iba_max_paths = { .value = 65536, .min = 1, .max = 1048576 };
module_param_cb(max_paths, &count_ops, &iba_max_paths, 0644);
MODULE_PARM_DESC(max_paths, "Most addresses that are cached or being resolved, on all ports (default 65536)");
