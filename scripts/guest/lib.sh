# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Functions that every script in a guest has.

# load MODULE [PARAMETER...]: one of ours or of the kernel's, after those it needs.
load() {
	local file=$IBA_MODULES/$1.ko needed

	if [ ! -e "$file" ]; then
		# A kernel that is built for the tests has its own parts built in.
		[[ $1 != iba_* && ! -v MODPROBE_OPTIONS ]] || modprobe "$@"
		return
	fi
	[ ! -e "/sys/module/$1/initstate" ] || [ $# != 1 ] || return 0
	for needed in $(modinfo -F depends "$file" | tr , ' '); do
		load "$needed" || return
	done
	insmod "$file" "${@:2}"
}

# unload_all: remove our modules, newest first.
unload_all() {
	local module modules

	mapfile -t modules </proc/modules
	for module in "${modules[@]%% *}"; do
		[ ! -e "$IBA_MODULES/$module.ko" ] || rmmod "$module" || return
	done
}

# check NAME COMMAND...: one counted test. A failure does not end the script.
check() {
	local verdict=ok

	"${@:2}" || verdict="not ok"
	echo "<5>    $verdict 0 $1" >/dev/kmsg
}

# skip REASON: end the script, and count it as skipped.
skip() {
	echo "<5>    ok 0 # SKIP $*" >/dev/kmsg
	exit 0
}

# wait_until SECONDS COMMAND...
wait_until() {
	local deadline=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS < deadline)) || { echo "gave up waiting for: ${*:2}" >&2 && return 1; }
		sleep 0.2
	done
}

# rxe_add N: Soft-RoCE device rxeN on netdev roceN, with the GID fd00::<N + 1>.
rxe_add() {
	load rdma_rxe &&
		ip link add "roce$1" type veth peer name "roce$1-peer" &&
		ip link set "roce$1-peer" up &&
		ip link set "roce$1" up &&
		ip address add "fd00::$(($1 + 1))/64" dev "roce$1" nodad &&
		rdma link add "rxe$1" type rxe netdev "roce$1" &&
		wait_until 30 grep -rqs ^fd00: "/sys/class/infiniband/rxe$1/ports/1/gids"
}

export -f load unload_all check skip wait_until rxe_add
