# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# OpenSM brings up far adapters whose agents have three buffers, and the sample
# fabric_counters reads them from node 1. PARAMS may have far_nodes=N. With full=1 there are
# 2,000, perfquery reads each of them, and memory is watched over 100 sweeps.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"
# shellcheck source=scripts/guest/counters.sh
. "$IBA_TOP/scripts/guest/counters.sh"

FAR=20 FULL=
[[ " $PARAMS " != *" full=1 "* ]] || FAR=2000 FULL=1
[[ ! " $PARAMS " =~ \ far_nodes=([0-9]+)\  ]] || FAR=${BASH_REMATCH[1]}
SWITCHES=$((1 + (FAR + 252) / 253))
NODES=$((2 + FAR + SWITCHES))
PATIENCE=$((PATIENCE + FAR / 10))
PATTERN=/sys/module/iba_test_pattern/parameters
# Over 90 sweeps, a leak of 8 bytes at each read of 4,000 ports would be nearly three times this.
SLACK_KB=1024

figure() {
	echo "<5># fabric_counters: figure: $*" >/dev/kmsg
}

# lids_of PATTERN: of the nodes with such a description.
lids_of() {
	awk -v pattern="$1" '{ lid = $1; sub(/^[^ ]+ [^ ]+ /, "") } $0 ~ pattern { print lid }' /tmp/nodes
}

comes_up() {
	local start=$SECONDS

	start_opensm 0 && wait_until $PATIENCE port_is_active 1 && saquery_table 1 >/tmp/nodes || return
	figure "OpenSM brought up $NODES nodes in $((SECONDS - start)) s"
	same "$(wc -l </tmp/nodes)" $NODES && same "$(lids_of '^far[0-9]+$' | sort -u | wc -l)" "$FAR" &&
		same "$(grep -c ' ERR ' "$OPENSM_LOG")" 0
}

# It finds each link from both ends.
links_are_active() {
	iblinkinfo -C softhca1 -t $((PATIENCE * 1000)) -l >/tmp/links &&
		same "$(grep -c 'Active/ *LinkUp' /tmp/links)" $((2 * (NODES - 1)))
}

# described_as TEXT ARGUMENT...: what smpquery reaches from node 1.
described_as() {
	smpquery -C softhca1 -t $((PATIENCE * 1000)) nodedesc "${@:2}" >/tmp/description &&
		has /tmp/description "\.$1\$"
}

# Port 3 of the host's switch leads to the first far one. Port 1 of that leads back.
routes_are_followed() {
	described_as far0 -D 0,1,3,2 && described_as softhca0 -D 0,1,3,1,1 &&
		described_as "far$((FAR - 1))" "$LAST" &&
		! smpquery -C softhca1 -t 20 nodedesc -D 0,1,3,2,1 &>/dev/null &&
		! smpquery -C softhca1 -t 20 nodedesc -D 0,1,3,255 &>/dev/null
}

all_answer() {
	local start=$SECONDS

	forget_log
	load fabric_counters port_guid="$(guid 1)" || return
	figure "a sweep took $((SECONDS - start)) s; agents dropped $(field $FABRIC/counters overruns) requests"
	same "$(log | grep ^fabric_counters: | tail -n 1)" "fabric_counters: $NODES of $NODES nodes answered"
}

# Reading an adapter adds to its counters, so no two readers get the same.
adapters_agree() {
	sweep 0 && swept "${ADAPTERS[@]}" >/tmp/before && perfquery_says wide "${ADAPTERS[@]}" >/tmp/theirs &&
		sweep 0 && swept "${ADAPTERS[@]}" >/tmp/after && rises /tmp/{before,theirs,after}
}

# Reading a far switch adds only to its port 1. This agent has no PortXmitWait.
switch_agrees() {
	sweep "$SWITCH" && swept | awk '$2 != 1' >/tmp/ours && has /tmp/ours 'PortRcvPkts [1-9]' &&
		perfquery_says both "$SWITCH" | awk '$2 != 1 && $3 != "PortXmitWait"' >/tmp/theirs &&
		agree /tmp/ours /tmp/theirs
}

# layout_agrees CAPS CAPS2 narrow|wide|both
layout_agrees() {
	echo "$1" >$PATTERN/caps && echo "$2" >$PATTERN/caps2 && sweep "$LAST" && swept >/tmp/ours &&
		perfquery_says "$3" "$LAST" >/tmp/theirs && agree /tmp/ours /tmp/theirs
}

nodes_are_told_apart() {
	local lids=("${ADAPTERS[@]}" "$SWITCH")

	[ -z "$FULL" ] || mapfile -t lids < <(lids_of .)
	sweep 0 && swept "${lids[@]}" >/tmp/ours && perfquery_says wide "${lids[@]}" >/tmp/theirs &&
		agree /tmp/ours /tmp/theirs && figure "$(wc -l </tmp/ours) counters are as perfquery has them"
}

refusal_is_counted() {
	echo "$LAST" >$PATTERN/refusing_lid && sweep 0 && has /tmp/sweep "^lid $LAST port 1 failed: .*upported" &&
		same "$(tail -n 1 /tmp/sweep)" "$((NODES - 1)) of $NODES nodes answered"
}

kernel_kb() {
	awk '/^(SUnreclaim|VmallocUsed):/ { sum += $2 } END { print sum }' /proc/meminfo
}

# The least in 12 s. That is enough for what waits to be freed, and too short for idle peers to go.
settled_kb() {
	for _ in {1..12}; do
		sleep 1 && kernel_kb
	done | sort -n | sed -n 1p
}

memory_is_flat() {
	local i kb=()

	for i in {1..100}; do
		sweep 0 && same "$(tail -n 1 /tmp/sweep)" "$NODES of $NODES nodes answered" || return
		[[ ! $i =~ ^(10|55|100)$ ]] || kb+=("$(settled_kb)")
	done
	figure "the kernel has ${kb[*]} kB after 10, 55 and 100 sweeps"
	((kb[2] <= kb[0] + SLACK_KB))
}

bad_sizes_are_refused() {
	forget_log
	! load iba_softhca nodes=1 far_nodes=10001 && logged 'the most is 10000' &&
		! load iba_softhca far_nodes=1 && logged 'far_nodes needs nodes=1' &&
		! load iba_softhca nodes=254 far_nodes=1 && logged 'has 253 beside those that far_nodes takes'
} 2>/dev/null

load ib_umad
check "iba_softhca says why it refuses a size" bad_sizes_are_refused
load iba_softhca nodes=2 far_nodes="$FAR" agent_buffers=3 agent_service_us=200
load iba_gsi

check "OpenSM brings up $FAR far adapters, and logs no error" comes_up
LAST=$(lids_of "^far$((FAR - 1))\$") SWITCH=$(lids_of "far switch $((SWITCHES - 1))\$")
ADAPTERS=("$(lid 0)" "$(lids_of '^far0$')" "$LAST")
[ -z "$FULL" ] || mapfile -t ADAPTERS < <(lids_of '^(far[0-9]*00|softhca[0-9])$')

check "iblinkinfo finds every link active" links_are_active
check "directed routes lead through the far switch, and bad ones nowhere" routes_are_followed
check "every node answers fabric_counters" all_answer
check "perfquery finds the adapters' counts between those of two sweeps" adapters_agree
check "perfquery finds the same counts at a far switch" switch_agrees
[ -z "$FULL" ] || check "every node answers 100 sweeps, and memory is flat" memory_is_flat

load iba_test_pattern
check "perfquery agrees on an agent with narrow counters" layout_agrees 0x1000 0 narrow
check "and on one with wide counters of data and packets" layout_agrees 0x1400 0 both
check "and on one that also counts unicast and multicast" layout_agrees 0x1200 0 both
check "and on one whose error counters are wide too" layout_agrees 0x9200 2 wide
check "and on which node and port has which counts" nodes_are_told_apart
check "a node that refuses has not answered" refusal_is_counted
kill_opensm
