# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# shellcheck disable=SC2034
# Running opa-fm on the software fabric's back-to-back pair. It goes on top of
# scripts/system/lib.sh.

DEVICE=hfi1_
OPAFM_LOG=/var/log/opafm.log

PATH=$OPA_TOOLS/usr/sbin:$PATH
LD_LIBRARY_PATH+=:$OPA_TOOLS/usr/lib/x86_64-linux-gnu:$OPA_TOOLS/lib/x86_64-linux-gnu
export RDMAV_DRIVERS=$OPA_TOOLS/usr/lib/x86_64-linux-gnu/libibverbs/libhfi1verbs

load_opa_fabric() {
	load ib_umad && load ib_uverbs && load iba_softhca opa_nodes=2 back_to_back=1
}

# UML's configuration leaves it out.
kernel_has_uverbs() {
	load ib_uverbs 2>/dev/null && [ -d /sys/class/infiniband_verbs ]
}

# opafm_config MEMBERS GROUPS FABRICS: MEMBERS, All or Self, are the full members
# of the management partition. So many more device groups and virtual fabrics,
# called group-N and fabric-N, make long tables out of two nodes.
opafm_config() {
	local i groups='' fabrics=''

	for ((i = 1; i <= $2; i++)); do
		groups+="<DeviceGroup><Name>group-$i</Name><Select>All</Select></DeviceGroup>"
	done
	for ((i = 1; i <= $3; i++)); do
		fabrics+="<VirtualFabric><Name>fabric-$i</Name><Enable>1</Enable><PKey>1</PKey>
			<Member>All</Member><Application>Others</Application></VirtualFabric>"
	done
	cat <<-EOF
	<?xml version="1.0" encoding="utf-8"?>
	<Config>
	<Common>
	  <Applications>
	    <Application><Name>SA</Name><Select>SA</Select></Application>
	    <Application><Name>PM</Name><Select>PM</Select></Application>
	    <Application><Name>PA</Name><ServiceID>0x1100d03c34845555</ServiceID></Application>
	    <Application>
	      <Name>Others</Name><Select>UnmatchedServiceID</Select><Select>UnmatchedMGID</Select>
	    </Application>
	  </Applications>
	  <DeviceGroups>
	    <DeviceGroup><Name>All</Name><Select>All</Select></DeviceGroup>
	    <DeviceGroup><Name>Self</Name><Select>Self</Select></DeviceGroup>
	    <DeviceGroup><Name>Managers</Name><Select>AllMgmtAllowed</Select></DeviceGroup>
	    $groups
	  </DeviceGroups>
	  <VirtualFabrics>
	    <VirtualFabric>
	      <Name>Default</Name><Enable>1</Enable><PKey>1</PKey>
	      <Member>All</Member><Application>Others</Application>
	    </VirtualFabric>
	    <VirtualFabric>
	      <Name>Admin</Name><Enable>1</Enable><PKey>0x7fff</PKey><Security>1</Security>
	      <Member>$1</Member><Member>Managers</Member><LimitedMember>All</LimitedMember>
	      <Application>SA</Application><Application>PA</Application><Application>PM</Application>
	    </VirtualFabric>
	    $fabrics
	  </VirtualFabrics>
	  <Shared>
	    <SubnetSize>64</SubnetSize><LogLevel>2</LogLevel><LogFile>$OPAFM_LOG</LogFile>
	    <CoreDumpLimit>0</CoreDumpLimit>
	  </Shared>
	  <Sm><Start>1</Start></Sm>
	  <Fe><Start>0</Start></Fe>
	  <Pm><Start>1</Start><ShortTermHistory><Enable>0</Enable></ShortTermHistory></Pm>
	</Common>
	<Fm>
	  <Shared>
	    <Start>1</Start><Name>fm0</Name><Hfi>$((${OPAFM_NODE:-0} + 1))</Hfi><Port>1</Port>
	    <SubnetPrefix>0xfe80000000000000</SubnetPrefix>
	  </Shared>
	  <Sm/><Fe/><Pm/>
	</Fm>
	</Config>
	EOF
}

# start_opafm MEMBERS [GROUPS FABRICS]: on node $OPAFM_NODE, or 0. Returns when the subnet is up.
start_opafm() {
	opafm_config "$1" "${2:-0}" "${3:-0}" >/tmp/opafm.xml
	rm -f $OPAFM_LOG
	"$OPA_TOOLS/usr/lib/opa-fm/runtime/sm" -e sm_0 -X /tmp/opafm.xml &>/var/log/opafm.out &
	OPAFM_PID=$!
	wait_until "$PATIENCE" grep -qs 'DISCOVERY CYCLE END' $OPAFM_LOG ||
		{ tail -n 20 /var/log/opafm.out $OPAFM_LOG >&2 && return 1; }
}

# The fabric cannot be unloaded until it has gone.
kill_opafm() {
	kill -KILL "$OPAFM_PID" 2>/dev/null || true
	wait "$OPAFM_PID" 2>/dev/null || true
}

# opa_saquery NODE OPTION...
opa_saquery() {
	# libibverbs misses its directory in /etc, for which RDMAV_DRIVERS stands in.
	opasaquery -h $(($1 + 1)) --timeout $((PATIENCE * 1000)) "${@:2}" \
		2> >(grep -v "couldn't open config directory" >&2)
}

# Prints "LID GUID description" for each node, as sample_table does.
opasaquery_table() {
	local words lid name

	opa_saquery "$1" -o node | while read -ra words; do
		case ${words[0]} in
		LID:) lid=$((words[1])) name=${words[*]:5} ;;
		NodeGuid:) echo "$lid ${words[3]} $name" ;;
		esac
	done
}

# describe_node NODE TEXT: its agent sends the manager a trap.
describe_node() {
	printf %s "$2" >"/sys/class/infiniband/$DEVICE$1/node_desc"
}
