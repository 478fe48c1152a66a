// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An event queue's poll objects: sources that do their work in the reader's task. */
#include <linux/export.h>
#include <linux/sched.h>

#include "eq.h"

/* Take ->pollers_mutex, unless the caller is a poll object, which runs under it. */
int iba_eq_lock_pollers(struct iba_eq *eq)
{
	if (READ_ONCE(eq->progressing) == current) {
		pr_err_ratelimited("event queue \"%s\": refused a call from its own poll object\n",
				   eq->name);
		return -EDEADLK;
	}
	mutex_lock(&eq->pollers_mutex);
	return 0;
}

static void iba_eq_detach(struct iba_eq_poller *poller)
{
	list_del(&poller->node);
	/* Pairs with cmpxchg() in iba_eq_add_poller(), after which ->node is reused. */
	smp_store_release(&poller->eq, NULL);
}

void iba_eq_detach_pollers(struct iba_eq *eq)
{
	struct iba_eq_poller *poller, *next;

	lockdep_assert_held(&eq->pollers_mutex);

	list_for_each_entry_safe(poller, next, &eq->pollers, node)
		iba_eq_detach(poller);
}

/**
 * iba_eq_add_poller() - have every read run a poll object first
 * @eq: the queue
 * @poller: the object, which must last until it is removed or @eq is closed
 *
 * Context: Process context. Sleeps.
 * Return: 0; -EBUSY if it is on a queue already; -EINVAL without a progress
 * function; -ESHUTDOWN; or -EDEADLK from a poll object.
 */
int iba_eq_add_poller(struct iba_eq *eq, struct iba_eq_poller *poller)
{
	int err;

	if (!poller || !poller->progress)
		return -EINVAL;
	err = iba_eq_lock_pollers(eq);
	if (err)
		return err;

	if (READ_ONCE(eq->closed)) {
		err = -ESHUTDOWN;
	} else if (cmpxchg(&poller->eq, NULL, eq)) {
		err = -EBUSY;
	} else {
		list_add_tail(&poller->node, &eq->pollers);
		iba_eq_wake(eq);
	}
	mutex_unlock(&eq->pollers_mutex);
	return err;
}
EXPORT_SYMBOL(iba_eq_add_poller);

/**
 * iba_eq_remove_poller() - remove a poll object, waiting for a run under way
 * @eq: the queue
 * @poller: the object
 *
 * Context: Process context. Sleeps.
 * Return: 0; -ENOENT if it is not on @eq, as after closing; or -EDEADLK from a
 * poll object.
 */
int iba_eq_remove_poller(struct iba_eq *eq, struct iba_eq_poller *poller)
{
	int err = iba_eq_lock_pollers(eq);

	if (err)
		return err;
	if (poller && READ_ONCE(poller->eq) == eq)
		iba_eq_detach(poller);
	else
		err = -ENOENT;
	mutex_unlock(&eq->pollers_mutex);
	return err;
}
EXPORT_SYMBOL(iba_eq_remove_poller);

/**
 * iba_eq_progress() - run each poll object once, oldest first
 * @eq: the queue
 *
 * Context: Process context. Sleeps.
 * Return: 0, or -EDEADLK from a poll object.
 */
int iba_eq_progress(struct iba_eq *eq)
{
	struct iba_eq_poller *poller;
	int err = iba_eq_lock_pollers(eq);

	if (err)
		return err;
	WRITE_ONCE(eq->progressing, current);
	list_for_each_entry(poller, &eq->pollers, node)
		poller->progress(poller, eq);
	WRITE_ONCE(eq->progressing, NULL);
	mutex_unlock(&eq->pollers_mutex);
	return 0;
}
EXPORT_SYMBOL(iba_eq_progress);
