#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: weak.sh /lib/modules
# RHEL and SLES let a kernel use another's iba_gsi.ko, by a link in weak-updates.
# Give each such kernel a link to the other's iba_gsi directory as well, so that
# dependent modules build for it, and remove the links that no longer apply.

set -eu
cd "$1"

for link in */iba_gsi; do
	case $(readlink "$link") in
	../*/iba_gsi)
		rm "$link"
		rmdir --ignore-fail-on-non-empty "${link%/*}"
		;;
	esac
done

find . -path './*/weak-updates/*' -name 'iba_gsi.ko*' -printf '%P\n' | while read -r module; do
	origin=$(realpath -m --relative-to=. "$module")
	devel=${origin%%/*}/iba_gsi
	link=${module%%/*}/iba_gsi
	if [ -e "$module" ] && [ -e "$devel" ] && [ ! -e "$link" ]; then
		ln -sfn "../$devel" "$link"
	fi
done
