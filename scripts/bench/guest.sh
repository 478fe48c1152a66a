#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# In a guest: carries out $IBA_OUT/plan, whose lines are "kind job subjects", and
# leaves lines of "job index-of-subject metric value" in $IBA_OUT/samples.

set -euo pipefail
bench=/sys/kernel/debug/iba_bench

# Bytes in slabs, vmalloc and per-CPU areas, once deferred freeing is over.
kernel_memory() {
	sleep 2
	awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { kb += $2 } END { print kb * 1024 }' /proc/meminfo
}

run_rounds() {
	local start

	echo "$2" >$bench/subjects
	start=$EPOCHREALTIME
	sed "s|^|$1 |" $bench/samples
	echo "$1 $start $EPOCHREALTIME" >>"$IBA_OUT/intervals"
	echo >$bench/subjects
}

job_time() {
	local online

	for online in /sys/devices/system/cpu/cpu[1-9]*/online; do
		[ ! -e "$online" ] || echo 1 >"$online"
	done
	run_rounds "$@"
}

# Probes patch the kernel's code, so this comes while only one CPU is running.
job_counts() {
	run_rounds "$@"
}

job_memory() {
	local before

	before=$(kernel_memory)
	echo "$2" >$bench/subjects
	echo "$1 0 bytes $(($(kernel_memory) - before))"
	echo >$bench/subjects
}

# How much more a fabric holds after a round than before, and its queue pair's receive buffers.
# Each time it is compared with no fabric, which leaves out what the round does to shared pools.
job_queue_pair() {
	local none idle busy

	none=$(kernel_memory)
	echo "$2" >$bench/subjects
	idle=$(($(kernel_memory) - none))
	cat $bench/samples
	# Those pools shrink within 3 s, and a receive queue only after 15.
	sleep 2
	busy=$(kernel_memory)
	awk -v job="$1" '$2 == "ready" { print job, 0, "buffers", $5 }' \
		/sys/kernel/debug/iba_gsi/queue_pairs
	echo >$bench/subjects
	echo "$1 0 bytes $((busy - $(kernel_memory) - idle))"
}

# What loading iba_gsi and one responder adds to a host that has the ports already.
job_ports() {
	local before

	unload_all
	load iba_softhca "$2" bring_up=1
	before=$(kernel_memory)
	load ping_agent
	echo "$1 0 bytes $(($(kernel_memory) - before))"
	unload_all
}

echo "$(uname -r), clock $(</sys/devices/system/clocksource/clocksource0/current_clocksource)" \
	>"$IBA_OUT/release"
while read -ru 3 kind job subjects; do
	echo "<4>iba-bench: $job" >/dev/kmsg
	load iba_test_bench
	# Requests to a dead LID are to keep waiting, as those of plain ib_mad do.
	echo 3600000 >/sys/module/iba_gsi/parameters/response_timeout_ms
	"job_$kind" "$job" "$subjects" >>"$IBA_OUT/samples"
done 3<"$IBA_OUT/plan"
cp /proc/kallsyms "$IBA_OUT"
