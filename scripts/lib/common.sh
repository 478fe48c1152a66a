# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# What every script on the host needs: paths, messages and the cache.

set -euo pipefail
shopt -s inherit_errexit nullglob

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
CACHE=$(realpath -m "${IBA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/iba_gsi}")
JOBS=${JOBS:-$(nproc)}
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C

# The variables of a calling make (KDIR, KERNEL, ...) must not reach Kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() {
	echo "==> $*" >&2
}

die() {
	echo "error: $*" >&2
	exit 1
}

digest() {
	sha256sum | cut -c1-10
}

# logged LOG COMMAND...: run quietly, and show the end of the output on failure.
logged() {
	local log=$1

	shift
	"$@" >>"$log" 2>&1 && return
	tail -n 40 "$log" >&2
	die "$1 failed; its output is in $log"
}

# cached DIR FUNCTION [ARG...]: have FUNCTION fill DIR, its working directory,
# unless it has before. Runs at the same time wait for the first.
cached() {
	local dir=$1

	shift
	[ ! -e "$dir/.complete" ] || return 0
	mkdir -p "$(dirname "$dir")"
	(
		flock -n 9 || { say "waiting for another run to finish $dir" && flock 9; }
		[ ! -e "$dir/.complete" ] || exit 0
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir"
		"$@" >&2
		touch "$dir/.complete"
	) 9>"$dir.lock"
}

# The part of the cache that belongs to this checkout.
checkout_cache() {
	echo "$CACHE/checkouts/$(basename "$TOP")-$(digest <<<"$TOP")"
}

# make, with JOBS jobs.
pmake() {
	make -j"$JOBS" "$@"
}

# copy_sources DIR: the checkout as it is now, less what .gitignore names. It
# need not be a git repository.
copy_sources() {
	local index

	index=$(mktemp -d)
	git init -q --bare "$index"
	mkdir -p "$1"
	git --git-dir="$index" -C "$TOP" --work-tree=. ls-files -z --others --exclude-standard |
		tar -C "$TOP" --null -T - -cf - | tar -C "$1" -xf -
	rm -rf "$index"
}
