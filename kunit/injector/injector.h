/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Making calls fail by their call site, in whatever context they are made.
 * It works on an iba_gsi.ko that was built with redirect.h. A site's name is
 * "file:line:function".
 */
#ifndef IBA_KUNIT_INJECTOR_H
#define IBA_KUNIT_INJECTOR_H

#include <linux/rhashtable-types.h>
#include <linux/slab.h>

#define IBA_FAULT_SITES		128
#define IBA_FAULT_NAME_MAX	64

/* A site that has been reached, and its calls since iba_fault_recount(). */
struct iba_fault_site {
	char name[IBA_FAULT_NAME_MAX];
	u32 calls;
	u32 failures;
};

/* Any context. */
bool iba_fault(const char *site);
/* Fails one call of @site, after @skip others. NULL fails none. */
void iba_fault_arm(const char *site, u32 skip);
bool iba_fault_fired(void);
void iba_fault_recount(void);
/* Copies up to IBA_FAULT_SITES, and returns their number. */
unsigned int iba_fault_sites(struct iba_fault_site *copy);
/* Also fails the calls that @rule picks, until it is NULL. It runs under a spinlock. */
void iba_fault_set_rule(bool (*rule)(const char *site));

/* The allocators under other names, so that a call which bypasses a site shows as an import. */
void *iba_real_kmalloc(size_t size, gfp_t gfp);
void *iba_real_kvmalloc(size_t size, gfp_t gfp);
void *iba_real_cache_take(struct kmem_cache *cache, gfp_t gfp);
struct kmem_cache *iba_real_cache_make(const char *name, unsigned int size, unsigned int align,
				       slab_flags_t flags, void (*ctor)(void *object));
void __percpu *iba_real_percpu(size_t size, size_t align);
int iba_real_rhashtable_init(struct rhashtable *table, const struct rhashtable_params *params);

#endif /* IBA_KUNIT_INJECTOR_H */
