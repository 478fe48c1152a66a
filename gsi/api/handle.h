/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Handles: cyclic IDs, so that a stale or mistaken one finds nothing.
 */
#ifndef _GSI_API_HANDLE_H
#define _GSI_API_HANDLE_H

#include <iba/ib_types.h>

enum iba_handle_kind {
	IBA_HANDLE_REGISTRATION,
	IBA_HANDLE_POOL,
};

int iba_handle_alloc(enum iba_handle_kind kind, void *object, IB_HANDLE *handle);
void iba_handle_publish(IB_HANDLE handle, enum iba_handle_kind kind, void *object);
void *iba_handle_lookup(IB_HANDLE handle, enum iba_handle_kind kind);
void *iba_handle_remove(IB_HANDLE handle, enum iba_handle_kind kind);
void *iba_handle_any(enum iba_handle_kind kind, IB_HANDLE *handle);
void iba_handles_exit(void);

#endif /* _GSI_API_HANDLE_H */
