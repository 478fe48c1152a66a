# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# What an operator is told of each port: its name, its counters, and what its driver cannot do.
# Node 0, at LID 1, serves a table, and node 1 asks for it.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

CLASS=/sys/class/iba_gsi
PERFORMANCE=4 CM=7 MELLANOX=10 OTHER=11 RESPONDER=1 TRAP_PROCESSOR=2

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

each_port_has_a_directory() {
	same "$(ls $CLASS)" "$(awk 'NR > 1 { print $1 }' $GSI/ports | sort)" &&
		same "$(ls "$CLASS/$CLIENT/counters")" "$(cut -d ' ' -f 1 $GSI/counters | sort)" &&
		[ "$CLASS/$CLIENT/device" -ef /sys/class/infiniband/softhca1 ] &&
		same "$(<"$CLASS/$CLIENT/port")" 1
}

anyone_reads_a_port_s_counters() {
	fails_with 'timed out' ask fetch_table "$CLIENT" 99 10 &&
		same "$(as_nobody cat "$CLASS"/{"$CLIENT","$SERVER"}/counters/query_timeouts)" $'1\n0'
}

prometheus_recipe_works() {
	local metrics=/var/lib/prometheus/node-exporter/iba_gsi.prom

	mkdir -p ${metrics%/*} &&
		sed -n '/^#!\/bin\/sh/,/^```/p' "$IBA_TOP/docs/monitoring.md" | sed '$d' | sh &&
		cp $metrics "$IBA_OUT" &&
		has $metrics "^iba_gsi_query_timeouts_total\{port=\"$CLIENT\"\} 1$" &&
		same "$(grep -c '^# TYPE iba_gsi_[a-z0-9_]*_total counter$' $metrics)" "$(wc -l <$GSI/counters)" &&
		same "$(grep -vc '^#' $metrics)" $((5 * $(wc -l <$GSI/counters)))
}

# The port's info is what ask_ib_cm finds its device by.
new_name_is_used_at_once() {
	forget_log
	rdma dev set softhca1 name renamed0 && has $GSI/ports "^$CLIENT .* renamed0/1$" &&
		[ "$CLASS/$CLIENT/device" -ef /sys/class/infiniband/renamed0 ] &&
		ask ask_ib_cm "$CLIENT" 1 &&
		fails_with busy ask register "$CLIENT" $CM 2 $RESPONDER &&
		logged 'wants class 0x07 .* on renamed0 port 1'
}

new_name_outlasts_a_port_event() {
	set_link 1 0 && wait_until $PATIENCE grep -q "^$CLIENT .* down .* renamed0/1$" $GSI/ports
}

directories_go_with_their_ports() {
	echo 0 >$FABRIC/softhca1/plugged && [ ! -e "$CLASS/$CLIENT" ] && [ -e "$CLASS/$SERVER" ] &&
		rmmod iba_test_system iba_gsi && [ ! -e $CLASS ]
}

# kunit/disguise/ says what nodes 1 to 4 pose as.
unfit_ports_are_named() {
	echo 1 >$FABRIC/softhca1/plugged && rxe_add 0 && load iba_test_disguise && forget_log &&
		load iba_test_system &&
		logged 'softhca2 port 1: on a virtual function of mlx4, QP1 carries only' &&
		logged 'softhca3 port 1: its driver cannot query an address handle' &&
		logged 'softhca4 port 1 is not served: its driver carries no MADs' &&
		logged 'rxe0 port 1 is not served: RoCE needs the parameter roce=1' &&
		same "$(count_logged 'iba_gsi: .* port 1')" 4
}

responders_are_told_what_the_driver_keeps() {
	forget_log
	ask register "$(guid 0)" $PERFORMANCE 1 $RESPONDER &&
		ask register "$(guid 1)" $OTHER 1 $RESPONDER &&
		ask register "$(guid 1)" $PERFORMANCE 1 $TRAP_PROCESSOR &&
		ask register "$(guid 2)" $OTHER 1 0 && ! logged 'will not get' &&
		ask register "$(guid 1)" $PERFORMANCE 1 $RESPONDER &&
		ask register "$(guid 1)" $MELLANOX 1 $RESPONDER &&
		ask register "$(guid 2)" $OTHER 1 $RESPONDER &&
		logged 'iba_test_system.* will not get class 0x04 method 0x01 on softhca1 port 1: .* answers it' &&
		logged 'will not get class 0x0a method 0x01 on softhca1 port 1: .* answers it' &&
		logged 'will not get class 0x0b method 0x01 on softhca2 port 1: .* virtual function' &&
		same "$(count_logged 'will not get')" 3
}

load iba_softhca nodes=5 bring_up=1 && load iba_test_system || exit
SERVER=$(guid 0) CLIENT=$(guid 1)
SERVER=${SERVER#0x} CLIENT=${CLIENT#0x}
ask serve_table "$SERVER" 10 && ask fetch_table "$CLIENT" 1 || exit

check "each port has a directory in sysfs" each_port_has_a_directory
check "anyone reads a port's counters" anyone_reads_a_port_s_counters
check "the manual's recipe for Prometheus works" prometheus_recipe_works
check "a device's new name is used at once" new_name_is_used_at_once
check "the new name outlasts a port event" new_name_outlasts_a_port_event
check "directories go with their ports" directories_go_with_their_ports
check "unfit ports are named in the log" unfit_ports_are_named
check "responders are told what the driver keeps" responders_are_told_what_the_driver_keeps
