/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * iba_gsi's debugfs files and parameters, from inside the kernel.
 */
#ifndef IBA_KUNIT_FILES_H
#define IBA_KUNIT_FILES_H

#include <kunit/test.h>

/* The first @size - 1 bytes of a seq_file in a file system such as "proc". */
char *iba_rig_read(struct kunit *test, const char *fs, const char *dir, const char *name,
		   size_t size);
/* @dir is relative to /sys. 0 or an errno. */
int iba_rig_write_sysfs(const char *dir, const char *name, const char *value);
/* The text of a file in iba_gsi's debugfs directory, up to 64 KiB. */
char *iba_rig_debugfs(struct kunit *test, const char *name);
/* Opens the file "capture", not to block, or returns an error. Close it with __fput_sync(). */
struct file *iba_rig_open_capture(void);
/* Writes a parameter of iba_gsi as a user would, until the test ends. 0 or an errno. */
int iba_rig_set_param(struct kunit *test, const char *name, const char *value);
/* The same for a number, which must be accepted. */
void iba_set_param(struct kunit *test, const char *name, u32 value);
/* A parameter's text, with its newline. */
char *iba_rig_param(struct kunit *test, const char *name);

#endif /* IBA_KUNIT_FILES_H */
