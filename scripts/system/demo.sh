# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# What "make demo" shows. It stops at the first step that fails.

check "the demo runs to its end" bash "$IBA_TOP/scripts/demo-guest.sh"
