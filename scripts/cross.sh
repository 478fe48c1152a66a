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
mapfile -t objects < <(printf '%s\n' {gsi,pool,wheel,fifo,softhca,samples}/*.c | sed '/\.mod\.c$/d; s/c$/o/')
IFS=', ' read -ra kernels <<<"${KERNEL:-stock-6.1 stock-6.12 uml-7.3 clang-6.1 clang-6.12 clang-7.3 arm64 s390x}"
for kernel in "${kernels[@]}"; do
	use_kernel "$kernel"
	expect "${#objects[@]} files for $kernel" success '^$' make_objects "${objects[@]}"
done
expect_summary
