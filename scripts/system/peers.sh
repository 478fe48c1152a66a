# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Consumers of iba_gsi answer the stock tools, with no subnet manager.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

RECORDS=2000 RELOADS=2 DEAD_LID=99

# tutorial_blocks LANGUAGE: with an empty line between one and the next.
tutorial_blocks() {
	awk -v fence='```'"$1" '
		$0 == fence { if (blocks++) print ""; inside = 1; next }
		/^```/ { inside = 0 }
		inside' "$IBA_TOP/docs/tutorial.md"
}

tutorial_is_the_sample() {
	tutorial_blocks c | diff - "$IBA_TOP/samples/peer_uptime.c"
}

tutorial_runs() {
	tutorial_blocks sh | bash -e
}

# pings OPTION...
pings() {
	ibping -C softhca1 -t $((PATIENCE * 1000)) -f "$@" >/tmp/ibping
}

# Replies are counted, since what is delivered includes ib_sa's own questions to node 0.
ibping_is_answered() {
	echo pinged >/proc/sys/kernel/hostname
	load ping_agent && pings -c 100 3 && has /tmp/ibping '^--- pinged ' &&
		has /tmp/ibping ' 100 received' && same "$(counter posted)" 100
}

another_oui_is_not_answered() {
	pings -c 1 -o 0x00066a 3
	has /tmp/ibping ' 0 received'
}

# The tickets must come out as 1, 2, 3 and so on.
tickets_survive_a_bad_link() {
	local status=0

	load ticket_agent || return
	echo 50000 | tee $FABRIC/{loss,duplicate,reorder}_ppm >/dev/null
	ask take_tickets "$(guid 1)" 3 200 && counter_reaches requests_repeated 1 || status=1
	echo 0 | tee $FABRIC/{loss,duplicate,reorder}_ppm >/dev/null
	rmmod ticket_agent && (($(wc -l <"$IBA_TOP/samples/ticket_agent.c") < 60)) && return $status
}

saquery_reads_our_table() {
	same "$(saquery_table 1)" "$(seq $RECORDS | sed 's/.*/& 0x0000000000000000 node-&/')"
}

saquery_reads_through_faults() {
	local status=0

	echo 100000 | tee $FABRIC/{duplicate,reorder}_ppm >/dev/null
	saquery_reads_our_table || status=1
	echo 0 | tee $FABRIC/{duplicate,reorder}_ppm >/dev/null
	return $status
}

# Tables cross from node 0 to node 2, queries wait on a dead LID, and ibping floods.
start_traffic() {
	load iba_gsi && load ping_agent && load iba_test_system &&
		ask serve_table "$(guid 0)" 100 && ask keep_asking "$(guid 2)" 1 2 &&
		ask keep_asking "$(guid 2)" $DEAD_LID 100 &&
		wait_until $PATIENCE counter_reaches packets_received 500
}

reloads_under_traffic() {
	local flood handles round status=0

	rmmod iba_test_system ping_agent iba_gsi || return
	handles=$(field $FABRIC/counters address_handles)
	# This keeps packets on the way, and leaves the guest time for its commands.
	echo 50000 >$FABRIC/delay_us
	ibping -C softhca1 -t 500 -f 3 &>/dev/null &
	flood=$!
	for ((round = 0; round < RELOADS && !status; round++)); do
		start_traffic && rmmod iba_test_system ping_agent iba_gsi
		status=$?
	done
	kill -KILL $flood
	wait $flood 2>/dev/null
	((!status)) && same "$(field $FABRIC/counters address_handles)" "$handles"
}

fabric_reloads_under_traffic() {
	start_traffic && rmmod iba_softhca && load iba_softhca nodes=3 bring_up=1 &&
		wait_until $PATIENCE port_is_active 2 && pings -c 10 3 && has /tmp/ibping ' 10 received'
}

roce_carries_rmpp_both_ways() {
	local gids=/sys/class/infiniband/rxe0/ports/1/gids gid guid

	unload_all && rxe_add 0 && load iba_gsi roce=1 && load iba_test_system || return
	guid=$(gid_guid $gids/0)
	gid=$(grep -rls ^fd00: $gids)
	ask serve_table "$guid" 500 && ask fetch_by_gid "$guid" "${gid##*/}" 1
}

check "the tutorial's code is the sample's" tutorial_is_the_sample
check "the tutorial's commands work" tutorial_runs

unload_all && load ib_umad && load iba_softhca nodes=3 bring_up=1 && load iba_test_system &&
	ask serve_table "$(guid 0)" $RECORDS || exit

check "ping_agent answers ibping" ibping_is_answered
check "ping_agent does not answer another OUI" another_oui_is_not_answered
check "ticket_agent, in under 60 lines, skips no ticket on a bad link" tickets_survive_a_bad_link
check "saquery reads a table of 2,000 records from us" saquery_reads_our_table
check "saquery reads it through duplication and reordering" saquery_reads_through_faults
check "iba_gsi is unloaded and loaded under traffic" reloads_under_traffic
check "the fabric is unloaded and loaded under traffic" fabric_reloads_under_traffic
check "Soft-RoCE carries a segmented request and response" roce_carries_rmpp_both_ways
