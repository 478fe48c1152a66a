#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# usage: run.sh SCRIPT
# Boot KERNEL with the modules at hand, and show SCRIPT running in it. Fails if
# the script does, or if the kernel reports a fault.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$TOP/scripts/lib/debian.sh"
. "$TOP/scripts/lib/build.sh"
. "$TOP/scripts/lib/boot.sh"

[ -f "${1-}" ] || die "give a script to run in the guest: make run SCRIPT=<file>"
check_fabric
use_kernel "${KERNEL:-stock-6.12}"
prepare_guests
new_run
script=$(realpath "$1")
if [[ $script != "$TOP"/* ]]; then
	cp "$script" "$RUN"
	script=$RUN/$(basename "$script")
fi
modules_for_scripts "$RUN/modules" "$script"
show_script "$script"
