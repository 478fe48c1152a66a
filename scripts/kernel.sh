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
	# At every allocation KASAN and kmemleak save a stack trace. Without frame pointers
	# UML's is empty, yet it looks up each word of the stack: with several CPUs, for 2 ms.
	sed -i 's/^\tdump_trace(tsk, &dump_ops, trace);/\tif (IS_ENABLED(CONFIG_FRAME_POINTER))\n\t&/' \
		tree/arch/um/kernel/stacktrace.c
}

# unpack_stock SUFFIX [SUITE]: of the metapackages that name the newest image and headers.
unpack_stock() {
	local image headers release parts

	say "fetching Debian's linux-image-$1 and its headers (about 100 MB)"
	apt_open "${@:2}"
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
	# Another suite's headers ask for that suite's compiler.
	[ $# = 1 ] || echo CC=gcc >target
}

stock() {
	need xz:xz-utils depmod:kmod
	cached "$CACHE/kernels/$name" unpack_stock "$@"
	echo "$CACHE/kernels/$name"
}

# installed /lib/modules/RELEASE: a distribution's kernel, as it is installed.
link_installed() {
	local release=${1##*/} root=${1%/lib/modules/*} image

	for image in "$1/vmlinuz" "${root%/usr}/boot/vmlinuz-$release" ""; do
		[ ! -r "$image" ] || break
	done
	[ -n "$image" ] || die "cannot read vmlinuz-$release in ${root%/usr}/boot, or $1/vmlinuz"
	[ -e "$1/build/.config" ] || die "$1/build has no headers; install those of $release"
	ln -s "$image" image
	ln -s "$1/build" build
	ln -s "$1" modules
	ln -s "$root/" root
}

# compile TREE IMAGE FRAGMENT...: without an IMAGE, only what compiling a module takes.
compile() {
	local kmake=(pmake -C "$1" O="$PWD/build" "${target[@]}") image=$2 lost

	shift 2
	say "building the kernel $name, once; this takes some minutes (log: $PWD/log)"
	grep -h ^CONFIG_ "$@" >wanted
	logged log "${kmake[@]}" KCONFIG_ALLCONFIG="$PWD/wanted" allnoconfig
	if lost=$(grep -vxFf build/.config wanted); then
		die "$name does not take these options: ${lost//$'\n'/ }"
	fi
	if [ -n "$image" ]; then
		logged log "${kmake[@]}" "${image##*/}" modules
		ln -s "build/$image" image
	else
		logged log "${kmake[@]}" modules_prepare
	fi
	printf '%s\n' "${target[@]}" >target
}

# built VERSION|TREE IMAGE FRAGMENT...
built() {
	local source=$CACHE/sources/$1 tree=$1 image=$2 suite=() fragment fragments=() origin dir

	need gcc make flex bison bc perl xz:xz-utils /usr/include/stdio.h:libc6-dev \
		/usr/include/gelf.h:libelf-dev
	if [[ $1 = /* ]]; then
		origin="$1 $(make -sC "$1" kernelversion)"
	else
		[ "$1" != 7.3 ] || suite=(trixie-backports)
		cached "$source" unpack_source "$1" "${suite[@]}"
		tree=$source/tree
		origin=$(<"$source/packages")
	fi

	# Newer kernels have one option for sysctl where older ones have two.
	fragment=sysctl
	! grep -qx 'config PROC_SYSCTL' "$tree/fs/proc/Kconfig" || fragment=proc-sysctl
	for fragment in $fragment "${@:3}"; do
		fragments+=("$TOP/kunit/configs/$fragment.config")
	done
	dir=$CACHE/kernels/$name-$(grep -hv '^#' - "${fragments[@]}" <<<"$origin" | digest)
	cached "$dir" compile "$tree" "$image" "${fragments[@]}"
	echo "$dir"
}

# cross ARCH TRIPLET
cross() {
	need "$2-gcc:gcc-$2"
	target=("ARCH=$1" "CROSS_COMPILE=$2-")
}

own_kernel() {
	local path dir

	path=$(realpath -s "${name/#\~/$HOME}")
	name=own
	if [ -e "$path/Kconfig" ]; then
		built "$path" vmlinux base uml roce debug kasan
	elif [ -e "$path/modules.dep" ]; then
		dir=$CACHE/kernels/own-$(digest <<<"$path")
		cached "$dir" link_installed "$path"
		echo "$dir"
	else
		die "$path is neither a kernel's source tree nor a /lib/modules/<release>"
	fi
}

name=${1:?usage: kernel.sh NAME}
target=(ARCH=um)
case $name in
stock-5.10) stock amd64 bullseye ;;
stock-6.1) stock amd64 ;;
stock-6.12) stock 6.12-amd64 ;;
stock-6.12-rt) stock 6.12-rt-amd64 ;;
uml-6.12) built 6.12 vmlinux base uml roce debug kasan ;;
uml-7.3) built 7.3 vmlinux base uml roce debug kasan smp ;;
uml-6.12-plain) built 6.12 vmlinux base uml roce ;;
x86-kcsan)
	target=(ARCH=x86_64)
	built 6.12 arch/x86/boot/bzImage base x86 smp kcsan
	;;
s390x)
	cross s390 s390x-linux-gnu
	built 6.12 arch/s390/boot/bzImage base s390x
	;;
arm64)
	cross arm64 aarch64-linux-gnu
	built 6.12 "" base cross
	;;
clang-6.1 | clang-6.12 | clang-7.3)
	need "${CLANG:=clang-19}"
	target=(ARCH=x86_64 "CC=$CLANG")
	built "${name#clang-}" "" base x86 roce cross
	;;
*/*) own_kernel ;;
*) die "no kernel is called '$name'; docs/guests.md lists them" ;;
esac
