/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the rest of the module, but no consumer, may call in wheel/. */
#ifndef IBA_WHEEL_INTERNAL_H
#define IBA_WHEEL_INTERNAL_H

struct seq_file;

int iba_wheels_show(struct seq_file *m, void *unused);

#endif /* IBA_WHEEL_INTERNAL_H */
