# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# What "make demo" runs in its guest.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"
set -e

step() {
	printf '\n== %s\n' "$*"
}

echo demo >/proc/sys/kernel/hostname
# Without one, OpenSM writes to the console.
busybox syslogd -n &

step "Loading a software fabric of 16 nodes, and iba_gsi, on Linux $(uname -r)"
load ib_umad
load iba_softhca nodes=16
load iba_gsi

step "Starting OpenSM on node 0"
start_opensm 0
sminfo -C softhca1

step "The module sa_query, on node 1, fetches the table of nodes"
query_nodes 1
log | grep ^sa_query:
same "$(sample_table)" "$(saquery_table 1)"
echo "saquery prints the same table."

step "ibping on node 3 pings node 2, and the module ping_agent answers"
load ping_agent
ibping -C softhca3 -c 3 "$(lid 2)" | tee /tmp/ibping
grep -q ' 3 received' /tmp/ibping

step "The module fabric_counters, on node 1, reads the counters of every port"
forget_log
load fabric_counters port_guid="$(guid 1)"
grep "^lid $(lid 2) " $DEBUGFS/fabric_counters | cut -d ' ' -f 1-8
log | grep ^fabric_counters:
logged ': 17 of 17 nodes answered'
rmmod fabric_counters

step "The module fabric_watch, on node 1, sees node 5's cable pulled and put back"
forget_log
load fabric_watch port_guid="$(guid 1)"
await_log subscribed
set_link 5 0
await_log 'out of service'
set_link 5 1
await_log 'is in service'
log | grep ^fabric_watch:

step "iba_gsi's registrations, from $DEBUGFS/iba_gsi"
cat $DEBUGFS/iba_gsi/registrations
rmmod fabric_watch
