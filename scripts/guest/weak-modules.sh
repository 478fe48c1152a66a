#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A stand-in for RHEL's weak-modules, for scripts/lib/scratch.sh. To it, every
# module under one kernel's extra/ fits every other kernel.

[[ $0 = */sbin/weak-modules ]] || { echo "$0 runs only in a scratch root" >&2 && exit 1; }

shopt -s nullglob

# link add|remove: the modules named on the input.
link() {
	local module kernel weak

	while read -r module; do
		for kernel in /lib/modules/*; do
			weak=$kernel/weak-updates/${module#*/extra/}
			if [[ $1 = remove ]]; then
				[[ $(readlink "$weak") != "$module" ]] || rm "$weak"
				[[ ! -d $kernel/weak-updates ]] || find "$kernel/weak-updates" -type d -empty -delete
			elif [[ ! -e $kernel/extra/${module#*/extra/} ]]; then
				mkdir -p "${weak%/*}"
				ln -sfn "$module" "$weak"
			fi
		done
	done
}

case $* in
*--add-modules*) link add ;;
*--remove-modules*) link remove ;;
*--add-kernel*) find /lib/modules/*/extra -name '*.ko*' | link add ;;
esac
for kernel in /lib/modules/*; do
	depmod "${kernel##*/}"
done
