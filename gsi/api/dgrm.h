/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Consumers' pools, by handle.
 */
#ifndef _GSI_API_DGRM_H
#define _GSI_API_DGRM_H

void iba_dgrm_handles_exit(void);

#endif /* _GSI_API_DGRM_H */
