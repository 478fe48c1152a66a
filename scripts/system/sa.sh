# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Consumers of iba_gsi against OpenSM, on a fabric of 32 nodes.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

NODES=32
SA=3 CM=7 RESPONDER=1 REPORT_PROCESSOR=4

node_table_equals_saquery() {
	# The switch has a record too; each takes 112 bytes, so there are 19 segments.
	query_nodes 1 && same "$(sample_table)" "$TABLE" &&
		logged "sa_query: $((NODES + 1)) records in $((56 + (NODES + 1) * 112)) bytes"
}

table_from_the_sm_node() {
	query_nodes 0 && same "$(sample_table)" "$TABLE"
}

thousand_services() {
	ask add_services "$(guid 1)" 1000 && ask read_services "$(guid 1)" 1000
}

saquery_sees_the_services() {
	same "$(saquery -C softhca3 -t 60000 ServiceRecord | grep -c 'ServiceName.*service-')" 1000
}

# Each node and the switch, and then two peers that do not exist.
resolutions_are_cached() {
	local before

	before=$(counter posted)
	ask resolve "$(guid 1)" $((NODES + 1)) 304 && same $(($(counter posted) - before)) $((NODES + 3))
}

clash_with_opensm() {
	forget_log
	fails_with busy ask register "$(guid 0)" $SA 2 $RESPONDER &&
		logged 'iba_test_system.* wants class 0x03 version 2 method 0x01 on softhca0 port 1'
}

clash_with_ib_cm() {
	forget_log
	fails_with busy ask register "$(guid 1)" $CM 2 $RESPONDER &&
		logged 'iba_test_system.* wants class 0x07 version 2 method 0x03 on softhca1 port 1'
}

neighbours_keep_working() {
	local node

	for node in 0 1; do
		ask register "$(guid $node)" $SA 2 $REPORT_PROCESSOR &&
			ask register "$(guid $node)" $CM 2 0 || return
	done
	ask ask_ib_sa "$(guid 1)" && ask ask_ib_cm "$(guid 0)" "$(lid 1)" &&
		same "$(saquery_table 1)" "$TABLE"
}

queries_survive_loss() {
	local status=0

	echo 1 >$FABRIC/seed
	echo 50000 >$FABRIC/loss_ppm
	while ((!status && $(field $FABRIC/counters lost) < 2)); do
		query_nodes 1 retries=20 && same "$(sample_table)" "$TABLE"
		status=$?
	done
	echo 0 >$FABRIC/loss_ppm
	return $status
}

# The port's own count would take in what ib_sa asks after a restart.
dead_sm_gives_one_timeout() {
	local before

	kill_opensm
	before=$(counter packets_sent)
	fails_with 'timed out' query_nodes 1 timeout_ms=100 retries=2 &&
		same "$(count_logged 'sa_query: .*FTIMEOUT')" 1 &&
		same $(($(counter packets_sent) - before)) 3
}

# OpenSM's host answers in its name meanwhile, so each try is answered at once.
get_outlives_a_restart() {
	local query received retries

	kill_opensm
	received=$(counter packets_received) retries=$(counter query_retries)
	ask get_own_node "$(guid 1)" &
	query=$!
	wait_until $PATIENCE counter_reaches query_retries $((retries + 2)) &&
		counter_reaches packets_received $((received + 2)) && start_opensm 0 && wait $query
}

query_outlives_a_failover() {
	local query

	query_nodes 1 timeout_ms=500 retries=200 &
	query=$!
	wait_until $PATIENCE grep -q sa_query $GSI/queries && start_opensm 2 &&
		wait $query && same "$(sample_table | wc -l)" $((NODES + 1)) &&
		same $(($(<"$(port_dir 1)/sm_lid"))) "$(lid 2)"
}

hostile_description_is_escaped() {
	# Node 5's changed before the second OpenSM read it.
	same "$(sample_table | grep "$(guid 5)")" "$(lid 5) $(guid 5) a\\nsa_query: %s\\e[2J\\a\\233" &&
		same "$(sample_table | grep "$(guid 6)")" "$(lid 6) $(guid 6) $(printf %064d 6)"
}

load ib_umad && load iba_softhca nodes=$NODES && load iba_test_system && start_opensm 0 || exit
TABLE=$(saquery_table 1)

check "the node table equals saquery's" node_table_equals_saquery
check "the node table on OpenSM's own port" table_from_the_sm_node
check "OpenSM agrees with the records' layouts and masks" ask check_records "$(guid 1)"
check "10,032 resolutions of 33 LIDs cost 33 queries" resolutions_are_cached
check "an empty table" ask read_services "$(guid 1)" 0
check "an error status" ask no_such_node "$(guid 1)"
check "1,000 ServiceRecords in one GetTable" thousand_services
check "saquery sees the 1,000 ServiceRecords" saquery_sees_the_services
check "a clash with OpenSM says who wanted what" clash_with_opensm
check "a clash with ib_cm says who wanted what" clash_with_ib_cm
check "ib_sa, ib_cm and OpenSM work beside us" neighbours_keep_working
check "queries survive 5% loss" queries_survive_loss
check "a Get outlives a restart of OpenSM" get_outlives_a_restart
check "a dead SM gives one timeout" dead_sm_gives_one_timeout
# One write each: the shell would make two of a line and a half.
env printf 'a\nsa_query: %%s\033[2J\a\233' >/sys/class/infiniband/softhca5/node_desc
printf %064d 6 >/sys/class/infiniband/softhca6/node_desc
check "a query outlives a failover" query_outlives_a_failover
check "a hostile node description is escaped" hostile_description_is_escaped
