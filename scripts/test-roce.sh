#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Run iba_gsi over Soft-RoCE, on a kernel that is too old for the software fabric.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"
. "$TOP/scripts/lib/tests.sh"

use_kernel "${KERNEL:-stock-5.10}"
prepare_guests
new_run
make_modules "$RUN/$KERNEL_NAME/modules" samples iba_test_system
say "running over Soft-RoCE on $KERNEL_NAME"
run_guest roce "$TOP/scripts/guest/roce.sh"
summarize
