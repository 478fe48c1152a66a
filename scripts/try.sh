#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: try.sh DIR
# Build the modules in DIR as if iba_gsi were installed, and run them in a guest
# beside the software fabric and its manager. DIR itself is not written to.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"

build_consumer() {
	local release module

	release=$(cut -d '"' -f 2 "$KERNEL_DIR/build/include/generated/utsrelease.h")
	(cd "$STAGE" && "$TOP/scripts/install/devel.sh" copy "$RUN/installed/lib/modules/$release/iba_gsi")
	say "building $1"
	mirror "$1" "$RUN/consumer"
	"${KMAKE[@]}" M="$RUN/consumer" INSTALL_MOD_PATH="$RUN/installed" modules ||
		die "$1 does not build. Its Kbuild or Makefile needs obj-m, and the line:" \
			"-include \$(MODLIB)/iba_gsi/consumer.mk"
	while read -r module; do
		(cd "$RUN/consumer" && cp "${module%.*}.ko" "$RUN/modules")
		basename "${module%.*}"
	done <"$RUN/consumer/modules.order" >"$RUN/consumer/names"
	[ -s "$RUN/consumer/names" ] || die "$1 builds no module: its Kbuild or Makefile needs obj-m"
}

[ -n "${1-}" ] || die "name the directory of your module: make try DIR=<directory>"
dir=$(realpath -m "${1/#\~/$HOME}")
[[ -e $dir/Kbuild || -e $dir/Makefile ]] || die "there is no Kbuild or Makefile in $dir"
check_fabric
[[ $FABRIC = ib || ${NODES:-2} = 2 ]] || die "FABRIC=opa has two adapters, so NODES cannot be $NODES"
if [[ ! ${FAR_NODES:=0} =~ ^(0|[1-9][0-9]{0,4})$ ]] || ((FAR_NODES > 10000)); then
	die "FAR_NODES is a number from 0 to 10000, in digits alone, not '$FAR_NODES'"
fi
[[ $FABRIC = ib || $FAR_NODES = 0 ]] || die "far adapters are InfiniBand ones, so FABRIC=opa has none"
# OpenSM's time grows with the fabric.
TIMEOUT=$((TIMEOUT + FAR_NODES / 10))
use_kernel "${KERNEL:-stock-6.12}"
prepare_guests
new_run
make_modules "$RUN/modules" softhca ""
build_consumer "$dir"
[ ! -e "$dir/try.sh" ] || cp "$dir/try.sh" "$RUN/consumer"
echo "NODES=${NODES:-4} FAR_NODES=$FAR_NODES" \
	"bash \"\$IBA_TOP/scripts/guest/try.sh\" ${RUN@Q}/consumer $FABRIC" >"$RUN/try.sh"
show_script "$RUN/try.sh"
