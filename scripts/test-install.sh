#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: test-install.sh [deb|git...]
# Install, use, upgrade and remove iba_gsi as a new user would, on a Debian 12
# system of its own that only guests run. scripts/guest/newcomer.sh has the steps.
#
# Emulated, a compiler is ten times slower. So that system is booted with UML to
# install and remove things, and in QEMU, with its own kernels, to use them.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
TIMEOUT=${TIMEOUT:-1800}
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

# The guests have no network, so whatever they will install is in apt's cache.
bootstrap() {
	local later=(linux-{image,headers}{,-6.12}-amd64 opensm) sources

	say "making a Debian 12 system, once (about 400 MB to fetch; log: $PWD/log)"
	apt_open
	mapfile -t sources < <(sed 's/\[.*\] //' apt/sources.list)
	apt_close
	logged log mmdebstrap --variant=apt --include=dkms,git,procps,tiny-initramfs \
		--skip=cleanup/apt --dpkgopt=force-unsafe-io \
		--customize-hook="chroot \"\$1\" apt-get clean" \
		--customize-hook="chroot \"\$1\" apt-get install -yd --no-install-recommends ${later[*]}" \
		bookworm root "${sources[@]}"
}

# step NAME [ARGUMENT]: a function of newcomer.sh, in one boot of the kernel in use.
step() {
	local name dir

	name=$(tr ' ' - <<<"$*")
	dir=$RUN/$KERNEL_NAME/$name
	say "$* ($KERNEL_NAME)"
	prepare_guests
	cat >"$machine/$name.sh" <<-EOF
		set -e
		for dir in proc sys dev; do mount --rbind /\$dir "$root/\$dir"; done
		mount -t tmpfs run "$root/run"
		unset LD_LIBRARY_PATH MODPROBE_OPTIONS
		PATH=/usr/sbin:/usr/bin chroot "$root" bash /root/newcomer.sh $*
	EOF
	boot "$machine" "$machine/no-modules" "$machine/$name.sh" >/dev/null
	mkdir -p "$dir"
	cp "$machine/console.log" "$dir"
	report_guest "$dir" "$name"
	! grep -q ^FAIL "$dir/results" || summarize
}

install_step() {
	use_kernel uml-6.12-plain
	step "$@"
}

# running_step VERSION NAME...: with the kernel that the system has in its /boot.
running_step() {
	local images=("$root/boot/vmlinuz-$1".*) release

	release=${images[0]##*/vmlinuz-}
	KERNEL_NAME=$release
	KERNEL_DIR=$machine/$release
	mkdir -p "$KERNEL_DIR/build"
	ln -sfn "$root" "$KERNEL_DIR/root"
	ln -sfn "${images[0]}" "$KERNEL_DIR/image"
	ln -sfn "$root/lib/modules/$release" "$KERNEL_DIR/modules"
	ln -sfn "$root/boot/config-$release" "$KERNEL_DIR/build/.config"
	SLUB_DEBUG=- step "${@:2}"
}

[ "$(id -u)" = 0 ] || die "run this as root: the guests' files need their owners"
[ $# != 0 ] || set -- deb git
need mmdebstrap git
cached "$CACHE/debian-12" bootstrap
new_run
machine=$RUN/machine
root=$machine/out/root
trap 'rm -rf --one-file-system "$machine"' EXIT
mkdir -p "$machine/out"
cp -a "$CACHE/debian-12/root" "$root"
cp "$TOP/scripts/guest/newcomer.sh" "$root/root"
"$TOP/scripts/deb.sh" "$root/root"
copy_sources "$root/srv/iba_gsi"

install_step prepare
for way; do
	install_step install_from "$way"
	running_step 6.1 use_first_kernel "$way"
	install_step add_kernel "$way"
	running_step 6.12 use_second_kernel "$way"
	install_step remove "$way"
done
summarize
