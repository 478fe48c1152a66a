#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Run the byte-order and coalescing suites, or those that FILTER names, on an
# s390x guest. The host's programs cannot run there, so it has only busybox.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

unpack_busybox() {
	say "fetching busybox for s390x"
	APT_ARCH=s390x apt_open
	apt_unpack root busybox-static
	apt_close
}

prepare_guests() {
	need qemu-system-s390x:qemu-system-misc busybox:busybox-static
	cached "$CACHE/busybox-s390x" unpack_busybox
}

# boot DIR MODULES SUITE...: as in lib/boot.sh.
boot() {
	local tree=$1/tree

	mkdir -p "$tree"/{bin,dev,proc,sys}
	cp "$CACHE/busybox-s390x/root/bin/busybox" "$tree/bin"
	cp "$TOP/scripts/guest/busybox-init.sh" "$tree/init"
	cp "$2"/*.ko "$tree"
	(cd "$tree" && find . | busybox cpio -o -H newc) >"$1/initramfs" 2>/dev/null
	timeout "$TIMEOUT" qemu-system-s390x -m "$MEMORY" -nodefaults -nic none -display none -no-reboot \
		-serial stdio -kernel "$KERNEL_DIR/image" -initrd "$1/initramfs" \
		-append "panic=-1 oops=panic printk.devkmsg=on kunit.enable=1 -- ${*:3}" </dev/null |
		tr -d '\r' | tee "$1/console.log" || true
	rm -r "$tree" "$1/initramfs"
}

new_run
FILTER=${FILTER:-header coalesce} run_kunit s390x
summarize
