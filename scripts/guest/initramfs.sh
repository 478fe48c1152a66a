#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=dash
# The first process under QEMU: mount the host's root, as UML does by itself.

for module in /modules/*.ko; do
	[ ! -e "$module" ] || /bin/busybox insmod "$module"
done
/bin/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
exec /bin/busybox switch_root /host "$IBA_INIT"
