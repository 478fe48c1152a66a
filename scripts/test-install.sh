#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: test-install.sh [deb|git...]
# Install, use, upgrade and remove iba_gsi as a new user would, on a Debian 12
# system of its own that only guests run. scripts/guest/newcomer.sh has the steps.
#
# Emulated, a compiler is very slow. So that system is booted with UML to
# install and remove things, and in QEMU, with its own kernels, to use them.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
TIMEOUT=${TIMEOUT:-1800}
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

# step NAME [WAY]: a function of newcomer.sh, in one boot of MACHINE with the kernel in use.
step() {
	local name=${2:+$2-}$1 root=$MACHINE/out/root dir

	dir=$RUN/$KERNEL_NAME/$name
	say "$name, on $KERNEL_NAME"
	prepare_guests
	cp "$TOP/scripts/guest/newcomer.sh" "$root/root"
	cat >"$MACHINE/$name.sh" <<-EOF
		set -e
		# Without a cache, 9p would fetch the compiler anew for each run of it.
		if [ -v IBA_INIT ]; then
			umount "\$IBA_OUT"
			mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=loose out "\$IBA_OUT"
		fi
		for dir in proc sys dev run tmp; do mount --rbind /\$dir ${root@Q}/\$dir; done
		unset LD_LIBRARY_PATH MODPROBE_OPTIONS
		PATH=/usr/sbin:/usr/bin chroot ${root@Q} bash /root/newcomer.sh $*
	EOF
	boot "$MACHINE" "$MACHINE/no-modules" "$MACHINE/$name.sh" >/dev/null
	mkdir -p "$dir"
	cp "$MACHINE/console.log" "$dir"
	report_guest "$dir" "$name"
}

# UML and its processes take turns, which is much quicker on one CPU.
installing_step() {
	# shellcheck disable=SC2034
	local NEW_SESSION=(setsid taskset -c "${cpus[0]}")

	use_kernel uml-6.12-plain
	step "$@"
}

# use_installed VERSION: the kernel that MACHINE has in its /boot, and the headers in its /usr/src.
use_installed() {
	local root=$MACHINE/out/root images headers

	images=("$root/boot/vmlinuz-$1".*)
	[ ${#images[@]} = 1 ] || die "the system has no kernel $1"
	KERNEL_NAME=${images[0]##*/vmlinuz-}
	KERNEL_DIR=$MACHINE/$KERNEL_NAME
	headers=$root/usr/src/linux-headers-$KERNEL_NAME
	KMAKE=(pmake -s -C "$headers" -f "${headers%-amd64}-common/Makefile" CONFIG_DEBUG_INFO_BTF_MODULES=)
	mkdir "$KERNEL_DIR"
	ln -s "$root" "$KERNEL_DIR/root"
	ln -s "${images[0]}" "$KERNEL_DIR/image"
	ln -s "$headers" "$KERNEL_DIR/build"
	ln -s "$root/lib/modules/$KERNEL_NAME" "$KERNEL_DIR/modules"
}

# running_step VERSION NAME WAY. The software fabric is never installed, so it is brought along.
running_step() {
	use_installed "$1"
	open_stage install
	"${KMAKE[@]}" M="$STAGE" IBA_EXTRAS=softhca softhca/iba_softhca.ko
	cp "$STAGE/softhca/iba_softhca.ko" "$MACHINE/out/root/root"
	close_stage
	SLUB_DEBUG=- step "${@:2}"
}

# The guests have no network, so whatever they will install is in apt's cache.
bootstrap() {
	local later=(linux-{image,headers}{,-6.12}-amd64 opensm) sources

	say "making a Debian 12 system, once (about 400 MB to fetch; log: $PWD/log)"
	apt_open
	mapfile -t sources < <(sed 's/\[.*\] //' apt/sources.list)
	apt_close
	mkdir out
	logged log mmdebstrap --variant=apt --include=dkms,git,procps,tiny-initramfs \
		--skip=cleanup/apt --dpkgopt=force-unsafe-io \
		--customize-hook="chroot \"\$1\" apt-get clean" \
		--customize-hook="chroot \"\$1\" apt-get install -yd --no-install-recommends ${later[*]}" \
		bookworm out/root "${sources[@]}"
	MACHINE=$PWD installing_step prepare
	! grep -q ^FAIL "$RUN"/*/prepare/results || die "the system cannot be prepared"
}

# run_way deb|git, on a copy of the system.
run_way() {
	local root

	MACHINE=$RUN/machine-$1
	root=$MACHINE/out/root
	trap 'rm -rf "$MACHINE"' EXIT
	mkdir "$MACHINE"
	cp -a "$CACHE/debian-12/out" "$MACHINE"
	copy_sources "$root/srv/iba_gsi"
	[ "$1" != deb ] || "$TOP/scripts/deb.sh" "$root/root"

	installing_step install "$1"
	running_step 6.1 use_first_kernel "$1"
	installing_step add_kernel "$1"
	running_step 6.12 use_second_kernel "$1"
	installing_step remove "$1"
}

[ "$(id -u)" = 0 ] || die "run this as root: the guests' files need their owners"
[ $# != 0 ] || set -- deb git
need mmdebstrap git python3
read -ra cpus < <(python3 -c 'import os; print(*os.sched_getaffinity(0))')
new_run
cached "$CACHE/debian-12" bootstrap
for way; do
	lane "way:$way" &
	cpus=("${cpus[@]:1}" "${cpus[0]}")
done
wait
summarize
