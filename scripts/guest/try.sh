# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# usage: try.sh DIR ib|opa
# What "make try" runs in its guest. DIR has the names of the consumer's
# modules, and perhaps its own try.sh.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"
set -e

if [ "$2" = opa ]; then
	# shellcheck source=scripts/guest/opafm.sh
	. "$IBA_TOP/scripts/guest/opafm.sh"
	kernel_has_uverbs || { echo "opa-fm needs a kernel with ib_uverbs" >&2 && exit 1; }
	load_opa_fabric
	trap kill_opafm EXIT
	start_opafm All
	echo "opa-fm runs on hfi1_0, which is cabled to hfi1_1."
else
	load ib_umad
	load iba_softhca nodes="$NODES" far_nodes="$FAR_NODES"
	PATIENCE=$((PATIENCE + FAR_NODES / 10))
	start_opensm 0
	echo "OpenSM runs on softhca0, of $NODES adapters."
	[ "$FAR_NODES" = 0 ] || echo "It has also brought up $FAR_NODES far adapters."
fi
if [ -e "$1/try.sh" ]; then
	# shellcheck source=/dev/null
	. "$1/try.sh"
else
	for module in $(<"$1/names"); do
		# shellcheck disable=SC2086
		load "$module" $PARAMS
	done
fi
