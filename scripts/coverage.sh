#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Run the KUnit suites that FILTER names, or all, and print the line coverage
# of iba_gsi.ko. Takes the variables of "make kunit".

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

# annotate DIR: fill it with the sources, each line headed by its count.
annotate() {
	local all data counts=$RUN/$KERNEL_NAME/kunit/out/sys/kernel/debug/gcov$STAGE

	[ -d "$counts" ] || die "the guest left no counts; its console is in $RUN"
	mapfile -t all < <(find "$counts" -mindepth 2 -name '*.gcda')
	for data in "${all[@]}"; do
		data=${data#"$counts"/}
		cp "$STAGE/${data%.gcda}.gcno" "$counts/${data%/*}"
	done
	mkdir "$1"
	(cd "$1" && logged ../gcov.log gcov --preserve-paths --source-prefix "$STAGE" "${all[@]}")
	find "$1" -type f -regextype egrep ! -regex '.*/(gsi|pool|wheel|fifo)#[^/]*' -delete
}

need gcov:gcc
use_kernel "${KERNEL:-uml-6.12}"
kernel_has GCOV_KERNEL || die "the kernel $KERNEL_NAME has no gcov"
new_run
# Kbuild expands this for each object: only iba_gsi's are slowed down.
# shellcheck disable=SC2016
export GCOV_PROFILE='$(if $(filter iba_gsi,$(modname)),y)'
VARIANT=gcov run_kunit "$KERNEL_NAME"

annotate "$RUN/coverage"
awk -f "$TOP/scripts/lib/coverage.awk" "$RUN"/coverage/*.gcov
say "lines that never ran are marked ##### in $RUN/coverage"
summarize
