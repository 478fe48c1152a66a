#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: make extras && sudo scripts/check-hca.sh [DIRECTORY-OF-MODULES]
# A read-only check on real adapters. On each active InfiniBand or Omni-Path
# port it fetches the table of nodes twice, with the sample sa_query and with
# saquery, and compares the two. It sends nothing else, answers nothing, and
# unloads what it loaded.

set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
modules=${1:-$(dirname "$0")/..}

die() {
	echo "error: $*" >&2
	exit 1
}

insert() {
	local file

	file=$(find "$modules" -maxdepth 2 -name "$1.ko" -print -quit)
	[ -n "$file" ] || die "there is no $1.ko in $modules: run \"make extras\" first"
	insmod "$file" "${@:2}"
}

# Both print "LID GUID" for each node. The sample's last line is "N records in ...".
sample_nodes() {
	local gid

	gid=$(tr -d : <"$1/gids/0")
	insert sa_query "port_guid=0x${gid:16}" || return
	rmmod sa_query
	dmesg | sed -n 's/.*sa_query: //p' | awk '
		$1 == "lid" { nodes = nodes $2 " " $4 "\n"; next }
		{ latest = nodes $0; nodes = "" }
		END { print latest }'
}

saquery_nodes() {
	saquery -C "$1" -P "$2" -t 10000 NodeRecord |
		awk -F '[.]+' '$1 ~ /\tlid$/ { lid = $2 } $1 ~ /\tport_guid$/ { print lid, $2 }'
}

# A large table can overflow the kernel's log, so its oldest lines may be missing.
check_port() {
	local device=${1%/ports/*} ours theirs records

	ours=$(sample_nodes "$1") || { dmesg | tail -n 5 && return 1; }
	theirs=$(saquery_nodes "${device##*/}" "${1##*/}") || return
	records=$(wc -l <<<"$theirs")
	echo "sa_query: ${ours##*$'\n'}; saquery: $records records"
	[[ ${ours##*$'\n'} = "$records records "* ]] &&
		! comm -23 <(sed '$d' <<<"$ours" | sort) <(sort <<<"$theirs") | grep .
}

[ $EUID = 0 ] || die "loading modules needs root"
command -v saquery >/dev/null || die "saquery is missing: install infiniband-diags"
[ -d /sys/class/infiniband_mad ] || die "saquery needs ib_umad: run \"modprobe ib_umad\""
if [ ! -d /sys/module/iba_gsi ]; then
	insert iba_gsi
	trap 'rmmod iba_gsi' EXIT
fi

passed=0 failed=0
for port in /sys/class/infiniband/*/ports/*; do
	if ! grep -qs ACTIVE "$port/state" || ! grep -q InfiniBand "$port/link_layer"; then
		continue
	elif echo -n "${port#/sys/class/infiniband/}: " && check_port "$port"; then
		passed=$((passed + 1))
	else
		failed=$((failed + 1))
	fi
done
((passed + failed)) || die "this host has no active InfiniBand or Omni-Path port"
echo "$passed ports passed, $failed failed"
((!failed))
