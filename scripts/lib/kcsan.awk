# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Copies a console, but moves the races inside the kernel itself to the file
# "foreign". A race is ours if one of our modules makes either access, or calls
# the function that does.

function flush() {
	if (ours)
		printf "%s", report
	else
		printf "%s", report >foreign
	report = ""
}

/BUG: KCSAN: / {
	flush()
	inside = 1
	ours = frames = 0
}

# The lines of another CPU can fall in among those of a report.
!inside || /iba-guest: |ok [0-9]+ | tally: |torture: |WARNING: |BUG[: ] *[^K ]/ {
	print
	next
}

{
	report = report $0 "\n"
	if (/ bytes by /)
		frames = 2
	else if (frames-- > 0 && /\[(iba_|torture_test)/)
		ours = 1
	if (/======/) {
		flush()
		inside = 0
	}
}

END {
	ours = 1
	flush()
}
