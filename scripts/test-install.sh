#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: test-install.sh [deb|git...]
# Install, use and remove iba_gsi as a new user would, on a Debian 12 system of
# its own. scripts/guest/newcomer.sh has the steps.
#
# In a guest a compiler is very slow. So things are installed, compiled and removed
# in a chroot. To load modules the system is booted in QEMU, with its own kernels.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
TIMEOUT=${TIMEOUT:-600}
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

# installing_step NAME [WAY]: a function of newcomer.sh, in MACHINE as a chroot with no network.
installing_step() {
	local name=${2:+$2-}$1 root=$MACHINE/out/root dir status=0

	dir=$RUN/chroot/$name
	mkdir -p "$dir"
	say "$name, in a chroot"
	cp "$TOP/scripts/guest/newcomer.sh" "$root/root"
	unshare --mount --net --pid --fork --root="$root" --mount-proc \
		env -i PATH=/usr/sbin:/usr/bin HOME=/root IBA_STEP="chroot $name" \
		sh -c "mount -t tmpfs run /run && mount -t tmpfs tmp /tmp && bash /root/newcomer.sh $*" \
		</dev/null &>"$dir/console.log" || status=$?
	grep -E '^(PASS|FAIL) ' "$dir/console.log" >"$dir/results" || true
	[ $status = 0 ] || echo "FAIL chroot $name: exit status $status" >>"$dir/results"
	if grep ^FAIL "$dir/results"; then
		die "$name has failed; see $dir/console.log"
	fi
	echo "ok   chroot $name: $(wc -l <"$dir/results") passed"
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

# running_step VERSION NAME WAY: a function of newcomer.sh, in a boot of MACHINE with that kernel.
running_step() {
	local name=$3-$2 root=$MACHINE/out/root dir

	use_installed "$1"
	say "$name, on $KERNEL_NAME"
	# The software fabric is never installed, so it is brought along.
	open_stage install
	"${KMAKE[@]}" M="$STAGE" CONFIG_DEBUG_INFO= IBA_EXTRAS=softhca softhca/iba_softhca.ko
	cp "$STAGE/softhca/iba_softhca.ko" "$root/root"
	close_stage

	prepare_guests
	cat >"$MACHINE/$name.sh" <<-EOF
		set -e
		for dir in proc sys dev run tmp; do mount --rbind /\$dir ${root@Q}/\$dir; done
		unset LD_LIBRARY_PATH MODPROBE_OPTIONS
		PATH=/usr/sbin:/usr/bin chroot ${root@Q} bash /root/newcomer.sh $2 $3
	EOF
	SLUB_DEBUG=- boot "$MACHINE" "$MACHINE/no-modules" "$MACHINE/$name.sh" >/dev/null
	dir=$RUN/$KERNEL_NAME/$name
	mkdir -p "$dir"
	cp "$MACHINE/console.log" "$dir"
	report_guest "$dir" "$name"
}

# The steps have no network, so whatever they will install is in apt's cache.
bootstrap() {
	local later=(linux-{image,headers}{,-6.12}-amd64 opensm) sources

	say "making a Debian 12 system, once (about 400 MB to fetch; log: $PWD/log)"
	apt_open
	mapfile -t sources < <(sed 's/\[.*\] //' apt/sources.list)
	apt_close
	mkdir out
	logged log mmdebstrap --variant=apt --include=dkms,git,mount,procps,tiny-initramfs \
		--skip=cleanup/apt --dpkgopt=force-unsafe-io \
		--customize-hook="chroot \"\$1\" apt-get clean" \
		--customize-hook="chroot \"\$1\" apt-get install -yd --no-install-recommends ${later[*]}" \
		bookworm out/root "${sources[@]}"
	MACHINE=$PWD installing_step prepare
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

	# Both ways leave the same source with DKMS, so each takes half of what follows.
	installing_step install "$1"
	if [ "$1" = git ]; then
		installing_step build_sample "$1"
		running_step 6.1 use_first_kernel "$1"
	else
		installing_step add_kernel "$1"
		running_step 6.12 use_second_kernel "$1"
	fi
	installing_step remove "$1"
}

[ "$(id -u)" = 0 ] || die "run this as root: the system's files need their owners"
[ $# != 0 ] || set -- deb git
need mmdebstrap git unshare:util-linux
new_run
cached "$CACHE/debian-12" bootstrap
for way; do
	lane "way:$way" &
done
wait
summarize
