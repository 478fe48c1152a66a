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

# prepare_suites KERNEL SUITE...: build them, and the modules whose headers they include.
prepare_suites() {
	local suites=("${@:2}") suite sources=() headers libraries extras=''

	use_kernel "$1"
	kernel_has KUNIT || die "the kernel $1 has no KUnit"
	prepare_guests
	for suite in "${suites[@]}"; do
		sources+=("$TOP"/kunit/*/"$suite.c")
	done
	mapfile -t headers < <(sed -nE 's|^#include "(kunit/.*)"|\1|p' "${sources[@]}" | sort -u)
	libraries=$(printf '%s\n' "${headers[@]}" | sed -nE '\|/support/|d; s|kunit/(\w+)/.*|iba_test_\1|p' |
		sort -u | xargs)
	# Some headers of kunit/support/ need neither its module nor the fabric.
	if [ -n "$libraries" ] || (cd "$TOP" && grep -qE 'iba_rig|softhca' "${sources[@]}" "${headers[@]}"); then
		extras=softhca libraries+=" iba_test_support"
	fi
	make_modules "$RUN/$KERNEL_NAME/modules" "$extras" "${suites[*]} $libraries"
}

run_kunit() {
	local names suites

	names=$(select_tests _test.c "$TOP"/kunit/*/*_test.c)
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
	for name in $names; do
		[ ! -e "$TOP/scripts/judges/$name.sh" ] || run_judge "$name" "$RUN/$KERNEL_NAME/system/out"
	done
}

# run_judge NAME DIR: scripts/judges/NAME.sh examines, on the host, what a guest has left in DIR.
run_judge() {
	local dir=$RUN/$KERNEL_NAME/judge-$1

	mkdir -p "$dir"
	"$TOP/scripts/judges/$1.sh" "$2" | sed -E "s/^(PASS|FAIL)/& $KERNEL_NAME $1:/" >"$dir/results"
	grep -v ^PASS "$dir/results" || echo "ok   $KERNEL_NAME $1: $(wc -l <"$dir/results") passed on the host"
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
