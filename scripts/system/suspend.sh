# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# The freezer, as suspend runs it, while a task waits in each of the blocking calls.

# shellcheck source=scripts/system/lib.sh
. "$IBA_TOP/scripts/system/lib.sh"

[ -e /sys/power/pm_test ] || skip "the kernel has no CONFIG_PM_DEBUG"

freezes() {
	echo 0 >/sys/module/suspend/parameters/pm_test_delay
	echo freezer >/sys/power/pm_test && echo freeze >/sys/power/state
}

load iba_softhca nodes=1 bring_up=1 && load iba_test_system && ask start_waiting "$(guid 0)" || exit

check "tasks in a query, a flush, deregistering and an event queue are frozen" freezes
check "each goes on waiting afterwards" ask stop_waiting "$(guid 0)"
