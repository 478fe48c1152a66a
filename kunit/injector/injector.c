// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The table of sites. It outlives iba_gsi, so that loading can be made to fail.
 * For scripts, the parameter "sites" lists it and "arm" takes a site and a skip.
 */
#include <linux/module.h>
#include <linux/rhashtable.h>

#include "injector.h"

static DEFINE_SPINLOCK(lock);
static struct iba_fault_site sites[IBA_FAULT_SITES];
static unsigned int nr_sites;
static bool (*extra_rule)(const char *site);

static struct {
	char site[IBA_FAULT_NAME_MAX];
	u32 skip;
	bool fired;
} armed;

static struct iba_fault_site *site_named(const char *name)
{
	struct iba_fault_site *site;

	for (site = sites; site < sites + nr_sites; site++)
		if (!strcmp(site->name, name))
			return site;
	if (WARN_ON_ONCE(nr_sites == IBA_FAULT_SITES))
		return NULL;
	strscpy(site->name, name, sizeof(site->name));
	nr_sites++;
	return site;
}

bool iba_fault(const char *name)
{
	struct iba_fault_site *site;
	unsigned long flags;
	bool fail;

	spin_lock_irqsave(&lock, flags);
	fail = !armed.fired && !strcmp(name, armed.site) && !armed.skip--;
	if (fail)
		WRITE_ONCE(armed.fired, true);
	fail |= extra_rule && extra_rule(name);
	site = site_named(name);
	if (site) {
		site->calls++;
		site->failures += fail;
	}
	spin_unlock_irqrestore(&lock, flags);
	return fail;
}
EXPORT_SYMBOL_GPL(iba_fault);

void iba_fault_arm(const char *site, u32 skip)
{
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	strscpy(armed.site, site ?: "", sizeof(armed.site));
	armed.skip = skip;
	WRITE_ONCE(armed.fired, false);
	spin_unlock_irqrestore(&lock, flags);
}
EXPORT_SYMBOL_GPL(iba_fault_arm);

bool iba_fault_fired(void)
{
	return READ_ONCE(armed.fired);
}
EXPORT_SYMBOL_GPL(iba_fault_fired);

void iba_fault_recount(void)
{
	unsigned long flags;
	unsigned int i;

	spin_lock_irqsave(&lock, flags);
	for (i = 0; i < nr_sites; i++)
		sites[i].calls = 0;
	spin_unlock_irqrestore(&lock, flags);
}
EXPORT_SYMBOL_GPL(iba_fault_recount);

unsigned int iba_fault_sites(struct iba_fault_site *copy)
{
	unsigned long flags;
	unsigned int count;

	spin_lock_irqsave(&lock, flags);
	count = nr_sites;
	memcpy(copy, sites, count * sizeof(*copy));
	spin_unlock_irqrestore(&lock, flags);
	return count;
}
EXPORT_SYMBOL_GPL(iba_fault_sites);

void iba_fault_set_rule(bool (*rule)(const char *site))
{
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	extra_rule = rule;
	spin_unlock_irqrestore(&lock, flags);
}
EXPORT_SYMBOL_GPL(iba_fault_set_rule);

static int sites_get(char *buffer, const struct kernel_param *unused)
{
	const struct iba_fault_site *site;
	int length = 0;

	spin_lock_irq(&lock);
	for (site = sites; site < sites + nr_sites; site++)
		length += sysfs_emit_at(buffer, length, "%s %u %u\n", site->name, site->calls,
					site->failures);
	spin_unlock_irq(&lock);
	return length;
}

static const struct kernel_param_ops sites_ops = { .get = sites_get };
module_param_cb(sites, &sites_ops, NULL, 0400);
MODULE_PARM_DESC(sites, "Each site that has been reached, its calls, and its armed failures");

static int arm_set(const char *value, const struct kernel_param *unused)
{
	char site[IBA_FAULT_NAME_MAX];
	u32 skip;

	if (sscanf(value, "%63s %u", site, &skip) != 2)
		return -EINVAL;
	iba_fault_arm(site, skip);
	return 0;
}

static const struct kernel_param_ops arm_ops = { .set = arm_set };
module_param_cb(arm, &arm_ops, NULL, 0200);
MODULE_PARM_DESC(arm, "A site, and how many of its calls to pass before one fails");

void *iba_real_kmalloc(size_t size, gfp_t gfp)
{
	return kmalloc(size, gfp);
}
EXPORT_SYMBOL_GPL(iba_real_kmalloc);

void *iba_real_kvmalloc(size_t size, gfp_t gfp)
{
	return kvmalloc(size, gfp);
}
EXPORT_SYMBOL_GPL(iba_real_kvmalloc);

void *iba_real_cache_take(struct kmem_cache *cache, gfp_t gfp)
{
	return kmem_cache_alloc(cache, gfp);
}
EXPORT_SYMBOL_GPL(iba_real_cache_take);

struct kmem_cache *iba_real_cache_make(const char *name, unsigned int size, unsigned int align,
				       slab_flags_t flags, void (*ctor)(void *object))
{
	return kmem_cache_create(name, size, align, flags, ctor);
}
EXPORT_SYMBOL_GPL(iba_real_cache_make);

void __percpu *iba_real_percpu(size_t size, size_t align)
{
	return __alloc_percpu(size, align);
}
EXPORT_SYMBOL_GPL(iba_real_percpu);

int iba_real_rhashtable_init(struct rhashtable *table, const struct rhashtable_params *params)
{
	return rhashtable_init(table, params);
}
EXPORT_SYMBOL_GPL(iba_real_rhashtable_init);

MODULE_DESCRIPTION("Makes the calls of a test build of iba_gsi fail");
MODULE_LICENSE("Dual BSD/GPL");
