#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Check the Makefile's targets for building and installing, in a copy of the
# checkout and under a DESTDIR. Nothing is installed on this machine.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/expect.sh"

need git modprobe:kmod
use_kernel "${KERNEL:-stock-6.12}"
kdir=$KERNEL_DIR/build
release=$(basename "$(readlink "$KERNEL_DIR/modules")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
dest=$scratch/dest
installed=$dest/lib/modules/$release
ofa=$scratch/ofa_kernel/$(uname -m)/$release
copy_sources "$scratch/iba_gsi"
cp -r "$scratch/iba_gsi/samples" "$scratch/consumer"
cd "$scratch/iba_gsi"
find . -type f | sort >../sources

build() {
	pmake --no-print-directory KDIR="$kdir" iba-ofa-roots="$scratch/ofa_kernel" CONFIG_DEBUG_INFO= \
		CONFIG_DEBUG_INFO_BTF_MODULES= "$@"
}

build_consumer() {
	build -C ../consumer INSTALL_MOD_PATH="$dest"
}

build_one_file() {
	build -C "$kdir" M="$PWD" "$@" gsi/api/status.o
}

# What is said besides make's own "Error 2", all on one line.
refusal() {
	build -s "$@" 2>&1 | grep -v '^make.*Error' | paste -sd '|'
}

# A stand-in, not OFED: the kernel's own RDMA headers with a mark in them, and
# its symbols with a version that the kernel does not have.
make_ofed() {
	mkdir -p "$ofa/include"
	cp -r "$KERNEL_DIR"/root/usr/src/*-common/include/rdma "$ofa/include"
	echo '#pragma message "the stand-in header"' >>"$ofa/include/rdma/ib_mad.h"
	sed -nE "s|^0x[0-9a-f]+(.*)(drivers/infiniband/core/)|0x0fed0fed\1/build/ofed/\2|p" \
		"$kdir/Module.symvers" >"$ofa/Module.symvers"
}

unchanged() {
	find . -type f | sort | diff ../sources -
}

one='^[^|]*'
expect "a missing KDIR gets one line" failure "${one}no kernel headers in /absent[^|]*$" refusal KDIR=/absent
expect "so does a kernel that claims to be 5.10" failure "${one}needs Linux 5.14[^|]*$" \
	refusal VERSION=5 PATCHLEVEL=10
expect "so does one without CONFIG_INFINIBAND" failure "${one}needs CONFIG_INFINIBAND[^|]*$" \
	refusal CONFIG_INFINIBAND=
expect "so does an OFA_DIR that is not OFED" failure "${one}has no Module.symvers[^|]*$" refusal OFA_DIR=/tmp
expect "a failed control probe fails the install" failure 'control probe does not compile' \
	build install DESTDIR="$dest" KCFLAGS=-fno-such-option
expect "and nothing is installed" success '' test ! -e "$dest"

expect "make install" success "RDMA +the kernel's own" build install DESTDIR="$dest"
expect "Module.symvers is at the top" success iba_gsi_post_send cat Module.symvers
expect "iba_gsi.ko is the only module" success '^\./iba_gsi.ko$' eval "find . -name '*.ko' | paste -s"
expect "it has the version" success "^$(scripts/install/version.sh)$" \
	modinfo -F version "$installed/updates/iba_gsi.ko"
expect "it depends on ib_core" success ib_core modinfo -F depends "$installed/updates/iba_gsi.ko"
expect "a consumer builds against the installed files" success 'sa_query.ko' build_consumer

make_ofed
expect "this kernel's OFED is found" success "RDMA +OFED in ${ofa//+/.}$" build install DESTDIR="$dest"
expect "its headers are used" success 'the stand-in header' cat <<<"$OUTPUT"
expect "and so are its symbol versions" success '0x0fed0fed.ib_register_mad_agent' \
	modprobe --dump-modversions iba_gsi.ko
expect "a consumer gets the same headers" success 'the stand-in header' build_consumer
expect "OFA_DIR=none overrides it" success "RDMA +the kernel's own" build_one_file OFA_DIR=none
mv "$ofa" "$ofa-other"
expect "another kernel's OFED is ignored" success "RDMA +the kernel's own" build_one_file
expect "unless OFA_DIR names it" success "RDMA +OFED in ${ofa//+/.}-other$" build_one_file OFA_DIR="$ofa-other"

expect "make uninstall" success '' build uninstall DESTDIR="$dest"
expect "it leaves nothing" success '^$' ls -A "$installed"
expect "make clean" success '' build clean
expect "it leaves the sources alone" success '' unchanged
expect_summary
