#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A guest's init, started on the host's read-only root. It makes a writable
# root that shows the host's programs, the checkout and the cache at their usual
# paths, and runs the jobs there.

[ $$ = 1 ] || { echo "$0 runs only as a guest's init" >&2 && exit 1; }

set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
here=${0%/*}
root=$here/root
# shellcheck source=/dev/null
. "$here/settings"

mount -n -t tmpfs -o mode=755 root "$root"
mkdir -p "$root"/{dev,proc,sys,run,tmp,root,var/{tmp,log,cache/opensm}}
ln -s ../run "$root/var/run"
for dir in /usr /etc /bin /sbin /lib /lib64; do
	if [ -L "$dir" ]; then
		cp -P "$dir" "$root"
	elif [ -d "$dir" ]; then
		mount -n -o bind,X-mount.mkdir "$dir" "$root$dir"
	fi
done
for dir in "$IBA_TOP" "$CACHE"; do
	mount -n -o bind,X-mount.mkdir "$dir" "$root$dir"
done
mount -n -t proc proc "$root/proc"
mount -n -t sysfs sys "$root/sys"
mount -n -t debugfs debug "$root/sys/kernel/debug"
[ ! -d "$root/sys/kernel/tracing" ] || mount -n -t tracefs trace "$root/sys/kernel/tracing"
mount -n -t devtmpfs dev "$root/dev"
ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"
ln -s fd/1 "$root/dev/stdout"
ln -s fd/2 "$root/dev/stderr"

if [ -v IBA_INIT ]; then
	mount -n -t 9p -o trans=virtio,version=9p2000.L,msize=512000 out "$root$IBA_OUT"
else
	mount -n -t hostfs -o "$IBA_OUT" out "$root$IBA_OUT"
fi

exec chroot "$root" bash "$IBA_TOP/scripts/guest/jobs.sh" "$here/settings"
