# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += wheel/keyed.o wheel/wheel.o
