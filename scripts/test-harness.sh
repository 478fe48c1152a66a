#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Show that the tests can fail: run the harness, in a copy of the checkout, on
# suites and scripts that each have one fault.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/expect.sh"

copy=$(checkout_cache)/harness
rm -rf "$copy"
mkdir -p "$copy/kunit/units"
cp -r "$TOP"/{Makefile,scripts} "$copy"
cp -r "$TOP"/kunit/{Kbuild,configs} "$copy/kunit"
cp "$TOP/scripts/harness/faults_test.c" "$copy/kunit/units"
cd "$copy"
rm scripts/system/*
# shellcheck disable=SC2016
echo 'obj-m += iba_gsi.o $(addsuffix /,$(IBA_EXTRAS))' >Kbuild
printf '#include <linux/module.h>\nMODULE_LICENSE("GPL");\nMODULE_DESCRIPTION("");\n' |
	tee kunit/units/empty_test.c >iba_gsi.c
echo 'not C' >kunit/units/broken_test.c

kunit() {
	make kunit KERNEL="${KERNEL:-uml-6.12}" FILTER=faults "$@"
}

# system SCRIPT [VARIABLE=VALUE...]
system() {
	echo "$1" >scripts/system/probe.sh
	make system KERNEL=stock-6.12 "${@:2}"
}

expect "a sound case passes" success '^1 passed, 0 failed' kunit CASE=passes
expect "a failed case" failure '^FAIL .*: fails' kunit CASE=fails
expect "a skipped case is not a pass" failure '^1 skipped' kunit CASE=skips
expect "a warning" failure 'WARNING:' kunit CASE=warns
expect "a leak" failure '^FAIL .*memory has leaked' kunit CASE=leaks
expect "a hang" failure '^FAIL .*hang: no end' kunit CASE=hangs TIMEOUT=20
expect "a use after free" failure 'KASAN: slab-use-after-free' kunit CASE=reads_freed_memory
expect "undefined behaviour" failure 'UBSAN: shift' kunit CASE=shifts_too_far
expect "a sleep under a spinlock" failure 'sleeping function' kunit CASE=sleeps_under_lock
expect "an inverted lock order" failure 'circular locking' kunit CASE=inverts_locks
expect "a module that stays loaded" failure '^FAIL .*cannot be unloaded' kunit CASE=pins_module
expect "a case that does not exist" failure '^FAIL .*ran no test' kunit CASE=absent
expect "a suite that does not exist" failure "no test matches 'absent'" kunit FILTER=absent
expect "a module without a suite" failure '^FAIL .*ran no test' kunit FILTER=empty
expect "a suite that does not build" failure '^FAIL .*could not be run' kunit FILTER=broken

expect "a sound script passes" success '^1 passed, 0 failed' system 'check sound true'
expect "a failed check" failure '^1 passed, 1 failed' system 'check bad false; check good true'
expect "a script that fails after its checks" failure 'exit status 3' system 'check good true; exit 3'
expect "a guest that crashes" failure '^FAIL .*did not run to its end' \
	system 'check good true; echo c >/proc/sysrq-trigger'
expect_summary
