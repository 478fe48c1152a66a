#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# For roce_test.c: a Soft-RoCE device at each end of a veth pair. Only their
# link-local GIDs make packets cross it; the host would keep any other to itself.

load rdma_rxe
ip link add roce0 type veth peer name roce0-peer
n=0
for link in roce0 roce0-peer; do
	echo 0 >"/proc/sys/net/ipv6/conf/$link/accept_dad"
	ip link set "$link" up
	ip address add "192.0.2.$((n + 1))/24" dev "$link"
	rdma link add "rxe$n" type rxe netdev "$link"
	wait_until 30 grep -rqs :ffff:c000: "/sys/class/infiniband/rxe$n/ports/1/gids"
	n=$((n + 1))
done
load iba_gsi roce=1
