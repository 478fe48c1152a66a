// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Kprobes and tracepoints count what the whole guest does, so nothing else should
 * run in it. Neither the module nor ib_mad is changed to be counted.
 */
#include <linux/device.h>
#include <linux/dma-direct.h>
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>

#include "bench.h"
#include "counts.h"

#define CAN_COUNT	(IS_ENABLED(CONFIG_KPROBES) && IS_ENABLED(CONFIG_TRACEPOINTS))

/* Each hit of a function or a tracepoint adds 1 to the metric. */
static const struct {
	const char *metric;
	const char *function;
	const char *tracepoint;
} sources[] = {
	{ "doorbells", .function = "softhca_post_send" },
	{ "mappings", .function = "dma_map_page_attrs" },
	{ "allocations", .tracepoint = "kmalloc" },
	{ "allocations", .tracepoint = "kmem_cache_alloc" },
	{ "locks", .function = "_raw_spin_lock" },
	{ "locks", .function = "_raw_spin_lock_bh" },
	{ "locks", .function = "_raw_spin_lock_irq" },
	{ "locks", .function = "_raw_spin_lock_irqsave" },
	{ "locks", .function = "_raw_spin_trylock" },
	{ "locks", .function = "_raw_read_lock" },
	{ "locks", .function = "_raw_read_lock_irqsave" },
	{ "locks", .function = "_raw_write_lock" },
	{ "locks", .function = "_raw_write_lock_irq" },
	{ "locks", .function = "_raw_write_lock_irqsave" },
	{ "locks", .function = "mutex_lock" },
	{ "wakeups", .tracepoint = "sched_wakeup" },
	{ "works", .tracepoint = "workqueue_execute_start" },
};

struct counter {
	struct kprobe kprobe;
	struct tracepoint *tracepoint;
	atomic_long_t hits;
	long at_start;
};

/* The benchmark's mutex guards these. */
static struct counter counters[ARRAY_SIZE(sources)];
static unsigned int users, attached;
static struct device *dma_device;

static int function_hit(struct kprobe *kprobe, struct pt_regs *regs)
{
	atomic_long_inc(&container_of(kprobe, struct counter, kprobe)->hits);
	return 0;
}

/* The tracepoint's own arguments follow, and are ignored. */
static void tracepoint_hit(void *counter)
{
	atomic_long_inc(&((struct counter *)counter)->hits);
}

/* A function that an interrupt enters during a kprobe's handler is only noted as missed. */
static long counter_read(const struct counter *counter)
{
	return atomic_long_read(&counter->hits) + READ_ONCE(counter->kprobe.nmissed);
}

static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, sources[attached].tracepoint))
		counters[attached].tracepoint = tracepoint;
}

static int attach_next(void)
{
	const char *function = sources[attached].function;
	struct counter *counter = &counters[attached];
	int err = -ENOENT;

	*counter = (struct counter){};
	if (function) {
		counter->kprobe.symbol_name = function;
		counter->kprobe.pre_handler = function_hit;
		err = register_kprobe(&counter->kprobe);
	} else {
		for_each_kernel_tracepoint(match_tracepoint, NULL);
		if (counter->tracepoint)
			err = tracepoint_probe_register(counter->tracepoint, tracepoint_hit,
							counter);
	}
	if (err)
		pr_err("cannot count %s: %pe\n", function ?: sources[attached].tracepoint,
		       ERR_PTR(err));
	else
		attached++;
	return err;
}

/*
 * The RDMA core maps nothing for an adapter without a DMA device, and hands it
 * kernel addresses. This device's bus addresses are the same, so an adapter that
 * is given it works as before, while every mapping goes through the DMA API.
 */
static int create_dma_device(void)
{
	struct device *dev = root_device_register("iba_bench");
	struct bus_dma_region *map;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	dma_device = dev;

	/* The device frees it. */
	map = kcalloc(2, sizeof(*map), GFP_KERNEL);
	if (!map)
		return -ENOMEM;
	map->dma_start = (uintptr_t)__va(0);
	map->size = __pa(high_memory - 1) + 1;
	dev->dma_range_map = map;
	if (phys_to_dma(dev, __pa(map)) != (uintptr_t)map)
		return -EOPNOTSUPP;
	return dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(64));
}

/* Starts to count. A put must follow, even after a failure. */
int bench_counts_get(void)
{
	int err;

	if (!CAN_COUNT) {
		pr_err("counting needs a kernel with kprobes and tracepoints\n");
		return -EOPNOTSUPP;
	}
	if (users++)
		return 0;
	err = create_dma_device();
	while (!err && attached < ARRAY_SIZE(sources))
		err = attach_next();
	return err;
}

void bench_counts_put(void)
{
	if (!CAN_COUNT || --users)
		return;
	while (attached) {
		struct counter *counter = &counters[--attached];

		if (counter->tracepoint)
			tracepoint_probe_unregister(counter->tracepoint, tracepoint_hit, counter);
		else
			unregister_kprobe(&counter->kprobe);
	}
	tracepoint_synchronize_unregister();
	if (dma_device)
		root_device_unregister(dma_device);
	dma_device = NULL;
}

/* Has its DMA mappings counted. It must be gone before the put. */
void bench_counts_add_adapter(struct ib_device *adapter)
{
	adapter->dma_device = dma_device;
}

void bench_counts_start(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sources); i++)
		counters[i].at_start = counter_read(&counters[i]);
}

/* Reports each metric's hits since bench_counts_start(). */
void bench_counts_report(void)
{
	const char *metric = sources[0].metric;
	unsigned int i;
	long hits = 0;

	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		if (strcmp(sources[i].metric, metric)) {
			bench_report(metric, hits);
			metric = sources[i].metric;
			hits = 0;
		}
		hits += counter_read(&counters[i]) - counters[i].at_start;
	}
	bench_report(metric, hits);
}
