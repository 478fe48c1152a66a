# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# usage: try.sh DIR
# What "make try" runs in its guest. DIR has the names of the consumer's
# modules, and perhaps its own try.sh.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"
set -e

load ib_umad
load iba_softhca nodes="$NODES"
start_opensm 0
echo "OpenSM runs on softhca0, of $NODES adapters."
if [ -e "$1/try.sh" ]; then
	# shellcheck source=/dev/null
	. "$1/try.sh"
else
	for module in $(<"$1/names"); do
		# shellcheck disable=SC2086
		load "$module" $PARAMS
	done
fi
