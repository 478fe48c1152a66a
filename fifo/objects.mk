# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += fifo/eq.o fifo/ring.o
