# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The checks of scripts/test-roce.sh: one Soft-RoCE port asks itself.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

DEVICE=rxe RECORDS=500

# serves PARAMETER...
serves() {
	unload_all && load iba_gsi roce=1 "$@" && load iba_test_system &&
		wait_until $PATIENCE port_is_active 0 && ask serve_table "$(guid 0)" $RECORDS
}

# The request and the response are both segmented, and their bytes are checked.
fetches() {
	local gid

	gid=$(grep -rls ^fd00: "$(port_dir 0)/gids")
	ask fetch_by_gid "$(guid 0)" "${gid##*/}" 1
}

fetches_from_own_queue_pair() {
	serves && fetches && fetches && same "$(counter qp_fallbacks)" 0
}

fetches_from_qp1() {
	serves own_qp=0 && fetches && fetches && same "$(counter drop_wrong_source)" 0
}

port_leaves() {
	serves && fetches && rdma link delete rxe0 && ! grep rxe0 $GSI/ports
}

port_returns() {
	rmmod iba_test_system && ip link delete roce0 && rxe_add 0 && load iba_test_system &&
		wait_until $PATIENCE port_is_active 0 && ask serve_table "$(guid 0)" $RECORDS && fetches
}

rxe_add 0 || exit
check "a table is fetched from the module's own queue pair" fetches_from_own_queue_pair
check "a table is fetched from QP1" fetches_from_qp1
check "the port is removed under a responder" port_leaves
check "the port returns and is used again" port_returns
