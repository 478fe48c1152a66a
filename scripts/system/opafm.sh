# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Consumers of iba_gsi on node 1 of an Omni-Path pair, against opa-fm on node 0.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"
# shellcheck source=scripts/guest/opafm.sh
. "$IBA_TOP/scripts/guest/opafm.sh"

# The files are described in kunit/opafm/ask.c.
ASKED=$DEBUGFS/iba_test_opafm
SA=03 PA=32
NODES=11 SA_FABRICS=89 GROUP_MEMBERS=9b PA_FABRICS=ad UNKNOWN=7777
# With so many, the table of group members has 26 segments, the SA's list of virtual
# fabrics three, and the PA's two.
DEVICE_GROUPS=172 FABRICS=40

# fetch CLASS ATTRIBUTE [LOST_SEGMENT [TIMEOUT_MS]]
fetch() {
	echo "$(guid 1) $*" >"$ASKED/ask"
}

status_is() {
	same "$(<"$ASKED/status")" "$1"
}

# table_is CLASS ATTRIBUTE RECORDS SEGMENTS
table_is() {
	fetch "$1" "$2" && status_is '0x0000 success' && same "$(<"$ASKED/records")" "$3" &&
		same "$(awk '$3 == "segment" { last = $4 } END { print last }' "$ASKED/packets")" "$4"
}

sample_equals_opasaquery() {
	query_nodes 1 && same "$(sample_table)" "$(opasaquery_table 1)"
}

nodes_equal_opasaquery() {
	table_is $SA $NODES "$(opasaquery_table 1)" 1
}

group_members_equal_opasaquery() {
	local group lid guid member expected=''

	while read -r _ _ group _ lid _ _ _ guid _ _ member; do
		expected+="$group $((lid)) $guid $member"$'\n'
	done < <(opa_saquery 1 -o dgmember)
	table_is $SA $GROUP_MEMBERS "${expected%$'\n'}" 26
}

opasaquery_fabrics() {
	opa_saquery 1 -o vfinfocsv | cut -d : -f 1
}

fabrics_equal_opasaquery() {
	table_is $SA $SA_FABRICS "$(opasaquery_fabrics)" 3
}

refusal_has_a_text() {
	fetch $SA $UNKNOWN && status_is '0x0200 invalid request'
}

# It says "unavailable" until its first sweep.
pa_is_ready() {
	fetch $PA $PA_FABRICS 2>/dev/null && grep -q success "$ASKED/status"
}

pa_equals_opasaquery() {
	wait_until "$PATIENCE" pa_is_ready && table_is $PA $PA_FABRICS "$(opasaquery_fabrics)" 2
}

# Each ACK restarts opa-fm's timer, so after the one that a segment calls for we may repeat
# only a few. The timer then runs out once, and at most one more request is needed.
loss_cost_one_timeout() {
	awk '{ acks = $3 == "ack" ? acks + 1 : 0 }
		acks > 5 { fault = "the ACK is repeated too often" }
		$3 == "lost" { lost = $2 " " $4 }
		$3 == "segment" && $2 " " $4 == lost && resent++ { fault = "its timer ran out twice" }
		$3 == "request" && !seen[$2]++ && ++transfers > 2 { fault = "a third transfer" }
		END {
			if (!lost)
				fault = "nothing was lost"
			if (fault)
				print fault
			exit fault != ""
		}' "$ASKED/packets"
}

# survives_loss CLASS ATTRIBUTE SEGMENT
survives_loss() {
	local status

	fetch "$1" "$2" && status_is '0x0000 success' && cat "$ASKED/bytes" >/tmp/whole || return
	fetch "$@" && cat "$ASKED/bytes" >/tmp/mended && cmp /tmp/whole /tmp/mended &&
		loss_cost_one_timeout
	status=$?
	tee "$IBA_OUT/opafm-loss-$1-$2-$3" <"$ASKED/packets"
	return $status
}

# services_are NAME COUNT
services_are() {
	same "$(opa_saquery 0 -o service | grep -c "Name: $1")" "$2"
}

subscriptions_are() {
	same "$(opa_saquery 0 -o inform | grep -c SubLID)" "$1"
}

service_is_called() {
	load service_call && wait_until "$PATIENCE" service_answers 1 0 1
}

subscribes() {
	forget_log
	load fabric_watch port_guid="$(guid 1)" && await_log 'fabric_watch: subscribed' &&
		ask subscribe "$(guid 1)" 144 && await_log 'kept 0x90: FSUCCESS' && subscriptions_are 1
}

# report_arrives DESCRIPTION
report_arrives() {
	await_log 'fabric_watch: subscribed' && describe_node 1 "$1" &&
		await_log "fabric_watch: trap 144 from lid $(lid 1)" &&
		await_log "notice 144 from lid $(lid 1)"
}

neighbour_stays() {
	forget_log
	rmmod fabric_watch && wait_until "$PATIENCE" subscriptions_are 1 && describe_node 1 third &&
		await_log "notice 144 from lid $(lid 1)"
}

lease_in_a_partition() {
	ask publish "$(guid 1)" 4 32769 && wait_until "$PATIENCE" ask find "$(guid 0)" 1
}

all_is_withdrawn() {
	services_are hello 2 && rmmod service_call && ask leave "$(guid 1)" &&
		wait_until "$PATIENCE" services_are hello 0 && wait_until "$PATIENCE" subscriptions_are 0 &&
		wait_until "$PATIENCE" ask find "$(guid 0)" 0
}

# opa-fm sends the Report at once, and has the new description only after its next sweep.
sa_has_description() {
	opasaquery_table 1 | grep -q " $1\$"
}

is_limited_member() {
	! grep -q 0xffff "$(port_dir 1)"/pkeys/*
}

# opa-fm takes requests in turn, so a late answer to the first would come before the second's.
others_are_dropped() {
	local late

	late=$(counter drop_no_request)
	fails_with 'timed out' fetch $SA $GROUP_MEMBERS 0 300 && nodes_equal_opasaquery &&
		same "$(counter drop_no_request)" "$late"
}

[ -n "$OPA_TOOLS" ] || skip "only Debian 12 can fetch opa-fm"
kernel_has_uverbs || skip "opa-fm needs ib_uverbs"
trap kill_opafm EXIT
load_opa_fabric && load iba_test_opafm && load iba_test_system &&
	start_opafm All $DEVICE_GROUPS $FABRICS || exit

check "the sample's node table equals opasaquery's" sample_equals_opasaquery
check "the Omni-Path node table, asked for with no record" nodes_equal_opasaquery
check "the device groups equal opasaquery's" group_members_equal_opasaquery
check "a refusal has the SA's text" refusal_has_a_text
check "a middle segment is lost" survives_loss $SA $SA_FABRICS 2
check "the last segment is lost" survives_loss $SA $SA_FABRICS 3
# opa-fm's resent 26th segment, of other bytes, is just as long as the real one.
check "the last of 26 segments is lost" survives_loss $SA $GROUP_MEMBERS 26
check "the PA's virtual fabrics equal opasaquery's" pa_equals_opasaquery
check "the PA's last segment is lost" survives_loss $PA $PA_FABRICS 2
check "opa-fm agrees with the records' layouts and masks" ask check_records "$(guid 1)"
check "LIDs are resolved" ask resolve "$(guid 1)" 2 10
check "service_call publishes, finds, resolves and calls" service_is_called
check "two consumers subscribe" subscribes

# shellcheck source=scripts/guest/counters.sh
. "$IBA_TOP/scripts/guest/counters.sh"
load fabric_counters port_guid="$(guid 1)"
check "opapmaquery finds node 0's counts between those of two sweeps" opa_counts_rise
load iba_test_pattern
check "opapmaquery agrees with fabric_counters on every counter" opa_counters_agree
rmmod iba_test_pattern fabric_counters

kill_opafm
forget_log
start_opafm Self 0 $FABRICS && wait_until "$PATIENCE" is_limited_member || exit
check "after a restart, as a limited member: a Report" report_arrives renamed
check "after a restart, as a limited member: service_call" service_is_called
wait_until "$PATIENCE" sa_has_description renamed || exit
check "a limited member: the sample's node table" sample_equals_opasaquery
check "a limited member: the virtual fabrics" fabrics_equal_opasaquery
check "a limited member: no device groups" others_are_dropped

kill_opafm
forget_log
OPAFM_NODE=1 start_opafm All || exit
check "after a failover: a Report" report_arrives again
check "after a failover: service_call" service_is_called
check "fabric_watch leaves, and does not end a neighbour's subscription" neighbour_stays
check "a service with a lease, in a partition" lease_in_a_partition
check "services and subscriptions are withdrawn" all_is_withdrawn
