# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Choosing tests, running them in guests under RUN, and counting the results.

# select_tests SUFFIX FILE...: the names, less SUFFIX, that FILTER matches.
select_tests() {
	local suffix=$1 names=() patterns pattern name found

	shift
	for name; do
		[[ $name = */lib.sh ]] || names+=("$(basename "$name" "$suffix")")
	done
	IFS=', ' read -ra patterns <<<"${FILTER:-*}"
	for pattern in "${patterns[@]}"; do
		found=
		for name in "${names[@]}"; do
			# shellcheck disable=SC2053
			[[ $name = $pattern || $name$suffix = $pattern || $name${suffix%.*} = $pattern ]] || continue
			echo "$name"
			found=1
		done
		[ -n "$found" ] || die "no test matches '$pattern'; there are: ${names[*]}"
	done | sort -u
}

# report_guest DIR JOB...: judge its console, and print all but the single passes.
report_guest() {
	local dir=$1

	judge "$@" >"$dir/results"
	[ -z "${FIGURES-}" ] || sed -n 's/.*# \(.*: \)figure: /\1/p' "$dir/console.log"
	awk '/^PASS/ { passed[$2 " " $3]++; next } { print }
		END { for (job in passed) print "ok  ", job, passed[job], "passed" | "sort" }' "$dir/results"
}

# [GUEST_MODULES=DIR] run_guest NAME JOB...
run_guest() {
	local dir=$RUN/$KERNEL_NAME/$1 modules=${GUEST_MODULES:-$RUN/$KERNEL_NAME/modules}

	shift
	if [ -n "${V-}" ]; then
		boot "$dir" "$modules" "$@"
	else
		boot "$dir" "$modules" "$@" >/dev/null
	fi
	report_guest "$dir" "$@"
}

# prepare_suites KERNEL SUITE...: build them, and the directories whose headers they include.
prepare_suites() {
	local suites=("${@:2}") libraries extras=''
	local sources=("${suites[@]/%/.c}")

	use_kernel "$1"
	kernel_has KUNIT || die "the kernel $1 has no KUnit"
	prepare_guests
	libraries=$(cd "$TOP/kunit" && sed -nE 's|^#include "(kunit/)?(\w+)/.*|\2|p' "${sources[@]}" |
		while read -r dir; do [ ! -d "$dir" ] || echo "iba_test_$dir"; done | sort -u | xargs)
	if [ -n "$libraries" ] || (cd "$TOP/kunit" && grep -qE '#include .*(support/|softhca)' "${sources[@]}"); then
		extras=softhca libraries="${libraries/iba_test_support/} iba_test_support"
	fi
	make_modules "$RUN/$KERNEL_NAME/modules" "$extras" "${suites[*]} $libraries"
}

run_kunit() {
	local names suites

	names=$(select_tests _test.c "$TOP"/kunit/*_test.c)
	mapfile -t suites <<<"$names"
	suites=("${suites[@]/%/_test}")
	prepare_suites "$1" "${suites[@]}"
	say "running ${suites[*]} on $1"
	run_guest kunit "${suites[@]}"
}

run_system() {
	local names name scripts=()

	names=$(select_tests .sh "$TOP"/scripts/system/*.sh)
	for name in $names; do
		scripts+=("$TOP/scripts/system/$name.sh")
	done
	use_kernel "$1"
	prepare_guests
	modules_for_scripts "$RUN/$KERNEL_NAME/modules" "${scripts[@]}"
	say "running the system tests ${names//$'\n'/ } on $1"
	run_guest system "${scripts[@]}"
}

# lane KIND:KERNEL...: one after the other. One that cannot run is a failure.
lane() {
	local step

	for step; do
		"run_${step%%:*}" "${step#*:}" &
		wait $! && continue
		mkdir -p "$RUN/errors/${step//\//_}"
		echo "FAIL ${step#*:} ${step%%:*}: could not be run" | tee "$RUN/errors/${step//\//_}/results"
	done
}

summarize() {
	rm -f "$RUN"/*/*modules/*.ko
	say "the guests' consoles are in $RUN"
	awk '{ count[$1] += /^[A-Z]/ } /^FAIL/ { print }
		END {
			if (count["SKIP"])
				print count["SKIP"], "skipped"
			printf "%d passed, %d failed\n", count["PASS"], count["FAIL"]
			exit count["FAIL"] || !count["PASS"]
		}' "$RUN"/*/*/results /dev/null
}
