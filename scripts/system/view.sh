# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Each file in debugfs, and each tracepoint, shows what a known load causes.
# Node 0, at LID 1, serves a table, and node 1, at LID 2, asks for it.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

TRACING=/sys/kernel/tracing
# 1,000 records of 112 bytes, at 200 bytes a segment.
RECORDS=1000 SEGMENTS=560 DEAD_LID=99

# shows FILE PATTERN: a space in PATTERN stands for any number of them.
shows() {
	has "$GSI/$1" "${2// / +}"
}

comes_to_show() {
	wait_until $PATIENCE shows "$@" 2>/dev/null || shows "$@"
}

traced() {
	has /tmp/trace "$1"
}

ports_follow_the_link() {
	shows ports "^$CLIENT infiniband active 2 0 1 0 .* softhca1/1$" &&
		shows ports ' omni-path active 3 0 1 2 .* softhca2/1$' &&
		set_link 2 0 && comes_to_show ports ' omni-path down .* softhca2/1$'
}

registrations_name_their_modules() {
	shows registrations "^ 0x03 2 000000 yes $SERVER 0 [0-9]+ 0 no 0000 [0-9,-]+ .*iba_test_system" &&
		shows registrations '^ 0x32 1 001405 no all .*ping_agent'
}

# The table made a pool grow to hold its segments.
pools_show_their_use() {
	shows pools '^(fixed|growable) ([0-9]+ ){3}0 .*iba_test_system' &&
		shows pools '^receive [0-9]+ [0-9]+ ([5-9][0-9]{2}|[0-9]{4}) 0 .*segments'
}

counters_count() {
	same "$(counter posted) $(counter query_timeouts)" '2 0' &&
		counter_reaches packets_received $SEGMENTS
}

one_round_trip_is_counted() {
	same "$(awk 'NR > 1 { sum += $2 } END { print sum }' $GSI/round_trips)" 1
}

# The client's port takes a second over each packet, so the table does not get far.
slow_transfer_is_shown() {
	local status=0

	echo 1000000000 >$FABRIC/softhca1/port1/recv_cost_ns
	ask keep_asking "0x$CLIENT" 1 1 &&
		comes_to_show transfers "^$CLIENT in 0x03 0x92 [0-9a-f]{16} [1-9].* lid:1$" &&
		shows transfers "^$SERVER out 0x03 0x92 [0-9a-f]{16} [0-9]+ [0-9]+ $SEGMENTS .* lid:2$" &&
		shows queries "^$CLIENT [0-9]+ 0x03 0x12 0x0011 receiving 1 1 lid:1 .*iba_test_system" ||
		status=1
	wait_until $PATIENCE counter_reaches retransmits 1 || status=1
	echo 0 >$FABRIC/softhca1/port1/recv_cost_ns
	wait_until $PATIENCE counter_reaches drop_rmpp_duplicate 1 && return $status
}

dead_peer_is_shown() {
	ask keep_asking "0x$CLIENT" $DEAD_LID 3 &&
		comes_to_show peers "^$CLIENT silent .* [1-9][0-9]* lid:$DEAD_LID$" &&
		shows peers "^$CLIENT live .* lid:1$" &&
		same "$(grep -c "waiting .* lid:$DEAD_LID " $GSI/queries)" 3
}

wheel_holds_the_deadlines() {
	shows wheels '^iba_gsi: pending [1-9][0-9]* fired [1-9]'
}

event_queue_counts_events() {
	ask queue_events "0x$CLIENT" &&
		comes_to_show event_queues '^iba_test_system: depth 256 .* events: queued 1 written 1 ' &&
		set_link 1 0 && comes_to_show event_queues '^iba_test_system: .* events: queued 2 written 2 '
}

# A guest boots with slub_debug for every cache but the ninth pool's, which is as on a real host.
pools_leave_nothing_in_sysfs() {
	local ninth=/sys/kernel/slab/iba_dgrm-9 pools=0

	until [ -e $ninth ]; do
		((pools++ < 9)) && ask serve_table "0x$SERVER" 1 || return
	done
	same "$(<$ninth/red_zone)" 0 && unload_all &&
		same "$(find /sys/kernel/slab -maxdepth 1 -name 'iba_*')" ''
}

load iba_softhca nodes=2 opa_nodes=1 bring_up=1 && load ping_agent && load iba_test_system || exit
SERVER=$(guid 0) CLIENT=$(guid 1)
SERVER=${SERVER#0x} CLIENT=${CLIENT#0x}
echo 0 >$TRACING/options/overwrite && echo >$TRACING/trace &&
	echo 1 >$TRACING/events/iba_gsi/enable &&
	ask serve_table "0x$SERVER" $RECORDS && ask fetch_table "0x$CLIENT" 1 || exit

check "ports" ports_follow_the_link
check "registrations" registrations_name_their_modules
check "pools" pools_show_their_use
check "counters" counters_count
check "round_trips" one_round_trip_is_counted
echo 0 >$TRACING/events/iba_gsi/iba_receive/enable
fails_with 'timed out' ask fetch_table "0x$CLIENT" $DEAD_LID 10
check "transfers and queries" slow_transfer_is_shown
check "peers" dead_peer_is_shown
check "wheels" wheel_holds_the_deadlines
check "event_queues" event_queue_counts_events

echo 0 >$TRACING/events/iba_gsi/enable
cp $TRACING/trace /tmp/trace
check "iba_post" traced "iba_post: port=$CLIENT lid=1 .* class=0x03 method=0x12 attr=0x0011 "
check "iba_receive" traced "iba_receive: port=$CLIENT lid=1 .* method=0x92 .* segment=$SEGMENTS$"
check "iba_retransmit" traced "iba_retransmit: port=$SERVER lid=2 .* method=0x92 .* rmpp_type=1 "
check "iba_timeout" traced "iba_timeout: port=$CLIENT lid=$DEAD_LID .* reason=query$"
check "iba_drop" traced "iba_drop: port=$CLIENT lid=1 .* reason=drop_rmpp_duplicate$"
check "iba_pool_grow" traced 'iba_pool_grow: added=[1-9][0-9]* total=[1-9][0-9]* cause=(policy|inline) '
check "pools leave nothing in /sys/kernel/slab" pools_leave_nothing_in_sysfs
