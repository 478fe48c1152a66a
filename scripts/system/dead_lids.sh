# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Default queries to LIDs that nobody has, while an ordinary task wants all of each
# CPU. PARAMS=full=1 makes it 50,000 queries to 40,000 LIDs.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

QUERIES=2500 LIDS=2000
[[ " $PARAMS " != *" full=1 "* ]] || QUERIES=50000 LIDS=40000
# What an ordinary task must get of its CPU. Two busy workers beside it would leave it 33.
LEAST_PERCENT=10

result() {
	echo "$(<"/sys/module/iba_test_dead_lids/parameters/$1")"
}

# task_ticks PID: the time for which it has run, in hundredths of a second.
task_ticks() {
	awk '{ print $14 + $15 }' "/proc/$1/stat"
}

clock_ticks() {
	awk '{ printf "%d\n", $1 * 100 }' /proc/uptime
}

# Leaves each spinner's share of its CPU, in per cent, in shares.
sweep_beside_spinners() {
	local cpu spinners=() task=() start status

	for ((cpu = 0; cpu < $(nproc); cpu++)); do
		taskset -c $cpu bash -c 'while :; do :; done' &
		spinners+=($!)
	done
	start=$(clock_ticks)
	for cpu in "${!spinners[@]}"; do
		task[cpu]=$(task_ticks "${spinners[cpu]}")
	done
	load iba_test_dead_lids queries=$QUERIES lids=$LIDS
	status=$?
	for cpu in "${!spinners[@]}"; do
		shares+=($((100 * ($(task_ticks "${spinners[cpu]}") - task[cpu]) /
			($(clock_ticks) - start))))
	done
	kill "${spinners[@]}"
	wait "${spinners[@]}" 2>/dev/null
	return $status
}

tasks_kept_running() {
	local share

	for share in "${shares[@]}"; do
		((share >= LEAST_PERCENT)) || return
	done
}

shares=()
load iba_gsi && load iba_softhca && sweep_beside_spinners || exit
echo "<5># dead_lids: figure: $QUERIES queries, $(result packets) packets, $(result took_ms) ms;" \
	"ordinary tasks had ${shares[*]/%/%} of their CPUs" >/dev/kmsg

check "each dead LID is asked" same "$(result lids_asked)" $LIDS
check "each query ends with FTIMEOUT" same "$(result timeouts)" $QUERIES
check "ordinary tasks keep running meanwhile" tasks_kept_running
