# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Debian packages. Tools are installed. Kernels, OpenSM and opa-fm are only
# unpacked, since installing them would change how the host boots and start a
# subnet manager on its fabric.

on_debian_12() {
	grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release && grep -qx 'ID=debian' /etc/os-release
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need THING[:PACKAGE]...: THING is a command or an absolute path.
need() {
	local item thing things=() packages=()

	for item; do
		thing=${item%%:*}
		[[ $thing = /* && -e $thing ]] || command -v "$thing" >/dev/null || {
			things+=("$thing")
			packages+=("${item#*:}")
		}
	done
	[ ${#things[@]} != 0 ] || return 0
	on_debian_12 || die "please install: ${things[*]} (in Debian: ${packages[*]})"

	say "installing ${packages[*]}"
	mkdir -p "$CACHE"
	(
		flock 9
		# A third party's broken source is no reason to stop.
		as_root apt-get update >"$CACHE/install.log" 2>&1 || true
		logged "$CACHE/install.log" as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -y --no-install-recommends "${packages[@]}"
	) 9>"$CACHE/install.lock"
}

# The machine's own Debian sources, as lines of "URI suite".
debian_sources() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
		'Created-By: Packages' 'Origin: Debian' 'Component: main' | sort -u
}

# apt_open [SUITE]: fetch package lists into ./apt, for the calls below. They
# are private so that they are fresh, need no root, and can be of another SUITE
# or, with APT_ARCH, another machine.
apt_open() {
	local sources keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	on_debian_12 || die "only Debian 12 can fetch $(basename "$PWD"); see docs/guests.md," \
		"\"Other distributions\", for the variables that name your own"
	[ -n "$(debian_sources)" ] || as_root apt-get update >/dev/null || true
	sources=$(debian_sources)
	[ $# = 0 ] || sources=$(awk -v suite="$1" '$2 == "bookworm" { print $1, suite; exit }' <<<"$sources")
	[ -n "$sources" ] || die "apt has no Debian mirror among its sources"

	mkdir -p apt/lists/partial apt/debs
	awk -v key="$keyring" '{ print "deb [signed-by=" key "]", $0, "main" }' <<<"$sources" >apt/sources.list
	APT=(-o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt"
		-o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)"
		-o Acquire::Retries=3 -o Acquire::Languages=none)
	[ -z "${APT_ARCH-}" ] || APT+=(-o "APT::Architecture=$APT_ARCH" -o "APT::Architectures=$APT_ARCH")
	logged "$PWD/apt/log" apt-get "${APT[@]}" --error-on=any update
}

# apt_depends PACKAGE PREFIX: its direct dependencies whose names start so.
apt_depends() {
	apt-cache "${APT[@]}" depends "$1" | awk -v prefix="$2" '$1 ~ /^\|?Depends:/ && index($2, prefix) == 1 { print $2 }'
}

apt_download() {
	(cd apt/debs && logged ../log apt-get "${APT[@]}" download "$@")
}

# apt_unpack DIR PACKAGE...: also lists them, with versions, in ./packages.
apt_unpack() {
	local dir=$1 deb

	shift
	apt_download "$@"
	for deb in apt/debs/*.deb; do
		dpkg-deb -x "$deb" "$dir"
		dpkg-deb --show "$deb" >>packages
		rm "$deb"
	done
}

apt_close() {
	rm -rf apt
}
