/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBA_TEST_OPAFM_H
#define IBA_TEST_OPAFM_H

#include <linux/seq_file.h>

#include <iba/gsi.h>
#include <iba/softhca.h>

/* records.c */
void opafm_print_records(struct seq_file *m, const struct iba_gsi_answer *answer);

/* tap.c */
void opafm_tap_start(u8 mgmt_class, u16 attr_id, u32 lost_segment);
void opafm_tap_stop(void);
void opafm_tap_print(struct seq_file *m);

#endif /* IBA_TEST_OPAFM_H */
