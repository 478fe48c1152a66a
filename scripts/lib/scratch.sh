# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# A root for trying DKMS and rpm in. It shows this machine's programs, keeps
# every change in memory, and has no network. It says that it is RHEL, and has
# two kernels: FIRST is the one in use, and ERRATA the same under another release.

FIRST=6.12.0-1.test
ERRATA=6.12.0-2.test

unpack_dkms() {
	say "fetching DKMS of Debian's $1 (unpacked, not installed)"
	apt_open "$1"
	apt_unpack root dkms
	apt_close
}

# dkms_root SUITE: prints the root under which its DKMS is.
dkms_root() {
	cached "$CACHE/dkms-$1" unpack_dkms "$1"
	echo "$CACHE/dkms-$1/root"
}

# add_kernel RELEASE: its headers, and of its modules only ib_core.
add_kernel() {
	local headers=/usr/src/linux-headers-$1 modules=/lib/modules/$1 stock

	stock=$(basename "$(readlink "$KERNEL_DIR/modules")")
	cp -a "$KERNEL_DIR/build/." "$headers"
	ln -sfn "$(realpath "$KERNEL_DIR/build/scripts")" "$headers/scripts"
	ln -sfn "$(realpath "$KERNEL_DIR/build/tools")" "$headers/tools"
	sed -i "s/$stock/$1/" "$headers"/{.kernelvariables,include/{config/kernel.release,generated/utsrelease.h}}
	rm -f "$headers/vmlinux"
	sed -i /^CONFIG_DEBUG_INFO/d "$headers/include/config/auto.conf"

	mkdir -p "$modules/kernel"
	ln -s "$headers" "$modules/build"
	cp "$KERNEL_DIR"/modules/kernel/drivers/infiniband/core/ib_core.ko* "$modules/kernel"
	touch "$modules"/modules.{builtin,builtin.modinfo,order}
	depmod "$1"
}

# run_in_root DKMS_ROOT FUNCTION, as the first process of a new mount namespace.
run_in_root() {
	local root=$SCRATCH/root/merged dir

	mount -t tmpfs scratch "$SCRATCH/root"
	cd "$SCRATCH/root" || return
	mkdir upper work merged
	mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work scratch merged
	for dir in /boot /etc/dkms /usr/lib/modules /usr/src /var/lib/dkms /root /tmp; do
		mount -t tmpfs -o X-mount.mkdir scratch "$root$dir"
	done
	for dir in "$TOP" "$CACHE" "$SCRATCH/files"; do
		mount -o bind,ro,X-mount.mkdir "$dir" "$root$dir"
	done
	mount --rbind /dev "$root/dev"
	mount -t proc proc "$root/proc"
	tar -C "$1" -c . | tar -C "$root" -x --keep-directory-symlink
	rm "$root/etc/os-release"
	echo ID=rhel >"$root/etc/os-release"
	echo "parallel_jobs=$JOBS" >>"$root/etc/dkms/framework.conf"
	install "$TOP/scripts/guest/weak-modules.sh" "$root/usr/sbin/weak-modules"
	HOME=/root chroot "$root" bash -c "cd /root; $(shell_state); add_kernel $FIRST; $2"
}

shell_state() {
	declare -f
	declare -p TOP CACHE JOBS SCRATCH KERNEL_DIR FIRST ERRATA PASSED FAILED
	echo 'set -euo pipefail; shopt -s inherit_errexit nullglob'
}

# open_scratch: sets SCRATCH. What is put in $SCRATCH/files can be read in the root.
open_scratch() {
	[ "$(id -u)" = 0 ] || die "run this as root: it mounts a root of its own"
	need gcc make git depmod:kmod xz:xz-utils unshare:util-linux
	use_kernel stock-6.12
	SCRATCH=$(mktemp -d)
	trap 'rm -rf "$SCRATCH"' EXIT
	mkdir "$SCRATCH"/{root,files}
}

# in_scratch_root DKMS_ROOT FUNCTION: run it in a fresh root, and add its checks to ours.
in_scratch_root() {
	unshare --mount --net --pid --kill-child bash -c "$(shell_state); run_in_root ${1@Q} $2" 2>&1 |
		tee "$SCRATCH/output" || echo "FAIL $2 stopped early" | tee -a "$SCRATCH/output"
	PASSED=$((PASSED + $(grep -c '^ok ' "$SCRATCH/output" || true)))
	FAILED=$((FAILED + $(grep -c '^FAIL ' "$SCRATCH/output" || true)))
}

# small_sources DIR: the checkout, with a module of two exports that compiles in seconds.
small_sources() {
	copy_sources "$1"
	sed -i 's/^/# /' "$1"/*/objects.mk
	echo 'iba_gsi-y += gsi/main.o gsi/api/status.o' >"$1/gsi/objects.mk"
	{
		printf '#include <%s>\n' linux/module.h iba/version.h
		grep -E '^MODULE_(DESCRIPTION|LICENSE|VERSION)' "$TOP/gsi/main.c"
	} >"$1/gsi/main.c"
}

# small_consumer RELEASE: builds a module that uses such an export, and prints what it depends on.
small_consumer() {
	local dir

	dir=$(mktemp -d)
	sed '/^obj-m/s/=.*/= small.o/' "$TOP/samples/Kbuild" >"$dir/Kbuild"
	cat >"$dir/small.c" <<-EOF
		#include <linux/module.h>
		#include <iba/ib_status.h>
		typeof(iba_fstatus_msg) *small = iba_fstatus_msg;
		MODULE_LICENSE("GPL");
	EOF
	make -sC "/lib/modules/$1/build" M="$dir" modules && modinfo -F depends "$dir/small.ko"
}

# Prints what is left of iba_gsi.
leftovers() {
	find /lib/modules/ /var/lib/dkms /usr/{src,include,libexec,share/doc} -name '*iba[-_]gsi*' -o -name iba
	grep -h iba_gsi /lib/modules/*/modules.dep || true
}
