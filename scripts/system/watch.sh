# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The sample fabric_watch on node 1, against OpenSM on a small fabric.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

# Errors, information and debugging; and so patient that it never repeats a Report.
OPENSM_OPTIONS=(-D 0x0b --timeout 20000)

subscriptions() {
	saquery -C softhca3 -t 60000 InformInfoRecord | grep -c 'InformInfoRecord dump'
}

subscribes() {
	forget_log
	load fabric_watch port_guid="$(guid 1)" && await_log 'fabric_watch: subscribed' &&
		same "$(subscriptions)" 1
}

all_acknowledged() {
	[ "$(grep -c 'Received Report Response' "$OPENSM_LOG")" = "$(count_logged 'fabric_watch: trap')" ]
}

link_flap_is_reported() {
	local gid=fe80::200:1:0:301

	set_link 3 0 && await_log "trap 65 .* $gid is out of service" &&
		set_link 3 1 && await_log "trap 64 .* $gid is in service" &&
		logged 'trap 128 .* link' && wait_until $PATIENCE all_acknowledged
}

own_link_is_reported() {
	forget_log
	set_link 1 0 && await_log 'softhca1 port 1: down' &&
		set_link 1 1 && await_log 'softhca1 port 1: up' && await_log subscribed
}

# restart_is_followed NODE
restart_is_followed() {
	kill_opensm
	forget_log
	start_opensm "$1" "${OPENSM_OPTIONS[@]}" && await_log subscribed && link_flap_is_reported
}

storm_is_damped() {
	forget_log
	ask send_reports "$(guid 2)" "$(lid 1)" 10000 129 &&
		ask send_reports "$(guid 2)" "$(lid 1)" 1 130 &&
		same "$(count_logged 'trap 129 from lid [0-9]+:')" 10 &&
		same "$(count_logged 'trap 130 from lid [0-9]+:')" 1
}

storm_is_forgotten() {
	await_log 'trap 129 .* quiet again: 9990 more' &&
		ask send_reports "$(guid 2)" "$(lid 1)" 1 129 &&
		same "$(count_logged 'trap 129 from lid [0-9]+:')" 11
}

unsubscribes() {
	rmmod fabric_watch && same "$(subscriptions)" 0
}

# packets_counted LID PORT: perfquery finds that the port has received some.
packets_counted() {
	perfquery -C softhca1 -t $((PATIENCE * 1000)) "$1" "$2" >/tmp/counters &&
		has /tmp/counters '^PortRcvPkts:\.+[1-9]'
}

# Port 2 of the switch leads to node 1, so each agent has counted the request itself.
perfquery_is_answered() {
	local switch

	switch=$(smpquery -C softhca1 -t $((PATIENCE * 1000)) -D portinfo 0,1 0 | sed -n 's/^Lid:\.*//p')
	packets_counted "$(lid 1)" 1 && packets_counted "$(lid 2)" 1 && packets_counted "$switch" 2
}

hca_check() {
	"$IBA_TOP/scripts/check-hca.sh" "$IBA_MODULES" >/tmp/check
}

# Each of three agents answers both ways, on each of four ports.
hca_check_passes() {
	local modules agent both='own queue pair: answered; QP1: answered'

	modules=$(cut -d ' ' -f 1 /proc/modules)
	hca_check && has /tmp/check '^4 ports passed' || return
	for agent in "the SA" "the switch's performance agent" "the port's performance agent"; do
		same "$(grep -c "^  $agent at LID [0-9]*: $both$" /tmp/check)" 4 || return
	done
	same "$(cut -d ' ' -f 1 /proc/modules)" "$modules"
}

hca_check_needs_own_qp() {
	local status=0

	echo N >$PARAMETERS/own_qp
	fails_with 'own_qp off' hca_check || status=1
	echo Y >$PARAMETERS/own_qp
	return $status
}

load ib_umad && load iba_softhca nodes=4 && load iba_test_system &&
	start_opensm 0 "${OPENSM_OPTIONS[@]}" || exit

check "perfquery reads its own adapter, another and the switch" perfquery_is_answered
check "the check for real adapters passes on software ones" hca_check_passes
check "that check refuses to run with own_qp off" hca_check_needs_own_qp
check "it subscribes" subscribes
check "a link going down and up is printed and acknowledged" link_flap_is_reported
check "its own port's events are printed" own_link_is_reported
check "it subscribes again when OpenSM restarts" restart_is_followed 0
check "it subscribes again when OpenSM moves" restart_is_followed 2
check "10 of 10,000 equal notices are printed, and a different one" storm_is_damped
check "a notice is printed again after 5 quiet seconds" storm_is_forgotten
check "it unsubscribes" unsubscribes
