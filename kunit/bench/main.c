// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The benchmark's two files, in /sys/kernel/debug/iba_bench/:
 *
 *	subjects	Writing "name arg=value ... ; name ..." replaces the
 *			subjects that exist. An empty line leaves none.
 *	samples		Reading runs their rounds, each subject in turn so that
 *			all meet the same disturbances, and gives lines of
 *			"index-of-subject metric value".
 */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "bench.h"

#define MAX_SUBJECTS	8
#define MAX_OUTPUT	SZ_64K

#define ARG(name)	{ #name, offsetof(struct bench_args, name) }

static const struct {
	const char *name;
	size_t offset;
} known_args[] = {
	ARG(rounds), ARG(peer), ARG(ops), ARG(items), ARG(batch), ARG(bytes), ARG(peer_responder),
	ARG(window), ARG(nodes), ARG(lids), ARG(sweep), ARG(registrations), ARG(dead),
	ARG(loss_ppm), ARG(delay_us), ARG(timeout_ms), ARG(counted),
};

static const struct bench_subject *const known_subjects[] = {
	&bench_exchange, &bench_pool, &bench_coalesce, &bench_ring,
	&bench_rearm, &bench_keyed, &bench_lateness, &bench_storm, &bench_steps, &bench_queues,
};

struct instance {
	const struct bench_subject *subject;
	struct bench_args args;
	void *state;
};

static DEFINE_MUTEX(bench_mutex);	/* guards the next four */
static struct instance instances[MAX_SUBJECTS];
static unsigned int instance_count;
static unsigned int running;
static struct seq_file *output;		/* NULL while warming up */
static struct dentry *directory;

void bench_report(const char *metric, u64 value)
{
	if (output)
		seq_printf(output, "%u %s %llu\n", running, metric, value);
}

static int parse_arg(struct bench_args *args, char *word)
{
	const char *name = strsep(&word, "=");
	unsigned int i;

	for (i = 0; word && i < ARRAY_SIZE(known_args); i++)
		if (!strcmp(name, known_args[i].name))
			return kstrtou32(word, 10, (void *)args + known_args[i].offset);
	pr_err("\"%s\" is no argument with a value\n", name);
	return -EINVAL;
}

static int parse_instance(struct instance *instance, char *text)
{
	const char *name = strsep(&text, " ");
	unsigned int i;
	int err = 0;

	*instance = (struct instance){};
	for (i = 0; i < ARRAY_SIZE(known_subjects); i++)
		if (!strcmp(name, known_subjects[i]->name))
			instance->subject = known_subjects[i];
	if (!instance->subject) {
		pr_err("there is no subject \"%s\"\n", name);
		return -EINVAL;
	}
	while (text && !err)
		err = parse_arg(&instance->args, strsep(&text, " "));
	return err ?: instance->args.ops ? 0 : -EINVAL;
}

static int add_instance(char *text)
{
	struct instance *instance = &instances[instance_count];
	int err = instance_count < MAX_SUBJECTS ? parse_instance(instance, text) : -E2BIG;

	if (err)
		return err;
	instance->state = kvzalloc(instance->subject->size, GFP_KERNEL);
	if (!instance->state)
		return -ENOMEM;
	instance_count++;
	return instance->subject->setup(instance->state, &instance->args);
}

static void remove_instances(void)
{
	while (instance_count) {
		struct instance *instance = &instances[--instance_count];

		instance->subject->teardown(instance->state, &instance->args);
		kvfree(instance->state);
	}
}

static ssize_t subjects_write(struct file *file, const char __user *user, size_t length,
			      loff_t *pos)
{
	char *text = length < PAGE_SIZE ? memdup_user_nul(user, length) : ERR_PTR(-E2BIG);
	char *rest;
	int err = 0;

	if (IS_ERR(text))
		return PTR_ERR(text);
	rest = strim(text);

	mutex_lock(&bench_mutex);
	remove_instances();
	while (rest && *rest && !err)
		err = add_instance(strim(strsep(&rest, ";")));
	if (err)
		remove_instances();
	mutex_unlock(&bench_mutex);

	kfree(text);
	return err ?: length;
}

static const struct file_operations subjects_fops = {
	.owner = THIS_MODULE,
	.write = subjects_write,
};

/* Returns how many subjects took part, or an errno. */
static int run_round(unsigned int round)
{
	int err, took_part = 0;

	for (running = 0; running < instance_count; running++) {
		const struct instance *instance = &instances[running];

		if (round > instance->args.rounds)
			continue;
		cond_resched();
		err = instance->subject->round(instance->state, &instance->args, round);
		if (err) {
			pr_err("subject %u, %s, failed in round %u: %pe\n", running,
			       instance->subject->name, round, ERR_PTR(err));
			return err;
		}
		took_part++;
	}
	return took_part;
}

static int samples_show(struct seq_file *m, void *unused)
{
	unsigned int round = 0;
	int ret;

	mutex_lock(&bench_mutex);
	do {
		output = round ? m : NULL;
		ret = run_round(round++);
	} while (ret > 0);
	mutex_unlock(&bench_mutex);

	/* seq_file would run everything again, with a larger buffer. */
	return seq_has_overflowed(m) ? -E2BIG : ret;
}

static int samples_open(struct inode *inode, struct file *file)
{
	return single_open_size(file, samples_show, NULL, MAX_OUTPUT);
}

static const struct file_operations samples_fops = {
	.owner = THIS_MODULE,
	.open = samples_open,
	.read = seq_read,
	.release = single_release,
};

static int __init bench_init(void)
{
	directory = debugfs_create_dir("iba_bench", NULL);
	debugfs_create_file("subjects", 0200, directory, NULL, &subjects_fops);
	debugfs_create_file("samples", 0400, directory, NULL, &samples_fops);
	return 0;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
	debugfs_remove(directory);
	remove_instances();
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Benchmark of iba_gsi beside the kernel's own tools");
MODULE_LICENSE("Dual BSD/GPL");
