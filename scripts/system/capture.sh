# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The debugfs file "capture". It leaves captures for tshark, in scripts/judges/capture.sh.
# Nodes 0 to 2 are InfiniBand and nodes 3 and 4 Omni-Path, with LIDs from 1.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

# record NAME COMMAND...: the packets of the command go to NAME.pcap.
record() {
	{
		"${@:2}" &&
			fails_with 'temporarily unavailable' dd iflag=nonblock bs=64K of="$IBA_OUT/$1.pcap" <&3
	} 3<$GSI/capture
}

only_root_opens_it() {
	same "$(stat -c '%a %u' $GSI/capture)" '400 0' &&
		fails_with 'not permitted' setpriv --bounding-set -sys_admin head -c 24 $GSI/capture
}

is_waiting() {
	[[ $(<"/proc/$1/stat") = *'(cat) S '* && $(stat -c %s /tmp/stream) -ge $2 ]]
}

# The stream has a header of 24 bytes, and 330 for each of at least four packets.
a_reader_waits_until_it_is_stopped() {
	local reader status

	cat $GSI/capture >/tmp/stream &
	reader=$!
	wait_until $PATIENCE is_waiting $reader 24 && fails_with busy head -c 1 $GSI/capture &&
		ask fetch_table "$(guid 1)" 3 && wait_until $PATIENCE is_waiting $reader $((24 + 4 * 330))
	status=$?
	kill $reader
	wait $reader
	(($? == 128 + 15 && !status))
}

an_open_file_holds_the_module() {
	rmmod iba_test_system && fails_with 'in use' rmmod iba_gsi 3<$GSI/capture && rmmod iba_gsi
}

roce_exchange() {
	local gids=/sys/class/infiniband/rxe0/ports/1/gids gid guid

	guid=$(gid_guid $gids/0)
	gid=$(grep -rls ^fd00: $gids)
	ask serve_table "$guid" 100 && ask fetch_by_gid "$guid" "${gid##*/}" 1
}

rxe_add 0 && load ib_umad && load iba_softhca nodes=3 opa_nodes=2 bring_up=1 &&
	load iba_gsi roce=1 && load iba_test_system && ask serve_table "$(guid 2)" 100 || exit

check "only root opens it" only_root_opens_it
check "a table on InfiniBand is captured" record infiniband ask fetch_table "$(guid 1)" 3
check "a reader waits until it is stopped" a_reader_waits_until_it_is_stopped
check "a table on Omni-Path is captured" record omni_path ask keyed_opa_services "$(guid 3)" 5
check "a table on RoCE is captured" record roce roce_exchange
echo 'sa_key 0xb9b9b9b9b9b9b9b9' >/tmp/opensm.conf
start_opensm 0 --config /tmp/opensm.conf
check "OpenSM's keyed services are captured" record opensm ask keyed_services "$(guid 1)" 30
check "an open file holds the module" an_open_file_holds_the_module
