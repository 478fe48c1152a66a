#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Check the Makefile's targets for building and installing, in a copy of the
# checkout and under a DESTDIR. Nothing is installed on this machine.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/expect.sh"

need git modprobe:kmod objcopy:binutils
use_kernel "${KERNEL:-stock-6.12}"
kdir=$KERNEL_DIR/build
release=$(basename "$(readlink "$KERNEL_DIR/modules")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
dest=$scratch/dest
installed=$dest/lib/modules/$release
host=$scratch/host
earlier=6.12.0-earlier
ofa=$host/usr/src/ofa_kernel/$(uname -m)/$earlier
copy_sources "$scratch/iba_gsi"
cp -r "$scratch/iba_gsi/samples" "$scratch/consumer"
cd "$scratch/iba_gsi"
find . -type f | sort >../sources

# A warning is an error, as on RHEL 9.
build() {
	pmake --no-print-directory KDIR="$kdir" iba-root="$host" KCFLAGS=-Werror CONFIG_DEBUG_INFO= \
		CONFIG_DEBUG_INFO_BTF_MODULES= "$@"
}

build_consumer() {
	build -C ../consumer INSTALL_MOD_PATH="$dest"
}

# Compiles nothing, but says which RDMA stack it would take.
choose() {
	mkdir -p ../choice/compat
	cp compat/{ofed,require}.mk ../choice/compat
	# shellcheck disable=SC2016
	printf '%s\n' 'include $(src)/compat/'{ofed,require}.mk 'always-y := compat/ofa_dir' >../choice/Kbuild
	build -C "$kdir" M="$scratch/choice" "$@" modules
}

# What is said besides make's own "Error 2", all on one line.
refusal() {
	build -s "$@" 2>&1 | grep -v '^make.*Error' | paste -sd '|'
}

# A stand-in, not OFED: the kernel's own RDMA headers with a mark in them, and its
# symbols with a version that the kernel does not have. As OFED's does, its forced
# header includes the kernel's, and wraps module_init().
make_ofed() {
	mkdir -p "$ofa/include/linux"
	cp -r "$KERNEL_DIR"/root/usr/src/*-common/include/rdma "$ofa/include"
	echo '#pragma message "the stand-in header"' >>"$ofa/include/rdma/ib_mad.h"
	cat >"$ofa/include/linux/compat-2.6.h" <<-'EOF'
		#include <linux/module.h>
		void ofed_anchor(void);
		#undef module_init
		#define module_init(fn) int init_module(void) { ofed_anchor(); return fn(); }
	EOF
	sed -nE "s|^0x[0-9a-f]+(.*)(drivers/infiniband/core/)|0x0fed0fed\1/build/ofed/\2|p" \
		"$kdir/Module.symvers" >"$ofa/Module.symvers"
	printf '0x0fed0fed\tofed_anchor\t/build/ofed/mlx_compat\tEXPORT_SYMBOL\t\n' >>"$ofa/Module.symvers"
}

# add_ib_core PATH FIELD=VALUE...: a module that is nothing but those fields.
add_ib_core() {
	local file=$host/lib/modules/$1/ib_core.ko

	mkdir -p "${file%/*}"
	printf '%s\0' "${@:2}" >../fields
	objcopy -I binary -O elf64-x86-64 --rename-section .data=.modinfo ../fields "$file"
}

run_depmod() {
	touch "$host/lib/modules/$release"/modules.{order,builtin,builtin.modinfo}
	echo 'search extra weak-updates built-in' >../depmod.conf
	depmod -C ../depmod.conf -b "$host" "$release"
}

# OFED's packages are of an earlier kernel, and this one has its ib_core by a link.
link_ofed() {
	add_ib_core $earlier/extra "vermagic=$earlier SMP"
	mkdir "$host/lib/modules/$release/weak-updates"
	ln -s "../../$earlier/extra/ib_core.ko" "$host/lib/modules/$release/weak-updates"
	run_depmod
}

plain_pr_fmt() {
	sed -i '/^#undef pr_fmt/d' ../consumer/sa_query.c
	build_consumer
}

unchanged() {
	find . -type f | sort | diff ../sources -
}

# Makes the kernel seem to lack two functions.
cat >"$scratch/old.h" <<EOF
#include <rdma/ib_verbs.h>
#define ib_alloc_cq_any absent_1
#define sysfs_emit absent_2
EOF

one='^[^|]*'
expect "a missing KDIR gets one line" failure "${one}no kernel headers in /absent[^|]*$" refusal KDIR=/absent
expect "so does a kernel that is too old" failure "${one}it lacks ib_alloc_cq_any.., sysfs_emit..$" \
	refusal KCPPFLAGS="-include $scratch/old.h"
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

own="RDMA +the kernel's own"
make_ofed
expect "another kernel's OFED is ignored" success "$own" choose
expect "unless OFA_DIR names it" success "RDMA +OFED in $ofa$" choose OFA_DIR="$ofa"
ln -s $earlier "${ofa%/*}/$release"
expect "without the kernel's modules, its OFED is taken" success "RDMA +OFED in .*/${release//+/.}$" choose
add_ib_core "$release/kernel" "vermagic=$release SMP" intree=Y
run_depmod
expect "but not if it loads its own ib_core" success "$own" choose
rm "${ofa%/*}/$release"

link_ofed
expect "OFA_DIR=none overrides an OFED that it loads" success "$own" choose OFA_DIR=none
mv "$ofa" "$ofa-other"
expect "such an OFED without a tree gets one line" failure \
	"${one}loads .*weak-updates/ib_core.ko.* no tree for ${earlier}[^|]*$" refusal
mv "$ofa-other" "$ofa"
expect "an OFED from weak-updates is found" success "RDMA +OFED in $ofa$" build install DESTDIR="$dest"
expect "its headers are used" success 'the stand-in header' cat <<<"$OUTPUT"
expect "and so are its symbol versions" success '0x0fed0fed.ib_register_mad_agent' \
	modprobe --dump-modversions iba_gsi.ko
expect "a consumer gets the same headers" success 'the stand-in header' build_consumer
expect "they refuse a plain #define pr_fmt, as OFED's do" failure 'pr_fmt.* redefined' plain_pr_fmt

expect "make uninstall" success '' build uninstall DESTDIR="$dest"
expect "it leaves nothing" success '^$' ls -A "$installed"
expect "make clean" success '' build clean
expect "it leaves the sources alone" success '' unchanged
expect_summary
