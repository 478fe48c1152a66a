# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# shellcheck disable=SC2034
# What the system tests and the demo share. A node is named by its number.

set -o pipefail

DEBUGFS=/sys/kernel/debug
GSI=$DEBUGFS/iba_gsi
PARAMETERS=/sys/module/iba_gsi/parameters
FABRIC=$DEBUGFS/iba_softhca/fabric0
# Long enough for a loaded machine: a test that passes never waits this long.
PATIENCE=60
# A device's name is this and its node's number.
DEVICE=softhca

port_dir() {
	echo "/sys/class/infiniband/$DEVICE$1/ports/1"
}

# gid_guid FILE: the low half of a GID in sysfs.
gid_guid() {
	local gid

	read -r gid <"$1"
	gid=${gid//:/}
	echo "0x${gid:16}"
}

guid() {
	gid_guid "$(port_dir "$1")/gids/0"
}

lid() {
	echo $(($(<"$(port_dir "$1")/lid")))
}

set_link() {
	echo "$2" >"$FABRIC/$DEVICE$1/port1/link"
}

# field FILE NAME: the value on the line "NAME value".
field() {
	local name value

	while read -r name value _; do
		[ "$name" != "$2" ] || { echo "$value" && return; }
	done <"$1"
	return 1
}

counter() {
	field $GSI/counters "$1"
}

counter_reaches() {
	(($(counter "$1") >= $2))
}

port_is_active() {
	grep -q " active .* $DEVICE$1/1$" $GSI/ports
}

# start_opensm NODE [OPTION...]: returns when the subnet is up.
start_opensm() {
	OPENSM_LOG=/var/log/opensm.$1.log
	rm -f "$OPENSM_LOG"
	opensm --guid "$(guid "$1")" --log_file "$OPENSM_LOG" -d 2 "${@:2}" \
		>/dev/null 2>&1 &
	OPENSM_PID=$!
	wait_until $PATIENCE grep -qs 'SUBNET UP' "$OPENSM_LOG"
}

# With no chance to say goodbye.
kill_opensm() {
	kill -KILL "$OPENSM_PID"
	wait "$OPENSM_PID" 2>/dev/null
	return 0
}

# The kernel's log since forget_log.
log() {
	dmesg --notime
}

forget_log() {
	dmesg --clear
}

logged() {
	log | grep -E -- "$1" >/dev/null
}

count_logged() {
	log | grep -cE -- "$1"
}

await_log() {
	wait_until $PATIENCE logged "$1"
}

# same GOT EXPECTED
same() {
	[ "$1" = "$2" ] || { printf 'got:\n%s\nexpected:\n%s\n' "$1" "$2" >&2 && return 1; }
}

# has FILE PATTERN
has() {
	grep -qE -- "$2" "$1" || { echo "no /$2/ in $1:" && head -n 20 "$1" && return 1; } >&2
}

# fails_with TEXT COMMAND...: it fails, and says so.
fails_with() {
	! "${@:2}" 2>/tmp/stderr && has /tmp/stderr "$1"
}

# ask COMMAND GUID [NUMBER...]: see kunit/system/main.c.
ask() {
	echo "$*" >$DEBUGFS/iba_test_system
}

# query_nodes NODE [PARAMETER...]: run the sample once.
query_nodes() {
	forget_log
	load sa_query port_guid="$(guid "$1")" "${@:2}" && rmmod sa_query
}

# Both print "LID GUID description" for each node.
sample_table() {
	log | sed -n 's/^sa_query: lid *\([0-9]*\) guid /\1 /p'
}

saquery_table() {
	saquery -C "softhca$1" -t $((PATIENCE * 1000)) NodeRecord | awk '
		{ value = $0; sub(/^[^.]*\.+/, "", value) }
		$1 ~ /^lid\./ { lid = value }
		$1 ~ /^port_guid\./ { guid = value }
		$1 ~ /^NodeDescription\./ { print lid, guid, value }'
}

# service_answers FROM NODE...: the sample service_call finds those nodes, and each answers.
service_answers() {
	local node

	forget_log
	guid "$1" >/sys/module/service_call/parameters/call_from &&
		same "$(log | sed -n 's/.*hello to .* at lid //p' | sort)" \
			"$(for node in "${@:2}"; do echo "$(lid "$node"): success"; done | sort)"
}
