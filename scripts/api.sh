#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: api.sh update|check
# Write docs/api.md from the kernel-doc comments, or check that it is up to date.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"

cd "$TOP"
need perl python3
use_kernel "${KERNEL:-uml-6.12}"
page=$(python3 scripts/interface/api.py "$KERNEL_DIR/build/source/scripts/kernel-doc")
if [ "${1-}" = update ]; then
	echo "$page" >docs/api.md
else
	diff -u docs/api.md - <<<"$page" || die "docs/api.md is out of date: run make api"
	say "docs/api.md is up to date"
fi
