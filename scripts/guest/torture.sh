#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Loads the torture suite, and all that it needs, again and again. PARAMS starts
# with the seconds to go on for.

KCSAN=/sys/kernel/debug/kcsan
CASES=2
LONGEST_CASE=90

read -r duration parameters <<<"$PARAMS"
[ ! -e $KCSAN ] || echo on >$KCSAN
SECONDS=0
while ((SECONDS < duration)); do
	share=$(((duration - SECONDS + CASES - 1) / CASES))
	# shellcheck disable=SC2086
	load torture_test "seconds=$((share < LONGEST_CASE ? share : LONGEST_CASE))" $parameters || exit
	unload_all || exit
done
echo "tally: seconds=$SECONDS"
[ ! -e $KCSAN ] || { cat $KCSAN && echo off >$KCSAN; }
