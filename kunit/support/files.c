// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * iba_gsi's debugfs files and parameters, from inside the kernel.
 */
#include <linux/export.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/uio.h>

#include "rig.h"

#define PARAMETERS	"module/iba_gsi/parameters"

struct saved_param {
	struct kunit *test;
	const char *name;
	const char *value;
};

/* Through a mount of its own: a kernel thread may not see the guest's. */
static struct file *open_in(const char *fs, const char *dir, const char *name, int flags)
{
	struct file_system_type *type = get_fs_type(fs);
	struct vfsmount *mnt = type ? vfs_kern_mount(type, 0, fs, NULL) : ERR_PTR(-ENODEV);
	struct file *file;
	char path[96];

	if (IS_ERR(mnt))
		return ERR_CAST(mnt);
	snprintf(path, sizeof(path), "%s/%s", dir, name);
	file = file_open_root_mnt(mnt, path, flags, 0);
	mntput(mnt);
	return file;
}

/* kernel_read() refuses debugfs files, but they are seq_files, as those of sysfs are. */
char *iba_rig_read(struct kunit *test, const char *fs, const char *dir, const char *name,
		   size_t size)
{
	struct kvec text = { kunit_kzalloc(test, size, GFP_KERNEL), size - 1 };
	struct iov_iter iter;
	struct kiocb iocb;
	struct file *file;
	ssize_t ret;

	KUNIT_ASSERT_NOT_NULL(test, text.iov_base);
	file = open_in(fs, dir, name, O_RDONLY);
	KUNIT_ASSERT_NOT_ERR_OR_NULL_MSG(test, file, "%s/%s", dir, name);

	init_sync_kiocb(&iocb, file);
	iov_iter_kvec(&iter, ITER_DEST, &text, 1, text.iov_len);
	do {
		ret = seq_read_iter(&iocb, &iter);
	} while (ret > 0);
	__fput_sync(file);
	KUNIT_ASSERT_EQ(test, ret, 0);
	return text.iov_base;
}
EXPORT_SYMBOL_GPL(iba_rig_read);

char *iba_rig_debugfs(struct kunit *test, const char *name)
{
	return iba_rig_read(test, "debugfs", "iba_gsi", name, SZ_64K);
}
EXPORT_SYMBOL_GPL(iba_rig_debugfs);

struct file *iba_rig_open_capture(void)
{
	return open_in("debugfs", "iba_gsi", "capture", O_RDONLY | O_NONBLOCK);
}
EXPORT_SYMBOL_GPL(iba_rig_open_capture);

char *iba_rig_param(struct kunit *test, const char *name)
{
	return iba_rig_read(test, "sysfs", PARAMETERS, name, 64);
}
EXPORT_SYMBOL_GPL(iba_rig_param);

int iba_rig_write_sysfs(const char *dir, const char *name, const char *value)
{
	struct file *file = open_in("sysfs", dir, name, O_WRONLY);
	loff_t pos = 0;
	ssize_t ret;

	if (IS_ERR(file))
		return PTR_ERR(file);
	ret = kernel_write(file, value, strlen(value), &pos);
	__fput_sync(file);
	return min_t(ssize_t, ret, 0);
}
EXPORT_SYMBOL_GPL(iba_rig_write_sysfs);

static void restore_param(void *arg)
{
	struct saved_param *saved = arg;

	KUNIT_EXPECT_EQ(saved->test, iba_rig_write_sysfs(PARAMETERS, saved->name, saved->value), 0);
}

int iba_rig_set_param(struct kunit *test, const char *name, const char *value)
{
	struct saved_param *saved = kunit_kzalloc(test, sizeof(*saved), GFP_KERNEL);
	int err;

	KUNIT_ASSERT_NOT_NULL(test, saved);
	*saved = (struct saved_param){ test, name, iba_rig_param(test, name) };
	err = iba_rig_write_sysfs(PARAMETERS, name, value);
	return err ?: kunit_add_action_or_reset(test, restore_param, saved);
}
EXPORT_SYMBOL_GPL(iba_rig_set_param);

void iba_set_param(struct kunit *test, const char *name, u32 value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	KUNIT_ASSERT_EQ(test, iba_rig_set_param(test, name, text), 0);
}
EXPORT_SYMBOL_GPL(iba_set_param);
