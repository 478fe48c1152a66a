#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Run the torture suite for DURATION on KERNEL, in one guest, and print the totals.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

print_totals() {
	awk '/tally: / {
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
PARAMS="$seconds ${PARAMS-}"
TIMEOUT=$((seconds + 3 * TIMEOUT))
# With fewer receive buffers a port is plugged in sooner, and overrun more often.
# Booting under KCSAN would take minutes, so the guest turns it on.
BOOT_ARGS="ib_core.recv_queue_size=128 kcsan.early_enable=0 ${BOOT_ARGS-}"
# insmod waits uninterruptibly for each case, which KUnit allows 300 s.
BOOT_ARGS="sysctl.kernel.hung_task_timeout_secs=300 $BOOT_ARGS"
job=$TOP/scripts/guest/torture.sh

new_run
prepare_suites "${KERNEL:-uml-7.3}" torture_test
dir=$RUN/$KERNEL_NAME/torture
say "keeping up the load for $seconds s on $KERNEL_NAME (console: $dir/console.log)"
boot "$dir" "$RUN/$KERNEL_NAME/modules" "$job" >/dev/null

if kernel_has KCSAN; then
	mv "$dir/console.log" "$dir/whole.log"
	touch "$dir/foreign.log"
	awk -v "foreign=$dir/foreign.log" -f "$TOP/scripts/lib/kcsan.awk" "$dir/whole.log" >"$dir/console.log"
	say "$(grep -c 'BUG: KCSAN' "$dir/foreign.log") races inside the kernel itself are in $dir/foreign.log"
fi
report_guest "$dir" "$job"
print_totals "$dir/console.log"
summarize
