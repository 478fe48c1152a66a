# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Comparing the sample fabric_counters with perfquery and opapmaquery. Each is turned into
# sorted lines of "LID PORT NAME VALUE". It goes on top of scripts/system/lib.sh.

# sweep LID: of one node, or with 0 of all, into /tmp/sweep.
sweep() {
	echo "$1" >/sys/module/fabric_counters/parameters/lid &&
		cat "$DEBUGFS/fabric_counters" >/tmp/sweep
}

# swept [LID...]: the counters of those nodes, or of all, in the last sweep.
swept() {
	awk -v lids="$*" '
		BEGIN { for (i = split(lids, list); i; i--) wanted[list[i]] }
		$1 == "lid" && (lids == "" || $2 in wanted) {
			for (i = 5; i <= NF; i++) { sub("=", " ", $i); print $2, $4, $i }
		}' /tmp/sweep | sort
}

# perfquery_says narrow|wide|both LID...: of every port. With both, the extended counters
# replace the narrow ones. The narrow QP1Dropped is left out, because libibmad reads it from
# the bits of VL15Dropped.
perfquery_says() {
	local lid options=(-C softhca1 -t $((PATIENCE * 1000)) -a -l)

	for lid in "${@:2}"; do
		[ "$1" = wide ] || perfquery "${options[@]}" "$lid" || exit
		[ "$1" = narrow ] || perfquery "${options[@]}" -x "$lid" || exit
	done | awk -F ':\\.*' '
		/^# Port/ { split($2, words, " "); port = words[2] " " words[4]; wide = /extended/; next }
		/iberror/ { print >"/dev/stderr"; next }
		$1 !~ /Select/ && (wide || $1 != "QP1Dropped") { value[port " " $1] = $2 }
		END { for (key in value) print key, value[key] }' | sort
}

# opapmaquery_says NODE LID
opapmaquery_says() {
	opapmaquery -h $(($1 + 1)) -l "$2" -m 1 -o getportstatus \
		2> >(grep -v "couldn't open config directory" >&2) | awk -v lid="$2" '
		BEGIN {
			split("Xmit Data=PortXmitData,Rcv Data=PortRcvData,Xmit Pkts=PortXmitPkts," \
			      "Rcv Pkts=PortRcvPkts,MC Xmt Pkts=PortMulticastXmitPkts," \
			      "MC Rcv Pkts=PortMulticastRcvPkts,Uncorrectable Errors=UncorrectableErrors," \
			      "Link Downed=LinkDownedCounter,Rcv Errors=PortRcvErrors," \
			      "Exc. Buffer Overrun=ExcessiveBufferOverrunErrors," \
			      "FM Config Errors=FMConfigErrors,Local Link Integ Err=LocalLinkIntegrityErrors," \
			      "Link Error Recovery=LinkErrorRecoveryCounter," \
			      "Rcv Rmt Phys Err=PortRcvRemotePhysicalErrors," \
			      "Xmit Constraint=PortXmitConstraintErrors,Rcv Constraint=PortRcvConstraintErrors," \
			      "Rcv Sw Relay Err=PortRcvSwitchRelayErrors,Xmit Discards=PortXmitDiscards," \
			      "Congestion Discards=SwPortCongestion,Rcv FECN=PortRcvFECN,Rcv BECN=PortRcvBECN," \
			      "Mark FECN=PortMarkFECN,Xmit Time Congestion=PortXmitTimeCong," \
			      "Xmit Wait=PortXmitWait,Xmit Wasted BW=PortXmitWastedBW," \
			      "Xmit Wait Data=PortXmitWaitData,Rcv Bubble=PortRcvBubble", pairs, ",")
			for (i in pairs) { split(pairs[i], pair, "="); name[pair[1]] = pair[2] }
		}
		/VL Number/ { lanes = 1 }
		{
			sub(/[0-9]+ MB \(/, ""); sub(/ Flits\)/, "")
			value = $NF; $NF = ""; sub(/ +$/, "")
			if (!lanes && $0 in name) print lid, 1, name[$0], value
		}' | sort
}

# agree FILE FILE: they are the same, and not empty.
agree() {
	has "$1" . && { diff "$1" "$2" | head -n 20 >&2; } && cmp -s "$1" "$2"
}

# rises BEFORE BETWEEN AFTER: each packet and data counter is higher in each file than in the last.
rises() {
	awk '
		FNR == 1 { file++ }
		$3 !~ /^Port(Xmit|Rcv)(Data|Pkts)$/ { next }
		{ key = $1 " " $2 " " $3; count[file]++ }
		file > 1 && !(key in last && $4 > last[key]) { print key, $4, "after", last[key]; bad = 1 }
		{ last[key] = $4 + 0 }
		END { exit bad || !count[1] || count[1] != count[2] || count[2] != count[3] }' "$@" >&2
}

# opa_counters_agree: in every counter of both nodes, as node 1 reads them.
opa_counters_agree() {
	local node

	sweep 0 && has /tmp/sweep '^2 of 2 nodes answered$' || return
	for node in 0 1; do
		opapmaquery_says 1 "$(lid $node)" >/tmp/theirs && swept "$(lid $node)" >/tmp/ours &&
			agree /tmp/ours /tmp/theirs || return
	done
}

# opa_counts_rise: opapmaquery finds node 0's counts between those of two sweeps.
opa_counts_rise() {
	sweep 0 && swept "$(lid 0)" >/tmp/before && opapmaquery_says 1 "$(lid 0)" >/tmp/theirs &&
		sweep 0 && swept "$(lid 0)" >/tmp/after && rises /tmp/{before,theirs,after}
}
