# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Module parameters as people type them: each means what they meant, or is
# refused with a line that names it.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

# has_value NAME VALUE
has_value() {
	local value

	read -r value <"$PARAMETERS/$1" && same "$1=$value" "$1=$2"
}

# means NAME VALUE TEXT...
means() {
	local text before

	read -r before <"$PARAMETERS/$1"
	[ "$before" != "$2" ] || return
	for text in "${@:3}"; do
		echo "$text" >"$PARAMETERS/$1" && has_value "$1" "$2" &&
			echo "$before" >"$PARAMETERS/$1" || return
	done
}

# refuses NAME TEXT...
refuses() {
	local text before

	read -r before <"$PARAMETERS/$1"
	forget_log
	for text in "${@:2}"; do
		is_refused echo "$text" >"$PARAMETERS/$1" && has_value "$1" "$before" || return
	done
	same "$(count_logged "iba_gsi: $1.*(expected|must be)")" $(($# - 1))
}

is_refused() {
	! "$@" 2>/dev/null || { echo "accepted: $*" >&2 && return 1; }
}

# load_fails LOG-PATTERN MODULE PARAMETER...
load_fails() {
	forget_log
	is_refused load "${@:2}" && logged "$1"
}

# With dashes, quotes, a bare flag and the line end of a file from Windows.
takes_a_load_line() {
	load iba_gsi roce oui=00-14-05 max-message-bytes=1mb 'max_recv_bytes="64 MiB"' \
		$'response_timeout_ms=0500\r' &&
		has_value roce Y && has_value oui 0x001405 && has_value max_message_bytes 1048576 &&
		has_value max_recv_bytes 67108864 && has_value response_timeout_ms 500 &&
		rmmod iba_gsi
}

refuses_a_load_line() {
	load_fails 'response_timeout_ms=10s: expected' iba_gsi response_timeout_ms=10s &&
		load_fails 'maybe.* invalid for parameter .roce' iba_gsi roce=maybe
}

fabric_refuses_its_limits() {
	load_fails 'a node has 1 or 2 ports' iba_softhca nodes=2 ports=3 &&
		load_fails '256 ports; the switch has 254' iba_softhca nodes=128 ports=2
}

samples_name_a_bad_port() {
	local guid

	load iba_softhca nodes=2 && guid=$(guid 1) &&
		load_fails 'sa_query: no such port .* 0x' sa_query "port_guid=${guid#0x}" &&
		load_fails 'fabric_watch: no such port .* 0x' fabric_watch "port_guid=${guid#0x}" &&
		load_fails 'softhca1 port 1 is not active' sa_query "port_guid=$guid"
}

check "a load line is understood" takes_a_load_line
check "a bad load line is refused with its cause" refuses_a_load_line

load iba_gsi || exit

check "an OUI is understood" means oui 0x0002c9 0x0002c9 0X0002C9 0002c9 2C9 00:02:c9 00-02-C9 \
	' 0x2c9 ' $'0002c9\r'
check "a bad OUI is refused" refuses oui '' 0 -1 0:14:5 00:14 00:02:c9:01 00.02.c9 0x1000000 intel
check "a count is understood" means response_timeout_ms 2500 2500 02500 +2500 ' 2500 ' $'2500\r'
check "a bad time is refused" refuses response_timeout_ms '' 0 -1 10s 2.5 10,000 1e4 4294967297
check "a bad count is refused" refuses max_reassemblies 3 1k 65537 unlimited
for name in max_message_bytes max_recv_bytes max_reply_bytes max_record_bytes max_pool_bytes; do
	check "$name is understood" means $name 16777216 16777216 016777216 0x1000000 16384k 16M \
		16m 16MB 16MiB '16 MiB' $'16M \r'
	check "a bad $name is refused" refuses $name '' 0 -1 1.5G 1,5G 16,777,216 16e6 M 16X \
		18446744073709551616 16777216T
done
check "the fabric refuses what it cannot build" fabric_refuses_its_limits
check "the samples say what is wrong with a port" samples_name_a_bad_port
