#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Install, upgrade and remove the RPM packages in a scratch root, and build
# consumers against them. The version before is made up, from a part of this one.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/expect.sh"
. "$TOP/scripts/lib/scratch.sh"

# rpm succeeds even if a scriptlet fails.
strict_rpm() {
	local status=0

	rpm "$@" &>log || status=$?
	cat log
	! grep -qiE '^(warning|error)' log && return $status
}

# stand_in NAME LINE...: build a package of those lines. rpm does not know what Debian's have.
stand_in() {
	printf '%s\n' "Name: $1" 'Version: 1' 'Release: 1' 'Summary: Test' 'License: MIT' \
		'BuildArch: noarch' "${@:2}" >"$1.spec"
	logged log rpmbuild -bb --define '_rpmdir /root' "$1.spec"
}

# As RHEL's does, this kernel package makes its weak links at the end of the transaction.
install_errata() {
	add_kernel "$ERRATA"
	stand_in kernel %description %install "install -D /dev/null %{buildroot}/lib/modules/$ERRATA/vmlinuz" \
		%posttrans "weak-modules --add-kernel $ERRATA" %files "/lib/modules/$ERRATA/vmlinuz"
	strict_rpm -i noarch/kernel-*.rpm
}

build_sample() {
	rm -rf consumer
	cp -r /usr/share/doc/iba-gsi-devel*/examples consumer
	sed -i '/^obj-m/s/=.*/= sa_query.o/' consumer/Kbuild
	make -sC consumer KDIR="/lib/modules/$1/build" && modinfo -F depends consumer/sa_query.ko
}

checks() {
	local version kdir=/lib/modules/$FIRST/build

	version=$("$TOP/scripts/install/version.sh")
	stand_in system 'Provides: /bin/sh kmod findutils dkms = 3.2' %description %files
	rpm -i noarch/system-*.rpm 2>/dev/null
	expect "make rpm, for the version before" success '/kmod-iba-gsi-0\.' \
		env KDIR="$kdir" "$SCRATCH/files/old/scripts/rpm.sh" old
	expect "make rpm" success "^/root/new/kmod-iba-gsi-$version-1.${FIRST/-/_}\." env KDIR="$kdir" "$TOP/scripts/rpm.sh" new

	expect "the headers do not install alone" failure 'iba-gsi-module .* is needed' rpm -i new/iba-gsi-devel-*
	expect "kmod: install" success '' strict_rpm -i old/{kmod-iba-gsi,iba-gsi-devel}-*
	expect "kmod: the kernel finds the module" success '^0\.' modinfo -k "$FIRST" -F version iba_gsi
	expect "kmod: it excludes the DKMS package" failure conflicts rpm -i old/iba-gsi-dkms-*
	expect "kmod: an errata kernel arrives" success '' install_errata
	expect "kmod: a consumer builds for that" success '^iba_gsi$' small_consumer "$ERRATA"
	expect "kmod: upgrade" success '' strict_rpm -U new/{kmod-iba-gsi,iba-gsi-devel}-*
	expect "kmod: the errata kernel has the new version" success "^$version$" modinfo -k "$ERRATA" -F version iba_gsi
	expect "kmod: a sample builds" success '\biba_gsi\b' build_sample "$FIRST"
	expect "kmod: remove" success '' strict_rpm -e kmod-iba-gsi iba-gsi-devel
	expect "kmod: nothing is left" success '' test -z "$(leftovers | tee /dev/stderr)"

	# The errata kernel has no headers now, so DKMS builds for one kernel only.
	rm "/lib/modules/$ERRATA/build"
	expect "dkms: install" success '' strict_rpm -i old/iba-gsi-{dkms,devel}-*
	expect "dkms: the kernel finds the module" success '^0\.' modinfo -k "$FIRST" -F version iba_gsi
	expect "dkms: upgrade" success '' strict_rpm -U new/iba-gsi-{dkms,devel}-*
	expect "dkms: it has only the new version" success "^iba-gsi/$version, $FIRST, [^|]*: installed$" \
		eval "dkms status | paste -sd '|'"
	expect "dkms: a sample builds" success '\biba_gsi\b' build_sample "$FIRST"
	expect "dkms: remove" success '' strict_rpm -e iba-gsi-dkms iba-gsi-devel
	expect "dkms: nothing is left" success '' test -z "$(leftovers | tee /dev/stderr)"
}

open_scratch
need rpmbuild:rpm rpmlint
small_sources "$SCRATCH/files/old"
sed -i '/^#define IBA_GSI_VERSION_MAJOR/s/[0-9]*$/0/' "$SCRATCH/files/old/include/iba/version.h"
in_scratch_root "$(dkms_root trixie)" checks
expect_summary
