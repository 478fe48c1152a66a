#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: deb.sh DIR
# Build the Debian packages into DIR, and check them with lintian.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"

need dpkg-buildpackage:dpkg-dev /usr/share/build-essential:build-essential dh:debhelper \
	dh_dkms:dh-dkms lintian git
version=$("$TOP/scripts/install/version.sh")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022

copy_sources "$scratch/iba-gsi"
# The changelog is made here so that the version is written in one place only.
cat >"$scratch/iba-gsi/debian/changelog" <<EOF
iba-gsi ($version) unstable; urgency=medium

  * Version $version. CHANGELOG.md in iba-gsi-dev lists the changes.

 -- $(sed -n 's/^Maintainer: //p' "$TOP/debian/control")  $(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})
EOF

say "building the packages of version $version"
(cd "$scratch/iba-gsi" && logged ../log dpkg-buildpackage --build=binary --no-sign)
say "checking them with lintian"
lintian --allow-root --fail-on error,warning "$scratch"/*.changes
mkdir -p "$1"
cp "$scratch"/*.deb "$1"
say "built:" "$1"/*_"$version"_all.deb
