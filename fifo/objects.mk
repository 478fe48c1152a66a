# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
iba_gsi-y += fifo/eq.o fifo/poller.o fifo/ring.o
