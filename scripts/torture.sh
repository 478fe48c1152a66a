#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Keep up the torture suite's load for DURATION on KERNEL, in one guest, and
# print the totals. The modules are loaded afresh for each minute.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

CASES=2

print_totals() {
	awk '/ tally: / {
			for (i = 1; i <= NF; i++)
				if (split($i, pair, "=") == 2) {
					if (!(pair[1] in total))
						names[++count] = pair[1]
					total[pair[1]] += pair[2]
				}
		}
		END { for (i = 1; i <= count; i++) printf "%12d %s\n", total[names[i]], names[i] }' "$1"
}

[[ ${DURATION:=20m} =~ ^([1-9][0-9]*)(s|m|min|h)?$ ]] ||
	die "DURATION is a time such as 90s, 20m or 2h, not '$DURATION'"
case ${BASH_REMATCH[2]} in
h) seconds=$((BASH_REMATCH[1] * 3600)) ;;
m*) seconds=$((BASH_REMATCH[1] * 60)) ;;
*) seconds=${BASH_REMATCH[1]} ;;
esac
rounds=$(((seconds + 59) / 60))
PARAMS="seconds=$(((seconds + rounds * CASES - 1) / (rounds * CASES))) ${PARAMS-}"
mapfile -t jobs < <(seq "$rounds" | sed 's/.*/torture_test/')
# Plugging a port in takes as long as posting its receive buffers. Fewer also overrun more.
BOOT_ARGS="ib_core.recv_queue_size=128 ${BOOT_ARGS-}"

new_run
prepare_suites "${KERNEL:-uml-7.3}" torture_test
say "keeping up the load for $seconds s on $KERNEL_NAME (console: $RUN/$KERNEL_NAME/torture/console.log)"
run_guest torture "${jobs[@]}"
print_totals "$RUN/$KERNEL_NAME/torture/console.log"
summarize
