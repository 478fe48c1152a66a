# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# What "make demo FABRIC=opa" runs in its guest.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"
# shellcheck source=scripts/guest/opafm.sh
. "$IBA_TOP/scripts/guest/opafm.sh"
set -e

step() {
	printf '\n== %s\n' "$*"
}

kernel_has_uverbs || { echo "opa-fm needs a kernel with ib_uverbs" >&2 && exit 1; }
echo demo >/proc/sys/kernel/hostname
# Without one, opa-fm writes to the console.
busybox syslogd -n &

step "Loading two software Omni-Path adapters, back to back, and iba_gsi, on Linux $(uname -r)"
load_opa_fabric
load iba_gsi

step "Starting opa-fm on node 0"
trap kill_opafm EXIT
start_opafm All
grep -o 'DISCOVERY CYCLE END.*' "$OPAFM_LOG"

step "The module sa_query, on node 1, fetches the table of nodes"
query_nodes 1
log | grep ^sa_query:
same "$(sample_table)" "$(opasaquery_table 1)"
echo "opasaquery prints the same table."

step "The module fabric_counters, on node 1, reads the counters of both ports"
forget_log
load fabric_counters port_guid="$(guid 1)"
cut -d ' ' -f 1-8 "$DEBUGFS/fabric_counters" | grep ^lid
log | grep ^fabric_counters:
logged ': 2 of 2 nodes answered'
rmmod fabric_counters

step "The module fabric_watch, on node 1, gets opa-fm's Report that node 0 has a new name"
forget_log
load fabric_watch port_guid="$(guid 1)"
await_log subscribed
describe_node 0 manager
await_log 'trap 144'
log | grep ^fabric_watch:

step "iba_gsi's ports and registrations, from $GSI"
cat "$GSI/ports" "$GSI/registrations"
rmmod fabric_watch
