# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# What an operator is told of each port: its name, its counters, and what its driver cannot do.
# Node 0, at LID 1, serves a table, and node 1 asks for it.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

CM=7 RESPONDER=1

# The port's info is what ask_ib_cm finds its device by.
new_name_is_used_at_once() {
	forget_log
	rdma dev set softhca1 name renamed0 && has $GSI/ports "^$CLIENT .* renamed0/1$" &&
		ask ask_ib_cm "$CLIENT" 1 &&
		fails_with busy ask register "$CLIENT" $CM 2 $RESPONDER &&
		logged 'wants class 0x07 .* on renamed0 port 1'
}

new_name_outlasts_a_port_event() {
	set_link 1 0 && wait_until $PATIENCE grep -q "^$CLIENT .* down .* renamed0/1$" $GSI/ports
}

load iba_softhca nodes=5 bring_up=1 && load iba_test_system || exit
SERVER=$(guid 0) CLIENT=$(guid 1)
SERVER=${SERVER#0x} CLIENT=${CLIENT#0x}
ask serve_table "$SERVER" 10 && ask fetch_table "$CLIENT" 1 || exit

check "a device's new name is used at once" new_name_is_used_at_once
check "the new name outlasts a port event" new_name_outlasts_a_port_event
