#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: [KDIR=HEADERS] rpm.sh DIR
# Build the RPM packages into DIR, check them with rpmlint, and print their paths.
# The binary one is for the kernel of KDIR, or else for the stock test kernel.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"

need rpmbuild:rpm rpmlint gcc make git
[ -n "${KDIR-}" ] || KDIR=$("$TOP/scripts/kernel.sh" stock-6.12)/build
[ -e "$KDIR/include/generated/utsrelease.h" ] || die "$KDIR is not the headers of a configured kernel"
release=$(cut -d '"' -f 2 "$KDIR/include/generated/utsrelease.h")
version=$("$TOP/scripts/install/version.sh")
packager=$(sed -n 's/^Maintainer: //p' "$TOP/debian/control")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022

copy_sources "$scratch/iba-gsi-$version"
mkdir "$scratch/SOURCES"
tar -C "$scratch" -czf "$scratch/SOURCES/iba-gsi-$version.tar.gz" "iba-gsi-$version"
# The changelog is made here so that the version is written in one place only.
cat "$TOP/rpm/iba-gsi.spec" - >"$scratch/iba-gsi.spec" <<EOF

%changelog
* $(date '+%a %b %d %Y' ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"}) $packager - $version-1
- CHANGELOG.md in iba-gsi-devel lists the changes.
EOF

say "building the packages of version $version, with a module for $release"
logged "$scratch/log" rpmbuild -bb --define "_topdir $scratch" --define "_smp_mflags -j$JOBS" \
	--define "iba_version $version" --define "kdir $(realpath "$KDIR")" --define "krelease $release" \
	--define "packager $packager" "$scratch/iba-gsi.spec"
grep -m 1 '^  RDMA' "$scratch/log" >&2
mkdir -p "$1"
packages=()
for package in "$scratch"/RPMS/*/*.rpm; do
	cp "$package" "$1"
	packages+=("$(realpath "$1")/${package##*/}")
done

say "checking them with rpmlint"
rpmlint --file "$TOP/rpm/rpmlintrc" "${packages[@]}" >"$scratch/lint" 2>&1 || true
if ! grep -q ' 0 errors, 0 warnings' "$scratch/lint"; then
	cat "$scratch/lint" >&2
	die "rpmlint has findings in the packages in $1"
fi
printf '%s\n' "${packages[@]}"
