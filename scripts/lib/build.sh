# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Building modules for a test kernel, outside the checkout.

# use_kernel NAME: sets KERNEL_NAME, KERNEL_DIR and KMAKE, a make for that kernel.
use_kernel() {
	local target=()

	KERNEL_DIR=$("$TOP/scripts/kernel.sh" "$1")
	KERNEL_NAME=$1
	[[ $1 != */* ]] || KERNEL_NAME=${KERNEL_DIR##*/}
	[ ! -e "$KERNEL_DIR/target" ] || mapfile -t target <"$KERNEL_DIR/target"
	# Debug information slows the build, and BTF would need pahole.
	KMAKE=(pmake -s -C "$KERNEL_DIR/build" "${target[@]}" CONFIG_DEBUG_INFO= CONFIG_DEBUG_INFO_BTF_MODULES=)
}

# kernel_has OPTION: built in.
kernel_has() {
	grep -qx "CONFIG_$1=y" "$KERNEL_DIR/build/.config"
}

# mirror FROM TO: links to the sources, since Kbuild writes beside them.
mirror() {
	mkdir -p "$2"
	find "$2" -xtype l -delete
	(cd "$1" && find . -name '.?*' -prune -o -path ./debian -prune -o -type f \
		\( -name '*.[ch]' -o -name '*.mk' -o -name Kbuild -o -name Makefile \) \
		! -name '*.mod.c' ! -path ./compat/probes.h -print0) |
		while IFS= read -rd '' file; do
			[ -L "$2/$file" ] && continue
			mkdir -p "$2/${file%/*}"
			ln -s "$1/$file" "$2/$file"
		done
}

# open_stage [VARIANT]: sets STAGE to this checkout's build directory for the
# kernel in use, and locks it until close_stage.
open_stage() {
	need gcc make
	STAGE=$(checkout_cache)/$(basename "$KERNEL_DIR")${1:+-$1}
	mkdir -p "$STAGE"
	exec 8>"$STAGE.lock"
	flock 8
	mirror "$TOP" "$STAGE"
}

close_stage() {
	exec 8>&-
}

# The names of all modules under kunit/.
test_modules() {
	local file

	for file in "$TOP"/kunit/*/*.c; do
		case $file in
		*_test.c) basename "$file" .c ;;
		*) echo "iba_test_$(basename "$(dirname "$file")")" ;;
		esac
	done | sort -u
}

# make_modules DIR EXTRAS TEST_MODULES [MAKE_ARG...]: build iba_gsi, the extra
# directories and those modules of kunit/, and copy them all into DIR. With
# VARIANT=warnings it builds as make_objects does, which then finds its work done.
make_modules() {
	local dir=$1 modules=$3 extra extras='' module strict=()

	[ "${VARIANT-}" != warnings ] || strict=(W=1 KCFLAGS=-Werror)
	for extra in $2 ${modules:+kunit}; do
		[ ! -e "$TOP/$extra/Kbuild" ] || extras+="$extra "
	done
	shift 3
	say "building modules for $KERNEL_NAME"
	open_stage "${VARIANT-}"
	"${KMAKE[@]}" M="$STAGE" IBA_EXTRAS="$extras" IBA_TEST_MODULES="$modules" "${strict[@]}" "$@" \
		modules >&2 || die "the modules do not build for $KERNEL_NAME"
	mkdir -p "$dir"
	while read -r module; do
		(cd "$STAGE" && cp "${module%.*}.ko" "$dir")
	done <"$STAGE/modules.order"
	cp "$STAGE/Module.symvers" "$dir"
	close_stage
}

# modules_for_scripts DIR SCRIPT...: the fabric, the samples, and whichever
# modules of kunit/ the scripts name.
modules_for_scripts() {
	local dir=$1 module modules=

	shift
	for module in $(test_modules); do
		! grep -qE "(^|[^/[:alnum:]_])$module\b" "$@" || modules+="$module "
	done
	if [ -n "$modules" ] && kernel_has KUNIT; then
		modules+=iba_test_support
	fi
	make_modules "$dir" "softhca samples" "$modules"
}

# make_objects MAKE_ARG|OBJECT...: compile with W=1. A warning is an error, so
# that it leaves no object behind to hide it from the next run.
make_objects() {
	local extra extras=() status=0

	for extra in softhca samples kunit; do
		[ ! -e "$TOP/$extra/Kbuild" ] || extras+=("$extra")
	done
	open_stage warnings
	"${KMAKE[@]}" -k M="$STAGE" IBA_EXTRAS="${extras[*]}" W=1 KCFLAGS=-Werror "$@" 2>&1 |
		sed -E "/^make.*(not remade|\*\*\*.*Error)/d; s|$STAGE/||g" || status=$?
	close_stage
	return $status
}
