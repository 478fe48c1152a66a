#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: capture.sh DIR
# tshark judges the captures that scripts/system/capture.sh has left in DIR. It runs on the
# host, since it would take minutes in a guest. A packet may have been sent more than once.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
. "$TOP/scripts/lib/debian.sh"

SENT='erf.flags.cap == 1'

# check NAME COMMAND...
check() {
	local details

	if details=$("${@:2}" 2>&1); then
		echo "PASS $1"
	else
		echo "FAIL $1"
		head -n 20 <<<"$details" | sed 's/^/    /'
	fi
}

# fields CAPTURE FILTER FIELD...: a line for each packet that differs from all before it.
fields() {
	local names=("${@:3}")

	WIRESHARK_CONFIG_DIR=/nonexistent tshark -n -r "$1.pcap" -Y "$2" -T fields -E separator=/s \
		"${names[@]/#/-e}" 2>tshark.log | awk '!seen[$0]++' || cat tshark.log
}

# same GOT EXPECTED
same() {
	diff <(echo "$2") <(echo "$1")
}

# segments BYTES EACH: "number flags PayloadLength" for a message of the SA, as the IBA has them.
segments() {
	local count=$((($1 + $2 - 1) / $2)) n

	printf '0x%08x 3 0x%08x\n' 1 $(($1 + 20 * count))
	for ((n = 2; n < count; n++)); do
		printf '0x%08x 1 0x%08x\n' $n 0
	done
	printf '0x%08x 5 0x%08x\n' $count $(($1 - (count - 1) * $2 + 20))
}

# our_segments CAPTURE METHOD. Wireshark takes a bit of RRespTime for a fourth flag.
our_segments() {
	local number flags length

	fields "$1" "$SENT && infiniband.rmpp.rmpptype == 1 && infiniband.mad.method == $2" \
		infiniband.rmpp.{segmentnumber,rmppflags,payloadlength} |
		while read -r number flags length; do
			echo "$number $((flags & 7)) $length"
		done
}

# Warnings do not count: Wireshark takes each later segment to begin with a record.
nothing_is_malformed() {
	local name

	for name in infiniband omni_path roce opensm; do
		same "$(fields $name '_ws.malformed || _ws.expert.severity >= error || erf.lctr > 0 ||
			!(infiniband.mad.method || opa.mad.method)' frame.number _ws.col.Info)" '' || return
	done
}

table_is_segmented() {
	same "$(our_segments infiniband 0x92)" "$(segments $((100 * 112)) 200)" &&
		same "$(fields infiniband 'infiniband.rmpp.rmpptype == 1 && infiniband.rmpp.segmentnumber == 1' \
			infiniband.{lrh.slid,lrh.dlid,sa.attributeoffset,nodedescription.nodestring})" \
			'3 2 0x000e node-1'
}

# acknowledged CAPTURE LID LAST: what LID acknowledges it has received, and its peer keeps to the window.
acknowledged() {
	local sent from type number window highest=0 acked=0 allowed=1

	while read -r _ sent from type number window; do
		if ((type == 1)); then
			((number <= allowed)) || { echo "segment $number is past $allowed" && return 1; }
			((sent || number < highest)) || highest=$((number))
		elif ((sent && from == $2)); then
			((type == 2 && number <= highest && window >= number && window >= allowed)) ||
				{ echo "type $type for $number with the window $window" && return 1; }
			acked=$((number)) allowed=$((window))
		fi
	done < <(fields "$1" 'infiniband.rmpp.rmpptype > 0 && infiniband.mad.method & 0x7f == 0x12' \
		frame.number erf.flags.cap infiniband.{lrh.slid,rmpp.{rmpptype,segmentnumber,newwindowlast}} |
		sed -E 's/ 0x([0-9a-f]{2}),0x\1 / 0x\1 /')
	same "$acked" "$3"
}

roce_is_segmented_both_ways() {
	same "$(our_segments roce 0x14)" "$(segments 20000 200)" &&
		same "$(our_segments roce 0x94)" "$(segments $((100 * 112)) 200)" &&
		same "$(fields roce 'infiniband.mad.attributeid == 0x11' infiniband.grh.{sgid,dgid})" \
			'fd00::1 fd00::1'
}

omni_path_is_reassembled() {
	same "$(fields omni_path "$SENT && opa.rmpp.rmpptype == 1" \
		opa.rmpp.{segmentnumber,flags.last,flags.first,flags.active,payloadlength} |
		awk '{ print $1, 4 * $2 + 2 * $3 + $4, $5 }')" "$(segments $((60 * 184)) 1992)" &&
		same "$(fields omni_path 'opa.mad.method == 0x92 && opa.servicerecord.servicename' \
			opa.servicerecord.servicename)" "$(seq -s , -f keyed-%g 60)"
}

service_records_are_sound() {
	local id

	same "$(fields opensm "$SENT && infiniband.mad.method == 2 && infiniband.mad.attributeid == 0x31 &&
		infiniband.linkrecord.servicename contains \"keyed-\"" \
		infiniband.{linkrecord.{serviceid,servicekey},sa.{smkey,componentmask,attributeoffset}})" \
		"$(for id in {1..30}; do printf '0x%016x %032x 0x%016x 0x%016x 0x%04x\n' "$id" 0 0 0x77 22; done)"
}

# The consumer did get its keys. One that two segments share is cut into halves of 8 bytes.
keys_are_blanked() {
	! grep -acP '\xa7{8}|\xb9{8}' opensm.pcap omni_path.pcap &&
		(($(grep -aoP 'keyed-\d+' opensm.pcap | wc -l) >= 2 * 30 + 25))
}

need tshark
cd "$1"
check "tshark finds nothing malformed" nothing_is_malformed
check "tshark sees our table in segments" table_is_segmented
check "tshark sees our ACKs and windows" acknowledged infiniband 2 56
check "tshark sees our ACKs to OpenSM" acknowledged opensm 2 27
check "tshark sees segments both ways on RoCE" roce_is_segmented_both_ways
check "tshark reassembles our Omni-Path table" omni_path_is_reassembled
check "tshark reads our ServiceRecords" service_records_are_sound
check "no segment shows a key" keys_are_blanked
