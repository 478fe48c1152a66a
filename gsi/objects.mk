# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += gsi/coalesce.o gsi/handle.o gsi/status.o
