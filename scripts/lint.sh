#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: lint.sh [FILE|DIRECTORY...]
# checkpatch, kernel-doc, W=1, sparse and shellcheck, on those files or on all.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"

# quiet COMMAND...: any output is a finding.
quiet() {
	local output status=0

	output=$("$@" 2>&1) || status=$?
	[ -z "$output" ] || echo "$output"
	[[ $status = 0 && -z $output ]]
}

# matching REGEX: of the files to check.
matching() {
	printf '%s\n' "${files[@]}" | grep -E "$1" || true
}

run_checkpatch() {
	matching '\.[ch]$' | xargs -r -n 4 -P "$JOBS" "$tree/scripts/checkpatch.pl" --no-tree --strict \
		--quiet --terse --no-summary --show-types --typedefsfile scripts/lint/types -f 2>&1 |
		grep -vEf <(grep -v '^#' scripts/lint/exempt) || true
}

run_kernel_doc() {
	matching '\.[ch]$' | xargs -r "$tree/scripts/kernel-doc" -none -Wall
}

run_shellcheck() {
	matching '\.sh$|^\.ci/run$' | xargs -r shellcheck --external-sources --format=gcc
}

# compile VARIANT REGEX MAKE_ARG...: the objects of the matching files. What has
# passed is not compiled again, so a finding must leave no object behind.
compile() {
	local objects status=0

	mapfile -t objects < <(matching "$2" | grep -v ^compat/ | sed 's/c$/o/')
	[ ${#objects[@]} != 0 ] || return 0
	open_stage "$1"
	"${KMAKE[@]}" -k M="$STAGE" IBA_EXTRAS="$(extras)" "${@:3}" "${objects[@]}" || status=$?
	close_stage
	return $status
}

extras() {
	local dir

	for dir in softhca samples kunit; do
		[ ! -e $dir/Kbuild ] || printf '%s ' $dir
	done
}

run_warnings() {
	compile lint '\.c$' W=1 KCFLAGS=-Werror
}

run_sparse() {
	use_kernel stock-6.1
	compile lint '^(gsi|pool|wheel|fifo|softhca|samples)/.*\.c$' W=1 KCFLAGS=-Werror C=1 CF=-Wsparse-error
}

cd "$TOP"
need perl python3 sparse shellcheck
mapfile -t files < <(find "${@:-.}" -name .git -prune -o -type f ! -name '*.mod.c' ! -name probes.h -print |
	sed "s|^\./||; s|^$TOP/||" | sort)
[ ${#files[@]} != 0 ] || die "nothing to check in: $*"
use_kernel uml-6.12
tree=$KERNEL_DIR/build/source

failed=()
for check in checkpatch kernel_doc shellcheck warnings sparse; do
	say "$check"
	quiet "run_$check" || failed+=("$check")
done
[ ${#failed[@]} = 0 ] || die "findings by: ${failed[*]}"
say "no findings in ${#files[@]} files"
