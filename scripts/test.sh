#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: test.sh kunit|system|faults|all
# Run tests in guests. docs/guests.md describes the variables.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"
. "$TOP/scripts/lib/faults.sh"

# Several CPUs make UML slow. These are the suites to which they, or a newer ib_mad, matter most.
SMP_SUITES="deliver eq event fifo flow keyed once pool_random port post query* register rmpp roce"
SMP_SUITES+=" serve teardown torture wheel"
# On the older kernel: those in which the kernel, rather than a manager or a tool, is the peer.
OLD_KERNEL_TESTS="parameters peers ports sa suspend view"

# run_fitting KERNEL: the tests that it can run.
run_fitting() {
	use_kernel "$1"
	if kernel_has KUNIT; then run_kunit "$1"; else run_system "$1"; fi
}

IFS=', ' read -ra kernels <<<"${KERNEL-}"
new_run
case ${1-} in
kunit)
	[ ${#kernels[@]} != 0 ] || kernels=(uml-6.12)
	lane "${kernels[@]/#/kunit:}"
	;;
system)
	[ ${#kernels[@]} != 0 ] || kernels=(stock-6.12)
	lane "${kernels[@]/#/system:}"
	;;
faults)
	lane faults:uml-6.12
	;;
all)
	if [ ${#kernels[@]} != 0 ]; then
		lane "${kernels[@]/#/fitting:}"
	else
		{
			FILTER=${FILTER:-$SMP_SUITES} lane kunit:uml-7.3
			lane system:stock-6.12
		} &
		lane kunit:uml-6.12 faults:uml-6.12
		FILTER=${FILTER:-$OLD_KERNEL_TESTS} lane system:stock-6.1
		wait
	fi
	;;
*)
	die "usage: test.sh kunit|system|faults|all"
	;;
esac
summarize
