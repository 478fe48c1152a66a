#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: lint.sh [FILE|DIRECTORY...]
# checkpatch, kernel-doc, W=1, sparse, shellcheck and the layers, on those files or on all.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"

CORE='^(gsi|pool|wheel|fifo)/.*\.[ch]$'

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
	local fixed=(include/iba/ib_*.h include/iba/complib.h)

	# Without the names of the types, it takes their pointers for products.
	perl -ne 'print map "$_\n", /(\w+)[,;]/g if /^(typedef [^(]*|\} .*);/' include/iba/*.h |
		sort -r >"$scratch/types"
	# In a repository it would accept the CamelCase of any header, and leave a file about it.
	matching '\.[ch]$' | GIT_DIR=$scratch/none xargs -r -n 4 -P "$JOBS" "$tree/scripts/checkpatch.pl" \
		--no-tree --strict --quiet --terse --no-summary --show-types \
		--typedefsfile "$scratch/types" -f &>"$scratch/checkpatch" || [ -s "$scratch/checkpatch" ] || return
	awk -f scripts/lint/exempt.awk "${fixed[@]}" "$scratch/checkpatch"
}

run_kernel_doc() {
	matching '\.[ch]$' | xargs -r "$tree/scripts/kernel-doc" -none -Wall
}

# OFED's forced header defines pr_fmt(). compat/compat.h has the only other that our modules need.
run_pr_fmt() {
	# shellcheck disable=SC2016
	matching '\.[ch]$' | xargs -r awk '/^#define pr_fmt/ && last != "#undef pr_fmt" {
		print FILENAME ":" FNR ": delete this pr_fmt, or in a sample put #undef pr_fmt before it"
	} { last = $0 }'
}

run_shellcheck() {
	matching '\.sh$|^\.ci/run$' | xargs -r shellcheck --external-sources --format=gcc
}

# compile REGEX MAKE_ARG...: the objects of the matching files, with W=1.
compile() {
	local objects

	mapfile -t objects < <(matching "$1" | grep -vE '^(compat|scripts|docs)/' | sed 's/c$/o/')
	[ ${#objects[@]} = 0 ] || make_objects "${@:2}" "${objects[@]}"
}

# The layers are judged as a whole, so one file of iba_gsi.ko calls for the objects of all.
run_warnings() {
	local files=("${files[@]}")

	[ -z "$(matching "$CORE")" ] ||
		mapfile -t files < <({ matching . && find gsi pool wheel fifo -name '*.c'; } | sort -u)
	compile '\.c$'
}

# Compiles nothing of ours: it reads the objects that run_warnings has left.
run_layers() {
	[ -z "$(matching '^scripts/lint/layers')" ] || scripts/lint/layers_control.sh || return
	[ -n "$(matching "$CORE")" ] || return 0
	open_stage warnings
	python3 scripts/lint/layers.py . "$STAGE"
}

# Debian 12's sparse is too old for the headers of later kernels.
run_sparse() {
	use_kernel "$SPARSE_KERNEL"
	cp scripts/lint/sparse_control.c "$scratch"
	"${KMAKE[@]}" M="$scratch" obj-m=sparse_control.o C=2 sparse_control.o &>"$scratch/sparse"
	grep -q 'sparse_control.c.*different base types' "$scratch/sparse" ||
		die "sparse cannot check code for $KERNEL_NAME: $(head -n 5 "$scratch/sparse")"
	compile '^(gsi|pool|wheel|fifo|softhca|samples)/.*\.c$' C=2
}

# Each public header compiles alone, as a consumer has it: without compat.h.
run_headers() {
	local header objects=()

	for header in $(matching '^include/iba/.*\.h$'); do
		header=$(basename "$header" .h)
		echo "#include <iba/$header.h>" >"$scratch/$header.c"
		objects+=("$header.o")
	done
	[ ${#objects[@]} = 0 ] || "${KMAKE[@]}" M="$scratch" obj-m="${objects[*]}" W=1 \
		KCPPFLAGS="-I$scratch/include" "${objects[@]}"
}

cd "$TOP"
need nm:binutils perl python3 sparse shellcheck
for path; do
	[ -e "$path" ] || die "there is no $path in $TOP"
done
mapfile -t files < <(find "${@:-.}" -name .git -prune -o -type f ! -name '*.mod.c' ! -name probes.h -print0 |
	xargs -0 realpath --relative-to=. | sort)
use_kernel "${KERNEL:-uml-6.12}"
"$TOP/scripts/kernel.sh" "${SPARSE_KERNEL:=stock-6.1}" >/dev/null
tree=$KERNEL_DIR/build/source
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
touch "$scratch/Kbuild"
ln -s "$TOP/include" "$scratch"

failed=()
for check in checkpatch kernel_doc pr_fmt shellcheck warnings layers headers sparse; do
	say "$check"
	quiet "run_$check" || failed+=("$check")
done
[ ${#failed[@]} = 0 ] || die "findings by: ${failed[*]}"
say "no findings in ${#files[@]} files"
