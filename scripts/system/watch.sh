# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The samples fabric_watch, on node 1, and service_call against OpenSM on a small fabric.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

# Errors, information and debugging; and it waits a minute for a Report's acknowledgement.
OPENSM_OPTIONS=(-D 0x0b --timeout 2000 --retries 30)

# subscribed_to [TRAP...]: all that OpenSM has.
subscribed_to() {
	same "$(saquery -C softhca3 -t 60000 InformInfoRecord | sed -n 's/.*trap_num\.*//p' | sort -n | xargs)" "$*"
}

# services_are NAME COUNT
services_are() {
	same "$(saquery -C softhca3 -t 60000 ServiceRecord | grep -c "ServiceName\.*$1$")" "$2"
}

sample_is_short() {
	(($(wc -l <"$IBA_TOP/samples/service_call.c") < 70))
}

service_is_called() {
	load service_call && wait_until $PATIENCE services_are hello 4 && service_answers 1 0 1 2 3
}

service_is_back() {
	wait_until $PATIENCE services_are hello 4 && service_answers 3 0 1 2 3
}

service_is_withdrawn() {
	rmmod service_call && wait_until $PATIENCE services_are hello 0
}

# OpenSM ends the lease of a node that cannot renew it. By then the other's would have ended too.
lease_is_renewed() {
	forget_log
	ask publish "$(guid 2)" 4 && await_log 'kept 0x1000000000000077: FSUCCESS' &&
		ask publish "$(guid 1)" 4 65535 && wait_until $PATIENCE ask find "$(guid 3)" 2 &&
		set_link 1 0 && wait_until $PATIENCE services_are leased 1 && set_link 1 1 &&
		wait_until $PATIENCE ask find "$(guid 3)" 2 &&
		ask leave "$(guid 1)" && wait_until $PATIENCE ask find "$(guid 3)" 0
}

subscribes() {
	forget_log
	load fabric_watch port_guid="$(guid 1)" && await_log 'fabric_watch: subscribed' &&
		subscribed_to 65535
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

# Another consumer on its port wants all traps too, and leaves.
neighbour_leaves() {
	forget_log
	ask subscribe "$(guid 1)" 65535 && await_log 'kept 0xffff: FSUCCESS' &&
		ask leave "$(guid 1)" && subscribed_to 65535
}

neighbour_stays() {
	local gid=fe80::200:1:0:301

	forget_log
	ask subscribe "$(guid 1)" 65 && await_log 'kept 0x41: FSUCCESS' && subscribed_to 65535 &&
		rmmod fabric_watch && wait_until $PATIENCE subscribed_to 65 &&
		set_link 3 0 && await_log "notice 65 from lid $(lid 2) about $gid" &&
		set_link 3 1 && wait_until $PATIENCE port_is_active 3 &&
		same "$(count_logged 'iba_test_system: notice')" 1
}

unsubscribes() {
	ask leave "$(guid 1)" && wait_until $PATIENCE subscribed_to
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
check "a lease is renewed, and comes back after it has run out" lease_is_renewed
check "service_call has under 70 lines" sample_is_short
check "service_call publishes, finds, resolves and calls" service_is_called
check "it subscribes" subscribes
check "a link going down and up is printed and acknowledged" link_flap_is_reported
check "its own port's events are printed" own_link_is_reported
check "it subscribes again when OpenSM restarts" restart_is_followed 0
check "service_call works after that restart" service_is_back
check "it subscribes again when OpenSM moves" restart_is_followed 2
check "service_call works after that failover" service_is_back
check "service_call withdraws its services" service_is_withdrawn
check "10 of 10,000 equal notices are printed, and a different one" storm_is_damped
check "a notice is printed again after 5 quiet seconds" storm_is_forgotten
check "a neighbour that leaves does not end its subscription" neighbour_leaves
check "it leaves, and does not end a neighbour's subscription" neighbour_stays
check "the last to leave unsubscribes" unsubscribes
