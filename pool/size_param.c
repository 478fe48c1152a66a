// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Module parameters that are a number of bytes. memparse() would do, but that
 * it wraps around in silence and reads "1.5G" as 1.
 */
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/overflow.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "size_param.h"

/* The power of two that "", "B", "k", "MB", "GiB" and their like stand for. */
static int unit_shift(const char *unit)
{
	static const char prefixes[] = "KMGT";
	const char *prefix = *unit ? strchr(prefixes, toupper(*unit)) : NULL;

	if (prefix)
		unit++;
	if (*unit && strcasecmp(unit, "B") && !(prefix && !strcasecmp(unit, "iB")))
		return -EINVAL;
	return prefix ? 10 * (prefix - prefixes + 1) : 0;
}

static int parse_size(char *text, u64 *bytes)
{
	char *unit = text + strspn(text, "0123456789");
	int shift, err;
	u64 number;

	if (!strncasecmp(text, "0x", 2))
		return kstrtou64(text, 16, bytes);

	shift = unit_shift(skip_spaces(unit));
	if (shift < 0)
		return shift;
	*unit = '\0';
	err = kstrtou64(text, 10, &number);
	if (err)
		return err;
	return check_shl_overflow(number, shift, bytes) ? -ERANGE : 0;
}

static int size_param_set(const char *text, const struct kernel_param *kp)
{
	struct iba_size_param *param = kp->arg;
	char copy[32];
	u64 bytes;
	int err;

	err = strscpy(copy, text, sizeof(copy)) < 0 ? -EINVAL : parse_size(strim(copy), &bytes);
	if (err == -EINVAL) {
		pr_err("%s: expected a whole number of bytes, such as 65536, 64K, 32M or 1G\n",
		       kp->name);
		return err;
	}
	if (err || bytes < param->min || bytes > param->max) {
		pr_err("%s: must be from %lu to %lu bytes\n", kp->name, param->min, param->max);
		return -ERANGE;
	}
	WRITE_ONCE(param->value, bytes);
	return 0;
}

static int size_param_get(char *buffer, const struct kernel_param *kp)
{
	const struct iba_size_param *param = kp->arg;

	return sysfs_emit(buffer, "%lu\n", READ_ONCE(param->value));
}

const struct kernel_param_ops iba_size_param_ops = {
	.set = size_param_set,
	.get = size_param_get,
};
