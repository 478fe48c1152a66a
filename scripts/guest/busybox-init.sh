#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=dash
# The init of a guest that has only busybox: run the suites that are its arguments.

[ $$ = 1 ] || { echo "$0 runs only as a guest's init" >&2 && exit 1; }

/bin/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t debugfs debug /sys/kernel/debug

mark() {
	echo "<4>iba-guest: $*" >/dev/kmsg
}

for module in iba_gsi iba_softhca iba_test_support; do
	[ ! -e "/$module.ko" ] || insmod "/$module.ko"
done
for suite; do
	mark "begin $suite"
	insmod "/$suite.ko" && rmmod "$suite"
	mark "end $?"
done
mark "begin shutdown"
mark "end 0"
poweroff -f
