#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: make extras && sudo scripts/check-hca.sh [DIRECTORY-OF-MODULES]
# A read-only check on real adapters. On each active InfiniBand or Omni-Path
# port it fetches the table of nodes twice, with the sample sa_query and with
# saquery, and compares the two. Then it asks the SA and two performance agents,
# the next switch's and the port's own, for their ClassPortInfo: from iba_gsi's
# own queue pair, and from QP1. It sends only reads, answers nothing, and unloads
# what it loaded.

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

# run_sample NAME PORT [PARAMETER...]: a sample does its work while it loads.
run_sample() {
	local gid

	gid=$(tr -d : <"$2/gids/0")
	insert "$1" "port_guid=0x${gid:16}" "${@:3}" && rmmod "$1"
}

# Both print "LID GUID" for each node. The sample's last line is "N records in ...".
sample_nodes() {
	run_sample sa_query "$1" || return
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
check_table() {
	local device=${1%/ports/*} ours theirs records

	ours=$(sample_nodes "$1") || { dmesg | tail -n 5 && return 1; }
	theirs=$(saquery_nodes "${device##*/}" "${1##*/}") || return
	records=$(wc -l <<<"$theirs")
	echo "sa_query: ${ours##*$'\n'}; saquery: $records records"
	[[ ${ours##*$'\n'} = "$records records "* ]] &&
		! comm -23 <(sed '$d' <<<"$ours" | sort) <(sort <<<"$theirs") | grep .
}

# check_agent PORT NAME LID CLASS VERSION: fails if the agent answers QP1 alone.
# One that answers neither way says nothing about iba_gsi: it may be out of reach.
check_agent() {
	local own qp1

	run_sample agent_probe "$1" "lid=$3" "mgmt_class=$4" "class_version=$5" ||
		{ dmesg | tail -n 5 && return 1; }
	{ read -r own && read -r qp1; } < <(dmesg | sed -n 's/.*agent_probe: //p' | tail -n 2) || return
	echo "  $2 at LID $3: $own; $qp1"
	if [[ $own != *': answered'* && $qp1 = *': answered'* ]]; then
		echo "    it answers only QP1: register its class with use_qp1, or load iba_gsi with own_qp=0"
		return 1
	fi
}

# neighbour PORT ATTRIBUTE FIELD: from the node at the other end of the cable.
neighbour() {
	local device=${1%/ports/*} number=${1##*/}

	smpquery -C "${device##*/}" -P "$number" -D "$2" "0,$number" 0 2>/dev/null |
		sed -n "s/^$3:\.*//p"
}

# A switch has its LID on port 0.
check_switch() {
	local type lid

	if ! type=$(neighbour "$1" nodeinfo NodeType); then
		echo "  no switch to ask: smpquery gets no answer from the other end of the cable"
	elif [ "$type" != Switch ]; then
		echo "  no switch to ask: the cable leads to a $type"
	elif ! lid=$(neighbour "$1" portinfo Lid) || ((!lid)); then
		echo "  no switch to ask: the one at the other end of the cable gives no LID"
	else
		check_agent "$1" "the switch's performance agent" "$lid" 4 1
	fi
}

check_port() {
	local status=0

	check_table "$1" || status=1
	check_agent "$1" "the SA" $(($(<"$1/sm_lid"))) 3 2 || status=1
	check_switch "$1" || status=1
	check_agent "$1" "the port's performance agent" $(($(<"$1/lid"))) 4 1 || status=1
	return $status
}

[ $EUID = 0 ] || die "loading modules needs root"
for tool in saquery smpquery; do
	command -v $tool >/dev/null || die "$tool is missing: install infiniband-diags"
done
[ -d /sys/class/infiniband_mad ] || die "saquery needs ib_umad: run \"modprobe ib_umad\""
if [ ! -d /sys/module/iba_gsi ]; then
	insert iba_gsi
	trap 'rmmod iba_gsi' EXIT
fi
[ "$(</sys/module/iba_gsi/parameters/own_qp)" = Y ] ||
	die "iba_gsi has own_qp off, so it can ask from QP1 only: unload it, or turn own_qp on"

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
