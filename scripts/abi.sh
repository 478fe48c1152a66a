#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: abi.sh update|check
# Write the listing of what consumers' source code and administrators rely on, or
# check that every line of it still holds. Consumers are rebuilt for each release,
# so it has no sizes or offsets. The headers assert those of the wire formats.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"

LISTING=docs/abi.txt

# pointers KIND: a variable for each function named on the input, for layouts.py.
pointers() {
	sed "s/.*/typeof(&) *$1__&;/"
}

# layouts NAME: of what NAME.c declares.
layouts() {
	echo 'int anchor;' >>"$scratch/$1.c"
	"${KMAKE[@]}" M="$scratch" obj-m="$1.o" "$1.o" >&2 || die "is an export in no public header?"
	# With -x, gdb would succeed even if the script failed.
	gdb -nx -batch "$scratch/$1.o" -ex 'python exec(open("scripts/interface/layouts.py").read())' |
		sort -u >"$scratch/$1"
}

# What the public headers declare, less what the kernel's headers in them do.
declarations() {
	# shellcheck disable=SC2016
	echo 'ccflags-y := -I$(src)/include -g -fno-eliminate-unused-debug-types' >"$scratch/Kbuild"
	ln -s "$TOP/include" "$scratch"
	grep -h '^#include' "${headers[@]}" | grep -v '<iba/' >"$scratch/theirs.c"
	{
		printf '#include <%s>\n' "${headers[@]#include/}"
		awk '$3 ~ /(^|\/)iba_gsi$/ { print $2 }' "$scratch/Module.symvers" | pointers export
		perl -0ne 'print "$_\n" for /^static inline [^(]*?(\w+)\(/mg' "${headers[@]}" | pointers inline
	} >"$scratch/all.c"
	layouts theirs
	layouts all
	comm -13 "$scratch/theirs" "$scratch/all"
}

# The values of constants, and the parameters of function-like macros.
macros() {
	perl -0ne 's/\\\n//g; s|/\*.*?\*/||gs; s/[ \t]+/ /g;
		print "macro $1: $2\n" while /^#define (?!\w+_H$)(\w+)(?| ?$()|(\(.*?\))| (.*?) ?$)/mg' \
		"${headers[@]}" | sed 's/: $//'
}

parameters() {
	modinfo -p "$scratch/iba_gsi.ko" |
		perl -pe 's/^(\w+):.*?(?:\((default .*?)\).*)?$/parameter $1: $2/'
}

# The files of each port in sysfs.
counters() {
	perl -0ne 'print "counter $1\n" while /\] = \{\s*"(\w+)"/g' gsi/base/counter_texts.h
}

cd "$TOP"
need gdb perl modinfo:kmod
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The software fabric is for tests, and the version is meant to change.
mapfile -t headers < <(printf '%s\n' include/iba/*.h | grep -vE '/(softhca|version)\.h')
use_kernel "${KERNEL:-stock-6.12}"
make_modules "$scratch" "" ""
{
	declarations
	macros
	parameters
	counters
} | sort -u >"$scratch/now"

if [ "${1-}" = update ]; then
	cp "$scratch/now" $LISTING
	exit
fi
comm -13 $LISTING "$scratch/now" | sed 's/^/new:  /'
if comm -23 $LISTING "$scratch/now" | sed 's/^/gone: /' | grep .; then
	die "the interface has changed; if consumers can bear that, run make abi-update"
fi
say "all $(wc -l <$LISTING) lines of $LISTING hold"
