#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Put the credit ring's litmus tests to the kernel's memory model. Each bad
# outcome must be impossible, and become possible when a barrier that the test
# names after "Needs:" is weakened. The letters are those of fifo/ring.c.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"

WEAKEN='s/smp_store_release(/WRITE_ONCE(*/; s/smp_load_acquire(/READ_ONCE(*/; s/_release(/_relaxed(/'
passed=0 failed=0

# Debian 12 has no herd7. That of Debian 14 runs on its own C library.
unpack_herd() {
	say "fetching herd7 (unpacked, not installed)"
	apt_open forky
	apt_unpack root herdtools7 libc6 libgmp10
	apt_close
}

# verdict TEST SED_SCRIPT: Never or Sometimes, then any complaint such as a data race.
verdict() {
	local litmus=$CACHE/herd/$$.litmus

	sed "$2" "$1" >"$litmus"
	(cd "$model" && "${herd[@]}" -conf linux-kernel.cfg "$litmus") |
		awk '$1 == "Flag" { flags = flags " " $2 } $1 == "Observation" { print $3 flags }'
	rm "$litmus"
}

# same_in_source TEST LETTER: both have an acquire there, or both a release.
same_in_source() {
	local kind

	kind=$(grep -m 1 "// $2" "$1" | grep -oE '_(acquire|release)\(')
	grep -hA 1 "/\* $2, which" "$TOP/fifo/ring.c" "$TOP/include/iba/fifo.h" | grep -qF "$kind"
}

# expect WHAT PATTERN RESULT
expect() {
	# shellcheck disable=SC2053
	if [[ $3 = $2 ]]; then
		echo "ok   $1: $3"
		passed=$((passed + 1))
	else
		echo "FAIL $1: $3"
		failed=$((failed + 1))
	fi
}

use_kernel uml-6.12
model=$KERNEL_DIR/build/source/tools/memory-model
cached "$CACHE/herd" unpack_herd
root=$CACHE/herd/root/usr
herd=("$root/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" --library-path "$root/lib/x86_64-linux-gnu"
	"$root/bin/herd7" -set-libdir "$root/share/herdtools7/herd")

for test in "$TOP"/kunit/litmus/*.litmus; do
	expect "${test##*/}" Never "$(verdict "$test" '')"
	read -ra barriers < <(sed -n 's/^ \* Needs: //p' "$test")
	for barrier in "${barriers[@]}"; do
		same_in_source "$test" "$barrier" || die "barrier $barrier of $test is not that of the ring"
		expect "${test##*/} without $barrier" 'Sometimes*' "$(verdict "$test" "\|// $barrier|{$WEAKEN}")"
	done
done
echo "$passed passed, $failed failed"
((!failed && passed))
