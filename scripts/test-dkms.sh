#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: test-dkms.sh [ROOT...]
# Check dkms.conf with the DKMS of Debian 12 (3.0) and of Debian 13 (3.2), or with
# those installed under the ROOTs. Only a small part of the module is compiled.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/expect.sh"
. "$TOP/scripts/lib/scratch.sh"

# Fails on a warning too.
strict_dkms() {
	local status=0

	dkms "$@" &>log || status=$?
	cat log
	! grep -qiE 'warning|deprecated|bad exit' log && return $status
}

# DKMS knows of an OFED, which it has not built for any kernel.
add_ofed() {
	mkdir /usr/src/mlnx-ofa_kernel-1
	printf '%s\n' PACKAGE_NAME=mlnx-ofa_kernel PACKAGE_VERSION=1 BUILT_MODULE_NAME=ib_core \
		DEST_MODULE_LOCATION=/updates >/usr/src/mlnx-ofa_kernel-1/dkms.conf
	dkms add mlnx-ofa_kernel/1 &>/dev/null
}

checks() {
	local module v

	module=iba-gsi/$("$TOP/scripts/install/version.sh")
	v="$(dkms --version):"
	add_kernel "$ERRATA"
	expect "$v add" success '' strict_dkms add "$SCRATCH/files/iba_gsi"
	expect "$v install, with no warning" success '' strict_dkms install "$module" -k "$FIRST"
	expect "$v the other kernel has it by a weak link" success /weak-updates/ modinfo -k "$ERRATA" -n iba_gsi
	expect "$v a consumer builds for that kernel" success '^iba_gsi$' small_consumer "$ERRATA"

	add_ofed
	expect "$v it waits for OFED" failure 'missing dependencies: mlnx-ofa_kernel' dkms autoinstall -k "$ERRATA"
	echo 'MAKE[0]+=" OFA_DIR=none"' >/etc/dkms/iba-gsi.conf
	expect "$v but not with OFA_DIR=none" success '' strict_dkms autoinstall -k "$ERRATA"
	expect "$v its own module has replaced the weak link" success /extra/ modinfo -k "$ERRATA" -n iba_gsi
	expect "$v and so have its own headers" success "/$ERRATA/" realpath "/lib/modules/$ERRATA/iba_gsi"

	expect "$v remove, with no warning" success '' strict_dkms remove "$module" --all
	rm -r "/usr/src/${module/\//-}"
	expect "$v nothing is left" success '' test -z "$(leftovers | tee /dev/stderr)"
}

open_scratch
[ $# != 0 ] || set -- "$(dkms_root bookworm)" "$(dkms_root trixie)"
small_sources "$SCRATCH/files/iba_gsi"
for root; do
	in_scratch_root "$(realpath "$root")" checks
done
expect_summary
