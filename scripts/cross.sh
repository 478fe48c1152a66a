#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Compile the module, the software fabric and the samples with W=1 and -Werror,
# for each kernel, compiler and machine that KERNEL names, or for all.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/expect.sh"

cd "$TOP"
all="stock-5.10 stock-6.1 stock-6.12 stock-6.12-rt uml-7.3 clang-6.1 clang-6.12 clang-7.3 arm64 s390x"
IFS=', ' read -ra kernels <<<"${KERNEL:-$all}"
for kernel in "${kernels[@]}"; do
	use_kernel "$kernel"
	dirs=(gsi pool wheel fifo samples)
	# The software fabric is a driver, and 5.10 has other rules for those.
	[ "$kernel" = stock-5.10 ] || dirs+=(softhca)
	mapfile -t objects < <(find "${dirs[@]}" -name '*.c' ! -name '*.mod.c' | sed 's/c$/o/')
	expect "${#objects[@]} files for $kernel" success '^$' make_objects "${objects[@]}"
done
expect_summary
