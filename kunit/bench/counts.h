/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Counting the steps that cost more on hardware than on a software link. */
#ifndef IBA_BENCH_COUNTS_H
#define IBA_BENCH_COUNTS_H

struct ib_device;

int bench_counts_get(void);
void bench_counts_put(void);
void bench_counts_add_adapter(struct ib_device *adapter);
void bench_counts_start(void);
void bench_counts_report(void);

#endif /* IBA_BENCH_COUNTS_H */
