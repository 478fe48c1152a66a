// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's half of the tests in scripts/system/. A script writes
 * "command port-GUID [number...]" to the debugfs file iba_test_system, and
 * the write fails if the command does.
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "system.h"

static const struct {
	const char *name;
	int (*run)(const struct system_args *args);
} commands[] = {
	{ "add_services", system_add_services },
	{ "ask_ib_cm", system_ask_ib_cm },
	{ "ask_ib_sa", system_ask_ib_sa },
	{ "check_records", system_check_records },
	{ "fetch_by_gid", system_fetch_by_gid },
	{ "fetch_table", system_fetch_table },
	{ "find", system_find },
	{ "get_own_node", system_get_own_node },
	{ "keep_asking", system_keep_asking },
	{ "keyed_opa_services", system_keyed_opa_services },
	{ "keyed_services", system_keyed_services },
	{ "leave", system_leave },
	{ "no_such_node", system_no_such_node },
	{ "publish", system_publish },
	{ "queue_events", system_queue_events },
	{ "read_services", system_read_services },
	{ "register", system_register },
	{ "resolve", system_resolve },
	{ "send_reports", system_send_reports },
	{ "serve_table", system_serve_table },
	{ "start_waiting", system_start_waiting },
	{ "stop_waiting", system_stop_waiting },
	{ "subscribe", system_subscribe },
	{ "take_tickets", system_take_tickets },
};

static DEFINE_MUTEX(command_mutex);
static struct dentry *command_file;

static int command_run(const char *line)
{
	struct system_args args = {};
	unsigned int i;
	char name[32];
	u64 guid;

	if (sscanf(line, "%31s %llx %u %u %u", name, &guid, &args.n[0], &args.n[1], &args.n[2]) < 2)
		return -EINVAL;
	if (iba_gsi_query_port(guid, &args.port, sizeof(args.port)) != FSUCCESS)
		return -ENODEV;
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(&args);
	return -ENOENT;
}

static ssize_t command_write(struct file *file, const char __user *text, size_t len, loff_t *pos)
{
	char *line = memdup_user_nul(text, min(len, PAGE_SIZE));
	int err;

	if (IS_ERR(line))
		return PTR_ERR(line);
	mutex_lock(&command_mutex);
	err = command_run(line);
	mutex_unlock(&command_mutex);
	kfree(line);
	return err ?: len;
}

static const struct file_operations command_fops = {
	.owner = THIS_MODULE,
	.write = command_write,
};

static int __init system_init(void)
{
	command_file = debugfs_create_file(KBUILD_MODNAME, 0200, NULL, NULL, &command_fops);
	return PTR_ERR_OR_ZERO(command_file);
}
module_init(system_init);

static void __exit system_exit(void)
{
	debugfs_remove(command_file);
	system_asking_exit();
	system_helpers_exit();
	system_register_exit();
	system_serve_exit();
}
module_exit(system_exit);

MODULE_DESCRIPTION("Consumers of iba_gsi for the system tests");
MODULE_LICENSE("Dual BSD/GPL");
