#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Runs a guest's jobs, looks for what they left behind, and powers off. The
# lines that start with "iba-guest:" are for scripts/lib/judge.awk.

[ $$ = 1 ] || { echo "$0 runs only as a guest's init" >&2 && exit 1; }

shopt -s nullglob
# shellcheck source=/dev/null
. "$1"
# shellcheck source=scripts/guest/lib.sh
. "$IBA_TOP/scripts/guest/lib.sh"

export IBA_TOP IBA_MODULES IBA_OUT IBA_KERNEL OPA_TOOLS PARAMS HOME=/root LC_ALL=C
if [ -n "$FABRIC_TOOLS" ]; then
	export PATH=$FABRIC_TOOLS/usr/sbin:$FABRIC_TOOLS/usr/bin:$PATH
	export LD_LIBRARY_PATH=$FABRIC_TOOLS/usr/lib/x86_64-linux-gnu
fi
if [ -e "$KERNEL_DIR/modules" ]; then
	export MODPROBE_OPTIONS="-d $KERNEL_DIR/root"
	# For the modules that the kernel asks for itself.
	printf '#!/bin/sh\nexec /sbin/modprobe %s "$@"\n' "$MODPROBE_OPTIONS" >/run/modprobe
	chmod +x /run/modprobe
	echo /run/modprobe >/proc/sys/kernel/modprobe
fi

mark() {
	echo "<4>iba-guest: $*" >/dev/kmsg
}

run_suite() {
	local setup=("$IBA_TOP"/kunit/*/"$1.sh")

	[ ! -e "${setup[0]}" ] || bash -e "${setup[0]}" || return
	# shellcheck disable=SC2086
	load "$1" $PARAMS
}

clean_up() {
	local link

	# Gives the addresses in a later report of leaks a meaning.
	[ -z "$IBA_VERBOSE" ] || cat /proc/modules >>"$IBA_OUT/modules"
	unload_all || mark "fault: a module cannot be unloaded"
	for link in /sys/class/infiniband/rxe*; do
		rdma link delete "${link##*/}"
	done
	for link in /sys/class/net/roce*[0-9]; do
		ip link delete "${link##*/}"
	done
}

run_job() {
	local name=${1##*/} status session

	mark "begin ${name%.sh}"
	if [[ $1 = /* ]]; then
		setsid bash "$1" &
		session=$!
		wait "$session"
		status=$?
		kill -KILL -- "-$session" 2>/dev/null
		# The next script's OpenSM must not remember this one's LIDs.
		rm -f /var/cache/opensm/* /var/log/opensm*
	else
		run_suite "$1"
		status=$?
	fi
	clean_up
	mark "end $status"
}

find_leaks() {
	local kmemleak=/sys/kernel/debug/kmemleak

	echo scan=off 2>/dev/null >$kmemleak || return 0
	# It reports an object that is 5 s old, and the same in two scans.
	sleep 4
	echo scan >$kmemleak
	sleep 1
	echo scan >$kmemleak
	if grep -m 100 . $kmemleak; then
		mark "fault: memory has leaked"
	fi
}

check_health() {
	# The taints for a bad page, an oops, a warning and a soft lockup.
	if (($(</proc/sys/kernel/tainted) & (1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))); then
		mark "fault: the kernel is tainted by a warning"
	fi
	if grep -qs 'debug_locks: *0' /proc/lockdep_stats; then
		mark "fault: lockdep has turned itself off"
	fi
}

cd /tmp || exit
ip link set lo up
[ -z "$IBA_VERBOSE" ] || echo 7 >/proc/sys/kernel/printk
for job in "${IBA_JOBS[@]}"; do
	run_job "$job"
done

mark "begin shutdown"
find_leaks
check_health
[ ! -d "/sys/kernel/debug/gcov$CACHE" ] ||
	find "/sys/kernel/debug/gcov$CACHE" -name '*.gcda' -exec cp --parents -t "$IBA_OUT" {} +
mark "end 0"
busybox poweroff -f
