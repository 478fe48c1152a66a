#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: kernel.sh NAME
# Fetch or build a test kernel, unless the cache has it, and print its directory:
#   image    what boots
#   build    what modules are built against
#   modules  its own modules, if it has any

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"

unpack_source() {
	local package=linux-source-$1

	shift
	say "fetching $package (about 150 MB)"
	apt_open "$@"
	apt_unpack deb "$package"
	apt_close
	mkdir tree
	# A third of the tree is one GPU's register names.
	tar -C tree --strip-components=1 --exclude='*/drm/amd/include' -I 'xz -T0' \
		-xf "deb/usr/src/$package.tar.xz"
	rm -rf deb
}

# unpack_stock SUFFIX: of the metapackages that name the newest image and headers.
unpack_stock() {
	local image headers release parts

	say "fetching Debian's linux-image-$1 and its headers (about 100 MB)"
	apt_open
	image=$(apt_depends "linux-image-$1" linux-image-)
	release=${image#linux-image-}
	headers=linux-headers-$release
	mapfile -t parts < <(apt_depends "$headers" linux-headers-; apt_depends "$headers" linux-kbuild-)
	apt_unpack root "$image" "$headers" "${parts[@]}"
	apt_close

	sed -i "s| /usr/src/| $PWD/root/usr/src/|" "root/usr/src/$headers/Makefile"
	[ -d root/lib ] || ln -s usr/lib root/lib
	depmod -b root "$release"
	ln -s "root/boot/vmlinuz-$release" image
	ln -s "root/usr/src/$headers" build
	ln -s "root/lib/modules/$release" modules
}

stock() {
	need xz:xz-utils depmod:kmod
	cached "$CACHE/kernels/$name" unpack_stock "$1"
	echo "$CACHE/kernels/$name"
}

# compile TREE IMAGE FRAGMENT...
compile() {
	local kmake=(pmake -C "$1" O="$PWD/build" "${target[@]}") image=$2 lost

	shift 2
	say "building the kernel $name, once; this takes some minutes (log: $PWD/log)"
	grep -h ^CONFIG_ "$@" >wanted
	logged log "${kmake[@]}" KCONFIG_ALLCONFIG="$PWD/wanted" allnoconfig
	if lost=$(grep -vxFf build/.config wanted); then
		die "$name does not take these options: ${lost//$'\n'/ }"
	fi
	logged log "${kmake[@]}" "$(basename "$image")" modules
	ln -s "build/$image" image
	printf '%s\n' "${target[@]}" >target
}

# built VERSION IMAGE FRAGMENT...
built() {
	local version=$1 image=$2 source=$CACHE/sources/$1 suite=() fragment fragments=() dir

	shift 2
	for fragment in "$version" "$@"; do
		fragments+=("$TOP/kunit/configs/$fragment.config")
	done
	[ "$version" != 7.3 ] || suite=(trixie-backports)
	need gcc make flex bison bc perl xz:xz-utils /usr/include/stdio.h:libc6-dev \
		/usr/include/gelf.h:libelf-dev
	cached "$source" unpack_source "$version" "${suite[@]}"
	dir=$CACHE/kernels/$name-$(grep -hv '^#' "$source/packages" "${fragments[@]}" | digest)
	cached "$dir" compile "$source/tree" "$image" "${fragments[@]}"
	echo "$dir"
}

name=${1:?usage: kernel.sh NAME}
target=(ARCH=um)
case $name in
stock-6.1) stock amd64 ;;
stock-6.12) stock 6.12-amd64 ;;
uml-6.12) built 6.12 vmlinux base uml roce debug kasan ;;
uml-7.3) built 7.3 vmlinux base uml roce debug kasan smp ;;
uml-6.12-plain) built 6.12 vmlinux base uml roce ;;
*) die "no kernel is called '$name'; docs/guests.md lists them" ;;
esac
