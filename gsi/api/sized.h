/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Public structs that start with their own size, so that they can grow.
 */
#ifndef _GSI_API_SIZED_H
#define _GSI_API_SIZED_H

#include <linux/printk.h>
#include <linux/string.h>

#define IBA_SIZED_MAX	4096

/* A caller built for a later release is served, unless it uses what this one lacks. */
static inline bool iba_size_valid(const void *data, size_t size, size_t known)
{
	if (size >= known && size <= IBA_SIZED_MAX && !memchr_inv(data + known, 0, size - known))
		return true;
	pr_warn_ratelimited("an argument has size %zu: set it to sizeof(), here %zu, and zero any newer fields\n",
			    size, known);
	return false;
}

#define iba_sized_valid(ptr) ({					\
	typeof(ptr) __sized = (ptr);				\
	iba_size_valid(__sized, __sized->size, sizeof(*__sized));	\
})

#endif /* _GSI_API_SIZED_H */
