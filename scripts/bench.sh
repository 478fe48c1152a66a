#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: bench.sh run|publish|profile
# Measure iba_gsi beside the kernel's own tools. docs/performance.md describes
# the variables.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
TIMEOUT=${TIMEOUT:-1800}
MEMORY=${MEMORY:-2048}
# shellcheck disable=SC2034
SLUB_DEBUG=- IBA_VERBOSE=
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"

export PARALLEL=1
# Or QEMU's guest reads the time from an emulated device, which outweighs much of the work.
BOOT_ARGS="tsc=reliable ${BOOT_ARGS-}"
# A second CPU can crash in code that the first is patching, so guest.sh starts it late.
BOOT_ARGS="maxcpus=1 noreplace-smp $BOOT_ARGS"
GUEST=$TOP/scripts/bench/guest.sh
# Where the scheduler groups tasks by session, niceness counts only if the session has it too.
# shellcheck disable=SC2016
NEW_SESSION+=(sh -c '{ nice >/proc/self/autogroup; } 2>/dev/null; exec "$@"' sh)

bench() {
	python3 -B "$TOP/scripts/bench/main.py" "$@"
}

# prepare KERNEL NAME PLAN_ARG...: sets DIR to a guest's directory, with modules and a plan.
prepare() {
	local speed=()

	use_kernel "$1"
	kernel_has UML || speed=(--emulated)
	DIR=$RUN/$2
	mkdir -p "$DIR/out"
	bench plan "${speed[@]}" "${@:3}" >"$DIR/out/plan"
	prepare_guests
	make_modules "$DIR/modules" "softhca samples" iba_test_bench
}

run_plan() {
	local load

	say "measuring on $KERNEL_NAME"
	read -r load _ </proc/loadavg
	boot "$DIR" "$DIR/modules" "$GUEST" | sed -un 's/^.*iba-bench: /    /p' >&2
	rm -r "$DIR/modules"
	echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) cores," \
		"load average $load before and $(cut -d ' ' -f 1 /proc/loadavg) after, niceness $(nice)" \
		>"$DIR/out/machine"
	! judge "$DIR" "$GUEST" | grep -v ^PASS >&2 || die "the benchmark failed on $KERNEL_NAME"
}

measure() {
	local kernel

	results=()
	for kernel; do
		prepare "$kernel" "$(basename "$kernel")" --filter "${FILTER-}"
		[ -s "$DIR/out/plan" ] || continue
		run_plan
		results+=("$DIR/out")
	done
	[ ${#results[@]} != 0 ] || die "none of these jobs can run on $*"
	say "the samples are in $RUN"
}

# profile JOB/SUBJECT...: UML is a process, and perf follows the children of this subshell.
profile() {
	need perf:linux-perf
	prepare uml-6.12-plain profile --only "$*"
	(
		parent=$BASHPID
		perf record -q -e cpu-clock -F 10000 -k CLOCK_REALTIME -o "$DIR/perf.data" -p $parent &
		until [ -s "$DIR/perf.data" ] || [ ! -d /proc/$! ]; do sleep 0.1; done
		run_plan
		kill -INT $!
		wait
	)
	perf script -i "$DIR/perf.data" -F time,ip,sym,dso | bench attribute "$DIR/out"
}

need python3
new_run
IFS=', ' read -ra kernels <<<"${KERNEL:-uml-6.12-plain stock-6.12}"
case ${1-} in
run)
	measure "${kernels[@]}"
	bench report "${results[@]}"
	;;
publish)
	need gnuplot:gnuplot-nox
	need perf:linux-perf
	FILTER='' measure "${kernels[@]}"
	missed=$(bench misses "${results[@]}")
	[ -z "$missed" ] || profile "$missed"
	bench publish "$TOP/docs/performance.md" "$RUN/profile/out" "${results[@]}"
	bench report "${results[@]}"
	;;
profile)
	profile "${WHAT:?name what to profile, as in WHAT=window/ours}"
	bench profile "$DIR/out"
	;;
*)
	die "usage: bench.sh run|publish|profile"
	;;
esac
