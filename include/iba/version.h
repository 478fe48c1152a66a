/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef IBA_VERSION_H
#define IBA_VERSION_H

#include <linux/stringify.h>

/* The only place that has the version: scripts/install/version.sh reads these lines. */
#define IBA_GSI_VERSION_MAJOR 1
#define IBA_GSI_VERSION_MINOR 1
#define IBA_GSI_VERSION_PATCH 0

/* For comparing: #if IBA_GSI_VERSION_CODE >= IBA_GSI_MAKE_VERSION(1, 2, 0) */
#define IBA_GSI_MAKE_VERSION(major, minor, patch) (((major) << 16) + ((minor) << 8) + (patch))
#define IBA_GSI_VERSION_CODE \
	IBA_GSI_MAKE_VERSION(IBA_GSI_VERSION_MAJOR, IBA_GSI_VERSION_MINOR, IBA_GSI_VERSION_PATCH)

/* As a string, which is what modinfo shows. */
#define IBA_GSI_VERSION \
	__stringify(IBA_GSI_VERSION_MAJOR.IBA_GSI_VERSION_MINOR.IBA_GSI_VERSION_PATCH)

#endif /* IBA_VERSION_H */
