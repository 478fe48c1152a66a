#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Print the version.

sed -nE 's/^#define IBA_GSI_VERSION_(MAJOR|MINOR|PATCH)\s+//p' \
	"$(dirname "$0")/../../include/iba/version.h" | paste -sd .
