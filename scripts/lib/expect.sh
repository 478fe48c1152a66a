# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# Counted checks of commands that run on the host.

PASSED=0
FAILED=0

# expect NAME success|failure REGEX COMMAND...: it ends so, and prints a line
# that matches. An empty REGEX asks nothing of the output, which is in OUTPUT.
expect() {
	local outcome=success

	OUTPUT=$("${@:4}" 2>&1) || outcome=failure
	if [ $outcome = "$2" ] && grep -qE -- "$3" <<<"$OUTPUT"; then
		echo "ok   $1"
		PASSED=$((PASSED + 1))
	else
		echo "FAIL $1: expected $2${3:+ and /$3/}, got $outcome and:"
		tail -n 40 <<<"$OUTPUT" | sed 's/^/    /'
		FAILED=$((FAILED + 1))
	fi
}

expect_summary() {
	echo "$PASSED passed, $FAILED failed"
	[ $((PASSED + FAILED)) != 0 ] || die "nothing was checked${FILTER:+: no name matches $FILTER}"
	[ $FAILED = 0 ]
}
